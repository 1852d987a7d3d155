//! Authorization servers and proxies as users bring them: badly behaved, hard to sign in to, or set up by hand.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use hopcheck_core::wire::oauth::{Parameters, s256};
use hopcheck_core::{Expect, Role, Verdict};
use serde_json::{Value, json};
use url::Url;
use wiremock::matchers::{body_string_contains, method, path};
use wiremock::{Mock, MockServer, Request, Respond, ResponseTemplate};

use crate::project::{HOPCHECK, Project, Run, assert_snapshot};

const LOGIN: &str = "<title>Sign in</title><p>Welcome back</p><form method=post><input name=user>\
    <input type=password name=pw><input type=hidden name=csrf value=1><button>Go on</button></form>";
const ONE: &str = "auth/redirect/exact/other-host";

fn page(html: &str) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_raw(html, "text/html")
}

fn redirect(location: &str) -> ResponseTemplate {
    ResponseTemplate::new(302).insert_header("location", location)
}

/// Sends a code to whichever redirect URI is asked for.
fn approve(request: &Request) -> ResponseTemplate {
    let sent = format!("{}&{}", request.url.query().unwrap_or_default(), String::from_utf8_lossy(&request.body));
    Url::parse(Parameters::parse(&sent).all("redirect_uri").last().unwrap_or_default()).map_or(
        ResponseTemplate::new(400),
        |mut url| {
            url.query_pairs_mut().append_pair("code", "the-code");
            redirect(url.as_str())
        },
    )
}

/// A server at the default paths, which registers anyone and redeems anything.
struct Issuer(MockServer);

impl Issuer {
    async fn new(authorize: impl Respond + 'static) -> Self {
        let issuer = Self::closed(authorize).await;
        let register = |request: &Request| {
            let mut client: Value = request.body_json().unwrap();
            (client["client_id"], client["client_secret"]) = (json!("the-client"), json!("the-secret"));
            ResponseTemplate::new(201).set_body_json(client)
        };
        Mock::given(path("/register")).respond_with(register).mount(&issuer.0).await;
        issuer
    }

    /// The same, with no registration.
    async fn closed(authorize: impl Respond + 'static) -> Self {
        let server = MockServer::builder().start().await;
        let tokens = json!({"access_token": "the-token", "refresh_token": "the-refresh-token", "token_type": "Bearer"});
        Mock::given(path("/authorize")).respond_with(authorize).mount(&server).await;
        Mock::given(path("/token")).respond_with(ResponseTemplate::new(200).set_body_json(tokens)).mount(&server).await;
        Self(server)
    }

    /// Has `mock` answer in place of the usual.
    async fn first(self, mock: Mock) -> Self {
        mock.with_priority(1).mount(&self.0).await;
        self
    }

    /// The server has a thread of its own, so this may block.
    fn test(&self, settings: &str, arguments: &[&str]) -> Run {
        let project = Project::new();
        project.write("hopcheck.toml", format!("role = \"auth-server\"\nurl = \"{}\"\n{settings}", self.0.uri()));
        project.run(arguments)
    }
}

fn passed_attacks(run: &Run) -> BTreeSet<String> {
    let attacks = run.report().results.into_iter().filter(|result| result.expect == Expect::Refuse);
    attacks.filter(|result| result.verdict == Verdict::Pass).map(|result| result.scenario).collect()
}

#[tokio::test]
async fn a_server_that_grants_everything_passes_only_the_attacks_that_it_has_nothing_to_give_to() {
    let run = Issuer::new(approve).await.test("", &[]).exits(1);
    let is_fruitless = |id: &String| {
        ["auth/pages/escaping/", "auth/grants/implicit/", "auth/redirect/exact/repeated-first"]
            .iter()
            .any(|start| id.starts_with(start))
    };
    assert_eq!(Vec::from_iter(passed_attacks(&run).into_iter().filter(|id| !is_fruitless(id))), [""; 0]);
    let missed = [
        "auth/callback/state/code",
        "auth/callback/state/long",
        "auth/codes/unissued/access-token",
        "auth/consent/new-client/as-post",
        "auth/metadata/published/well-known",
    ];
    assert_eq!(missed.map(|id| run.verdict(id)), [Verdict::Fail; 5]);
}

/// The kill matrix ends with these, since one flaw for each check cannot trip them all.
#[tokio::test]
async fn the_scenarios_that_no_flaw_of_the_reference_trips_can_fail() {
    let metadata = |request: &Request| {
        let origin = format!("http://{}", request.headers["host"].to_str().unwrap());
        let paths = [("authorization", "authorize"), ("token", "token"), ("registration", "register")];
        let paths = paths.into_iter().chain([("introspection", "introspect"), ("revocation", "token")]);
        let mut metadata: Value =
            paths.map(|(name, path)| (format!("{name}_endpoint"), format!("{origin}/{path}"))).collect();
        metadata["dpop_signing_alg_values_supported"] = json!(["ES256"]);
        ResponseTemplate::new(200).set_body_json(metadata)
    };
    // It holds one grant. A request that it does not like takes the challenge off the code, or ends the grant.
    let [is_challenged, has_ended] = [true, false].map(|state| Arc::new(AtomicBool::new(state)));
    let ended = has_ended.clone();
    let token = move |request: &Request| {
        let form = Parameters::parse(&String::from_utf8_lossy(&request.body));
        let is_refused = match (form.get("code"), form.get("code_verifier")) {
            (Some("the-code"), None) => is_challenged.load(Ordering::Relaxed),
            (Some("the-code"), Some(verifier)) => {
                let is_wrong = LAST_CHALLENGE.lock().unwrap().as_deref() != Some(&s256(verifier));
                is_challenged.store(!is_wrong, Ordering::Relaxed);
                ended.store(false, Ordering::Relaxed);
                is_wrong
            }
            (Some(_), _) => !ended.swap(true, Ordering::Relaxed),
            (None, _) => {
                form.get("token").map_or(ended.load(Ordering::Relaxed), |_| ended.swap(true, Ordering::Relaxed))
            }
        };
        let tokens = json!({"access_token": "the-token", "refresh_token": "the-refresh-token", "token_type": "Bearer"});
        if is_refused { ResponseTemplate::new(400) } else { ResponseTemplate::new(200).set_body_json(tokens) }
    };
    let introspect = move |_: &Request| {
        let answer = json!({"active": !has_ended.load(Ordering::Relaxed), "cnf": {"jkt": "a-key"}});
        ResponseTemplate::new(200).set_body_json(answer)
    };
    static LAST_CHALLENGE: Mutex<Option<String>> = Mutex::new(None);
    let authorize = |request: &Request| {
        let query = Parameters::parse(request.url.query().unwrap_or_default());
        *LAST_CHALLENGE.lock().unwrap() = query.get("code_challenge").map(str::to_owned);
        approve(request)
    };
    let mut issuer = Issuer::new(authorize).await;
    issuer = issuer.first(Mock::given(path("/.well-known/oauth-authorization-server")).respond_with(metadata)).await;
    issuer = issuer.first(Mock::given(path("/token")).respond_with(token)).await;
    issuer = issuer.first(Mock::given(path("/introspect")).respond_with(introspect)).await;

    let ids = [
        "auth/codes/bad-replay/edited-code",
        "auth/dpop/binding/token-type",
        "auth/dpop/proof/future",
        "auth/dpop/proof/old",
        "auth/introspection/inactive/no-detail",
        "auth/pkce/verifier/absent-on-retry",
    ];
    let run = issuer.test("", &["--jobs", "1", "--only", &ids.join(",")]);
    for id in ids {
        assert!(matches!(run.verdict(id), Verdict::Fail | Verdict::Warn), "{id}: {}", run.text);
    }
}

#[tokio::test]
async fn a_token_counts_whatever_its_status() {
    let grudging =
        ResponseTemplate::new(400).set_body_json(json!({"error": "invalid_grant", "access_token": "the-token"}));
    let issuer = Issuer::new(approve).await.first(Mock::given(path("/token")).respond_with(grudging)).await;
    assert_eq!(issuer.test("", &["--only", "auth/pkce/verifier"]).verdict("auth/pkce/verifier/wrong"), Verdict::Fail);
}

#[tokio::test]
async fn a_server_that_stops_serving_after_the_survey_passes_nothing() {
    let served = AtomicUsize::new(0);
    let tiring = move |request: &Request| match served.fetch_add(1, Ordering::Relaxed) {
        ..3 => approve(request),
        _ => ResponseTemplate::new(400),
    };
    assert_eq!(passed_attacks(&Issuer::new(tiring).await.test("", &[]).exits(3)), BTreeSet::new());
}

#[tokio::test]
async fn a_rate_limit_is_waited_out_and_is_never_a_pass() {
    let limited = |seconds| {
        let refusal = ResponseTemplate::new(429).insert_header("retry-after", seconds);
        Mock::given(|request: &Request| request.url.as_str().contains("attacker.test")).respond_with(refusal)
    };
    let briefly = Issuer::new(approve).await.first(limited("1").up_to_n_times(1)).await;
    assert_eq!(briefly.test("", &["--only", ONE]).verdict(ONE), Verdict::Fail);
    let for_long = Issuer::new(approve).await.first(limited("3600")).await;
    assert_eq!(for_long.test("", &["--only", ONE]).exits(3).verdict(ONE), Verdict::Inconclusive);
}

#[tokio::test]
async fn a_login_that_cannot_be_finished_stops_the_run_and_says_what_to_set() {
    let elsewhere = MockServer::builder().start().await;
    let answers = [
        page(LOGIN),
        page("<title>App</title><div id=app></div><script src=/app.js></script>"),
        page("<title>Pick one</title><a href=/a>Northern office</a>"),
        page(&"<div>".repeat(20_000)),
        page(&"a".repeat(3 << 20)),
        redirect("/authorize"),
        redirect(&format!("{}/login", elsewhere.uri())),
        ResponseTemplate::new(400).set_body_json(json!({"error": "invalid_scope"})),
        ResponseTemplate::new(429).insert_header("retry-after", "3600"),
    ];
    let mut said = String::new();
    for answer in answers {
        let issuer = Issuer::new(answer).await;
        said += &issuer.test("", &["--only", ONE]).exits(3).text;
        let logins = issuer
            .0
            .received_requests()
            .await
            .unwrap()
            .into_iter()
            .filter(|request| request.body.starts_with(b"user="));
        assert!(logins.count() <= 1, "a second try could lock the account");
    }
    said += &Issuer::closed(approve).await.test("", &["--only", ONE]).exits(3).text;
    assert_snapshot("issuer-diagnoses", &said);
    assert!(elsewhere.received_requests().await.unwrap().is_empty());
}

#[tokio::test]
async fn the_target_file_gives_accounts_and_clients_whose_secrets_stay_out_of_reports() {
    let login = Mock::given(method("POST")).and(body_string_contains("user=ann&pw=pw+1")).respond_with(approve);
    let issuer = Issuer::closed(page(LOGIN)).await.first(login).await;
    let settings = "accounts.user = { username = \"ann\", password = \"pw 1\" }\n\
        clients.web = { id = \"web\", secret = \"s3cr3t\", redirect-uri = \"https://own.test/cb\" }";
    let run =
        issuer.test(settings, &["--only", &format!("{ONE},auth/codes/client,auth/clients/secret/absent"), "--verbose"]);
    assert_eq!([ONE, "auth/clients/secret/absent"].map(|id| run.verdict(id)), [Verdict::Fail; 2]);
    let run = run.says("list a second client with a `secret` under `[clients]`").says("user=ann&pw=[redacted]");
    for secret in ["pw+1", "s3cr3t", "d2ViOnMzY3IzdA", "the-code", "the-token"] {
        assert!(!run.text.contains(secret) && !run.json().unwrap().contains(secret), "{secret}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_login_command_takes_over_on_a_page_that_needs_javascript() {
    let has_cookie = |request: &Request| request.headers.get("cookie").is_some_and(|cookie| cookie == "session=ann");
    let signed_in = Mock::given(has_cookie).respond_with(approve);
    let issuer = Issuer::new(page("<script src=/app.js></script>")).await.first(signed_in).await;
    let with =
        |script: &str| issuer.test(&format!("login.command = {}", json!(["sh", "-c", script])), &["--only", ONE]);

    let reply =
        json!({"url": "", "cookies": [{"name": "session", "value": "ann", "domain": "127.0.0.1", "path": "/"}]});
    assert_eq!(with(&format!("while read -r line; do echo '{reply}'; done")).verdict(ONE), Verdict::Fail);
    with("echo no browser >&2").exits(3).says("the login command ended without a reply").says("no browser");
    with("read -r line; echo hello; sleep 60").exits(3).says("wrote a line that is no reply");
}

#[test]
fn an_mcp_server_that_is_its_own_issuer_gets_the_checks_for_that_too() {
    let only = "proxy/state/browser,tokens/unsigned,sessions/owner,tokens/audience";
    let command = [HOPCHECK, "reference", "oauth-proxy", "--flaw=proxy/state/browser", "--flaw=sessions/owner"];
    let run = Project::launching(&command, "").run(&["--only", only, "--revision", "2025-03-26"]).exits(1);
    let ids = [
        "proxy/state/browser/upstream-link",
        "sessions/owner/request",
        "tokens/unsigned/none",
        "tokens/audience/absent",
    ];
    assert_eq!(ids.map(|id| run.verdict(id)), [Verdict::Fail, Verdict::Fail, Verdict::Pass, Verdict::Skipped]);
}

#[test]
fn a_server_that_never_goes_upstream_is_no_proxy() {
    let project = Project::launching(&[HOPCHECK, "reference", "auth-server"], "role = \"oauth-proxy\"");
    project.run(&["--only", ONE]).exits(3).says("signs users in without going to its upstream");
}

#[test]
fn init_writes_files_that_run_and_whose_comments_are_valid() {
    for role in [Role::AuthServer, Role::OauthProxy].map(Role::as_str) {
        let project = Project::new();
        project.hopcheck(&["init", "--role", role, "--", HOPCHECK, "reference", role]).exits(0);
        project.run(&["--only", ONE]).exits(0);
        project.write("hopcheck.toml", project.read("hopcheck.toml").replace("\n# ", "\n"));
        project.run(&["--only", "client", "--update-baseline"]).exits(3);
    }
}
