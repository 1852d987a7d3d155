//! Publishes the resource's and the issuers' metadata where a route has them.

use hopcheck_core::flow::visit::discovery::{IssuerRoute, ResourceRoute};
use hopcheck_core::transcript::Party;
use serde_json::{Value, json};

use super::issuer::DPOP_ALGORITHMS;
use super::{Issuer, Scene};

const RESOURCE: &str = "/.well-known/oauth-protected-resource";
const OAUTH: &str = "/.well-known/oauth-authorization-server";
const OPENID: &str = "/.well-known/openid-configuration";

impl Scene {
    /// Publishes all the metadata afresh, as the parties' settings now have it.
    pub fn publish(&mut self) {
        self.documents.clear();
        let decoy = self.second.metadata();
        for issuer in [&self.second, &self.issuer] {
            let documents = issuer_documents(issuer, &decoy).into_iter();
            self.documents.extend(documents.map(|(url, document)| (url, (issuer.party, document))));
        }
        self.publish_resource();
    }

    /// The resource metadata, as it names `issuer`.
    pub fn resource_metadata(&self, issuer: &Issuer) -> Value {
        let mut document = json!({
            "resource": self.server.url(),
            "authorization_servers": [issuer.id()],
            "bearer_methods_supported": ["header"],
        });
        if !self.server.listed_scopes.is_empty() {
            document["scopes_supported"] = json!(self.server.listed_scopes);
        }
        if self.given.dpop {
            document["dpop_signing_alg_values_supported"] = json!(DPOP_ALGORITHMS);
            document["dpop_bound_access_tokens_required"] = true.into();
        }
        document
    }

    /// The issuer that the server now names.
    pub fn named_issuer(&self) -> &Issuer {
        if self.server.issuer == self.issuer.party { &self.issuer } else { &self.second }
    }

    fn publish_resource(&mut self) {
        let (document, decoy) = (self.resource_metadata(self.named_issuer()), self.resource_metadata(&self.second));
        let origin = &self.server.origin;
        let (root, own) = (format!("{origin}{RESOURCE}"), format!("{origin}/about/resource.json"));
        let path = format!("{root}{}", self.server.path);
        // RFC 9728 section 3.3: a well-known URL describes the identifier that it was made from.
        let of_origin = |mut document: Value| {
            document["resource"] = origin.clone().into();
            document
        };
        let (is_announced, documents) = match self.server.route {
            None => (true, vec![(path, document)]),
            Some(ResourceRoute::Challenge) => (true, vec![(own, document)]),
            Some(ResourceRoute::ChallengeWithQuery) => (true, vec![(format!("{own}?server=notes&v=2"), document)]),
            Some(ResourceRoute::ChallengeFirst) => {
                (true, vec![(own, document), (path, decoy.clone()), (root, of_origin(decoy))])
            }
            Some(ResourceRoute::Path) => (false, vec![(path, document)]),
            Some(ResourceRoute::PathFirst) => (false, vec![(path, document), (root, of_origin(decoy))]),
            Some(ResourceRoute::Root) => (false, vec![(root, of_origin(document))]),
            Some(ResourceRoute::Absent) => (false, vec![]),
        };
        self.server.metadata_url = documents.first().filter(|_| is_announced).map(|(url, _)| url.clone());
        self.documents.extend(documents.into_iter().map(|(url, document)| (url, (Party::Server, document))));
    }
}

/// `other` is the metadata of an issuer whose tokens the server refuses.
fn issuer_documents(issuer: &Issuer, other: &Value) -> Vec<(String, Value)> {
    let (origin, path) = (&issuer.origin, issuer.path.trim_end_matches('/'));
    let posing_as = |id: &str| {
        let mut decoy = other.clone();
        decoy["issuer"] = id.into();
        decoy
    };
    let (oauth, openid) = (format!("{origin}{OAUTH}{path}"), format!("{origin}{OPENID}{path}"));
    let appended = format!("{origin}{path}{OPENID}");
    let (urls, decoys, decoy) = match issuer.route {
        None | Some(IssuerRoute::Slash) => (vec![oauth, openid], vec![], Value::Null),
        Some(IssuerRoute::Oauth | IssuerRoute::PathOauth | IssuerRoute::DeepOauth | IssuerRoute::PathSlash) => {
            (vec![oauth], vec![], Value::Null)
        }
        Some(IssuerRoute::Openid | IssuerRoute::PathOpenid) => (vec![openid], vec![], Value::Null),
        Some(IssuerRoute::PathAppended | IssuerRoute::DeepAppended) => (vec![appended], vec![], Value::Null),
        Some(IssuerRoute::OauthFirst | IssuerRoute::PathOauthFirst) => {
            (vec![oauth], vec![openid, appended], posing_as(&issuer.id()))
        }
        Some(IssuerRoute::PathOpenidFirst) => (vec![openid], vec![appended], posing_as(&issuer.id())),
        Some(IssuerRoute::PathBesideRoot) => {
            (vec![appended], vec![format!("{origin}{OAUTH}"), format!("{origin}{OPENID}")], posing_as(origin))
        }
        Some(IssuerRoute::Absent) => (vec![], vec![], Value::Null),
    };
    let honest = urls.into_iter().map(|url| (url, issuer.metadata()));
    honest.chain(decoys.into_iter().map(|url| (url, decoy.clone()))).collect()
}
