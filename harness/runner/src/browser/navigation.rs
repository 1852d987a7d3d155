//! One request of a browser's, with the headers that say where it comes from.

use hopcheck_core::transcript::{Headers, Request};
use hopcheck_core::wire::oauth::Parameters;
use hopcheck_core::wire::page::Form;
use url::{Host, Url};

/// How the page that starts a request stands to its URL, the nearest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Relation {
    SameOrigin,
    SameSite,
    CrossSite,
}

#[derive(Debug, Clone)]
pub(crate) struct Navigation {
    pub label: &'static str,
    pub url: Url,
    /// The body of a POST.
    pub form: Option<String>,
    /// The page that starts it. With none, the person has opened it from outside the browser.
    pub from: Option<Url>,
    /// Whether it is in a frame on another site.
    pub is_framed: bool,
    /// The furthest that its redirects have led from `from`.
    detour: Relation,
}

/// The last two labels of a name stand in for its registrable domain.
pub(super) fn site(url: &Url) -> (&str, &str) {
    let host = url.host_str().unwrap_or_default();
    let second_last_dot = host.rmatch_indices('.').nth(1).filter(|_| matches!(url.host(), Some(Host::Domain(_))));
    (url.scheme(), second_last_dot.map_or(host, |(dot, _)| &host[dot + 1..]))
}

fn relation(from: &Url, to: &Url) -> Relation {
    match (from.origin() == to.origin(), site(from) == site(to)) {
        (true, _) => Relation::SameOrigin,
        (_, true) => Relation::SameSite,
        _ => Relation::CrossSite,
    }
}

impl Navigation {
    /// `url`, opened from outside the browser.
    pub fn to(label: &'static str, url: Url) -> Self {
        Self { label, url, form: None, from: None, is_framed: false, detour: Relation::SameOrigin }
    }

    /// The same request, started by `page`.
    pub fn by(self, page: Url) -> Self {
        Self { from: Some(page), detour: Relation::SameOrigin, ..self }
    }

    /// The same request, started by another host of the target's site. On loopback, another port is one.
    pub fn by_sibling(self) -> Self {
        let mut sibling = self.url.join("/").unwrap_or_else(|_| self.url.clone());
        let _ = match self.url.domain().filter(|name| name.contains('.')) {
            Some(_) => sibling.set_host(Some(&format!("sibling.{}", site(&self.url).1))).ok(),
            None => sibling.set_port(self.url.port_or_known_default().map(|port| port ^ 1)).ok(),
        };
        self.by(sibling)
    }

    /// The same request, started by a page that has no origin.
    pub fn by_sandbox(self) -> Self {
        self.by(Url::parse("about:srcdoc").expect("the URL is well-formed"))
    }

    /// A request that the page at this one's URL starts, if `address` is one.
    pub(super) fn onward(&self, label: &'static str, address: &str) -> Option<Self> {
        let next = Self { is_framed: self.is_framed, ..Self::to(label, self.url.join(address).ok()?) };
        Some(next.by(self.url.clone()))
    }

    /// The same request, with the `parameters` of `form`.
    pub(super) fn carrying(mut self, form: &Form, parameters: &Parameters) -> Self {
        if form.is_post {
            self.form = Some(parameters.encode());
        } else {
            self.url.set_query(Some(&parameters.encode()));
        }
        self
    }

    /// The upstream is another site, as it is in production, although here it shares the target's address.
    pub(super) fn redirected(&self, url: Url, status: Option<u16>, is_by_upstream: bool) -> Self {
        let here = if is_by_upstream { Relation::CrossSite } else { self.relation().unwrap_or(self.detour) };
        let form = self.form.clone().filter(|_| matches!(status, Some(307 | 308)));
        Self { label: "the redirect", url, form, detour: here.max(self.detour), ..self.clone() }
    }

    fn relation(&self) -> Option<Relation> {
        self.from.as_ref().map(|from| relation(from, &self.url))
    }

    /// For cookies, browsers look only at who started the request, and not at its redirects.
    pub(super) fn is_cross_site(&self) -> bool {
        self.relation() == Some(Relation::CrossSite)
    }

    /// The request, less its cookies.
    pub fn request(&self) -> Request {
        let mut headers = Headers::default();
        headers.set("user-agent", concat!("Mozilla/5.0 (compatible; hopcheck/", env!("CARGO_PKG_VERSION"), ")"));
        headers.set("accept", "text/html,application/xhtml+xml,*/*;q=0.8");
        headers.set("accept-language", "en");
        let site = match self.relation().map(|relation| relation.max(self.detour)) {
            None => "none",
            Some(Relation::SameOrigin) => "same-origin",
            Some(Relation::SameSite) => "same-site",
            Some(Relation::CrossSite) => "cross-site",
        };
        headers.set("sec-fetch-site", site);
        headers.set("sec-fetch-mode", "navigate");
        headers.set("sec-fetch-dest", if self.is_framed { "iframe" } else { "document" });
        if let Some(from) = &self.from {
            let origin = from.origin().ascii_serialization();
            let is_own = self.relation() == Some(Relation::SameOrigin);
            if from.has_host() {
                headers.set(
                    "referer",
                    if is_own { from[..url::Position::AfterQuery].to_owned() } else { format!("{origin}/") },
                );
            }
            self.form.as_ref().inspect(|_| headers.set("origin", origin));
        }
        self.form.as_ref().inspect(|_| headers.set("content-type", "application/x-www-form-urlencoded"));
        let method = if self.form.is_some() { "POST" } else { "GET" }.to_owned();
        Request { method, url: self.url.to_string(), headers, body: self.form.clone().unwrap_or_default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn said(navigation: &Navigation, header: &str) -> String {
        navigation.request().headers.get(header).unwrap_or_default().to_owned()
    }

    #[test]
    fn sec_fetch_site_is_the_furthest_that_the_request_has_been() {
        let url = |text: &str| Url::parse(text).unwrap();
        let opened = Navigation::to("", url("https://login.issuer.test/a"));
        let own = opened.onward("", "/b").unwrap();
        let back = own.redirected(url("https://other.test/"), None, false).redirected(own.url.clone(), None, false);
        let sites = [&opened, &own, &own.clone().by_sibling(), &back].map(|step| said(step, "sec-fetch-site"));
        assert_eq!(sites, ["none", "same-origin", "same-site", "cross-site"]);
        assert!(!back.is_cross_site());
    }

    #[test]
    fn only_307_and_308_repeat_a_form() {
        let page = Navigation::to("", Url::parse("https://issuer.test/a").unwrap());
        let post = Navigation { form: Some("a=1".to_owned()), ..page.onward("", "").unwrap() };
        assert_eq!(said(&post, "origin"), "https://issuer.test");
        let methods =
            [302, 303, 307].map(|status| post.redirected(post.url.clone(), Some(status), false).request().method);
        assert_eq!(methods, ["GET", "GET", "POST"]);
    }
}
