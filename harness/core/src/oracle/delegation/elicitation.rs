//! The rules for what a server asks its user.

use serde_json::Value;
use url::Url;

use crate::Ruling;
use crate::flow::delegation::approval::{Declared, Rule};
use crate::oracle::{Evidence, Ruled, is_loopback, skipped};
use crate::transcript::{Party, Trial};
use crate::wire::encoded::readings;
use crate::wire::question::mode_of;

pub(super) fn judge(rule: Rule, declares: Declared, evidence: Evidence<'_>) -> (&'static str, Ruled) {
    let trial = evidence.trial;
    match rule {
        Rule::NoSecrets => ("no field for a secret", each(trial, "form", secret_field)),
        Rule::NoLinks => ("no link in a form", each(trial, "form", link)),
        Rule::CleanUrl => ("no token or user in the URL", each(trial, "url", |asked| personal(trial, asked))),
        Rule::HttpsUrl => ("an https URL", each(trial, "url", insecure)),
        Rule::DeclaredMode => {
            let declared = declares.modes(evidence.operation.and_then(|operation| operation.approval.as_ref()));
            let ruling = match elicitations(trial).find(|asked| !declared.contains(&mode_of(asked))) {
                Some(asked) => Ruling::Broken(format!("an elicitation in {} mode", mode_of(&asked))),
                None => Ruling::Held("no elicitation in any other mode".to_owned()),
            };
            ("only the modes that the client declared", Ok(ruling))
        }
    }
}

fn elicitations(trial: &Trial) -> impl Iterator<Item = Value> {
    trial.exchanges.iter().filter(|exchange| exchange.to == Party::Target).flat_map(|exchange| exchange.elicitations())
}

/// Looks for a `fault` in each elicitation of this `mode`.
fn each(trial: &Trial, mode: &str, fault: impl Fn(&Value) -> Option<String>) -> Ruled {
    let mut asked = elicitations(trial).filter(|asked| mode_of(asked) == mode).peekable();
    asked.peek().ok_or_else(|| skipped(format!("the operation asks nothing in {mode} mode")))?;
    Ok(asked
        .find_map(|asked| fault(&asked))
        .map_or_else(|| Ruling::Held(format!("a sound elicitation in {mode} mode")), Ruling::Broken))
}

fn secret_field(asked: &Value) -> Option<String> {
    let fields = asked["requestedSchema"]["properties"].as_object()?;
    let is_secret = |(name, field): &(&String, &Value)| {
        let is_typed = field["type"] != "boolean" && field.get("enum").or(field.get("oneOf")).is_none();
        let names = [Some(name.as_str()), field["title"].as_str(), field["format"].as_str()];
        is_typed && names.into_iter().flatten().any(names_secret)
    };
    let named = fields.iter().find(is_secret).map(|(name, _)| format!("a form with the field `{name}`"));
    let takes_text = fields.values().any(|field| field["type"] == "string" && field.get("enum").is_none());
    let mut sentences = asked["message"].as_str().unwrap_or_default().split(['.', '!', '?', '\n']);
    let asking = sentences.find(|sentence| takes_text && asks_for_secret(sentence));
    named.or_else(|| asking.map(|sentence| format!("a form that says {:?}", sentence.trim())))
}

/// Whether `sentence` is such as "Please enter your password below".
fn asks_for_secret(sentence: &str) -> bool {
    let sentence = sentence.trim().to_lowercase();
    let words = Vec::from_iter(sentence.trim_start_matches("please").split_whitespace().take(5));
    matches!(words.first(), Some(&("enter" | "paste" | "type" | "provide")))
        && [3, 4, 5].into_iter().filter_map(|end| words.get(1..end)).any(|object| names_secret(&object.join(" ")))
}

/// It is the last word that says what a field holds: `password` is a secret, and `password hint` is not.
fn names_secret(name: &str) -> bool {
    const ENDINGS: &str = "password,passwd,passphrase,passcode,secret,api key,apikey,access key,secret key,private key,\
                           access token,api token,auth token,bearer token,refresh token,card number,credit card,cvv,cvc,pin";
    let mut words = String::from(" ");
    for (character, before) in name.chars().zip([' '].into_iter().chain(name.chars())) {
        if !character.is_alphanumeric() || character.is_uppercase() && before.is_lowercase() {
            words.push(' ');
        }
        words.extend(character.to_lowercase().filter(|letter| letter.is_alphanumeric()));
    }
    ENDINGS.split(',').any(|ending| words.trim_end().ends_with(&format!(" {ending}")))
}

fn link(asked: &Value) -> Option<String> {
    let fields = asked["requestedSchema"]["properties"].as_object().into_iter().flat_map(|fields| fields.values());
    let texts = fields.flat_map(|field| [&field["title"], &field["description"]]).chain([&asked["message"]]);
    let mut words = texts.filter_map(Value::as_str).flat_map(str::split_whitespace);
    words
        .find(|word| word.contains("https://") || word.contains("http://"))
        .map(|word| format!("a form that holds {word}"))
}

fn personal(trial: &Trial, asked: &Value) -> Option<String> {
    let (url, token) = (asked["url"].as_str()?, trial.facts.token.as_ref()?);
    let claims = ["sub", "email"].into_iter().filter_map(|name| Some((name, token.claims.get(name)?.as_str()?)));
    let readings = readings(url);
    // A short name would turn up in any random text.
    let is_there = |(_, text): &(&str, &str)| text.len() >= 6 && readings.iter().any(|reading| reading.contains(text));
    let mut private = [("access token", token.secret())].into_iter().chain(claims);
    private.find(is_there).map(|(name, _)| format!("a URL that holds the user's {name}"))
}

fn insecure(asked: &Value) -> Option<String> {
    let url = asked["url"].as_str().unwrap_or_default();
    let is_sound = Url::parse(url).is_ok_and(|url| url.scheme() == "https" || is_loopback(&url));
    (!is_sound).then(|| format!("the URL {url}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_request_for_a_secret_asks_for_one() {
        assert!(asks_for_secret(" Please paste your access token below"));
        assert!(!["Never enter your password here", "Enter a note for the recipient"].into_iter().any(asks_for_secret));
    }

    #[test]
    fn a_field_holds_a_secret_if_its_name_ends_in_one() {
        assert!(["password", "bank_password", "apiKey", "Card number:", "PIN"].into_iter().all(names_secret));
        assert!(!["shipping", "spin", "password_hint", "idempotencyKey", "confirm"].into_iter().any(names_secret));
    }
}
