//! One interface of an agent, and how a call is written for it.

use hopcheck_core::Revision;
use hopcheck_core::card::{Binding, Interface};
use hopcheck_core::flow::agent::Dialect;
use hopcheck_core::transcript::{Headers, Request};
use hopcheck_core::wire::a2a::Method;
use serde_json::{Value, json};
use url::Url;

use super::call::{Call, Shape};
use crate::a2a::protobuf;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Endpoint {
    /// Its name in results, such as `1.0 GRPC`.
    pub label: String,
    pub binding: Binding,
    pub version: Revision,
    pub url: Url,
    pub tenant: Option<String>,
    /// Whether requests have an `A2A-Version`.
    pub states_version: bool,
}

impl Endpoint {
    pub fn new(binding: Binding, version: Revision, url: Url) -> Self {
        let label = format!("{version} {binding}");
        Self { label, binding, version, url, tenant: None, states_version: version != Revision::A2a03 }
    }

    /// The `interface` of the card at `card`, or why it cannot be spoken to.
    pub fn of(interface: &Interface, card: &Url) -> Result<Self, String> {
        let Interface { url, binding, version, tenant } = interface;
        let version = match version.split_once('.') {
            Some(("1", _)) => Revision::A2a10,
            // 0.3 added operations, and changed none that we use.
            Some(("0", "2" | "3")) => Revision::A2a03,
            _ => return Err(format!("hopcheck does not speak A2A {version}")),
        };
        let url = match (binding, url.split_once("://")) {
            (Binding::Other(name), _) => return Err(format!("hopcheck does not speak the binding {name:?}")),
            // A gRPC target is often only a host and a port.
            (Binding::Grpc, None) => Url::parse(&format!("{}://{url}", card.scheme())),
            (Binding::Grpc, Some(("grpc", rest))) => Url::parse(&format!("http://{rest}")),
            (Binding::Grpc, Some(("grpcs", rest))) => Url::parse(&format!("https://{rest}")),
            _ => card.join(url),
        };
        let is_usable = |url: &Url| matches!(url.scheme(), "http" | "https") && !url.authority().contains('@');
        let url = url.ok().filter(is_usable).ok_or("its URL is not one of http or https, with a host and no user")?;
        Ok(Self { tenant: tenant.clone(), ..Self::new(binding.clone(), version, url) })
    }

    /// The same interface, spoken to in `dialect`.
    pub fn in_dialect(&self, dialect: Dialect) -> Self {
        let version = if dialect == Dialect::Older { Revision::A2a03 } else { self.version };
        Self { version, states_version: false, ..self.clone() }
    }

    pub fn is_grpc(&self) -> bool {
        self.binding == Binding::Grpc
    }

    pub fn shape(&self) -> Shape {
        match (self.version, &self.binding) {
            (Revision::A2a03, Binding::JsonRpc) => Shape::OlderJson,
            (Revision::A2a03, _) => Shape::OlderProto,
            _ => Shape::Current,
        }
    }

    /// What its transcripts call `method`.
    pub fn name(&self, method: Method) -> &'static str {
        if self.binding == Binding::JsonRpc { method.json_rpc(self.version) } else { method.as_str() }
    }

    /// Where `call` goes, less any query of its own.
    pub fn locate(&self, call: &Call, tenant: Option<&str>) -> Url {
        let (mut url, (_, route)) = (self.url.clone(), call.method.route(self.version));
        let path = match self.binding {
            Binding::HttpJson => route,
            Binding::Grpc => call.method.grpc_path(self.version),
            _ => return url,
        };
        let tenant = tenant.filter(|_| self.binding == Binding::HttpJson && self.shape() == Shape::Current);
        let fill = |segment: &str| segment.replace("{webhook}", call.webhook_id()).replace("{task}", &call.task);
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(tenant).extend(path.split('/').skip(1).map(fill));
        }
        url
    }

    /// `call` as a request to `url`. Where implementations differ on its form there are several, the likeliest first.
    pub fn write(&self, call: &Call, tenant: Option<&str>, mut url: Url, mut headers: Headers) -> Vec<Request> {
        let (method, mut params) = (call.method, call.params(self.shape()));
        if let Some(tenant) = tenant.filter(|_| self.shape() == Shape::Current && self.binding != Binding::HttpJson) {
            params["tenant"] = tenant.into();
        }
        let (verb, body) = match (&self.binding, method.route(self.version).0) {
            (Binding::JsonRpc, _) => {
                let mut envelope = json!({"jsonrpc": "2.0", "id": 1, "method": self.name(method)});
                if method != Method::ExtendedCard || self.shape() == Shape::Current {
                    envelope["params"] = params.clone();
                }
                ("POST", envelope.to_string())
            }
            (Binding::HttpJson, verb) if verb != "POST" => {
                for (name, value) in params.as_object().filter(|_| method == Method::List).unwrap_or(&call.options) {
                    url.query_pairs_mut()
                        .append_pair(name, &value.as_str().map_or_else(|| value.to_string(), str::to_owned));
                }
                (verb, String::new())
            }
            _ => ("POST", params.to_string()),
        };
        if self.is_grpc() {
            headers.set("content-type", protobuf::MEDIA_TYPE);
            headers.set("te", "trailers");
        } else {
            headers.set(
                "accept",
                if method.streams() { "text/event-stream, application/json" } else { "application/json" },
            );
            headers.0.extend((!body.is_empty()).then(|| ("content-type".to_owned(), "application/json".to_owned())));
        }
        let first = Request { method: verb.to_owned(), url: url.into(), headers, body };
        let second = self.other_form(method, &params, &first);
        [first].into_iter().chain(second).collect()
    }

    fn other_form(&self, method: Method, params: &Value, first: &Request) -> Option<Request> {
        match method {
            _ if self.binding != Binding::HttpJson => None,
            Method::Subscribe => Some(Request { method: "GET".to_owned(), body: String::new(), ..first.clone() }),
            // The schema of 0.3 has only the `config` in the body, and its text has the whole request.
            Method::CreateWebhook => Some(Request { body: params.get("config")?.to_string(), ..first.clone() }),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn endpoint(binding: Binding, version: &str, url: &str) -> Result<Endpoint, String> {
        let interface = Interface { url: url.to_owned(), binding, version: version.to_owned(), tenant: None };
        Endpoint::of(&interface, &"https://agent.test/.well-known/agent-card.json".parse().unwrap())
    }

    #[test]
    fn a_grpc_target_has_tls_if_the_card_has() {
        assert_eq!(endpoint(Binding::Grpc, "1.0", "agent.test:9").unwrap().url.as_str(), "https://agent.test:9/");
        assert_eq!(endpoint(Binding::Grpc, "1.0", "grpc://agent.test:9").unwrap().url.scheme(), "http");
    }

    #[test]
    fn what_cannot_be_spoken_to_says_why() {
        assert!(endpoint(Binding::JsonRpc, "0.1", "/").unwrap_err().contains("0.1"));
        assert!(endpoint(Binding::Other("WS".to_owned()), "1.0", "/").unwrap_err().contains("WS"));
        assert!(endpoint(Binding::JsonRpc, "1.0", "file:///etc").is_err());
    }

    #[test]
    fn a_tenant_and_an_id_stay_inside_their_segments() {
        let rest = endpoint(Binding::HttpJson, "1.0", "/rest/").unwrap();
        let url = rest.locate(&Call::about(Method::Cancel, "../x?"), Some("a/b"));
        assert_eq!(url.as_str(), "https://agent.test/rest/a%2Fb/tasks/..%2Fx%3F:cancel");
    }
}
