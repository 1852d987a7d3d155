//! The attacker writes markup that does nothing into a value, and the user is shown the pages that follow.

use hopcheck_core::flow::oauth::ClientKind;
use hopcheck_core::flow::oauth::authorize::Markup;
use hopcheck_core::ledger::unique;
use hopcheck_core::oracle::oauth::MARK;
use hopcheck_core::transcript::Party;
use serde_json::json;

use super::handover::with_query;
use crate::auth_server::client::Wish;
use crate::auth_server::stage::Stage;
use crate::browser::{ATTACKERS_SITE, Intent, Until};
use crate::party::reply;
use crate::player::Halt;

pub(super) async fn play(stage: &Stage<'_>, mut wish: Wish, place: Markup) -> Result<(), Halt> {
    // It leaves a script, a title or a quoted attribute, and has no space, so that it passes for a scope too.
    let markup = format!("'{MARK}='\"{MARK}=\"</script></title></textarea><{MARK}>");
    let is_registered = matches!(place, Markup::Name | Markup::Links | Markup::Logo | Markup::Redirect);
    let sent = format!("a sign-in with {markup} as the {}", place.as_str().replace('-', " "));
    match place {
        Markup::Name => wish.members = json!({"client_name": markup}),
        Markup::Links => {
            let link = format!("javascript:void('{MARK}')");
            wish.members = json!({"client_uri": link, "policy_uri": link, "tos_uri": link});
        }
        Markup::Logo => {
            let link = format!("https://127.0.0.1:{}/{markup}", stage.world().own_port());
            wish.members = json!({"logo_uri": link, "client_uri": link});
        }
        Markup::Redirect => wish.redirects = Some(vec![format!("{}?a={markup}", stage.manner().redirects[0])]),
        _ => {}
    }
    if is_registered {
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
        Markup::ClientId if wish.kind == ClientKind::Document => {
            let (documents, name) = (stage.documents()?, unique());
            let (client, document) = stage.describe(&wish, format!("{}/{markup}/{name}", documents.origin));
            documents.publish(&name, reply(200, &document));
            petition = stage.petition(&client)?;
        }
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
        Markup::Name | Markup::Links | Markup::Logo | Markup::Redirect => {}
    }
    if !is_registered {
        stage.probe(sent);
    }
    links.extend(links.is_empty().then(|| petition.link()));
    for link in links {
        stage.finished(&user.clone().go(link, stage.trip(Intent::Approve, Until::End)).await)?;
    }
    Ok(())
}
