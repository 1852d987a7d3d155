//! Finds out what the server speaks and which token it accepts, before any scenario is played.

mod contact;
mod diagnosis;
mod lifecycles;

use std::sync::Arc;

use futures_util::future::try_join_all;
use hopcheck_core::Revision;
use hopcheck_core::oracle::withholds;
use hopcheck_core::target::TargetFile;
use hopcheck_core::transcript::{Exchange, Party};

use self::contact::Advertisement;
use self::diagnosis::Setbacks;
use super::profile::Profile;
use crate::Plan;
use crate::bearer::Admission;
use crate::bearer::survey::{candidates, every_scope, forgery, valid};
use crate::credentials::Credentials;
use crate::mcp::{Caller, Message, Variant};
use crate::recorder::{Recorder, Watch};
use crate::target::Diagnosis;
use crate::world::{Pass, World};

/// The profile of a server that has served an honest request, with whatever the survey could not get an answer to.
/// An error is the reason why no request was served.
pub(crate) async fn survey(
    world: &World<'_>,
    &Plan { revision: pinned, jobs, .. }: &Plan<'_>,
) -> Result<(Profile, Vec<Diagnosis>), Diagnosis> {
    let endpoint = contact::first_contact(world).await?;
    let candidates = lifecycles::candidates(&endpoint, pinned);
    let advertised = contact::advertisement(world, &candidates).await;
    let offered_scopes = advertised.scopes();
    let mut survey =
        Survey { world, candidates, pinned, jobs, advertised, offered_scopes, setbacks: Setbacks::default() };

    let Some((pass, mut success)) = survey.first_success().await else {
        return Err(survey.setbacks.diagnosis(world, &survey.advertised, pinned));
    };
    let gaps = std::mem::take(&mut success.gaps);
    Ok((survey.profile(pass, success).await, gaps))
}

/// What the endpoint shows a caller who has no token.
pub(crate) async fn look_around(world: &World<'_>) -> Result<Advertisement, Diagnosis> {
    Ok(contact::advertisement(world, &lifecycles::candidates(&contact::first_contact(world).await?, None)).await)
}

struct Survey<'a> {
    world: &'a World<'a>,
    candidates: Vec<Variant>,
    pinned: Option<Revision>,
    jobs: usize,
    advertised: Advertisement,
    /// The scopes that the server has named so far.
    offered_scopes: Vec<String>,
    setbacks: Setbacks,
}

/// What one set of credentials found.
struct Success {
    /// Every variant that the server speaks.
    variants: Vec<Variant>,
    /// One that served `request`.
    proven: Variant,
    request: Message,
    answer: Arc<Exchange>,
    /// The lifecycles that gave no answer either way.
    gaps: Vec<Diagnosis>,
}

/// The request that most scenarios make, unless the server turns out to have no tools to list.
fn default_request(file: &TargetFile) -> Message {
    file.default_operation().map_or_else(|| Message::plain("tools/list"), Message::operation)
}

impl Survey<'_> {
    /// The first kind of token that works, or no token if only that does.
    async fn first_success(&mut self) -> Option<(Option<Pass>, Success)> {
        for pass in candidates(self.world, &self.advertised.metadata) {
            if let Some(success) = self.step_up(&pass).await {
                return Some((Some(pass), success));
            }
            if self.setbacks.has_gone_silent() {
                return None;
            }
        }
        Some((None, self.attempt(&Credentials::default()).await?))
    }

    /// Tries a token with every scope that we know of, and again whenever a challenge has named more.
    async fn step_up(&mut self, pass: &Pass) -> Option<Success> {
        const MOST_STEPS: usize = 4;
        for _ in 0..MOST_STEPS {
            let known = self.offered_scopes.len();
            let success = self.attempt(&valid(self.world, pass, self.every_scope())).await;
            if success.is_some() || self.offered_scopes.len() == known {
                return success;
            }
        }
        None
    }

    fn every_scope(&self) -> Vec<String> {
        every_scope(self.world.file, &self.offered_scopes)
    }

    async fn profile(self, pass: Option<Pass>, success: Success) -> Profile {
        let admission = Admission {
            pass: pass.clone(),
            declared_scopes: self.world.file.token.scopes.clone().unwrap_or_default(),
            base_scopes: Vec::new(),
            offered_scopes: self.offered_scopes.clone(),
            challenged_scopes: self.advertised.challenged_scopes.clone(),
        };
        let suffices = async |credentials| self.suffice(&success.proven, credentials, &success).await;
        let admission = admission.narrowed(self.world, suffices).await;
        let mut variants = success.variants.clone();
        for variant in &mut variants {
            variant.listing = success.request.listing();
            variant.is_open = self.suffice(variant, Credentials::default(), &success).await;
            let credentials = pass.as_ref().map(|pass| valid(self.world, pass, self.every_scope())).unwrap_or_default();
            variant.has_room =
                !variant.has_sessions || self.has_room(variant, &credentials, success.request.listing()).await;
            variant.has_room &= !self.world.holder.nonce_rotates();
            variant.verifies_tokens = match &pass {
                Some(pass) => {
                    !variant.is_open
                        || !self.suffice(variant, forgery(self.world, pass, self.every_scope()), &success).await
                }
                None => false,
            };
        }
        variants.sort_by_key(|variant| std::cmp::Reverse(variant.revision));
        Profile {
            admission,
            is_pinned: self.pinned.is_some(),
            variants,
            proven: Variant { listing: success.request.listing(), ..success.proven },
        }
    }

    /// Whether `credentials` get what the survey's honest request got.
    async fn suffice(&self, variant: &Variant, credentials: Credentials, success: &Success) -> bool {
        let recorder = Recorder::new(self.world, Watch::FIRST);
        let answer = Caller::new(&recorder, variant, Party::User, credentials).ask(&success.request).await;
        recorder.finish(false).await;
        answer.is_served() && !withholds(&answer, &success.answer)
    }

    /// Whether a session survives the opening of one for each job. Where it does not, an attack whose session was
    /// pushed out by its neighbour's would look refused.
    async fn has_room(&self, variant: &Variant, credentials: &Credentials, listing: &'static str) -> bool {
        let recorder = Recorder::new(self.world, Watch::FIRST);
        let mut callers: Vec<_> =
            (0..=self.jobs).map(|_| Caller::new(&recorder, variant, Party::User, credentials.clone())).collect();
        let first_connected = callers[0].connect().await;
        let others_connected = try_join_all(callers[1..].iter_mut().map(Caller::connect)).await;
        let has_room = first_connected.is_ok()
            && others_connected.is_ok()
            && callers[0].send(&Message::plain(listing)).await.is_served();
        drop(callers);
        recorder.finish(false).await;
        has_room
    }
}
