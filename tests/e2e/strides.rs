//! Several levels in one task, and decisions on a level inside them.

use serde_json::Value;

use crate::project::{MAIN, Project, assert_has, items, port, text, writes};

fn in_strides(rules: &[Value]) -> Project {
    let project = Project::scripted(rules);
    project.append("ferry.toml", "[run]\nstride = \"auto\"\npatience = 2\n");
    project
}

/// The items of the proposal's hunks that have this decision, each after its level.
fn hunks(project: &Project, kept: Option<bool>) -> Vec<String> {
    let hunks = items(&project.json(&["diff", "rust", "FL2", "--hunks"])["hunks"]);
    let chosen = hunks.iter().filter(|it| it["kept"].as_bool() == kept && it["item"].is_string());
    chosen.map(|it| format!("{} {}", text(&it["group"]), text(&it["item"]))).collect()
}

#[test]
fn one_task_ports_three_levels_and_a_person_decides_them_one_by_one() {
    let project = in_strides(&[]);
    project.migrate(3, "later");
    assert_eq!(project.states(), "in-review in-review in-review");
    let [prompt] = &project.prompts("translator")[..] else { panic!("expected one task") };
    assert_has(prompt, &["- FL0, say\n- FL1, count\n- FL2, flip\n"]);
    assert_has(&project.exits(0, &["summary", "FL1"]).stdout, &["FL1 count: 1 hunk"]);
    let diff = project.exits(0, &["diff", "rust", "FL1"]).stdout;
    assert!(diff.contains("+fn count(") && !diff.contains("+fn flip("), "{diff}");

    let noted = project.exits(0, &["accept", "FL1"]).stdout;
    assert_has(&noted, &["1 hunk of the stride FL0 to FL2 still to decide"]);
    assert_eq!(hunks(&project, Some(true)), ["FL0 fn main", "FL0 fn say", "FL1 fn count"]);
    assert_eq!(hunks(&project, None), ["FL2 fn flip"]);
    assert!(!project.root.join("rust").exists());

    project.exits(0, &["reject", "FL1", "-m", "Mind tabs."]);
    project.migrate(3, "later");
    assert_has(&project.prompts("translator")[1], &["About FL1 (count): Mind tabs."]);
    project.exits(0, &["accept", "FL2"]);
    assert!(project.is_done());

    assert_has(&project.exits(0, &["rollback", "FL1"]).stdout, &["trims its Rust to FL1"]);
    assert_eq!(project.states(), "translating translating reduced");
    project.exits(0, &["undo"]);
    assert!(project.is_done());
    project.exits(0, &["rollback", "FL1"]);
    project.exits(0, &["run", "--agent", "fake", "--review", "none", "--until", "FL1"]);
    assert_has(&project.prompts("translator")[2], &["rolled the port back to FL1"]);
    assert_eq!(project.read(MAIN), port(1));
    project.exits(0, &["export", "history", "history"]);
    assert_eq!(project.git(&["-C", "history", "log", "--format=%s"]), "FL0 to FL1: say, count\n");
}

#[test]
fn a_stalled_stride_is_halved_and_rust_that_is_ahead_of_its_level_is_put_to_use() {
    // Nothing calls `flip`, which is a warning at the top level alone.
    let unused = format!("{}\nfn flip() {{}}\n", port(1));
    let project = in_strides(&[writes(2, &unused, "more-work")]);
    project.migrate(3, "each");
    assert_eq!(project.broken_rules().iter().filter(|rule| *rule == "warning").count(), 1);
    assert_eq!(project.states(), "in-review reduced reduced");

    let tasks = project.tasks();
    project.exits(0, &["run", "--agent", "fake", "--review", "none", "--until", "FL1"]);
    assert_eq!(project.states(), "accepted accepted reduced");
    assert_eq!((project.read(MAIN), project.tasks()), (unused, tasks));
}
