//! A target that the user starts, and that outlives the run.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};

use crate::project::Project;

/// Ends the server even if the test fails.
struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Free ports, below those that the kernel and hopcheck hand out while other tests run. No two calls get the same.
fn free_ports<const N: usize>() -> [u16; N] {
    static TRIED: AtomicU16 = AtomicU16::new(0);
    let start = 12_000 + u16::try_from(std::process::id() % 7000).unwrap();
    let ports = std::iter::repeat_with(|| start + TRIED.fetch_add(1, Ordering::Relaxed));
    let mut free = ports.filter(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok());
    [(); N].map(|()| free.next().unwrap())
}

/// A run that waits for its target, and the settings that it has printed.
fn waiting(project: &Project, checks: &str) -> (Child, Vec<(String, String)>) {
    let mut waiting = project.command(&["run", "--wait", "--only", checks]);
    let mut waiting = waiting.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(waiting.stderr.take().unwrap()).lines().map(Result::unwrap);
    let settings = lines.skip(2).take_while(|line| !line.is_empty()).map(|line| {
        let (name, value) = line.trim().split_once('=').unwrap();
        (name.to_owned(), value.trim_matches('\'').to_owned())
    });
    (waiting, settings.collect())
}

#[test]
fn the_issuer_waits_for_the_server_and_keeps_its_keys() {
    let [port, issuer] = free_ports();
    let project = Project::new();
    let issuer = format!("[issuer]\nlisten = \"127.0.0.1:{issuer}\"\ntls = true");
    project.write("hopcheck.toml", format!("role = \"mcp-server\"\nurl = \"http://127.0.0.1:{port}/mcp\"\n{issuer}"));
    project.run(&[]).exits(3).says("nothing is listening").says("--wait");

    let (waiting, settings) = waiting(&project, "tokens/audience");
    let mut server = project.command(&["reference", "mcp-server"]);
    server.envs(settings).env("STATE_DIR", project.path("state")).env("DOWNSTREAM_URL", "http://127.0.0.1:1");
    let _server = Server(server.spawn().unwrap());
    project.finished(waiting.wait_with_output().unwrap()).exits(0);

    // The server has cached the first run's keys, so this works only if they were kept.
    project.run(&["--only", "tokens/audience,introspection"]).exits(0);

    #[cfg(target_os = "linux")]
    for (name, mode) in [("state/hopcheck", 0o700), ("state/hopcheck/keys.json", 0o600)] {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(project.path(name).metadata().unwrap().permissions().mode() & 0o777, mode);
    }
}

#[test]
fn listed_nodes_are_each_reached_and_a_dead_one_is_named() {
    let [first, second, issuer] = free_ports();
    let project = Project::new();
    let tenant = "tenant-claim = \"tenant\"\ntenants.a.marker = \"Widgets\"";
    let nodes =
        format!("nodes = [\"127.0.0.1:{first}\", \"localhost:{second}\"]\nissuer.listen = \"127.0.0.1:{issuer}\"");
    project.write(
        "hopcheck.toml",
        format!("role = \"mcp-server\"\nurl = \"http://127.0.0.1:{first}/mcp\"\ndpop = true\n{nodes}\n{tenant}"),
    );
    let (waiting, settings) = waiting(&project, "dpop/replay,dpop/cluster");
    let node = |port: u16| {
        let mut server = project.command(&["reference", "mcp-server", "--flaw", "dpop/cluster"]);
        server.envs(settings.clone()).env("PORT", port.to_string()).env("STATE_DIR", project.path("state"));
        server.envs([("DOWNSTREAM_URL", "http://127.0.0.1:1"), ("DELEGATION", "1"), ("WORKLOAD", "off")]);
        Server(server.spawn().unwrap())
    };
    let (_first, second) = (node(first), node(second));
    project.finished(waiting.wait_with_output().unwrap()).exits(1).says("DPoP replay protection: per node");

    drop(second);
    project.run(&["--only", "dpop/cluster"]).exits(3).says("node 2 is not listening");
}

#[test]
fn damaged_keys_are_reported_and_not_replaced() {
    let project = Project::new();
    project.write("hopcheck.toml", "role = \"mcp-server\"\nurl = \"http://127.0.0.1:1/mcp\"\nissuer.keys = \"keys\"");
    project.write("keys/keys.json", "{\"format\": 1");
    project.run(&[]).exits(2).says("the keys are damaged");
    assert_eq!(project.read("keys/keys.json"), "{\"format\": 1");
}
