//! What a built program takes from outside itself.

use std::collections::{BTreeMap, BTreeSet};

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol, SymbolKind, elf};

use crate::Artifacts;

/// What the linker noted in a build's files. A script, or any other file that is not 64-bit ELF,
/// adds nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Imports {
    /// The shared libraries that they need, such as `libz.so.1`.
    pub libraries: BTreeSet<String>,
    /// The symbols that they leave to those, each with its library if its version tells which.
    pub undefined: BTreeMap<String, Option<String>>,
    /// The global functions that they hold, among which are those of static libraries.
    pub defined: BTreeSet<String>,
}

impl Artifacts {
    /// What these files take from outside.
    pub fn imports(&self) -> Imports {
        let mut imports = Imports::default();
        for bytes in std::iter::once(&*self.program).chain(self.files().map(|(_, bytes)| bytes)) {
            if let Err(error) = imports.add(bytes) {
                tracing::debug!("cannot read what a built file imports: {error}");
            }
        }
        imports
    }
}

impl Imports {
    fn add(&mut self, bytes: &[u8]) -> object::Result<()> {
        let text = |name: &[u8]| String::from_utf8_lossy(name).into_owned();
        let file = ElfFile64::<Endianness>::parse(bytes)?;
        let table = file.elf_dynamic_table()?;
        for entry in table.iter().filter(|entry| entry.tag == elf::DT_NEEDED) {
            self.libraries.insert(text(table.string(entry)?));
        }
        for import in file.imports()? {
            let library = Some(text(import.library())).filter(|name| !name.is_empty());
            self.undefined.insert(text(import.name()), library);
        }
        for symbol in file.symbols() {
            if symbol.is_definition() && symbol.is_global() && symbol.kind() == SymbolKind::Text {
                self.defined.insert(text(symbol.name_bytes()?));
            }
        }
        Ok(())
    }
}
