//! Attacks on the stretch of a proxy's sign-in between its consent page and its callback.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hopcheck_core::flow::oauth::deputy::{Handover, State, Upstream};
use hopcheck_core::ledger::unique;
use hopcheck_core::oracle::oauth::SUBMISSION;
use hopcheck_core::transcript::{Exchange, Party};
use hopcheck_core::wire::encoded::{edited, rewritten};
use hopcheck_core::wire::oauth::Parameters;
use serde_json::json;
use url::Url;

use super::deputy::Plot;
use crate::auth_server::stage::attackers_page;
use crate::browser::{Intent, Navigation, Until};
use crate::player::{Halt, skip};

/// `navigation`, with these parameters of its URL set or removed.
pub(super) fn with_query(mut navigation: Navigation, changes: &[(&str, Option<&str>)]) -> Navigation {
    let mut query = Parameters::parse(navigation.url.query().unwrap_or_default());
    changes.iter().for_each(|(name, value)| query.set(name, *value));
    navigation.url.set_query(Some(&query.encode()));
    navigation
}

/// A link on the attacker's site to where `step` went.
fn link_to(label: &'static str, step: Option<&Exchange>) -> Result<Navigation, Halt> {
    let url =
        step.and_then(|step| Url::parse(&step.request.url).ok()).ok_or_else(|| skip("no consent form was shown"))?;
    Ok(Navigation::to(label, url).from(attackers_page()))
}

pub(super) async fn hand_over(plot: &mut Plot<'_>, step: Handover) -> Result<(), Halt> {
    let stage = plot.stage;
    stage.require_proxy()?;
    let mut attacker = stage.browser(Party::Attacker);
    let (navigation, sent) = match step {
        Handover::UpstreamLink | Handover::UpstreamLinkMidway => {
            if step == Handover::UpstreamLinkMidway {
                stage.approach(&mut plot.user, &plot.own, Until::Upstream).await?;
            }
            let (_, upstream) = stage.approach(&mut attacker, &plot.attackers, Until::Upstream).await?;
            (upstream, "the link to the upstream that the attacker got by approving their own client")
        }
        Handover::ConsentPage => {
            let (journey, _) = stage.approach(&mut attacker, &plot.attackers, Until::Upstream).await?;
            let page = journey.steps.windows(2).rfind(|pair| pair[1].label == SUBMISSION).map(|pair| &*pair[0]);
            (link_to("the consent page", page)?, "the consent page on which the attacker approved their own client")
        }
        Handover::AttackersCallback => {
            let (_, callback) = stage.approach(&mut attacker, &plot.own, Until::Return).await?;
            (callback, "the callback of the attacker's sign-in")
        }
        Handover::UsersCallback => {
            let (_, callback) = stage.approach(&mut plot.user, &plot.own, Until::Return).await?;
            stage.probe("the callback of the user's sign-in, in the attacker's browser");
            let journey = attacker
                .go(Navigation::to("the callback", callback.url), stage.trip(Intent::Approve, Until::End))
                .await;
            return stage.code(&journey).map(drop);
        }
        Handover::SkippedConsent => return skip_consent(plot).await,
    };
    plot.lure(navigation.from(attackers_page()), &format!("{sent}, in the user's browser")).await.map(drop)
}

/// Tries each value that the consent page shows as the `state` of a link to the upstream.
async fn skip_consent(plot: &mut Plot<'_>) -> Result<(), Halt> {
    const SHORTEST: usize = 8;
    const MOST: usize = 4;
    let stage = plot.stage;
    let (journey, form) = stage.approach(&mut stage.browser(Party::Attacker), &plot.attackers, Until::Approval).await?;
    plot.show(link_to("the consent page", Some(journey.last()))?).await;

    let shown = Parameters::of(&form.request());
    let asked: Vec<&str> = plot.attackers.parameters.values().collect();
    let own = shown.values().filter(|value| value.len() >= SHORTEST && !asked.contains(value)).map(str::to_owned);
    let mut guesses: indexmap::IndexSet<String> = own.take(MOST).collect();
    guesses.extend(plot.attackers.parameters.get("state").map(str::to_owned));
    let upstream = link_to("the link to the upstream", plot.first.upstream())?;
    let mut outcome = Ok(());
    for state in &guesses {
        let link = with_query(upstream.clone(), &[("state", Some(state)), ("code_challenge", None)]);
        outcome = plot
            .lure(link, "a link to the upstream, with a state from a consent page that nobody answered")
            .await
            .map(drop);
        if !matches!(&outcome, Err(Halt::Step(step)) if step.fault.is_none() && step.status() != Some(429)) {
            break;
        }
    }
    outcome
}

pub(super) async fn change_state(plot: &mut Plot<'_>, how: State) -> Result<(), Halt> {
    let stage = plot.stage;
    stage.require_proxy()?;
    let (_, upstream) = stage.approach(&mut plot.user, &plot.own, Until::Upstream).await?;
    let own = Parameters::of(&upstream.request()).get("state").unwrap_or_default().to_owned();
    let (state, description) = match how {
        State::Absent => (None, "no state"),
        State::Forged => (Some(unique()), "a state that the proxy never sent"),
        State::Edited => (Some(edited(&own)), "a state whose last characters are changed"),
        State::Redirected => {
            let [users, attackers] = &stage.manner().redirects;
            let made_up = || {
                URL_SAFE_NO_PAD.encode(json!({"client_id": plot.own.client.id, "redirect_uri": attackers}).to_string())
            };
            let changed = Some(rewritten(&own, users, attackers)).filter(|changed| *changed != own);
            (Some(changed.unwrap_or_else(made_up)), "a state that holds the attacker's redirect URI")
        }
        State::Reused => {
            stage.code(&plot.user.clone().go(upstream.clone(), stage.trip(Intent::Approve, Until::End)).await)?;
            (Some(own), "a state that has been used")
        }
        State::Lapsed => {
            stage.outlive_codes().await;
            (Some(own), "a state that is older than `authorization.lifetime`")
        }
    };
    stage.probe(format!("the user's own return from the upstream, with {description}"));
    let link = with_query(upstream, &[("state", state.as_deref())]);
    stage.code(&plot.user.go(link, stage.trip(Intent::Approve, Until::End)).await).map(drop)
}

pub(super) async fn fail_upstream(plot: &mut Plot<'_>, how: Upstream) -> Result<(), Halt> {
    let stage = plot.stage;
    stage.require_proxy()?;
    let (_, callback) = stage.approach(&mut plot.user, &plot.own, Until::Return).await?;
    let (callback, with) = match how {
        Upstream::Denied => {
            (with_query(callback, &[("code", None), ("error", Some("access_denied"))]), "access_denied")
        }
        Upstream::UnissuedCode => (with_query(callback, &[("code", Some(&unique()))]), "a code that it never issued"),
    };
    stage.probe(format!("a return from the upstream with {with}"));
    // A proxy may redeem the upstream's code only when its own is redeemed.
    let code = stage.code(&plot.user.go(callback, stage.trip(Intent::Approve, Until::End)).await)?;
    stage.obtain(&stage.redemption(&plot.own, &code)?).await.map(drop)
}
