//! Check files: one explanation, and the scenarios that test it.

use include_dir::{Dir, File, include_dir};
use indexmap::IndexMap;
use serde::Deserialize;

use crate::catalog::{Requirement, Standing};
use crate::flow::{Flow, FlowTable, Overrides};
use crate::source::{FileError, Source, unknown};
use crate::target::TargetFile;
use crate::{Expect, Level, Revision, Role};

pub(crate) static EMBEDDED: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/scenarios");

/// One check file.
#[derive(Debug)]
pub struct Check {
    /// Its path without `.toml`, such as `tokens/audience`.
    pub id: String,
    /// What a sound target does.
    pub title: String,
    /// The roles that it applies to.
    pub roles: Vec<Role>,
    /// What goes wrong otherwise.
    pub why: String,
    /// What to change.
    pub fix: String,
    /// Published faults of this kind.
    pub advisories: Vec<String>,
    /// Its scenarios, in the file's order.
    pub scenarios: Vec<Scenario>,
}

/// One way of testing a check.
#[derive(Debug)]
pub struct Scenario {
    /// The check's id, a slash and the scenario's name.
    pub id: String,
    /// What a sound target does.
    pub title: String,
    /// What to change, after a miss.
    pub fix: String,
    /// Those of its check's roles that its flow can test.
    pub roles: Vec<Role>,
    /// The catalog rows that it tests.
    pub requirements: Vec<&'static Requirement>,
    /// What it asks of the target.
    pub expect: Expect,
    /// The highest level that it may have, where it goes beyond the letter of its requirements.
    pub ceiling: Option<Level>,
    /// The sequence, with its parameters.
    pub flow: Flow,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CheckFile {
    title: String,
    roles: Vec<Role>,
    requirements: Vec<String>,
    level: Option<Level>,
    why: String,
    fix: String,
    #[serde(default)]
    advisories: Vec<String>,
    scenarios: IndexMap<String, FlowTable>,
}

impl Check {
    /// Reads the check `id` from its file.
    pub fn parse(id: &str, source: Source<'_>) -> Result<Self, FileError> {
        let mut file: CheckFile = source.parse()?;
        if !id.split('/').all(is_name) {
            return Err(source.error_at(&[], format!("the file's path gives the id `{id}`, but {NAME_RULE}")));
        }
        for (key, empty) in [("roles", file.roles.is_empty()), ("scenarios", file.scenarios.is_empty())] {
            if empty {
                return Err(source.error_at(&[key], format!("`{key}` is empty")));
            }
        }
        let requirements = cited(&file.requirements).map_err(|message| source.error_at(&["requirements"], message))?;

        let mut scenarios = Vec::new();
        for (name, table) in std::mem::take(&mut file.scenarios) {
            let (flow, Overrides { title, fix, requirements: own, expect, level }) = table.split();
            let wrong = |key, message: String| source.error_at(&["scenarios", &name, flow.name(), key], message);
            if !is_name(&name) {
                return Err(source.error_at(&["scenarios", &name], NAME_RULE));
            }
            let roles = Vec::from_iter(file.roles.iter().copied().filter(|role| flow.suits(*role)));
            if roles.is_empty() {
                let message = format!("the flow `{}` cannot test the role `{}`", flow.name(), file.roles[0]);
                return Err(source.error_at(&["scenarios", &name, flow.name()], message));
            }
            let expect = flow.expectation(expect).map_err(|message| wrong("expect", message.to_owned()))?;
            let own = own.map(|ids| cited(&ids)).transpose().map_err(|message| wrong("requirements", message))?;
            scenarios.push(Scenario {
                id: format!("{id}/{name}"),
                title: title.unwrap_or_else(|| file.title.clone()),
                fix: fix.unwrap_or_else(|| file.fix.clone()),
                requirements: own.unwrap_or_else(|| requirements.clone()),
                roles,
                expect,
                ceiling: level.or(file.level),
                flow,
            });
        }
        if let Some(role) = file.roles.iter().find(|role| !scenarios.iter().any(|one| one.roles.contains(role))) {
            return Err(source.error_at(&["roles"], format!("none of the scenarios can test the role `{role}`")));
        }
        let CheckFile { title, roles, why, fix, advisories, .. } = file;
        Ok(Self { id: id.to_owned(), title, roles, why, fix, advisories, scenarios })
    }

    /// Whether it is one of the checks about delegation.
    pub fn is_delegation(&self) -> bool {
        self.scenarios.iter().any(|scenario| scenario.flow.is_delegation())
    }
}

pub(crate) const NAME_RULE: &str = "a name may hold only letters, digits, `-`, `_` and `.`";

pub(crate) fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
}

fn cited(ids: &[String]) -> Result<Vec<&'static Requirement>, String> {
    if ids.is_empty() {
        return Err("`requirements` is empty".to_owned());
    }
    let find =
        |id: &String| Requirement::find(id).ok_or_else(|| unknown("requirement", id, Requirement::all().map(|r| r.id)));
    ids.iter().map(find).collect()
}

impl Scenario {
    /// Its requirements, less those of the protocol that a target of this `role` does not speak.
    pub fn requirements_of(&self, role: Role) -> impl Iterator<Item = &'static Requirement> {
        let other = if role.is_a2a() { "mcp" } else { "a2a" };
        self.requirements.iter().copied().filter(move |row| row.table != other)
    }

    /// The strongest of its requirements for a target, or `None` if none of them binds that target.
    pub fn standing(&self, revision: Revision, target: &TargetFile) -> Option<Standing> {
        let binds = |row: &&&Requirement| row.role != Role::OauthProxy.as_str() || target.role == Role::OauthProxy;
        let rows = self.requirements.iter().filter(binds);
        // `max_by_key` keeps the last of equals, and the first requirement is the one to name.
        let standings = rows.rev().filter_map(|row| row.standing(revision, &target.implements));
        let strongest = standings.max_by_key(|standing| standing.level);
        match (self.ceiling, strongest) {
            (Some(Level::Hardening), _) => Some(Standing::HARDENING),
            (Some(ceiling), Some(Standing { level, basis })) => Some(Standing { level: level.min(ceiling), basis }),
            (_, strongest) => strongest,
        }
    }

    /// Whether a miss fails at any level: it hands over another party's data or authority, or belies the target file.
    pub fn gains(&self, target: &TargetFile) -> bool {
        self.flow.is_declared(target) || self.expect == Expect::Refuse && self.flow.gains()
    }

    /// Whether `pattern` is this scenario's id, its check's id or a folder above that.
    pub fn is_under(&self, pattern: &str) -> bool {
        let rest = self.id.strip_prefix(pattern.trim_end_matches('/'));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

/// The files under `folder`, however deep.
fn files(folder: &'static Dir<'static>) -> Vec<&'static File<'static>> {
    folder.files().chain(folder.dirs().flat_map(files)).collect()
}

/// The built-in checks, and any that the user adds.
#[derive(Debug)]
pub struct Library {
    checks: IndexMap<String, Check>,
}

impl Library {
    /// The checks that are embedded in the binary.
    pub fn built_in() -> Result<Self, FileError> {
        let mut library = Self { checks: IndexMap::new() };
        for file in files(&EMBEDDED) {
            let name = file.path().to_string_lossy().replace('\\', "/");
            if let (Some(id), Some(text)) = (name.strip_suffix(".toml"), file.contents_utf8()) {
                library.add(id, Source { name: &name, text })?;
            }
        }
        Ok(library)
    }

    /// Adds the check `id`. Ids are never shadowed, so that one id always means one thing.
    pub fn add(&mut self, id: &str, source: Source<'_>) -> Result<(), FileError> {
        let check = Check::parse(id, source)?;
        if self.checks.contains_key(id) {
            return Err(source.error_at(&[], format!("there is already a check `{id}`; rename or move this file")));
        }
        self.checks.insert(id.to_owned(), check);
        Ok(())
    }

    /// Every check.
    pub fn checks(&self) -> impl Iterator<Item = &Check> {
        self.checks.values()
    }

    /// Every scenario, with its check.
    pub fn scenarios(&self) -> impl Iterator<Item = (&Check, &Scenario)> {
        self.checks().flat_map(|check| check.scenarios.iter().map(move |scenario| (check, scenario)))
    }

    /// The scenario with this id.
    pub fn scenario(&self, id: &str) -> Option<&Scenario> {
        let (check, _) = id.rsplit_once('/')?;
        self.checks.get(check)?.scenarios.iter().find(|scenario| scenario.id == id)
    }

    /// Refuses a pattern that selects nothing, since that is a typing mistake.
    pub fn validate(&self, pattern: &str) -> Result<(), String> {
        if self.scenarios().any(|(_, scenario)| scenario.is_under(pattern)) {
            return Ok(());
        }
        let depth = pattern.trim_end_matches('/').matches('/').count();
        let prefixes = self.scenarios().map(|(_, scenario)| {
            scenario.id.match_indices('/').nth(depth).map_or(scenario.id.as_str(), |(end, _)| &scenario.id[..end])
        });
        Err(unknown("check or scenario", pattern, prefixes.collect::<indexmap::IndexSet<_>>()))
    }
}
