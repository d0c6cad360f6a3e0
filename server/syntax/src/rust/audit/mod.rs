//! The audit gate: what a crate may not contain, however well it passes its cases.
//!
//! The checks read tokens, not items, so that a macro's body and arguments are no hiding place.

mod boundary;
mod code;
mod embedding;
mod includes;
mod logic;
mod manifest;
mod refusals;
mod spawning;
mod tokens;

use ferry_model::gate::Finding;

pub use self::boundary::{Boundary, is_unfinished};
use super::Files;

/// The names under which the audit reports findings.
pub mod rule {
    /// `unsafe`, inline assembly, or an attribute that only unsafe code may use.
    pub const UNSAFE: &str = "unsafe";
    /// Linking to, or exporting for, another language.
    pub const EXTERN: &str = "extern";
    /// Code that runs during the build: a build script or a procedural macro.
    pub const BUILD_SCRIPT: &str = "build-script";
    /// Settings that change how cargo or the compiler behaves.
    pub const CARGO_CONFIG: &str = "cargo-config";
    /// A `Cargo.toml` that is missing or cannot be read.
    pub const MANIFEST: &str = "manifest";
    /// Source or data taken from outside the crate, or from a place that cannot be told.
    pub const INCLUDE: &str = "include";
    /// A dependency that does not come from crates.io.
    pub const DEPENDENCY: &str = "dependency";
    /// A crate that is not on the allowed list. Only a person can add it.
    pub const UNLISTED_CRATE: &str = "unlisted-crate";
    /// Running the C program, a copy of it, or a C compiler.
    pub const RUNS_C: &str = "runs-c";
    /// A case's expected output, or its name, written into the program.
    pub const EMBEDDED_OUTPUT: &str = "embedded-output";
    /// A placeholder where code should be.
    pub const STUB: &str = "stub";
    /// Warnings turned off wholesale.
    pub const SILENCED_WARNINGS: &str = "silenced-warnings";
    /// A raw pointer in the safe core of a library.
    pub const RAW_POINTER: &str = "raw-pointer";
    /// An `unsafe` block at a library's boundary that does not give its reason.
    pub const SAFETY: &str = "safety";
    /// Code at a library's boundary that does more than convert and dispatch.
    pub const LOGIC: &str = "logic";
    /// A way for a panic to unwind into a C caller.
    pub const UNWIND: &str = "unwind";
}

/// What the audit needs to know about the migration.
#[derive(Debug, Clone, Default)]
pub struct Policy {
    /// The program's name, such as `awk`.
    pub program: String,
    /// The path of the C binary in the project, such as `a.out`.
    pub binary: String,
    /// The crates that the Rust may depend on.
    pub allowed_crates: Vec<String>,
    /// Each case's name with one of its expected outputs. A case may appear once per stream.
    pub expected: Vec<(String, Vec<u8>)>,
    /// The C program's source files, joined. What they say themselves, the Rust may say too.
    pub c_source: Vec<u8>,
    /// The C interface that the crate's member `capi/` offers, if it ports a library.
    pub boundary: Option<Boundary>,
}

/// Everything in the crate that breaks a [`rule`], ordered by file and line.
pub fn audit(files: &Files, policy: &Policy) -> Vec<Finding> {
    let manifests = manifest::read(files);
    let mut findings = manifests.findings(files, policy);
    let program = includes::follow(files, &manifests.roots(), &mut findings);
    for source in &program.sources {
        code::check(source, policy, &mut findings);
    }
    if let Some(boundary) = &policy.boundary {
        boundary::check(files, &program, boundary, &mut findings);
    }
    spawning::check(&program, policy, &mut findings);
    embedding::check(&program, policy, &mut findings);
    findings.sort_by(|a, b| (&a.file, a.line, &a.rule).cmp(&(&b.file, b.line, &b.rule)));
    findings.dedup();
    findings
}

/// The places where the crate answers `ENOSYS` in place of a call that the C makes. They are apart
/// from the [`audit`], since a person may have agreed to leave a feature out.
pub fn refused_calls(files: &Files, policy: &Policy) -> Vec<Finding> {
    let mut findings = Vec::new();
    let signs = ["NOSYS", "Unsupported", "from_raw_os_error", "not implemented"];
    let is_program = |path: &str| path.ends_with(".rs") && !path.starts_with("tests/");
    for (path, bytes) in files.iter().filter(|(path, _)| is_program(path)) {
        let text = String::from_utf8_lossy(bytes);
        if signs.iter().any(|sign| text.contains(sign)) {
            refusals::check(&tokens::Source::new(path, bytes), policy, &mut findings);
        }
    }
    findings.dedup();
    findings
}

/// The crates that the crate depends on and the policy does not allow, sorted.
pub fn unlisted_crates(files: &Files, policy: &Policy) -> Vec<String> {
    manifest::read(files).unlisted_crates(policy)
}

#[cfg(test)]
mod tests;
