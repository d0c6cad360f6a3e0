//! Which cases run which code, in the Rust and in the C.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, RangeInclusive};

use bstr::ByteSlice;
use ferry_model::case::Case;
use ferry_model::coverage::Coverage;
use ferry_model::{Error, Files, Result};
use ferry_oracle::rust::Region;
use ferry_oracle::{RecordedCase, Recording, compare};
use fixedbitset::FixedBitSet;

use super::Port;
use super::counterparts::{self, Link};
use super::functions::{Function, Side};
use crate::gates::requirements::Requirements;
use crate::levels;
use crate::project::observe::Observer;
use crate::session::Session;

/// A program that counts is slower, and one that is stopped leaves no counts.
const SLOWDOWN: u32 = 3;

/// One run of a crate's cases. The given cases come first, and then the kept ones.
#[derive(Debug, Default)]
pub(super) struct Runs {
    pub names: Vec<String>,
    /// The given cases that fail.
    pub failing: FixedBitSet,
    /// The cases that left no counts.
    pub uncounted: FixedBitSet,
    /// The regions of the Rust, in order of file and place.
    pub regions: Vec<Counted>,
    pub rust: Side,
    pub c: Side,
    pub links: Vec<Link>,
}

/// A region of the Rust, and the cases that run it.
#[derive(Debug)]
pub(super) struct Counted {
    pub region: Region,
    pub cases: FixedBitSet,
    pub way: Way,
}

/// What a region stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    Code,
    /// An `else` that is left out. The compiler puts it on the closing brace.
    EmptyElse,
    /// The early return of a `?`.
    Propagation,
}

impl Runs {
    /// Builds the crate so that it counts, and runs its cases.
    pub(super) fn measure(
        session: &Session<'_>,
        files: &Files,
        requirements: &Requirements<'_>,
    ) -> Result<Self> {
        let oracle = session.oracle();
        let recording = oracle.recording;
        let given = &requirements.cases;
        let slower = |case: &Case| Case { timeout: case.timeout * SLOWDOWN, ..case.clone() };
        let watched = given.iter().map(|recorded| slower(&recorded.watched()));
        let cases: Vec<Case> = watched.chain(requirements.kept.iter().map(slower)).collect();

        let step = "measuring what each case runs";
        session.events.part_of_step(step, 0, cases.len());
        let Some(counting) = session.cargo.counting(files, &requirements.policy)? else {
            return Err(Error::refused("the Rust does not build").hint("`ferry check` says why"));
        };
        let none = FixedBitSet::with_capacity(cases.len());
        let counted = |region: &Region| Counted {
            way: way(region, files),
            region: region.clone(),
            cases: none.clone(),
        };
        let mut runs = Self {
            names: cases.iter().map(|case| case.name.clone()).collect(),
            failing: none.clone(),
            uncounted: none.clone(),
            regions: counting.regions.iter().map(counted).collect(),
            rust: Side::of_rust(files, |_| true),
            c: Side::of_c(
                &recording.summary.sources,
                &oracle.written_c()?,
                &oracle.unreached_lines(),
                &later_lines(session, requirements)?,
            ),
            links: Vec::new(),
        };

        let entry =
            |function: &Function| runs.first_region(&function.located.file, function.lines());
        let entries: Vec<Option<usize>> = runs.rust.functions.iter().map(entry).collect();
        let mut done = 0;
        let queue: Vec<&Case> = cases.iter().collect();
        oracle.runner.run_all(&counting.program, &queue, |case, run| {
            let counts = counting.counts(&run);
            runs.uncounted.set(case, counts.is_empty());
            counts.iter().for_each(|(region, _)| runs.regions[*region].cases.insert(case));
            if let Some(recorded) = given.get(case) {
                let expected = recording.expected_when_watched(recorded);
                let passes = |it| compare(queue[case], &it, &run.outcome).is_none();
                runs.failing.set(case, !expected.is_ok_and(passes));
                for (function, entry) in runs.rust.functions.iter_mut().zip(&entries) {
                    let found = entry.and_then(|it| counts.binary_search_by_key(&it, |c| c.0).ok());
                    function.note(case, given.len(), found.map_or(0, |index| counts[index].1));
                }
            }
            done += 1;
            session.events.part_of_step(step, done, queue.len());
            ControlFlow::Continue(())
        })?;
        note_calls_of_c(&mut runs.c, recording, given)?;
        runs.links = counterparts::link(&runs.rust, &runs.c, &(&runs.failing | &runs.uncounted));
        Ok(runs)
    }

    /// The regions that touch these lines of `file`, counted from 1.
    pub(super) fn regions_on(
        &self,
        file: &str,
        lines: RangeInclusive<u32>,
    ) -> impl Iterator<Item = &Counted> {
        let start = self.regions.partition_point(|it| it.region.file.as_str() < file);
        let (first, last) = lines.into_inner();
        let before_end = move |it: &&Counted| it.region.file == file && it.region.start.0 <= last;
        let regions = self.regions[start..].iter().take_while(before_end);
        regions.filter(move |it| first <= it.region.end.0)
    }

    /// For each file, how many cases run each line that has code.
    pub(super) fn cases_by_line(&self) -> BTreeMap<String, BTreeMap<u32, usize>> {
        let mut files = BTreeMap::new();
        for in_file in self.regions.chunk_by(|a, b| a.region.file == b.region.file) {
            let lines = cases_on_lines(in_file).into_iter();
            let counts = lines.map(|(line, cases)| (line, cases.count_ones(..)));
            files.insert(in_file[0].region.file.clone(), counts.collect());
        }
        files
    }

    pub(super) fn ports(&self) -> Vec<Port> {
        let port = |link: &Link| Port {
            rust: self.rust.functions[link.rust].located.clone(),
            c: self.c.functions[link.c].located.clone(),
            is_part: link.is_part,
        };
        self.links.iter().map(port).collect()
    }

    /// The indices of the C functions that the Rust function with this index ports.
    pub(super) fn originals(&self, rust: usize) -> impl Iterator<Item = usize> {
        self.links.iter().filter(move |link| link.rust == rust).map(|link| link.c)
    }

    pub(super) fn is_ported(&self, c: usize) -> bool {
        self.links.iter().any(|link| link.c == c)
    }

    /// The C functions that have no Rust.
    pub(super) fn unported(&self) -> impl Iterator<Item = &Function> {
        let functions = self.c.functions.iter().enumerate();
        functions
            .filter(|(index, it)| !it.is_later && !self.is_ported(*index))
            .map(|(_, function)| function)
    }

    /// A function's first region runs once for each call.
    fn first_region(&self, file: &str, lines: RangeInclusive<u32>) -> Option<usize> {
        let is_before = |it: &Region| (it.file.as_str(), it.start.0) < (file, *lines.start());
        let index = self.regions.partition_point(|it| is_before(&it.region));
        let region = &self.regions.get(index)?.region;
        (region.file == file && lines.contains(&region.start.0)).then_some(index)
    }
}

/// The cases that run each line on which one of `regions` has code.
pub(super) fn cases_on_lines<'a>(
    regions: impl IntoIterator<Item = &'a Counted>,
) -> BTreeMap<u32, FixedBitSet> {
    let mut lines = BTreeMap::<u32, FixedBitSet>::new();
    for counted in regions.into_iter().filter(|it| it.way == Way::Code) {
        for line in counted.region.lines() {
            lines.entry(line).or_default().union_with(&counted.cases);
        }
    }
    lines
}

impl Function {
    /// Notes that one of so many `cases` made this many `calls`.
    pub(super) fn note(&mut self, case: usize, cases: usize, calls: u64) {
        self.cases.grow(cases);
        self.cases.set(case, calls > 0);
        self.calls.resize(cases, 0);
        self.calls[case] = calls;
    }
}

/// The lines of the C that arrive above the level that the crate is held to.
fn later_lines(session: &Session<'_>, requirements: &Requirements<'_>) -> Result<Coverage> {
    let Some(level) = requirements.target.level() else { return Ok(Coverage::default()) };
    let state = session.project.state()?;
    let mut later = Coverage::default();
    for (path, file) in &levels::index(session, &state)?.files {
        let above = file.lines.iter().filter(|(_, at)| state.position(*at) > state.position(level));
        later.0.insert(path.clone(), above.flat_map(|(lines, _)| lines.clone()).collect());
    }
    Ok(later)
}

fn note_calls_of_c(c: &mut Side, recording: &Recording, cases: &[&RecordedCase]) -> Result<()> {
    for (case, recorded) in cases.iter().enumerate() {
        if let Some(calls) = recording.calls(recorded)? {
            for function in &mut c.functions {
                let in_file = calls.0.get(&function.located.file);
                let count = in_file.and_then(|it| it.get(&function.located.name));
                function.note(case, cases.len(), count.copied().unwrap_or(0));
            }
            continue;
        }
        // A recording by an earlier release has the lines alone.
        let coverage = recording.coverage(recorded)?;
        for function in &mut c.functions {
            let lines = coverage.0.get(&function.located.file);
            function.cases.grow(cases.len());
            function
                .cases
                .set(case, lines.is_some_and(|it| it.range(function.lines()).count() > 0));
        }
    }
    Ok(())
}

fn way(region: &Region, files: &Files) -> Way {
    let (line, column) = region.start;
    let byte = || {
        let text = files.get(&region.file)?.lines().nth((line as usize).checked_sub(1)?)?;
        text.get((column as usize).checked_sub(1)?)
    };
    match (region.end == (line, column + 1)).then(byte).flatten() {
        Some(b'}') => Way::EmptyElse,
        Some(b'?') => Way::Propagation,
        _ => Way::Code,
    }
}
