//! Which line of which crate a person means.

use std::fs;

use ferry_model::{Error, LevelId, Result};

use super::{Place, Source, Text, Viewer};
use crate::checks::Candidate;
use crate::commands::fuzz::level_in_rust;
use crate::commands::reach::Goal;
use crate::gates::pursuit::RustLine;
use crate::levels::trees::Language;
use crate::project::unsaved::ensure_saved;

impl Viewer {
    /// The line `number`, counted from 1, of the file at `place`. A file that is in no crate's
    /// folder is looked for in the crate of `level`, or in the newest there is.
    pub fn goal(&self, place: &Place, number: u32, level: Option<LevelId>) -> Result<Goal> {
        let paths = &self.project.paths;
        let snapshot = self.snapshot()?;
        let (candidate, file) = match place {
            Place::Rust(file) => {
                ensure_saved(paths, |path| path == place.path())?;
                let level = level.or_else(|| level_in_rust(&snapshot.state));
                (Candidate { dir: paths.rust(), level }, file)
            }
            Place::Result(own, _) if level.is_some_and(|level| level != *own) => {
                let error = Error::usage(format!("{} is a file of {own}", place.path()));
                return Err(error.hint("leave out `--level`"));
            }
            Place::Result(own, file) => {
                self.show_level(Language::Rust, *own)?;
                let dir = paths.root.join(Place::Result(*own, String::new()).path());
                (Candidate { dir, level: Some(*own) }, file)
            }
            Place::Other(file) => (self.sources(Language::Rust, level)?, file),
            _ => return Err(not_of_a_crate(place)),
        };
        let bytes = fs::read(candidate.dir.join(file)).ok().filter(|_| file.ends_with(".rs"));
        let bytes = bytes.ok_or_else(|| not_of_a_crate(place))?;
        let length = bytes.split_inclusive(|byte| *byte == b'\n').count();
        if !(1..=length).contains(&(number as usize)) {
            let error = Error::usage(format!("{file} has no line {number}"));
            return Err(error.hint(format!("its lines are 1 to {length}")));
        }

        let source = Source::new(Text::decode(&bytes));
        // A nested function comes after the one around it.
        let function =
            source.functions().iter().rfind(|it| it.lines.contains(&(number as usize - 1)));
        let original = function.and_then(|function| snapshot.counterparts().c(file, function));
        let line = RustLine {
            file: file.clone(),
            number,
            function: function.map(|function| function.name.clone()),
            around: function
                .map_or(number..=number, |it| it.lines.start as u32 + 1..=it.lines.end as u32),
            original: original.map(|it| (it.file.to_owned(), it.name.to_owned())),
        };
        Ok(Goal { candidate, line })
    }
}

fn not_of_a_crate(place: &Place) -> Error {
    Error::usage(format!("{} is no Rust file of rust/ or of a level's result", place.path()))
        .hint("name a file such as rust/src/main.rs, or src/main.rs with `--level`")
}
