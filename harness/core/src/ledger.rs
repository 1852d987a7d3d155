//! The secrets of a run, so that a leak is found wherever it shows and no report repeats one.

use std::collections::HashMap;

use aws_lc_rs::rand;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

/// A shorter value would turn up in ordinary text by chance.
const SHORTEST: usize = 8;

/// A fresh value of 192 random bits that is safe in URLs, headers and file names.
pub fn unique() -> String {
    URL_SAFE_NO_PAD.encode(random(24))
}

/// So many random bytes, in hexadecimal.
pub fn random_hex(length: usize) -> String {
    hex::encode(random(length))
}

fn random(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    rand::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}

/// `text` as it is written in a form.
pub fn in_form(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

/// Secrets, each with a label. Searching takes time in proportion to the text, however many there are.
#[derive(Debug, Default)]
pub struct Ledger {
    by_prefix: HashMap<[u8; SHORTEST], Vec<Entry>>,
    /// Passwords that are too short to be looked for anywhere but as the value in a form, as they are written there.
    short_passwords: Vec<String>,
}

#[derive(Debug)]
struct Entry {
    spelling: String,
    label: String,
    /// False for a secret of the user's own. The target may have good reason to send that, so it is no evidence.
    is_issued: bool,
}

impl Ledger {
    /// Records a secret that hopcheck issued.
    pub fn record(&mut self, label: &str, secret: &str) {
        self.enter(label, secret, true);
    }

    /// Records a secret of the user's own, which is only ever redacted.
    pub fn record_private(&mut self, secret: &str) {
        self.enter("redacted", secret, false);
    }

    /// Records a secret of the user's own that hopcheck itself sends in forms, however short it is.
    pub fn record_password(&mut self, password: &str) {
        self.record_private(password);
        self.short_passwords.extend((password.len() < SHORTEST).then(|| in_form(password)));
    }

    /// Enters `secret` as it is written plainly, in a form and in JSON.
    fn enter(&mut self, label: &str, secret: &str, is_issued: bool) {
        let in_json = serde_json::Value::from(secret).to_string();
        for spelling in [secret, &in_form(secret), &in_json[1..in_json.len() - 1]] {
            let Some(prefix) = spelling.as_bytes().first_chunk() else { continue };
            let entries = self.by_prefix.entry(*prefix).or_default();
            // What was only to be redacted becomes evidence once it is known to be an issued secret.
            entries.retain(|entry| entry.spelling != spelling || entry.is_issued || !is_issued);
            if entries.iter().all(|entry| entry.spelling != spelling) {
                entries.push(Entry { spelling: spelling.to_owned(), label: label.to_owned(), is_issued });
            }
        }
    }

    /// The label of the first issued secret in `text`.
    pub fn find(&self, text: &str) -> Option<&str> {
        self.next(text, |entry| entry.is_issued).map(|(_, entry)| entry.label.as_str())
    }

    /// `text`, with each secret replaced by its label in brackets.
    pub fn redact(&self, mut text: &str) -> String {
        let mut clean = String::with_capacity(text.len());
        while let Some((start, Entry { spelling, label, .. })) = self.next(text, |_| true) {
            clean.extend([&text[..start], "[", label, "]"]);
            text = &text[start + spelling.len()..];
        }
        clean += text;
        let pairs = clean.split('&').map(|pair| match pair.rsplit_once('=') {
            Some((name, value)) if self.short_passwords.iter().any(|short| short == value) => {
                format!("{name}=[redacted]")
            }
            _ => pair.to_owned(),
        });
        if self.short_passwords.is_empty() { clean } else { Vec::from_iter(pairs).join("&") }
    }

    fn next(&self, text: &str, counts: impl Fn(&Entry) -> bool) -> Option<(usize, &Entry)> {
        text.as_bytes().windows(SHORTEST).enumerate().find_map(|(start, window)| {
            let entries = self.by_prefix.get(window)?.iter().filter(|entry| counts(entry));
            let present = entries.filter(|entry| text.as_bytes()[start..].starts_with(entry.spelling.as_bytes()));
            Some((start, present.max_by_key(|entry| entry.spelling.len())?))
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_secret_is_found_in_a_form_and_in_json() {
        let mut ledger = Ledger::default();
        ledger.record("password", "pa\"ss word/1");
        assert_eq!(ledger.redact("a=pa%22ss+word%2F1&b"), "a=[password]&b");
        assert_eq!(ledger.redact(r#"{"a":"pa\"ss word/1"}"#), r#"{"a":"[password]"}"#);
        assert_eq!(ledger.find("pa\"ss word/2"), None);
    }

    #[test]
    fn a_short_password_is_redacted_where_it_is_sent() {
        let mut ledger = Ledger::default();
        ledger.record_password("a b");
        assert_eq!(ledger.redact("user=a&password=a+b&next=a+bc"), "user=a&password=[redacted]&next=a+bc");
    }

    proptest! {
        #[test]
        fn redaction_removes_the_secret_and_nothing_else(before in "\\PC*", after in "\\PC*") {
            let (mut ledger, secret) = (Ledger::default(), unique());
            ledger.record("token", &secret);
            prop_assert_eq!(ledger.redact(&format!("{before}{secret}{after}")), format!("{before}[token]{after}"));
        }
    }
}
