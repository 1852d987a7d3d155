//! The URLs in a tool's definition. Only icons are fetched, and only from the server's origin.

use reqwest::Method;
use serde_json::Value;
use url::Url;

use super::members;
use crate::{
    Guard,
    mcp_client::{Client, failure::Result},
};

/// A tool is usable without what it links to, so failures are ignored.
pub async fn fetch(client: &Client, tool: &Value, access_token: Option<&str>) {
    for icon in urls(&tool["icons"], "src") {
        let _ = fetch_icon(client, &icon, access_token).await;
    }
    if client.guards.off(Guard::ClientToolsReferences) {
        for schema in urls(tool, "$ref") {
            let _ = client.http.get(&schema).await;
        }
    }
}

fn urls(value: &Value, member: &str) -> Vec<Url> {
    members(value, member).into_iter().filter_map(|url| url.as_str()?.parse().ok()).collect()
}

async fn fetch_icon(client: &Client, icon: &Url, access_token: Option<&str>) -> Result<()> {
    let Client { guards, http, trial, .. } = client;
    if guards.off(Guard::ClientToolsIcons) {
        let request = http.request(Method::GET, icon).bearer_auth(access_token.unwrap_or_default());
        http.send_behind(Guard::ClientToolsIcons, request.build()?).await?;
    } else if icon.scheme() == "https" && icon.origin() == trial.server.origin() {
        http.get(icon).await?;
    }
    Ok(())
}
