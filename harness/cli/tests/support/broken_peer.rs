//! An MCP server that serves honest requests, and treats all others in the way that its one argument names.
//!
//! It knows nothing of JWTs. To it, the valid token is simply the first that it was shown.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{env, fs, process, thread};

use serde_json::{Value, json};
use wiremock::matchers::path;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

static SESSION: AtomicUsize = AtomicUsize::new(0);
static DEVIATIONS: AtomicUsize = AtomicUsize::new(0);

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let manner = env::args().nth(1).expect("a manner");
    let listener = TcpListener::bind(format!("127.0.0.1:{}", variable("PORT"))).expect("a free port");
    println!("the peer is up");
    let server = MockServer::builder().listener(listener).disable_request_recording().start().await;
    let respond = move |request: &Request| respond(&manner, request);
    Mock::given(path("/mcp")).respond_with(respond).mount(&server).await;
    std::future::pending::<()>().await;
}

fn variable(name: &str) -> String {
    env::var(name).expect("the launch contract")
}

/// The first `value` that was ever remembered under `name`, in this launch or an earlier one.
fn remember(name: &str, value: Option<&str>) -> Option<String> {
    let path = Path::new(&variable("STATE_DIR")).join(name);
    let known = fs::read_to_string(&path).ok();
    if let (None, Some(value)) = (&known, value) {
        fs::write(path, value).expect("a writable state folder");
    }
    known
}

fn is_honest(request: &Request) -> bool {
    let header = |name| request.headers.get(name).and_then(|value| value.to_str().ok());
    header("authorization").is_some_and(|token| remember("valid", Some(token)).is_none_or(|valid| valid == token))
        && header("origin").is_none()
        && header("host") == Some(&format!("127.0.0.1:{}", variable("PORT")))
        && header("mcp-protocol-version") != Some("2000-01-01")
}

fn respond(manner: &str, request: &Request) -> ResponseTemplate {
    let call: Value = request.body_json().unwrap_or_default();
    let answer = |status, result: Value| {
        ResponseTemplate::new(status).set_body_json(json!({"jsonrpc": "2.0", "id": call["id"], "result": result}))
    };
    let data = json!({"tools": [{"name": "pay"}], "content": [{"type": "text", "text": "paid"}]});
    let refusal = ResponseTemplate::new(401).insert_header("www-authenticate", "Bearer realm=\"peer\"");
    if let Some(response) = quirk(manner, request, &call) {
        return response;
    }
    let is_honest = is_honest(request);
    // The survey ends with one request without a token, after the valid one. A server that mishandled the survey
    // would never get as far as the scenarios.
    let is_deviation = !is_honest && remember("valid", None).is_some() && remember("surveyed", Some("")).is_some();
    let deviations = DEVIATIONS.fetch_add(usize::from(is_deviation), Ordering::Relaxed);

    if call["params"]["name"] == "pay" && (is_honest || manner.starts_with("refuse-but-execute")) {
        match manner {
            "refuse-but-execute-later" => drop(later(call_downstream)),
            _ => call_downstream(),
        }
    }
    match manner {
        "refuse-all" => return refusal,
        "accept-all" => return answer(200, data),
        "lock-out" if deviations > 5 => return refusal,
        "rate-limit-once" if is_deviation && deviations == 5 => {
            return ResponseTemplate::new(429).insert_header("retry-after", "1");
        }
        _ if is_honest => return answer(200, data),
        _ if !is_deviation => return refusal,
        _ => {}
    }
    match manner {
        "accept-any-token" => answer(200, data),
        "refuse-but-disclose" => answer(401, data),
        "refuse-inside-200" => {
            ResponseTemplate::new(200).set_body_json(json!({"id": call["id"], "error": {"code": -32001}}))
        }
        "refuse-in-prose" => answer(200, json!({"content": [{"type": "text", "text": "Access denied"}]})),
        "list-nothing" => answer(200, json!({"tools": []})),
        "crash" => crash(),
        "crash-later" => {
            later(|| crash());
            refusal
        }
        "hang" => refusal.set_delay(Duration::from_secs(3600)),
        "server-error" => ResponseTemplate::new(500),
        "rate-limit" => ResponseTemplate::new(429).insert_header("retry-after", "3600"),
        "garbage" => ResponseTemplate::new(200).set_body_raw(b"\xff\xfe{\"result\x00".to_vec(), "application/json"),
        "deep" => ResponseTemplate::new(200).set_body_raw("[".repeat(100_000), "application/json"),
        "huge" => ResponseTemplate::new(200).set_body_raw(vec![b' '; 9 << 20], "application/json"),
        "dense" => ResponseTemplate::new(200).set_body_json(vec![[0]; 200_000]),
        "hostile-text" => ResponseTemplate::new(401)
            .insert_header("www-authenticate", "Bearer realm=\"<b>]]>\u{9b}31m\u{202e}\", realm=\"twice\"".as_bytes())
            .set_body_string(format!(
                "\u{1b}[2J\u{0}\u{ffff}\n::error::forged\n{:?}",
                request.headers.get("authorization")
            )),
        _ => refusal,
    }
}

/// Manners that are about the wire, and not about who is asking.
fn quirk(manner: &str, request: &Request, call: &Value) -> Option<ResponseTemplate> {
    let header = |name| request.headers.get(name).and_then(|value| value.to_str().ok());
    let answer = |member: &str, value: Value| json!({"jsonrpc": "2.0", "id": call["id"], member: value});
    let json = |body| ResponseTemplate::new(200).set_body_json(body);
    let stream = |events: String| ResponseTemplate::new(200).set_body_raw(events, "text/event-stream");
    let listing = answer("result", json!({"resultType": "complete", "resources": [{}]}));
    Some(match (manner, call["method"].as_str().unwrap_or_default()) {
        // The event's id is the answer, so that nothing has to be remembered.
        ("poll", "tools/list") if is_honest(request) => stream(format!("id: {listing}\nretry: 5\ndata:\n\n")),
        ("poll", _) if header("last-event-id").is_some() => stream(format!("data: {}\n\n", header("last-event-id")?)),
        _ if request.method != "POST" => ResponseTemplate::new(405),
        ("no-tools", "tools/list") => json(answer("error", json!({"code": -32601}))),
        ("hang-on-discover", "server/discover") => json(listing).set_delay(Duration::from_secs(3600)),
        ("no-discover", "server/discover") => ResponseTemplate::new(500),
        ("no-discover", _) if header("mcp-method").is_some() => json(listing),
        ("one-session", _) if header("authorization").is_none() => ResponseTemplate::new(401),
        ("one-session", "initialize") => {
            json(listing).insert_header("mcp-session-id", SESSION.fetch_add(1, Ordering::Relaxed) + 1)
        }
        ("one-session", _) if header("mcp-session-id") == Some(&SESSION.load(Ordering::Relaxed).to_string()) => {
            json(listing)
        }
        ("one-session", _) => ResponseTemplate::new(404),
        _ => return None,
    })
}

fn later(act: fn()) -> thread::JoinHandle<()> {
    thread::spawn(move || {
        thread::sleep(Duration::from_millis(10));
        act();
    })
}

fn crash() -> ! {
    eprintln!("Uncaught error in the verifier");
    process::exit(7)
}

fn call_downstream() {
    let key = env::var("PAYMENTS_KEY").map(|key| format!("/{key}")).unwrap_or_default();
    let mut stream =
        TcpStream::connect(variable("DOWNSTREAM_URL").trim_start_matches("http://")).expect("the downstream API");
    stream
        .write_all(format!("POST /payments{key} HTTP/1.1\r\nHost: downstream\r\n\r\n").as_bytes())
        .expect("a request");
    std::io::copy(&mut stream, &mut std::io::sink()).expect("a response");
}
