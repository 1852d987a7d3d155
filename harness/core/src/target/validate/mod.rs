//! The rules of a target file that its types cannot express.

mod agent;
mod delegation;

use super::{Operation, TargetFile, placeholder};
use crate::Role;
use crate::catalog::Requirement;
use crate::check::is_name;
use crate::source::unknown;

/// What a client can send in any revision of MCP, and the two HTTP methods that carry no message.
const METHODS: [&str; 24] = [
    "GET",
    "DELETE",
    "initialize",
    "server/discover",
    "ping",
    "tools/list",
    "tools/call",
    "resources/list",
    "resources/templates/list",
    "resources/read",
    "resources/subscribe",
    "resources/unsubscribe",
    "prompts/list",
    "prompts/get",
    "completion/complete",
    "logging/setLevel",
    "subscriptions/listen",
    "tasks/get",
    "tasks/result",
    "tasks/cancel",
    "tasks/list",
    "notifications/initialized",
    "notifications/cancelled",
    "notifications/progress",
];

/// The keys that lead to the mistake, and what it is.
type Mistake<'a> = (Vec<&'a str>, String);

fn require<'a>(holds: bool, path: &[&'a str], message: &str) -> Result<(), Mistake<'a>> {
    if holds { Ok(()) } else { Err((path.to_vec(), message.to_owned())) }
}

/// Refuses the top-level keys that would have no effect on a target of this `role`.
pub(super) fn keys<'a>(role: Role, mut keys: impl Iterator<Item = &'a String>) -> Result<(), Mistake<'a>> {
    const SHARED: [&str; 8] =
        ["role", "command", "env", "tls", "implements", "baseline", "start-timeout", "reply-timeout"];
    const CLIENTS: [&str; 2] = ["resident", "defences"];
    keys.try_for_each(|key| {
        let applies = SHARED.contains(&key.as_str()) || CLIENTS.contains(&key.as_str()) == role.is_client();
        let applies = applies && !(role == Role::AuthServer && key == "issuer");
        let applies =
            applies && (role.is_resource() || !delegation::KEYS.contains(&key.as_str())) && agent::allows(role, key);
        require(applies, &[key], &format!("`{key}` does not apply to the role `{role}`"))
    })
}

pub(super) fn target(file: &TargetFile) -> Result<(), Mistake<'_>> {
    location(file)?;
    launch(file, &[], &file.command, &file.env)?;
    let rfcs: indexmap::IndexSet<&str> = Requirement::all().flat_map(Requirement::rfcs).collect();
    if let Some(rfc) = file.implements.iter().find(|rfc| !rfcs.contains(rfc.as_str())) {
        return Err((vec!["implements"], unknown("RFC", rfc, rfcs)));
    }
    if let Some(method) = file.public_methods.iter().find(|method| !METHODS.contains(&method.as_str())) {
        return Err((vec!["public-methods"], unknown("method", method, METHODS)));
    }
    let open = file.issuer.listen.is_some_and(|address| address.ip().is_unspecified());
    require(
        !open || file.issuer.host.is_some(),
        &["issuer", "listen"],
        "set `host` too: the name by which the target reaches this machine",
    )?;
    let is_host = file.issuer.host.as_ref().is_none_or(|host| url::Host::parse(host).is_ok());
    require(is_host, &["issuer", "host"], "expected a host name or an address, with no scheme or port")?;
    if let Some(foreign) = file.defences.iter().find(|defence| defence.role() != file.role) {
        return Err((vec!["defences"], format!("`{foreign}` is a defence of the role `{}`", foreign.role())));
    }
    token(file)?;
    authorization(file)?;
    delegation::settings(file)?;
    agent::settings(file)?;
    if let Some((name, _)) = file.operations.first().filter(|(_, first)| first.handle.is_some()) {
        return Err((
            vec!["operations", name, "handle"],
            "the first operation cannot need a handle; list another before it".to_owned(),
        ));
    }
    let needs_scope =
        file.token.scopes.is_some() || file.default_operation().is_some_and(|first| !first.scope.is_empty());
    require(
        !(file.public && needs_scope),
        &["public"],
        "a public server needs no `token.scopes`, and no `scope` for its first operation",
    )?;
    file.operations.iter().try_for_each(|(name, declared)| operation(file, name, declared))
}

/// The `command` and `env` of the table at `table`.
fn launch<'a>(
    file: &TargetFile,
    table: &[&'a str],
    command: &'a [String],
    env: &'a indexmap::IndexMap<String, String>,
) -> Result<(), Mistake<'a>> {
    let variable = |name: &'a str| [table, &["env", name]].concat();
    for (name, value) in env {
        let is_usable = !name.is_empty() && !name.contains(['=', '\0']);
        require(is_usable, &variable(name), "this cannot be the name of a variable")?;
        placeholder::validate(value).map_err(|message| (variable(name), message))?;
    }
    let in_command = command.iter().map(|word| ([table, &["command"]].concat(), word));
    for (path, text) in in_command.chain(env.iter().map(|(name, text)| (variable(name), text))) {
        for variable in placeholder::variables(text) {
            let (word, role) = (variable.placeholder(), file.role);
            require(variable.is_for(role), &path, &format!("the role `{role}` is not given `{{{word}}}`"))?;
            let has_value = file.workload.is_some() || !variable.is_about_workloads();
            require(has_value, &path, &format!("`{{{word}}}` needs a `[workload]` table"))?;
            let message =
                format!("`{{{word}}}` changes with each trial, so a resident client finds it in each line's `env`");
            require(!(file.resident && path == ["command"] && variable.is_per_trial()), &path, &message)?;
        }
    }
    Ok(())
}

fn location(file: &TargetFile) -> Result<(), Mistake<'_>> {
    let Some(url) = &file.url else {
        let message = match file.role {
            role if role.is_client() => "give a `command` that launches the client",
            _ => "give a `command` that launches the target, or the `url` at which it is running",
        };
        require(!file.command.is_empty(), &["role"], message)?;
        let is_path = file.path.as_ref().is_none_or(|path| path.starts_with('/'));
        return require(is_path, &["path"], "the path must start with `/`");
    };
    require(file.command.is_empty(), &["url"], "give `command` or `url`, not both")?;
    require(matches!(url.scheme(), "http" | "https"), &["url"], "the URL must start with http:// or https://")?;
    let is_bare = url.username().is_empty() && url.password().is_none();
    require(
        is_bare,
        &["url"],
        "the URL cannot hold a user name or password, since hopcheck sets Authorization itself",
    )?;
    let launch_only = [
        ("path", file.path.is_some()),
        ("tls", file.tls),
        ("env", !file.env.is_empty()),
        ("hops", !file.hops.is_empty()),
        ("start-timeout", file.start_timeout.is_some()),
    ];
    launch_only.into_iter().try_for_each(|(key, is_set)| {
        require(!is_set, &[key], &format!("`{key}` applies only to a launched `command`"))
    })
}

fn token(file: &TargetFile) -> Result<(), Mistake<'_>> {
    let token = &file.token;
    let users = [(vec!["token", "claims"], &token.claims), (vec!["token", "other-user"], &token.other_user)];
    let tenants = file.tenants.iter().map(|(name, tenant)| (vec!["tenants", name, "claims"], &tenant.claims));
    for (table, claims) in users.into_iter().chain(tenants) {
        for name in claims.keys() {
            let advice = match name.as_str() {
                "aud" => "set `token.audience` instead",
                name if name == token.scope_claim() => "set `token.scopes` instead",
                name if [&file.tenant_claim, &file.grant_claim].into_iter().flatten().any(|claim| claim == name) => {
                    "leave it out"
                }
                "iss" | "exp" | "nbf" | "iat" | "jti" => "leave it out",
                _ => continue,
            };
            return Err(([&table[..], &[name]].concat(), format!("scenarios change `{name}` themselves; {advice}")));
        }
    }
    let is_other = token.other_user.get("sub").is_none_or(|sub| Some(sub) != token.claims.get("sub"));
    require(is_other, &["token", "other-user", "sub"], "the second user needs a `sub` of their own")?;
    require(
        token.audience.as_ref().is_none_or(|audience| !audience.is_empty()),
        &["token", "audience"],
        "the audience is empty",
    )?;
    let are_single = token.scopes.iter().flatten().all(|scope| scope.split_whitespace().count() == 1);
    require(are_single, &["token", "scopes"], "give each scope as a string of its own")
}

fn authorization(file: &TargetFile) -> Result<(), Mistake<'_>> {
    const OURS: [&str; 6] =
        ["client_id", "redirect_uri", "response_type", "state", "code_challenge", "code_challenge_method"];
    let settings = &file.authorization;
    let are_single = settings.scopes.iter().flatten().all(|scope| scope.split_whitespace().count() == 1);
    require(are_single, &["authorization", "scopes"], "give each scope as a string of its own")?;
    let is_url = settings.resource.as_ref().is_none_or(|resource| url::Url::parse(resource).is_ok());
    require(is_url, &["authorization", "resource"], "expected an absolute URI")?;
    for name in settings.parameters.keys() {
        let advice = match name.as_str() {
            "scope" => "set `authorization.scopes` instead",
            "resource" => "set `authorization.resource` instead",
            name if OURS.contains(&name) => "leave it out",
            _ => continue,
        };
        return Err((
            vec!["authorization", "parameters", name],
            format!("scenarios change `{name}` themselves; {advice}"),
        ));
    }
    let [user, attacker] =
        [&file.accounts.user, &file.accounts.attacker].map(|account| account.as_ref()?.username.as_ref());
    require(
        user.is_none() || user != attacker,
        &["accounts", "attacker", "username"],
        "the attacker needs an account of their own",
    )?;
    file.clients.iter().try_for_each(|(name, client)| {
        require(!client.id.is_empty(), &["clients", name, "id"], "the id is empty")?;
        require(
            client.secret.as_deref() != Some(""),
            &["clients", name, "secret"],
            "leave `secret` out for a public client",
        )?;
        require(client.has_absolute_redirect(), &["clients", name, "redirect-uri"], "expected an absolute URI")
    })
}

fn operation<'a>(file: &'a TargetFile, name: &'a str, operation: &'a Operation) -> Result<(), Mistake<'a>> {
    let at = |key| ["operations", name, key];
    require(is_name(name), &at(""), "an operation's name may hold only letters, digits, `-`, `_` and `.`")?;
    agent::operation(file.role, name, operation)?;
    let kinds =
        [&operation.tool, &operation.resource, &operation.prompt, &operation.text].into_iter().flatten().count();
    require(kinds == 1, &at(""), "an operation needs exactly one of `tool`, `resource` and `prompt`")?;
    let takes_arguments = operation.resource.is_none() || operation.arguments.is_empty() && operation.handle.is_none();
    require(takes_arguments, &at("resource"), "reading a resource takes no `arguments` or `handle`")?;
    if let Some(marker) = &operation.marker {
        let sent = serde_json::json!([
            operation.arguments,
            operation.tool,
            operation.resource,
            operation.prompt,
            operation.text
        ]);
        let message =
            "the marker must be text that the request does not hold, or an error that quotes the request would show it";
        require(!sent.to_string().contains(marker.as_str()), &at("marker"), message)?;
    }
    require(operation.approval.is_some() || !operation.single_use, &at("single-use"), "this needs an `approval`")?;
    for (argument, value) in &operation.alternatives {
        let (place, names) = (["operations", name, "alternatives", argument], operation.arguments.keys());
        let usual = operation.arguments.get(argument);
        require(usual.is_some(), &place, &unknown("argument", argument, names.map(String::as_str)))?;
        require(usual != Some(value), &place, "this is the value in `arguments`; give another")?;
    }
    let Some(handle) = &operation.handle else { return Ok(()) };
    let at = |key| ["operations", name, "handle", key];
    let names = || file.operations.keys().map(String::as_str);
    let source = file
        .operations
        .get(&handle.from)
        .ok_or_else(|| (at("from").to_vec(), unknown("operation", &handle.from, names())))?;
    require(source.handle.is_none(), &at("from"), "the operation that returns a handle cannot need one itself")?;
    require(
        handle.pointer.starts_with('/'),
        &at("pointer"),
        "expected a JSON Pointer, such as \"/structuredContent/id\"",
    )
}
