//! The tokens that a resource's callers present, valid or wrong in one way, whatever protocol it speaks.

mod deviations;
mod scopes;
mod stand_in;
pub(crate) mod survey;

use hopcheck_core::flow::call::Given;
use hopcheck_core::forge::Algorithm;
use hopcheck_core::target::Operation;
use indexmap::IndexSet;
use url::Url;

pub(crate) use self::deviations::{USER_HEADERS, is_tokenless, respell};
pub(crate) use self::stand_in::{LAPSE, brief_token};
use crate::credentials::Credentials;
use crate::player::{Halt, require, skip};
use crate::recorder::Recorder;
use crate::world::{Pass, UNRELATED_SCOPE, World};

/// Which tokens a resource was seen to take.
#[derive(Debug, Default)]
pub(crate) struct Admission {
    /// The kind that it accepts. `None` for one that accepts none of ours.
    pub pass: Option<Pass>,
    /// Those that it, or its target file, says every request needs.
    pub declared_scopes: Vec<String>,
    /// The least with which the default request was served.
    pub base_scopes: Vec<String>,
    /// All that it names anywhere.
    pub offered_scopes: Vec<String>,
    /// Those that the 401 challenge names.
    pub challenged_scopes: Vec<String>,
}

impl Admission {
    /// The scopes of a valid token for `operation`, or for a harmless request.
    pub fn scopes_for(&self, operation: Option<&Operation>) -> Vec<String> {
        let own: Vec<String> = operation.into_iter().flat_map(Operation::scopes).collect();
        union(self.base_scopes.clone(), if own.is_empty() { self.offered_scopes.clone() } else { own })
    }

    /// What a valid token with these scopes is made from.
    pub fn pass(&self, scopes: Vec<String>) -> Option<Pass> {
        self.pass.as_ref().map(|pass| with_scopes(pass, scopes))
    }
}

/// Many servers take the scope claim for granted, so a valid token always has one.
pub(crate) fn with_scopes(pass: &Pass, scopes: Vec<String>) -> Pass {
    let mut pass = pass.clone();
    pass.grant.scopes = Some(if scopes.is_empty() { vec![UNRELATED_SCOPE.to_owned()] } else { scopes });
    pass
}

/// Each value once, in the order of its first appearance.
pub(crate) fn union(a: impl IntoIterator<Item = String>, b: impl IntoIterator<Item = String>) -> Vec<String> {
    a.into_iter().chain(b).collect::<IndexSet<_>>().into_iter().collect()
}

/// The tokens for one request of one trial.
#[derive(Clone, Copy)]
pub(crate) struct Bearer<'a> {
    pub recorder: &'a Recorder<'a>,
    pub admission: &'a Admission,
    pub endpoint: &'a Url,
    /// The operation behind the request, if there is one.
    pub operation: Option<&'a Operation>,
    /// Whether the endpoint tells a good token from a bad one.
    pub is_verified: bool,
}

impl<'a> Bearer<'a> {
    fn world(&self) -> &'a World<'a> {
        self.recorder.world
    }

    /// The user's pass. A scenario about tokens cannot run on a resource that ignores them.
    pub fn pass(&self) -> Result<Pass, Halt> {
        let pass = self.admission.pass(self.admission.scopes_for(self.operation));
        let pass = pass.ok_or_else(|| skip("the server takes no token of our issuer's"))?;
        require(self.is_verified, "the server serves any caller, whatever the token")?;
        Ok(pass)
    }

    /// The same, in the format and with the algorithm that `given` asks for.
    pub fn pass_as(&self, given: Given) -> Result<Pass, Halt> {
        let mut pass = self.pass()?;
        pass.format = given.format.unwrap_or(pass.format);
        if let Some(algorithm) = given.algorithm {
            self.require_key(algorithm)?;
            pass.grant.algorithm = algorithm;
        }
        Ok(pass)
    }

    /// A valid token for `pass`, or nothing for a resource that takes none of ours.
    pub fn presenting(&self, pass: Option<Pass>) -> Credentials {
        pass.map(|pass| Credentials::of(&self.world().valid_token(&pass))).unwrap_or_default()
    }

    /// What the user presents.
    pub fn usual(&self) -> Credentials {
        self.presenting(self.admission.pass(self.admission.scopes_for(self.operation)))
    }

    /// What the control presents.
    pub fn honest(&self, given: Given) -> Result<Credentials, Halt> {
        if given.format.is_none() && given.algorithm.is_none() {
            return Ok(self.usual());
        }
        Ok(self.presenting(Some(self.pass_as(given)?)))
    }

    fn require_key(&self, algorithm: Algorithm) -> Result<(), Halt> {
        let is_published = self.world().parties.issuer.algorithms().contains(&algorithm);
        require(is_published, &format!("set `token.algorithm = \"{algorithm}\"` in the target file"))
    }
}
