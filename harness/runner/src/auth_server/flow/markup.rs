//! The attacker writes markup that does nothing into a value, and the user is shown the pages that follow.

use hopcheck_core::flow::oauth::authorize::Markup;
use hopcheck_core::oracle::oauth::MARK;
use hopcheck_core::transcript::Party;
use serde_json::json;

use super::handover::with_query;
use crate::auth_server::client::{NEEDS_REGISTRATION, Wish};
use crate::auth_server::stage::Stage;
use crate::browser::{ATTACKERS_SITE, Intent, Until};
use crate::player::{Halt, require};

pub(super) async fn play(stage: &Stage<'_>, mut wish: Wish, place: Markup) -> Result<(), Halt> {
    // It leaves a script, a title or a quoted attribute, and has no space, so that it passes for a scope too.
    let markup = format!("'{MARK}='\"{MARK}=\"</script></title></textarea><{MARK}>");
    let is_registered = matches!(place, Markup::Name | Markup::Links | Markup::Redirect);
    let sent = format!("a sign-in with {markup} as the {}", place.as_str().replace('-', " "));
    match place {
        Markup::Name => wish.members = json!({"client_name": markup}),
        Markup::Links => {
            let link = format!("javascript:void('{MARK}')");
            wish.members = json!({"client_uri": link, "policy_uri": link, "tos_uri": link});
        }
        Markup::Redirect => wish.redirects = Some(vec![format!("{}?a={markup}", stage.manner().redirects[0])]),
        _ => {}
    }
    if is_registered {
        require(stage.manner().registers, NEEDS_REGISTRATION)?;
        stage.probe(if place == Markup::Links {
            "a sign-in for a client whose links are javascript: URLs"
        } else {
            &sent
        });
    }
    let (mut petition, mut user) = (stage.petition(&stage.enrol(&wish).await?)?, stage.browser(Party::User));
    let mut links = Vec::new();
    match place {
        Markup::UnknownRedirect => petition.set("redirect_uri", format!("{ATTACKERS_SITE}/?a={markup}")),
        Markup::ClientId => petition.set("client_id", &markup),
        Markup::State => petition.set("state", &markup),
        Markup::Scope => petition.add_scope(&markup),
        Markup::UpstreamError => {
            stage.require_proxy()?;
            let (_, callback) = stage.approach(&mut user, &petition, Until::Return).await?;
            let error = [("code", None), ("error", Some(&*markup)), ("error_description", Some(&*markup))];
            let failed = with_query(callback, &error);
            links = vec![with_query(failed.clone(), &[("state", Some(&markup))]), failed];
        }
        Markup::Name | Markup::Links | Markup::Redirect => {}
    }
    if !is_registered {
        stage.probe(sent);
    }
    links.extend(links.is_empty().then(|| petition.link()));
    for link in links {
        stage.finished(&user.go(link, stage.trip(Intent::Approve, Until::End)).await)?;
    }
    Ok(())
}
