//! Reads what an authorization request asks for, and what its code will be bound to.

use crate::{
    Guard,
    auth_server::{Server, call::Call, failure::Failure, resource},
    guard::Guards,
    secrets,
};

/// The parameters that a flawed server's strict schema takes.
const FAMILIAR: &str = "client_id code_challenge code_challenge_method dpop_jkt login_hint nonce prompt \
    redirect_uri resource response_mode response_type scope state";

#[derive(Clone)]
pub struct Terms {
    /// Absent only through a flaw.
    pub challenge: Option<Challenge>,
    /// The thumbprint of the DPoP key that has to redeem the code.
    pub key: Option<String>,
    pub nonce: Option<String>,
    /// The `scope` parameter, with any unknown scopes.
    pub scope: Option<String>,
    /// Set only through a flaw.
    pub wants_token: bool,
}

impl Terms {
    pub fn read(server: &Server, call: &Call) -> Result<Self, Failure> {
        let guards = &server.guards;
        let wants_token = match call.get("response_type") {
            Some("code") => false,
            Some("token" | "code token") if guards.off(Guard::AuthGrantsImplicit) => true,
            Some(_) => return Err(Failure::new("unsupported_response_type", "Only codes are issued")),
            None => return Err(Failure::invalid_request("There is no response_type")),
        };
        if guards.off(Guard::AuthRequestsLegalForms) {
            let is_familiar = |name| FAMILIAR.split(' ').any(|familiar| familiar == name);
            Failure::invalid_request("The parameters do not fit the schema")
                .unless(call.names().all(is_familiar) && call.get("state").is_some())?;
        }
        if guards.on(Guard::AuthResourceForeign) {
            resource::require_own(server, call.all("resource"))?;
        }

        let challenge = Challenge::read(call, guards)?;
        let is_optional = wants_token || guards.off(Guard::AuthPkceRequired) || guards.off(Guard::AuthPkceDowngrade);
        Failure::invalid_request("PKCE is required").unless(challenge.is_some() || is_optional)?;
        let [key, nonce, scope] = ["dpop_jkt", "nonce", "scope"].map(|name| call.owned(name));
        Ok(Self { challenge, key, nonce, scope, wants_token })
    }
}

/// A PKCE challenge (RFC 7636).
#[derive(Clone)]
pub struct Challenge {
    pub value: String,
    /// Set only through a flaw.
    may_be_plain: bool,
}

impl Challenge {
    fn read(call: &Call, guards: &Guards) -> Result<Option<Self>, Failure> {
        let Some(value) = call.owned("code_challenge") else { return Ok(None) };
        let may_be_plain = call.get("code_challenge_method") != Some("S256");
        if guards.on(Guard::AuthPkceMethod) {
            Failure::invalid_request("The challenge method must be S256").unless(!may_be_plain)?;
        }
        Ok(Some(Self { value, may_be_plain }))
    }

    pub fn is_met_by(&self, verifier: &str, guards: &Guards) -> bool {
        let longest = if guards.on(Guard::AuthRequestsLegalForms) { 128 } else { 127 };
        let is_well_formed = (43..=longest).contains(&verifier.len())
            && verifier.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte));
        is_well_formed && (secrets::s256(verifier) == self.value || (self.may_be_plain && verifier == self.value))
    }
}
