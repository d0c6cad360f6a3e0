//! Where the Rust is behind the C. This takes no build and no recording.

use std::path::Path;
use std::{fmt, fs};

use ferry_boundary::CAPI;
use ferry_model::config::decode;
use ferry_model::gate::Finding;
use ferry_model::state::State;
use ferry_model::text::list;
use ferry_model::upstream::{Difference, Fate};
use ferry_model::{Files, Result};
use ferry_syntax::c::{self, Change};
use serde::Serialize;

use crate::evidence::{in_like_files, name_guesses, one_spelling};
use crate::project::Project;

/// A definition of the C that has changed since it was ported.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Behind {
    /// The definition.
    #[serde(flatten)]
    pub difference: Difference,
    /// The Rust functions that port it, going by their aliases and their names.
    pub rust: Vec<Porting>,
}

/// A Rust function that ports a C function.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Porting {
    /// Its name; `Type::name` for a method.
    pub name: String,
    /// Its file, from the crate's root.
    pub file: String,
    /// Its line, counted from 1.
    pub line: u32,
}

impl Behind {
    /// The definition as a reason for `ferry check` to fail.
    pub(crate) fn finding(&self) -> Finding {
        let Difference { name, change, file, line, .. } = &self.difference;
        let message = format!("the Rust is behind: the C's {name} was {change} at {file}:{line}");
        let finding = Finding::new("behind", message);
        match self.rust.first() {
            Some(rust) => finding.at(&rust.file, rust.line),
            None => finding,
        }
    }
}

impl fmt::Display for Behind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Difference { name, change, file, line, .. } = &self.difference;
        write!(f, "{file}:{line}: {name} was {change}")?;
        if !self.rust.is_empty() {
            let place = |it: &Porting| format!("{} at rust/{}:{}", it.name, it.file, it.line);
            write!(f, "; its Rust is {}", list(self.rust.iter().map(place), 3))?;
        }
        Ok(())
    }
}

/// What the C on disk has changed since the Rust in `rust/` was accepted, with that Rust.
pub(crate) fn all(project: &Project, state: &State) -> Result<Vec<Behind>> {
    let differences = differences(project, state)?;
    if differences.is_empty() {
        return Ok(Vec::new());
    }
    Ok(with_rust(differences, &project.rust_files()?))
}

/// The same without the Rust. There are none until the port is complete.
pub(crate) fn differences(project: &Project, state: &State) -> Result<Vec<Difference>> {
    let root = &project.paths.root;
    let Some(ported) = state.ported().and_then(|level| level.reduction.as_ref()) else {
        return Ok(Vec::new());
    };
    let mut old = project.repo.read(&ported.c)?;
    let recorded = state.basis.as_ref().filter(|basis| basis.c != ported.c);
    let recorded = recorded.map(|basis| project.repo.read(&basis.c)).transpose()?;
    let read = |path: &String| Some((path.clone(), fs::read(root.join(path)).ok()?));
    let known = old.keys().chain(recorded.iter().flat_map(Files::keys));
    let new: Files = known.filter_map(read).collect();
    if new == old {
        return Ok(Vec::new());
    }
    super::overlook_local_files(project, &mut old, &new);
    let mut changes = c::changes(&old, &new);

    // Only a build tells which new files count, but what seems to be gone may have moved to one.
    if changes.iter().any(|change| change.new.is_none()) {
        let mut wider = new.clone();
        wider.extend(ferry_oracle::c_files(root)?.iter().filter_map(read));
        changes = c::changes(&old, &wider);
        let is_known = |it: &Change| it.new.as_ref().is_some_and(|at| new.contains_key(&at.file));
        changes.retain(|change| change.old.is_some() || is_known(change));
    }
    Ok(changes.iter().map(difference).collect())
}

/// Each of `differences` with the functions of the crate that port it.
pub(crate) fn with_rust(differences: Vec<Difference>, rust: &Files) -> Vec<Behind> {
    let mut functions = Vec::new();
    for (file, text) in rust.iter().filter(|(file, _)| file.ends_with(".rs")) {
        let own = ferry_syntax::rust::functions(&decode(text)).into_iter();
        functions.extend(own.map(|function| {
            let name = function.qualified_name();
            let guesses: Vec<String> = name_guesses(&name).collect();
            let porting = Porting { name, file: file.clone(), line: function.first_line };
            (porting, function.aliases, guesses)
        }));
    }
    let behind = |difference: Difference| {
        let spelling = one_spelling(&difference.name);
        let declared =
            functions.iter().filter(|(_, aliases, _)| aliases.contains(&difference.name));
        let mut rust: Vec<Porting> = declared.map(|(porting, ..)| porting.clone()).collect();
        // A library's export is a namesake in `capi/`, and the core has the function behind it.
        if difference.is_function {
            let namesakes = functions
                .iter()
                .filter(|(_, aliases, guesses)| aliases.is_empty() && guesses.contains(&spelling));
            let namesakes =
                namesakes.filter(|it| rust.is_empty() || Path::new(&it.0.file).starts_with(CAPI));
            let nearest = namesakes.min_by_key(|it| !in_like_files(&difference.file, &it.0.file));
            rust.extend(nearest.map(|(porting, ..)| porting.clone()));
        }
        Behind { difference, rust }
    };
    differences.into_iter().map(behind).collect()
}

pub(super) fn difference(change: &Change) -> Difference {
    let (fate, site) = match (&change.old, &change.new) {
        (None, site) => (Fate::Added, site),
        (site, None) => (Fate::Removed, site),
        (_, site) => (Fate::Changed, site),
    };
    Difference {
        name: change.names[0].clone(),
        is_function: change.is_function,
        change: fate,
        file: site.as_ref().map(|site| site.file.clone()).unwrap_or_default(),
        line: site.as_ref().map_or(1, |site| site.line),
    }
}
