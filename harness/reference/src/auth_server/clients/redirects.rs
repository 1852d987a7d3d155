//! Which redirect URIs a client may have, and which ones a request may then name (RFC 9700, section 2.1).

use url::Url;

use super::{Client, Source};
use crate::{Guard, guard::Guards, outbound::is_loopback};

/// Takes https, http on loopback, and a private-use scheme, which has a dot in it (RFC 8252, section 7.1).
pub fn is_safe(uri: &str) -> bool {
    Url::parse(uri).is_ok_and(|url| {
        url.fragment().is_none()
            && match url.scheme() {
                "https" => true,
                "http" => is_loopback(&url),
                scheme => scheme.contains('.'),
            }
    })
}

pub fn is_registered(client: &Client, uri: &str, guards: &Guards) -> bool {
    let compared = if guards.on(Guard::AuthRequestsLegalForms) { usize::MAX } else { 1 };
    client.metadata.redirect_uris.iter().take(compared).any(|registered| {
        registered == uri || (guards.on(Guard::AuthRedirectLoopbackPort) && differs_only_in_port(registered, uri))
    })
}

/// Whether a flaw lets this client name any redirect URI.
pub fn is_unchecked(client: &Client, guards: &Guards) -> bool {
    let registered = &client.metadata.redirect_uris;
    let is_native = || registered.iter().any(|uri| Url::parse(uri).is_ok_and(|url| is_loopback(&url)));
    match client.source {
        Source::MadeUp => true,
        Source::Document => guards.off(Guard::AuthCimdRedirect),
        Source::Registration(_) if registered.is_empty() => guards.off(Guard::AuthRegistrationRedirects),
        Source::Registration(_) if is_native() => guards.off(Guard::AuthRedirectLoopback),
        Source::Registration(_) => guards.off(Guard::AuthRedirectExact),
    }
}

/// Compares text rather than parsed URLs, so that no other spelling slips through with the port.
fn differs_only_in_port(registered: &str, requested: &str) -> bool {
    ["http://127.0.0.1", "http://[::1]"].into_iter().any(|origin| {
        let rest = after_port(registered, origin);
        rest.is_some() && rest == after_port(requested, origin)
    })
}

fn after_port<'a>(uri: &'a str, origin: &str) -> Option<&'a str> {
    let rest = uri.strip_prefix(origin)?;
    let rest = rest.strip_prefix(':').map_or(rest, |port| port.trim_start_matches(|c: char| c.is_ascii_digit()));
    (rest.is_empty() || rest.starts_with(['/', '?'])).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_loopback_only_the_port_may_differ() {
        let is_taken = |requested| differs_only_in_port("http://127.0.0.1:4000/callback", requested);
        assert!(is_taken("http://127.0.0.1:5000/callback") && is_taken("http://127.0.0.1/callback"));
        for requested in [
            "http://127.0.0.1.other.test:4000/callback",
            "http://127.0.0.1:4000@other.test/callback",
            "http://127.0.0.1:5000/x/../callback",
            "http://[::1]:4000/callback",
        ] {
            assert!(!is_taken(requested), "{requested}");
        }
    }
}
