//! Ferry's own agent: a model's API, a few tools, and a loop.

mod chat;
mod tools;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::SyncSender;
use std::thread;
use std::time::Duration;

use ferry_model::config::{AgentConfig, Api};
use ferry_model::task::{Fault, FaultKind};
use ferry_model::{Context, Error, Result};
use ferry_sandbox::Sandbox;

use self::chat::{Chat, Server};
use self::tools::{Call, Toolbox};
use crate::agent_sandbox::AgentSandbox;
use crate::monitor::{self, Event, TaskMonitor};
use crate::{Agent, Environment, Finished, Job, Rehearsal, Watch};

/// After this many steps in one task, the gates get a look at what came of them.
const MAX_STEPS: usize = 300;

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
        let missing = |key, hint| Error::usage(format!("the key `{key}` is missing")).hint(hint);
        let (usual_url, usual_key) = match api {
            Api::Anthropic => ("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
            Api::Openai => ("https://api.openai.com/v1", "OPENAI_API_KEY"),
            Api::Gemini => ("https://generativelanguage.googleapis.com/v1beta", "GEMINI_API_KEY"),
            Api::OpenaiCompatible => ("", ""),
        };
        let model =
            config.model.as_deref().ok_or_else(|| missing("model", "name the model to use"))?;
        let url = config.url.as_deref().unwrap_or(usual_url);
        if url.is_empty() {
            return Err(missing(
                "url",
                "give the server's base URL, such as \"http://localhost:8080/v1\"",
            ));
        }
        let key = match config.key_env.as_deref().unwrap_or(usual_key) {
            "" => "none",
            name => host.var(name).ok_or_else(|| {
                Error::usage(format!("{name} is not set"))
                    .hint("export the key, or name another variable in `key_env`")
            })?,
        };
        let mut place = AgentSandbox::new(&config, sandbox, host)?;
        place.secrets.add(key);
        let server = Server::new(api, url, model, key, host)?;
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
        let mut chat = Chat::resume(&self.server, job, self.config.context);
        for _ in 0..MAX_STEPS {
            let answer = tokio::select! {
                biased;
                () = until(is_stopped) => return Ok(()),
                answer = chat.ask() => answer?,
            };
            send(Event::Used(answer.tokens));
            send(Event::Said(format!("{}\n", answer.text)));
            if answer.cut_off {
                return Err(Fault::new(
                    FaultKind::Malformed,
                    "the reply was cut off at the output limit",
                ));
            }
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
            let over = results.is_empty() || job.mailbox.report(job.task.id).is_some();
            chat.record(answer, results);
            if over {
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
            let ending = monitor.follow(events, || false);
            stopped.store(true, Ordering::Relaxed);
            ending
        });
        Ok(monitor.end(ending))
    }
}

async fn until(condition: impl Fn() -> bool) {
    while !condition() {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
