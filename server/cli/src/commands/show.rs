//! `ferry log`, `diff`, `summary` and `export`.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use clap::{Args, Subcommand};
use ferry_engine::check::Candidate;
use ferry_engine::log::describe;
use ferry_engine::review::Review;
use ferry_engine::{HISTORY_BRANCH, Language, Project, Session};
use ferry_model::event::Entry;
use ferry_model::text::count;
use ferry_model::{Error, LevelId, Result};
use serde_json::json;

use super::hunks::{self, Listing};
use super::one_of;
use crate::{Context, Exit};

#[derive(Debug, Args)]
pub(crate) struct Log {
    /// Show what the agent said and did in this task instead.
    #[arg(long, value_name = "ID")]
    task: Option<u32>,
}

impl Log {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let project = context.project_as_it_is()?;
        if let Some(task) = self.task {
            let log = std::fs::read(project.paths.activity(task)).map_err(|_| {
                Error::usage(format!("there is no log of task {task}"))
                    .hint("`ferry log` lists the tasks")
            })?;
            let log = String::from_utf8_lossy(&log);
            context.console.report(&json!({ "activity": log.lines().collect::<Vec<_>>() }), &log);
            return Ok(Exit::Success);
        }
        let entries = project.journal.entries(0)?;
        let line = |Entry { seq, time, event }: &Entry| {
            let time = humantime::format_rfc3339_seconds(
                SystemTime::UNIX_EPOCH + Duration::from_millis(*time),
            );
            format!("{seq:>5}  {time}  {}\n", describe(event))
        };
        context
            .console
            .report(&json!({ "events": entries }), entries.iter().map(line).collect::<String>());
        Ok(Exit::Success)
    }
}

/// One side of one level.
#[derive(Debug, Args)]
struct Side {
    /// The reduced C, or its translation.
    #[arg(value_parser = one_of::<Language>(&["c", "rust"]))]
    language: Language,
    /// The level, such as FL3.
    #[arg(value_name = "FLn")]
    level: LevelId,
}

impl Side {
    /// The project, with its C reduced if that is what is asked for.
    fn project(&self, context: &Context) -> Result<Project> {
        let project = context.project()?;
        if self.language == Language::C && !project.is_running() {
            project.prepare(&context.console)?;
        }
        Ok(project)
    }
}

#[derive(Debug, Args)]
pub(crate) struct Diff {
    #[command(flatten)]
    side: Side,
    /// List the proposal's hunks, as `--hunk` names them. With `--json`, each has its evidence.
    #[arg(long)]
    hunks: bool,
    /// List them with their evidence, the riskiest first. The first time, this builds the crate and
    /// runs its cases.
    #[arg(long)]
    by_risk: bool,
    /// Show only what has changed in the proposal since you last decided, commented or asked on it.
    #[arg(long, conflicts_with_all = ["hunks", "by_risk"])]
    since_review: bool,
}

impl Diff {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        if self.since_review {
            return since_review(context, &self.side);
        }
        let (project, Side { language, level }) = (self.side.project(context)?, self.side);
        if self.hunks && !self.by_risk && !context.console.json {
            let review = project.review(level)?;
            let own = project.hunks_in_stride(level)?;
            context.console.report(&review, hunks::in_order(&review, own.as_ref()));
            return Ok(Exit::Success);
        }
        if self.hunks || self.by_risk {
            let review = project.review(level)?;
            let assessment = project.assess(level, &context.console)?;
            let state = project.state()?;
            let own = project.hunks_in_stride(level)?;
            let listing = Listing::new(&review, &assessment, state.stride(level), own.as_ref());
            context.console.report(&listing, &listing);
            return Ok(Exit::Success);
        }
        let diff = project.diff(language, level)?;
        if context.console.json {
            let mut review = project.review(level).ok().filter(|_| language == Language::Rust);
            if let Some(review) = &mut review
                && let Some(own) = project.hunks_in_stride(level)?
            {
                review.hunks.retain(|it| own.contains(&it.hunk.id));
            }
            let (proposal, hunks) = review.map(|review| (review.proposal, review.hunks)).unzip();
            context
                .console
                .report(&json!({ "diff": diff, "proposal": proposal, "hunks": hunks }), "");
        } else {
            context.console.raw(&diff);
        }
        Ok(Exit::Success)
    }
}

fn since_review(context: &Context, side: &Side) -> Result<Exit> {
    let level = side.level;
    if side.language == Language::C {
        let error = Error::usage("`--since-review` is for a proposal, which is Rust");
        return Err(error.hint(format!("run `ferry diff rust {level} --since-review`")));
    }
    let project = context.project()?;
    let (since, diff) = project.since_review(level)?;
    if context.console.json {
        let Review { proposal, mut hunks, .. } = project.review(level)?;
        hunks.retain(|it| since.has_changed(&it.hunk));
        let result =
            json!({ "diff": diff, "proposal": proposal, "since": since.read, "hunks": hunks });
        context.console.report(&result, "");
    } else {
        context.console.raw(&diff);
    }
    Ok(Exit::Success)
}

#[derive(Debug, Args)]
pub(crate) struct Summary {
    /// The level, such as FL3; or `refine`.
    #[arg(value_name = "FLn")]
    level: LevelId,
}

impl Summary {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let summary = context.project()?.summary(self.level, &context.console)?;
        context.console.report(&summary, summary.markdown());
        Ok(Exit::Success)
    }
}

#[derive(Debug, Subcommand)]
pub(crate) enum Export {
    /// Write a level's reduced C, with a ferry.toml that names its cases.
    C(Tree),
    /// Write a level's crate, which inside a stride is that of the whole stride.
    Rust(Tree),
    /// Build a library's port, and write its `lib/` and `include/` as a drop-in for the C's.
    Library {
        /// A new or empty folder.
        #[arg(value_name = "DIR")]
        to: PathBuf,
        /// The workspace to build. By default, `rust/`.
        #[arg(long, value_name = "DIR")]
        rust: Option<PathBuf>,
    },
    /// Write a bare git repository with one commit for each accepted level or stride, to fetch or clone.
    History {
        /// A new or empty folder.
        #[arg(value_name = "DIR")]
        to: PathBuf,
    },
}

#[derive(Debug, Args)]
pub(crate) struct Tree {
    /// The level, such as FL3.
    #[arg(value_name = "FLn")]
    level: LevelId,
    /// A new or empty folder.
    #[arg(value_name = "DIR")]
    to: PathBuf,
}

impl Export {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let (what, to) = match self {
            Self::C(Tree { level, to }) => {
                let project = Side { language: Language::C, level }.project(context)?;
                Session::open(&project, &context.console)?
                    .export_c(level, &context.dir.join(&to))?;
                (level.to_string(), to)
            }
            Self::Rust(Tree { level, to }) => {
                let project = context.project()?;
                project.export_rust(level, &context.dir.join(&to))?;
                (project.state()?.stride_name(level), to)
            }
            Self::Library { to, rust } => {
                let project = context.project()?;
                let dir = rust.map_or_else(|| project.paths.rust(), |dir| context.dir.join(dir));
                let session = Session::open(&project, &context.console)?;
                session.export_library(&Candidate { dir, level: None }, &context.dir.join(&to))?;
                (format!("the library {}", session.config.program.title()), to)
            }
            Self::History { to } => {
                let commits = context.project()?.export_history(&context.dir.join(&to))?;
                (format!("{} on the branch `{HISTORY_BRANCH}`", count(commits, "commit")), to)
            }
        };
        let text = format!("wrote {what} to {}", to.display());
        context.console.report(&json!({ "dir": context.dir.join(to) }), text);
        Ok(Exit::Success)
    }
}
