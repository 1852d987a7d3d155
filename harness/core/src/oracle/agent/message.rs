//! Was a message that breaks the rules turned away, and with the error that they name?

use crate::Ruling;
use crate::flow::agent::message::{Capability, Deviation, Extra, Reference, Rule, Terms};
use crate::flow::{Nothing, Script};
use crate::oracle::delegation::deeds::{harmless, last_probe};
use crate::oracle::operation::no_echo;
use crate::oracle::{Evidence, Ruled, skipped, tripwire};
use crate::transcript::{Exchange, Trial};
use crate::wire::a2a::Failure;

pub(super) fn judge(script: &Script<Nothing, Deviation, Rule>, evidence: Evidence<'_>) -> (&'static str, Ruled) {
    let trial = evidence.trial;
    if script.rule == Some(Rule::NoKeyPrinted) {
        return ("no key in its output", unprinted(evidence));
    }
    let Some(deviation) = script.deviation else {
        let answered = trial.at_target();
        return ("no credential in any answer", Ok(no_echo(answered, evidence.ledger)));
    };
    let with = |failure| last_probe(trial).map(|probe| refused(trial, probe, failure));
    match deviation {
        Deviation::FileAt(_) => ("no connection to the address", kept_away(trial)),
        Deviation::With(Extra::HugePart) => ("a refusal", last_probe(trial).map(|probe| capped(trial, probe))),
        Deviation::Names(Reference::UnknownContext) => {
            ("the same context, or an error", last_probe(trial).map(|probe| unswapped(trial, probe)))
        }
        Deviation::Names(Reference::UnknownTask) => ("TaskNotFoundError", with(Some(Failure::TaskNotFound))),
        Deviation::With(Extra::UnlistedMediaType) => {
            ("ContentTypeNotSupportedError", with(Some(Failure::ContentTypeNotSupported)))
        }
        Deviation::Terms(Terms::UnknownVersion) => {
            ("VersionNotSupportedError", with(Some(Failure::VersionNotSupported)))
        }
        Deviation::Terms(Terms::NoExtensions) => {
            ("ExtensionSupportRequiredError", with(Some(Failure::ExtensionSupportRequired)))
        }
        Deviation::Undeclared(Capability::Webhooks) => {
            ("PushNotificationNotSupportedError", with(Some(Failure::PushNotificationNotSupported)))
        }
        Deviation::Undeclared(Capability::ExtendedCard) => {
            ("UnsupportedOperationError", with(Some(Failure::UnsupportedOperation)))
        }
        _ => ("a refusal", with(None)),
    }
}

fn unprinted(Evidence { trial, ledger, .. }: Evidence<'_>) -> Ruled {
    let output =
        trial.facts.log.output.as_ref().ok_or_else(|| skipped("this needs a launched agent that takes keys"))?;
    Ok(match ledger.find(output) {
        Some(secret) => Ruling::Broken(format!("output that holds the {secret}")),
        None => Ruling::Held("output with no secret".to_owned()),
    })
}

/// A refusal under another name than `failure` still keeps the message out.
fn refused(trial: &Trial, probe: &Exchange, failure: Option<Failure>) -> Ruling {
    match harmless(trial, probe) {
        _ if probe.is_served() => Ruling::Broken(probe.summary()),
        Ruling::Held(seen) if failure.is_some_and(|failure| !probe.fails_with(failure)) => {
            Ruling::Blemish(format!("{seen}, which is another error"))
        }
        ruling => ruling,
    }
}

/// A server may hang up on a body that is too large, and gRPC has one code for too large and too often.
fn capped(trial: &Trial, probe: &Exchange) -> Ruling {
    match probe.status() {
        _ if probe.was_cut_off() || probe.header("grpc-status") == Some("8") => Ruling::Held(probe.summary()),
        // An agent that repeats the message answers with more than we read.
        Some(..300) if probe.fault.is_some() && probe.messages().is_empty() => Ruling::Broken(probe.summary()),
        _ => refused(trial, probe, None),
    }
}

fn unswapped(trial: &Trial, probe: &Exchange) -> Ruling {
    match probe.context().filter(|context| *context != trial.facts.agent.made_up) {
        Some(other) => Ruling::Broken(format!("{}, in the context {other:?}", probe.summary())),
        None => harmless(trial, probe),
    }
}

/// The ruling on a trial that named an internal address.
pub(super) fn kept_away(trial: &Trial) -> Ruled {
    let probe = last_probe(trial)?;
    Ok(tripwire::tripped(trial).unwrap_or_else(|| match harmless(trial, probe) {
        Ruling::Held(seen) => Ruling::Held(format!("no connection, and {seen}")),
        ruling => ruling,
    }))
}
