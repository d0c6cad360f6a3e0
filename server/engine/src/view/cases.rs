//! How each case stands.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use ferry_model::LevelId;
use ferry_model::case::Case;
use ferry_model::gate::{Finding, Verdict};
use ferry_model::state::State;
use serde::{Deserialize, Serialize};

use super::Program;
use crate::Project;
use crate::check::Checked;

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
    /// It is a divergence that was kept.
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
        let (name, state) = (name.to_owned(), CaseState::Untried);
        let (weak, generated, message, diff, checked) = Default::default();
        Self { name, file, level, state, weak, generated, message, diff, checked }
    }

    fn pass(&mut self) {
        (self.state, self.message, self.diff) = (CaseState::Passing, None, None);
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

/// The files in which `ferry fuzz` and the gates keep divergences as cases.
pub(super) fn records(project: &Project) -> BTreeSet<PathBuf> {
    let folders = fs::read_dir(project.paths.state("fuzz/generated")).into_iter().flatten();
    folders.flatten().map(|folder| folder.path().join("case.json")).collect()
}

/// Those cases, untried.
pub(super) fn kept(project: &Project) -> impl Iterator<Item = (CaseStatus, Case)> {
    #[derive(Deserialize)]
    struct Kept {
        case: Case,
        level: Option<LevelId>,
    }
    records(project).into_iter().filter_map(|record| {
        let Kept { case, level } = serde_json::from_slice(&fs::read(&record).ok()?).ok()?;
        let input = match (case.files.contains_key(&case.file), case.stdin.0.is_empty()) {
            (true, _) => format!("files/{}", case.file),
            (false, false) => "stdin".to_owned(),
            (false, true) => "command".to_owned(),
        };
        let file = record.with_file_name(input);
        let file = file.strip_prefix(&project.paths.root).ok()?.to_str()?.to_owned();
        Some((CaseStatus { generated: true, ..CaseStatus::new(&case.name, file, level) }, case))
    })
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
        for case in &mut *cases {
            if verdict.failing.contains(&case.name) || is_named(&case.name, &verdict.findings) {
                case.fail(&verdict.findings);
            } else if case.generated && case.level.is_some_and(|own| own <= level) {
                if verdict.pass().is_some() {
                    case.pass();
                }
            } else if ran_all && due.contains(case.name.as_str()) {
                case.pass();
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
                case.pass();
            } else {
                (case.state, case.message, case.diff) = (CaseState::Untried, None, None);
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
            && number.parse::<u32>().is_ok()
            && !root.join(file).exists()
        {
            file = stem;
        }
    }
    file.to_owned()
}
