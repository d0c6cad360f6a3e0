//! How each case stands.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::path::Path;

use ferry_model::LevelId;
use ferry_model::case::KeptCase;
use ferry_model::gate::{Finding, Verdict};
use ferry_model::state::State;
use serde::Serialize;

use super::Program;
use crate::cases::folders;
use crate::checks::Checked;
use crate::project::Paths;

/// A case, and how the newest Rust does on it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct CaseStatus {
    /// Its name.
    pub name: String,
    /// The file that holds its input, from the project's root.
    #[serde(skip)]
    pub file: String,
    /// The level that adds it.
    pub level: Option<LevelId>,
    /// Its result.
    pub state: CaseState,
    /// A program that does nothing passes it.
    pub weak: bool,
    /// It is a generated case that was kept.
    pub generated: bool,
    /// Why it fails, or was set aside.
    pub message: Option<String>,
    /// Expected against actual, in short.
    pub diff: Option<String>,
    /// Its result comes from a check that the editor asked for, and not from a run's gates.
    #[serde(skip)]
    pub(super) checked: bool,
}

/// A case's result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum CaseState {
    /// The Rust does what the C did.
    Passing,
    /// It does not.
    Failing,
    /// No Rust has been run on it.
    Untried,
    /// A person has excused it.
    Waived,
    /// The C itself varies, crashes or hangs on it, so it is set aside.
    Flaky,
}

impl fmt::Display for CaseState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl CaseStatus {
    fn new(name: &str, file: String, level: Option<LevelId>) -> Self {
        Self {
            name: name.to_owned(),
            file,
            level,
            state: CaseState::Untried,
            weak: false,
            generated: false,
            message: None,
            diff: None,
            checked: false,
        }
    }

    /// Gives it a result that has nothing to explain.
    fn set(&mut self, state: CaseState) {
        self.state = state;
        self.message = None;
        self.diff = None;
    }

    fn fail(&mut self, findings: &[Finding]) {
        self.state = CaseState::Failing;
        if let Some(finding) = findings.iter().find(|it| it.case.as_ref() == Some(&self.name)) {
            let reason = finding.message.strip_prefix(&format!("{}: ", self.name));
            self.message = Some(reason.unwrap_or(&finding.message).to_owned());
            self.diff.clone_from(&finding.detail);
        }
    }
}

/// The recording's cases, untried.
pub(super) fn recorded(program: &Program, root: &Path) -> Vec<CaseStatus> {
    let Some(summary) = &program.summary else { return Vec::new() };
    let levels = program.index.levels.iter();
    let levels: HashMap<_, _> =
        levels.flat_map(|(level, cases)| cases.iter().map(move |case| (case, *level))).collect();
    let weak: BTreeSet<_> = summary.weak.iter().collect();
    let usable = program.cases.iter().map(|name| CaseStatus {
        weak: weak.contains(name),
        ..CaseStatus::new(name, file_of(name, root), levels.get(name).copied())
    });
    let set_aside = summary.set_aside.iter().map(|remark| CaseStatus {
        state: CaseState::Flaky,
        message: Some(remark.reason.clone()),
        ..CaseStatus::new(&remark.case, file_of(&remark.case, root), None)
    });
    usable.chain(set_aside).collect()
}

/// The generated cases that are kept, untried.
pub(super) fn kept(paths: &Paths, state: &State) -> Vec<CaseStatus> {
    let status = |kept: &KeptCase| {
        let input = folders::input_of_case(paths, &kept.case);
        let file = input.strip_prefix(&paths.root).unwrap_or(&input).display().to_string();
        CaseStatus { generated: true, ..CaseStatus::new(&kept.case.name, file, kept.level) }
    };
    state.kept_up_to(None).map(status).collect()
}

/// Fills in what the gates found at the highest level at which they ran cases, and then what
/// `checks` found since.
pub(super) fn judge<'a>(
    cases: &mut [CaseStatus],
    (program, state): (&Program, &State),
    checks: impl Iterator<Item = &'a Checked>,
) {
    let waived = state.waived_cases();
    let mut verdicts =
        state.levels.iter().filter_map(|it| Some((it.id, it.work.as_ref()?.verdict.as_ref()?)));
    if let Some((level, verdict)) = verdicts.rfind(|(_, it)| ran_cases(it)) {
        let due = program.index.cases_up_to(level).map(String::as_str);
        let due: BTreeSet<_> = due.filter(|name| !waived.contains(name)).collect();
        // The gates give up on a port that hangs, and do not say which cases they ran until then.
        let ran_all = verdict.passed + verdict.failing.len() >= due.len();
        let kept: BTreeSet<_> = state.kept_up_to(Some(level)).map(|it| &it.case.name).collect();
        let is_current_pass =
            verdict.pass().is_some() && state.live().iter().any(|it| it.id == level);
        for case in &mut *cases {
            if verdict.failing.contains(&case.name) || is_named(&case.name, &verdict.findings) {
                case.fail(&verdict.findings);
            } else if case.generated {
                if is_current_pass && kept.contains(&case.name) {
                    case.set(CaseState::Passing);
                }
            } else if ran_all && due.contains(case.name.as_str()) {
                case.set(CaseState::Passing);
            }
        }
    }
    for checked in checks {
        let failing = checked.findings.iter().filter(|finding| finding.case.is_some()).count();
        for case in cases.iter_mut().filter(|case| checked.cases.contains(&case.name)) {
            case.checked = true;
            if is_named(&case.name, &checked.findings) {
                case.fail(&checked.findings);
            } else if checked.failed <= failing {
                case.set(CaseState::Passing);
            } else {
                case.set(CaseState::Untried);
            }
        }
    }
    for case in cases.iter_mut().filter(|case| waived.contains(case.name.as_str())) {
        case.state = CaseState::Waived;
    }
}

fn ran_cases(verdict: &Verdict) -> bool {
    verdict.passed > 0 || !verdict.failing.is_empty()
}

fn is_named(case: &str, findings: &[Finding]) -> bool {
    findings.iter().any(|finding| finding.case.as_deref() == Some(case))
}

/// The file of the case `name`: `t/a.sh` for `t/a.sh#2@14`.
fn file_of(name: &str, root: &Path) -> String {
    let mut file = name;
    for mark in ['@', '#'] {
        if let Some((stem, number)) = file.rsplit_once(mark)
            && (mark == '@' && root.join(stem).is_file() || number.parse::<u32>().is_ok())
            && !root.join(file).exists()
        {
            file = stem;
        }
    }
    file.to_owned()
}

#[cfg(test)]
mod tests {
    use ferry_model::case::Case;
    use ferry_model::event::{Event, Rung};
    use ferry_model::{Digest, TreeId};

    use super::*;

    #[test]
    fn a_kept_case_passes_only_if_its_level_comes_no_later_in_the_plan() {
        let [first, last] = [2, 1].map(LevelId::new);
        let rung = |id| Rung { id, name: String::new(), cases: 1 };
        let kept =
            |name, level| KeptCase { case: Case::new(name, "w"), level: Some(level), round: None };
        let tree = TreeId::empty();
        let verdict = Verdict { passed: 1, ..Verdict::new(tree.clone(), Digest::of("")) };
        let mut state = State::default();
        state.apply(Event::Planned { levels: vec![rung(first), rung(last)], drafted: false });
        state.apply(Event::CasesKept { cases: vec![kept("a", first), kept("b", last)] });
        state.apply(Event::Started { level: first, base: tree.clone(), tree, first: None });
        state.apply(Event::Judged { level: first, verdict });

        let mut cases = super::kept(&Paths { root: "/p".into() }, &state);
        judge(&mut cases, (&Program::default(), &state), std::iter::empty());
        assert_eq!([cases[0].state, cases[1].state], [CaseState::Passing, CaseState::Untried]);
    }
}
