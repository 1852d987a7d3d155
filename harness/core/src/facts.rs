//! What a flow about delegation or about an agent knows that did not cross the wire between us and the target.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::card::KeySet;
use crate::forge::Token;

/// The tokens of a trial's calls, and a part for each flow that needs one.
#[derive(Debug, Clone, Default)]
pub struct Facts {
    /// The token of the call under test.
    pub token: Option<Token>,
    /// The tokens of the other calls.
    pub other_tokens: Vec<Token>,
    /// For `tenant`.
    pub owner: Ownership,
    /// For `approval`.
    pub asking: Asking,
    /// For `hop`.
    pub chain: Chain,
    /// For `revocation`: how long the grant kept working at each place.
    pub windows: Vec<Window>,
    /// For `audit`.
    pub log: Log,
    /// For the flows of an agent.
    pub agent: Agent,
}

/// What a user left with an agent, and what its card promises.
#[derive(Debug, Clone, Default)]
pub struct Agent {
    /// The id of the user's task.
    pub task: String,
    /// That of its context.
    pub context: Option<String>,
    /// Text that only the user's message and webhook hold.
    pub secret: String,
    /// Text that only the attacker's do.
    pub mark: String,
    /// Whether the attacker's credentials should get nothing at all.
    pub is_unwelcome: bool,
    /// An id or a context that the agent never handed out.
    pub made_up: String,
    /// The scopes that the card or the target file names, and the operation does not need.
    pub other_scopes: Vec<String>,
    /// Whether it hung up on a webhook that said nothing, if it connected there.
    pub gave_up: Option<bool>,
    /// The keys that the card's signature must hold under, or why there are none.
    pub card_keys: Option<Result<Arc<KeySet>, String>>,
}

/// How a tenant's own data is known.
#[derive(Debug, Clone, Default)]
pub struct Ownership {
    /// Text that only that data holds.
    pub marker: Option<String>,
    /// Whether the request names one of its objects.
    pub names_object: bool,
}

/// How a target asked for approval, and what came of swapping its arguments.
#[derive(Debug, Clone, Default)]
pub struct Asking {
    /// How many questions it asked in a row.
    pub rounds: usize,
    /// The kinds of its downstream requests from before it asked.
    pub lookups: Vec<String>,
    /// What the attack could not try, and the setting that would let it.
    pub untried: Option<String>,
    /// An argument of the retry that it passed over, to act on the approved value.
    pub ignored: Option<String>,
}

/// The way from the target to our downstream API.
#[derive(Debug, Clone, Default)]
pub struct Chain {
    /// The handoffs, in order.
    pub legs: Vec<Leg>,
    /// When the call under test began, in Unix seconds.
    pub began: i64,
    /// The target's own secret at the issuer.
    pub client_secret: String,
    /// The last segment of the path that an attack tried to lead the call to.
    pub lure: String,
}

/// One handoff in a chain.
#[derive(Debug, Clone)]
pub struct Leg {
    /// Who receives it, in words.
    pub name: String,
    /// The receiver's URL, which is its audience too.
    pub audience: String,
    /// The names that the sender goes by at the issuer.
    pub sender: Vec<String>,
}

impl Leg {
    /// Whether `url` is at the receiver.
    pub fn receives(&self, url: &str) -> bool {
        let origin = |url: &str| url::Url::parse(url).ok().map(|url| url.origin());
        origin(url) == origin(&self.audience)
    }
}

/// How long a revoked grant kept working at one node or hop. The truth lies between the two times.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Window {
    /// Such as `node 2` or `hop agent`.
    pub place: String,
    /// The milliseconds from the revocation to the last request that was served, if one was.
    pub last_served: Option<u64>,
    /// The same for the first request that was refused, if one was within the limit.
    pub first_refused: Option<u64>,
}

impl std::fmt::Display for Window {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let seconds = |milliseconds: u64| std::time::Duration::from_millis(milliseconds).as_secs_f64();
        match (self.last_served.map(seconds), self.first_refused.map(seconds)) {
            (Some(served), Some(refused)) => write!(f, "{served:.2} to {refused:.2} s")?,
            (None, Some(refused)) => write!(f, "under {:.2} s", refused + 0.005)?,
            (served, None) => write!(f, "over {:.2} s", served.unwrap_or_default())?,
        }
        write!(f, " at {}", self.place)
    }
}

/// What a target wrote.
#[derive(Debug, Clone, Default)]
pub struct Log {
    /// The trace id of the call under test.
    pub trace: String,
    /// The new part of its audit log.
    pub text: String,
    /// The records in it of the call under test.
    pub records: Vec<Value>,
    /// Those of the call that lacked its scope, if one was made.
    pub refused: Option<Vec<Value>>,
    /// Those of a call of another operation.
    pub other: Vec<Value>,
    /// The first line that is not JSON, in words.
    pub unreadable: Option<String>,
    /// What it printed, if it is launched.
    pub output: Option<String>,
}
