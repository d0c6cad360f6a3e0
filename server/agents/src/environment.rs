//! The machine as the user set it up: variables, and the programs on their `PATH`.

use std::collections::BTreeMap;
use std::env::split_paths;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// What Ferry itself was started with. This crate never reads the process's environment.
#[derive(Clone, Default)]
pub struct Environment {
    /// The project's root, as an absolute path.
    pub root: PathBuf,
    /// The environment variables.
    pub vars: BTreeMap<String, String>,
}

impl Environment {
    /// A variable that is set to something.
    pub(crate) fn var(&self, name: &str) -> Option<&str> {
        self.vars.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub(crate) fn home(&self) -> PathBuf {
        self.var("HOME").unwrap_or("/nonexistent").into()
    }

    /// A path as `ferry.toml` spells it.
    pub(crate) fn expand(&self, path: &str) -> PathBuf {
        match path.strip_prefix("~/") {
            Some(rest) => self.home().join(rest),
            None => self.root.join(path),
        }
    }

    /// Where a shell would find a program.
    pub(crate) fn find(&self, program: &str) -> Option<PathBuf> {
        let runs = |path: &PathBuf| {
            path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
        };
        if program.contains('/') {
            return Some(self.expand(program)).filter(runs);
        }
        split_paths(self.var("PATH")?).map(|dir| self.root.join(dir).join(program)).find(runs)
    }

    /// What a sandbox must show for `program` to run: itself, and the package that it is part of.
    pub(crate) fn installation(&self, program: &Path) -> Vec<PathBuf> {
        let real = program.canonicalize().unwrap_or_else(|_| program.to_owned());
        let mut parts = crate::version_managers::homebrew(&real);
        for file in [&real, program] {
            let packages = file.ancestors().filter(|dir| dir.ends_with("node_modules")).last();
            let prefix = file.parent().filter(|dir| dir.ends_with("bin")).and_then(Path::parent);
            match (packages, prefix) {
                (Some(packages), _) => parts.push(packages.to_owned()),
                // Not the whole prefix, which may be the user's home.
                (None, Some(prefix)) if prefix != self.root => {
                    parts.extend(
                        ["bin", "lib", "libexec", "ssl", "pyvenv.cfg"].map(|it| prefix.join(it)),
                    );
                }
                _ => parts.push(file.to_owned()),
            }
        }
        parts.dedup();
        parts
    }
}

/// The program that a script's `#!` line names, such as `node`.
pub(crate) fn interpreter(script: &Path) -> Option<String> {
    let mut head = Vec::new();
    File::open(script).ok()?.take(256).read_to_end(&mut head).ok()?;
    let head = String::from_utf8_lossy(&head);
    let mut words = head.lines().next()?.strip_prefix("#!")?.split_whitespace();
    words.find(|word| !word.ends_with("/env") && !word.starts_with('-')).map(str::to_owned)
}
