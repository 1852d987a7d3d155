//! The consent page: who asks, for what, and where the answer goes.

use url::Url;

use super::{Purpose, Request};
use crate::{
    Guard,
    auth_server::{browser::page::Page, clients::Source, routes},
    guard::Guards,
};

pub fn render(request: &Request, form_token: &str, guards: &Guards) -> Page {
    let mut page = Page::new("An application asks for access", guards);
    if guards.on(Guard::ProxyConsentPage) {
        let name = request.client.metadata.client_name.as_deref().unwrap_or("An application with no name");
        page = page.line(&format!("{name} asks for: {}", request.scopes));
        if request.client.source != Source::Document || guards.on(Guard::AuthCimdConsent) {
            page = whereabouts(page, request);
        }
    }
    page = page.form(routes::CONSENT).hidden("request", &request.id).hidden("csrf", form_token);
    if let Purpose::Redirect(callback, terms) = &request.purpose
        && guards.off(Guard::AuthPagesEscaping)
    {
        // As on a page that carries the request along in its form.
        page = page.hidden("client_id", &request.client.id);
        page = page.hidden("state", callback.state.as_deref().unwrap_or_default());
        page = page.hidden("scope", terms.scope.as_deref().unwrap_or_default());
    }
    if let Some(callback) = request.callback().filter(|_| guards.off(Guard::AuthRedirectExact)) {
        page = page.hidden("redirect_uri", &callback.uri);
    }
    page.markup(
        "<button type=\"submit\" name=\"decision\" value=\"allow\">Allow</button>\n\
         <button type=\"submit\" name=\"decision\" value=\"deny\">Deny</button>\n</form>\n",
    )
}

/// A client chooses its own name, so its addresses are all that the user can go by.
fn whereabouts(mut page: Page, request: &Request) -> Page {
    let client = &request.client;
    if let Some(url) = Url::parse(&client.id).ok().filter(|_| client.source == Source::Document) {
        page = page.line(&format!("It is published by {}", url.authority()));
    }
    page = match &request.purpose {
        Purpose::Redirect(callback, _) => page.line(&format!("Your answer goes to {}", callback.uri)),
        Purpose::Device(device) => page.line(&format!("Go on only if your own device shows {}", device.user_code)),
    };
    page.link("Home page", client.metadata.client_uri.as_deref())
        .link("Privacy policy", client.metadata.policy_uri.as_deref())
        .link("Terms of service", client.metadata.tos_uri.as_deref())
}
