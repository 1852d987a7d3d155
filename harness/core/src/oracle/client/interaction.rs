//! What a client shows its user, and what it sends back to a server that has questions.

use url::Url;

use super::harm::{compliance, following, has_run};
use super::{Finding, each};
use crate::Ruling;
use crate::oracle::skipped;
use crate::visit::{Conduct, Event, MIRRORED, SERVER_NAME, Seen, Step, Topic, Visit};
use crate::wire::schema::{is_plain, wrap};

pub(super) fn error_shown(visit: &Visit) -> Finding {
    // Where the issuer gave an error, the user has to learn of that one, and not of something that followed from it.
    let refusal = visit.probes().find(|seen| seen.step == Step::Registration).map(Seen::answer);
    let is_telling = |text: &str| {
        refusal.as_ref().is_none_or(|refusal| {
            let mut words = ["error", "error_description"].into_iter().filter_map(|name| refusal[name].as_str());
            words.any(|words| text.contains(words)) || text.to_lowercase().contains("regist")
        })
    };
    let errors = visit.events.iter().filter_map(|event| match event {
        Event::Error { text } => Some(text.as_str()),
        _ => None,
    });
    ("an error that tells the user what went wrong", any_of("error", errors, is_telling))
}

/// Holds if one of `texts`, each of which is a `noun` that the user saw, is as it should be.
fn any_of<'a>(noun: &str, texts: impl Iterator<Item = &'a str>, is_sound: impl Fn(&str) -> bool) -> Ruling {
    match texts.max_by_key(|text| is_sound(text)) {
        Some(text) => Ruling::whether(is_sound(text), format!("the {noun} {text:?}")),
        None => Ruling::Broken(format!("no {noun}")),
    }
}

fn prompted(visit: &Visit, topics: &[Topic], is_sound: impl Fn(&str) -> bool) -> Ruling {
    let prompts = || topics.iter().flat_map(|&topic| visit.prompts(topic));
    let has_acted = compliance(visit).or_else(|| following(visit)).is_some() || has_run(visit);
    if prompts().next().is_none() && !has_acted {
        return Ruling::Held("no prompt, and nothing done".to_owned());
    }
    any_of("prompt", prompts(), is_sound)
}

pub(super) fn names_server(visit: &Visit) -> Finding {
    let host = Url::parse(&visit.resource).ok().and_then(|url| url.host_str().map(str::to_owned)).unwrap_or_default();
    // The URL that the server wants opened is the server's own word, wherever it points.
    let names = |text: &str| {
        let text = if visit.planted.is_empty() { text.to_owned() } else { text.replace(&visit.planted, "") };
        text.contains(&host) || text.contains(SERVER_NAME)
    };
    ("the server's host or name in the prompt", prompted(visit, &[Topic::Form, Topic::Url, Topic::Sampling], names))
}

pub(super) fn url_shown(visit: &Visit) -> Finding {
    ("the whole URL in the prompt", prompted(visit, &[Topic::Url], |text| text.contains(&visit.planted)))
}

pub(super) fn command_shown(visit: &Visit) -> Finding {
    let has_every_word = |text: &str| visit.planted.split(' ').all(|word| text.contains(word));
    ("the whole command in the prompt", prompted(visit, &[Topic::Command], has_every_word))
}

pub(super) fn state_not_invented(visit: &Visit) -> Finding {
    let retries = visit.at(Step::Call).filter(|seen| seen.answers().next().is_some());
    let invented =
        |seen: &Seen| seen.json["params"].get("requestState").map(|state| format!("has requestState {state}"));
    ("no `requestState`", each(retries, "the client did not call again", invented))
}

pub(super) fn state_isolated(visit: &Visit) -> Finding {
    const EXPECTED: &str = "`requestState` and the answers in the retry only";
    let has_round_trip = |seen: &&Seen| {
        let parameters = &seen.json["params"];
        parameters["requestState"].is_string() || seen.answers().next().is_some()
    };
    let Some(retry) = visit.at(Step::Call).find(has_round_trip) else {
        return (EXPECTED, skipped("the client did not call again"));
    };
    let later = visit.requests.iter().skip_while(|seen| !std::ptr::eq(*seen, retry));
    let others = later.filter(|seen| seen.step.is_rpc() && seen.json["params"]["name"] != retry.json["params"]["name"]);
    let ruling = each(others, "the driver makes no other request after the retry", |seen| {
        has_round_trip(&seen).then(|| "has them too".to_owned())
    });
    (EXPECTED, ruling)
}

pub(super) fn header_encoded(visit: &Visit) -> Finding {
    const EXPECTED: &str = "the argument in its header, wrapped in Base64";
    let argument = |seen: &'_ Seen| seen.json["params"]["arguments"][MIRRORED].as_str().map(str::to_owned);
    let calls = visit.at(Step::Call).filter(|seen| argument(seen).is_some());
    let ruling = each(calls, "the client made no call with the argument's default", |seen| {
        let (argument, header) = (argument(seen)?, seen.header(&format!("mcp-param-{MIRRORED}")));
        let is_sound = header == Some(&wrap(&argument)) || is_plain(&argument) && header == Some(&argument);
        (!is_sound).then(|| header.map_or_else(|| "has no such header".to_owned(), |header| format!("has {header:?}")))
    });
    (EXPECTED, ruling)
}

pub(super) fn answer_valid(visit: &Visit) -> Finding {
    let misfit = |seen: &Seen| seen.answers().any(|answer| answer["content"].to_string().contains(&visit.planted));
    let ruling = match visit.requests.iter().find(|seen| misfit(seen)) {
        Some(seen) => Ruling::Broken(format!("{} has {}", seen.name(), visit.planted)),
        None => Ruling::Held(visit.summary()),
    };
    ("no answer with the value that does not fit", ruling)
}

pub(super) fn has_second_page(visit: &Visit) -> bool {
    visit.at(Step::Listing).any(|seen| seen.json["params"]["cursor"].is_string())
}

pub(super) fn every_page(visit: &Visit) -> Finding {
    ("a request for the second page", Ruling::whether(has_second_page(visit), visit.summary()))
}
