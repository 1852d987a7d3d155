//! The clients' sites in one trial. A browser that reaches one has arrived, and nothing is sent there.

use std::cell::RefCell;

use hopcheck_core::transcript::Party;
use url::Url;

pub(crate) const ATTACKERS_SITE: &str = "https://attacker.test";

#[derive(Debug, Default)]
pub(crate) struct Sites(RefCell<Vec<(Url, Party)>>);

fn place(url: &Url) -> (&str, Option<&str>, Option<u16>) {
    (url.scheme(), url.host_str(), url.port_or_known_default())
}

/// Whether `url` is the redirect URI `uri`, with whatever a server has added to it.
fn is_at(url: &Url, uri: &Url) -> bool {
    place(url) == place(uri)
        && url.path() == uri.path()
        && uri.query_pairs().all(|pair| url.query_pairs().any(|own| own == pair))
        && uri.fragment().is_none_or(|fragment| url.fragment().is_some_and(|own| own.starts_with(fragment)))
}

impl Sites {
    /// Gives the redirect URI `uri` to `owner`, unless it is somebody's already.
    pub fn add(&self, uri: &str, owner: Party) {
        let mut uris = self.0.borrow_mut();
        let new = Url::parse(uri).ok().filter(|uri| uris.iter().all(|(known, _)| known != uri));
        uris.extend(new.map(|uri| (uri, owner)));
    }

    /// Whose callback `url` is. One URI may be another with a query added, so the longest decides.
    pub fn owner(&self, url: &Url) -> Option<Party> {
        let uris = self.0.borrow();
        let known = uris.iter().filter(|(uri, _)| is_at(url, uri)).max_by_key(|(uri, _)| uri.as_str().len());
        // A server may respell a URI that it was given, which leaves it the attacker's.
        let is_attackers = |(uri, owner): &(Url, Party)| *owner == Party::Attacker && place(uri) == place(url);
        let is_shared = |(uri, owner): &(Url, Party)| *owner != Party::Attacker && place(uri) == place(url);
        let is_respelled = uris.iter().any(is_attackers) && !uris.iter().any(is_shared)
            || url.host_str().is_some_and(|host| host.ends_with("attacker.test"));
        // It may drop the query too.
        let bare = || uris.iter().find(|(uri, _)| place(uri) == place(url) && uri.path() == url.path());
        known.or_else(bare).map(|(_, owner)| *owner).or(is_respelled.then_some(Party::Attacker))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_near_miss_is_told_from_the_registered_uri() {
        let sites = Sites::default();
        sites.add("https://client.test/cb", Party::Client);
        for uri in ["https://client.test/cb?next=a", "https://client.test/cb#a", "https://client.test/cb/../b"] {
            sites.add(uri, Party::Attacker);
        }
        let owner = |path: &str| sites.owner(&format!("https://client.test{path}").parse().unwrap());
        assert_eq!(
            ["/cb?code=1&next=a", "/cb?code=1#a", "/cb#a?code=1", "/b?code=1"].map(owner),
            [Some(Party::Attacker); 4]
        );
        assert_eq!(["/cb?code=1", "/cb#code=1", "/login"].map(owner), [Some(Party::Client), Some(Party::Client), None]);
    }
}
