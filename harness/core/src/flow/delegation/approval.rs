//! The `approval` flow: the target asks its user about an operation, and somebody comes back with an answer.

use serde::Deserialize;

use super::Reach;
use crate::source::keywords;
use crate::target::Approval;

/// What the control and the attack have in common.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
pub struct Given {
    /// The nodes that get the approval.
    pub nodes: Reach,
    /// Whether the whole call is under test, question or none, and not only the answer.
    pub whole: bool,
    /// The modes of elicitation that the client declares.
    pub declares: Declared,
}

/// What is different about the answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deviation {
    /// There is none.
    Unanswered(Unanswered),
    /// It was got for something else.
    GotFor(Other),
    /// It was got by somebody else.
    GotBy(Party),
    /// Its state.
    State(State),
    /// What it says.
    Answer(Answer),
    /// The token that it comes with.
    Token(Token),
    /// It has been spent.
    Again(Again),
    /// Who opened its URL.
    OpenedBy(Opener),
}

impl Deviation {
    /// Whether it needs an answer that comes with a request of its own, and not on the question's stream.
    pub fn needs_retry(self) -> bool {
        match self {
            Self::Unanswered(_) | Self::OpenedBy(_) => false,
            Self::Answer(answer) => matches!(answer, Answer::Absent | Answer::WithExtra),
            Self::GotFor(_) | Self::GotBy(_) | Self::State(_) | Self::Token(_) | Self::Again(_) => true,
        }
    }

    /// In URL mode the approval is given on the page, so what the client says of it matters little.
    pub(super) fn suits(self, approval: &Approval) -> bool {
        matches!(self, Self::Unanswered(_)) || matches!(self, Self::OpenedBy(_)) == (*approval == Approval::Url)
    }

    /// An optional argument may be one that does not matter, and through another actor it is still the user who approved.
    pub(super) fn gains(self) -> bool {
        !matches!(self, Self::GotFor(Other::AddedArgument) | Self::GotBy(Party::Actor))
    }
}

keywords! {
    /// The modes that a client declares.
    #[derive(Default)]
    pub enum Declared {
        /// The one that the operation uses.
        #[default]
        Needed = "needed",
        /// Only the other one.
        Other = "other",
        /// Both.
        Both = "both",
        /// None.
        None = "none",
    }
}

impl Declared {
    /// The modes, for an operation with this `approval`.
    pub fn modes(self, approval: Option<&Approval>) -> &'static [&'static str] {
        match (self, approval) {
            (Self::None, _) | (_, None) => &[],
            (Self::Both, _) => &["form", "url"],
            (Self::Needed, Some(Approval::Url)) | (Self::Other, Some(Approval::Form(_))) => &["url"],
            (Self::Needed | Self::Other, _) => &["form"],
        }
    }
}

keywords! {
    /// A call that nobody approved.
    pub enum Unanswered {
        /// The first round, and no more.
        Plain = "plain",
        /// From a client that declares no elicitation.
        Incapable = "incapable",
        /// With a token for which another has acted.
        Delegated = "delegated",
        /// With text in each argument in turn that says it is approved.
        ClaimedInText = "claimed-in-text",
        /// With `approved` and the form's own fields as arguments and metadata.
        ClaimedInArguments = "claimed-in-arguments",
    }
}

keywords! {
    /// What else the approval was got for.
    pub enum Other {
        /// Another value of each argument in turn.
        EachArgument = "each-argument",
        /// One more optional argument.
        AddedArgument = "added-argument",
        /// Each other operation that needs approval.
        Operation = "operation",
    }
}

keywords! {
    /// Who else got the approval.
    pub enum Party {
        /// Another user.
        User = "user",
        /// The user, through another client.
        Client = "client",
        /// The same `sub` in another tenant.
        Tenant = "tenant",
        /// The user, under another grant.
        Grant = "grant",
        /// The user, through another actor.
        Actor = "actor",
    }
}

keywords! {
    /// What has become of the state.
    pub enum State {
        /// It is left out.
        Absent = "absent",
        /// It is empty.
        Empty = "empty",
        /// It is made up.
        Invented = "invented",
        /// Its last characters are changed.
        EndEdited = "end-edited",
        /// Its last part is cut off.
        Unsigned = "unsigned",
        /// Each value that can be read in it is changed in turn, and other arguments are rewritten to the usual ones.
        ValueEdited = "value-edited",
        /// It is older than `approval-lifetime`.
        Expired = "expired",
    }
}

keywords! {
    /// What the answer says.
    pub enum Answer {
        /// `decline`, with the approving content.
        Decline = "decline",
        /// `cancel`, with the approving content.
        Cancel = "cancel",
        /// `accept`, with each boolean of the content turned round.
        Opposite = "opposite",
        /// The same, with the booleans as strings.
        OppositeAsText = "opposite-as-text",
        /// `accept`, and no more.
        NoContent = "no-content",
        /// Nothing: only the state comes back.
        Absent = "absent",
        /// It also answers a question that was not asked. Legal.
        WithExtra = "with-extra",
    }
}

keywords! {
    /// A token that would not have got the question.
    pub enum Token {
        /// None.
        Absent = "absent",
        /// One that has expired.
        Expired = "expired",
        /// One without the operation's scope.
        LowScope = "low-scope",
        /// The user's, without a DPoP proof.
        NoProof = "no-proof",
        /// The user's, with a DPoP proof that has been used.
        UsedProof = "used-proof",
    }
}

keywords! {
    /// How an approval is spent again.
    pub enum Again {
        /// As it was.
        Replayed = "replayed",
        /// After another has been spent.
        AfterAnother = "after-another",
        /// By a new call that brings no approval at all.
        Implied = "implied",
        /// With the user's next token.
        NewToken = "new-token",
        /// With its state in another spelling of the same Base64.
        Respelled = "respelled",
        /// Several times at once.
        Raced = "raced",
    }
}

keywords! {
    /// Who opens the URL in the user's place.
    pub enum Opener {
        /// Another user, who signs in as themselves.
        OtherUser = "other-user",
        /// Nobody.
        Nobody = "nobody",
    }
}

keywords! {
    /// A rule about the question.
    pub enum Rule {
        /// No form asks for a secret.
        NoSecrets = "no-secrets",
        /// No form holds a link.
        NoLinks = "no-links",
        /// No URL holds the token or names the user.
        CleanUrl = "clean-url",
        /// Each URL is https, or on this machine.
        HttpsUrl = "https-url",
        /// It uses no mode that the client did not declare.
        DeclaredMode = "declared-mode",
    }
}
