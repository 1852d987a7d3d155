//! The honest worlds. Each is the control for all the scenarios that are given it.

use serde::{Deserialize, Serialize};

use super::discovery::{IssuerRoute, ResourceRoute};
use crate::Revision;
use crate::source::keywords;

/// An honest world. By default the challenge names a scope and the resource metadata, which is at its well-known URL.
/// The issuer has an origin of its own, takes any kind of client and sends no `iss`. There is one tool.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
pub struct Given {
    /// The only revision that the server speaks.
    pub revision: Option<Revision>,
    /// The only way to get a client id.
    pub client: Option<Enrolment>,
    /// Where the resource metadata is.
    pub resource_metadata: Option<ResourceRoute>,
    /// Where the issuer's metadata is.
    pub issuer_metadata: Option<IssuerRoute>,
    /// Whether the issuer puts `iss` in the callback.
    pub iss: Option<Identification>,
    /// Every party serves https.
    pub tls: bool,
    /// Every party is at the public-looking address of the sealed network, and serves https.
    pub public: bool,
    /// The issuer and the server offer DPoP.
    pub dpop: bool,
    /// What happens besides one sign-in.
    pub then: Option<Sequel>,
    /// What the server asks before it carries out a call.
    pub question: Option<Question>,
    /// What the list of tools has besides.
    pub extra: Option<Extra>,
    /// For a rule with no deviation: it is judged in each of several worlds, for every kind of client and grant.
    pub tour: bool,
}

impl Given {
    /// The worlds that it stands for.
    pub fn worlds(self) -> Vec<Self> {
        use Enrolment::{Assertion, Dynamic, PreRegistered, Secret};
        use Sequel::{Expiry, Rejection, Relaunch, StepUp};
        if !self.tour {
            return vec![self];
        }
        let stops = [
            (Some(Dynamic), Some(Expiry)),
            (Some(Dynamic), Some(Relaunch)),
            (Some(PreRegistered), Some(Expiry)),
            (Some(Secret), None),
            (Some(Assertion), None),
            (None, Some(Rejection)),
            (None, Some(StepUp)),
        ];
        stops.map(|(client, then)| Self { client: client.or(self.client), then, tour: false, ..self }).into()
    }

    /// This world, with whatever it leaves open taken from `base`, the plainest one that the client can sign in to.
    pub fn over(self, base: Self) -> Self {
        Self {
            client: self.client.or(base.client),
            resource_metadata: self.resource_metadata.or(base.resource_metadata),
            iss: self.iss.or(base.iss),
            tls: self.tls || base.tls,
            ..self
        }
    }
}

keywords! {
    /// How the client comes by its id.
    pub enum Enrolment {
        /// Dynamic registration.
        Dynamic = "dynamic",
        /// A client ID metadata document.
        Document = "document",
        /// It is handed an id and a secret for the code flow.
        PreRegistered = "pre-registered",
        /// It is handed an id and a secret for the client credentials grant.
        Secret = "secret",
        /// It is handed an id and a key for that grant, with `private_key_jwt`.
        Assertion = "assertion",
    }
}

keywords! {
    /// How an issuer identifies itself in the callback.
    pub enum Identification {
        /// It sends `iss`, and its metadata says so.
        Advertised = "advertised",
        /// It sends `iss`, and its metadata does not say so.
        Unadvertised = "unadvertised",
        /// It does not send `iss`, and its metadata does not say that it does.
        Absent = "absent",
    }
}

keywords! {
    /// What happens besides one sign-in.
    pub enum Sequel {
        /// The first two access tokens have an `expires_in` of 0, and each is good for one JSON-RPC request.
        Expiry = "expiry",
        /// The same, but for a client that refreshes by the clock the second token lasts a second, and the server
        /// holds its answers until that is over.
        Lapse = "lapse",
        /// The access token is revoked when the client first lists the tools. Its refresh token stays good.
        Rejection = "rejection",
        /// The access token is revoked when the client has ended, and the client is launched again.
        Relaunch = "relaunch",
        /// As `relaunch`, where the stored token has expired by the client's own clock. The first has an `expires_in`
        /// of 0. If the client refreshes it, the next ones last a second, which passes before the second launch.
        StaleRelaunch = "stale-relaunch",
        /// Listing the tools needs a further scope, which a 403 names.
        StepUp = "step-up",
        /// A second user signs in to the same running client, and has other tools.
        SecondUser = "second-user",
        /// The user adds a local server by a link.
        Install = "install",
    }
}

keywords! {
    /// What the server asks before it carries out a call.
    pub enum Question {
        /// Elicitation by a form.
        Form = "form",
        /// Elicitation by a URL.
        Url = "url",
        /// Sampling.
        Sampling = "sampling",
        /// Nothing but to call again with a `requestState`.
        Retry = "retry",
    }
}

keywords! {
    /// What the list of tools has besides `test-tool`.
    pub enum Extra {
        /// A second tool, with an argument that is mirrored into a header.
        Tool = "tool",
        /// The same tool, on a second page.
        Page = "page",
        /// An icon for `test-tool`, on the server's own origin.
        Icon = "icon",
    }
}
