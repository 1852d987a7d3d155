//! Text from a target, made safe to show.

use std::fmt::Write;

use hopcheck_core::transcript::{Exchange, Headers};

/// `text` on one line, with whatever could move the cursor, reorder the line or break XML written as an escape.
pub fn plain(text: &str) -> String {
    let is_unsafe = |c: char| {
        c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe
}

/// Each line of `text` after `margin`. The margin keeps a target from starting a line that CI would obey.
pub(crate) fn quoted(margin: &str, text: &str) -> String {
    text.lines()
        .map(|line| format!("{margin}{}", plain(&line.replace('\t', "    "))).trim_end().to_owned() + "\n")
        .collect()
}

/// The wire exchanges, in the manner of `curl --verbose`.
pub(crate) fn transcript(indent: &str, exchanges: &[Exchange]) -> String {
    let message = |arrow: char, first: &str, headers: &Headers, body: &str| {
        let margin = format!("{indent}{arrow} ");
        let head = headers.0.iter().map(|(name, value)| format!("{margin}{}\n", plain(&format!("{name}: {value}"))));
        format!("{margin}{}\n{}{}", plain(first), head.collect::<String>(), quoted(&margin, body.trim()))
    };
    let mut text = String::new();
    for Exchange { from, to, purpose, request, response, fault, .. } in exchanges {
        let _ = writeln!(text, "{indent}* {from} to {to} ({purpose})");
        text += &message('>', &format!("{} {}", request.method, request.url), &request.headers, &request.body);
        text.extend(
            response
                .iter()
                .map(|response| message('<', &response.status.to_string(), &response.headers, &response.body)),
        );
        text.extend(fault.iter().map(|fault| format!("{indent}! {}\n", plain(fault))));
    }
    text
}
