//! The second route: from c2rust's output, or any unsafe crate, to a safer one.
//!
//! The rules go first, as they cost nothing. Then each function gets a tree search. The result is
//! the proposal of the level `refine`.

mod checkpoint;
mod function_search;
mod judge;
mod origin;
mod rules;
mod rustfmt;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ferry_model::config::{Config, OneOrMany, ReviewMode, Roles};
use ferry_model::event::{Ending, Event};
use ferry_model::review::Author;
use ferry_model::task::Role;
use ferry_model::text::nearest;
use ferry_model::{Error, Files, LevelId, Result, TreeId};
use ferry_sandbox::Sandbox;
use ferry_store::folder;
pub use ferry_syntax::rust::{Counts, FunctionCounts, Metrics};
use ferry_syntax::rust::{Target, targets};
use serde::Serialize;

pub use self::checkpoint::Search;
pub(crate) use self::checkpoint::searches;
use self::checkpoint::{Checkpoint, Goal};
use self::function_search::FunctionSearch;
use self::judge::{Reference, RefineJudge};
pub use self::origin::start_project;
use self::rustfmt::Rustfmt;
use crate::judging;
use crate::orchestrator::Orchestrator;
use crate::programs::Cargo;
use crate::project::Project;
use crate::project::events::EventSink;
use crate::project::observe::Observer;
use crate::review::landing;
use crate::session::Session;
use crate::tasks::{Interrupt, TaskLoop};

/// The name that leaves the refiner's role to the rules alone.
const NO_AGENT: &str = "none";

/// What to refine, and with whom.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RefineOptions {
    /// The crate to start from; by default, c2rust's translation of the project's C.
    pub rust: Option<PathBuf>,
    /// The models of the search, or `none`; by default the refiners of `ferry.toml`.
    pub agents: Vec<String>,
    /// The functions to change, each as `name` or `file:name`; by default all.
    pub functions: Vec<String>,
    /// When a person reviews; by default as `ferry.toml` says.
    pub review: Option<ReviewMode>,
}

/// What a refinement came to.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Refinement {
    /// The counts of the crate that it started from, formatted.
    pub before: Counts,
    /// The counts of the result, formatted.
    pub after: Counts,
    /// How many items each rule changed.
    pub rules: BTreeMap<String, usize>,
    /// Each function that the models were asked about.
    pub searches: Vec<Search>,
    /// `Done` if the result is in `rust/`; `Waiting` for a review or an answer; or `Halted`.
    pub ending: Ending,
}

/// The counts of the crate in `dir`, in total and for each function.
pub fn metrics(dir: &Path) -> Result<Metrics> {
    let files = folder::read(dir)?;
    if !files.keys().any(|path| path.ends_with(".rs")) {
        let error = Error::usage(format!("there is no Rust source in {}", dir.display()));
        return Err(error.hint("name the folder of a crate"));
    }
    Ok(ferry_syntax::rust::metrics(&files))
}

/// Runs or resumes a refinement, as the project's one orchestrator.
pub fn refine(
    project: &Project,
    options: &RefineOptions,
    observer: &dyn Observer,
) -> Result<Refinement> {
    let config = &project.config()?;
    let sandbox = &Sandbox::detect(&config.sandbox)?;
    let models = &models(options, config)?;
    ferry_oracle::check_machine(&project.paths.root)?;
    for model in models {
        ferry_agents::check(model, config, sandbox, &project.agent_environment())?;
    }
    crate::readiness::require(project, config, sandbox, models, observer)?;
    let roles =
        Roles { refiner: OneOrMany::Many(models.clone()), ..project.state()?.roles.clone() };
    ferry_agents::check_budget(config, &roles, &[ferry_model::task::Role::Refiner])?;
    Orchestrator { observer, roles, unattended: true }.run(project, |events, _| {
        let has_c = options.rust.is_none() || !config.tests.is_empty();
        let session = has_c.then(|| Session::with(Arc::clone(events))).transpose()?;
        let cargo = Cargo::new(&events.project.paths, sandbox, &config.program.name);
        let reference = session.as_ref().map_or(Reference::OwnTests(&cargo), Reference::C);
        let refiner = Refiner {
            events,
            config,
            tasks: TaskLoop::new(events, config, sandbox),
            judge: RefineJudge::new(events, reference)?,
            rustfmt: Rustfmt::find()?,
            options,
            models,
        };
        let refinement = refiner.run()?;
        let ending = refinement.ending.clone();
        Ok((refinement, ending))
    })
}

/// Judges a refinement that a person's decisions have changed, in a project without C.
pub(crate) fn rejudge_without_c(events: &EventSink<'_>) -> Result<()> {
    let project = events.project;
    let config = project.config()?;
    let cargo =
        Cargo::new(&project.paths, &Sandbox::detect(&config.sandbox)?, &config.program.name);
    let tree = project.state()?.work(LevelId::REFINE)?.tree.clone();
    let verdict = judging::judge_by_own_tests(events, &cargo, &tree, None)?;
    events.append(Event::Judged { level: LevelId::REFINE, verdict }).map(drop)
}

fn models(options: &RefineOptions, config: &Config) -> Result<Vec<String>> {
    match options.agents.as_slice() {
        [] => Ok(config.roles.of(Role::Refiner).to_vec()),
        [only] if only == NO_AGENT => Ok(Vec::new()),
        several if several.iter().any(|name| name == NO_AGENT) => {
            Err(Error::usage("`--agent none` cannot go with another agent"))
        }
        several => Ok(several.to_vec()),
    }
}

struct Refiner<'a> {
    events: &'a EventSink<'a>,
    config: &'a Config,
    tasks: TaskLoop<'a>,
    judge: RefineJudge<'a>,
    rustfmt: Rustfmt,
    options: &'a RefineOptions,
    models: &'a [String],
}

impl Refiner<'_> {
    fn run(mut self) -> Result<Refinement> {
        let project = self.events.project;
        let base = project.repo.write(&project.rust_files()?)?;
        let origin = self.rustfmt.format(self.origin()?, &Files::new());
        let queue = self.queue(&origin)?;
        self.judge.admit(&origin).map_err(|error| self.explain(&origin, error))?;

        let mut checkpoint = self.checkpoint(&origin)?;
        let mut files = project.repo.read(&checkpoint.tree)?;
        if self.config.refine.rules && checkpoint.rules.is_none() {
            let (result, rules) = self.apply_rules(&files, &queue)?;
            files = result;
            checkpoint.rules = Some(rules);
            checkpoint.advance(self.events, &files, "Apply the rules")?;
        }
        let ending = match self.search_all(&queue, &mut files, &mut checkpoint) {
            Ok(()) => self.propose(base, &files, &mut checkpoint)?,
            Err(Interrupt::Ends(ending)) => ending,
            Err(Interrupt::Fails(error)) => return Err(error),
        };
        Ok(Refinement {
            before: ferry_syntax::rust::metrics(&origin).total,
            after: ferry_syntax::rust::metrics(&files).total,
            rules: checkpoint.rules.unwrap_or_default(),
            searches: checkpoint.searches,
            ending,
        })
    }

    /// Where an earlier run left this refinement, or else its start.
    fn checkpoint(&self, origin: &Files) -> Result<Checkpoint> {
        let project = self.events.project;
        let goal = Goal {
            origin: &project.repo.write(origin)?,
            functions: &self.options.functions,
            rules: self.config.refine.rules,
        };
        if let Some(unfinished) = Checkpoint::unfinished(project, &goal)? {
            // The cases may have changed since that run.
            if self.judge.judge(&project.repo.read(&unfinished.tree)?)?.pass().is_some() {
                return Ok(unfinished);
            }
            tracing::info!("refining from the start, since the crate so far no longer passes");
        }
        Checkpoint::begin(self.events, &goal)
    }

    /// Gives each function of `queue` its tree search, unless it has had one.
    fn search_all(
        &self,
        queue: &[Target],
        files: &mut Files,
        checkpoint: &mut Checkpoint,
    ) -> Result<(), Interrupt> {
        if self.models.is_empty() {
            return Ok(());
        }
        for (done, wanted) in queue.iter().enumerate() {
            let is_wanted = |file: &str, name: &str| file == wanted.file && name == wanted.name;
            if checkpoint.searches.iter().any(|search| is_wanted(&search.file, &search.function)) {
                continue;
            }
            // An earlier rewrite may have changed it, or made it safe.
            let Some(target) = targets(files).into_iter().find(|it| is_wanted(&it.file, &it.name))
            else {
                continue;
            };
            self.events.part_of_step(&format!("refining {}", target.name), done, queue.len());
            let (search, best) = FunctionSearch::new(self, checkpoint, files, &target).run()?;
            if let Some(best) = best {
                *files = best;
            }
            checkpoint.searches.push(search);
            checkpoint.advance(self.events, files, &format!("Refine {}", target.name))?;
        }
        Ok(())
    }

    /// The functions to search, callees first.
    fn queue(&self, files: &Files) -> Result<Vec<Target>> {
        let mut all = targets(files);
        let named = &self.options.functions;
        let is = |name: &String, it: &Target| {
            *name == it.name || *name == format!("{}:{}", it.file, it.name)
        };
        if let Some(unknown) = named.iter().find(|name| !all.iter().any(|it| is(name, it))) {
            let error = Error::usage(format!("there is no function `{unknown}` with unsafe code"));
            return Err(match nearest(unknown, all.iter().map(|it| it.name.as_str())) {
                Some(nearest) => error.hint(format!("did you mean `{nearest}`?")),
                None => error,
            });
        }
        all.retain(|it| named.is_empty() || named.iter().any(|name| is(name, it)));
        Ok(all)
    }

    fn propose(&self, base: TreeId, files: &Files, checkpoint: &mut Checkpoint) -> Result<Ending> {
        let Self { events, config, .. } = self;
        let project = events.project;
        // An earlier run may have left a task open that this one had no need to go on with.
        if let Some(open) = &events.state()?.task
            && open.task.level == LevelId::REFINE
        {
            self.tasks.abandon(&open.task)?;
        }
        if checkpoint.tree == base {
            return checkpoint.finish(events).map(|()| Ending::Done);
        }
        let verdict = self.judge.judge(files)?;
        if verdict.pass().is_none() {
            let error =
                Error::refused(format!("the refined crate {verdict}, though each step passed"));
            return Err(error.hint("a case may be unreliable; run `ferry refine` again"));
        }
        let earlier = project.state()?.work(LevelId::REFINE).ok().and_then(|it| it.landed.clone());
        let from = self.options.rust.as_ref().and_then(|dir| dir.canonicalize().ok());
        let replaces_other_work = base != TreeId::empty()
            && earlier.as_ref() != Some(&base)
            && from != project.paths.rust().canonicalize().ok();
        events.append(Event::Refined { base, verdict })?;
        checkpoint.finish(events)?;
        if replaces_other_work {
            let warning = Error::usage("rust/ holds another crate, which accepting this replaces");
            events.warning(&warning.hint("to refine that crate instead, use `--rust rust`"));
        } else if self.options.review.unwrap_or(config.run.review) == ReviewMode::None {
            landing::land(project, LevelId::REFINE, None, None, Author::Ferry)?;
            return events.state().map(|_| Ending::Done);
        }
        events.notify("A refinement waits for your review.");
        Ok(Ending::Waiting)
    }
}
