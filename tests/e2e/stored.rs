//! What earlier releases stored. An archive in `stored/` is never made again: a new format adds one.

use std::process::Command;

use crate::project::{MAIN, Project, SAY, assert_has, items, plan, port, text, writes};
use crate::upstream::add_unit;

/// `words` with an archive unpacked in it.
pub(crate) fn stored_project(name: &str) -> Project {
    let project = Project::scripted(&[]);
    let archive = format!("{}/tests/e2e/stored/{name}.tar.gz", env!("CARGO_MANIFEST_DIR"));
    let mut tar = Command::new("tar");
    tar.args(["--no-same-owner", "-xzf", &archive]).current_dir(&project.root);
    assert!(tar.status().expect("tar runs").success());
    project
}

#[test]
fn a_migration_in_format_1_opens_whole_and_goes_on() {
    let project = stored_project("format-1");
    let status = project.json(&["status"]);
    assert_eq!(project.states(), "accepted in-review translating");
    assert_eq!(status["escalations"][0]["subject"]["cases"][0], "tests/flip/abc.txt");
    assert_eq!(status["spend"]["tokens"], 3000);
    assert_eq!(status["undo"], "deciding 1 hunk of FL1");
    let hunks = items(&project.json(&["diff", "rust", "FL1"])["hunks"]);
    assert_eq!([hunks[0]["kept"].as_bool(), hunks[1]["kept"].as_bool()], [Some(true), None]);

    project.exits(0, &["answer", "1", "--reject"]);
    project.migrate(0, "none");
    assert_eq!(project.read("rust/src/main.rs"), port(2));
    assert_eq!(project.prompts("translator").len(), 1);
}

#[test]
fn a_migration_in_format_1_keeps_the_c_of_its_levels() {
    let project = stored_project("format-1");
    let before = project.events("reduced");
    project.exits(0, &["run", "--until", "reduce"]);
    assert_eq!((before.len(), project.events("reduced")), (3, before));
    assert_eq!(project.states(), "accepted in-review translating");
}

/// A port of the top level that agrees with the C on generated cases too.
pub(crate) fn whole_port() -> String {
    let says = r#"let line: Vec<u8> = line.chain(b"\n").copied().collect();"#;
    let features = r#"let mut line: Vec<u8> = line.copied().collect();
    if let Some(text) = line.strip_prefix(b"count ") {
        let words = text.split(|byte| *byte == b' ').filter(|word| !word.is_empty());
        line = words.count().to_string().into_bytes();
    } else if let Some(text) = line.strip_prefix(b"flip ") {
        line = text.iter().rev().copied().collect();
    }
    line.push(b'\n');"#;
    SAY.replace(says, features)
}

/// Two proposals wait, and the translator's task at the top level is open. A gate has kept one
/// generated case, and `ferry fuzz` has kept another and a corpus.
fn in_mid_run() -> Project {
    let project = stored_project("format-1-mid-run");
    project.replace("ferry.toml", "count = 0", "count = 40\nrounds = 1");
    project.script(&[writes(2, &whole_port(), "done")]);
    project
}

#[test]
fn a_run_with_a_task_open_and_proposals_waiting_goes_on_with_no_task_repeated() {
    let project = in_mid_run();
    assert_eq!(project.states(), "in-review in-review translating");
    let tasks = project.tasks();
    let reductions = project.events("reduced");

    project.migrate(0, "none");
    let new_stages: Vec<_> =
        project.tasks()[tasks.len()..].iter().map(|task| text(&task["stage"])).collect();
    assert_eq!(new_stages, ["review"]);
    assert_eq!(project.events("reduced"), reductions);
    assert_eq!(project.read("rust/half-done.note"), "half-done");
    assert!(project.is_done());
    assert_eq!(project.json(&["check"])["passed"], 7);
}

#[test]
fn kept_cases_and_a_corpus_that_were_stored_as_files_no_longer_need_them() {
    let project = in_mid_run();
    project.exits(0, &["run", "--until", "reduce"]);
    project.remove(".ferry/fuzz");

    // This port is wrong on one input of the corpus, which no search would come upon again.
    let wrong = whole_port().replace(
        "text.is_empty()",
        r#"text.is_empty() || text.starts_with(b"flip a\ncount a b c\ncount b c\n")"#,
    );
    project.write_crate("../wrong", &wrong);
    assert_eq!(project.json(&["check", "--rust", "../wrong"])["passed"], 7);
    project.exits(1, &["fuzz", "--rust", "../wrong", "--first", "--seed", "99", "--seconds", "20"]);
}

#[test]
fn a_planners_second_task_goes_on_in_its_folder() {
    let project = stored_project("format-1-planning");
    project.remove("ferry.plan.toml");
    project.append("ferry.toml", "[roles]\nplanner = 'fake'\n");
    let tasks = project.tasks();
    assert_eq!(tasks.len(), 2);

    // The first task wrote the plan and the second the features, so the agent only reports.
    project.exits(0, &["run", "--until", "plan"]);
    assert_eq!(project.tasks(), tasks);
    assert_eq!(project.read("ferry.plan.toml"), plan([0, 1, 2]));
}

#[test]
fn a_finished_migration_is_still_done_and_needs_no_task() {
    let project = stored_project("format-1-done");
    assert!(project.is_done());
    let tasks = project.tasks();
    let reductions = project.events("reduced");

    project.migrate(0, "later");
    assert!(project.is_done());
    assert_eq!(project.tasks(), tasks);
    assert_eq!(project.events("reduced"), reductions);
    assert_eq!(project.read(MAIN), port(2));
}

#[test]
fn a_finished_migration_is_not_done_if_its_c_changed_before_the_upgrade() {
    let project = stored_project("format-1-done");
    project.replace("src/words.c", "%zu", "%zu words");
    assert!(!project.is_done());
}

#[test]
fn a_paused_refinement_asks_no_question_twice() {
    let project = stored_project("format-1-refining");
    project.append("ferry.toml", "[roles]\nrefiner = 'fake'\n[refine]\nqueries = 3\n");
    let tasks = project.tasks();
    assert_eq!(tasks.len(), 3);

    project.exits(0, &["refine", "--rust", "rust", "--review", "none"]);
    assert_eq!(project.tasks(), tasks);
    // The open task's folder held this rewrite, so the agent only had to report.
    assert_has(&project.read(MAIN), &["from_utf8_lossy"]);
}

#[test]
fn a_finished_migration_says_what_its_release_did_not_see_and_check_sees_it() {
    let project = stored_project("format-1-done");
    assert_has(&project.json(&["status"])["omissions"].to_string(), &["an earlier Ferry judged"]);
    let careless =
        port(2).replace("fn main() {", "fn main() {\n    let _ = std::fs::create_dir(\"new\");");
    project.write_crate("../careless", &careless);
    let said = project.exits(1, &["check", "--rust", "../careless"]).stdout;
    assert_has(&said, &["new is a folder, expected absent"]);
    assert!(project.is_done());
}

/// The format of the database at `path`, which SQLite keeps in four bytes of its header.
fn format_of(project: &Project, path: &str) -> u8 {
    std::fs::read(project.root.join(path)).expect("the database is there")[63]
}

/// `FL0` is accepted, one hunk of `FL1` is too, and `FL2` waits for review.
#[test]
fn a_review_in_format_2_goes_on_where_it_was() {
    let project = stored_project("format-2");
    assert_eq!(format_of(&project, ".ferry/journal.db"), 2);
    assert_eq!(project.states(), "accepted in-review in-review");
    assert_eq!(format_of(&project, ".ferry/journal.db"), 4);
    assert_eq!(format_of(&project, ".ferry/repo/journal-copy.db"), 4);
    assert_eq!(project.json(&["status"])["undo"], "deciding 1 hunk of FL1");

    let tasks = project.tasks();
    project.exits(0, &["accept", "FL1"]);
    project.exits(0, &["accept", "FL2"]);
    assert_eq!(project.read(MAIN), port(2));
    assert_eq!(project.tasks(), tasks);
    assert!(project.is_done());

    // That format did not say how a hunk was decided.
    let review = &project.json(&["report"])["review"];
    let hunks = |level: usize, how: &str| review[level][how]["hunks"].as_u64();
    assert!(hunks(0, "not_recorded") > Some(0) && hunks(0, "rest_of_level") == Some(0));
    assert_eq!([hunks(1, "not_recorded"), hunks(1, "rest_of_level")], [Some(1); 2]);
    assert_has(&project.read(".ferry/report.html"), &["did not record how a hunk was decided"]);
}

#[test]
fn a_finished_migration_in_format_3_gets_a_baseline_and_follows_its_c() {
    let project = stored_project("format-3-done");
    assert_eq!(format_of(&project, ".ferry/journal.db"), 3);
    assert!(project.is_done());
    let tasks = project.tasks();
    project.migrate(0, "none");
    assert_eq!(project.tasks(), tasks);
    assert_has(&project.read("rust/ferry-baseline/baseline.json"), &["src/words.c"]);

    let new_port = add_unit(&project);
    project.script(&[writes(3, &new_port, "done")]);
    project.migrate(0, "none");
    assert_eq!((project.read(MAIN), project.is_done()), (new_port, true));
}

/// A clone of a finished port with a kept case.
#[test]
fn a_baseline_in_format_1_is_taken_over() {
    let project = stored_project("baseline-1");
    assert!(project.is_done());
    assert_eq!(project.json(&["check"])["passed"], 6);
    project.exits(0, &["run"]);
    assert!(project.is_done() && project.tasks().is_empty());
}
