//! A target as a client of its issuer.

use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::{
    Error,
    environment::{Client, Environment, variable},
    outbound::{Outbound, Unanswered},
};

#[derive(Clone)]
pub struct Issuer {
    pub name: String,
    pub client: Client,
    pub authorization_endpoint: Url,
    pub token_endpoint: Url,
    introspection_endpoint: Url,
    outbound: Outbound,
}

impl Issuer {
    pub fn new(Environment { issuer, client, .. }: &Environment, outbound: &Outbound) -> Result<Self, Error> {
        let endpoint = |path| {
            Url::parse(&format!("{}/{path}", issuer.trim_end_matches('/')))
                .map_err(|error| Error::Variable { name: "ISSUER", problem: error.to_string() })
        };
        Ok(Self {
            name: issuer.clone(),
            client: client.clone(),
            authorization_endpoint: endpoint("authorize")?,
            token_endpoint: endpoint("token")?,
            introspection_endpoint: variable("INTROSPECTION_URL")?,
            outbound: outbound.clone(),
        })
    }

    pub async fn grant<T: DeserializeOwned>(&self, form: &[(&str, &str)]) -> Result<T, Unanswered> {
        self.post(&self.token_endpoint, form).await
    }

    pub async fn is_active(&self, token: &str) -> Result<bool, Unanswered> {
        let form = [("token", token), ("token_type_hint", "access_token")];
        Ok(self.post::<Value>(&self.introspection_endpoint, &form).await?["active"] == true)
    }

    async fn post<T: DeserializeOwned>(&self, endpoint: &Url, form: &[(&str, &str)]) -> Result<T, Unanswered> {
        self.outbound.post(endpoint.clone(), |request| self.client.authenticate(request).form(form)).json().await
    }
}
