//! Placeholders such as `{issuer}`, which stand for the variables that a launched target is given.

use crate::Role;
use crate::source::{keywords, unknown};

keywords! {
    /// A variable of the launch contract. Its placeholder is its name in lower case.
    pub enum Variable {
        /// Where to listen.
        Port = "PORT",
        /// Where an agent listens for gRPC.
        GrpcPort = "GRPC_PORT",
        /// The target's own identifier.
        Resource = "RESOURCE",
        /// Our authorization server.
        Issuer = "ISSUER",
        /// Its key set.
        JwksUrl = "JWKS_URL",
        /// Its introspection endpoint.
        IntrospectionUrl = "INTROSPECTION_URL",
        /// The target's client there.
        ClientId = "CLIENT_ID",
        /// That client's secret.
        ClientSecret = "CLIENT_SECRET",
        /// The user's API key.
        ApiKey = "API_KEY",
        /// A second user's.
        OtherApiKey = "OTHER_API_KEY",
        /// Our downstream API.
        DownstreamUrl = "DOWNSTREAM_URL",
        /// An empty folder.
        StateDir = "STATE_DIR",
        /// Our test CA.
        SslCertFile = "SSL_CERT_FILE",
        /// The same, for Node.
        NodeExtraCaCerts = "NODE_EXTRA_CA_CERTS",
        /// The certificate for a target that serves https.
        TlsCertFile = "TLS_CERT_FILE",
        /// Its private key.
        TlsKeyFile = "TLS_KEY_FILE",
        /// The target's own SPIFFE id.
        SpiffeId = "SPIFFE_ID",
        /// The X.509 roots of its trust domain.
        SpiffeBundleFile = "SPIFFE_BUNDLE_FILE",
        /// The JWT keys of its trust domain.
        SpiffeJwksFile = "SPIFFE_JWKS_FILE",
        /// Its own JWT-SVID.
        SpiffeJwtFile = "SPIFFE_JWT_FILE",
        /// A callback for a client.
        RedirectUri = "REDIRECT_URI",
        /// A metadata document for a client.
        CimdUrl = "CIMD_URL",
        /// A token that an A2A client can use as it is.
        AccessToken = "ACCESS_TOKEN",
        /// The keys that it trusts to sign cards.
        CardJwks = "CARD_JWKS",
        /// The agents that it may call.
        AllowedAgents = "ALLOWED_AGENTS",
    }
}

impl Variable {
    /// The word that stands for it between braces.
    pub fn placeholder(self) -> String {
        self.as_str().to_lowercase()
    }

    /// Whether a target of this `role` is given it.
    pub fn is_for(self, role: Role) -> bool {
        match self {
            Self::RedirectUri | Self::CimdUrl => role == Role::McpClient,
            Self::GrpcPort | Self::OtherApiKey => role == Role::A2aAgent,
            Self::AccessToken | Self::CardJwks | Self::AllowedAgents => role == Role::A2aClient,
            Self::ApiKey => role.is_a2a(),
            Self::JwksUrl | Self::IntrospectionUrl | Self::DownstreamUrl => {
                !role.is_client() && role != Role::AuthServer
            }
            variable if variable.is_about_workloads() => role.is_resource(),
            Self::ClientId | Self::ClientSecret => role != Role::AuthServer,
            Self::Port | Self::TlsCertFile | Self::TlsKeyFile => !role.is_client(),
            _ => true,
        }
    }

    /// Whether only a target with `[workload]` has a use for it.
    pub fn is_about_workloads(self) -> bool {
        matches!(self, Self::SpiffeId | Self::SpiffeBundleFile | Self::SpiffeJwksFile | Self::SpiffeJwtFile)
    }

    /// Whether a client gets another value in each trial.
    pub fn is_per_trial(self) -> bool {
        matches!(self, Self::Resource | Self::Issuer | Self::ClientSecret | Self::StateDir)
            || matches!(self, Self::AccessToken | Self::ApiKey | Self::CardJwks | Self::AllowedAgents)
    }

    fn named(word: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|variable| variable.placeholder() == word.replace('-', "_"))
    }
}

/// Rewrites each `{word}` in `text` by `replace`, which gets the word and whether its braces were doubled.
/// Other braces, as in JSON or a shell's `${NAME}`, are not placeholders.
fn rewrite(mut text: &str, mut replace: impl FnMut(&str, bool) -> Option<String>) -> String {
    let mut done = String::new();
    while let Some((before, inside)) = text.split_once('{') {
        done.push_str(before);
        let end = inside.find(|c: char| !c.is_ascii_alphabetic() && !"_-".contains(c)).unwrap_or(inside.len());
        let (word, after) = inside.split_at(end);
        let doubled = done.ends_with('{') && after.starts_with("}}");
        let is_placeholder = !word.is_empty() && after.starts_with('}') && !done.ends_with('$');
        text = match is_placeholder.then(|| replace(word, doubled)).flatten() {
            Some(replacement) => {
                done.push_str(&replacement);
                &after[1..]
            }
            None => {
                done.push('{');
                inside
            }
        };
    }
    done + text
}

/// `text` with each placeholder replaced by its value, and each `{{placeholder}}` by `{placeholder}`.
pub fn fill(text: &str, value: impl Fn(Variable) -> String) -> String {
    rewrite(text, |word, doubled| {
        Variable::named(word).map(|variable| if doubled { word.to_owned() } else { value(variable) })
    })
}

/// The variables that `text` has placeholders for.
pub fn variables(text: &str) -> Vec<Variable> {
    let mut found = Vec::new();
    rewrite(text, |word, doubled| {
        found.extend(Variable::named(word).filter(|_| !doubled));
        None
    });
    found
}

/// The text that [`fill`] turns into `text`.
pub fn escape(text: &str) -> String {
    rewrite(text, |word, _| Variable::named(word).map(|_| format!("{{{{{word}}}}}")))
}

/// Refuses a word in braces that is nearly a placeholder. Any other may be the target's own, as in a log format.
pub(super) fn validate(text: &str) -> Result<(), String> {
    let names: Vec<String> = Variable::ALL.iter().map(|variable| variable.placeholder()).collect();
    let mut mistake = None;
    rewrite(text, |word, doubled| {
        let typed = word.to_lowercase();
        let is_near = names.iter().any(|name| {
            strsim::normalized_damerau_levenshtein(name, &typed) >= 0.7
                || name.split('_').next() == typed.split(['_', '-']).next()
        });
        if is_near && !doubled && Variable::named(word).is_none() {
            mistake.get_or_insert_with(|| unknown("placeholder", word, names.iter().map(String::as_str)));
        }
        None
    });
    mistake.map_or(Ok(()), Err)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn filled(text: &str) -> String {
        fill(text, |variable| format!("<{variable}>"))
    }

    #[test]
    fn only_placeholders_are_replaced() {
        assert_eq!(filled("{issuer}/a {jwks-url} {jwks_url}"), "<ISSUER>/a <JWKS_URL> <JWKS_URL>");
        assert_eq!(
            filled(r#"{"a":{"b":"{port}"}} ${port} {time} {{port}} {"#),
            r#"{"a":{"b":"<PORT>"}} ${port} {time} {port} {"#
        );
    }

    #[test]
    fn a_near_miss_is_refused() {
        assert_eq!(validate("{isuer}").unwrap_err(), "unknown placeholder `isuer`; did you mean `issuer`?");
        assert_eq!(validate("{ISSUER}").unwrap_err(), "unknown placeholder `ISSUER`; did you mean `issuer`?");
        assert_eq!(validate("{time} {message} {port} ${PORT}"), Ok(()));
    }

    proptest! {
        #[test]
        fn escaped_text_comes_back_unchanged(text in "(\\{|\\}|port|\\$|é| ){0,12}") {
            prop_assert_eq!(filled(&escape(&text)), text);
        }
    }
}
