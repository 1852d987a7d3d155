//! What a request needs besides a token that verifies.

use super::{Delegation, workload::is_spiffe_id};
use crate::{
    Guard,
    bearer::{Principal, Refusal, require},
    mcp_server::request::Request,
};

impl Delegation {
    /// `user` is whom `token` stands for. The issuer is asked last, so that a stolen token costs it nothing.
    pub async fn admit(&self, request: &Request, token: &str, mut user: Principal) -> Result<Principal, Refusal> {
        if self.guards.off(Guard::AuditOutput) {
            eprintln!("{} {} token={token}", request.head.method, request.head.uri.path());
        }
        if let Some(workloads) = &self.workloads {
            user.workload = workloads.identify(request, &user)?;
        }
        if self.guards.on(Guard::WorkloadAlone) {
            require(!is_spiffe_id(&user.subject), "The token is a workload's, and not a user's")?;
        }
        if let Some(proofs) = &self.proofs {
            proofs.check(request, token, &user.claims).await?;
        }
        user.tenant = self.tenants.in_token(&user.claims)?;
        self.actors.check(&user.claims)?;

        let was_checked_when_asked =
            self.guards.off(Guard::RevocationApproval) && self.approvals.is_answered_in(request);
        if !was_checked_when_asked {
            self.revocations.check(token).await?;
        }
        Ok(Principal { token: Some(token.into()), ..user })
    }

    /// Whom a flawed server takes a refused caller for. With every guard on, that is nobody.
    pub fn stand_in(&self, request: &Request, token: Option<&str>) -> Option<Principal> {
        let workload = || {
            let workloads = self.workloads.as_ref().filter(|_| self.guards.off(Guard::WorkloadAlone))?;
            Some(Principal::unchecked(&workloads.bundle.id_in_jwt(token?)?))
        };
        self.approvals.asker(request).or_else(workload)
    }
}
