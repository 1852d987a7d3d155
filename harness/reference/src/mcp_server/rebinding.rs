//! Keeps web pages out, including those whose name was rebound to this machine.

use axum::http::{
    HeaderMap, HeaderValue, StatusCode,
    header::{HOST, ORIGIN},
};
use url::Position;

use super::jsonrpc::Rejection;
use crate::{
    environment::Environment,
    guard::{Guard, Guards},
};

/// The names that this server has.
pub struct Names {
    hosts: [String; 3],
    origins: [String; 3],
}

impl Names {
    pub fn new(Environment { resource, listening, .. }: &Environment) -> Self {
        let port = listening.port;
        let public = resource[Position::BeforeHost..Position::AfterPort].to_owned();
        let hosts = [public, format!("127.0.0.1:{port}"), format!("localhost:{port}")];
        Self { origins: hosts.each_ref().map(|host| format!("{}://{host}", resource.scheme())), hosts }
    }

    pub fn check(&self, headers: &HeaderMap, guards: &Guards) -> Result<(), Rejection> {
        // Only browsers send an Origin, so a request without one is fine.
        let is_own_origin = headers.get_all(ORIGIN).iter().all(|origin| is_among(origin, &self.origins));
        if guards.on(Guard::TransportOrigin) && !is_own_origin {
            let status =
                if guards.on(Guard::TransportOriginStatus) { StatusCode::FORBIDDEN } else { StatusCode::BAD_REQUEST };
            return Err(Rejection::new(status, "This origin is not allowed"));
        }
        let is_own_host = headers.get(HOST).is_some_and(|host| is_among(host, &self.hosts));
        if guards.on(Guard::TransportHost) && !is_own_host {
            return Err(Rejection::new(StatusCode::MISDIRECTED_REQUEST, "This server has another name"));
        }
        Ok(())
    }
}

fn is_among(header: &HeaderValue, names: &[String]) -> bool {
    names.iter().any(|name| name.as_bytes().eq_ignore_ascii_case(header.as_bytes()))
}
