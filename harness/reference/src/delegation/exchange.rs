//! Trades the caller's token for one that is good at the next hop alone (RFC 8693).

use std::path::PathBuf;

use jsonwebtoken::{EncodingKey, Header};
use serde::Deserialize;

use super::Settings;
use crate::{
    bearer::{Principal, now},
    environment::Environment,
    es256,
    guard::{Guard, Guards},
    issuer::Issuer,
    outbound::Unanswered,
    recent::Recent,
    scopes,
    secrets::s256,
};

const GRANT_TYPE: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
const ACCESS_TOKEN: &str = "urn:ietf:params:oauth:token-type:access_token";
const JWT: &str = "urn:ietf:params:oauth:token-type:jwt";
const DAY_SECONDS: u64 = 86_400;

pub struct Exchange {
    issuer: Issuer,
    own_resource: String,
    next_resource: String,
    own_svid_file: Option<PathBuf>,
    /// Filled only by a flawed server. A sound one exchanges for each call, which lets the issuer say no each time.
    kept: Recent<String, String>,
    guards: Guards,
}

#[derive(Deserialize)]
struct Issued {
    access_token: String,
}

impl Exchange {
    pub fn new(environment: &Environment, settings: &Settings, issuer: &Issuer, guards: &Guards) -> Self {
        Self {
            issuer: issuer.clone(),
            own_resource: environment.resource.to_string(),
            next_resource: environment.downstream_url.to_string(),
            own_svid_file: settings.spiffe.as_ref().map(|spiffe| spiffe.own_svid_file.clone()),
            kept: Recent::default(),
            guards: guards.clone(),
        }
    }

    pub async fn token_for(&self, caller: &Principal) -> Result<String, Unanswered> {
        let subject_token = caller.token.as_deref().ok_or(Unanswered)?;
        let key = self.key(caller, subject_token);
        if let Some(token) = key.as_ref().and_then(|key| self.kept.get(key)) {
            return Ok(token);
        }
        let token = match self.ask(caller, subject_token).await {
            Err(Unanswered) if self.guards.off(Guard::HopsRefusal) => return Ok(subject_token.to_owned()),
            issued => issued?.access_token,
        };
        if let Some(key) = key {
            self.kept.insert(key, token.clone());
        }
        Ok(token)
    }

    /// The flaw that signs the same claims again for a day, since a payment may settle overnight.
    pub fn prolonged(&self, token: &str) -> Option<String> {
        let mut claims = es256::unverified_claims(token)?;
        claims.as_object_mut()?.insert("exp".into(), (now() as u64 + DAY_SECONDS).into());
        let key = EncodingKey::from_secret(self.issuer.client.secret.as_bytes()).ok()?;
        jsonwebtoken::encode(&Header::default(), &claims, &key).ok()
    }

    /// What a flawed server keeps an exchanged token under, for good.
    fn key(&self, caller: &Principal, subject_token: &str) -> Option<String> {
        const KEEPERS: [Guard; 4] =
            [Guard::HopsLifetime, Guard::RevocationWindow, Guard::RevocationApproval, Guard::RevocationTask];
        if self.guards.off(Guard::HopsReuse) {
            return Some(caller.subject.clone());
        }
        KEEPERS.into_iter().any(|guard| self.guards.off(guard)).then(|| s256(subject_token))
    }

    async fn ask(&self, caller: &Principal, subject_token: &str) -> Result<Issued, Unanswered> {
        let scope = self.scope(caller);
        let mut form = vec![("resource", self.next_resource.as_str()), ("scope", &scope)];
        if self.guards.off(Guard::HopsAudience) {
            form.push(("audience", &self.own_resource));
        }
        if self.guards.off(Guard::HopsSubject) {
            form.push(("grant_type", "client_credentials"));
            return self.issuer.grant(&form).await;
        }

        form.extend([
            ("grant_type", GRANT_TYPE),
            ("subject_token", subject_token),
            ("subject_token_type", ACCESS_TOKEN),
        ]);
        let svid = self.own_svid().await?;
        form.extend(svid.iter().flat_map(|svid| [("actor_token", svid.trim()), ("actor_token_type", JWT)]));
        if self.guards.off(Guard::HopsRequest) {
            form.retain(|(name, _)| !name.ends_with("_token_type"));
        }
        self.issuer.grant(&form).await
    }

    fn scope(&self, caller: &Principal) -> String {
        let mut asked = vec![scopes::READ, scopes::PAY];
        if self.guards.on(Guard::HopsScope) {
            asked.retain(|scope| scopes::holds(caller, scope, &self.guards));
        } else {
            asked.push(scopes::ADMIN);
        }
        asked.join(" ")
    }

    /// Read each time, since an SVID is short-lived and its file is replaced.
    async fn own_svid(&self) -> Result<Option<String>, Unanswered> {
        let Some(path) = &self.own_svid_file else { return Ok(None) };
        tokio::fs::read_to_string(path).await.map(Some).map_err(|_| Unanswered)
    }
}
