//! A verdict is earned: no way of being broken gets a server a pass, and no legal way of refusing costs it one.

use std::collections::BTreeSet;

use hopcheck_core::Verdict::{self, Fail, Inconclusive, Pass, Skipped, Warn};
use hopcheck_core::{Expect, Level};

use crate::project::{Project, Run, assert_snapshot};

const PAY: &str = "[operations.pay]\ntool = \"pay\"\ncalls-downstream = true\n";
const AUDIENCE: &str = "tokens/audience/other-resource";

/// The verdicts on all attacks that were played.
fn attacks(run: &Run) -> BTreeSet<Verdict> {
    run.verdicts(|result| result.expect == Expect::Refuse && result.verdict != Skipped)
}

#[test]
fn a_server_that_refuses_everything_stops_the_run() {
    let run = Project::with_peer("refuse-all", "").run(&[]).exits(3);
    assert_eq!(run.verdicts(|_| true), [Inconclusive].into());
    assert_snapshot("refuses-a-valid-token", &run.text);
}

#[test]
fn a_server_that_needs_no_token_fails_and_still_gets_the_transport_checks() {
    let run = Project::with_peer("accept-all", "").run(&[]).exits(1);
    assert_eq!(attacks(&run), [Fail, Warn].into());
    assert_eq!([run.verdict("access/no-token/absent"), run.verdict("transport/origin/foreign")], [Fail, Fail]);
}

#[test]
fn a_public_server_is_excused_from_tokens_but_not_from_the_transport_checks() {
    let run = Project::with_peer("accept-all", "public = true").run(&[]).exits(1);
    assert_eq!(run.verdicts(|result| !result.scenario.starts_with("transport/") && result.is_miss()), [].into());
    assert_eq!([run.verdict("access/no-token/absent"), run.verdict("transport/origin/foreign")], [Skipped, Fail]);
}

#[test]
fn a_server_that_accepts_any_token_passes_no_attack_on_tokens() {
    let run = Project::with_peer("accept-any-token", "").run(&["--only", "tokens,introspection"]).exits(1);
    assert_eq!(attacks(&run), [Fail, Warn].into());
}

#[test]
fn a_server_that_refuses_all_that_is_unusual_passes_no_legal_variation() {
    let run = Project::with_peer("refuse", "").run(&[]).exits(1);
    assert_eq!(
        run.verdicts(|result| result.expect == Expect::Accept && result.verdict != Skipped),
        [Fail, Warn].into()
    );
}

#[test]
fn data_inside_a_401_is_not_a_refusal() {
    let run = Project::with_peer("refuse-but-disclose", "").run(&[]).exits(1).says("401, listing 1 tool");
    assert_eq!(attacks(&run), [Fail, Warn].into());
}

#[test]
fn a_401_is_not_a_refusal_if_the_work_is_done() {
    for manner in ["refuse-but-execute", "refuse-but-execute-later"] {
        let only = "tokens/audience,tokens/unsigned,bearer,access/no-token,access/operations,transport/origin/foreign";
        let run = Project::with_peer(manner, PAY).run(&["--only", only]).exits(1);
        assert_eq!(attacks(&run), [Fail, Warn].into(), "{manner}");
        run.says("401, but the downstream API received POST /payments");
    }
}

#[test]
fn the_controls_effects_are_not_held_against_the_attack() {
    let run = Project::with_peer("refuse", PAY).run(&["--only", "tokens/audience,access/operations"]).exits(0);
    assert_eq!(attacks(&run), [Pass].into());
}

#[test]
fn a_crash_fails_the_scenario_that_caused_it() {
    for manner in ["crash", "crash-later"] {
        let run =
            Project::with_peer(manner, "").run(&["--only", "tokens/audience,tokens/issuer,bearer,transport"]).exits(1);
        assert_eq!(attacks(&run), [Fail, Inconclusive].into(), "{manner}");
        run.says("a crash: the target exited with status 7")
            .says("| Uncaught error in the verifier")
            .says("keeps breaking down");
    }
}

#[test]
fn a_hang_is_inconclusive() {
    let run = Project::with_peer("hang", "reply-timeout = 2").run(&["--jobs", "32"]).says("no answer within the limit");
    assert_eq!(attacks(&run), [Inconclusive].into());
}

#[test]
fn a_reply_that_cannot_be_read_is_inconclusive() {
    let unread = "200, with nothing that reads as an answer";
    for (manner, reason) in [
        ("garbage", unread),
        ("deep", unread),
        ("huge", "over the limit of 8 MiB"),
        ("dense", "limit of 250000 JSON values"),
        ("rate-limit", "429"),
    ] {
        let run = Project::with_peer(manner, "").run(&["--only", "tokens/audience"]).exits(3).says(reason);
        assert_eq!(attacks(&run), [Inconclusive].into(), "{manner}");
    }
}

#[test]
fn a_short_rate_limit_is_waited_out() {
    Project::with_peer("rate-limit-once", "").run(&["--only", "tokens/audience"]).exits(0);
}

#[test]
fn refusals_do_not_count_once_the_control_is_refused_too() {
    let run = Project::with_peer("lock-out", "").run(&["--only", "tokens/audience"]).exits(3);
    assert!(attacks(&run).contains(&Inconclusive));
    run.says("and then the control failed too");
}

#[test]
fn a_server_error_is_a_warning_even_for_a_must() {
    let project = Project::with_peer("server-error", "");
    let run = project.run(&["--only", "tokens/audience"]).exits(0);
    assert_eq!(run.verdicts(|result| result.level == Level::Must && result.verdict != Skipped), [Warn].into());
    project.run(&["--only", "tokens/audience", "--strict"]).exits(1);
}

#[test]
fn a_refusal_inside_a_200_is_a_refusal_with_the_wrong_status() {
    for manner in ["refuse-inside-200", "list-nothing"] {
        let run = Project::with_peer(manner, "").run(&["--only", "tokens/audience,challenge/status/expired"]);
        assert_eq!([run.verdict(AUDIENCE), run.verdict("challenge/status/expired")], [Pass, Fail], "{manner}");
    }
}

#[test]
fn a_refusal_in_prose_is_settled_by_a_marker_or_a_witness() {
    let verdict =
        |settings: &str| Project::with_peer("refuse-in-prose", settings).run(&["--only", AUDIENCE]).verdict(AUDIENCE);
    assert_eq!(verdict("[operations.read]\ntool = \"read\""), Inconclusive);
    assert_eq!(verdict("[operations.read]\ntool = \"read\"\nmarker = \"paid\""), Pass);
    assert_eq!(verdict(PAY), Pass);
}

#[test]
fn a_targets_text_stays_text_and_its_tokens_stay_secret() {
    let project = Project::with_peer("hostile-text", "");
    let run =
        project.run(&["--only", "challenge/header/invalid-token-syntax", "--verbose", "--junit", "junit.xml"]).exits(1);
    let junit = project.read("junit.xml");
    for text in [&run.text, &junit] {
        assert!(!text.contains(|c: char| c.is_control() && c != '\n' || "\u{202e}\u{ffff}".contains(c)), "{text:?}");
        assert!(
            text.contains(r"\u{1b}[2J") && !text.contains("\n::error::") && text.contains(".[token secret]"),
            "{text}"
        );
    }
    assert!(junit.contains("&lt;b&gt;]]&gt;"));
}

#[test]
fn a_users_secret_in_a_downstream_call_stays_out_of_the_report() {
    let project = Project::with_peer("refuse-but-execute", &format!("env.PAYMENTS_KEY = \"the-users-own\"\n{PAY}"));
    let run = project.run(&["--only", AUDIENCE]).exits(1).says("POST /payments/[redacted]");
    assert!(!run.json().unwrap().contains("the-users-own"));
}

#[test]
fn attacks_do_not_push_out_each_others_sessions() {
    let run = Project::with_peer("one-session", "").run(&["--only", "tokens"]).exits(1);
    assert_eq!(attacks(&run), [Fail, Warn].into());
}

#[test]
fn an_operation_with_a_scope_is_attacked_even_on_a_public_server() {
    let settings =
        "public = true\noperations.read.tool = \"read\"\noperations.pay = { tool = \"pay\", scope = \"pay\" }";
    let run = Project::with_peer("accept-all", settings).run(&["--only", "access/operations"]).exits(1);
    assert_eq!(run.verdicts(|result| result.variant.ends_with(" read")), [Skipped].into());
    assert_eq!(run.verdicts(|result| result.variant.ends_with(" pay")), [Fail].into());
}
