//! What a verdict does not cover. It stands beside every figure, so that none says more than Ferry knows.

use std::fmt;

use ferry_model::config::{Config, Quirks, Relaxation};
use ferry_model::escalation::Subject;
use ferry_model::gate::{Finding, Verdict};
use ferry_model::state::{Level, State};
use ferry_model::text::count;
use ferry_model::upstream::Difference;
use ferry_oracle::{RecordedLibrary, Summary};
use serde::Serialize;

use crate::project::layout::Paths;
use crate::replacing::licence;

/// Something that the Rust is not held to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Omission {
    /// Why it is not.
    pub kind: OmissionKind,
    /// What it is, in one line.
    pub summary: String,
    /// A line for each case, function or file concerned.
    pub details: Vec<String>,
}

/// Why the Rust is not held to something.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum OmissionKind {
    /// A person excused it, in an answer or in `ferry.toml`.
    Waived,
    /// The C itself varies, crashes or hangs on it.
    SetAside,
    /// The build never compiles it, or the port refuses it.
    LeftOut,
    /// Nothing has tested it.
    NotMeasured,
}

impl fmt::Display for OmissionKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Waived => "waived",
            Self::SetAside => "set aside",
            Self::LeftOut => "left out",
            Self::NotMeasured => "not measured",
        })
    }
}

/// One line, with the first few details.
impl fmt::Display for Omission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 3;
        write!(f, "{}: {}", self.kind, self.summary)?;
        match self.details.split_at_checked(SHOWN) {
            _ if self.details.is_empty() => Ok(()),
            Some((first, rest)) if !rest.is_empty() => {
                write!(f, " ({}; and {} more)", first.join("; "), rest.len())
            }
            _ => write!(f, " ({})", self.details.join("; ")),
        }
    }
}

impl Omission {
    fn new(kind: OmissionKind, summary: impl Into<String>) -> Self {
        Self { kind, summary: summary.into(), details: Vec::new() }
    }

    /// An omission that consists of `details`, and so is none without them.
    fn of_all(kind: OmissionKind, summary: String, details: Vec<String>) -> Option<Self> {
        (!details.is_empty()).then_some(Self { kind, summary, details })
    }
}

/// What no verdict on the project covers, as far as its settings and its recording can be read.
pub(crate) fn of_project(
    paths: &Paths,
    state: &State,
    config: Option<&Config>,
    summary: Option<&Summary>,
) -> Vec<Omission> {
    let mut all = by_answers(state);
    all.extend(undefined_inputs(state));
    all.extend(uncompared_updates(state));
    all.extend(unshown_changes(state));
    let stale = "the C's licence as it is now, until you copy it to rust/ again".to_owned();
    all.extend(Omission::of_all(OmissionKind::LeftOut, stale, licence::stale_copies(paths)));
    all.extend(summary.map_or_else(|| by_figures(state), by_recording));
    all.extend(config.into_iter().flat_map(by_settings));
    all.sort_by_key(|omission| omission.kind);
    all
}

/// What a person has waived by answering escalations.
fn by_answers(state: &State) -> Vec<Omission> {
    let cases: Vec<String> = state.waived_cases().into_iter().map(str::to_owned).collect();
    let summary = format!("{} that need not pass", count(cases.len(), "case"));
    let mut omissions = Vec::from_iter(Omission::of_all(OmissionKind::Waived, summary, cases));
    for granted in state.granted() {
        let level = granted.level;
        let summary = match &granted.subject {
            _ if let Some(cause) = &granted.covers => cause.to_string(),
            Subject::Infeasible { cases } if cases.is_empty() => {
                format!("what the translator could not port at {level}")
            }
            Subject::Unverified => format!("the code of {level} that nothing tests"),
            Subject::Quirks => QUIRKS.to_owned(),
            _ => continue,
        };
        add_detail(&mut omissions, summary, format!("escalation {}", granted.id));
    }
    omissions
}

/// Several answers can waive the same thing, which is then listed once.
fn add_detail(waivers: &mut Vec<Omission>, summary: String, detail: String) {
    match waivers.iter_mut().find(|it| it.summary == summary) {
        Some(same) => same.details.push(detail),
        None => {
            waivers.push(Omission { kind: OmissionKind::Waived, summary, details: vec![detail] })
        }
    }
}

/// The inputs that are excused because the C is undefined on them.
fn undefined_inputs(state: &State) -> Option<Omission> {
    let harmful = state.bugs_in_c.values().filter(|bug| !bug.harmless);
    let reports: Vec<String> = harmful.map(|bug| bug.report.clone()).collect();
    let summary = format!("generated inputs that break the C, in {}", count(reports.len(), "way"));
    Omission::of_all(OmissionKind::SetAside, summary, reports)
}

/// The updates for which no search has said where the new C differs from the old.
fn uncompared_updates(state: &State) -> Option<Omission> {
    let reason = |level: &Level| {
        let why = state.contrast(level.id)?.no_search.as_ref()?;
        Some(format!("{}: {}", level.id, why.lines().next().unwrap_or_default()))
    };
    let summary = "where the new C differs from the old, which no longer builds".to_owned();
    Omission::of_all(
        OmissionKind::NotMeasured,
        summary,
        state.levels.iter().filter_map(reason).collect(),
    )
}

/// The changes of the C that only reading can check, since Rust without them passes too.
fn unshown_changes(state: &State) -> Option<Omission> {
    let place = |it: &Difference| format!("{}:{}: {}", it.file, it.line, it.name);
    let places: Vec<String> = state.unshown_changes(&state.levels).into_iter().map(place).collect();
    let summary = format!(
        "{} for which Ferry found no input, so that the Rust could pass without the change",
        count(places.len(), "change")
    );
    Omission::of_all(OmissionKind::NotMeasured, summary, places)
}

const QUIRKS: &str = "order, random numbers and error text, on generated cases";

/// What `ferry.toml` relaxes or turns off.
fn by_settings(config: &Config) -> Vec<Omission> {
    let rules = config.tests.iter().flat_map(|table| &table.relax);
    let rules: Vec<String> = rules.map(describe_relaxation).collect();
    let functions = config.fuzz.waive.clone();
    let on_functions =
        format!("generated cases that run {}", count(functions.len(), "named function"));
    let mut omissions: Vec<Omission> = [
        Omission::of_all(OmissionKind::Waived, "differences that are relaxed".to_owned(), rules),
        Omission::of_all(OmissionKind::Waived, on_functions, functions),
    ]
    .into_iter()
    .flatten()
    .collect();
    if config.fuzz.quirks == Quirks::Relax {
        omissions.push(Omission::new(OmissionKind::Waived, QUIRKS));
    }
    if config.fuzz.count == Some(0) {
        let summary = "new generated cases, since `count` is 0 under [fuzz]";
        omissions.push(Omission::new(OmissionKind::NotMeasured, summary));
    }
    omissions
}

/// What the recording cannot judge.
fn by_recording(summary: &Summary) -> Vec<Omission> {
    let set_aside = summary.set_aside.iter().map(|it| format!("{}: {}", it.case, it.reason));
    let blocks = summary.uncompiled.iter();
    let blocks = blocks.map(|it| format!("{}:{}: {}", it.file, it.first_line, it.directive));

    let mut unreached_lines = 0;
    let mut unreached_files = Vec::new();
    for source in summary.sources.iter().filter(|source| !source.generated) {
        let reached = summary.coverage.0.get(&source.path);
        let is_unreached = |line: &&u32| !reached.is_some_and(|lines| lines.contains(line));
        let lines = source.executable.iter().filter(is_unreached).count();
        if lines > 0 {
            unreached_lines += lines;
            unreached_files.push(format!("{}: {}", source.path, count(lines, "line")));
        }
    }

    let omissions = [
        Omission::of_all(
            OmissionKind::SetAside,
            set_aside_summary(summary.set_aside.len()),
            set_aside.collect(),
        ),
        Omission::of_all(
            OmissionKind::SetAside,
            format!(
                "effects that the C does not repeat, in {}",
                count(summary.unsteady.len(), "case")
            ),
            summary.unsteady.iter().map(|it| format!("{}: {}", it.case, it.reason)).collect(),
        ),
        Omission::of_all(
            OmissionKind::NotMeasured,
            format!("{} in which the program never runs", count(summary.idle.len(), "case")),
            summary.idle.clone(),
        ),
        Omission::of_all(
            OmissionKind::LeftOut,
            format!("{} that the build never compiles", count(blocks.len(), "#if block")),
            blocks.collect(),
        ),
        Omission::of_all(
            OmissionKind::NotMeasured,
            format!("{} of C that no given case runs", count(unreached_lines, "line")),
            unreached_files,
        ),
        Omission::of_all(
            OmissionKind::NotMeasured,
            format!("{} that a program doing nothing passes", count(summary.weak.len(), "case")),
            summary.weak.clone(),
        ),
    ];
    omissions.into_iter().flatten().chain(summary.library.iter().flat_map(of_library)).collect()
}

/// What of a library is not ported, or cannot be judged.
fn of_library(library: &RecordedLibrary) -> Vec<Omission> {
    let RecordedLibrary { interface, clients, unusable, left_out, old_versions, .. } = library;
    let is_called = |name: &String| clients.iter().any(|client| client.uses.contains(name));
    let names = interface.exports.iter().map(|export| export.name.clone());
    let uncalled: Vec<String> = names.filter(|name| !is_called(name)).collect();
    let untyped = interface.exports.iter().filter(|export| export.ty.is_none());
    let untyped: Vec<String> = untyped.map(|export| export.name.clone()).collect();
    let unusable = unusable.iter().map(|it| format!("{}: {}", it.case, it.reason)).collect();
    let omissions = [
        (OmissionKind::SetAside, "test program", "that cannot judge a port", unusable),
        (OmissionKind::LeftOut, "export", "that `leave_out` names", left_out.clone()),
        (OmissionKind::LeftOut, "old version", "of exports", old_versions.clone()),
        (
            OmissionKind::NotMeasured,
            "export",
            "that no test program calls through the C interface",
            uncalled,
        ),
        (OmissionKind::NotMeasured, "signature", "that the compiler does not give", untyped),
    ];
    let omission = |(kind, noun, rest, details): (_, _, _, Vec<String>)| {
        Omission::of_all(kind, format!("{} {rest}", count(details.len(), noun)), details)
    };
    omissions.into_iter().filter_map(omission).collect()
}

/// The same from the journal's figures, for a clone, or once the recording has been deleted.
fn by_figures(state: &State) -> Vec<Omission> {
    let mut omissions = Vec::new();
    let Some(record) = &state.record else { return omissions };
    let summary = "whatever else a recording of the C shows; `ferry check` makes one";
    omissions.push(Omission::new(OmissionKind::NotMeasured, summary));
    if record.flaky > 0 {
        omissions.push(Omission::new(OmissionKind::SetAside, set_aside_summary(record.flaky)));
    }
    if record.coverage < 100.0 {
        let summary = format!("{:.1}% of the C, which no given case runs", 100.0 - record.coverage);
        omissions.push(Omission::new(OmissionKind::NotMeasured, summary));
    }
    omissions
}

/// The highest verdict that went through every gate.
pub(crate) fn last_pass(state: &State) -> Option<&Verdict> {
    let mut verdicts = state.live().iter().filter_map(Level::verdict);
    verdicts.rfind(|verdict| verdict.pass().is_some() && !verdict.preliminary)
}

/// What the gates let through, or could not measure, in a verdict that passes.
pub(crate) fn by_verdict(verdict: &Verdict, config: &Config) -> Vec<Omission> {
    let mut omissions = by_audit(&verdict.refused_calls, &verdict.unmet_needs);
    match verdict.unseen {
        Some(unseen) if unseen.agreed < unseen.compared => {
            let summary = format!(
                "{} of {} on which the Rust differs, which is within `threshold` under [fuzz]",
                unseen.compared - unseen.agreed,
                count(unseen.compared, "generated case")
            );
            let shown = |it: &Finding| {
                format!("{}\n{}", it.message, it.detail.as_deref().unwrap_or_default())
            };
            let details = verdict.tolerated.iter().map(shown).collect();
            omissions.push(Omission { kind: OmissionKind::Waived, summary, details });
        }
        None if config.fuzz.count != Some(0) => {
            let summary = "generated cases, since none could be compared";
            omissions.push(Omission::new(OmissionKind::NotMeasured, summary));
        }
        _ => {}
    }
    if !verdict.saw_effects {
        let summary = "modes, times, folders and flushing, since an earlier Ferry judged the port; \
            `ferry check` compares them";
        omissions.push(Omission::new(OmissionKind::NotMeasured, summary));
    }
    if verdict.speed.is_none() {
        let summary = "speed, since no input runs long enough to tell";
        omissions.push(Omission::new(OmissionKind::NotMeasured, summary));
    }
    omissions
}

/// Where a port may do less with the system than the C does.
pub(crate) fn by_audit(refused_calls: &[String], unmet_needs: &[String]) -> Vec<Omission> {
    let refused = "calls of the system that the port answers with ENOSYS";
    let unmet = "what the C takes from the system, and the port has no known crate for";
    let omissions = [
        Omission::of_all(OmissionKind::LeftOut, refused.to_owned(), refused_calls.to_vec()),
        Omission::of_all(OmissionKind::NotMeasured, unmet.to_owned(), unmet_needs.to_vec()),
    ];
    omissions.into_iter().flatten().collect()
}

fn set_aside_summary(cases: usize) -> String {
    format!("{} on which the C is no sound judge", count(cases, "case"))
}

fn describe_relaxation(rule: &Relaxation) -> String {
    let allowances = [
        (!rule.filters.is_empty(), "masked text"),
        (rule.unordered, "the order of lines"),
        (rule.ignore_stderr, "stderr"),
        (!rule.ignore_files.is_empty(), "some written files"),
    ];
    let mut allowed: Vec<_> =
        allowances.iter().filter(|(is_on, _)| *is_on).map(|it| it.1).collect();
    allowed.extend(rule.ignore.iter().map(|aspect| aspect.name()));
    match rule.cases.as_slice() {
        [] => allowed.join(", "),
        cases => format!("{}: {}", cases.join(", "), allowed.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_waived_twice_is_listed_once_with_both_answers() {
        let mut waivers = Vec::new();
        for (summary, answer) in [("FL1's code", "1"), ("FL2's code", "2"), ("FL1's code", "3")] {
            add_detail(&mut waivers, summary.to_owned(), answer.to_owned());
        }
        let shown: Vec<String> = waivers.iter().map(Omission::to_string).collect();
        assert_eq!(shown, ["waived: FL1's code (1; 3)", "waived: FL2's code (2)"]);
    }
}
