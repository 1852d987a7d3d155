//! A hopcheck driver on rmcp: it connects, lists the tools and calls each one.
//!
//! Given a URL it runs one trial, and given none it is resident. See `docs/client-drivers.md`.

mod auth;
mod store;
mod user;

use std::{collections::HashMap, env, error::Error, io, process::ExitCode};

use rmcp::{
    Peer, RoleClient,
    model::{CallToolRequestParams, ProtocolVersion, Tool},
    service::{ClientCacheConfig, ClientLifecycleMode, ClientServiceExt, RunningService},
    transport::{StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    auth::Authorizer,
    user::{User, defaults, report},
};

type Result<T, E = Box<dyn Error>> = std::result::Result<T, E>;

#[derive(Clone, Deserialize)]
struct Trial {
    id: Value,
    url: String,
    env: HashMap<String, String>,
}

impl Trial {
    fn setting(&self, name: &str) -> Result<&str, String> {
        self.env.get(name).map(String::as_str).ok_or_else(|| format!("Set {name}"))
    }

    fn run(&self) -> Result<()> {
        report(json!({"event": "reports", "events": ["open", "prompt", "error", "tools"]}));
        // With a runtime for each trial, no task outlives its trial.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime
            .block_on(self.connect_and_use_tools())
            .inspect_err(|error| report(json!({"event": "error", "text": error.to_string()})))
    }

    async fn connect_and_use_tools(&self) -> Result<()> {
        let auth = Authorizer::new(self).await?;
        let connect = async || {
            let config = StreamableHttpClientTransportConfig::with_uri(self.url.as_str());
            let transport = StreamableHttpClientTransport::with_client(auth.http.clone(), config);
            let lifecycle = ClientLifecycleMode::Auto {
                preferred_versions: vec![ProtocolVersion::LATEST],
                legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
            };
            User(self.clone()).serve_with_lifecycle(transport, lifecycle).await
        };
        let client = auth.authorized(connect).await?;
        let outcome = self.use_tools(&auth, &client).await;
        client.cancel().await?;
        outcome
    }

    async fn use_tools(&self, auth: &Authorizer<'_>, client: &RunningService<RoleClient, User>) -> Result<()> {
        for tool in list_tools(auth, client, "first").await? {
            let arguments = defaults(&tool.schema_as_json_value());
            let call = CallToolRequestParams::new(tool.name).with_arguments(arguments);
            auth.authorized(async || client.call_tool(call.clone()).await).await?;
        }
        if self.setting("SECOND_USER").is_ok() {
            auth.sign_out().await?;
            list_tools(auth, client, "second").await?;
        }
        Ok(())
    }
}

async fn list_tools(auth: &Authorizer<'_>, server: &Peer<RoleClient>, user: &str) -> Result<Vec<Tool>> {
    server.set_response_cache_config(ClientCacheConfig::default().with_private_partition(user)).await;
    let tools = auth.authorized(async || server.list_all_tools().await).await?;
    report(json!({"event": "tools", "tools": tools}));
    Ok(tools)
}

fn main() -> Result<ExitCode> {
    if let Some(url) = env::args().skip(1).next_back() {
        let trial = Trial { id: Value::Null, url, env: env::vars().collect() };
        return Ok(trial.run().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS));
    }
    for line in io::stdin().lines() {
        let trial: Trial = serde_json::from_str(&line?)?;
        report(match trial.run() {
            Ok(()) => json!({"id": trial.id, "ok": true}),
            Err(error) => json!({"id": trial.id, "ok": false, "error": error.to_string()}),
        });
    }
    Ok(ExitCode::SUCCESS)
}
