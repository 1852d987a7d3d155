//! `hopcheck card lint`: what is wrong with a card, whoever signed it.

use hopcheck_core::card::Card;

use super::Judgement;

pub fn judge(card: &Card) -> Judgement {
    let findings = card.lint();
    if findings.is_empty() {
        return Ok(format!("nothing found in this A2A {} card", card.generation));
    }
    Err(findings.iter().map(|finding| format!("{finding} ({}, {})", finding.topic, finding.level)).collect())
}
