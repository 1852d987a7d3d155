//! A target that the user starts, and that outlives the run.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Stdio};

use crate::project::Project;

/// Ends the server even if the test fails.
struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Two free ports, below those that the kernel and hopcheck hand out while other tests run.
fn free_ports() -> [u16; 2] {
    let start = 12_000 + u16::try_from(std::process::id() % 7000).unwrap();
    let mut free = (start..20_000).filter(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok());
    [free.next().unwrap(), free.next().unwrap()]
}

#[test]
fn the_issuer_waits_for_the_server_and_keeps_its_keys() {
    let [port, issuer] = free_ports();
    let project = Project::new();
    let issuer = format!("[issuer]\nlisten = \"127.0.0.1:{issuer}\"\ntls = true");
    project.write("hopcheck.toml", format!("role = \"mcp-server\"\nurl = \"http://127.0.0.1:{port}/mcp\"\n{issuer}"));
    project.run(&[]).exits(3).says("nothing is listening").says("--wait");

    let mut waiting = project.command(&["run", "--wait", "--only", "tokens/audience"]);
    let mut waiting = waiting.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(waiting.stderr.take().unwrap()).lines().map(Result::unwrap);
    let settings = lines.skip(2).take_while(|line| !line.is_empty()).map(|line| {
        let (name, value) = line.trim().split_once('=').unwrap();
        (name.to_owned(), value.trim_matches('\'').to_owned())
    });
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
fn damaged_keys_are_reported_and_not_replaced() {
    let project = Project::new();
    project.write("hopcheck.toml", "role = \"mcp-server\"\nurl = \"http://127.0.0.1:1/mcp\"\nissuer.keys = \"keys\"");
    project.write("keys/keys.json", "{\"format\": 1");
    project.run(&[]).exits(2).says("the keys are damaged");
    assert_eq!(project.read("keys/keys.json"), "{\"format\": 1");
}
