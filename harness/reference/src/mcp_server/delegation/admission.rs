//! What a request needs besides a token that verifies.

use super::Delegation;
use crate::{
    Guard,
    bearer::{Principal, Refusal},
    delegation::Arrival,
    mcp_server::request::Request,
};

impl Delegation {
    /// `user` is whom `token` stands for.
    pub async fn admit(&self, request: &Request, token: &str, user: Principal) -> Result<Principal, Refusal> {
        let arrival = Arrival { origin: &self.origin, head: &request.head, connection: &request.connection };
        let user = self.hop.vet(arrival, token, user).await?;

        let was_checked_when_asked =
            self.guards.off(Guard::RevocationApproval) && self.approvals.is_answered_in(request);
        if !was_checked_when_asked {
            self.hop.revocations.check(token).await?;
        }
        Ok(user)
    }

    /// Whom a flawed server takes a refused caller for. With every guard on, that is nobody.
    pub fn stand_in(&self, request: &Request, token: Option<&str>) -> Option<Principal> {
        self.approvals.asker(request).or_else(|| self.hop.stand_in(token?))
    }
}
