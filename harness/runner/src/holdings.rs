//! The tokens that a target has issued to our users, for a target that takes none of ours.

use std::rc::Rc;

use hopcheck_core::forge::Token;

use crate::world::{OTHER_CLIENT, Pass, USER};

#[derive(Debug, Clone)]
pub(crate) struct Holdings {
    /// The target's issuer identifier.
    pub issuer: String,
    pub user: Rc<Token>,
    /// A second user's, by the same client and by another. `None` unless they are known to be somebody else.
    pub others: Option<[Rc<Token>; 2]>,
}

impl Holdings {
    /// The token of whoever `pass` is for.
    pub fn token(&self, pass: &Pass) -> &Rc<Token> {
        let identity = &pass.grant.identity;
        match &self.others {
            Some([_, by_other_client]) if identity["client_id"] == OTHER_CLIENT => by_other_client,
            Some([by_same_client, _]) if identity["sub"] != USER => by_same_client,
            _ => &self.user,
        }
    }
}
