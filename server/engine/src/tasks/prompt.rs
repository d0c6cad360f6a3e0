//! Filling the templates in `prompts/`.

use ferry_agents::EXTERNAL;
use ferry_model::config::{self, Config};
use ferry_model::escalation::Choice;
use ferry_model::review::Author;
use ferry_model::state::{State, Work};
use ferry_model::{Context, Error, Result};
use ferry_store::folder;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Value, json};

use super::Brief;
use super::workdir::Workdir;
use crate::markdown::fenced_verbatim;
use crate::project::{Project, embedded};

/// A template's name, and the values that are particular to it.
pub(crate) struct Prompt {
    pub template: String,
    pub values: Value,
}

/// Fills the template with its own values, and with those that every prompt may use.
pub(super) fn render(
    project: &Project,
    config: &Config,
    brief: &Brief<'_>,
    prompt: Prompt,
) -> Result<String> {
    let Brief { state, task, .. } = *brief;
    let ferry = match task.agent.as_str() {
        EXTERNAL => project.host.ferry.to_string_lossy(),
        _ => "ferry".into(),
    };
    let rules = state.standing_rules().map(|(_, answer)| &answer.message);
    let crates = config.rust.crates.iter().chain(state.crates(Choice::Accept));
    let mut context = json!({
        "program": config.program.title(),
        "programs": config.program.ported().iter().map(|it| &it.name).collect::<Vec<_>>(),
        "library": config.library,
        "kind": if config.library.is_some() { "library" } else { "program" },
        "task": task,
        "dir": Workdir::of(&project.paths, task.stage.role()).folder(),
        "ferry": shlex::try_quote(&ferry).cannot("quote the path of ferry")?,
        "rules": rules.filter(|rule| !rule.is_empty()).collect::<Vec<_>>(),
        "crates": crates.collect::<Vec<_>>(),
    });
    if let (Some(context), Value::Object(values)) = (context.as_object_mut(), prompt.values) {
        context.extend(values);
    }
    let templates = templates(project, config)?;
    let rendered =
        templates.get_template(&prompt.template).and_then(|it| it.render(Serde(&context)));
    let mut text = rendered.map_err(bad_template)?;
    if !task.stage.is_round() {
        for advice in &state.advice {
            text += &format!("\nThe person who owns this migration says: {advice}\n");
        }
    }
    Ok(text)
}

/// The prompt of the open task, as its agent gets it.
pub(crate) fn handed_out(project: &Project, state: &State) -> Result<String> {
    let open = state.task.as_ref().ok_or_else(|| Error::refused("no task is open"))?;
    let mut text = project.journal.text(&open.prompt)?;
    // The project may have been moved since the prompt was written.
    let dir = Workdir::of(&project.paths, open.task.stage.role()).folder().display().to_string();
    if !text.contains(&dir) {
        text += &format!("\nYour folder is now `{dir}`.\n");
    }
    Ok(text)
}

/// One word for why a task is set, by which a replay tells its steps apart.
pub(crate) fn cue(work: &Work) -> &'static str {
    let is_commented = work.comments.iter().any(|comment| comment.author == Author::Person);
    if is_commented { "commented" } else { "" }
}

fn templates(project: &Project, config: &Config) -> Result<Environment<'static>> {
    let mut sources = embedded::prompts();
    if let Some(own) = &config.run.prompts {
        sources.extend(folder::read(&project.paths.root.join(own.as_str()))?);
    }
    let syntax = SyntaxConfig::builder()
        .trim_blocks(true)
        .lstrip_blocks(true)
        .keep_trailing_newline(true)
        .build();
    let mut templates = Environment::new();
    templates.set_syntax(syntax.map_err(bad_template)?);
    templates.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    templates.add_filter("fenced", |text: &str, language: Option<&str>| {
        fenced_verbatim(language.unwrap_or_default(), text)
    });
    templates.set_loader(move |name| Ok(sources.get(name).map(|bytes| config::decode(bytes))));
    Ok(templates)
}

fn bad_template(error: minijinja::Error) -> Error {
    Error::usage(format!("a prompt's template is wrong: {error}"))
        .hint("correct it in the folder that `run.prompts` names, or remove it to use Ferry's own")
}
