//! One compiler command, for a project with no build files or with none that work.

use std::collections::{BTreeMap, BTreeSet};

use ferry_oracle::shell::quote;

use super::build::binary_name;
use super::{Workbench, family, split};

/// Headers, and the libraries that they need.
const LIBRARIES: [(&str, &str); 9] = [
    ("<curses.h>", "-lncurses"),
    ("<ncurses.h>", "-lncurses"),
    ("<readline/readline.h>", "-lreadline"),
    ("<sqlite3.h>", "-lsqlite3"),
    ("<uv.h>", "-luv"),
    ("\"uv.h\"", "-luv"),
    ("<zlib.h>", "-lz"),
    ("<pthread.h>", "-pthread"),
    ("<math.h>", "-lm"),
];

/// `None` if no file has a `main`.
pub(super) fn command(bench: &Workbench<'_>) -> Option<String> {
    let name = binary_name(&bench.name);
    let is_code = |file: &&String| {
        (file.ends_with(".c") || file.ends_with(".h"))
            && !split(file)
                .0
                .split('/')
                .any(|part| part != "test_case" && family::is_for_tests(part))
    };
    let code: BTreeMap<_, _> =
        bench.files.iter().filter(is_code).map(|file| (file.as_str(), bench.read(file))).collect();
    let sources = || code.iter().filter(|(file, _)| file.ends_with(".c"));
    let (main, _) = sources().filter(|(_, text)| has_main(text)).max_by_key(|(file, text)| {
        let stem = split(file).1.trim_end_matches(".c");
        (stem == name, stem == "main", text.len())
    })?;
    let included = |file: &str| {
        let directive = format!("#include \"{}\"", split(file).1);
        code.values().any(|text| text.contains(&directive))
    };
    let wanted: Vec<_> = sources()
        .filter(|(file, text)| *file == main || !has_main(text) && !included(file))
        .map(|(file, _)| *file)
        .collect();

    let compiler = if is_installed("cc") { "cc" } else { "clang" };
    let mut words = vec![format!("{compiler} -O2")];
    let headers = code.keys().filter(|file| file.ends_with(".h"));
    let folders: BTreeSet<_> = headers.map(|file| include_folder(split(file).0)).collect();
    if folders.iter().any(|folder| *folder != ".") {
        words.extend(folders.into_iter().map(|folder| format!("-I{}", quote(folder))));
    }
    for folder in wanted.iter().map(|file| split(file).0).collect::<BTreeSet<_>>() {
        let here: Vec<_> = wanted.iter().filter(|file| split(file).0 == folder).collect();
        let all = sources().filter(|(file, _)| split(file).0 == folder).count();
        match folder {
            _ if here.len() < all.max(2) => words.extend(here.into_iter().map(quote)),
            "" => words.push("*.c".into()),
            _ => words.push(format!("{}/*.c", quote(folder))),
        }
    }
    let taken = bench.root.join(&name).is_dir();
    words.push(format!("-o {}", if taken { "a.out" } else { &name }));
    let needed = LIBRARIES.iter().filter(|(header, _)| {
        let own = code.keys().any(|file| split(file).1 == header.trim_matches(['<', '>', '"']));
        !own && code.values().any(|text| text.contains(header))
    });
    words.extend(needed.map(|(_, flag)| (*flag).to_owned()));
    words.dedup();
    Some(words.join(" "))
}

/// A header in `include/name/` is included as `name/header.h`.
fn include_folder(folder: &str) -> &str {
    match folder.find("include/") {
        Some(at) => &folder[..at + "include".len()],
        None if folder.is_empty() => ".",
        None => folder,
    }
}

fn is_installed(tool: &str) -> bool {
    ferry_sandbox::system_path()
        .split(':')
        .any(|folder| std::path::Path::new(folder).join(tool).exists())
}

fn has_main(text: &str) -> bool {
    text.match_indices("main").any(|(at, word)| {
        let before = text[..at].rsplit(['\n', ';', '}']).next().unwrap_or_default().trim();
        matches!(before, "" | "int" | "void")
            && text[at + word.len()..].trim_start().starts_with('(')
    })
}
