//! Which Rust function ports which C function.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use ferry_model::LevelId;

use super::{LevelCrate, Place, Program, RustFunction, Snapshot, Source, Spot};

/// The Rust function that ports a C function.
#[derive(Debug, Clone)]
pub struct Counterpart {
    /// Its name.
    pub name: String,
    /// The line of its name.
    pub spot: Spot,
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
    line: usize,
}

/// The names of both sides, ready to be looked up.
pub struct Counterparts<'a> {
    program: &'a Program,
    c: HashMap<String, Vec<Original<'a>>>,
    rust: HashMap<String, Vec<(usize, Counterpart)>>,
    /// The C files that have been read.
    read: RefCell<HashMap<&'a str, Option<Arc<Source>>>>,
}

impl Snapshot {
    /// The counterparts in `rust/`, and of what has not landed yet, in the level that brings it.
    pub fn counterparts(&self) -> Counterparts<'_> {
        let mut names = Counterparts::new(&self.program);
        names.add(&self.rust, Place::Rust);
        for LevelCrate { level, change, .. } in &self.crates {
            let is_changed = |file: &str| change.hunks.iter().any(|hunk| hunk.path == file);
            let changed = change.result.iter().filter(|(file, _)| is_changed(file));
            names.add(changed, |file| Place::Result(*level, file));
        }
        names
    }
}

impl<'a> Counterparts<'a> {
    /// The Rust that ports the function `name` of the C file `file`.
    pub fn rust(&self, file: &str, name: &str) -> Option<&Counterpart> {
        let elsewhere = |it: &Counterpart| !same_stem(file, &it.spot.place.path());
        let found = self.rust.get(&fold(name))?.iter();
        found.min_by_key(|(rank, it)| (*rank, elsewhere(it))).map(|(_, it)| it)
    }

    /// The C that `function`, of the crate's `file`, ports.
    pub fn c(&self, file: &str, function: &RustFunction) -> Option<Original<'a>> {
        let found = c_names(function).find_map(|(_, name)| self.c.get(&name))?;
        found.iter().min_by_key(|original| !same_stem(original.file, file)).copied()
    }

    /// Where `original` is.
    pub fn locate(&self, original: Original<'a>) -> Option<Spot> {
        let mut read = self.read.borrow_mut();
        let origin =
            read.entry(original.file).or_insert_with(|| self.program.source(original.file));
        Some(Spot { place: Place::of(original.file), origin: origin.clone()?, line: original.line })
    }

    fn new(program: &'a Program) -> Self {
        let mut c: HashMap<_, Vec<_>> = HashMap::new();
        for (file, function) in program.all_functions() {
            let (name, line) = (&function.name, (function.first_line as usize).saturating_sub(1));
            let level = program.level_of(file, name);
            c.entry(fold(name)).or_default().push(Original { file, name, level, line });
        }
        Self { program, c, rust: HashMap::new(), read: RefCell::default() }
    }

    fn add<'s>(
        &mut self,
        sources: impl IntoIterator<Item = (&'s String, &'s Arc<Source>)>,
        place: impl Fn(String) -> Place,
    ) {
        for (file, source) in sources.into_iter().filter(|(file, _)| file.ends_with(".rs")) {
            for function in source.functions() {
                let line = source.text.line_at(function.name_range.start);
                for (rank, name) in c_names(function).filter(|(_, name)| self.c.contains_key(name))
                {
                    let spot =
                        Spot { place: place(file.clone()), origin: Arc::clone(source), line };
                    let counterpart = Counterpart { name: function.name.clone(), spot };
                    self.rust.entry(name).or_default().push((rank, counterpart));
                }
            }
        }
    }
}

/// What the C function that `function` ports may be called, each with a rank: the lower, the surer.
/// An alias rules the rest out. Without one, `Lexer::next` may be `lexer_next`, or else `next`.
fn c_names(function: &RustFunction) -> impl Iterator<Item = (usize, String)> {
    let method = function.name.rsplit_once("::").map(|(_, method)| (2, method));
    let guesses = [(1, function.name.as_str())].into_iter().chain(method);
    let aliases = function.aliases.iter().map(|alias| (0, alias.as_str()));
    let names = aliases.chain(guesses.filter(|_| function.aliases.is_empty()));
    names.map(|(rank, name)| (rank, fold(name)))
}

/// One spelling for `wrenNewList`, `wren_new_list` and `Wren::new_list`.
fn fold(name: &str) -> String {
    let letters = name.trim_start_matches("r#").chars().filter(|it| it.is_alphanumeric());
    letters.flat_map(char::to_lowercase).collect()
}

fn same_stem(a: &str, b: &str) -> bool {
    Path::new(a).file_stem() == Path::new(b).file_stem()
}
