//! `WWW-Authenticate` (RFC 9110 section 11.6.1). Reads as much as it can, and notes what is malformed.

use std::collections::HashSet;

use crate::transcript::Exchange;

/// One challenge.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Challenge {
    scheme: String,
    parameters: Vec<(String, String)>,
    malformed: Option<String>,
}

impl Challenge {
    /// The challenge for an access token in an exchange's response. A server that takes DPoP-bound tokens may have one
    /// for that scheme, for Bearer or for both, and puts its details in either.
    pub fn bearer(exchange: &Exchange) -> Option<Self> {
        let both = ["dpop", "bearer"].into_iter().filter_map(|scheme| Self::of(exchange, scheme));
        both.max_by_key(|challenge| ["error", "scope", "resource_metadata"].map(|name| challenge.get(name).is_some()))
    }

    /// The challenge for `scheme` in an exchange's response.
    pub fn of(exchange: &Exchange, scheme: &str) -> Option<Self> {
        let headers = exchange.response.as_ref()?.headers.all("www-authenticate");
        headers.flat_map(Self::parse).find(|challenge| challenge.scheme.eq_ignore_ascii_case(scheme))
    }

    /// Every challenge in one header value.
    pub fn parse(header: &str) -> Vec<Self> {
        let mut challenges: Vec<Self> = Vec::new();
        let mut rest = header;
        let mut after_comma = true;
        loop {
            let trimmed = rest.trim_start_matches([' ', '\t', ',']);
            after_comma |= rest[..rest.len() - trimmed.len()].contains(',');
            if trimmed.is_empty() {
                return challenges;
            }
            let (name, tail) = split_at_first(trimmed, |c| " \t,=".contains(c));
            let value = tail.trim_start().strip_prefix('=').map(str::trim_start);
            rest = match (value, challenges.last_mut()) {
                (Some(value), Some(challenge)) => challenge.read_parameter(name, value, after_comma),
                (None, Some(challenge)) if !after_comma => {
                    challenge.note(format!("has the stray text `{name}`"));
                    tail
                }
                (value, _) => {
                    challenges.push(Self { scheme: name.to_owned(), ..Self::default() });
                    value.unwrap_or(tail)
                }
            };
            after_comma = false;
        }
    }

    /// Reads the value at the start of `text`, and returns what follows it.
    fn read_parameter<'a>(&mut self, name: &str, text: &'a str, after_comma: bool) -> &'a str {
        if !after_comma && !self.parameters.is_empty() {
            self.note(format!("has no comma before `{name}`"));
        }
        let (value, rest) = match text.strip_prefix('"') {
            Some(quoted) => unquote(quoted).unwrap_or_else(|| {
                self.note(format!("does not close the quotes of `{name}`"));
                (quoted.to_owned(), "")
            }),
            None => {
                let (value, rest) = split_at_first(text, |c| " \t,".contains(c));
                if value.is_empty() || !value.chars().all(is_token) {
                    self.note(format!("needs quotes around the value of `{name}`"));
                }
                (value.to_owned(), rest)
            }
        };
        self.parameters.push((name.to_ascii_lowercase(), value));
        rest
    }

    fn note(&mut self, problem: String) {
        self.malformed.get_or_insert(problem);
    }

    /// The first value of the parameter `name`.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.parameters.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// The scopes that it names.
    pub fn scopes(&self) -> impl Iterator<Item = &str> {
        self.get("scope").unwrap_or_default().split_whitespace()
    }

    /// How it breaks RFC 6750 section 3, as a phrase that follows "the challenge".
    pub fn problem(&self) -> Option<String> {
        if self.malformed.is_some() {
            return self.malformed.clone();
        }
        if self.parameters.is_empty() {
            return Some("has no parameter".to_owned());
        }
        let mut seen = HashSet::new();
        self.parameters.iter().find_map(|(name, value)| {
            let restricted = ["scope", "error", "error_description", "error_uri"].contains(&name.as_str());
            match value.chars().find(|c| restricted && (!matches!(c, ' '..='~') || "\"\\".contains(*c))) {
                _ if !seen.insert(name) => Some(format!("repeats `{name}`")),
                Some(c) => Some(format!("has the character {c:?} in `{name}`")),
                None => None,
            }
        })
    }
}

fn split_at_first(text: &str, is_end: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(is_end).unwrap_or(text.len()))
}

fn is_token(c: char) -> bool {
    c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c)
}

/// The value up to the closing quote, and the text after it.
fn unquote(text: &str) -> Option<(String, &str)> {
    let mut value = String::new();
    let mut chars = text.chars();
    loop {
        match chars.next()? {
            '"' => return Some((value, chars.as_str())),
            '\\' => value.push(chars.next()?),
            c => value.push(c),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn last(header: &str) -> Challenge {
        Challenge::parse(header).pop().unwrap()
    }

    #[test]
    fn legal_challenges_are_read_without_complaint() {
        for header in [
            r#"Bearer scope="a b", error=invalid_token"#,
            r#"Bearer  Scope = "a b" ,, realm="x, \"y\"""#,
            r#"Negotiate abc==, Basic realm="Bearer x", bearer scope="a b""#,
        ] {
            assert_eq!(last(header).scopes().collect::<Vec<_>>(), ["a", "b"], "{header}");
            assert_eq!(last(header).problem(), None, "{header}");
        }
    }

    #[test]
    fn malformed_challenges_are_read_and_named() {
        for (header, problem) in [
            ("Bearer", "has no parameter"),
            ("Bearer resource_metadata=http://a.test/m", "needs quotes around the value of `resource_metadata`"),
            (r#"Bearer scope="a", scope="b""#, "repeats `scope`"),
            (r#"Bearer error="a" scope="b""#, "has no comma before `scope`"),
            (r#"Bearer error_description="bad "aud" claim""#, "has the stray text `aud\"`"),
            (r#"Bearer error_description="bad \"aud\"""#, "has the character '\"' in `error_description`"),
            (r#"Bearer error="a"#, "does not close the quotes of `error`"),
        ] {
            assert_eq!(last(header).problem().as_deref(), Some(problem));
        }
        assert_eq!(last("Bearer resource_metadata=http://a.test/m").get("resource_metadata"), Some("http://a.test/m"));
    }

    proptest! {
        #[test]
        fn a_quoted_value_survives_whatever_precedes_its_challenge(junk in "[a-z=, é\t]*", value in "\\PC*") {
            let quoted = value.replace('\\', "\\\\").replace('"', "\\\"");
            let challenge = last(&format!("{junk}x, Bearer realm=\"{quoted}\""));
            prop_assert_eq!(challenge.get("realm"), Some(value.as_str()));
        }
    }
}
