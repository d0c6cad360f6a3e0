//! Builds that tell a search what they run and compare, and the quick way to run them.
//!
//! `runtime.c` is linked into both the C and the Rust. It writes to a [`Map`] that Ferry reads after
//! each run. A case that is one call of the program goes to a [`Server`], which forks for it.

mod map;
mod server;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use bstr::ByteSlice;
use ferry_model::case::{Case, Exit};
use ferry_model::trace::{Trace, Tracing};
use ferry_model::{Context, Result};
use ferry_sandbox::{Job, Session};
use object::{Object, ObjectSymbol, SymbolKind};

use self::map::Map;
use self::server::Server;
use crate::slot::Slot;
use crate::{Artifacts, Runner, cases};

/// The C that is linked into both programs.
pub(crate) const RUNTIME: &str = include_str!("runtime.c");

/// The variable that tells the runtime where the map is.
const MAP_VARIABLE: &str = "FERRY_GUIDE_MAP";

/// The linker's options that put the runtime before `main` and before comparisons of strings.
/// Symbols are bound at once, so that each forked run need not bind them again.
pub(crate) const LINKER_OPTIONS: &str = "--wrap=main,--wrap=strcmp,--wrap=strcasecmp,\
    --wrap=strncmp,--wrap=strncasecmp,--wrap=memcmp,--wrap=bcmp,--wrap=getrandom,-z,now";

/// Lines of a shell script that have `compiler` make the runtime at `object`, unless it is there.
/// Both must be quoted.
pub(crate) fn compiling_runtime(compiler: &str, object: &str) -> String {
    compiling(RUNTIME, compiler, object)
}

/// The same for a shared object, which uses the map of the program that loads it.
pub(crate) fn compiling_shared_runtime(compiler: &str, object: &str) -> String {
    compiling_runtime(&format!("{compiler} -DFERRY_SHARED"), object)
}

/// The same for any `source`.
pub(crate) fn compiling(source: &str, compiler: &str, object: &str) -> String {
    format!(
        "[ -e {object} ] || {{ {compiler} -O1 -fPIC -w -x c -c - -o {object}.$$ && \
         mv {object}.$$ {object}; }} <<'END_OF_RUNTIME'\n{source}END_OF_RUNTIME\n"
    )
}

/// A program that has the runtime in it.
#[derive(Debug, Clone)]
pub struct Guided {
    artifacts: Artifacts,
    /// The addresses of the functions that have changed, in order.
    changed: Vec<Range<u32>>,
}

impl Guided {
    /// Takes a build of [`Flavor::Guided`](crate::c::Flavor::Guided), or one from
    /// [`rust::guided`](crate::rust::guided).
    pub fn new(artifacts: Artifacts) -> Self {
        Self { artifacts, changed: Vec::new() }
    }

    /// Adds the test programs that `c` has, for a library that was built without them.
    #[must_use]
    pub fn beside(self, c: &Artifacts) -> Self {
        Self { artifacts: self.artifacts.beside(c), ..self }
    }

    /// Has traces point out the marks within these Rust functions, each `name` or `Owner::name`.
    #[must_use]
    pub fn with_changes(mut self, functions: &BTreeSet<String>) -> Self {
        let Ok(file) = object::File::parse(&*self.artifacts.program) else { return self };
        let mangled: Vec<_> = functions
            .iter()
            .map(|function| function.rsplit_once("::").unwrap_or(("", function)))
            .map(|(owner, name)| (owner, format!("{}{name}", name.len())))
            .collect();
        for symbol in file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text) {
            let symbol_name = symbol.name().unwrap_or_default();
            let is_of_std = ["4core", "3std", "5alloc"].iter().any(|it| symbol_name.contains(it));
            let is_it = |(owner, name): &(&str, String)| {
                symbol_name.contains(name) && symbol_name.contains(owner)
            };
            if !is_of_std && mangled.iter().any(is_it) {
                let start = symbol.address() as u32;
                self.changed.push(start..start.saturating_add(symbol.size() as u32));
            }
        }
        self.changed.sort_by_key(|range| range.start);
        self
    }

    fn is_changed(&self, address: u32) -> bool {
        let index = self.changed.partition_point(|range| range.end <= address);
        self.changed.get(index).is_some_and(|range| range.contains(&address))
    }
}

/// Traces cases, from any number of threads. As with a [`Runner`], keep one for each program.
#[derive(Debug)]
pub struct Tracer {
    runner: Runner,
    idle: Mutex<Vec<Station>>,
}

/// All that one traced case at a time needs. The servers come first, so that they end before
/// their folder is removed.
#[derive(Debug)]
struct Station {
    /// By the files of the programs that cases have called. `None` for one that does not serve.
    servers: BTreeMap<String, Option<Server>>,
    map: Map,
    slot: Slot,
    /// The thread that used it last.
    user: ThreadId,
}

impl Tracer {
    /// A tracer whose cases see what those of `runner` see.
    pub fn new(runner: Runner) -> Self {
        Self { runner, idle: Mutex::default() }
    }

    /// Runs one case. `command` is the words of its only command, if it needs no shell for more.
    ///
    /// The outcome lacks the order of stdout and stderr, and shows a signal as no shell would.
    pub fn trace(
        &self,
        program: &Guided,
        case: &Case,
        command: Option<Vec<Vec<u8>>>,
        tracing: Tracing,
    ) -> Result<Trace> {
        self.try_trace(program, case, command, tracing).or_else(|error| {
            // The runner knows which faults are the machine's, and how to get past the others.
            tracing::debug!("a case runs again without its trace: {error}");
            let outcome = self.runner.run(&program.artifacts, case)?.outcome;
            Ok(Trace { outcome, marks: Vec::new(), work: 0, misses: Vec::new() })
        })
    }

    /// Ends the processes that wait for cases. The folders stay, since they are costly to make.
    pub fn rest(&self) {
        for station in self.idle().iter_mut() {
            station.servers.retain(|_, server| server.is_none());
        }
    }

    fn try_trace(
        &self,
        program: &Guided,
        case: &Case,
        command: Option<Vec<Vec<u8>>>,
        tracing: Tracing,
    ) -> Result<Trace> {
        let idle = {
            // The station that this thread used last has its server on this thread's core.
            let mut idle = self.idle();
            let own = idle.iter().position(|station| station.user == thread::current().id());
            own.or(idle.len().checked_sub(1)).map(|index| idle.swap_remove(index))
        };
        let mut station = idle.map_or_else(|| self.new_station(), Ok)?;
        station.user = thread::current().id();
        let Station { servers, map, slot, .. } = &mut station;
        let artifacts = &program.artifacts;
        if !slot.holds(artifacts) {
            servers.clear();
        }
        let config = self.runner.program();
        let call = command.and_then(|words| {
            let binary = cases::file_called(config, case, words.first()?.to_str().ok()?)?;
            Some((artifacts.get(config, &binary)?, binary, words))
        });
        let workspace = slot.root().to_owned();
        let map_path = map.path_within(&self.runner.sandbox().inside(&workspace));

        map.reset(tracing).cannot("clear the map of a trace")?;
        let start = |session: &mut Session, mut job: Job| {
            if let Some((bytes, binary, words)) = call {
                job.argv = words.into_iter().map(OsString::from_vec).collect();
                let start_server = |binary: &String| {
                    // A script that starts the program has no runtime in it.
                    if !bytes.starts_with(b"\x7fELF") || !bytes.contains_str(MAP_VARIABLE) {
                        return None;
                    }
                    Server::start(self.runner.sandbox(), config, binary, &workspace, &map_path)
                };
                if Server::can_run(&job)
                    && let Some(server) = servers.entry(binary).or_insert_with_key(start_server)
                {
                    return server.run(&job);
                }
            }
            job.env.insert(MAP_VARIABLE.to_owned(), map_path);
            session.run(&job)
        };
        let (run, is_reusable) = slot.run_by(config, artifacts, case, false, start)?;
        let is_changed = |address| program.is_changed(address);
        let mut trace = map.read(run.outcome, is_changed).cannot("read the map of a trace")?;
        if tracing.fuel.is_some_and(|fuel| trace.work > fuel) {
            trace.outcome.exit = Exit::TimedOut;
        }
        if is_reusable {
            self.idle().push(station);
        }
        Ok(trace)
    }

    fn new_station(&self) -> Result<Station> {
        let slot = self.runner.new_slot()?;
        let map = Map::create(slot.root()).cannot("make the map of a trace")?;
        Ok(Station { servers: BTreeMap::new(), map, slot, user: thread::current().id() })
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Station>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
