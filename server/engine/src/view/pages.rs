//! The view files that are prose, in Markdown. What agents and programs wrote stays text in them.

use ferry_model::escalation::Choice;
use ferry_model::event::Ending;
use ferry_model::state::Question;
use ferry_model::text::{count, printable};

use super::Snapshot;
use crate::refine::Search;
use crate::status::{LevelStatus, Status};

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
    section(&mut blocks, "Levels", levels.map(|level| plain(&level_line(level))));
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
                format!("**{choice}**{advice}: {}", plain(&escalation.subject.effect(choice)))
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

/// What the migration is doing or waiting for, in one sentence.
pub fn headline(status: &Status) -> String {
    let in_review = status.levels.iter().filter(|level| level.proposal.is_some()).count();
    if let Some(change) = status.outdated.as_ref().filter(|_| !status.running) {
        return format!("The port has to be judged again: {change}.");
    }
    match (&status.task, &status.ending) {
        _ if status.done => "The migration is done.".to_owned(),
        _ if !status.escalations.is_empty() => "An escalation waits for your answer.".to_owned(),
        (Some(task), _) if status.running => {
            format!("{}: {} by {}.", task.level, task.stage, task.agent)
        }
        (_, Some(Ending::Failed { message, .. })) => format!("The run failed: {message}"),
        _ if in_review > 0 => format!("{} to review.", count(in_review, "proposal")),
        _ if status.running => "A run is going on.".to_owned(),
        _ if status.record.is_none() => "The migration has not started.".to_owned(),
        _ => "No run is going on.".to_owned(),
    }
}

/// `FL2 closures · in-review · passes the gates with 14 cases`.
pub fn level_line(level: &LevelStatus) -> String {
    let cases = level.verdict.clone().unwrap_or_else(|| count(level.cases, "case"));
    format!("{} {} · {} · {cases}", level.id, level.name, level.state)
}

/// `text` on one line, where it can make no link, image or tag.
pub fn plain(text: &str) -> String {
    let words = printable(text).split_whitespace().collect::<Vec<_>>().join(" ");
    words.replace('\\', r"\\").replace('<', r"\<").replace("](", r"]\(").replace("]:", r"]\:")
}

/// `text` as a block that it cannot end.
pub fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", printable(text.trim_end()))
}

fn section(blocks: &mut Vec<String>, title: &str, items: impl IntoIterator<Item = String>) {
    let items: Vec<String> = items.into_iter().map(|item| format!("- {item}")).collect();
    if !items.is_empty() {
        blocks.extend([format!("## {title}"), items.join("\n")]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agents_words_stay_text() {
        assert_eq!(plain("see\n![x](u) \\<img>"), r"see ![x]\(u) \\\<img>");
        assert_eq!(fenced("text", "```\n# out\n"), "````text\n```\n# out\n````");
    }
}
