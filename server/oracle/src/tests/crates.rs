use std::process::Command;
use std::time::SystemTime;

use super::*;
use crate::rust::{self, Build, Crate, Policy, Toolchain};

const MANIFEST: &str = "[package]\nname = 'p'\nedition = '2024'\n";

fn with_crate<T>(
    project: &Project,
    policy: &Policy,
    action: impl Fn(&Toolchain, Crate<'_>) -> T,
) -> T {
    let (dir, target) = (project.path("crate"), project.path("target"));
    action(&Toolchain::find().unwrap(), Crate { dir: &dir, target: &target, name: "p", policy })
}

fn build(sandbox: &Sandbox, project: &Project, policy: &Policy) -> Build {
    with_crate(project, policy, |toolchain, krate| rust::build(sandbox, toolchain, krate).unwrap())
}

fn output(project: &Project, build: Build) -> String {
    assert_eq!(build.findings, []);
    build.binary.unwrap().save(&project.path("p")).unwrap();
    String::from_utf8(Command::new(project.path("p")).output().unwrap().stdout).unwrap()
}

#[test]
fn the_binary_is_never_stale_and_no_configuration_is_heeded() {
    let broken = "[build]\nrustc = 'false'";
    for sandbox in sandboxes() {
        let project = Project::new(&[
            ("Cargo.toml", "[workspace]"),
            (".cargo/config.toml", broken),
            ("crate/.cargo/config.toml", broken),
            ("crate/rust-toolchain.toml", "[toolchain]\nchannel = 'none'"),
            ("crate/Cargo.toml", MANIFEST),
        ]);
        for word in ["one", "two"] {
            let main = format!("fn main() {{ print!(\"{word}{{:?}}\", option_env!(\"USER\")) }}");
            project.write(&[("crate/src/main.rs", &main)]);
            let file = fs::File::open(project.path("crate/src/main.rs")).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
            assert_eq!(
                output(&project, build(&sandbox, &project, &Policy::default())),
                format!("{word}None")
            );
        }
    }
}

#[test]
fn each_fault_is_a_finding() {
    let (main, unused) = ("fn main() {}", "fn main() { let x = 1; }");
    let dangerous = "pub fn f() { unsafe { std::hint::assert_unchecked(true) } }";
    let project = Project::new(&[("secret", "")]);
    let peek = format!("const _: &str = include_str!({:?}); {main}", project.path("secret"));
    for (manifest, main, lib, wanted, builds) in [
        ("", unused, "", "warning src/main.rs:1", true),
        ("", &format!("#![allow(warnings)]\n{unused}"), "", "warning src/main.rs:1", true),
        ("[lints.rust]\nwarnings = 'allow'", unused, "", "warning src/main.rs:1", true),
        ("", "fn main() { x }", "", "error src/main.rs:1", false),
        ("", &peek, "", "error src/main.rs:1", false),
        ("[lints.rust]\nunsafe_code = 'allow'", main, dangerous, "unsafe src/lib.rs:1", false),
        ("", main, &format!("#[allow(unsafe_code)] {dangerous}"), "unsafe src/lib.rs:1", false),
        ("[dependencies]\nlibc = '0.2'", main, "", "crate Cargo.toml:5", false),
        (
            "[target.'cfg(unix)'.dependencies]\nitoa = { path = '..' }",
            main,
            "",
            "crate Cargo.toml:5",
            false,
        ),
        ("[dependencies]\nitoa = { package = 'libc' }", main, "", "crate Cargo.toml:5", false),
        ("[patch.crates-io]\nitoa = { path = 'mine' }", main, "", "crate :0", false),
        ("[", main, "", "build Cargo.toml:4", false),
        ("autobins = false", main, "", "build :0", false),
    ] {
        let manifest = format!("{MANIFEST}{manifest}");
        project.write(&[
            ("crate/Cargo.toml", &manifest),
            ("crate/src/main.rs", main),
            ("crate/src/lib.rs", lib),
        ]);
        let built = build(
            &sandbox(),
            &project,
            &Policy { crates: vec!["itoa".into()], ..Policy::default() },
        );
        let first = built.findings.first().unwrap_or_else(|| panic!("{manifest} {main}")).clone();
        let found = format!(
            "{} {}:{}",
            first.rule,
            first.file.unwrap_or_default(),
            first.line.unwrap_or(0)
        );
        assert_eq!(
            (&*found, built.binary.is_some(), built.transient),
            (wanted, builds, false),
            "{built:?}"
        );
    }
    project.write(&[("crate/Cargo.toml", MANIFEST), ("crate/src/lib.rs", dangerous)]);
    let lenient = Policy { allow_unsafe: true, ..Policy::default() };
    assert_eq!(output(&project, build(&sandbox(), &project, &lenient)), "");
    assert!(build(&sandbox(), &project, &Policy::default()).binary.is_none());
}

#[test]
fn an_allowed_crate_is_fetched_and_may_itself_be_unsafe() {
    let project = Project::new(&[
        (
            "crate/Cargo.toml",
            &format!("{MANIFEST}[dependencies]\nitoa = '1'\n[dev-dependencies]\nother = '9'"),
        ),
        ("crate/src/main.rs", "fn main() { print!(\"{}\", itoa::Buffer::new().format(42)) }"),
    ]);
    let policy = Policy { crates: vec!["itoa".into()], ..Policy::default() };
    assert_eq!(output(&project, build(&sandbox(), &project, &policy)), "42");
}

#[test]
fn running_out_of_memory_is_not_the_crates_fault() {
    let slow = "#![allow(long_running_const_eval)] const _: () = loop {}; fn main() {}";
    let project = Project::new(&[("crate/Cargo.toml", MANIFEST), ("crate/src/main.rs", slow)]);
    let tight = Sandbox::detect(&config("[sandbox]\nmemory_mib = 1").sandbox).unwrap();
    assert!(build(&tight, &project, &Policy::default()).transient);
}

#[test]
fn clippy_has_findings_of_its_own() {
    let main =
        "fn main() { let v = std::env::args().collect::<Vec<_>>(); print!(\"{}\", v.len() == 0) }";
    let project = Project::new(&[("crate/Cargo.toml", MANIFEST), ("crate/src/main.rs", main)]);
    let findings = with_crate(&project, &Policy::default(), |toolchain, krate| {
        rust::clippy(&sandbox(), toolchain, krate)
    });
    assert_eq!(findings.unwrap()[0].message, "length comparison to zero");
}

#[test]
fn a_crates_own_tests_are_built_and_counted() {
    let manifest = format!("{MANIFEST}[workspace]");
    let project = Project::new(&[("crate/Cargo.toml", &manifest)]);
    let test = |lib: &str| {
        project.write(&[("crate/src/lib.rs", lib)]);
        let toolchain = Toolchain::find().unwrap();
        rust::test(&sandbox(), &toolchain, &project.path("crate"), project.root()).unwrap()
    };
    let tested = test("#[test] fn good() {} #[test] fn bad() { panic!() }");
    assert_eq!((tested.passed, tested.failing), (1, vec!["bad".to_owned()]));
    assert!(tested.errors.is_empty() && tested.failure.is_some());
    let tested = test(r#"compile_error!("write: No space left on device");"#);
    assert_eq!(tested.errors[0].message, "write: No space left on device");
    assert!(tested.failure.is_none() && !tested.transient);
}
