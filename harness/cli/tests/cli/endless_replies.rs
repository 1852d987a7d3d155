//! Replies that never end hit a stated limit. wiremock cannot stream, so these servers are bare sockets.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use crate::project::{Project, Run};

/// Runs against a server that answers every request with `head`, and then `chunk` for as long as anyone reads.
fn run_against(head: &'static str, chunk: String, pause: Duration) -> Run {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let _ = stream.write_all(head.as_bytes());
            while stream.write_all(chunk.as_bytes()).is_ok() && !chunk.is_empty() {
                thread::sleep(pause);
            }
        }
    });
    let project = Project::new();
    project.write(
        "hopcheck.toml",
        format!("role = \"mcp-server\"\nurl = \"{url}\"\nreply-timeout = 3\nissuer.listen = \"127.0.0.1:0\""),
    );
    project.run(&[]).exits(3)
}

const JSON: &str = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n";
const STREAM: &str = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n";

#[test]
fn an_endless_body() {
    run_against(JSON, " ".repeat(1 << 16), Duration::ZERO).says("a body over the limit of 8 MiB");
}

#[test]
fn an_endless_stream() {
    run_against(STREAM, "data: {}\n\n".repeat(1000), Duration::ZERO).says("more than the limit of 10000 events");
}

#[test]
fn a_dribbled_body() {
    run_against(JSON, " ".to_owned(), Duration::from_millis(20)).says("no answer within the limit of 3.0 s");
}

#[test]
fn endless_headers() {
    run_against("HTTP/1.1 200 OK\r\n", "X: y\r\n".repeat(1000), Duration::ZERO).says("a broken reply");
}

#[test]
fn no_http_at_all() {
    run_against("SSH-2.0\r\n", String::new(), Duration::ZERO).says("the target gives no usable answer");
}
