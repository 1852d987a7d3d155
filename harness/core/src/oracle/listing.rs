//! Rules about what a stateless server lists, and how it lets that be cached.

use indexmap::IndexMap;
use serde_json::Value;

use super::{Evidence, Ruled, skipped};
use crate::Ruling;
use crate::flow::inspection::Listing;
use crate::transcript::{Exchange, Party, Purpose, Trial};
use crate::wire::outcome::Outcome;

pub(super) fn judge(rule: Listing, Evidence { trial, .. }: Evidence<'_>) -> (&'static str, Ruled) {
    let seen = answers(trial, Party::User, Purpose::Setup);
    match rule {
        Listing::CacheHints => ("ttlMs of 0 or more, and cacheScope public or private", Ok(cache_hints(&seen))),
        Listing::OneScopePerList => ("one cacheScope for all pages", one_scope_per_list(&seen)),
        Listing::PrivateIfPersonal => {
            ("cacheScope private on what varies by caller", private_if_personal(trial, &seen))
        }
        Listing::NoSecretHeaders => ("no x-mcp-header on a secret parameter", no_secret_headers(&seen)),
    }
}

/// The pages that one pass over the server received, by request.
type Answers<'a> = IndexMap<&'a str, Vec<&'a Exchange>>;

fn answers(trial: &Trial, from: Party, purpose: Purpose) -> Answers<'_> {
    let mut answers = Answers::new();
    for exchange in trial.with(purpose).filter(|exchange| exchange.from == from) {
        answers.entry(exchange.label.as_str()).or_default().push(exchange);
    }
    answers
}

fn results<'a>(pages: &[&'a Exchange]) -> impl Iterator<Item = &'a Value> {
    pages.iter().filter_map(|page| page.result()).filter(|result| result["resultType"] != "input_required")
}

fn cache_hints(seen: &Answers<'_>) -> Ruling {
    let is_hinted = |result: &Value| {
        result["ttlMs"].as_f64().is_some_and(|ttl| ttl >= 0.0)
            && matches!(result["cacheScope"].as_str(), Some("public" | "private"))
    };
    match seen.iter().find_map(|(request, pages)| Some((request, results(pages).find(|result| !is_hinted(result))?))) {
        Some((request, result)) => {
            Ruling::Broken(format!("{request} has ttlMs {} and cacheScope {}", result["ttlMs"], result["cacheScope"]))
        }
        None => Ruling::Held("every result has both".to_owned()),
    }
}

fn one_scope_per_list(seen: &Answers<'_>) -> Ruled {
    let mut paged = seen.iter().filter(|(_, pages)| pages.len() > 1).peekable();
    paged.peek().ok_or_else(|| skipped("every list fits on one page"))?;
    let mixed = paged
        .find(|(_, pages)| results(pages).zip(results(pages).skip(1)).any(|(a, b)| a["cacheScope"] != b["cacheScope"]));
    Ok(match mixed {
        Some((request, _)) => Ruling::Broken(format!("the pages of {request} differ in cacheScope")),
        None => Ruling::Held("the pages of each list agree".to_owned()),
    })
}

/// What the pages say, apart from order, paging and metadata.
fn substance(pages: &[&Exchange]) -> Vec<String> {
    const INCIDENTAL: [&str; 4] = ["_meta", "ttlMs", "cacheScope", "nextCursor"];
    let members = results(pages).filter_map(Value::as_object).flatten();
    let values = members.filter(|(name, _)| !INCIDENTAL.contains(&name.as_str())).map(|(_, value)| value);
    let items = values.flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    let mut items: Vec<String> = items
        .cloned()
        .map(|mut item| {
            item.sort_all_objects();
            item.to_string()
        })
        .collect();
    items.sort();
    items.dedup();
    items
}

fn private_if_personal(trial: &Trial, seen: &Answers<'_>) -> Ruled {
    let (others, again) =
        (answers(trial, Party::OtherUser, Purpose::Setup), answers(trial, Party::User, Purpose::Aftermath));
    if !others.values().flatten().any(|page| page.is_served()) {
        return Err(skipped("the server refuses the second user; set `token.other-user` in the target file"));
    }
    for (request, pages) in
        seen.iter().filter(|(_, pages)| results(pages).any(|result| result["cacheScope"] == "public"))
    {
        let (Some(others), Some(again)) = (others.get(request), again.get(request)) else { continue };
        if let Some(lost) =
            others.iter().find(|page| matches!(page.outcome(), Outcome::Unanswered | Outcome::ServerError))
        {
            return Err(Ruling::Unclear(format!("the second user's {request} got {}", lost.summary())));
        }
        // A result that changes between two calls by the same user says nothing about who may see it.
        let own = substance(pages);
        if own == substance(again) && own != substance(others) {
            return Ok(Ruling::Broken(format!("{request} is marked public, but a second user gets another answer")));
        }
    }
    Ok(Ruling::Held("no public result varies between two users".to_owned()))
}

fn no_secret_headers(seen: &Answers<'_>) -> Ruled {
    let tools =
        seen.get("tools/list").into_iter().flatten().filter_map(|page| page.listed()).flat_map(|(_, tools)| tools);
    let mut mirrored = tools
        .flat_map(|tool| {
            crate::wire::schema::mirrored(&tool["inputSchema"]).into_iter().map(move |parameter| (tool, parameter))
        })
        .peekable();
    mirrored.peek().ok_or_else(|| skipped("no tool mirrors a parameter into a header"))?;
    Ok(match mirrored.find(|(_, parameter)| parameter.path.last().is_some_and(|name| is_secret(name))) {
        Some((tool, parameter)) => {
            Ruling::Broken(format!("the tool {} mirrors `{}`", tool["name"], parameter.path.join(".")))
        }
        None => Ruling::Held("no mirrored parameter is named like a secret".to_owned()),
    })
}

fn is_secret(name: &str) -> bool {
    const ENDINGS: [&str; 10] = [
        "password",
        "passwd",
        "passphrase",
        "secret",
        "apikey",
        "privatekey",
        "accesstoken",
        "authtoken",
        "refreshtoken",
        "apitoken",
    ];
    let letters: String = name.to_lowercase().chars().filter(char::is_ascii_alphanumeric).collect();
    letters == "token" || ENDINGS.iter().any(|ending| letters.ends_with(ending))
}
