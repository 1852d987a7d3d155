//! Finds the server, and a way of signing in that it takes, before any scenario is played.

mod diagnosis;
mod discovery;
mod manners;

use hopcheck_core::flow::oauth::ClientKind;
use hopcheck_core::oracle::is_loopback;
use hopcheck_core::transcript::Party;
use hopcheck_core::wire::jws::Jws;
use hopcheck_core::wire::oauth::TOKEN_EXCHANGE;
use hopcheck_core::{Revision, Role};

use self::diagnosis::Setback;
pub(crate) use self::discovery::is_own_issuer;
pub(super) use self::discovery::read_metadata;
use super::client::Wish;
use super::profile::{Manner, Profile, Server};
use super::resource::Resource;
use super::stage::Stage;
use crate::browser::LoginCommand;
use crate::party::{Documents, Proxy};
use crate::player::{Halt, Player};
use crate::recorder::{Recorder, Watch};
use crate::target::Diagnosis;
use crate::world::World;
use crate::{Plan, mcp_server};

/// The profile of a server that has issued a token. An error is the reason why it issued none.
pub(super) async fn survey<'a>(
    world: &World<'_>,
    plan: &Plan<'_>,
    login: Option<&'a LoginCommand>,
) -> Result<Profile<'a>, Diagnosis> {
    let (server, resource_scopes) = discovery::discover(world).await?;
    let mut profile = Profile {
        documents: open_documents(world, plan, &server).await,
        server,
        manner: Manner::default(),
        listed: world.file.clients.values().cloned().collect(),
        sealed: plan.sealed(),
        login,
        is_proxy: false,
        is_upstream_audience: false,
        resource: Resource::Absent,
        implements: Vec::new(),
        revision: plan.revision.unwrap_or(Revision::Mcp20260728),
    };
    let manners = manners::candidates(world, &profile, &resource_scopes);

    // A proxy may verify the upstream's tokens for an audience, and nothing says which.
    let forge = world.forge();
    let guesses = [forge.downstream.clone(), forge.client_id.clone(), world.identifier()];
    let audiences = world.file.token.audience.clone().map_or(guesses.to_vec(), |audience| vec![audience]);
    let mut found = Ok(());
    for audience in audiences.iter().chain(audiences.first().filter(|_| audiences.len() > 1)) {
        profile.is_upstream_audience = *audience == world.identifier();
        let (home, settings) = (world.resource.clone(), world.file.token.clone());
        world.parties.issuer.admit(Proxy { home, audience: audience.clone(), settings });
        found = first_sign_in(world, &mut profile, &manners).await;
        if found.is_ok() {
            profile.resource = find_resource(world, plan, &profile).await;
        }
        if !profile.is_proxy || found.is_ok() && !matches!(profile.resource, Resource::Closed(_)) {
            break;
        }
    }
    found.map_err(|setback| diagnosis::of(world, &profile, setback))?;
    if world.file.role == Role::OauthProxy && !profile.is_proxy {
        return Err(diagnosis::no_proxy(world));
    }

    if let Resource::Mcp(server) = &profile.resource {
        profile.revision = server.variants()[0].revision.max(Revision::Mcp20250326);
    }
    if profile.manner.scopes.is_empty() && world.file.authorization.scopes.is_none() {
        try_own_scopes(world, &mut profile).await;
    }
    if profile.manner.kind != ClientKind::Basic {
        let _ = sign_in_somehow(world, &mut profile, ClientKind::Basic).await;
    }
    profile.implements = implemented(world, &profile.server);
    if let (Ok(_), Err(halt)) = (&profile.documents, try_sign_in(world, &profile, ClientKind::Document).await.0) {
        let why = if profile.sealed.is_ok() { halt.account() } else { "it takes none on loopback".to_owned() };
        let advice = profile.sealed.as_ref().err().map(|reason| format!(", and {reason}")).unwrap_or_default();
        profile.documents = Err(format!("the server does not take our metadata document: {why}{advice}"));
    }
    Ok(profile)
}

async fn open_documents(world: &World<'_>, plan: &Plan<'_>, server: &Server) -> Result<Documents, String> {
    if server.metadata["client_id_metadata_document_supported"] != true {
        return Err("the server does not advertise client metadata documents".to_owned());
    }
    if !is_loopback(&world.resource) {
        return Err("a server on another machine cannot reach our metadata documents".to_owned());
    }
    Documents::open(&world.parties, plan.sealed().ok()).await.map_err(|error| error.to_string())
}

/// Gives `profile` the first of `manners` that gets a token. An error is the setback of the one that came furthest.
async fn first_sign_in(
    world: &World<'_>,
    profile: &mut Profile<'_>,
    manners: &[Manner],
) -> Result<(), Option<Setback>> {
    let mut furthest: Option<Setback> = None;
    for manner in manners {
        profile.manner = manner.clone();
        let (signed_in, setback) = sign_in_somehow(world, profile, manner.kind).await;
        profile.is_proxy |= setback.went_upstream();
        if signed_in.is_ok() {
            return Ok(());
        }
        if setback.is_final(world) {
            return Err(Some(setback));
        }
        furthest = furthest.filter(|furthest| furthest.progress() >= setback.progress()).or(Some(setback));
    }
    Err(furthest)
}

/// A server that names no scopes may grant whichever it is asked for, and then the checks on scopes can run too.
async fn try_own_scopes(world: &World<'_>, profile: &mut Profile<'_>) {
    profile.manner.scopes = ["hopcheck:read", "hopcheck:write"].map(str::to_owned).into();
    let (signed_in, Setback { trial, .. }) = try_sign_in(world, profile, ClientKind::Default).await;
    let stated = trial.exchanges.last().and_then(|answer| answer.json()["scope"].as_str()).unwrap_or_default();
    if signed_in.is_err() || !profile.manner.scopes.iter().all(|scope| stated.contains(scope)) {
        profile.manner.scopes.clear();
    }
}

/// Signs in as a client of `kind`, and learns on the way how the server wants Basic credentials.
async fn sign_in_somehow(
    world: &World<'_>,
    profile: &mut Profile<'_>,
    kind: ClientKind,
) -> (Result<(), Halt>, Setback) {
    let tried = try_sign_in(world, profile, kind).await;
    let is_refused = matches!(&tried.0, Err(Halt::Step(step)) if step.request.basic_credentials().is_some());
    if !is_refused {
        return tried;
    }
    profile.manner.repeats_id = true;
    try_sign_in(world, profile, kind).await
}

async fn try_sign_in(world: &World<'_>, profile: &Profile<'_>, kind: ClientKind) -> (Result<(), Halt>, Setback) {
    let recorder = Recorder::new(world, Watch::FIRST);
    let stage = Stage::new(&recorder, profile);
    let signed_in = async {
        let petition = stage.petition(&stage.enrol(&Wish::user(kind)).await?)?;
        stage.sign_in(&mut stage.browser(Party::User), &petition).await.map(drop)
    };
    let signed_in = signed_in.await;
    let account = signed_in.as_ref().err().map(Halt::account).unwrap_or_default();
    (signed_in, Setback { account, trial: recorder.finish(false).await })
}

async fn find_resource(world: &World<'_>, plan: &Plan<'_>, profile: &Profile<'_>) -> Resource {
    let recorder = Recorder::new(world, Watch::FIRST);
    let stage = Stage::new(&recorder, profile);
    if let Err(halt) = stage.stock_up(false).await {
        return Resource::Closed(halt.account());
    }
    let refusal = match mcp_server::survey(world, plan).await {
        Ok((server, _)) if server.takes_tokens() => return Resource::Mcp(server.into()),
        Ok(_) => return Resource::Absent,
        Err(diagnosis) => diagnosis.details.into_iter().next().unwrap_or(diagnosis.summary),
    };
    if !matches!(stage.get_resource(Party::User, None).await.status(), Some(401 | 403)) {
        return Resource::Absent;
    }
    let token = world.holdings().map(|holdings| holdings.user.text.clone());
    if stage.get_resource(Party::User, token.as_deref()).await.is_served() {
        Resource::Plain
    } else {
        Resource::Closed(refusal)
    }
}

/// A server that advertises an extension has taken its RFC upon itself.
fn implemented(world: &World<'_>, server: &Server) -> Vec<String> {
    let has = |endpoint| server.endpoint(endpoint).is_ok();
    let token = world.holdings().map(|holdings| holdings.user.text.clone()).unwrap_or_default();
    let advertised = [
        ("RFC 6749", true),
        ("RFC 7009", has("revocation")),
        ("RFC 7523", server.supports("token_endpoint_auth_methods", "private_key_jwt")),
        ("RFC 7592", has("registration")),
        ("RFC 7662", has("introspection")),
        ("RFC 8628", has("device_authorization")),
        ("RFC 8693", server.supports("grant_types", TOKEN_EXCHANGE)),
        ("RFC 9068", Jws::parse(&token).is_some_and(|jws| jws.is_access_token())),
        ("RFC 9449", server.supported("dpop_signing_alg_values").is_some()),
    ];
    let advertised = advertised.into_iter().filter(|(_, holds)| *holds).map(|(rfc, _)| rfc.to_owned());
    world.file.implements.iter().cloned().chain(advertised).collect()
}
