//! Recording a sample of each family under every guess, and keeping the guess that does best.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use ferry_model::Result;
use ferry_model::config::{Config, OneOrMany, Program, Suite, Time};
use ferry_model::coverage::Coverage;
use ferry_oracle::{DoubtKind, RecordedCase, Recording};
use serde::Serialize;

use super::family::{Family, beside};
use super::guess::{self, Table};
use super::{Workbench, render};

pub(super) const MAX_FAMILIES: usize = 12;

/// Beside a suite or real families, so few files are helpers, data, or the script that runs the rest.
pub(super) const STRAYS: usize = 2;

const SAMPLE: usize = 6;
const TIMEOUT: Time = Time::seconds(3);

/// Tells the cases of one guess from those of another.
const TAG: &str = "FERRY_GUESS";

/// Files that look like cases, and are something else.
#[derive(Debug, Clone, Serialize)]
pub struct Unusable {
    /// The glob.
    pub files: String,
    /// What they are.
    pub are: &'static str,
}

/// What became of the families.
#[derive(Default)]
pub(super) struct Chosen {
    /// The tables that work.
    pub(super) tables: Vec<Table>,
    /// The globs of the families for which none does.
    pub(super) left_out: Vec<String>,
    pub(super) unusable: Vec<Unusable>,
}

/// Tries the families. `has_suite` says that the project has cases without them.
pub(super) fn choose(
    bench: &Workbench<'_>,
    program: &Program,
    families: &[Family<'_>],
    has_suite: bool,
) -> Result<Chosen> {
    if has_suite && families.is_empty() {
        return Ok(Chosen::default());
    }
    let mut config = Config::parse(&render::program(program, &[]))?;
    let mut guesses = Vec::new();
    for family in families.iter().take(MAX_FAMILIES) {
        let sample = sample(&family.files);
        let is_status = |template: &String| {
            let mut texts = family.files.iter().map(|file| bench.read(&beside(file, template)));
            texts.all(|text| text.is_empty() || text.trim().parse::<i32>().is_ok())
        };
        let status = family.expect.status.clone().filter(is_status);
        for mut table in guess::all(bench, program, family, &sample) {
            table.expect.status.clone_from(&status);
            config.tests.push(suite(&table, &sample, guesses.len())?);
            guesses.push(Table { tried: sample.len(), ..table });
        }
    }
    // One case that cannot fail, so that only the build can stop the recording.
    let any_file = bench.files.iter().take(1).map(String::as_str).collect::<Vec<_>>();
    config.tests.push(Suite { files: globs(&any_file), ..toml_suite("files = []\nrun = ':'")? });

    let out = bench.scratch.path().join("recording");
    let recording = ferry_oracle::record(&bench.root, &config, &bench.sandbox, &out, &mut |at| {
        bench.progress(at.step, at.done, at.total);
    })?;
    let mut scores = Vec::new();
    let mut unusable: Vec<Unusable> = Vec::new();
    for (tag, table) in guesses.into_iter().enumerate() {
        match doubt(&recording, &table, tag) {
            None => scores.push(score(&recording, table, tag)?),
            Some(DoubtKind::FailAlike) => {}
            Some(kind) => unusable.push(Unusable { files: table.files, are: kind.describe() }),
        }
    }
    unusable.dedup_by(|a, b| a.files == b.files);
    // What is an expected output under one command is no input under another.
    let is_output = |files: &String| {
        unusable
            .iter()
            .any(|it| it.files == *files && it.are == DoubtKind::ExpectedOutputs.describe())
    };
    scores.retain(|score| score.as_ref().is_some_and(|score| !is_output(&score.table.files)));

    let best = |family: &Family<'_>| {
        let own = scores.iter().flatten().filter(|score| score.table.files == family.glob);
        own.reduce(|best, next| if next.beats(best) { next } else { best })
    };
    let mut tables: Vec<_> =
        families.iter().filter_map(best).map(|score| score.table.clone()).collect();
    let largest = tables.iter().map(|table| table.cases).max().unwrap_or_default();
    let matters = |cases: usize| cases > STRAYS || cases * 2 > largest;
    tables.retain(|table| matters(table.cases));
    let left_out = families.iter().filter(|family| {
        matters(family.files.len()) && tables.iter().all(|table| table.files != family.glob)
    });
    let left_out = left_out.map(|family| family.glob.clone()).collect();
    unusable.retain(|it| tables.iter().all(|table| table.files != it.files));
    Ok(Chosen { tables, left_out, unusable })
}

/// What the recording has against most of the cases of a guess.
fn doubt(recording: &Recording, table: &Table, tag: usize) -> Option<DoubtKind> {
    let tag = tag.to_string();
    let is_its = |name: &String| {
        recording.case(name).is_some_and(|recorded| recorded.case.env.get(TAG) == Some(&tag))
    };
    let mut doubts = recording.summary.doubts.iter();
    let found = doubts.find(|it| it.cases.len() * 2 > table.tried && it.cases.iter().all(is_its));
    found.map(|doubt| doubt.kind)
}

/// Files from all over the family.
fn sample<'a>(files: &[&'a str]) -> Vec<&'a str> {
    files.iter().copied().step_by(files.len().div_ceil(SAMPLE)).collect()
}

/// The table as it would be written, but only for the sample.
fn suite(table: &Table, sample: &[&str], tag: usize) -> Result<Suite> {
    Ok(Suite {
        files: globs(sample),
        timeout: TIMEOUT,
        env: [(TAG.to_owned(), tag.to_string())].into(),
        split: Some(false),
        ..toml_suite(&render::keys(table))?
    })
}

pub(super) fn toml_suite(keys: &str) -> Result<Suite> {
    let text = format!("program = {{ name = 'a', build = '', binary = 'a' }}\n[[tests]]\n{keys}");
    Ok(Config::parse(&text)?.tests.remove(0))
}

fn globs(files: &[&str]) -> OneOrMany {
    OneOrMany::Many(files.iter().map(|file| globset::escape(file)).collect())
}

struct Score {
    table: Table,
    /// The cases that did just what the project expects.
    agreed: usize,
    /// The lines of C that the cases which worked ran.
    lines: usize,
}

impl Score {
    /// A less plain guess has to be clearly better.
    fn beats(&self, plainer: &Self) -> bool {
        let runs_more = self.lines * 100 > plainer.lines * 103;
        let works_more = self.lines >= plainer.lines && self.table.worked > plainer.table.worked;
        self.agreed > plainer.agreed || self.agreed == plainer.agreed && (runs_more || works_more)
    }
}

/// `None` if too few cases worked, or if the program took no notice of the files.
fn score(recording: &Recording, table: Table, tag: usize) -> Result<Option<Score>> {
    let (mut worked, mut agreed) = (0, 0);
    let (mut covered, mut behaviours) = (Coverage::default(), BTreeSet::new());
    let tag = tag.to_string();
    for case in recording.cases.iter().filter(|case| case.case.env.get(TAG) == Some(&tag)) {
        let (outcome, coverage) = (recording.expected(case)?, recording.coverage(case)?);
        let agrees = agrees(recording, &table, case);
        let lacks_a_tool = |line: &[u8]| {
            line.ends_with_str(": not found") && (table.is_drivers() || line.starts_with(b"sh: "))
        };
        let lost = outcome.stderr.lines().any(lacks_a_tool);
        if !coverage.is_empty() && (agrees || case.exit.success() && !lost) {
            worked += 1;
            agreed += usize::from(agrees);
            behaviours.insert((outcome.stdout, outcome.files, coverage.len()));
            covered.merge(&coverage);
        }
    }
    let noticed = worked == 1 || agreed > 0 || behaviours.len() > 1;
    let lines = covered.len();
    Ok((worked * 3 >= table.tried && noticed).then_some(Score {
        table: Table { worked, ..table },
        agreed,
        lines,
    }))
}

/// Whether the project expects something of the case, and the C did that.
fn agrees(recording: &Recording, table: &Table, case: &RecordedCase) -> bool {
    let exists =
        |template: &String| recording.source().join(beside(&case.case.file, template)).exists();
    let expect = &table.expect;
    let expects = table.run.contains("{argv}")
        || [&expect.stdout, &expect.stderr, &expect.status].into_iter().flatten().any(exists);
    expects && recording.summary.disagreements.iter().all(|remark| remark.case != case.case.name)
}
