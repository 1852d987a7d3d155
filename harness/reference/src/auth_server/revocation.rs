//! Ends a token at its client's wish (RFC 7009).

use axum::extract::State;

use super::{Shared, call::Call, clients::authenticate, failure::Failure, tokens::Kind};
use crate::Guard;

/// The token says which kind it is, so `token_type_hint` is not needed.
pub async fn revoke(State(server): Shared, call: Call) -> Result<(), Failure> {
    let guards = &server.guards;
    let caller = authenticate(&server, &call, Guard::AuthRevocationOwner).await?;
    let presented = call.get("token").ok_or(Failure::invalid_request("There is no token"))?;

    // Another client's token is answered like an unknown one, so that the answer tells nothing.
    let token = server.token(presented);
    let Some(token) =
        token.filter(|token| token.grant.client_id == caller.id || guards.off(Guard::AuthRevocationOwner))
    else {
        return Failure::invalid_request("The token is unknown").unless(guards.on(Guard::AuthRevocationUnknown));
    };
    if guards.on(Guard::AuthRevocationEffect) {
        token.spent.set();
        if token.kind == Kind::Refresh {
            token.grant.ended.set();
        }
    }
    Ok(())
}
