//! No `WWW-Authenticate` header makes the parser panic.

#![no_main]

use hopcheck_core::wire::challenge::Challenge;

libfuzzer_sys::fuzz_target!(|header: &str| {
    for challenge in Challenge::parse(header) {
        challenge.problem();
    }
});
