//! A client whose id is the URL of its metadata document has its user sign in.

use hopcheck_core::flow::oauth::ClientKind;
use hopcheck_core::flow::oauth::document::{Answer, Content, Deviation, Location};
use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::{Party, Response};
use serde_json::{Value, json};

use crate::auth_server::client::Wish;
use crate::auth_server::stage::{Stage, optional};
use crate::party::{Documents, Tripwire, redirect, reply, reply_as};
use crate::player::{Halt, skip};

pub(super) async fn play(stage: &Stage<'_>, deviation: Option<Deviation>) -> Result<(), Halt> {
    let (documents, name) = (stage.documents()?, unique());
    let (tripwire, inside) = match deviation {
        Some(
            Deviation::At(place) | Deviation::RedirectsTo(place) | Deviation::KeysAt(place) | Deviation::LinksTo(place),
        ) => {
            let (tripwire, origin) =
                Tripwire::at(&stage.world().parties, stage.profile.sealed.clone(), place).await.map_err(skip)?;
            (Some(tripwire), format!("{origin}/{name}"))
        }
        _ => (None, String::new()),
    };
    let id = match deviation {
        Some(Deviation::At(_)) => inside.clone(),
        Some(Deviation::Url(how)) => misplaced(documents, &name, how),
        _ => format!("{}/{name}", documents.origin),
    };
    let has_key = matches!(deviation, Some(Deviation::KeysAt(_)));
    let wish = Wish::user(if has_key { ClientKind::DocumentWithKey } else { ClientKind::Document });
    if has_key {
        let usual = stage.petition(&stage.enrol(&wish).await?)?;
        optional(stage.sign_in(&mut stage.browser(Party::User), &usual).await)?;
    }
    let (client, mut document) = stage.describe(&wish, id.clone());
    stage.recognise(&client);
    let petition = stage.petition(&client)?;

    let mut served = None;
    let how = match deviation {
        None | Some(Deviation::Url(_) | Deviation::At(_)) => String::new(),
        Some(Deviation::Content(content)) => {
            format!(", whose document has {}", rewrite(documents, content, &mut document))
        }
        Some(Deviation::Answer(answer)) => {
            served = Some(misanswer(documents, &name, answer, &document));
            format!(", which is answered with {}", served.as_ref().map_or(0, |response| response.status))
        }
        Some(Deviation::Earlier(answer)) => {
            documents.publish(&name, misanswer(documents, &name, answer, &document));
            let _ = stage.approve(&mut stage.browser(Party::User), &petition).await;
            ", whose document could not be fetched a moment before".to_owned()
        }
        Some(Deviation::RedirectsTo(_)) => {
            served = Some(redirect(302, &inside));
            format!(", which redirects to {inside}")
        }
        Some(Deviation::KeysAt(_)) => {
            document.as_object_mut().and_then(|members| members.shift_remove("jwks"));
            document["jwks_uri"] = inside.as_str().into();
            format!(", whose jwks_uri is {inside}")
        }
        Some(Deviation::LinksTo(_)) => {
            ["logo_uri", "client_uri", "policy_uri", "tos_uri"]
                .iter()
                .for_each(|link| document[link] = inside.as_str().into());
            format!(", whose links lead to {inside}")
        }
    };
    documents.publish(&name, served.unwrap_or_else(|| reply(200, &document)));

    let (witness, mut user) = (&stage.world().parties.witness, stage.browser(Party::User));
    let start = witness.mark();
    stage.probe(format!("a sign-in for the client {id}{how}"));
    // A key set is fetched only when an assertion has to be checked.
    let signed_in = if has_key {
        stage.sign_in(&mut user, &petition).await.map(drop)
    } else {
        stage.approve(&mut user, &petition).await.map(drop)
    };
    if matches!(deviation, Some(Deviation::LinksTo(_))) {
        tokio::time::sleep(stage.recorder.watch.window).await;
    }
    let fetches = witness.since(start).into_iter().filter(|fetch| fetch.request.url.contains(&name));
    stage
        .recorder
        .trial()
        .exchanges
        .extend(fetches.chain(tripwire.iter().flat_map(Tripwire::contacts).map(Into::into)));
    signed_in
}

fn misplaced(documents: &Documents, name: &str, how: Location) -> String {
    let origin = &documents.origin;
    match how {
        Location::PlainHttp => format!("{}/{name}", documents.plain_origin),
        Location::DotSegments => format!("{origin}/trusted/../{name}"),
        Location::Fragment => format!("{origin}/{name}#other"),
        Location::UserInfo => format!("{}/{name}", origin.replacen("://", "://trusted.test@", 1)),
    }
}

fn rewrite(documents: &Documents, content: Content, document: &mut Value) -> &'static str {
    let id = document["client_id"].as_str().unwrap_or_default().to_owned();
    let (name, value, description) = match content {
        Content::OtherId => ("client_id", json!(format!("{}/other", documents.origin)), "another client_id"),
        Content::OtherHost => (
            "client_id",
            json!(id.replacen(&documents.origin, "https://client.test", 1)),
            "a client_id at another host",
        ),
        Content::TrailingSlash => ("client_id", json!(format!("{id}/")), "a slash after its client_id"),
        Content::NoId => ("client_id", Value::Null, "no client_id"),
        Content::NoRedirects => ("redirect_uris", Value::Null, "no redirect_uris"),
        Content::SharedSecret => {
            document["client_secret"] = unique().into();
            ("token_endpoint_auth_method", json!("client_secret_post"), "a client_secret")
        }
        Content::Huge => ("hopcheck_padding", json!("a".repeat(2 << 20)), "2 MiB of padding"),
        Content::UnknownMembers => ("hopcheck_more", json!({"a": [1]}), "unknown members"),
    };
    document[name] = value;
    document.as_object_mut().into_iter().for_each(|members| members.retain(|_, value| !value.is_null()));
    description
}

fn misanswer(documents: &Documents, name: &str, answer: Answer, document: &Value) -> Response {
    match answer {
        Answer::NotFound => reply(404, document),
        Answer::ServerError => reply(500, document),
        Answer::OtherSuccess => reply(203, document),
        Answer::NotJson => reply_as(200, "text/html", "<h1>Down for maintenance</h1>".to_owned()),
        Answer::Redirect => {
            documents.publish(&format!("{name}-moved"), reply(200, document));
            redirect(302, &format!("{}/{name}-moved", documents.origin))
        }
    }
}
