//! Server-sent events, read a chunk at a time.

use std::time::Duration;

/// One event.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Event {
    /// Its `event` field. Empty means `message`.
    pub name: String,
    /// Its `id` field.
    pub id: Option<String>,
    /// Its `data` fields, joined by newlines.
    pub data: String,
}

/// Turns the chunks of a stream into events. Lines may end in LF, CRLF or CR.
#[derive(Debug, Default)]
pub struct EventReader {
    line: Vec<u8>,
    after_cr: bool,
    event: Event,
    /// How long the stream has asked a client to wait before it reconnects.
    pub retry: Option<Duration>,
}

impl EventReader {
    /// The events that `chunk` completes.
    pub fn feed(&mut self, chunk: &[u8]) -> Vec<Event> {
        let mut events = Vec::new();
        for &byte in chunk {
            match byte {
                b'\n' if self.after_cr => {}
                b'\n' | b'\r' => events.extend(self.end_line()),
                _ => self.line.push(byte),
            }
            self.after_cr = byte == b'\r';
        }
        events
    }

    fn end_line(&mut self) -> Option<Event> {
        let line = std::mem::take(&mut self.line);
        let line = String::from_utf8_lossy(&line);
        if line.is_empty() {
            let mut event = std::mem::take(&mut self.event);
            let had_data = event.data.pop().is_some();
            return (had_data || event.id.is_some()).then_some(event);
        }
        let (field, value) = line.split_once(':').unwrap_or((&line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match field.trim_start_matches('\u{feff}') {
            "event" => value.clone_into(&mut self.event.name),
            "id" => self.event.id = Some(value.to_owned()),
            "data" => self.event.data.extend([value, "\n"]),
            "retry" => self.retry = value.parse().ok().map(Duration::from_millis).or(self.retry),
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn neither_line_endings_nor_chunking_change_the_events(ending in "\n|\r\n|\r", size in 1..80_usize) {
            let stream = ": ping\n\nid: 7\ndata:\n\nevent: endpoint\ndata: é\ndata:  b\n\ndata: cut";
            let stream = stream.replace('\n', &ending);
            let mut reader = EventReader::default();
            let events: Vec<Event> = stream.as_bytes().chunks(size).flat_map(|chunk| reader.feed(chunk)).collect();
            prop_assert_eq!(events, [
                Event { id: Some("7".into()), ..Event::default() },
                Event { name: "endpoint".into(), id: None, data: "é\n b".into() },
            ]);
        }
    }
}
