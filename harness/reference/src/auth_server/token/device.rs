//! The device grant: a device asks for a pair of codes, and polls until its user has answered (RFC 8628).

use std::sync::{Arc, OnceLock};

use axum::{Json, extract::State};
use serde_json::{Value, json};

use super::{DEVICE, TokenRequest, UNAUTHORIZED};
use crate::{
    Guard,
    auth_server::{
        Shared, Store,
        call::Call,
        clients::{Client, authenticate},
        failure::Failure,
        grant::{Grant, Latch, User},
        proxy, resource, routes,
        scopes::Scopes,
    },
    bearer::now,
    guard::Guards,
    identifiers::{Identifiers, random},
};

const LIFETIME_SECONDS: u32 = 600;
/// Without vowels, a code spells no word (section 6.1).
const LETTERS: &str = "BCDFGHJKLMNPQRSTVWXZ";
const USER_CODE_LENGTH: usize = 8;

pub struct Device {
    pub client: Arc<Client>,
    pub scopes: Scopes,
    pub user_code: String,
    pub answer: OnceLock<Result<Arc<Grant>, Failure>>,
    expiry: f64,
    spent: Latch,
}

pub struct Devices {
    by_device_code: Store<Arc<Device>>,
    by_user_code: Store<Arc<Device>>,
    identifiers: Identifiers,
}

impl Devices {
    pub fn new(guards: &Guards) -> Self {
        let identifiers = Identifiers::behind(Guard::AuthDeviceCodes, guards);
        Self { by_device_code: Store::default(), by_user_code: Store::default(), identifiers }
    }

    /// The device whose code a user has typed, in any case and with any punctuation.
    pub fn waiting(&self, typed: &str) -> Option<Arc<Device>> {
        let user_code = typed.replace(|c: char| !c.is_ascii_alphabetic(), "").to_ascii_uppercase();
        self.by_user_code.get(&user_code).filter(|device| now() < device.expiry && device.answer.get().is_none())
    }
}

pub async fn authorize_device(State(server): Shared, call: Call) -> Result<Json<Value>, Failure> {
    let client = authenticate(&server, &call, Guard::AuthClientsSecret).await?;
    UNAUTHORIZED.unless(client.metadata.may_use(DEVICE))?;
    resource::require_own(&server, call.all("resource"))?;

    let (device_code, user_code) = (server.devices.identifiers.draw(), draw_user_code());
    let device = Arc::new(Device {
        client,
        scopes: Scopes::offered_for(call.get("scope")),
        user_code: user_code.clone(),
        answer: OnceLock::new(),
        expiry: now() + f64::from(LIFETIME_SECONDS),
        spent: Latch::default(),
    });
    server.devices.by_user_code.insert(user_code.clone(), device.clone());
    server.devices.by_device_code.insert(device_code.clone(), device);

    let verification_uri = server.url(routes::VERIFICATION);
    Ok(Json(json!({
        "device_code": device_code,
        "user_code": user_code,
        "verification_uri": verification_uri,
        "verification_uri_complete": format!("{verification_uri}?user_code={user_code}"),
        "expires_in": LIFETIME_SECONDS,
        "interval": 1,
    })))
}

/// Random characters are dropped rather than mapped, so that each letter is equally likely.
fn draw_user_code() -> String {
    let characters = std::iter::repeat_with(random::<24>).flat_map(String::into_bytes).map(char::from);
    characters.filter(|character| LETTERS.contains(*character)).take(USER_CODE_LENGTH).collect()
}

pub async fn poll(request: &TokenRequest<'_>) -> Result<Value, Failure> {
    let TokenRequest { server, call, client, .. } = request;
    let is_careless = server.guards.off(Guard::AuthDeviceApproval);
    let devices = &server.devices.by_device_code;
    let device = devices
        .get(call.get("device_code").unwrap_or_default())
        .or_else(|| is_careless.then(|| devices.newest(|device| device.client.id == client.id))?)
        .ok_or(Failure::invalid_grant("The device code is unknown"))?;

    request.require(Guard::AuthDeviceClient, device.client.id == client.id, "The code is another client's")?;
    Failure::new("expired_token", "The device code has expired").unless(now() < device.expiry)?;
    let audiences = request.audiences(Guard::AuthResourceSwitched)?;
    let grant = match device.answer.get() {
        Some(Ok(grant)) => grant.clone(),
        _ if is_careless => Grant::new(&client.id, Some(User::anonymous()), device.scopes.clone()),
        Some(Err(failure)) => return Err(*failure),
        None => return Err(Failure::new("authorization_pending", "The user has not answered yet")),
    };
    request.require(Guard::AuthDeviceSingleUse, device.spent.set(), "The device code has been used")?;

    proxy::renew_if_expired(server, &grant).await?;
    request.respond_for_user(request.redeemed(&grant, audiences), None)
}
