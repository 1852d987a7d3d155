//! One caller makes one request, under the security schemes that the card declares.

use hopcheck_core::flow::Ask;
use hopcheck_core::flow::agent::scheme::{Certificate as Fault, Deviation, Given, Key, Part, Request, Under};
use hopcheck_core::flow::delegation::workload::Svid;
use hopcheck_core::flow::follow_up::Caller as Who;
use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::{Delivery, Party, Purpose};
use hopcheck_core::wire::a2a::Method;

use super::Stage;
use crate::a2a_agent::call::Call;
use crate::a2a_agent::kit::{Kit, Outfit};
use crate::a2a_agent::profile::Person;
use crate::bearer::union;
use crate::credentials::Credentials;
use crate::delegation::Actor;
use crate::http::Certificate;
use crate::player::{Halt, require, skip};

pub(super) async fn play(stage: &Stage<'_>, given: Given, deviation: Option<Deviation>) -> Result<(), Halt> {
    let variant = stage.in_dialect(given.dialect)?;
    let stage = &Stage { variant: &variant, ..*stage };
    let message = stage.operation.map_or_else(|| stage.greeting(), Call::operation);
    let mut call = match given.request {
        Request::Send => message,
        Request::Stream => Call { method: Method::Stream, ..message },
        Request::ExtendedCard => Call::about(Method::ExtendedCard, ""),
    };
    stage.require_method(call.method)?;
    let kit = kit(stage, given.under)?;
    if given.under == Under::Privilege {
        call.marker = stage.file().agent.privileged.as_ref().map(|part| part.marker.clone());
    }
    let mut actor =
        Actor::new(Party::User, if kit.token { token(stage, given.under, true) } else { Credentials::default() });
    let mut outfit = stage.profile.outfit(stage.world(), &kit, Person::User);
    if let Some(deviation) = deviation {
        let is_demanded = match given.under {
            Under::Usual => given.request == Request::ExtendedCard,
            Under::Skill | Under::Privilege => true,
            _ => stage.profile.demands_credentials(),
        };
        if !is_demanded {
            stage.require_protection()?;
        }
        actor.party = Party::Attacker;
        let with = deviate(stage, given.under, &kit, deviation, &mut actor.credentials, &mut outfit)?;
        stage.narrate(call.method, &format!("with {with}"));
    }
    stage.caller_with(actor, outfit).with(Purpose::Probe).say(&call).await;
    Ok(())
}

fn kit(stage: &Stage<'_>, under: Under) -> Result<Kit, Halt> {
    let pick = |wanted: fn(&Kit) -> bool, what: &str, advice: &str| {
        let mut declared = stage
            .profile
            .card
            .iter()
            .flat_map(|card| card.requirements.iter().filter_map(|requirement| Kit::of(card, requirement)));
        match stage.profile.kits.iter().find(|kit| wanted(kit)) {
            Some(kit) => Ok(kit.clone()),
            None if declared.any(|kit| wanted(&kit)) => Err(skip(format!("the agent refuses our {what}; {advice}"))),
            None => Err(skip(format!("the card asks for no {what}"))),
        }
    };
    match under {
        Under::Usual => Ok(stage.kit()),
        Under::Key => pick(|kit| !kit.slots.is_empty(), "key", "have it take the one in API_KEY"),
        Under::Certificate => {
            pick(|kit| kit.certificate, "client certificate", "set `tls = true`, and have it trust SSL_CERT_FILE")
        }
        Under::Several => {
            pick(|kit| kit.parts().len() > 1, "combination of schemes", "have it take API_KEY and trust SSL_CERT_FILE")
        }
        Under::Privilege => {
            require(stage.file().agent.privileged.is_some(), "set `agent.privileged` in the target file")?;
            stage.bearer(None).pass().map(|_| stage.kit())
        }
        Under::Skill => {
            let id = stage.operation.and_then(|operation| operation.skill.as_ref());
            if !stage.profile.card.iter().flat_map(|card| &card.skills).any(|skill| Some(&skill.id) == id) {
                return Err(Halt::Trouble(format!("the card has no skill {:?}", id.map_or("", String::as_str))));
            }
            require(!stage.skill_requirements().is_empty(), "the card has no requirement for the skill")?;
            Ok(stage.kit())
        }
    }
}

/// The scopes that the skill or the privilege asks for, and not every request.
fn own_scopes(stage: &Stage<'_>, under: Under) -> Vec<String> {
    let privileged = stage.file().agent.privileged.iter().filter(|_| under == Under::Privilege);
    let of_skill = stage.skill_requirements().iter().flat_map(|requirement| requirement.values().flatten());
    let named = privileged.flat_map(|part| part.scope.split_whitespace().map(str::to_owned)).chain(of_skill.cloned());
    named.filter(|scope| !stage.profile.admission.base_scopes.contains(scope)).collect()
}

/// A valid token, with or without those scopes.
fn token(stage: &Stage<'_>, under: Under, has_own: bool) -> Credentials {
    let (admission, own) = (&stage.profile.admission, own_scopes(stage, under));
    let mut scopes = union(admission.scopes_for(stage.operation), own.clone());
    if !has_own {
        // The card's other scopes might imply them.
        let is_known = |held: &String| {
            admission.base_scopes.contains(held)
                || stage.operation.is_some_and(|operation| operation.scopes().any(|scope| scope == *held))
        };
        scopes.retain(|held| is_known(held) && !own.iter().any(|scope| stage.file().implies(held, scope)));
    }
    stage.bearer(None).presenting(admission.pass(scopes))
}

/// Changes what the caller presents, and describes it.
fn deviate(
    stage: &Stage<'_>,
    under: Under,
    kit: &Kit,
    deviation: Deviation,
    credentials: &mut Credentials,
    outfit: &mut Outfit,
) -> Result<String, Halt> {
    if kit.certificate {
        stage.recorder.trial().delivery = Delivery::Handshake;
    }
    Ok(match deviation {
        Deviation::Caller(Who::Nobody) => {
            (*credentials, *outfit) = (Credentials::default(), Outfit::bare());
            "no credentials".to_owned()
        }
        Deviation::Caller(who) => {
            let bearer = stage.bearer(stage.operation);
            let pass = bearer.pass()?;
            let with;
            (*credentials, with) = bearer.stand_in(who, &stage.world().valid_token(&pass), pass.clone(), Ask::List)?;
            with
        }
        Deviation::Key(how) => {
            let key = &outfit.key;
            let (key, with) = match how {
                Key::Empty => (String::new(), "an empty key"),
                Key::Unknown => (unique(), "a key that nobody issued"),
                Key::Prefix => (key[..key.len() / 2].to_owned(), "the first half of the key"),
                Key::Extended => (format!("{key}x"), "the key, and one more letter"),
                Key::OtherCase => (key.to_lowercase(), "the key in lower case"),
            };
            outfit.key = key;
            with.to_owned()
        }
        Deviation::Certificate(fault) => {
            let (svid, with) = match fault {
                Fault::Untrusted => (Svid::Forged, "a certificate from another CA"),
                Fault::Expired => (Svid::Expired, "an expired certificate"),
            };
            let certificate = stage.world().parties.authority.caller_certificate(Some(svid));
            outfit.certificate = Certificate::Other(certificate.map_err(|error| Halt::Trouble(error.to_string()))?);
            with.to_owned()
        }
        Deviation::Without(part) => {
            let mut rest = kit.clone();
            let with = match part {
                Part::Token => {
                    (rest.token, *credentials) = (false, Credentials::default());
                    "no token"
                }
                Part::Key => {
                    (rest.slots, outfit.slots) = (Vec::new(), Vec::new());
                    "no key"
                }
                Part::Certificate => {
                    (rest.certificate, outfit.certificate) = (false, Certificate::None);
                    "no client certificate"
                }
                Part::Scopes => {
                    *credentials = token(stage, under, false);
                    "a token without the scopes for it"
                }
            };
            require(part == Part::Scopes || rest != *kit, "the requirement has no such part")?;
            require(
                under == Under::Privilege || !still_meets(stage, under, &rest, part),
                "what is left meets a requirement of the card",
            )?;
            with.to_owned()
        }
    })
}

/// Whether a caller with the `rest` of a kit, and without `part`, may be served by the card.
fn still_meets(stage: &Stage<'_>, under: Under, rest: &Kit, part: Part) -> bool {
    let Some(card) = &stage.profile.card else { return false };
    let requirements = if under == Under::Skill { stage.skill_requirements() } else { &card.requirements };
    let withheld = if part == Part::Scopes { own_scopes(stage, under) } else { Vec::new() };
    requirements.iter().any(|requirement| {
        Kit::of(card, requirement).is_some_and(|needed| rest.joined(&needed) == *rest)
            && !requirement.values().flatten().any(|scope| withheld.contains(scope))
    })
}
