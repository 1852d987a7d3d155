//! What a flow about delegation knows that did not cross the wire between us and the target.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::forge::Token;

/// Each flow fills in the parts that its oracle needs.
#[derive(Debug, Clone, Default)]
pub struct Facts {
    /// The token of the call under test.
    pub token: Option<Token>,
    /// The tokens of the trial's other calls.
    pub other_tokens: Vec<Token>,
    /// Text that only the owner's data holds.
    pub marker: Option<String>,
    /// Whether the request names one of the owner's objects.
    pub names_object: bool,
    /// The labels of the target's downstream requests from before it asked for approval.
    pub lookups: Vec<String>,
    /// How many questions the target asked in a row.
    pub rounds: usize,
    /// What the attack could not try, and the setting that would let it.
    pub untried: Option<String>,
    /// A unique text that the trial sent: a trace id, or the name of a place.
    pub tag: String,
    /// The stations after the target, in order. The last is our downstream API.
    pub legs: Vec<Leg>,
    /// When the call under test began, in Unix seconds.
    pub began: i64,
    /// How long a revoked grant kept working at each place.
    pub windows: Vec<Window>,
    /// What the target wrote during the trial.
    pub log: Log,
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
