//! The engine's actions as methods. Each only hands on to the function that does the work.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ferry_agents::{Request, Response};
use ferry_model::config::ReviewMode;
use ferry_model::escalation::Choice;
use ferry_model::task::Report;
use ferry_model::{Files, LevelId, Result, hunk, workflow};

use crate::checks::{self, Candidate, Checked};
use crate::commands::debug::{self, DebugOptions, Debuggee};
use crate::commands::fuzz::{FuzzOptions, Fuzzed};
use crate::commands::reach::{self, Goal, Reach};
use crate::commands::task::Offer;
use crate::commands::{check, demo, fuzz, gc, task};
use crate::evidence::{self, Assessment, Suspects};
use crate::levels::trees::Language;
use crate::orchestrator;
use crate::output::{export, history, report};
use crate::project::observe::{Observer, Progress};
use crate::project::{Project, baseline, events};
use crate::refine::{self, Search};
use crate::review::{self, Decided, Review, Selection, Undone, plan_file, undo};
use crate::review::{Asked, LevelRecord, SinceReview, Summary, Thread};
use crate::review::{record, since, strides, summary, threads};
use crate::run::{RunOptions, control, follow_up};
use crate::session::Session;
use crate::status::{self, Status};

/// Looking at a migration.
impl Project {
    /// Where the migration stands now.
    pub fn status(&self) -> Result<Status> {
        status::of(self, &*self.state()?)
    }

    /// What the orchestrator is doing, if one is at work.
    pub fn progress(&self) -> Option<Progress> {
        events::published(self).map(|published| published.progress)
    }

    /// Whether a run that started now would give an agent a task.
    pub fn has_work(&self, review: Option<ReviewMode>) -> Result<bool> {
        Ok(workflow::has_work(&*self.state()?, review.unwrap_or(self.config()?.run.review)))
    }

    /// The level's files before and after what it adds. For Rust that waits for review, this is
    /// the proposal, or for a level inside a stride its part of that.
    pub fn sides(&self, language: Language, level: LevelId) -> Result<(Files, Files)> {
        strides::sides(self, language, level)
    }

    /// What the level adds, as a unified diff.
    pub fn diff(&self, language: Language, level: LevelId) -> Result<String> {
        self.sides(language, level).map(|(old, new)| hunk::unified(&old, &new))
    }

    /// The proposal of the level's stride.
    pub fn review(&self, level: LevelId) -> Result<Review> {
        let state = self.state()?;
        review::of(&self.repo, &state, state.head(level), None)
    }

    /// The ids of the hunks that belong to `level`, if it is inside a stride.
    pub fn hunks_in_stride(&self, level: LevelId) -> Result<Option<BTreeSet<String>>> {
        strides::hunks_of(self, &*self.state()?, level)
    }

    /// What accepting `selection` would keep, as a selection of its stride's proposal. `None` if
    /// that is nothing, since only higher levels of the stride have pending hunks.
    pub fn to_accept(&self, selection: &Selection) -> Result<Option<Selection>> {
        strides::to_accept(self, selection)
    }

    /// The summary of the level's proposal, whose evidence is measured if it has not been.
    pub fn summary(&self, level: LevelId, observer: &dyn Observer) -> Result<Summary> {
        let state = self.state()?;
        summary::of(self, &state, state.head(level), observer)
    }

    /// What has changed in the level's proposal since the person last reviewed it, also as a
    /// unified diff.
    pub fn since_review(&self, level: LevelId) -> Result<(SinceReview, String)> {
        let state = self.state()?;
        let since = since::required(&self.repo, &state, state.head(level))?;
        since.diff(&self.repo).map(|diff| (since, diff))
    }

    /// The questions on `level`, or on every level, with their answers.
    pub fn threads(&self, level: Option<LevelId>) -> Result<Vec<Thread>> {
        threads::list(&self.repo, &*self.state()?, level)
    }

    /// What was decided hunk by hunk and what in bulk, level by level.
    pub fn review_record(&self) -> Result<Vec<LevelRecord>> {
        record::of(self)
    }

    /// The level's hunks in order of risk, with their evidence. The first call for a proposal builds
    /// its crate and runs its cases.
    pub fn assess(&self, level: LevelId, observer: &dyn Observer) -> Result<Assessment> {
        evidence::assess(self, &*self.state()?, level, Some(observer))
    }

    /// The ids of the proposal's folded hunks that are pending, or an error if there are none.
    pub fn pending_folded(&self, level: LevelId) -> Result<Vec<String>> {
        review::pending_folded(self, level)
    }

    /// Whether a run with these options would have a translator.
    pub fn has_translator(&self, options: &RunOptions) -> Result<bool> {
        options.has_translator(self)
    }

    /// The agents of `ferry.toml` and the presets whose program and key are there.
    pub fn usable_agents(&self) -> Result<Vec<String>> {
        crate::run::usable_agents(self)
    }

    /// The finished searches of the latest refinement, in order.
    pub fn searches(&self) -> Vec<Search> {
        refine::searches(self)
    }

    /// The crate that a command given in `cwd` means: an agent's if `cwd` is in its working
    /// directory, and otherwise `rust/`.
    pub fn candidate(&self, cwd: &Path) -> Result<Candidate> {
        check::candidate(self, cwd)
    }
}

/// A person's decisions. Call [`Project::follow_up`] after one.
impl Project {
    /// Keeps the selected hunks, or all that are pending. The level lands once none is pending.
    pub fn accept(&self, selection: &Selection) -> Result<Decided> {
        strides::accept(self, selection).inspect(|_| baseline::refresh(self))
    }

    /// Sends the level or the selected hunks back with `message`. Without one, the hunks are dropped.
    pub fn reject(&self, selection: &Selection, message: &str) -> Result<Decided> {
        let (selection, message) = strides::addressed(&*self.state()?, selection, message)?;
        review::reject(self, &selection, &message).inspect(|_| baseline::refresh(self))
    }

    /// Asks the translator about a line, a hunk or the whole level, and rejects nothing.
    pub fn ask(&self, selection: &Selection, message: &str) -> Result<Asked> {
        let (selection, message) = strides::addressed(&*self.state()?, selection, message)?;
        threads::ask(self, &selection, &message)
    }

    /// Makes the selected hunks pending again, and leaves every other decision.
    pub fn reopen(&self, selection: &Selection) -> Result<Undone> {
        undo::reopen(self, &selection.at_head(&*self.state()?))
    }

    /// Answers an escalation, once. With `standing`, the answer becomes a rule.
    pub fn answer(&self, id: u32, choice: Choice, message: &str, standing: bool) -> Result<()> {
        review::answer(self, id, choice, message, standing).inspect(|_| baseline::refresh(self))
    }

    /// Takes back the latest decision that still stands, and says what it was.
    pub fn undo(&self) -> Result<String> {
        self.take_back().map(|undone| undone.what)
    }

    /// The same as [`Project::undo`], for a client that goes on at the hunk.
    pub fn take_back(&self) -> Result<Undone> {
        undo::undo(self).inspect(|_| baseline::refresh(self))
    }

    /// Goes back to the end of `level`, or with `redo` to its start. The Rust of the levels after
    /// that point is discarded, and the next run translates them anew. Returns the first of them.
    pub fn rollback(&self, level: LevelId, redo: bool) -> Result<LevelId> {
        undo::rollback(self, level, redo).inspect(|_| baseline::refresh(self))
    }

    /// Lists a C function under `level` in the plan.
    pub fn move_to_level(&self, file: &str, function: &str, level: LevelId) -> Result<()> {
        plan_file::move_to_level(self, file, function, level)
    }
}

/// What a run does by itself, for when there is none.
impl Project {
    /// Judges what a decision has altered, and gives a port that it has finished its suite. The
    /// decision stands whatever happens here, so a failure is a warning.
    pub fn follow_up(&self, observer: &dyn Observer) {
        follow_up::after_decision(self, observer);
    }

    /// Puts through the gates what decisions have changed, and restacks the proposals above it.
    /// Returns `false` at once while a run is going on.
    pub fn recheck(&self, observer: &dyn Observer) -> Result<bool> {
        follow_up::recheck(self, observer)
    }

    /// Puts a person's saved edits to `rust/` through the gates, and whatever else waits for them.
    pub fn recheck_edits(&self, observer: &dyn Observer) -> Result<()> {
        follow_up::after_edits(self, observer)
    }

    /// Writes the suite if a decision has finished the migration. A failure is a warning.
    pub fn refresh_suite(&self, observer: &dyn Observer) {
        follow_up::refresh_suite(self, observer);
    }

    /// Applies the plan as it is now.
    pub fn replan(&self, observer: &dyn Observer) -> Result<()> {
        follow_up::replan(self, observer)
    }

    /// Records, plans and reduces what is out of date, for a command that needs the levels' C.
    pub fn prepare(&self, observer: &dyn Observer) -> Result<()> {
        follow_up::prepare(self, observer)
    }
}

/// Starting and ending runs, and doing their tasks from outside.
impl Project {
    /// Starts an orchestrator that outlives this process and waits for answers. Returns its process
    /// id once it holds the project.
    pub fn detach(&self, options: &RunOptions) -> Result<u32> {
        control::detach(self, options)
    }

    /// Starts a refinement of `rust/`, or of one function there, as [`Self::detach`] starts a run.
    pub fn detach_refinement(&self, agent: Option<&str>, function: Option<&str>) -> Result<u32> {
        control::detach_refinement(self, agent, function)
    }

    /// Asks the run to end after the task in hand. Returns whether there was a run.
    pub fn pause(&self) -> Result<bool> {
        control::pause(self)
    }

    /// Ends the run, and returns when it is gone. Its task stays open. Returns whether there was a run.
    pub fn stop(&self) -> Result<bool> {
        control::stop(self)
    }

    /// Journals the end of this process's run, for a process that was asked to stop and is about to
    /// exit in the middle of a step.
    pub fn abort_run(&self) -> Result<()> {
        orchestrator::abort(self)
    }

    /// The open task of the `external` agent, waiting up to `patience` for one. The wait ends
    /// early when none can come: with no run, or while an escalation is open.
    pub fn next_task(&self, patience: Duration) -> Result<Option<Offer>> {
        task::next(self, patience)
    }

    /// Why [`Self::next_task`] has nothing to offer.
    pub fn why_no_task(&self) -> Result<String> {
        task::why_none(self)
    }

    /// Checks the driver or the first inputs that the open task has written in `dir`. `None` for
    /// any other folder or task, which [`Session::check`] serves.
    pub fn check_first_cases(
        &self,
        dir: &Path,
        observer: &dyn Observer,
    ) -> Result<Option<Response>> {
        check::first_cases(self, dir, observer)
    }

    /// Reports the open task. If no run is going on, the next one finds the report.
    pub fn report_task(&self, id: u32, report: &Report) -> Result<()> {
        task::report(self, id, report)
    }

    /// Removes build products, logs, cached results and idle agents' folders. Returns how many
    /// bytes that freed.
    pub fn collect_garbage(&self) -> Result<u64> {
        gc::collect_garbage(self)
    }
}

/// Writing things out.
impl Project {
    /// Writes the crate of the level's stride to `dir`, which must be empty or new.
    pub fn export_rust(&self, level: LevelId, dir: &Path) -> Result<()> {
        export::rust(self, level, dir)
    }

    /// Makes `dir`, which must be empty or new, a bare git repository with a commit for each
    /// accepted level. The last one has the crate's suite too, if there is one. Returns their number.
    pub fn export_history(&self, dir: &Path) -> Result<usize> {
        history::export(self, dir)
    }

    /// Writes the report to `file`, by default `.ferry/report.html`, and says where it is.
    pub fn write_report(&self, file: Option<&Path>) -> Result<PathBuf> {
        report::write(self, file)
    }

    /// Every round of translation so far, as a tape that an agent with `replay` can play.
    pub fn tape(&self) -> Result<Vec<u8>> {
        demo::tape(self)
    }
}

impl Session<'_> {
    /// Audit, build and cases, on any crate. With `case`, only that case is run.
    pub fn check(&self, candidate: &Candidate, case: Option<&str>) -> Result<Checked> {
        check::check(self, candidate, case)
    }

    /// The functions that are most likely at fault for the failure of `case`.
    pub fn suspects(&self, candidate: &Candidate, case: &str) -> Result<Suspects> {
        checks::suspects(self, candidate, case)
    }

    /// Does what a worker asks for its crate.
    pub fn serve(&self, candidate: &Candidate, request: Request) -> Result<Response> {
        check::serve(self, candidate, request)
    }

    /// Searches for inputs on which `candidate` and the C differ. With no candidate, it only grows
    /// the corpus and looks for bugs in the C.
    pub fn fuzz(&self, candidate: Option<&Candidate>, options: FuzzOptions) -> Result<Fuzzed> {
        fuzz::search(self, candidate, options)
    }

    /// Searches for `time` for an input that runs a line, and then asks the adversary. What is found
    /// is kept as a case, so call [`Project::follow_up`] then.
    pub fn reach(&self, goal: &Goal, time: Duration) -> Result<Reach> {
        reach::find(self, goal, time)
    }

    /// Builds the Rust or the C for a debugger, ready to run one case.
    pub fn debuggee(&self, options: DebugOptions) -> Result<Debuggee<'_>> {
        debug::prepare(self, options)
    }

    /// Writes the level's C to `dir`, which must be empty or new, with a `ferry.toml` that names
    /// the level's cases.
    pub fn export_c(&self, level: LevelId, dir: &Path) -> Result<()> {
        export::c(self, level, dir)
    }

    /// Builds the candidate's library, and writes its `lib/` and `include/` to `dir`, which must be
    /// empty or new.
    pub fn export_library(&self, candidate: &Candidate, dir: &Path) -> Result<()> {
        export::library(self, candidate, dir)
    }

    /// Measures the Rust's coverage at each level that has changed since it was last measured.
    pub fn measure_coverage(&self) -> Result<()> {
        report::coverage::measure(self)
    }
}
