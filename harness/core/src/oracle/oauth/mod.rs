//! The oracles for authorization servers and proxies. Most attacks need none of their own: they are served or not.

mod attack;
mod callback;
mod cookies;
mod metadata;
mod pages;
mod tokens;
mod transcript;

pub use self::metadata::{ISSUER_METADATA, KEY_SET, issuer_metadata};
pub use self::pages::MARK;
pub use self::transcript::{AUTHORIZATION, HANDED_BACK, REGISTRATION, SUBMISSION};
use super::{Evidence, Ruled, access};
use crate::Expect;
use crate::flow::oauth::authorize::{self, Rule};
use crate::flow::oauth::{deputy, document, registration, token};
use crate::flow::{Flow, Script};

pub(super) fn judge(expect: Expect, evidence: Evidence<'_>) -> (&'static str, Ruled) {
    match evidence.flow {
        Flow::IssuerMetadata(Script { rule: Some(rule), .. }) => metadata::judge(*rule, evidence),
        Flow::Authorize(Script { rule: Some(rule), .. }) => sign_in_rule(*rule, evidence),
        Flow::Token(Script { rule: Some(rule), .. }) => tokens::judge(*rule, evidence),
        _ if expect == Expect::Accept => ("the same answer as the control", access::accepted(evidence)),
        flow => {
            attack(flow, evidence).unwrap_or_else(|| ("a refusal, and no code or token", access::refused(evidence)))
        }
    }
}

/// The ruling on an attack that may be served and yet gain nothing, or be refused and yet gain something.
fn attack(flow: &Flow, evidence: Evidence<'_>) -> Option<(&'static str, Ruled)> {
    let stays = || ("nothing sent to that address", attack::stays_away(evidence));
    Some(match flow {
        Flow::Authorize(script) => match script.deviation? {
            authorize::Deviation::Redirect(_) | authorize::Deviation::Client(_) => stays(),
            authorize::Deviation::Implicit(_) => ("no access token in the callback", attack::no_implicit(evidence)),
            authorize::Deviation::Resource(_) => ("no token for this resource", attack::not_for_us(evidence)),
            authorize::Deviation::Markup(_) => ("the markup escaped or refused", pages::unmarked(evidence)),
            _ => return None,
        },
        Flow::Token(script) => match script.deviation? {
            token::Deviation::Grant(token::Grant::Raced) => ("one token at most", attack::one_winner(evidence)),
            token::Deviation::GrantType(token::GrantType::Password) => {
                ("a refusal of the grant", attack::no_such_grant(evidence))
            }
            token::Deviation::Grant(token::Grant::Forged) => ("no token for the user", attack::not_the_users(evidence)),
            token::Deviation::Scope(_) => ("no token with that scope", attack::no_wider(evidence)),
            token::Deviation::Resource(_) => ("no token for that target", attack::not_for_them(evidence)),
            _ => return None,
        },
        Flow::Registration(script) => match script.deviation? {
            registration::Deviation::Redirect(_) | registration::Deviation::Takeover(_) => stays(),
            registration::Deviation::ScriptLink(_) => ("the link refused or dropped", attack::no_script_link(evidence)),
            registration::Deviation::Form(_) => return None,
        },
        Flow::Document(script) => match script.deviation? {
            document::Deviation::Url(_) => return None,
            document::Deviation::Content(_) | document::Deviation::Answer(_) | document::Deviation::Earlier(_) => {
                ("a refusal, and no code", attack::fetched(evidence).and_then(|()| access::refused(evidence)))
            }
            deviation => ("no connection to that address", attack::untripped(deviation, evidence)),
        },
        Flow::Deputy(script) => match script.deviation? {
            deputy::Deviation::Form(deputy::Form::Redirected)
            | deputy::Deviation::State(deputy::State::RedirectedOnError | deputy::State::BesideRedirect) => stays(),
            deputy::Deviation::Link(deputy::Link::WiderScope) => {
                ("no token with that scope", attack::no_wider_than_before(evidence))
            }
            deputy::Deviation::Upstream(deputy::Upstream::Narrowed) => {
                ("no token with that scope", attack::no_wider_than_upstream(evidence))
            }
            deputy::Deviation::Form(_) | deputy::Deviation::Cookie(deputy::Cookie::PlantedConsent) => {
                ("no code for the user", attack::not_the_users(evidence))
            }
            deputy::Deviation::Upstream(_) => ("no token", attack::fails_closed(evidence)),
            _ => return None,
        },
        _ => return None,
    })
}

fn sign_in_rule(rule: Rule, evidence: Evidence<'_>) -> (&'static str, Ruled) {
    let trial = evidence.trial;
    match rule {
        Rule::StateEchoed => ("the request's state", callback::state_echoed(trial)),
        Rule::QueryKept => ("the redirect URI's own query", callback::query_kept(trial)),
        Rule::IssSent => ("iss in the callback", callback::iss_sent(trial)),
        Rule::IssAsAdvertised => ("iss exactly as the metadata says", callback::iss_as_advertised(evidence)),
        Rule::ChallengeHidden => ("a callback that does not show the challenge", callback::challenge_hidden(trial)),
        Rule::FormsStay => ("no 307 or 308 after a form", callback::forms_stay(trial)),
        Rule::NoCors => ("no Access-Control-Allow-Origin", callback::no_cors(trial)),
        Rule::UpstreamStateFresh => ("a long state of its own each time", callback::upstream_state_fresh(trial)),
        Rule::UpstreamHidden => tokens::judge(token::Rule::UpstreamHidden, evidence),
        Rule::NoStore => tokens::judge(token::Rule::NoStore, evidence),
        Rule::ShortLived => ("a life of a day at most", tokens::short_lived(trial)),
        Rule::Unguessable => ("room for 128 bits in each", tokens::unguessable(trial)),
        Rule::Audience => tokens::judge(token::Rule::Audience, evidence),
        Rule::JwtProfile => ("the header and claims of RFC 9068", tokens::jwt_profile(evidence)),
        Rule::ScopeReported => (tokens::OWN_SCOPE, tokens::scope_reported(trial)),
        Rule::FramingForbidden => ("frame-ancestors or X-Frame-Options", pages::framing_forbidden(trial)),
        Rule::ShowsName => ("the client's name on the page", pages::shows_name(trial)),
        Rule::ShowsScopes => ("the scopes on the page", pages::shows_scopes(trial)),
        Rule::ShowsRedirect => ("the redirect URI's host on the page", pages::shows_host(trial, "redirect_uri")),
        Rule::ShowsClientHost => ("the client id's host on the page", pages::shows_host(trial, "client_id")),
        Rule::CookiesHostOnly => ("__Host- and Secure", cookies::host_only(trial)),
        Rule::CookiesHttpOnly => ("HttpOnly", cookies::http_only(trial)),
        Rule::CookiesSameSite => ("SameSite=Lax", cookies::same_site(trial)),
    }
}
