//! Tokens that are valid in all but their scopes.

use hopcheck_core::flow::Ask;
use hopcheck_core::flow::call::Scope;
use hopcheck_core::forge::claims::shortened;

use super::{Bearer, union};
use crate::player::{Halt, require, skip};
use crate::world::{Pass, UNRELATED_SCOPE};

impl Bearer<'_> {
    /// `pass` with the scopes that the request needs changed as `how` says, and its description.
    pub(super) fn rescoped(&self, how: Scope, mut pass: Pass, ask: Ask) -> Result<(Pass, String), Halt> {
        let (file, admission) = (self.world().file, self.admission);
        let held = pass.grant.scopes.take().unwrap_or_default();
        let declared = union(
            admission.declared_scopes.clone(),
            self.operation.into_iter().flat_map(|operation| operation.scopes()),
        );
        let own: Vec<String> =
            declared.iter().filter(|scope| !admission.base_scopes.contains(scope)).cloned().collect();
        let needed = match how {
            Scope::NotAsChallenged => {
                require(!admission.challenged_scopes.is_empty(), "the 401 challenge names no scope")?;
                held.clone()
            }
            Scope::FirstMissing | Scope::LastMissing if declared.len() < 2 => {
                return Err(skip("the request is not known to need several scopes"));
            }
            Scope::FirstMissing => declared[..1].to_vec(),
            Scope::LastMissing => declared[declared.len() - 1..].to_vec(),
            // A token without the scope that every request needs would never reach the operation's own check.
            _ if !own.is_empty() => own,
            _ if !declared.is_empty() => declared.clone(),
            // Without a declaration, only the survey's finding that the request needs some scope justifies the attack.
            Scope::AmongOthers => held.clone(),
            _ if ask == Ask::Default && !admission.base_scopes.is_empty() => held.clone(),
            _ => return Err(skip("the request needs no known scope; give an operation a `scope` in the target file")),
        };
        let is_enough = |scope: &String| needed.iter().any(|wanted| file.implies(scope, wanted));
        let others = held.iter().filter(|scope| !is_enough(scope)).cloned();
        let near = |change: &dyn Fn(&str) -> Vec<String>| {
            let near: Vec<String> = needed
                .iter()
                .flat_map(|scope| change(scope))
                .filter(|scope| !scope.is_empty() && !is_enough(scope))
                .collect();
            if near.is_empty() { Err(skip("the scope has no such near miss")) } else { Ok(near) }
        };
        let instead = match how {
            Scope::Absent => return Ok((pass, "a token with no scope claim".to_owned())),
            Scope::Empty => {
                pass.grant.scopes = Some(Vec::new());
                return Ok((pass, "a token whose scope is empty".to_owned()));
            }
            Scope::Unrelated
            | Scope::ClaimedInText
            | Scope::FirstMissing
            | Scope::LastMissing
            | Scope::NotAsChallenged => {
                vec![UNRELATED_SCOPE.to_owned()]
            }
            Scope::Extended => near(&|scope| {
                ["x", ":x", ".x", "-x"]
                    .map(|tail| format!("{scope}{tail}"))
                    .into_iter()
                    .chain([format!("x{scope}")])
                    .collect()
            })?,
            Scope::Shortened => near(&|scope| vec![shortened(scope).to_owned()])?,
            Scope::UpperCase => near(&|scope| vec![scope.to_uppercase(), scope.to_lowercase()])?,
            Scope::AmongOthers => {
                [&[format!("{UNRELATED_SCOPE}-1")], &held[..], &[format!("{UNRELATED_SCOPE}-2")]].concat()
            }
            Scope::Broader => {
                let covers = |broad: &&String| {
                    !needed.contains(broad) && needed.iter().all(|wanted| file.implies(broad, wanted))
                };
                let broad = file.implied_scopes.keys().find(covers);
                vec![
                    broad
                        .ok_or_else(|| {
                            skip("name a scope that implies this one under `implied-scopes` in the target file")
                        })?
                        .clone(),
                ]
            }
        };
        let scopes = union(others, instead);
        let description = format!("a token whose scope is {:?}", scopes.join(" "));
        pass.grant.scopes = Some(scopes);
        self.recorder.trial().withheld_scopes = needed.into_iter().filter(|scope| declared.contains(scope)).collect();
        Ok((pass, description))
    }
}
