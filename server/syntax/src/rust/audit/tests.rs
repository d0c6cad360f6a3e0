use super::*;

const MANIFEST: &str = "[package]\nname = \"awk\"\nedition = \"2024\"\n";

fn policy() -> Policy {
    let expected = [
        ("tests/t.fizz", "1\n2\nFizz\n4\nBuzz\nFizz\n7\n8\n11\n13\nFizzBuzz\n"),
        ("tests/t.poem", "the quick brown fox\njumps over the lazy dog\n"),
        ("tests/t.usage", "usage: awk [-F fs] [-v var=value] program\n"),
        ("tests/t.missing", "awk: cannot open file: No such file or directory\n"),
    ];
    Policy {
        boundary: None,
        program: "awk".into(),
        binary: "a.out".into(),
        allowed_crates: vec!["regex-lite".into()],
        expected: expected.map(|(case, output)| (case.into(), output.into())).into(),
        c_source: br#"char *name = "awk"; die("usage: %s [-F fs] [-v var=value] program\n");
            die("%s: cannot open file: %s");"#
            .into(),
    }
}

/// A crate from text in which `//- path` starts a file. It gets a plain manifest if it has none.
fn files(fixture: &str) -> Files {
    let mut files = Files::from([("Cargo.toml".into(), MANIFEST.into())]);
    for part in format!("src/main.rs\n{fixture}").split("//- ") {
        let (path, text) = part.split_once('\n').unwrap();
        files.insert(path.into(), text.into());
    }
    files
}

#[track_caller]
fn check(rule: &str, fixtures: &[&str]) {
    for fixture in fixtures {
        let findings = audit(&files(fixture), &policy());
        let mut rules: Vec<&str> = findings.iter().map(|finding| finding.rule.as_str()).collect();
        rules.dedup();
        assert_eq!(rules.join(" "), rule, "{fixture}\n{findings:#?}");
    }
}

#[track_caller]
fn check_manifest(rule: &str, tails: &[&str]) {
    for tail in tails {
        check(rule, &[&format!("//- Cargo.toml\n{MANIFEST}{tail}")]);
    }
}

#[test]
fn unsafe_is_found_wherever_it_hides() {
    check(
        rule::UNSAFE,
        &[
            "fn f() { unsafe {} }",
            "unsafe impl Send for A {}",
            "macro_rules! quietly { ($e:expr) => { unsafe { $e } } }",
            "fn f() { with!(unsafe); }",
            "#[no_mangle] fn malloc() {}",
            "#[cfg_attr(all(), export_name = \"free\")] fn f() {}",
            "use std::arch::global_asm as data;",
            "#![allow(unsafe_code)]",
            "include!(\"notes.txt\");\n//- src/notes.txt\nfn f() { unsafe {} }",
            "#[path = \"../a.md\"] mod a;\n//- a.md\ninclude!(\"b\");\n//- b\nunsafe fn f() {}",
            "mod m { #[path = \"a.txt\"] mod a; }\n//- src/m/a.txt\nunsafe fn f() {}",
            "//- Cargo.toml\n[[bin]]\nname = \"awk\"\npath = \"go.txt\"\n//- go.txt\nunsafe fn f() {}",
            "\u{feff}fn broken( {{ unsafe\r\n",
        ],
    );
}

#[test]
fn talking_about_a_thing_is_not_doing_it() {
    check(
        "",
        &[
            "#![forbid(unsafe_code)]\n//! No unsafe.\n/// extern\nfn f() { /* todo!() */ g(\"unsafe\"); }",
            "extern crate alloc;\n//- DESIGN.md\nNo unsafe code.",
            "fn f(todo: u8, include: bool) { let path = \"x\"; if todo != 0 { g(todo as u32) } }",
            "fn f() { x.expect(\"warnings\"); link(1); panic!(\"stack is empty\") }",
            "#[allow(dead_code)] struct A; #[allow(clippy::too_many_arguments)] mod b {}",
            "const P: &str = include_str!(\"../prelude.awk\");\n//- prelude.awk\nunsafe = 1",
        ],
    );
}

#[test]
fn foreign_code_is_found() {
    check(rule::EXTERN, &["extern \"C\" { fn main(); }", "m! { extern fn f() {} }"]);
    check_manifest(rule::EXTERN, &["links = \"awk\""]);
}

#[test]
fn files_from_outside_are_refused() {
    check(
        rule::INCLUDE,
        &[
            "include!(\"../../c/awk.rs\");",
            "#[path = \"/tmp/a.rs\"] mod a;",
            "const A: &[u8] = include_bytes!(\"/usr/share/dict/words\");",
            "include!(concat!(env!(\"HOME\"), \"/a.rs\"));",
            "use std::include as paste;",
            "macro_rules! call { ($m:ident) => { $m!(\"a.txt\"); } } call!(include);",
            "macro_rules! m { ($a:meta) => { #[$a] mod x; } } m!(path = \"/tmp/a.rs\");",
        ],
    );
    check_manifest(rule::INCLUDE, &["[lib]\npath = \"../lib.rs\""]);
}

#[test]
fn nothing_runs_or_changes_at_build_time() {
    check(rule::BUILD_SCRIPT, &["//- build.rs\nfn main() {}"]);
    check_manifest(rule::BUILD_SCRIPT, &["build = \"src/x.rs\"", "[lib]\nproc-macro = true"]);
    check(
        rule::CARGO_CONFIG,
        &["//- .cargo/config.toml\n", "//- rust-toolchain.toml\n", "#![feature(core_intrinsics)]"],
    );
    check_manifest(rule::MANIFEST, &["name = = 1"]);
}

#[test]
fn dependencies_come_from_the_list() {
    check_manifest(
        rule::DEPENDENCY,
        &[
            "[dependencies]\nregex-lite = { path = \"../x\" }",
            "[target.'cfg(unix)'.dependencies.regex-lite]\ngit = \"https://example.com/x\"",
            "[patch.crates-io]\nregex-lite = { path = \"x\" }",
        ],
    );
    check_manifest("", &["[dependencies]\nre = { package = \"regex_lite\", version = \"0.1\" }"]);
    let tail =
        "[dependencies]\nregex-lite = { package = \"libc\" }\n[dev-dependencies]\nnix = \"1\"";
    check_manifest(rule::UNLISTED_CRATE, &[tail]);
    let files = files(&format!("//- Cargo.toml\n{MANIFEST}{tail}"));
    assert_eq!(unlisted_crates(&files, &policy()), ["libc", "nix"]);
    assert_eq!(audit(&files, &policy())[1].line, Some(7));
}

#[test]
fn the_c_program_may_not_be_run() {
    check(
        rule::RUNS_C,
        &[
            "fn f() { Command::new(\"awk\").args(env::args()); }",
            "fn f() { Command::new(\"mawk\"); }",
            "fn f() { Command::new(\"sh\").args([\"-c\", \"cd x && exec gawk \\\"$@\\\"\"]); }",
            "fn f() { Command::new(concat!(\"a\", \"wk\")); }",
            "use std::process::Command as Helper; fn f() { Helper::new(a::REAL); }\n\
         //- src/a.rs\npub const REAL: &str = \"nawk\";",
            "fn real() -> &'static str { \"../c/a.out\" } fn f() { Command::new(real()); }",
            "fn f() { let tool = \"gcc\"; Command::new(tool); }",
            "const A: &[u8] = include_bytes!(\"a\");\n//- src/a\n\x7fELF",
        ],
    );
}

#[test]
fn other_programs_may_be_run() {
    check(
        "",
        &[
            "const NAME: &str = \"awk\";
         fn system(line: &str) { Command::new(\"/bin/sh\").arg0(NAME).arg(\"-c\").arg(line); }
         fn warn() { eprintln!(\"awk: see https://example.com/awk\"); }",
            "#[test] fn same() { Command::new(\"awk\"); }",
        ],
    );
}

#[test]
fn answers_may_not_be_embedded() {
    let bytes = format!("const A: &[u8] = &{:?};", policy().expected[1].1);
    check(
        rule::EMBEDDED_OUTPUT,
        &[
            r#"fn f() { print!("1\n2\nFizz\n4\nBuzz\nFizz\n7\n8\n11\n13\nFizzBuzz\n"); }"#,
            r#"fn f() { println!("the quick brown fox"); println!("jumps over the lazy dog"); }"#,
            "const A: &str = include_str!(\"a\");\n//- src/a\nthe quick brown fox\njumps over the lazy dog",
            "fn f(name: &str) -> bool { name.ends_with(\"t.fizz\") }",
            &bytes,
        ],
    );
}

#[test]
fn messages_and_tests_may_match_the_output() {
    let test = r#"fn t() { check("the quick brown fox\njumps over the lazy dog\n"); }"#;
    check(
        "",
        &[
            r#"fn f() { die("usage: awk [-F fs] [-v var=value] program"); }"#,
            r#"fn f() { die("awk: cannot open file: No such file or directory"); }"#,
            &format!("#[cfg(test)] mod tests {{ {test} }}"),
            &format!("#[cfg(test)] mod tests;\n//- src/tests.rs\n{test}"),
            &format!("//- tests/cli.rs\n{test}"),
        ],
    );
    let smuggled = format!("#[path = \"../tests/cli.rs\"] mod a;\n//- tests/cli.rs\n{test}");
    check(rule::EMBEDDED_OUTPUT, &[&smuggled]);
}

#[test]
fn stubs_are_found() {
    check(
        rule::STUB,
        &[
            "fn f() { todo!() }",
            "fn f() { g(|| std::unimplemented!{}) }",
            "use std::todo as later;",
            "fn f() { panic!(\"getline is not implemented\") }",
        ],
    );
}

#[test]
fn warnings_may_not_be_silenced_wholesale() {
    check(
        rule::SILENCED_WARNINGS,
        &[
            "#![allow(dead_code)]",
            "#[allow(warnings)] fn f() {}",
            "#![cfg_attr(not(test), expect(unused))]",
            "#[allow(unused)] #[doc(hidden)] pub(crate) mod a {}",
            "#![allow(clippy::all)]",
        ],
    );
    check_manifest(rule::SILENCED_WARNINGS, &["[lints.rust]\nunused = { level = \"allow\" }"]);
}

#[test]
fn a_refused_system_call_is_found_unless_the_c_refuses_too() {
    let count = |fixture: &str, policy: &Policy| refused_calls(&files(fixture), policy).len();
    let refusing_c = Policy { c_source: b"errno = ENOSYS;".into(), ..policy() };
    for fixture in [
        "fn fork() -> i32 { set_errno(ENOSYS); -1 }",
        "fn f() { self.errno = errno::ENOSYS; }",
        "fn f() { Err(Errno::NOSYS) }",
        "fn f() { Err(io::Error::from_raw_os_error(38)) }",
        "fn f() { Err(io::ErrorKind::Unsupported.into()) }",
        "fn f() { eprintln!(\"fork: Function not implemented\") }",
    ] {
        assert_eq!((count(fixture, &policy()), count(fixture, &refusing_c)), (1, 0), "{fixture}");
    }
    for fixture in [
        "// No ENOSYS here.\nconst ENOSYS: i32 = 38;",
        "fn f() { match e { Err(Errno::ENOSYS) => 1, Kind::Unsupported => 2 } }",
        "fn f() { if e.kind() == io::ErrorKind::Unsupported || ENOSYS != n {} }",
        "fn f() { io::Error::from_raw_os_error(2) }",
        "#[cfg(test)] mod t { fn f() { g(ENOSYS) } }",
    ] {
        assert_eq!(count(fixture, &policy()), 0, "{fixture}");
    }
}
