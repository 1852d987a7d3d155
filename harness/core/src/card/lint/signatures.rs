//! Signatures whose form departs from A2A 8.4.2, whoever made them.

use super::{Findings, Topic};
use crate::Level;
use crate::card::jws::Signature;
use crate::card::member::{Member, brief};
use crate::card::{Card, Generation, items};

pub(super) fn lint(card: &Card, findings: &mut Findings) {
    let signatures = Member::Card.named("signatures");
    // Before 1.0 a signature had only to be a JWS.
    let since_1_0 = |level| if card.generation == Generation::V1_0 { level } else { Level::Hardening };
    for (index, entry) in items(&card.json["signatures"]).iter().enumerate() {
        let mut add = |level, message: String| findings.add(Topic::Signature, level, signatures.item(index), message);
        let header = match Signature::read(entry) {
            Ok(signature) => signature.header,
            Err(problem) => {
                add(Level::Must, problem.to_owned());
                continue;
            }
        };
        for name in ["kid", "typ"].into_iter().filter(|name| !header[name].is_string()) {
            add(since_1_0(Level::Must), format!("has no `{name}` in its protected header"));
        }
        let is_jose = |typ: &str| matches!(typ.to_ascii_lowercase().as_str(), "jose" | "application/jose");
        if let Some(typ) = header["typ"].as_str().filter(|typ| !is_jose(typ)) {
            add(since_1_0(Level::Should), format!("has the `typ` `{}`, not `JOSE`", brief(typ)));
        }
    }
}
