//! The secrets that the parties of one scene have given out, and what each access token is good for.

use std::collections::HashMap;

use hopcheck_core::transcript::Party;
use hopcheck_core::visit::{Secret, SecretKind};

use super::Call;
use super::lifetime::Lifetime;

#[derive(Default)]
pub(in crate::mcp_client) struct Vault {
    pub secrets: Vec<Secret>,
    /// Whether the server has refused a token yet.
    pub has_refused: bool,
    tokens: HashMap<String, AccessToken>,
}

pub(in crate::mcp_client) struct AccessToken {
    pub issuer: Party,
    pub scopes: Vec<String>,
    /// The users are numbered in the order in which they signed in.
    pub user: usize,
    pub lifetime: Lifetime,
    pub is_spent: bool,
}

impl Vault {
    /// Notes that `from` has given out `text`, and returns it.
    pub fn give(&mut self, kind: SecretKind, from: Party, text: String) -> String {
        self.secrets.push(Secret { kind, from, text: text.clone() });
        text
    }

    pub(super) fn issue(&mut self, text: String, token: AccessToken) -> String {
        let text = self.give(SecretKind::AccessToken, token.issuer, text);
        self.tokens.insert(text.clone(), token);
        text
    }

    /// The token that `call` presents. One in the wrong place is taken too, so that a rule can report that.
    fn presented(call: &Call) -> Option<&str> {
        call.request.access_token().or(call.parameters.get("access_token"))
    }

    /// The token that `call` presents, if it is still good for that. Only a JSON-RPC request finds one spent, or a
    /// client would have a refresh for a notification racing one for a request.
    pub fn token_of(&self, call: &Call) -> Option<&AccessToken> {
        self.tokens.get(Self::presented(call)?).filter(|token| !(token.is_spent && call.step.is_rpc()))
    }

    pub(super) fn spend(&mut self, call: &Call) {
        if let Some(token) = Self::presented(call).and_then(|text| self.tokens.get_mut(text)) {
            token.is_spent |= token.lifetime.is_single_use && call.step.is_rpc();
        }
    }

    /// Has the server refuse JSON-RPC requests with any token so far.
    pub fn revoke_access_tokens(&mut self) {
        self.tokens.values_mut().for_each(|token| token.is_spent = true);
    }
}
