//! Steering the orchestrator from outside: starting it in the background, answering it, ending it.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use ferry_model::escalation::{Answer, Choice};
use ferry_model::event::Event;
use ferry_model::review::Author;
use ferry_model::text::tail;
use ferry_model::{Context, Error, Result};
use ferry_store::Lock;

use crate::run::already_running;
use crate::{Project, RunOptions};

const TICK: Duration = Duration::from_millis(20);
/// How long a run gets to end after a stop.
const STOP_WITHIN: Duration = Duration::from_secs(30);

impl Project {
    /// Starts an orchestrator that outlives this process and waits for answers. Returns its process
    /// id once it holds the project.
    pub fn detach(&self, options: &RunOptions) -> Result<u32> {
        self.crew(options)?;
        let mut command = self.command("run");
        command.arg("--background");
        command.args(options.until.map(|until| format!("--until={until}")));
        command.args(options.agent.as_ref().map(|agent| format!("--agent={agent}")));
        command.args(options.review.map(|review| format!("--review={review}")));
        self.launch(command)
    }

    /// Starts a refinement of `rust/`, or of one function there, as [`Self::detach`] starts a run.
    pub fn detach_refinement(&self, agent: Option<&str>, function: Option<&str>) -> Result<u32> {
        let mut command = self.command("refine");
        command.args(
            ["--review=later"]
                .into_iter()
                .chain(self.paths.rust().is_dir().then_some("--rust=rust")),
        );
        command.args(agent.map(|agent| format!("--agent={agent}")));
        command.args(function.map(|function| format!("--function={function}")));
        self.launch(command)
    }

    fn command(&self, name: &str) -> Command {
        let mut command = Command::new(&self.host.ferry);
        command.arg("-C").arg(&self.paths.root).arg(name);
        command
    }

    fn launch(&self, mut command: Command) -> Result<u32> {
        if self.is_running() {
            return Err(already_running());
        }
        let log = File::create(self.paths.run_log()).cannot("create the run's log")?;
        command
            .stdin(Stdio::null())
            .stdout(log.try_clone().cannot("create the run's log")?)
            .stderr(log);
        command.env_clear().envs(&self.host.vars).current_dir(&self.paths.root).process_group(0);

        let before = self.state()?.seq;
        let mut child = command.spawn().cannot("start the run")?;
        loop {
            let ended = child.try_wait().cannot("wait for the run")?.is_some();
            let entries = self.journal.entries(before)?;
            if entries.iter().any(|entry| matches!(entry.event, Event::RunStarted { .. })) {
                let id = child.id();
                std::thread::spawn(move || child.wait());
                return Ok(id);
            }
            if ended {
                let log = fs::read_to_string(self.paths.run_log()).unwrap_or_default();
                return Err(Error::usage(format!("the run did not start:\n{}", tail(&log, 10))));
            }
            std::thread::sleep(TICK);
        }
    }

    /// Asks the run to end after the task in hand. Returns whether there was a run.
    pub fn pause(&self) -> Result<bool> {
        self.halt(false)
    }

    /// Ends the run, and returns when it is gone. Its task stays open. Returns whether there was a run.
    pub fn stop(&self) -> Result<bool> {
        let (was_running, started) = (self.halt(true)?, Instant::now());
        while self.is_running() {
            if started.elapsed() > STOP_WITHIN {
                let error = Error::system("the run does not answer");
                return Err(error.hint("kill its process; the next run resumes from the journal"));
            }
            std::thread::sleep(TICK);
        }
        Ok(was_running)
    }

    /// Answers an escalation, once. With `standing`, the answer becomes a rule.
    pub fn answer(&self, id: u32, choice: Choice, message: &str, standing: bool) -> Result<()> {
        let message = message.trim().to_owned();
        if choice == Choice::Reply && message.is_empty() {
            return Err(Error::usage("the answer is empty")
                .hint("give `--accept`, `--reject` or `-m TEXT`"));
        }
        let answer = Answer { choice, message, standing, by: Author::Person };
        self.journal.append(Event::Answered { id, answer }).map(drop)
    }

    /// Removes what can be made again: build products, desks, logs and cached results. Returns how
    /// many bytes that freed.
    pub fn collect_garbage(&self) -> Result<u64> {
        let _no_run = self.take_run_lock()?;
        let _no_build = Lock::wait(&self.paths.state("build.lock"))?;
        let size = || {
            let entries = walkdir::WalkDir::new(self.paths.state("")).into_iter().flatten();
            entries.filter_map(|entry| entry.metadata().ok()).map(|it| it.len()).sum::<u64>()
        };
        let before = size();
        // An open task's desk holds work that is nowhere else.
        let idle = self.state()?.task.is_none().then_some(["work", "homes"]);
        for name in ["build", "logs", "view"].into_iter().chain(idle.into_iter().flatten()) {
            let path = self.paths.state(name);
            if path.exists() {
                fs::remove_dir_all(&path).cannot(format_args!("remove {}", path.display()))?;
            }
        }
        self.journal.clear_cache()?;
        Ok(before.saturating_sub(size()))
    }

    fn halt(&self, now: bool) -> Result<bool> {
        let running = self.is_running();
        if running {
            self.journal.append(Event::HaltRequested { now })?;
        }
        Ok(running)
    }
}
