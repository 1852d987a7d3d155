//! JUnit XML, with a suite for each topic and a case for each scenario and variant.

use std::time::Duration;

use hopcheck_core::Verdict;
use hopcheck_core::report::{Baselined, Report, ScenarioResult};
use indexmap::IndexMap;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use crate::text::{plain, quoted, transcript};

/// The report as JUnit XML. A case fails exactly when its result fails the run.
pub fn render(report: &Report, strict: bool) -> String {
    let mut suites: IndexMap<&str, TestSuite> = IndexMap::new();
    for problem in &report.problems {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message(plain(&problem.summary)).set_description(quoted("", &problem.details.join("\n")));
        let mut case = TestCase::new("the target can be tested", status);
        case.set_classname("run").set_system_out(quoted("", &problem.output));
        suites.entry("run").or_insert_with(|| TestSuite::new("run")).add_test_case(case);
    }
    for result in &report.results {
        let topic = result.scenario.split('/').next().unwrap_or_default();
        suites.entry(topic).or_insert_with(|| TestSuite::new(topic)).add_test_case(case(result, strict));
    }
    let mut document = quick_junit::Report::new(format!("hopcheck {}", report.subject()));
    document.set_time(Duration::from_millis(report.milliseconds)).add_test_suites(suites.into_values());
    document.to_string().expect("writing XML to a string cannot fail")
}

fn case(result: &ScenarioResult, strict: bool) -> TestCase {
    let message = plain(&match &result.baseline {
        Some(Baselined::Stale) => "This passes now, so remove it from the baseline.".to_owned(),
        Some(Baselined::Accepted { reason }) => format!("Accepted in the baseline: {reason}"),
        None if result.verdict == Verdict::Skipped => result.reason.clone(),
        None => format!("{}. Got {}", result.title, result.reason),
    });
    let mut status = match result.verdict {
        _ if result.fails_run(strict) => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Verdict::Inconclusive => TestCaseStatus::non_success(NonSuccessKind::Error),
        Verdict::Skipped => TestCaseStatus::skipped(),
        _ if result.baseline.is_some() => TestCaseStatus::skipped(),
        _ => TestCaseStatus::success(),
    };
    status.set_message(message.as_str()).set_type(result.verdict.as_str());

    let mut case = TestCase::new(format!("{} [{}]", result.scenario, result.variant), status);
    case.set_classname(result.check().replace('/', "."));
    if let Some(detail) = result.detail.as_ref().filter(|_| result.is_miss() || result.verdict == Verdict::Inconclusive)
    {
        let story =
            [("sent", &detail.sent), ("expected", &detail.expected), ("got", &result.reason), ("fix", &detail.fix)];
        let told = story
            .iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(label, text)| format!("{label}: {}\n", plain(text)));
        let story = format!("{}: {}\n{}", result.verdict, plain(&result.title), told.collect::<String>());
        case.status.set_description(story.as_str());
        case.set_system_out(story + &transcript("", &detail.transcript) + &quoted("| ", &detail.output));
    }
    case
}
