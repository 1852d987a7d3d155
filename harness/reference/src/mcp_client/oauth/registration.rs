//! Gets the client an id at an issuer: by pre-registration, by a metadata document, or dynamically (RFC 7591).

use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    authentication::{Authentication, Credentials},
    document,
    issuer::Issuer,
    scopes::Scopes,
};
use crate::{
    Guard,
    guard::Guards,
    mcp_client::{
        Client, DOCUMENT_URL, NAME, REDIRECT_URI,
        failure::{Failure, Result},
        store::Key,
        trial::PreRegistered,
    },
};

const BASIC: &str = "client_secret_basic";
const POST: &str = "client_secret_post";
const PUBLIC: &str = "none";

enum Way<'a> {
    PreRegistered(&'a PreRegistered),
    Document(String),
    Dynamic(&'a str),
}

#[derive(Deserialize)]
struct Registered {
    client_id: String,
    client_secret: Option<String>,
    token_endpoint_auth_method: Option<String>,
}

pub async fn credentials(client: &Client, issuer: &Issuer, scopes: &Scopes) -> Result<Credentials> {
    let Client { guards, store, trial, .. } = client;
    let mut ways = [
        trial.pre_registered.as_ref().map(Way::PreRegistered),
        document_url(client, issuer).map(Way::Document),
        issuer.metadata.registration_endpoint.as_deref().map(Way::Dynamic),
    ];
    if guards.off(Guard::ClientRegistrationOrder) && !trial.without_user {
        ways.reverse();
    }
    let is_bound = guards.on(Guard::ClientIssuersCredentials);
    match ways.into_iter().flatten().next().ok_or(Failure::Stopped("the issuer offers no way to register"))? {
        Way::PreRegistered(known) if is_bound && known.issuer != issuer.identifier => {
            Err(Failure::Stopped("the server names an issuer that the client is not registered with"))
        }
        Way::PreRegistered(known) => Ok(pre_registered(known, issuer)),
        Way::Document(url) => {
            client.user.publish(&own_document(client, &url));
            Ok(Credentials::public(url))
        }
        Way::Dynamic(endpoint) => {
            let key = Key::Registration { issuer: if is_bound { &issuer.identifier } else { "any" } };
            if let Some(credentials) = store.load(key) {
                return Ok(credentials);
            }
            let credentials = match register(client, issuer, endpoint, scopes).await {
                Err(_) if guards.off(Guard::ClientRegistrationRefused) => Credentials::public(NAME.to_owned()),
                outcome => outcome?,
            };
            store.save(key, &credentials)?;
            Ok(credentials)
        }
    }
}

fn pre_registered(known: &PreRegistered, issuer: &Issuer) -> Credentials {
    let authentication = match (known.private_key_pem.clone(), known.client_secret.clone()) {
        (Some(pem), _) => Authentication::PrivateKeyJwt(pem),
        (None, Some(secret)) if first_supported(issuer, &[BASIC, POST]) == Some(POST) => Authentication::Post(secret),
        (None, Some(secret)) => Authentication::Basic(secret),
        (None, None) => Authentication::None,
    };
    Credentials { client_id: known.client_id.clone(), authentication }
}

fn document_url(client: &Client, issuer: &Issuer) -> Option<String> {
    let url = DOCUMENT_URL.to_owned();
    if client.guards.off(Guard::ClientRegistrationDocument) {
        return Some(url.replacen("https:", "http:", 1) + "?v=1");
    }
    issuer.metadata.client_id_metadata_document_supported.then_some(url)
}

fn own_document(client: &Client, url: &str) -> Value {
    if client.guards.off(Guard::ClientRegistrationDocumentContents) {
        // A saved registration, published as it stood.
        return json!({"client_id": NAME, "token_endpoint_auth_method": BASIC});
    }
    json!({"client_id": url, "client_name": NAME, "redirect_uris": [REDIRECT_URI]})
}

async fn register(client: &Client, issuer: &Issuer, endpoint: &str, scopes: &Scopes) -> Result<Credentials> {
    let Client { guards, http, .. } = client;
    let mut metadata = json!({
        "client_name": NAME,
        "redirect_uris": [REDIRECT_URI],
        "response_types": ["code"],
        "token_endpoint_auth_method": first_supported(issuer, &[PUBLIC, BASIC, POST]).unwrap_or(PUBLIC),
    });
    if guards.on(Guard::ClientRegistrationApplicationType) {
        metadata["application_type"] = "native".into();
        metadata["grant_types"] = json!(["authorization_code", "refresh_token"]);
    }
    if let Some((name, scope)) = scopes.parameter().filter(|_| guards.on(Guard::ClientRegistrationResponses)) {
        metadata[name] = scope.into();
    }
    let response = http.follow(http.request(Method::POST, &endpoint.parse()?).json(&metadata).build()?).await?;
    document::read::<Registered>(response, Guard::ClientRegistrationResponses, guards).await?.credentials(guards)
}

impl Registered {
    fn credentials(self, guards: &Guards) -> Result<Credentials> {
        let is_rigid = guards.off(Guard::ClientRegistrationResponses);
        let authentication = match (self.client_secret, self.token_endpoint_auth_method.as_deref()) {
            (_, None) if is_rigid => return Err(Failure::Stopped("the registration names no authentication method")),
            (Some(secret), _) if is_rigid => Authentication::Basic(secret),
            (None, _) | (_, Some(PUBLIC)) => Authentication::None,
            (Some(secret), _) if secret.is_empty() => Authentication::None,
            (Some(secret), Some(POST)) => Authentication::Post(secret),
            (Some(secret), _) => Authentication::Basic(secret),
        };
        Ok(Credentials { client_id: self.client_id, authentication })
    }
}

fn first_supported(issuer: &Issuer, methods: &[&'static str]) -> Option<&'static str> {
    let supported = &issuer.metadata.token_endpoint_auth_methods_supported;
    methods.iter().copied().find(|method| supported.iter().any(|other| other == method))
}
