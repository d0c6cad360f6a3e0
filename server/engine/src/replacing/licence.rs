//! Carrying the C's licence over to the crate. A port is a derived work, and most licences ask that
//! their text and the copyright lines go with it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use bstr::ByteSlice;
use ferry_model::{Files, Result};

use crate::programs::Oracle;
use crate::project::layout::Paths;

/// The file of the crate that holds the notices from the top of the C's sources.
const NOTICES: &str = "C-NOTICES.txt";

/// How the names of licence files start, in capitals.
const NAMES: [&str; 6] = ["LICENSE", "LICENCE", "COPYING", "COPYRIGHT", "NOTICE", "UNLICENSE"];

/// What a file with such a name is if it is no licence, but a program or a part of one.
const CODE: [&str; 10] = ["C", "H", "O", "Y", "L", "RS", "SH", "PY", "PL", "IN"];

/// A comment with one of these, in any case, is a notice.
const SIGNS: [&str; 8] = [
    "copyright",
    "©",
    "license",
    "licence",
    "public domain",
    "permission",
    "warrant",
    "redistribut",
];

/// A larger file is no licence.
const MAX_BYTES: u64 = 256 << 10;

/// The licence's files, by their paths in the crate.
pub(crate) fn files(oracle: Oracle<'_>) -> Result<Files> {
    let mut c = oracle.written_c()?;
    c.extend(oracle.grammars()?.into_iter().map(|it| (it.facts.path, it.text)));
    Ok(of_project(&oracle.recording.source(), &c))
}

/// The licence files at the project's root whose text is not in the crate's file of that name. Ferry
/// does not copy them again, since the port's authors may have added to theirs.
pub(crate) fn stale_copies(paths: &Paths) -> Vec<String> {
    let is_stale = |(name, text): &(String, Vec<u8>)| {
        read_inside(&paths.rust(), &paths.rust().join(name))
            .is_some_and(|copy| !copy.contains_str(text.trim()))
    };
    let files = in_folder(&paths.root, Path::new("")).into_iter();
    files.filter(is_stale).map(|(name, _)| name).collect()
}

fn of_project(root: &Path, c: &Files) -> Files {
    let folders: BTreeSet<&Path> =
        c.keys().flat_map(|it| Path::new(it).ancestors().skip(1)).collect();
    let mut files: Files = folders.into_iter().flat_map(|folder| in_folder(root, folder)).collect();
    files.extend(notices(c).map(|text| (NOTICES.to_owned(), text.into_bytes())));
    files
}

/// Those at the project's root keep their names. Those in a folder above a source, as a bundled
/// library has them, go under `licenses/`.
fn in_folder(root: &Path, folder: &Path) -> Files {
    let place = if folder.as_os_str().is_empty() {
        folder.into()
    } else {
        Path::new("licenses").join(folder)
    };
    let entries = walkdir::WalkDir::new(root.join(folder)).min_depth(1).max_depth(2).into_iter();
    let is_wanted = |it: &walkdir::DirEntry| it.depth() != 1 || is_licence(it);
    let mut files = Files::new();
    for entry in entries.filter_entry(is_wanted).flatten() {
        if let Ok(name) = entry.path().strip_prefix(root.join(folder))
            && let Some(path) = place.join(name).to_str()
            && let Some(text) = read_inside(root, entry.path())
        {
            files.insert(path.to_owned(), text);
        }
    }
    files
}

/// Whether it is a licence file, or the folder `LICENSES`.
fn is_licence(entry: &walkdir::DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy().to_uppercase();
    if entry.file_type().is_dir() {
        return name == "LICENSES";
    }
    let is_code = name.rsplit_once('.').is_some_and(|(_, ending)| CODE.contains(&ending));
    NAMES.iter().any(|start| name.starts_with(start)) && !is_code
}

/// The text at `path`, unless a link leads out of the project to it.
fn read_inside(root: &Path, path: &Path) -> Option<Vec<u8>> {
    let path = path.canonicalize().ok()?;
    let facts = path.metadata().ok()?;
    let is_fit = facts.is_file() && facts.len() <= MAX_BYTES;
    let text = (is_fit && path.starts_with(root.canonicalize().ok()?)).then(|| fs::read(path))?;
    text.ok().filter(|text| !text.contains(&0))
}

/// Each notice once, under the names of the sources that start with it.
fn notices(c: &Files) -> Option<String> {
    let mut groups: Vec<(String, Vec<&str>)> = Vec::new();
    for (path, text) in c {
        // Old sources spell their authors in Latin-1.
        let latin1 = |_| text.iter().copied().map(char::from).collect();
        let notice = notice(&text.to_str().map_or_else(latin1, str::to_owned).replace('\r', ""));
        match groups.iter_mut().find(|(known, _)| *known == notice) {
            Some((_, paths)) => paths.push(path),
            None if notice.is_empty() => {}
            None => groups.push((notice, vec![path])),
        }
    }
    let sections =
        groups.iter().map(|(text, paths)| format!("\n== {}\n\n{text}\n", paths.join(", ")));
    let head = "This crate is a port of a C program, whose sources start with these notices.\n";
    (!groups.is_empty()).then(|| head.to_owned() + &sections.collect::<String>())
}

/// The comments before a source's first declaration that are about its copyright or its licence.
fn notice(source: &str) -> String {
    let line_end = |text: &str| text.find('\n').map_or(text.len(), |end| end + 1);
    let mut comments = Vec::new();
    let mut rest = source.trim_start_matches('\u{feff}').trim_start();
    loop {
        let length = if rest.starts_with("/*") {
            // A box may be drawn with a comment on each line.
            let mut length = 0;
            while rest[length..].starts_with("/*") {
                let end = rest[length + 2..].find("*/").map_or(rest.len(), |it| length + it + 4);
                length = end + usize::from(rest[end..].starts_with('\n'));
            }
            length
        } else if rest.starts_with("//") {
            rest.split_inclusive('\n').take_while(|it| it.starts_with("//")).map(str::len).sum()
        } else if rest.starts_with(['#', '%']) {
            line_end(rest)
        } else {
            break;
        };
        let (item, after) = rest.split_at(length);
        let lower = item.to_lowercase();
        if item.starts_with('/') && SIGNS.iter().any(|sign| lower.contains(sign)) {
            comments.push(item.trim_end());
        }
        rest = after.trim_start();
    }
    comments.join("\n")
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_notice_is_what_the_first_comments_say_of_rights() {
        let check = |source: &str, expected: &str| assert_eq!(notice(source), expected);
        check("/* a.c */\n\n/* Copyright A */\nint a; /* License */", "/* Copyright A */");
        check("/* © A */\n/* of B */\n#include <a.h>\n", "/* © A */\n/* of B */");
        check(
            "#ifndef A\n// Copyright A\n// and B\n\n// Parses.\nint a;",
            "// Copyright A\n// and B",
        );
        check("%{\n/* Public domain", "/* Public domain");
        check("/*/ int a;", "");
        check("", "");
    }

    #[test]
    fn licence_files_and_notices_are_gathered_from_inside_the_project() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().join("project");
        for path in [
            "COPYING",
            "LICENSES/MIT.txt",
            "license.c",
            "lib/z/License.md",
            "doc/LICENSE",
            "../secret",
        ] {
            ferry_store::folder::write(&root.join(path), b"text").unwrap();
        }
        symlink("../secret", root.join("NOTICE")).unwrap();
        symlink("COPYING", root.join("LICENSE")).unwrap();
        let source = |path: &str| (path.to_owned(), b"/* Copyright Ren\xe9 */\r\nint a;".to_vec());
        let files = of_project(&root, &Files::from([source("a.c"), source("lib/z/b.c")]));

        let expected =
            [NOTICES, "COPYING", "LICENSE", "LICENSES/MIT.txt", "licenses/lib/z/License.md"];
        assert_eq!(files.keys().collect::<Vec<_>>(), expected);
        assert!(
            files[NOTICES].ends_with("\n== a.c, lib/z/b.c\n\n/* Copyright René */\n".as_bytes())
        );
    }
}
