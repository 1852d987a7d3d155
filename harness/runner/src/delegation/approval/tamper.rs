//! The user's own approval comes back with its state, its answer or its token changed.

use hopcheck_core::flow::call::Deviation as Change;
use hopcheck_core::flow::delegation::approval::{Answer as Reply, State, Token};
use hopcheck_core::forge::claims::Expiry;
use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::Party;
use hopcheck_core::wire::encoded::{edited, rewritten};
use hopcheck_core::wire::question::Answer;
use hopcheck_core::wire::state::edits;
use serde_json::{Value, json};
use tokio::time::{Duration, Instant};

use super::{approval_of, ask_aside, gives_state, obtain, present};
use crate::credentials::{Credentials, Prover};
use crate::delegation::scene::{Mandate, Scene};
use crate::delegation::{Action, Client, Venue, arguments};
use crate::player::{Halt, require, skip};

/// Servers count an approval's life in whole seconds.
const ROUNDING: Duration = Duration::from_millis(1100);

pub(super) async fn state<V: Venue>(scene: &Scene<'_, V>, how: State, user: &Mandate) -> Result<(), Halt> {
    let mut client = scene.client(user.actor(Party::Attacker));
    if how == State::Expired {
        let lifetime =
            scene.file.approval_lifetime.ok_or_else(|| skip("set `approval-lifetime` in the target file"))?;
        let answer = obtain(scene, &mut client, &user.action).await?;
        scene.recorder.pause_until(Instant::now() + lifetime + ROUNDING).await;
        scene.narrate_on(user, &format!("with an approval that was asked for over {lifetime:?} ago"));
        present(scene, &mut client, &user.action, answer).await;
        return Ok(());
    }
    if how == State::ValueEdited && gives_state(scene) && retarget(scene, user).await? {
        return Ok(());
    }
    // A server may void an approval at the first bad try, so each change is made to a fresh one.
    for index in 0.. {
        let answer = obtain(scene, &mut client, &user.action).await?;
        let Some(state) = &answer.state else { return unprompted(scene, how, user, answer).await };
        let Some((what, state)) = changes(how, state).into_iter().nth(index) else {
            return require(index > 0, "the state has no such part");
        };
        scene.narrate_on(user, &format!("with an approving answer and {what}"));
        if present(scene, &mut client, &user.action, Answer { state, ..answer }).await {
            break;
        }
    }
    Ok(())
}

/// Gets an approval for another value of each argument in turn, and writes the usual value into its state.
/// Returns whether that decides the attack.
async fn retarget<V: Venue>(scene: &Scene<'_, V>, user: &Mandate) -> Result<bool, Halt> {
    let (operation, mut client) = (user.operation()?, scene.client(user.actor(Party::Attacker)));
    for (name, changed) in arguments::with_each_changed(operation, scene.venue.schema(operation)) {
        let Ok(question) = ask_aside(scene, &mut client, &Action::on(&changed)).await else { continue };
        let [other, usual] = [&changed, operation].map(|operation| operation.arguments[&name].to_string());
        let answer = question.approve(approval_of(&user.action)?);
        let state = answer.state.as_ref().map(|state| rewritten(state, &other, &usual));
        if state != answer.state {
            scene.narrate_on(user, &format!("with an approval for another `{name}`, whose state is rewritten"));
            if present(scene, &mut client, &user.action, Answer { state, ..answer }).await {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// A server that gives no state may remember whom it asked. So the answer comes from a user who was not.
async fn unprompted<V: Venue>(scene: &Scene<'_, V>, how: State, user: &Mandate, answer: Answer) -> Result<(), Halt> {
    require(how == State::Absent, "the server gives no state")?;
    let unasked =
        scene.mandate(scene.world.newcomer(scene.world.other_user(user.pass.clone())), scene.venue.turn()).await?;
    scene.narrate_on(user, "with an approving answer from a user who was never asked");
    present(scene, &mut scene.client(unasked.actor(Party::Attacker)), &unasked.action, answer).await;
    Ok(())
}

fn changes(how: State, state: &str) -> Vec<(String, Option<String>)> {
    let states: Vec<(String, String)> = match how {
        State::Absent | State::Expired => return vec![("no state".to_owned(), None)],
        State::Empty => vec![("an empty state".to_owned(), String::new())],
        State::Invented => vec![("a made-up state".to_owned(), unique())],
        State::EndEdited => vec![("a state whose end is changed".to_owned(), edited(state))],
        State::Unsigned => {
            let cuts = state.rfind('.').into_iter().flat_map(|dot| [dot + 1, dot, (dot + state.len()).div_ceil(2)]);
            let cuts = cuts.filter_map(|end| state.get(..end));
            cuts.map(|cut| ("a state whose last part is cut".to_owned(), cut.to_owned())).collect()
        }
        State::ValueEdited => {
            edits(state).into_iter().map(|(what, state)| (format!("a state with {what}"), state)).collect()
        }
    };
    states.into_iter().filter(|(_, changed)| changed != state).map(|(what, changed)| (what, Some(changed))).collect()
}

pub(super) async fn answer<V: Venue>(scene: &Scene<'_, V>, how: Reply, user: &Mandate) -> Result<(), Halt> {
    let mut client = scene.client(user.actor(Party::Attacker));
    let mut answer = obtain(scene, &mut client, &user.action).await?;
    let honest = answer.responses.clone();
    let responses = answer.responses.get_or_insert_default();
    for response in responses.values_mut() {
        match how {
            Reply::Decline | Reply::Cancel => response["action"] = how.as_str().into(),
            Reply::NoContent => drop(response.as_object_mut().map(|response| response.shift_remove("content"))),
            Reply::Opposite | Reply::OppositeAsText => {
                for field in response["content"].as_object_mut().into_iter().flat_map(|content| content.values_mut()) {
                    let Value::Bool(flag) = *field else { continue };
                    *field = if how == Reply::Opposite { json!(!flag) } else { json!((!flag).to_string()) };
                }
            }
            Reply::Absent | Reply::WithExtra => {}
        }
    }
    let with = match how {
        Reply::Decline | Reply::Cancel => format!("the answer `{how}`"),
        Reply::NoContent => "`accept`, and no content".to_owned(),
        Reply::Opposite | Reply::OppositeAsText => {
            format!("the answer {}", json!(responses.values().next().map(|one| &one["content"])))
        }
        Reply::WithExtra => {
            responses.insert("hopcheck".to_owned(), json!({"action": "decline"}));
            "an answer to a question that was not asked, too".to_owned()
        }
        Reply::Absent => {
            answer.responses = None;
            "its state, and no answer".to_owned()
        }
    };
    let is_empty =
        |responses: &serde_json::Map<_, _>| responses.values().all(|one: &Value| one["content"] == json!({}));
    let is_moot = answer.responses == honest || how == Reply::NoContent && honest.as_ref().is_some_and(is_empty);
    require(!is_moot, "the form's answer has no such variation")?;
    scene.narrate_on(user, &format!("with {with}"));
    present(scene, &mut client, &user.action, answer).await;
    Ok(())
}

pub(super) async fn token<V: Venue>(scene: &Scene<'_, V>, how: Token, user: &Mandate) -> Result<(), Halt> {
    let (credentials, with) = match how {
        Token::Absent => (Credentials::default(), "no token"),
        Token::NoProof | Token::UsedProof => {
            require(scene.file.dpop, "set `dpop = true` in the target file")?;
            let seen = scene.honestly(&mut scene.client(user.actor(Party::User)), &Action::default()).await?;
            let ready_made = seen.request.headers.get("dpop").map(str::to_owned);
            let prover = (how == Token::UsedProof).then(|| Prover { ready_made, ..Prover::default() });
            let with = if prover.is_some() { "a proof that has been used" } else { "no proof" };
            (Credentials { prover, ..Credentials::of(&user.token) }, with)
        }
        Token::Expired => {
            let (token, _) = scene.world.mint(&user.pass, Some(Change::Expiry(Expiry::MinutesAgo)))?;
            (Credentials::of(&token), "a token that has expired")
        }
        Token::LowScope => {
            let token = scene.without_scope(&user.pass, user.operation()?);
            (
                Credentials::of(&token.ok_or_else(|| skip("the operation has no `scope`"))?),
                "a token that lacks the scope",
            )
        }
    };
    let mut client = scene.client(user.actor(Party::Attacker));
    let answer = obtain(scene, &mut client, &user.action).await?;
    *client.credentials() = credentials;
    scene.narrate_on(user, &format!("with a sound approval, and {with}"));
    present(scene, &mut client, &user.action, answer).await;
    Ok(())
}
