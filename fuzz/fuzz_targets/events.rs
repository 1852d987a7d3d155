//! Where the chunks of a stream end never changes its events.

#![no_main]

use hopcheck_core::wire::events::EventReader;

libfuzzer_sys::fuzz_target!(|stream: &[u8]| {
    let mut reader = EventReader::default();
    let bytewise: Vec<_> = stream.chunks(1).flat_map(|byte| reader.feed(byte)).collect();
    assert_eq!(bytewise, EventReader::default().feed(stream));
});
