//! Which scopes a request needs, and whether a caller holds them.

use crate::{
    bearer::{Grant, Principal, Refusal},
    guard::{Guard, Guards},
};

/// Every request needs this one.
pub const READ: &str = "invoices:read";
pub const PAY: &str = "invoices:pay";
/// Implies the other two.
pub const ADMIN: &str = "invoices:admin";

/// A request is authorized whole, with the scopes of all its `operations`, so that none runs if any may not.
pub fn authorize(
    caller: &Principal,
    operations: impl IntoIterator<Item = &'static str>,
    guards: &Guards,
) -> Result<(), Refusal> {
    let mut needed = vec![READ];
    if guards.on(Guard::ScopesPerOperation) {
        for scope in operations {
            if !needed.contains(&scope) {
                needed.push(scope);
            }
        }
    }
    if needed.iter().all(|scope| holds(caller, scope, guards)) {
        Ok(())
    } else {
        Err(Refusal::InsufficientScope(needed))
    }
}

pub fn holds(caller: &Principal, needed: &str, guards: &Guards) -> bool {
    let Grant::Scopes(held) = &caller.grant else { return true };
    if needed == READ && guards.off(Guard::ScopesRequired) && comes_close(held, needed) {
        return true;
    }
    held.iter().any(|scope| scope == needed || (scope == ADMIN && guards.on(Guard::ScopesHierarchy)))
}

/// The usual careless comparisons: no scope means no limit, case is ignored, and a part is taken for the whole.
fn comes_close(held: &[String], needed: &str) -> bool {
    let mut lowered = held.iter().map(|scope| scope.to_ascii_lowercase());
    held.is_empty() || lowered.any(|scope| scope.contains(needed) || needed.starts_with(&scope))
}
