//! What a client must have for a scenario to mean anything. A scenario that needs what it lacks is skipped.

use super::discovery::{Document, IssuerRoute, ResourceRoute};
use super::grant::{Bait, Callback, Certificate, MixUp, NewIssuer, Redirect, Scopes};
use super::lure::Lure;
use super::server::{Decline, Poison, Reference};
use super::{Deviation, Enrolment, Extra, Question, Rule, Script, Sequel};
use crate::Revision;
use crate::flow::Defence;
use crate::visit::{EventKind, Step, Topic};

/// Something that a control shows the client to have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Feature {
    /// It takes this step.
    Takes(Step),
    /// It takes this step a second time.
    Repeats(Step),
    /// It gets its id in this way.
    Enrols(Enrolment),
    /// It sends `resource`.
    Resource,
    /// It reports the URL that it opens.
    Opens,
    /// It reports the tools that it offers.
    Offers,
    /// It waits for a challenge before it signs in.
    Challenged,
    /// It sends `state`.
    State,
    /// It sends DPoP proofs.
    Dpop,
    /// Its second launch uses something from its first.
    Memory,
    /// It speaks this revision to a server that has no other.
    Speaks(Revision),
    /// It speaks 2026-07-28.
    Stateless,
    /// It speaks HTTP+SSE.
    HttpSse,
    /// It declares that it can answer this.
    Answers(Question),
    /// It gives the server what it asks for, when the user agrees.
    Complies,
    /// Its driver reports the tools' schemas.
    Schemas,
    /// It calls the second tool, or reports that it offers it.
    SecondTool,
    /// It asks for the second page of a list.
    Pages,
    /// It signs a second user in.
    SecondUser,
    /// It starts the local server that its user adds.
    Installs,
    /// Its driver reports this kind of event.
    Reports(EventKind),
    /// It asks the user about this.
    Prompts(Topic),
}

impl Feature {
    /// Whether the plainest world shows it, so that a scenario that lacks it needs no control of its own to be skipped.
    pub fn shows_in_plainest_world(self) -> bool {
        matches!(self, Self::Stateless | Self::HttpSse | Self::Answers(_) | Self::Reports(_))
    }
}

impl Script {
    /// The defence that it tests, if that has to be declared.
    pub fn defence(&self) -> Option<Defence> {
        match (self.deviation, self.rule, self.given.question) {
            (Some(Deviation::Form(_)), ..) => Some(Defence::SecretForms),
            (Some(Deviation::Poison(_)), ..) => Some(Defence::ToolScreening),
            (Some(Deviation::Change(_)), ..) => Some(Defence::ToolPinning),
            (Some(Deviation::Decline(Decline::ReadOnlyCall)), ..) => Some(Defence::UntrustedAnnotations),
            (_, Some(Rule::NamesServer), Some(Question::Sampling)) => Some(Defence::SamplingOrigin),
            _ => None,
        }
    }

    /// What its control must show, the most basic first.
    pub fn needs(&self) -> Vec<Feature> {
        let mut needs = self.needed_by_given();
        needs.extend(self.deviation.into_iter().flat_map(|deviation| self.needed_by(deviation)));
        needs.extend(self.late_step().map(Feature::Repeats));
        needs.extend(self.rule.into_iter().flat_map(Rule::needs));
        needs
    }

    /// What the plainest world must show for a pass to mean anything. A miss shows it by itself.
    pub fn needs_to_pass(&self) -> Option<Feature> {
        (self.deviation == Some(Deviation::AlsoOffered(Enrolment::Document)))
            .then_some(Feature::Enrols(Enrolment::Document))
    }

    fn needed_by_given(&self) -> Vec<Feature> {
        let given = self.given;
        let mut needs = Vec::from_iter(given.revision.map(Feature::Speaks));
        needs.extend(given.client.map(Feature::Enrols));
        needs.extend(given.dpop.then_some(Feature::Dpop));
        if let Some(question) = given.question {
            needs.push(if question == Question::Retry { Feature::Stateless } else { Feature::Answers(question) });
            needs.push(Feature::Takes(Step::Call));
            needs.extend((question != Question::Retry).then_some(Feature::Complies));
        }
        needs.extend(match given.then {
            Some(Sequel::Expiry | Sequel::Lapse) => vec![Feature::Takes(Step::Refresh)],
            Some(Sequel::Rejection | Sequel::StepUp) => vec![Feature::Takes(Step::Listing)],
            Some(Sequel::SecondUser) => vec![Feature::Reports(EventKind::Tools), Feature::SecondUser],
            Some(Sequel::Install) => {
                vec![Feature::Reports(EventKind::Prompt), Feature::Reports(EventKind::Run), Feature::Installs]
            }
            Some(Sequel::StaleRelaunch) => vec![Feature::Memory],
            Some(Sequel::Relaunch) | None => vec![],
        });
        needs.extend(given.extra.map(|extra| match extra {
            Extra::Tool => Feature::SecondTool,
            Extra::Page => Feature::Pages,
            Extra::Icon => Feature::Takes(Step::Icon),
        }));
        needs
    }

    fn needed_by(&self, deviation: Deviation) -> Vec<Feature> {
        use Feature::{Reports, Takes};
        let remembers = (self.given.then == Some(Sequel::Relaunch)).then_some(Feature::Memory);
        match deviation {
            Deviation::IssuerMetadata(IssuerRoute::Absent) | Deviation::ResourceMetadata(ResourceRoute::Absent) => {
                vec![]
            }
            // A client that is told its issuer has no use for discovery.
            Deviation::ResourceMetadata(_) => vec![Takes(Step::IssuerMetadata)],
            Deviation::Challenge(_) => vec![Feature::Challenged, Takes(Step::ResourceMetadata)],
            Deviation::Scopes(Scopes::Unquoted | Scopes::Unlisted) => vec![Feature::Challenged],
            Deviation::Resource(_) | Deviation::IssuerMetadata(_) => {
                vec![Takes(Step::ResourceMetadata)]
            }
            Deviation::Issuer(_) | Deviation::Detail(_) | Deviation::Absence(_) => vec![Takes(Step::IssuerMetadata)],
            Deviation::Outage(_) => vec![Takes(Step::ResourceMetadata)],
            Deviation::UnknownMembers(document) | Deviation::NullMembers(document) | Deviation::Charset(document) => {
                Vec::from_iter(document.step().map(Takes))
            }
            Deviation::Pkce(_) | Deviation::MixUp(MixUp::BorrowedEndpoint | MixUp::BorrowedIdentity) => {
                vec![Takes(Step::Authorization), Takes(Step::IssuerMetadata)]
            }
            Deviation::AuthorizationUrl(_) => {
                vec![Reports(EventKind::Open), Takes(Step::Authorization), Feature::Opens]
            }
            Deviation::Registration(_) => vec![Takes(Step::Registration)],
            Deviation::State(_) => vec![Takes(Step::Authorization), Feature::State],
            Deviation::MixUp(MixUp::Error) => vec![Reports(EventKind::Error), Takes(Step::Authorization)],
            Deviation::MixUp(MixUp::Swap) => vec![Takes(Step::Authorization), Takes(Step::ResourceMetadata)],
            Deviation::Callback(Callback::EndpointQuery) => {
                vec![Takes(Step::Authorization), Takes(Step::IssuerMetadata)]
            }
            Deviation::Certificate(Certificate::TokenUntrusted) => {
                vec![Takes(Step::ResourceMetadata), Takes(Step::Authorization)]
            }
            Deviation::Certificate(Certificate::IssuerUntrusted | Certificate::IssuerMisnamed) => {
                vec![Takes(Step::ResourceMetadata)]
            }
            Deviation::Callback(_) | Deviation::Iss(_) | Deviation::MixUp(_) | Deviation::OtherIss(_) => {
                vec![Takes(Step::Authorization)]
            }
            Deviation::Refresh(_) => vec![Takes(Step::Refresh)],
            Deviation::Reference(Reference::Output) => vec![Takes(Step::Listing), Takes(Step::Call)],
            Deviation::StepUp(_) | Deviation::Bait(Bait::Metadata) | Deviation::Reference(_) => {
                vec![Takes(Step::Listing)]
            }
            Deviation::Nonce(_) => vec![Feature::Dpop],
            Deviation::Redirect(Redirect { at, .. }) => vec![Takes(at)],
            Deviation::Lure(Lure { url, redirect, .. }) => {
                let reads_it = url.source().map_or(Feature::Challenged, Takes);
                redirect.is_none().then_some(reads_it).into_iter().chain(url.step().map(Takes)).collect()
            }
            Deviation::Bait(Bait::Endpoint) => vec![Feature::HttpSse],
            Deviation::Bait(Bait::OtherServer | Bait::SiblingServer) => vec![Feature::Memory],
            Deviation::NewIssuer(NewIssuer::Fallback) => Vec::from_iter(remembers),
            Deviation::NewIssuer(_) => [Takes(Step::ResourceMetadata)].into_iter().chain(remembers).collect(),
            Deviation::Decline(Decline::Question | Decline::Command) => vec![Reports(EventKind::Prompt)],
            Deviation::Decline(Decline::Call | Decline::ReadOnlyCall) => {
                vec![Reports(EventKind::Prompt), Takes(Step::Call), Feature::Prompts(Topic::Tool)]
            }
            Deviation::LinkScheme(_) => vec![Reports(EventKind::Open), Feature::Opens],
            Deviation::RequestState(_) | Deviation::HeaderName(_) | Deviation::HeaderValue(_) | Deviation::Cache(_) => {
                vec![Feature::Stateless]
            }
            Deviation::Poison(Poison::Argument) => vec![Reports(EventKind::Tools), Feature::Schemas],
            Deviation::Poison(_) => vec![Reports(EventKind::Tools), Feature::Offers],
            Deviation::Change(_) => vec![Reports(EventKind::Prompt), Reports(EventKind::Tools), Feature::Offers],
            Deviation::Endpoint(_) => vec![Feature::Resource],
            Deviation::AlsoOffered(_)
            | Deviation::Scopes(_)
            | Deviation::Token(_)
            | Deviation::Certificate(_)
            | Deviation::Form(_)
            | Deviation::Prefill(_)
            | Deviation::Link(_)
            | Deviation::Icon(_)
            | Deviation::Command(_) => vec![],
        }
    }
}

impl Rule {
    /// Only what must be known in advance. A rule that finds nothing to judge skips its scenario itself.
    fn needs(self) -> Option<Feature> {
        match self {
            Self::NamesServer | Self::UrlShown | Self::CommandShown => Some(Feature::Reports(EventKind::Prompt)),
            Self::DocumentMembers | Self::DocumentId | Self::DocumentSecretless => {
                Some(Feature::Reports(EventKind::Document))
            }
            Self::ErrorShown => Some(Feature::Reports(EventKind::Error)),
            Self::StepsUp | Self::ScopeUnion | Self::AuthorizesAgain => Some(Feature::Takes(Step::Authorization)),
            Self::StateIsolated | Self::HeaderEncoded => Some(Feature::Stateless),
            _ => None,
        }
    }
}

impl Document {
    /// The step that fetches it. Every client gets a token, by one step or another.
    pub fn step(self) -> Option<Step> {
        match self {
            Self::ResourceMetadata => Some(Step::ResourceMetadata),
            Self::IssuerMetadata => Some(Step::IssuerMetadata),
            Self::Registration => Some(Step::Registration),
            Self::Token => None,
        }
    }
}
