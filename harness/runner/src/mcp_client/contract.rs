//! What a client is told: our variables, and those of the official suite's convention.

use std::path::Path;

use hopcheck_core::Revision;
use hopcheck_core::flow::visit::Enrolment;
use hopcheck_core::forge::Algorithm;
use hopcheck_core::target::placeholder::{Variable, fill, variables};
use serde_json::json;

use super::home::Home;
use super::scene::Scene;
use crate::Plan;
use crate::driver::Order;
use crate::party::CLIENT_ID;

/// One launch: its world, and its `STATE_DIR`.
pub(super) type Occasion<'a> = (&'a Scene, &'a Path);

fn secret(scene: &Scene) -> String {
    scene.issuer.preregistered_secret().unwrap_or_default().to_owned()
}

/// The value of `variable`. With no `occasion`, only those that last for the whole run have one.
fn value(variable: Variable, home: &Home, occasion: Option<Occasion<'_>>) -> Option<String> {
    Some(match variable {
        Variable::RedirectUri => home.redirect_uri.clone(),
        Variable::CimdUrl => home.document_url.clone(),
        Variable::SslCertFile | Variable::NodeExtraCaCerts => home.authority_file.display().to_string(),
        Variable::ClientId => CLIENT_ID.to_owned(),
        Variable::Resource => occasion?.0.user.url.clone(),
        Variable::Issuer => occasion?.0.issuer.id(),
        Variable::ClientSecret => secret(occasion?.0),
        Variable::StateDir => occasion?.1.display().to_string(),
        _ => return None,
    })
}

/// What to launch the client with for `occasion`, or what to start a resident one with.
pub(super) fn order(plan: &Plan<'_>, home: &Home, occasion: Option<Occasion<'_>>) -> Order {
    let value = |variable| value(variable, home, occasion);
    let filled = |text: &str| fill(text, |variable| value(variable).unwrap_or_default());
    let given = Variable::ALL.iter().filter(|variable| variable.is_for(plan.file.role));
    let ours = given.map(|&variable| (variable.to_string(), value(variable)));
    let conduct = conduct(
        occasion.and_then(|(scene, _)| scene.given.revision).or(plan.revision),
        home,
        occasion.map(|(scene, _)| scene),
    );
    let theirs = plan.file.env.iter().map(|(name, text)| {
        (name.clone(), variables(text).into_iter().all(|variable| value(variable).is_some()).then(|| filled(text)))
    });
    Order {
        url: value(Variable::Resource).unwrap_or_default(),
        command: plan.file.command.iter().map(|word| filled(word)).collect(),
        environment: ours.chain(conduct.map(|(name, value)| (name.to_owned(), value))).chain(theirs).collect(),
    }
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
