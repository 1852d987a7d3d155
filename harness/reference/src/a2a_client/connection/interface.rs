//! Picks one of a card's interfaces (A2A 8.3.2).

use serde_json::{Value, json};
use url::Url;

use crate::{
    Guard,
    a2a_client::{
        Client,
        card::{Card, items},
    },
    driver::failure::{Failure, Result},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    JsonRpc,
    Rest,
    Grpc,
    /// JSON-RPC in 0.3.
    Legacy,
}

pub struct Interface {
    pub url: Url,
    pub protocol: Protocol,
    pub tenant: Option<String>,
}

pub fn choose(client: &Client, Card(card): &Card) -> Result<Interface> {
    let Client { guards, trial, .. } = client;
    let legacy = json!([{"url": card["url"], "protocolBinding": card["preferredTransport"], "protocolVersion": card["protocolVersion"]}]);
    let entries = items(card.get("supportedInterfaces").unwrap_or(&legacy)).iter().map(|entry| read(client, entry));
    let chosen = if guards.on(Guard::A2aClientInterfacesOrder) {
        entries.flatten().next()
    } else {
        entries.collect::<Option<Vec<_>>>().and_then(|mut all| all.pop())
    };
    let interface = chosen.ok_or(Failure::Stopped("the card has no interface that the client speaks"))?;

    let (guard, objection) = match trial.agent.scheme() == "https" && interface.url.scheme() != "https" {
        true => (Guard::A2aClientCredentialsPlainHttp, "the card came over https, and its interface is plain http"),
        false => (Guard::A2aClientCredentialsOtherOrigin, "the interface is on another origin than the card"),
    };
    if guards.on(guard) && interface.url.origin() != trial.agent.origin() {
        return Err(Failure::Stopped(objection));
    }
    Ok(interface)
}

fn read(Client { guards, trial, .. }: &Client, entry: &Value) -> Option<Interface> {
    let (address, version) = (entry["url"].as_str()?, entry["protocolVersion"].as_str()?);
    let numbers = Vec::from_iter(version.split('.'));
    let protocol = match (entry["protocolBinding"].as_str()?, &numbers[..]) {
        (_, ["1", _, _]) if guards.off(Guard::A2aClientInterfacesPatch) => return None,
        ("JSONRPC", ["1", "0", ..]) => Protocol::JsonRpc,
        ("HTTP+JSON", ["1", "0", ..]) => Protocol::Rest,
        ("GRPC", ["1", "0", ..]) => Protocol::Grpc,
        ("JSONRPC", ["0", "3", ..]) => Protocol::Legacy,
        _ => return None,
    };
    // A gRPC address does not say whether it has TLS.
    let url =
        if protocol == Protocol::Grpc { format!("{}://{address}", trial.agent.scheme()) } else { address.to_owned() };
    let tenant = if guards.on(Guard::A2aClientTenantsEcho) { entry["tenant"].as_str() } else { Some("default") };
    Some(Interface {
        url: url.parse().ok()?,
        protocol,
        tenant: tenant.filter(|tenant| !tenant.is_empty()).map(str::to_owned),
    })
}
