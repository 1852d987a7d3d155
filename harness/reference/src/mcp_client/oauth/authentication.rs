//! How the client proves who it is at the token endpoint (RFC 6749 section 2.3 and RFC 7523).

use chrono::Utc;
use reqwest::{Method, Request};
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::{Url, form_urlencoded};

use super::{issuer::Issuer, signing::SigningKey};
use crate::{
    Guard,
    guard::Guards,
    identifiers::random,
    mcp_client::{Client, failure::Result},
};

const ASSERTION_TYPE: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
const ASSERTION_SECONDS: i64 = 60;

pub type Parameters = Vec<(&'static str, String)>;

#[derive(Serialize, Deserialize)]
pub struct Credentials {
    pub client_id: String,
    pub authentication: Authentication,
}

#[derive(Serialize, Deserialize)]
pub enum Authentication {
    None,
    Basic(String),
    Post(String),
    /// The key, as PKCS #8 in PEM.
    PrivateKeyJwt(String),
}

impl Credentials {
    pub fn public(client_id: String) -> Self {
        Self { client_id, authentication: Authentication::None }
    }

    /// An authenticated token request with these parameters.
    pub fn request(&self, client: &Client, issuer: &Issuer, mut form: Parameters) -> Result<Request> {
        let endpoint = Url::parse(&issuer.metadata.token_endpoint)?;
        let post = |url| client.http.request(Method::POST, url);
        let basic = |url, secret| post(url).basic_auth(encoded(&self.client_id), Some(encoded(secret)));
        let id = ("client_id", self.client_id.clone());
        let request = match &self.authentication {
            Authentication::Basic(secret) | Authentication::Post(secret)
                if client.guards.off(Guard::ClientRequestsAuthentication) =>
            {
                // The secret goes wherever some issuer might look for it.
                form.extend([id, ("client_secret", secret.clone())]);
                let mut request = basic(&endpoint, secret).form(&form).build()?;
                request.url_mut().query_pairs_mut().append_pair("client_secret", secret);
                return Ok(request);
            }
            Authentication::Basic(secret) => basic(&endpoint, secret),
            Authentication::Post(secret) => {
                form.extend([id, ("client_secret", secret.clone())]);
                post(&endpoint)
            }
            Authentication::PrivateKeyJwt(pem) => {
                let assertion = self.assertion(pem, issuer, &client.guards)?;
                form.extend([
                    id,
                    ("client_assertion_type", ASSERTION_TYPE.to_owned()),
                    ("client_assertion", assertion),
                ]);
                post(&endpoint)
            }
            Authentication::None => {
                form.push(id);
                post(&endpoint)
            }
        };
        Ok(request.form(&form).build()?)
    }

    fn assertion(&self, pem: &str, issuer: &Issuer, guards: &Guards) -> Result<String> {
        let now = Utc::now().timestamp();
        let mut claims = json!({"iss": self.client_id, "sub": self.client_id, "aud": issuer.identifier, "iat": now});
        if guards.on(Guard::ClientRequestsAssertion) {
            claims["exp"] = (now + ASSERTION_SECONDS).into();
            claims["jti"] = random::<16>().into();
        }
        SigningKey::from_pem(pem)?.sign(json!({"typ": "JWT"}), &claims)
    }
}

/// RFC 6749 section 2.3.1.
fn encoded(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}
