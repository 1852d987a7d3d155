//! The requirement catalog: what each specification demands, in which revision, and where it says so.

use std::sync::LazyLock;

use include_dir::File;
use indexmap::IndexMap;

use crate::check::EMBEDDED;
use crate::{Level, Revision};

/// One row of the catalog.
#[derive(Debug)]
pub struct Requirement {
    /// The name that checks and reports cite.
    pub id: &'static str,
    /// The table that it is in, such as `oauth`.
    pub table: &'static str,
    /// Whom it binds.
    pub role: &'static str,
    /// The rule, in one sentence.
    pub text: &'static str,
    /// The documents and sections that state it.
    pub source: &'static str,
    /// Where to read it.
    pub link: &'static str,
    levels: Vec<(Revision, Level)>,
    /// Its level for an implementation of its own RFC, whether or not MCP brings that RFC in.
    own_level: Option<Level>,
}

static CATALOG: LazyLock<IndexMap<&str, Requirement>> = LazyLock::new(|| {
    let tables = EMBEDDED.get_dir("catalog").into_iter().flat_map(|folder| folder.files());
    tables.flat_map(rows).map(|row| (row.id, row)).collect()
});

fn rows(file: &'static File<'static>) -> impl Iterator<Item = Requirement> {
    let table = file.path().file_stem().and_then(|name| name.to_str()).unwrap_or_default();
    let mut lines = file.contents_utf8().unwrap_or_default().lines();
    let columns: Vec<&str> = lines.next().unwrap_or_default().split('\t').collect();
    lines.map(move |line| {
        let cells: Vec<&str> = line.split('\t').collect();
        let cell = |name: &str| columns.iter().zip(&cells).find(|(column, _)| **column == name).map_or("", |c| *c.1);
        let level = |name: &str| match cell(name) {
            "MUST" => Some(Level::Must),
            "SHOULD" => Some(Level::Should),
            _ => None,
        };
        Requirement {
            id: cell("id"),
            table,
            role: cell("role"),
            text: cell("requirement"),
            source: cell("source"),
            link: cell("link"),
            levels: Revision::ALL.iter().filter_map(|&revision| Some((revision, level(revision.as_str())?))).collect(),
            own_level: level("own"),
        }
    })
}

impl Requirement {
    /// Every requirement.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        CATALOG.values()
    }

    /// The requirement with this id.
    pub fn find(id: &str) -> Option<&'static Self> {
        CATALOG.get(id)
    }

    /// The level that `revision` gives it, if any.
    pub fn level(&self, revision: Revision) -> Option<Level> {
        self.levels.iter().find(|(known, _)| *known == revision).map(|(_, level)| *level)
    }

    /// The RFCs that state it, such as `RFC 9068`.
    pub fn rfcs(&self) -> impl Iterator<Item = &'static str> {
        let citations = self.source.split("; ").filter(|citation| citation.starts_with("RFC "));
        citations.filter_map(|citation| citation.get(.."RFC 0000".len()))
    }

    /// How it binds a target that speaks `revision` and declares that it implements the RFCs in `implements`.
    pub fn standing(&self, revision: Revision, implements: &[String]) -> Option<Standing> {
        let by_revision = self.level(revision).map(|level| Standing { level, basis: self.span(revision, level) });
        let declared = self.rfcs().find(|rfc| implements.iter().any(|name| name == rfc));
        let by_rfc = declared.zip(self.own_level).map(|(rfc, level)| Standing { level, basis: rfc.to_owned() });
        by_rfc.into_iter().chain(by_revision).max_by_key(|standing| standing.level)
    }

    /// The revisions in which it has `level`, in words.
    pub fn span(&self, revision: Revision, level: Level) -> String {
        let same: Vec<Revision> = revision.siblings().filter(|&other| self.level(other) == Some(level)).collect();
        let protocol = revision.protocol();
        match same[..] {
            [first, .., last] if Some(last) == revision.siblings().last() => format!("{protocol} {first} and later"),
            [first, .., last] => format!("{protocol} {first} to {last}"),
            _ => format!("{protocol} {revision}"),
        }
    }
}

/// A level, and what sets it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Standing {
    /// How firmly the rule binds.
    pub level: Level,
    /// Such as `MCP 2025-06-18 and later`. Empty for hardening.
    pub basis: String,
}

impl Standing {
    /// That of a rule which nothing binds the target to.
    pub const HARDENING: Self = Self { level: Level::Hardening, basis: String::new() };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_whole_and_has_its_own_id() {
        let tables = EMBEDDED.get_dir("catalog").unwrap().files().map(|file| file.contents_utf8().unwrap());
        let mut count = 0;
        for table in tables {
            let width = table.lines().next().unwrap().split('\t').count();
            assert!(table.lines().all(|line| line.split('\t').count() == width));
            count += table.lines().count() - 1;
        }
        assert_eq!(Requirement::all().count(), count);
        assert!(Requirement::all().all(|row| row.link.starts_with("https://") && row.text.ends_with('.')));
    }

    #[test]
    fn the_revision_sets_the_level() {
        let audience = Requirement::find("srv-token-audience").unwrap();
        assert_eq!(audience.standing(Revision::Mcp20250326, &[]), None);
        let standing = audience.standing(Revision::Mcp20260728, &[]).unwrap();
        assert_eq!((standing.level, standing.basis.as_str()), (Level::Must, "MCP 2025-06-18 and later"));
    }

    #[test]
    fn an_optional_rfc_binds_only_those_who_declare_it() {
        let typ = Requirement::find("at-jwt-typ").unwrap();
        assert_eq!(typ.standing(Revision::Mcp20260728, &[]), None);
        let standing = typ.standing(Revision::Mcp20260728, &["RFC 9068".to_owned()]).unwrap();
        assert_eq!((standing.level, standing.basis.as_str()), (Level::Must, "RFC 9068"));
    }
}
