//! The demo, as a new user first runs it.

use std::process::Command;

use serde_json::json;

use crate::project::{Project, assert_has};

#[test]
fn the_demo_ends_with_a_safe_crate_that_stands_alone() {
    let project = Project::empty();
    let said = project.exits(0, &["demo", "."]).stderr;
    assert_has(
        &said,
        &["This is a replay", "fails the generated gate", "escalation 1", "--agent claude"],
    );
    assert!(!project.exits(0, &["log", "--json"]).stdout.contains("left the recording"), "{said}");

    let checked = project.json(&["check"]);
    assert_eq!((&project.json(&["status"])["done"], &checked["failed"]), (&json!(true), &json!(0)));
    assert_eq!(checked["waived"].as_array().unwrap().len(), 3);
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["run", "--quiet", "--offline", "--", "../tests/print/hello.sk"])
        .current_dir(project.root.join("rust"));
    assert_eq!(
        cargo.env("CARGO_TARGET_DIR", project.outside("target")).output().unwrap().stdout,
        b"Hello, world!\n"
    );
}
