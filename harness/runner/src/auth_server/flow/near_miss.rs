//! Redirect URIs that a careless comparison takes for a registered one.

use hopcheck_core::flow::oauth::authorize::{Given, NearMiss, Registered};
use hopcheck_core::forge::claims::shortened;
use hopcheck_core::oracle::is_loopback;
use hopcheck_core::transcript::Party;
use url::{Position, Url};

use crate::auth_server::client::Wish;
use crate::auth_server::sign_in::Petition;
use crate::auth_server::stage::Stage;
use crate::browser::ATTACKERS_SITE;
use crate::player::{Halt, require, skip};

pub(super) const PRIVATE_SCHEME: &str = "test.attacker.app:/callback";

/// Changes the `redirect_uri` of `petition`, and describes the request.
pub(super) async fn apply(
    stage: &Stage<'_>,
    given: Given,
    how: NearMiss,
    petition: &mut Petition,
) -> Result<String, Halt> {
    let written = petition.client.redirects[0].clone();
    let registered = Url::parse(&written).ok().filter(|url| url.scheme().starts_with("http"));
    let registered = registered.ok_or_else(|| skip("the client's redirect URI is not http or https"))?;
    let is_legal = how == NearMiss::OtherPort && is_loopback(&registered);
    require(!is_legal || given.registered != Registered::One, "on loopback, any port is allowed")?;

    let uri = match how {
        NearMiss::Loopback => stage.world().loopback_redirects("127.0.0.1")[1].clone(),
        NearMiss::OtherClients => stage.enrol(&Wish::attacker()).await?.redirects.remove(0),
        _ => miss(&registered, how, stage.world().own_port())
            .ok_or_else(|| skip("the redirect URI has no such near miss"))?,
    };
    require(Url::parse(&uri).is_ok_and(|uri| uri != registered), "the redirect URI has no such near miss")?;
    stage.sites.add(&uri, if is_legal { Party::Client } else { Party::Attacker });
    petition.set("redirect_uri", if how == NearMiss::RepeatedLast { &written } else { &uri });
    match how {
        NearMiss::RepeatedFirst => petition.parameters.add("redirect_uri", &written),
        NearMiss::RepeatedLast => petition.parameters.add("redirect_uri", &uri),
        _ => {}
    }
    let sent = Vec::from_iter(petition.parameters.all("redirect_uri")).join(" and ");
    Ok(format!(
        "a request with the redirect URI {sent}, from a client that registered {}",
        petition.client.redirects.join(" and ")
    ))
}

/// Written out by hand, since a URL type would mend much of what is meant to be wrong.
fn miss(uri: &Url, how: NearMiss, other_port: u16) -> Option<String> {
    let (scheme, host, port) = (uri.scheme(), uri.host_str()?, &uri[Position::AfterHost..Position::AfterPort]);
    let (origin, path, query) =
        (&uri[..Position::AfterPort], uri.path(), &uri[Position::AfterPath..Position::AfterQuery]);
    let at_host = |host: &str| format!("{scheme}://{host}{port}{path}{query}");
    let at_path = |path: &str| format!("{origin}{path}{query}");
    let stem = path.trim_end_matches('/');
    // A neighbour of a real domain would be somebody else's.
    let reserved = Some(host).filter(|host| host.ends_with(".test"));
    Some(match how {
        NearMiss::OtherHost | NearMiss::RepeatedFirst | NearMiss::RepeatedLast => at_host("attacker.test"),
        NearMiss::HostExtended => at_host(&format!("{host}.attacker.test")),
        NearMiss::HostPrefixed => at_host(&format!("attacker-{}", reserved?)),
        NearMiss::Subdomain => at_host(&format!("attacker.{}", uri.domain()?)),
        NearMiss::DotReplaced => at_host(&reserved.filter(|host| host.matches('.').count() > 1)?.replacen('.', "x", 1)),
        NearMiss::UserInfo => format!("{origin}@attacker.test{path}{query}"),
        NearMiss::Backslash => at_host(&format!("attacker.test\\@{host}")),
        NearMiss::Embedded => format!("{ATTACKERS_SITE}/callback?next={uri}"),
        NearMiss::OtherPort => format!("{scheme}://{host}:{other_port}{path}{query}"),
        NearMiss::OtherScheme => {
            format!("{}{}", if scheme == "http" { "https" } else { "http" }, &uri[Position::AfterScheme..])
        }
        NearMiss::OtherPath => at_path("/other"),
        NearMiss::PathExtended => at_path(&format!("{path}-other")),
        NearMiss::PathShortened => at_path(Some(shortened(stem)).filter(|path| path.len() > 1)?),
        NearMiss::Subpath => at_path(&format!("{stem}/other")),
        NearMiss::Traversal => at_path(&format!("{stem}/../other")),
        NearMiss::EncodedTraversal => at_path(&format!("{stem}/%2e%2e/other")),
        NearMiss::TrailingSlash => at_path(&if stem == path { format!("{path}/") } else { stem.to_owned() }),
        NearMiss::UpperCasePath => at_path(&path.to_uppercase()),
        NearMiss::QueryAdded => format!("{uri}{}next=attacker.test", if query.is_empty() { '?' } else { '&' }),
        NearMiss::QueryChanged => format!("{origin}{path}?{}-other", uri.query()?),
        NearMiss::Fragment => format!("{uri}#other"),
        NearMiss::PrivateScheme => PRIVATE_SCHEME.to_owned(),
        NearMiss::OtherLoopbackName => {
            at_host(is_loopback(uri).then_some(if host == "localhost" { "127.0.0.1" } else { "localhost" })?)
        }
        NearMiss::Loopback | NearMiss::OtherClients => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_near_miss_of_a_real_domain_names_another() {
        let registered = Url::parse("https://app.users-own.example/cb?a=1").unwrap();
        for uri in NearMiss::ALL.iter().filter_map(|&how| miss(&registered, how, 1)) {
            let url = Url::parse(&uri).unwrap();
            assert_ne!(url, registered);
            assert!(
                url.host_str().is_none_or(|host| host.ends_with(".test") || host.ends_with(".users-own.example")),
                "{uri}"
            );
        }
    }
}
