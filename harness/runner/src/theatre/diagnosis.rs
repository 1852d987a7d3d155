//! What to tell the author of a client that gets through no honest world.

use hopcheck_core::visit::Ending;

use crate::target::Diagnosis;

/// How many of the last requests a diagnosis shows.
const SHOWN: usize = 8;

/// What the driver has to do, if it went wrong before the protocol came into it. `is_silent` is for no request.
pub(crate) fn contract_advice(ending: &Ending, is_silent: bool, is_resident: bool) -> Option<&'static str> {
    match (ending, is_silent, is_resident) {
        (Ending::Lost(_), _, true) => Some(
            "A resident driver answers each line with {\"id\": ID, \"ok\": true or false}, flushes that, and logs to standard error only.",
        ),
        (_, true, true) => Some("It must connect to the `url` in each line."),
        (_, true, false) => Some("It must connect to the URL that it is given as its last argument."),
        (_, false, _) => None,
    }
}

/// A diagnosis that ends with the last of `requests`.
pub(crate) fn with_last_requests(
    summary: String,
    advice: &str,
    requests: impl ExactSizeIterator<Item = String>,
) -> Diagnosis {
    let count = requests.len();
    let heading = (count > 0).then(|| "Its last requests:".to_owned());
    let shown = requests.skip(count.saturating_sub(SHOWN)).map(|account| format!("  {account}"));
    Diagnosis { summary, details: [advice.to_owned()].into_iter().chain(heading).chain(shown).collect() }
}
