//! The build of a crate that guides a search.

use ferry_model::{Digest, Result};
use ferry_sandbox::Sandbox;

use super::{CargoBuild, Crate, Toolchain, Wrapper};
use crate::Artifacts;
use crate::guide::{self, LINKER_OPTIONS};

/// Builds the crate for a [`Tracer`](crate::Tracer). Returns `None` if it does not build that way.
///
/// Without optimisation the build is several times shorter, and each function keeps its own code,
/// but runs are slower.
pub fn guided(
    sandbox: &Sandbox,
    toolchain: &Toolchain,
    krate: Crate<'_>,
    is_optimised: bool,
) -> Result<Option<Artifacts>> {
    let Ok(cargo) = CargoBuild::enter(sandbox, toolchain, krate)? else { return Ok(None) };
    let wrapper = Wrapper::Guided { is_optimised };
    let compiled = cargo.run("build", wrapper)?;
    if let Some(finding) = compiled.findings.first().filter(|_| !compiled.succeeded) {
        tracing::info!("the Rust cannot guide the search: {finding}");
    }
    Ok(if compiled.succeeded { cargo.artifacts(wrapper)?.ok() } else { None })
}

/// The start of a shell command that links the runtime into a library.
pub(super) fn linking_library() -> String {
    let object = format!("\"$CARGO_TARGET_DIR\"/shared-{}.o", Digest::of(guide::RUNTIME).short());
    let compile = guide::compiling_shared_runtime("cc", &object);
    // The script splits its flags at spaces, and links in the crate's own folder.
    format!(
        "{compile}cp {object} \"$CARGO_TARGET_DIR\"/../crate/guide.o\n\
         LDFLAGS=-Wl,guide.o,--strip-debug,{LINKER_OPTIONS}"
    )
}

/// The name and the text of the script that stands in for rustc.
pub(super) fn wrapper(is_optimised: bool) -> (String, String) {
    let runtime = guide::compiling_runtime("cc", r#""$runtime""#);
    let level = u8::from(is_optimised);
    let name = format!("guided-{level}-{}", Digest::of_all([&runtime, LINKER_OPTIONS]).short());
    // Cargo's `metadata` depends on the project's folder, and would move the code and so change a
    // draw. Without optimisation rustc checks for overflow by default, unlike the real build.
    let text = format!(
        r#"#!/bin/sh
runtime=$CARGO_TARGET_DIR/{name}.o
{runtime}rustc=$1
shift
for word; do
    shift
    case $word in metadata=*) word=metadata=guided ;; esac
    set -- "$@" "$word"
done
exec "$rustc" -C debug-assertions=off "$@" -C opt-level={level} -C strip=debuginfo \
    -C passes=sancov-module -C llvm-args=-sanitizer-coverage-level=3 \
    -C llvm-args=-sanitizer-coverage-trace-pc -C llvm-args=-sanitizer-coverage-trace-compares \
    -C link-arg="$runtime" -C link-arg=-Wl,{LINKER_OPTIONS}
"#
    );
    (name, text)
}
