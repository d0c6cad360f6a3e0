//! Ferry's own agent: a model's API, a few tools, and a loop.

mod access;
mod chat;
mod server;
mod tools;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::SyncSender;
use std::thread;
use std::time::Duration;

use ferry_model::config::{AgentConfig, Api};
use ferry_model::task::{Fault, FaultKind};
use ferry_model::{Context, Error, Result};
use ferry_sandbox::Sandbox;

use self::access::Access;
use self::chat::{Chat, Flaw};
use self::server::Server;
use self::tools::{Call, Toolbox};
use crate::agent_sandbox::AgentSandbox;
use crate::meter::Reading;
use crate::monitor::{self, Event, TaskMonitor};
use crate::{Agent, Environment, Finished, Job, Rehearsal, Watch, reply};

/// After this many steps in one task, the gates get a look at what came of them.
const MAX_STEPS: usize = 300;
/// How many answers in a row are sent back as unusable, before the task ends.
const MAX_CORRECTIONS: usize = 2;

pub(crate) struct Builtin {
    config: AgentConfig,
    server: Server,
    place: AgentSandbox,
    description: String,
}

impl Builtin {
    pub(crate) fn new(
        api: Api,
        config: AgentConfig,
        sandbox: &Sandbox,
        host: &Environment,
    ) -> Result<Self> {
        let model = config.model.as_deref().ok_or_else(|| {
            Error::usage("the key `model` is missing").hint("name the model to use")
        })?;
        let access = Access::find(api, &config, host)?;
        let mut place = AgentSandbox::new(&config, sandbox, host)?;
        place.secrets.add(&access.key);
        let server = Server::new(api, model, config.effort, &access, host)?;
        let url = access.url;
        let description =
            place.secrets.redact(&format!("the built-in agent with {model} at {url}"));
        Ok(Self { config, server, place, description })
    }

    pub(crate) fn describe(&self) -> String {
        self.description.clone()
    }

    /// Goes on until the model reports or stops calling tools, or `stopped` is set.
    async fn converse(
        &self,
        job: &Job,
        events: &SyncSender<Event>,
        stopped: &AtomicBool,
    ) -> Result<(), Fault> {
        // Nobody listens any more after a stop.
        let send = |event| drop(events.send(event));
        let is_stopped = || stopped.load(Ordering::Relaxed);
        let go_on = || {
            // A command has a time limit of its own.
            let _ = events.try_send(Event::Alive);
            !is_stopped()
        };
        let toolbox = Toolbox { job, place: &self.place, go_on: &go_on };
        let count = |tokens| send(Event::Used(Reading::Used(tokens)));
        let mut chat = Chat::resume(&self.server, job, self.config.context, &count);
        let mut corrections = 0;
        for _ in 0..MAX_STEPS {
            let answer = tokio::select! {
                biased;
                () = until(is_stopped) => return Ok(()),
                answer = chat.ask() => answer?,
            };
            send(Event::Said(format!("{}\n", answer.text)));
            if answer.calls.is_empty() {
                let has_reported = reply::report_in(&answer.text).is_some();
                let flaw = answer.flaw;
                chat.record(answer, Vec::new());
                if has_reported && flaw.is_none() {
                    return Ok(());
                }
                let (problem, advice) = correction(flaw);
                if corrections == MAX_CORRECTIONS || flaw == Some(Flaw::Refused) {
                    return flaw.map_or(Ok(()), |_| Err(Fault::new(FaultKind::Malformed, problem)));
                }
                corrections += 1;
                send(Event::Did(format!("tell the model that {problem}")));
                chat.tell(&format!("Nothing was done, since {problem}. {advice}"));
                continue;
            }
            corrections = 0;
            let results =
                answer.calls.iter().map(|(name, arguments)| match Call::parse(name, arguments) {
                    Ok(_) if is_stopped() => "error: stopped".to_owned(),
                    Ok(call) => {
                        send(Event::Did(call.title()));
                        toolbox.call(call)
                    }
                    Err(why) => format!("error: {why}"),
                });
            let results: Vec<String> = results.collect();
            chat.record(answer, results);
            if job.mailbox.report(job.task.id).is_some() {
                return Ok(());
            }
        }
        Err(Fault::new(FaultKind::Malformed, format!("no report after {MAX_STEPS} steps")))
    }
}

impl Agent for Builtin {
    fn rehearse(&mut self, job: &Job) -> Result<Rehearsal> {
        self.place.prepare(job)?;
        Rehearsal::default().try_tools(&self.place, job)
    }

    fn work(&mut self, job: &Job, watch: &mut dyn Watch) -> Result<Option<Finished>> {
        self.place.prepare(job)?;
        let mut monitor = TaskMonitor::begin(job, watch, &self.config, &self.place.secrets)?;
        if monitor.has_report() {
            return Ok(monitor.end(Some(Ok(()))));
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.cannot("start the agent")?;
        let (sender, events) = monitor::channel();
        let (this, stopped) = (&*self, &AtomicBool::new(false));
        let ending = thread::scope(|scope| {
            scope.spawn(move || {
                let ending = runtime.block_on(this.converse(job, &sender, stopped));
                let _ = sender.send(Event::Ended(ending));
                // A name lookup cannot be interrupted, and need not be waited for.
                runtime.shutdown_background();
            });
            let ending = monitor.follow(&events, || false);
            monitor.settle(&events);
            drop(events);
            stopped.store(true, Ordering::Relaxed);
            ending
        });
        Ok(monitor.end(ending))
    }
}

/// What was wrong with an answer that called no tool, and what the model should do about it.
fn correction(flaw: Option<Flaw>) -> (&'static str, &'static str) {
    match flaw {
        Some(Flaw::CutOff) => (
            "the reply was cut off at the output limit",
            "Take a smaller step: write a long file in parts, or split it into modules.",
        ),
        Some(Flaw::BrokenCall) => (
            "the arguments of a tool call were not valid JSON",
            "Make the call again, with quotes, backslashes and line ends escaped.",
        ),
        Some(Flaw::Refused) => ("the model refused", ""),
        None => ("the reply called no tool", "Go on with the task, or call `report` to end it."),
    }
}

async fn until(condition: impl Fn() -> bool) {
    while !condition() {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
