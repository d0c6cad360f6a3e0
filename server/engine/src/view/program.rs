//! The C program as it was recorded and planned.

use std::fs;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use ferry_model::LevelId;
use ferry_model::coverage::{Function, SourceFile};
use ferry_oracle::{Recording, Summary};

use super::{LineMap, Place, Source, Spot, Text};
use crate::cases::index::{Index, Runs};
use crate::evidence::Located;
use crate::project::Project;

/// How many lines of a function's signature can stand above its name.
const MAX_SPECIFIER_LINES: usize = 2;

/// What recording and planning found out. It is empty before they have run.
#[derive(Debug, Default)]
pub struct Program {
    /// Which level each case and line belongs to.
    pub index: Index,
    /// The names of the cases that can judge a port.
    pub cases: Vec<String>,
    pub(super) summary: Option<Summary>,
    recorded: PathBuf,
}

/// A C function, as the compiler saw it and where the text has it now.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CFunction<'a> {
    /// Its name after macro expansion.
    pub name: &'a str,
    /// The level at which it arrives.
    pub level: LevelId,
    /// The cases that run it.
    pub runs: Option<&'a Runs>,
    /// The bytes of its name, or of its first line where a macro makes the name.
    pub name_range: Range<usize>,
    /// Its lines.
    pub lines: Range<usize>,
}

impl Program {
    pub(super) fn load(project: &Project) -> Self {
        let dir = project.paths.recording();
        let index = Index::load(project).unwrap_or_default();
        let mut cases: Vec<_> = index.levels.iter().flat_map(|(_, cases)| cases).cloned().collect();
        // The recording's own list is slow to read, so it serves only until there is a plan.
        if cases.is_empty()
            && let Ok(Some(recording)) = Recording::load(&dir)
        {
            cases = recording.cases.into_iter().map(|recorded| recorded.case.name).collect();
        }
        let summary = Summary::load(&dir).ok().flatten();
        Self { index, cases, summary, recorded: dir.join("source") }
    }

    /// The text of a C file when it was recorded, to which all line numbers here refer.
    pub fn source(&self, file: &str) -> Option<Arc<Source>> {
        let bytes = fs::read(self.recorded.join(&self.file(file)?.path)).ok()?;
        Some(Arc::new(Source::new(Text::decode(&bytes))))
    }

    /// Where a C function is.
    pub fn spot(&self, Located { file, line, .. }: &Located) -> Option<Spot> {
        let line = (*line as usize).saturating_sub(1);
        Some(Spot { place: Place::of(file), origin: self.source(file)?, line })
    }

    /// Every function that a person wrote, with its file.
    pub fn all_functions(&self) -> impl Iterator<Item = (&str, &Function)> {
        self.files().flat_map(|file| file.functions.iter().map(|it| (file.path.as_str(), it)))
    }

    /// The same, as the plan names them.
    pub fn code_names(&self) -> Vec<String> {
        self.all_functions().map(|(file, function)| format!("{file}:{}", function.name)).collect()
    }

    /// The level at which a function arrives.
    pub fn level_of(&self, file: &str, function: &str) -> Option<LevelId> {
        self.index.files.get(file)?.functions.get(function).copied()
    }

    /// The functions of `file` that are still in `text`, to which `map` leads from the recording.
    /// Where the text is too broken to show a function, its lines are followed instead.
    pub fn functions(&self, file: &str, text: &Text, map: &LineMap) -> Vec<CFunction<'_>> {
        let written = ferry_syntax::c::functions(text.as_str().as_bytes());
        let place = |function: &Function| {
            let first = (function.first_line as usize).saturating_sub(1);
            let head = map.lines(first..first + 1);
            let namesakes = written.iter().filter(|it| it.name == function.name);
            let distance = |offset| text.line_at(offset).abs_diff(head.start);
            if let Some(found) = namesakes.min_by_key(|it| distance(it.name_range.start)) {
                let (lines, named) =
                    (text.lines_of(&found.extent), text.line_at(found.name_range.start));
                // Broken code above a function reads as the start of its signature.
                let start =
                    if named <= lines.start + MAX_SPECIFIER_LINES { lines.start } else { named };
                return Some((found.name_range.clone(), start..lines.end));
            }
            let (start, line) = (text.start_of(head.start), text.line(head.start));
            let name = line.find(&function.name).map(|at| at..at + function.name.len());
            // A name that a macro makes is not in the text, but the macro's call is.
            let name = name.or_else(|| line.contains('(').then_some(0..line.len()))?;
            let lines = map.lines(first..function.last_line.max(function.first_line) as usize);
            (!head.is_empty()).then_some((start + name.start..start + name.end, lines))
        };
        let (Some(source), Some(index)) = (self.file(file), self.index.files.get(file)) else {
            return Vec::new();
        };
        let placed = source.functions.iter().filter_map(|function| {
            let (name, (name_range, lines)) = (function.name.as_str(), place(function)?);
            let (level, runs) = (*index.functions.get(name)?, index.runs.get(name));
            Some(CFunction { name, level, runs, name_range, lines })
        });
        let mut placed: Vec<_> = placed.collect();
        placed.sort_by_key(|function| function.name_range.start);
        placed
    }

    /// The functions of a library that the header `file` declares, each with its line when it was
    /// recorded.
    pub fn declarations(&self, file: &str) -> impl Iterator<Item = (&str, usize)> {
        let libraries = self.summary.iter().flat_map(|summary| &summary.library);
        let exports = libraries.flat_map(|library| &library.interface.exports);
        exports.filter(|export| export.bytes.is_none()).filter_map(move |export| {
            let place = export.place.as_ref().filter(|place| place.file == file)?;
            Some((export.name.as_str(), (place.line as usize).saturating_sub(1)))
        })
    }

    /// The stretches of `file` that have code, none of which any case runs.
    pub fn uncovered(&self, file: &str) -> Vec<Range<usize>> {
        let (Some(summary), Some(source)) = (&self.summary, self.file(file)) else {
            return Vec::new();
        };
        let covered = summary.coverage.0.get(file);
        let missed = |line: &u32| !covered.is_some_and(|lines| lines.contains(line));
        let is_head = |line: &u32| source.functions.iter().any(|it| it.first_line == *line);
        let lines: Vec<u32> = source.executable.iter().copied().collect();
        let stretches = lines.chunk_by(|a, b| missed(a) && missed(b) && !is_head(b));
        let range = |run: &[u32]| (run[0] as usize).saturating_sub(1)..run[run.len() - 1] as usize;
        stretches.filter(|run| missed(&run[0])).map(range).collect()
    }

    /// The stretches of `file`, each with the level at which it arrives.
    pub fn stretches(&self, file: &str) -> impl Iterator<Item = (Range<usize>, LevelId)> {
        let lines = self.index.files.get(file).into_iter().flat_map(|index| &index.lines);
        lines.map(|(lines, level)| (*lines.start() as usize - 1..*lines.end() as usize, *level))
    }

    fn files(&self) -> impl Iterator<Item = &SourceFile> {
        self.summary.iter().flat_map(|summary| &summary.sources).filter(|file| !file.generated)
    }

    fn file(&self, path: &str) -> Option<&SourceFile> {
        self.files().find(|file| file.path == path)
    }
}
