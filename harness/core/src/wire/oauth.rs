//! The OAuth parts of a request: its parameters and its credentials.

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use url::{Url, form_urlencoded};

use crate::oracle::is_loopback;
use crate::transcript::Request;

/// The grant type of RFC 8693.
pub const TOKEN_EXCHANGE: &str = "urn:ietf:params:oauth:grant-type:token-exchange";

/// No OAuth request has this many, and each takes far more room than its text.
const MOST: usize = 1000;

/// The parameters of a request's query, its fragment and its form, with any repeats.
#[derive(Debug, Clone, Default)]
pub struct Parameters(Vec<(String, String)>);

impl Parameters {
    /// Those of `request`.
    pub fn of(request: &Request) -> Self {
        let (url, fragment) = request.url.split_once('#').unwrap_or((&request.url, ""));
        let query = url.split_once('?').map_or("", |(_, query)| query);
        // A server that appends its query to a redirect URI with a fragment puts it inside that fragment.
        let fragment = fragment.split_once('?').map_or(fragment, |(_, query)| query);
        let form = if request.headers.has_media_type("application/json") { "" } else { &request.body };
        [query, fragment, form].into_iter().flat_map(|text| Self::parse(text).0).take(MOST).collect()
    }

    /// Those of a query or a form.
    pub fn parse(text: &str) -> Self {
        form_urlencoded::parse(text.as_bytes()).into_owned().take(MOST).collect()
    }

    /// As a query or a form.
    pub fn encode(&self) -> String {
        form_urlencoded::Serializer::new(String::new()).extend_pairs(self.iter()).finish()
    }

    /// Each name with its value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Adds a value for `name`, after any that it has.
    pub fn add(&mut self, name: &str, value: impl Into<String>) {
        self.0.push((name.to_owned(), value.into()));
    }

    /// Replaces the values of `name`, or with `None` removes them.
    pub fn set(&mut self, name: &str, value: Option<impl Into<String>>) {
        self.0.retain(|(known, _)| known != name);
        value.into_iter().for_each(|value| self.add(name, value));
    }

    /// Every value of `name`.
    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// The first value of `name`. An empty one counts as none (RFC 6749 section 3.1).
    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).find(|value| !value.is_empty())
    }

    /// Every value.
    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(_, value)| value.as_str())
    }

    /// The scopes in `scope`.
    pub fn scopes(&self) -> impl Iterator<Item = &str> {
        self.get("scope").unwrap_or_default().split_whitespace()
    }
}

impl FromIterator<(String, String)> for Parameters {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(pairs: I) -> Self {
        Self(pairs.into_iter().collect())
    }
}

impl Request {
    /// Its URL without the query.
    pub fn location(&self) -> &str {
        self.url.split('?').next().unwrap_or_default()
    }

    /// What its Authorization header has under `scheme`.
    pub fn authorization(&self, scheme: &str) -> Option<&str> {
        let (given, credentials) = self.headers.get("authorization")?.split_once(' ')?;
        given.eq_ignore_ascii_case(scheme).then(|| credentials.trim())
    }

    /// The token in its Authorization header, under either scheme.
    pub fn access_token(&self) -> Option<&str> {
        self.authorization("Bearer").or_else(|| self.authorization("DPoP"))
    }

    /// The client id and secret in its Basic credentials, which are form-encoded (RFC 6749 section 2.3.1).
    pub fn basic_credentials(&self) -> Option<(String, String)> {
        let pair = String::from_utf8(STANDARD.decode(self.authorization("Basic")?).ok()?).ok()?;
        let decode =
            |text: &str| form_urlencoded::parse(format!("_={text}").as_bytes()).map(|(_, value)| value).collect();
        // An id that is a URL has a colon of its own, if the client did not encode it.
        pair.rsplit_once(':').map(|(id, secret)| (decode(id), decode(secret)))
    }
}

/// Whether `uri` is one of the `registered` redirect URIs. On loopback any port will do (RFC 8252 section 7.3).
pub fn is_registered<'a>(uri: &str, mut registered: impl Iterator<Item = &'a str>) -> bool {
    let portless = |uri: &str| {
        let mut url = Url::parse(uri).ok().filter(is_loopback)?;
        url.set_port(None).ok().map(|()| url)
    };
    let wanted = portless(uri);
    registered.any(|known| known == uri || wanted.is_some() && portless(known) == wanted)
}

/// The hash that PKCE's S256, DPoP's `ath` and a certificate's thumbprint all use.
pub fn s256(bytes: &(impl AsRef<[u8]> + ?Sized)) -> String {
    URL_SAFE_NO_PAD.encode(digest(&SHA256, bytes.as_ref()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn s256_gives_the_challenge_in_rfc_7636() {
        assert_eq!(s256("dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"), "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM");
    }

    #[test]
    fn basic_credentials_are_form_decoded_under_any_spelling_of_the_scheme() {
        let mut request = Request::default();
        request.headers.set("authorization", format!("basic {}", STANDARD.encode("a%3Ab:c+d%2B")));
        assert_eq!(request.basic_credentials(), Some(("a:b".to_owned(), "c d+".to_owned())));
    }
}
