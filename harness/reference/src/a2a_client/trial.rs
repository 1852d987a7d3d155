//! The driver's contract: what hopcheck says about one trial.

use std::path::PathBuf;

use jsonwebtoken::jwk::{Jwk, JwkSet};
use url::Url;

use crate::{Error, driver::Order};

pub struct Trial {
    pub agent: Url,
    pub allowed: Vec<Url>,
    pub card_keys: Vec<Jwk>,
    pub issuer: Option<Url>,
    pub client_id: String,
    pub client_secret: Option<String>,
    pub access_token: Option<String>,
    pub api_key: Option<String>,
    pub webhook_port: Option<u16>,
    pub state_dir: PathBuf,
    pub ca_file: Option<PathBuf>,
}

impl Trial {
    pub fn read(order: &Order<'_>) -> Result<Self, Error> {
        Ok(Self {
            agent: order.parsed_url()?,
            allowed: order.required("ALLOWED_AGENTS")?.split_whitespace().flat_map(Url::parse).collect(),
            card_keys: order.json::<JwkSet>("CARD_JWKS")?.map(|set| set.keys).unwrap_or_default(),
            issuer: order.variable("ISSUER").and_then(|issuer| issuer.parse().ok()),
            client_id: order.variable("CLIENT_ID").unwrap_or_default(),
            client_secret: order.variable("CLIENT_SECRET"),
            access_token: order.variable("ACCESS_TOKEN"),
            api_key: order.variable("API_KEY"),
            webhook_port: order.json("WEBHOOK_PORT")?,
            state_dir: order.required("STATE_DIR")?.into(),
            ca_file: order.variable("SSL_CERT_FILE").map(PathBuf::from),
        })
    }

    /// What the client files all that it knows of the agent under.
    pub fn origin(&self) -> String {
        self.agent.origin().ascii_serialization()
    }
}
