//! Taking back the cuts that a trial refutes. The trials here are scripted.

use ferry_model::case::{Exit, Outcome};

use super::*;
use crate::{Reduction, stopped_at};

/// `main`, and 64 functions that only the top level runs. `gen.c` refers to `f5`.
fn program() -> Survey {
    let functions: String =
        (0..64).map(|n| format!("int f{n}(void) {{ return {n}; }} //@c\n")).collect();
    survey(&format!("{functions}int main(void) {{ }} //@abc\n//@@ gen.c\nf5\n"))
}

fn failure(stderr: &str) -> Trial {
    let (stdout, files) = Default::default();
    let outcome = Outcome { stdout, stderr: stderr.into(), files, ..Outcome::new(Exit::Code(1)) };
    Trial::CasesFailed(vec![("a".to_owned(), outcome)])
}

/// Reduces a level that fails in this way while it lacks `needed`. Also counts the trials.
fn reduce(
    ladder: &mut Ladder,
    level: LevelId,
    needed: &str,
    failure: &Trial,
) -> (Reduction, usize) {
    let mut trials = 0;
    let reduction = ladder.reduce(level, |changes| {
        trials += 1;
        let passes = changes.is_empty() || show(changes).contains(needed);
        Ok(if passes { Trial::Passed } else { failure.clone() })
    });
    (reduction.unwrap(), trials)
}

#[track_caller]
fn check(needed: &str, failure: Trial, line: u32, expected_trials: usize) {
    let mut ladder = ladder(&program());
    let (reduction, trials) = reduce(&mut ladder, FL0, needed, &failure);
    assert_eq!((reduction.backed_off, trials), (vec![format!("m.c:{line}")], expected_trials));
    assert_eq!(show(&reduction.changes).matches("return").count(), 1);
    assert_eq!(reduce(&mut ladder, FL1, needed, &failure).1, 1, "the level above has learnt");
}

#[test]
fn a_compiler_or_a_linker_names_what_is_missing() {
    check("f9(", Trial::BuildFailed("tool.c:3:1: error: ‘f9’ undeclared".into()), 10, 2);
    check(
        "f9(",
        Trial::BuildFailed("tool.c:(.text+0x9): undefined reference to `f9'".into()),
        10,
        2,
    );
}

#[test]
fn a_stub_that_is_reached_names_its_line() {
    let failure = failure("ferry: this path belongs to FL2 (../m.c:2)\n");
    let Trial::CasesFailed(cases) = &failure else { unreachable!() };
    assert_eq!(stopped_at(&cases[0].1), Some(LevelId::new(2)));
    check("return 5", failure, 6, 2);
}

#[test]
fn a_silent_failure_is_found_by_halving() {
    check("f40(", failure(""), 41, 8);
}

#[test]
fn a_file_that_the_build_asks_for_is_emptied_instead() {
    let mut ladder = ladder(&survey("int main(void) { } //@ab\n//@@ x.c\nint x(void) { } //@b\n"));
    let failure = Trial::BuildFailed("No rule to make target 'x.o'".into());
    let (reduction, trials) = reduce(&mut ladder, FL0, "x.c\n", &failure);
    let emptied = "//@@ x.c\n#include \"ferry_cut.h\" /* This file arrives with FL1. */\n";
    assert_eq!((show(&reduction.changes).as_str(), trials), (emptied, 2));
}

#[test]
fn a_build_that_takes_no_cut_ends_with_the_original_after_few_trials() {
    let mut ladder = ladder(&program());
    let (reduction, trials) = reduce(&mut ladder, FL0, "never there", &failure(""));
    assert_eq!(reduction.changes, Changes::new());
    assert!(trials < 50, "{trials}");
    assert_eq!(ladder.reduce(FL1, |_| panic!("a trial")).unwrap().changes, Changes::new());
}

#[test]
fn a_level_that_fails_uncut_is_an_error() {
    let error = ladder(&program()).reduce(FL0, |_| Ok(failure(""))).unwrap_err();
    assert_eq!(error.message, "FL0 fails even with nothing cut:\na");
}
