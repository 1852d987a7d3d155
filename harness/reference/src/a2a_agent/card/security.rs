//! How the cards declare the schemes that admission enforces (section 4.5).

use serde_json::{Value, json};

use super::contents::Contents;
use crate::{
    Guard,
    a2a_agent::{api_keys, settings::Security},
    scopes,
};

const OAUTH: &str = "oauth";
const API_KEY: &str = "apiKey";
const MUTUAL_TLS: &str = "mtls";

impl Contents<'_> {
    pub fn schemes(&self) -> Value {
        let security = self.settings.security;
        let (authorize, token) = (&self.issuer.authorization_endpoint, &self.issuer.token_endpoint);
        let oauth = |name: &str, mut flow: Value| {
            flow["scopes"] = json!({
                scopes::READ: "Read invoices",
                scopes::PAY: "Pay invoices",
                scopes::ADMIN: "Do anything with invoices",
            });
            json!({ "oauth2SecurityScheme": { "flows": { name: flow } } })
        };

        let mut schemes = json!({});
        if security.takes_tokens() {
            let flow = json!({ "authorizationUrl": authorize, "tokenUrl": token, "pkceRequired": true });
            schemes[OAUTH] = oauth("authorizationCode", flow);
        }
        if security.takes_keys() {
            schemes[API_KEY] = json!({ "apiKeySecurityScheme": { "location": "header", "name": api_keys::HEADER } });
        }
        if security == Security::MutualTls {
            schemes[MUTUAL_TLS] = json!({ "mtlsSecurityScheme": { "description": "A certificate for each user" } });
        }
        // A scheme holds one flow.
        if self.guards.off(Guard::AgentCardFlows) {
            schemes["implicit"] = oauth("implicit", json!({ "authorizationUrl": authorize }));
            schemes["password"] = oauth("password", json!({ "tokenUrl": token }));
        }
        schemes
    }

    /// One requirement, so that all of its schemes are needed together.
    pub fn requirements(&self, scopes: &[&str]) -> Value {
        let security = self.settings.security;
        let needed = [
            security.takes_tokens().then(|| (OAUTH, json!({ "list": scopes }))),
            security.takes_keys().then(|| (API_KEY, json!({}))),
            (security == Security::MutualTls).then(|| (MUTUAL_TLS, json!({}))),
        ];
        json!([{ "schemes": Value::from_iter(needed.into_iter().flatten()) }])
    }
}
