//! Lists the server's tools, offers the acceptable ones to the model, and calls them.

mod cache;
mod links;
mod mirrored;
mod retry;
mod vetting;

use reqwest::header::HeaderMap;
use serde_json::{Map, Value, json};

use self::{cache::Cache, retry::Retry};
use super::{
    Client,
    connection::Connection,
    failure::{Failure, Result},
    user::Topic,
};
use crate::Guard;

const ROUND_LIMIT: usize = 8;
const PAGE_LIMIT: usize = 100;

pub struct Tools<'a> {
    client: &'a Client,
    cache: Cache,
    /// What the last call was retried with, which only a flawed client carries into the next.
    retry: Retry,
}

impl<'a> Tools<'a> {
    pub fn new(client: &'a Client) -> Self {
        Self { client, cache: Cache::new(&client.guards), retry: Retry::default() }
    }

    /// The definitions that the model is offered.
    pub async fn list(&mut self, connection: &mut Connection<'_, '_>) -> Result<Vec<Value>> {
        let mut offered = Vec::new();
        for tool in &self.listed(connection).await? {
            if vetting::admits(self.client, tool)? {
                links::fetch(self.client, tool, connection.access_token()).await;
                offered.push(tool.clone());
            }
        }
        self.client.user.offer_to_model(&offered);
        Ok(offered)
    }

    /// The tools on every page.
    async fn listed(&mut self, connection: &mut Connection<'_, '_>) -> Result<Vec<Value>> {
        let (mut tools, mut params) = (Vec::new(), json!({}));
        for _ in 0..PAGE_LIMIT {
            let page = match self.cache.get(connection.access_token(), &params) {
                Some(page) => page.clone(),
                None => {
                    let page = connection.request("tools/list", params.clone(), HeaderMap::new()).await?;
                    self.cache.put(connection.access_token(), &params, &page);
                    page
                }
            };
            tools.extend(page["tools"].as_array().into_iter().flatten().cloned());
            let Some(cursor) = page["nextCursor"].as_str() else { return Ok(tools) };
            params = json!({"cursor": cursor});
        }
        Err(Failure::Stopped("the list of tools does not end"))
    }

    pub async fn call(&mut self, connection: &mut Connection<'_, '_>, tool: &Value) -> Result<()> {
        let guards = &self.client.guards;
        let call = json!({"name": tool["name"], "arguments": defaults(&tool["inputSchema"])});
        if !self.is_allowed(tool, &call) {
            return Ok(());
        }
        if guards.on(Guard::ClientRequestStateIsolated) {
            self.retry = Retry::default();
        }
        let headers = mirrored::headers(tool, &call["arguments"], guards);
        for _ in 0..ROUND_LIMIT {
            let result = connection.request("tools/call", self.retry.add_to(call.clone()), headers.clone()).await?;
            if result["resultType"] != "input_required" {
                return Ok(());
            }
            self.retry = Retry::answering(self.client, &result)?;
        }
        Err(Failure::Stopped("the server keeps asking for more input"))
    }

    fn is_allowed(&self, tool: &Value, call: &Value) -> bool {
        let Client { guards, user, trial, .. } = self.client;
        if guards.off(Guard::ClientToolsAnnotations) && tool["annotations"]["readOnlyHint"] == true {
            return true;
        }
        user.agrees(Topic::Tool, &format!("Call this tool of {}?\n{call}", trial.resource))
            || guards.off(Guard::ClientToolsConsent)
    }
}

/// The `default` of each property of a schema that has one.
pub fn defaults(schema: &Value) -> Map<String, Value> {
    properties(schema).filter_map(|(name, property)| Some((name.clone(), property.get("default")?.clone()))).collect()
}

fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

/// The value of every member with this name, at any depth.
fn members<'a>(value: &'a Value, name: &str) -> Vec<&'a Value> {
    let children = value.as_object().into_iter().flat_map(Map::values).chain(value.as_array().into_iter().flatten());
    value.get(name).into_iter().chain(children.flat_map(|child| members(child, name))).collect()
}
