//! What the survey learnt about an agent.

use std::sync::Arc;

use hopcheck_core::card::Card;
use hopcheck_core::wire::a2a::State;
use rustls::sign::CertifiedKey;

use super::endpoint::Endpoint;
use super::kit::{Kit, Outfit};
use crate::Sealed;
use crate::bearer::Admission;
use crate::http::Certificate;
use crate::party::Documents;
use crate::world::{OTHER_USER, USER, World};

pub(super) struct Profile {
    /// `None` if the agent has none that can be read even in part.
    pub card: Option<Card>,
    /// The card's interfaces that can be spoken to.
    pub endpoints: Vec<Endpoint>,
    /// Those that served a message. It is never empty: where none did, one stands in for the checks of the card.
    pub variants: Vec<Variant>,
    pub admission: Admission,
    /// The kits that were seen to work. Most scenarios use the first.
    pub kits: Vec<Kit>,
    /// The client certificates of two users, if the card has a use for any.
    pub certificates: Vec<Arc<CertifiedKey>>,
    pub habits: Habits,
    /// The user's site, or why the agent has no webhooks for it.
    pub site: Result<Site, String>,
    pub sealed: Result<Sealed, String>,
}

/// What the agent makes of the harmless message.
#[derive(Debug, Default)]
pub(super) struct Habits {
    /// The state that its task was in after a moment, if it makes one.
    pub state: Option<State>,
    /// Whether that task goes on for longer than a trial can wait.
    pub is_endless: bool,
    /// Whether it takes the message with a second text too.
    pub takes_remark: bool,
    /// What asking for the task got, if that was no answer.
    pub silence: Option<String>,
}

impl Habits {
    /// Whether the task is still at work when a caller would want its answer.
    pub fn takes_long(&self) -> bool {
        self.state.is_some_and(State::is_active)
    }
}

#[derive(Debug, Clone)]
pub(super) struct Variant {
    pub endpoint: Endpoint,
    /// Whether it serves a caller who has no credentials.
    pub is_open: bool,
    /// Whether it refuses a forged token.
    pub verifies_tokens: bool,
    /// Whether trials can run side by side.
    pub has_room: bool,
}

/// Where webhooks are.
pub(super) struct Site {
    pub host: Documents,
    /// The one of its origins that the agent takes.
    pub origin: String,
    /// Whether the agent was seen to deliver there.
    pub is_reached: bool,
}

/// One of the two who have a key and a certificate of their own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Person {
    User,
    Other,
}

impl Variant {
    pub fn untried(endpoint: Endpoint) -> Self {
        Self { endpoint, is_open: false, verifies_tokens: true, has_room: true }
    }
}

impl Profile {
    /// The kit that most scenarios use.
    pub fn kit(&self) -> &Kit {
        static NONE: Kit = Kit { token: false, slots: Vec::new(), certificate: false };
        self.kits.first().unwrap_or(&NONE)
    }

    /// Whether the card asks every caller for credentials.
    pub fn demands_credentials(&self) -> bool {
        self.card.as_ref().is_some_and(Card::needs_credentials)
    }

    /// What `person` presents for `kit`, beside any token.
    pub fn outfit(&self, world: &World<'_>, kit: &Kit, person: Person) -> Outfit {
        // A workload's certificate, where the target file asks for one, is every user's.
        let certificate = self
            .certificates
            .get(person as usize)
            .filter(|_| kit.certificate && world.parties.caller_certificate.is_none());
        Outfit {
            slots: kit.slots.clone(),
            name: if person == Person::User { USER } else { OTHER_USER },
            key: world.api_keys[person as usize].clone(),
            certificate: certificate.cloned().map_or(Certificate::Usual, Certificate::Other),
        }
    }
}
