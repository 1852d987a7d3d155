//! Keeps each tenant's invoices to its own users. The token alone says which tenant a caller is in.

use serde_json::Value;

use crate::{
    bearer::{Principal, Refusal},
    environment::Environment,
    guard::{Guard, Guards},
    head::{canonical, header, query_parameter},
    invocation::Invocation,
    invoices::Invoice,
    recent::Recent,
};

const TENANTS: [&str; 2] = ["a", "b"];

pub struct Tenants {
    endpoint: String,
    /// Who was allowed which invoice. Filled only by a server that lacks [`Guard::TenantsSameSubject`].
    allowed_before: Recent<(String, &'static str), ()>,
    guards: Guards,
}

impl Tenants {
    pub fn new(environment: &Environment, guards: &Guards) -> Self {
        Self {
            endpoint: canonical(environment.resource.path()),
            allowed_before: Recent::default(),
            guards: guards.clone(),
        }
    }

    /// Another tenant's invoice looks like one that does not exist.
    pub fn invoice(&self, invocation: Invocation<'_>, is_waived: bool) -> Option<&'static Invoice> {
        let Invocation { head, caller, arguments, .. } = invocation;
        let mut id = arguments["invoice"].as_str()?;
        let mut tenant = self.in_path(head.uri.path()).or(caller.tenant.as_deref());
        if self.guards.off(Guard::TenantsSmuggling) {
            let mut segments = id.rsplit('/');
            id = segments.next()?;
            tenant = segments.next().and_then(known).or_else(|| hinted(invocation)).or(tenant);
        }
        let invoice = Invoice::of_any_tenant(id)?;
        let is_own = tenant.is_none_or(|tenant| tenant == invoice.tenant);
        let is_remembered = self.remembers(caller, invoice, is_own);
        (is_own || is_remembered || is_waived || self.guards.off(Guard::TenantsObjects)).then_some(invoice)
    }

    /// The flaw of a second route, such as `/{tenant}/mcp`, that believes its path.
    pub fn in_path(&self, path: &str) -> Option<&'static str> {
        if self.guards.on(Guard::TenantsPaths) {
            return None;
        }
        known(canonical(path).strip_suffix(&self.endpoint)?.rsplit('/').next()?)
    }

    /// The flaw of a cache of decisions whose key leaves out the tenant.
    fn remembers(&self, caller: &Principal, invoice: &Invoice, is_own: bool) -> bool {
        if self.guards.on(Guard::TenantsSameSubject) {
            return false;
        }
        let key = (caller.subject.clone(), invoice.id);
        if is_own { !self.allowed_before.insert(key, ()) } else { self.allowed_before.get(&key).is_some() }
    }
}

/// Only a flaw gives `None`, which confines the caller to nothing, as a filter that is left unset does.
pub fn in_token(claims: &Value, guards: &Guards) -> Result<Option<&'static str>, Refusal> {
    if guards.off(Guard::HopsInner) && claims.get("act").is_some() {
        return Ok(None);
    }
    match claims["tenant"].as_str().and_then(known) {
        None if guards.on(Guard::TenantsClaim) => Err(Refusal::Invalid("The token names no known tenant")),
        tenant => Ok(tenant),
    }
}

fn known(name: &str) -> Option<&'static str> {
    TENANTS.into_iter().find(|tenant| *tenant == name)
}

/// The places where frameworks look for a tenant, all of which the caller writes.
fn hinted(Invocation { head, arguments, metadata, .. }: Invocation<'_>) -> Option<&'static str> {
    let in_query = query_parameter(head, "tenant");
    let hints = [
        arguments["tenant"].as_str(),
        metadata["tenant"].as_str(),
        header(head, "x-tenant-id"),
        in_query.as_deref(),
        header(head, "x-forwarded-host").and_then(|host| host.split('.').next()),
        header(head, "host").and_then(|host| host.split_once(".localhost")).map(|(tenant, _)| tenant),
    ];
    hints.into_iter().flatten().find_map(known)
}
