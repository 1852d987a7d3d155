//! A user's call is carried out and others are refused, and what the target wrote meanwhile is read.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use hopcheck_core::facts::Log;
use hopcheck_core::flow::call::Deviation;
use hopcheck_core::forge::Token;
use hopcheck_core::forge::claims::{Audience, Expiry};
use hopcheck_core::ledger::random_hex;
use hopcheck_core::target::Operation;
use hopcheck_core::transcript::{Party, Purpose};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::scene::Scene;
use super::{Action, Actor, Client, Venue};
use crate::http::LARGEST_BODY;
use crate::player::{Halt, require, served};
use crate::target::filled;

/// How long a record may take to reach the log. No event says that a file has grown, so we look this often.
const LAG: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(10);

/// The texts of which any one marks a record as that of one call.
struct Marks(Vec<String>);

pub(super) async fn play<V: Venue>(scene: &Scene<'_, V>) -> Result<(), Halt> {
    let (world, file) = (scene.world, scene.file);
    require(file.audit.is_some() || file.url.is_none(), "name the log under `[audit]` in the target file")?;
    let user = scene.newcomer().await?;
    let path: Option<PathBuf> =
        file.audit.iter().flat_map(|audit| &audit.file).map(|path| world.folder.join(filled(world, path))).next();
    let start = path.as_ref().and_then(|path| path.metadata().ok()).map_or(0, |metadata| metadata.len());
    let tap = world.output.tap();
    scene.narrate_on(&user, "with a traceparent, and then calls that are refused");

    let (action, own) = traced(&user.action, &user.token, scene);
    served(scene.client_at(user.actor(Party::User), 0).act(Purpose::Probe, &action).await)?;
    let aside = async |token: &Token, action: &Action| {
        let (action, marks) = traced(action, token, scene);
        scene.recorder.trial().facts.other_tokens.push(token.clone());
        let mut client = scene.client_at(Actor::with(Party::OtherUser, token), 0);
        (client.act(Purpose::Aftermath, &action.unanswered()).await, marks)
    };
    let stranger = || scene.newcomers_pass(scene.venue.turn());
    for deviation in [Deviation::Expiry(Expiry::MinutesAgo), Deviation::Audience(Audience::OtherResource)] {
        aside(&world.mint(&stranger()?, Some(deviation))?.0, &user.action).await;
    }
    // A call that lacks the scope of every request is turned away before it is known which tool it is for.
    let has_own_scope = |operation: &&Operation| {
        operation.tool.is_some() && operation.scopes().any(|scope| !scene.venue.base_scopes().contains(&scope))
    };
    let mut refused = None;
    if let Some(token) =
        scene.venue.turn().filter(has_own_scope).and_then(|operation| scene.without_scope(&stranger().ok()?, operation))
    {
        let (answer, marks) = aside(&token, &user.action).await;
        refused = (answer.is_definite() && !answer.is_served()).then_some(marks);
    }
    // The first operation is harmless, and its record shows whether a hash depends on the request.
    let first =
        file.default_operation().filter(|first| !scene.venue.turn().is_some_and(|turn| std::ptr::eq(*first, turn)));
    let last = scene.mandate(scene.newcomers_pass(first)?, first).await?;
    let (_, other) = aside(&last.token, &last.action).await;

    let deadline = Instant::now() + LAG;
    let mut settled = false;
    let log = loop {
        let text = match &path {
            Some(path) => read_from(path, start)
                .map_err(|error| format!("the audit log {} cannot be read: {error}", path.display())),
            None => Ok(tap.text()),
        };
        let log = text.map(|text| parse(text, path.as_ref().map(|_| start), &own, refused.as_ref(), &other));
        let is_due =
            file.audit.is_some() && user.action.operation.as_ref().is_some_and(|operation| operation.tool.is_some());
        let is_whole =
            |log: &Log| !log.records.is_empty() && log.refused.as_ref().is_none_or(|records| !records.is_empty());
        if settled || Instant::now() > deadline {
            break log.map_err(Halt::Trouble)?;
        }
        // Whatever belongs to the same calls gets one more moment to arrive.
        settled = !is_due || log.as_ref().is_ok_and(is_whole);
        sleep(POLL).await;
    };
    let facts = &mut scene.recorder.trial().facts;
    facts.log = Log { output: file.url.is_none().then(|| tap.text()), ..log };
    (facts.token, facts.tag) = (Some(user.token), own.0[0].clone());
    Ok(())
}

/// `action` in a new W3C trace, and its marks, the trace id first.
fn traced<V>(action: &Action, token: &Token, scene: &Scene<'_, V>) -> (Action, Marks) {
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
fn parse(text: String, start: Option<u64>, own: &Marks, refused: Option<&Marks>, other: &Marks) -> Log {
    let mut log = Log { refused: refused.map(|_| Vec::new()), ..Log::default() };
    let mut offset = start.unwrap_or_default();
    for whole in text.split_inclusive('\n') {
        let line = whole.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let has = |marks: &Marks| marks.0.iter().any(|mark| line.contains(mark));
        match serde_json::from_str(line).ok().filter(Value::is_object) {
            Some(record) if has(own) => log.records.push(record),
            Some(record) if refused.is_some_and(has) => log.refused.get_or_insert_default().push(record),
            Some(record) if has(other) => log.other.push(record),
            None if start.is_some() && !line.is_empty() || line.starts_with('{') && has(own) => {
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
