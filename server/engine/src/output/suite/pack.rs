//! Writing the suite's data, in the format that `harness/pack.rs` describes and reads.
//!
//! Files are packed, and not copied, so that no `.gitignore` or line-ending rule can change them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use bstr::ByteSlice;
use ferry_model::caller::{Caller, Sink};
use ferry_model::case::{Case, Exit, Outcome};
use ferry_model::config::Aspect;
use ferry_model::effects::{EntryChange, EntryKind, TEMPORARY};
use ferry_model::{Context, Result};
use ferry_oracle::Timing;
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
    pub(super) fn project(
        stage: &Path,
        named: &BTreeSet<&str>,
        rebuilt: &BTreeSet<&str>,
    ) -> Result<(Self, Vec<String>)> {
        let (mut pack, mut omitted) = (Self::default(), Vec::new());
        let action = "read the recorded project";
        for entry in WalkDir::new(stage).min_depth(1).sort_by_file_name() {
            let entry = entry.cannot(action)?;
            let (full, metadata) =
                (entry.path(), fs::symlink_metadata(entry.path()).cannot(action)?);
            let path = full.strip_prefix(stage).unwrap_or(full);
            let name = path.as_os_str().as_bytes();
            if rebuilt.contains(&*path.to_string_lossy()) {
                continue;
            }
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
        if let Some(reason) = obstacle(case) {
            return Err(reason);
        }
        let relax = &case.relax;
        let filters: Vec<_> = relax.filters.iter().map(|filter| filter.regex()).collect();
        let mask = |text: &[u8]| {
            filters.iter().fold(text.to_vec(), |text, it| it.replace_all(&text, MASK).into_owned())
        };
        let globs = relax.ignore_files.iter().filter_map(|glob| Glob::new(glob).ok());
        let ignored: Vec<_> = globs.map(|glob| glob.compile_matcher()).collect();
        let is_ignored = |path: &[u8]| ignored.iter().any(|it| it.is_match(as_path(path)));
        let passed_over = passed_over(case, expected);
        let mut entries: Vec<_> =
            expected.effects.entries.iter().map(|(path, it)| (path.0.as_slice(), it)).collect();
        entries.retain(|(path, _)| {
            let is_outside =
                *path == b"." || *path == TEMPORARY.as_bytes() || path.starts_with(b"../");
            let is_passed_over =
                passed_over.iter().any(|top| as_path(path).starts_with(as_path(top)));
            !is_outside && !is_passed_over && !is_ignored(path)
        });
        let files = written(expected, &entries).into_iter().filter(|(path, _)| !is_ignored(path));
        let files: Vec<_> = files.map(|(path, bytes)| (path, bytes.map(mask))).collect();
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
        self.caller(&case.caller);
        let mut timing = Timing::of(case, expected);
        if masked || relax.unordered {
            // Offsets mean nothing in other text.
            timing.pauses.clear();
            timing.order.clear();
        }
        self.timing(case, &timing);
        self.add("status", &[status.to_string().as_bytes()]);
        self.add("stdout", &[&stdout]);
        if !relax.ignore_stderr {
            self.add("stderr", &[&stderr]);
        }
        for (path, bytes) in &files {
            match bytes {
                Some(bytes) => self.add("writes", &[path, bytes]),
                None => self.add("removes", &[path]),
            }
        }
        entries.iter().for_each(|(path, change)| self.entry(path, change));
        passed_over.iter().for_each(|top| self.add("passes-over", &[top]));
        let aspects =
            [(Aspect::Modes, "modes"), (Aspect::Times, "times"), (Aspect::Kinds, "kinds")];
        for (_, word) in aspects.iter().filter(|(aspect, _)| relax.ignore.contains(aspect)) {
            self.add("ignores", &[word.as_bytes()]);
        }
        let flags = [
            ("masked", masked),
            ("unordered", relax.unordered),
            ("other-files", !ignored.is_empty()),
        ];
        flags.into_iter().filter(|(_, set)| *set).for_each(|(flag, _)| self.add(flag, &[]));
        Ok(())
    }

    fn caller(&mut self, caller: &Caller) {
        if let Some(umask) = caller.umask {
            self.add("umask", &[format!("{:03o}", umask & 0o777).as_bytes()]);
        }
        caller.unset.iter().for_each(|name| self.add("unset", &[name.as_bytes()]));
        match caller.stdout {
            Sink::Read => {}
            Sink::Full => self.add("sink", &[b"full"]),
            Sink::Closed => self.add("sink", &[b"closed"]),
        }
        caller.folders.iter().for_each(|path| self.add("folder", &[path.as_bytes()]));
        for (path, target) in &caller.links {
            self.add("link", &[path.as_bytes(), target.as_bytes()]);
        }
        for (path, mode) in &caller.modes {
            self.add("mode", &[path.as_bytes(), (mode & 0o7777).to_string().as_bytes()]);
        }
        for (path, time) in &caller.times {
            self.add("time", &[path.as_bytes(), time.to_string().as_bytes()]);
        }
    }

    fn timing(&mut self, case: &Case, timing: &Timing) {
        for offset in case.caller.pauses_within(case.stdin.0.len()) {
            let due = timing.pauses.iter().find(|due| due.stdin == offset).copied();
            let due = due.unwrap_or_default();
            self.add_numbers("pause", &[offset, due.stdout, due.stderr]);
        }
        if let Some(allowed) = &timing.stdin_read {
            self.add_numbers("reads", &[*allowed.start(), *allowed.end()]);
        }
        for (line, allowed) in &timing.order {
            self.add_numbers("order", &[*line, *allowed.start(), *allowed.end()]);
        }
    }

    fn entry(&mut self, path: &[u8], change: &EntryChange) {
        let Some(entry) = &change.after else { return self.add("leaves", &[path]) };
        let kind = entry.kind.to_string();
        let mode = format!("{:04o}", entry.mode);
        let names = entry.names.to_string();
        let modified = entry.modified.map_or_else(|| "now".to_owned(), |time| time.to_string());
        let [kind, mode, names, modified] = [&kind, &mode, &names, &modified].map(String::as_bytes);
        self.add("leaves", &[path, kind, mode, names, modified]);
    }

    fn add_numbers(&mut self, key: &str, numbers: &[usize]) {
        let texts: Vec<_> = numbers.iter().map(usize::to_string).collect();
        self.add(key, &texts.iter().map(String::as_bytes).collect::<Vec<_>>());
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

/// Why the harness, which has only `std` and no sandbox, cannot call the case as Ferry does.
fn obstacle(case: &Case) -> Option<&'static str> {
    let caller = &case.caller;
    let denies_its_owner = |(path, mode): (&String, &u32)| {
        let needed = if case.files.contains_key(path) { 0o600 } else { 0o700 };
        mode & needed != needed
    };
    let is_plain = |path: &String| {
        let is_behind_a_link =
            |above: &Path| above.to_str().is_some_and(|it| caller.links.contains_key(it));
        path.split('/').all(|part| !matches!(part, "" | "." | ".."))
            && !Path::new(path).ancestors().skip(1).any(is_behind_a_link)
    };
    let mut paths = caller.folders.iter().chain(caller.links.keys());
    if caller.built {
        Some("it is the project's whole suite, which needs the C's build")
    } else if caller.terminal {
        Some("it needs a terminal")
    } else if !caller.signals.is_empty() {
        Some("it needs signals")
    } else if caller.modes.iter().any(denies_its_owner) {
        Some("it needs a file that is closed to its owner, and none is to root")
    } else if !paths.all(is_plain) || !caller.modes.keys().chain(caller.times.keys()).all(is_plain)
    {
        Some("it makes a path by way of `..` or of a link")
    } else {
        None
    }
}

/// The paths at and under which no entry counts.
fn passed_over<'a>(case: &Case, expected: &'a Outcome) -> Vec<&'a [u8]> {
    let unsteady = expected.effects.unsteady.iter().map(|path| path.0.as_slice());
    let is_relaxed = case.relax.ignore.contains(&Aspect::TemporaryFiles);
    unsteady.chain(is_relaxed.then_some(TEMPORARY.as_bytes())).collect()
}

/// The bytes of each file that the C wrote, or `None` where it removed one, by their exact names.
fn written<'a>(
    expected: &'a Outcome,
    entries: &[(&'a [u8], &'a EntryChange)],
) -> BTreeMap<&'a [u8], Option<&'a [u8]>> {
    let mut files: BTreeMap<_, _> =
        expected.files.iter().map(|(path, bytes)| (path.as_bytes(), bytes.as_deref())).collect();
    for &(path, change) in entries {
        let is_text = path.is_utf8();
        if !is_text {
            files.remove(path.to_str_lossy().as_bytes());
        }
        let was_a_file = change.before.as_ref().is_some_and(|it| it.kind != EntryKind::Folder);
        match &change.after {
            Some(entry) => files.extend(entry.contents.as_ref().map(|it| (path, Some(&it.0[..])))),
            None if was_a_file && !is_text => _ = files.insert(path, None),
            None => {}
        }
    }
    files
}

fn as_path(path: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(path))
}
