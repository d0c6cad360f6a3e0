//! One program beside the C, ready to be compared on generated cases.
//!
//! [`ferry_fuzz`] makes and judges the cases. This gives it programs to run, and says what is excused.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use ferry_fuzz::{Dictionary, Divergence, Judge, Mutator};
use ferry_model::case::{BreakingInput, Bytes, Case};
use ferry_model::coverage::Coverage;
use ferry_model::escalation::Cause;
use ferry_model::gate::Finding;
use ferry_model::text::{clip, list, nearest, printable};
use ferry_model::{Error, Files, Result};
use ferry_oracle::c::{self, Flavor};
use ferry_oracle::shell::quote;
use ferry_oracle::tree::Overlay;
use ferry_oracle::{Artifacts, Guided, Origin, RecordedCase};

use super::cause;
use super::requirements::{Allowances, Requirements};
use crate::programs::{Oracle, Pair, Places};

/// A case that takes the C longer than this is not mutated.
const SLOWEST_PARENT: Duration = Duration::from_secs(2);
/// How many cases are read to learn which lines of the C are rare.
const POPULARITY_SAMPLE: usize = 200;
/// The most characters of one file that a finding quotes.
const MAX_QUOTED: usize = 1200;

/// For each line of each file, how many of a sample of cases run it.
type Popularity = BTreeMap<String, BTreeMap<u32, usize>>;

pub(crate) struct Comparison<'a> {
    oracle: Oracle<'a>,
    requirements: &'a Requirements<'a>,
    pair: Pair<'a>,
    popularity: Popularity,
    random_lines: Coverage,
    waived_lines: Coverage,
}

impl<'a> Comparison<'a> {
    pub(crate) fn new(
        oracle: Oracle<'a>,
        requirements: &'a Requirements<'a>,
        rust: &Artifacts,
    ) -> Result<Self> {
        let whole = oracle.written_c()?;
        let mut comparison = Self {
            oracle,
            requirements,
            pair: Pair::new(oracle, requirements.reduced_c(), rust)?,
            popularity: popularity(oracle, &requirements.cases)?,
            random_lines: lines_calling(&whole, &["rand", "random", "drand48"]),
            waived_lines: waived_lines(oracle, &requirements.allowances)?,
        };
        let sources = &oracle.recording.summary.sources;
        let is_own =
            |name: &&str| sources.iter().flat_map(|it| &it.functions).any(|it| it.name == *name);
        let editors: Vec<_> =
            ["readline", "el_gets"].into_iter().filter(|it| !is_own(it)).collect();
        comparison.pair.line_editing = lines_calling(&whole, &editors);
        for cause in &requirements.allowances.causes {
            comparison.waive(cause, &whole)?;
        }
        Ok(comparison)
    }

    /// Lets the Rust differ on inputs with `cause`, if that is still to be found in the C.
    fn waive(&mut self, cause: &Cause, whole: &Files) -> Result<()> {
        let place = match cause {
            Cause::Feature { functions, .. } => {
                let sources = &self.oracle.recording.summary.sources;
                self.waived_lines.merge(&cause::lines_of_functions(functions, sources));
                return Ok(());
            }
            Cause::Undefined { place, .. } => place,
        };
        match (cause::present_line(place, whole), &place.when) {
            (None, _) => tracing::info!("the waiver at {place} has lapsed with its line"),
            (Some(line), None) => self.waived_lines.merge(&Coverage::of_line(&place.file, line)),
            (Some(line), Some(when)) => {
                match trapped_build(self.oracle, &place.file, line, when)? {
                    Ok(trapped) => self.pair.trapped.push(trapped),
                    Err(_) => {
                        tracing::warn!("the waiver at {place} has lapsed: it no longer builds")
                    }
                }
            }
        }
        Ok(())
    }

    /// The sanitizers' reports so far that did not change the C's answer.
    pub(crate) fn harmless_reports(&self) -> Vec<BreakingInput> {
        self.pair.harmless_reports()
    }

    /// Lets searches follow what both programs run and compare. `rust` is the port with instruments.
    pub(crate) fn guide(&mut self, rust: Option<Guided>) -> Result<()> {
        let c = self.oracle.guided_c(self.requirements.reduced_c())?;
        let rust = match &c {
            Some(c) => rust.map(|rust| rust.beside(c)),
            None => rust,
        };
        self.pair.guides = Some(self.oracle.guides(c.map(Guided::new), rust));
        Ok(())
    }

    /// Has a memory error or a leak count as a divergence. `watched` is the port for finding those.
    pub(crate) fn watch_memory(&mut self, watched: Option<Artifacts>) {
        self.pair.watched = watched;
    }

    /// A divergence as a finding, with the sanitizer's report if it has a memory fault.
    pub(crate) fn explain(&self, found: &Divergence) -> Result<Finding> {
        let plain = finding(found);
        let Some(watched) = &self.pair.watched else { return Ok(plain) };
        let Some(fault) = self.oracle.memory_fault(watched, &found.case, Places::Wanted)? else {
            return Ok(plain);
        };
        let detail = plain.detail.into_iter().chain(fault.detail).collect::<Vec<_>>().join("\n");
        let message = format!("{}: {}", found.case.name, fault.message);
        Ok(Finding { message, file: fault.file, line: fault.line, detail: Some(detail), ..plain })
    }

    /// Makes shrinking give up at `deadline`.
    pub(crate) fn end_at(&mut self, deadline: Instant) {
        self.pair.deadline = Some(deadline);
    }

    pub(crate) fn judge(&self) -> Judge<'_> {
        Judge {
            programs: &self.pair,
            sources: &self.oracle.recording.summary.sources,
            popularity: &self.popularity,
            random: &self.random_lines,
            waived: &self.waived_lines,
            relax_quirks: self.requirements.allowances.relax_quirks,
        }
    }

    /// A mutator that knows the words and numbers of the C, and of the crate `port`. The kit's are
    /// those of libc, and would crowd out the program's own.
    pub(crate) fn mutator(&self, parents: &[Case], port: &Files) -> Mutator {
        let is_ported = |path: &str| {
            (path.starts_with("src/") || path.starts_with("capi/src/"))
                && path.ends_with(".rs")
                && !path.contains("/kit/")
        };
        let rust = port.iter().filter(|(path, _)| is_ported(path)).map(|(_, text)| text);
        let dictionary = Dictionary::new(self.requirements.c.values().chain(rust));
        Mutator::new(self.oracle.program_names(), dictionary, parents)
    }

    /// The given cases as parents of generated ones. Each carries its files, and has `timeout` or
    /// twice its own time.
    pub(crate) fn parents(&self, timeout: Duration) -> Vec<Case> {
        let names = self.oracle.program_names();
        let stage = self.oracle.recording.stage();
        let read = |path: &str| {
            let path = stage.join(path).canonicalize().ok()?;
            let is_small = path.metadata().ok()?.len() <= ferry_fuzz::MAX_BYTES as u64;
            let is_inside = path.starts_with(stage.canonicalize().ok()?);
            if is_small && is_inside { fs::read(path).ok() } else { None }
        };
        let mut parents = Vec::new();
        for recorded in &self.requirements.cases {
            let is_whole = matches!(recorded.origin, Origin::Driver | Origin::Suite);
            if !is_whole && recorded.elapsed < SLOWEST_PARENT {
                let timeout = timeout.max(2 * recorded.elapsed);
                let mut parent = Case { timeout, ..recorded.case.clone() };
                parent.relax.ignore.extend(&recorded.unsteady);
                parents.push(names.carry(parent, read));
            }
        }
        parents
    }
}

/// The original C, made to crash if `condition` holds at a line. The inner error is the C's own.
pub(super) fn trapped_build(
    oracle: Oracle<'_>,
    file: &str,
    line: u32,
    condition: &str,
) -> Result<Result<Artifacts, c::Failure>> {
    let source = oracle.written_c()?.remove(file).unwrap_or_default();
    let changes =
        Overlay::from([(file.to_owned(), Some(cause::with_trap(&source, line, condition)))]);
    oracle.try_build_once(&changes, Flavor::Quick)
}

/// A divergence as a finding: its input, expected against actual, and where to look in the C.
pub(crate) fn finding(found: &Divergence) -> Finding {
    let Divergence { case, difference, functions, .. } = found;
    let mut detail = format!("$ {}\n", quoted(case.command.as_bytes()));
    let files = case.files.iter().map(|(path, bytes)| (path.as_str(), bytes));
    let stdin = (!case.stdin.0.is_empty()).then_some(("stdin", &case.stdin));
    for (name, value) in &case.env {
        let _ = writeln!(detail, "with {name}={}", quoted(quote(value).as_bytes()));
    }
    for (name, Bytes(bytes)) in files.chain(stdin) {
        let is_clipped = bytes.len() > MAX_QUOTED;
        let length = if is_clipped { format!(" ({} bytes)", bytes.len()) } else { String::new() };
        let _ = writeln!(detail, "--- {name}{length}\n{}", with_its_end(bytes));
    }
    let _ =
        write!(detail, "--- {}It runs the C functions {}.", difference.diff, list(functions, 5));
    let finding = Finding::new("divergence", format!("{}: {}", case.name, difference.summary));
    Finding { case: Some(case.name.clone()), ..finding.detail(detail) }
}

/// A file's lines, shown so that a reader can tell how many newlines it ends in.
fn with_its_end(bytes: &[u8]) -> String {
    match bytes.strip_suffix(b"\n") {
        Some(lines) => quoted(lines),
        None => quoted(bytes) + "\n(no newline at the end)",
    }
}

/// Text with every byte visible. An escape with a backslash would read as part of a script.
fn quoted(bytes: &[u8]) -> String {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("⟨{byte:02X}⟩")).collect::<String>();
    let mut text = String::new();
    for chunk in bytes[..bytes.len().min(8 * MAX_QUOTED)].utf8_chunks() {
        for letter in chunk.valid().split_inclusive(|_| true) {
            if printable(letter) == letter && !letter.contains(looks_like_nothing) {
                text += letter;
            } else {
                text += &hex(letter.as_bytes());
            }
        }
        text += &hex(chunk.invalid());
    }
    clip(&text, MAX_QUOTED)
}

/// Whether a character outside ASCII would pass for a plain space, or for no character at all.
fn looks_like_nothing(letter: char) -> bool {
    (letter.is_whitespace() && !letter.is_ascii())
        || matches!(letter, '\u{AD}' | '\u{200B}'..='\u{200F}' | '\u{2060}' | '\u{FEFF}')
}

fn popularity(oracle: Oracle<'_>, cases: &[&RecordedCase]) -> Result<Popularity> {
    let mut popularity = Popularity::new();
    for recorded in cases.iter().step_by(cases.len().div_ceil(POPULARITY_SAMPLE).max(1)) {
        for (file, lines) in oracle.recording.coverage(recorded)?.0 {
            let counts = popularity.entry(file).or_default();
            for line in lines {
                *counts.entry(line).or_default() += 1;
            }
        }
    }
    Ok(popularity)
}

/// The lines of the functions in `fuzz.waive` or in a later update, and those that only waived cases run.
fn waived_lines(oracle: Oracle<'_>, allowances: &Allowances<'_>) -> Result<Coverage> {
    let recording = oracle.recording;
    let mut waived = Coverage::default();
    let takes_its_code = |name: &String| {
        allowances.waived_names.contains(name) && !allowances.waived_for_a_line.contains(name)
    };
    if allowances.waived_names.iter().any(takes_its_code) {
        let mut needed = Coverage::default();
        for recorded in &recording.cases {
            let lines = if takes_its_code(&recorded.case.name) { &mut waived } else { &mut needed };
            lines.merge(&recording.coverage(recorded)?);
        }
        for case in allowances.waived_kept.iter().filter(|case| takes_its_code(&case.name)) {
            waived.merge(&oracle.lines_run_by(case)?);
        }
        waived = waived.without(&needed);
    }
    let sources = &recording.summary.sources;
    let known = sources.iter().flat_map(|source| &source.functions).map(|it| it.name.as_str());
    for name in &allowances.settings.waive {
        if !known.clone().any(|known| known == name) {
            let error =
                Error::usage(format!("`fuzz.waive` names `{name}`, which is no C function"));
            let likely = nearest(name, known).unwrap_or_default();
            return Err(error.hint(format!("did you mean `{likely}`?")));
        }
    }
    waived.merge(&cause::lines_of_functions(&allowances.settings.waive, sources));
    waived.merge(&cause::lines_of_functions(&allowances.changed_later, sources));
    Ok(waived)
}

/// The lines that call one of `functions`.
fn lines_calling(c: &Files, functions: &[&str]) -> Coverage {
    let is_wanted = |name: &[u8]| functions.iter().any(|function| function.as_bytes() == name);
    let calls = |line: &[u8]| {
        let mut names = line.split_str("(").map(|before| {
            before.trim_end().rsplit(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_').next()
        });
        line.contains(&b'(') && names.any(|name| name.is_some_and(is_wanted))
    };
    let lines = |text: &[u8]| {
        text.lines().zip(1..).filter(|(line, _)| calls(line)).map(|(_, number)| number).collect()
    };
    Coverage(c.iter().map(|(path, text)| (path.clone(), lines(text))).collect())
}

#[cfg(test)]
mod tests {
    use super::{quoted, with_its_end};

    #[test]
    fn inputs_that_differ_in_their_last_newlines_look_different() {
        assert_eq!(with_its_end(b"a"), "a\n(no newline at the end)");
        assert_eq!(with_its_end(b"a\n"), "a");
        assert_eq!(with_its_end(b"a\n\n"), "a\n");
    }

    #[test]
    fn an_odd_byte_is_not_shown_as_an_escape() {
        assert_eq!(quoted(b"/\\\0$/ \xC3\xA9\xFF\x1B\n"), "/\\⟨00⟩$/ é⟨FF⟩⟨1B⟩\n");
        assert_eq!(quoted("\u{FEFF} \u{A0}7".as_bytes()), "⟨EF⟩⟨BB⟩⟨BF⟩ ⟨C2⟩⟨A0⟩7");
    }
}
