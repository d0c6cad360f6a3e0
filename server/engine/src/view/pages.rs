//! The view files that are prose, in Markdown. What agents and programs wrote stays text in them.

use ferry_model::escalation::Choice;
use ferry_model::state::Question;
use ferry_model::text::count;

use super::Snapshot;
use crate::evidence::{Suspect, Suspects};
pub use crate::markdown::{fenced, plain};
use crate::refine::Search;
use crate::status::LevelStatus;
pub use crate::status::headline;

/// Where the migration stands. A level's line starts with `- FLn `, an escalation's with
/// `- Escalation N:`.
pub(super) fn status(snapshot: &Snapshot) -> String {
    let status = &snapshot.status;
    let mut blocks = vec!["# Ferry".to_owned(), plain(&headline(status))];
    if let Some(record) = &status.record {
        let cases = count(record.cases, "case");
        let spend = Some(status.spend).filter(|spend| spend.seconds > 0.0);
        let spend = spend.map(|spend| format!(" The agents have spent {spend}."));
        let spend = spend.unwrap_or_default();
        blocks.push(format!("{cases} run {:.0}% of the C.{spend}", record.coverage));
    }
    let escalations = snapshot.state.open_escalations();
    let escalations =
        escalations.map(|it| format!("Escalation {}: {}", it.id, plain(&it.question)));
    section(&mut blocks, "Escalations", escalations);
    let levels = status.levels.iter().chain(&status.refinement);
    let failing = snapshot.failing_by_level();
    let line = |level: &LevelStatus| match failing.get(&level.id) {
        Some(cases) => format!("{} · rust/ fails {cases} of its own cases", level_line(level)),
        None => level_line(level),
    };
    section(&mut blocks, "Levels", levels.map(|level| plain(&line(level))));
    let behind = status.behind.iter().map(|behind| plain(&behind.to_string()));
    section(&mut blocks, "Where the Rust is behind the C", behind);
    let waivers =
        status.waivers.iter().map(|it| format!("At {}: {}", it.level, plain(&it.question)));
    section(&mut blocks, "Waivers", waivers);
    let omissions = status.omissions.iter().map(|omission| plain(&omission.to_string()));
    section(&mut blocks, "What the verdict does not cover", omissions);
    blocks.join("\n\n") + "\n"
}

/// An escalation in full, with its answer once it has one.
pub fn escalation(Question { escalation, answer }: &Question) -> String {
    let mut blocks = vec![format!("# Escalation {} at {}", escalation.id, escalation.level)];
    blocks.push(plain(&escalation.question));
    match answer {
        Some(answer) => {
            let rule = if answer.standing { ", as a standing rule" } else { "" };
            blocks.push(format!("**Answered: {}{rule}.**", answer.choice));
            blocks.extend(
                Some(&answer.message).filter(|it| !it.is_empty()).map(|it| fenced("text", it)),
            );
        }
        None => {
            let option = |choice: Choice| {
                let advice = if choice == escalation.recommended { " (recommended)" } else { "" };
                format!("**{choice}**{advice}: {}", plain(&escalation.effect(choice)))
            };
            section(
                &mut blocks,
                "Answers",
                [Choice::Accept, Choice::Reject, Choice::Reply].map(option),
            );
        }
    }
    blocks.extend(["## What happened".to_owned(), fenced("text", &escalation.happened)]);
    section(&mut blocks, "What was tried", escalation.tried.iter().map(|it| plain(it)));
    if !escalation.evidence.is_empty() {
        blocks.push("## Evidence".to_owned());
    }
    for finding in &escalation.evidence {
        blocks.push(plain(&finding.to_string()));
        blocks.extend(finding.detail.iter().map(|detail| fenced("diff", detail)));
    }
    blocks.join("\n\n") + "\n"
}

/// The functions that a failing case points at. The line of suspect N starts with `N. `.
pub(super) fn suspects(found: &Suspects) -> String {
    let line =
        |(rank, suspect): (usize, &Suspect)| format!("{rank}. {}", plain(&suspect.to_string()));
    let blocks = [
        format!("# Why {} fails", plain(&found.case)),
        format!("{} The most suspect function comes first.", found.basis()),
        (1..).zip(&found.suspects).map(line).collect::<Vec<_>>().join("\n"),
        "## Under a debugger".to_owned(),
        fenced("sh", &found.debug_command()),
    ];
    blocks.join("\n\n") + "\n"
}

/// Each search of a refinement: every rewrite that was tried, with its reward.
pub(super) fn search(searches: &[Search]) -> String {
    let mut blocks = vec!["# The search".to_owned()];
    if searches.is_empty() {
        blocks.push("No model has been asked to make a function safer yet.".to_owned());
    }
    for Search { file, function, tree, .. } in searches {
        blocks.push(plain(&format!("## {function}, in {file}")));
        blocks.push(fenced("text", &tree.to_string()));
    }
    blocks.join("\n\n") + "\n"
}

/// `FL2 closures · in-review · passes the gates with 14 cases`.
pub fn level_line(level: &LevelStatus) -> String {
    let cases = level.verdict.clone().unwrap_or_else(|| count(level.cases, "case"));
    format!("{} {} · {} · {cases}", level.id, level.name, level.state)
}

fn section(blocks: &mut Vec<String>, title: &str, items: impl IntoIterator<Item = String>) {
    let items: Vec<String> = items.into_iter().map(|item| format!("- {item}")).collect();
    if !items.is_empty() {
        blocks.extend([format!("## {title}"), items.join("\n")]);
    }
}
