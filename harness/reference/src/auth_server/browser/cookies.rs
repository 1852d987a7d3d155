//! Cookies that only this host can set, that no script can read, and that no other site's form or frame carries.

use axum::{
    http::{
        HeaderValue,
        header::{COOKIE, SET_COOKIE},
    },
    response::Response,
};

use crate::{Guard, auth_server::call::Call, guard::Guards};

#[derive(Clone, Copy)]
pub struct Cookie(&'static str);

impl Cookie {
    /// Names the browser that a consent form was shown in.
    pub const BROWSER: Self = Self("browser");
    /// Stands for the user who signed in.
    pub const SESSION: Self = Self("session");
    /// Lists what the user has approved.
    pub const APPROVALS: Self = Self("approvals");
    /// Ties a proxy's callback to the browser that consented.
    pub const SIGN_IN: Self = Self("sign-in");

    pub fn read<'a>(self, call: &'a Call, guards: &Guards) -> Option<&'a str> {
        self.values(call, guards).next()
    }

    /// There is more than one only through a flaw.
    pub fn values<'a>(self, call: &'a Call, guards: &Guards) -> impl Iterator<Item = &'a str> {
        let named = |name: &str| {
            let headers = call.headers.get_all(COOKIE).iter().filter_map(|header| header.to_str().ok());
            let mut pairs = headers.flat_map(|header| header.split(';')).filter_map(|pair| pair.trim().split_once('='));
            pairs.find(|(other, _)| *other == name).map(|(_, value)| value)
        };
        // As a server does that also has to work on plain http.
        let unprefixed = named(self.0).filter(|_| guards.off(Guard::ProxyCookiesPlanted));
        unprefixed.into_iter().chain(named(&self.name(guards)))
    }

    pub fn set(self, value: &str, mut response: Response, guards: &Guards) -> Response {
        let attributes = if guards.off(Guard::ProxyCookiesAttributes) {
            ""
        } else if guards.off(Guard::AuthConsentForged) || guards.off(Guard::AuthPagesFraming) {
            "; Secure; HttpOnly; SameSite=None"
        } else {
            "; Secure; HttpOnly; SameSite=Lax"
        };
        if let Ok(header) = HeaderValue::try_from(format!("{}={value}; Path=/{attributes}", self.name(guards))) {
            response.headers_mut().append(SET_COOKIE, header);
        }
        response
    }

    fn name(self, guards: &Guards) -> String {
        let prefix = if guards.on(Guard::ProxyCookiesAttributes) { "__Host-" } else { "" };
        format!("{prefix}{}", self.0)
    }
}
