//! Attacks on the stretch of a proxy's sign-in between its consent page and its callback.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hopcheck_core::flow::oauth::deputy::{Handover, State, Upstream};
use hopcheck_core::ledger::unique;
use hopcheck_core::oracle::oauth::SUBMISSION;
use hopcheck_core::transcript::{Exchange, Goal, Party};
use hopcheck_core::wire::encoded::{edited, rewritten};
use hopcheck_core::wire::oauth::Parameters;
use serde_json::json;
use url::Url;

use super::deputy::Plot;
use crate::auth_server::stage::{Stage, attackers_page};
use crate::browser::{Browser, Intent, Navigation, Trip, Until};
use crate::player::{Halt, require, skip};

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
    Ok(Navigation::to(label, url).by(attackers_page()))
}

/// Opens a proxy's callback. A proxy that refuses it may start the sign-in again, which would rightly give a code.
async fn come_back(
    stage: &Stage<'_>,
    browser: &mut Browser<'_>,
    callback: Navigation,
    intent: Intent,
) -> Result<String, Halt> {
    stage.code(&browser.go(callback, stage.trip(intent, Until::Upstream)).await)
}

pub(super) async fn hand_over(plot: &mut Plot<'_>, step: Handover) -> Result<(), Halt> {
    let stage = plot.stage;
    stage.require_proxy()?;
    let mut attacker = stage.browser(Party::Attacker);
    let (navigation, sent) = match step {
        Handover::UpstreamLink | Handover::UpstreamLinkMidway | Handover::UpstreamLinkTwice => {
            if step == Handover::UpstreamLinkMidway {
                stage.approach(&mut plot.user, &plot.own, Until::Upstream).await?;
            }
            let (_, upstream) = stage.approach(&mut attacker, &plot.attackers, Until::Upstream).await?;
            if step == Handover::UpstreamLinkTwice {
                let first =
                    plot.lure(upstream.clone().by(attackers_page()), "the attacker's link to the upstream").await;
                if !matches!(&first, Err(Halt::Step(step)) if step.is_definite()) {
                    return first.map(drop);
                }
            }
            (upstream, "the link to the upstream that the attacker got by approving their own client")
        }
        Handover::ConsentPage => {
            let (journey, _) = stage.approach(&mut attacker, &plot.attackers, Until::Upstream).await?;
            let page = journey.steps.windows(2).rfind(|pair| pair[1].label == SUBMISSION).map(|pair| &*pair[0]);
            (link_to("the consent page", page)?, "the consent page on which the attacker approved their own client")
        }
        Handover::AttackersCallback => {
            let (_, callback) = stage.approach(&mut attacker, &plot.own, Until::Return).await?;
            stage.probe("the callback of the attacker's sign-in, in the user's browser");
            return come_back(stage, &mut plot.user, callback.by(attackers_page()), Intent::Nothing).await.map(drop);
        }
        Handover::UsersCallback => {
            let (_, callback) = stage.approach(&mut plot.user, &plot.own, Until::Return).await?;
            stage.probe("the callback of the user's sign-in, in the attacker's browser");
            return come_back(stage, &mut attacker, Navigation::to("the callback", callback.url), Intent::Approve)
                .await
                .map(drop);
        }
        Handover::SkippedConsent => return skip_consent(plot).await,
    };
    plot.lure(navigation.by(attackers_page()), &format!("{sent}, in the user's browser")).await.map(drop)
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
        if !matches!(&outcome, Err(Halt::Step(step)) if step.is_definite()) {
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
        State::BesideRedirect => (Some(own), "its own state, and the attacker's redirect URI beside it"),
        State::Redirected | State::RedirectedOnError => {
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
    let journey = plot.user.go(link, stage.trip(Intent::Approve, Until::Return)).await;
    let callback = journey.next.clone().ok_or_else(|| journey.last().clone())?;
    let (callback, goal) = match how {
        State::BesideRedirect => {
            (with_query(callback, &[("redirect_uri", Some(&stage.manner().redirects[1]))]), Goal::Code)
        }
        State::RedirectedOnError => {
            (with_query(callback, &[("code", None), ("error", Some("access_denied"))]), Goal::Callback)
        }
        _ => (callback, Goal::Code),
    };
    plot.user.go(callback, Trip { goal, ..stage.trip(Intent::Approve, Until::Upstream) }).await;
    Ok(())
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
        Upstream::Narrowed => {
            let (spare, returned) = (stage.manner().spare_scope()?, Parameters::of(&callback.request()));
            let was_asked = stage.world().parties.issuer.withhold(returned.get("code").unwrap_or_default(), spare);
            require(was_asked, "the proxy does not pass its scopes upstream")?;
            stage.recorder.trial().withheld_scopes = vec![spare.to_owned()];
            (callback, "one scope less than was asked for")
        }
    };
    stage.probe(format!("a return from the upstream with {with}"));
    // A proxy may redeem the upstream's code only when its own is redeemed.
    let code = come_back(stage, &mut plot.user, callback, Intent::Approve).await?;
    stage.reveal(&plot.own.client, &stage.obtain(&stage.redemption(&plot.own, &code)?).await?).await;
    Ok(())
}
