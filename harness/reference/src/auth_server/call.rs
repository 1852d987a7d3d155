//! A request as OAuth reads it: its headers, and the parameters in its query or its form.

use axum::{
    body::Bytes,
    extract::{FromRequest, Request, rejection::BytesRejection},
    http::{HeaderMap, Method, header::AsHeaderName},
};
use url::form_urlencoded;

use super::failure::Failure;

/// The only parameters that may come more than once (RFC 8707 and RFC 8693).
const REPEATABLE: [&str; 2] = ["resource", "audience"];

pub struct Call {
    pub headers: HeaderMap,
    /// Without the empty ones, which count as absent (RFC 6749, section 3.1).
    parameters: Vec<(String, String)>,
}

impl<S: Send + Sync> FromRequest<S> for Call {
    type Rejection = BytesRejection;

    async fn from_request(request: Request, state: &S) -> Result<Self, BytesRejection> {
        let headers = request.headers().clone();
        let encoded = match *request.method() {
            Method::POST => Bytes::from_request(request, state).await?,
            _ => request.uri().query().unwrap_or_default().to_owned().into(),
        };
        let parameters = form_urlencoded::parse(&encoded).into_owned().filter(|(_, value)| !value.is_empty());
        Ok(Self { headers, parameters: parameters.collect() })
    }
}

impl Call {
    pub fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn get(&self, name: &'static str) -> Option<&str> {
        self.all(name).next()
    }

    pub fn owned(&self, name: &'static str) -> Option<String> {
        self.get(name).map(String::from)
    }

    pub fn all(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.parameters.iter().filter(move |(other, _)| other == name).map(|(_, value)| value.as_str())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.parameters.iter().map(|(name, _)| name.as_str())
    }

    /// Of a parameter that comes twice, one reader might check the first and another use the second.
    pub fn require_unambiguous(&self) -> Result<(), Failure> {
        let mut seen = std::collections::HashSet::new();
        let is_unambiguous = self.names().all(|name| seen.insert(name) || REPEATABLE.contains(&name));
        Failure::invalid_request("A parameter is repeated").unless(is_unambiguous)
    }
}
