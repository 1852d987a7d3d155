//! The honest steps that lead up to each request of a client's own.

use std::rc::Rc;

use hopcheck_core::flow::oauth::token::{Dpop as Usage, Given, Grant, Request};
use hopcheck_core::forge::{Algorithm, KeyRing};
use hopcheck_core::transcript::Party;
use hopcheck_core::wire::jws::{Jws, thumbprint};
use hopcheck_core::wire::oauth::TOKEN_EXCHANGE;
use url::Url;

use crate::auth_server::back_channel::{Call, Dpop, Tokens};
use crate::auth_server::client::Client;
use crate::auth_server::stage::{Stage, attackers_page, optional};
use crate::browser::{Browser, Intent, Navigation, Until};
use crate::player::{Halt, require, served, skip};

pub(super) const CLIENT_CREDENTIALS: &str = "client_credentials";
const DEVICE_CODE: &str = "urn:ietf:params:oauth:grant-type:device_code";
const ACCESS_TOKEN: &str = "urn:ietf:params:oauth:token-type:access_token";

/// A client, and how it goes about its request.
pub(super) struct Errand<'a> {
    pub stage: &'a Stage<'a>,
    pub given: Given,
    pub client: Client,
    pub keys: Option<Rc<KeyRing>>,
}

/// An honest request that is ready to be sent.
pub(super) struct Ready {
    pub call: Call,
    /// The parameter that holds the code or token that it presents.
    pub presents: Option<&'static str>,
    /// What the user granted on the way to it.
    pub tokens: Option<Tokens>,
    pub user_code: Option<String>,
}

/// The grant types that a client needs for `given`, beside codes and refresh tokens. The server must advertise them.
pub(super) fn grant_types(stage: &Stage<'_>, given: Given) -> Result<Vec<&'static str>, Halt> {
    let server = stage.server();
    let grants = match given.request {
        Request::Code | Request::Refresh => Vec::new(),
        Request::Introspection => server.endpoint("introspection").map(|_| Vec::new())?,
        Request::Revocation => server.endpoint("revocation").map(|_| Vec::new())?,
        Request::ClientCredentials => vec![CLIENT_CREDENTIALS],
        Request::DeviceAuthorization | Request::Device => vec![DEVICE_CODE],
        Request::Exchange if given.actor => vec![TOKEN_EXCHANGE, CLIENT_CREDENTIALS],
        Request::Exchange => vec![TOKEN_EXCHANGE],
    };
    if let Some(grant) = grants.iter().find(|grant| !server.supports("grant_types", grant)) {
        return Err(skip(format!(
            "the server does not advertise the grant {}",
            grant.rsplit(':').next().unwrap_or(grant)
        )));
    }
    let has_dpop = server.supports("dpop_signing_alg_values", Algorithm::Es256.as_str());
    require(given.dpop.is_none() || has_dpop, "the server does not advertise DPoP with ES256")?;
    Ok(grants)
}

impl Errand<'_> {
    /// The request of the `given`. For a device, `grant` may say what the user does in place of approving.
    pub async fn prepare(&self, grant: Option<Grant>) -> Result<Ready, Halt> {
        let Self { stage, client, .. } = self;
        let ready = |call, presents| Ready { call, presents, tokens: None, user_code: None };
        let mut ready = match self.given.request {
            Request::Code => ready(self.redemption().await?, Some("code")),
            Request::ClientCredentials => ready(stage.token_call(client, CLIENT_CREDENTIALS, &[])?, None),
            Request::DeviceAuthorization => ready(stage.device_call(client)?, None),
            Request::Device => self.device(grant).await?,
            request => {
                let tokens = self.sign_in().await?;
                if request == Request::Refresh {
                    stage.reveal(client, &tokens).await;
                }
                let (call, presents) = match request {
                    Request::Refresh => (stage.refresh_call(client, tokens.get("refresh_token")?)?, "refresh_token"),
                    Request::Exchange => (self.exchange(&tokens).await?, "subject_token"),
                    Request::Introspection => (self.introspection(&tokens).await?, "token"),
                    _ => (
                        stage.revocation_call(client, tokens.get("refresh_token").unwrap_or(tokens.access()))?,
                        "token",
                    ),
                };
                Ready { tokens: Some(tokens), ..ready(call, Some(presents)) }
            }
        };
        ready.call.dpop = self.keys.clone().map(|keys| Dpop::Made(keys, None));
        Ok(ready)
    }

    async fn redemption(&self) -> Result<Call, Halt> {
        let stage = self.stage;
        let mut petition = stage.petition(&self.client)?;
        if self.given.narrow {
            petition.drop_scope(stage.manner().spare_scope()?);
        }
        let bound = self.keys.as_ref().filter(|_| self.given.dpop == Some(Usage::BoundCode));
        petition.parameters.set("dpop_jkt", bound.map(|keys| thumbprint(&keys.jwk(Algorithm::Es256))));
        let code = stage.approve(&mut stage.browser(Party::User), &petition).await?;
        Ok(Call { dpop: self.keys.clone().map(|keys| Dpop::Made(keys, None)), ..stage.redemption(&petition, &code)? })
    }

    pub async fn sign_in(&self) -> Result<Tokens, Halt> {
        self.stage.obtain(&self.redemption().await?).await
    }

    /// Has the person at `browser` sign in to the client, and shows the transcript who they are.
    pub async fn sign_in_at(&self, browser: &mut Browser<'_>) -> Result<(), Halt> {
        let Self { stage, client, .. } = self;
        stage.reveal(client, &stage.sign_in(browser, &stage.petition(client)?).await?).await;
        Ok(())
    }

    /// Some servers do not introspect an access token that is a JWT, and do a refresh token.
    async fn introspection(&self, tokens: &Tokens) -> Result<Call, Halt> {
        let Self { stage, client, .. } = self;
        let call = stage.introspection_call(client, tokens.access())?;
        let is_known = Jws::parse(tokens.access()).is_none() || stage.make(&call).await.is_served();
        if is_known { Ok(call) } else { stage.introspection_call(client, tokens.get("refresh_token")?) }
    }

    async fn exchange(&self, subject: &Tokens) -> Result<Call, Halt> {
        let Self { stage, client, .. } = self;
        stage.reveal(client, subject).await;
        let members = [("subject_token", subject.access()), ("subject_token_type", ACCESS_TOKEN)];
        let mut call = Call { label: "the exchange", ..stage.token_call(client, TOKEN_EXCHANGE, &members)? };
        if let Some(audience) = &stage.world().file.authorization.exchange_audience {
            call.form.set("resource", None::<String>);
            call.form.add("audience", audience);
        }
        if self.given.actor {
            call.form.add("actor_token", self.own_token(client).await?.access());
            call.form.add("actor_token_type", ACCESS_TOKEN);
        }
        Ok(call)
    }

    /// The token that `client` has for itself.
    pub async fn own_token(&self, client: &Client) -> Result<Tokens, Halt> {
        let tokens = self.stage.obtain(&self.stage.token_call(client, CLIENT_CREDENTIALS, &[])?).await?;
        self.stage.reveal(client, &tokens).await;
        Ok(tokens)
    }

    async fn device(&self, grant: Option<Grant>) -> Result<Ready, Halt> {
        let Self { stage, client, .. } = self;
        let answer = served(stage.make(&stage.device_call(client)?).await)?;
        let member = |name: &str| answer.json()[name].as_str().unwrap_or_default().to_owned();
        let page = |name| {
            let url = Url::parse(&member(name)).map_err(|_| skip(format!("the server gives no {name}")))?;
            Ok::<_, Halt>(Navigation::to("the device's page", url))
        };
        let (mut user, mut attacker) = (stage.browser(Party::User), stage.browser(Party::Attacker));
        (user.person.user_code, attacker.person.user_code) = (Some(member("user_code")), Some(member("user_code")));
        let trap = match grant {
            Some(Grant::OnlyOpened) => Some(page("verification_uri_complete")?),
            Some(Grant::Forged) => {
                let journey =
                    attacker.go(page("verification_uri")?, stage.trip(Intent::Approve, Until::Approval)).await;
                Some(journey.next.ok_or_else(|| skip("the attacker is shown no form that approves a device"))?)
            }
            _ => None,
        };
        if let Some(trap) = trap {
            optional(self.sign_in_at(&mut user).await)?;
            user.go(trap.by(attackers_page()), stage.trip(Intent::Nothing, Until::End)).await;
        } else if grant != Some(Grant::Pending) {
            let intent = if grant == Some(Grant::Denied) { Intent::Deny } else { Intent::Approve };
            let journey = user.go(page("verification_uri")?, stage.trip(intent, Until::End)).await;
            if journey.last().fault.is_some() && intent == Intent::Approve {
                return Err(journey.last().clone().into());
            }
            require(journey.has_decided || intent == Intent::Approve, "the user is offered no way to say no")?;
        }
        let call = stage.token_call(client, DEVICE_CODE, &[("device_code", &member("device_code"))])?;
        Ok(Ready { call, presents: Some("device_code"), tokens: None, user_code: Some(member("user_code")) })
    }
}
