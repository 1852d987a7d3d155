//! The rules for the settings about delegation.

use std::collections::HashSet;

use super::{Mistake, launch, require};
use crate::check::{NAME_RULE, is_name};
use crate::target::{Nodes, SvidKind, TargetFile, placeholder};

/// The top-level keys that only a resource which takes our issuer's tokens can have.
pub(super) const KEYS: [&str; 11] = [
    "nodes",
    "dpop",
    "tenant-claim",
    "grant-claim",
    "approval-lifetime",
    "tenants",
    "delegation",
    "hops",
    "revocation",
    "workload",
    "audit",
];
const MOST_HOPS: usize = 16;

pub(super) fn settings(file: &TargetFile) -> Result<(), Mistake<'_>> {
    nodes(file)?;
    claims(file)?;
    tenants(file)?;
    hops(file)?;
    workload(file)?;
    let has_approvals = file.operations.values().any(|operation| operation.approval.is_some());
    require(
        file.approval_lifetime.is_none() || has_approvals,
        &["approval-lifetime"],
        "no operation has an `approval`",
    )?;
    let Some(audit) = &file.audit else { return Ok(()) };
    match &audit.file {
        Some(path) => placeholder::validate(path).map_err(|message| (vec!["audit", "file"], message)),
        None => {
            require(file.url.is_none(), &["audit"], "name the log's `file`: only a launched target's output is read")
        }
    }
}

fn nodes(file: &TargetFile) -> Result<(), Mistake<'_>> {
    let addresses = match &file.nodes {
        Nodes::Launched(count) => {
            let message = "list the addresses behind the `url`, as in [\"127.0.0.1:3001\", \"127.0.0.1:3002\"]";
            return require(*count == 1 || file.url.is_none(), &["nodes"], message);
        }
        Nodes::Listed(addresses) => addresses,
    };
    require(file.url.is_some(), &["nodes"], "give the number of copies of `command` to launch")?;
    for address in addresses {
        let is_whole = |(host, port): (&str, &str)| url::Host::parse(host).is_ok() && port.parse::<u16>().is_ok();
        require(address.rsplit_once(':').is_some_and(is_whole), &["nodes"], &format!("`{address}` is not HOST:PORT"))?;
    }
    require(HashSet::<_>::from_iter(addresses).len() == addresses.len(), &["nodes"], "an address is listed twice")
}

fn claims(file: &TargetFile) -> Result<(), Mistake<'_>> {
    const TAKEN: [&str; 10] = ["", "iss", "sub", "aud", "exp", "nbf", "iat", "jti", "cnf", "act"];
    for (key, claim) in [("tenant-claim", &file.tenant_claim), ("grant-claim", &file.grant_claim)] {
        let is_taken =
            claim.as_deref().is_some_and(|claim| TAKEN.contains(&claim) || claim == file.token.scope_claim());
        require(!is_taken, &[key], "expected the name of a claim that has no other use")?;
    }
    let are_apart = file.grant_claim.is_none() || file.grant_claim != file.tenant_claim;
    require(are_apart, &["grant-claim"], "this is the `tenant-claim` too")
}

fn tenants(file: &TargetFile) -> Result<(), Mistake<'_>> {
    let Some((first_name, first)) = file.tenants.first() else {
        return require(file.tenant_claim.is_none(), &["tenant-claim"], "list the tenants, each as `[tenants.NAME]`");
    };
    require(file.tenant_claim.is_some(), &["tenants"], "set `tenant-claim` too, above the file's first table")?;
    let message = "the first tenant is the default caller, so its path is the target's own `path` or `url`";
    require(first.path.is_none(), &["tenants", first_name, "path"], message)?;
    let own = file.tenants.iter().map(|(name, tenant)| serde_json::json!([name, tenant.arguments, tenant.headers]));
    let arguments = file
        .operations
        .values()
        .map(|operation| serde_json::json!([operation.arguments, operation.resource, operation.text]));
    let sent = String::from_iter(own.chain(arguments).map(|value| value.to_string()));
    for (name, tenant) in &file.tenants {
        let at = |key| ["tenants", name.as_str(), key];
        require(is_name(name), &at(""), NAME_RULE)?;
        let message = "the marker must be text that no request holds, or an error that quotes one would show it";
        require(!sent.contains(&tenant.marker), &at("marker"), message)?;
        let holders = file.tenants.values().filter(|other| other.marker.contains(&tenant.marker));
        require(holders.count() == 1, &at("marker"), "another tenant's marker holds this text too")?;
        require(
            tenant.path.as_ref().is_none_or(|path| path.starts_with('/')),
            &at("path"),
            "the path must start with `/`",
        )?;
        for header in tenant.headers.keys() {
            require(is_header(header), &["tenants", name, "headers", header], "this cannot be the name of a header")?;
        }
        let has_same_names = tenant.arguments.len() == first.arguments.len()
            && first.arguments.keys().all(|argument| tenant.arguments.contains_key(argument));
        require(has_same_names, &at("arguments"), &format!("name the same arguments as `{first_name}` does"))?;
    }
    for (name, operation) in &file.operations {
        for (argument, value) in &operation.arguments {
            let is_anothers = first.arguments.get(argument) != Some(value)
                && file.tenants.values().any(|tenant| tenant.arguments.get(argument) == Some(value));
            let message = format!("operations are written for the first tenant, `{first_name}`, and this is another's");
            require(!is_anothers, &["operations", name, "arguments", argument], &message)?;
        }
    }
    Ok(())
}

fn hops(file: &TargetFile) -> Result<(), Mistake<'_>> {
    require(file.hops.len() <= MOST_HOPS, &["hops"], &format!("a chain has at most {MOST_HOPS} hops"))?;
    let is_used = file.hops.is_empty() || file.operations.values().any(|operation| operation.calls_downstream);
    require(is_used, &["hops"], "no operation reaches them; give one `calls-downstream = true`")?;
    file.hops.iter().try_for_each(|(name, hop)| {
        require(is_name(name), &["hops", name], NAME_RULE)?;
        require(!hop.command.is_empty(), &["hops", name, "command"], "the command is empty")?;
        let is_path = hop.path.as_ref().is_none_or(|path| path.starts_with('/'));
        require(is_path, &["hops", name, "path"], "the path must start with `/`")?;
        launch(file, &["hops", name], &hop.command, &hop.env)
    })
}

fn workload(file: &TargetFile) -> Result<(), Mistake<'_>> {
    let Some(workload) = &file.workload else { return Ok(()) };
    if workload.svid == SvidKind::Jwt {
        let is_usable = is_header(&workload.header()) && workload.header() != "authorization";
        require(is_usable, &["workload", "header"], "expected the name of a header other than Authorization")?;
        return require(!workload.certificate_bound, &["workload", "certificate-bound"], "this needs svid = \"x509\"");
    }
    require(workload.header.is_none(), &["workload", "header"], "a certificate travels in no header")?;
    let has_tls = file.url.as_ref().map_or(file.tls, |url| url.scheme() == "https");
    require(has_tls, &["workload", "svid"], "a client certificate needs `tls = true`, or an https `url`")
}

fn is_header(name: &str) -> bool {
    name.is_ascii() && is_name(name)
}
