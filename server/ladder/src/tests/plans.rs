//! How a ladder follows a person's plan.

use super::*;

const PROGRAM: &str = "int low(void) { return 0; } //@abcd
int mid(void) { return 1; } //@bd
int high(int n) { //@c
  return 2; //@c
}
int spare(void) { return 3; }
";

#[test]
fn a_case_that_the_plan_leaves_out_gets_the_lowest_level_with_its_code() {
    let ladder = ladder(&survey(PROGRAM));
    assert_eq!(ladder.plan().levels[1].cases, ["b", "d"]);
    let expected = [(1..=1, FL0), (2..=2, FL1), (3..=6, LevelId::new(2))];
    assert_eq!(ladder.line_levels("m.c"), expected);
}

#[test]
fn code_moves_down_freely_and_up_only_with_its_cases() {
    let levels = ["cases = ['a']\ncode = ['m.c:high']", "cases = ['b']", "code = ['m.c:mid']"];
    let ladder = ladder_with(&survey(PROGRAM), &levels);
    let level = |name| ladder.function_level("m.c", name);
    assert_eq!([level("high"), level("mid"), level("gone")], [Some(FL0), Some(FL1), None]);
    let [warning] = ladder.warnings() else { panic!("{:?}", ladder.warnings()) };
    assert_eq!(warning.message, "`m.c:mid` cannot wait for FL2: FL1 needs it");
    assert_eq!(warning.hint.as_deref(), Some("move the cases that run it as well: b, d"));
}

#[test]
fn an_edit_changes_the_keys_of_the_levels_that_it_affects_and_no_others() {
    let keys = |levels: &[&str]| {
        let ladder = ladder_with(&survey(PROGRAM), levels);
        [0, 1, 2].map(|id| ladder.key(LevelId::new(id)).unwrap())
    };
    let before = keys(&["cases = ['a']", "cases = ['b']", "cases = ['c']"]);
    let after = keys(&["cases = ['a']", "cases = ['b']\ncode = ['m.c:spare']", "cases = ['c']"]);
    assert_eq!([0, 1, 2].map(|level| before[level] == after[level]), [true, false, true]);
}

#[test]
fn an_edit_to_the_c_leaves_the_keys_of_the_levels_below_it() {
    let key = |program: &str, level| ladder(&survey(program)).key(level).unwrap();
    let edited = PROGRAM.replace("return 1", "return 7");
    assert_eq!([FL0, FL1].map(|level| key(PROGRAM, level) == key(&edited, level)), [true, false]);
}

#[test]
fn the_top_level_is_the_original_and_needs_no_trial() {
    let mut ladder = ladder_with(&survey(PROGRAM), &[""]);
    assert_eq!(ladder.plan().levels[0].cases, ["a", "b", "c", "d"]);
    let reduction = ladder.reduce(FL0, |_| panic!("a trial")).unwrap();
    assert_eq!((reduction.changes, reduction.c_lines), (Changes::new(), 6));
}
