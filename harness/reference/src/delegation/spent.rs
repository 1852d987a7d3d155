//! Lets a proof or an approval be used once, on all nodes together.

use std::{io, time::Duration};

use crate::{
    guard::{Guard, Guards},
    recent::Recent,
    store::SharedSet,
};

/// The round trip to a store that is read first and written afterwards.
const GAP: Duration = Duration::from_millis(40);

pub enum Spent {
    Atomically(SharedSet),
    Never,
    InTwoSteps(SharedSet),
    OnThisNode(Recent<String, ()>),
}

/// The guards that each keep one way of spending twice shut.
pub struct Against {
    pub replay: Guard,
    pub race: Guard,
    pub other_node: Guard,
}

impl Spent {
    pub fn behind(against: &Against, shared: SharedSet, guards: &Guards) -> Self {
        if guards.off(against.replay) {
            Self::Never
        } else if guards.off(against.race) {
            Self::InTwoSteps(shared)
        } else if guards.off(against.other_node) {
            Self::OnThisNode(Recent::default())
        } else {
            Self::Atomically(shared)
        }
    }

    /// Says whether this is the first use.
    pub async fn spend(&self, name: &str) -> io::Result<bool> {
        match self {
            Self::Atomically(shared) => shared.insert(name).await,
            Self::Never => Ok(true),
            Self::InTwoSteps(shared) => {
                if shared.contains(name).await? {
                    return Ok(false);
                }
                tokio::time::sleep(GAP).await;
                shared.insert(name).await.map(|_| true)
            }
            Self::OnThisNode(own) => Ok(own.insert(name.to_owned(), ())),
        }
    }
}
