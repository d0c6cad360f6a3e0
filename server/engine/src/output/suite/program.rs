//! The suite's `program.rs`, which tells the harness what is under test and how to build it.

use std::fmt::Write;

use ferry_boundary::PACKAGE;
use ferry_model::config::{LIBRARY_FILE, LIBRARY_FOLDER};
use ferry_oracle::shell::quote;
use ferry_oracle::{RecordedLibrary, Recording};

pub(super) fn source(recording: &Recording) -> String {
    let program = &recording.program;
    let on_path = program.on_path();
    let on_path: Vec<_> = on_path.iter().map(|it| (&it.name, it.binary.as_str())).collect();
    let built = program.ported().into_iter().map(|ported| {
        format!("({:?}, env!(\"CARGO_BIN_EXE_{}\"))", ported.binary.as_str(), ported.name)
    });
    let built = built.collect::<Vec<_>>().join(", ");
    let library = recording.summary.library.as_ref();
    let prepare = library.map(script);
    let clients = library.iter().flat_map(|library| &library.clients).map(|it| it.path.as_str());
    let prepared: Vec<_> = library.map(|_| LIBRARY_FILE).into_iter().chain(clients).collect();
    format!(
        "//! What is under test.\n\n\
         /// The names by which cases call programs, and the files that those are.\n\
         #[rustfmt::skip]\npub const ON_PATH: &[(&str, &str)] = &{on_path:?};\n\
         /// The files of the ported programs, and where cargo has built them.\n\
         #[rustfmt::skip]\npub const BUILT: &[(&str, &str)] = &[{built}];\n\
         /// The files of a library and of its test programs.\n\
         #[rustfmt::skip]\npub const PREPARED: &[&str] = &{prepared:?};\n\
         /// The script that builds those, in a copy of the project.\n\
         pub const PREPARE: Option<&str> = {prepare:?};\n"
    )
}

/// Builds the library of the crate in `$CRATE`, and compiles each test program as the project did.
fn script(library: &RecordedLibrary) -> String {
    let soname = quote(&library.soname);
    let mut script = format!(
        "set -e\nsh \"$CRATE\"/{PACKAGE}/build.sh \"$OUT\"\ncp \"$OUT\"/lib/{soname} {LIBRARY_FILE}\n"
    );
    for client in &library.clients {
        script += "rm -f \"$OUT\"/*.o\n";
        for (index, compile) in client.compiles.iter().enumerate() {
            let cwd = quote(format!("./{}", compile.cwd));
            let arguments: Vec<_> = compile.arguments.iter().skip(1).map(quote).collect();
            let _ = writeln!(
                script,
                "(cd {cwd} && cc -w {} -o \"$OUT\"/{index}.o)",
                arguments.join(" ")
            );
        }
        let needed: Vec<_> = client.needed.iter().map(|name| quote(format!("-l:{name}"))).collect();
        let path = quote(format!("./{}", client.path));
        let _ =
            writeln!(script, "cc \"$OUT\"/*.o -L{LIBRARY_FOLDER} {} -o {path}", needed.join(" "));
    }
    script
}
