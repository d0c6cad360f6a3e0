//! Shrunk copies of cases, for a lowest level that is smaller than any real case.
//!
//! A plan names one as `shrunk/CASE`. It is made from the recording alone, so it can always be made
//! again, and the Rust is held to it as to any generated case that was kept.

use std::fs;
use std::time::Duration;

use ferry_fuzz::MAX_BYTES;
use ferry_ladder::{Ladder, Shorter, Survey, Trace};
use ferry_model::case::{Bytes, Case, Outcome};
use ferry_model::coverage::Coverage;
use ferry_model::plan::Plan;
use ferry_model::{Digest, Result};
use ferry_oracle::cases::direct_call;
use ferry_oracle::{Artifacts, RecordedCase, compare, shell};
use toml_edit::DocumentMut;

use super::Speller;
use crate::programs::Oracle;
use crate::project::observe::Observer;
use crate::session::Session;

const PREFIX: &str = "shrunk/";

/// A lowest level is large if it has this many lines, and a fifth of the C.
const LARGE: usize = 150;

/// How many shorter texts are tried for each input. A count, unlike a time limit, gives the same
/// result on every machine.
const TRIES: usize = 300;

/// How many tries a run counts as if it has to be stopped.
const STOPPED_TRIES: usize = 60;

/// A shrunk copy of a case, and what the original C does with it.
pub(super) struct Shrunk {
    pub(super) case: Case,
    pub(super) expected: Outcome,
    coverage: Coverage,
}

impl Shrunk {
    pub(super) fn trace(&self, oracle: Oracle<'_>, survey: &Survey) -> Trace {
        let Self { case, expected, coverage } = self;
        let words = Speller::new(&survey.sources, oracle.recording.stage()).words(case, &[]);
        Trace { words, ..Trace::new(case.name.clone(), coverage.clone(), expected) }
    }
}

/// Drafts a plan file, which starts from a shrunk case if that takes a tenth off the lowest level.
/// The survey is left as it was.
pub(super) fn draft(session: &Session<'_>, survey: &mut Survey) -> Result<String> {
    let Session { config, .. } = session;
    let oracle = session.oracle();
    let plan = ferry_ladder::plan(survey);
    let (plain, (lowest, all)) = text_and_lines(survey, &plan);
    // A simplifier is not held to the copy, and the copy is compared as generated cases are.
    let is_wanted = config.fuzz.count != Some(0) && config.roles.simplifier.as_slice().is_empty();
    if lowest < LARGE || lowest * 5 <= all || !is_wanted {
        return Ok(plain);
    }
    let mut firsts = oracle.cases(plan.levels.iter().take(1).flat_map(|level| &level.cases));
    firsts.retain(|recorded| can_shrink(oracle, recorded));
    let traces = survey.cases.iter().filter(|it| firsts.iter().any(|f| f.case.name == it.name));
    let Some(smallest) = traces.min_by_key(|it| it.packed.lines()) else { return Ok(plain) };
    let Some(shrunk) = shrink(session, &smallest.name)? else { return Ok(plain) };
    if shrunk.coverage.len() == smallest.packed.lines() {
        return Ok(plain);
    }
    survey.cases.push(shrunk.trace(oracle, survey));
    let plan = ferry_ladder::plan_on(survey, &shrunk.case.name);
    let (text, (smaller, _)) = text_and_lines(survey, &plan);
    survey.cases.pop();
    Ok(if smaller * 10 <= lowest * 9 { text } else { plain })
}

/// The text of a plan, and the lines of its lowest level and of the original.
fn text_and_lines(survey: &Survey, plan: &Plan) -> (String, (usize, usize)) {
    let ladder = Ladder::new(survey, plan);
    (ladder.plan_text(), ladder.lowest_lines())
}

/// The shrunk cases that the first `count` levels in the text of a plan name.
pub(super) fn named_in(session: &Session<'_>, plan: &str, count: usize) -> Result<Vec<Shrunk>> {
    // What is wrong with the text is for the plan's own parser to say.
    let document: DocumentMut = plan.parse().unwrap_or_default();
    let levels = document.get("level").and_then(|it| it.as_array_of_tables()).into_iter();
    let entries = levels.flatten().take(count).filter_map(|it| it.get("cases")?.as_array());
    let names = entries.flatten().filter_map(|entry| entry.as_str());
    let names = names.filter(|name| session.recording.case(name).is_none());
    names.filter_map(|name| shrink(session, name.strip_prefix(PREFIX)?).transpose()).collect()
}

/// Only a plain call is shrunk: what is left of a shell script could do anything.
fn can_shrink(oracle: Oracle<'_>, recorded: &RecordedCase) -> bool {
    let is_direct = direct_call(oracle.program, &recorded.case).is_some();
    // An exported level runs its copies from scripts, which a terminal or a signal would reach too.
    let caller = &recorded.case.caller;
    let is_plain = !caller.terminal && caller.signals.is_empty();
    is_direct && is_plain && recorded.exit.success() && recorded.printed > 0
}

fn shrink(session: &Session<'_>, name: &str) -> Result<Option<Shrunk>> {
    let Session { project, recording, events, .. } = session;
    let oracle = session.oracle();
    let Some(parent) = recording.case(name).filter(|it| can_shrink(oracle, it)) else {
        return Ok(None);
    };
    let key = Digest::of_value(&(PREFIX, &recording.summary.fingerprint, &parent.digest));
    let (case, coverage): (Case, Coverage) = match project.journal.cached(&key)? {
        Some(known) => known,
        None => {
            events.step(&format!("shrinking a copy of {name}"));
            let made = Shrinker::new(oracle, parent)?.run()?;
            project.journal.cache(&key, &made)?;
            made
        }
    };
    let case = Case { name: format!("{PREFIX}{name}"), timeout: parent.case.timeout, ..case };
    let expected = oracle.outcome_of_c(&case)?;
    Ok(Some(Shrunk { case, expected, coverage }))
}

struct Shrinker<'a> {
    oracle: Oracle<'a>,
    plain: Artifacts,
    traced: &'a Artifacts,
    /// The parent wrote to stderr, so its copy may too.
    complains: bool,
    best: Case,
    coverage: Coverage,
}

impl<'a> Shrinker<'a> {
    fn new(oracle: Oracle<'a>, parent: &RecordedCase) -> Result<Self> {
        let recording = oracle.recording;
        let read = |path: &str| {
            let file = recording.stage().join(path);
            let size = file.symlink_metadata().ok().filter(fs::Metadata::is_file)?.len();
            let is_input = parent.inputs.iter().any(|input| input == path);
            (is_input && size <= MAX_BYTES as u64).then(|| fs::read(file).ok())?
        };
        let timeout = Duration::from_secs(2) + 10 * parent.elapsed;
        Ok(Self {
            oracle,
            plain: recording.artifacts()?,
            traced: oracle.traced()?,
            complains: !recording.expected(parent)?.stderr.is_empty(),
            best: oracle.program_names().carry(Case { timeout, ..parent.case.clone() }, read),
            coverage: recording.coverage(parent)?,
        })
    }

    /// Shrinks each argument that is more than a word, each file, and stdin.
    fn run(mut self) -> Result<(Case, Coverage)> {
        let call = |case: &Case| shell::simple_words(&case.command).unwrap_or_default();
        let words = call(&self.best).into_iter().enumerate().skip(1);
        for (index, word) in words.filter(|(_, word)| word.contains(char::is_whitespace)) {
            if !self.best.files.keys().any(|path| path.ends_with(&word)) {
                self.input(word.into_bytes(), |case, text| {
                    let mut words: Vec<String> = call(case).iter().map(shell::quote).collect();
                    words[index] = shell::quote(text);
                    case.command = words.join(" ");
                })?;
            }
        }
        for (path, Bytes(text)) in self.best.files.clone() {
            self.input(text, |case, text| _ = case.files.insert(path.clone(), Bytes(text.into())))?;
        }
        self.input(self.best.stdin.0.clone(), |case, text| case.stdin = Bytes(text.into()))?;
        Ok((self.best, self.coverage))
    }

    fn input(&mut self, text: Vec<u8>, put: impl Fn(&mut Case, &[u8])) -> Result<()> {
        let mut left = TRIES;
        let judge = |text: &[u8]| -> Result<Shorter> {
            if left == 0 {
                return Ok(Shorter::Spent);
            }
            let mut case = self.best.clone();
            put(&mut case, text);
            let run = self.oracle.runner.run(self.traced, &case)?;
            left = left.saturating_sub(if run.outcome.exit.stopped() { STOPPED_TRIES } else { 1 });
            let coverage = run.hits.map(|hits| hits.lines()).unwrap_or_default();
            if !self.holds(&case, &run.outcome, &coverage)? {
                return Ok(Shorter::Fails);
            }
            (self.best, self.coverage) = (case, coverage);
            Ok(Shorter::Holds)
        };
        ferry_ladder::shrink(text, judge).map(drop)
    }

    /// Whether a case still succeeds and prints, runs no more lines, and ends alike in both builds.
    fn holds(&self, case: &Case, outcome: &Outcome, coverage: &Coverage) -> Result<bool> {
        Ok(outcome.exit.success()
            && !outcome.stdout.trim_ascii().is_empty()
            && (self.complains || outcome.stderr.is_empty())
            && (1..=self.coverage.len()).contains(&coverage.len())
            && compare(case, outcome, &self.oracle.outcome(&self.plain, case)?).is_none())
    }
}
