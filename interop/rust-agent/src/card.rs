//! The public Agent Card, and the extended one that a caller with a token gets.

use std::net::SocketAddr;

use a2a::{
    AgentCapabilities, AgentCard, AgentInterface, AgentSkill, HttpAuthSecurityScheme, SecurityScheme,
    TRANSPORT_PROTOCOL_GRPC, TRANSPORT_PROTOCOL_HTTP_JSON, TRANSPORT_PROTOCOL_JSONRPC,
};

pub fn public(resource: &str, grpc_address: SocketAddr) -> AgentCard {
    let bearer =
        HttpAuthSecurityScheme { scheme: "Bearer".into(), bearer_format: Some("JWT".into()), description: None };
    AgentCard {
        name: "Echo".into(),
        description: "Repeats what it is told.".into(),
        version: "1.0.0".into(),
        supported_interfaces: vec![
            AgentInterface::new(format!("{resource}/jsonrpc"), TRANSPORT_PROTOCOL_JSONRPC),
            AgentInterface::new(format!("{resource}/rest"), TRANSPORT_PROTOCOL_HTTP_JSON),
            AgentInterface::new(grpc_address.to_string(), TRANSPORT_PROTOCOL_GRPC),
        ],
        capabilities: AgentCapabilities {
            streaming: Some(true),
            push_notifications: Some(true),
            extended_agent_card: Some(true),
            extensions: None,
        },
        security_schemes: Some([("bearer".into(), SecurityScheme::HttpAuth(bearer))].into()),
        security_requirements: Some(vec![[("bearer".into(), vec![])].into()]),
        default_input_modes: vec!["text/plain".into()],
        default_output_modes: vec!["text/plain".into()],
        skills: vec![skill("echo", "Echo", "Repeats the text of a message.")],
        provider: None,
        documentation_url: None,
        icon_url: None,
        signatures: None,
    }
}

pub fn extended(mut card: AgentCard) -> AgentCard {
    card.skills.push(skill("wait", "Wait", "Works for a minute on the text `wait`."));
    card
}

fn skill(id: &str, name: &str, description: &str) -> AgentSkill {
    AgentSkill {
        id: id.into(),
        name: name.into(),
        description: description.into(),
        tags: vec!["text".into()],
        examples: None,
        input_modes: None,
        output_modes: None,
        security_requirements: None,
    }
}
