//! The driver's contract: what hopcheck says about one trial.

use std::path::PathBuf;

use serde::{Deserialize, de::DeserializeOwned};
use url::Url;

use crate::Error;

type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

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
    pub fn read(url: &str, variables: Variables) -> Result<Self, Error> {
        let required = |name| variables(name).ok_or_else(|| Error::Variable { name, problem: "not set".to_owned() });
        let scenario = variables("MCP_CONFORMANCE_SCENARIO").unwrap_or_default();
        let without_user = scenario.starts_with("auth/client-credentials");
        let is_pre_registered = without_user || scenario == "auth/pre-registration";
        Ok(Self {
            server: url.parse().map_err(|error| Error::Visit(format!("`{url}` is not a URL: {error}")))?,
            resource: url.to_owned(),
            state_dir: required("STATE_DIR")?.into(),
            ca_file: variables("SSL_CERT_FILE").map(PathBuf::from),
            pre_registered: if is_pre_registered { json("MCP_CONFORMANCE_CONTEXT", variables)? } else { None },
            without_user,
            declined: variables("USER_DECLINES"),
            second_user: variables("SECOND_USER").is_some(),
            local_command: json("LOCAL_COMMAND", variables)?,
        })
    }
}

fn json<T: DeserializeOwned>(name: &'static str, variables: Variables) -> Result<Option<T>, Error> {
    let parsed = variables(name).map(|text| serde_json::from_str(&text)).transpose();
    parsed.map_err(|error| Error::Variable { name, problem: error.to_string() })
}
