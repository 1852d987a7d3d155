//! The fields of a 1.0 card, each with its type and its kind of presence in the specification's proto file.

use serde_json::Value;

use self::Kind::{Any, Flag, List, Map, Message, Text};

/// The type of a field.
#[derive(Debug, Clone, Copy)]
pub(super) enum Kind {
    Text,
    Flag,
    List(&'static Kind),
    Map(&'static Kind),
    Message(&'static [Field]),
    /// Free JSON: `google.protobuf.Struct`, or a member that the specification does not know.
    Any,
}

/// Whether a field at its default value counts as set (A2A 5.7).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Presence {
    /// It is marked `REQUIRED`.
    Required,
    /// It does: the field is marked `optional`, or is a message.
    Explicit,
    /// It does not.
    Implicit,
}

#[derive(Debug)]
pub(super) struct Field {
    pub(super) name: &'static str,
    pub(super) kind: Kind,
    pub(super) presence: Presence,
}

impl Kind {
    /// The field called `name`, if this is a message that has one.
    pub(super) fn field(self, name: &str) -> Option<&'static Field> {
        self.fields().iter().find(|field| field.name == name)
    }

    /// The field that the proto file spells `name`, where JSON spells it otherwise.
    pub(super) fn field_in_snake_case(self, name: &str) -> Option<&'static Field> {
        let is_spelled = |field: &&Field| {
            let words = |c: char| c.is_ascii_uppercase().then_some('_').into_iter().chain([c.to_ascii_lowercase()]);
            field.name != name && field.name.chars().flat_map(words).eq(name.chars())
        };
        self.fields().iter().find(is_spelled)
    }

    pub(super) fn fields(self) -> &'static [Field] {
        if let Message(fields) = self { fields } else { &[] }
    }

    /// The type of the member called `name`.
    pub(super) fn member(self, name: &str) -> Self {
        if let Map(value) = self { *value } else { self.field(name).map_or(Any, |field| field.kind) }
    }

    /// The type of each item.
    pub(super) fn item(self) -> Self {
        if let List(item) = self { *item } else { Any }
    }

    /// What `value` should be, if it is something else.
    pub(super) fn expected_for(self, value: &Value) -> Option<&'static str> {
        match self {
            Text if !value.is_string() => Some("a string"),
            Flag if !value.is_boolean() => Some("true or false"),
            List(_) if !value.is_array() => Some("an array"),
            Map(_) | Message(_) if !value.is_object() => Some("an object"),
            _ => None,
        }
    }

    /// Whether `value` says no more than leaving the field `name` out would. In ProtoJSON, null is "not set".
    pub(super) fn leaves_out(self, name: &str, value: &Value) -> bool {
        self.field(name).is_some_and(|field| match (field.presence, field.kind, value) {
            (Presence::Required, ..) => false,
            (_, _, Value::Null) => true,
            (Presence::Implicit, Text, Value::String(text)) => text.is_empty(),
            (Presence::Implicit, Flag, Value::Bool(flag)) => !flag,
            (Presence::Implicit, List(_), Value::Array(items)) => items.is_empty(),
            (Presence::Implicit, Map(_), Value::Object(entries)) => entries.is_empty(),
            _ => false,
        })
    }
}

const fn required(name: &'static str, kind: Kind) -> Field {
    Field { name, kind, presence: Presence::Required }
}

const fn explicit(name: &'static str, kind: Kind) -> Field {
    Field { name, kind, presence: Presence::Explicit }
}

const fn implicit(name: &'static str, kind: Kind) -> Field {
    Field { name, kind, presence: Presence::Implicit }
}

pub(super) const CARD: Kind = Message(&[
    required("name", Text),
    required("description", Text),
    required("supportedInterfaces", List(&INTERFACE)),
    explicit("provider", Message(&[required("url", Text), required("organization", Text)])),
    required("version", Text),
    explicit("documentationUrl", Text),
    required("capabilities", CAPABILITIES),
    implicit("securitySchemes", Map(&Message(SCHEME))),
    implicit("securityRequirements", List(&REQUIREMENT)),
    required("defaultInputModes", List(&Text)),
    required("defaultOutputModes", List(&Text)),
    required("skills", List(&SKILL)),
    implicit("signatures", List(&SIGNATURE)),
    explicit("iconUrl", Text),
]);

const INTERFACE: Kind = Message(&[
    required("url", Text),
    required("protocolBinding", Text),
    implicit("tenant", Text),
    required("protocolVersion", Text),
]);

const CAPABILITIES: Kind = Message(&[
    explicit("streaming", Flag),
    explicit("pushNotifications", Flag),
    implicit("extensions", List(&EXTENSION)),
    explicit("extendedAgentCard", Flag),
]);

const EXTENSION: Kind =
    Message(&[implicit("uri", Text), DESCRIPTION, implicit("required", Flag), explicit("params", Map(&Any))]);

const SKILL: Kind = Message(&[
    required("id", Text),
    required("name", Text),
    required("description", Text),
    required("tags", List(&Text)),
    implicit("examples", List(&Text)),
    implicit("inputModes", List(&Text)),
    implicit("outputModes", List(&Text)),
    implicit("securityRequirements", List(&REQUIREMENT)),
]);

const SIGNATURE: Kind =
    Message(&[required("protected", Text), required("signature", Text), explicit("header", Map(&Any))]);

pub(super) const REQUIREMENT: Kind = Message(&[implicit("schemes", Map(&Message(&[implicit("list", List(&Text))])))]);

/// A scheme has exactly one of these.
pub(super) const SCHEME: &[Field] = &[
    explicit("apiKeySecurityScheme", Message(&[DESCRIPTION, required("location", Text), required("name", Text)])),
    explicit(
        "httpAuthSecurityScheme",
        Message(&[DESCRIPTION, required("scheme", Text), implicit("bearerFormat", Text)]),
    ),
    explicit(
        "oauth2SecurityScheme",
        Message(&[DESCRIPTION, required("flows", FLOWS), implicit("oauth2MetadataUrl", Text)]),
    ),
    explicit("openIdConnectSecurityScheme", Message(&[DESCRIPTION, required("openIdConnectUrl", Text)])),
    explicit("mtlsSecurityScheme", Message(&[DESCRIPTION])),
];

const FLOWS: Kind = Message(&[
    explicit(
        "authorizationCode",
        Message(&[required("authorizationUrl", Text), TOKEN_URL, REFRESH_URL, SCOPES, implicit("pkceRequired", Flag)]),
    ),
    explicit("clientCredentials", Message(&[TOKEN_URL, REFRESH_URL, SCOPES])),
    explicit("implicit", Message(&[implicit("authorizationUrl", Text), REFRESH_URL, implicit("scopes", Map(&Text))])),
    explicit("password", Message(&[implicit("tokenUrl", Text), REFRESH_URL, implicit("scopes", Map(&Text))])),
    explicit("deviceCode", Message(&[required("deviceAuthorizationUrl", Text), TOKEN_URL, REFRESH_URL, SCOPES])),
]);

const DESCRIPTION: Field = implicit("description", Text);
const TOKEN_URL: Field = required("tokenUrl", Text);
const REFRESH_URL: Field = implicit("refreshUrl", Text);
const SCOPES: Field = required("scopes", Map(&Text));
