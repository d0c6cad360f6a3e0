//! A view and the sandbox around it: all that one case at a time sees of the world.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use ferry_model::caller::Caller;
use ferry_model::case::{Bytes, Case, Exit, Outcome};
use ferry_model::config::{LIBRARY_FOLDER, Program};
use ferry_model::effects::{Effects, Pause, TEMPORARY};
use ferry_model::{Context, Digest, Result};
use ferry_sandbox::{Confinement, Job, Limits, Output, Sandbox, Session, system_path};

use crate::c::objects;
use crate::instruments::{self, PROBES};
use crate::scratch::Scratch;
use crate::tree::{self, Entry, Kind};
use crate::view::{self, Attributes, Changes, Node, View};
use crate::{Artifacts, Run, cases, files, machine};

/// The workspace's path as outcomes spell it, under any sandbox.
pub(crate) const WORKSPACE: &str = "/ferry";

/// The workspace's folder for the project.
pub(crate) const PROJECT: &str = "project";

/// The workspace's folder that is first on `PATH`.
const BIN: &str = "bin";

/// The workspace's folder that is `$HOME` and `$TMPDIR`.
pub(crate) const TMP: &str = "tmp";

/// The variable by which every program of a case finds the library under test first.
pub(crate) const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";

/// How many seconds ago a project that looks just built was built.
const BUILT_AGO: i64 = 10;

/// The `TERM` of a case that asks for a terminal.
const TERM: &str = "xterm";

#[derive(Debug)]
pub(crate) struct Slot {
    session: Session,
    view: View,
    stage: PathBuf,
    /// The workspace's path as cases see it.
    inside: String,
    installed: Option<Digest>,
    /// The variables that the installed artifacts' instruments need.
    instruments: BTreeMap<String, String>,
    /// What was in the places of the installed artifacts' further files.
    covered: Displaced,
}

/// What belonged at some paths before others took their places, in the order of the changes.
type Displaced = Vec<(PathBuf, Option<Node>)>;

/// The variables that a case gets, whichever binary it runs.
pub(crate) fn environment(program: &Program, inside: &str) -> BTreeMap<String, String> {
    let binary = Path::new(inside).join(PROJECT).join(program.binary.as_str());
    let beside = binary.parent().unwrap_or(&binary).display();
    let variables = [
        ("PATH", format!("{inside}/{BIN}:{beside}:{}", system_path())),
        ("HOME", format!("{inside}/{TMP}")),
        ("LC_ALL", "C".into()),
        ("TZ", "UTC".into()),
    ];
    let folder = format!("{inside}/{PROJECT}/{LIBRARY_FOLDER}");
    let library = program.library.as_ref().map(|_| (LIBRARY_PATH, folder));
    variables.into_iter().chain(library).map(|(name, value)| (name.to_owned(), value)).collect()
}

/// What a case that runs in `workspace` may touch.
pub(crate) fn confinement(sandbox: &Sandbox, program: &Program, workspace: &Path) -> Confinement {
    let inside = sandbox.inside(workspace);
    Confinement {
        workspace: Some(workspace.into()),
        env: environment(program, &inside.to_string_lossy()),
        cwd: inside.join(PROJECT),
        limits: Limits { file_size: 1 << 30, ..sandbox.limits() },
        ..Confinement::default()
    }
}

impl Slot {
    pub(crate) fn new(
        sandbox: &Sandbox,
        program: &Program,
        stage: &Path,
        scratch: Scratch,
        reads: bool,
    ) -> Result<Self> {
        let project = Path::new(PROJECT);
        let mut nodes = BTreeMap::from([BIN, PROBES].map(|path| (path.into(), Node::Folder)));
        for callable in program.on_path() {
            let binary = project.join(callable.binary.as_str());
            nodes.extend(binary.ancestors().skip(1).map(|path| (path.into(), Node::Folder)));
            let link = Node::Link(Path::new("..").join(binary));
            nodes.insert(Path::new(BIN).join(&callable.name), link);
        }
        for Entry { path, kind } in tree::list_built(stage)? {
            let node = match kind {
                Kind::Folder => Node::Folder,
                Kind::Link(target) => Node::Link(target),
                Kind::File(metadata) => Node::Copy {
                    of: stage.join(&path),
                    executable: files::is_executable(&metadata),
                },
            };
            nodes.insert(project.join(path), node);
        }

        let inside = sandbox.inside(scratch.path()).to_string_lossy().into_owned();
        let session = sandbox.session(&confinement(sandbox, program, scratch.path()))?;
        let view = View::new(scratch, nodes, reads).cannot("copy the project for its cases")?;
        Ok(Self {
            session,
            view,
            stage: stage.to_owned(),
            inside,
            installed: None,
            instruments: BTreeMap::new(),
            covered: Vec::new(),
        })
    }

    pub(crate) fn root(&self) -> &Path {
        self.view.root()
    }

    pub(crate) fn holds(&self, binary: &Artifacts) -> bool {
        self.installed.as_ref() == Some(binary.digest())
    }

    /// Also says whether the slot can run another case. With `one_pipe`, all output comes as stdout.
    pub(crate) fn run(
        &mut self,
        program: &Program,
        binary: &Artifacts,
        case: &Case,
        one_pipe: bool,
    ) -> Result<(Run, bool)> {
        self.run_by(program, binary, case, one_pipe, |session, job| session.run(&job))
    }

    /// The same, where `start` runs the case's job, in the slot's sandbox or in one like it.
    pub(crate) fn run_by(
        &mut self,
        program: &Program,
        binary: &Artifacts,
        case: &Case,
        one_pipe: bool,
        start: impl FnOnce(&mut Session, Job) -> Result<Output>,
    ) -> Result<(Run, bool)> {
        let action = format_args!("run the case {}", case.name);
        self.install(program, binary).cannot(action)?;
        let displaced = self.unpack(case).cannot(action)?;
        self.view.begin(self.attributes(&case.caller)).cannot(action)?;
        let job = match cases::direct_call(program, case) {
            Some(argv) => Job::new(argv, case.timeout),
            None => Job::shell(&case.command, case.timeout),
        };
        let mut env = self.instruments.clone();
        if case.caller.terminal {
            env.insert("TERM".into(), TERM.into());
        }
        env.extend(case.env.clone());
        let caller = Caller { one_pipe, ..case.caller.clone() };
        let cwd = PathBuf::from(&case.cwd);
        let job = Job { cwd, env, stdin: case.stdin.0.clone(), caller, ..job };
        let (output, filled) =
            machine::watch_disk(self.view.root(), || start(&mut self.session, job));
        let output = output?;
        tracing::trace!("case {}: `{}`: {}", case.name, case.command, output.exit);
        let Changes { files: changed, mut entries, excessive, spoiled, usage, .. } =
            self.view.finish().cannot(action)?;
        if !spoiled {
            self.put_back(displaced).cannot(action)?;
        }

        let mut files = BTreeMap::new();
        let mut probes = BTreeMap::new();
        for (path, bytes) in changed {
            if let Ok(path) = path.strip_prefix(PROBES) {
                probes.extend(bytes.map(|bytes| (path.to_owned(), bytes)));
                continue;
            }
            let bytes = bytes.map(|bytes| self.mask(bytes));
            let in_project = path.strip_prefix(PROJECT).ok().filter(|_| name_of(&path).is_some());
            // The keys of `files` are text, in which two names that are not can look the same.
            if in_project.is_none_or(|name| name.to_str().is_none())
                && let Some(entry) = entries.get_mut(&path).and_then(|it| it.after.as_mut())
            {
                entry.contents = bytes.clone().map(Bytes);
            }
            files.extend(in_project.map(|name| (name.to_string_lossy().into(), bytes)));
        }
        let entries = entries.into_iter().filter_map(|(path, it)| Some((name_of(&path)?, it)));
        let masked_length = |bytes: &[u8]| self.mask(bytes.to_vec()).len();
        let pauses = output.pauses.iter().map(|pause| Pause {
            stdin: pause.stdin,
            stdout: masked_length(&output.stdout[..pause.stdout]),
            stderr: masked_length(&output.stderr[..pause.stderr]),
        });
        let effects = Effects {
            entries: entries.collect(),
            stdin_read: output.stdin_read,
            pauses: pauses.collect(),
            ..Effects::default()
        };
        let exit = match output.exit {
            _ if excessive || filled.is_some() => Exit::OutputLimit,
            // This is no crash, and it is how a shell would show it. Safe Rust can do no better.
            Exit::Signal(signal) if output.killed_by_caller => Exit::Code(128 + signal),
            exit => exit,
        };
        let stdout = self.mask(output.stdout);
        let stderr = self.mask(output.stderr);
        let run = Run {
            outcome: Outcome { exit, stdout, stderr, files, effects },
            elapsed: output.elapsed,
            peak_memory: output.peak_memory,
            hits: binary.notes.as_ref().map(|notes| notes.hits(&probes)),
            sanitizer: instruments::sanitizer_report(&probes),
            probes,
            usage: usage.within(PROJECT),
            filled,
            workspace: self.inside.clone(),
        };
        Ok((run, !spoiled))
    }

    fn install(&mut self, program: &Program, artifacts: &Artifacts) -> io::Result<()> {
        if self.holds(artifacts) {
            return Ok(());
        }
        let covered = std::mem::take(&mut self.covered);
        self.put_back(covered)?;
        let node = |bytes: &Arc<[u8]>| Node::Held { bytes: bytes.clone(), executable: true };
        let first = self.locate(program.ported_files()[0].as_str())?;
        self.view.set(&first, Some(node(&artifacts.program)))?;
        let mut others = Vec::new();
        for (name, bytes) in artifacts.others.iter() {
            others.push((self.locate(name)?, node(bytes)));
        }
        self.covered = self.place(others)?;
        self.instruments = instruments::variables_for(artifacts, &self.inside);
        self.installed = Some(artifacts.digest().clone());
        Ok(())
    }

    /// Adds the case's files, folders and links.
    fn unpack(&mut self, case: &Case) -> io::Result<Displaced> {
        let mut wanted = vec![(self.locate(&case.cwd)?, Node::Folder)];
        if case.caller.built {
            let objects = objects::nodes(&self.stage, &self.inside)?.into_iter();
            wanted.extend(objects.map(|(path, node)| (Path::new(PROJECT).join(path), node)));
        }
        for (name, contents) in &case.files {
            let executable =
                [b"#!".as_slice(), b"\x7fELF"].iter().any(|m| contents.0.starts_with(m));
            let bytes = contents.0.as_slice().into();
            wanted.push((self.locate(name)?, Node::Held { bytes, executable }));
        }
        let mut displaced = self.place(wanted)?;
        // Each is located only now, since it may lie behind one that came before it.
        let folders = case.caller.folders.iter().map(|name| (name, Node::Folder));
        let links = case.caller.links.iter().filter(|(_, target)| is_link_target(target));
        for (name, node) in folders.chain(links.map(|(name, to)| (name, Node::Link(to.into())))) {
            if let Ok(path) = self.locate(name)
                && is_file_name(&path)
                && !self.view.has_folder(&path)
            {
                displaced.extend(self.place(vec![(path, node)])?);
            }
        }
        Ok(displaced)
    }

    fn attributes(&self, caller: &Caller) -> BTreeMap<PathBuf, Attributes> {
        let mut all = BTreeMap::new();
        if caller.built {
            // Objects must be no older than the system's headers, which makefiles may list.
            let just_now = Attributes { mode: None, time: Some(view::now() - BUILT_AGO) };
            all.extend(self.view.paths(Path::new(PROJECT)).map(|path| (path.clone(), just_now)));
        }
        for name in caller.modes.keys().chain(caller.times.keys()) {
            let mode = caller.modes.get(name).map(|mode| mode & 0o7777);
            let time = caller.times.get(name).copied();
            all.extend(self.locate(name).ok().map(|path| (path, Attributes { mode, time })));
        }
        all
    }

    /// Adds files and folders to the view, with any folders that are missing above them.
    fn place(&mut self, wanted: Vec<(PathBuf, Node)>) -> io::Result<Displaced> {
        let mut displaced = Vec::new();
        for (path, node) in wanted {
            let missing: Vec<_> = path.ancestors().take_while(|up| !self.view.has(up)).collect();
            for folder in missing.into_iter().skip(1).rev() {
                displaced.push((folder.to_owned(), self.view.set(folder, Some(Node::Folder))?));
            }
            if !(matches!(node, Node::Folder) && self.view.has(&path)) {
                let old = self.view.set(&path, Some(node))?;
                displaced.push((path, old));
            }
        }
        Ok(displaced)
    }

    fn put_back(&mut self, displaced: Displaced) -> io::Result<()> {
        for (path, node) in displaced.into_iter().rev() {
            self.view.set(&path, node)?;
        }
        Ok(())
    }

    fn locate(&self, name: &str) -> io::Result<PathBuf> {
        files::normalize(&Path::new(PROJECT).join(name))
            .and_then(|path| self.view.resolve(&path))
            .filter(|path| path.starts_with(PROJECT))
            .ok_or_else(|| io::Error::other(format!("{name} is not inside the project")))
    }

    /// Takes out what only Ferry put there. Where the sandbox cannot show every workspace at one path,
    /// outputs are made to.
    fn mask(&self, bytes: Vec<u8>) -> Vec<u8> {
        let bytes = instruments::hide(&self.instruments, bytes);
        if self.inside == WORKSPACE { bytes } else { bytes.replace(&self.inside, WORKSPACE) }
    }
}

/// How effects spell a path of the workspace. What belongs to Ferry has no name.
fn name_of(path: &Path) -> Option<Bytes> {
    let mut parts = path.iter();
    let top = parts.next()?;
    let start = match top.to_str() {
        Some(BIN | PROBES) => return None,
        _ if path.extension().is_some_and(|extension| extension == "gcda") => return None,
        Some(PROJECT) if path == Path::new(PROJECT) => PathBuf::from("."),
        Some(PROJECT) => PathBuf::new(),
        Some(TMP) => PathBuf::from(TEMPORARY),
        _ => Path::new("..").join(top),
    };
    let name: PathBuf = start.iter().chain(parts).collect();
    Some(Bytes(name.into_os_string().into_vec()))
}

fn is_link_target(target: &str) -> bool {
    (1..4096).contains(&target.len()) && !target.contains('\0')
}

fn is_file_name(path: &Path) -> bool {
    path.as_os_str().len() < 2048
        && path.iter().all(|part| part.len() <= 255 && !part.as_encoded_bytes().contains(&0))
}
