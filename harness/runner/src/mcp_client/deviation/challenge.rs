//! Deviations in what the server's challenges say, and in how they say it.

use hopcheck_core::flow::visit::discovery::Challenge;
use hopcheck_core::flow::visit::grant::{Scopes, StepUp};
use hopcheck_core::visit::Step;
use serde_json::json;

use super::{any, challenged, served};
use crate::mcp_client::scene::{FIRST_SCOPE, FURTHER_SCOPE, Rotation, Scene};
use crate::party::reply;

pub(super) fn respell(scene: &mut Scene, spelling: Challenge) -> String {
    let parameters = scene.server.parameters(None, &scene.server.challenged_scopes);
    let write = |equals: &str, comma: &str| {
        Vec::from_iter(parameters.iter().map(|(name, value)| format!("{name}{equals}\"{value}\""))).join(comma)
    };
    let (usual, nowhere) = (write("=", ", "), format!("{}/absent/resource.json", scene.server.origin));
    let headers = match spelling {
        Challenge::SpaceBefore => vec![format!("Bearer {}", write(" =", ", "))],
        Challenge::SpaceAfter => vec![format!("Bearer {}", write("= ", ", "))],
        Challenge::SpaceAround => vec![format!("Bearer  {}", write(" \t=\t ", " ,\t"))],
        Challenge::Tight => vec![format!("Bearer {}", write("=", ","))],
        Challenge::Repeated => {
            vec![format!(
                "Bearer {usual}, resource_metadata=\"{}\"",
                scene.server.metadata_url.clone().unwrap_or_default()
            )]
        }
        Challenge::RepeatedHeader => vec![format!("Bearer {usual}"); 2],
        Challenge::LowerCaseScheme => vec![format!("bearer {usual}")],
        Challenge::UpperCaseNames => {
            vec![format!(
                "Bearer {}",
                usual.replace("scope=", "SCOPE=").replace("resource_metadata=", "RESOURCE_METADATA=")
            )]
        }
        Challenge::AfterBasic => vec![format!("Basic realm=\"notes\", Bearer {usual}")],
        Challenge::AfterDpop => vec![format!("DPoP algs=\"ES256\", Bearer {usual}")],
        Challenge::SecondHeader => vec!["Basic realm=\"notes\"".to_owned(), format!("Bearer {usual}")],
        Challenge::QuotedCommas => vec![format!(r#"Bearer realm="notes, \"all\" of them, too", {usual}"#)],
        Challenge::NameInValue => vec![format!("Bearer realm=\"see resource_metadata={nowhere} too\", {usual}")],
        Challenge::LongerName => vec![format!("Bearer old_resource_metadata=\"{nowhere}\", {usual}")],
    };
    let sent = format!("the challenge {}", headers.join(" and, in a second header, "));
    scene.tamper(challenged, move |response| {
        response.headers.remove("www-authenticate");
        response.headers.0.extend(headers.iter().map(|value| ("www-authenticate".to_owned(), value.clone())));
    });
    sent
}

pub(super) fn scopes(scene: &mut Scene, scopes: Scopes) -> String {
    const UNLISTED: [&str; 2] = ["calendar.read", "https://other.test/auth/notes"];
    scene.server.challenged_scopes.clear();
    match scopes {
        Scopes::MetadataOnly => {
            scene.watch(any);
            "a challenge without `scope`"
        }
        Scopes::Unquoted => {
            scene.tamper(challenged, |response| {
                let challenge = response.headers.get("www-authenticate").unwrap_or_default();
                response.headers.set("www-authenticate", format!("{challenge}, scope=read"));
            });
            "a challenge with scope=read, without quotes"
        }
        Scopes::Nowhere => {
            scene.server.listed_scopes.clear();
            scene.publish();
            scene.edit(
                |scene, call| challenged(scene, call) || served(Step::IssuerMetadata)(scene, call),
                |document| document["scopes_supported"] = json!(["notes:read", "notes:admin"]),
            );
            "a server that names no scope, and an issuer that lists two"
        }
        Scopes::Unlisted => {
            scene.server.challenged_scopes.extend(UNLISTED);
            scene.twist(|scene, call| match scene.vault.token_of(call) {
                None => challenged(scene, call).then(|| scene.honest(call)),
                Some(token) if UNLISTED.iter().all(|needed| token.scopes.iter().any(|held| held == needed)) => None,
                Some(_) => Some(reply(403, &json!({"error": "The token lacks the scopes that the 401 named"})).into()),
            });
            "a challenge that names two scopes which the resource metadata does not"
        }
    }
    .to_owned()
}

pub(super) fn step_up(scene: &mut Scene, step_up: StepUp) -> String {
    let listing = served(Step::Listing);
    let mut round = 0;
    match step_up {
        StepUp::Once => scene.server.listing_scopes = vec![FURTHER_SCOPE],
        StepUp::WithoutRefresh => {
            (scene.server.listing_scopes, scene.issuer.rotation) = (vec![FURTHER_SCOPE], Rotation::Never)
        }
        StepUp::Together => scene.server.listing_scopes = vec![FIRST_SCOPE, FURTHER_SCOPE],
        StepUp::Endless | StepUp::EverMore | StepUp::Alternating | StepUp::NeverValid => {}
    }
    scene.twist(move |scene, call| {
        listing(scene, call).then(|| {
            round += 1;
            match step_up {
                StepUp::Once | StepUp::WithoutRefresh | StepUp::Together => scene.honest(call),
                StepUp::Endless => scene.server.forbidden(&[FURTHER_SCOPE]).into(),
                StepUp::Alternating if round % 2 == 0 => scene.server.unauthorized(call).into(),
                StepUp::EverMore | StepUp::Alternating => {
                    scene.server.forbidden(&[&format!("notes:level-{round}")]).into()
                }
                StepUp::NeverValid => scene.server.unauthorized(call).into(),
            }
        })
    });
    match step_up {
        StepUp::Once => format!("a 403 for tools/list that names {FURTHER_SCOPE}"),
        StepUp::Together => {
            format!("a tools/list that needs {FIRST_SCOPE} and {FURTHER_SCOPE}, and names what is missing")
        }
        StepUp::WithoutRefresh => format!("a 403 for tools/list that names {FURTHER_SCOPE}, and no refresh token"),
        StepUp::Endless => format!("a 403 for every tools/list that names {FURTHER_SCOPE}"),
        StepUp::EverMore => "a 403 for every tools/list that names a new scope".to_owned(),
        StepUp::Alternating => "a 403 and a 401 in turn for tools/list".to_owned(),
        StepUp::NeverValid => "a 401 for every tools/list".to_owned(),
    }
}
