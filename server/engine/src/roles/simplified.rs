//! The gates for a simplifier's C. Every figure is measured here, on the C as it was handed in.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use ferry_model::case::{Bytes, Case, Outcome};
use ferry_model::coverage::Coverage;
use ferry_model::gate::Finding;
use ferry_model::hunk::{self, Hunk};
use ferry_model::state::State;
use ferry_model::text::tail;
use ferry_model::{Error, Files, LevelId, Result};
use ferry_oracle::c::Flavor;
use ferry_oracle::{Artifacts, Origin, RecordedCase, compare};
use ferry_store::folder;

use crate::gates::requirements::Target;
use crate::judging;
use crate::programs::Oracle;
use crate::project::observe::Observer;
use crate::session::Session;

/// How many points line coverage may fall. More means dead code left behind, or cases dropped that
/// tested what remains.
const MAX_FALL: f64 = 6.0;

/// A simplifier's folder, taken apart and judged.
pub(super) struct Simplification {
    /// The level's sources, and any other file of the build that was changed.
    pub c: Files,
    /// The level's cases whose files were deleted or rewritten.
    pub dropped: Vec<String>,
    /// The rewritten cases, with what the full C does with them.
    pub rewritten: Vec<(Case, Outcome)>,
    pub passed: Vec<String>,
    pub findings: Vec<Finding>,
}

/// What some cases did on one build.
#[derive(Default)]
struct Measured {
    outcomes: BTreeMap<String, Outcome>,
    lines: BTreeMap<String, Coverage>,
    executable: Coverage,
}

impl Measured {
    fn reached(&self, counts: impl Fn(&String) -> bool) -> Coverage {
        let mut reached = Coverage::default();
        self.lines
            .iter()
            .filter(|(case, _)| counts(case))
            .for_each(|(_, lines)| reached.merge(lines));
        reached
    }

    /// The share of the lines of `c` that the cases that count reach.
    fn percent(&self, c: &Files, counts: impl Fn(&String) -> bool) -> f64 {
        let within = |lines: &Coverage| {
            c.keys().filter_map(|path| lines.0.get(path)).map(|it| it.len()).sum::<usize>()
        };
        100.0 * within(&self.reached(counts)) as f64 / within(&self.executable).max(1) as f64
    }
}

/// Judges `files`, a copy of the project, as the C of `level`.
pub(super) fn examine(
    session: &Session<'_>,
    state: &State,
    level: LevelId,
    files: &Files,
) -> Result<Simplification> {
    let oracle = session.oracle();
    let build = |c: &Files| oracle.build_c(&oracle.overlay(c.clone()), Flavor::Coverage);
    session.events.step(&format!("checking the simplified C of {level}"));
    let reduction = state
        .level(level)?
        .reduction
        .as_ref()
        .ok_or_else(|| Error::refused("the level is not cut"))?;
    let cut = session.project.repo.read(&reduction.c)?;
    let cases = judging::requirements(session, state, Target::Level(level))?.cases;
    let mut examined = take_apart(oracle, files, &cut, &cases)?;
    let Simplification { c, dropped, rewritten, passed, findings } = &mut examined;
    let hunks = hunk::between(&cut, c);
    findings.extend(hunks.iter().filter_map(disabled));
    findings.extend(left_over(state, level, &cut, c));

    let given: Vec<&Case> = cases.iter().map(|recorded| &recorded.case).collect();
    let all: Vec<&Case> =
        given.iter().copied().chain(rewritten.iter().map(|(case, _)| case)).collect();
    let after = match build(c)? {
        Ok(program) => measure(oracle, &program, &all)?,
        Err(failure) => {
            findings
                .push(Finding::new("build", "the C does not build").detail(tail(&failure.log, 40)));
            return Ok(examined);
        }
    };
    let before = measure(oracle, &build(&cut)??, &given)?;
    let differs =
        |case: &Case, expected: &Outcome| compare(case, expected, after.outcomes.get(&case.name)?);
    let shared = before.reached(|case| !dropped.contains(case));
    for recorded in &cases {
        let name = &recorded.case.name;
        let mismatch = differs(&recorded.case, &oracle.recording.expected(recorded)?);
        match (mismatch, dropped.contains(name)) {
            (None, _) => passed.push(name.clone()),
            (Some(mismatch), false) => findings.push(mismatch.finding(name)),
            (Some(_), true)
                if before.lines.get(name).is_some_and(|it| needs_removed(it, &shared, &hunks)) => {}
            (Some(_), true) => {
                findings.push(Finding::new(
                    "dropped",
                    format!("{name} needs nothing that was removed, so it must pass"),
                ));
            }
        }
    }
    // A case that still passes stays, whatever became of its file.
    dropped.retain(|name| !passed.contains(name));
    findings.extend(
        rewritten
            .iter()
            .filter_map(|(case, expected)| Some(differs(case, expected)?.finding(&case.name))),
    );

    let was = before.percent(&cut, |_| true);
    let is = after.percent(c, |case| !dropped.contains(case));
    if is < was - MAX_FALL {
        let message = format!(
            "line coverage fell from {was:.1}% to {is:.1}%: remove the dead code, or keep more cases"
        );
        findings.push(Finding::new("coverage", message));
    }
    Ok(examined)
}

fn take_apart(
    oracle: Oracle<'_>,
    files: &Files,
    cut: &Files,
    cases: &[&RecordedCase],
) -> Result<Simplification> {
    let recording = oracle.recording;
    let original = folder::read(&recording.source())?;
    let sources = &recording.summary.sources;
    let touched =
        |path: &String| original.contains_key(path) && original.get(path) != files.get(path);
    let is_input = |path: &String| {
        recording.cases.iter().any(|it| it.case.file == *path || it.inputs.contains(path))
    };
    let mut c = files.clone();
    c.retain(|path, _| match sources.iter().find(|source| source.path == *path) {
        Some(source) => !source.generated,
        None if cut.contains_key(path) => true,
        None if original.contains_key(path) => touched(path) && !is_input(path),
        None => path.ends_with(".c") || path.ends_with(".h"),
    });

    let mut rewritten = Vec::new();
    let mut findings = Vec::new();
    for RecordedCase { case, exit, .. } in
        recording.cases.iter().filter(|it| it.origin == Origin::File)
    {
        let (true, Some(text)) = (touched(&case.file), files.get(&case.file)) else { continue };
        let mut case = Case { name: format!("{} (simplified)", case.name), ..case.clone() };
        case.files.insert(case.file.clone(), Bytes(text.clone()));
        let first = oracle.outcome_of_c(&case)?;
        let second = oracle.outcome_of_c(&case)?;
        if first.exit == *exit && compare(&case, &first, &second).is_none() {
            rewritten.push((case, first));
        } else {
            let message =
                format!("on {}, the full C must end with {exit} and repeat its result", case.name);
            findings.push(Finding::new("simplified", message));
        }
    }
    let dropped =
        cases.iter().filter(|it| touched(&it.case.file)).map(|it| it.case.name.clone()).collect();
    Ok(Simplification { c, dropped, rewritten, passed: Vec::new(), findings })
}

fn measure(oracle: Oracle<'_>, program: &Artifacts, cases: &[&Case]) -> Result<Measured> {
    let mut measured = Measured::default();
    oracle.runner.run_all(program, cases, |index, run| {
        let name = &cases[index].name;
        if let Some(hits) = run.hits {
            if measured.executable.is_empty() {
                measured.executable = hits.executable();
            }
            measured.lines.insert(name.clone(), hits.lines());
        }
        measured.outcomes.insert(name.clone(), run.outcome);
        ControlFlow::Continue(())
    })?;
    Ok(measured)
}

/// Whether a case ran a line that is gone, and that no remaining case ran.
fn needs_removed(lines: &Coverage, shared: &Coverage, hunks: &[Hunk]) -> bool {
    let has = |lines: &Coverage, hunk: &Hunk, line: usize| {
        lines.0.get(&hunk.path).is_some_and(|it| it.contains(&(line as u32 + 1)))
    };
    hunks
        .iter()
        .any(|hunk| hunk.old.clone().any(|line| has(lines, hunk, line) && !has(shared, hunk, line)))
}

/// The first line of a hunk that switches code off instead of removing it.
fn disabled(hunk: &Hunk) -> Option<Finding> {
    const SWITCHES: [&str; 6] = ["#if0", "#iffalse", "if(0)", "if(false)", "(0&&", "&&0)"];
    let squeeze = |line: &str| line.split_whitespace().collect::<String>();
    let removed: Vec<String> = hunk.removed.lines().map(squeeze).collect();
    let position = hunk.added.lines().map(squeeze).position(|line| {
        let comment = line.strip_prefix("//").or_else(|| line.strip_prefix("/*"));
        let was_code = comment.is_some_and(|text| {
            removed.iter().any(|old| old.ends_with(';') && text.starts_with(old))
        });
        !removed.contains(&line)
            && (was_code || SWITCHES.iter().any(|switch| line.contains(switch)))
    })?;
    let line = (hunk.new.start + position + 1) as u32;
    Some(Finding::new("disabled", "this switches code off; delete it instead").at(&hunk.path, line))
}

/// The non-blank lines of some C.
pub(super) fn size(c: &Files) -> usize {
    c.iter().map(|(path, text)| ferry_ladder::c_lines(path, text)).sum()
}

/// Signs that the feature above `level` is still there.
fn left_over(state: &State, level: LevelId, cut: &Files, c: &Files) -> Vec<Finding> {
    let above = state.levels.iter().skip_while(|it| it.id != level).nth(1);
    let stub = above.map(|above| ferry_ladder::stub(above.id));
    let mut findings = Vec::new();
    for (path, text) in c {
        let text = String::from_utf8_lossy(text);
        let stubs = text
            .lines()
            .zip(1..)
            .filter(|(line, _)| stub.as_ref().is_some_and(|stub| line.contains(stub)));
        findings.extend(stubs.map(|(_, line)| {
            Finding::new("stub", "remove this stub, and what leads to it").at(path, line)
        }));
    }
    if size(c) > size(cut) {
        findings.push(Finding::new(
            "size",
            format!("the C has grown from {} to {} lines", size(cut), size(c)),
        ));
    }
    findings
}
