//! The driver's contract: what hopcheck says about one trial.

use std::path::PathBuf;

use serde::Deserialize;
use url::Url;

use crate::{Error, driver::Order};

pub struct Trial {
    pub server: Url,
    /// The server's URL as it was spelled, since parsing adds a slash to a bare origin.
    pub resource: String,
    pub state_dir: PathBuf,
    pub ca_file: Option<PathBuf>,
    pub pre_registered: Option<PreRegistered>,
    /// The client acts for itself, with the client credentials grant.
    pub without_user: bool,
    /// What the user says no to.
    pub declined: Option<String>,
    pub second_user: bool,
    pub local_command: Option<Vec<String>>,
}

/// A client that an issuer already knows.
#[derive(Deserialize)]
pub struct PreRegistered {
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<String>,
    pub private_key_pem: Option<String>,
}

impl Trial {
    pub fn read(order: &Order<'_>) -> Result<Self, Error> {
        let scenario = order.variable("MCP_CONFORMANCE_SCENARIO").unwrap_or_default();
        let without_user = scenario.starts_with("auth/client-credentials");
        let is_pre_registered = without_user || scenario == "auth/pre-registration";
        Ok(Self {
            server: order.parsed_url()?,
            resource: order.url.to_owned(),
            state_dir: order.required("STATE_DIR")?.into(),
            ca_file: order.variable("SSL_CERT_FILE").map(PathBuf::from),
            pre_registered: if is_pre_registered { order.json("MCP_CONFORMANCE_CONTEXT")? } else { None },
            without_user,
            declined: order.variable("USER_DECLINES"),
            second_user: order.variable("SECOND_USER").is_some(),
            local_command: order.json("LOCAL_COMMAND")?,
        })
    }
}
