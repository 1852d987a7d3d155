//! No target file, check file or baseline makes its reader, or the report of its mistake, panic.

#![no_main]

use std::sync::LazyLock;

use hopcheck_core::baseline::Baseline;
use hopcheck_core::check::{Check, Library};
use hopcheck_core::source::Source;
use hopcheck_core::target::TargetFile;

static LIBRARY: LazyLock<Library> = LazyLock::new(|| Library::built_in().expect("the built-in checks are valid"));

libfuzzer_sys::fuzz_target!(|text: &str| {
    let source = Source { name: "file.toml", text };
    let errors =
        [TargetFile::parse(source).err(), Check::parse("id", source).err(), Baseline::parse(source, &LIBRARY).err()];
    for error in errors.into_iter().flatten() {
        assert!(error.to_string().starts_with("file.toml"));
    }
});
