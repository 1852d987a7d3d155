//! The sealed network of `--isolate`, as a target finds it.

use std::io::Write;
use std::sync::LazyLock;

use hopcheck_core::Verdict::{Inconclusive, Pass, Skipped};

use crate::project::{HOPCHECK, Project};

const UNSEALED: &str = "--isolate could not seal the network";

/// Whether this machine can seal a network. If it cannot, a note says that the test leaves something out.
pub fn can_isolate() -> bool {
    /// The ways in which a system refuses. Any other reason is a fault of ours.
    const REFUSALS: [&str; 6] =
        ["only Linux", "make a namespace", "not permitted", "Permission denied", "Read-only", "beside `lo`"];
    static OBSTACLE: LazyLock<Option<String>> = LazyLock::new(|| {
        let project = Project::with_reference_client(&[], "");
        let problems = project.run(&["--isolate", "--only", "client/pkce/s256"]).report().problems;
        problems.into_iter().find(|problem| problem.summary == UNSEALED).map(|problem| problem.details[0].clone())
    });
    let Some(why) = &*OBSTACLE else { return true };
    assert!(REFUSALS.iter().any(|refusal| why.contains(refusal)), "{why}");
    note(&format!("leaving out what needs --isolate: {why}"));
    false
}

/// The test harness would keep back what `eprintln!` prints.
fn note(text: &str) {
    let _ = writeln!(std::io::stderr(), "note: {text}");
}

#[test]
fn a_target_at_a_url_cannot_be_isolated() {
    let run = Project::new().run(&["--isolate", "--role", "mcp-server", "--url", "http://127.0.0.1:1/mcp"]);
    run.exits(2).says("--isolate is for a target that hopcheck launches");
}

#[test]
fn a_run_goes_as_it_does_outside_and_its_again_line_has_the_flag() {
    if can_isolate() {
        let arguments = ["--isolate", "--only", "tokens/audience/other-resource"];
        Project::with_reference(&[], "").run(&arguments).exits(0);
        Project::with_reference(&["tokens/audience"], "")
            .run(&arguments)
            .exits(1)
            .says("hopcheck run --isolate --only");
    }
}

#[test]
fn outside_it_the_ssrf_scenarios_are_skipped_for_want_of_the_flag() {
    let run = Project::with_reference_client(&[], "").run(&["--only", "client/ssrf"]).exits(3);
    assert!(run.report().results.iter().all(|result| result.verdict == Skipped && result.reason.contains("--isolate")));
}

#[test]
fn a_client_that_quits_at_a_public_server_passes_no_ssrf_scenario() {
    if can_isolate() {
        for (quits, verdict) in [("exit 1", Skipped), ("mkdir control-played || exit 1", Inconclusive)] {
            let script = format!(r#"case "$1" in *public.test*) {quits};; esac; exec "$0" reference mcp-client "$1""#);
            let project = Project::launching(&["sh", "-c", &script, HOPCHECK], "role = \"mcp-client\"");
            let only = "client/ssrf/discovery/token-private,client/ssrf/redirects/issuer-later";
            assert_eq!(project.run(&["--isolate", "--only", only]).exits(3).verdicts(|_| true), [verdict].into());
        }
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::fs;
    use std::os::unix::fs::MetadataExt;
    use std::process::Command;

    use super::*;

    /// What `script` prints as the target of a sealed run, which was itself told to use a proxy.
    fn inside(script: &str) -> String {
        let project = Project::launching(&["sh", "-c", &format!("({script}) >seen")], "");
        let mut command = project.command(&["run", "--isolate"]);
        command.envs(["HTTPS_PROXY", "http_proxy", "ALL_PROXY"].map(|name| (name, "http://proxy.test")));
        project.finished(command.output().unwrap()).exits(3);
        project.read("seen")
    }

    fn words(text: &str) -> Vec<&str> {
        text.split_whitespace().collect()
    }

    #[test]
    fn the_target_has_only_loopback_and_no_route() {
        if can_isolate() {
            let ours = fs::read_link("/proc/self/ns/net").unwrap();
            assert_ne!(inside("readlink /proc/self/ns/net").trim(), ours.to_str().unwrap());
            assert_eq!(words(&inside("tail -n +3 /proc/net/dev | cut -d: -f1")), ["lo"]);
            assert_eq!(inside("tail -n +2 /proc/net/route"), "");
        }
    }

    #[test]
    fn only_our_names_resolve_and_the_hosts_files_are_untouched() {
        if can_isolate() {
            let before = fs::read("/etc/hosts").unwrap();
            let seen = inside("getent hosts public.test private.test link-local.test other.test");
            let ours = "1.2.3.4 public.test 10.213.0.7 private.test 169.254.213.7 link-local.test";
            assert_eq!(words(&seen), words(ours));
            assert_eq!(inside("grep ^nameserver /etc/resolv.conf | grep -v 127.0.0.1"), "");
            assert_eq!(fs::read("/etc/hosts").unwrap(), before);
        }
    }

    #[test]
    fn the_target_keeps_its_ids_and_has_no_capability_or_proxy() {
        if can_isolate() {
            let ours = fs::metadata("/proc/self").unwrap();
            assert_eq!(words(&inside("id -u; id -g")), [ours.uid().to_string(), ours.gid().to_string()]);
            assert_eq!(words(&inside("grep ^Cap /proc/self/status | cut -f2")), ["0000000000000000"; 5]);
            assert_eq!(inside("env | grep proxy.test; echo \"$NO_PROXY\""), "*\n");
        }
    }

    #[test]
    fn a_signal_ends_the_run_and_leaves_no_file() {
        if can_isolate() {
            let project = Project::launching(&["sh", "-c", "kill -INT $PPID; exec sleep 600"], "start-timeout = 600");
            project.run(&["--isolate"]).exits(130);
        }
    }

    #[test]
    fn without_a_namespace_the_run_goes_on_and_says_why() {
        // The limit is that of a user namespace which exists only for this test.
        let forbid = "echo 0 >/proc/sys/user/max_user_namespaces && exec \"$@\"";
        let confined = || {
            let mut command = Command::new("unshare");
            command.args(["--map-root-user", "sh", "-c", forbid, "sh"]);
            command
        };
        let project = Project::with_reference_client(&[], "");
        let arguments = ["run", "--isolate", "--json", "report.json", "--only", "client/pkce/s256,client/ssrf"];
        let output = if !can_isolate() {
            project.command(&arguments).output()
        } else if confined().arg("true").status().is_ok_and(|status| status.success()) {
            confined().arg(HOPCHECK).args(arguments).current_dir(project.path("")).output()
        } else {
            return note("leaving out a test that needs `unshare`");
        };
        let run = project.finished(output.unwrap()).exits(3).says(UNSEALED);
        assert_eq!(run.verdicts(|result| result.reason.starts_with(UNSEALED)), [Skipped].into());
        assert_eq!(run.verdicts(|result| result.scenario.starts_with("client/ssrf")), [Skipped].into());
        assert!(run.verdicts(|_| true).contains(&Pass));
    }
}
