//! What the lowest level keeps of a program.

use super::*;

#[track_caller]
fn check(before: &str, after: &str) {
    check_survey(&survey(before.trim_start()), after);
}

#[track_caller]
fn check_survey(survey: &Survey, after: &str) {
    assert_lowest(ladder(survey), after);
}

#[test]
fn a_function_goes_with_all_that_only_it_uses() {
    check(
        "
/* Licence. */
#include <stdio.h>

#define LIMIT 9 /* at most */
typedef struct { int size; } Stack;
static Stack stack;
static int depth;

static void push(void);

/* Pushes. */
static void push(void) { //@b
  stack.size = LIMIT; //@b
}

int main(int argc) { //@ab
  int spare;
  if (argc > depth) { //@ab
    spare = 1; //@b
    push(); //@b
  }
  return 0; //@ab
}",
        "
/* Licence. */
#include <stdio.h>

static int depth;

int main(int argc) {
  if (argc > depth) { FERRY_CUT(FL1); }
  return 0;
}
",
    );
}

#[test]
fn a_function_that_is_still_referred_to_is_a_stub() {
    check(
        "
//@@ gen.c
void (*table[])(void) = { later };
//@@ m.c
#include <stdlib.h>
/* Does much. */
void later(void)
{ //@c
  work(); //@c
}

void never(int n) { work(); }

int main(int argc) { //@ac
  if (argc > 9) { //@ac
    report();
    never(argc);
    abort();
  }
}",
        "
#include <stdlib.h>
void later(void) { FERRY_CUT(FL2); }

void never(int n) { work(); }

int main(int argc) {
  if (argc > 9) {
    report();
    never(argc);
    abort();
  }
}
",
    );
}

#[test]
fn branches_tails_and_loops_are_cut_but_not_one_liners() {
    check(
        "
int main(int n) { //@abc
  if (n < 0) //@abc
    return 1; //@c
  if (n == 1) //@ab
    n++; //@a
  else if (n == 2) { //@b
    n--; //@b
    n--; //@b
  }
  EACH(item, n) //@ab
  {
    a(); //@b
    b(); //@b
    c(); //@b
  }
  if (n) return 0; //@ab
  /* The slow way. */
  a(); //@b
  b(); //@b
  return 2; //@b
}",
        "
int main(int n) {
  if (n < 0)
    return 1;
  if (n == 1)
    n++;
  else { FERRY_CUT(FL1); }
  EACH(item, n) { FERRY_CUT(FL1); }
  if (n) return 0;
  FERRY_CUT(FL1);
}
",
    );
}

#[test]
fn arms_keep_their_labels_and_short_neighbours_stay_together() {
    check(
        "
int join(void) { return 1; } //@c
int main(int op) { //@abc
  switch (op) { //@abc
  case ADD: return 1; //@a
  case SUB: return 2; //@b
  case CAT: return join(); //@c
  OP(CALL): //@b
  OP(TAIL): {
    a(); //@b
    b(); //@b
    c(); //@b
    d(); //@b
    break; //@b
  }
  case LT: //@c
    return 3; //@c
  case GT: //@b
    return 4; //@b
  }
}",
        "
int main(int op) {
  switch (op) {
  case ADD: return 1;
  case SUB: return 2;
  case CAT: FERRY_CUT(FL2);
  OP(CALL): OP(TAIL): FERRY_CUT(FL1);
  case LT: case GT: FERRY_CUT(FL1);
  }
}
",
    );
}

#[test]
fn a_label_that_is_jumped_to_and_a_variable_that_a_macro_uses_stay() {
    check(
        "
#define POP() (top--)
int main(int n) { //@ab
  int top, idle;
  if (n > 9) goto retry; //@ab
  if (n) { //@ab
    idle = 1; //@b
  retry:
    a(); //@b
    b(); //@b
  }
  POP(); //@ab
}",
        "
#define POP() (top--)
int main(int n) {
  int top, idle;
  if (n > 9) goto retry;
  if (n) {
    idle = 1;
  retry: FERRY_CUT(FL1);
  }
  POP();
}
",
    );
}

#[test]
fn named_entries_go_with_their_functions_and_positional_ones_stay() {
    check(
        r#"
int one(void) { return 1; } //@a
int two(void) { return 2; } //@b
int three(void) { return 3; } //@b
Row named[] = {
  { "one", one },
  { "two", two }, /* even */
  { "pi", 0 },
};
Row placed[] = { { one }, { three }, { 0 } };
int main(void) { //@ab
  add("one", one); //@ab
  add("two", two); //@ab
  add("three", three); //@ab
  return run(named, placed); //@ab
}"#,
        r#"
int one(void) { return 1; }
int three(void) { FERRY_CUT(FL1); }
Row named[] = {
  { "one", one },
  { "pi", 0 },
};
Row placed[] = { { one }, { three }, { 0 } };
int main(void) {
  add("one", one);
  return run(named, placed);
}
"#,
    );
}

#[test]
fn the_compiler_names_the_functions_that_macros_define() {
    let mut survey = survey(
        r#"#define DEFINE(name) static int prim_##name(void)
#define INFIX(name, op) DEFINE(name) { return 1 op 2; }
#define ADD(text, name) add(text, prim_##name)
DEFINE(size) { return 0; } //@a
DEFINE(pop) { return 0; } //@b
INFIX(plus, +) //@b

int main(void) { //@ab
  ADD("size", size); //@ab
  ADD("pop", pop); //@ab
  ADD("+", plus); //@ab
}"#,
    );
    let function =
        |name: &str, first_line, last_line| Function { name: name.into(), first_line, last_line };
    survey.sources[0].facts.functions = vec![
        function("prim_size", 4, 4),
        function("prim_pop", 5, 5),
        function("prim_plus", 6, 6),
        function("main", 8, 12),
    ];
    check_survey(
        &survey,
        r#"
#define DEFINE(name) static int prim_##name(void)
#define ADD(text, name) add(text, prim_##name)
DEFINE(size) { return 0; }

int main(void) {
  ADD("size", size);
}
"#,
    );
}

#[test]
fn conditionals_go_whole_and_settings_for_the_system_stay() {
    let mut survey = survey(
        "#define _GNU_SOURCE 1
#define NDEBUG 1
#include <assert.h>
#ifndef SIZE
#define SIZE 9
#endif
int grow(void) { return SIZE; } //@b
#undef SIZE
int main(void) { //@ab
#ifdef _WIN32
  windows();
#else
  posix(); //@ab
#endif
}",
    );
    survey.sources[0].uncompiled = vec![11..=11];
    let after = "#define _GNU_SOURCE 1\n#define NDEBUG 1\n#include <assert.h>\n";
    check_survey(&survey, &format!("{after}int main(void) {{\n  posix();\n}}\n"));
}

#[test]
fn an_uncompiled_branch_stays_if_the_build_copies_it_into_a_source() {
    let copied = "#ifdef mkinit\nINIT {\n  first_step(1);\n  second_step(2);\n}\n#endif\n\
                  #ifdef mkinit\nINCLUDE \"m.h\"\n#endif\n";
    let mut survey = survey(&format!(
        "//@@ gen.c\nvoid init(void) {{\nfirst_step(1);\nsecond_step(2);\n}}\n//@@ m.c\n\
         int main(void) {{ init(); }} //@a\n{copied}#ifdef _WIN32\nint first_step(long);\n#endif\n"
    ));
    survey.sources[1].uncompiled = vec![2..=6, 8..=9, 11..=12];
    check_survey(&survey, &format!("int main(void) {{ init(); }}\n{copied}"));
}

#[test]
fn a_file_goes_when_nothing_uses_it_and_statics_are_told_apart() {
    check(
        "
//@@ src/list.c
#include \"m.h\"
static int size;
int push(void) { return size; } //@b
//@@ src/m.c
static int size;
int main(void) { return size; } //@ab
//@@ src/m.h
int push(void);
",
        "
//@@ src/list.c is deleted
//@@ src/m.h
",
    );
}

#[test]
fn a_grammar_loses_actions_and_what_only_they_call() {
    check(
        "
//@@ g.y
%{
#include \"m.h\"
%}
%%
sum: sum '+' sum { $$ = op(ADD, $1); } //@a
   | sum '-' sum { $$ = op(SUB, $1); } //@b
   | WHILE sum { $$ = loop($2); } //@b
   | NUMBER { $$ = $1; } //@b
   ;
//@@ gen.c
#line 7 \"../g.y\"
loop(2);
#line 90 \"gen.c\"
//@@ m.c
int loop(int n) { return n; } //@b
int main(void) { } //@ab
",
        "
//@@ g.y
%{
#include \"m.h\"
%}
%%
sum: sum '+' sum { $$ = op(ADD, $1); }
   | sum '-' sum { $$ = op(SUB, $1); }
   | WHILE sum { FERRY_CUT(FL1); }
   | NUMBER { $$ = $1; }
   ;
//@@ m.c
int main(void) { }
",
    );
}

#[test]
fn line_ends_and_encodings_are_kept_and_the_header_is_found_from_any_folder() {
    let text =
        b"\xEF\xBB\xBFint f(void) { } /* \xE9 */\r\nint main(void)\r\n{\r\n  return f;\r\n}\r\n";
    let sources = vec![source("a b/é/m.c", text.to_vec()), source("a b/m.h", Vec::new())];
    let lines = |line| Coverage([("a b/é/m.c".to_owned(), [line].into())].into());
    let survey = Survey {
        sources,
        cases: vec![trace("a", lines(4)), trace("b", lines(1))],
        ..Survey::default()
    };
    let changes = changes(&mut ladder(&survey), FL0);
    assert_eq!(changes.keys().collect::<Vec<_>>(), ["a b/ferry_cut.h", "a b/é/m.c"]);
    let stub = b"\xEF\xBB\xBF#include \"../ferry_cut.h\"\r\nint f(void) { FERRY_CUT(FL1); } /* \xE9 */\r\n";
    assert_eq!(changes["a b/é/m.c"].as_deref(), Some(&[stub, &text[28..]].concat()[..]));
}
