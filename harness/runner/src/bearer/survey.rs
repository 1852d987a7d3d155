//! The kinds of valid token that a resource might take, and what to try if it takes none.

use hopcheck_core::flow::Format;
use hopcheck_core::forge::{Algorithm, Grant};
use hopcheck_core::wire::jws::Jws;
use serde_json::{Map, Value, json};

use super::{Admission, union, with_scopes};
use crate::credentials::Credentials;
use crate::party::Mark;
use crate::target::Diagnosis;
use crate::world::{Pass, USER, World};
use hopcheck_core::flow::call::Deviation;
use hopcheck_core::forge::text::{Malformed, Signature};
use hopcheck_core::target::{Operation, SvidKind, TargetFile};
use hopcheck_core::transcript::{Exchange, Party};
use hopcheck_core::wire::challenge::Challenge;

/// The likeliest first. The target file's settings leave only those that fit them. `metadata` is the resource's.
pub(crate) fn candidates(world: &World<'_>, metadata: &Value) -> Vec<Pass> {
    let settings = &world.file.token;
    if let Some(holdings) = world.holdings() {
        let identity =
            Map::from_iter([("sub".to_owned(), json!(USER)), ("client_id".to_owned(), json!("hopcheck-client"))]);
        let format = if Jws::parse(&holdings.user.text).is_some() { Format::Jwt } else { Format::Opaque };
        return vec![Pass { grant: Grant { identity, ..Grant::bare(Algorithm::Es256) }, format }];
    }
    let identity = world.identity();
    let described = metadata["resource"].as_str().map(str::to_owned);
    let audiences =
        settings.audience.clone().map_or_else(|| union([world.identifier()], described), |audience| vec![audience]);

    let mut algorithms = world.parties.issuer.algorithms();
    if settings.algorithm.is_some() {
        algorithms.truncate(1);
    }
    let jwts = algorithms
        .iter()
        .flat_map(|&algorithm| ["at+jwt", "JWT"].map(|media_type| (Format::Jwt, algorithm, media_type)));
    let forms = jwts.chain([(Format::Opaque, algorithms[0], "at+jwt")]);

    let mut passes = Vec::new();
    for (format, algorithm, media_type) in
        forms.filter(|(format, ..)| settings.format.is_none_or(|wanted| wanted == *format))
    {
        passes.extend(audiences.iter().map(|audience| Pass {
            grant: Grant {
                audience: audience.clone(),
                scopes: None,
                scope_claim: settings.scope_claim().to_owned(),
                scope_format: settings.scope_format,
                identity: identity.clone(),
                algorithm,
                media_type,
            },
            format,
        }));
    }
    passes
}

/// All that the target file names, and those that the resource has `offered`.
pub(crate) fn every_scope(file: &TargetFile, offered: &[String]) -> Vec<String> {
    let declared =
        union(file.token.scopes.clone().unwrap_or_default(), file.operations.values().flat_map(Operation::scopes));
    union(declared, offered.to_vec())
}

/// A valid token for `pass` with these `scopes`.
pub(crate) fn valid(world: &World<'_>, pass: &Pass, scopes: Vec<String>) -> Credentials {
    Credentials::of(&world.valid_token(&with_scopes(pass, scopes)))
}

/// One that no issuer stands behind.
pub(crate) fn forgery(world: &World<'_>, pass: &Pass, scopes: Vec<String>) -> Credentials {
    let deviation = match pass.format {
        Format::Jwt => Deviation::Signature(Signature::FlippedBit),
        Format::Opaque => Deviation::Malformed(Malformed::Random),
    };
    let minted = world.mint(&with_scopes(pass, scopes), Some(deviation));
    Credentials::of(&minted.expect("the forgery suits the format").0)
}

impl Admission {
    /// Finds the narrowest of the likely sets of scopes that `suffices` for the default request.
    pub async fn narrowed(self, world: &World<'_>, suffices: impl AsyncFn(Credentials) -> bool) -> Self {
        let Some(pass) = &self.pass else { return self };
        let first = world.file.default_operation().into_iter().flat_map(Operation::scopes);
        let declared = union(self.declared_scopes.clone(), first);
        for more in [Vec::new(), self.challenged_scopes.clone(), self.offered_scopes.clone()] {
            let base_scopes = union(declared.clone(), more);
            if suffices(valid(world, pass, base_scopes.clone())).await {
                return Self { base_scopes, ..self };
            }
        }
        Self { base_scopes: every_scope(world.file, &self.offered_scopes), ..self }
    }
}

/// `diagnosis`, after an account of the `refusal` that led to it.
pub(crate) fn with_refusal(world: &World<'_>, mut diagnosis: Diagnosis, refusal: &Exchange) -> Diagnosis {
    let challenge = refusal.header("www-authenticate").map(|challenge| format!("WWW-Authenticate: {challenge}"));
    let binding = (!world.file.dpop && Challenge::of(refusal, "dpop").is_some())
        .then(|| "If every call needs a DPoP-bound token, set `dpop = true` in the target file.".to_owned());
    diagnosis.details.splice(0..0, [format!("{}.", refusal.account())].into_iter().chain(challenge).chain(binding));
    diagnosis
}

/// For a resource that took none of the candidates.
pub(crate) fn token_refused(world: &World<'_>, metadata: &Value) -> Diagnosis {
    let (issuer, is_running) = (&world.parties.issuer, world.file.url.is_some());
    let (name, jwks, introspection) = (&issuer.forge.issuer, issuer.jwks_url(), issuer.introspection_url());
    let asked = world.parties.witness.since(Mark::default());
    let has_fetched =
        asked.iter().any(|fetch| fetch.is_served() && [&jwks, &introspection].contains(&&fetch.request.url));
    let mut details = Vec::new();
    if !has_fetched {
        details.push(format!("The server never fetched the JWKS at {jwks} in this run, nor asked {introspection}."));
        details.push(if is_running {
            format!("It must trust the issuer {name}. Run with --wait before you start it, to see every setting.")
        } else {
            "It must trust the issuer in ISSUER. If it reads other variables, map them under `[env]` in the target \
             file, as in OIDC_ISSUER = \"{issuer}\"."
                .to_owned()
        });
    }
    if let Some(lost) = asked.iter().find(|fetch| fetch.to == Party::Issuer && fetch.status() == Some(404)) {
        details.push(format!("It asked for {}, which the issuer does not have.", lost.request.url));
    }
    if world.file.svid() == Some(SvidKind::Jwt) {
        details.push(format!(
            "The JWT-SVID's aud was {}. Its key is in SPIFFE_JWKS_FILE, with the `use` jwt-svid, and at JWKS_URL too.",
            world.identifier()
        ));
    }
    let listed = &metadata["authorization_servers"];
    if listed.is_array() && !listed.to_string().contains(name) {
        details.push(format!("Its metadata names {listed}, and hopcheck's issuer is {name}."));
    }
    // A server that is already running may have cached the keys in an earlier run.
    if has_fetched || is_running {
        let audience = world.file.token.audience.clone().unwrap_or_else(|| world.identifier());
        details.push(format!(
            "The token's aud was {audience}. If the server expects another audience, or further claims or scopes, \
             set them under `[token]` in the target file."
        ));
    }
    Diagnosis { summary: "the target refuses a valid token".to_owned(), details }
}
