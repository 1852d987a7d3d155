//! Remembers consent in a signed cookie: who approved which client, at which redirect URI, for which scopes.

use axum::response::Response;
use url::form_urlencoded;

use super::Request;
use crate::{
    Guard,
    auth_server::{
        Server,
        browser::{cookies::Cookie, is_from_elsewhere, login},
        call::Call,
        scopes::Scopes,
    },
    secrets::is_same_secret,
};

/// In bytes, so that the cookie stays within what a browser keeps.
const SIZE_LIMIT: usize = 3500;
const SEPARATOR: &str = "|";

struct Approval {
    /// Empty at a proxy, which asks before it knows the user.
    user: String,
    client: String,
    redirect_uri: String,
    scopes: Scopes,
}

impl Approval {
    /// There is none for a device: whoever starts a device flow can send its link to anyone.
    fn needed_for(server: &Server, call: &Call, request: &Request) -> Option<Self> {
        Some(Self {
            user: if server.upstream.is_some() { String::new() } else { login::signed_in(server, call)? },
            client: request.client.id.clone(),
            redirect_uri: request.callback()?.uri.clone(),
            scopes: request.scopes.clone(),
        })
    }

    fn encode(&self) -> String {
        form_urlencoded::Serializer::new(String::new())
            .append_pair("user", &self.user)
            .append_pair("client", &self.client)
            .append_pair("redirect_uri", &self.redirect_uri)
            .append_pair("scope", &self.scopes.to_string())
            .finish()
    }

    fn decode(entry: &str) -> Option<Self> {
        let values: Vec<_> = form_urlencoded::parse(entry.as_bytes()).map(|(_, value)| value.into_owned()).collect();
        let [user, client, redirect_uri, scope] = values.try_into().ok()?;
        Some(Self { user, client, redirect_uri, scopes: Scopes::parse(&scope) })
    }
}

/// Whether the user has already approved all that `request` asks for.
pub fn cover(server: &Server, call: &Call, request: &Request) -> bool {
    let guards = &server.guards;
    let any_off = |flaws: &[Guard]| flaws.iter().any(|&guard| guards.off(guard));

    // Another site could bounce the user through here unseen. A server that is careless about whose consent it reads
    // has no such second defence.
    let trusts_any_site = any_off(&[
        Guard::ProxyConsentCrossSite,
        Guard::AuthConsentNewClient,
        Guard::ProxyCookiesIntegrity,
        Guard::ProxyCookiesPlanted,
    ]);
    let Some(needed) = Approval::needed_for(server, call, request) else { return false };
    let covers = |given: Approval| {
        let is_same_request = given.client == needed.client
            && (given.redirect_uri == needed.redirect_uri
                || any_off(&[Guard::ProxyConsentOtherRedirect, Guard::ProxyCookiesIntegrity]))
            && (given.scopes.cover(&needed.scopes) || guards.off(Guard::AuthConsentRemembered));
        given.user == needed.user && (is_same_request || guards.off(Guard::AuthConsentNewClient))
    };
    (trusts_any_site || !is_from_elsewhere(server, call))
        && entries(server, call).filter_map(Approval::decode).any(covers)
}

/// Adds the approval of `request` to the cookie, from which the oldest ones drop out.
pub fn remember(server: &Server, call: &Call, request: &Request, response: Response) -> Response {
    let Some(approval) = Approval::needed_for(server, call, request) else { return response };
    let newest = approval.encode();
    let mut size = 0;
    let all = [newest.as_str()].into_iter().chain(entries(server, call).filter(|entry| *entry != newest));
    let kept = all.take_while(|entry| {
        size += entry.len() + SEPARATOR.len();
        size <= SIZE_LIMIT
    });
    let list = kept.collect::<Vec<_>>().join(SEPARATOR);
    Cookie::APPROVALS.set(&format!("{list}.{}", tag(server, &list)), response, &server.guards)
}

fn entries<'a>(server: &Server, call: &'a Call) -> impl Iterator<Item = &'a str> {
    let signed = Cookie::APPROVALS.read(call, &server.guards).and_then(|cookie| cookie.rsplit_once('.'));
    let is_intact = |(list, presented): &(&str, &str)| {
        is_same_secret(presented, &tag(server, list)) || server.guards.off(Guard::ProxyCookiesIntegrity)
    };
    signed.filter(is_intact).into_iter().flat_map(|(list, _)| list.split(SEPARATOR))
}

fn tag(server: &Server, list: &str) -> String {
    server.keys.mac.tag("approvals", list)
}
