//! Which Rust function ports which C function, in the files as an editor has them now.
//!
//! An alias says so. Otherwise the evidence does, and for a function that it does not know yet, the
//! name has to do.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use ferry_boundary::{CAPI, VARIADIC_SUFFIX};
use ferry_model::LevelId;
use ferry_syntax::rust::is_unfinished;

use super::{LevelCrate, Place, Program, RustFunction, Snapshot, Source, Spot};
use crate::evidence::{Port, in_like_files, name_guesses, one_spelling};

/// The Rust function that ports a C function.
#[derive(Debug, Clone)]
pub struct Counterpart {
    /// Its name.
    pub name: String,
    /// The line of its name.
    pub spot: Spot,
    /// How many lines it has from there on.
    pub height: usize,
}

/// A C function that a Rust function ports.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Original<'a> {
    /// Its file.
    pub file: &'a str,
    /// Its name.
    pub name: &'a str,
    /// The level at which it arrives.
    pub level: Option<LevelId>,
    /// How many lines it has.
    pub height: usize,
    /// One of the two is only a part of the other.
    pub is_part: bool,
    line: usize,
}

/// The names of both sides, ready to be looked up.
pub struct Counterparts<'a> {
    program: &'a Program,
    /// The C functions, by their names in one spelling.
    c: HashMap<String, Vec<Original<'a>>>,
    /// What the evidence says, by the file and name of the Rust function.
    measured: HashMap<(&'a str, &'a str), Vec<&'a Port>>,
    /// The Rust functions, by the file and name of the C, each with how unsure the pair is.
    rust: HashMap<(&'a str, &'a str), Vec<(usize, Counterpart)>>,
    /// The functions of a library's `capi/` by the names of their exports, and whether each is ported.
    exports: HashMap<String, (Counterpart, bool)>,
    /// The C files that have been read.
    read: RefCell<HashMap<&'a str, Option<Arc<Source>>>>,
}

impl Snapshot {
    /// The counterparts in `rust/`, and of what has not landed yet, in the level that brings it.
    pub fn counterparts(&self) -> Counterparts<'_> {
        let mut names = Counterparts::new(self);
        names.add(&self.rust, Place::Rust);
        for LevelCrate { level, change, .. } in &self.crates {
            let is_changed = |file: &str| change.hunks.iter().any(|hunk| hunk.path == file);
            let changed = change.result.iter().filter(|(file, _)| is_changed(file));
            names.add(changed, |file| Place::Result(*level, file));
        }
        names
    }

    /// The same for a reader of the file at `place`, who is led to the Rust of that file's level.
    pub fn counterparts_from(&self, place: &Place) -> Counterparts<'_> {
        let level_crate = match place {
            Place::Reduced(..) | Place::Diff(..) => self.crate_at(place),
            _ => None,
        };
        let Some(level_crate) = level_crate.filter(|it| !it.change.result.is_empty()) else {
            return self.counterparts();
        };
        let mut names = Counterparts::new(self);
        names.add(&*level_crate.change.result, |file| level_crate.place(&file));
        names
    }
}

impl<'a> Counterparts<'a> {
    /// The Rust that ports the function `name` of the C file `file`.
    pub fn rust(&self, file: &str, name: &str) -> Option<&Counterpart> {
        let namesakes = self.c.get(&one_spelling(name))?;
        let original = namesakes.iter().find(|it| (it.file, it.name) == (file, name))?;
        let elsewhere = |it: &Counterpart| !in_like_files(file, &it.spot.place.path());
        let found = self.rust.get(&(original.file, original.name))?.iter();
        found.min_by_key(|(doubt, it)| (*doubt, elsewhere(it))).map(|(_, it)| it)
    }

    /// The function of `capi/` behind the export `name`, and whether that is more than a `todo!`.
    pub fn export(&self, name: &str) -> Option<&(Counterpart, bool)> {
        self.exports.get(name)
    }

    /// The C that `function`, of the crate's `file`, ports most surely.
    pub fn c(&self, file: &str, function: &RustFunction) -> Option<Original<'a>> {
        self.all_c(file, function).into_iter().next()
    }

    /// All the C that `function`, of the crate's `file`, ports.
    pub fn all_c(&self, file: &str, function: &RustFunction) -> Vec<Original<'a>> {
        self.guess(file, function).into_iter().map(|(_, original)| original).collect()
    }

    /// Where `original` is.
    pub fn locate(&self, original: Original<'a>) -> Option<Spot> {
        let mut read = self.read.borrow_mut();
        let origin =
            read.entry(original.file).or_insert_with(|| self.program.source(original.file));
        Some(Spot { place: Place::of(original.file), origin: origin.clone()?, line: original.line })
    }

    fn new(snapshot: &'a Snapshot) -> Self {
        let program = &*snapshot.program;
        let mut c: HashMap<_, Vec<_>> = HashMap::new();
        for (file, function) in program.all_functions() {
            let name = &function.name;
            let line = (function.first_line as usize).saturating_sub(1);
            let level = program.level_of(file, name);
            let height = (function.last_line as usize).saturating_sub(line).max(1);
            let original = Original { file, name, level, height, is_part: false, line };
            c.entry(one_spelling(name)).or_default().push(original);
        }
        // A higher level has more cases, so what it says replaces what a lower one does.
        let mut measured = HashMap::new();
        for level in snapshot.crates.iter().filter_map(LevelCrate::measured) {
            let mut own: HashMap<_, Vec<_>> = HashMap::new();
            for port in &level.ports {
                own.entry((&*port.rust.file, &*port.rust.name)).or_default().push(port);
            }
            measured.extend(own);
        }
        let (rust, exports, read) = Default::default();
        Self { program, c, measured, rust, exports, read }
    }

    fn add<'s>(
        &mut self,
        sources: impl IntoIterator<Item = (&'s String, &'s Arc<Source>)>,
        place: impl Fn(String) -> Place,
    ) {
        for (file, source) in sources.into_iter().filter(|(file, _)| file.ends_with(".rs")) {
            for function in source.functions() {
                let line = source.text.line_at(function.name_range.start);
                let counterpart = || Counterpart {
                    name: function.name.clone(),
                    spot: Spot { place: place(file.clone()), origin: Arc::clone(source), line },
                    height: function.lines.end - line,
                };
                for (doubt, original) in self.guess(file, function) {
                    let key = (original.file, original.name);
                    self.rust.entry(key).or_default().push((doubt, counterpart()));
                }
                if Path::new(file).starts_with(CAPI) {
                    let lines: Vec<_> =
                        function.lines.clone().map(|it| source.text.line(it)).collect();
                    let is_ported = !is_unfinished(&lines.join("\n"));
                    let name = function.name.trim_end_matches(VARIADIC_SUFFIX);
                    // The first crate in which it is ported is the nearest to `rust/`.
                    if self.exports.get(name).is_none_or(|(_, was_ported)| is_ported && !was_ported)
                    {
                        self.exports.insert(name.to_owned(), (counterpart(), is_ported));
                    }
                }
            }
        }
    }

    /// The C that `function` ports, each with a doubt: the lower, the surer.
    fn guess(&self, file: &str, function: &RustFunction) -> Vec<(usize, Original<'a>)> {
        let nearest = |spelling: String| {
            self.c.get(&spelling)?.iter().min_by_key(|it| !in_like_files(it.file, file)).copied()
        };
        let declared = function.aliases.iter().filter_map(|alias| nearest(one_spelling(alias)));
        let mut found: Vec<_> = declared.map(|original| (0, original)).collect();
        let measured: &HashMap<(&str, &str), _> = &self.measured;
        for port in measured.get(&(file, &function.name)).into_iter().flatten() {
            let mut namesakes = self.c.get(&one_spelling(&port.c.name)).into_iter().flatten();
            let original = namesakes.find(|it| it.file == port.c.file && it.name == port.c.name);
            let is_new = |it: &&Original<'a>| found.iter().all(|(_, known)| known.name != it.name);
            if let Some(&original) = original.filter(is_new) {
                let doubt = if port.is_part { 4 } else { 1 };
                found.push((doubt, Original { is_part: port.is_part, ..original }));
            }
        }
        if found.is_empty() && function.aliases.is_empty() {
            let mut guesses = (2..).zip(name_guesses(&function.name));
            let guess = guesses.find_map(|(doubt, spelling)| Some((doubt, nearest(spelling)?)));
            // A namesake in another file, which the evidence gives to other Rust, is a coincidence.
            let is_taken = |it: &Original<'_>| {
                let mut ports = measured.values().flatten();
                !in_like_files(it.file, file)
                    && ports.any(|port| port.c.file == it.file && port.c.name == it.name)
            };
            found.extend(guess.filter(|(_, original)| !is_taken(original)));
        }
        found
    }
}
