//! The user's real secrets. A target that prints its configuration must not put them in a report.

use hopcheck_core::ledger::Ledger;
use hopcheck_core::target::{Approval, TargetFile};
use serde_json::{Map, Value};
use url::Url;

/// Enters whatever is named like a secret in the environment, the command, the URL, the claims and the arguments.
pub(crate) fn enter_secrets(file: &TargetFile, ledger: &mut Ledger) {
    let inherited =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let hops = file.hops.values().flat_map(|hop| hop.env.clone());
    let headers = file.tenants.values().flat_map(|tenant| tenant.headers.clone());
    for (name, value) in inherited.chain(file.env.clone()).chain(hops).chain(headers) {
        enter_one(&name, &value, ledger);
    }
    let words = || file.command.iter().chain(file.hops.values().flat_map(|hop| &hop.command));
    for (previous, word) in std::iter::once("").chain(words().map(String::as_str)).zip(words()) {
        enter_one(if previous.starts_with('-') && !word.starts_with('-') { previous } else { "" }, word, ledger);
        word.split_once('=').inspect(|(name, value)| enter_one(name, value, ledger));
    }
    file.url.as_ref().inspect(|url| enter_one("", url.as_str(), ledger));
    file.operations.values().flat_map(|operation| &operation.resource).for_each(|uri| enter_one("", uri, ledger));
    enter_sign_in_secrets(file, ledger);
    let arguments = file.operations.values().flat_map(|operation| [&operation.arguments, &operation.alternatives]);
    let answers = file.operations.values().filter_map(|operation| match &operation.approval {
        Some(Approval::Form(answer)) => Some(answer),
        _ => None,
    });
    let tenants = file.tenants.values().flat_map(|tenant| [&tenant.arguments, &tenant.claims]);
    for members in arguments.chain(answers).chain(tenants).chain([&file.token.claims, &file.token.other_user]) {
        enter_members(members, ledger);
    }
}

fn enter_sign_in_secrets(file: &TargetFile, ledger: &mut Ledger) {
    let accounts = || [&file.accounts.user, &file.accounts.attacker].into_iter().flatten();
    let fields = accounts().flat_map(|account| &account.fields).chain(&file.login.fields);
    let named =
        fields.chain(&file.authorization.parameters).filter(|(name, _)| is_secret(name)).map(|(_, value)| value);
    let passwords = accounts().flat_map(|account| &account.password);
    let secrets = file.clients.values().flat_map(|client| &client.secret);
    for secret in passwords.chain(named).chain(secrets).chain(&file.authorization.registration_token) {
        ledger.record_password(secret);
    }
}

fn enter_members(members: &Map<String, Value>, ledger: &mut Ledger) {
    for (name, value) in members {
        value.as_str().inspect(|text| enter_one(name, text, ledger));
        value.as_object().inspect(|nested| enter_members(nested, ledger));
    }
}

fn enter_one(name: &str, value: &str, ledger: &mut Ledger) {
    if is_secret(name) {
        ledger.record_private(value);
    } else if let Ok(url) = Url::parse(value) {
        url.password().inspect(|password| ledger.record_private(password));
        url.query_pairs().filter(|(name, _)| is_secret(name)).for_each(|(_, value)| ledger.record_private(&value));
    }
}

fn is_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    ["secret", "password", "passwd", "passphrase"].iter().any(|word| name.contains(word))
        || ["token", "key", "credential", "credentials", "pass", "dsn"].iter().any(|word| name.ends_with(word))
}
