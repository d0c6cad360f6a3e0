//! The text of a new `ferry.toml`.

use ferry_model::config::{Executable, Library, Program};
use ferry_model::text::{count, list};
use toml_edit::{Array, InlineTable, Value};

use super::{Setup, Table};

const PLACEHOLDERS: &str = "
# Each matching file is a case. In `run`, {bin} is the program and {file} is that file.
";

const CAPTURE: &str = "
# Each call that the project's own tests make of the program is a case.
";

const NO_TESTS: &str = r#"# Cases need no expected output: Ferry takes that from the C.
# [[tests]]
# files = "tests/*.txt"
# run = "{bin} {file}"   # or "{bin} < {file}", or "sh {file}" for scripts that call the program
"#;

pub(super) fn toml(setup: &Setup) -> String {
    let mut text = program(&setup.program, &setup.other_binaries);
    text += "\n[run]\nstride = \"auto\"  # levels in one task: as many as the agent manages\n";
    if let Some(suite) = &setup.suite {
        let cases = count(suite.cases, "case");
        text += &format!("{CAPTURE}[[tests]]  # {cases}\n{}", capture_key(&suite.capture));
    }
    if !setup.program.has_first() {
        return text;
    }
    if setup.suite.is_none() || !setup.tests.is_empty() {
        text += PLACEHOLDERS;
    }
    let tests = setup
        .tests
        .iter()
        .map(|table| format!("[[tests]]  # {}\n{}", count(table.cases, "case"), keys(table)));
    let bench = setup
        .bench
        .iter()
        .map(|table| format!("[[bench]]  # only to compare speed\n{}", keys(table)));
    text += &tests.chain(bench).collect::<Vec<_>>().join("\n");
    if setup.tests.is_empty() && setup.suite.is_none() {
        text += NO_TESTS;
    }
    if !setup.left_out.is_empty() {
        text += &format!("\n# No command was found for {}.\n", one_line(&setup.left_out));
    }
    text
}

pub(super) fn program(program: &Program, others: &[String]) -> String {
    if let Some(own) = &program.library {
        return library(own, &program.ported());
    }
    let others = match others {
        [] => String::new(),
        _ => format!("  # the build also makes {}", one_line(others)),
    };
    let [name, build, binary] =
        [&program.name, &program.build, program.binary.as_str()].map(Value::from);
    format!(
        "[program]\nname = {name}\nbuild = {build}  # runs in a copy of the project\nbinary = {binary}{others}\n"
    )
}

/// The tables of a library, and of the programs that are ported with it.
pub(super) fn library(library: &Library, programs: &[Executable]) -> String {
    let [name, build, file] =
        [&library.name, &library.build, library.file.as_str()].map(Value::from);
    let headers = Array::from_iter(library.headers.iter().map(|header| header.as_str()));
    let mut text = format!(
        "[library]\nname = {name}\nbuild = {build}  # runs in a copy of the project\n\
         file = {file}\nheaders = {headers}\n"
    );
    for program in programs {
        let [name, binary] = [&program.name, program.binary.as_str()].map(Value::from);
        text += &format!("\n[[program]]\nname = {name}\nbinary = {binary}\n");
    }
    text
}

pub(super) fn capture_key(command: &str) -> String {
    format!("capture = {}\n", Value::from(command))
}

/// A table's keys, without those that have their default.
pub(super) fn keys(table: &Table) -> String {
    let expect = &table.expect;
    let sidecars =
        [("stdout", &expect.stdout), ("stderr", &expect.stderr), ("status", &expect.status)];
    let expect: InlineTable =
        sidecars.into_iter().filter_map(|(key, file)| Some((key, file.as_ref()?))).collect();
    let keys: [(&str, Option<Value>); 7] = [
        ("files", Some((&table.files).into())),
        ("exclude", (!table.exclude.is_empty()).then(|| Array::from_iter(&table.exclude).into())),
        ("cwd", (!table.cwd.is_empty()).then(|| (&table.cwd).into())),
        ("run", Some((&table.run).into())),
        ("stdin", table.stdin.as_ref().map(Value::from)),
        ("timeout", table.is_drivers().then(|| "60s".into())),
        ("expect", (!expect.is_empty()).then(|| expect.into())),
    ];
    keys.into_iter().filter_map(|(key, value)| Some(format!("{key} = {}\n", value?))).collect()
}

/// A file's name must not end the comment that it is in.
fn one_line(names: &[String]) -> String {
    list(names, 6).replace(char::is_control, "?")
}
