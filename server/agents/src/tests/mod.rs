//! Agents driven as the engine drives them, in a real sandbox.

mod acp;
mod api;
mod budget;
mod connect;
mod mailbox;
mod replay;
mod sign_in;

use std::fs;
use std::ops::ControlFlow;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use ferry_model::config::Config;
use ferry_model::task::{FaultKind, Reply, Report, Spend, Stage, Status, Task};
use ferry_model::{LevelId, Result};
use ferry_sandbox::Sandbox;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use crate::{Agent, Environment, Job, Mailbox, Watch};

const KEY: &str = "sk-test-0123456789";

pub(crate) fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config { rng_seed: RngSeed::Fixed(1), ..Default::default() }
}

/// A project with one desk, and a user whose home and variables are the test's own.
struct Project {
    folder: TempDir,
    job: Job,
    host: Environment,
}

impl Project {
    fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("férry test").tempdir().unwrap();
        let (root, user) = (folder.path().join("project"), folder.path().join("user"));
        let desk = root.join(".ferry/work/translator");
        let task = Task {
            id: 1,
            level: LevelId::new(0),
            stage: Stage::Translate,
            agent: "it".into(),
            fresh: false,
        };
        let job = Job {
            task,
            prompt: "Translate.".into(),
            cue: String::new(),
            dir: desk.join("rust"),
            writable: true,
            mailbox: Mailbox::new(desk.join("mailbox")),
            home: root.join(".ferry/home"),
            ferry: "/bin/echo".into(),
            desk,
        };
        for dir in [&job.dir, &job.desk.join("c"), &user.join("bin")] {
            fs::create_dir_all(dir).unwrap();
        }
        let vars = [("HOME", user.to_str().unwrap()), ("PATH", "/usr/bin:/bin"), ("TEST_KEY", KEY)];
        let vars = vars.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        Self { folder, job, host: Environment { root, vars } }
    }

    fn write(&self, path: &str, text: &str) -> PathBuf {
        let path = self.folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    /// A project whose user has only these scripts on `PATH`.
    fn with_programs(scripts: &[(&str, &str)]) -> Self {
        let mut project = Self::new();
        for (name, text) in scripts {
            project.write_script(&format!("user/bin/{name}"), text);
        }
        let bin = project.folder.path().join("user/bin");
        project.export("PATH", bin.to_str().unwrap());
        project
    }

    fn write_script(&self, path: &str, text: &str) -> PathBuf {
        let path = self.write(path, text);
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    fn export(&mut self, name: &str, value: &str) {
        self.host.vars.insert(name.to_owned(), value.to_owned());
    }

    fn connect(&self, name: &str, tables: &str) -> Result<Box<dyn Agent>> {
        let config = config(tables)?;
        crate::connect(name, &config, &Sandbox::detect(&config.sandbox)?, &self.host)
    }
}

fn config(tables: &str) -> Result<Config> {
    Config::parse(&format!("[program]\nname = 'p'\nbuild = 'make'\nbinary = 'p'\n{tables}"))
}

/// A watch that keeps what it is told, and asks `on_poll` whether to go on.
struct Log<F> {
    lines: Vec<String>,
    spend: Spend,
    /// The dollars that the task may cost.
    limit: Option<f64>,
    on_poll: F,
}

fn watch<F: FnMut(&[String]) -> bool>(on_poll: F) -> Log<F> {
    Log { lines: Vec::new(), spend: Spend::default(), limit: None, on_poll }
}

impl<F: FnMut(&[String]) -> bool> Watch for Log<F> {
    fn activity(&mut self, line: &str) {
        self.lines.push(line.to_owned());
    }

    fn spend(&mut self, so_far: Spend) {
        self.spend = so_far;
    }

    fn dollars_left(&self) -> Option<f64> {
        self.limit.map(|limit| (limit - self.spend.usd).max(0.0))
    }

    fn poll(&mut self) -> ControlFlow<()> {
        if (self.on_poll)(&self.lines) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}

fn report(status: Status, message: &str) -> Reply {
    Reply::Report(Report { status, message: message.to_owned() })
}

#[track_caller]
fn assert_fault(reply: &Reply, kind: FaultKind, words: &str) {
    let fits = matches!(reply, Reply::Fault(it) if it.kind == kind && it.message.contains(words));
    assert!(fits, "expected {kind} with `{words}`, got {reply:?}");
}
