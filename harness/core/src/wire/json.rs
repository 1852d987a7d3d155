//! The size of a JSON text, told without building it.

use serde_json::Value;

/// A tree of more values than this would take far more room than its text.
const MOST_VALUES: usize = 10_000;

/// `text` as JSON, or `null` if it is not JSON or has too many values to build.
pub fn modest(text: &str) -> Value {
    let text = Some(text).filter(|text| count_values(text.as_bytes()) <= MOST_VALUES);
    text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

/// At least as many as the values in `text`, if it is JSON.
pub fn count_values(text: &[u8]) -> usize {
    let (mut count, mut in_string) = (1, false);
    let mut bytes = text.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => in_string = !in_string,
            b'[' | b'{' | b',' if !in_string => count += 1,
            _ => {}
        }
    }
    count
}

#[cfg(test)]
mod tests {
    #[test]
    fn punctuation_in_strings_does_not_count() {
        assert_eq!(super::count_values(br#"{"a": [1, "\",[{\\"], "b": null}"#), 5);
    }
}
