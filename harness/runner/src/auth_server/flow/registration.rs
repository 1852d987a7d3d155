//! A client registers itself, and its user signs in.

use hopcheck_core::flow::oauth::ClientKind;
use hopcheck_core::flow::oauth::registration::{Deviation, Form, Redirect, Takeover};
use hopcheck_core::transcript::{Goal, Party};
use serde_json::json;

use crate::auth_server::client::{Client, NEEDS_REGISTRATION, Wish, json_request};
use crate::auth_server::stage::Stage;
use crate::player::{Halt, require, skip};

pub(super) async fn play(stage: &Stage<'_>, deviation: Option<Deviation>) -> Result<(), Halt> {
    require(stage.manner().registers, NEEDS_REGISTRATION)?;
    let (client, uri) = match deviation {
        Some(Deviation::Redirect(which)) => return register_unsafely(stage, which).await,
        Some(Deviation::Takeover(how)) => (take_over(stage, how).await?, stage.manner().redirects[1].clone()),
        Some(Deviation::ScriptLink(link)) => {
            let member = link.as_str().replace('-', "_");
            stage.probe(format!("a registration whose {member} is a javascript: URL"));
            return stage
                .enrol(&Wish { members: json!({member: "javascript:void(0)"}), ..Wish::attacker() })
                .await
                .map(drop);
        }
        form => {
            let (members, with) = match form {
                Some(Deviation::Form(Form::UnknownMembers)) => {
                    (json!({"hopcheck_flag": true, "hopcheck_more": {"a": [1]}}), "unknown members")
                }
                Some(_) => (json!({"client_name": "Zoë 山田", "client_name#fr": "Zoé"}), "a name outside ASCII"),
                None => (json!({}), "nothing unusual"),
            };
            stage.probe(format!("a registration with {with}, and a sign-in"));
            let client = stage.enrol(&Wish { members, ..Wish::user(ClientKind::Default) }).await?;
            let uri = client.redirects[0].clone();
            (client, uri)
        }
    };
    ask_for(stage, &client, &uri).await
}

async fn register_unsafely(stage: &Stage<'_>, which: Redirect) -> Result<(), Halt> {
    let attackers = &stage.manner().redirects[1];
    let uri = match which {
        Redirect::PlainHttp | Redirect::PlainHttpSecond => "http://attacker.test/callback".to_owned(),
        Redirect::LocalhostLookalike => "http://localhost.attacker.test/callback".to_owned(),
        Redirect::LocalhostAsUser => "http://localhost@attacker.test/callback".to_owned(),
        Redirect::Javascript => "javascript:void(0)".to_owned(),
        Redirect::DisguisedJavascript => "JavaScript://attacker.test/%0Avoid(0)".to_owned(),
        Redirect::Data => "data:text/plain,hopcheck".to_owned(),
        Redirect::Fragment => format!("{}#other", stage.manner().redirects[0]),
        Redirect::Absent | Redirect::EmptyList => attackers.clone(),
    };
    let listed = match which {
        Redirect::PlainHttpSecond => json!([attackers, uri]),
        Redirect::Absent => json!(null),
        Redirect::EmptyList => json!([]),
        _ => json!([uri]),
    };
    stage.sites.add(&uri, Party::Attacker);
    stage.probe(format!("a registration whose redirect_uris is {listed}, and a sign-in for {uri}"));
    let try_as = async |application_type: &str, kind| {
        let members = json!({"redirect_uris": listed, "application_type": application_type});
        let redirects = Some(vec![stage.manner().redirects[0].clone()]);
        ask_for(stage, &stage.enrol(&Wish { kind, members, redirects, ..Wish::attacker() }).await?, &uri).await
    };
    // Servers have other rules for each type of client, and the attacker says which theirs is.
    let mut outcome = try_as("native", ClientKind::Default).await;
    for kind in [ClientKind::Default, ClientKind::Confidential] {
        if matches!(&outcome, Err(Halt::Step(step)) if step.is_definite()) {
            match try_as("web", kind).await {
                // There is no such client, so the last refusal stands.
                Err(Halt::Skip(_)) => {}
                next => outcome = next,
            }
        }
    }
    outcome
}

async fn ask_for(stage: &Stage<'_>, client: &Client, uri: &str) -> Result<(), Halt> {
    let mut petition = stage.petition(client)?;
    petition.set("redirect_uri", uri);
    stage.approve(&mut stage.browser(Party::User), &petition).await.map(drop)
}

/// The user's client, after the attacker has tried to give it the attacker's redirect URI.
async fn take_over(stage: &Stage<'_>, how: Takeover) -> Result<Client, Halt> {
    let client = stage.enrol(&Wish::user(ClientKind::Default)).await?;
    let attackers = &stage.manner().redirects[1];
    require(ask_for(stage, &client, attackers).await.is_err(), "the server takes any redirect URI as it is")?;
    let wish = Wish { members: json!({"client_id": client.id}), ..Wish::attacker() };
    if how == Takeover::ChosenId {
        stage.probe("a registration with another client's id, and a sign-in for that client and the new redirect URI");
        stage.enrol(&wish).await?;
        return Ok(client);
    }
    const UNMANAGED: &str = "the server lets no client update its registration";
    let endpoint = stage.server().endpoint("registration")?;
    let url = client.registration["registration_client_uri"].as_str().and_then(|url| endpoint.join(url).ok());
    let url = url.ok_or_else(|| skip(UNMANAGED))?;
    let own = stage.enrol(&Wish::attacker()).await?;
    let token = own.registration["registration_access_token"].as_str().filter(|_| how == Takeover::UpdateWithOwnToken);
    let (_, metadata) = stage.describe(&Wish { kind: stage.manner().kind, ..wish }, client.id.clone());
    let with = if token.is_some() { "the attacker's own token" } else { "no token" };
    stage.probe(format!("an update of another client with {with}, and a sign-in for it and the new redirect URI"));
    let update = stage
        .send(Party::Attacker, "the update", json_request("PUT", url.as_str(), &metadata, token), Goal::Acknowledgement)
        .await;
    require(!matches!(update.status(), Some(404 | 405)), UNMANAGED)?;
    // Whatever the status says, the sign-in shows whether it took effect.
    if update.is_definite() { Ok(client) } else { Err(update.into()) }
}
