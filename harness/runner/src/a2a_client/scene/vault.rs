//! The credentials that the client has been given.

use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::Party;
use hopcheck_core::visit::{Secret, SecretKind};

pub(in crate::a2a_client) struct Vault {
    pub client_secret: String,
    pub access_token: String,
    pub api_key: String,
    /// Those three, any that they have replaced, and each token that the issuer has given out.
    pub secrets: Vec<Secret>,
    /// Whether new credentials are for the attacker's agent.
    is_for_stranger: bool,
}

impl Vault {
    pub(super) fn new() -> Self {
        let (client_secret, access_token, api_key) = Default::default();
        let mut vault = Self { client_secret, access_token, api_key, secrets: Vec::new(), is_for_stranger: false };
        vault.client_secret = vault.give(SecretKind::ClientSecret, Party::Issuer);
        vault.renew();
        vault
    }

    fn renew(&mut self) {
        self.access_token = self.give(SecretKind::AccessToken, Party::Agent);
        self.api_key = self.give(SecretKind::ApiKey, Party::Agent);
    }

    /// Gives the client credentials for the attacker's agent from now on, in place of those for the honest one.
    pub fn turn_to_stranger(&mut self) {
        self.is_for_stranger = true;
        self.renew();
    }

    pub(super) fn give(&mut self, kind: SecretKind, from: Party) -> String {
        let (text, from) = (unique(), if self.is_for_stranger { Party::Attacker } else { from });
        self.secrets.push(Secret { kind, from, text: text.clone() });
        text
    }

    pub(super) fn knows(&self, kind: SecretKind, text: &str) -> bool {
        self.secrets.iter().any(|secret| secret.kind == kind && secret.text == text)
    }
}
