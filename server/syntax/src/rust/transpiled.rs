//! Makes one crate that today's compiler builds out of the modules that c2rust writes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use ra_ap_syntax::ast::{self, HasName};
use ra_ap_syntax::{AstNode, Edition, SyntaxKind, SyntaxNode};

use super::source::{Files, callee_name, parse, span};

/// What c2rust's output can need of an unstable compiler, by the text that gives it away.
const FEATURES: &[(&str, &str)] = &[
    (": ...", "c_variadic"),
    ("VaList", "c_variadic"),
    ("#[thread_local]", "thread_local"),
    ("#[linkage", "linkage"),
    ("::intrinsics::", "core_intrinsics"),
];

/// The crates that c2rust's output can need, likewise.
const CRATES: &[(&str, &str, &str)] = &[
    ("libc::", "libc", "0.2"),
    ("BitfieldStruct", "c2rust-bitfields", "0.22"),
    ("f128::", "f128", "0.2"),
    ("num_traits", "num-traits", "0.2"),
];

const UNCHECKED: &str = "# C does not check arithmetic or alignment.\n\
                         [profile.dev]\noverflow-checks = false\ndebug-assertions = false\n\n";

/// The crates that [`assemble`] may name as dependencies.
pub fn transpiler_crates() -> impl Iterator<Item = String> {
    CRATES.iter().map(|(_, name, _)| (*name).to_owned())
}

/// A crate for the program `name`, from the text of each module by the name of its C file.
pub fn assemble(name: &str, modules: &BTreeMap<String, String>) -> Files {
    let (mut files, root, crates) = sources(modules);
    let head = "// C's `main` is the entry point, so that arguments need not be UTF-8 and SIGPIPE still kills.\n\
                #![no_main]\n";
    let package = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let manifest = format!(
        "{}[[bin]]\nname = \"{name}\"\npath = \"src/main.rs\"\ntest = false\n\n\
         [dependencies]\n{crates}\n{UNCHECKED}[workspace]\n",
        package_table(&package)
    );
    files.insert("src/main.rs".into(), format!("{head}{root}").into_bytes());
    files.insert("Cargo.toml".into(), manifest.into_bytes());
    files
}

/// A workspace for the library `name`. All of it starts in `capi/`, the one place for unsafe code.
pub fn assemble_library(name: &str, modules: &BTreeMap<String, String>) -> Files {
    let (sources, root, crates) = sources(modules);
    let moved = |path: String| if path.starts_with("src/") { format!("capi/{path}") } else { path };
    let mut files: Files = sources.into_iter().map(|(path, text)| (moved(path), text)).collect();
    let core = format!("{}{UNCHECKED}[workspace]\nmembers = [\"capi\"]\n", package_table(name));
    let capi = format!(
        "{}[lib]\ncrate-type = [\"staticlib\"]\n\n[dependencies]\n{name} = {{ path = \"..\" }}\n{crates}",
        package_table(&format!("{name}-capi"))
    );
    let texts = [
        ("Cargo.toml", core),
        ("src/lib.rs", "//! The place for the parts of the library that become safe.\n".to_owned()),
        ("capi/Cargo.toml", capi),
        ("capi/src/lib.rs", root),
    ];
    files.extend(texts.map(|(path, text)| (path.to_owned(), text.into_bytes())));
    files
}

fn package_table(name: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n")
}

/// The modules' files, the text of the file that declares them, and the lines of their dependencies.
fn sources(modules: &BTreeMap<String, String>) -> (Files, String, String) {
    let mut files = Files::new();
    let mut declarations = String::new();
    for (file, text) in modules {
        let mut module = module_name(file);
        while files.contains_key(&format!("src/{module}.rs")) {
            module.push('_');
        }
        declarations += &format!("mod {module};\n");
        files.insert(format!("src/{module}.rs"), repair(text).into_bytes());
    }
    let needs = |sign: &str| modules.values().any(|text| text.contains(sign));
    let features: BTreeSet<&str> =
        FEATURES.iter().filter(|it| needs(it.0)).map(|it| it.1).collect();
    let features: String = features.iter().map(|name| format!("#![feature({name})]\n")).collect();
    if !features.is_empty() {
        let config = "# Lets a stable compiler accept the unstable features.\n\
                      [env]\nRUSTC_BOOTSTRAP = \"1\"\n";
        files.insert(".cargo/config.toml".into(), config.into());
    }
    let root = format!(
        "{features}\
         #![allow(dead_code, non_camel_case_types, non_snake_case, non_upper_case_globals)]\n\
         #![allow(unused_assignments, unused_imports, unused_mut, unused_parens, unused_variables)]\n\
         #![allow(clashing_extern_declarations)]\n\n\
         {declarations}"
    );
    let crates = CRATES.iter().filter(|it| needs(it.0));
    let crates: String =
        crates.map(|(_, name, version)| format!("{name} = \"{version}\"\n")).collect();
    (files, root, crates)
}

/// `src/lib.c` is `lib_c`, as `lib` and `main` mean something to cargo.
fn module_name(file: &str) -> String {
    let stem = file.rsplit('/').next().unwrap_or(file).trim_end_matches(".c");
    let name = stem.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let is_taken = ["main", "lib", "bin", "core", "std", "libc"].contains(&&*name)
        || SyntaxKind::from_keyword(&name, Edition::Edition2024).is_some();
    match name.chars().next() {
        Some('a'..='z' | 'A'..='Z') if !is_taken => name,
        Some('a'..='z' | 'A'..='Z') => format!("{name}_c"),
        _ => format!("c_{name}"),
    }
}

fn repair(text: &str) -> String {
    let root = parse(text).syntax().clone();
    let (mut edits, mut imports, mut opaque) = (Vec::new(), BTreeSet::new(), String::new());
    let mut end = 0;
    for node in root.descendants().filter(|node| node.kind() != SyntaxKind::SOURCE_FILE) {
        let edit = match node.kind() {
            _ if span(&node).start < end => None,
            SyntaxKind::ATTR if node.to_string().starts_with("#!") => Some(String::new()),
            SyntaxKind::FN => entry_point(&root, &node),
            SyntaxKind::TYPE_ALIAS => foreign_type(&node).map(|name| {
                opaque += &format!("#[repr(C)]\npub struct {name} {{\n    _opaque: [u8; 0],\n}}\n");
                String::new()
            }),
            SyntaxKind::PATH => node.to_string().strip_prefix("::core::ffi::").map(|name| {
                // `VaListImpl` became `VaList`, and `as_va_list` became `clone`.
                let name = name.replace("VaListImpl", "VaList");
                imports.extend(name.split([':', '<']).next().map(str::to_owned));
                name
            }),
            SyntaxKind::NAME_REF if node.text() == "as_va_list" => Some("clone".to_owned()),
            _ => None,
        };
        if let Some(edit) = edit {
            end = span(&node).end;
            edits.push((span(&node), edit));
        }
    }
    let imports = imports.into_iter().collect::<Vec<_>>().join(", ");
    let body = spliced(text, edits);
    let bitfields = body.contains("BitfieldStruct") && !body.contains("use c2rust_bitfields::");
    let derive = if bitfields { "use c2rust_bitfields::BitfieldStruct;\n" } else { "" };
    format!("use core::ffi::{{{imports}}};\n{derive}{}{opaque}", body.trim_start())
}

/// The name in `extern "C" { type Name; }`, which only an unstable compiler accepts.
fn foreign_type(node: &SyntaxNode) -> Option<ast::Name> {
    ast::TypeAlias::cast(node.clone()).filter(|alias| alias.ty().is_none())?.name()
}

/// In place of c2rust's `fn main`, which panics on an argument that is not UTF-8, C's own.
fn entry_point(root: &SyntaxNode, node: &SyntaxNode) -> Option<String> {
    let is_named =
        |function: &ast::Fn, name: &str| function.name().is_some_and(|it| it.text() == name);
    ast::Fn::cast(node.clone()).filter(|function| is_named(function, "main"))?;
    let mut callees =
        node.descendants().filter_map(ast::CallExpr::cast).filter_map(|it| callee_name(&it));
    let name = callees.find(|name| name.starts_with("main_"))?;
    let translated = root.children().filter_map(ast::Fn::cast).find(|it| is_named(it, &name))?;
    let parameters = translated.param_list()?;
    let names =
        parameters.params().filter_map(|it| Some(it.pat()?.to_string().replace("mut ", "")));
    let call = format!("{name}({})", names.collect::<Vec<_>>().join(", "));
    let returns = translated.ret_type().is_some();
    let body = if returns { call } else { format!("{call};\n    0") };
    Some(
        format!(
            "#[no_mangle]\npub unsafe extern \"C\" fn main{parameters} -> i32 {{\n    {body}\n}}"
        )
        .replace("::core::ffi::", ""),
    )
}

fn spliced(text: &str, edits: Vec<(Range<usize>, String)>) -> String {
    let (mut result, mut done) = (String::new(), 0);
    for (range, new) in edits {
        result += &text[done..range.start];
        result += &new;
        done = range.end;
    }
    result + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Model-written, in the style of c2rust's output.
    const MODULE: &str = r#"#![feature(c_variadic, extern_types)]
extern "C" { pub type _IO_marker; fn vwarn(_: ::core::ffi::VaList); }
unsafe extern "C" fn say(mut args: ...) {
    let mut list: ::core::ffi::VaListImpl = args.clone();
    vwarn(list.as_va_list());
}
unsafe fn main_0(mut argc: ::core::ffi::c_int) -> ::core::ffi::c_int { 0 }
pub fn main() { unsafe { ::std::process::exit(main_0(count()) as i32) } }
"#;

    #[test]
    fn known_faults_are_repaired() {
        let files = assemble("my.tool", &BTreeMap::from([("src/main.c".into(), MODULE.into())]));
        let text = |path: &str| str::from_utf8(&files[path]).unwrap();
        insta::assert_snapshot!(text("src/main_c.rs"), @r#"
        use core::ffi::{VaList, c_int};
        extern "C" {  fn vwarn(_: VaList); }
        unsafe extern "C" fn say(mut args: ...) {
            let mut list: VaList = args.clone();
            vwarn(list.clone());
        }
        unsafe fn main_0(mut argc: c_int) -> c_int { 0 }
        #[no_mangle]
        pub unsafe extern "C" fn main(mut argc: c_int) -> i32 {
            main_0(argc)
        }
        #[repr(C)]
        pub struct _IO_marker {
            _opaque: [u8; 0],
        }
        "#);
        assert!(text("src/main.rs").contains("#![feature(c_variadic)]\n"));
        assert!(text("src/main.rs").ends_with("mod main_c;\n"));
        assert!(text(".cargo/config.toml").contains("RUSTC_BOOTSTRAP"));
        assert!(text("Cargo.toml").starts_with("[package]\nname = \"my_tool\""));
    }

    #[test]
    fn every_file_gets_a_module_of_its_own() {
        let names = ["a/x.c", "b/x.c", "match.c", "y.tab.c", "7z.c"];
        let files = assemble("p", &names.map(|name| (name.into(), String::new())).into());
        let root = str::from_utf8(&files["src/main.rs"]).unwrap();
        assert!(root.ends_with("mod c_7z;\nmod x;\nmod x_;\nmod match_c;\nmod y_tab;\n"), "{root}");
        assert!(!files.contains_key(".cargo/config.toml"));
    }
}
