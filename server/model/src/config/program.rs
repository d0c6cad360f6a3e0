//! The `[program]` and `[library]` tables: what is ported, and how the C of it is built.

use std::fmt;

use schemars::JsonSchema;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::InsidePath;
use crate::{Error, Result};

/// The folder of a built project in which cases find the library and its driver.
pub const LIBRARY_FOLDER: &str = ".ferry-lib";

/// The library under test, as a shared object. Its soname is a link to this.
pub const LIBRARY_FILE: &str = ".ferry-lib/library";

/// The library's driver, once it is built.
pub const DRIVER_FILE: &str = ".ferry-lib/driver";

/// The driver's name on `PATH`.
pub const DRIVER: &str = "driver";

/// All the C that is ported, and how to build it: a program, several, a library, or both.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Program {
    /// The first program's name. With only a library, that program is its driver.
    pub name: String,
    /// A shell command that builds everything, run in a copy of the project.
    pub build: String,
    /// The first program's file, which is `{bin}`.
    pub binary: InsidePath,
    /// The programs after the first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub more: Vec<Executable>,
    /// The library.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub library: Option<Library>,
}

/// A program that cases call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Executable {
    /// Its name on `PATH`.
    pub name: String,
    /// Its file.
    pub binary: InsidePath,
}

/// The C library and how to build it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Library {
    /// The name of the safe crate, such as `csv`.
    #[serde(deserialize_with = "crate_name")]
    pub name: String,
    /// A shell command that builds the library and the programs that test it, run in a copy of the
    /// project.
    pub build: String,
    /// The shared object or the archive that the build makes.
    pub file: InsidePath,
    /// The public headers.
    pub headers: Vec<InsidePath>,
    /// The C file of a test program that runs a script of calls. Cases call it as `driver`. Without
    /// this key a run has an agent write one, and with `""` it goes without.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub driver: Option<InsidePath>,
    /// Globs of exports that the port need not have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub leave_out: Vec<String>,
}

impl Program {
    /// A project of one program.
    pub fn new(name: String, build: String, binary: InsidePath) -> Self {
        Self { name, build, binary, more: Vec::new(), library: None }
    }

    /// The name of the whole, which is the library's if there is one.
    pub fn title(&self) -> &str {
        self.library.as_ref().map_or(&self.name, |library| &library.name)
    }

    /// Whether the first program exists, which it does not for a library with no driver.
    pub fn has_first(&self) -> bool {
        let has_driver = self.library.as_ref().and_then(Library::driver_source).is_some();
        has_driver || !self.ported().is_empty()
    }

    /// The programs that become Rust binaries.
    pub fn ported(&self) -> Vec<Executable> {
        let mut programs = self.on_path();
        programs.retain(|program| program.binary.as_str() != DRIVER_FILE);
        programs
    }

    /// The programs that cases can call by name: those that are ported, and a library's driver.
    pub fn on_path(&self) -> Vec<Executable> {
        let first = Executable { name: self.name.clone(), binary: self.binary.clone() };
        let mut programs = [vec![first], self.more.clone()].concat();
        if self.library.is_some() && self.binary.as_str() != DRIVER_FILE {
            programs.push(Executable::driver());
        }
        programs
    }

    /// The files that a port replaces: each program's, and then the library's.
    pub fn ported_files(&self) -> Vec<InsidePath> {
        let programs = self.ported().into_iter().map(|program| program.binary);
        programs.chain(self.library.as_ref().map(|_| known_path(LIBRARY_FILE))).collect()
    }

    /// The project as a case sees it that calls the program in the file `binary`.
    pub fn calling(&self, binary: &InsidePath) -> Self {
        let known = self.on_path().into_iter().find(|program| program.binary == *binary);
        let file_name = binary.as_str().rsplit('/').next().unwrap_or_default();
        let name = known.map_or_else(|| file_name.to_owned(), |program| program.name);
        Self { name, binary: binary.clone(), ..self.clone() }
    }
}

impl Executable {
    fn driver() -> Self {
        Self { name: DRIVER.to_owned(), binary: known_path(DRIVER_FILE) }
    }
}

impl Library {
    /// Whether the build makes an archive, and no shared object.
    pub fn is_archive(&self) -> bool {
        self.file.as_str().ends_with(".a")
    }

    /// What follows `-l` to link it: `csv` for `libcsv.so.3`.
    pub fn link_name(&self) -> &str {
        let file = self.file.as_str().rsplit('/').next().unwrap_or_default();
        let stem = file.split_once(".so").map_or(file.trim_end_matches(".a"), |(stem, _)| stem);
        stem.strip_prefix("lib").unwrap_or(stem)
    }

    /// The driver's C file, if there is a driver.
    pub fn driver_source(&self) -> Option<&str> {
        self.driver.as_ref().map(InsidePath::as_str).filter(|path| !path.is_empty())
    }

    /// A header's folder for `-I`, and its name as a caller includes it from there.
    pub fn include_parts(header: &str) -> (&str, &str) {
        let below_include = header.match_indices("include/").map(|(at, word)| at + word.len());
        match below_include.last().or_else(|| header.rfind('/').map(|slash| slash + 1)) {
            Some(start) => (&header[..start - 1], &header[start..]),
            None => (".", header),
        }
    }
}

/// A C program and how to build it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Program")]
pub(super) struct Table {
    /// The Rust binary's name. Under this name the program is first on PATH in every case.
    #[serde(deserialize_with = "binary_name")]
    name: String,
    /// A shell command that builds the C, run in a copy of the project. It can be left out where
    /// another table's command builds this program too.
    build: Option<String>,
    /// The file that the build makes. Each case finds the program under test at this path.
    binary: InsidePath,
}

/// Stands for an absent `[program]` table until [`joined`] has seen the library.
pub(super) fn none() -> Program {
    Program::new(String::new(), NO_BUILD.to_owned(), InsidePath::default())
}

/// Stands for the command of tables that have none. No command can hold this character.
const NO_BUILD: &str = "\0";

/// Reads one `[program]` table, or several `[[program]]` tables.
pub(super) fn tables<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Program, D::Error> {
    let tables = deserializer.deserialize_any(TablesVisitor)?;
    let builds: Vec<&str> = tables.iter().filter_map(|table| table.build.as_deref()).collect();
    let build = if builds.is_empty() { NO_BUILD.to_owned() } else { in_turn(&builds) };
    let mut programs: Vec<Executable> = Vec::new();
    for Table { name, binary, .. } in tables {
        if programs.iter().any(|other| other.name == name || other.binary == binary) {
            let message = format!("another [[program]] has the name or the binary of `{name}`");
            return Err(serde::de::Error::custom(message));
        }
        programs.push(Executable { name, binary });
    }
    let mut programs = programs.into_iter();
    let Some(Executable { name, binary }) = programs.next() else { return Ok(none()) };
    Ok(Program { more: programs.collect(), ..Program::new(name, build, binary) })
}

/// The programs of the tables, together with the library.
pub(super) fn joined(mut program: Program, library: Option<Library>) -> Result<Program> {
    let missing = |key: &str| Error::usage(format!("the key `{key}` is missing"));
    let Some(library) = library else {
        if program.name.is_empty() {
            return Err(missing("program").hint("add a [program] table, or a [library] table"));
        }
        if program.build == NO_BUILD {
            return Err(missing("build").hint("add `build` under [program]"));
        }
        return Ok(program);
    };
    if library.headers.is_empty() {
        let error = Error::usage("the library has no `headers`");
        return Err(error.hint("list the headers that its callers include"));
    }
    if program.name.is_empty() {
        let Executable { name, binary } = Executable::driver();
        program = Program { name, binary, ..program };
    } else if program.ported().iter().any(|program| program.name == DRIVER) {
        let error = Error::usage("beside a library, no program can be named `driver`");
        return Err(error.hint("rename it, or name its C file as `driver` under [library]"));
    }
    let mut builds = vec![library.build.as_str()];
    if program.build != NO_BUILD {
        builds.push(&program.build);
    }
    Ok(Program { build: in_turn(&builds), library: Some(library), ..program })
}

/// One command that runs each different one of `commands`, from the same folder.
fn in_turn(commands: &[&str]) -> String {
    let mut distinct = Vec::new();
    for command in commands {
        if !distinct.contains(command) {
            distinct.push(*command);
        }
    }
    match distinct[..] {
        [only] => only.to_owned(),
        _ => distinct.iter().map(|it| format!("(\n{it}\n)")).collect::<Vec<_>>().join(" && "),
    }
}

struct TablesVisitor;

impl<'de> Visitor<'de> for TablesVisitor {
    type Value = Vec<Table>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a table")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Vec<Table>, A::Error> {
        Table::deserialize(MapAccessDeserializer::new(map)).map(|table| vec![table])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, tables: A) -> Result<Vec<Table>, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(tables))
    }
}

fn known_path(path: &str) -> InsidePath {
    InsidePath::try_from(path.to_owned()).expect("the path is relative")
}

fn binary_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    rust_name(deserializer, "binary")
}

fn crate_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    rust_name(deserializer, "crate")
}

fn rust_name<'de, D: Deserializer<'de>>(deserializer: D, what: &str) -> Result<String, D::Error> {
    let name = String::deserialize(deserializer)?;
    let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) && name.chars().all(allowed) {
        return Ok(name);
    }
    let rule = "start with a letter, and use only letters, digits, - and _";
    Err(serde::de::Error::custom(format!("\"{name}\" cannot name a Rust {what}: {rule}")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;

    const LIBRARY: &str =
        "[library]\nname = 'z'\nbuild = 'make'\nfile = 'o/libz.so.1'\nheaders = ['z.h']\n";

    fn files(program: &Program) -> Vec<String> {
        program.ported_files().iter().map(|file| file.as_str().to_owned()).collect()
    }

    #[test]
    fn one_program_hashes_as_it_always_has() {
        let config = Config::parse("[program]\nname = 'a'\nbuild = 'make'\nbinary = 'a'").unwrap();
        let json = serde_json::to_string(&config.program).unwrap();
        assert_eq!(json, r#"{"name":"a","build":"make","binary":"a"}"#);
    }

    #[test]
    fn a_library_alone_is_called_through_its_driver() {
        let program = Config::parse(LIBRARY).unwrap().program;
        assert_eq!((program.title(), &*program.name, &*program.build), ("z", "driver", "make"));
        assert_eq!(files(&program), [LIBRARY_FILE]);
        assert_eq!(program.library.unwrap().link_name(), "z");
    }

    #[test]
    fn each_different_build_runs_once() {
        let programs = "[[program]]\nname = 'a'\nbinary = 'a'\nbuild = 'make'\n\
                        [[program]]\nname = 'b'\nbinary = 'x/b'\n";
        let program = Config::parse(&format!("{LIBRARY}{programs}")).unwrap().program;
        assert_eq!(program.build, "make");
        assert_eq!(files(&program), ["a", "x/b", LIBRARY_FILE]);
        let program = Config::parse(&format!("{programs}build = 'cd x; make'")).unwrap().program;
        assert_eq!(program.build, "(\nmake\n) && (\ncd x; make\n)");
    }

    #[test]
    fn tables_that_do_not_go_together_are_refused() {
        let error = |text: &str| Config::parse(text).unwrap_err().message;
        let table = "[[program]]\nname = 'driver'\nbinary = 'a'\n";
        assert!(error(table).contains("`build` is missing"));
        assert!(error(&table.repeat(2)).contains("another [[program]]"));
        assert!(error(&format!("{LIBRARY}{table}")).contains("named `driver`"));
        assert!(error(&LIBRARY.replace("'z.h'", "")).contains("no `headers`"));
    }

    #[test]
    fn a_header_is_included_from_its_include_folder() {
        assert_eq!(Library::include_parts("a/include/z/z.h"), ("a/include", "z/z.h"));
        assert_eq!(Library::include_parts("src/z.h"), ("src", "z.h"));
        assert_eq!(Library::include_parts("z.h"), (".", "z.h"));
    }
}
