//! What a search reaches with the help of both programs.

use std::fs;

use crate::project::{Project, assert_has};

/// Prints the sum of the numbers on stdin, and never ends on a zero.
const C: &str = r#"#include <stdio.h>
int main(void) {
    int number;
    long long sum = 0;
    while (scanf("%9d", &number) == 1) {
        for (volatile int stuck = number; !stuck;) {}
        sum += number;
    }
    printf("%lld\n", sum);
    return 0;
}
"#;

/// The same in Rust, with `FAULT` where a test puts its own statement.
const PORT: &str = r#"use std::io::{Read, Write};

fn main() {
    let mut text = Vec::new();
    std::io::stdin().read_to_end(&mut text).ok();
    let mut rest = &text[..];
    let mut sum = 0_i64;
    loop {
        rest = &rest[rest.iter().take_while(|byte| matches!(byte, b' ' | 9..=13)).count()..];
        let sign = usize::from(matches!(rest.first(), Some(b'-' | b'+')));
        let length = sign + rest[sign..].iter().take(9 - sign).take_while(|it| it.is_ascii_digit()).count();
        let Ok(number) = String::from_utf8_lossy(&rest[..length]).parse::<i64>() else { break };
        FAULT
        sum += number;
        rest = &rest[length..];
    }
    writeln!(std::io::stdout(), "{sum}").ok();
}
"#;

fn project_with(fault: &str) -> Project {
    let project = Project::empty();
    project.write("sum.c", C);
    project.write("one.t", "12 30\n7\n");
    let program = "[program]\nname = 'sum'\nbuild = 'cc -o sum sum.c'\nbinary = 'sum'\n";
    let tests = "[[tests]]\nfiles = '*.t'\nrun = '{bin}'\nstdin = '{file}'\n";
    // The port reads all of stdin where the C stops early, and a search would find that first.
    let relax = "[[tests.relax]]\nignore = ['stdin-read']\n";
    project.write("ferry.toml", &format!("{program}{tests}{relax}"));
    fs::create_dir_all(project.root.join("rust/src")).expect("the project is writable");
    project.write("rust/Cargo.toml", "[package]\nname = 'sum'\nedition = '2024'\n");
    project.write("rust/src/main.rs", &PORT.replace("FAULT", fault));
    project
}

fn found_with(fault: &str) -> String {
    project_with(fault).exits(1, &["fuzz", "--first", "--seconds", "300"]).stdout
}

#[test]
fn a_number_that_only_the_running_rust_knows_is_found() {
    // No source holds the number, so only the operands of the comparison can give it away.
    let fault = "if number == std::hint::black_box(7_919) * 1_237 + 11 { sum += 1; }";
    assert_has(&found_with(fault), &["9795814"]);
}

#[test]
fn a_variable_that_only_the_rust_reads_is_found() {
    let fault = r#"if std::env::var_os("SUM_TWICE").is_some() { sum += number; }"#;
    assert_has(&found_with(fault), &["with SUM_TWICE="]);
}

#[test]
fn a_fault_past_a_large_buffer_is_found() {
    let fault = "if text.len() - rest.len() > 100_000 { break; }";
    assert_has(&found_with(fault), &["--- stdin (", " bytes)"]);
}

#[test]
fn the_programs_fork_for_each_input_under_any_sandbox() {
    for kind in ["landlock", "none"] {
        let project = project_with("");
        project.append("ferry.toml", &format!("[sandbox]\nkind = '{kind}'\n"));
        let log = project.exits(0, &["-v", "fuzz", "--c-only", "--seconds", "1"]).stderr;
        assert_has(&log, &[&format!("the sandbox is {kind}"), "the program serves"]);
        assert!(!log.contains("does not serve"), "{log}");
    }
}
