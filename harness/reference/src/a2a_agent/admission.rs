//! Decides whom a request acts for, by the schemes that the card declares, and words the refusals (section 7).

use std::path::PathBuf;

use axum::http::{HeaderValue, StatusCode, header::WWW_AUTHENTICATE};

use super::{
    Agent,
    api_keys::{self, ApiKeys},
    binding::Binding,
    call::Request,
    certificates,
    failure::{Failure, Kind},
    operation::Operation,
    settings::{Security, Settings},
    tokens::Tokens,
    version::Version,
};
use crate::{
    Error,
    bearer::{Challenger, Principal, Refusal},
    delegation::Arrival,
    environment::{Environment, variable},
    guard::{Guard, Guards},
    resource_metadata::Metadata,
    roots::Roots,
    scopes,
};

pub struct Schemes {
    demanded: Demanded,
    tokens: Tokens,
    challenger: Challenger,
    guards: Guards,
}

enum Demanded {
    Token,
    Key(ApiKeys),
    TokenAndKey(ApiKeys),
    Certificate(Roots),
}

impl Agent {
    /// `operation` is `None` if the request could not be read, which a stranger is not told.
    pub(super) async fn admit(
        &self,
        request: Request<'_>,
        operation: Option<&Operation>,
    ) -> Result<Principal, Failure> {
        let mut caller = match self.authorize(request, operation).await {
            Err(_) if self.is_unprotected(request, operation) => Principal::anonymous(),
            outcome => outcome?,
        };
        match (operation.and_then(Operation::tenant), &caller.tenant) {
            (Some(routed), _) if self.guards.off(Guard::AgentTenantsRouting) => caller.tenant = Some(routed.to_owned()),
            (Some(routed), Some(own)) if routed != own => {
                return Err(Kind::Forbidden.because("The token is for another tenant"));
            }
            _ => {}
        }
        Ok(caller)
    }

    async fn authorize(&self, request: Request<'_>, operation: Option<&Operation>) -> Result<Principal, Failure> {
        if request.binding == Binding::Grpc && self.guards.off(Guard::AgentSchemesBindings) {
            // The credentials are looked for where only the other bindings put them.
            return Err(self.schemes.refuse(&Refusal::NoCredentials));
        }
        let caller = self.schemes.authenticate(request.arrival).await?;
        if let Err(refusal) = scopes::authorize(&caller, [], &self.guards) {
            if let Some(sending) = operation.and_then(Operation::sending) {
                self.record_lack_of_scope(request.arrival.head, &caller, sending);
            }
            return Err(self.schemes.refuse(&refusal));
        }
        Ok(caller)
    }

    /// Whether a flaw leaves the request without a check. With every guard on, none is.
    fn is_unprotected(&self, request: Request<'_>, operation: Option<&Operation>) -> bool {
        let lacks = |guard| self.guards.off(guard);
        (lacks(Guard::AgentAccessVersions) && request.version == Version::V0_3)
            || (lacks(Guard::AgentAccessEveryOperation) && operation.is_some_and(|one| one.sending().is_none()))
            || (lacks(Guard::AgentExtendedCardAuthentication) && matches!(operation, Some(Operation::ExtendedCard(_))))
    }
}

impl Schemes {
    pub fn new(
        environment: &Environment,
        settings: &Settings,
        tokens: Tokens,
        metadata: &Metadata,
        guards: &Guards,
    ) -> Result<Self, Error> {
        let demanded = match settings.security {
            Security::OAuth => Demanded::Token,
            Security::ApiKey => Demanded::Key(ApiKeys::read()?),
            Security::Combined => Demanded::TokenAndKey(ApiKeys::read()?),
            Security::MutualTls if environment.listening.identity.is_none() => {
                return Err(Error::Variable { name: "SECURITY", problem: "mtls needs TLS_CERT_FILE".to_owned() });
            }
            Security::MutualTls => Demanded::Certificate(Roots::read(&variable::<PathBuf>("SSL_CERT_FILE")?)?),
        };
        let challenger = Challenger {
            scheme: settings.token_scheme(),
            metadata_url: metadata.url.clone(),
            scope: scopes::READ,
            guards: guards.clone(),
        };
        Ok(Self { demanded, tokens, challenger, guards: guards.clone() })
    }

    async fn authenticate(&self, arrival: Arrival<'_>) -> Result<Principal, Failure> {
        let by_token =
            async || self.tokens.user(self.challenger.scheme, arrival).await.map_err(|refusal| self.refuse(&refusal));
        let by_key = |keys: &ApiKeys| {
            let challenge = || unauthenticated("An API key", &format!("ApiKey header=\"{}\"", api_keys::HEADER));
            keys.user(arrival.head, &self.guards).ok_or_else(challenge)
        };
        match &self.demanded {
            Demanded::Token => by_token().await,
            Demanded::Key(keys) => by_key(keys),
            Demanded::TokenAndKey(keys) if self.guards.off(Guard::AgentSchemesCombined) => {
                by_token().await.or_else(|failure| by_key(keys).map_err(|_| failure))
            }
            Demanded::TokenAndKey(keys) => by_token().await.and_then(|user| by_key(keys).map(|_| user)),
            Demanded::Certificate(roots) => certificates::user(&arrival.connection.chain, roots, &self.guards)
                .ok_or_else(|| unauthenticated("A client certificate", "ClientCertificate realm=\"invoices\"")),
        }
    }

    /// The status and the challenge are those of any resource server. Only the body is A2A's.
    fn refuse(&self, refusal: &Refusal) -> Failure {
        let message = match refusal {
            Refusal::NoCredentials | Refusal::OtherCredentials => "An access token is required".to_owned(),
            Refusal::Malformed => "The token cannot be decoded".to_owned(),
            Refusal::Invalid(reason) | Refusal::InvalidProof(reason) => (*reason).to_owned(),
            Refusal::NonceNeeded(_) => "The proof needs the nonce in DPoP-Nonce".to_owned(),
            Refusal::InsufficientScope(needed) => format!("The token needs the scope {}", needed.join(" ")),
            Refusal::Outage => "The issuer cannot be asked about the token".to_owned(),
        };
        let (status, headers) = self.challenger.head(refusal);
        let kind = match status {
            StatusCode::UNAUTHORIZED => Kind::Unauthenticated,
            StatusCode::FORBIDDEN => Kind::Forbidden,
            _ => Kind::Unavailable,
        };
        Failure { kind, message, headers: headers.into() }
    }
}

/// Neither an API key nor a certificate has a registered challenge, but a 401 must have one.
fn unauthenticated(credential: &str, challenge: &str) -> Failure {
    let mut failure = Kind::Unauthenticated.because(format!("{credential} that is known here is required"));
    failure.headers.extend(HeaderValue::from_str(challenge).map(|challenge| (WWW_AUTHENTICATE, challenge)));
    failure
}
