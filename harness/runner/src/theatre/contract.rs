//! What a client is told, under our names and under those of its target file.

use std::path::Path;

use hopcheck_core::target::placeholder::{Variable, fill, variables};

use super::Theatre;
use crate::driver::Order;
use crate::party::CLIENT_ID;

impl Theatre<'_> {
    /// The order for one launch, or with no `state` for starting a resident client. `of_role` has the variables that
    /// differ from role to role, and `conduct` those that cannot be renamed.
    pub fn order(
        &self,
        state: Option<&Path>,
        of_role: impl Fn(Variable) -> Option<String>,
        conduct: impl IntoIterator<Item = (&'static str, Option<String>)>,
    ) -> Order {
        let file = self.plan.file;
        let value = |variable| match variable {
            Variable::SslCertFile | Variable::NodeExtraCaCerts => Some(self.authority_file.display().to_string()),
            Variable::ClientId => Some(CLIENT_ID.to_owned()),
            Variable::StateDir => Some(state?.display().to_string()),
            _ => of_role(variable),
        };
        let filled = |text: &str| fill(text, |variable| value(variable).unwrap_or_default());
        let given = Variable::ALL.iter().filter(|variable| variable.is_for(file.role));
        let ours = given.map(|&variable| (variable.to_string(), value(variable)));
        let conduct = conduct.into_iter().map(|(name, value)| (name.to_owned(), value));
        let theirs = file.env.iter().map(|(name, text)| {
            (name.clone(), variables(text).into_iter().all(|variable| value(variable).is_some()).then(|| filled(text)))
        });
        Order {
            url: value(Variable::Resource).unwrap_or_default(),
            command: file.command.iter().map(|word| filled(word)).collect(),
            environment: ours.chain(conduct).chain(theirs).collect(),
        }
    }
}
