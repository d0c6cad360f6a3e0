//! What earlier releases stored. An archive in `stored/` is never made again: a new format adds one.

use std::process::Command;

use crate::project::{Project, items, port};

fn stored_project() -> Project {
    let project = Project::scripted(&[]);
    let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/stored/format-1.tar.gz");
    let mut tar = Command::new("tar");
    tar.args(["--no-same-owner", "-xzf", archive]).current_dir(&project.root);
    assert!(tar.status().expect("tar runs").success());
    project
}

#[test]
fn a_migration_in_format_1_opens_whole_and_goes_on() {
    let project = stored_project();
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
    let project = stored_project();
    let before = project.events("reduced");
    project.exits(0, &["run", "--until", "reduce"]);
    assert_eq!((before.len(), project.events("reduced")), (3, before));
    assert_eq!(project.states(), "accepted in-review translating");
}
