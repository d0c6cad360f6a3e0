//! Spelling a [`Confinement`] as Landlock rules.

#![allow(unsafe_code, reason = "restricting a child between fork and exec has no safe form")]

use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use ferry_model::Error;
use landlock::{
    ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};

use crate::Confinement;

/// The newest rules that Ferry asks for. An older kernel enforces those that it knows.
const NEWEST: ABI = ABI::V10;

/// `/dev/tty` is never the user's terminal, since the supervisor has a session of its own.
const DEVICES: [&str; 6] =
    ["/dev/tty", "/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

/// The version of Landlock that the kernel offers, or 0.
pub(crate) fn version() -> i64 {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory and only returns a number.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0_usize, 0_usize, ASK_VERSION) }
        .max(0)
}

/// Fails unless Ferry can work under this version of Landlock.
pub(crate) fn require(version: i64) -> Result<(), Error> {
    match version {
        ..=0 => Err(Error::system("the kernel has no Landlock")),
        1 => Err(Error::system(
            "the kernel's Landlock is of version 1, under which no file can move to another \
             folder, and so no Rust library compiles",
        )),
        _ => Ok(()),
    }
}

pub(crate) fn weaknesses() -> Vec<&'static str> {
    let always = [
        "there is no private /tmp: cases must write to $TMPDIR",
        "a case's folder differs from run to run, so Ferry masks its path in the output",
        "other processes and the names, sizes and times of all files can be seen",
        "the modes and times of your files can be changed, though not their contents",
        "a run as root stays root, though without its capabilities",
        "only TCP and UDP are blocked, and for loopback too",
    ];
    let fixed_in = [
        (3, "this kernel lets any of your files be truncated"),
        (4, "this kernel does not block TCP"),
        (6, "this kernel lets your other processes be signalled"),
        (9, "this kernel lets Unix sockets be reached, such as Docker's"),
        (10, "this kernel does not block UDP"),
    ];
    let kernel = fixed_in.into_iter().filter(|(fixed, _)| version() < *fixed);
    always.into_iter().chain(kernel.map(|(_, weakness)| weakness)).collect()
}

/// Rules that are ready to apply to any number of children.
pub(crate) struct Rules(RulesetCreated);

impl Rules {
    pub(crate) fn new(confinement: &Confinement, tmp: &Path) -> Result<Self, RulesetError> {
        let hidden: Vec<_> = real(&confinement.hidden).collect();
        let shown = |paths| real(paths).flat_map(|path| without(path, &hidden));
        let read = shown(&confinement.read).chain(["/proc".into()]);
        let write = shown(&confinement.write)
            .chain(confinement.workspace.clone())
            .chain(confinement.console.clone())
            .chain(DEVICES.map(PathBuf::from))
            .chain([tmp.into()]);

        let mut rules = Ruleset::default()
            .handle_access(AccessFs::from_all(NEWEST))?
            .scope(Scope::from_all(NEWEST))?;
        if !confinement.network {
            rules = rules.handle_access(AccessNet::from_all(NEWEST))?;
        }
        rules
            .create()?
            .add_rules(path_beneath_rules(read, AccessFs::from_read(NEWEST)))?
            .add_rules(path_beneath_rules(write, AccessFs::from_all(NEWEST)))
            .map(Self)
    }

    /// Confines the child but not the supervisor, which the child then cannot signal.
    pub(crate) fn apply(&self, command: &mut Command) -> io::Result<()> {
        let mut rules = Some(self.0.try_clone()?);
        let confine = move || {
            let none = CapabilitySet::empty();
            let sets = CapabilitySets { effective: none, permitted: none, inheritable: none };
            set_capabilities(None, sets)?;
            // This also sets `no_new_privs`, which keeps root from regaining its capabilities.
            rules
                .take()
                .map(RulesetCreated::restrict_self)
                .transpose()
                .map_err(io::Error::other)?;
            Ok(())
        };
        // SAFETY: the supervisor has one thread, so the forked child finds no lock held.
        unsafe { command.pre_exec(confine) };
        Ok(())
    }
}

fn real(paths: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    paths.iter().filter_map(|path| path.canonicalize().ok())
}

/// Landlock can only allow, so a folder with a hidden path in it is allowed entry by entry.
fn without(path: PathBuf, hidden: &[PathBuf]) -> Vec<PathBuf> {
    if hidden.contains(&path) || path.is_symlink() {
        return Vec::new();
    }
    if !hidden.iter().any(|hidden| hidden.starts_with(&path)) {
        return vec![path];
    }
    let entries = path.read_dir().into_iter().flatten().flatten();
    entries.flat_map(|entry| without(entry.path(), hidden)).collect()
}
