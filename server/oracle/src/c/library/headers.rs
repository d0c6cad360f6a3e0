//! What a library's public headers declare, as the preprocessor tells it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use bstr::ByteSlice;
use ferry_boundary::Place;
use ferry_model::config::Library;
use ferry_model::text::tail;
use ferry_model::{Context, Error, Result};
use serde::{Deserialize, Serialize};

use crate::c::BuildDir;
use crate::c::branches::each_line;

/// A public header, or one of the project's that such a header includes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    /// From the project's root.
    pub path: String,
    /// As a caller includes it.
    pub name: String,
}

/// All that a caller gets by including the public headers.
pub(super) struct Declarations {
    pub(super) headers: Vec<Header>,
    /// Where each word first stands in code.
    pub(super) words: BTreeMap<String, Place>,
    /// The macros that take no arguments, in order, each with its text.
    pub(super) macros: Vec<(String, String)>,
}

impl BuildDir<'_> {
    pub(super) fn declarations(&mut self, library: &Library) -> Result<Declarations> {
        let mut listed = library.headers.iter().map(|header| header.as_str());
        if let Some(absent) = listed.find(|header| !self.project().join(header).is_file()) {
            return Err(Error::usage(format!("there is no header {absent}")).hint(
                "correct `headers` under [library]: each is a path from the project's root",
            ));
        }
        let output = self.compile_probe(library, "", &["-E", "-dD"])?.map_err(|log| {
            Error::usage(format!("the public headers do not compile\n{}", tail(&log, 20)))
                .hint("list them under `headers` in an order in which a caller can include them")
        })?;

        let mut paths = BTreeSet::new();
        let mut words = BTreeMap::new();
        let mut macros = Vec::new();
        each_line(
            &output,
            |file| self.locate("", file),
            |file, line, text| {
                paths.insert(file.to_owned());
                let text = text.to_str_lossy();
                if let Some(definition) = text.strip_prefix("#define ") {
                    let (name, body) = definition.split_once(' ').unwrap_or((definition, ""));
                    if !name.contains('(') {
                        macros.push((name.to_owned(), body.trim().to_owned()));
                    }
                } else if let Some(name) = text.strip_prefix("#undef ") {
                    macros.retain(|(known, _)| known != name.trim());
                } else {
                    for word in text.split(|c: char| !c.is_alphanumeric() && c != '_') {
                        words
                            .entry(word.to_owned())
                            .or_insert_with(|| Place { file: file.to_owned(), line });
                    }
                }
            },
        );
        let header = |path: String| {
            let folders = include_folders(library).into_iter().filter(|folder| *folder != ".");
            let mut names =
                folders.filter_map(|it| Path::new(&path).strip_prefix(it).ok()?.to_str());
            Header { name: names.next().unwrap_or(&path).to_owned(), path: path.clone() }
        };
        Ok(Declarations { headers: paths.into_iter().map(header).collect(), words, macros })
    }

    /// Compiles a file that includes the public headers. `code` follows them, from line 1 again.
    pub(super) fn compile_probe(
        &mut self,
        library: &Library,
        code: &str,
        flags: &[&str],
    ) -> Result<Result<Vec<u8>, String>> {
        let names = library.headers.iter().map(|header| Library::include_parts(header.as_str()).1);
        let includes: String = names.map(|name| format!("#include <{name}>\n")).collect();
        let text = format!("#include <stdio.h>\n{includes}#line 1\n{code}");
        fs::write(self.scratch.path().join(PROBE), text).cannot("write a probe of the headers")?;
        let probe = self.inside.join(PROBE).display().to_string();
        let includes = include_flags(library);
        let words = includes.iter().map(String::as_str).chain(flags.iter().copied());
        self.compile(words.chain([probe.as_str()]))
    }
}

/// The file of [`BuildDir::compile_probe`], beside the project.
pub(super) const PROBE: &str = "headers-probe.c";

/// The `-I` flags with which a caller at the project's root finds the public headers.
pub(super) fn include_flags(library: &Library) -> Vec<String> {
    include_folders(library).into_iter().map(|folder| format!("-I{folder}")).collect()
}

fn include_folders(library: &Library) -> BTreeSet<&str> {
    library.headers.iter().map(|header| Library::include_parts(header.as_str()).0).collect()
}
