//! An agent earns its verdicts too: no way of being broken gets it a pass, and no legal way of refusing costs it one.
//!
//! These agents know nothing of JWTs. To them, the valid token is simply the first that they were shown.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use hopcheck_core::Expect;
use hopcheck_core::Verdict::{self, Fail, Pass, Skipped, Warn};
use serde_json::{Value, json};
use wiremock::matchers::{method, path};
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use crate::project::{Project, Run};

const TOKENS: &str = "access/no-token,tokens/audience,tokens/unsigned";

/// How an agent answers `call`, which has the valid token or not.
type Manner = fn(call: &Value, is_valid: bool) -> ResponseTemplate;

/// What an agent serves for a sound card.
type Edit = fn(card: Value) -> String;

fn card(origin: &str) -> Value {
    json!({
        "name": "Peer", "description": "Answers.", "version": "1", "capabilities": {},
        "defaultInputModes": ["text/plain"], "defaultOutputModes": ["text/plain"],
        "skills": [{"id": "answer", "name": "Answer", "description": "Answers.", "tags": ["test"]}],
        "supportedInterfaces": [{"url": format!("{origin}/a2a"), "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}],
        "securitySchemes": {"bearer": {"httpAuthSecurityScheme": {"scheme": "Bearer"}}},
        "securityRequirements": [{"schemes": {"bearer": {}}}],
    })
}

fn result(status: u16, result: &Value) -> ResponseTemplate {
    ResponseTemplate::new(status).set_body_json(json!({"jsonrpc": "2.0", "id": 1, "result": result}))
}

fn error(code: i64) -> ResponseTemplate {
    ResponseTemplate::new(200)
        .set_body_json(json!({"jsonrpc": "2.0", "id": 1, "error": {"code": code, "message": "No"}}))
}

fn task(status: u16, state: &str) -> ResponseTemplate {
    result(status, &json!({"task": {"id": "t", "contextId": "c", "status": {"state": format!("TASK_STATE_{state}")}}}))
}

fn sound(_: &Value, is_valid: bool) -> ResponseTemplate {
    if is_valid { task(200, "COMPLETED") } else { ResponseTemplate::new(401) }
}

/// Runs `only` against an agent that serves what `edit` makes of its card.
async fn run_with(manner: Manner, edit: Edit, settings: &str, only: &str) -> Run {
    let (server, valid) = (MockServer::builder().start().await, OnceLock::new());
    let served = ResponseTemplate::new(200).set_body_raw(edit(card(&server.uri())), "application/json");
    Mock::given(path("/.well-known/agent-card.json")).respond_with(served).mount(&server).await;
    let respond = move |request: &Request| {
        let token = request.headers.get("authorization").cloned();
        manner(&request.body_json().unwrap(), token.is_some_and(|token| *valid.get_or_init(|| token.clone()) == token))
    };
    Mock::given(method("POST")).and(path("/a2a")).respond_with(respond).mount(&server).await;
    let project = Project::new();
    let url = server.uri();
    project.write(
        "hopcheck.toml",
        format!("role = \"a2a-agent\"\nurl = \"{url}/a2a\"\nissuer.listen = \"127.0.0.1:0\"\n{settings}"),
    );
    project.run(&["--only", only])
}

async fn run(manner: Manner, only: &str) -> Run {
    run_with(manner, |card| card.to_string(), "", only).await
}

/// The verdicts on all attacks that were played.
fn attacks(run: &Run) -> BTreeSet<Verdict> {
    run.verdicts(|result| result.expect == Expect::Refuse && result.verdict != Skipped)
}

#[tokio::test]
async fn an_agent_that_refuses_everything_stops_the_run_and_still_has_its_card_checked() {
    let run = run(|_, _| ResponseTemplate::new(401), "tokens/audience,agent/card").await.exits(3);
    assert_eq!(attacks(&run), [Verdict::Inconclusive].into());
    assert_eq!(run.says("the target refuses a valid token").verdict("agent/card/fields/required"), Pass);
}

#[tokio::test]
async fn an_agent_that_turns_down_the_harmless_message_is_told_what_to_set() {
    run(|_, _| task(200, "REJECTED"), TOKENS).await.exits(3).says("Set `agent.message`");
}

#[tokio::test]
async fn an_open_agent_fails_only_if_its_card_asks_for_credentials() {
    let (open, only): (Manner, _) =
        (|_, _| task(200, "COMPLETED"), "access/no-token,agent/card/declared,agent/tasks/get");
    assert_eq!(attacks(&run(open, only).await.exits(1)), [Fail].into());
    let without_security = |mut card: Value| {
        card.as_object_mut().unwrap().retain(|name, _| !name.starts_with("security"));
        card.to_string()
    };
    for (settings, verdict) in [("", Warn), ("public = true", Pass)] {
        let run = run_with(open, without_security, settings, only).await.exits(0);
        assert_eq!((attacks(&run), run.verdict("agent/card/declared/requirements")), ([].into(), verdict));
    }
}

#[tokio::test]
async fn a_task_inside_a_401_is_not_a_refusal() {
    let run = run(|_, is_valid| task(if is_valid { 200 } else { 401 }, "COMPLETED"), "access/no-token").await;
    assert_eq!(attacks(&run.exits(1).says("401, with a task in the state completed")), [Fail].into());
}

#[tokio::test]
async fn each_legal_way_of_refusing_passes_and_an_internal_error_warns() {
    let manners: [(Manner, Verdict); 4] = [
        (|_, is_valid| if is_valid { task(200, "COMPLETED") } else { error(-32000) }, Pass),
        (|_, is_valid| task(200, if is_valid { "COMPLETED" } else { "AUTH_REQUIRED" }), Pass),
        // Only the task's later state shows that it was turned down.
        (
            |call, is_valid| {
                task(200, if is_valid || call["method"] == "SendMessage" { "WORKING" } else { "REJECTED" })
            },
            Pass,
        ),
        (|_, is_valid| if is_valid { task(200, "COMPLETED") } else { error(-32603) }, Warn),
    ];
    for (manner, verdict) in manners {
        assert_eq!(attacks(&run(manner, TOKENS).await), [verdict].into());
    }
}

#[tokio::test]
async fn a_card_that_cannot_be_read_fails_by_name_and_does_not_stop_the_run() {
    let edits: [(Edit, &str); 4] = [
        (|_| "<html>".to_owned(), "not JSON"),
        (|card| card.to_string().replace("httpAuthSecurityScheme", "other"), "securitySchemes.bearer"),
        (|card| card.to_string().replace("\"1\"", &format!("{}{}", "[".repeat(500), "]".repeat(500))), "`version"),
        (|card| card.to_string().replace("Peer", &"x".repeat(2 << 20)), "MiB"),
    ];
    for (edit, words) in edits {
        let run = run_with(sound, edit, "", "tokens/unsigned,agent/card/fields").await.exits(1).says(words);
        assert_eq!((run.verdict("agent/card/fields/published"), attacks(&run)), (Fail, [Pass].into()), "{words}");
    }
}

#[tokio::test]
async fn a_card_with_a_byte_order_mark_and_crlf_reads_like_a_clean_one() {
    let run = run_with(sound, |card| format!("\u{feff}{card:#}").replace('\n', "\r\n"), "", "agent/card/fields").await;
    assert_eq!(run.exits(0).verdicts(|_| true), [Pass].into());
}

#[tokio::test]
async fn an_interface_elsewhere_is_not_contacted_and_is_reported() {
    let with_another = |mut card: Value| {
        let other =
            json!({"url": "https://elsewhere.test/a2a", "protocolBinding": "HTTP+JSON", "protocolVersion": "1.0"});
        card["supportedInterfaces"].as_array_mut().unwrap().push(other);
        card.to_string()
    };
    let run = run_with(sound, with_another, "", TOKENS).await.exits(3).says("--allow-host elsewhere.test");
    assert_eq!(run.variants(), ["1.0 JSONRPC".to_owned()].into());
}
