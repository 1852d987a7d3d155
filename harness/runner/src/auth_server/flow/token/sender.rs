//! A request that is not from the client that it should be from.

use hopcheck_core::flow::oauth::ClientKind;
use hopcheck_core::flow::oauth::token::{Authentication, Sender};
use hopcheck_core::forge::assertion::AssertionFault;
use hopcheck_core::ledger::unique;

use crate::auth_server::back_channel::Call;
use crate::auth_server::client::{Client, Credential, Wish};
use crate::auth_server::flow::grant::Errand;
use crate::auth_server::stage::optional;
use crate::player::{Halt, require, skip};

fn secret_of(client: &Client) -> Result<&str, Halt> {
    match &client.credential {
        Credential::Basic(secret) | Credential::Post(secret) => Ok(secret),
        _ => Err(skip("this needs a client with a secret")),
    }
}

pub(super) async fn misauthenticate(
    Errand { stage, client, .. }: &Errand<'_>,
    wish: &Wish,
    how: Authentication,
    call: &mut Call,
) -> Result<String, Halt> {
    require(!matches!(client.credential, Credential::None), "this needs a confidential client")?;
    let with = |credential| Some(Client { credential, ..client.clone() });
    let with_secret = |secret: &str| {
        stage.conceal(secret);
        let as_basic = matches!(client.credential, Credential::Basic(_));
        with(if as_basic { Credential::Basic(secret.to_owned()) } else { Credential::Post(secret.to_owned()) })
    };
    let other = async || optional(stage.enrol(&wish.twin(client)).await);
    let description;
    (call.client, description) = match how {
        Authentication::Absent => (with(Credential::None), "only the client's id"),
        Authentication::Anonymous => (None, "no client at all"),
        Authentication::Wrong => (with_secret(&unique()), "a wrong secret"),
        Authentication::Empty => (with_secret(""), "an empty secret"),
        Authentication::Truncated => {
            let secret = secret_of(client)?;
            (with_secret(&secret[..secret.floor_char_boundary(secret.len() / 2)]), "half of the secret")
        }
        Authentication::OthersSecret => {
            let other = other().await?;
            require(
                stage.manner().registers || secret_of(&other)? != secret_of(client)?,
                "both clients have the same secret",
            )?;
            (with_secret(secret_of(&other)?), "another client's secret")
        }
        Authentication::OthersBasic => {
            let other = other().await?;
            call.form.add("client_id", &client.id);
            let credential = Credential::Basic(secret_of(&other)?.to_owned());
            (Some(Client { credential, ..other }), "this client's id, and another's Basic credentials")
        }
    };
    Ok(description.to_owned())
}

pub(super) fn misassert(fault: AssertionFault, call: &mut Call) -> Result<String, Halt> {
    let has_key = call.client.as_ref().is_some_and(|client| matches!(client.credential, Credential::Key(_)));
    require(has_key, "this needs a client that signs assertions")?;
    call.assertion = Some(fault);
    Ok(fault.describe().to_owned())
}

pub(super) async fn replace(errand: &Errand<'_>, wish: &Wish, who: Sender, call: &mut Call) -> Result<String, Halt> {
    let kind = if who == Sender::PublicClient { ClientKind::Public } else { wish.kind };
    call.client = Some(optional(errand.stage.enrol(&Wish { kind, ..wish.twin(&errand.client) }).await)?);
    Ok(if who == Sender::PublicClient { "the id of a public client" } else { "another client's credentials" }
        .to_owned())
}
