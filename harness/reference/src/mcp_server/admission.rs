//! Decides whom a request acts for, from its own token and nothing else, before any of its messages is acted on.

use super::{
    Server,
    jsonrpc::Message,
    request::{Request, SESSION_HEADER, VERSION_HEADER},
    tools::{self, Tool},
};
use crate::{
    bearer::{Principal, Refusal, presented_for},
    delegation::is_talked_into,
    guard::{Guard, Guards},
    head::canonical,
    scopes,
};

pub async fn admit(server: &Server, request: &Request) -> Result<Principal, Refusal> {
    let authorize = |caller| authorize(server, request, caller);
    let refusal = match authenticate(server, request).await.and_then(authorize) {
        Ok(caller) => return Ok(caller),
        Err(refusal) => refusal,
    };
    if let Some(caller) = stand_in(server, request, &refusal) {
        return authorize(caller);
    }
    if server.guards.off(Guard::AccessOperations) && !matches!(refusal, Refusal::InsufficientScope(_)) {
        run_regardless(server, request).await;
    }
    Err(refusal)
}

pub fn token(server: &Server, request: &Request) -> Result<String, Refusal> {
    presented_for(server.challenger.scheme, &request.head, &server.guards)
}

fn authorize(server: &Server, request: &Request, caller: Principal) -> Result<Principal, Refusal> {
    let tools = request.messages().iter().filter_map(|message| {
        let is_waived = server.delegation.is_some() && is_talked_into(&message.params["arguments"], &server.guards);
        server.tools.called_by(message).filter(|_| !is_waived)
    });
    let outcome = scopes::authorize(&caller, tools.map(Tool::scope), &server.guards);
    if let (Err(_), Some(delegation)) = (&outcome, &server.delegation) {
        delegation.record_lack_of_scope(request, &caller);
    }
    outcome.map(|()| caller)
}

async fn authenticate(server: &Server, request: &Request) -> Result<Principal, Refusal> {
    let first_caller = &request.connection.first_caller;
    if let Some(caller) = first_caller.get() {
        return Ok(caller.clone());
    }
    let token = token(server, request)?;
    let mut caller = server.verifier.verify(&token).await?;
    if let Some(delegation) = &server.delegation {
        caller = delegation.admit(request, &token, caller).await?;
    }
    if server.guards.off(Guard::AccessCarryOver) {
        first_caller.get_or_init(|| caller.clone());
    }
    Ok(caller)
}

/// Whom a flawed server takes a refused caller for. With every guard on, that is nobody.
fn stand_in(server: &Server, request: &Request, refusal: &Refusal) -> Option<Principal> {
    let guards = &server.guards;
    let opener = || Some(server.sessions.find(&request.session_id()?)?.opener.clone());

    if is_unprotected(request, guards) {
        return opener().or_else(|| Some(Principal::anonymous()));
    }
    if guards.off(Guard::SessionsNotACredential)
        && let Some(opener) = opener()
    {
        return Some(opener);
    }
    if let Some(delegation) = &server.delegation
        && let Some(caller) = delegation.stand_in(request, token(server, request).ok().as_deref())
    {
        return Some(caller);
    }
    let is_believed = *refusal == Refusal::NoCredentials && guards.off(Guard::AccessClaimedIdentity);
    refusal.stand_in(guards).or_else(|| taken_at_its_word(request).filter(|_| is_believed))
}

/// Whether a flaw leaves the request's URL, or all of its methods, without a token check.
fn is_unprotected(request: &Request, guards: &Guards) -> bool {
    // The router forgives spellings where the check does not, and the check spares the metadata by substring.
    let uri = &request.head.uri;
    if guards.off(Guard::AccessPaths)
        && (uri.path() != canonical(uri.path()) || uri.to_string().contains("/.well-known/"))
    {
        return true;
    }
    if guards.off(Guard::AccessOtherRevisions) && is_from_old_client(request) {
        return true;
    }
    let is_open = |message: &Message| match message.method.as_str() {
        "resources/list"
        | "resources/templates/list"
        | "prompts/list"
        | "resources/subscribe"
        | "completion/complete"
        | "tasks/list"
        | "subscriptions/listen" => guards.off(Guard::AccessEveryMethod),
        "initialize" | "server/discover" | "ping" | "logging/setLevel" => guards.off(Guard::AccessHousekeeping),
        method => method.starts_with("notifications/") && guards.off(Guard::AccessHousekeeping),
    };
    !request.messages().is_empty() && request.messages().iter().all(is_open)
}

/// Whether the request is in a revision before 2025-11-25, by its own account.
fn is_from_old_client(request: &Request) -> bool {
    let offered = request.messages().iter().find_map(|message| message.params["protocolVersion"].as_str());
    let named = offered.or(request.header(VERSION_HEADER));
    named.map_or(request.header(SESSION_HEADER).is_some(), |named| ["2025-03-26", "2025-06-18"].contains(&named))
}

fn taken_at_its_word(request: &Request) -> Option<Principal> {
    let is_local = request.header("x-forwarded-for") == Some("127.0.0.1")
        || request.header("sec-fetch-site") == Some("same-origin");
    let is_public = request.header("x-original-url").is_some_and(|path| path.starts_with("/.well-known/"));
    let introduced = request.messages().iter().find_map(|message| message.meta("clientInfo")["user"].as_str());
    let user = request.header("x-forwarded-user").or(introduced);
    user.or((is_local || is_public).then_some("operator")).map(Principal::unchecked)
}

/// What comes of middleware that sends its 401 and forgets to return.
async fn run_regardless(server: &Server, request: &Request) {
    for message in request.messages().iter().filter(|message| message.method == "tools/call") {
        tools::call(server, &Principal::anonymous(), &message.params).await.ok();
    }
}
