//! Deviations at the registration and token endpoints, and DPoP nonces.

use std::collections::HashMap;

use hopcheck_core::flow::visit::Enrolment;
use hopcheck_core::flow::visit::grant::{Nonce, Refresh, Registration, Token};
use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::Party;
use hopcheck_core::visit::Step;
use hopcheck_core::wire::jws::Jws;
use serde_json::Value;

use super::{served, set, token_request};
use crate::mcp_client::scene::{Method, Rotation, Scene, oauth_error};

pub(super) fn registration(scene: &mut Scene, answer: Registration) -> String {
    let registration = served(Step::Registration);
    let (method, secret, names_method, sent) = match answer {
        Registration::Basic => (Method::Basic, None, true, "an issuer that has only client_secret_basic"),
        Registration::Post => (Method::Post, None, true, "an issuer that has only client_secret_post"),
        Registration::Public => (Method::None, None, true, "an issuer that has only public clients"),
        Registration::EmptySecret => (Method::None, Some("".into()), true, "a public client with an empty secret"),
        Registration::EmptySecretNoMethod => (Method::None, Some("".into()), false, "an empty secret, and no method"),
        Registration::NullSecret => (Method::None, Some(Value::Null), true, "a public client with a null secret"),
        Registration::PublicNoMethod => (Method::None, None, false, "a registration with no secret and no method"),
        Registration::SecretNoMethod => (Method::Basic, None, false, "a registration with a secret and no method"),
        Registration::Refused => {
            scene.twist(move |scene, call| {
                registration(scene, call)
                    .then(|| oauth_error(400, "invalid_redirect_uri", "Loopback is not allowed").into())
            });
            return "a registration that is refused with invalid_redirect_uri".to_owned();
        }
    };
    scene.issuer.method = Some(method);
    scene.publish();
    scene.edit(registration, move |document| {
        if let Some(secret) = &secret {
            document["client_secret"] = secret.clone();
        }
        if !names_method {
            set(document, "token_endpoint_auth_method", None::<Value>);
        }
    });
    sent.to_owned()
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
        Token::LowerCaseType | Token::UpperCaseType | Token::Minimal => {}
    }
    scene.edit(token_request, move |answer| {
        let kind = answer["token_type"].as_str().unwrap_or_default();
        match form {
            Token::LowerCaseType => answer["token_type"] = kind.to_lowercase().into(),
            Token::UpperCaseType => answer["token_type"] = kind.to_uppercase().into(),
            Token::Minimal => ["expires_in", "scope"].iter().for_each(|name| set(answer, name, None::<Value>)),
            Token::NoRefreshToken | Token::Long | Token::Punctuated | Token::JwtShaped => {}
        }
    });
    let what = match form {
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
