//! Makes calls at one interface, with the credentials for it.

mod grpc;
mod interface;
mod operation;

use reqwest::{Method, RequestBuilder, header::CONTENT_TYPE};
use serde_json::{Value, json};
use url::Url;

use self::interface::{Interface, Protocol};
pub use self::operation::{Message, Operation, Webhook};
use super::{
    Client,
    card::Card,
    credentials::{self, Credentials},
};
use crate::{
    Guard,
    driver::failure::{Failure, Result},
};

pub struct Connection<'a> {
    client: &'a Client,
    interface: Interface,
    credentials: Credentials,
}

impl<'a> Connection<'a> {
    pub async fn open(client: &'a Client, card: &Card) -> Result<Self> {
        let interface = interface::choose(client, card)?;
        Ok(Self { client, interface, credentials: credentials::obtain(client, card).await? })
    }

    /// Whether it speaks 0.3, which cannot list tasks.
    pub fn is_legacy(&self) -> bool {
        self.interface.protocol == Protocol::Legacy
    }

    /// The result of `operation`, or the first event of its stream.
    pub async fn call(&self, operation: Operation<'_>) -> Result<Value> {
        let Client { guards, http, .. } = self.client;
        let mut request = self.authorize(operation, self.request(operation)?)?;
        if guards.on(Guard::A2aClientInterfacesVersion) && !self.is_legacy() {
            request = request.header("a2a-version", "1.0");
        }
        let body = http.send_behind(Guard::A2aClientCredentialsRedirects, request).await?;
        if self.interface.protocol == Protocol::Grpc {
            return grpc::read(operation, &body);
        }
        let text = String::from_utf8_lossy(&body);
        let mut answer: Value =
            serde_json::from_str(text.lines().find_map(|line| line.strip_prefix("data:")).unwrap_or(&text))?;
        match answer.get("error") {
            Some(error) => Err(Failure::Server(error.to_string())),
            None => Ok(answer.get_mut("result").map(Value::take).unwrap_or(answer)),
        }
    }

    fn request(&self, operation: Operation<'_>) -> Result<RequestBuilder> {
        let (http, Interface { url, protocol, tenant }) = (&self.client.http, &self.interface);
        let (name, legacy_name) = operation.names();
        let json_rpc = |method, params| {
            http.request(Method::POST, url.clone())
                .json(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
        };
        Ok(match protocol {
            Protocol::Legacy => json_rpc(legacy_name, operation.legacy_params()),
            Protocol::JsonRpc => {
                let mut params = operation.params();
                tenant.iter().for_each(|tenant| params["tenant"] = tenant.as_str().into());
                json_rpc(name, params)
            }
            Protocol::Rest => {
                let (method, segments) = operation.route();
                let request = http.request(method.clone(), self.below(segments)?);
                if method == Method::POST { request.json(&operation.params()) } else { request }
            }
            Protocol::Grpc => http
                .grpc_request(url.join(&format!("/lf.a2a.v1.A2AService/{name}"))?)
                .header(CONTENT_TYPE, "application/grpc")
                .header("te", "trailers")
                .body(grpc::frame(operation, tenant.as_deref().unwrap_or_default())),
        })
    }

    /// The URL with the tenant and then `segments` below the interface's own.
    fn below(&self, segments: Vec<String>) -> Result<Url> {
        let segments = Vec::from_iter(self.interface.tenant.clone().into_iter().chain(segments));
        let mut url = self.interface.url.clone();
        if self.client.guards.off(Guard::A2aClientTenantsPath) {
            return Ok(format!("{url}/{}", segments.join("/")).parse()?);
        }
        // No encoding keeps these two from being read as steps through the path.
        if segments.iter().any(|segment| matches!(segment.as_str(), "." | "..")) {
            return Err(Failure::Stopped("a tenant or an id cannot be put in a path"));
        }
        url.path_segments_mut()
            .map_err(|()| Failure::Stopped("the interface has no path"))?
            .pop_if_empty()
            .extend(segments);
        Ok(url)
    }

    fn authorize(&self, operation: Operation<'_>, mut request: RequestBuilder) -> Result<RequestBuilder> {
        let guards = &self.client.guards;
        match operation {
            Operation::Cancel { .. } if guards.off(Guard::A2aClientCredentialsSent) => return Ok(request),
            Operation::ExtendedCard if guards.off(Guard::A2aClientCredentialsExtendedCard) => return Ok(request),
            _ => {}
        }
        if let Some((header, key)) = &self.credentials.key {
            request = request.header(header, key);
        }
        Ok(match &self.credentials.token {
            Some(token) if guards.off(Guard::A2aClientCredentialsConfined) => {
                let (client, request) = request.build_split();
                let mut request = request?;
                request.url_mut().query_pairs_mut().append_pair("access_token", token);
                RequestBuilder::from_parts(client, request)
            }
            Some(token) => request.bearer_auth(token),
            None => request,
        })
    }
}
