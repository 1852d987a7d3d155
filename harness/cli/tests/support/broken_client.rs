//! An MCP client that signs in, validates nothing, and breaks down in the way that its first argument names.
//!
//! Given a URL too it is launched, and given none it is resident. It notes what it has done in its working folder.

use std::fs::{self, File};
use std::io::{Write, stdin};
use std::net::TcpStream;
use std::time::Duration;
use std::{env, process, thread};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use reqwest::{RequestBuilder, Response, Url};
use serde_json::{Value, json};

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let arguments: Vec<String> = env::args().collect();
    let (manner, count) = arguments[1].split_once('=').unwrap_or((&arguments[1], "0"));
    let count: usize = count.parse().expect("a number");
    if let Some(url) = arguments.get(2) {
        return launched(manner, count, url).await;
    }
    let mut is_poisoned = false;
    for (index, line) in stdin().lines().enumerate() {
        let trial: Value = serde_json::from_str(&line.expect("a line")).expect("a trial");
        if index == count && manner.ends_with("-once") && is_first("broke") || manner == "junk" {
            break_down(manner);
        }
        let budget = if is_poisoned { 2 } else { usize::MAX };
        let is_ok = Visit::new(manner, budget).run(trial["url"].as_str().expect("a URL")).await.is_some();
        is_poisoned |= manner == "poisoned" && !is_ok;
        println!("{}", json!({"id": trial["id"], "ok": is_ok}));
    }
}

async fn launched(manner: &str, count: usize, url: &str) {
    let budget = match manner {
        "quit" | "crash" | "hang" => count,
        "quit-later" if !is_first("launched") => count,
        // It holds something that only one launch can have at a time, as a fixed callback port is.
        "exclusive" if !is_first("lock") => 2,
        "every-third" if turn() % 3 == 2 => 2,
        _ => usize::MAX,
    };
    let is_ok = Visit::new(manner, budget).run(url).await.is_some();
    match manner {
        "exclusive" if budget == usize::MAX => fs::remove_file("lock").expect("the lock is ours"),
        "crash" => process::abort(),
        "hang" | "hang-on-failure" if !is_ok || manner == "hang" => break_down(manner),
        "log" => println!(r#"{{"event": "error", "message": "a logger's line"}}"#),
        "bad-event" => println!("{}\n{}", json!({"event": "reports", "events": ["open"]}), json!({"event": "open"})),
        "flood-events" => loop {
            println!(r#"{{"event": "error", "text": "again"}}"#);
        },
        _ => {}
    }
}

fn is_first(marker: &str) -> bool {
    File::create_new(marker).is_ok()
}

fn turn() -> usize {
    (0..).find(|turn| is_first(&format!("turn-{turn}"))).expect("a free number")
}

fn break_down(manner: &str) {
    match manner {
        "junk" | "junk-once" => println!("Connecting…"),
        "wrong-id-once" => println!(r#"{{"id": 0, "ok": true}}"#),
        "die-once" => process::exit(7),
        _ => thread::sleep(Duration::from_secs(600)),
    }
}

struct Visit<'a> {
    manner: &'a str,
    http: reqwest::Client,
    /// How many more requests it makes before it quits.
    budget: usize,
    nonce: String,
}

impl<'a> Visit<'a> {
    fn new(manner: &'a str, budget: usize) -> Self {
        let builder = reqwest::Client::builder().no_proxy().tls_certs_only([]);
        Self {
            manner,
            budget,
            nonce: String::new(),
            http: builder.redirect(reqwest::redirect::Policy::none()).build().expect("a client"),
        }
    }

    async fn send(&mut self, request: RequestBuilder) -> Option<Response> {
        self.budget = self.budget.checked_sub(1)?;
        if self.manner != "sloppy" {
            return request.send().await.ok();
        }
        // It has one DPoP nonce for all parties, in a proof that it does not sign.
        loop {
            let claims = URL_SAFE_NO_PAD.encode(json!({"nonce": self.nonce}).to_string());
            let response = request.try_clone()?.header("dpop", format!("e30.{claims}.")).send().await.ok()?;
            let nonce = response.headers().get("dpop-nonce").filter(|_| !response.status().is_success());
            let Some(nonce) = nonce else { return Some(response) };
            self.nonce = nonce.to_str().ok()?.to_owned();
        }
    }

    async fn json(&mut self, request: RequestBuilder) -> Option<Value> {
        self.send(request).await?.error_for_status().ok()?.json().await.ok()
    }

    /// The first of these documents that is not a 404, or `null` if its host is down.
    async fn first_of(&mut self, urls: &[String]) -> Option<Value> {
        for url in urls {
            let response = self.send(self.http.get(url)).await?;
            match response.status().as_u16() {
                404 => {}
                503 => return Some(Value::Null),
                _ => return response.error_for_status().ok()?.json().await.ok(),
            }
        }
        None
    }

    fn rpc(&self, url: &str, method: &str) -> RequestBuilder {
        let parameters = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "name": "test-tool"});
        self.http.post(url).json(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}))
    }

    /// Its seventh request is the first with a token.
    async fn run(mut self, url: &str) -> Option<()> {
        let (is_sloppy, is_picky) = (self.manner == "sloppy", self.manner == "picky");
        let refusal = self.send(self.rpc(url, "initialize")).await?;
        let challenge = refusal.headers().get("www-authenticate")?.to_str().ok()?.strip_prefix("Bearer ")?;
        let origin = url.trim_end_matches("/mcp");
        let root = format!("{origin}/.well-known/oauth-protected-resource");
        let named = challenge.split_once("resource_metadata=\"").and_then(|(_, rest)| rest.split('"').next());
        let locations =
            named.filter(|_| !is_sloppy).map_or(vec![format!("{root}/mcp"), root], |url| vec![url.to_owned()]);
        let resource = self.first_of(&locations).await?;
        let issuer = resource["authorization_servers"][0].as_str().unwrap_or(origin);
        let mut locations = vec![format!("{issuer}/.well-known/openid-configuration")];
        if is_picky {
            let (host, path) = issuer.split_at(issuer.find("/tenant").unwrap_or(issuer.len()));
            locations.insert(0, format!("{host}/.well-known/oauth-authorization-server{path}"));
        }
        let metadata = self.first_of(&locations).await?;
        let is_usual = metadata["jwks_uri"].is_string()
            && metadata["response_modes_supported"].is_null()
            && metadata["token_endpoint_auth_methods_supported"][0] == "client_secret_basic"
            && metadata["code_challenge_methods_supported"] == json!(["S256"]);
        if is_picky && !is_usual {
            return None;
        }
        let endpoint = |name: &str| metadata[format!("{name}_endpoint")].as_str();

        let callback = "http://localhost/callback";
        let wish =
            json!({"redirect_uris": [callback], "application_type": "web", "token_endpoint_auth_method": "none"});
        let client = self.json(self.http.post(endpoint("registration")?).json(&wish)).await?;
        if is_picky && (client["logo_uri"] == "" || client["grant_types"].is_array()) {
            return None;
        }
        let audience = if is_sloppy { issuer } else { resource["resource"].as_str().unwrap_or(url) };
        let common = [("client_id", client["client_id"].as_str()?), ("redirect_uri", callback), ("resource", audience)];
        let request = [("response_type", "code"), ("state", if is_sloppy { "" } else { "constant" })];
        let authorization = Url::parse_with_params(endpoint("authorization")?, common.iter().chain(&request)).ok()?;
        let redirect = self.send(self.http.get(authorization)).await?;
        let back = Url::parse(redirect.headers().get("location")?.to_str().ok()?).ok()?;
        let (_, code) = back.query_pairs().find(|(name, _)| name == "code")?;
        if self.manner == "needs-iss" {
            back.query_pairs().find(|(name, _)| name == "iss")?;
        }
        let code = if self.manner == "wrong-code" { "wrong" } else { &code };

        let form = [&common[..], &[("grant_type", "authorization_code"), ("code", code)]].concat();
        if self.manner == "hasty" && back.query_pairs().any(|(name, _)| name == "iss") {
            let endpoint = Url::parse(endpoint("token")?).ok()?;
            let request =
                format!("POST {} HTTP/1.1\r\nhost: a\r\ncontent-length: {}\r\n\r\n{code}", endpoint.path(), code.len());
            TcpStream::connect(endpoint.authority()).ok()?.write_all(request.as_bytes()).ok()?;
            process::exit(0);
        }
        let mut tokens = self.json(self.http.post(endpoint("token")?).form(&form)).await?;
        let rounds = if self.manner == "restless" { usize::MAX } else { 3 };
        for method in ["initialize", "tools/list", "tools/call"].into_iter().cycle().take(rounds) {
            if self.json(self.rpc(url, method).bearer_auth(tokens["access_token"].as_str()?)).await.is_none() {
                let latest = tokens["refresh_token"].as_str().unwrap_or("undefined");
                let form = [&common[..], &[("grant_type", "refresh_token"), ("refresh_token", latest)]].concat();
                tokens = self.json(self.http.post(endpoint("token")?).form(&form)).await?;
                self.json(self.rpc(url, method).bearer_auth(tokens["access_token"].as_str()?)).await?;
            }
        }
        if is_sloppy {
            self.send(self.http.get(issuer).bearer_auth(tokens["access_token"].as_str()?)).await?;
        }
        Some(())
    }
}
