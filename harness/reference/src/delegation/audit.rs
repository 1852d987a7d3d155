//! The audit log: a line of JSON for each call, which links it to the authority that it was made under.

use std::{fs::File, io::Write, path::Path, sync::Arc};

use chrono::{SecondsFormat, Utc};
use serde::Serialize;
use serde_json::{Value, json};

use super::digest::digest;
use crate::{
    Error,
    guard::{Guard, Guards},
    head::header,
    invocation::Invocation,
};

pub struct Log {
    file: File,
    guards: Guards,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Asked,
    Allowed,
    Refused,
}

/// What is known about a call. Its arguments may be secret, so only their hash is here.
#[derive(Clone, Serialize)]
pub struct Record {
    tool: Option<&'static str>,
    sub: String,
    tenant: Option<String>,
    client: Value,
    workload: Option<String>,
    actor: Value,
    grant: Value,
    request: String,
    trace_id: Option<String>,
    pub approval: Option<String>,
    #[serde(skip)]
    token: Option<Arc<str>>,
}

impl Record {
    /// `tool` is the target's own name for what was invoked, if it has such a thing.
    pub fn of(
        Invocation { head, caller, name, arguments, metadata }: Invocation<'_>,
        tool: Option<&'static str>,
    ) -> Self {
        let claims = &caller.claims;
        let parent = metadata["traceparent"].as_str().or(header(head, "traceparent"));
        Self {
            tool,
            sub: caller.subject.clone(),
            tenant: caller.tenant.clone(),
            client: claims["client_id"].clone(),
            workload: caller.workload.clone(),
            actor: claims["act"].clone(),
            grant: claims.get("grant_id").unwrap_or(&claims["jti"]).clone(),
            request: digest(&json!([name, arguments])),
            trace_id: parent.and_then(trace_id),
            approval: None,
            token: caller.token.clone(),
        }
    }
}

impl Log {
    pub fn open(state_dir: &Path, guards: &Guards) -> Result<Self, Error> {
        let path = state_dir.join("audit.jsonl");
        let file =
            File::options().create(true).append(true).open(&path).map_err(|cause| Error::State { path, cause })?;
        Ok(Self { file, guards: guards.clone() })
    }

    pub fn write(&self, record: &Record, decision: Decision, result: &str) {
        let mut line = json!(record);
        line["time"] = Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true).into();
        line["decision"] = json!(decision);
        line["policy"] = json!({ "name": "invoices", "version": env!("CARGO_PKG_VERSION") });
        line["result"] = result.into();

        if decision == Decision::Refused {
            if self.guards.off(Guard::AuditRefusals) {
                return;
            }
        } else if self.guards.off(Guard::AuditRecord) {
            line = json!({ "time": line["time"], "message": format!("{} called {}", record.sub, line["tool"]) });
        }
        if self.guards.off(Guard::AuditSecrets) {
            line["token"] = record.token.as_deref().into();
        }
        // One write to a file that is open for appending, so that the nodes' lines do not mix.
        if let Err(error) = (&self.file).write_all(format!("{line}\n").as_bytes()) {
            eprintln!("cannot write to the audit log: {error}");
        }
    }
}

/// W3C Trace Context, section 3.2. Anything else in that place is the caller's own text, and stays out of the log.
fn trace_id(parent: &str) -> Option<String> {
    let is_id = |id: &&str| id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    parent.split('-').nth(1).filter(is_id).map(String::from)
}
