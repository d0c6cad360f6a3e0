//! The journal in words.

use ferry_model::event::{Ending, Event};
use ferry_model::review::{Author, Comment};
use ferry_model::text::{clip, count, list};
use ferry_store::folder::BASELINE;

/// One line for an event.
pub fn describe(event: &Event) -> String {
    match event {
        Event::RunStarted { .. } => "the run starts".to_owned(),
        Event::HaltRequested { now } => format!("asked to {}", if *now { "stop" } else { "pause" }),
        Event::RunEnded { ending } => match ending {
            Ending::Done => "the run ends, with nothing left to do".to_owned(),
            Ending::Reached => "the run has come as far as was asked".to_owned(),
            Ending::Waiting => "the run ends, and waits for a person".to_owned(),
            Ending::Halted => "the run ends on request".to_owned(),
            Ending::Failed { message, .. } => format!("the run failed: {}", first_line(message)),
        },
        Event::Recorded { record } => {
            format!(
                "recorded {}, which run {:.1}% of the C",
                count(record.cases, "case"),
                record.coverage
            )
        }
        Event::Planned { levels, .. } => format!("planned {}", count(levels.len(), "level")),
        Event::Reduced { level, reduction } => {
            format!("{level} reduced to {} of C", count(reduction.c_lines, "line"))
        }
        Event::Started { level, first: None, .. } => format!("{level} started"),
        Event::Started { level, first: Some(first), .. } => {
            format!("{first} to {level} started, as one stride")
        }
        Event::Shortened { level, to } => {
            format!("the stride up to {level} has stalled, so it ends at {to} and keeps its Rust")
        }
        Event::Spared { level } => format!("{level} has nothing left to port, and gets no task"),
        Event::TaskOpened { task, .. } => {
            format!("{} task {}: {} by {}", task.level, task.id, task.stage, task.agent)
        }
        Event::Spent { task, spend } => format!("task {task} interrupted after {spend}"),
        Event::TaskEnded { task, reply, .. } => format!("task {task} {reply}"),
        Event::Judged { level, verdict } => format!("{level} {verdict}"),
        Event::ClaimTried { level, upheld, .. } if upheld.is_empty() => {
            format!("{level}: the claim was tried against the C, and holds for no case")
        }
        Event::ClaimTried { level, upheld, .. } => {
            format!(
                "{level}: the claim was tried against the C, and holds for {}",
                count(upheld.len(), "case")
            )
        }
        Event::CauseNamed { level, cause } => format!("{level}: the claim is about {cause}"),
        Event::Reverted { level, .. } => {
            format!("{level}: the cleanup broke it, and is taken back")
        }
        Event::Restacked { level, conflicts, .. } => {
            format!("{level} restacked with {}", count(conflicts.len(), "conflict"))
        }
        Event::Commented { level, comments } => {
            format!("{level} is to be reworked: {}", said(comments))
        }
        Event::Proposed { level, .. } => format!("{level} proposed"),
        Event::Refined { .. } => "a refinement is proposed".to_owned(),
        Event::HunksDecided { level, hunks, kept, .. } => {
            format!(
                "{level}: {} {}",
                count(hunks.len(), "hunk"),
                if *kept { "accepted" } else { "dropped" }
            )
        }
        Event::HunksReopened { level, hunks, .. } => {
            format!("{level}: {} pending again", count(hunks.len(), "hunk"))
        }
        Event::Asked { level, question, .. } => {
            format!("asked about {level}: {}", first_line(&question.to_string()))
        }
        Event::Unanswered { question, why } => {
            format!("no agent could answer the question of event {question}: {}", first_line(why))
        }
        Event::Rejected { level, comments, .. } => format!("{level} sent back: {}", said(comments)),
        Event::Accepted { level, by: Author::Ferry, .. } => {
            format!("{level} accepted, with review turned off")
        }
        Event::Accepted { level, .. } => format!("{level} accepted"),
        Event::Edited { .. } => "took in your edits to rust/".to_owned(),
        Event::Moved { function, level, .. } => format!("moved {function} to {level}"),
        Event::RolledBack { level, .. } => format!("discarded {level} and above"),
        Event::Undone { decision } => format!("undid event {decision}"),
        Event::Escalated { escalation } => {
            format!("escalation {}: {}", escalation.id, escalation.question)
        }
        Event::Answered { id, answer } => {
            let by = if answer.by == Author::Ferry { " by a standing rule" } else { "" };
            format!(
                "escalation {id} answered{by}: {} {}",
                answer.choice,
                first_line(&answer.message)
            )
            .trim_end()
            .to_owned()
        }
        Event::Settled { level, what } => format!("{level} settled: {what}"),
        Event::Prepared { .. } => "the levels are up to date".to_owned(),
        Event::CodeGained { level, .. } => {
            format!("{level}: the C has gained code that no case runs")
        }
        Event::CasesKept { cases } => {
            format!("kept {}", list(cases.iter().map(|kept| &kept.case.name), 6))
        }
        Event::CasesDropped { names } => format!("dropped {}, as you removed it", list(names, 6)),
        Event::WaiverMoved { id, line } => {
            format!("the waiver of escalation {id} follows its line, which is now line {line}")
        }
        Event::WaiverExtended { id, cases } => {
            format!("the waiver of escalation {id} also covers {}", list(cases, 5))
        }
        Event::WaiverLapsed { id } => {
            format!("the waiver of escalation {id} has lapsed, since its line was rewritten")
        }
        Event::BugFound { bug } if bug.harmless => {
            format!("a sanitizer's report is harmless: {}", first_line(&bug.report))
        }
        Event::BugFound { bug } => format!("an input breaks the C: {}", first_line(&bug.report)),
        Event::CorpusGrew { count: inputs, .. } => {
            format!("the corpus gained {}", count(*inputs, "input"))
        }
        Event::Seeded { .. } => "the adversary's inputs are the first cases".to_owned(),
        Event::Probed { level, tally } => {
            format!("{level}: ran the adversary's {}", count(tally.written, "input"))
        }
        Event::Requested { task, key } => format!("task {task} is for the request {}", key.short()),
        Event::Withdrawn { id } => format!("escalation {id} needs no answer any more"),
        Event::Checkpointed { .. } => "saved how far the refinement has come".to_owned(),
        Event::Followed { updates, .. } if updates.is_empty() => {
            "the C's code is as it was ported, so it needs no new level".to_owned()
        }
        Event::Followed { updates, .. } => {
            let changes = updates.iter().flat_map(|update| &update.changes);
            let names = list(changes.map(|changed| &changed.difference.name), 5);
            let levels = list(updates.iter().map(|update| update.rung.id), 5);
            format!("the C has changed in {names}, which makes {levels}")
        }
        Event::Contrasted { level, contrast } => match &contrast.no_search {
            Some(why) => format!("{level}: the old C no longer builds: {}", first_line(why)),
            None => {
                let cases = contrast.witnesses.iter().map(|witness| &witness.case);
                let cases = if cases.len() == 0 { "no case".to_owned() } else { list(cases, 3) };
                format!("{level}: the old C and the new differ on {cases}")
            }
        },
        Event::ScriptsKept { .. } => "kept the scripts that build the C".to_owned(),
        Event::Shared { .. } => format!("wrote rust/{BASELINE}"),
        Event::Inherited { inheritance, .. } => {
            let accepted = inheritance.ledger.levels.iter().filter(|it| it.accepted).count();
            format!("took over {} from rust/{BASELINE}", count(accepted, "accepted level"))
        }
        Event::Upgraded { .. } => "upgraded the journal from format 1".to_owned(),
    }
}

/// Whether an event is of no interest to someone who watches a run. `ferry log` still shows it.
pub fn is_bookkeeping(event: &Event) -> bool {
    matches!(
        event,
        Event::RunStarted { .. }
            | Event::RunEnded { .. }
            | Event::Started { first: None, .. }
            | Event::Prepared { .. }
            | Event::CasesKept { .. }
            | Event::BugFound { .. }
            | Event::CorpusGrew { .. }
            | Event::Seeded { .. }
            | Event::Probed { .. }
            | Event::Requested { .. }
            | Event::Checkpointed { .. }
            | Event::ScriptsKept { .. }
            | Event::Shared { .. }
            | Event::Upgraded { .. }
    )
}

fn said(comments: &[Comment]) -> String {
    comments.first().map(|comment| first_line(&comment.to_string())).unwrap_or_default()
}

fn first_line(text: &str) -> String {
    clip(text.lines().next().unwrap_or_default(), 160)
}
