//! Moves the members of a 0.3 card to where 1.0 has them, as the Python SDK does before it signs or verifies.
//!
//! A member whose successor is already there stays where it is, and so is seen to go unsigned.

use serde_json::{Map, Value, json};

use super::{FlowKind, items, members, scheme};

pub(super) fn upgrade(card: &mut Map<String, Value>) {
    interfaces(card);
    requirements(card);
    if card.get("supportsAuthenticatedExtendedCard") == Some(&Value::Bool(true))
        && let Some(Value::Object(capabilities)) = card.get_mut("capabilities")
        && !capabilities.contains_key("extendedAgentCard")
    {
        capabilities.insert("extendedAgentCard".to_owned(), true.into());
        card.shift_remove("supportsAuthenticatedExtendedCard");
    }
    if let Some(Value::Array(skills)) = card.get_mut("skills") {
        skills.iter_mut().filter_map(Value::as_object_mut).for_each(requirements);
    }
    if let Some(Value::Object(schemes)) = card.get_mut("securitySchemes") {
        schemes.values_mut().for_each(wrap);
    }
}

fn interfaces(card: &mut Map<String, Value>) {
    if card.contains_key("supportedInterfaces") || !card.contains_key("url") {
        return;
    }
    let mut take = |name, default: Value| card.shift_remove(name).unwrap_or(default);
    let version = take("protocolVersion", "0.3.0".into());
    let main = json!({"url": take("url", Value::Null), "transport": take("preferredTransport", "JSONRPC".into())});
    let additional = take("additionalInterfaces", Value::Null);
    let moved =
        |old: &Value| json!({"url": old["url"], "protocolBinding": old["transport"], "protocolVersion": version});
    card.insert("supportedInterfaces".to_owned(), [&main].into_iter().chain(items(&additional)).map(moved).collect());
}

fn requirements(owner: &mut Map<String, Value>) {
    if !owner.contains_key("securityRequirements")
        && let Some(security) = owner.shift_remove("security")
    {
        let moved = |old| {
            let schemes: Value = members(old).map(|(name, scopes)| (name.clone(), json!({"list": scopes}))).collect();
            json!({"schemes": schemes})
        };
        owner.insert("securityRequirements".to_owned(), items(&security).iter().map(moved).collect());
    }
}

fn wrap(scheme: &mut Value) {
    let Some((field, body)) = scheme::typed(scheme).zip(scheme.as_object_mut()) else { return };
    if body.contains_key(field.name) {
        return;
    }
    body.shift_remove("type");
    if let Some(place) = body.shift_remove("in") {
        body.insert("location".to_owned(), place);
    }
    // 1.0 has room for one flow. The others are set beside the wrapper, which is no part of any message.
    let mut surplus = Map::new();
    if let Some(Value::Object(flows)) = body.get_mut("flows") {
        let offered = FlowKind::ALL.iter().filter_map(|kind| flows.shift_remove_entry(kind.as_str()));
        let mut offered = offered.filter(|(_, flow)| !flow.is_null()).collect::<Vec<_>>().into_iter();
        flows.extend(offered.next());
        surplus.extend(offered.map(|(name, flow)| (format!("flows.{name}"), flow)));
    }
    surplus.insert(field.name.to_owned(), scheme.take());
    *scheme = surplus.into();
}
