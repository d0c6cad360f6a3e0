//! Formatting, without which a count of lines means nothing.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use ferry_model::config::decode;
use ferry_model::{Error, Files, Result};
use ferry_oracle::rust::Toolchain;
use ferry_syntax::rust::edition;

pub(super) struct Rustfmt(PathBuf);

impl Rustfmt {
    pub(super) fn find() -> Result<Self> {
        let path = Toolchain::find()?.tool("rustfmt");
        path.is_file().then_some(Self(path)).ok_or_else(|| {
            Error::usage("the Rust toolchain has no rustfmt")
                .hint("run `rustup component add rustfmt`")
        })
    }

    /// Formats, in the crate's own style, each source that differs from `formatted`. One that does
    /// not parse is left for the compiler to explain.
    pub(super) fn format(&self, mut files: Files, formatted: &Files) -> Files {
        let style = ["rustfmt.toml", ".rustfmt.toml"].into_iter().find_map(|name| files.get(name));
        let style = style.and_then(|bytes| decode(bytes).parse::<toml_edit::DocumentMut>().ok());
        let mut arguments = vec![format!("--edition={}", edition(&files))];
        for (key, value) in
            style.iter().flat_map(|style| style.iter()).filter(|(_, it)| !it.is_array())
        {
            let value = value.as_value().map(|value| value.clone().decorated("", "").to_string());
            arguments
                .extend(value.map(|value| format!("--config={key}={}", value.trim_matches('"'))));
        }
        for (path, bytes) in &mut files {
            if path.ends_with(".rs") && formatted.get(path) != Some(bytes) {
                *bytes = self.run(&arguments, bytes).unwrap_or_else(|| bytes.clone());
            }
        }
        files
    }

    fn run(&self, arguments: &[String], source: &[u8]) -> Option<Vec<u8>> {
        let mut command = Command::new(&self.0);
        command.args(arguments).arg("--config-path=/dev/null").current_dir("/");
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .ok()?;
        // rustfmt reads everything before it writes anything.
        let written = child.stdin.take()?.write_all(source);
        let output = child.wait_with_output().ok()?;
        (written.is_ok() && output.status.success()).then_some(output.stdout)
    }
}
