//! A library's interface and the sources of its clients, from the build for coverage.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use ferry_boundary::{Constant, Described, Export, Interface, Value};
use ferry_model::config::{LIBRARY_FILE, Library, Program};
use ferry_model::{Context, Error, Result};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::headers::{Declarations, PROBE};
use super::{Clients, Header, linkage_of, soname};
use crate::c::{BuildDir, Compile, shims};
use crate::{Artifacts, Remark, cases};

/// Precedes a macro's name in the enumerator that has its value.
const VALUE_OF: &str = "ferry_value_of_";

/// How often the macros are tried as numbers, each time without those that were none.
const ROUNDS: usize = 8;

/// What recording found out about a library.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RecordedLibrary {
    /// What a port has to export.
    pub interface: Interface,
    /// The name under which it is loaded.
    pub soname: String,
    /// Its name for pkg-config.
    pub module: String,
    /// Its version for pkg-config.
    pub version: String,
    /// The public headers, and the project's headers that they include.
    pub headers: Vec<Header>,
    /// The programs that use it and can judge a port, the driver too.
    pub clients: Vec<Client>,
    /// The programs that use it and cannot, each with the reason.
    pub unusable: Vec<Remark>,
    /// The exports that `leave_out` names.
    pub left_out: Vec<String>,
    /// Older versions of exports, as `name@VERSION`, which a port does not get.
    pub old_versions: Vec<String>,
    /// Whether its own code reads or sets `errno`.
    pub uses_errno: bool,
}

/// A program that uses the library, and stays C.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Client {
    /// Its file, from the project's root.
    pub path: String,
    /// How each of its C files is compiled.
    pub compiles: Vec<Compile>,
    /// The shared objects that it loads.
    pub needed: Vec<String>,
    /// The library's exports that it uses.
    pub uses: BTreeSet<String>,
}

/// All of that but the exports, which an instrumented build does not tell truly.
pub(crate) struct Surveyed {
    described: Described,
    declarations: Declarations,
    clients: BTreeMap<String, Client>,
    /// The name and the version in a `.pc` file that the build made.
    module: Option<(String, String)>,
}

impl BuildDir<'_> {
    /// Surveys the library that a build for coverage has made here, if the project has one.
    pub(crate) fn survey_library(&mut self) -> Result<Option<Surveyed>> {
        let Some(library) = &self.program.library else { return Ok(None) };
        let (bytes, own) = self.placed_library(library)?;
        let declarations = self.declarations(library)?;
        let probe = self.probe_with_values(library, &declarations.macros)?;
        let is_public = |path: &Path| {
            let path = path.to_str().and_then(|path| self.locate("", path));
            declarations.headers.iter().any(|header| Some(&header.path) == path.as_ref())
        };
        let is_probe_or_public = |path: &Path| path.ends_with(PROBE) || is_public(path);
        let mut described = Described::default();
        described.read(&probe, &[], &is_probe_or_public)?;
        described.read(&bytes, &own.exports, &is_public)?;

        let mut clients = BTreeMap::new();
        for path in self.link_clients()?.usable {
            let path = path.as_str().to_owned();
            let program =
                fs::read(self.project().join(&path)).cannot(format_args!("read {path}"))?;
            let calls = shims::calls(self.scratch.path(), &program);
            let mut compiles: Vec<_> = calls.iter().flat_map(|call| self.compiles(call)).collect();
            let linkage = self.linkage(Path::new(&path));
            compiles.retain(|it| {
                linkage.sources.iter().any(|name| Path::new(&it.file).ends_with(name))
            });
            let used = own.exports.iter().filter(|export| linkage.uses(export));
            let uses = used.map(|export| export.name.clone()).collect();
            clients.insert(path.clone(), Client { path, compiles, needed: linkage.needed, uses });
        }
        Ok(Some(Surveyed { described, declarations, clients, module: self.module()? }))
    }

    /// A shared object that describes every type of the headers, and each macro that is a number.
    fn probe_with_values(
        &mut self,
        library: &Library,
        macros: &[(String, String)],
    ) -> Result<Vec<u8>> {
        let may_be_number = |body: &str| !body.is_empty() && !body.contains([';', '{', '}', '"']);
        let mut names: Vec<&str> = macros
            .iter()
            .filter(|(_, body)| may_be_number(body))
            .map(|(name, _)| &**name)
            .collect();
        let output = self.inside.join("headers-probe.so").display().to_string();
        let flags = ["-shared", "-fPIC", "-fno-eliminate-unused-debug-types", "-o", &output];
        let faulty_line = Regex::new(&format!(r"{PROBE}:(\d+):")).expect("the pattern is valid");
        for round in 1.. {
            let lines =
                names.iter().map(|name| format!("enum {{ {VALUE_OF}{name} = ({name}) }};\n"));
            let Err(log) = self.compile_probe(library, &lines.collect::<String>(), &flags)? else {
                break;
            };
            if names.is_empty() {
                return Err(Error::usage(format!("the public headers do not compile\n{log}"))
                    .hint(
                        "list them under `headers` in an order in which a caller can include them",
                    ));
            }
            let faulty = faulty_line.captures_iter(&log).filter_map(|it| it[1].parse().ok());
            let faulty: BTreeSet<usize> = faulty.collect();
            let numbered =
                (1..).zip(names).filter(|(line, _)| round < ROUNDS && !faulty.contains(line));
            names = numbered.map(|(_, name)| name).collect();
        }
        fs::read(self.scratch.path().join("headers-probe.so")).cannot("read a probe of the headers")
    }

    fn module(&self) -> Result<Option<(String, String)>> {
        let describe = |path: &Path| {
            let name = path.file_name()?.to_str()?.strip_suffix(".pc")?;
            let text = fs::read_to_string(self.project().join(path)).ok()?;
            let version = text.lines().find_map(|line| line.strip_prefix("Version:"))?;
            (!name.ends_with("-uninstalled")).then(|| (name.to_owned(), version.trim().to_owned()))
        };
        Ok(self.made_files()?.iter().find_map(|path| describe(path)))
    }
}

impl Surveyed {
    /// Adds what the project's own build says: its files `plain`, and their `clients`.
    pub(crate) fn conclude(
        mut self,
        program: &Program,
        plain: &Artifacts,
        clients: Clients,
    ) -> Result<RecordedLibrary> {
        let (Some(library), Some(bytes)) = (&program.library, plain.get(program, LIBRARY_FILE))
        else {
            return Err(Error::system("the build has lost its library"));
        };
        let own = linkage_of(library, bytes)?;
        let soname = soname(library, &own)?;
        let Declarations { headers, words, macros } = self.declarations;
        let mut symbols = own.exports;
        // An archive hides nothing, so only its headers tell what is meant for callers.
        symbols.retain(|symbol| !library.is_archive() || words.contains_key(&symbol.name));
        let unwanted = cases::globs(&library.leave_out)?;
        let left_out = symbols.extract_if(.., |symbol| unwanted.is_match(&symbol.name));
        let left_out = left_out.map(|symbol| symbol.name).collect();

        let mut interface = self.described.into_interface(symbols);
        for export in &mut interface.exports {
            export.place = words.get(&export.name).cloned();
        }
        interface.exports.sort_by_key(|export| (export.place.is_none(), export.place.clone()));
        interface.constants = constants(&macros, interface.constants);
        require_types(library, &interface)?;

        let numbers = soname.split_once(".so.").map_or("0", |(_, numbers)| numbers).to_owned();
        let (module, version) =
            self.module.unwrap_or((format!("lib{}", library.link_name()), numbers));
        Ok(RecordedLibrary {
            interface,
            soname,
            module,
            version,
            headers,
            clients: clients
                .usable
                .iter()
                .filter_map(|it| self.clients.remove(it.as_str()))
                .collect(),
            unusable: clients.unusable,
            left_out,
            old_versions: own.old_versions,
            uses_errno: own.imports.contains("__errno_location"),
        })
    }
}

/// The macros that have a plain value, and then the headers' own `enumerators`.
fn constants(macros: &[(String, String)], enumerators: Vec<Constant>) -> Vec<Constant> {
    let (numbers, enumerators): (Vec<_>, Vec<_>) =
        enumerators.into_iter().partition(|constant| constant.name.starts_with(VALUE_OF));
    let constant = |(name, body): &(String, String)| {
        let number = numbers.iter().find(|number| number.name[VALUE_OF.len()..] == *name);
        let text = body.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        let value = match (number, text, body.parse::<f64>()) {
            (Some(number), ..) => number.value.clone(),
            (_, Some(text), _) if !text.contains(['"', '\\']) => Value::Text(text.to_owned()),
            (.., Ok(number)) if number.is_finite() => Value::Float(number),
            _ => return None,
        };
        Some(Constant { name: name.clone(), value, of: None })
    };
    let mut names: BTreeSet<String> = enumerators.iter().map(|it| it.name.clone()).collect();
    let of_macros = macros.iter().filter_map(constant).filter(|it| names.insert(it.name.clone()));
    of_macros.collect::<Vec<_>>().into_iter().chain(enumerators).collect()
}

/// Refuses a library whose signatures could not be compared with a port's.
fn require_types(library: &Library, interface: &Interface) -> Result<()> {
    let file = library.file.as_str();
    let declared: Vec<&Export> = interface.declared().collect();
    if declared.is_empty() {
        return Err(Error::usage(format!("the headers declare nothing that {file} exports"))
            .hint("list the headers that the library's callers include, under `headers`"));
    }
    if declared.iter().all(|export| export.ty.is_none()) {
        return Err(Error::usage(format!("{file} has no debug information"))
            .hint("Ferry reads the interface from that, so build without `-s` and `strip`"));
    }
    Ok(())
}
