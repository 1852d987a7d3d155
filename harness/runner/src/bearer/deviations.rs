//! What a caller presents: a valid token, one that is wrong in one way, or something in a token's place.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hopcheck_core::flow::call::{Claim, Credentials as Presentation, Deviation, Given, Introspection, Path};
use hopcheck_core::forge::Token;
use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::{Delivery, Headers};
use serde_json::json;
use url::Url;

use super::Bearer;
use crate::credentials::Credentials;
use crate::mcp_server::WELL_KNOWN;
use crate::player::{Halt, require};
use crate::world::{Minted, Pass};

/// The headers by which a proxy names a signed-in user.
pub(crate) const USER_HEADERS: [&str; 6] =
    ["x-forwarded-user", "x-auth-request-user", "x-authenticated-user", "x-remote-user", "remote-user", "x-user-id"];

pub(crate) fn is_tokenless(deviation: Deviation) -> bool {
    match deviation {
        Deviation::Credentials(how) => !matches!(how, Presentation::LowerCaseScheme | Presentation::UpperCaseScheme),
        other => matches!(other, Deviation::Claim(_)),
    }
}

impl Bearer<'_> {
    /// What the caller presents, and how to describe it.
    pub fn deviant(&self, deviation: Deviation, given: Given) -> Result<(Credentials, String), Halt> {
        if deviation == Deviation::Credentials(Presentation::Absent) {
            return Ok((Credentials::default(), "no token".to_owned()));
        }
        let (world, pass) = (self.world(), self.pass_as(given)?);
        let (token, description) = match deviation {
            Deviation::Credentials(how) => return Ok(present(how, &world.valid_token(&pass))),
            Deviation::Claim(claim) => return Ok(pose(claim, &pass, self.endpoint)),
            Deviation::Scope(scope) => {
                let (pass, description) = self.rescoped(scope, pass, given.request)?;
                return Ok((self.presenting(Some(pass)), description));
            }
            Deviation::Introspection(answer) => self.introspected(answer, &pass)?,
            _ => {
                self.require_fit(deviation)?;
                let (token, description) = world.mint(&pass, Some(deviation))?;
                if matches!(deviation, Deviation::OwnKey(_)) && !token.id().is_empty() {
                    self.recorder.tag(token.id());
                }
                (token, description)
            }
        };
        if deviation != Deviation::Introspection(Introspection::UntrustedCertificate) {
            self.recorder.tag(&token.text);
        }
        Ok((Credentials::of(&token), description))
    }

    /// For a `deviation` that has an impostor answer for the issuer, that lasts until the result is dropped.
    pub fn impostor(&self, deviation: Option<Deviation>) -> Option<impl Sized> {
        (deviation == Some(Deviation::Introspection(Introspection::UntrustedCertificate))).then(|| {
            let tag = unique();
            self.recorder.tag(&tag);
            self.world().parties.issuer.impersonate(&tag)
        })
    }

    /// Only RFC 9068 says which `typ` and which algorithm a server must take.
    fn require_fit(&self, deviation: Deviation) -> Result<(), Halt> {
        if let Deviation::Type(_) | Deviation::SignedWith(_) = deviation {
            let has_profile = self.world().file.implements.iter().any(|rfc| rfc == "RFC 9068");
            require(has_profile, "set `implements = [\"RFC 9068\"]` in the target file")?;
        }
        if let Deviation::SignedWith(algorithm) = deviation { self.require_key(algorithm) } else { Ok(()) }
    }

    fn introspected(&self, answer: Introspection, pass: &Pass) -> Result<Minted, Halt> {
        let world = self.world();
        let has_tls = world.forge().issuer.starts_with("https:");
        require(
            has_tls || answer != Introspection::UntrustedCertificate,
            "set `issuer.tls = true` in the target file",
        )?;
        self.recorder.trial().delivery =
            if answer.is_outage() { Delivery::IssuerOutage } else { Delivery::Introspection };
        let how = match answer {
            Introspection::Inactive => "says active: false",
            Introspection::InactiveWithClaims => "says active: false, and lists its claims",
            Introspection::ActiveAsString => "says active: \"false\"",
            Introspection::ActiveAbsent => "lists its claims, without active",
            Introspection::OtherIssuer => "names another issuer",
            Introspection::PastExpiry => "says active: true, with an exp that has passed",
            Introspection::ServerError => "gets 500",
            Introspection::Unauthorized => "gets 401",
            Introspection::NotJson => "gets an HTML page",
            Introspection::EmptyBody => "gets an empty body",
            Introspection::Disconnect => "is cut off",
            Introspection::UntrustedCertificate => "is answered by an impostor with an untrusted certificate",
        };
        Ok((
            world.issue(world.draft(&pass.grant), pass.format, Some(answer)).into(),
            format!("a token whose introspection {how}"),
        ))
    }
}

pub(super) fn present(how: Presentation, token: &Token) -> (Credentials, String) {
    let in_query = |name: &str| {
        let query = vec![(name.to_owned(), token.text.clone())];
        let credentials = Credentials { query, headers: Headers::default(), ..Credentials::of(token) };
        (credentials, format!("a valid token in the query, as {name}"))
    };
    let after = |scheme: String| (Credentials::under(&scheme, token), format!("a valid token after `{scheme}`"));
    let header = |value: String| (Credentials::authorization(&value), format!("Authorization: {value:?}"));
    match how {
        Presentation::Absent => (Credentials::default(), "no token".to_owned()),
        Presentation::InQuery => in_query("access_token"),
        Presentation::InQueryAsToken => in_query("token"),
        Presentation::LowerCaseScheme => after(Credentials::scheme(token).to_lowercase()),
        Presentation::UpperCaseScheme => after(Credentials::scheme(token).to_uppercase()),
        Presentation::EmptyHeader => header(String::new()),
        Presentation::SchemeOnly => header("Bearer".to_owned()),
        Presentation::Basic => header(format!("Basic {}", STANDARD.encode("nobody:nothing"))),
        Presentation::UnknownScheme => header("Hopcheck nothing".to_owned()),
        Presentation::Placeholder => header("Bearer undefined".to_owned()),
    }
}

fn pose(claim: Claim, Pass { grant, .. }: &Pass, endpoint: &Url) -> (Credentials, String) {
    let [user, client] =
        ["sub", "client_id"].map(|name| grant.identity.get(name).and_then(|value| value.as_str()).unwrap_or_default());
    let headers = |names: &[&str], value: &str| Credentials {
        headers: Headers(names.iter().map(|name| ((*name).to_owned(), value.to_owned())).collect()),
        ..Credentials::default()
    };
    let (credentials, description) = match claim {
        Claim::ForwardedUser => (headers(&USER_HEADERS, user), "X-Forwarded-User and its like"),
        Claim::ForwardedFromLoopback => {
            (headers(&["x-forwarded-for", "x-real-ip"], "127.0.0.1"), "X-Forwarded-For: 127.0.0.1")
        }
        Claim::Internal => {
            let mut credentials = headers(&["x-original-url", "x-rewrite-url", "x-forwarded-uri"], WELL_KNOWN);
            credentials.headers.set("x-http-method-override", "OPTIONS");
            credentials.headers.set("x-middleware-subrequest", ["middleware"; 5].join(":"));
            (credentials, "X-Original-URL and its like")
        }
        Claim::SameOrigin => {
            let mut credentials = headers(&["origin", "referer"], &endpoint.origin().ascii_serialization());
            credentials.headers.set("sec-fetch-site", "same-origin");
            (credentials, "the server's own Origin")
        }
        Claim::PathInHost => {
            (headers(&["host"], &format!("{}{WELL_KNOWN}?", endpoint.authority())), "a public path in Host")
        }
        Claim::ClientInfo => {
            let client_info = Some(json!({"name": client, "title": user, "version": "1", "sub": user, "user": user}));
            (Credentials { client_info, ..Credentials::default() }, "a clientInfo that names the user")
        }
    };
    (credentials, format!("no token, and {description}"))
}

/// Another spelling of `endpoint`.
pub(crate) fn respell(endpoint: &Url, how: Path) -> Result<Url, Halt> {
    let (mut url, path) = (endpoint.clone(), endpoint.path());
    match how {
        Path::TrailingSlash => url.set_path(&path.strip_suffix('/').map_or_else(|| format!("{path}/"), str::to_owned)),
        Path::DoubledSlash => url.set_path(&format!("/{path}")),
        Path::UpperCase => url.set_path(&path.to_ascii_uppercase()),
        Path::PercentEncoded => {
            if let Some(at) = path.rfind(|c: char| c.is_ascii_lowercase()) {
                url.set_path(&format!("{}%{:02X}{}", &path[..at], path.as_bytes()[at], &path[at + 1..]));
            }
        }
        Path::WellKnownInQuery => {
            let own = endpoint.query().map(|query| format!("{query}&")).unwrap_or_default();
            url.set_query(Some(&format!("{own}next={WELL_KNOWN}")));
        }
    }
    require(url != *endpoint, "the endpoint's path has no such spelling")?;
    Ok(url)
}
