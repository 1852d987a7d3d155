//! Why an operation was not carried out, and the code that each binding has for it (sections 3.3.2 and 5.4).

use axum::http::{HeaderMap, StatusCode};
use serde_json::{Value, json};

pub const ERROR_INFO: &str = "type.googleapis.com/google.rpc.ErrorInfo";
pub const DOMAIN: &str = "a2a-protocol.org";

pub struct Failure {
    pub kind: Kind,
    pub message: String,
    /// A challenge, and what goes with it.
    pub headers: Box<HeaderMap>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Unauthenticated,
    Forbidden,
    Unavailable,
    TooLarge,
    Unparsable,
    InvalidRequest,
    UnknownMethod,
    InvalidParams,
    TaskNotFound,
    TaskNotCancelable,
    PushNotSupported,
    UnsupportedOperation,
    ContentTypeNotSupported,
    ExtensionRequired,
    VersionNotSupported,
}

/// A `google.rpc.Code`, and the HTTP status that stands for it.
#[derive(Clone, Copy)]
pub struct Code {
    pub number: i32,
    pub name: &'static str,
    pub status: StatusCode,
}

impl Kind {
    pub fn because(self, message: impl Into<String>) -> Failure {
        Failure { kind: self, message: message.into(), headers: Box::default() }
    }

    pub fn code(self) -> Code {
        let (number, name, status) = match self {
            Self::Unauthenticated => (16, "UNAUTHENTICATED", StatusCode::UNAUTHORIZED),
            Self::Forbidden => (7, "PERMISSION_DENIED", StatusCode::FORBIDDEN),
            Self::Unavailable => (14, "UNAVAILABLE", StatusCode::SERVICE_UNAVAILABLE),
            Self::TooLarge => (8, "RESOURCE_EXHAUSTED", StatusCode::PAYLOAD_TOO_LARGE),
            Self::UnknownMethod => (12, "UNIMPLEMENTED", StatusCode::NOT_FOUND),
            Self::TaskNotFound => (5, "NOT_FOUND", StatusCode::NOT_FOUND),
            Self::Unparsable | Self::InvalidRequest | Self::InvalidParams | Self::ContentTypeNotSupported => {
                (3, "INVALID_ARGUMENT", StatusCode::BAD_REQUEST)
            }
            Self::TaskNotCancelable
            | Self::PushNotSupported
            | Self::UnsupportedOperation
            | Self::ExtensionRequired
            | Self::VersionNotSupported => (9, "FAILED_PRECONDITION", StatusCode::BAD_REQUEST),
        };
        Code { number, name, status }
    }

    /// `None` for a refusal at the door, which JSON-RPC leaves to the HTTP status.
    pub fn jsonrpc_code(self) -> Option<i32> {
        Some(match self {
            Self::Unauthenticated | Self::Forbidden | Self::Unavailable | Self::TooLarge => return None,
            Self::Unparsable => -32700,
            Self::InvalidRequest => -32600,
            Self::UnknownMethod => -32601,
            Self::InvalidParams => -32602,
            Self::TaskNotFound => -32001,
            Self::TaskNotCancelable => -32002,
            Self::PushNotSupported => -32003,
            Self::UnsupportedOperation => -32004,
            Self::ContentTypeNotSupported => -32005,
            Self::ExtensionRequired => -32008,
            Self::VersionNotSupported => -32009,
        })
    }

    /// Only the errors that A2A itself defines have one.
    pub fn reason(self) -> Option<&'static str> {
        Some(match self {
            Self::TaskNotFound => "TASK_NOT_FOUND",
            Self::TaskNotCancelable => "TASK_NOT_CANCELABLE",
            Self::PushNotSupported => "PUSH_NOTIFICATION_NOT_SUPPORTED",
            Self::UnsupportedOperation => "UNSUPPORTED_OPERATION",
            Self::ContentTypeNotSupported => "CONTENT_TYPE_NOT_SUPPORTED",
            Self::ExtensionRequired => "EXTENSION_SUPPORT_REQUIRED",
            Self::VersionNotSupported => "VERSION_NOT_SUPPORTED",
            _ => return None,
        })
    }

    /// The details of an error in either JSON binding.
    pub fn details(self) -> Vec<Value> {
        Vec::from_iter(self.reason().map(|reason| json!({ "@type": ERROR_INFO, "reason": reason, "domain": DOMAIN })))
    }
}

impl Failure {
    pub fn invalid(message: impl Into<String>) -> Self {
        Kind::InvalidParams.because(message)
    }

    pub fn unknown_method() -> Self {
        Kind::UnknownMethod.because("There is no such operation")
    }

    pub fn unless(self, condition: bool) -> Result<(), Self> {
        if condition { Ok(()) } else { Err(self) }
    }
}
