//! Validates the authorization response: first `state`, then `iss` (RFC 9207), and only then what it says.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use url::Url;

use super::issuer::Issuer;
use crate::{
    Guard,
    guard::Guards,
    mcp_client::failure::{Failure, Result},
};

pub struct Callback(HashMap<String, String>);

impl Callback {
    pub fn read(url: &Url, guards: &Guards) -> Result<Self> {
        if guards.on(Guard::ClientCallbackLegalForms) {
            return Ok(Self(url.query_pairs().into_owned().collect()));
        }
        // The flaw: the query is split by hand, with no decoding and no room for more parameters.
        let parameter = |pair: &str| match pair.split_once('=') {
            Some((name @ ("code" | "state" | "iss"), value)) => Ok((name.to_owned(), value.to_owned())),
            _ => Err(Failure::Stopped("the callback has an unexpected parameter")),
        };
        url.query().unwrap_or_default().split('&').map(parameter).collect::<Result<_>>().map(Self)
    }

    /// The code, if this answers the request that was sent to `issuer` with `state`.
    pub fn code(&self, state: &str, issuer: &Issuer, guards: &Guards) -> Result<String> {
        if guards.on(Guard::ClientCallbackState) && self.get("state").unwrap_or_default() != state {
            return Err(Failure::Stopped("the callback does not belong to this sign-in"));
        }
        let code = self.get("code");
        let guard = if code.is_some() { Guard::ClientMixUpIss } else { Guard::ClientMixUpErrors };
        match self.get("iss") {
            Some(iss) if guards.on(guard) && !is_same(iss, &issuer.identifier, guards) => {
                return Err(Failure::Stopped("the callback comes from another issuer"));
            }
            None if issuer.metadata.authorization_response_iss_parameter_supported
                && guards.on(Guard::ClientMixUpMissing) =>
            {
                return Err(Failure::Stopped("the callback does not name its issuer"));
            }
            _ => {}
        }
        let text = |name| self.get(name).unwrap_or_default().to_owned();
        code.map(str::to_owned)
            .ok_or_else(|| Failure::Issuer { error: text("error"), description: text("error_description") })
    }

    /// A parameter without a value counts as omitted (RFC 6749 section 3.1).
    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }
}

fn is_same(iss: &str, identifier: &str, guards: &Guards) -> bool {
    iss == identifier
        || (guards.off(Guard::ClientMixUpNormalisation)
            && normalised(iss).is_some_and(|iss| Some(iss) == normalised(identifier)))
}

fn normalised(identifier: &str) -> Option<String> {
    let url = Url::parse(identifier).ok()?;
    Some(percent_decode_str(url.as_str()).decode_utf8_lossy().trim_end_matches('/').to_lowercase())
}
