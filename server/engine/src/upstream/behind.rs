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
    /// The Rust that ports it, going by aliases and names.
    pub rust: Vec<Porting>,
}

/// An item of the crate that ports a definition of the C.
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

/// Each of `differences` with what ports it in the crate `rust`.
pub(crate) fn with_rust(differences: Vec<Difference>, rust: &Files) -> Vec<Behind> {
    let sources = rust.iter().filter(|(file, _)| file.ends_with(".rs"));
    let all: Vec<Candidate> = sources.flat_map(|(file, text)| candidates(file, text)).collect();
    let behind = |difference: Difference| {
        let mut ports: Vec<_> =
            all.iter().filter(|it| it.aliases.contains(&difference.name)).collect();
        let spelling = one_spelling(&difference.name);
        let is_namesake = |it: &&Candidate| {
            it.is_function == difference.is_function
                && it.aliases.is_empty()
                && it.spellings.contains(&spelling)
                // A library's export is a namesake in `capi/`, beside the core's function.
                && (ports.is_empty() || Path::new(&it.porting.file).starts_with(CAPI))
        };
        let is_far = |it: &&Candidate| !in_like_files(&difference.file, &it.porting.file);
        let namesake = all.iter().filter(is_namesake).min_by_key(is_far);
        ports.extend(namesake);
        Behind { difference, rust: ports.into_iter().map(|it| it.porting.clone()).collect() }
    };
    differences.into_iter().map(behind).collect()
}

/// An item of the crate, and the names that its C may have.
struct Candidate {
    porting: Porting,
    is_function: bool,
    aliases: Vec<String>,
    spellings: Vec<String>,
}

fn candidates(file: &str, text: &[u8]) -> Vec<Candidate> {
    let (items, functions) = ferry_syntax::rust::items_and_functions(&decode(text));
    let candidate = |name: &str, line, is_function, aliases| Candidate {
        porting: Porting { name: name.to_owned(), file: file.to_owned(), line },
        is_function,
        aliases,
        spellings: name_guesses(name).collect(),
    };
    let mut found = Vec::new();
    for function in functions {
        found.push(candidate(
            &function.qualified_name(),
            function.first_line,
            true,
            function.aliases,
        ));
    }
    for item in items {
        if let Some(("const" | "static" | "struct" | "enum" | "type", name)) =
            item.title.split_once(' ')
        {
            found.push(candidate(name, item.lines.start as u32 + 1, false, Vec::new()));
        }
    }
    found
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rust_is_found_by_its_alias_or_else_by_its_name() {
        let core = "const MAX_SIZE: u8 = 1;\n#[doc(alias = \"gif_open\")]\nfn open() {}\nfn gif_open() {}\n";
        let files = [("src/lib.rs", core), ("capi/src/lib.rs", "fn gif_open() {}")];
        let rust = Files::from(files.map(|(path, text)| (path.to_owned(), text.into())));
        let places = |name: &str, is_function| -> Vec<String> {
            let (name, file) = (name.to_owned(), "gif.c".to_owned());
            let difference = Difference { name, is_function, change: Fate::Changed, file, line: 1 };
            let found = with_rust(vec![difference], &rust).remove(0).rust;
            found.iter().map(|it| format!("{}:{}", it.file, it.line)).collect()
        };
        assert_eq!(places("gif_open", true), ["src/lib.rs:3", "capi/src/lib.rs:1"]);
        assert_eq!(places("MAX_SIZE", false), ["src/lib.rs:1"]);
        assert_eq!(places("max_size", true), [""; 0]);
    }
}
