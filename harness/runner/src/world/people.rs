//! Who calls the target: the users, their tenants, and the workload that they call through.

use hopcheck_core::flow::delegation::workload::Svid;
use hopcheck_core::forge::{Token, svid};
use hopcheck_core::ledger::random_hex;
use hopcheck_core::target::{Approval, SvidKind, Tenant};
use hopcheck_core::transcript::{Headers, Party};
use hopcheck_core::wire::oauth::s256;
use serde_json::{Map, Value, json};

use super::{Pass, World};
use crate::credentials::Credentials;
use crate::party::{Proxy, now};

pub(crate) const USER: &str = "hopcheck-user";
pub(crate) const OTHER_USER: &str = "hopcheck-other-user";
pub(crate) const OTHER_CLIENT: &str = "hopcheck-other-client";

impl World<'_> {
    /// What the target file adds to the default caller's claims.
    fn declared_claims(&self) -> Map<String, Value> {
        let file = self.file;
        let mut claims = file.token.claims.clone();
        if let Some((claim, (name, tenant))) = file.tenant_claim.clone().zip(file.tenants.first()) {
            claims.insert(claim, json!(name));
            claims.extend(tenant.claims.clone());
        }
        claims.extend(file.grant_claim.clone().map(|claim| (claim, json!("hopcheck-grant"))));
        claims
    }

    /// The claims that say who the default caller is, and what its tokens are bound to.
    pub fn identity(&self) -> Map<String, Value> {
        let mut identity =
            Map::from_iter([("sub".to_owned(), json!(USER)), ("client_id".to_owned(), json!("hopcheck-client"))]);
        identity.extend(self.declared_claims());
        let key = self.file.dpop.then(|| ("jkt", self.holder.thumbprint()));
        let certificate = self.parties.caller_certificate.as_ref().filter(|_| self.file.binds_certificates());
        let certificate = certificate.map(|certificate| ("x5t#S256", s256(&certificate.cert[0])));
        if key.is_some() || certificate.is_some() {
            identity.insert("cnf".to_owned(), key.into_iter().chain(certificate).collect());
        }
        identity
    }

    /// The same pass, for another user of the same client.
    pub fn other_user(&self, mut pass: Pass) -> Pass {
        pass.grant.identity.insert("sub".to_owned(), json!(OTHER_USER));
        pass.grant.identity.extend(self.file.token.other_user.clone());
        pass
    }

    /// The same pass, for a user whom the target has never seen, unless it serves only those that it knows.
    /// Nothing that the target keeps for such a user can come from another trial.
    pub fn newcomer(&self, mut pass: Pass) -> Pass {
        let is_named = self.declared_claims().contains_key("sub") || self.file.token.other_user.contains_key("sub");
        if !is_named && !self.shuns_newcomers.get() {
            pass.grant.identity.insert("sub".to_owned(), json!(format!("{USER}-{}", random_hex(6))));
        }
        pass
    }

    /// The same pass, in the tenant `name`.
    pub fn in_tenant(&self, mut pass: Pass, name: &str) -> Pass {
        pass.grant.identity.extend(self.file.tenant_claim.clone().map(|claim| (claim, json!(name))));
        pass.grant.identity.extend(self.file.tenants[name].claims.clone());
        pass
    }

    /// A valid token that no other trial has.
    pub fn fresh_token(&self, pass: &Pass) -> Token {
        self.issue(self.draft(&pass.grant), pass.format, None)
    }

    /// Whose browser goes with these `credentials`.
    pub fn person(&self, credentials: &Credentials) -> Party {
        let is_another = credentials.subject.as_ref().is_some_and(|sub| *sub != self.identity()["sub"]);
        if is_another { Party::OtherUser } else { Party::User }
    }

    /// The caller's JWT-SVID, with any `fault` that a JWT can have.
    pub fn svid(&self, fault: Option<Svid>) -> Token {
        let text = self.forge().svid(fault.map_or(svid::CALLER, Svid::id), &self.identifier(), now(), fault);
        let token = Token { text, claims: Map::new() };
        self.conceal(&token);
        token
    }

    /// The headers of a caller in `tenant`. Its workload shows `svid`, or else a sound one, if it shows one in a header.
    pub fn passport_for(&self, tenant: Option<&Tenant>, svid: Option<String>) -> Headers {
        let routing = tenant.into_iter().flat_map(|tenant| &tenant.headers);
        let workload = self.file.workload.as_ref().filter(|workload| workload.svid == SvidKind::Jwt);
        let workload = workload.map(|workload| (workload.header(), svid.unwrap_or_else(|| self.svid(None).text)));
        Headers(routing.map(|(name, value)| (name.to_ascii_lowercase(), value.clone())).chain(workload).collect())
    }

    /// Lets a page that takes approvals sign its visitors in at our issuer.
    pub(super) fn prepare_sign_in(&self) {
        if self.file.operations.values().any(|operation| operation.approval == Some(Approval::Url)) {
            let settings =
                hopcheck_core::target::TokenSettings { claims: self.declared_claims(), ..self.file.token.clone() };
            self.parties.issuer.admit(Proxy { home: self.resource.clone(), audience: self.identifier(), settings });
        }
    }
}
