//! The gate of speed. The slow port never ends on the bench, so no figure rests on the machine.

use serde_json::Value;

use crate::project::{Project, assert_has, once, port, writes};

const FIRST_LEVEL: [&str; 7] = ["run", "--agent", "fake", "--review", "none", "--until", "FL0"];

fn slow() -> Value {
    let hang = "    while line == \"long\" {\n        std::thread::park();\n    }\n    say(line);";
    writes(0, &port(0).replace("    say(line);", hang), "done")
}

fn benched(rules: &[Value], speed: &str) -> Project {
    let project = Project::scripted(rules);
    project.write("long.bench", "long\n");
    let bench = "files = '*.bench'\nrun = 'sleep 0.05; {bin} {file}'\ntimeout = '2s'";
    project.append("ferry.toml", &format!("[[bench]]\n{bench}\n[speed]\nwarn = 3.0\n{speed}\n"));
    project
}

#[test]
fn a_slow_level_gets_one_round_and_a_warning() {
    let project = benched(&[slow()], "");
    let output = project.exits(0, &FIRST_LEVEL);
    assert_has(&output.stderr, &["FL0 takes", "set `limit` under [speed]"]);
    let prompts = project.prompts("translator");
    assert_eq!(prompts.len(), 2);
    assert_has(&prompts[1], &["correct but slow", "long.bench"]);
}

#[test]
fn a_level_past_the_limit_fails_until_it_is_fast() {
    let project = benched(&[once(slow())], "limit = 3.0");
    project.exits(0, &FIRST_LEVEL);
    assert!(project.broken_rules().contains(&"speed".to_owned()));
    assert_eq!(project.read("rust/src/main.rs"), port(0));
}
