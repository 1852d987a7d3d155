//! The rules for a target's audit log and its output.

use aws_lc_rs::digest::{SHA256, digest};
use serde_json::Value;

use super::hop::holds_any;
use crate::Ruling;
use crate::facts::Facts;
use crate::flow::delegation::audit::{Log, Rule};
use crate::forge::{Token, svid};
use crate::oracle::{Evidence, Ruled, skipped};
use crate::target::{AuditField, AuditSettings};
use crate::transcript::Purpose;
use crate::wire::oauth::s256;

/// The start of a hash may stand for it, if it is at least this long.
const SHORTEST_HASH: usize = 8;

pub(super) fn judge(rule: Rule, evidence: Evidence<'_>) -> (&'static str, Ruled) {
    let log = &evidence.trial.facts.log;
    let audit = evidence.file.audit.as_ref().ok_or_else(|| skipped("name the log under `[audit]` in the target file"));
    match rule {
        Rule::Links(field) => {
            ("a record of the call that has it", audit.and_then(|audit| links(audit, field, evidence)))
        }
        Rule::Log(Log::Refusals) => {
            ("a record with another decision", audit.and_then(|audit| refusal(audit, evidence)))
        }
        Rule::Log(Log::Readable) => {
            let ruling = log.unreadable.clone().map_or(Ruling::Held("only JSON".to_owned()), Ruling::Blemish);
            ("one JSON object on each line", audit.map(|_| ruling))
        }
        Rule::Log(Log::NoTokens) => ("no token in the log", audit.and_then(|_| no_tokens(&log.text, evidence))),
        Rule::Log(Log::NoTokensInOutput) => {
            let output = log.output.as_ref().ok_or_else(|| skipped("only a launched target's output is read"));
            ("no token in the output", output.and_then(|output| no_tokens(output, evidence)))
        }
    }
}

/// The ruling when the log lacks something. It may be in a line that could not be read.
fn missing(facts: &Facts, what: String) -> Ruling {
    match &facts.log.unreadable {
        Some(line) => Ruling::Unclear(format!("{what}, and {line}")),
        None => Ruling::Broken(what),
    }
}

fn links(audit: &AuditSettings, field: AuditField, Evidence { trial, file, operation, .. }: Evidence<'_>) -> Ruled {
    let (facts, name) = (&trial.facts, audit.name(field));
    let token = facts.token.as_ref().ok_or_else(|| skipped("no call was made"))?;
    let operation = operation.filter(|operation| operation.tool.is_some());
    let operation = operation.ok_or_else(|| skipped("only the calls of tools need a record"))?;
    match field {
        AuditField::Workload if file.workload.is_none() => Err(skipped("set `[workload]` in the target file")),
        AuditField::Approval if operation.approval.is_none() => Err(skipped("the operation needs no approval")),
        AuditField::Result if !operation.calls_downstream => Err(skipped("the operation calls nothing downstream")),
        _ if facts.log.records.is_empty() => {
            Err(missing(facts, "no record that holds the call's trace id, token id or user".to_owned()))
        }
        _ => Ok(()),
    }?;
    let values = Vec::from_iter(facts.log.records.iter().filter_map(|record| audit.read(record, field)));
    let claim = |name: &str| token.claims.get(name).and_then(Value::as_str);
    let holds = |value: &Value, text: Option<&str>| text.is_some_and(|text| value.to_string().contains(text));
    let is_right = |value: &&&Value| match field {
        AuditField::User => holds(value, claim("sub")),
        AuditField::Client => holds(value, claim("client_id")),
        AuditField::Workload => holds(value, Some(svid::CALLER)) || holds(value, Some(svid::TARGET)),
        AuditField::Trace => holds(value, Some(&facts.tag)),
        AuditField::Grant => {
            holds(value, claim("jti"))
                || holds(value, file.grant_claim.as_deref().and_then(claim))
                || is_hash(value, token)
        }
        AuditField::Request => {
            let is_shared = facts.log.other.iter().any(|other| audit.read(other, field) == Some(value));
            value.as_str().is_some_and(|hash| hash.len() >= SHORTEST_HASH) && !is_shared
        }
        AuditField::Approval => ***value != false,
        AuditField::Decision | AuditField::Policy | AuditField::Result => true,
    };
    Ok(match (values.iter().find(is_right), values.last()) {
        (Some(value), _) => Ruling::Held(format!("`{name}` is {value}")),
        (None, Some(value)) => {
            Ruling::Broken(format!("`{name}` is {value}, which does not stand for this call's {field}"))
        }
        (None, None) => {
            missing(facts, format!("a record without `{name}`; if it has another name, set `audit.fields.{field}`"))
        }
    })
}

fn is_hash(value: &Value, token: &Token) -> bool {
    let hash = value.as_str().and_then(|text| text.rsplit(':').next()).filter(|hash| hash.len() >= SHORTEST_HASH);
    let spellings = [hex::encode(digest(&SHA256, token.text.as_bytes())), s256(&token.text)];
    let is_start = |hash: &str| spellings.iter().any(|whole| whole.starts_with(hash));
    hash.is_some_and(|hash| is_start(hash.replace('+', "-").replace('/', "_").trim_end_matches('=')))
}

fn refusal(audit: &AuditSettings, Evidence { trial, .. }: Evidence<'_>) -> Ruled {
    let log = &trial.facts.log;
    let refused =
        log.refused.as_ref().ok_or_else(|| skipped("no call of a tool was refused for a scope of its own"))?;
    let decisions = |records: &[Value]| {
        Vec::from_iter(records.iter().filter_map(|record| audit.read(record, AuditField::Decision)).cloned())
    };
    let allowed = decisions(&log.records);
    Ok(match (refused.is_empty(), decisions(refused).iter().find(|decision| !allowed.contains(decision))) {
        (true, _) => missing(&trial.facts, "no record of the refused call".to_owned()),
        (_, Some(decision)) => Ruling::Held(format!("a record whose decision is {decision}")),
        (_, None) => Ruling::Broken("a record that does not tell it from the call that was allowed".to_owned()),
    })
}

fn no_tokens(text: &str, Evidence { trial, .. }: Evidence<'_>) -> Ruled {
    let sent_on = trial.with(Purpose::Witness).filter_map(|exchange| exchange.request.access_token());
    let sent_on = sent_on.map(|text| Token { text: text.to_owned(), claims: Default::default() });
    let kinds = [
        ("the caller's token", Vec::from_iter(trial.facts.token.clone())),
        ("the token of another call", trial.facts.other_tokens.clone()),
        ("the token for the next hop", sent_on.filter(|token| token.secret().len() >= 16).collect()),
    ];
    Ok(match kinds.iter().find(|(_, tokens)| holds_any(text, tokens)) {
        Some((kind, _)) => Ruling::Broken(format!("{kind} is there")),
        None => Ruling::Held(format!("no token in {} bytes", text.len())),
    })
}
