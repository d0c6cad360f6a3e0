//! Writing the suite's data, in the format that `harness/pack.rs` describes and reads.
//!
//! Files are packed, and not copied, so that no `.gitignore` or line-ending rule can change them.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use bstr::ByteSlice;
use ferry_model::case::{Case, Exit, Outcome};
use ferry_model::{Context, Result};
use globset::Glob;
use walkdir::WalkDir;

/// A project's file that is larger than this is packed only if a case's command names it.
const MAX_UNNAMED: u64 = 8 << 20;

/// Stands for the text that a filter matched.
const MASK: &[u8] = b"<masked>";

#[derive(Default)]
pub(super) struct Pack(pub Vec<u8>);

impl Pack {
    /// The project as cases see it, and the files that are too large for that.
    pub(super) fn project(stage: &Path, named: &BTreeSet<&str>) -> Result<(Self, Vec<String>)> {
        let (mut pack, mut omitted) = (Self::default(), Vec::new());
        let action = "read the recorded project";
        for entry in WalkDir::new(stage).min_depth(1).sort_by_file_name() {
            let entry = entry.cannot(action)?;
            let (full, metadata) =
                (entry.path(), fs::symlink_metadata(entry.path()).cannot(action)?);
            let path = full.strip_prefix(stage).unwrap_or(full);
            let name = path.as_os_str().as_bytes();
            if metadata.is_dir() {
                pack.add("folder", &[name]);
            } else if metadata.is_symlink() {
                pack.add(
                    "link",
                    &[name, fs::read_link(full).cannot(action)?.as_os_str().as_bytes()],
                );
            } else if metadata.len() > MAX_UNNAMED && !named.contains(&*path.to_string_lossy()) {
                omitted.push(path.display().to_string());
            } else {
                let key =
                    if metadata.permissions().mode() & 0o100 == 0 { "file" } else { "script" };
                pack.add(key, &[name, &fs::read(full).cannot(action)?]);
            }
        }
        Ok((pack, omitted))
    }

    /// Adds a case and what the C did with it, or says why the harness could not judge it.
    pub(super) fn case(&mut self, case: &Case, expected: &Outcome) -> Result<(), &'static str> {
        let Exit::Code(status) = expected.exit else { return Err("the C does not exit on it") };
        let relax = &case.relax;
        let filters: Vec<_> = relax.filters.iter().map(|filter| filter.regex()).collect();
        let mask = |text: &[u8]| {
            filters.iter().fold(text.to_vec(), |text, it| it.replace_all(&text, MASK).into_owned())
        };
        let globs = relax.ignore_files.iter().filter_map(|glob| Glob::new(glob).ok());
        let ignored: Vec<_> = globs.map(|glob| glob.compile_matcher()).collect();
        let files =
            expected.files.iter().filter(|(path, _)| !ignored.iter().any(|it| it.is_match(path)));
        let files: Vec<_> = files.map(|(path, bytes)| (path, bytes.as_deref().map(mask))).collect();
        let (stdout, stderr) = (mask(&expected.stdout), mask(&expected.stderr));
        let mut texts =
            files.iter().filter_map(|(_, bytes)| bytes.as_ref()).chain([&stdout, &stderr]);
        let masked = !filters.is_empty() && texts.any(|text| text.contains_str(MASK));
        if masked && relax.unordered {
            return Err("its lines are both filtered and in any order");
        }

        self.add("case", &[case.name.as_bytes()]);
        self.add("run", &[case.cwd.as_bytes(), case.command.as_bytes(), &case.stdin.0]);
        self.add("timeout", &[case.timeout.as_secs().to_string().as_bytes()]);
        case.env
            .iter()
            .for_each(|(name, value)| self.add("env", &[name.as_bytes(), value.as_bytes()]));
        case.files
            .iter()
            .for_each(|(path, bytes)| self.add("carries", &[path.as_bytes(), &bytes.0]));
        self.add("status", &[status.to_string().as_bytes()]);
        self.add("stdout", &[&stdout]);
        if !relax.ignore_stderr {
            self.add("stderr", &[&stderr]);
        }
        for (path, bytes) in &files {
            match bytes {
                Some(bytes) => self.add("writes", &[path.as_bytes(), bytes]),
                None => self.add("removes", &[path.as_bytes()]),
            }
        }
        let flags = [
            ("masked", masked),
            ("unordered", relax.unordered),
            ("other-files", !ignored.is_empty()),
        ];
        flags.into_iter().filter(|(_, set)| *set).for_each(|(flag, _)| self.add(flag, &[]));
        Ok(())
    }

    fn add(&mut self, key: &str, values: &[&[u8]]) {
        let lengths: String = values.iter().map(|value| format!(" {}", value.len())).collect();
        self.0.extend(format!("{key}{lengths}\n").bytes());
        for value in values {
            self.0.extend_from_slice(value);
            self.0.push(b'\n');
        }
    }
}
