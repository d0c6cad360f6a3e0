//! A view and the sandbox around it: all that one case at a time sees of the world.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use ferry_model::case::{Case, Exit, Outcome};
use ferry_model::config::Program;
use ferry_model::{Context, Digest, Result};
use ferry_sandbox::{Confinement, Job, Limits, SYSTEM_PATH, Sandbox, Session};

use crate::scratch::Scratch;
use crate::tree::{self, Entry, Kind};
use crate::view::{Changes, Node, View};
use crate::{Artifacts, Run, cases, files, machine};

/// The workspace's path as outcomes spell it, under any sandbox.
pub(crate) const WORKSPACE: &str = "/ferry";

/// The workspace's folder for the project.
pub(crate) const PROJECT: &str = "project";

/// The workspace's folder for what instrumentation writes.
const PROBES: &str = "probes";

#[derive(Debug)]
pub(crate) struct Slot {
    session: Session,
    view: View,
    /// The workspace's path as cases see it.
    inside: String,
    installed: Option<Digest>,
    /// What was in the places of the installed artifacts' further files.
    covered: Displaced,
}

/// What belonged at some paths before others took their places, in the order of the changes.
type Displaced = Vec<(PathBuf, Option<Node>)>;

/// The variables that a case gets, whichever binary it runs.
pub(crate) fn environment(program: &Program, inside: &str) -> BTreeMap<String, String> {
    let binary = Path::new(inside).join(PROJECT).join(program.binary.as_str());
    let beside = binary.parent().unwrap_or(&binary).display();
    let log = format!("log_path='{inside}/{PROBES}/sanitizer'");
    let variables = [
        ("PATH", format!("{inside}/bin:{beside}:{SYSTEM_PATH}")),
        ("HOME", format!("{inside}/tmp")),
        ("LC_ALL", "C".into()),
        ("TZ", "UTC".into()),
        ("GCOV_PREFIX", format!("{inside}/{PROBES}")),
        ("GCOV_PREFIX_STRIP", Path::new(inside).iter().count().to_string()),
        ("ASAN_OPTIONS", format!("{log}:detect_leaks=0:allocator_may_return_null=1")),
        ("UBSAN_OPTIONS", format!("{log}:print_stacktrace=1")),
    ];
    variables.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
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
        let binary = project.join(program.binary.as_str());
        let folders = binary.ancestors().skip(1).chain(["bin", PROBES].map(Path::new));
        let mut nodes: BTreeMap<_, _> = folders.map(|path| (path.into(), Node::Folder)).collect();
        nodes
            .insert(Path::new("bin").join(&program.name), Node::Link(Path::new("..").join(binary)));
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
        let session = sandbox.session(&Confinement {
            workspace: Some(scratch.path().into()),
            env: environment(program, &inside),
            cwd: Path::new(&inside).join(PROJECT),
            limits: Limits { file_size: 1 << 30, ..sandbox.limits() },
            ..Confinement::default()
        })?;
        let view = View::new(scratch, nodes, reads).cannot("copy the project for its cases")?;
        Ok(Self { session, view, inside, installed: None, covered: Vec::new() })
    }

    pub(crate) fn holds(&self, binary: &Artifacts) -> bool {
        self.installed.as_ref() == Some(binary.digest())
    }

    /// Also says whether the slot can run another case.
    pub(crate) fn run(
        &mut self,
        program: &Program,
        binary: &Artifacts,
        case: &Case,
    ) -> Result<(Run, bool)> {
        let action = format_args!("run the case {}", case.name);
        self.install(program, binary).cannot(action)?;
        let displaced = self.unpack(case).cannot(action)?;
        self.view.begin().cannot(action)?;
        let job = match cases::direct_call(program, case) {
            Some(argv) => Job::new(argv, case.timeout),
            None => Job::shell(&case.command, case.timeout),
        };
        let mut env = case.env.clone();
        if binary.profiled {
            env.insert("LLVM_PROFILE_FILE".into(), format!("{}/{PROBES}/%m.profraw", self.inside));
        }
        let job = Job { cwd: PathBuf::from(&case.cwd), env, stdin: case.stdin.0.clone(), ..job };
        let (output, filled) = machine::watch_disk(self.view.root(), || self.session.run(&job));
        let output = output?;
        tracing::trace!("case {}: `{}`: {}", case.name, case.command, output.exit);
        let Changes { files: changed, excessive, spoiled, usage, .. } =
            self.view.finish().cannot(action)?;
        if !spoiled {
            self.put_back(displaced).cannot(action)?;
        }

        let mut files = BTreeMap::new();
        let mut probes = BTreeMap::new();
        for (path, bytes) in changed {
            if let Ok(path) = path.strip_prefix(PROBES) {
                probes.extend(bytes.map(|bytes| (path.to_owned(), bytes)));
            } else if let Ok(path) = path.strip_prefix(PROJECT)
                && path.extension().is_none_or(|extension| extension != "gcda")
            {
                files.insert(path.to_string_lossy().into(), bytes.map(|bytes| self.mask(bytes)));
            }
        }
        let is_report = |path: &Path| path.file_stem().is_some_and(|stem| stem == "sanitizer");
        let report = probes.iter().find(|(path, _)| is_report(path));
        let run = Run {
            outcome: Outcome {
                exit: if excessive || filled.is_some() { Exit::OutputLimit } else { output.exit },
                stdout: self.mask(output.stdout),
                stderr: self.mask(output.stderr),
                files,
                effects: Default::default(),
            },
            elapsed: output.elapsed,
            peak_memory: output.peak_memory,
            hits: binary.notes.as_ref().map(|notes| notes.hits(&probes)),
            sanitizer: report.map(|(_, text)| text.to_str_lossy().into_owned()),
            probes,
            usage: usage.within(PROJECT),
            filled,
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
        self.view.set(&self.locate(program.binary.as_str())?, Some(node(&artifacts.program)))?;
        let mut others = Vec::new();
        for (name, bytes) in artifacts.others.iter() {
            others.push((self.locate(name)?, node(bytes)));
        }
        self.covered = self.place(others)?;
        self.installed = Some(artifacts.digest().clone());
        Ok(())
    }

    /// Adds the case's files and folder.
    fn unpack(&mut self, case: &Case) -> io::Result<Displaced> {
        let mut wanted = vec![(self.locate(&case.cwd)?, Node::Folder)];
        for (name, contents) in &case.files {
            let executable =
                [b"#!".as_slice(), b"\x7fELF"].iter().any(|m| contents.0.starts_with(m));
            let bytes = contents.0.as_slice().into();
            wanted.push((self.locate(name)?, Node::Held { bytes, executable }));
        }
        self.place(wanted)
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

    /// Where the sandbox cannot show every workspace at one path, outputs are made to.
    fn mask(&self, bytes: Vec<u8>) -> Vec<u8> {
        if self.inside == WORKSPACE { bytes } else { bytes.replace(&self.inside, WORKSPACE) }
    }
}
