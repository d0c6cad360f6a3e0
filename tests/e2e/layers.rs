//! The modules of `engine` and `lsp` are layers, in the order that their documentation gives.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

#[test]
fn each_layer_of_the_engine_uses_only_those_below_it() {
    let page = read(&root().join("docs/architecture.md"));
    let section = page
        .split("\n## ")
        .find(|it| it.starts_with("The engine\n"))
        .expect("the page has the section");
    check("engine", &first_column(section));
}

#[test]
fn each_layer_of_the_language_server_uses_only_those_below_it() {
    check("lsp", &first_column(&read(&root().join("server/lsp/src/lib.rs"))));
}

#[test]
fn only_the_facade_adds_methods_to_a_project_or_a_session() {
    for (name, home) in [("Project", "project/mod.rs"), ("Session", "session.rs")] {
        let source = root().join("server/engine/src");
        let extends = |line: &str| {
            let words: Vec<_> = line.split([' ', '<', '>']).collect();
            words[0] == "impl" && words.contains(&name) && !words.contains(&"for")
        };
        let mut files = rust_files(&source);
        files.retain(|file| read(file).lines().any(extends));
        assert_eq!(files, [source.join("api.rs"), source.join(home)]);
    }
}

#[test]
fn every_form_of_import_is_seen() {
    let code = "use crate::a::B;\nuse crate::{c, d::{e, f},\n g};\n// crate::h\ncrate::i::j();";
    assert_eq!(names_after("crate::", code), ["a", "c", "d", "g", "i"]);
}

fn check(package: &str, layers: &[String]) {
    let source = root().join("server").join(package).join("src");
    let mut modules = BTreeSet::new();
    let mut faults = Vec::new();
    for file in rust_files(&source) {
        let path =
            file.strip_prefix(&source).expect("the file is in the folder").with_extension("");
        let module = path.iter().next().unwrap_or_default().to_string_lossy().into_owned();
        if module == "lib" || module == "tests" {
            continue;
        }
        let code = read(&file);
        let depth = path.iter().filter(|part| *part != "mod").count();
        let before_tests = code.split("#[cfg(test)]\nmod tests {").next().unwrap_or_default();
        let mut used = names_after("crate::", &code);
        used.extend(names_after(&"super::".repeat(depth), before_tests));
        let allowed: Vec<_> = layers.iter().take_while(|layer| **layer != module).collect();
        for name in used.iter().filter(|name| **name != module && !allowed.contains(name)) {
            faults.push(format!("{} uses {name}", path.display()));
        }
        modules.insert(module);
    }
    assert_eq!(modules, layers.iter().cloned().collect(), "the modules and the table differ");
    assert_eq!(faults, [""; 0], "a layer may use only those below it");
}

/// The names that follow `prefix` in paths and imports, outside comments.
fn names_after(prefix: &str, code: &str) -> Vec<String> {
    let code: String = code.lines().filter(|line| !line.trim().starts_with("//")).collect();
    let name = |text: &str| -> String {
        text.trim().chars().take_while(|it| it.is_alphanumeric() || *it == '_').collect()
    };
    let mut names = Vec::new();
    for rest in code.split(prefix).skip(1) {
        if !rest.starts_with('{') {
            names.push(name(rest));
            continue;
        }
        let mut depth = 0;
        for (index, mark) in rest.match_indices(['{', '}', ',']) {
            match mark {
                "{" => depth += 1,
                "}" => depth -= 1,
                _ => {}
            }
            if depth == 0 {
                break;
            } else if depth == 1 && mark != "}" {
                names.push(name(&rest[index + 1..]));
            }
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

/// The names in backticks in the first column of a Markdown table.
fn first_column(text: &str) -> Vec<String> {
    let cells = text.lines().filter_map(|line| line.split('|').nth(1));
    cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).map(str::to_owned).collect()
}

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).expect("the folder can be read") {
        let path = entry.expect("the folder can be read").path();
        // The harness is copied into a port, and is no part of the engine.
        if path.is_dir() && !path.ends_with("harness") {
            files.extend(rust_files(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    files.sort();
    files
}

fn read(file: &Path) -> String {
    fs::read_to_string(file).expect("the file is text")
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}
