//! The issuer as a proxy's upstream: one static client, which every person has approved before.
//!
//! It is as lenient as real providers are, since a strict one would cover for the proxy: it needs no PKCE, ignores
//! `resource`, and takes a refresh token any number of times.

use std::collections::HashMap;

use hopcheck_core::flow::Format;
use hopcheck_core::forge::{Grant, Tamper, Token, claims};
use hopcheck_core::ledger::{Ledger, unique};
use hopcheck_core::target::TokenSettings;
use hopcheck_core::transcript::{Party, Request, Response};
use hopcheck_core::wire::oauth::{Parameters, s256};
use serde_json::{Value, json};
use url::Url;

use super::issuer::Issuer;
use super::listener::{redirect, reply};
use super::now;

const HOUR: i64 = 3600;

#[derive(Default)]
pub(super) struct Upstream {
    /// `None` until a run finds that its target issues tokens, so that nobody signs in before.
    proxy: Option<Proxy>,
    /// By their codes.
    sessions: HashMap<String, Session>,
    /// The code behind each access and refresh token.
    tokens: HashMap<String, String>,
    /// Secrets that are not in the ledger yet.
    fresh: Vec<(&'static str, String)>,
}

/// The static client.
#[derive(Clone)]
pub(crate) struct Proxy {
    /// A URL of the target's. Its callback may be anywhere on that port.
    pub home: Url,
    pub audience: String,
    pub settings: TokenSettings,
}

struct Session {
    person: Party,
    request: Parameters,
    is_redeemed: bool,
    /// How long its access tokens last, if they cannot be renewed.
    life: Option<i64>,
    /// Its last access token and refresh token.
    tokens: Option<(String, String)>,
}

fn refusal(error: &str, description: &str) -> Response {
    reply(400, &json!({"error": error, "error_description": description}))
}

impl Issuer {
    pub fn authorization_url(&self) -> String {
        format!("{}/authorize", self.forge.issuer)
    }

    pub fn admit(&self, proxy: Proxy) {
        self.upstream.lock().proxy = Some(proxy);
    }

    /// Answers the authorization request of `person`, who is signed in and is asked nothing.
    pub fn authorize(&self, request: &Request, person: Party) -> Response {
        let (mut upstream, parameters) = (self.upstream.lock(), Parameters::of(request));
        let Some(Proxy { home, .. }) =
            upstream.proxy.as_ref().filter(|_| parameters.get("client_id") == Some(&self.forge.client_id))
        else {
            return refusal("invalid_client", "The upstream knows only the client in CLIENT_ID");
        };
        let is_proxys = |url: &Url| {
            url.port_or_known_default() == home.port_or_known_default() && !url.authority().ends_with("client.test")
        };
        let callback = parameters.get("redirect_uri").and_then(|uri| Url::parse(uri).ok());
        let Some(mut callback) = callback.filter(|url| is_proxys(url) && !url.authority().ends_with("attacker.test"))
        else {
            return refusal("invalid_request", "redirect_uri must be the proxy's own callback");
        };
        let code = unique();
        callback
            .query_pairs_mut()
            .append_pair("code", &code)
            .extend_pairs(parameters.get("state").map(|state| ("state", state)));
        upstream
            .sessions
            .insert(code, Session { person, request: parameters, is_redeemed: false, life: None, tokens: None });
        redirect(302, callback.as_str())
    }

    /// Answers a request for the grant `authorization_code` or `refresh_token`.
    pub(super) fn grant(&self, form: &Parameters) -> Response {
        let mut guard = self.upstream.lock();
        let Upstream { proxy, sessions, tokens, fresh } = &mut *guard;
        let is_refresh = form.get("grant_type") == Some("refresh_token");
        let code = if is_refresh {
            form.get("refresh_token").and_then(|token| tokens.get(token)).map(String::as_str)
        } else {
            form.get("code")
        };
        let code = code.unwrap_or_default().to_owned();
        let is_due = |session: &&mut Session| match session.request.get("code_challenge") {
            _ if is_refresh => session.life.is_none(),
            _ if session.is_redeemed => false,
            Some(challenge) => {
                form.get("code_verifier").is_some_and(|verifier| [verifier, &s256(verifier)].contains(&challenge))
            }
            None => true,
        };
        let Some((session, proxy)) = sessions.get_mut(&code).filter(is_due).zip(proxy.as_ref()) else {
            return refusal("invalid_grant", "The code, its verifier or the refresh token is no good");
        };

        let scopes: Vec<String> = session.request.scopes().map(str::to_owned).collect();
        let life = session.life.unwrap_or(HOUR);
        let (access, refresh) = (self.mint(proxy, session.person, &scopes, life), unique());
        let mut answer =
            json!({"access_token": access.text, "token_type": "Bearer", "expires_in": life, "refresh_token": refresh});
        if !scopes.is_empty() {
            answer["scope"] = scopes.join(" ").into();
        }
        if scopes.iter().any(|scope| scope == "openid") {
            answer["id_token"] = self.id_token(proxy, session).into();
        }
        fresh.extend([
            ("upstream's access token", access.secret().to_owned()),
            ("upstream's refresh token", refresh.clone()),
        ]);
        tokens.extend([(refresh.clone(), code.clone()), (access.text.clone(), code)]);
        (session.is_redeemed, session.tokens) = (true, Some((access.text, refresh)));
        reply(200, &answer)
    }

    fn terms(&self, Proxy { audience, settings, .. }: &Proxy, person: Party, scopes: &[String]) -> Grant {
        let own = [("sub", format!("hopcheck-{person}")), ("client_id", self.forge.client_id.clone())];
        let mut identity: serde_json::Map<_, _> =
            own.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        identity.extend(settings.claims.clone());
        if person != Party::User {
            identity.insert("sub".to_owned(), format!("hopcheck-{person}").into());
            identity.extend(settings.other_user.clone());
        }
        Grant {
            audience: audience.clone(),
            scopes: Some(scopes.to_vec()).filter(|scopes| !scopes.is_empty()),
            scope_claim: settings.scope_claim().to_owned(),
            scope_format: settings.scope_format,
            identity,
            algorithm: self.algorithms()[0],
            media_type: "at+jwt",
        }
    }

    fn mint(&self, proxy: &Proxy, person: Party, scopes: &[String], life: i64) -> Token {
        let mut draft = self.forge.draft(&self.terms(proxy, person, scopes), &unique(), now());
        draft.expire_at(now() + life);
        let token = if proxy.settings.format == Some(Format::Opaque) { draft.seal_opaque() } else { draft.seal() };
        self.register(&token, None);
        token
    }

    fn id_token(&self, proxy: &Proxy, session: &Session) -> String {
        let mut draft = self.forge.draft(&self.terms(proxy, session.person, &[]), &unique(), now());
        // Only a token whose audience is the client id already is unfit, and that one needs no change.
        let _ = claims::Kind::IdTokenForServerClient.apply(&mut draft);
        draft.claim("nonce", session.request.get("nonce").map(Value::from));
        draft.claim("email", Some(format!("hopcheck-{}@user.test", session.person).into()));
        draft.seal().text
    }

    pub(super) fn user_info(&self, request: &Request) -> Response {
        match request.access_token().and_then(|token| self.live_claims(token)) {
            Some(claims) => {
                let email = format!("{}@user.test", claims["sub"].as_str().unwrap_or_default());
                reply(200, &json!({"sub": claims["sub"], "email": email, "email_verified": true}))
            }
            None => reply(401, &json!({"error": "invalid_token"})),
        }
    }

    /// The access token and the refresh token that the proxy last got for `code`.
    pub fn tokens_for(&self, code: &str) -> Option<(String, String)> {
        self.upstream.lock().sessions.get(code)?.tokens.clone()
    }

    /// A token of the user's, as another client of the upstream holds it.
    pub fn other_clients_token(&self, scopes: &[String]) -> Option<Token> {
        let mut proxy = self.upstream.lock().proxy.clone()?;
        proxy.settings.claims.insert("client_id".to_owned(), "hopcheck-other-client".into());
        proxy.audience.clone_from(&self.forge.downstream);
        Some(self.mint(&proxy, Party::User, scopes, HOUR))
    }

    /// Has the tokens for `code` last `seconds`, and never be renewed.
    pub fn shorten(&self, code: &str, seconds: i64) {
        self.upstream.lock().sessions.get_mut(code).into_iter().for_each(|session| session.life = Some(seconds));
    }

    /// Leaves `scope` out of the grant for `code`, and says whether it was asked for.
    pub fn withhold(&self, code: &str, scope: &str) -> bool {
        let mut upstream = self.upstream.lock();
        let Some(Session { request, .. }) = upstream.sessions.get_mut(code) else { return false };
        let (withheld, rest): (Vec<_>, Vec<_>) = request.scopes().partition(|asked| *asked == scope);
        let (was_asked, rest) = (!withheld.is_empty(), rest.join(" "));
        request.set("scope", Some(rest));
        was_asked
    }

    /// Ends the grant that `secret` is the code or a token of.
    pub fn end_grant(&self, secret: &str) {
        let mut upstream = self.upstream.lock();
        let code = upstream.tokens.get(secret).map_or(secret, String::as_str).to_owned();
        upstream.sessions.remove(&code).and_then(|session| session.tokens).inspect(|(token, _)| self.forget(token));
    }

    pub(super) fn note_secret(&self, label: &'static str, secret: &str) {
        self.upstream.lock().fresh.push((label, secret.to_owned()));
    }

    /// Enters the tokens that it has issued since the last call.
    pub fn report(&self, ledger: &mut Ledger) {
        self.upstream.lock().fresh.drain(..).for_each(|(label, secret)| ledger.record(label, &secret));
    }
}
