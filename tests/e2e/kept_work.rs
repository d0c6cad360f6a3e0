//! Taking things back loses no work, whether an agent's or a person's.

use serde_json::json;

use crate::project::{
    MAIN, Project, assert_has, items, leaves_half_done, once, plan, port, text, writes,
};

const REWORK: &str = "/// Reworked.";

/// The port of a level from FL1 up, with a comment that tells it from the first attempt.
fn reworked(level: usize) -> String {
    port(level).replace("fn count(", &format!("{REWORK}\nfn count("))
}

/// The `main.rs` that a level has now.
#[track_caller]
fn rust_of(project: &Project, level: &str) -> String {
    project.remove("../exported");
    project.exits(0, &["export", "rust", level, "../exported"]);
    project.read("../exported/src/main.rs")
}

#[test]
fn undoing_a_hunk_decision_keeps_the_translators_later_rework() {
    let project = Project::queued();
    project.exits(0, &["accept", "FL0"]);
    let function = project.hunk_with("FL1", "fn count");
    let call = project.hunk_with("FL1", "strip_prefix");
    project.exits(0, &["reject", "FL1", "--hunk", &function, "-m", "Explain it."]);
    project.exits(0, &["accept", "FL1", "--hunk", &call]);
    project.script(&[writes(1, &reworked(1), "done")]);
    project.migrate(3, "later");
    let tasks = project.tasks();

    project.exits(0, &["undo"]);
    assert_eq!(rust_of(&project, "FL1"), reworked(1));
    let hunks = items(&project.json(&["diff", "rust", "FL1"])["hunks"]);
    let undecided = hunks.iter().filter(|hunk| hunk["kept"].is_null());
    assert_eq!(undecided.count(), 2, "{hunks:#?}");
    project.migrate(0, "none");
    assert_eq!(project.read(MAIN), reworked(2));
    assert_eq!(project.tasks(), tasks);
}

#[test]
fn undoing_an_answer_keeps_the_work_that_followed_it() {
    let gives_up = once(writes(1, &port(0), "infeasible"));
    let project = Project::scripted(&[gives_up, writes(1, &reworked(1), "done")]);
    let run = ["run", "--agent", "fake", "--review", "later", "--until", "FL1"];
    project.exits(3, &run);
    project.exits(0, &["answer", "1", "--reject", "-m", "Split at spaces."]);
    project.run_in(&project.root, &run);
    assert_eq!(project.states(), "in-review in-review reduced");

    project.exits(0, &["undo"]);
    assert_eq!(rust_of(&project, "FL1"), reworked(1));
}

#[test]
fn undoing_an_acceptance_keeps_the_work_that_followed_it() {
    let project = Project::queued();
    project.exits(0, &["accept", "FL0"]);
    // Without this hunk the level fails, so the translator mends it after it is accepted.
    project.exits(0, &["reject", "FL1", "--hunk", &project.hunk_with("FL1", "strip_prefix")]);
    project.exits(1, &["accept", "FL1"]);
    project.script(&[writes(1, &reworked(1), "done")]);
    project.migrate(3, "later");

    project.exits(0, &["undo"]);
    assert_eq!(project.read(MAIN), port(0));
    assert_eq!(rust_of(&project, "FL1"), reworked(1));
    assert_eq!(rust_of(&project, "FL2"), reworked(2));
}

#[test]
fn undoing_a_rejection_brings_the_earlier_rust_back_and_the_rework_stays_on_a_branch() {
    let project = Project::queued();
    project.exits(0, &["reject", "FL2", "-m", "Explain it."]);
    project.script(&[writes(2, &reworked(2), "done")]);
    project.migrate(3, "later");

    project.exits(0, &["undo"]);
    project.migrate(0, "none");
    project.exits(0, &["gc"]);
    assert_eq!(project.read(MAIN), port(2));
    assert_has(&project.in_history(), &[REWORK]);
}

#[test]
fn undoing_a_rollback_brings_the_earlier_rust_back_and_unfinished_work_stays_on_a_branch() {
    let project = Project::scripted(&[]);
    project.migrate(0, "none");
    project.exits(0, &["rollback", "FL0"]);
    project.script(&[writes(1, &reworked(1), "done"), leaves_half_done("translate", "half-done")]);
    project.kill_once_written(&["run", "--review", "later"], "half-done");

    project.exits(0, &["undo"]);
    assert_eq!(project.read(MAIN), port(2));
    project.migrate(0, "none");
    project.exits(0, &["gc"]);
    assert_has(&project.in_history(), &[REWORK, "half-done"]);
}

#[test]
fn a_rollback_takes_out_only_what_the_proposals_brought() {
    let project = Project::queued();
    project.exits(0, &["accept", "FL0"]);
    let signed = |level| format!("// Copyright me.\n{}", port(level));
    project.write(MAIN, &signed(0));
    project.write("rust/NOTES.md", "Before FL1.\n");
    project.exits(0, &["accept", "FL1"]);
    project.write("rust/TODO.md", "After FL1.\n");

    project.exits(0, &["rollback", "FL0"]);
    assert_eq!(project.read(MAIN), signed(0));
    assert_eq!(project.read("rust/NOTES.md"), "Before FL1.\n");
    assert_eq!(project.read("rust/TODO.md"), "After FL1.\n");
}

#[test]
fn a_rollback_refuses_to_take_out_code_that_a_person_edited_before_a_later_acceptance() {
    let project = Project::queued();
    project.exits(0, &["accept", "FL0"]);
    project.exits(0, &["accept", "FL1"]);
    project.replace(MAIN, "        return count(text);", "        return count(text); // Mine.");
    project.migrate(0, "none");
    let edited = project.read(MAIN);
    assert_has(&edited, &["// Mine.", "fn flip"]);

    project.exits(1, &["rollback", "FL0"]);
    assert_eq!(project.read(MAIN), edited);
}

#[test]
fn the_folder_of_a_task_that_a_rollback_ended_stays_on_a_branch() {
    let mut hangs = leaves_half_done("translate", "half-done");
    hangs["level"] = "FL1".into();
    let project = Project::scripted(&[hangs]);
    project.kill_once_written(&["run", "--agent", "fake", "--review", "none"], "half-done");

    project.exits(0, &["rollback", "FL0"]);
    project.script(&[]);
    project.exits(0, &["run", "--review", "none", "--until", "FL1"]);
    assert_eq!(project.read(MAIN), port(1));
    assert!(!project.in_folder("rust").contains("half-done"));
    assert_has(&project.in_history(), &["half-done"]);
}

#[test]
fn the_folder_of_a_planner_whose_plan_a_person_wrote_meanwhile_stays_on_a_branch() {
    let project = Project::scripted(&[leaves_half_done("plan", "half-done")]);
    project.append("ferry.toml", "[roles]\nplanner = 'fake'\n");
    project.remove("ferry.plan.toml");
    project.kill_once_written(&["run", "--until", "plan"], "half-done");

    project.write("ferry.plan.toml", &plan([0, 1, 2]));
    project.exits(0, &["run", "--agent", "fake", "--review", "none", "--until", "FL0"]);
    project.exits(0, &["gc"]);
    assert_has(&(project.in_history() + &project.in_workdirs()), &["half-done"]);
}

#[test]
fn a_crate_that_a_refinement_replaces_stays_on_a_branch() {
    let project = Project::new();
    project.write_crate("rust", "// My own start.\nfn main() {}\n");
    project.write_crate("../other", &port(2));
    project.exits(3, &["refine", "--rust", "../other", "--agent", "none"]);
    project.exits(0, &["accept", "refine"]);
    assert_has(&project.read(MAIN), &["fn flip"]);
    assert_has(&project.in_history(), &["My own start."]);
}

#[test]
fn a_reordered_plan_accepts_nothing_and_repeats_no_task() {
    let project = Project::queued();
    project.exits(0, &["accept", "FL0"]);
    project.exits(0, &["accept", "FL1"]);
    project.write("ferry.plan.toml", &plan([0, 2, 1]));

    project.migrate(3, "later");
    let status = project.json(&["status"]);
    let flip = &status["levels"][1];
    assert_eq!([&flip["id"], &flip["state"]], [&json!("FL2"), &json!("in-review")]);
    assert_eq!(status["done"], false);
    assert_eq!(project.read(MAIN), port(1));

    project.migrate(0, "none");
    assert!(project.is_done());
    assert_eq!(project.read(MAIN), port(2));
    let translated = project.tasks().into_iter().filter(|task| task["stage"] == "translate");
    let levels: Vec<_> = translated.map(|task| text(&task["level"])).collect();
    assert_eq!(levels, ["FL0", "FL1", "FL2"]);
}

/// A finished port whose top level is to be reworked, since a new case fails.
fn finished_and_then_failing() -> Project {
    let project = Project::scripted(&[]);
    project.migrate(0, "none");
    project.write("tests/flip/tab.txt", "count a\tb\n");
    project
}

#[test]
fn a_run_starts_from_a_persons_own_fix() {
    let project = finished_and_then_failing();
    let tasks = project.tasks().len();
    project.replace(MAIN, "split_whitespace()", "split(' ').filter(|word| !word.is_empty())");
    project.migrate(0, "none");
    assert_eq!(project.tasks().len(), tasks);
}

#[test]
fn a_rework_that_collides_with_a_persons_edits_is_merged_with_them() {
    let project = finished_and_then_failing();
    let mended =
        port(2).replace("split_whitespace()", "split(' ').filter(|word| !word.is_empty())");
    project.script(&[writes(2, &mended.replace("//! Does", "//! Theirs. Does"), "done")]);
    project.migrate(3, "each");
    project.replace(MAIN, "//! Does", "//! Mine. Does");
    project.exits(1, &["accept", "FL2"]);

    project.script(&[json!({ "stage": "translate", "acts": [{ "report": "blocked" }] })]);
    project.migrate(3, "each");
    assert_has(&project.prompts("translator").concat(), &["Resolve the conflict"]);
    assert_has(
        &project.in_workdirs(),
        &["Mine. Does", "Theirs. Does", "split(' ').filter(|word| !word.is_empty())"],
    );
}

#[test]
fn reordering_after_an_undo_keeps_a_persons_edit() {
    let project = Project::queued();
    project.exits(0, &["accept", "FL0"]);
    project.write(MAIN, &format!("// Mine.\n{}", project.read(MAIN)));
    project.exits(0, &["accept", "FL1"]);
    project.exits(0, &["undo"]);
    project.write("ferry.plan.toml", &plan([0, 2, 1]));
    project.migrate(0, "none");
    assert_has(&project.read(MAIN), &["// Mine."]);
}
