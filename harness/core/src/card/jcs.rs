//! Writes JSON in the form of RFC 8785.
//!
//! That form is serde_json's, but for the order of members and the spelling of numbers. `serde_json_canonicalizer` is
//! asked only for the numbers: on a whole card it takes as long as checking the signature does.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;

/// `json` in canonical form. Its objects must be serialized through [`object`].
pub(super) fn write(json: &impl Serialize) -> String {
    let mut bytes = Vec::new();
    let written = json.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, Doubles));
    written.ok().and_then(|()| String::from_utf8(bytes).ok()).expect("JSON values can be written, and as UTF-8")
}

/// Serializes `members` in the order of their names in UTF-16 (RFC 8785 section 3.2.3).
pub(super) fn object<'a, S: Serializer>(
    serializer: S,
    members: impl Iterator<Item = (&'a String, impl Serialize)>,
) -> Result<S::Ok, S::Error> {
    let mut members: Vec<_> = members.collect();
    members.sort_unstable_by(|(one, _), (other, _)| one.encode_utf16().cmp(other.encode_utf16()));
    serializer.collect_map(members)
}

/// Spells every number as ECMAScript does (RFC 8785 section 3.2.2.3).
struct Doubles;

impl Formatter for Doubles {
    fn write_f64<W: Write + ?Sized>(&mut self, writer: &mut W, number: f64) -> io::Result<()> {
        writer.write_all(&serde_json_canonicalizer::to_vec(&number)?)
    }

    fn write_i64<W: Write + ?Sized>(&mut self, writer: &mut W, number: i64) -> io::Result<()> {
        self.write_f64(writer, number as f64)
    }

    fn write_u64<W: Write + ?Sized>(&mut self, writer: &mut W, number: u64) -> io::Result<()> {
        self.write_f64(writer, number as f64)
    }
}
