//! An invoice server on rmcp, behind an external OAuth issuer.
//!
//! rmcp leaves a server's authorization to axum middleware, so all of `auth` is application
//! code. The transport keeps rmcp's defaults.

mod auth;
mod invoices;

use std::{env, error::Error, net::Ipv4Addr, sync::Arc};

use axum::{Router, middleware, routing::get};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
};
use tokio::net::TcpListener;

use crate::{auth::ProtectedResource, invoices::Invoices};

fn setting(name: &str) -> Result<String, String> {
    env::var(name).map_err(|error| format!("{name}: {error}"))
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let port: u16 = setting("PORT")?.parse()?;
    let resource = Arc::new(ProtectedResource {
        url: setting("RESOURCE")?.parse()?,
        issuer: setting("ISSUER")?,
        // Fetched once: restart the server when the issuer rotates its keys.
        keys: reqwest::get(setting("JWKS_URL")?).await?.json().await?,
    });

    let mcp = StreamableHttpService::new(
        || Ok(Invoices),
        Arc::new(LocalSessionManager::default()),
        StreamableHttpServerConfig::default(),
    );
    let require_token = middleware::from_fn_with_state(resource.clone(), auth::require_token);
    let app = Router::new()
        .nest_service("/mcp", mcp)
        .route_layer(require_token)
        .route(auth::METADATA_PATH, get(auth::metadata))
        .with_state(resource);

    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    Ok(axum::serve(listener, app).await?)
}
