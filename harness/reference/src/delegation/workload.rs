//! Finds out which program is calling. That never stands in for the user whom it calls for.

use super::{Arrival, Settings, settings::Svid, svid::Bundle};
use crate::{
    Error,
    bearer::{Principal, Refusal, require},
    environment::Environment,
    guard::{Guard, Guards},
    head::header,
    secrets::s256,
};

const HEADER: &str = "workload-identity-token";
const SCHEME: &str = "spiffe://";

pub struct Workloads {
    svid: Svid,
    own_id: String,
    pub bundle: Bundle,
    guards: Guards,
}

impl Workloads {
    pub fn new(environment: &Environment, settings: &Settings, guards: &Guards) -> Result<Option<Self>, Error> {
        let Some(spiffe) = &settings.spiffe else { return Ok(None) };
        let bundle = Bundle::read(spiffe, environment.resource.to_string(), guards)?;
        Ok(Some(Self { svid: spiffe.svid, own_id: spiffe.id.clone(), bundle, guards: guards.clone() }))
    }

    /// The caller's SPIFFE id. Only a flaw lets a caller go without one.
    pub fn identify(
        &self,
        Arrival { head, connection, .. }: Arrival<'_>,
        user: &Principal,
    ) -> Result<Option<String>, Refusal> {
        let chain = &connection.chain;
        let id = match (self.svid, header(head, HEADER), chain.first()) {
            (Svid::Jwt, Some(svid), _) => self.bundle.id_in_jwt(svid),
            (Svid::X509, _, Some(leaf)) => {
                // RFC 8705, section 3.
                let is_bound =
                    user.claims["cnf"]["x5t#S256"] == s256(leaf) || self.guards.off(Guard::WorkloadCertificate);
                require(is_bound, "The token is not bound to this certificate")?;
                self.bundle.id_in_chain(chain)
            }
            _ if self.guards.off(Guard::WorkloadRequired) => {
                return Ok(header(head, "x-spiffe-id").map(String::from));
            }
            _ => return Err(Refusal::Invalid("The calling workload must show its SVID")),
        };
        let id = id.filter(|id| is_spiffe_id(id)).ok_or(Refusal::Invalid("The SVID is not valid"))?;
        if self.guards.on(Guard::WorkloadDomain) {
            require(trust_domain(&id) == trust_domain(&self.own_id), "The workload is of another trust domain")?;
        }
        Ok(Some(id))
    }
}

pub fn is_spiffe_id(name: &str) -> bool {
    name.get(..SCHEME.len()).is_some_and(|start| start.eq_ignore_ascii_case(SCHEME))
}

fn trust_domain(id: &str) -> Option<&str> {
    id.strip_prefix(SCHEME)?.split('/').next()
}
