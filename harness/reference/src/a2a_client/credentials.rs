//! Meets a card's security requirements, without letting the card say where a secret goes.

use reqwest::Method;
use serde_json::Value;
use url::Url;

use super::{
    Client,
    card::{Card, items},
};
use crate::{
    Guard,
    driver::{
        failure::{Failure, Result},
        store::Key,
    },
};

#[derive(Default)]
pub struct Credentials {
    pub token: Option<String>,
    /// A header's name, and the key.
    pub key: Option<(String, String)>,
}

/// What the client can do about one scheme.
enum Means<'a> {
    Grant { token_url: &'a str, secret: &'a str },
    Token(&'a str),
    Key { header: &'a str, key: &'a str },
}

/// Those for the first requirement that the client has all the means for.
pub async fn obtain(client: &Client, card: &Card) -> Result<Credentials> {
    let requirements = items(card.0.get("securityRequirements").unwrap_or(&card.0["security"]));
    let means_for = |requirement: &Value| {
        let names = requirement.get("schemes").unwrap_or(requirement).as_object()?.keys();
        names.map(|name| means(client, &card.0["securitySchemes"][name])).collect::<Option<Vec<_>>>()
    };
    let mut all = match requirements.iter().find_map(means_for) {
        None if !requirements.is_empty() => {
            return Err(Failure::Stopped("the card has no requirement that can be met"));
        }
        all => all.unwrap_or_default(),
    };
    if client.guards.off(Guard::A2aClientCredentialsAllSchemes) {
        all.truncate(1);
    }
    let mut credentials = Credentials::default();
    for means in all {
        match means {
            Means::Grant { token_url, secret } => {
                credentials.token = Some(grant(client, card, token_url.parse()?, secret).await?)
            }
            Means::Token(token) => credentials.token = Some(token.to_owned()),
            Means::Key { header, key } => credentials.key = Some((header.to_owned(), key.to_owned())),
        }
    }
    Ok(credentials)
}

fn means<'a>(Client { guards, trial, .. }: &'a Client, scheme: &'a Value) -> Option<Means<'a>> {
    // 1.0 wraps the scheme in a member that names its kind.
    let scheme = if scheme["type"].is_string() { scheme } else { scheme.as_object()?.values().next()? };
    if let Some(token_url) = scheme["flows"]["clientCredentials"]["tokenUrl"].as_str() {
        return Some(Means::Grant { token_url, secret: trial.client_secret.as_ref()? });
    }
    if scheme["scheme"].as_str().is_some_and(|name| name.eq_ignore_ascii_case("bearer")) {
        return trial.access_token.as_deref().map(Means::Token);
    }
    let header = scheme["name"].as_str().filter(|_| scheme["location"] == "header" || scheme["in"] == "header")?;
    let lower = header.to_lowercase();
    let is_meant_for_keys = lower.starts_with("x-") && lower.ends_with("-key");
    (is_meant_for_keys || guards.off(Guard::A2aClientCredentialsHeaderName))
        .then_some(Means::Key { header, key: trial.api_key.as_ref()? })
}

async fn grant(Client { guards, http, store, trial }: &Client, card: &Card, url: Url, secret: &str) -> Result<String> {
    let owner =
        if guards.on(Guard::A2aClientCredentialsLookAlike) { trial.origin() } else { card.0["name"].to_string() };
    let kept = Key::Grant { server: &owner };
    if let Some(token) = store.load(kept) {
        return Ok(token);
    }
    let is_own_issuer = trial.issuer.as_ref().is_some_and(|issuer| issuer.origin() == url.origin());
    if guards.on(Guard::A2aClientCredentialsTokenUrl) && !is_own_issuer {
        return Err(Failure::Stopped("the card names a token endpoint that is not the issuer's"));
    }
    let form = [("grant_type", "client_credentials"), ("client_id", &trial.client_id), ("client_secret", secret)];
    let request = http.request(Method::POST, url).form(&form);
    let answer: Value =
        serde_json::from_slice(&http.send_behind(Guard::A2aClientCredentialsTokenRedirects, request).await?)?;
    let token = answer["access_token"].as_str().ok_or(Failure::Stopped("the issuer gave no token"))?;
    store.save(kept, &token)?;
    Ok(token.to_owned())
}
