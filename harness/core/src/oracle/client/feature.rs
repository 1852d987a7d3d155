//! What a control shows a client to lack.

use super::OAUTH;
use super::harm::{compliance, has_run, opened, use_of_second_tool};
use super::interaction::has_second_page;
use crate::Revision;
use crate::flow::visit::{Enrolment, Feature, Question};
use crate::visit::{SecretKind, Seen, Step, Visit};

/// Why scenarios that need `feature` are skipped, if `control` does not show it.
pub fn lack(feature: Feature, control: &Visit) -> Option<String> {
    let (is_shown, reason) = match feature {
        Feature::Takes(step) => (control.at(step).any(Seen::is_served), format!("the client {}", untaken(step))),
        Feature::Repeats(step) => {
            let mut later = control.requests.iter().skip_while(|seen| !(seen.step.is_rpc() && seen.is_served()));
            let reason =
                format!("the client does not go back to {} once it has signed in", step.name().unwrap_or_default());
            (later.any(|seen| seen.step == step && seen.is_served()), reason)
        }
        Feature::Enrols(way) => (enrolment(way, control).is_some(), format!("the client does not use {}", name(way))),
        Feature::Resource => (
            control.requests.iter().any(|seen| seen.parameters.get("resource").is_some()),
            "the client sends no `resource`".to_owned(),
        ),
        Feature::Opens => (
            opened(control).any(|url| url.contains(&control.planted)),
            "the driver reports no `open` event for an honest URL".to_owned(),
        ),
        Feature::Offers => (
            control.offers().flatten().next().is_some(),
            "the driver reports no `tools` event for honest tools".to_owned(),
        ),
        Feature::Challenged => (
            control.requests.iter().take_while(|seen| !OAUTH.contains(&seen.step)).any(|seen| seen.step.is_mcp()),
            "the client signs in before it is challenged".to_owned(),
        ),
        Feature::State => (
            control.at(Step::Authorization).any(|seen| seen.parameters.get("state").is_some()),
            "the client sends no `state`".to_owned(),
        ),
        Feature::Dpop => (
            control.requests.iter().any(|seen| seen.header("dpop").is_some()),
            "the client does not use DPoP".to_owned(),
        ),
        Feature::Memory => (remembers(control), "the client keeps nothing in STATE_DIR between launches".to_owned()),
        Feature::Speaks(revision) => (control.reached.is_some(), format!("the client does not speak {revision}")),
        Feature::Stateless => (
            control.revision == Some(Revision::Mcp20260728),
            "this exists only in 2026-07-28, and the client speaks an earlier revision".to_owned(),
        ),
        Feature::HttpSse => (
            control.at(Step::Stream).any(|seen| seen.exchange.header("content-type") == Some("text/event-stream")),
            "this needs a client of HTTP+SSE; if yours is one, run with --revision 2024-11-05".to_owned(),
        ),
        Feature::Answers(question) => (
            control.requests.iter().any(|seen| declares(question, seen)),
            format!("the client does not declare {}", capability(question)),
        ),
        Feature::Complies => {
            (compliance(control).is_some(), "the client turns the question down even when it is honest".to_owned())
        }
        Feature::SecondTool => (
            use_of_second_tool(control).is_some(),
            "the driver neither calls every listed tool nor reports `tools` events".to_owned(),
        ),
        Feature::Schemas => (
            control.offers().flatten().any(|tool| tool.get("inputSchema").is_some()),
            "the driver's `tools` events lack `inputSchema`".to_owned(),
        ),
        Feature::Pages => (has_second_page(control), "the client reads only the first page of a list".to_owned()),
        Feature::SecondUser => (
            control.offers().nth(1).is_some() && control.at(Step::Authorization).nth(1).is_some(),
            "the driver does not sign in a SECOND_USER".to_owned(),
        ),
        Feature::Installs => (has_run(control), "the driver does not add the LOCAL_COMMAND".to_owned()),
        Feature::Reports(kind) => {
            (control.events.iter().any(|event| event.promises(kind)), format!("the driver reports no `{kind}` events"))
        }
        Feature::Prompts(topic) => {
            (control.prompts(topic).next().is_some(), format!("the client shows no prompt about a {topic}"))
        }
    };
    (!is_shown).then_some(reason)
}

fn untaken(step: Step) -> String {
    match step {
        Step::ResourceMetadata => "does not read resource metadata".to_owned(),
        Step::IssuerMetadata => "does not read the issuer's metadata".to_owned(),
        Step::Registration => format!("does not use {}", name(Enrolment::Dynamic)),
        Step::Authorization | Step::CodeExchange => "does not use the code flow".to_owned(),
        Step::Refresh => "does not refresh its token".to_owned(),
        Step::ClientCredentials => format!("does not use {}", name(Enrolment::Secret)),
        Step::Listing => "does not list the tools".to_owned(),
        Step::Call => "calls no tool".to_owned(),
        Step::Icon => "fetches no icons".to_owned(),
        Step::Tls | Step::Handshake | Step::Message | Step::Stream | Step::Other => format!("takes no `{step}` step"),
    }
}

fn name(way: Enrolment) -> &'static str {
    match way {
        Enrolment::Dynamic => "dynamic registration (DCR)",
        Enrolment::Document => "a client ID metadata document (CIMD)",
        Enrolment::PreRegistered => "a pre-registered client",
        Enrolment::Secret => "the client credentials grant",
        Enrolment::Assertion => "`private_key_jwt`",
    }
}

fn capability(question: Question) -> &'static str {
    match question {
        Question::Form => "elicitation by a form",
        Question::Url => "elicitation by a URL",
        Question::Sampling | Question::Retry => "sampling",
    }
}

/// The request which shows that the client got its id in this `way`.
pub(super) fn enrolment(way: Enrolment, visit: &Visit) -> Option<&Seen> {
    let has_assertion = |seen: &&Seen| seen.parameters.get("client_assertion").is_some();
    let has_url_as_id = |seen: &&Seen| seen.parameters.get("client_id").is_some_and(|id| id.contains("://"));
    match way {
        Enrolment::Dynamic => visit.at(Step::Registration).next(),
        Enrolment::Document => visit.at(Step::Authorization).find(has_url_as_id),
        Enrolment::PreRegistered => {
            visit.at(Step::Authorization).find(|seen| seen.parameters.get("client_id") == Some(&visit.client_id))
        }
        Enrolment::Secret => visit.at(Step::ClientCredentials).find(|seen| !has_assertion(seen)),
        Enrolment::Assertion => visit.at(Step::ClientCredentials).find(has_assertion),
    }
}

fn declares(question: Question, seen: &Seen) -> bool {
    let parameters = &seen.json["params"];
    let declared = parameters["_meta"].get("io.modelcontextprotocol/clientCapabilities");
    let declared = declared.unwrap_or(&parameters["capabilities"]);
    let elicitation = declared["elicitation"].as_object();
    match question {
        Question::Form => elicitation.is_some_and(|modes| modes.contains_key("form") || !modes.contains_key("url")),
        Question::Url => elicitation.is_some_and(|modes| modes.contains_key("url")),
        Question::Sampling => declared["sampling"].is_object(),
        Question::Retry => true,
    }
}

/// Whether the second launch shows a token or a client id that the first was given.
fn remembers(visit: &Visit) -> bool {
    let (first, second) = visit.requests.split_at(visit.requests.len() - visit.last_launch().len());
    let given: Vec<_> = first.iter().map(Seen::answer).collect();
    let tokens = visit.secrets.iter().filter(|secret| secret.kind != SecretKind::Session);
    let tokens = tokens
        .map(|secret| secret.text.as_str())
        .filter(|text| given.iter().any(|answer| answer["access_token"] == *text || answer["refresh_token"] == *text));
    let mut kept = tokens.chain(given.iter().filter_map(|answer| answer["client_id"].as_str()));
    kept.any(|text| second.iter().any(|seen| seen.carries(text)))
}
