//! The kinds of valid token that a server might take.

use hopcheck_core::flow::Format;
use hopcheck_core::forge::{Algorithm, Grant};
use hopcheck_core::wire::jws::Jws;
use serde_json::{Map, json};

use super::contact::Advertisement;
use crate::mcp_server::profile::union;
use crate::world::{Pass, USER, World};

/// The likeliest first. The target file's settings leave only those that fit them.
pub(super) fn candidates(world: &World<'_>, advertised: &Advertisement) -> Vec<Pass> {
    let settings = &world.file.token;
    if let Some(holdings) = world.holdings() {
        let identity =
            Map::from_iter([("sub".to_owned(), json!(USER)), ("client_id".to_owned(), json!("hopcheck-client"))]);
        let format = if Jws::parse(&holdings.user.text).is_some() { Format::Jwt } else { Format::Opaque };
        return vec![Pass { grant: Grant { identity, ..Grant::bare(Algorithm::Es256) }, format }];
    }
    let identity = world.identity();
    let described = advertised.metadata["resource"].as_str().map(str::to_owned);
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
