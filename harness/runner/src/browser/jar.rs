//! One person's cookies. `cookie_store` keeps to Path, Domain, Secure and expiry; SameSite and the prefixes are here.

use cookie::{Cookie, SameSite};
use cookie_store::{CookieDomain, CookieStore};
use hopcheck_core::ledger::Ledger;
use hopcheck_core::oracle::is_loopback;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use url::Url;

use super::Navigation;

const HOST_PREFIX: &str = "__Host-";
/// What browsers keep: of one cookie, and for one site.
const LARGEST: usize = 4096;
const MOST: usize = 180;

#[derive(Debug, Clone, Default)]
pub(crate) struct Jar(CookieStore);

/// A cookie as a login command reads and writes it. A `domain` that starts with a dot covers the hosts below it.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Portable {
    name: String,
    value: String,
    domain: String,
    path: String,
    #[serde(default)]
    secure: bool,
    #[serde(default)]
    http_only: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    same_site: Option<String>,
}

fn has_prefix(name: &str, prefix: &str) -> bool {
    name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
}

/// Whether SameSite lets `cookie` travel with `navigation`. Where it is not given, only a frame goes without the
/// cookie, since the attacker can wait for a user whose browser does not default to Lax.
fn travels(cookie: &Cookie<'_>, navigation: &Navigation) -> bool {
    match cookie.same_site() {
        Some(SameSite::None) => true,
        _ if navigation.is_framed => false,
        _ if !navigation.is_cross_site() => true,
        Some(SameSite::Strict) => false,
        Some(SameSite::Lax) => navigation.form.is_none(),
        None => true,
    }
}

impl Jar {
    /// The Cookie header for `navigation`, with longer paths first.
    pub(super) fn header(&self, navigation: &Navigation) -> Option<String> {
        let mut cookies = self.0.matches(&navigation.url);
        cookies.retain(|cookie| travels(cookie, navigation));
        cookies.sort_by_key(|cookie| (std::cmp::Reverse(cookie.path.len()), cookie.name()));
        let pairs: Vec<String> = cookies.iter().map(|cookie| format!("{}={}", cookie.name(), cookie.value())).collect();
        (!pairs.is_empty()).then(|| pairs.join("; "))
    }

    /// Takes one Set-Cookie header, if a browser would.
    pub(super) fn store(&mut self, header: &str, navigation: &Navigation, ledger: &Mutex<Ledger>) {
        let Ok(cookie) = Cookie::parse(header.to_owned()) else { return };
        ledger.lock().record_private(cookie.value());
        if !navigation.is_framed || travels(&cookie, navigation) {
            self.insert(&cookie, &navigation.url);
        }
    }

    fn insert(&mut self, cookie: &Cookie<'static>, url: &Url) {
        let is_secure = cookie.secure() == Some(true);
        let is_allowed = match cookie.name() {
            _ if is_secure && url.scheme() != "https" && !is_loopback(url) => false,
            name if has_prefix(name, HOST_PREFIX) => {
                is_secure && cookie.domain().is_none() && cookie.path() == Some("/")
            }
            name if has_prefix(name, "__Secure-") => is_secure,
            _ => true,
        };
        if is_allowed && cookie.name().len() + cookie.value().len() <= LARGEST && self.0.iter_any().count() <= MOST {
            // This fails for a Domain that is not the host's, which a browser drops too.
            let _ = self.0.insert_raw(cookie, url);
        }
    }

    /// Whether it has any cookie, and whether any of them is Secure.
    pub fn has_secure(&self) -> Option<bool> {
        self.0.iter_unexpired().map(|cookie| cookie.secure() == Some(true)).max()
    }

    /// Has a sibling of the host at `url` set each cookie of `other`. It can set a `__Host-` one only by another name.
    pub fn plant(&mut self, other: &Self, url: &Url) {
        for cookie in other.0.iter_unexpired() {
            let names = match cookie.name().get(HOST_PREFIX.len()..).filter(|_| has_prefix(cookie.name(), HOST_PREFIX))
            {
                Some(rest) => ["", "__", "__Secure-"].map(|prefix| format!("{prefix}{rest}")).to_vec(),
                None => vec![cookie.name().to_owned()],
            };
            for name in names {
                let mut planted = Cookie::clone(cookie);
                planted.set_name(name);
                planted.set_path(String::from(&cookie.path));
                self.insert(&planted, url);
            }
        }
    }

    /// Has `change` rewrite the name and the value of each cookie for `url`.
    pub fn rewrite(&mut self, url: &Url, change: impl Fn(&str) -> String) {
        for cookie in self.clone().0.iter_unexpired() {
            let mut changed = Cookie::clone(cookie);
            changed.set_name(change(cookie.name()));
            changed.set_value(change(cookie.value()));
            changed.set_path(String::from(&cookie.path));
            self.insert(&changed, url);
        }
    }

    pub(super) fn export(&self) -> Vec<Portable> {
        let portable = |cookie: &cookie_store::Cookie<'_>| Portable {
            name: cookie.name().to_owned(),
            value: cookie.value().to_owned(),
            domain: match &cookie.domain {
                CookieDomain::Suffix(domain) => format!(".{domain}"),
                domain => String::from(domain),
            },
            path: String::from(&cookie.path),
            secure: cookie.secure() == Some(true),
            http_only: cookie.http_only() == Some(true),
            same_site: cookie.same_site().map(|same_site| same_site.to_string()),
        };
        self.0.iter_unexpired().map(portable).collect()
    }

    /// Replaces all that it has.
    pub(super) fn import(&mut self, cookies: Vec<Portable>, ledger: &Mutex<Ledger>) {
        self.0.clear();
        for Portable { name, value, domain, path, secure, http_only, same_site } in cookies {
            let Ok(url) = Url::parse(&format!("https://{}/", domain.trim_start_matches('.'))) else { continue };
            ledger.lock().record_private(&value);
            let mut cookie = Cookie::build((name, value)).path(path).secure(secure).http_only(http_only).build();
            let modes = [SameSite::Strict, SameSite::Lax, SameSite::None];
            cookie.set_same_site(modes.into_iter().find(|mode| Some(mode.to_string()) == same_site));
            domain.starts_with('.').then(|| cookie.set_domain(domain));
            self.insert(&cookie, &url);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(url: &str) -> Navigation {
        Navigation::to("", url.parse().unwrap())
    }

    fn filled(url: &str, headers: &[&str]) -> Jar {
        let mut jar = Jar::default();
        headers.iter().for_each(|header| jar.store(header, &at(url), &Mutex::default()));
        jar
    }

    #[test]
    fn same_site_keeps_cookies_from_another_sites_requests() {
        let url = "https://issuer.test/";
        let jar = filled(url, &["a=1; SameSite=Strict", "b=1; SameSite=Lax", "c=1", "d=1; SameSite=None; Secure"]);
        let link = at(url).by("https://other.test".parse().unwrap());
        let (mut post, mut frame) = (link.clone(), link.clone());
        (post.form, frame.is_framed) = (Some(String::new()), true);
        let sent = [at(url).by_sibling(), link, post, frame].map(|navigation| jar.header(&navigation).unwrap());
        assert_eq!(sent, ["a=1; b=1; c=1; d=1", "b=1; c=1; d=1", "c=1; d=1", "d=1"]);
    }

    #[test]
    fn path_domain_secure_and_the_prefixes_hold() {
        let headers = [
            "path=1; Path=/a",
            "wide=1; Domain=issuer.test",
            "foreign=1; Domain=other.test",
            "secure=1; Secure",
            "__Host-good=1; Secure; Path=/",
            "__Host-wide=1; Secure; Path=/; Domain=issuer.test",
            "__Secure-plain=1",
        ];
        let mut jar = filled("https://login.issuer.test/", &headers);
        for _ in 0..2 {
            let sent = |url| jar.header(&at(url)).unwrap();
            assert_eq!(sent("https://login.issuer.test/a/b"), "path=1; __Host-good=1; secure=1; wide=1");
            assert_eq!([sent("http://login.issuer.test/"), sent("https://api.issuer.test/a")], ["wide=1"; 2]);
            jar.import(jar.export(), &Mutex::default());
        }
    }

    #[test]
    fn a_host_cookie_is_planted_only_under_other_names() {
        let (url, mut jar) = ("http://127.0.0.1:1/", Jar::default());
        jar.plant(&filled(url, &["__Host-a=1; Secure; Path=/", "b=1"]), &url.parse().unwrap());
        assert_eq!(jar.header(&at(url)).unwrap(), "__Secure-a=1; __a=1; a=1; b=1");
    }
}
