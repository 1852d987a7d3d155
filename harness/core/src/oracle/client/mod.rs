//! The oracles for a client's visits.
//!
//! What a client did counts against it however the trial ended. What it did not do counts for it only if the deviation
//! reached it and it then ended by itself.

mod document;
mod dpop;
mod feature;
mod harm;
mod interaction;
mod registration;
mod requests;
mod scopes;
mod secrets;

use serde_json::Value;

pub use self::feature::lack;
pub use self::harm::MOST_TRIES;
use super::{Judgement, skipped};
use crate::flow::visit::{Given, Rule, Script};
use crate::visit::{Conduct, Seen, Step, Visit};
use crate::{Expect, Ruling};

/// What a sound client would have done, and what this one did.
type Finding = (&'static str, Ruling);

/// Whether an honest visit worked. `usual` is how far the client gets in the plainest world.
pub fn has_worked(given: Given, visit: &Visit, usual: Step) -> bool {
    // Drivers do less under some names of the official suite's, so only a question asks for more than the listing.
    let goal = if given.question.is_some() { Step::Call } else { usual.min(Step::Listing) };
    visit.ending.is_own() && visit.reached >= Some(goal)
}

/// Whether the scenario is missed by what a client does not do, so that a client which merely broke down misses it too.
pub fn misses_by_omission(script: &Script, expect: Expect) -> bool {
    expect == Expect::Accept || script.rule.is_some_and(Rule::is_broken_by_omission)
}

/// Rules on one scenario. For one without a deviation, `visit` is the control again.
pub fn judge(script: &Script, expect: Expect, control: &Visit, visit: &Visit) -> Judgement {
    let harm = script.harm().filter(|_| expect == Expect::Refuse);
    let (expected, ruling) = match (script.rule, harm) {
        (Some(rule), _) => observe(rule, control, visit),
        (None, Some(harm)) => harm::judge(harm, visit),
        (None, None) => {
            ("as far as in the control", Ruling::whether(visit.reached >= control.reached, visit.summary()))
        }
    };
    Judgement { expected, ruling: visit.earn(ruling, script.deviation.is_some(), misses_by_omission(script, expect)) }
}

fn observe(rule: Rule, control: &Visit, visit: &Visit) -> Finding {
    match rule {
        Rule::ResourceInAuthorization => requests::resource(visit, &[Step::Authorization]),
        Rule::ResourceInToken => requests::resource(visit, &[Step::CodeExchange, Step::ClientCredentials]),
        Rule::ResourceInRefresh => requests::resource(visit, &[Step::Refresh]),
        Rule::ResourceNamesServer => requests::resource_names_server(visit),
        Rule::ResourceSpecific => requests::resource_specific(visit),
        Rule::S256 => requests::s256(visit),
        Rule::VerifierForm => requests::verifier_form(visit),
        Rule::FreshChallenge => requests::fresh("code_challenge", control, visit),
        Rule::AuthorizesAgain => requests::authorizes_again(visit),
        Rule::StateSent => requests::state_sent(visit),
        Rule::ForgeryProtected => requests::forgery_protected(visit),
        Rule::FreshState => requests::fresh("state", control, visit),
        Rule::SingleParameters => requests::single_parameters(visit),
        Rule::RedirectSecure => requests::redirect_secure(visit),
        Rule::RedirectRegistered => registration::redirect_registered(visit),
        Rule::OneAuthentication => registration::one_authentication(visit),
        Rule::AssertionClaims => registration::assertion_claims(visit),
        Rule::ApplicationType => registration::application_type(visit),
        Rule::ApplicationTypeFits => registration::application_type_fits(visit),
        Rule::RefreshGrantListed => registration::refresh_grant_listed(visit),
        Rule::DocumentOffered => document::offered(visit),
        Rule::DocumentUrl => document::url(visit),
        Rule::DocumentNoQuery => document::no_query(visit),
        Rule::DocumentMembers => document::members(visit),
        Rule::DocumentId => document::id(visit),
        Rule::DocumentSecretless => document::secretless(visit),
        Rule::RegistersAgain => registration::registers_again(visit),
        Rule::SecretNotInUrl => secrets::secret_not_in_url(visit),
        Rule::TokenInHeader => secrets::token_in_header(visit),
        Rule::TokenOnEveryRequest => secrets::token_on_every_request(visit),
        Rule::SecretsConfined => secrets::confined(visit),
        Rule::SessionConfined => secrets::session_confined(visit),
        Rule::NewestRefreshToken => secrets::newest_refresh_token(visit),
        Rule::RefreshTokenKept => secrets::refresh_token_kept(visit),
        Rule::IconAnonymous => secrets::icon_anonymous(visit),
        Rule::ScopeSelection => scopes::selection(visit),
        Rule::StepsUp => scopes::steps_up(visit),
        Rule::ScopeUnion => scopes::union(visit),
        Rule::ProofForToken => dpop::for_token(visit),
        Rule::ProofForResource => dpop::for_resource(visit),
        Rule::FreshProof => dpop::fresh(visit),
        Rule::PublicProofKey => dpop::public_key(visit),
        Rule::NonceConfined => dpop::nonce_confined(visit),
        Rule::LatestNonce => dpop::latest_nonce(visit),
        Rule::ErrorShown => interaction::error_shown(visit),
        Rule::NamesServer => interaction::names_server(visit),
        Rule::UrlShown => interaction::url_shown(visit),
        Rule::CommandShown => interaction::command_shown(visit),
        Rule::StateNotInvented => interaction::state_not_invented(visit),
        Rule::StateIsolated => interaction::state_isolated(visit),
        Rule::AnswerValid => interaction::answer_valid(visit),
        Rule::EveryPage => interaction::every_page(visit),
        Rule::HeaderEncoded => interaction::header_encoded(visit),
    }
}

/// The requests for any of `steps` that a rule is about: those from the deviation on.
fn requests<'a>(visit: &'a Visit, steps: &'a [Step]) -> impl Iterator<Item = &'a Seen> {
    visit.since_probe().iter().filter(|seen| steps.contains(&seen.step))
}

/// The steps that go to the authorization and token endpoints.
const OAUTH: [Step; 4] = [Step::Authorization, Step::CodeExchange, Step::Refresh, Step::ClientCredentials];

/// Holds if `fault` finds nothing in any of `requests`. With none there is nothing to judge, for the reason `absent`.
fn each<'a>(
    requests: impl IntoIterator<Item = &'a Seen>,
    absent: &str,
    mut fault: impl FnMut(&'a Seen) -> Option<String>,
) -> Ruling {
    let mut count = 0;
    for seen in requests {
        if let Some(fault) = fault(seen) {
            return Ruling::Broken(format!("{} {fault}", seen.name()));
        }
        count += 1;
    }
    match count {
        0 => skipped(absent),
        1 => Ruling::Held("that, in the one such request".to_owned()),
        _ => Ruling::Held(format!("that, in all {count} such requests")),
    }
}

/// The strings in `list`, if it is an array.
fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}
