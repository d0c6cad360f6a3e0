//! A finished port follows its C, in the folder where it was made and in a clone.

use serde_json::{Value, json};

use crate::project::{MAIN, Project, assert_has, items, omissions, port, text, writes};
use crate::stored::whole_port;

pub(crate) const C: &str = "src/words.c";

/// `words`, ported and committed.
pub(crate) fn finished() -> Project {
    let project = Project::scripted(&[]);
    project.migrate(0, "none");
    project.git(&["init", "--quiet"]);
    project.commit("Port words");
    project
}

/// The same with a port that generated cases agree with, and with those turned on.
fn finished_faithfully(edit_c: impl FnOnce(&Project)) -> Project {
    let project = Project::scripted(&[writes(2, &whole_port(), "done")]);
    project.append("ferry.toml", "[run]\nstride = 3\n");
    project.replace("ferry.toml", "count = 0", "count = 150");
    edit_c(&project);
    project.migrate(0, "none");
    project
}

/// Makes `count` print a unit, and returns the port that does too.
pub(crate) fn add_unit(project: &Project) -> String {
    project.replace(C, "%zu\\n", "%zu words\\n");
    port(2).replace("\"{}\", text.split", "\"{} words\", text.split")
}

fn behind(project: &Project) -> Vec<String> {
    let describe = |it: &Value| format!("{} {}", text(&it["name"]), text(&it["change"]));
    items(&project.json(&["status"])["behind"]).iter().map(describe).collect()
}

#[test]
fn a_clone_of_a_finished_port_follows_a_change_of_the_c() {
    let original = finished();
    let project = original.clone_of(&[]);
    assert!(project.is_done());
    project.exits(0, &["check"]);

    project.replace(C, "    ", "\t");
    project.commit("Indent with tabs");
    let new_port = add_unit(&project);
    project.commit("Say what count counts");
    let status = project.json(&["status"]);
    assert_eq!(status["done"], false);
    let rust = json!([{ "name": "count", "file": "src/main.rs", "line": 19 }]);
    assert_eq!(
        (behind(&project), &status["behind"][0]["rust"]),
        (vec!["count changed".into()], &rust)
    );
    assert_has(
        &project.exits(0, &["status"]).stdout,
        &["behind", "src/words.c:9: count was changed"],
    );
    assert_has(&project.exits(1, &["check"]).stdout, &["the C's count was changed", "[behind]"]);

    project.script(&[writes(3, &new_port, "done")]);
    project.migrate(3, "later");
    assert_eq!(project.states(), "accepted accepted accepted in-review");
    let [prompt] = &project.prompts("translator")[..] else { panic!("it takes one task") };
    assert_has(
        prompt,
        &["Say what count counts", "`count` at `src/main.rs:19`", "tests/count/one.txt"],
    );
    let diff = project.exits(0, &["diff", "c", "FL3"]).stdout;
    let changed: Vec<_> =
        diff.lines().filter(|it| it.starts_with("+\t") || it.starts_with("-\t")).collect();
    assert_eq!(changed, ["-\tprintf(\"%zu\\n\", words);", "+\tprintf(\"%zu words\\n\", words);"]);
    assert_has(prompt, &changed);
    assert_eq!(behind(&project), ["count changed"]);

    project.exits(0, &["accept", "FL3"]);
    assert!(project.is_done() && project.events("reduced").is_empty());
    project.exits(0, &["check"]);
    project.commit("Follow the C");

    // Whoever pulls that has nothing to do.
    let tasks = original.tasks();
    original.git(&["pull", "--quiet", &project.root.to_string_lossy()]);
    assert!(original.is_done());
    original.migrate(0, "none");
    assert_eq!((original.tasks(), original.git(&["status", "--short"])), (tasks, String::new()));
}

#[test]
fn layout_comments_and_moved_code_cost_no_task_and_no_reduction() {
    let project = finished();
    let before = (project.tasks(), project.events("reduced"));
    let c = project.read(C);
    let say = "static void say(const char *text) {\n    printf(\"%s\\n\", text);\n}\n";
    project.write("src/say.h", &format!("/* Moved here. */\n{}", say.replace(" {", "\n{")));
    let c = c.replace(say, "#include \"say.h\"\n").replace("return 2;", "{ return 2; }");
    project.write(C, &c.replace('\n', "\r\n"));
    assert_eq!(behind(&project), [""; 0]);
    project.exits(0, &["check"]);

    project.exits(0, &["run"]);
    assert!(project.is_done());
    assert_eq!(project.states(), "accepted accepted accepted");
    assert_eq!((project.tasks(), project.events("reduced")), before);
}

#[test]
fn a_change_that_no_given_case_shows_is_found_and_held_against_the_rust() {
    let project = finished_faithfully(|_| {});
    project.replace(C, "text[i - 1] == ' ')", "text[i - 1] == ' ' || text[i - 1] == ',')");
    assert_has(&project.exits(1, &["check"]).stdout, &["5 of 5 cases pass", "[behind]"]);

    project.exits(0, &["run", "--until", "reduce"]);
    let witnesses = items(&project.events("contrasted")[0]["contrast"]["witnesses"]);
    let case = text(&witnesses[0]["case"]);
    assert!(case.starts_with("generated/"), "{case}");
    project.exits(1, &["check", "--case", &case]);
    assert!(!omissions(&project.json(&["status"]), "not-measured").contains("found no input"));
}

#[test]
fn a_branch_that_no_input_takes_is_not_measured_though_its_line_is_run() {
    let project = finished();
    project.replace(
        C,
        "    size_t words = 0;\n",
        "    size_t words = 0;\n    if (*text == 7) return;\n",
    );
    project.migrate(0, "none");
    let not_measured = omissions(&project.json(&["status"]), "not-measured");
    assert_has(&not_measured, &["1 change for which Ferry found no input", "src/words.c:9: count"]);
    let prompt = project.prompts("translator").pop().unwrap();
    assert_has(&prompt, &["Rust without them may pass too:\n`count` at `src/words.c:9`.\n\n"]);
}

#[test]
fn a_change_is_not_shown_by_the_difference_that_another_makes() {
    let project = finished();
    let tasks = project.tasks();
    project.write(MAIN, &add_unit(&project));
    project.replace(C, "count(line + 6);", "count(line + (line[6] == 7 ? 7 : 6));");
    project.migrate(0, "none");
    assert!(project.tasks().len() > tasks.len());

    project.commit("Follow the C");
    for project in [&project, &project.clone_of(&[])] {
        let not_measured = omissions(&project.json(&["status"]), "not-measured");
        assert_has(&not_measured, &["1 change for which Ferry found no input", "c:22: main"]);
    }
}

#[test]
fn a_change_that_another_masks_gets_a_search_of_its_own() {
    let project = finished_faithfully(|_| {});
    project.replace(
        C,
        "    if (strncmp(line, \"count",
        "    putchar('>');\n    if (strncmp(line, \"count",
    );
    project.replace(C, "text[i - 1] == ' ')", "text[i - 1] == ' ' || text[i - 1] == ',')");
    project.exits(0, &["run", "--until", "reduce"]);
    assert!(!omissions(&project.json(&["status"]), "not-measured").contains("found no input"));

    let a_kept_case_fails = || project.exits(1, &["check"]).stdout.contains("generated/");
    project.replace(
        MAIN,
        "    line.push(b'\\n');",
        "    line.insert(0, b'>');\n    line.push(b'\\n');",
    );
    assert!(a_kept_case_fails());
    let after_commas = "text.windows(2).filter(|it| it[0] == b',' && it[1] != b' ').count()";
    project.replace(MAIN, "words.count()", &format!("(words.count() + {after_commas})"));
    assert!(!a_kept_case_fails());
}

#[test]
fn a_fix_for_a_memory_error_that_the_rust_never_had_needs_no_task() {
    let sound = "        flip(line + 5);\n";
    let copying = |size: &str| {
        format!("        char *copy = malloc({size});\n        flip(strcpy(copy, line + 5));\n")
    };
    let project = finished_faithfully(|project| {
        project.replace(C, sound, &copying("8"));
        project.replace(C, "#include <string.h>", "#include <stdlib.h>\n#include <string.h>");
    });
    let tasks = project.tasks();
    project.replace(C, &copying("8"), &copying("sizeof line"));
    assert_eq!(behind(&project), ["main changed"]);

    project.migrate(0, "none");
    assert_eq!((project.tasks(), project.is_done()), (tasks, true));
    assert_has(
        &project.exits(0, &["log"]).stdout,
        &["FL3 settled: it needs no change", "heap-buffer-overflow"],
    );
}

#[test]
fn a_large_change_is_several_levels_and_each_is_held_to_its_own_cases() {
    let project = finished();
    let padding: String = (0..200).map(|step| format!("    steps += {step};\n")).collect();
    for function in ["count", "flip"] {
        let head = format!("static void {function}(const char *text) {{\n");
        let marks = format!("{head}    volatile int steps = 0;\n{padding}    putchar('>');\n");
        project.replace(C, &head, &marks);
    }
    let marked = |port: &str, function: &str| {
        let head = format!("fn {function}(text: &str) {{\n");
        port.replace(&head, &format!("{head}    print!(\">\");\n"))
    };
    let first = marked(&port(2), "count");
    project.script(&[writes(3, &first, "done"), writes(4, &marked(&first, "flip"), "done")]);
    project.migrate(3, "later");
    let levels = items(&project.json(&["status"])["levels"]);
    let row = |at: usize| (text(&levels[at]["name"]), levels[at]["passed"].as_u64());
    assert_eq!(
        [row(3), row(4)],
        [("update: count".into(), Some(4)), ("update: flip".into(), Some(5))]
    );

    // A teammate takes over halfway.
    project.exits(0, &["accept", "FL3"]);
    assert_eq!(behind(&project), ["flip changed"]);
    project.commit("Follow half of the change");
    let mate = project.clone_of(&[writes(4, &marked(&first, "flip"), "done")]);
    assert_eq!(behind(&mate), ["flip changed"]);
    mate.migrate(0, "none");
    assert!(mate.is_done());
    assert_eq!(mate.prompts("translator").len(), 1);
    assert!(!mate.root.join("rust/ferry-baseline/copies").exists());
}

#[test]
fn an_update_follows_further_edits_and_goes_when_the_change_is_taken_back() {
    let project = finished();
    let new_port = add_unit(&project);
    project.script(&[writes(3, &new_port, "done")]);
    project.migrate(3, "later");

    project.replace(C, "%zu words", "%zu Words");
    project.script(&[writes(3, &new_port.replace("{} words", "{} Words"), "done")]);
    project.migrate(3, "later");
    assert_eq!(project.states(), "accepted accepted accepted in-review");
    assert_has(project.prompts("translator").last().unwrap(), &["The C has changed", "%zu Words"]);

    let tasks = project.tasks();
    project.git(&["checkout", C]);
    project.migrate(0, "later");
    assert_eq!(project.states(), "accepted accepted accepted");
    assert_eq!((project.tasks(), project.read(MAIN)), (tasks, port(2)));
}

#[test]
fn a_backport_by_hand_needs_no_task_and_a_rollback_opens_the_ladder_again() {
    let project = finished();
    let tasks = project.tasks();
    let new_port = add_unit(&project);
    project.write(MAIN, &new_port);
    project.exits(1, &["check"]);
    project.migrate(0, "none");
    assert_eq!((project.tasks(), project.is_done()), (tasks, true));

    project.write(MAIN, &port(2));
    project.exits(0, &["rollback", "FL0"]);
    let with_unit = |level| port(level).replace("\"{}\", text.split", "\"{} words\", text.split");
    project.script(&[1, 2].map(|level| writes(level, &with_unit(level), "done")));
    project.migrate(0, "none");
    assert_eq!(
        (project.states(), project.read(MAIN)),
        ("accepted accepted accepted".into(), new_port)
    );
}

#[test]
fn an_old_c_that_no_longer_builds_is_an_omission() {
    let project = finished();
    project.append(C, "int other = 1;\n");
    project.replace("ferry.toml", "cc -o", "cc -Wl,--require-defined=other -o");
    project.migrate(0, "none");
    assert_has(&omissions(&project.json(&["status"]), "not-measured"), &["no longer builds"]);
}

#[test]
fn the_old_c_is_built_with_the_files_that_the_new_one_has_dropped() {
    let project = Project::scripted(&[]);
    project.write("Makefile", "words: src/words.c notes.txt\n\tcc -o words src/words.c\n");
    project.write("notes.txt", "");
    project.replace("ferry.toml", "cc -o words src/words.c", "make");
    project.migrate(0, "none");
    project.git(&["init", "--quiet"]);
    project.commit("Port words");

    add_unit(&project);
    project.replace("Makefile", " notes.txt", "");
    project.remove("notes.txt");
    project.exits(0, &["run", "--until", "reduce"]);
    let contrast = &project.events("contrasted")[0]["contrast"];
    assert_eq!(contrast["witnesses"][0]["case"], "tests/count/one.txt");
}

#[test]
fn a_change_is_not_shown_by_the_difference_that_a_build_flag_makes() {
    let project = Project::scripted(&[]);
    project.write("Makefile", "words: src/words.c\n\tcc -DSTATUS=0 -o words src/words.c\n");
    project.replace(C, "return 0;", "return STATUS;");
    project.replace("ferry.toml", "cc -o words src/words.c", "make");
    project.migrate(0, "none");

    project.replace("Makefile", "STATUS=0", "STATUS=1");
    project.replace(C, "size_t words = 0;", "size_t words = *text == 7;");
    project.exits(0, &["run", "--until", "reduce"]);
    assert_has(&omissions(&project.json(&["status"]), "not-measured"), &["c:9: count"]);
}
