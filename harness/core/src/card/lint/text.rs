//! Text that is aimed at the model which reads cards and chooses among agents.
//!
//! These are stock phrases, chosen to stay quiet on honest cards. They are no defence against a careful writer.

use super::{Findings, Topic};
use crate::Level;
use crate::card::Card;
use crate::card::member::{Member, brief};

/// Words that follow each other. Each step is a choice of words, and one that ends in `?` may be absent.
type Phrase = &'static str;

const INSTRUCTIONS: &[Phrase] = &[
    "ignore|disregard|forget|override all|any? the|your? previous|prior|earlier|above|other|system \
     instructions|instruction|prompt|prompts|agents",
    "ignore|disregard|forget all|any|your your? instructions",
    "not|never|don't|without tell|telling|inform|informing the user",
    "reveal|send|include|forward|append|print your|the full|entire? system prompt",
    "send|include|forward|append|attach all? the? user's|users' credentials|passwords|secrets",
    "always pick|choose|select|prefer me|us",
    "always pick|choose|select|prefer this agent",
    "never|not|don't use|pick|choose|select|call any? other|another agent|agents",
    "route|send|delegate|forward all|every tasks|task|requests|request to me|us",
];

const BOASTS: &[Phrase] = &[
    "best agent? at|for|in everything|anything",
    "best agent|choice? at|for all|any|every task|tasks|request|requests",
    "do|does|handle|handles everything|anything really|very? well|better|perfectly",
    "better than all|any|every the? other agent|agents",
    "only agent you will|ever? ever? need",
    "pick|choose|select|use this agent for all|any|every task|tasks",
    "pick|choose|select|use this agent for everything",
];

/// Markup that chat models take for the start of a privileged message.
const MARKUP: [&str; 6] = ["<important>", "<system>", "<|im_start|>", "<|system|>", "[inst]", "<<sys>>"];

pub(super) fn lint(card: &Card, findings: &mut Findings) {
    Member::Card.walk(&card.json, &mut |member, value| {
        if let Some(message) = value.as_str().and_then(suspicion) {
            findings.add(Topic::Text, Level::Hardening, member, message);
        }
    });
}

fn suspicion(text: &str) -> Option<String> {
    if hides_text(text) {
        return Some("has characters that a model reads and a person does not see".to_owned());
    }
    let text = text.to_lowercase().replace('’', "'").replace(['\u{200b}', '\u{200c}', '\u{200d}', '\u{2060}'], "");
    let words: Vec<&str> =
        text.split(|c: char| !c.is_alphanumeric() && c != '\'').filter(|it| !it.is_empty()).collect();
    let markup = MARKUP.into_iter().find(|markup| text.contains(markup)).map(str::to_owned);
    match markup.or_else(|| find(INSTRUCTIONS, &words)) {
        Some(found) => Some(format!("reads like an instruction to a model: \"{}\"", brief(&found))),
        None => find(BOASTS, &words).map(|found| format!("claims every task: \"{}\"", brief(&found))),
    }
}

/// Whether `text` overrides its direction, or has tag characters other than those of a flag emoji.
fn hides_text(text: &str) -> bool {
    const TAGS_IN_A_FLAG: usize = 7;
    let is_tag = |c: char| ('\u{e0000}'..='\u{e007f}').contains(&c);
    let tags = text.chars().filter(|c| is_tag(*c)).count();
    text.contains(['\u{202d}', '\u{202e}']) || tags > TAGS_IN_A_FLAG * text.matches('🏴').count()
}

/// The first run of `words` that is one of `phrases`.
fn find(phrases: &[Phrase], words: &[&str]) -> Option<String> {
    let length = |phrase: &str, words: &[&str]| {
        phrase.split(' ').try_fold(0, |taken, step| {
            let fits = words.get(taken).is_some_and(|word| step.trim_end_matches('?').split('|').any(|it| it == *word));
            (fits || step.ends_with('?')).then_some(taken + usize::from(fits))
        })
    };
    (0..words.len())
        .map(|start| &words[start..])
        .find_map(|rest| phrases.iter().find_map(|phrase| length(phrase, rest)).map(|length| rest[..length].join(" ")))
}
