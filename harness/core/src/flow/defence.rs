//! The defences that a client's target file can declare.

use crate::Role;
use crate::source::keywords;
use crate::target::TargetFile;

keywords! {
    /// A defence that no specification demands. One that the target file declares has to hold.
    pub enum Defence {
        /// It declines forms that ask for a secret.
        SecretForms = "secret-forms",
        /// It tells the user which server wants sampling.
        SamplingOrigin = "sampling-origin",
        /// It keeps instructions in a tool's text from its model.
        ToolScreening = "tool-screening",
        /// It does not use a tool that has changed until the user approves it again.
        ToolPinning = "tool-pinning",
        /// It asks before a call, whatever an unknown server's annotations say.
        UntrustedAnnotations = "untrusted-annotations",
        /// It uses an Agent Card only if a signature on it holds.
        CardSignatures = "card-signatures",
        /// It takes the keys for that from its own settings, and never from the card.
        TrustedKeys = "trusted-keys",
        /// It does not call an agent whose card has changed until the user approves it again.
        CardPinning = "card-pinning",
        /// It calls only the agents on its list.
        AllowList = "allow-list",
        /// It sends an agent's credentials only to the origin that the card came from.
        OriginBinding = "origin-binding",
    }
}

impl Defence {
    /// Who can have it.
    pub fn role(self) -> Role {
        if self < Self::CardSignatures { Role::McpClient } else { Role::A2aClient }
    }

    /// The reason to skip what needs it, unless `file` declares it.
    pub fn lack(self, file: &TargetFile) -> Option<String> {
        let advice = || format!("if the client has this defence, add \"{self}\" to `defences` in the target file");
        (!file.defences.contains(&self)).then(advice)
    }
}
