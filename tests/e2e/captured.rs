//! A project as it comes: its own suite as the cases, and a build that runs the program.

use crate::project::{Project, assert_has, items};

const MAKEFILE: &str = "all: words check\nwords: src/words.c\n\tcc -o words src/words.c\n\
                        check: words\n\tsh suite.sh\n";

const SUITE: &str = r#"set -e
[ "$(./words tests/say/hello.txt)" = "$(cat tests/say/hello.txt)" ]
./words tests/count/three.txt | grep 3
./words tests/flip/abc.txt
"#;

/// Each level's number of cases, those below it too.
fn cases(project: &Project) -> Vec<u64> {
    let levels = items(&project.json(&["status"])["levels"]);
    levels.iter().filter_map(|level| level["cases"].as_u64()).collect()
}

#[test]
fn a_suites_calls_make_the_levels_and_the_whole_of_it_judges_the_top() {
    let project = Project::scripted(&[]);
    project.write("Makefile", MAKEFILE);
    project.write("suite.sh", SUITE);
    project.replace("ferry.toml", "cc -o words src/words.c", "make");
    let table = "files = \"tests/*/*.txt\"\nrun = \"{bin} {file}\"";
    project.replace("ferry.toml", table, "capture = \"make check\"");
    for (folder, file) in [("say", "hello"), ("count", "three"), ("flip", "abc")] {
        let call = format!("suite.sh@{file}.txt");
        project.replace("ferry.plan.toml", &format!("tests/{folder}/*"), &call);
    }

    let said = project.migrate(0, "none").stderr;
    assert!(!said.contains("keeps code"), "{said}");
    assert_eq!(cases(&project), [1, 2, 4]);
    assert!(!project.exits(0, &["diff", "c", "FL0"]).stdout.contains("putchar"));
    project.exits(0, &["export", "c", "FL0", "../lowest"]);
    assert_has(&project.read("../lowest/ferry.toml"), &["captured/suite.sh@hello.txt.sh"]);

    project.replace("rust/src/main.rs", "split_whitespace().count()", "len()");
    assert_has(&project.exits(1, &["check"]).stdout, &["make check: exit status 2"]);
}

#[test]
fn a_first_stage_that_generates_a_source_keeps_no_code_in_the_levels() {
    let project = Project::new();
    let makefile = "words: src/words.c made.c\n\tcc -o words src/words.c made.c\n\
                    made.c: src/words.c\n\tcc -o stage src/words.c\n\
                    \t./stage tests/flip/abc.txt >flipped\n\tsed 's/.*/int &;/' flipped >made.c\n";
    project.write("Makefile", makefile);
    project.replace("ferry.toml", "cc -o words src/words.c", "make");
    let said = project.exits(0, &["run", "--until", "reduce"]).stderr;
    assert!(!said.contains("keeps code"), "{said}");
    assert_has(
        &project.exits(0, &["diff", "c", "FL2"]).stdout,
        &["+        putchar(text[i - 1]);"],
    );
}

#[test]
fn neither_uncompiled_code_nor_a_case_without_coverage_shapes_the_draft() {
    let project = Project::new();
    project.remove("ferry.plan.toml");
    project
        .append("src/words.c", &format!("#ifdef _WIN32\n{}#endif\n", "int windows;\n".repeat(60)));
    project.append("src/words.c", "int spare(void) {\n    return 1;\n}\n");
    project.write("idle.sh", "echo idle");
    project.append("ferry.toml", "[[tests]]\nfiles = 'idle.sh'\nrun = 'sh {file}'\n");
    let said = project.exits(0, &["run", "--until", "plan"]).stderr;
    assert_has(&said, &["never ran in 1 case"]);
    let plan = project.read("ferry.plan.toml");
    let top = plan.rsplit("[[level]]").next().unwrap_or_default();
    assert_has(top, &["untested: spare", "idle.sh"]);

    project.replace("src/words.c", "int spare(void) {\n    return 1;\n}\n", "");
    project.remove("ferry.plan.toml");
    project.exits(0, &["run", "--until", "plan"]);
    assert!(!project.read("ferry.plan.toml").contains("untested"));
}

#[test]
fn a_new_case_that_reopens_a_level_is_named_and_uncompiled_code_raises_no_question() {
    let project = Project::scripted(&[]);
    project.append("src/words.c", "#ifdef _WIN32\nint windows;\n#endif\n");
    project.append("ferry.plan.toml", "[[level]]\nid = 'FL3'\nname = 'uncompiled'\ncases = []\n");
    project.exits(0, &["run", "--agent", "fake", "--review", "none", "--until", "FL0"]);
    project.write("tests/say/new.txt", "new\n");
    let said = project.migrate(0, "none").stderr;
    assert_has(&said, &["FL0 was accepted, and is judged again", "tests/say/new.txt (at FL0)"]);
    let questions = project.events("escalated");
    assert!(questions.is_empty(), "{questions:?}");
}
