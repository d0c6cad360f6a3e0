//! What the lowest level keeps of a program when the plan asks for fine cuts.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn fine(survey: &Survey) -> Ladder {
    let levels = ["cases = ['a']", "cases = ['b']", "cases = ['c']"];
    ladder_of("version = 1\ncuts = 'fine'", survey, &levels)
}

#[track_caller]
fn check(before: &str, after: &str) {
    check_survey(&survey(before.trim_start()), after);
}

#[track_caller]
fn check_survey(survey: &Survey, after: &str) {
    assert_lowest(fine(survey), after);
}

#[test]
fn short_branches_go_and_one_that_never_runs_waits_for_what_it_calls() {
    check(
        "
void die(void) { exit(1); } //@c
int main(int n) { //@abc
  if (n < 0) //@abc
    n = 0; //@b
  if (!malloc(n)) //@abc
    die();
  if (n > 99) //@abc
    return 1;
  return 0; //@abc
}",
        "
int main(int n) {
  if (n < 0) { FERRY_CUT(FL1); }
  if (!malloc(n)) { FERRY_CUT(FL2); }
  if (n > 99)
    return 1;
  return 0;
}
",
    );
}

#[test]
fn a_run_of_arms_has_one_stub_and_one_line_siblings_stay_together() {
    check(
        "
int main(int op) { //@abc
  switch (op) { //@abc
  case ADD: return 1; //@a
  case SUB: return 2; //@b
  case AND: //@b
    a(); //@b
    break; //@b
  /* Likewise. */
  case OR: //@b
    b(); //@b
    break; //@b
  default: //@c
    c(); //@c
    break; //@c
  }
}",
        "
int main(int op) {
  switch (op) {
  case ADD: return 1;
  case SUB: return 2;
  case AND: case OR: FERRY_CUT(FL1);
  default: FERRY_CUT(FL2);
  }
}
",
    );
}

#[test]
fn a_store_waits_for_its_reader_and_takes_its_member_along() {
    check(
        "
#define LIMIT(vm) (vm)->limit
typedef struct {
  int first;
  /* Called on errors. */
  void (*report)(void);
  int limit;
  int written;
  int counted;
} Vm;
int depth;
void report(void) { } //@b
void fail(Vm *vm) { vm->report(); depth++; } //@b
int main(Vm *vm) { //@ab
  vm->first = 1; //@ab
  vm->report = report; //@ab
  vm->limit = 9; //@ab
  vm->written = 0; //@ab
  vm->counted = count(); //@ab
  depth = 0; //@ab
  errno = 0; //@ab
  if (vm) //@ab
    vm->limit = 1; //@ab
  return LIMIT(vm); //@ab
}",
        "
#define LIMIT(vm) (vm)->limit
typedef struct {
  int first;
  int limit;
  int written;
  int counted;
} Vm;
int main(Vm *vm) {
  vm->first = 1;
  vm->limit = 9;
  vm->written = 0;
  vm->counted = count();
  errno = 0;
  if (vm)
    vm->limit = 1;
  return LIMIT(vm);
}
",
    );
}

#[test]
fn a_struct_that_is_filled_in_order_keeps_its_members_and_so_does_a_union() {
    let program = |fill: &str| {
        let text = format!(
            "struct in {{ int a; int inner; }};
struct far {{ int a; int pointed; }};
union both {{ int a; int punned; }};
typedef struct {{ struct in in; struct far *link; union both both; }} Out;
#define EMPTY {{ 0, 0 }}
int main(Out *it) {{ //@ab
  {fill} //@ab
  return it->link && it->both.a; //@ab
}}"
        );
        let changes = changes(&mut fine(&survey(&text)), FL0);
        ["inner", "pointed", "punned"].map(|member| show(&changes).contains(member))
    };
    for fill in ["Out a = { { 1, 2 } }; f(a);", "f((Out){ 1, 2 });", "Out a = EMPTY; f(a);"] {
        assert_eq!(program(fill), [true, false, true], "{fill}");
    }
    assert_eq!(program("if (it != NULL) { f(sizeof(Out)); }"), [false, false, true]);
}

const KEYWORDS: &str = r#"Row rows[] = {
  { "else", ELSE },
  { "if", IF },
  { "pi", PI },
  { "say", SAY },
  { "sum", SUM },
};
int main(int kind) { //@abc
  if (kind == SUM) //@abc
    return find(rows); //@abc
}
int branch(void) { return IF; } //@b
"#;

fn keywords() -> Survey {
    let mut survey = survey(KEYWORDS);
    let words = |text: &str| text.split(' ').map(String::from).collect();
    (survey.cases[0].words.own, survey.cases[0].words.fed) = (words("say"), words("if else"));
    survey.cases[1].words.fed = words("if");
    survey.cases[2].words.own = words("else");
    survey
}

fn rows(changes: &Changes) -> String {
    show(changes).split('"').skip(1).step_by(2).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_keyword_comes_with_a_case_that_has_it_or_the_code_that_handles_it() {
    let mut survey = keywords();
    assert_eq!(rows(&changes(&mut fine(&survey), FL0)), "pi say sum");
    assert_eq!(rows(&changes(&mut fine(&survey), FL1)), "if pi say sum");
    survey.sources.push(source("prelude.inc", b"char *prelude = \"else\";".into()));
    assert_eq!(rows(&changes(&mut fine(&survey), FL0)), "else pi say sum");
}

#[test]
fn a_table_that_fails_without_one_keyword_comes_back_whole() {
    let trial = |changes: &Changes| match rows(changes).contains("if") {
        true => Ok(Trial::Passed),
        false => Ok(Trial::CasesFailed(Vec::new())),
    };
    let reduction = fine(&keywords()).reduce(FL0, trial).unwrap();
    assert_eq!(rows(&reduction.changes), "else if pi say sum");
    assert!(!show(&reduction.changes).contains("branch"));
}

#[test]
fn includes_flags_and_local_macros_go_with_their_users() {
    let mut survey = survey(
        "#define TRACE
#define NDEBUG
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <zlib.h>
#if defined TRACE && !defined NDEBUG
int traced;
#endif
int warn(const char *format, ...) __attribute__((cold));
int main(int n) { //@ab
  double root;
  /* Rounds down. */
#define ROOT(n) (root = sqrt(n))
  if (isdigit(n)) //@ab
    warn(ROOT(n)); //@b
}",
    );
    survey.sources[0].uncompiled = vec![8..=8];
    check_survey(
        &survey,
        "
#define NDEBUG
#include <ctype.h>
#include <stdio.h>
#include <zlib.h>
int main(int n) {
  if (isdigit(n)) { FERRY_CUT(FL1); }
}
",
    );
}

#[test]
fn a_declaration_goes_when_no_file_that_sees_it_needs_it() {
    check(
        "
//@@ gen.c
left
//@@ m.c
int early, late, told;
int main(void) { return early + late + told + SIZE; } //@ab
//@@ m.h
#define SIZE 1
extern int early;
/* Described here. */
extern int told;
//@@ x.c
#define SIZE 2
#define left 3
extern int late;
int other(void) { return early + late + left; } //@b
",
        "
//@@ m.h
#define SIZE 1
/* Described here. */
extern int told;
//@@ x.c is deleted
",
    );
}

#[test]
fn a_grammar_loses_an_action_beside_one_that_calls_nothing() {
    let rules = "%{\n%}\n%%\nloop: WHILE { depth++; } body { $$ = loop($3); }\n  ;\n%%\n";
    let mut survey = survey(&format!(
        "//@@ g.y\n{}int loop(int n) {{ return n; }} //@b\n//@@ gen.c\n#line 4 \"g.y\"\nloop\n\
         //@@ m.c\nint main(void) {{ }} //@ab",
        rules.replace("($3); }", "($3); } //@b")
    ));
    survey.sources[0] = Source::grammar("g.y".into(), survey.sources[0].text.clone());
    assert_eq!(survey.code_names(), ["g.y:loop", "m.c:main"]);
    check_survey(
        &survey,
        &format!("//@@ g.y\n{}", rules.replace("$$ = loop($3);", "FERRY_CUT(FL1);")),
    );
}

proptest! {
    #![proptest_config(Config {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    /// Each function reads one member or global and stores to another, and some cases run it.
    #[test]
    fn what_a_level_reads_is_declared_and_has_every_store_that_it_runs(
        functions in prop::collection::vec((0..6usize, 0..6usize, "[abc]{0,2}"), 1..8),
    ) {
        let place = |n: usize| if n < 3 { format!("it->v{n}") } else { format!("v{n}") };
        let mut text = "struct s {\n  int first;\n  int v0;\n  int v1;\n  int v2;\n} *it;\n\
                        int v3;\nint v4;\nint v5;\nint main(void) { } //@abc\n".to_owned();
        for (n, (read, stored, cases)) in functions.iter().enumerate() {
            let (read, stored) = (place(*read), place(*stored));
            text += &format!("int f{n}(void) {{ //@{cases}\n  {stored} = {n};\n  return {read};\n}}\n");
        }
        let mut ladder = fine(&survey(&text));
        for level in [FL0, FL1] {
            let changes = changes(&mut ladder, level);
            let c = if changes.is_empty() { text.clone() } else { show(&changes) };
            for (n, (_, stored, _)) in functions.iter().enumerate() {
                let (name, is_there) = (place(*stored), c.contains(&format!("int f{n}(")));
                let is_read = c.contains(&format!("return {name};"));
                prop_assert!(!(is_there && is_read) || c.contains(&format!("{name} = {n};")), "{c}");
            }
            for n in (0..6).filter(|&n| c.contains(&format!(" {}", place(n)))) {
                prop_assert!(c.contains(&format!("int v{n};")), "{c}");
            }
        }
    }
}
