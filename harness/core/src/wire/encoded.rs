//! Text that a target has only encoded, and that anyone can therefore read or rewrite.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD, URL_SAFE, URL_SAFE_NO_PAD};
use percent_encoding::percent_decode_str;

use crate::ledger::in_form;

/// A token inside a cookie inside a header is this many encodings deep.
const DEPTH: usize = 3;
const SHORTEST_RUN: usize = 12;

fn unescaped(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().replace("\\/", "/")
}

/// Each stretch of `text` that is Base64, with the engine that wrote it and what it holds.
pub(super) fn runs(text: &str) -> impl Iterator<Item = (&str, base64::engine::GeneralPurpose, Vec<u8>)> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"+/_-=".contains(c));
    // `=` is padding at the end of a word, and otherwise parts a name from its value.
    let values = words.map(|word| &word[word.trim_end_matches('=').rfind('=').map_or(0, |equals| equals + 1)..]);
    values.filter(|run| run.len() >= SHORTEST_RUN).filter_map(|run| {
        let engines = [URL_SAFE_NO_PAD, STANDARD, URL_SAFE, STANDARD_NO_PAD];
        engines.into_iter().find_map(|engine| engine.decode(run).ok().map(|bytes| (run, engine, bytes)))
    })
}

/// `text`, and what decoding its parts from percent-escapes, Base64 and hex gives, again and again.
pub fn readings(text: &str) -> Vec<String> {
    let decoded = |text: &String| {
        let in_hex = text.split(|c: char| !c.is_ascii_alphanumeric()).filter_map(|run| hex::decode(run).ok());
        let parts = runs(text)
            .map(|(_, _, bytes)| bytes)
            .chain(in_hex)
            .map(|bytes| unescaped(&String::from_utf8_lossy(&bytes)));
        Some(Vec::from_iter(parts).join(" "))
    };
    std::iter::successors(Some(unescaped(text)), decoded).take(DEPTH).collect()
}

/// `text` with `new` in place of `old`, wherever that stands plainly, percent-encoded or in Base64.
pub fn rewritten(text: &str, old: &str, new: &str) -> String {
    let plain = unescaped(text);
    let in_base64 = runs(&plain).filter_map(|(run, engine, bytes)| {
        let inner = String::from_utf8(bytes).ok()?.replace("\\/", "/");
        inner.contains(old).then(|| (run, engine.encode(inner.replace(old, new))))
    });
    [(old, new.to_owned())].into_iter().chain(in_base64).fold(text.to_owned(), |text, (old, new)| {
        if text.contains(old) { text.replace(old, &new) } else { text.replace(&in_form(old), &in_form(&new)) }
    })
}

/// `secret` with other characters near its end. The very last may hold bits that no decoder reads.
pub fn edited(secret: &str) -> String {
    let mut characters: Vec<char> = secret.chars().collect();
    for character in characters.iter_mut().rev().filter(|character| character.is_ascii_alphanumeric()).skip(1).take(3) {
        *character = if *character == '1' { '2' } else { '1' };
    }
    characters.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_read_inside_a_token_inside_a_cookie() {
        let token = format!("e30.{}.c2ln", URL_SAFE_NO_PAD.encode(r#"{"upstream":"the-secret"}"#));
        let cookie = format!("a={}; Path=/", STANDARD.encode(token).replace('=', "%3D"));
        assert!(readings(&cookie).iter().any(|reading| reading.contains("the-secret")));
    }

    #[test]
    fn a_value_is_rewritten_in_its_own_encoding() {
        let signed = |uri: &str| format!("{}.signature", STANDARD.encode(format!(r#"{{"to":"{uri}"}}"#)));
        assert_eq!(rewritten(&signed("https://a.test/"), "https://a.test/", "x:y"), signed("x:y"));
        assert_eq!(rewritten("a=x%3Aone&b=1.tag", "x:one", "x:two"), "a=x%3Atwo&b=1.tag");
        assert_eq!(rewritten("%5Bopaque", "one", "two"), "%5Bopaque");
    }
}
