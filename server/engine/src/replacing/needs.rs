//! What the C takes from the system and from other libraries, read from the built program.

use std::collections::BTreeSet;
use std::fmt;

use ferry_model::Result;
use ferry_model::text::list;
use ferry_oracle::Imports;
use serde::Serialize;

use super::table::{NEW_PROCESSES, SERVICES, Service};
use crate::programs::Oracle;

/// The libraries that come with the compiler, and whose work `std` and the kit do.
const RUNTIME: &str = "libc libm libdl librt libpthread libutil libgcc_s";

/// How many of a need's functions a line names.
const SHOWN: usize = 6;

/// Something that the C takes from outside, and that a port has to get elsewhere.
#[derive(Debug, Serialize)]
pub(crate) struct Need {
    what: String,
    /// The functions that the C calls for it.
    calls: Vec<String>,
    /// The crates that Ferry proposes, as lines of a manifest.
    dependencies: Vec<String>,
    advice: &'static str,
    /// Every crate that is known to offer it.
    #[serde(skip)]
    offered_by: Vec<&'static str>,
    #[serde(skip)]
    std_may_do: bool,
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.what)?;
        if self.calls.is_empty() { Ok(()) } else { write!(f, " ({})", list(&self.calls, SHOWN)) }
    }
}

/// All that the recorded C needs.
pub(crate) fn of_the_c(oracle: Oracle<'_>) -> Result<Vec<Need>> {
    let mut imports = oracle.recording.artifacts()?.imports();
    // Of the functions in the program, a static library's are those that the C calls and lacks.
    let sources = &oracle.recording.summary.sources;
    for function in sources.iter().flat_map(|source| &source.functions) {
        imports.defined.remove(&function.name);
    }
    if let Some(library) = &oracle.recording.summary.library {
        // The project's own library is ported with the programs that load it.
        imports.libraries.remove(&library.soname);
        imports.undefined.retain(|name, _| library.interface.export(name).is_none());
    }
    let c = oracle.written_c()?;
    let words: BTreeSet<&str> = c.values().flat_map(|text| ferry_ladder::words(text)).collect();
    imports.defined.retain(|name| words.contains(plain(name)));
    Ok(among(&imports))
}

/// For a person who is asked about crates: each need with those of `crates` that are for it, and
/// then the `new` crates that are for none.
pub(crate) fn uses(needs: &[Need], crates: &[String], new: &[String]) -> Vec<String> {
    let mut lines = Vec::new();
    for need in needs {
        let own: Vec<&String> = crates.iter().filter(|name| need.is_offered_by(name)).collect();
        let by = if own.is_empty() { "no crate".to_owned() } else { list(own, SHOWN) };
        lines.push(format!("{need}: {by}"));
    }
    let is_unknown = |name: &&String| !needs.iter().any(|need| need.is_offered_by(name));
    let unknown: Vec<&String> = new.iter().filter(is_unknown).collect();
    if !lines.is_empty() && !unknown.is_empty() {
        lines.push(format!("the agent's own choice: {}", list(unknown, usize::MAX)));
    }
    lines
}

/// The needs that take a crate, where none of `crates` is known for them.
pub(crate) fn unmet(needs: &[Need], crates: &[String]) -> Vec<String> {
    let is_unmet = |need: &&Need| {
        let takes_a_crate = !need.std_may_do && !need.offered_by.is_empty();
        takes_a_crate && !crates.iter().any(|name| need.is_offered_by(name))
    };
    needs.iter().filter(is_unmet).map(Need::to_string).collect()
}

impl Need {
    fn is_offered_by(&self, name: &str) -> bool {
        self.offered_by.iter().any(|known| known.replace('_', "-") == name.replace('_', "-"))
    }
}

fn among(imports: &Imports) -> Vec<Need> {
    let names = imports.undefined.keys().chain(&imports.defined);
    let names: BTreeSet<&str> = names.map(|name| plain(name)).collect();
    let runs_programs = names.iter().any(|it| it.starts_with("execl") || it.starts_with("execv"));
    let mut needs = Vec::new();
    let mut known_libraries: Vec<&str> = RUNTIME.split(' ').collect();
    for service in SERVICES {
        let calls = names.iter().filter(|name| has_symbol(service, name));
        let calls: Vec<String> = calls.map(ToString::to_string).collect();
        if calls.is_empty() {
            continue;
        }
        known_libraries.extend(service.libraries.split_whitespace());
        let proposed = service.crates.iter();
        needs.push(Need {
            what: service.what.to_owned(),
            calls,
            dependencies: proposed.clone().map(|(name, at)| format!("{name} = \"{at}\"")).collect(),
            advice: service.advice,
            offered_by: proposed.map(|it| it.0).chain(service.others.split_whitespace()).collect(),
            std_may_do: service.std_may_do || (service.what == NEW_PROCESSES && runs_programs),
        });
    }
    let is_other = |library: &&String| {
        !known_libraries.contains(&stem(library)) && !library.starts_with("ld-")
    };
    needs.extend(imports.libraries.iter().filter(is_other).map(|it| other_library(imports, it)));
    needs
}

/// A library that the table lacks. A symbol with no version does not say which library it is from,
/// so every such library lists it.
fn other_library(imports: &Imports, library: &str) -> Need {
    let is_from_it = |(name, from): &(&String, &Option<String>)| match from {
        Some(from) => from == library,
        None => !name.starts_with('_') && !SERVICES.iter().any(|it| has_symbol(it, plain(name))),
    };
    Need {
        what: library.to_owned(),
        calls: imports.undefined.iter().filter(is_from_it).map(|(name, _)| name.clone()).collect(),
        dependencies: Vec::new(),
        advice: "Ferry knows no crate for it. Choose a well-kept one with a safe interface, or \
                 port what the C uses of it.",
        offered_by: Vec::new(),
        std_may_do: false,
    }
}

fn has_symbol(service: &Service, name: &str) -> bool {
    service.symbols.split_whitespace().any(|symbol| match symbol.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == symbol,
    })
}

/// `libz` of `libz.so.1`.
fn stem(library: &str) -> &str {
    library.split(".so").next().unwrap_or(library)
}

/// A function as the C spells it, where a header has swapped it for `__sysv_signal`, `fcntl64`,
/// `__poll_chk` or `deflateInit_`.
fn plain(symbol: &str) -> &str {
    let name = symbol.trim_start_matches("__sysv_").trim_matches('_').trim_end_matches("_chk");
    let is_known = |name: &&str| {
        SERVICES.iter().any(|service| service.symbols.split_whitespace().any(|it| it == *name))
    };
    name.strip_suffix("64").filter(is_known).unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn needs(libraries: &str, symbols: &str) -> Vec<Need> {
        let symbol = |word: &str| match word.split_once('@') {
            Some((name, library)) => (name.to_owned(), Some(library.to_owned())),
            None => (word.to_owned(), None),
        };
        among(&Imports {
            libraries: names(libraries).into_iter().collect(),
            undefined: symbols.split(' ').map(symbol).collect(),
            defined: BTreeSet::new(),
        })
    }

    fn names(words: &str) -> Vec<String> {
        words.split_whitespace().map(str::to_owned).collect()
    }

    #[test]
    fn calls_are_known_under_the_names_that_headers_give_them() {
        let symbols = "puts@libc.so.6 __sysv_signal@libc.so.6 fcntl64@libc.so.6 __gmon_start__ \
                       deflateInit_ frob png_read@libpng16.so.16";
        let needs = needs("libc.so.6 libz.so.1 libfrob.so libpng16.so.16", symbols);
        let expected = [
            "signals (signal): nix",
            "descriptors and modes (fcntl): nix",
            "zlib (deflateInit): no crate",
            "libfrob.so (frob): no crate",
            "libpng16.so.16 (frob, png_read): no crate",
            "the agent's own choice: png",
        ];
        assert_eq!(uses(&needs, &names("nix png"), &names("nix png")), expected);
    }

    #[test]
    fn a_need_is_unmet_only_if_it_takes_a_crate_that_the_port_lacks() {
        let alone = needs("libc.so.6", "fork localtime dup2 dlsym");
        assert_eq!(unmet(&alone, &[]), ["new processes (fork)", "time zones (localtime)"]);
        assert!(unmet(&alone, &names("fork chrono")).is_empty());
        assert!(unmet(&needs("libc.so.6", "fork execvp"), &[]).is_empty());
        assert!(needs("libc.so.6 libm.so.6 ld-linux-x86-64.so.2", "printf sqrt").is_empty());
    }
}
