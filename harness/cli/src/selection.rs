//! Which scenarios a command is about.

use std::path::{Path, PathBuf};

use hopcheck_core::Role;
use hopcheck_core::check::{Check, Library, Scenario};
use walkdir::WalkDir;

use crate::{Error, files};

/// Where checks come from.
#[derive(clap::Args)]
pub struct Sources {
    /// Add the check files in DIR to the built-in ones
    #[arg(long = "scenarios", value_name = "DIR")]
    pub folders: Vec<PathBuf>,
}

/// Which of their scenarios are wanted.
#[derive(clap::Args, Default)]
pub struct Filter {
    /// Only this scenario, check or topic, such as tokens/audience
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    only: Vec<String>,
    /// Leave out this scenario, check or topic
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    skip: Vec<String>,
}

impl Sources {
    pub fn library(&self) -> Result<Library, Error> {
        let mut library = Library::built_in()?;
        for folder in &self.folders {
            add_folder(&mut library, folder)?;
        }
        Ok(library)
    }
}

fn add_folder(library: &mut Library, folder: &Path) -> Result<(), Error> {
    let is_visible =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let known = library.checks().count();
    for entry in
        WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_visible)
    {
        let entry = entry.map_err(|error| Error::Usage(error.to_string()))?;
        let path = entry.path();
        if entry.file_type().is_file()
            && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
        {
            let relative = path.strip_prefix(folder).unwrap_or(path).with_extension("");
            let id = relative.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
            files::load(path, |source| library.add(&id, source))?;
        }
    }
    if library.checks().count() == known {
        return Err(Error::Usage(format!(
            "{}: expected a folder that holds check files, ending in .toml",
            folder.display()
        )));
    }
    Ok(())
}

impl Filter {
    pub fn apply<'a>(
        &self,
        library: &'a Library,
        is_for: impl Fn(Role) -> bool,
    ) -> Result<Vec<(&'a Check, &'a Scenario)>, Error> {
        self.only.iter().chain(&self.skip).try_for_each(|pattern| library.validate(pattern)).map_err(Error::Usage)?;
        let matches =
            |patterns: &[String], scenario: &Scenario| patterns.iter().any(|pattern| scenario.is_under(pattern));
        let is_wanted = |(_, scenario): &(&Check, &Scenario)| {
            scenario.roles.iter().any(|role| is_for(*role))
                && (self.only.is_empty() || matches(&self.only, scenario))
                && !matches(&self.skip, scenario)
        };
        Ok(library.scenarios().filter(is_wanted).collect())
    }
}
