//! The symbols that an object file, a program or a shared object offers and asks for.

use std::collections::BTreeSet;

use object::read::archive::ArchiveFile;
use object::read::elf::{ElfFile64, ElfSymbol64};
use object::{Endianness, Object, ObjectSymbol, SymbolKind, SymbolScope, elf};

/// What linkers and Ferry's own instruments put into any shared object.
const NOT_THE_LIBRARYS: [&str; 7] =
    ["_init", "_fini", "_edata", "_end", "__bss_start", "mangle_path", "ferry_guide_map"];

/// How the names of instruments' symbols start.
const INSTRUMENTS: [&str; 5] = ["__gcov", "__odr_asan", "__llvm_", "llvm_gc", "__start_"];

/// How one file links with others.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Linkage {
    /// The name under which a shared object is loaded.
    pub soname: Option<String>,
    /// The shared objects that it loads.
    pub needed: Vec<String>,
    /// What other shared objects and programs can link to.
    pub exports: Vec<Symbol>,
    /// Older versions of exports, as `name@VERSION`, which only programs that were linked long ago use.
    pub old_versions: Vec<String>,
    /// The symbols that it takes from elsewhere.
    pub imports: BTreeSet<String>,
    /// The global symbols whose code or data it has itself, exported or not.
    pub defined: BTreeSet<String>,
    /// The names of the source files that went into it, without their folders.
    pub sources: BTreeSet<String>,
}

/// An exported symbol.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Symbol {
    /// Its name.
    pub name: String,
    /// Its version.
    pub version: Option<String>,
    /// A variable's size. A function has none.
    pub bytes: Option<u64>,
}

impl Linkage {
    /// Reads a 64-bit ELF file. Returns `None` for anything else.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let file = ElfFile64::<Endianness>::parse(bytes).ok()?;
        let mut linkage = Self::default();
        let table = file.elf_dynamic_table().ok()?;
        for entry in table.iter() {
            let text = || table.string(entry).ok().map(lossy);
            if entry.tag == elf::DT_SONAME {
                linkage.soname = text();
            } else if entry.tag == elf::DT_NEEDED {
                linkage.needed.extend(text());
            }
        }
        for symbol in file.symbols() {
            let name = symbol.name_bytes().map(lossy).unwrap_or_default();
            if symbol.kind() == SymbolKind::File {
                linkage.sources.extend(Some(name).filter(|name| !name.is_empty()));
            } else if symbol.is_global() && symbol.is_definition() {
                linkage.defined.insert(name);
            }
        }

        let versions = file.elf_section_table().versions(file.endian(), bytes).ok()?;
        let versions = versions.unwrap_or_default();
        for symbol in file.dynamic_symbols() {
            let name = symbol.name_bytes().map(lossy).unwrap_or_default();
            let index = versions.version_index(file.endian(), symbol.index());
            let version = versions.version(index).ok().flatten();
            // A program has its own copy of a library's variable, under that library's version.
            if symbol.is_undefined() || version.is_some_and(|it| it.file().is_some()) {
                linkage.imports.insert(name);
                continue;
            }
            let version = version.map(|it| lossy(it.name()));
            if !is_export(&symbol, &name) || version.as_ref() == Some(&name) {
                continue;
            }
            if index.is_hidden() {
                linkage.old_versions.push(format!("{name}@{}", version.unwrap_or_default()));
            } else {
                let bytes = (symbol.kind() != SymbolKind::Text).then(|| symbol.size());
                linkage.exports.push(Symbol { name, version, bytes });
            }
        }
        linkage.exports.sort_by(|a, b| a.name.cmp(&b.name));
        Some(linkage)
    }

    /// Whether it takes the export `symbol` from a shared object.
    pub fn uses(&self, symbol: &Symbol) -> bool {
        let has_copy =
            symbol.bytes.is_some() && self.exports.iter().any(|it| it.name == symbol.name);
        has_copy || self.imports.contains(&symbol.name)
    }
}

/// The symbols with C names that the crate `krate` defines in a static library of Rust.
pub fn unmangled_symbols(archive: &[u8], krate: &str) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let members = ArchiveFile::parse(archive).into_iter().flat_map(|file| file.members()).flatten();
    let is_its_own =
        |name: &str| name.strip_prefix(krate).is_some_and(|it| it.starts_with(['-', '.']));
    for member in members.filter(|member| is_its_own(&lossy(member.name()))) {
        let linkage = member.data(archive).ok().and_then(Linkage::of);
        names.extend(linkage.into_iter().flat_map(|linkage| linkage.defined));
    }
    let is_rusts = |name: &String| name.starts_with("_Z") || name.starts_with("_R");
    names.retain(|name| !is_rusts(name) && !name.starts_with("__") && !name.contains('.'));
    names
}

fn is_export(symbol: &ElfSymbol64<'_, '_>, name: &str) -> bool {
    symbol.scope() == SymbolScope::Dynamic
        && !NOT_THE_LIBRARYS.contains(&name)
        && !INSTRUMENTS.iter().any(|start| name.starts_with(start))
}

fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
