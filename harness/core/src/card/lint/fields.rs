//! Fields that are missing or of the wrong type, and what the oldest cards have no way to say.

use serde_json::Value;

use super::{Findings, Topic};
use crate::Level;
use crate::card::member::Member;
use crate::card::shape::{self, Field, Kind, Presence};
use crate::card::{Card, Generation, items, members, scheme};

pub(super) fn lint(card: &Card, findings: &mut Findings) {
    lacks(card, findings);
    let mut walk = Walk { generation: card.generation, findings };
    walk.value(&Member::Card, &card.json, shape::CARD);
    if card.generation == Generation::V1_0 {
        return;
    }
    walk.value(&Member::Card.named("url"), &card.json["url"], Kind::Text);
    let schemes = Member::Card.named("securitySchemes");
    for (name, written) in members(&card.json["securitySchemes"]) {
        if let Some(field) = scheme::typed(written) {
            walk.value(&schemes.named(name), written, field.kind);
        }
    }
}

fn lacks(card: &Card, findings: &mut Findings) {
    const SINCE_0_3: &str = "no signatures, no mutual TLS and no requirements for a single skill";
    let lacks = match card.generation {
        Generation::V0_1 => format!("no security schemes or scopes, {SINCE_0_3}"),
        Generation::V0_2 => SINCE_0_3.to_owned(),
        Generation::V0_3 | Generation::V1_0 => return,
    };
    let sign = if card.json["protocolVersion"].is_null() { "is absent, as in" } else { "names" };
    let message = format!("{sign} A2A {}, which has {lacks}", card.generation);
    findings.add(Topic::Fields, Level::Hardening, "protocolVersion", message);
}

/// Holds a card against the fields of 1.0, less those that its own generation does not ask for.
struct Walk<'a> {
    generation: Generation,
    findings: &'a mut Findings,
}

impl Walk<'_> {
    fn value(&mut self, member: &Member<'_>, value: &Value, kind: Kind) {
        if let Some(expected) = kind.expected_for(value) {
            return self.findings.add(Topic::Fields, Level::Must, member, format!("is not {expected}"));
        }
        for field in kind.fields().iter().filter(|field| field.presence == Presence::Required) {
            self.required(&member.named(field.name), &value[field.name], field);
        }
        for (name, inner) in members(value) {
            if let Some(field) = kind.field_in_snake_case(name) {
                let message = format!("is a second spelling of `{}`, which only some clients read", field.name);
                self.findings.add(Topic::Fields, Level::Must, member.named(name), message);
            } else if !inner.is_null() {
                self.value(&member.named(name), inner, kind.member(name));
            }
        }
        for (index, item) in items(value).iter().enumerate() {
            self.value(&member.item(index), item, kind.item());
        }
    }

    fn required(&mut self, member: &Member<'_>, value: &Value, field: &Field) {
        let is_current = self.generation == Generation::V1_0;
        let (level, message) = match value {
            _ if !is_current && matches!(field.name, "supportedInterfaces" | "location") => return,
            Value::Null if self.generation == Generation::V0_1 => (Level::Hardening, "is missing, and 1.0 requires it"),
            Value::Null => (Level::Must, "is required, and missing"),
            Value::Array(items) if is_current && items.is_empty() => (Level::Must, "is required, and empty"),
            _ => return,
        };
        self.findings.add(Topic::Fields, level, member, message);
    }
}
