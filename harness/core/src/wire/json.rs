//! The size of a JSON text, told without building it.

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
