//! The annotations of a file that cases are made from.

use ferry_engine::view::{CaseState, CaseStatus};
use ferry_model::text::count;

use super::{ANYWHERE, Annotator, Code};
use crate::command::{Action, Command};

/// How many cases of one file get a diagnostic. A driver can make hundreds of calls.
const MAX_MARKED: usize = 20;

impl Annotator<'_> {
    pub(super) fn cases(&mut self, file: &str) {
        let cases: Vec<_> = self.snapshot.cases.iter().filter(|case| case.file == file).collect();
        let failing = cases.iter().find(|case| case.state == CaseState::Failing);
        let Some(main) = failing.or(cases.first()) else { return };

        let mut title = Vec::new();
        if let Some(level) = main.level.and_then(|level| self.snapshot.level(level)) {
            title.push(format!("{} {}", level.id, level.name));
        }
        title.push(main.state.to_string());
        if cases.len() > 1 {
            title.push(count(cases.len(), "case"));
        }
        let show = match main.state {
            CaseState::Flaky => Command::ShowStatus,
            _ => Command::ShowCase { case: main.name.clone() },
        };
        self.lenses(0, [show.titled(title.join(" · "))]);
        self.lenses(0, actions(main).into_iter().skip(1));
        self.offer(ANYWHERE, actions(main));

        let problems = cases.iter().filter_map(|case| Some((problem(case)?, actions(case))));
        let mut problems: Vec<_> = problems.collect();
        // Weak cases go last, so that they are the ones to be cut off.
        problems.sort_by_key(|((code, _), _)| matches!(code, Code::Weak { .. }));
        for ((code, message), fixes) in problems.into_iter().take(MAX_MARKED) {
            self.mark(code, 0, message, fixes);
        }
    }
}

fn actions(case: &CaseStatus) -> Vec<Action> {
    if case.state == CaseState::Flaky {
        return Vec::new();
    }
    let rerun = Command::Check { level: None, cases: Some(vec![case.name.clone()]) };
    let show = Command::ShowCase { case: case.name.clone() };
    let mut actions = vec![show.titled("Show expected against actual"), rerun.titled("Rerun")];
    if case.state == CaseState::Failing {
        actions.push(Command::ShowSuspects { case: case.name.clone() }.titled("Find the cause"));
    }
    actions
}

/// The code and message of the case's diagnostic, if it needs one.
fn problem(status: &CaseStatus) -> Option<(Code, String)> {
    let case = status.name.clone();
    let reason = status.message.as_deref();
    let failure = |what: &str| {
        let reason = reason.unwrap_or("the Rust does not do what the C does");
        format!("{what}: {reason}\n{}", status.diff.as_deref().unwrap_or_default())
            .trim_end()
            .to_owned()
    };
    Some(match status.state {
        CaseState::Failing if status.generated => {
            (Code::Divergence { case }, failure("C and Rust differ"))
        }
        CaseState::Failing => (Code::Failing { case }, failure(&format!("{} fails", status.name))),
        CaseState::Flaky => {
            (Code::Flaky { case }, format!("{} is set aside: {}", status.name, reason?))
        }
        _ if status.weak => {
            (Code::Weak { case }, format!("A program that does nothing passes {}.", status.name))
        }
        _ => return None,
    })
}
