//! Rules about identifiers that were issued one after another.

use std::collections::BTreeSet;

use super::{Ruled, skipped};
use crate::Ruling;
use crate::flow::inspection::Identifiers;

/// Counters and clocks stay well below this, and any sound generator well above it.
const ENOUGH_BITS: f64 = 48.0;

pub(super) fn judge(rule: Identifiers, samples: &[String]) -> (&'static str, Ruled) {
    match rule {
        Identifiers::Unpredictable => ("identifiers that differ in at least 48 bits", unpredictable(samples)),
        Identifiers::VisibleAscii => {
            let odd = samples.iter().find(|sample| !sample.bytes().all(|byte| byte.is_ascii_graphic()));
            let seen =
                odd.map_or_else(|| "visible ASCII only".to_owned(), |sample| format!("the identifier {sample:?}"));
            ("only the characters from ! to ~", Ok(Ruling::whether(odd.is_none(), seen)))
        }
    }
}

fn unpredictable(samples: &[String]) -> Ruled {
    let [first, second, ..] = samples else { return Err(skipped("the server issued fewer than two identifiers")) };
    let bits = varying_bits(samples);
    Ok(if bits >= ENOUGH_BITS {
        Ruling::Held(format!("{} identifiers that differ in about {bits:.0} bits", samples.len()))
    } else {
        Ruling::Broken(format!("identifiers that differ in at most {bits:.0} bits, such as {first} and {second}"))
    })
}

/// A generous estimate of how much the samples differ. It can show that they are weak, never that they are strong.
fn varying_bits(samples: &[String]) -> f64 {
    let longest = samples.iter().map(String::len).max().unwrap_or_default();
    // A counter that gains a digit shifts all that follows it, so the samples are lined up at both ends.
    let estimate = |byte_at: &dyn Fn(&[u8], usize) -> Option<u8>| {
        let columns = (0..longest).map(|at| samples.iter().map(|s| byte_at(s.as_bytes(), at)).collect::<BTreeSet<_>>());
        let varying: Vec<_> = columns.filter(|column| column.len() > 1).collect();
        let alphabet: BTreeSet<_> = varying.iter().flatten().collect();
        varying.len() as f64 * (alphabet.len().max(1) as f64).log2()
    };
    let from_start = estimate(&|sample, at| sample.get(at).copied());
    let from_end = estimate(&|sample, at| sample.iter().rev().nth(at).copied());
    from_start.min(from_end)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ledger::unique;

    fn holds(make: impl Fn(u64) -> String) -> bool {
        matches!(unpredictable(&(5..13).map(make).collect::<Vec<_>>()), Ok(Ruling::Held(_)))
    }

    #[test]
    fn counters_and_clocks_are_predictable() {
        assert!(!holds(|n| format!("session-{n}-of-a-server-with-a-rather-long-name")));
        assert!(!holds(|n| (1_798_891_200_000_000_000 + n * 1_234_567).to_string()));
        assert!(!holds(|n| format!("{:08x}-e8b1-11f0-8000-0242ac110002", 0x1000_0000 + n * 31_337)));
        assert!(!holds(|_| "constant-but-long-0123456789abcdef".to_owned()));
    }

    #[test]
    fn sixty_four_random_bits_are_enough() {
        let hex = |text: String| text.bytes().take(16).map(|byte| format!("{:x}", byte % 16)).collect::<String>();
        assert!(holds(|_| format!("/messages?session={}", hex(unique()))));
    }
}
