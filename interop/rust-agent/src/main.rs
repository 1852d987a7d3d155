//! An echo agent on the official Rust crates, behind an external OAuth issuer.
//!
//! It serves JSON-RPC, HTTP+JSON and gRPC for A2A 1.0; the SDK has no mode for 0.3. The SDK takes
//! no user and its stores know no owner, so any caller with a valid token can reach every task.

mod auth;
mod card;
mod echo;

use std::{
    env,
    error::Error,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
};

use a2a_grpc::GrpcHandler;
use a2a_pb::proto::a2a_service_server::A2aServiceServer;
use a2a_server::{
    DefaultRequestHandler, HttpPushSender, HttpPushSenderConfig, InMemoryPushConfigStore, InMemoryTaskStore,
    StaticAgentCard, agent_card::agent_card_router, jsonrpc::jsonrpc_router, rest::rest_router,
};
use axum::{Router, middleware};
use futures::TryFutureExt;
use tokio::net::TcpListener;
use tonic::transport::{Server, server::TcpIncoming};

use crate::{auth::Verifier, echo::Echo};

fn setting(name: &str) -> Result<String, String> {
    env::var(name).map_err(|error| format!("{name}: {error}"))
}

fn address(port_setting: &str) -> Result<SocketAddr, Box<dyn Error>> {
    Ok((Ipv4Addr::LOCALHOST, setting(port_setting)?.parse()?).into())
}

/// The SDK calls no webhook on a loopback or private address, unless `LOOPBACK_WEBHOOKS=1` turns its guard off.
fn push_sender() -> HttpPushSender {
    let unguarded = setting("LOOPBACK_WEBHOOKS").is_ok_and(|value| value == "1");
    HttpPushSender::new(unguarded.then(|| HttpPushSenderConfig { validate_urls: false, ..Default::default() }))
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let resource = setting("RESOURCE")?;
    let grpc_address = address("GRPC_PORT")?;
    // Fetched once: restart the agent when the issuer rotates its keys.
    let keys = reqwest::get(setting("JWKS_URL")?).await?.json().await?;
    let verifier = Arc::new(Verifier::new(keys, &setting("ISSUER")?, &resource));

    let card = card::public(&resource, grpc_address);
    let handler = Arc::new(
        DefaultRequestHandler::new(Echo, InMemoryTaskStore::new())
            .with_capabilities(card.capabilities.clone())
            .with_extended_agent_card(card::extended(card.clone()))
            .with_push_notifications(InMemoryPushConfigStore::new(), push_sender()),
    );

    let app = Router::new()
        .nest("/a2a/jsonrpc", jsonrpc_router(handler.clone()))
        .nest("/a2a/rest", rest_router(handler.clone()))
        .route_layer(middleware::from_fn_with_state(verifier.clone(), auth::require_token))
        .merge(agent_card_router(Arc::new(StaticAgentCard::new(card))));
    let service = A2aServiceServer::with_interceptor(GrpcHandler::new(handler), auth::interceptor(verifier));

    // gRPC listens first, so that it is there for whoever has read the card.
    let incoming = TcpIncoming::bind(grpc_address)?.with_nodelay(Some(true));
    let grpc = Server::builder().serve_with_incoming(service, incoming);
    let http = axum::serve(TcpListener::bind(address("PORT")?).await?, app).into_future();
    tokio::try_join!(grpc.err_into::<Box<dyn Error>>(), http.err_into())?;
    Ok(())
}
