//! Rewriting a call's paths, so that it runs anywhere and is the same in every recording.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::{Captures, Regex};

use crate::files;
use crate::slot::PROJECT;

/// The project's folder in which a case carries what the suite had in its temporary folder.
const TEMPORARY: &str = ".tmp";

/// The longest extension that is kept of a temporary name. A longer one is taken to be random.
const MAX_EXTENSION: usize = 4;

/// The paths of one call.
#[derive(Clone)]
pub(super) struct Paths<'a> {
    pub(super) workspace: &'a str,
    /// Where the case runs, from the project's root.
    pub(super) cwd: String,
    /// The call ran neither in the project nor in the temporary folder.
    pub(super) is_outside: bool,
    /// The entries of the temporary folder that the call names. Each gets its place as its name.
    temporary: Vec<Vec<u8>>,
}

impl<'a> Paths<'a> {
    pub(super) fn new(workspace: &'a str, cwd: &[u8]) -> Self {
        let mut paths =
            Self { workspace, cwd: String::new(), is_outside: false, temporary: Vec::new() };
        let from_root = paths.rewrite(cwd);
        match from_root.to_str().ok().and_then(|path| files::normalize(Path::new(path))) {
            Some(path) if path.is_relative() => paths.cwd = path.to_string_lossy().into_owned(),
            _ => paths.is_outside = true,
        }
        paths
    }

    /// `word`, with each path into the project or the temporary folder made relative.
    pub(super) fn rewrite(&mut self, word: &[u8]) -> Vec<u8> {
        static IN_TMP: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?-u)(^|^-[A-Za-z]|[\s=:,@%<>"'])/tmp/+([^\s/:,"']+)"#)
                .expect("the pattern is valid")
        });
        let project = format!("{}/{PROJECT}", self.workspace);
        let root = self.relative(Path::new(""));
        // `$TMPDIR` is another name for `/tmp`, and under Landlock the project may lie in `/tmp`.
        let word =
            word.replace(project, &root).replace(format!("{}/tmp/", self.workspace), "/tmp/");
        let rename = |found: &Captures<'_>| {
            if !self.temporary.iter().any(|name| *name == found[2]) {
                self.temporary.push(found[2].to_vec());
            }
            let path = self.renamed(&found[2]).unwrap_or_default();
            [&found[1], self.relative(&path).as_bytes()].concat()
        };
        IN_TMP.replace_all(&word, rename).into_owned()
    }

    /// How the call reaches a path that starts at the project's root.
    pub(super) fn relative(&self, path: &Path) -> String {
        files::relative(path, Path::new(&self.cwd)).to_string_lossy().into_owned()
    }

    /// The path from the project's root of a relative path in the call.
    pub(super) fn resolve(&self, word: &[u8]) -> Option<PathBuf> {
        let path = files::normalize(&Path::new(&self.cwd).join(word.to_str().ok()?))?;
        path.is_relative().then_some(path)
    }

    /// The path from the project's root of an absolute path into it.
    pub(super) fn in_project<'p>(&self, path: &'p str) -> Option<&'p Path> {
        Path::new(path).strip_prefix(self.workspace).ok()?.strip_prefix(PROJECT).ok()
    }

    /// Where the case has what the suite had at `path` in the workspace, if it can reach that.
    pub(super) fn in_case(&self, path: &Path) -> Option<PathBuf> {
        if let Ok(path) = path.strip_prefix(PROJECT) {
            return Some(path.to_owned());
        }
        let mut parts = path.strip_prefix("tmp").ok()?.iter();
        let mut renamed = self.renamed(parts.next()?.as_encoded_bytes())?;
        renamed.extend(parts);
        Some(renamed)
    }

    /// The folder that stands for the temporary one, if the call needs it.
    pub(super) fn temporary_folder(&self) -> Option<&'static str> {
        (!self.temporary.is_empty()).then_some(TEMPORARY)
    }

    fn renamed(&self, name: &[u8]) -> Option<PathBuf> {
        let number = self.temporary.iter().position(|known| known == name)? + 1;
        let extension = name.rsplit_once_str(".").map(|(_, extension)| extension).filter(|it| {
            it.len() <= MAX_EXTENSION && it.first().is_some_and(u8::is_ascii_lowercase)
        });
        let path = Path::new(TEMPORARY).join(number.to_string());
        Some(path.with_extension(&*extension.unwrap_or_default().to_str_lossy()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(cwd: &str, words: &[&str], wanted: &[&str]) {
        let mut paths = Paths::new("/ferry", cwd.as_bytes());
        let rewritten = words.iter().map(|word| paths.rewrite(word.as_bytes()));
        let mut got: Vec<_> = rewritten.map(|word| word.to_str_lossy().into_owned()).collect();
        got.insert(0, paths.cwd);
        assert_eq!(got, wanted);
    }

    #[test]
    fn absolute_paths_become_relative_and_random_names_become_numbers() {
        check("/ferry/project", &["/ferry/project/tmp/a", "a/tmp/b"], &["", "./tmp/a", "a/tmp/b"]);
        check("/ferry/project/t", &["--in=/ferry/project/a"], &["t", "--in=../a"]);
        check(
            "/ferry/project/t",
            &["-d/tmp/tmp.Xq3rT9", "/ferry/tmp/out77.gz", "/tmp/tmp.Xq3rT9/font"],
            &["t", "-d../.tmp/1", "../.tmp/2.gz", "../.tmp/1/font"],
        );
        check("/tmp/work.1234/deep", &["/ferry/project/a"], &[".tmp/1/deep", "../../../a"]);
        assert!(Paths::new("/ferry", b"/usr").is_outside);
    }
}
