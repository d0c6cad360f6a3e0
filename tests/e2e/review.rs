//! A person's review, and their own edits.

use crate::project::{MAIN, Project, assert_has, port, text, writes};

#[test]
fn a_comment_on_a_hunk_reaches_the_translator_and_later_levels_follow() {
    let project = Project::queued();
    assert_has(&project.exits(1, &["accept", "FL1"]).stderr, &["FL1 stands on FL0"]);
    project.exits(0, &["accept", "FL0"]);
    let seen = text(&project.json(&["diff", "rust", "FL1"])["proposal"]);
    project.exits(
        0,
        &[
            "reject",
            "FL1",
            "--hunk",
            &project.hunk_with("FL1", "fn count"),
            "-m",
            "Say `why` $(here).",
        ],
    );

    let explain = |main: String| main.replace("fn count(", "/// As the C does.\nfn count(");
    project.script(&[writes(1, &explain(port(1)), "done")]);
    project.migrate(3, "later");
    assert_has(
        &project.prompts("translator")[3],
        &["at `src/main.rs:15`: Say `why` $(here).", "fn count("],
    );
    assert_has(
        &project.exits(1, &["accept", "FL1", "--proposal", &seen]).stderr,
        &["has changed since you saw it"],
    );
    project.exits(0, &["accept", "FL1"]);
    project.exits(0, &["accept", "FL2"]);
    assert_eq!(
        (project.read(MAIN), &project.json(&["status"])["done"]),
        (explain(port(2)), &true.into())
    );
}

#[test]
fn a_partly_accepted_level_is_judged_again_and_every_decision_can_be_undone() {
    let project = Project::queued();
    project.exits(0, &["accept", "FL0"]);
    project.exits(0, &["reject", "FL1", "--hunk", &project.hunk_with("FL1", "strip_prefix")]);
    assert_has(
        &project.exits(1, &["accept", "FL1"]).stdout,
        &["with your changes, and passes 2 of 4 cases"],
    );
    assert_eq!(project.states(), "accepted translating in-review");

    assert_has(&project.exits(0, &["undo"]).stdout, &["undid accepting FL1"]);
    assert_has(&project.exits(0, &["undo"]).stdout, &["undid deciding 1 hunk of FL1"]);
    assert_eq!(project.read(MAIN), port(0));
    project.migrate(0, "none");

    project.exits(0, &["rollback", "FL0"]);
    assert_eq!(
        (project.states().as_str(), project.read(MAIN)),
        ("accepted reduced reduced", port(0))
    );
    project.exits(0, &["undo"]);
    assert_eq!(
        (project.states().as_str(), project.read(MAIN)),
        ("accepted accepted accepted", port(2))
    );
}

#[test]
fn a_persons_own_edits_are_merged_and_never_overwritten() {
    let project = Project::queued();
    project.exits(0, &["accept", "FL0"]);
    let retitle = |main: String| main.replace("//! Does", "//! Mine. Does");
    project.write(MAIN, &retitle(port(0)));
    assert_has(&project.exits(0, &["accept", "FL1"]).stdout, &["with your changes, and passes"]);
    assert_eq!(project.read(MAIN), retitle(port(1)));

    let colliding = format!("{}// The end.\n", retitle(port(1)));
    project.write(MAIN, &colliding);
    assert_has(&project.exits(1, &["accept", "FL2"]).stdout, &["collides with your edits"]);
    assert_eq!(project.read(MAIN), colliding);

    let merged = format!("{}// The end.\n", retitle(port(2)));
    project.script(&[writes(2, &merged, "done")]);
    project.migrate(0, "none");
    assert_has(&project.prompts("translator")[3], &["at `src/main.rs:", "Resolve the conflict"]);
    assert_eq!(project.read(MAIN), merged);

    project.replace(MAIN, "rev()", "rev().skip(1)");
    assert_eq!(project.json(&["status"])["done"], false);
    assert_has(
        &project.exits(1, &["rollback", "FL1"]).stderr,
        &["would lose your own edits to rust/src/main.rs"],
    );
}
