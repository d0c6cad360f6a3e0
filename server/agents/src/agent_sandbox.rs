//! What a live agent's processes can see and do.

use std::collections::BTreeMap;
use std::env::{join_paths, split_paths};
use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use ferry_model::config::{AgentConfig, SandboxConfig, SandboxKind};
use ferry_model::{Context, Error, Result};
use ferry_sandbox::{Confinement, Sandbox, Toolchain, system_path};

use crate::environment::{self, Environment};
use crate::secrets::Secrets;
use crate::{Job, Mailbox, files, version_managers};

/// The folder in an agent's home that puts `ferry` on its `PATH`.
const BIN: &str = ".ferry-bin";

/// The part of an agent's surroundings that is the same for every task.
pub(crate) struct AgentSandbox {
    sandbox: Sandbox,
    wrapper: Vec<String>,
    path: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
    pub(crate) read: Vec<PathBuf>,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) network: bool,
    pub(crate) secrets: Secrets,
}

impl AgentSandbox {
    /// A sandbox with the Rust toolchain and what `config` grants, and with no network.
    pub(crate) fn new(config: &AgentConfig, sandbox: &Sandbox, host: &Environment) -> Result<Self> {
        let mut place = Self {
            sandbox: sandbox.clone(),
            wrapper: config.wrapper.clone(),
            path: Vec::new(),
            // A project can lie inside a folder that is shown, such as /usr/src.
            hidden: vec![if sandbox.shows(&host.root) {
                host.root.clone()
            } else {
                host.root.join(".ferry")
            }],
            read: Vec::new(),
            env: config.env.clone(),
            network: false,
            secrets: Secrets::default(),
        };
        for name in &config.pass_env {
            place.pass_secret(host, name);
        }
        for entry in &config.read {
            let path = host.expand(entry).canonicalize().map_err(|_| {
                Error::usage(format!("`{entry}` does not exist"))
                    .hint("correct `read`, or remove it")
            })?;
            place.read.push(path);
        }
        if let Some(wrapper) = config.wrapper.first() {
            // The wrapper confines; Ferry only sees to it that no process is left behind.
            let unconfined =
                SandboxConfig { kind: Some(SandboxKind::None), ..SandboxConfig::default() };
            place.sandbox = Sandbox::detect(&unconfined)?;
            let found = host.find(wrapper).ok_or_else(|| missing(wrapper, "correct `wrapper`"))?;
            place.wrapper[0] = found.to_string_lossy().into_owned();
            place.path.extend(host.var("PATH").map(std::env::split_paths).into_iter().flatten());
        } else if let Ok(toolchain) = Toolchain::find_with(&host.vars) {
            place.path.extend(toolchain.program_folders());
            place.read.extend(toolchain.folders());
            // Cargo looks for settings and for a workspace in every folder above its own. Under
            // Landlock it sees the user's and fails to read them. Only this variable stops it.
            let top = host.root.join(".ferry").display().to_string();
            place.env.entry("__CARGO_TEST_ROOT".to_owned()).or_insert(top);
        }
        Ok(place)
    }

    /// Hands on one of the user's variables, if it is set, and keeps its value out of logs.
    pub(crate) fn pass_secret(&mut self, host: &Environment, name: &str) {
        if let Some(value) = host.var(name) {
            self.secrets.add(value);
            self.env.insert(name.to_owned(), value.to_owned());
        }
    }

    /// The same for a variable that is no secret. The agent's table outranks it.
    pub(crate) fn pass(&mut self, host: &Environment, name: &str) {
        if let Some(value) = host.var(name) {
            self.set(name, value);
        }
    }

    /// The same for a variable that names a file or a folder, which is shown.
    pub(crate) fn pass_path(&mut self, host: &Environment, name: &str) {
        let Some(value) = self.env.get(name).map(String::as_str).or(host.var(name)) else { return };
        let path = host.expand(value);
        if self.wrapper.is_empty() || !self.env.contains_key(name) {
            self.env.insert(name.to_owned(), path.to_string_lossy().into_owned());
        }
        self.read.push(path);
    }

    /// Sets a variable, unless it is set already.
    pub(crate) fn set(&mut self, name: &str, value: &str) {
        self.env.entry(name.to_owned()).or_insert_with(|| value.to_owned());
    }

    /// Makes a program of the user's runnable here, and returns the name to run it by. `hint` says
    /// how to get it.
    pub(crate) fn admit(
        &mut self,
        host: &Environment,
        program: &str,
        hint: &str,
    ) -> Result<OsString> {
        if !self.wrapper.is_empty() {
            return Ok(program.into());
        }
        let found = host.find(program).ok_or_else(|| missing(program, hint))?;
        let found = version_managers::resolve(host, found)?;
        self.show(host, &found);
        if let Some(name) = environment::interpreter(&found) {
            let hint = format!("`{program}` needs it; install it");
            let interpreter = host.find(&name).ok_or_else(|| missing(&name, &hint))?;
            self.show(host, &version_managers::resolve(host, interpreter)?);
        }
        Ok(found.into())
    }

    fn show(&mut self, host: &Environment, program: &Path) {
        self.read.extend(host.installation(program));
        self.path.extend(program.parent().map(Path::to_owned));
    }

    /// Whether a wrapper of the user's decides what the agent sees.
    pub(crate) fn is_wrapped(&self) -> bool {
        !self.wrapper.is_empty()
    }

    /// Readies the agent's home for a task.
    pub(crate) fn prepare(&self, job: &Job) -> Result<()> {
        let prepare = || {
            // Agents keep logins and transcripts here.
            fs::create_dir_all(&job.home)?;
            fs::set_permissions(&job.home, Permissions::from_mode(0o700))?;
            // A login shell resets `PATH`, and some agents run every command in one.
            files::write_under(&job.home, ".profile", b"PATH=${FERRY_PATH:-$PATH}\n")?;
            // Like cargo, these tools would go on up to files that they cannot read.
            for settings in [".rustfmt.toml", ".clippy.toml"] {
                files::write_under(&job.desk, settings, b"")?;
            }
            let link = Path::new(BIN).join("ferry");
            files::write_under(&job.home, &link, b"")?;
            fs::remove_file(job.home.join(&link))?;
            symlink(&job.ferry, job.home.join(link))
        };
        prepare().cannot("prepare the agent's home")
    }

    /// A command that runs `argv` at the task's desk.
    pub(crate) fn command(&self, job: &Job, argv: &[OsString]) -> Command {
        let mut write = vec![job.home.clone(), job.mailbox.path().to_owned()];
        write.extend(job.writable.then(|| job.dir.clone()));
        let confinement = Confinement {
            read: [&job.desk, &job.ferry].into_iter().chain(&self.read).cloned().collect(),
            write,
            hidden: self.hidden.clone(),
            network: self.network || !self.wrapper.is_empty(),
            env: self.env(job),
            cwd: job.dir.clone(),
            limits: self.sandbox.limits(),
            ..Confinement::default()
        };
        // The wrapper's words are left out, since they can be filled in with the environment.
        let words: Vec<_> = argv.iter().map(|word| word.to_string_lossy()).collect();
        tracing::debug!("task {}: running {}", job.task.id, self.secrets.redact(&words.join(" ")));
        let wrapper = self.wrapper.iter().flat_map(|word| fill(word, job, &confinement.env));
        let mut argv = wrapper.chain(argv.iter().cloned());
        let mut command = self.sandbox.command(&confinement, argv.next().unwrap_or_default());
        command.args(argv);
        command
    }

    fn env(&self, job: &Job) -> BTreeMap<String, String> {
        let own = job.home.join(BIN);
        let dirs = [&own].into_iter().chain(&self.path);
        let path = join_paths(dirs.filter(|dir| join_paths([dir]).is_ok())).unwrap_or_default();
        let path = format!("{}:{}", path.display(), self.sandbox.search_path());
        let mut shells = split_paths(system_path()).map(|folder| folder.join("bash"));
        let shell = shells.find(|bash| bash.is_file()).unwrap_or_else(|| "/bin/sh".into());
        let standard = [
            ("PATH", path.clone()),
            ("FERRY_PATH", path),
            ("HOME", job.home.display().to_string()),
            ("SHELL", shell.display().to_string()),
            ("LANG", "C.UTF-8".to_owned()),
            ("CARGO_TARGET_DIR", job.home.join("target").display().to_string()),
            (Mailbox::VARIABLE, job.mailbox.path().display().to_string()),
            ("FERRY_TASK", job.task.id.to_string()),
            ("FERRY_LEVEL", job.task.level.to_string()),
            ("FERRY_STAGE", job.task.stage.to_string()),
        ];
        standard
            .map(|(name, value)| (name.to_owned(), value))
            .into_iter()
            .chain(self.env.clone())
            .collect()
    }
}

/// A word of the wrapper, with its placeholders filled in.
fn fill(word: &str, job: &Job, env: &BTreeMap<String, String>) -> Vec<OsString> {
    if word.contains("{variable}") {
        // A container has programs of its own.
        let names = env.keys().filter(|name| !matches!(name.as_str(), "PATH" | "FERRY_PATH"));
        return names.map(|name| word.replace("{variable}", name).into()).collect();
    }
    let paths = [
        ("{desk}", job.desk.as_path()),
        ("{dir}", &job.dir),
        ("{mailbox}", job.mailbox.path()),
        ("{home}", &job.home),
        ("{ferry}", &job.ferry),
    ];
    let word = word.replace("{access}", if job.writable { "rw" } else { "ro" });
    let put =
        |word: String, (name, path): &(&str, &Path)| word.replace(name, &path.to_string_lossy());
    vec![paths.iter().fold(word, put).into()]
}

fn missing(program: &str, hint: &str) -> Error {
    Error::usage(format!("cannot find the program `{program}`")).hint(hint)
}
