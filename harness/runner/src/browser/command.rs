//! The user's login command: a real browser that takes over on a page which needs JavaScript, one page a line.

use std::path::PathBuf;
use std::time::Duration;

use hopcheck_core::ledger::Ledger;
use hopcheck_core::oracle::oauth::HANDED_BACK;
use serde::Deserialize;
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::process::ChildStdin;
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::jar::Portable;
use super::person::Choice;
use super::{Intent, Jar, Navigation, Person};
use crate::target::{Launch, Lines, Output, Process};

/// A browser has to start, and then load a few pages.
const LIMIT: Duration = Duration::from_secs(30);

pub(crate) struct LoginCommand {
    command: Vec<String>,
    folder: PathBuf,
    environment: Vec<(String, Option<String>)>,
    output: Output,
    running: Mutex<Option<(Process, ChildStdin, Lines)>>,
}

#[derive(Deserialize)]
struct Reply {
    /// Where the page tried to send the browser next, if anywhere.
    url: Option<String>,
    /// The form that it tried to post there.
    body: Option<String>,
    cookies: Option<Vec<Portable>>,
    error: Option<String>,
}

impl LoginCommand {
    /// It is launched when it is first needed, and again after it has failed.
    pub fn new(command: Vec<String>, folder: PathBuf, environment: Vec<(String, Option<String>)>) -> Self {
        Self { command, folder, environment, output: Output::default(), running: Mutex::default() }
    }

    /// Has it open the page at `at`, and act there for `person`.
    pub(super) async fn take_over(
        &self,
        at: &Navigation,
        intent: Intent,
        person: &Person<'_>,
        jar: &mut Jar,
        ledger: &parking_lot::Mutex<Ledger>,
    ) -> Result<Option<Choice>, String> {
        let fields: indexmap::IndexMap<_, _> = person.fields().collect();
        let order = json!({
            "url": at.url, "cookies": jar.export(), "intent": intent, "username": person.username(),
            "password": person.password(), "fields": fields, "userCode": person.user_code,
        });
        let failed = |why: String| format!("the login command {why}. It printed: {:?}", self.output.take());
        let reply = self.ask(&format!("{order}\n")).await.map_err(failed)?;
        if let Some(error) = reply.error {
            return Err(failed(format!("says {error:?}")));
        }
        reply.cookies.into_iter().for_each(|cookies| jar.import(cookies, ledger));
        let Some(url) = reply.url else { return Ok(None) };
        let mut navigation = at.onward(HANDED_BACK, &url).ok_or_else(|| failed("gave no URL".into()))?;
        navigation.form = reply.body;
        Ok(Some(Choice { navigation, login: None, decides: intent != Intent::Nothing }))
    }

    async fn ask(&self, line: &str) -> Result<Reply, String> {
        let mut running = self.running.lock().await;
        let launch = Launch { command: &self.command, folder: &self.folder, environment: &self.environment };
        let launched = running.take().map_or_else(|| Process::converse(launch, &self.output), Ok);
        let (process, mut input, mut lines) = launched.map_err(|error| format!("cannot be launched: {error}"))?;
        let answer = async {
            input.write_all(line.as_bytes()).await.ok()?;
            lines.next().await
        };
        let reply = match timeout(LIMIT, answer).await {
            Ok(Some(line)) => {
                serde_json::from_str(&line).map_err(|error| format!("wrote a line that is no reply: {error}"))
            }
            Ok(None) => Err("ended without a reply".to_owned()),
            Err(_) => Err(format!("gave no reply within the limit of {LIMIT:?}")),
        };
        match reply {
            Ok(_) => *running = Some((process, input, lines)),
            Err(_) => process.stop().await,
        }
        reply
    }

    /// Ends it, and gives it the time to close its browser.
    pub async fn stop(&self) {
        if let Some((process, ..)) = self.running.lock().await.take() {
            process.stop().await;
        }
    }
}
