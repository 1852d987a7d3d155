//! Finds the steps of a sign-in in a transcript.

use serde_json::Value;

use crate::Ruling;
use crate::oracle::skipped;
use crate::transcript::{Exchange, Goal, Trial};
use crate::wire::jws::Jws;
use crate::wire::oauth::Parameters;

/// The label of a registration request.
pub const REGISTRATION: &str = "the registration";
/// The label of the request with which a browser begins a sign-in.
pub const AUTHORIZATION: &str = "the authorization request";
/// The label of a request that a person sends by pressing something on the page before it.
pub const SUBMISSION: &str = "the form";
/// The label of the request that follows a page on which the login command acted.
pub const HANDED_BACK: &str = "the step after the login command";

impl Trial {
    pub(super) fn all(&self) -> impl DoubleEndedIterator<Item = &Exchange> {
        self.exchanges.iter().map(AsRef::as_ref)
    }

    /// The last exchange with this label.
    pub(super) fn labelled(&self, label: &str) -> Result<&Exchange, Ruling> {
        self.all().rfind(|exchange| exchange.label == label).ok_or_else(|| skipped(format!("{label} was not needed")))
    }

    /// The parameters of the last authorization request.
    pub(super) fn asked(&self) -> Result<Parameters, Ruling> {
        Ok(Parameters::of(&self.labelled(AUTHORIZATION)?.request))
    }

    /// The browser's last arrival at a client.
    pub(super) fn callback(&self) -> Result<&Exchange, Ruling> {
        self.all().rfind(|exchange| exchange.is_arrival()).ok_or_else(|| skipped("the browser reached no callback"))
    }

    /// The answers that hold an access token, oldest first.
    pub(super) fn issuances(&self) -> impl DoubleEndedIterator<Item = &Exchange> {
        self.all().filter(|exchange| exchange.goal == Goal::Member("access_token") && exchange.is_served())
    }

    pub(super) fn issuance(&self) -> Result<&Exchange, Ruling> {
        self.issuances().next_back().ok_or_else(|| skipped("no token was issued"))
    }

    /// What `token` says, or what introspection said about it.
    pub(super) fn claims(&self, token: &str) -> Option<Value> {
        let is_about = |exchange: &&Exchange| {
            exchange.goal == Goal::Member("active")
                && exchange.is_served()
                && Parameters::of(&exchange.request).get("token") == Some(token)
        };
        Jws::parse(token).map(|jws| jws.claims).or_else(|| Some(self.all().rfind(is_about)?.json().clone()))
    }

    /// The claims of the access token in `issuance`.
    pub(super) fn claims_in(&self, issuance: &Exchange) -> Result<Value, Ruling> {
        let claims = self.claims(issuance.json()["access_token"].as_str().unwrap_or_default());
        claims.ok_or_else(|| skipped("the token is opaque, and the server does not introspect it"))
    }

    /// The same, if they can show that it has no audience. An introspection answer need not state one.
    pub(super) fn audience_claims(&self, issuance: &Exchange) -> Result<Value, Ruling> {
        let is_jwt = issuance.json()["access_token"].as_str().and_then(Jws::parse).is_some();
        let claims =
            Some(self.claims_in(issuance)?).filter(|claims| is_jwt || strings(&claims["aud"]).next().is_some());
        claims.ok_or_else(|| skipped("introspection does not state the token's audience"))
    }

    /// The scopes of the access token in `issuance`, by its claims or else by the response.
    pub(super) fn scopes_of(&self, issuance: &Exchange) -> Result<Vec<String>, Ruling> {
        let by_claims = self.claims_in(issuance).ok().and_then(|claims| scopes_in(&claims));
        by_claims.or_else(|| scopes_in(issuance.json())).ok_or_else(|| skipped("the token's scope cannot be seen"))
    }
}

/// The scopes in a token's claims or in a token response, if it states any.
pub(super) fn scopes_in(members: &Value) -> Option<Vec<String>> {
    let stated = ["scope", "scp"].into_iter().find_map(|name| members.get(name).filter(|value| !value.is_null()))?;
    Some(strings(stated).flat_map(str::split_whitespace).map(str::to_owned).collect())
}

/// A string, or the strings in an array.
pub(super) fn strings(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Value::as_str)
}
