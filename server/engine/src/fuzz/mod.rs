//! Generated cases: `ferry fuzz`, the gate at every level, the adversary and its seeds.
//!
//! [`ferry_fuzz`] makes and judges them. This module gives it programs to run, and keeps what it
//! finds under `.ferry/fuzz`.

mod adversary;
mod builds;
mod gate;
mod input;
mod kept;
mod search;
mod seeds;

use std::collections::BTreeMap;
use std::fs;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use ferry_fuzz::{Dictionary, Judge, Mutator, Names};
use ferry_model::case::Case;
use ferry_model::config::Quirks;
use ferry_model::coverage::Coverage;
use ferry_model::escalation::Subject;
use ferry_model::state::State;
use ferry_model::text::nearest;
use ferry_model::{Error, Files, Result};
use ferry_oracle::{Binary, Origin, RecordedCase};

pub(crate) use builds::Builds;
pub use search::{Bug, Diverged, FuzzOptions, Fuzzed};

use self::builds::Pair;
use crate::Lab;
use crate::gates::Standard;

/// A case that takes the C longer than this is not mutated.
const SLOWEST_SEED: Duration = Duration::from_secs(2);

/// How many cases are read to learn which lines of the C are rare.
const POPULARITY_SAMPLE: usize = 200;

/// One crate beside the C of one level, and all that it takes to judge generated cases on them.
struct Trial<'a> {
    lab: &'a Lab<'a>,
    pair: Pair<'a>,
    /// The level's C, without generated sources.
    c: Files,
    popularity: BTreeMap<String, BTreeMap<u32, usize>>,
    random: Coverage,
    waived: Coverage,
    relax_quirks: bool,
}

impl<'a> Trial<'a> {
    fn new(
        lab: &'a Lab<'a>,
        state: &State,
        standard: &Standard<'_>,
        rust: &Binary,
    ) -> Result<Self> {
        let whole = lab.c_sources(None, state)?;
        let c = lab.c_sources(standard.level, state)?;
        let top = state.levels.last().map(|top| top.id);
        let is_reduced = standard.level != top && c != whole;
        let mut popularity = BTreeMap::<String, BTreeMap<u32, usize>>::new();
        let step = standard.cases.len().div_ceil(POPULARITY_SAMPLE).max(1);
        for recorded in standard.cases.iter().step_by(step) {
            for (file, lines) in lab.recording.coverage(recorded)?.0 {
                let counts = popularity.entry(file).or_default();
                lines.into_iter().for_each(|line| *counts.entry(line).or_default() += 1);
            }
        }
        Ok(Self {
            lab,
            pair: Pair::new(lab, Some(&c).filter(|_| is_reduced), rust)?,
            popularity,
            random: random_lines(&whole),
            waived: lab.waived_lines(state)?,
            relax_quirks: lab.relaxes_quirks(state),
            c,
        })
    }

    fn until(mut self, deadline: Instant) -> Self {
        self.pair.deadline = Some(deadline);
        self
    }

    fn judge(&self) -> Judge<'_> {
        Judge {
            programs: &self.pair,
            sources: &self.lab.recording.summary.sources,
            popularity: &self.popularity,
            random: &self.random,
            waived: &self.waived,
            relax_quirks: self.relax_quirks,
        }
    }

    fn mutator(&self, seeds: &[Case]) -> Mutator {
        Mutator::new(self.lab.names(), Dictionary::new(self.c.values()), seeds)
    }
}

impl Lab<'_> {
    /// The cases as parents: carrying their files, and with `timeout` or a few times their own time.
    fn seeds(&self, cases: &[&RecordedCase], timeout: Duration) -> Vec<Case> {
        let (names, stage) = (self.names(), self.recording.stage());
        let read = |path: &str| {
            let path = stage.join(path).canonicalize().ok()?;
            let small = path.metadata().ok()?.len() <= ferry_fuzz::MAX_BYTES as u64;
            (small && path.starts_with(stage.canonicalize().ok()?)).then(|| fs::read(path).ok())?
        };
        let usable = |recorded: &&&RecordedCase| {
            recorded.origin != Origin::Driver && recorded.elapsed < SLOWEST_SEED
        };
        let seed = |recorded: &&RecordedCase| {
            let timeout = timeout.max(2 * recorded.elapsed);
            names.carry(Case { timeout, ..recorded.case.clone() }, read)
        };
        cases.iter().filter(usable).map(seed).collect()
    }

    fn names(&self) -> Names {
        Names::new([&self.config.program.name, self.config.program.binary.as_str()])
    }

    /// The C that people wrote, as it is at a level or in the whole program.
    fn c_sources(&self, level: Option<ferry_model::LevelId>, state: &State) -> Result<Files> {
        if let Some(reduction) = level.and_then(|id| state.level(id).ok()?.reduction.as_ref()) {
            return self.project.repo.read(&reduction.c);
        }
        let written = self.recording.summary.sources.iter().filter(|source| !source.generated);
        let read = |path: &String| {
            Some((path.clone(), fs::read(self.recording.source().join(path)).ok()?))
        };
        Ok(written.filter_map(|source| read(&source.path)).collect())
    }

    fn relaxes_quirks(&self, state: &State) -> bool {
        match self.config.fuzz.quirks {
            Quirks::Ask => state.granted().any(|granted| granted.subject == Subject::Quirks),
            setting => setting == Quirks::Relax,
        }
    }

    /// The lines of the functions in `fuzz.waive`, and those that only waived cases run.
    fn waived_lines(&self, state: &State) -> Result<Coverage> {
        let (waivers, mut waived) = (state.waived_cases(), Coverage::default());
        if !waivers.is_empty() {
            let mut needed = Coverage::default();
            for recorded in &self.recording.cases {
                let is_waived = waivers.contains(recorded.case.name.as_str());
                if is_waived { &mut waived } else { &mut needed }
                    .merge(&self.recording.coverage(recorded)?);
            }
            for kept in self.kept()?.iter().filter(|kept| waivers.contains(kept.case.name.as_str()))
            {
                waived.merge(&self.builds.lines(self, &kept.case)?);
            }
            waived = without(&waived, &needed);
        }
        let sources = self.recording.summary.sources.iter();
        let functions =
            sources.flat_map(|source| source.functions.iter().map(move |it| (source, it)));
        for name in &self.config.fuzz.waive {
            let mut named =
                functions.clone().filter(|(_, function)| function.name == *name).peekable();
            if named.peek().is_none() {
                let known = nearest(name, functions.map(|(_, function)| function.name.as_str()));
                let error =
                    Error::usage(format!("`fuzz.waive` names `{name}`, which is no C function"));
                return Err(error.hint(format!("did you mean `{}`?", known.unwrap_or_default())));
            }
            for (source, function) in named {
                let lines = waived.0.entry(source.path.clone()).or_default();
                lines.extend(function.first_line..=function.last_line);
            }
        }
        Ok(waived)
    }

    /// The lines that the compiler made code for, generated sources aside.
    fn executable(&self) -> Coverage {
        let written = self.recording.summary.sources.iter().filter(|source| !source.generated);
        Coverage(written.map(|source| (source.path.clone(), source.executable.clone())).collect())
    }
}

/// The lines that are in `all` and not in `some`.
fn without(all: &Coverage, some: &Coverage) -> Coverage {
    let rest = all.0.iter().map(|(file, lines)| {
        (file.clone(), some.0.get(file).map_or_else(|| lines.clone(), |some| lines - some))
    });
    Coverage(rest.collect())
}

fn random_lines(c: &Files) -> Coverage {
    let draws = |line: &[u8]| {
        let mut names = line.split_str("(").map(|before| {
            before.trim_end().rsplit(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_').next()
        });
        line.contains(&b'(')
            && names.any(|name| matches!(name, Some(b"rand" | b"random" | b"drand48")))
    };
    let lines = |text: &[u8]| {
        text.lines().zip(1..).filter(|(line, _)| draws(line)).map(|it| it.1).collect()
    };
    Coverage(c.iter().map(|(path, text)| (path.clone(), lines(text))).collect())
}
