//! What a client is told: our variables, and those of the official suite's convention.

use std::path::Path;

use hopcheck_core::Revision;
use hopcheck_core::flow::visit::Enrolment;
use hopcheck_core::forge::Algorithm;
use hopcheck_core::target::placeholder::Variable;
use serde_json::json;

use super::Mcp;
use super::home::Home;
use super::scene::Scene;
use crate::driver::Order;
use crate::party::CLIENT_ID;

/// One launch: its world, and its `STATE_DIR`.
pub(super) type Occasion<'a> = (&'a Scene, &'a Path);

fn secret(scene: &Scene) -> String {
    scene.issuer.preregistered_secret().unwrap_or_default().to_owned()
}

/// The value of `variable`. With no `scene`, only those that last for the whole run have one.
fn value(variable: Variable, home: &Home, scene: Option<&Scene>) -> Option<String> {
    Some(match variable {
        Variable::RedirectUri => home.redirect_uri.clone(),
        Variable::CimdUrl => home.document_url.clone(),
        Variable::Resource => scene?.user.url.clone(),
        Variable::Issuer => scene?.issuer.id(),
        Variable::ClientSecret => secret(scene?),
        _ => return None,
    })
}

/// What to launch the client with for `occasion`, or what to start a resident one with.
pub(super) fn order(Mcp { theatre, home }: &Mcp<'_>, occasion: Option<Occasion<'_>>) -> Order {
    let (scene, state) = occasion.unzip();
    let revision = scene.and_then(|scene| scene.given.revision).or(theatre.plan.revision);
    theatre.order(state, |variable| value(variable, home, scene), conduct(revision, home, scene))
}

/// The variables that say what the driver and its user are to do. They depend on `given` and never on an attack's name.
fn conduct(revision: Option<Revision>, home: &Home, scene: Option<&Scene>) -> [(&'static str, Option<String>); 6] {
    let (name, context) = scene.map(|scene| official_scenario(home, scene)).unzip();
    let user = scene.map(|scene| &scene.user);
    [
        ("MCP_CONFORMANCE_PROTOCOL_VERSION", Some(revision.unwrap_or(Revision::Mcp20260728).to_string())),
        ("MCP_CONFORMANCE_SCENARIO", name.map(str::to_owned)),
        ("MCP_CONFORMANCE_CONTEXT", context.flatten()),
        ("USER_DECLINES", user.and_then(|user| user.declines).map(|topic| topic.to_string())),
        ("SECOND_USER", scene.and_then(|scene| scene.server.tools.first_users_mark.as_ref()).map(|_| "1".to_owned())),
        ("LOCAL_COMMAND", user.and_then(|user| user.command.as_ref()).map(|command| json!(command).to_string())),
    ]
}

/// The official suite's name for this kind of world, and the context that goes with it.
fn official_scenario(home: &Home, scene: &Scene) -> (&'static str, Option<String>) {
    let with_secret = || json!({"client_secret": secret(scene)});
    let (name, mut context) = match scene.given.client {
        Some(Enrolment::PreRegistered) => ("auth/pre-registration", with_secret()),
        Some(Enrolment::Secret) => ("auth/client-credentials-basic", with_secret()),
        Some(Enrolment::Assertion) => {
            let key = home.keys.private_pem(Algorithm::Es256);
            ("auth/client-credentials-jwt", json!({"private_key_pem": key, "signing_algorithm": Algorithm::Es256}))
        }
        _ => return (if scene.given.dpop { "auth/dpop" } else { "auth/metadata-default" }, None),
    };
    context["name"] = name.into();
    context["client_id"] = CLIENT_ID.into();
    context["issuer"] = scene.issuer.id().into();
    (name, Some(context.to_string()))
}
