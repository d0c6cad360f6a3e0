//! Running a case with a debugger attached to the program.
//!
//! The case runs as any other does. `debug.c`, which is linked into the program, starts the debugger
//! within the case's sandbox and on a [`Console`].

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

use bstr::ByteSlice;
use ferry_model::case::{Case, Outcome};
use ferry_model::{Context, Result};
use ferry_sandbox::{Confinement, Console, Job, Session, system_path};

use crate::instruments::PROBES;
use crate::shell::quote;
use crate::{Artifacts, Runner, files, slot, view};

/// The C that is linked into a build for debugging.
pub(crate) const RUNTIME: &str = include_str!("debug.c");

/// What gdb does beside its usual work. `debug.c` knows the status 77. The conditions have to mean the
/// same in C and in Rust, since gdb reads them in the language of the frame.
const GDB_HOOKS: &str = r#"set pagination off
define hook-stop
  if $_isvoid($_exitcode) + $_isvoid($_exitsignal) < 2
    quit 77
  end
end
define hook-quit
  if $_thread != 0
    with confirm off -- kill
  end
end
"#;

/// A debugger, and what it is to do.
#[derive(Debug, Clone, Default)]
pub struct Debugger {
    /// Its executable, which takes `-p PID`.
    pub program: PathBuf,
    /// Further arguments, which follow Ferry's own.
    pub arguments: Vec<String>,
    /// The function to stop in, if there is no breakpoint.
    pub main: String,
    /// Functions, and places such as `src/a.rs:12`.
    pub breakpoints: Vec<String>,
    /// The only call of the program to attach to, counted from 1.
    pub call: Option<u32>,
    /// The folders of the sources. The debugger starts in the first.
    pub sources: Vec<PathBuf>,
    /// Paths among those that it may not read.
    pub hidden: Vec<PathBuf>,
    /// The folder of the scripts that print Rust's types.
    pub printers: Option<PathBuf>,
    /// The person's `TERM`.
    pub term: String,
}

/// How a case under a debugger ended.
#[derive(Debug)]
pub struct Debugged {
    /// How often it called the program.
    pub calls: usize,
    /// What it did, or how the debugger ended if that cut the case short.
    pub end: Result<Outcome, ExitStatus>,
}

/// The debuggers whose commands Ferry knows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Dialect {
    Gdb,
    Lldb,
}

impl Debugger {
    /// Whether Ferry can set breakpoints in it.
    pub fn is_known(&self) -> bool {
        self.dialect().is_some()
    }

    fn dialect(&self) -> Option<Dialect> {
        let name = self.program.file_name()?.to_string_lossy();
        if name.contains("lldb") {
            Some(Dialect::Lldb)
        } else {
            name.contains("gdb").then_some(Dialect::Gdb)
        }
    }

    /// The script that starts it, given the process and the number of the call.
    fn script(&self, folder: &Path, is_interactive: bool) -> String {
        let path = |path: &Path| quote(path.as_os_str().as_bytes());
        let options = match self.dialect() {
            Some(Dialect::Gdb) => self.gdb_options(folder, is_interactive),
            Some(Dialect::Lldb) => self.lldb_options(),
            None => Vec::new(),
        };
        let words: Vec<String> = options.iter().chain(&self.arguments).map(quote).collect();
        let term = if is_interactive { &self.term } else { "dumb" };
        let mut lines = vec![
            format!("export PATH={} LANG=C.UTF-8 TERM={}", system_path(), quote(term)),
            format!("export HOME={0} TMPDIR={0}", path(folder)),
        ];
        lines.extend(self.printers.iter().map(|it| format!("export PYTHONPATH={}", path(it))));
        lines.extend(self.sources.first().map(|it| format!("cd {}", path(it))));
        lines.push(r#"[ "$2" = 1 ] || echo "== call $2 of the program""#.to_owned());
        lines.push(format!(r#"exec {} -p "$1" {}"#, path(&self.program), words.join(" ")));
        lines.join("\n") + "\n"
    }

    fn gdb_options(&self, folder: &Path, is_interactive: bool) -> Vec<String> {
        let mut options = vec!["-q".to_owned()];
        // gdb looks first in the folder that is named last.
        for source in self.printers.iter().chain(self.sources.iter().rev()) {
            options.push(format!("--directory={}", source.display()));
        }
        let mut first: Vec<String> = self
            .printers
            .iter()
            .map(|it| format!("add-auto-load-safe-path {}", it.display()))
            .collect();
        // Where the program waits for the debugger is of no interest.
        first.push("set print frame-info short-location".to_owned());
        if !is_interactive {
            first.extend(["set editing off", "set pagination off", "set width 0"].map(Into::into));
        }
        options.extend(first.into_iter().map(|command| format!("-iex={command}")));
        let mut commands = vec![
            "set print frame-info auto".to_owned(),
            format!("source {}", folder.join("hooks").display()),
        ];
        commands.extend(self.breakpoints.iter().map(|place| format!("break {place}")));
        if self.breakpoints.is_empty() {
            commands.push(format!("tbreak {}", self.main));
        }
        commands.push("continue".to_owned());
        options.extend(commands.into_iter().map(|command| format!("-ex={command}")));
        options
    }

    fn lldb_options(&self) -> Vec<String> {
        let mut commands: Vec<String> =
            self.breakpoints.iter().map(|place| format!("b {place}")).collect();
        if self.breakpoints.is_empty() {
            commands.push(format!("tbreak {}", self.main));
        }
        commands.push("continue".to_owned());
        commands.into_iter().flat_map(|command| ["-o".to_owned(), command]).collect()
    }
}

impl Runner {
    /// Runs a case with no timeout, and attaches `debugger` where the case calls the program.
    ///
    /// `binary` is a build of [`Flavor::Debug`](crate::c::Flavor::Debug), or one from
    /// [`rust::debuggable`](crate::rust::debuggable). The case's signals are not sent.
    pub fn debug(
        &self,
        binary: &Artifacts,
        case: &Case,
        debugger: &Debugger,
        console: &Console,
    ) -> Result<Debugged> {
        let sandbox = self.sandbox();
        let mut slot = self.new_slot()?;
        let folder = slot.root().join(PROBES);
        let temporary = slot.root().join(slot::TMP);
        let inside = sandbox.inside(slot.root()).join(PROBES);
        let confinement = Confinement {
            read: debugger.sources.iter().chain(&debugger.printers).cloned().collect(),
            hidden: debugger.hidden.clone(),
            console: Some(console.path().to_owned()),
            ..slot::confinement(sandbox, self.program(), slot.root())
        };
        let start = |_: &mut Session, mut job: Job| {
            let script = debugger.script(&inside, console.is_interactive());
            for (name, text) in [("start", script.as_str()), ("hooks", GDB_HOOKS), ("calls", "")] {
                fs::write(folder.join(name), text).cannot("write the debugger's script")?;
            }
            let call = debugger.call.unwrap_or(0);
            let terminal = sandbox.console_inside(console.path());
            let setting = format!("{call} {} {}", terminal.display(), inside.display());
            job.env.insert("FERRY_DEBUG".to_owned(), setting);
            job.timeout = Duration::MAX;
            job.caller.signals.clear();
            let output = console.relay(|| sandbox.run(&confinement, &job));
            // Showing sources that lie under `/tmp` has left folders there, which are not the case's.
            let under_tmp = confinement.read.iter().filter_map(|it| it.strip_prefix("/tmp").ok());
            for top in under_tmp.filter_map(|path| path.iter().next()) {
                files::remove(&temporary.join(top)).cannot("clear the debugger's folders")?;
            }
            output
        };
        // With a view's usual date, the program would look older than its sources.
        let mut case = case.clone();
        let ported = self.program().ported_files();
        let files = ported.iter().map(|file| file.as_str()).chain(binary.files().map(|it| it.0));
        case.caller.times.extend(files.map(|file| (file.to_owned(), view::now() + 1)));
        let (run, _) = slot.run_by(self.program(), binary, &case, false, start)?;
        let note = |name: &str| run.probes.get(Path::new(name));
        let calls = note("calls").map_or(0, Vec::len);
        let quit = note("quit").map(|status| status.to_str_lossy().parse().unwrap_or(0));
        let end = quit.map_or(Ok(run.outcome), |status| Err(ExitStatus::from_raw(status)));
        Ok(Debugged { calls, end })
    }
}
