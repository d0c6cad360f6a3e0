//! Recording a sample of each family under every guess, and keeping the guess that does best.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use ferry_model::Result;
use ferry_model::config::{Config, OneOrMany, Program, Suite, Time};
use ferry_model::coverage::Coverage;
use ferry_oracle::{RecordedCase, Recording};

use super::family::{Family, beside};
use super::guess::{self, Table};
use super::{Workbench, render};

pub(super) const MAX_FAMILIES: usize = 12;
const SAMPLE: usize = 6;
const TIMEOUT: Time = Time::seconds(3);

/// Tells the cases of one guess from those of another.
const TAG: &str = "FERRY_GUESS";

/// The tables that work, and the globs of the families for which none does.
pub(super) fn choose(
    bench: &Workbench<'_>,
    program: &Program,
    families: &[Family<'_>],
) -> Result<(Vec<Table>, Vec<String>)> {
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
    let scores = guesses.into_iter().enumerate().map(|(tag, table)| score(&recording, table, tag));
    let scores: Vec<_> = scores.collect::<Result<_>>()?;

    let best = |family: &Family<'_>| {
        let own = scores.iter().flatten().filter(|score| score.table.files == family.glob);
        own.reduce(|best, next| if next.beats(best) { next } else { best })
    };
    let mut tables: Vec<_> =
        families.iter().filter_map(best).map(|score| score.table.clone()).collect();
    // Beside real families, a stray file or two are helpers, data, or the script that runs the rest.
    let largest = tables.iter().map(|table| table.cases).max().unwrap_or_default();
    let matters = |cases: usize| cases > 2 || cases * 2 > largest;
    tables.retain(|table| matters(table.cases));
    let left_out = families.iter().filter(|family| {
        matters(family.files.len()) && tables.iter().all(|table| table.files != family.glob)
    });
    let left_out = left_out.map(|family| family.glob.clone()).collect();
    Ok((tables, left_out))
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

fn toml_suite(keys: &str) -> Result<Suite> {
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
        let lost = table.is_drivers()
            && outcome.stderr.lines().any(|line| line.ends_with_str(": not found"));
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
