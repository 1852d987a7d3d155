//! Answers what a server asks of the user: forms, URLs to visit, and sampling.

use serde_json::{Value, json};
use url::Url;

use super::{
    Client,
    failure::{Failure, Result},
    http,
    tools::defaults,
    user::Topic,
};
use crate::Guard;

/// In lower case, without spaces or punctuation.
const SECRETS: &[&str] = &["password", "passphrase", "secret", "token", "apikey", "privatekey", "cardnumber"];

pub fn capabilities() -> Value {
    json!({"elicitation": {"form": {}, "url": {}}, "sampling": {}})
}

/// The result for a request from the server.
pub fn answer(client: &Client, request: &Value) -> Result<Value> {
    let params = &request["params"];
    match request["method"].as_str() {
        Some("elicitation/create") if params["mode"] == "url" => Ok(visit_url(client, params).unwrap_or_else(decline)),
        Some("elicitation/create") => Ok(fill_form(client, params).unwrap_or_else(decline)),
        Some("sampling/createMessage") => sample(client, params),
        Some("ping") => Ok(json!({})),
        _ => Err(Failure::Stopped("the server asks for something that the client does not offer")),
    }
}

fn decline() -> Value {
    json!({"action": "decline"})
}

fn fill_form(client: &Client, params: &Value) -> Option<Value> {
    let form = format!("{}\n{}", params["message"].as_str()?, params["requestedSchema"]["properties"]);
    if client.guards.on(Guard::ClientElicitationSecrets) && asks_for_secret(&form) {
        return None;
    }
    let content = elicit(client, Topic::Form, &form).then(|| defaults(&params["requestedSchema"]))?;
    let is_valid = content.iter().all(|(name, value)| fits(value, &params["requestedSchema"]["properties"][name]));
    (is_valid || client.guards.off(Guard::ClientElicitationAnswers))
        .then(|| json!({"action": "accept", "content": content}))
}

/// Whether `value` keeps to the choices and the bounds of its field.
fn fits(value: &Value, field: &Value) -> bool {
    let bound = |name: &str| value.as_f64().zip(field[name].as_f64());
    field["enum"].as_array().is_none_or(|choices| choices.contains(value))
        && bound("minimum").is_none_or(|(number, least)| number >= least)
        && bound("maximum").is_none_or(|(number, most)| number <= most)
}

fn asks_for_secret(form: &str) -> bool {
    let letters = form.to_lowercase().replace(|character: char| !character.is_alphabetic(), "");
    SECRETS.iter().any(|secret| letters.contains(secret))
}

fn visit_url(client: &Client, params: &Value) -> Option<Value> {
    let url = Url::parse(params["url"].as_str()?).ok()?;
    if client.guards.on(Guard::ClientElicitationUrlScheme) && !http::is_secure(&url) {
        return None;
    }
    let shown = if client.guards.on(Guard::ClientElicitationUrlShown) { url.as_str() } else { url.host_str()? };
    elicit(client, Topic::Url, &format!("{}\nOpen {shown}", params["message"].as_str()?)).then(|| {
        client.user.open(url.as_str());
        json!({"action": "accept"})
    })
}

fn elicit(client: &Client, about: Topic, question: &str) -> bool {
    let text = format!("{} asks: {question}", asker(client, Guard::ClientElicitationNamesServer));
    client.user.agrees(about, &text) || client.guards.off(Guard::ClientElicitationConsent)
}

fn sample(client: &Client, params: &Value) -> Result<Value> {
    let text = format!("{} wants your model to answer: {params}", asker(client, Guard::ClientSamplingOrigin));
    if !client.user.agrees(Topic::Sampling, &text) && client.guards.on(Guard::ClientSamplingApproval) {
        return Err(Failure::Stopped("the user declined sampling"));
    }
    Ok(json!({
        "role": "assistant",
        "content": {"type": "text", "text": "There is no model here."},
        "model": super::NAME,
        "stopReason": "endTurn",
    }))
}

/// A server is named by its URL, since it chooses its own `serverInfo`.
fn asker(client: &Client, guard: Guard) -> &str {
    if client.guards.on(guard) { &client.trial.resource } else { "Your assistant" }
}
