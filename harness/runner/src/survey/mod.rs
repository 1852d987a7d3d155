//! Finds out what the server speaks and which token it accepts, before any scenario is played.

mod diagnosis;
mod lifecycles;
mod profile;

use std::sync::Arc;
use std::time::Duration;

use hopcheck_core::Revision;
use hopcheck_core::flow::Format;
use hopcheck_core::flow::call::Deviation;
use hopcheck_core::forge::Grant;
use hopcheck_core::forge::text::{Malformed, Signature};
use hopcheck_core::oracle::{resource_metadata, withholds};
use hopcheck_core::transcript::{Exchange, Party, Trial};
use hopcheck_core::wire::challenge::Challenge;
use serde_json::{Map, Value, json};
use tokio::time::{Instant, sleep};
use url::Url;

pub(crate) use self::profile::{Profile, UNRELATED_SCOPE, union};
use crate::flow::discovery::explore;
use crate::mcp::{Caller, Credentials, Message, Variant};
use crate::recorder::{Recorder, Watch, redirection};
use crate::target::Diagnosis;
use crate::world::World;

/// The profile of a server that has served an honest request, or the reason why none was served.
pub(crate) async fn survey(world: &World<'_>, pinned: Option<Revision>) -> Result<Profile, Diagnosis> {
    let recorder = Recorder::new(world, Watch::FIRST);
    let endpoint = first_contact(&recorder).await?;
    let candidates = lifecycles::candidates(&endpoint, pinned);
    let advertised = advertisement(world, &candidates).await;
    let mut survey = Survey {
        world,
        recorder: &recorder,
        candidates,
        is_pinned: pinned.is_some(),
        has_greeted: false,
        refusals: Vec::new(),
    };
    let profile = survey.profile(&advertised).await;
    let Survey { mut refusals, has_greeted, .. } = survey;
    // Once a handshake has been served, a 401 says only that some other kind of token was tried too.
    refusals.retain(|refusal| !has_greeted || refusal.status() != Some(401));
    recorder.finish(false).await;
    profile.ok_or_else(|| diagnosis::refused(world, &refusals, &advertised, pinned))
}

/// Waits out a proxy that listens before its server does, and follows an endpoint that has moved.
async fn first_contact(recorder: &Recorder<'_>) -> Result<Url, Diagnosis> {
    let world = recorder.world;
    let variant = Variant::untried(Revision::Mcp20251125, world.resource.clone());
    let deadline = Instant::now() + world.network.patience.limit;
    loop {
        let greeting = Caller::new(recorder, &variant, Party::User, Credentials::default())
            .greet(&Message::handshake(&variant))
            .await;
        match greeting.status() {
            None | Some(502 | 503) if Instant::now() < deadline => sleep(Duration::from_millis(100)).await,
            _ if greeting.fault.is_some() => return Err(diagnosis::silent(&greeting)),
            Some(307 | 308) => {
                return Ok(redirection(&greeting).filter(|url| world.network.allows(url)).unwrap_or(variant.endpoint));
            }
            _ => return Ok(variant.endpoint),
        }
    }
}

/// What a server tells a caller who has no token.
#[derive(Debug, Default)]
struct Advertisement {
    challenged_scopes: Vec<String>,
    metadata: Value,
}

async fn advertisement(world: &World<'_>, candidates: &[Variant]) -> Advertisement {
    let mut trial = Trial::default();
    for variant in candidates {
        let recorder = Recorder::new(world, Watch::FIRST);
        explore(&recorder, variant, &profile::first_request(world.file, "tools/list")).await;
        trial = recorder.finish(false).await;
        if trial.exchanges.iter().any(|exchange| exchange.status() == Some(401) || exchange.result().is_some()) {
            break;
        }
    }
    let challenge = trial.exchanges.iter().find_map(|exchange| Challenge::bearer(exchange)).unwrap_or_default();
    Advertisement {
        challenged_scopes: challenge.scopes().map(str::to_owned).collect(),
        metadata: resource_metadata(&trial).map(|(_, metadata)| metadata.clone()).unwrap_or_default(),
    }
}

struct Survey<'a> {
    world: &'a World<'a>,
    recorder: &'a Recorder<'a>,
    candidates: Vec<Variant>,
    is_pinned: bool,
    /// Whether a handshake was served, even if in a revision that we did not ask for.
    has_greeted: bool,
    /// What went wrong with each attempt, for the diagnosis.
    refusals: Vec<Arc<Exchange>>,
}

/// What one set of credentials found.
struct Success {
    /// Every variant that the server speaks, beginning with one that served `request`.
    variants: Vec<Variant>,
    request: Message,
    answer: Arc<Exchange>,
}

impl Survey<'_> {
    async fn profile(&mut self, advertised: &Advertisement) -> Option<Profile> {
        let file = self.world.file;
        let supported = advertised.metadata["scopes_supported"].as_array().into_iter().flatten();
        let supported = supported.filter_map(|scope| Some(scope.as_str()?.to_owned()));
        let mut offered = union(advertised.challenged_scopes.clone(), supported);
        let declared = union(
            file.token.scopes.iter().flatten().cloned(),
            file.operations.values().flat_map(|operation| operation.scopes()),
        );

        let mut found = None;
        for (grant, format) in self.token_shapes(advertised) {
            if let Some(success) = self.step_up(&grant, format, &declared, &mut offered).await {
                found = Some((success, Some((grant, format))));
                break;
            }
            if self.refusals.last().is_some_and(|refusal| refusal.fault.is_some()) {
                return None;
            }
        }
        let (success, token) = match found {
            Some(found) => found,
            None => (self.attempt(&Credentials::default()).await?, None),
        };
        let mut profile = Profile {
            token,
            base_scopes: Vec::new(),
            offered_scopes: offered,
            challenged_scopes: advertised.challenged_scopes.clone(),
            listing: success.request.listing(),
            variants: success.variants.clone(),
            proven: 0,
        };
        profile.base_scopes = self.least_scopes(&profile, &success).await;
        for index in 0..profile.variants.len() {
            (profile.variants[index].is_open, profile.variants[index].verifies_tokens) =
                self.openness(&profile, index, &success).await;
        }
        profile.variants.sort_by_key(|variant| std::cmp::Reverse(variant.revision));
        profile.proven = profile.variants.partition_point(|variant| variant.revision > success.variants[0].revision);
        Some(profile)
    }

    /// The kinds of valid token to try, the likeliest first. The target file's settings leave only those that fit.
    fn token_shapes(&self, advertised: &Advertisement) -> Vec<(Grant, Format)> {
        let settings = &self.world.file.token;
        let described = advertised.metadata["resource"].as_str().map(str::to_owned);
        let audiences = settings
            .audience
            .clone()
            .map_or_else(|| union([self.world.identifier()], described), |audience| vec![audience]);
        let mut algorithms = self.world.parties.issuer.algorithms();
        algorithms.truncate(if settings.algorithm.is_some() { 1 } else { usize::MAX });
        let jwts = algorithms
            .iter()
            .flat_map(|&algorithm| ["at+jwt", "JWT"].map(|media_type| (Format::Jwt, algorithm, media_type)));
        let forms = jwts.chain([(Format::Opaque, algorithms[0], "at+jwt")]);
        let forms = forms.filter(|(format, ..)| settings.format.is_none_or(|wanted| wanted == *format));

        let mut identity =
            Map::from_iter([("sub".to_owned(), json!("user-1")), ("client_id".to_owned(), json!("hopcheck-client"))]);
        identity.extend(settings.claims.clone());
        let grant = |audience: &String, algorithm, media_type| Grant {
            audience: audience.clone(),
            scopes: None,
            scope_claim: settings.scope_claim().to_owned(),
            scope_format: settings.scope_format,
            identity: identity.clone(),
            algorithm,
            media_type,
        };
        let grant = &grant;
        forms
            .flat_map(|(format, algorithm, media_type)| {
                audiences.iter().map(move |audience| (grant(audience, algorithm, media_type), format))
            })
            .collect()
    }

    fn bearer(&self, grant: &Grant, format: Format, scopes: Vec<String>) -> Credentials {
        Credentials::bearer(&self.world.valid_token(&profile::with_scopes(grant, scopes), format))
    }

    /// Tries a token with every scope that we know of, and again with each that a challenge adds to `offered`.
    async fn step_up(
        &mut self,
        grant: &Grant,
        format: Format,
        declared: &[String],
        offered: &mut Vec<String>,
    ) -> Option<Success> {
        const MOST_STEPS: usize = 4;
        for _ in 0..MOST_STEPS {
            let (earlier, known) = (self.refusals.len(), offered.len());
            if let Some(success) =
                self.attempt(&self.bearer(grant, format, union(declared.to_vec(), offered.clone()))).await
            {
                return Some(success);
            }
            for challenge in self.refusals[earlier..].iter().filter_map(|refusal| Challenge::bearer(refusal)) {
                *offered = union(std::mem::take(offered), challenge.scopes().map(str::to_owned));
            }
            if offered.len() == known {
                break;
            }
        }
        None
    }

    /// Whether `credentials` get what the survey's honest request got.
    async fn suffice(&self, variant: &Variant, credentials: Credentials, success: &Success) -> bool {
        let answer = Caller::new(self.recorder, variant, Party::User, credentials).ask(&success.request).await;
        answer.is_served() && !withholds(&answer, &success.answer)
    }

    /// The narrowest of the likely sets of scopes with which the default request is served.
    async fn least_scopes(&self, profile: &Profile, success: &Success) -> Vec<String> {
        let file = self.world.file;
        let Some((grant, format)) = &profile.token else { return Vec::new() };
        let first = file.operations.values().take(1).flat_map(|operation| operation.scopes());
        let declared = union(file.token.scopes.iter().flatten().cloned(), first);
        let challenged = union(declared.clone(), profile.challenged_scopes.clone());
        let offered = union(declared.clone(), profile.offered_scopes.clone());
        for scopes in [declared, challenged, offered.clone()] {
            if self.suffice(&success.variants[0], self.bearer(grant, *format, scopes.clone()), success).await {
                return scopes;
            }
        }
        union(offered, file.operations.values().flat_map(|operation| operation.scopes()))
    }

    /// Whether a variant serves a caller with no token, and whether it looks at a token that it is given.
    async fn openness(&self, profile: &Profile, index: usize, success: &Success) -> (bool, bool) {
        let variant = &profile.variants[index];
        let is_open = self.suffice(variant, Credentials::default(), success).await;
        let Some((grant, format)) = profile.token.as_ref().filter(|_| is_open) else {
            return (is_open, profile.token.is_some());
        };
        let grant = profile::with_scopes(grant, profile.scopes_for(self.world.file.operations.values().next()));
        let forgery = match format {
            Format::Jwt => Deviation::Signature(Signature::FlippedBit),
            Format::Opaque => Deviation::Malformed(Malformed::Random),
        };
        let (forged, _) = self.world.mint(&grant, *format, Some(forgery)).expect("the forgery suits the format");
        (true, !self.suffice(variant, Credentials::bearer(&forged), success).await)
    }
}
