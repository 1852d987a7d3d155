//! As much of an Agent Card as the agent's own uses (sections 4.4 and 4.5).

use std::collections::BTreeMap;

messages! {
    AgentCard {
        name: String = 1 [string],
        description: String = 2 [string],
        supported_interfaces: Vec<Interface> = 3 [message, repeated],
        version: String = 5 [string],
        documentation_url: Option<String> = 6 [string, optional],
        capabilities: Capabilities = 7 [message, required],
        security_schemes: BTreeMap<String, Scheme> = 8 [btree_map = "string, message"],
        security_requirements: Vec<Requirement> = 9 [message, repeated],
        default_input_modes: Vec<String> = 10 [string, repeated],
        default_output_modes: Vec<String> = 11 [string, repeated],
        skills: Vec<Skill> = 12 [message, repeated],
        signatures: Vec<Signature> = 13 [message, repeated],
    }

    Interface {
        url: String = 1 [string],
        protocol_binding: String = 2 [string],
        protocol_version: String = 4 [string],
    }

    Capabilities {
        streaming: Option<bool> = 1 [bool, optional],
        push_notifications: Option<bool> = 2 [bool, optional],
        extensions: Vec<Extension> = 3 [message, repeated],
        extended_agent_card: Option<bool> = 4 [bool, optional],
    }

    Extension {
        uri: String = 1 [string],
        required: bool = 3 [bool],
    }

    Skill {
        id: String = 1 [string],
        name: String = 2 [string],
        description: String = 3 [string],
        tags: Vec<String> = 4 [string, repeated],
        security_requirements: Vec<Requirement> = 8 [message, repeated],
    }

    Signature {
        protected: String = 1 [string],
        signature: String = 2 [string],
    }

    Requirement {
        schemes: BTreeMap<String, Scopes> = 1 [btree_map = "string, message"],
    }

    Scopes {
        list: Vec<String> = 1 [string, repeated],
    }

    Scheme {
        api_key_security_scheme: Option<ApiKey> = 1 [message, optional],
        oauth2_security_scheme: Option<OAuth> = 3 [message, optional],
        mtls_security_scheme: Option<MutualTls> = 5 [message, optional],
    }

    ApiKey {
        location: String = 2 [string],
        name: String = 3 [string],
    }

    MutualTls {
        description: String = 1 [string],
    }

    OAuth {
        flows: Flows = 2 [message, required],
    }

    Flows {
        authorization_code: Option<CodeFlow> = 1 [message, optional],
        implicit: Option<ImplicitFlow> = 3 [message, optional],
        password: Option<PasswordFlow> = 4 [message, optional],
    }

    CodeFlow {
        authorization_url: String = 1 [string],
        token_url: String = 2 [string],
        scopes: BTreeMap<String, String> = 4 [btree_map = "string, string"],
        pkce_required: bool = 5 [bool],
    }

    ImplicitFlow {
        authorization_url: String = 1 [string],
        scopes: BTreeMap<String, String> = 3 [btree_map = "string, string"],
    }

    PasswordFlow {
        token_url: String = 1 [string],
        scopes: BTreeMap<String, String> = 3 [btree_map = "string, string"],
    }
}
