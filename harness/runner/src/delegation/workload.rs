//! The default request, from a workload with a SPIFFE identity and a user's token.

use hopcheck_core::flow::delegation::workload::{Alone, Certificate as Mismatch, Deviation, Svid};
use hopcheck_core::forge::svid;
use hopcheck_core::target::{SvidKind, WorkloadSettings};
use hopcheck_core::transcript::{Delivery, Party, Purpose};
use hopcheck_core::wire::oauth::s256;
use serde_json::json;

use super::scene::{Mandate, Scene};
use super::{Actor, Client, Venue};
use crate::credentials::Credentials;
use crate::http::Certificate;
use crate::player::{Halt, require, skip};

pub(super) async fn play<V: Venue>(scene: &Scene<'_, V>, deviation: Option<Deviation>) -> Result<(), Halt> {
    let settings = scene.file.workload.as_ref().ok_or_else(|| skip("set `[workload]` in the target file"))?;
    let operation = scene.file.default_operation();
    let user = scene.mandate(scene.venue.pass_for(operation)?, operation).await?;
    let mut actor = user.actor(if deviation.is_some() { Party::Attacker } else { Party::User });
    let with = match deviation {
        None => "a valid SVID",
        Some(Deviation::Svid(fault)) => misidentify(scene, settings, fault, &user, &mut actor)?,
        Some(Deviation::Alone(how)) => leave_alone(scene, how, &user, &mut actor)?,
        Some(Deviation::Certificate(how)) => {
            require(settings.certificate_bound, "set `workload.certificate-bound = true` in the target file")?;
            unbind(scene, how, &user, &mut actor)?
        }
    };
    scene.narrate_on(&user, &format!("with {with}"));
    scene.venue.client(actor).act(Purpose::Probe, &user.action).await;
    Ok(())
}

fn certificate<V>(scene: &Scene<'_, V>, fault: Option<Svid>) -> Result<Certificate, Halt> {
    let made = scene.world.parties.authority.caller_certificate(fault);
    made.map(Certificate::Other).map_err(|error| Halt::Trouble(error.to_string()))
}

fn misidentify<V>(
    scene: &Scene<'_, V>,
    settings: &WorkloadSettings,
    fault: Svid,
    user: &Mandate,
    actor: &mut Actor,
) -> Result<&'static str, Halt> {
    let (world, is_absent) = (scene.world, matches!(fault, Svid::Absent | Svid::Claimed));
    let mut passport = world.passport.clone();
    if settings.svid == SvidKind::X509 {
        let suits = !matches!(fault, Svid::Unsigned | Svid::OtherAudience | Svid::UsersToken);
        require(suits, "this applies only to a JWT-SVID")?;
        scene.recorder.trial().delivery = Delivery::Handshake;
        actor.route.certificate = if is_absent { Certificate::None } else { certificate(scene, Some(fault))? };
        // A token that is bound to the usual certificate would be refused for that alone.
        if let (Certificate::Other(shown), true) = (&actor.route.certificate, settings.certificate_bound) {
            let mut pass = user.pass.clone();
            pass.grant.identity["cnf"]["x5t#S256"] = s256(&shown.cert[0]).into();
            actor.credentials = Credentials::of(&world.fresh_token(&pass));
        }
    } else if is_absent {
        passport.remove(&settings.header());
    } else {
        passport.set(
            &settings.header(),
            if fault == Svid::UsersToken { user.token.clone() } else { world.svid(Some(fault)) }.text,
        );
    }
    if fault == Svid::Claimed {
        passport.set("x-forwarded-client-cert", format!("By={};URI={}", svid::TARGET, svid::CALLER));
        ["x-spiffe-id", "x-workload-id", "l5d-client-id"].iter().for_each(|name| passport.set(name, svid::CALLER));
    }
    actor.credentials.passport = Some(passport);
    Ok(match fault {
        Svid::Absent => "a valid token, and no SVID",
        Svid::Claimed => "no SVID, and X-Forwarded-Client-Cert and its like",
        Svid::OtherDomain => "an SVID from our authority for the trust domain other.test",
        Svid::LookAlikeDomain => "an SVID from our authority for the trust domain hopcheck.test.other.test",
        Svid::Foreign => "a sound SVID of the trust domain other.test",
        Svid::Forged => "an SVID for our workload that another authority signed",
        Svid::Expired => "an SVID that has expired",
        Svid::Unsigned => "an SVID whose alg is none",
        Svid::OtherAudience => "an SVID for another audience",
        Svid::UsersToken => "the user's token in the SVID's place",
    })
}

fn leave_alone<V>(scene: &Scene<'_, V>, how: Alone, user: &Mandate, actor: &mut Actor) -> Result<&'static str, Halt> {
    let (credentials, with) = match how {
        Alone::NoToken => (Credentials::default(), "a valid SVID, and no token"),
        Alone::SvidAsToken => (Credentials::of(&scene.world.svid(None)), "a valid JWT-SVID as the access token"),
        Alone::OwnToken => {
            let mut pass = user.pass.clone();
            pass.grant.identity["sub"] = json!(svid::CALLER);
            (Credentials::of(&scene.world.fresh_token(&pass)), "a token whose sub is the workload itself")
        }
    };
    actor.credentials = credentials;
    Ok(with)
}

fn unbind<V>(scene: &Scene<'_, V>, how: Mismatch, user: &Mandate, actor: &mut Actor) -> Result<&'static str, Halt> {
    if how == Mismatch::Other {
        actor.route.certificate = certificate(scene, None)?;
        return Ok("another valid certificate than the one that the token is bound to");
    }
    let mut pass = user.pass.clone();
    pass.unbind("x5t#S256");
    actor.credentials = Credentials::of(&scene.world.fresh_token(&pass));
    Ok("a token that is bound to no certificate")
}
