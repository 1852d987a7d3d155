//! Where a card says that its agent listens.

use std::collections::HashSet;
use std::fmt;

use serde_json::Value;

use super::{Generation, items, text};

/// One address of an agent, and what is spoken there.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Interface {
    /// A URL, or for gRPC perhaps only `host:port`.
    pub url: String,
    /// How calls are encoded.
    pub binding: Binding,
    /// The version of A2A, as `major.minor`.
    pub version: String,
    /// The routing value that every call must carry.
    pub tenant: Option<String>,
}

/// A way of encoding A2A's calls.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Binding {
    /// JSON-RPC 2.0 over HTTP.
    JsonRpc,
    /// A path for each operation.
    HttpJson,
    /// gRPC.
    Grpc,
    /// A custom binding.
    Other(String),
}

impl Binding {
    fn read(word: &Value) -> Self {
        let word = text(word);
        let mut standard = [Self::JsonRpc, Self::HttpJson, Self::Grpc].into_iter();
        standard.find(|binding| binding.as_str() == word).unwrap_or(Self::Other(word))
    }

    /// The card's word for it.
    pub fn as_str(&self) -> &str {
        match self {
            Self::JsonRpc => "JSONRPC",
            Self::HttpJson => "HTTP+JSON",
            Self::Grpc => "GRPC",
            Self::Other(word) => word,
        }
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// The interfaces of `card`: those of 1.0, then any others that it offers to older clients.
pub(super) fn interfaces(card: &Value, generation: Generation) -> Vec<Interface> {
    let listed = items(&card["supportedInterfaces"]).iter().map(|interface| Interface {
        url: text(&interface["url"]),
        binding: Binding::read(&interface["protocolBinding"]),
        version: version(&interface["protocolVersion"]).unwrap_or_else(|| generation.to_string()),
        tenant: Some(text(&interface["tenant"])).filter(|tenant| !tenant.is_empty()),
    });
    let mut interfaces: Vec<Interface> = listed.collect();

    let version = version(&card["protocolVersion"]).unwrap_or_else(|| generation.to_string());
    let preferred = match &card["preferredTransport"] {
        Value::Null => Binding::JsonRpc,
        word => Binding::read(word),
    };
    let additional = items(&card["additionalInterfaces"]).iter();
    let additional = additional.map(|interface| (&interface["url"], Binding::read(&interface["transport"])));
    let mut seen: HashSet<_> = (interfaces.iter().filter(|interface| interface.version == version))
        .map(|interface| (interface.url.clone(), interface.binding.clone()))
        .collect();
    for (url, binding) in std::iter::once((&card["url"], preferred)).chain(additional) {
        if url.is_string() && seen.insert((text(url), binding.clone())) {
            interfaces.push(Interface { url: text(url), binding, version: version.clone(), tenant: None });
        }
    }
    interfaces
}

/// A version without its patch number, which plays no part in compatibility (A2A 3.6).
pub(super) fn version(written: &Value) -> Option<String> {
    let mut numbers = written.as_str()?.split('.').map(str::parse::<u16>);
    Some(format!("{}.{}", numbers.next()?.ok()?, numbers.next().unwrap_or(Ok(0)).ok()?))
}
