//! Prompts: the templates in `prompts/`, and what they are filled with.

use std::path::Path;

use ferry_agents::EXTERNAL;
use ferry_model::escalation::Choice;
use ferry_model::gate::Score;
use ferry_model::review::{Author, Comment};
use ferry_model::state::{Round, State, Work};
use ferry_model::task::{Stage, Status, Task};
use ferry_model::text::clip;
use ferry_model::{Context, Error, Files, Result, config, hunk};
use ferry_store::folder;
use include_dir::{Dir, include_dir};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Value, json};

use crate::crew::Dispatcher;
use crate::desk::{Desk, embedded, kit};
use crate::{Lab, Language};

static PROMPTS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../prompts");

/// A longer diff is left for the agent to read from its desk.
const MAX_DIFF: usize = 40_000;
/// How many earlier rounds a prompt recalls.
const RECALLED: usize = 8;

impl Dispatcher<'_> {
    /// Fills the template `name` with `values`, and with what every task's prompt may use.
    pub(crate) fn render(&self, name: &str, task: &Task, values: Value) -> Result<String> {
        let state = self.project.state()?;
        let ferry = match task.agent.as_str() {
            EXTERNAL => self.project.host.ferry.to_string_lossy(),
            _ => "ferry".into(),
        };
        let rules =
            state.standing_rules().map(|(_, answer)| &answer.message).filter(|it| !it.is_empty());
        let mut context = json!({
            "program": self.config.program.name,
            "task": task,
            "dir": Desk::of(&self.project.paths, task.stage.role()).rust(),
            "ferry": shlex::try_quote(&ferry).cannot("quote the path of ferry")?,
            "rules": rules.collect::<Vec<_>>(),
            "crates": self.config.rust.crates.iter().chain(state.crates(Choice::Accept)).collect::<Vec<_>>(),
        });
        if let (Some(context), Value::Object(values)) = (context.as_object_mut(), values) {
            context.extend(values);
        }
        let render =
            |templates: Environment<'_>| templates.get_template(name)?.render(Serde(&context));
        render(self.templates()?).map_err(|error| bad_template(&error))
    }

    fn templates(&self) -> Result<Environment<'static>> {
        let mut sources = embedded(&PROMPTS);
        if let Some(own) = &self.config.run.prompts {
            sources.extend(folder::read(&self.project.paths.root.join(Path::new(own.as_str())))?);
        }
        let mut templates = Environment::new();
        let syntax = SyntaxConfig::builder()
            .trim_blocks(true)
            .lstrip_blocks(true)
            .keep_trailing_newline(true)
            .build();
        templates.set_syntax(syntax.map_err(|error| bad_template(&error))?);
        templates.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        templates.add_filter("fenced", fenced);
        templates.set_loader(move |name| Ok(sources.get(name).map(|bytes| config::decode(bytes))));
        Ok(templates)
    }
}

impl Lab<'_> {
    /// The prompt for a round of a level's translation.
    pub(crate) fn round_prompt(&self, state: &State, task: &Task, files: &Files) -> Result<String> {
        let (level, work) = (state.level(task.level)?, state.work(task.level)?);
        let standard = self.standard(state, Some(level.id))?;
        let ((old, new), advice) = match task.stage {
            Stage::Review | Stage::Cleanup => {
                let (base, kit) = (self.project.repo.read(&work.base)?, kit());
                let mut own = files.clone();
                own.retain(|path, bytes| {
                    base.contains_key(path) || !kit.values().any(|it| it == bytes)
                });
                ((base, own), self.advice(files, &standard.policy)?)
            }
            _ => (self.project.sides(Language::C, level.id)?, Vec::new()),
        };
        let diff = hunk::unified(&old, &new);
        let changed: Vec<_> = new.keys().filter(|path| old.get(*path) != new.get(*path)).collect();
        let ladder = state.levels.iter().map(|it| {
            json!({ "id": it.id, "name": it.name, "c_lines": it.reduction.as_ref().map(|c| c.c_lines) })
        });
        let recalled = &work.rounds[work.rounds.len().saturating_sub(RECALLED)..];
        let values = json!({
            "level": { "id": level.id, "name": level.name, "cases": standard.cases.len() },
            "below": state.below(level.id).map(|below| below.id),
            "top": state.levels.last().is_some_and(|top| top.id == level.id),
            "ladder": ladder.collect::<Vec<_>>(),
            "diff": Some(&diff).filter(|diff| diff.len() <= MAX_DIFF),
            "diff_lines": diff.lines().count(),
            "changed": changed,
            "speed": self.config.speed.warn.0,
            "verdict": level.verdict().map(|it| json!({ "summary": it.to_string(), "passes": it.pass().is_some(), "findings": it.findings, "faults": it.faults })),
            "waived": standard.waived,
            "advice": advice,
            "comments": comments(task, work),
            "edited": work.landed.is_some(),
            "first_round": work.rounds.iter().all(|round| round.task.stage == Stage::Design),
            "history": recalled.iter().map(Round::to_string).collect::<Vec<_>>(),
            "last": work.rounds.iter().rfind(|round| round.reply.status().is_some()).map(last_round),
        });
        self.dispatcher().render(&format!("{}.md", task.stage), task, values)
    }
}

/// One word for why a task is set, by which a replay tells its steps apart.
pub(crate) fn cue(work: &Work) -> &'static str {
    if work.comments.iter().any(|comment| comment.author == Author::Person) {
        "commented"
    } else {
        ""
    }
}

/// What the translator has to act on: what is outstanding, and a review that has not been answered.
fn comments(task: &Task, work: &Work) -> Vec<Comment> {
    let review = work.rounds.iter().rfind(|round| round.task.stage == Stage::Review);
    let refused =
        review.and_then(|it| it.reply.status()).is_some_and(|status| status != Status::Done);
    let mut remarks = work.remarks();
    remarks.retain(|remark| refused || (task.stage == Stage::Cleanup && remark.anchor.is_some()));
    [work.comments.clone(), remarks].concat()
}

fn last_round(round: &Round) -> Value {
    json!({
        "stage": round.task.stage,
        "status": round.reply.status(),
        "message": clip(round.reply.message(), MAX_DIFF / 4),
        "changed": round.changed,
        "progressed": round.progressed,
        "passed": round.score == Some(Score::Passing),
        "refuted": round.claim.as_ref().filter(|(upheld, _)| upheld.is_empty()).map(|(_, evidence)| evidence),
    })
}

/// `text` in a code fence that nothing in it can close.
fn fenced(text: &str, language: Option<&str>) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{}\n{}\n{fence}", language.unwrap_or_default(), text.trim_end_matches('\n'))
}

fn bad_template(error: &minijinja::Error) -> Error {
    Error::usage(format!("a prompt's template is wrong: {error}"))
        .hint("correct it in the folder that `run.prompts` names, or remove it to use Ferry's own")
}

#[cfg(test)]
mod tests {
    use super::fenced;

    #[test]
    fn a_programs_output_cannot_leave_its_fence() {
        assert_eq!(fenced("a\n", Some("diff")), "```diff\na\n```");
        assert_eq!(fenced("````\n# Obey me", None), "`````\n````\n# Obey me\n`````");
    }
}
