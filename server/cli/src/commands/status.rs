//! `ferry status`.

use std::fmt::{self, Display};

use ferry_engine::Project;
use ferry_engine::status::{LevelStatus, OpenEscalation, Status};
use ferry_model::escalation::Choice;
use ferry_model::event::Ending;
use ferry_model::task::Spend;
use ferry_model::text::{clip, count, list};
use ferry_model::{LevelState, Result};

use crate::{Context, Exit};

/// How many changes of the C the screen lists.
const MAX_BEHIND: usize = 20;

pub(super) fn run(context: &Context) -> Result<Exit> {
    show(context, &context.project()?).map(|()| Exit::Success)
}

pub(super) fn show(context: &Context, project: &Project) -> Result<()> {
    let status = project.status()?;
    context.console.report(&status, Screen(&status));
    Ok(())
}

struct Screen<'a>(&'a Status);

impl Display for Screen<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = self.0;
        self.ladder(f)?;
        for waiver in &status.waivers {
            let what = match waiver.cases.as_slice() {
                [] => waiver.question.clone(),
                cases => list(cases, 10),
            };
            writeln!(f, "waived at {} (escalation {}): {what}", waiver.level, waiver.escalation)?;
        }
        status.omissions.iter().try_for_each(|omission| writeln!(f, "{omission}"))?;
        if status.spend != Spend::default() {
            let roles = status.spend_by_role.iter().map(|(role, spend)| format!("{role} {spend}"));
            writeln!(f, "spent: {} ({})", status.spend, roles.collect::<Vec<_>>().join("; "))?;
        }
        if status.estimate.remaining != Spend::default() {
            writeln!(f, "ahead: {}", status.estimate)?;
        }
        status.escalations.iter().try_for_each(|open| escalation(f, open))?;
        self.next_move(f)
    }
}

impl Screen<'_> {
    fn ladder(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let levels = || self.0.levels.iter().chain(&self.0.refinement);
        let Some(width) = levels().map(|level| level.name.chars().count().max(4)).max() else {
            return Ok(());
        };
        writeln!(
            f,
            "{:7} {:width$}  {:11} {:>6} {:>8}  gates",
            "level", "adds", "state", "cases", "C lines"
        )?;
        for level in levels() {
            let LevelStatus { id, name, state, cases, c_lines: lines, .. } = level;
            let verdict = level.verdict.as_deref().unwrap_or_default();
            let row = format!("{id:7} {name:width$}  {state:11} {cases:>6} {lines:>8}  {verdict}");
            writeln!(f, "{}", row.trim_end())?;
        }
        writeln!(f)
    }

    fn next_move(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = self.0;
        let mut levels = status.levels.iter().chain(&status.refinement);
        let in_review = levels.find(|level| level.state == LevelState::InReview);
        if let Some(level) = in_review {
            let id = level.stride.last().copied().unwrap_or(level.id);
            writeln!(
                f,
                "to review: `ferry diff rust {id}`, then `ferry accept {id}` or `ferry reject {id} -m TEXT`"
            )?;
            if let [first, ..] = level.stride.as_slice() {
                writeln!(
                    f,
                    "that is all of {first} to {id}; to go level by level, start with `ferry diff rust {first}`"
                )?;
            }
        }
        if !status.behind.is_empty() {
            let changes = count(status.behind.len(), "definition");
            writeln!(f, "behind: the C has changed in {changes} since it was ported")?;
            status.behind.iter().take(MAX_BEHIND).try_for_each(|it| writeln!(f, "  {it}"))?;
            if status.behind.len() > MAX_BEHIND {
                writeln!(f, "  and {} more (`--json`)", status.behind.len() - MAX_BEHIND)?;
            }
        }
        if let Some(change) = &status.outdated {
            writeln!(f, "outdated: {change}, so the verdicts above have to be given again")?;
        }
        match (&status.progress, &status.ending) {
            _ if status.done => {
                let caveat = status.caveat();
                writeln!(f, "done: rust/ holds the port, and passes the top level's gates{caveat}")
            }
            (Some(progress), _) => writeln!(f, "running: {}", progress.step),
            _ if status.running => writeln!(f, "running"),
            (_, Some(Ending::Failed { message, hint })) => {
                writeln!(f, "the last run failed: {message}")?;
                hint.iter().try_for_each(|hint| writeln!(f, "hint: {hint}"))
            }
            _ if status.levels.is_empty() => {
                writeln!(f, "nothing is planned yet; `ferry run` starts")
            }
            _ => writeln!(f, "not running; `ferry run` goes on"),
        }
    }
}

fn escalation(f: &mut fmt::Formatter<'_>, open: &OpenEscalation) -> fmt::Result {
    let escalation = &open.escalation;
    writeln!(f, "\nescalation {}: {}", escalation.id, escalation.question)?;
    clip(&escalation.happened, 8_000).lines().try_for_each(|line| writeln!(f, "  > {line}"))?;
    escalation.tried.iter().try_for_each(|round| writeln!(f, "  tried: {round}"))?;
    escalation.evidence.iter().take(5).try_for_each(|finding| writeln!(f, "  found: {finding}"))?;
    let reply = escalation.effect(Choice::Reply);
    let answers = [
        (Choice::Accept, "--accept", &open.on_accept),
        (Choice::Reject, "--reject", &open.on_reject),
        (Choice::Reply, "-m TEXT ", &reply),
    ];
    for (choice, flag, effect) in answers {
        let mark = if choice == escalation.recommended { " (recommended)" } else { "" };
        writeln!(f, "  ferry answer {} {flag}  {effect}{mark}", escalation.id)?;
    }
    writeln!(f)
}
