//! What an A2A client is told.

use std::path::Path;

use hopcheck_core::target::placeholder::Variable;

use super::scene::Scene;
use crate::driver::Order;
use crate::theatre::Theatre;

fn value(variable: Variable, scene: &Scene) -> Option<String> {
    Some(match variable {
        Variable::Resource => scene.user.url.clone(),
        Variable::AllowedAgents => scene.user.allowed.join(" "),
        Variable::CardJwks => scene.key_set.to_string(),
        Variable::Issuer => scene.origins.issuer.clone(),
        Variable::ClientSecret => scene.vault.client_secret.clone(),
        Variable::AccessToken => scene.vault.access_token.clone(),
        Variable::ApiKey => scene.vault.api_key.clone(),
        _ => return None,
    })
}

/// What to launch the client with, in a scene and with a `STATE_DIR`, or what to start a resident one with.
pub(super) fn order(theatre: &Theatre<'_>, occasion: Option<(&Scene, &Path)>) -> Order {
    let (scene, state) = occasion.unzip();
    let port = scene.and_then(|scene| scene.user.webhook_port.as_ref()).map(|port| port.address().port().to_string());
    theatre.order(state, |variable| value(variable, scene?), [("WEBHOOK_PORT", port)])
}
