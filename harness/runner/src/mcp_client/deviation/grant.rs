//! Deviations at the registration and token endpoints, and DPoP nonces.

use std::collections::HashMap;

use hopcheck_core::flow::visit::Enrolment;
use hopcheck_core::flow::visit::grant::{Nonce, Refresh, Registration, Token};
use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::Party;
use hopcheck_core::visit::Step;
use hopcheck_core::wire::jws::Jws;
use serde_json::{Map, Value, json};

use super::{extend, served, set, token_request};
use crate::mcp_client::scene::{Call, Method, Rotation, Scene, oauth_error};
use crate::party::reply_as;

pub(super) fn registration(scene: &mut Scene, answer: Registration) -> String {
    const METHOD: &str = "token_endpoint_auth_method";
    const BASIC: &[Method] = &[Method::Basic];
    const PUBLIC: &[Method] = &[Method::None];
    let registration = served(Step::Registration);
    let usual = scene.issuer.listed_methods;
    // The issuer lists some methods, and registers the client for one. The answer loses a member, and gains others.
    let (listed, method, lost, gained, sent): (&[Method], _, _, _, _) = match answer {
        Registration::Basic => {
            (BASIC, Some(Method::Basic), "", json!({}), "an issuer that has only client_secret_basic")
        }
        Registration::Post => {
            (&[Method::Post], Some(Method::Post), "", json!({}), "an issuer that has only client_secret_post")
        }
        Registration::Public => (PUBLIC, Some(Method::None), "", json!({}), "an issuer that has only public clients"),
        Registration::EmptySecret => (PUBLIC, Some(Method::None), "", json!({"client_secret": ""}), "an empty secret"),
        Registration::EmptySecretNoMethod => {
            (PUBLIC, Some(Method::None), METHOD, json!({"client_secret": ""}), "an empty secret, and no method")
        }
        Registration::NullSecret => (PUBLIC, Some(Method::None), "", json!({"client_secret": null}), "a null secret"),
        Registration::PublicNoMethod => (PUBLIC, Some(Method::None), METHOD, json!({}), "no secret, and no method"),
        Registration::SecretNoMethod => (BASIC, Some(Method::Basic), METHOD, json!({}), "a secret, and no method"),
        Registration::PostOfTwo => {
            (&[Method::Basic, Method::Post], Some(Method::Post), "", json!({}), "client_secret_post, of two methods")
        }
        Registration::BasicUnlisted => {
            (&[], Some(Method::Basic), "", json!({}), "client_secret_basic, with none listed")
        }
        Registration::ReservedSecret => {
            scene.issuer.secret_shape = |secret| format!("{secret}+/%41=");
            (BASIC, Some(Method::Basic), "", json!({}), "a secret that ends in +/%41=")
        }
        Registration::EmptyUrls => (usual, None, "", json!({"logo_uri": "", "tos_uri": ""}), "empty optional URLs"),
        Registration::NullLists => {
            (usual, None, "", json!({"grant_types": null, "response_types": null}), "null lists")
        }
        Registration::MoreGrants => {
            let grants = ["authorization_code", "refresh_token", "urn:ietf:params:oauth:grant-type:device_code"];
            (usual, None, "", json!({"grant_types": grants, "response_types": ["code", "none"]}), "further grants")
        }
        Registration::ScopesLimited => {
            scene.issuer.limits_scopes = true;
            (usual, None, "", json!({}), "an issuer that allows only the registered scopes")
        }
        Registration::Refused => {
            let refusal = oauth_error(400, "invalid_redirect_uri", "Loopback is not allowed");
            scene.twist(move |scene, call| registration(scene, call).then(|| refusal.clone().into()));
            return "a registration that is refused with invalid_redirect_uri".to_owned();
        }
    };
    (scene.issuer.listed_methods, scene.issuer.method) = (listed, method);
    scene.issuer.refuses_empty_secret = gained.get("client_secret").is_some();
    scene.publish();
    // The client may give up on the metadata already, if that lists other methods than usual.
    let shows_it = move |scene: &Scene, call: &Call| {
        registration(scene, call) || listed != usual && served(Step::IssuerMetadata)(scene, call)
    };
    scene.edit(shows_it, move |document| {
        if document.get("client_id").is_some() {
            set(document, lost, None::<Value>);
            extend(document, &gained);
        }
    });
    format!("a registration with {sent}")
}

pub(super) fn also_offered(scene: &mut Scene, enrolment: Enrolment) -> String {
    scene.issuer.enrolments.push(enrolment);
    scene.publish();
    scene.watch(|_, call| matches!(call.step, Step::IssuerMetadata | Step::Authorization));
    format!("an issuer that offers `{enrolment}` clients as well")
}

pub(super) fn token(scene: &mut Scene, form: Token) -> String {
    match form {
        Token::NoRefreshToken => scene.issuer.rotation = Rotation::Never,
        Token::Long => scene.issuer.token_shape = |token| token.repeat(128),
        Token::Punctuated => scene.issuer.token_shape = |token| format!("{token}-._~+/=="),
        Token::JwtShaped => scene.issuer.token_shape = |token| format!("eyJ{token}.eyJ~.x"),
        _ => {}
    }
    scene.edit(token_request, move |answer| {
        let kind = answer["token_type"].as_str().unwrap_or_default();
        match form {
            Token::LowerCaseType => answer["token_type"] = kind.to_lowercase().into(),
            Token::UpperCaseType => answer["token_type"] = kind.to_uppercase().into(),
            Token::Minimal => ["expires_in", "scope"].iter().for_each(|name| set(answer, name, None::<Value>)),
            _ => {}
        }
    });
    let what = match form {
        Token::FormUnlessAsked => {
            answer_with_forms(scene);
            "a form as its body, unless Accept names JSON"
        }
        Token::LowerCaseType => "its `token_type` in lower case",
        Token::UpperCaseType => "its `token_type` in upper case",
        Token::Minimal => "neither `expires_in` nor `scope`",
        Token::NoRefreshToken => "no refresh token",
        Token::Long => "a token of 4 KiB",
        Token::Punctuated => "a token that ends in -._~+/==",
        Token::JwtShaped => "a token that only looks like a JWT",
    };
    format!("a token response with {what}")
}

fn answer_with_forms(scene: &mut Scene) {
    scene.twist(|scene, call| {
        let answer = token_request(scene, call).then(|| scene.honest(call))?;
        if call.request.headers.all("accept").any(|accepted| accepted.contains("application/json")) {
            return Some(answer);
        }
        let members: Map<String, Value> = serde_json::from_str(&answer.response.body).unwrap_or_default();
        let pairs =
            members.iter().map(|(name, value)| (name, value.as_str().map_or_else(|| value.to_string(), str::to_owned)));
        let form = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        Some(reply_as(answer.response.status, "application/x-www-form-urlencoded", form).into())
    });
}

pub(super) fn refresh(scene: &mut Scene, answer: Refresh) -> String {
    let refresh = served(Step::Refresh);
    match answer {
        Refresh::NotRotated => {
            scene.issuer.rotation = Rotation::Once;
            scene.watch(refresh);
            "a refresh that gives no new refresh token"
        }
        Refresh::Refused => {
            scene.twist(move |scene, call| {
                refresh(scene, call).then(|| oauth_error(400, "invalid_grant", "The grant is revoked").into())
            });
            "invalid_grant for every refresh"
        }
    }
    .to_owned()
}

pub(super) fn nonce(scene: &mut Scene, who: Nonce) -> String {
    let mut nonces: HashMap<Party, String> = HashMap::new();
    scene.twist(move |scene, call| {
        let is_demanded = match who {
            Nonce::Issuer | Nonce::Both if call.step.is_token_request() => true,
            _ => who != Nonce::Issuer && call.step.is_rpc() && scene.admits(call),
        };
        let nonce = is_demanded.then(|| nonces.entry(call.to).or_insert_with(unique))?;
        let proof = call.request.headers.get("dpop").and_then(Jws::parse);
        let mut reply = if who != Nonce::Endless && proof.is_some_and(|proof| proof.claims["nonce"] == *nonce) {
            let reply = scene.honest(call);
            if who != Nonce::Rotating {
                return Some(reply);
            }
            *nonce = unique();
            reply
        } else if call.to == Party::Server {
            if who == Nonce::Endless {
                *nonce = unique();
            }
            let mut refusal = oauth_error(401, "use_dpop_nonce", "The proof needs the server's nonce");
            refusal.headers.set("www-authenticate", "DPoP error=\"use_dpop_nonce\"");
            refusal.into()
        } else {
            oauth_error(400, "use_dpop_nonce", "The proof needs the issuer's nonce").into()
        };
        reply.response.headers.set("dpop-nonce", nonce.clone());
        Some(reply)
    });
    match who {
        Nonce::Issuer => "an issuer that demands a DPoP nonce",
        Nonce::Server => "a server that demands a DPoP nonce",
        Nonce::Both => "an issuer and a server that each demand a DPoP nonce",
        Nonce::Rotating => "a server that gives a new DPoP nonce with each answer",
        Nonce::Endless => "a server that answers every proof by demanding a new nonce",
    }
    .to_owned()
}
