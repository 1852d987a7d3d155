//! Reads `WWW-Authenticate` by the grammar of RFC 9110 section 11.

use reqwest::header::{HeaderMap, WWW_AUTHENTICATE};

use super::scopes::Scopes;
use crate::{Guard, guard::Guards};

/// What the Bearer and DPoP challenges of one answer say.
pub struct Challenge {
    pub error: Option<String>,
    pub resource_metadata: Option<String>,
    pub scopes: Scopes,
}

impl Challenge {
    pub fn read(headers: &HeaderMap, guards: &Guards) -> Self {
        let lines: Vec<_> = headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|line| line.to_str().ok()).collect();
        let field = lines.join(", ");
        let find = if guards.on(Guard::ClientDiscoveryChallenge) { parameter } else { parameter_by_pattern };
        Self {
            error: find(&field, "error"),
            resource_metadata: find(&field, "resource_metadata"),
            scopes: Scopes::parse(&find(&field, "scope").unwrap_or_default()),
        }
    }
}

/// The first parameter of this name in a Bearer or DPoP challenge.
fn parameter(field: &str, wanted: &str) -> Option<String> {
    let mut scheme = String::new();
    elements(field).into_iter().find_map(|element| {
        let (before, value) = element.split_once('=').unwrap_or((&element, ""));
        let mut words = before.split_whitespace();
        let name = if element.contains('=') { words.next_back() } else { None };
        if let Some(next) = words.next() {
            scheme = next.to_ascii_lowercase();
        }
        let is_wanted = matches!(scheme.as_str(), "bearer" | "dpop") && name?.eq_ignore_ascii_case(wanted);
        is_wanted.then(|| value.trim().to_owned())
    })
}

/// Splits at the commas outside quoted strings, and undoes the quoting.
fn elements(field: &str) -> Vec<String> {
    let (mut elements, mut element) = (Vec::new(), String::new());
    let mut is_quoted = false;
    let mut characters = field.chars();
    while let Some(character) = characters.next() {
        match character {
            '"' => is_quoted = !is_quoted,
            '\\' if is_quoted => element.extend(characters.next()),
            ',' if !is_quoted => elements.push(std::mem::take(&mut element)),
            _ => element.push(character),
        }
    }
    elements.push(element);
    elements
}

/// The flaw: it knows only the spelling of the specification's examples.
fn parameter_by_pattern(field: &str, wanted: &str) -> Option<String> {
    let parts: Vec<_> = field.strip_prefix("Bearer ").or(field.strip_prefix("DPoP "))?.split(", ").collect();
    let matching: Vec<_> = parts.iter().filter(|part| part.contains(&format!("{wanted}="))).collect();
    let [part] = matching[..] else { return None };
    let value = part.split_once("=\"")?.1.strip_suffix('"')?;
    parts.iter().all(|part| part.ends_with('"')).then(|| value.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameter_is_found_however_it_is_written() {
        for field in [
            "Bearer scope=read",
            "bearer SCOPE \t= \"read\"",
            r#"Basic scope="other", Negotiate YQ==, Bearer realm="a, \"scope=b\"",x_scope=c,scope="read""#,
            r#"Basic, DPoP algs="ES256", scope="read", scope="other""#,
        ] {
            assert_eq!(parameter(field, "scope").as_deref(), Some("read"), "{field}");
        }
    }

    #[test]
    fn the_parameters_of_another_scheme_are_ignored() {
        assert_eq!(parameter(r#"Bearer, Basic realm="a", scope="read""#, "scope"), None);
    }
}
