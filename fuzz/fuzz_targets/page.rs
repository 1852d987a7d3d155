//! No page makes its reader panic, and nothing that is only encoded makes the readers of that panic.

#![no_main]

use hopcheck_core::wire::encoded::{edited, readings, rewritten};
use hopcheck_core::wire::page::{Page, is_marked};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(page) = Page::parse(text) {
        assert!(page.forms.iter().flat_map(|form| &form.fields).all(|field| !field.name.is_empty()));
        assert!(is_marked(text, "mark").is_ok());
    }
    assert_eq!(edited(text).chars().count(), text.chars().count());
    if readings(text).iter().all(|reading| !reading.contains("old")) && !text.contains("old") {
        assert_eq!(rewritten(text, "old", "new"), text);
    }
});
