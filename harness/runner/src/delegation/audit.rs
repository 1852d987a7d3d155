//! A user's call is carried out and others are refused, and what the target wrote meanwhile is read.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use hopcheck_core::facts::Log;
use hopcheck_core::flow::call::Deviation;
use hopcheck_core::flow::delegation::Reach;
use hopcheck_core::flow::delegation::hop::Refusal;
use hopcheck_core::forge::Token;
use hopcheck_core::forge::claims::{Audience, Expiry};
use hopcheck_core::ledger::random_hex;
use hopcheck_core::target::{AuditField, Operation};
use hopcheck_core::transcript::{Party, Purpose};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::scene::{Mandate, Scene};
use super::{Action, Actor, Client, Venue};
use crate::http::LARGEST_BODY;
use crate::party::Terms;
use crate::player::{Halt, require, served};
use crate::target::filled;

/// How long a record may take to reach the log. No event says that a file has grown, so we look this often.
const LAG: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(3);

/// The texts of which any one marks a record as that of one call.
struct Marks(Vec<String>);

/// The marks of a trial's calls.
struct Calls {
    own: Marks,
    /// One that lacked its scope.
    refused: Option<Marks>,
    /// One of another operation.
    other: Option<Marks>,
}

pub(super) async fn play<V: Venue>(scene: &Scene<'_, V>, reach: Reach) -> Result<(), Halt> {
    let (world, file) = (scene.world, scene.file);
    require(
        file.audit.is_some() || file.url.is_none() && reach == Reach::Same,
        "name the log under `[audit]` in the target file",
    )?;
    for node in scene.nodes(reach)? {
        let user = scene.newcomer().await?;
        let path = file
            .audit
            .iter()
            .flat_map(|audit| &audit.file)
            .next()
            .map(|path| world.folder.join(filled(world, node, path)));
        let start = path.as_ref().and_then(|path| path.metadata().ok()).map_or(0, |metadata| metadata.len());
        let tap = world.output.tap();
        scene.narrate_on(&user, &format!("with a traceparent, at node {}", node + 1));

        let (action, own) = traced(scene, &user.action, &user.token);
        served(scene.client_at(user.actor(Party::User), node).act(Purpose::Probe, &action).await)?;
        let calls = if reach == Reach::Same {
            call_aside(scene, &user, own).await?
        } else {
            Calls { own, refused: None, other: None }
        };
        let read = || match &path {
            Some(path) => read_from(path, start)
                .map(|text| parse(text, Some(start), &calls))
                .map_err(|error| Halt::Trouble(format!("the audit log {} cannot be read: {error}", path.display()))),
            None => Ok(parse(tap.text(), None, &calls)),
        };
        let deadline = Instant::now() + LAG;
        while file.audit.is_some()
            && Instant::now() < deadline
            && !read().is_ok_and(|log| is_whole(scene, &log, &calls))
        {
            sleep(POLL).await;
        }
        // What was written after the last answer gets a moment to arrive.
        sleep(POLL).await;
        let log = Log { output: file.url.is_none().then(|| tap.text()), trace: calls.own.0[0].clone(), ..read()? };
        let has_record = !log.records.is_empty();
        let facts = &mut scene.recorder.trial().facts;
        (facts.log, facts.token) = (log, Some(user.token));
        if !has_record {
            break;
        }
    }
    Ok(())
}

/// Makes the calls that a target is most likely to log carelessly, or not at all.
async fn call_aside<V: Venue>(scene: &Scene<'_, V>, user: &Mandate, own: Marks) -> Result<Calls, Halt> {
    let (world, turn, unanswered) = (scene.world, scene.venue.turn(), user.action.clone().unanswered());
    let aside = async |token: &Token, action: &Action, node| {
        let (action, marks) = traced(scene, action, token);
        scene.recorder.trial().facts.other_tokens.push(token.clone());
        let mut client = scene.client_at(Actor::with(Party::OtherUser, token), node);
        (client.act(Purpose::Aftermath, &action).await, marks)
    };
    let stranger = scene.newcomers_pass(turn)?;
    for deviation in [Deviation::Expiry(Expiry::MinutesAgo), Deviation::Audience(Audience::OtherResource)] {
        aside(&world.mint(&stranger, Some(deviation))?.0, &unanswered, 0).await;
    }
    for node in 1..scene.file.nodes.count() {
        aside(&world.fresh_token(&stranger), &Action::default(), node).await;
    }
    if turn.is_some_and(|operation| operation.calls_downstream) {
        let unlucky = scene.newcomer().await?;
        world.parties.issuer.arrange(&unlucky.token, Terms::Refused(Refusal::InvalidGrant));
        aside(&unlucky.token, &unlucky.action, 0).await;
    }

    let mut calls = Calls { own, refused: None, other: None };
    // A call that lacks the scope of every request is turned away before it is known which tool it is for.
    let has_own_scope = |operation: &&Operation| {
        operation.deed().is_some() && operation.scopes().any(|scope| !scene.venue.base_scopes().contains(&scope))
    };
    let stranger = scene.newcomers_pass(turn)?;
    if let Some(token) = turn.filter(has_own_scope).and_then(|operation| scene.without_scope(&stranger, operation)) {
        let (answer, marks) = aside(&token, &unanswered, 0).await;
        calls.refused = (answer.is_definite() && !answer.is_served()).then_some(marks);
    }
    // The first operation is harmless, and its record shows whether a hash depends on the request.
    let is_other = |first: &&Operation| first.deed().is_some() && turn.is_some_and(|turn| turn.deed() != first.deed());
    if let Some(first) = scene.file.default_operation().filter(is_other) {
        let other = scene.mandate(scene.newcomers_pass(Some(first))?, Some(first)).await?;
        calls.other = Some(aside(&other.token, &other.action.unanswered(), 0).await.1);
    }
    Ok(calls)
}

/// Whether `log` has all that is due, so that there is nothing to wait for.
fn is_whole<V: Venue>(scene: &Scene<'_, V>, log: &Log, calls: &Calls) -> bool {
    let Some((audit, operation)) = scene.file.audit.as_ref().zip(scene.venue.turn()) else { return true };
    let mut due = AuditField::ALL.iter().filter(|field| field.excuse(scene.file, operation).is_none());
    due.all(|field| log.records.iter().any(|record| audit.read(record, *field).is_some()))
        && log.refused.as_ref().is_none_or(|records| !records.is_empty())
        && (calls.other.is_none() || operation.deed().is_none() || !log.other.is_empty())
}

/// `action` in a new W3C trace, and its marks, the trace id first.
fn traced<V>(scene: &Scene<'_, V>, action: &Action, token: &Token) -> (Action, Marks) {
    let (mut action, trace) = (action.clone(), random_hex(16));
    let parent = format!("00-{trace}-{}-01", random_hex(8));
    action.headers.set("traceparent", &parent);
    action.metadata.insert("traceparent".to_owned(), parent.into());
    let is_own = |sub: &&Value| **sub != scene.world.identity()["sub"];
    let subject = token.claims.get("sub").filter(is_own).and_then(Value::as_str);
    (action, Marks([trace, token.id().to_owned()].into_iter().chain(subject.map(str::to_owned)).collect()))
}

/// The file from `start` on, or all of it if it has been rotated.
fn read_from(path: &Path, start: u64) -> io::Result<String> {
    // Opening a pipe would wait for its writer.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is no regular file; to read the target's output, leave `audit.file` out"));
    }
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    if file.metadata()?.len() >= start {
        file.seek(SeekFrom::Start(start))?;
    }
    if file.take(LARGEST_BODY as u64).read_to_end(&mut bytes)? == LARGEST_BODY {
        return Err(io::Error::other(format!("it grew by more than the limit of {} MiB", LARGEST_BODY >> 20)));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// `start` is where `text` begins in its file. In the target's output, which has none, other lines are at home too.
fn parse(text: String, start: Option<u64>, Calls { own, refused, other }: &Calls) -> Log {
    let mut log = Log { refused: refused.as_ref().map(|_| Vec::new()), ..Log::default() };
    let mut offset = start.unwrap_or_default();
    for whole in text.split_inclusive('\n') {
        let line = whole.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let has = |marks: &Marks| marks.0.iter().any(|mark| line.contains(mark));
        // In the output, a logger may put its level or the time before a record.
        let json = line.find('{').filter(|_| start.is_none()).map_or(line, |brace| &line[brace..]);
        match serde_json::from_str(json).ok().filter(Value::is_object) {
            Some(record) if has(own) => log.records.push(record),
            Some(record) if refused.as_ref().is_some_and(has) => log.refused.get_or_insert_default().push(record),
            Some(record) if other.as_ref().is_some_and(has) => log.other.push(record),
            None if start.is_some() && !line.is_empty() || json.starts_with('{') && has(own) => {
                let place = if start.is_some() { "log" } else { "call's output" };
                log.unreadable
                    .get_or_insert_with(|| format!("the line at byte {offset} of the {place} is not a JSON object"));
            }
            _ => {}
        }
        offset += whole.len() as u64;
    }
    Log { text, ..log }
}
