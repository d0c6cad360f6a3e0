//! The build of a crate that a debugger can follow.

use ferry_model::{Digest, Result};
use ferry_sandbox::Sandbox;

use super::cargo::Compiled;
use super::{Build, CargoBuild, Crate, Toolchain, Wrapper};
use crate::debug::RUNTIME;
use crate::guide;

/// Builds the crate for [`Runner::debug`](crate::Runner::debug): without optimisation, and with
/// debug information that names its files from the crate's root.
pub fn debuggable(sandbox: &Sandbox, toolchain: &Toolchain, krate: Crate<'_>) -> Result<Build> {
    let cargo = match CargoBuild::enter(sandbox, toolchain, krate)? {
        Ok(cargo) => cargo,
        Err(findings) => return Ok(Build { binary: None, findings, transient: false }),
    };
    let Compiled { succeeded, findings, stopped } = cargo.run("build", Wrapper::Debuggable)?;
    let binary = if succeeded { cargo.artifacts(Wrapper::Debuggable)?.ok() } else { None };
    Ok(Build { binary, findings, transient: stopped })
}

/// The name and the text of the script that stands in for rustc.
pub(super) fn wrapper() -> (String, String) {
    let runtime = guide::compiling(RUNTIME, "cc", r#""$runtime""#);
    let name = format!("debuggable-{}", Digest::of(&runtime).short());
    // Without optimisation rustc checks for overflow by default, unlike the real build.
    let text = format!(
        r#"#!/bin/sh
runtime=$CARGO_TARGET_DIR/{name}.o
{runtime}rustc=$1
shift
exec "$rustc" -C debug-assertions=off "$@" -C opt-level=0 -C debuginfo=2 -C strip=none \
    --remap-path-prefix="$(pwd -P)=." -C link-arg="$runtime"
"#
    );
    (name, text)
}
