//! Reads the TOML files that users write, and points at the line when one is wrong.

use std::fmt;
use std::ops::Range;

use serde::de::DeserializeOwned;

/// The text of a file, and the name to call it by.
#[derive(Debug, Clone, Copy)]
pub struct Source<'a> {
    /// The path as the user would write it.
    pub name: &'a str,
    /// The whole file.
    pub text: &'a str,
}

/// What is wrong with a file, and where.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct FileError {
    name: String,
    place: Option<Place>,
    message: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Place {
    line: usize,
    text: String,
    column: usize,
    width: usize,
}

impl Source<'_> {
    pub(crate) fn parse<T: DeserializeOwned>(&self) -> Result<T, FileError> {
        toml::from_str(self.text).map_err(|error| {
            let is_quoted =
                error.span().and_then(|span| self.text.get(span)).is_some_and(|text| text.starts_with(['"', '\'']));
            self.error(error.span(), &reword(error.message(), if is_quoted { "value" } else { "key" }))
        })
    }

    /// An error at the key that `path` leads to, or at as much of the path as the file has.
    pub(crate) fn error_at(&self, path: &[&str], message: impl AsRef<str>) -> FileError {
        let document = toml_edit::Document::parse(self.text).ok();
        let mut item = document.as_ref().map(toml_edit::Document::as_item);
        let mut span = None;
        for name in path {
            let entry = item.and_then(toml_edit::Item::as_table_like).and_then(|table| table.get_key_value(name));
            span = entry.and_then(|(key, _)| key.span()).or(span);
            item = entry.map(|(_, value)| value);
        }
        self.error(span, message.as_ref())
    }

    fn error(&self, span: Option<Range<usize>>, message: &str) -> FileError {
        let place = span.and_then(|span| {
            let before = self.text.get(..span.start)?;
            let start = before.rfind('\n').map_or(0, |newline| newline + 1);
            let marked = self.text.get(span)?.lines().next().unwrap_or_default();
            Some(Place {
                line: before.matches('\n').count() + 1,
                text: self.text[start..].lines().next().unwrap_or_default().replace('\t', " "),
                column: before[start..].chars().count(),
                width: marked.chars().count().max(1),
            })
        });
        FileError { name: self.name.to_owned(), place, message: message.to_owned() }
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, place, message } = self;
        let Some(Place { line, text, column, width }) = place else {
            return write!(f, "{name}: {message}");
        };
        let gutter = " ".repeat(line.to_string().len());
        writeln!(f, "{name}:{line}:{}: {message}", column + 1)?;
        writeln!(f, "  {line} | {text}")?;
        write!(f, "  {gutter} | {}{}", " ".repeat(*column), "^".repeat(*width))
    }
}

/// Puts serde's complaint in TOML's terms, and replaces its list of choices by the nearest one.
/// A variant is a key where it selects a table, as a flow or a deviation does, so the caller gives the `noun`.
fn reword(message: &str, noun: &str) -> String {
    for (prefix, noun) in [("unknown field `", "key"), ("unknown variant `", noun)] {
        if let Some((word, rest)) = message.strip_prefix(prefix).and_then(|rest| rest.split_once("`, ")) {
            let choices: Vec<&str> = rest.split('`').skip(1).step_by(2).collect();
            return unknown(noun, word, choices);
        }
    }
    if message.starts_with("wanted exactly 1 element") {
        return "expected exactly one key here".to_owned();
    }
    message
        .replace("missing field", "missing key")
        .replace("expected a sequence", "expected an array, such as [\"a\", \"b\"]")
        .replace("expected a map", "expected a table")
}

/// Says that `word` is no known `noun`, with the nearest choice or, when they are few, all of them.
pub fn unknown<'a>(noun: &str, word: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    const LIKENESS: f64 = 0.6;
    const FEW: usize = 48;
    let choices: Vec<&str> = choices.into_iter().collect();
    let typed = word.to_lowercase();
    let likeness = |choice: &str| {
        let choice = choice.to_lowercase();
        let contained = typed.len() > 2 && choice.len() > 2 && (choice.contains(&typed) || typed.contains(&choice));
        // Many words end alike, and few slips are in the first letter.
        let start = if typed.chars().next() == choice.chars().next() { 0.0 } else { -0.15 };
        strsim::normalized_damerau_levenshtein(&typed, &choice) + if contained { 0.4 } else { start }
    };
    let nearest = choices.iter().map(|choice| (likeness(choice), choice)).max_by(|a, b| a.0.total_cmp(&b.0));
    let hint = match nearest {
        Some((likeness, choice)) if likeness >= LIKENESS => format!("; did you mean `{choice}`?"),
        Some(_) if choices.len() <= FEW => format!("; expected one of `{}`", choices.join("`, `")),
        _ => String::new(),
    };
    format!("unknown {noun} `{word}`{hint}")
}

/// Declares an enum whose variants are spelled the same in files, in reports and on the command line.
macro_rules! keywords {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $word:literal,)+ }) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        $(#[$meta])*
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] $variant,)+
        }

        impl $name {
            /// Every value, in order.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// How the value is spelled.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(word: &str) -> Result<Self, String> {
                let found = Self::ALL.iter().copied().find(|value| value.as_str() == word);
                found.ok_or_else(|| $crate::source::unknown("value", word, [$($word),+]))
            }
        }
    };
}
pub(crate) use keywords;
