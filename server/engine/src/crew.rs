//! Giving a task to an agent, and watching it work.

use std::fs::{self, File};
use std::io::Write;
use std::ops::ControlFlow;
use std::time::Instant;

use ferry_agents::{Environment, Finished, Job, Response, Watch};
use ferry_model::config::Config;
use ferry_model::event::Event;
use ferry_model::state::{Charge, Halt};
use ferry_model::task::{Fault, FaultKind, Reply, Spend, Task};
use ferry_model::{Context, Error, ErrorKind, Files, Result, TreeId};
use ferry_sandbox::Sandbox;
use ferry_store::folder;

use crate::check::Candidate;
use crate::desk::Desk;
use crate::observe::Reporter;
use crate::{Lab, Project, prompt, refine};

impl Project {
    pub(crate) fn environment(&self) -> Environment {
        Environment { root: self.paths.root.clone(), vars: self.host.vars.clone() }
    }
}

/// What it takes to give out tasks. That is less than a [`Lab`]: a crate can be refined without C.
#[derive(Clone, Copy)]
pub(crate) struct Dispatcher<'a> {
    pub project: &'a Project,
    pub config: &'a Config,
    pub sandbox: &'a Sandbox,
    pub reporter: &'a Reporter<'a>,
    pub lab: Option<&'a Lab<'a>>,
}

impl Lab<'_> {
    pub(crate) fn dispatcher(&self) -> Dispatcher<'_> {
        let Self { project, config, sandbox, reporter, .. } = self;
        Dispatcher { project, config, sandbox, reporter, lab: Some(self) }
    }
}

impl Dispatcher<'_> {
    /// Sets the desk and publishes the task.
    pub(crate) fn open_task(&self, task: &Task, files: &Files, prompt: &str) -> Result<()> {
        match self.lab {
            Some(lab) => lab.lay_desk(&*self.project.state()?, task, files)?,
            None => Desk::of(&self.project.paths, task.stage.role()).hand_over(files)?,
        }
        let prompt = self.project.journal.put_text(prompt)?;
        self.reporter.append(Event::TaskOpened { task: task.clone(), prompt }).map(drop)
    }

    /// Has the open task's agent work on it, and journals how that ends. Returns the reply and what
    /// the agent's folder then holds, or `None` if the task was interrupted and stays open.
    ///
    /// `meanwhile` is called whenever the journal has moved.
    pub(crate) fn attend(
        &self,
        task: &Task,
        meanwhile: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Option<(Reply, Files)>> {
        let job = self.job(task)?;
        let environment = self.project.environment();
        let mut agent =
            ferry_agents::connect(&task.agent, self.config, self.sandbox, &environment)?;
        let mut watcher = Watcher::new(*self, &job, meanwhile)?;
        let finished = agent.work(&job, &mut watcher);
        let so_far = watcher.so_far();
        let finished = watcher.failure.map_or(finished, Err);
        if self.reporter.state()?.open_task(task.id).is_err() {
            // A person took back what the task was about.
            return finished.map(|_| None);
        }
        let Ok(Some(Finished { reply, spend })) = finished else {
            self.reporter.append(Event::Spent { task: task.id, spend: so_far })?;
            return finished.map(|_| None);
        };
        self.end_task(task, reply, spend).map(Some)
    }

    /// Closes the open task with what its folder holds now.
    pub(crate) fn end_task(
        &self,
        task: &Task,
        mut reply: Reply,
        spend: Spend,
    ) -> Result<(Reply, Files)> {
        let (repo, state) = (&self.project.repo, self.project.state()?);
        let files = match folder::read(&Desk::of(&self.project.paths, task.stage.role()).rust()) {
            Err(error) if error.kind == ErrorKind::Usage => {
                reply = Reply::Fault(Fault::new(FaultKind::Malformed, error.message));
                repo.read(state.work(task.level).map_or(&TreeId::empty(), |work| &work.tree))?
            }
            files => files?,
        };
        let tree = repo.write(&files)?;
        if let Some(lab) = self.lab.filter(|_| task.stage.is_round() && task.stage.writes()) {
            lab.commit(
                task.level,
                &tree,
                &format!(
                    "Task {}, {} by {}\n\n{}",
                    task.id,
                    task.stage,
                    task.agent,
                    reply.message()
                ),
            )?;
        }
        self.reporter.append(Event::TaskEnded {
            task: task.id,
            reply: reply.clone(),
            spend,
            tree,
        })?;
        Ok((reply, files))
    }

    /// Closes a task that an earlier process left open and that nothing waits for.
    pub(crate) fn abandon(&self, task: &Task) -> Result<()> {
        let fault = Fault::new(FaultKind::Crashed, "the run was interrupted");
        self.end_task(task, Reply::Fault(fault), Spend::default()).map(drop)
    }

    fn job(&self, task: &Task) -> Result<Job> {
        let (project, state) = (self.project, self.project.state()?);
        let open = state.task.as_ref().ok_or_else(|| Error::refused("no task is open"))?;
        let (role, work) = (task.stage.role(), state.work(task.level).ok());
        let desk = Desk::of(&project.paths, role);
        if let Some((lab, work)) = self.lab.zip(work).filter(|_| !desk.rust().is_dir()) {
            lab.lay_desk(&state, task, &project.repo.read(&work.tree)?)?;
        }
        Ok(Job {
            task: task.clone(),
            prompt: project.journal.text(&open.prompt)?,
            cue: work.map(prompt::cue).unwrap_or_default().to_owned(),
            dir: desk.rust(),
            writable: task.stage.writes(),
            mailbox: desk.mailbox(),
            desk: desk.0,
            home: project.paths.state("homes").join(role.to_string()),
            ferry: project.host.ferry.clone(),
        })
    }
}

/// Serves a worker's requests, keeps its log, and stops it when it should stop.
struct Watcher<'a> {
    dispatcher: Dispatcher<'a>,
    job: &'a Job,
    meanwhile: &'a mut dyn FnMut() -> Result<()>,
    log: File,
    started: Instant,
    spend: Spend,
    seen: u64,
    failure: Option<Error>,
}

impl<'a> Watcher<'a> {
    fn new(
        dispatcher: Dispatcher<'a>,
        job: &'a Job,
        meanwhile: &'a mut dyn FnMut() -> Result<()>,
    ) -> Result<Self> {
        fs::create_dir_all(dispatcher.project.paths.state("logs")).cannot("keep an agent's log")?;
        let log = File::options()
            .create(true)
            .append(true)
            .open(dispatcher.project.paths.activity(job.task.id));
        let (log, started) = (log.cannot("keep an agent's log")?, Instant::now());
        Ok(Self {
            dispatcher,
            job,
            meanwhile,
            log,
            started,
            spend: Spend::default(),
            seen: 0,
            failure: None,
        })
    }

    fn so_far(&self) -> Spend {
        Spend { seconds: self.started.elapsed().as_secs_f64(), ..self.spend }
    }

    fn should_go_on(&mut self) -> Result<bool> {
        let (dispatcher, Job { task, mailbox, dir, .. }) = (self.dispatcher, self.job);
        let state = dispatcher.reporter.state()?;
        let over = state.over_budget(&dispatcher.config.budget, &Charge::new(task, self.so_far()));
        let halted = match state.halt {
            Some(Halt::Stop) => true,
            // Nothing is lost by not waiting for a worker who is outside the run.
            Some(Halt::Pause) => task.agent == ferry_agents::EXTERNAL,
            None => false,
        };
        if halted || over.is_some() || state.open_task(task.id).is_err() {
            return Ok(false);
        }
        let request = mailbox.take_request();
        let moved = std::mem::replace(&mut self.seen, state.seq) != state.seq;
        if request.is_none() && !moved {
            return Ok(true);
        }
        if let Some((ticket, request)) = request {
            let candidate = Candidate { dir: dir.clone(), level: Some(task.level) };
            let response = match dispatcher.lab {
                Some(lab) => lab.serve(&candidate, request),
                None => refine::serve_without_c(dispatcher, dir, &request),
            };
            let response = response.unwrap_or_else(|error| Response {
                text: format!("error: {error}\n{}", error.hint.as_deref().unwrap_or_default()),
                ok: false,
            });
            mailbox.respond(ticket, &response)?;
        }
        (self.meanwhile)()?;
        dispatcher.reporter.progress(
            format!("{}: {} by {}", task.level, task.stage, task.agent),
            0,
            0,
        );
        Ok(true)
    }
}

impl Watch for Watcher<'_> {
    fn activity(&mut self, line: &str) {
        // The log is a courtesy; a full disk is reported by the journal.
        let _ = writeln!(self.log, "{line}");
        self.dispatcher.reporter.observer.activity(line);
    }

    fn spend(&mut self, so_far: Spend) {
        self.spend = so_far;
    }

    fn poll(&mut self) -> ControlFlow<()> {
        match self.should_go_on() {
            Ok(true) => return ControlFlow::Continue(()),
            Ok(false) => {}
            Err(error) => self.failure = Some(error),
        }
        ControlFlow::Break(())
    }
}
