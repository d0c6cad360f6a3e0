//! Spelling a [`Confinement`] as arguments to `bwrap`.

use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use ferry_model::{Error, Result};

use crate::{Confinement, SYSTEM_PATH};

/// Where every workspace is shown, so that paths repeat from run to run.
pub(crate) const WORKSPACE: &str = "/ferry";

/// Where a console is shown.
pub(crate) const CONSOLE: &str = "/dev/console";

/// The user and group that root appears as.
const NOBODY: &str = "65534";

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Write,
    Hidden,
}

pub(crate) fn find() -> Result<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_else(|| SYSTEM_PATH.into());
    std::env::split_paths(&path)
        .map(|folder| folder.join("bwrap"))
        .find(|program| program.is_absolute() && program.is_file())
        .ok_or_else(|| Error::system("bwrap is not on PATH"))
}

/// A command that lacks only the program to run, which becomes process 1.
pub(crate) fn command(bwrap: &Path, confinement: &Confinement) -> Command {
    let mut command = Command::new(bwrap);
    // If bwrap is killed while it starts, its child waits for it for ever. So it gets neither the
    // terminal's signals nor `--die-with-parent`; it ends when the supervisor does.
    command.process_group(0);
    command.args(["--unshare-all", "--unshare-user", "--as-pid-1"]);
    command.args(["--cap-drop", "ALL", "--hostname", "ferry", "--chdir", "/"]);
    if rustix::process::geteuid().is_root() {
        command.args(["--uid", NOBODY, "--gid", NOBODY]);
    }
    if confinement.network {
        command.arg("--share-net");
    }
    // The kernel goes by the real user, so root could otherwise write to /proc/sys.
    command.args(["--proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys", "--dev", "/dev"]);
    if let Some(console) = &confinement.console {
        command.arg("--dev-bind").arg(console).arg(CONSOLE);
    }
    if let Some(workspace) = &confinement.workspace {
        let tmp = workspace.join("tmp");
        for (folder, shown) in [(workspace, WORKSPACE), (&tmp, "/tmp"), (&tmp, "/dev/shm")] {
            command.arg("--bind").arg(folder).arg(shown);
        }
    } else {
        command.args(["--tmpfs", "/tmp", "--tmpfs", "/dev/shm"]);
    }
    mount(&mut command, confinement);
    command.args(["--remount-ro", "/dev", "--remount-ro", "/", "--"]);
    command
}

/// Mounts each path where it really is, outermost first, so that the innermost rule holds.
fn mount(command: &mut Command, confinement: &Confinement) {
    let Confinement { read, write, hidden, .. } = confinement;
    let mut mounts = BTreeMap::new();
    let mut links = BTreeMap::new();
    for (paths, access) in [(read, Access::Read), (write, Access::Write), (hidden, Access::Hidden)]
    {
        for path in paths {
            let Ok(real) = path.canonicalize() else { continue };
            if real != *path && access != Access::Hidden {
                links.insert(path, real.clone());
            }
            mounts.insert(real, access);
        }
    }
    let around =
        |path: &Path| path.ancestors().skip(1).find_map(|above| mounts.get(above).copied());
    let mut covers = Vec::new();
    for (path, &access) in &mounts {
        if around(path).unwrap_or(Access::Hidden) == access {
            continue;
        }
        match access {
            Access::Read => command.arg("--ro-bind").args([path, path]),
            Access::Write => command.arg("--bind").args([path, path]),
            Access::Hidden if path.is_dir() => {
                covers.push(path);
                command.arg("--tmpfs").arg(path)
            }
            Access::Hidden => command.args(["--ro-bind", "/dev/null"]).arg(path),
        };
    }
    for (link, real) in &links {
        let behind_link = links.keys().any(|other| other != link && link.starts_with(other));
        if around(link).is_none() && !behind_link {
            command.arg("--symlink").args([real, *link]);
        }
    }
    for cover in covers {
        command.arg("--remount-ro").arg(cover);
    }
}
