//! Shrunk copies of cases, for a lowest level that is smaller than any real case.
//!
//! A plan names one as `shrunk/CASE`. It is made from the recording alone, so it can always be made
//! again, and the Rust is held to it as to any generated case that was kept.

use std::fs;
use std::time::Duration;

use ferry_fuzz::{MAX_BYTES, Names};
use ferry_ladder::{Ladder, Shorter, Survey, Trace};
use ferry_model::case::{Bytes, Case, Outcome};
use ferry_model::coverage::Coverage;
use ferry_model::plan::{self, Plan};
use ferry_model::state::State;
use ferry_model::{Digest, LevelId, Result};
use ferry_oracle::c::{self, Flavor};
use ferry_oracle::cases::direct_call;
use ferry_oracle::tree::Overlay;
use ferry_oracle::{Binary, RecordedCase, compare, shell};
use toml_edit::DocumentMut;

use super::Speller;
use crate::Lab;

const PREFIX: &str = "shrunk/";

/// A lowest level is large if it has this many lines, and a fifth of the C.
const LARGE: usize = 150;

/// How many shorter texts are tried for each input. It is no time, so that the result repeats.
const TRIES: usize = 300;

/// What a run that has to be stopped counts as.
const STOPPED_TRIES: usize = 60;

/// A shrunk copy of a case, and what the original C does with it.
pub(super) struct Shrunk {
    pub(super) case: Case,
    pub(super) expected: Outcome,
    coverage: Coverage,
}

impl Lab<'_> {
    pub(super) fn trace(&self, shrunk: &Shrunk, survey: &Survey) -> Trace {
        let Shrunk { case, expected, coverage } = shrunk;
        let words = Speller::new(&survey.sources, self.recording.stage()).words(case, &[]);
        Trace { words, ..Trace::new(case.name.clone(), coverage.clone(), expected) }
    }

    /// Drafts a plan, which starts from a shrunk case if that takes a tenth off the lowest level.
    pub(super) fn draft(&self, survey: &Survey) -> Result<Plan> {
        let plain = ferry_ladder::plan(survey);
        let (lowest, all) = Ladder::new(survey, &plain).lowest_lines();
        // Without generated cases no gate runs the copy, and a simplifier is not held to it.
        let is_judged =
            self.config.fuzz.count != Some(0) && self.config.roles.simplifier.as_slice().is_empty();
        if lowest < LARGE || lowest * 5 <= all || !is_judged {
            return Ok(plain);
        }
        let firsts = plain.levels.iter().take(1).flat_map(|level| &level.cases);
        let firsts: Vec<_> = self.cases(firsts).into_iter().filter(|it| self.shrinks(it)).collect();
        let traces = survey.cases.iter().filter(|it| firsts.iter().any(|f| f.case.name == it.name));
        let Some(smallest) = traces.min_by_key(|it| it.coverage.len()) else { return Ok(plain) };
        let Some(shrunk) = self.shrunk(&smallest.name)? else { return Ok(plain) };
        if shrunk.coverage.len() == smallest.coverage.len() {
            return Ok(plain);
        }
        let mut survey = survey.clone();
        survey.cases.push(self.trace(&shrunk, &survey));
        let plan = ferry_ladder::plan_on(&survey, &shrunk.case.name);
        let is_smaller = Ladder::new(&survey, &plan).lowest_lines().0 * 10 <= lowest * 9;
        Ok(if is_smaller { plan } else { plain })
    }

    /// The shrunk cases of `level` and of the levels below it.
    pub(crate) fn shrunk_up_to(&self, state: &State, level: LevelId) -> Result<Vec<Case>> {
        let plan = self.project.read_text(plan::FILE)?.unwrap_or_default();
        let count = state.levels.iter().position(|it| it.id == level).map_or(0, |top| top + 1);
        Ok(self.shrunk_in(&plan, count)?.into_iter().map(|shrunk| shrunk.case).collect())
    }

    /// The shrunk cases that the first `count` levels in the text of a plan name.
    pub(super) fn shrunk_in(&self, plan: &str, count: usize) -> Result<Vec<Shrunk>> {
        // What is wrong with the text is for the plan's own parser to say.
        let document: DocumentMut = plan.parse().unwrap_or_default();
        let levels = document.get("level").and_then(|it| it.as_array_of_tables()).into_iter();
        let entries =
            levels.flatten().take(count).filter_map(|it| it.get("cases")?.as_array()).flatten();
        let names = entries.filter_map(|entry| entry.as_str());
        let names = names.filter(|name| self.recording.case(name).is_none());
        names.filter_map(|name| self.shrunk(name.strip_prefix(PREFIX)?).transpose()).collect()
    }

    /// Only a plain call is shrunk: what is left of a shell script could do anything.
    fn shrinks(&self, recorded: &RecordedCase) -> bool {
        let is_direct = direct_call(&self.config.program, &recorded.case).is_some();
        is_direct && recorded.exit.success() && recorded.printed > 0
    }

    fn shrunk(&self, name: &str) -> Result<Option<Shrunk>> {
        let Some(parent) = self.recording.case(name).filter(|it| self.shrinks(it)) else {
            return Ok(None);
        };
        let key = Digest::of_value(&(PREFIX, &self.recording.summary.fingerprint, &parent.digest));
        let (case, coverage): (Case, Coverage) = match self.project.journal.cached(&key)? {
            Some(known) => known,
            None => {
                self.reporter.progress(format!("shrinking a copy of {name}"), 0, 0);
                let made = Shrinker::new(self, parent)?.run()?;
                self.project.journal.cache(&key, &made)?;
                made
            }
        };
        let case = Case { name: format!("{PREFIX}{name}"), timeout: parent.case.timeout, ..case };
        let expected = self.runner.run(&self.recording.binary()?, &case)?.outcome;
        Ok(Some(Shrunk { case, expected, coverage }))
    }
}

struct Shrinker<'a> {
    lab: &'a Lab<'a>,
    plain: Binary,
    traced: Binary,
    /// The parent wrote to stderr, so its copy may too.
    complains: bool,
    best: Case,
    coverage: Coverage,
}

impl<'a> Shrinker<'a> {
    fn new(lab: &'a Lab<'a>, parent: &RecordedCase) -> Result<Self> {
        let (program, recording) = (&lab.config.program, &lab.recording);
        let source = recording.source();
        let build = c::build(&lab.sandbox, program, &source, &Overlay::new(), Flavor::Coverage)??;
        let read = |path: &str| {
            let file = recording.stage().join(path);
            let size = file.symlink_metadata().ok().filter(fs::Metadata::is_file)?.len();
            let is_input = parent.inputs.iter().any(|input| input == path);
            (is_input && size <= MAX_BYTES as u64).then(|| fs::read(file).ok())?
        };
        let timeout = Duration::from_secs(2) + 10 * parent.elapsed;
        let names = Names::new([&program.name, program.binary.as_str()]);
        Ok(Self {
            lab,
            plain: recording.binary()?,
            traced: build.binary,
            complains: !recording.expected(parent)?.stderr.is_empty(),
            best: names.carry(Case { timeout, ..parent.case.clone() }, read),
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
            let run = self.lab.runner.run(&self.traced, &case)?;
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
            && compare(case, outcome, &self.lab.runner.run(&self.plain, case)?.outcome).is_none())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use ferry_model::{LevelId, plan};
    use ferry_store::folder;

    use crate::check::Candidate;
    use crate::{Host, Lab, Project};

    const CONFIG: &str = "[program]\nname = 'sums'\nbuild = 'cc -o sums sums.c'\nbinary = 'sums'\n\
                          [[tests]]\nfiles = 'all.txt'\nrun = '{bin} {file}'\n";
    const MAIN: &str = r#"int main(int argc, char **argv) {
    FILE *file = fopen(argv[1], "r");
    for (int c; (c = getc(file)) != EOF;) {
        if (c == 'b') {
            big();
        }
        if (c == 's') {
            puts("said");
        }
    }
    return 0;
}
"#;

    #[test]
    fn a_large_case_is_shrunk_for_the_lowest_level_and_the_rust_is_held_to_the_copy() {
        let scratch = tempfile::tempdir().unwrap();
        let path = |name: &str| scratch.path().join(name);
        let write = |name: &str, text: &str| folder::write(&path(name), text.as_bytes()).unwrap();
        let big = "    sum += 7;\n".repeat(200);
        write("p/ferry.toml", CONFIG);
        write("p/sums.c", &format!("#include <stdio.h>\nint sum;\nvoid big() {{\n{big}}}\n{MAIN}"));
        write("p/all.txt", "b\nb s b\nb\n");
        let (open, lowest) =
            (|| Project::open(&path("p"), Host::default()).unwrap(), LevelId::new(0));
        let kept = |project: &Project| Lab::open(project, &()).unwrap().kept_cases().unwrap();

        let project = open();
        project.prepare(&()).unwrap();
        let plan = project.read_text(plan::FILE).unwrap().unwrap();
        assert!(plan.contains("name = \"core\"\ncases = [\"shrunk/all.txt\"]"), "{plan}");
        let state = project.state().unwrap();
        assert_eq!(state.levels.iter().map(|level| level.cases).collect::<Vec<_>>(), [1, 2]);
        assert_eq!(state.record.as_ref().unwrap().cases, 1);
        let copies = kept(&project);
        assert_eq!(copies[0].files["all.txt"].0.trim_ascii(), b"s");
        assert_eq!(fs::read_to_string(path("p/all.txt")).unwrap(), "b\nb s b\nb\n");
        Lab::open(&project, &()).unwrap().export_c(lowest, &path("c")).unwrap();
        let c = fs::read_to_string(path("c/sums.c")).unwrap();
        assert!(c.contains("said") && !c.contains("sum += 7"), "{c}");
        let exported = Project::open(&path("c"), Host::default()).unwrap();
        let recording = Lab::open(&exported, &()).unwrap().recording;
        let [case] = &recording.cases[..] else { panic!("{:?}", recording.summary) };
        assert_eq!(recording.expected(case).unwrap().stdout, b"said\n");

        write("r/Cargo.toml", "[package]\nname = 'sums'\nversion = '0.1.0'\nedition = '2024'\n");
        for (word, tally) in [("said", (1, 0)), ("sad", (0, 1))] {
            write("r/src/main.rs", &format!("fn main() {{\n    println!(\"{word}\");\n}}\n"));
            let candidate = Candidate { dir: path("r"), level: Some(lowest) };
            let checked = Lab::open(&project, &()).unwrap().check(&candidate, None).unwrap();
            assert_eq!((checked.passed, checked.failed), tally, "{checked}");
        }

        drop(project);
        fs::remove_dir_all(path("p/.ferry")).unwrap();
        let afresh = open();
        Lab::open(&afresh, &()).unwrap().plan().unwrap();
        assert_eq!(kept(&afresh), copies);
    }
}
