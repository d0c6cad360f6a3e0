//! The second route: from c2rust's output, or any unsafe crate, to a safer one.
//!
//! The rules go first, as they cost nothing. Then each function gets a tree search. The result is
//! the proposal of the level `refine`.

mod attempt;
mod cargo_test;
mod ledger;
mod origin;
mod referee;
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

use self::attempt::Attempt;
use self::ledger::Ledger;
pub use self::ledger::Search;
pub use self::origin::start_project;
use self::referee::Referee;
pub(crate) use self::referee::{judge_without_c, serve_without_c};
use self::rustfmt::Rustfmt;
use crate::crew::Dispatcher;
use crate::observe::Reporter;
use crate::{Lab, Observer, Project};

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
    let _only_run = project.take_run_lock()?;
    let (config, reporter) = (project.config()?, Reporter::new(project, observer, true)?);
    let sandbox = Sandbox::detect(&config.sandbox)?;
    let models = models(options, &config)?;
    for model in &models {
        ferry_agents::check(model, &config, &sandbox, &project.environment())?;
    }
    let roles =
        Roles { refiner: OneOrMany::Many(models.clone()), ..project.state()?.roles.clone() };
    reporter.append(Event::RunStarted { roles: Box::new(roles) })?;
    let outcome = (|| {
        let has_c = options.rust.is_none() || !config.tests.is_empty();
        let lab = has_c.then(|| Lab::with(project, Arc::clone(&reporter))).transpose()?;
        let dispatcher = Dispatcher {
            project,
            config: &config,
            sandbox: &sandbox,
            reporter: &reporter,
            lab: lab.as_ref(),
        };
        let (referee, rustfmt) = (Referee::new(dispatcher)?, Rustfmt::find()?);
        Refiner { dispatcher, referee, rustfmt, options, models }.run()
    })();
    let ending = match &outcome {
        Ok(refinement) => refinement.ending.clone(),
        Err(error) => Ending::Failed { message: error.to_string(), hint: error.hint.clone() },
    };
    let journalled = reporter.append(Event::RunEnded { ending });
    outcome.and_then(|refinement| journalled.map(|_| refinement))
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
    dispatcher: Dispatcher<'a>,
    referee: Referee<'a>,
    rustfmt: Rustfmt,
    options: &'a RefineOptions,
    models: Vec<String>,
}

impl Refiner<'_> {
    fn run(mut self) -> Result<Refinement> {
        let Dispatcher { project, config, .. } = self.dispatcher;
        let base = project.repo.write(&project.rust_files()?)?;
        let origin = self.rustfmt.format(self.origin()?, &Files::new());
        let queue = self.queue(&origin)?;
        self.referee.admit(&origin).map_err(|error| self.explain(&origin, error))?;

        let mut ledger =
            Ledger::open(project, &project.repo.write(&origin)?, self.options, config)?;
        let mut files = project.repo.read(&ledger.tree)?;
        if config.refine.rules && ledger.rules.is_none() {
            let rules;
            (files, rules) = self.apply_rules(&files, &queue)?;
            ledger.rules = Some(rules);
            ledger.advance(project, &files, "Apply the rules")?;
        }
        let mut pause = None;
        for (done, wanted) in queue.iter().enumerate().filter(|_| !self.models.is_empty()) {
            let is_wanted = |file: &str, name: &str| file == wanted.file && name == wanted.name;
            if ledger.searches.iter().any(|search| is_wanted(&search.file, &search.function)) {
                continue;
            }
            // An earlier rewrite may have changed it, or made it safe.
            let Some(target) = targets(&files).into_iter().find(|it| is_wanted(&it.file, &it.name))
            else {
                continue;
            };
            self.dispatcher.reporter.progress(
                format!("refining {}", target.name),
                done,
                queue.len(),
            );
            match Attempt::new(&self, &mut ledger, &files, &target).search()? {
                Ok((search, best)) => {
                    files = best.unwrap_or(files);
                    ledger.searches.push(search);
                    ledger.advance(project, &files, &format!("Refine {}", target.name))?;
                }
                Err(ending) => {
                    pause = Some(ending);
                    break;
                }
            }
        }
        let ending = match pause {
            Some(ending) => ending,
            None => self.propose(base, &files, &mut ledger)?,
        };
        let counts = |files| ferry_syntax::rust::metrics(files).total;
        let (rules, searches) = (ledger.rules.unwrap_or_default(), ledger.searches);
        Ok(Refinement { before: counts(&origin), after: counts(&files), rules, searches, ending })
    }

    /// The functions to search, callees first.
    fn queue(&self, files: &Files) -> Result<Vec<Target>> {
        let (mut all, named) = (targets(files), &self.options.functions);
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

    fn propose(&self, base: TreeId, files: &Files, ledger: &mut Ledger) -> Result<Ending> {
        let Dispatcher { project, config, reporter, .. } = self.dispatcher;
        self.dispatcher.close_errand()?;
        if ledger.tree == base {
            return ledger.finish(project).map(|()| Ending::Done);
        }
        let verdict = self.referee.judge(files)?;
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
        reporter.append(Event::Refined { base, verdict })?;
        ledger.finish(project)?;
        if replaces_other_work {
            let warning = Error::usage("rust/ holds another crate, which accepting this replaces");
            reporter
                .observer
                .warning(&warning.hint("to refine that crate instead, use `--rust rust`"));
        } else if self.options.review.unwrap_or(config.run.review) == ReviewMode::None {
            project.land(LevelId::REFINE, None, &[], Author::Ferry)?;
            return reporter.state().map(|_| Ending::Done);
        }
        if let Some(command) = &config.run.notify {
            project.notify(command, "A refinement waits for your review.");
        }
        Ok(Ending::Waiting)
    }
}

#[cfg(test)]
mod tests;
