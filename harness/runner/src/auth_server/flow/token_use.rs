//! A client gets its tokens, something happens, and one of them is used.

use std::time::Duration;

use hopcheck_core::flow::oauth::token_use::{Deviation, Event, Given, Substitute, Use};
use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::Party;
use hopcheck_core::wire::encoded::edited;
use hopcheck_core::wire::oauth::Parameters;
use tokio::time::sleep;
use url::Url;

use crate::auth_server::back_channel::{Call, Tokens};
use crate::auth_server::client::{Client, Credential, Wish};
use crate::auth_server::stage::{Stage, optional};
use crate::browser::{Intent, Until};
use crate::player::{Halt, require, skip};
use crate::recorder::redirection;

/// The life of an upstream token that is meant to lapse, in seconds.
const BRIEF: u8 = 2;
/// Providers that let a client retry with a replaced refresh token do so for up to this long.
const GRACE: Duration = Duration::from_secs(60);

/// A finished sign-in.
struct Granted {
    wish: Wish,
    client: Client,
    redemption: Call,
    tokens: Tokens,
    /// The code that a proxy got from the upstream.
    upstream_code: Option<String>,
}

pub(super) async fn play(stage: &Stage<'_>, given: Given, deviation: Option<Deviation>) -> Result<(), Halt> {
    let mut granted = sign_in(stage, given, deviation == Some(Deviation::After(Event::UpstreamExpired))).await?;
    let (name, words) =
        if given.token == Use::Refresh { ("refresh_token", "refresh") } else { ("access_token", "access") };
    // Introspection is the server's own word, where a resource may go by the signature alone.
    let inspector = match given.token {
        Use::Access => stage.inspect(&granted.client, granted.tokens.access()).await.ok().map(|(client, _)| client),
        _ => None,
    };

    let (token, sent) = match deviation {
        None => (granted.tokens.get(name)?.to_owned(), format!("the {words} token")),
        Some(Deviation::Instead(what)) => substitute(stage, what, &granted).await?,
        Some(Deviation::After(event)) => {
            let what = happen(stage, event, name, &mut granted).await?;
            (granted.tokens.get(name)?.to_owned(), format!("the {words} token, after {what}"))
        }
    };
    stage.probe(sent);
    match (given.token, inspector) {
        (Use::Refresh, _) => stage.obtain(&stage.refresh_call(&granted.client, &token)?).await.map(drop),
        (_, Some(inspector)) => stage.obtain(&stage.introspection_call(&inspector, &token)?).await.map(drop),
        (_, None) => stage.visit(Party::User, &token).await,
    }
}

async fn sign_in(stage: &Stage<'_>, given: Given, is_brief: bool) -> Result<Granted, Halt> {
    let wish = Wish::user(given.client);
    let client = stage.enrol(&wish).await?;
    let (petition, mut user) = (stage.petition(&client)?, stage.browser(Party::User));
    let mut journey = user.go(petition.link(), stage.trip(Intent::Approve, Until::Return)).await;
    let code_in = |url: Url| url.query().and_then(|query| Some(Parameters::parse(query).get("code")?.to_owned()));
    let upstream_code = journey.upstream().and_then(redirection).and_then(code_in);
    if let Some(code) = upstream_code.as_ref().filter(|_| is_brief) {
        stage.world().parties.issuer.shorten(code, BRIEF.into());
    }
    if let Some(callback) = journey.next {
        journey = user.go(callback, stage.trip(Intent::Approve, Until::End)).await;
    }
    let redemption = stage.redemption(&petition, &stage.code(&journey)?)?;
    let tokens = stage.obtain(&redemption).await?;
    Ok(Granted { wish, client, redemption, tokens, upstream_code })
}

impl Granted {
    fn upstream_code(&self) -> Result<&str, Halt> {
        self.upstream_code.as_deref().ok_or_else(|| skip("this applies only to a proxy"))
    }
}

fn hinted(mut revocation: Call, hint: &str) -> Call {
    revocation.form.add("token_type_hint", hint);
    revocation
}

/// Skips the scenario unless `client` may revoke a token of its own, of the kind `name`.
async fn require_revocation(stage: &Stage<'_>, client: &Client, name: &str) -> Result<(), Halt> {
    let revoke = async {
        let tokens = stage.sign_in(&mut stage.browser(Party::User), &stage.petition(client)?).await?;
        stage.obtain(&hinted(stage.revocation_call(client, tokens.get(name)?)?, name)).await
    };
    optional(revoke.await).map(drop)
}

/// Has `event` happen to the token called `name`, and puts it into words.
async fn happen(stage: &Stage<'_>, event: Event, name: &str, granted: &mut Granted) -> Result<&'static str, Halt> {
    let client = &granted.client;
    let revocation = |client: &Client, name| stage.revocation_call(client, granted.tokens.get(name)?);
    // An attempt that got no answer may never have been looked at.
    let attempt = async |call: &Call| match stage.make(call).await {
        answer if !answer.is_definite() => Err(Halt::Step(answer)),
        answer => Ok(answer.is_served()),
    };
    Ok(match event {
        Event::Revoked | Event::RefreshRevoked => {
            let name = if event == Event::Revoked { name } else { "refresh_token" };
            optional(stage.obtain(&hinted(revocation(client, name)?, name)).await)?;
            if event == Event::Revoked { "it was revoked" } else { "its refresh token was revoked" }
        }
        Event::RevokedWithWrongHint => {
            let other = if name == "refresh_token" { "access_token" } else { "refresh_token" };
            if !attempt(&hinted(revocation(client, name)?, other)).await? {
                require_revocation(stage, client, name).await?;
            }
            "its client asked, with the wrong hint, for it to be revoked"
        }
        Event::RevokedByOtherClient => {
            let call = revocation(client, name)?;
            let other = optional(stage.enrol(&granted.wish.twin(client)).await)?;
            require_revocation(stage, &other, name).await?;
            attempt(&Call { client: Some(other), from: Party::Attacker, ..call }).await?;
            "another client tried to revoke it"
        }
        Event::RevokedWithWrongSecret => {
            let credential = match client.credential {
                Credential::Basic(_) => Credential::Basic(unique()),
                Credential::Post(_) => Credential::Post(unique()),
                _ => return Err(skip("this needs a client with a secret")),
            };
            attempt(&revocation(&Client { credential, ..client.clone() }, name)?).await?;
            "somebody with a wrong secret tried to revoke it"
        }
        Event::CodeReplayed => {
            require(!attempt(&granted.redemption).await?, "the code works twice")?;
            "its code was redeemed again"
        }
        Event::CodeReplayedBadly | Event::CodeReplayedByOtherClient | Event::CodeEdited => {
            let mut replay = Call { from: Party::Attacker, ..granted.redemption.clone() };
            replay.form.set("code_verifier", Some(unique() + &unique()));
            let what = match event {
                Event::CodeEdited => {
                    replay.form.set("code", replay.form.get("code").map(edited));
                    "a code that only begins like its own was tried"
                }
                Event::CodeReplayedByOtherClient => {
                    replay.client = Some(optional(stage.enrol(&granted.wish.twin(client)).await)?);
                    "another client tried its code"
                }
                _ => "its code was tried again with a wrong verifier",
            };
            attempt(&replay).await?;
            what
        }
        Event::RefreshReplayed | Event::RefreshReplayedLater => {
            let first = stage.refresh_call(client, granted.tokens.get("refresh_token")?)?;
            let second = stage.obtain(&first).await?;
            let third = stage.obtain(&stage.refresh_call(client, second.get("refresh_token")?)?).await?;
            if event == Event::RefreshReplayedLater {
                let lifetime = stage.world().file.authorization.lifetime;
                sleep(lifetime.map_or(GRACE, |lifetime| lifetime.min(GRACE)) + Duration::from_secs(2)).await;
            }
            require(!attempt(&first).await?, "the server does not rotate refresh tokens")?;
            granted.tokens = third;
            "one that it replaced was used again"
        }
        Event::UpstreamRevoked => {
            stage.world().parties.issuer.end_grant(granted.upstream_code()?);
            "the upstream ended the grant"
        }
        Event::UpstreamExpired => {
            granted.upstream_code()?;
            sleep(Duration::from_secs(u64::from(BRIEF) + 2)).await;
            "the upstream's token expired for good"
        }
    })
}

async fn substitute(stage: &Stage<'_>, what: Substitute, granted: &Granted) -> Result<(String, String), Halt> {
    let issuer = &stage.world().parties.issuer;
    let unissued = || skip("the proxy got no token from the upstream");
    let (token, description) = match what {
        Substitute::RefreshToken => (granted.tokens.get("refresh_token")?.to_owned(), "the refresh token"),
        Substitute::IdToken => (granted.tokens.get("id_token")?.to_owned(), "the ID token"),
        Substitute::Code => {
            let petition = stage.petition(&granted.client)?;
            (stage.approve(&mut stage.browser(Party::User), &petition).await?, "a code that has not been redeemed")
        }
        Substitute::UpstreamToken => {
            require(
                !stage.profile.is_upstream_audience,
                "the proxy has the upstream issue tokens for its own resource",
            )?;
            (
                issuer.tokens_for(granted.upstream_code()?).ok_or_else(unissued)?.0,
                "the token that the proxy got upstream",
            )
        }
        Substitute::UpstreamRefreshToken => (
            issuer.tokens_for(granted.upstream_code()?).ok_or_else(unissued)?.1,
            "the refresh token that the proxy got upstream",
        ),
        Substitute::OtherClientsUpstreamToken => {
            granted.upstream_code()?;
            let token = issuer.other_clients_token(&stage.manner().scopes).ok_or_else(unissued)?;
            stage.conceal(&token.text);
            (token.text, "a token that the upstream issued to another client, for its own API")
        }
    };
    require(
        token != granted.tokens.access() || what == Substitute::UpstreamToken,
        "the server issues one token as both",
    )?;
    Ok((token, format!("{description}, in place of the right token")))
}
