//! The demo, as a new user first runs it.

use serde_json::json;

use crate::project::{Project, assert_has, items, text};
use crate::result::cargo_test;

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

    let (passes, said) = cargo_test(&project);
    assert!(passes, "{said}");
    assert_has(&said, &[&format!("{0} of {0} cases pass", checked["passed"])]);
    assert_has(&project.read("rust/tests/ferry/cases.pack"), &["\ngenerated/"]);
    let record = project.read("rust/tests/ferry/README.md");
    items(&checked["waived"]).iter().for_each(|case| assert_has(&record, &[&text(case)]));
}
