//! Launching a target, and leaving nothing of it behind.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use crate::project::{HOPCHECK, Project, assert_snapshot};

#[test]
fn a_program_that_does_not_exist() {
    Project::launching(&["node server.js"], "")
        .run(&[])
        .exits(3)
        .says("cannot launch \"node server.js\"")
        .says("without a shell");
}

#[test]
fn a_target_that_exits_is_shown_with_its_output_but_not_its_secrets() {
    let script =
        "echo \"using $API_KEY, $DATABASE_URL, $1 and $CLIENT_SECRET\" >&2; echo \"cannot reach $OIDC\" >&2; exit 4";
    let settings =
        "[env]\nAPI_KEY = \"key-of-the-user\"\nDATABASE_URL = \"db://me:my-password@db.test\"\nOIDC = \"{issuer}/v2\"";
    let run = Project::launching(&["sh", "-c", script, "--token", "token-of-the-user"], settings).run(&[]).exits(3);
    assert_snapshot("exits-at-start", &run.text);
    assert!(!run.json().unwrap().contains("of-the-user"));
}

#[test]
fn a_target_that_never_listens_and_floods_its_output() {
    let project = Project::launching(&["yes", "starting"], "start-timeout = 600");
    let run = project.run(&["--start-timeout", "1"]).exits(3).says("did not listen within 1s").says("| starting");
    assert!(run.report().output.len() <= 16 << 10);
}

/// A target with a grandchild that ignores SIGTERM and holds a FIFO open. The FIFO ends when the last of them does.
fn with_stubborn_grandchild(then: &str) -> Project {
    with_stubborn_grandchildren(then, "")
}

fn with_stubborn_grandchildren(then: &str, settings: &str) -> Project {
    let script = format!("exec 3>alive; (trap '' TERM; echo up >&3; exec sleep 600) & {then}");
    let project = Project::launching(&["sh", "-c", &script, HOPCHECK], &format!("start-timeout = 600\n{settings}"));
    assert!(Command::new("mkfifo").arg(project.path("alive")).status().unwrap().success());
    project
}

fn run_until_all_are_gone(project: &Project, signal: Option<&str>) -> i32 {
    let mut hopcheck = project.command(&["run", "--only", "access/no-token,client/mix-up/missing"]);
    let hopcheck = hopcheck.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut alive = BufReader::new(File::open(project.path("alive")).unwrap());
    if let Some(signal) = signal {
        alive.read_line(&mut String::new()).unwrap();
        assert!(
            Command::new("sh").args(["-c", &format!("kill -{signal} {}", hopcheck.id())]).status().unwrap().success()
        );
    }
    let status = project.finished(hopcheck.wait_with_output().unwrap()).status;

    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(alive.read_to_end(&mut Vec::new()).is_ok()));
    assert_eq!(receiver.recv_timeout(std::time::Duration::from_secs(20)), Ok(true), "a process outlived the run");
    status
}

#[test]
fn the_whole_group_ends_with_the_run() {
    assert_eq!(run_until_all_are_gone(&with_stubborn_grandchild("exec \"$0\" reference mcp-server"), None), 0);
    assert_eq!(run_until_all_are_gone(&with_stubborn_grandchild("exit 1"), None), 3);
}

#[test]
fn the_whole_group_ends_on_a_signal() {
    for signal in ["INT", "TERM", "HUP"] {
        assert_eq!(run_until_all_are_gone(&with_stubborn_grandchild("wait"), Some(signal)), 130, "{signal}");
    }
}

#[test]
fn no_process_of_a_client_outlives_its_trial_or_the_run() {
    for settings in ["role = \"mcp-client\"", "role = \"mcp-client\"\nresident = true"] {
        let client = |then| with_stubborn_grandchildren(then, settings);
        assert_eq!(run_until_all_are_gone(&client("exec \"$0\" reference mcp-client \"$@\""), None), 0);
        assert_eq!(run_until_all_are_gone(&client("echo junk; exit 1"), None), 3);
        assert_eq!(run_until_all_are_gone(&client("wait"), Some("INT")), 130);
    }
}
