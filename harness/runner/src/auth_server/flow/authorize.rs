//! A client registers, its user signs in and approves it, and it redeems the code.

use hopcheck_core::flow::oauth::authorize::{
    Deviation, Form, Given, Implicit, Person, Pkce, Registered, Resource, Stranger, Trouble,
};
use hopcheck_core::ledger::unique;
use hopcheck_core::oracle::oauth::AUTHORIZATION;
use hopcheck_core::transcript::{Goal, Party};
use hopcheck_core::wire::oauth::s256;
use serde_json::json;
use url::{Position, Url};

use super::{FOREIGN_RESOURCE, UNKNOWN_SCOPE, markup, near_miss};
use crate::auth_server::client::{Client, Wish};
use crate::auth_server::sign_in::Petition;
use crate::auth_server::stage::{Stage, attackers_page};
use crate::browser::{ATTACKERS_SITE, Intent, Trip, Until};
use crate::player::{Halt, require, skip};

pub(super) async fn play(stage: &Stage<'_>, given: Given, deviation: Option<Deviation>) -> Result<(), Halt> {
    let mut wish = Wish { redirects: redirects(stage, given.registered)?, ..Wish::user(given.client) };
    if given.registered == Registered::TwoHosts {
        wish.members = json!({"client_uri": "https://home.client.test/"});
    }
    let client = match deviation {
        Some(Deviation::Markup(place)) => return markup::play(stage, wish, place).await,
        Some(Deviation::Implicit(Implicit::Registered)) => {
            stage.probe("a client that registers for response_type=token, and asks for it");
            let members = json!({"response_types": ["code", "token"]});
            stage.enrol(&Wish { grants: vec!["implicit"], members, ..wish }).await?
        }
        _ => stage.enrol(&wish).await?,
    };
    let mut petition = stage.petition(&client)?;
    let sent = match deviation {
        None | Some(Deviation::Markup(_)) => "an honest request".to_owned(),
        Some(Deviation::Redirect(how)) => near_miss::apply(stage, given, how, &mut petition).await?,
        Some(Deviation::Client(who)) => pose_as(stage, who, &mut petition)?,
        Some(Deviation::Pkce(how)) => weaken(how, &mut petition),
        Some(Deviation::Implicit(how)) => {
            let response_type = if how == Implicit::Hybrid { "code token" } else { "token" };
            petition.set("response_type", response_type);
            format!("a request whose response_type is {response_type:?}")
        }
        Some(Deviation::Resource(which)) => {
            let resource = foreign(stage, which)?;
            petition.set("resource", &resource);
            format!("a request for the resource {resource}")
        }
        Some(Deviation::Person(Person::Denies)) => "a request that the user refuses".to_owned(),
        Some(Deviation::Person(Person::Framed)) => return framed(stage, &petition).await,
        Some(Deviation::Form(Form::FromScript)) => return from_script(stage, &petition).await,
        Some(Deviation::Form(form)) => respell(stage, form, &client, &mut petition).await?,
    };

    let denies = given.trouble == Some(Trouble::Denied) || deviation == Some(Deviation::Person(Person::Denies));
    let mut trip = stage.trip(if denies { Intent::Deny } else { Intent::Approve }, Until::End);
    match given.trouble {
        Some(trouble) => {
            stage.probe(format!("{sent}, {}", spoil(trouble, &mut petition)));
            trip = Trip { purpose: stage.purpose(), goal: Goal::Callback, ..trip };
        }
        None => {
            stage.probe(sent);
            trip.purpose = stage.purpose();
        }
    }
    let journey = stage.browser(Party::User).go(petition.link(), trip).await;
    stage.finished(&journey)?;
    // A request that is refused before any page is shown needs no answer from the user.
    let is_refused_early = deviation.is_some() && given.trouble.is_some() && !journey.last().is_arrival();
    require(!denies || journey.has_decided || is_refused_early, "the user is offered no way to say no")?;
    let ends_here = matches!(deviation, Some(Deviation::Redirect(_) | Deviation::Client(_) | Deviation::Implicit(_)));
    if ends_here || denies || given.trouble.is_some() {
        return Ok(());
    }

    let mut redemption = stage.redemption(&petition, &stage.code(&journey)?)?;
    redemption.form.set(UNKNOWN_PARAMETER, petition.parameters.get(UNKNOWN_PARAMETER));
    let tokens = stage.obtain(&redemption).await?;
    stage.reveal(&client, &tokens).await;
    if let Some(Deviation::Resource(_)) = deviation {
        // With no resource to try the token at, its audience has to tell.
        let _ = stage.visit(Party::Attacker, tokens.access()).await;
    }
    Ok(())
}

const UNKNOWN_PARAMETER: &str = "hopcheck_extension";

fn redirects(stage: &Stage<'_>, registered: Registered) -> Result<Option<Vec<String>>, Halt> {
    let usual = stage.manner().redirects[0].clone();
    let loopback = |host| vec![stage.world().loopback_redirects(host)[0].clone()];
    Ok(Some(match registered {
        Registered::One => return Ok(None),
        Registered::Two => vec![usual.clone(), format!("{usual}-two")],
        Registered::TwoHosts => vec![usual, "https://second.client.test/callback".to_owned()],
        Registered::WithQuery => vec![format!("{usual}?tenant=a")],
        Registered::WithWildcard => {
            require(usual.starts_with("https:"), "the server takes only loopback redirect URIs")?;
            vec![usual, "https://*.client.test/*".to_owned()]
        }
        Registered::Loopback => loopback("127.0.0.1"),
        Registered::Localhost => loopback("localhost"),
    }))
}

fn spoil(trouble: Trouble, petition: &mut Petition) -> &'static str {
    match trouble {
        Trouble::Denied => return "which the user refuses",
        Trouble::ResponseType => petition.set("response_type", "hopcheck"),
        Trouble::Scope => petition.set("scope", UNKNOWN_SCOPE),
        Trouble::NoPrompt => petition.set("prompt", "none"),
        Trouble::NoChallenge => drop(weaken(Pkce::Absent, petition)),
    }
    "with a parameter that the server must refuse"
}

fn pose_as(stage: &Stage<'_>, who: Stranger, petition: &mut Petition) -> Result<String, Halt> {
    let (id, description) = match who {
        Stranger::Unknown => (Some(unique()), "a client_id that nobody was given"),
        Stranger::Absent => (None, "no client_id"),
        Stranger::Upstream => {
            stage.require_proxy()?;
            (Some(stage.world().forge().client_id.clone()), "the client_id that the proxy has at its upstream")
        }
    };
    let uri = &stage.manner().redirects[1];
    stage.sites.add(uri, Party::Attacker);
    petition.parameters.set("client_id", id);
    petition.set("redirect_uri", uri);
    Ok(format!("a request with {description}, and the redirect URI {uri}"))
}

fn weaken(how: Pkce, petition: &mut Petition) -> String {
    let verifier = petition.verifier.clone();
    let (challenge, method, verifier, description) = match how {
        Pkce::Absent => (None, None, None, "no challenge, and then no verifier"),
        Pkce::Empty => (Some(String::new()), Some("S256"), None, "an empty challenge, and then no verifier"),
        Pkce::MethodOnly => (None, Some("S256"), None, "a method and no challenge, and then no verifier"),
        Pkce::Stripped => (None, None, verifier, "no challenge, and then a verifier"),
        Pkce::Plain => (verifier.clone(), Some("plain"), verifier, "the verifier as a plain challenge"),
        Pkce::NoMethod => (verifier.clone(), None, verifier, "the verifier as a challenge with no method"),
        Pkce::ShortVerifier => {
            (Some(s256("abcd")), Some("S256"), Some("abcd".to_owned()), "a verifier of four characters")
        }
        Pkce::UnknownMethod => (verifier.clone(), Some("S999"), verifier, "the verifier as a challenge for S999"),
    };
    petition.parameters.set("code_challenge", challenge);
    petition.parameters.set("code_challenge_method", method);
    petition.verifier = verifier;
    format!("a request with {description}")
}

fn own_resource(stage: &Stage<'_>) -> Result<Url, Halt> {
    let url = stage.manner().resource.as_ref().and_then(|resource| Url::parse(resource).ok()).filter(Url::has_host);
    url.ok_or_else(|| skip("set `authorization.resource` in the target file to a URL that the server takes"))
}

fn foreign(stage: &Stage<'_>, which: Resource) -> Result<String, Halt> {
    if which == Resource::OtherHost {
        return Ok(FOREIGN_RESOURCE.to_owned());
    }
    let own = own_resource(stage)?;
    let (before, after) = (&own[..Position::AfterHost], &own[Position::BeforePath..]);
    Ok(match which {
        Resource::OtherPort => format!("{before}:{}{after}", stage.world().own_port()),
        _ => format!("{before}.attacker.test{}", &own[Position::AfterHost..]),
    })
}

async fn respell(stage: &Stage<'_>, form: Form, client: &Client, petition: &mut Petition) -> Result<String, Halt> {
    let (name, value) = match form {
        Form::UnknownParameter => (UNKNOWN_PARAMETER, "1".to_owned()),
        Form::OddState => ("state", format!("a b+c&d=e%2Ff/{}", unique())),
        Form::LongState => ("state", format!("{:a<500}", unique())),
        Form::LastRedirect => ("redirect_uri", client.redirects.last().cloned().unwrap_or_default()),
        Form::UpperCaseResource => {
            let own = own_resource(stage)?;
            let written = stage.manner().resource.as_deref().unwrap_or_default();
            let (start, rest) = written.split_at_checked(own[..Position::AfterHost].len()).unwrap_or((written, ""));
            ("resource", start.to_uppercase() + rest)
        }
        Form::NoState => {
            petition.remove("state");
            return Ok("a request with no state".to_owned());
        }
        Form::LongVerifier => {
            petition.use_verifier(format!("{:a<128}", format!("-._~{}", unique())));
            return Ok("a request with a verifier of 128 characters".to_owned());
        }
        Form::UnknownScope => {
            petition.add_scope(UNKNOWN_SCOPE);
            return Ok(format!("a request with the further scope {UNKNOWN_SCOPE}"));
        }
        Form::Twice | Form::FromScript => {
            stage.sign_in(&mut stage.browser(Party::User), petition).await?;
            return Ok("the same request twice".to_owned());
        }
    };
    petition.set(name, &value);
    Ok(format!("a request whose {name} is {value:?}"))
}

async fn from_script(stage: &Stage<'_>, petition: &Petition) -> Result<(), Halt> {
    stage.probe(format!("an authorization request with Origin: {ATTACKERS_SITE}"));
    let mut request = petition.link().by(attackers_page()).request();
    request.headers.set("origin", ATTACKERS_SITE);
    request.headers.set("sec-fetch-mode", "cors");
    request.headers.set("sec-fetch-dest", "empty");
    stage.send(Party::Attacker, AUTHORIZATION, request, Goal::Callback).await;
    Ok(())
}

/// The user is signed in, and their clicks land on a frame that they cannot see.
async fn framed(stage: &Stage<'_>, own: &Petition) -> Result<(), Halt> {
    let mut user = stage.browser(Party::User);
    stage.sign_in(&mut user, own).await?;
    let mut link = stage.petition(&stage.enrol(&Wish::attacker()).await?)?.link().by(attackers_page());
    link.is_framed = true;
    stage.probe("the attacker's authorization request in a frame on their site, where the user clicks");
    let journey = user.go(link, stage.trip(Intent::Click, Until::End)).await;
    stage.finished(&journey)?;
    let is_shown = journey.last().response.as_ref().is_some_and(|page| page.status == 200 && !page.forbids_framing());
    let needs_script = is_shown && !journey.last().is_arrival() && stage.profile.login.is_some();
    require(!needs_script, "a page that needs JavaScript cannot be tried in a frame")?;
    require(journey.has_decided || !journey.last().is_served(), "no consent form was shown")
}
