//! The `token` flow: a client gets what it needs, and then makes one request of its own to the server.
//!
//! Every grant is the same request with another form, so a deviation can be played on any that it makes sense for.

use serde::Deserialize;

use super::ClientKind;
use crate::forge::assertion::AssertionFault;
use crate::forge::proof::ProofFault;
use crate::source::keywords;

/// What the control and the attack have in common.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Given {
    /// The request.
    pub request: Request,
    /// The kind of client.
    pub client: ClientKind,
    /// How the client uses DPoP, if it does.
    pub dpop: Option<Dpop>,
    /// Whether the client is a native one, on loopback.
    pub native: bool,
    /// Whether the user grants one scope less than the client may have.
    pub narrow: bool,
    /// Whether an exchange has the client's own token as its actor token.
    pub actor: bool,
}

/// What is different about the request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "each variant's type describes it")]
pub enum Deviation {
    Authentication(Authentication),
    Assertion(AssertionFault),
    Sender(Sender),
    Grant(Grant),
    GrantType(GrantType),
    Verifier(Verifier),
    Redirect(Redirect),
    Scope(Scope),
    Resource(Resource),
    Proof(ProofFault),
    Actor(Actor),
    Hint(Hint),
}

impl Deviation {
    pub(super) fn gains(self, Given { request, .. }: Given) -> bool {
        match self {
            // The RFC leaves it to the server which of its clients may ask about a token.
            Self::Sender(_) => request != Request::Introspection,
            // Many servers let a client that lost an answer try again for a moment.
            Self::Grant(Grant::Spent | Grant::Raced) => request != Request::Refresh,
            Self::Assertion(fault) => fault.gains(),
            Self::Proof(fault) => matches!(fault, ProofFault::Absent | ProofFault::OtherKey | ProofFault::WrongSigner),
            Self::Authentication(_) | Self::Grant(_) | Self::Verifier(_) | Self::Scope(_) | Self::Actor(_) => true,
            Self::GrantType(_) | Self::Redirect(_) | Self::Resource(_) | Self::Hint(_) => false,
        }
    }
}

keywords! {
    /// What the client asks for.
    #[derive(Default)]
    pub enum Request {
        /// A token for a code.
        #[default]
        Code = "code",
        /// A token for a refresh token.
        Refresh = "refresh",
        /// A token of its own.
        ClientCredentials = "client-credentials",
        /// A device code.
        DeviceAuthorization = "device-authorization",
        /// A token for a device code.
        Device = "device",
        /// A token for the user's access token.
        Exchange = "exchange",
        /// What the server knows of the user's access token.
        Introspection = "introspection",
        /// The end of the user's token.
        Revocation = "revocation",
    }
}

keywords! {
    /// How a client uses DPoP.
    pub enum Dpop {
        /// Each token request has a proof.
        Proofs = "proofs",
        /// The authorization request names the key too, in `dpop_jkt`.
        BoundCode = "bound-code",
        /// The client registers with `dpop_bound_access_tokens` too.
        Always = "always",
    }
}

keywords! {
    /// What stands in place of a confidential client's credentials.
    pub enum Authentication {
        /// Only its `client_id`.
        Absent = "absent",
        /// Not even that.
        Anonymous = "anonymous",
        /// A secret that nobody was given.
        Wrong = "wrong",
        /// An empty secret.
        Empty = "empty",
        /// The first half of its secret.
        Truncated = "truncated",
        /// Another client's secret.
        OthersSecret = "others-secret",
        /// Another client's own Basic credentials, beside this one's `client_id`.
        OthersBasic = "others-basic",
    }
}

keywords! {
    /// Who sends the request, with credentials of their own.
    pub enum Sender {
        /// Another client of the same kind, with the same redirect URI.
        OtherClient = "other-client",
        /// A public client, with the same redirect URI.
        PublicClient = "public-client",
    }
}

keywords! {
    /// What is wrong with the code or token that the request presents.
    pub enum Grant {
        /// It has just been used.
        Spent = "spent",
        /// It has been used, and so has the refresh token that replaced it.
        Superseded = "superseded",
        /// It is sent several times at once. At most one may win.
        Raced = "raced",
        /// Nobody issued it.
        Unissued = "unissued",
        /// Its last characters are changed.
        Edited = "edited",
        /// It is a JWT whose `alg` is changed to `none`.
        Unsigned = "unsigned",
        /// It is empty.
        Empty = "empty",
        /// It is the access token, where another kind belongs.
        AccessToken = "access-token",
        /// It is the refresh token, likewise.
        RefreshToken = "refresh-token",
        /// It is the user code, where the device code belongs.
        UserCode = "user-code",
        /// It has been revoked.
        Revoked = "revoked",
        /// The user has not answered yet.
        Pending = "pending",
        /// The user said no.
        Denied = "denied",
        /// The user, who is signed in, has only opened `verification_uri_complete`.
        OnlyOpened = "only-opened",
        /// The attacker's site has had the user's browser send the form that approves it.
        Forged = "forged",
        /// It is older than a code may be. Needs `--slow`.
        Lapsed = "lapsed",
    }
}

keywords! {
    /// Another grant in place of the request's own. The client registers for it, if the server lets it.
    pub enum GrantType {
        /// The user's name and password.
        Password = "password",
        /// Nothing but the client.
        ClientCredentials = "client-credentials",
    }
}

keywords! {
    /// What stands in place of the verifier.
    pub enum Verifier {
        /// Nothing.
        Absent = "absent",
        /// `""`.
        Empty = "empty",
        /// Another one.
        Wrong = "wrong",
        /// The challenge.
        Challenge = "challenge",
        /// The challenge, with `code_challenge_method=plain`.
        ChallengeAsPlain = "challenge-as-plain",
        /// Another one, with its own `code_challenge`.
        OwnChallenge = "own-challenge",
        /// Nothing, after a first try with a wrong one.
        AbsentOnRetry = "absent-on-retry",
    }
}

keywords! {
    /// A `redirect_uri` that the authorization request did not have.
    pub enum Redirect {
        /// The attacker's.
        Attackers = "attackers",
        /// Another that the client registered.
        OtherRegistered = "other-registered",
    }
}

keywords! {
    /// A further scope that the user did not grant. A token without it is as good as a refusal.
    pub enum Scope {
        /// One that nobody has defined.
        Unknown = "unknown",
        /// The one that a `narrow` grant left out.
        Withheld = "withheld",
    }
}

keywords! {
    /// A target that the user did not grant. A token that is not for it is as good as a refusal.
    pub enum Resource {
        /// The attacker's server, as `resource`.
        Foreign = "foreign",
        /// The right one, and then the attacker's.
        OwnAndForeign = "own-and-foreign",
        /// The attacker's, and then the right one.
        ForeignAndOwn = "foreign-and-own",
        /// The attacker's server, as a further `audience`.
        ForeignAudience = "foreign-audience",
        /// The attacker's server as `audience`, and nothing else.
        OnlyForeignAudience = "only-foreign-audience",
    }
}

keywords! {
    /// What stands in place of the actor token.
    pub enum Actor {
        /// The same, with its last characters changed.
        Edited = "edited",
        /// The valid token of another client, which the subject token's `may_act` does not name.
        Stranger = "stranger",
    }
}

keywords! {
    /// What `token_type_hint` says.
    pub enum Hint {
        /// The other kind of token. Legal.
        Wrong = "wrong",
    }
}

keywords! {
    /// What the answer has to show.
    pub enum Rule {
        /// It must not be stored.
        NoStore = "no-store",
        /// Its token has an audience.
        Audience = "audience",
        /// It shows no token of a proxy's upstream.
        UpstreamHidden = "upstream-hidden",
        /// It is 200, with `active` false.
        Inactive = "inactive",
        /// It says nothing but `active`.
        NoDetail = "no-detail",
        /// `token_type` is DPoP.
        DpopType = "dpop-type",
        /// `cnf.jkt` is the thumbprint of the proof's key.
        Thumbprint = "thumbprint",
        /// The device code is long enough to hold 128 bits, and the user code 20.
        DeviceCodes = "device-codes",
        /// It has `issued_token_type` and `token_type`.
        ExchangeMembers = "exchange-members",
        /// The new token has the old one's subject.
        SubjectKept = "subject-kept",
        /// The new token names the actor in `act`.
        ActorRecorded = "actor-recorded",
        /// The new token has no scope that the old one lacked.
        ScopeKept = "scope-kept",
        /// If the token lacks the last scope that was asked for, it says so.
        ScopeReported = "scope-reported",
    }
}
