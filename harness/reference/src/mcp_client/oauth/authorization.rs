//! Sends the user to the authorization endpoint, with PKCE (RFC 7636), and comes back with a code.

use url::{Url, form_urlencoded};

use super::{authentication::Parameters, callback::Callback, discovery::Discovery, scopes::Scopes, signing::s256};
use crate::{
    Guard,
    guard::Guards,
    identifiers::random,
    mcp_client::{
        Client, REDIRECT_URI,
        failure::{Failure, Result},
        http,
    },
};

const S256: &str = "S256";
const PLAIN: &str = "plain";

pub struct Code {
    pub code: String,
    pub verifier: String,
}

/// The flawed one has a private-use scheme, and is not the one that the client registers.
pub fn redirect_uri(client: &Client) -> &str {
    if client.guards.on(Guard::ClientRequestsRedirectUri) { REDIRECT_URI } else { "mcp://oauth/callback" }
}

pub async fn request_code(client: &Client, discovery: &Discovery, client_id: &str, scopes: &Scopes) -> Result<Code> {
    let guards = &client.guards;
    let mut parameters = vec![
        ("response_type", "code".to_owned()),
        ("client_id", client_id.to_owned()),
        ("redirect_uri", redirect_uri(client).to_owned()),
    ];
    parameters.extend(scopes.parameter());
    if guards.on(Guard::ClientResourceAuthorization) {
        parameters.push(("resource", discovery.resource.clone()));
    }
    if guards.off(Guard::ClientRequestsParameters) {
        parameters.push(("client_id", client_id.to_owned()));
    }
    let method = challenge_method(&discovery.issuer.metadata.code_challenge_methods_supported, guards)?;
    match attempt(client, discovery, parameters.clone(), method).await {
        Err(Failure::Issuer { .. }) if guards.off(Guard::ClientPkceDowngrade) => {
            attempt(client, discovery, parameters, PLAIN).await
        }
        outcome => outcome,
    }
}

fn challenge_method<'a>(supported: &'a [String], guards: &Guards) -> Result<&'a str> {
    match supported {
        [] if guards.off(Guard::ClientPkceAdvertised) => Ok(S256),
        [first, ..] if guards.off(Guard::ClientPkceDowngrade) => Ok(first),
        _ if !supported.iter().any(|method| method == S256) => Err(Failure::Stopped("the issuer does not offer S256")),
        _ if guards.off(Guard::ClientPkceS256) => Ok(PLAIN),
        _ => Ok(S256),
    }
}

async fn attempt(client: &Client, discovery: &Discovery, mut parameters: Parameters, method: &str) -> Result<Code> {
    let guards = &client.guards;
    let verifier = new_verifier(guards);
    let state = if guards.on(Guard::ClientCallbackStateSent) { random::<32>() } else { String::new() };
    parameters.extend([
        ("state", state.clone()),
        ("code_challenge", if method == S256 { s256(&verifier) } else { verifier.clone() }),
        ("code_challenge_method", method.to_owned()),
    ]);
    let url = authorization_url(&discovery.issuer.metadata.authorization_endpoint, &parameters, guards)?;
    let code = Callback::read(&browse(client, &url).await?, guards)?.code(&state, &discovery.issuer, guards)?;
    Ok(Code { code, verifier })
}

fn new_verifier(guards: &Guards) -> String {
    if guards.off(Guard::ClientPkceFresh) {
        s256(crate::mcp_client::NAME)
    } else if guards.off(Guard::ClientPkceS256) {
        random::<12>()
    } else {
        random::<32>()
    }
}

fn authorization_url(endpoint: &str, parameters: &Parameters, guards: &Guards) -> Result<Url> {
    let url = if guards.on(Guard::ClientCallbackLegalForms) {
        Url::parse_with_params(endpoint, parameters)?
    } else {
        format!("{endpoint}?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish())
            .parse()?
    };
    if guards.on(Guard::ClientDiscoveryUrlScheme) && !http::has_allowed_scheme(&url, guards) {
        return Err(Failure::Stopped("the authorization endpoint is neither https nor http on loopback"));
    }
    Ok(url)
}

/// The stand-in for the browser: the callback is wherever the authorization endpoint redirects to.
async fn browse(client: &Client, url: &Url) -> Result<Url> {
    client.user.open(url.as_str());
    http::location(&client.http.get(url).await?).ok_or(Failure::Stopped("the issuer did not send the user back"))
}
