//! Why a trial ended early, in words for the user.

use std::io;

use reqwest::StatusCode;

pub type Result<T> = std::result::Result<T, Failure>;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The client will not go on. The reason is fixed text, so that a hostile party has no say in it.
    #[error("{0}")]
    Stopped(&'static str),
    #[error("the issuer refused: {error} {description}")]
    Issuer { error: String, description: String },
    #[error("the server refused: {0}")]
    Server(String),
    #[error("a request was answered with {0}")]
    Status(StatusCode),
    #[error("a request failed: {0}")]
    Request(#[from] reqwest::Error),
    #[error("an answer is malformed: {0}")]
    Json(#[from] serde_json::Error),
    #[error("a URL is malformed: {0}")]
    Url(#[from] url::ParseError),
    #[error("cannot use the state folder or a port: {0}")]
    System(#[from] io::Error),
}
