//! What a clone of the project knows without the journal.

use serde_json::json;

use crate::project::{MAIN, Project, assert_has, items, omissions, once, port, text, writes};
use crate::stored::whole_port;
use crate::upstream::{C, add_unit, finished};

const SUMMARY: &str = "rust/ferry-baseline/baseline.json";

#[test]
fn a_clone_has_the_kept_cases_the_waivers_and_the_rules_and_changes_no_file() {
    let gives_up =
        json!({ "stage": "translate", "level": "FL2", "acts": [{ "report": "infeasible" }] });
    let no_flip = whole_port().replace("text.iter().rev()", "text.iter()");
    let project = Project::scripted(&[once(gives_up), writes(2, &no_flip, "done")]);
    project.migrate(3, "none");
    project.exits(0, &["answer", "1", "--accept", "--always", "-m", "Nobody flips."]);
    project.migrate(0, "none");
    project.write_crate("../wrong", &port(2));
    project.exits(1, &["fuzz", "--first", "--seconds", "300", "--rust", "../wrong"]);
    project.write(MAIN, &no_flip);
    project.migrate(0, "none");
    project.git(&["init", "--quiet"]);
    project.commit("Port words");
    assert_eq!(
        project.git(&["grep", "--count", "static void flip", "rust/ferry-baseline", C]),
        "src/words.c:1\n"
    );

    let mate = project.clone_of(&[]);
    let status = mate.json(&["status"]);
    assert_eq!(
        (&status["done"], &status["waivers"]),
        (&json!(true), &project.json(&["status"])["waivers"])
    );
    assert_has(&omissions(&status, "waived"), &["tests/flip/abc.txt"]);
    assert_eq!(mate.json(&["check"])["passed"], project.json(&["check"])["passed"]);
    assert_eq!(mate.json(&["check"])["passed"], 5);
    mate.exits(0, &["report", "--coverage"]);
    assert_has(&mate.read(".ferry/report.html"), &["FL2"]);
    mate.exits(0, &["run"]);
    assert!(mate.is_done() && mate.tasks().is_empty());
    assert_eq!(mate.git(&["status", "--short"]), "");
    mate.exits(
        1,
        &[
            "fuzz",
            "--first",
            "--seconds",
            "300",
            "--rust",
            &project.outside("wrong").to_string_lossy(),
        ],
    );
    assert_has(&mate.exits(1, &["rollback", "FL1"]).stderr, &["came with the baseline"]);

    mate.replace(C, "%zu\\n", "%zu words\\n");
    let with_unit =
        no_flip.replace("words.count().to_string()", "format!(\"{} words\", words.count())");
    mate.script(&[writes(3, &with_unit, "done")]);
    mate.migrate(0, "none");
    assert_has(&mate.prompts("translator")[0], &["Nobody flips."]);
}

#[test]
fn a_migration_that_is_under_way_goes_back_and_forth_between_teammates() {
    let project = Project::queued();
    project.exits(0, &["accept", "FL0"]);
    project.git(&["init", "--quiet"]);
    project.commit("Port the first level");

    let mate = project.clone_of(&[]);
    assert_eq!(mate.states(), "accepted planned planned");
    mate.exits(0, &["run", "--agent", "fake", "--review", "none", "--until", "FL1"]);
    let levels: Vec<_> = mate.tasks().iter().map(|task| text(&task["level"])).collect();
    assert_eq!(levels, ["FL1", "FL1"]);
    mate.commit("Port the second level");

    // The first proposal for FL1 is dropped only by a run, and that for FL2 is kept.
    let tasks = project.tasks();
    project.git(&["pull", "--quiet", &mate.root.to_string_lossy()]);
    assert_has(&project.exits(0, &["status"]).stderr, &["still under way here"]);
    assert_eq!(project.states(), "accepted in-review in-review");
    project.migrate(0, "none");
    assert_eq!((project.tasks(), project.read(MAIN)), (tasks, port(2)));
}

#[test]
fn each_branch_is_done_by_its_own_baseline() {
    let project = finished();
    project.git(&["checkout", "--quiet", "-b", "unit"]);
    let new_port = add_unit(&project);
    project.script(&[writes(3, &new_port, "done")]);
    project.migrate(0, "none");
    project.commit("Add a unit");

    for levels in [3, 4, 3] {
        project.git(&["checkout", "--quiet", "-"]);
        let status = project.json(&["status"]);
        assert_eq!((items(&status["levels"]).len(), &status["done"]), (levels, &json!(true)));
    }
}

#[test]
fn a_clone_is_not_done_if_its_files_are_not_those_that_were_judged() {
    let project = finished();
    let edits =
        [(MAIN, "rev()", "rev().skip(1)"), ("tests/say/day.txt", "d", "D"), (C, "%zu", "%4zu")];
    for (path, old, new) in edits {
        let mate = project.clone_of(&[]);
        mate.replace(path, old, new);
        assert!(!mate.is_done(), "{path}");
    }
    let mate = project.clone_of(&[]);
    mate.write("README.md", "# words\n");
    assert!(mate.is_done());
    mate.write("tests/say/new.txt", "a new case\n");
    assert!(!mate.is_done());
    mate.exits(0, &["run"]);
    assert_eq!(mate.json(&["status"])["levels"][2]["passed"], 6);
}

#[test]
fn a_baseline_that_cannot_be_used_fails_a_check_with_a_hint_and_is_left_alone() {
    let project = finished();
    let summary = project.read(SUMMARY);
    let unfit = [
        (format!("<<<<<<< HEAD\n{summary}"), "take either side"),
        (summary.replace("\"format\": 1", "\"format\": 99"), "later Ferry"),
        (summary.replace("\"src/words.c\"", "\"../words.c\""), "inside the project"),
        (summary.replace("\"accepted\": true", "\"accepted\": false"), "no ladder"),
    ];
    let mate = project.clone_of(&[]);
    for (text, hint) in unfit {
        mate.write(SUMMARY, &text);
        assert_has(&mate.exits(0, &["status"]).stderr, &[hint]);
        assert_has(&mate.exits(2, &["check"]).stderr, &[hint]);
        mate.migrate(2, "none");
        assert_eq!(mate.read(SUMMARY), text);
    }
    mate.write(SUMMARY, &format!("\u{FEFF}{}", summary.replace('\n', "\r\n")));
    assert!(mate.is_done());

    add_unit(&project);
    project.commit("Add a unit");
    let shallow = Project::empty();
    let url = format!("file://{}", project.root.display());
    shallow.git(&["clone", "--quiet", "--depth=1", &url, "."]);
    assert_has(&shallow.exits(2, &["check"]).stderr, &["src/words.c changed", "--unshallow"]);
    shallow.git(&["fetch", "--quiet", "--unshallow"]);
    assert_has(&shallow.exits(1, &["check"]).stdout, &["[behind]"]);
}
