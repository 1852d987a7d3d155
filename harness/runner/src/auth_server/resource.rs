//! The resource that a target's own tokens open, and the MCP-server checks that those tokens allow.

use std::rc::Rc;

use hopcheck_core::flow::oauth::ClientKind;
use hopcheck_core::flow::{Flow, call, follow_up, state};
use hopcheck_core::forge::Token;
use hopcheck_core::forge::header::Hmac;
use hopcheck_core::oracle::Setting;
use hopcheck_core::target::Operation;
use hopcheck_core::transcript::{Goal, Party, Request};
use hopcheck_core::{Revision, Role, Ruling};

use super::client::{Client, Wish};
use super::profile::Profile;
use super::stage::Stage;
use crate::browser::{Intent, Until};
use crate::credentials::Credentials;
use crate::holdings::Holdings;
use crate::listening::Played;
use crate::mcp::{Caller, Variant};
use crate::player::{Halt, Player, require, served, skip};
use crate::recorder::{Recorder, Watch};
use crate::target::{Diagnosis, Target};
use crate::world::World;
use crate::{Plan, Progress, engine, mcp_server, results};

pub(super) enum Resource {
    /// Nothing at `RESOURCE` asks for a token.
    Absent,
    /// Something does, and refuses the target's own, for this reason.
    Closed(String),
    /// An API that answers a GET with a token, and none without.
    Plain,
    Mcp(Box<mcp_server::Profile>),
}

impl Stage<'_> {
    /// Presents `token` at the resource.
    pub(super) async fn visit(&self, from: Party, token: &str) -> Result<(), Halt> {
        let answer = match &self.profile.resource {
            Resource::Absent | Resource::Closed(_) => {
                return Err(skip("no resource at RESOURCE takes the server's access tokens"));
            }
            Resource::Plain => self.get_resource(from, Some(token)).await,
            Resource::Mcp(server) => {
                let mut caller = Caller::new(
                    self.recorder,
                    server.proven(),
                    from,
                    Credentials::authorization(format!("Bearer {token}")),
                );
                caller.purpose = self.purpose();
                caller.ask(&server.harmless_request()).await
            }
        };
        Ok(served(answer).map(drop)?)
    }

    pub(super) async fn get_resource(
        &self,
        from: Party,
        token: Option<&str>,
    ) -> std::sync::Arc<hopcheck_core::transcript::Exchange> {
        let mut request =
            Request { method: "GET".to_owned(), url: self.world().resource.to_string(), ..Request::default() };
        token.inspect(|token| request.headers.set("authorization", format!("Bearer {token}")));
        self.send(from, "the resource", request, Goal::Acknowledgement).await
    }

    /// Gets fresh tokens for the MCP-server checks, and has the world hand them out from now on.
    pub(super) async fn stock_up(&self, with_others: bool) -> Result<(), Halt> {
        let wish = Wish::user(ClientKind::Default);
        let client = self.enrol(&wish).await?;
        let (user, has_typed) = self.token_of(Party::User, &client).await?;
        let others = async {
            require(with_others, "")?;
            let (same, _) = self.token_of(Party::OtherUser, &client).await?;
            let (other, _) = self.token_of(Party::OtherUser, &self.enrol(&wish.twin(&client)).await?).await?;
            // A server whose login is a stub takes everyone for one user, who may well see their own things.
            let subjects = [&user, &same].map(|token| token.claims.get("sub"));
            let is_other =
                if subjects[0].is_some() { subjects[0] != subjects[1] } else { self.profile.is_proxy || has_typed };
            require(is_other, "").map(|()| [same, other])
        };
        let others = others.await.ok();
        self.world().hold(Holdings {
            issuer: self.server().metadata["issuer"].as_str().unwrap_or(&self.server().issuer).into(),
            user,
            others,
        });
        Ok(())
    }

    /// An access token of `party`'s, and whether they had to type their name for it.
    async fn token_of(&self, party: Party, client: &Client) -> Result<(Rc<Token>, bool), Halt> {
        let (petition, mut browser) = (self.petition(client)?, self.browser(party));
        let journey = browser.go(petition.link(), self.trip(Intent::Approve, Until::End)).await;
        let tokens = self.obtain(&self.redemption(&petition, &self.code(&journey)?)?).await?;
        let claims = self.reveal(client, &tokens).await.as_object().cloned().unwrap_or_default();
        Ok((Rc::new(Token { text: tokens.access().to_owned(), claims }), journey.has_logged_in))
    }
}

/// Plays the MCP-server scenarios of `plan`.
pub(super) async fn play(
    plan: &Plan<'_>,
    world: &World<'_>,
    issuer: &Profile<'_>,
    target: &mut Target<'_>,
    progress: &dyn Fn(Progress<'_>),
) -> Played {
    let plan = &plan.narrowed(|role| role == Role::McpServer);
    let is_promised = plan.file.role.includes(Role::McpServer) && !plan.scenarios.is_empty();
    let failure = match &issuer.resource {
        Resource::Mcp(server) if !plan.scenarios.is_empty() => {
            let stock_up = async || Stage::new(&Recorder::new(world, Watch::FIRST), issuer).stock_up(true).await;
            let mut stocked = stock_up().await;
            if world.network.patience.was_shut_out() && target.is_launched() && target.launch().await.is_ok() {
                stocked = stock_up().await;
            }
            match stocked {
                Ok(()) => return engine::play(plan, world, &Granted { server, issuer }, target, progress).await,
                Err(halt) => halt.account(),
            }
        }
        Resource::Closed(reason) if is_promised => reason.clone(),
        _ if is_promised => {
            let absent = Ruling::Skipped("no MCP endpoint at RESOURCE asks for a token".to_owned());
            return (results::alike(plan, &absent), Vec::new());
        }
        _ => return Played::default(),
    };
    let advice = "If the endpoint needs further scopes, set `authorization.scopes` in the target file.";
    let summary = "the MCP endpoint does not serve the target's own token".to_owned();
    let problem = target.problem(Diagnosis { summary, details: vec![failure, advice.to_owned()] }).await;
    (results::unplayed(plan, &problem), vec![problem])
}

/// An MCP server, played with the tokens that it has issued itself.
struct Granted<'a> {
    server: &'a mcp_server::Profile,
    issuer: &'a Profile<'a>,
}

impl Player for Granted<'_> {
    type Variant = Variant;

    fn variants(&self) -> &[Variant] {
        self.server.variants()
    }

    fn label(variant: &Variant) -> (String, Revision) {
        mcp_server::Profile::label(variant)
    }

    fn has_room(&self, variant: &Variant) -> bool {
        self.server.has_room(variant)
    }

    fn setting(&self, world: &World<'_>, variant: &Variant) -> Setting {
        let setting = self.server.setting(world, variant);
        Setting { issuer: world.holdings().map_or(setting.issuer.clone(), |holdings| holdings.issuer), ..setting }
    }

    async fn play(
        &self,
        recorder: &Recorder<'_>,
        variant: &Variant,
        operation: Option<&Operation>,
        flow: &Flow,
    ) -> Result<(), Halt> {
        require(!needs_issuers_key(flow), "this needs a token that only the target itself could sign")?;
        let has_others = recorder.world.holdings().is_some_and(|holdings| holdings.others.is_some());
        require(
            has_others || !needs_second_user(flow),
            "give a second user under `[accounts.attacker]` in the target file",
        )?;
        self.server.play(recorder, variant, operation, flow).await
    }

    /// A target that has been launched again may have forgotten its tokens.
    async fn take_pulse(&self, recorder: &Recorder<'_>) -> Result<(), Halt> {
        Stage::new(recorder, self.issuer).stock_up(true).await?;
        self.server.take_pulse(recorder).await
    }
}

fn caller(flow: &Flow) -> Option<follow_up::Caller> {
    match flow {
        Flow::FollowUp(script) => match script.deviation? {
            follow_up::Deviation::Caller(caller) => Some(caller),
            follow_up::Deviation::Session(_) => None,
        },
        Flow::Handle(script) => script.deviation.map(|state::Deviation::Caller(caller)| caller),
        Flow::Task(script) => script.deviation.map(|state::Deviation::Caller(caller)| caller),
        _ => None,
    }
}

fn needs_second_user(flow: &Flow) -> bool {
    matches!(flow, Flow::Listing(_) | Flow::Resume(_) | Flow::Neighbour(_))
        || matches!(caller(flow), Some(follow_up::Caller::OtherUser | follow_up::Caller::OtherClient))
}

/// Whether `flow` needs a token that is well signed and says something of our choosing.
fn needs_issuers_key(flow: &Flow) -> bool {
    use call::Deviation::{Claim, Credentials, KeyId, Malformed, OwnKey, Signature, Unsigned};
    use follow_up::Caller::{ExpiredToken, ForeignToken, LapsedToken, LowScope, RefreshedToken};
    let is_forgery = |deviation| {
        matches!(
            deviation,
            Unsigned(_) | KeyId(_) | OwnKey(_) | Signature(_) | Malformed(_) | Credentials(_) | Claim(_)
        ) || deviation == call::Deviation::Hmac(Hmac::EmptyKey)
    };
    match flow {
        Flow::Call(script) => {
            script.given.format.is_some()
                || script.given.algorithm.is_some()
                || !script.deviation.is_none_or(is_forgery)
        }
        Flow::FollowUp(script) if script.given.format.is_some() => true,
        flow => matches!(caller(flow), Some(ExpiredToken | ForeignToken | LapsedToken | LowScope | RefreshedToken)),
    }
}
