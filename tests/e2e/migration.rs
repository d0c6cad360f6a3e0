//! Whole migrations, and what can be read from them.

use std::path::Path;

use serde_json::json;

use crate::project::{Project, assert_has, items, once, port, text, writes};

#[test]
fn an_acp_agent_takes_a_program_through_every_stage() {
    let design = json!({ "stage": "design", "acts": [{ "write": { "DESIGN.md": "One file." } }, { "report": "done" }] });
    let explore = json!({ "stage": "translate", "level": "FL1", "acts": [
        { "run": "ferry check" },
        { "run": "echo flip xyz >target-input && ferry try -- target-input; rm target-input" },
        { "write": { "src/main.rs": port(1) } },
        { "usage": { "input": 900, "output": 100 } },
        { "say": "STATUS: done" },
    ] });
    let remark = json!({ "stage": "review", "level": "FL2", "acts": [{ "report": "done", "message": "src/main.rs:1: sign it" }] });
    let tidied = format!("{}// Tidied.\n", port(2));
    let cleanup = json!({ "stage": "cleanup", "acts": [{ "write": { "src/main.rs": tidied } }, { "report": "done" }] });
    let project = Project::scripted(&[design, explore, once(remark), cleanup]);
    project.migrate(0, "none");

    let stages: Vec<_> =
        project.events("task-opened").iter().map(|it| text(&it["task"]["stage"])).collect();
    assert_eq!(
        stages.join(" "),
        "design translate review translate review translate review cleanup"
    );
    assert_eq!(
        (project.read("rust/src/main.rs"), project.read("rust/DESIGN.md")),
        (tidied, "One file.".into())
    );
    assert_has(
        &project.prompts("translator")[1],
        &["+static void count(", "tests/count/one.txt", "-1\n", "ferry check"],
    );
    assert_has(
        &project.exits(0, &["log", "--task", "4"]).stdout,
        &["FAILED: 2 of 4 cases pass", "zyx", "They differ"],
    );

    let status = project.json(&["status"]);
    assert_eq!(
        (&status["done"], &status["running"], &status["spend"]["tokens"]),
        (&json!(true), &json!(false), &json!(1000))
    );
    let cases: Vec<_> =
        items(&status["levels"]).iter().map(|level| level["cases"].clone()).collect();
    assert_eq!(cases, [2, 4, 5]);
    let mut checked = project.json(&["check"]);
    checked.as_object_mut().unwrap().remove("omissions");
    assert_eq!(
        checked,
        json!({ "passed": 5, "failed": 0, "findings": [], "waived": [], "set_aside": [] })
    );
    assert_has(
        &project.exits(0, &["diff", "rust", "FL1"]).stdout,
        &["+++ b/src/main.rs", "+fn count("],
    );

    project.exits(0, &["export", "rust", "FL1", "../one"]);
    project.exits(0, &["check", "--rust", "../one", "--level", "FL1"]);
    assert_has(
        &project.exits(1, &["check", "--rust", "../one"]).stdout,
        &["tests/flip/abc.txt", "4 of 5"],
    );
}

#[test]
fn with_no_agent_the_levels_are_made_and_each_builds_alone() {
    let project = Project::new();
    std::fs::remove_file(project.root.join("ferry.plan.toml")).unwrap();
    assert_has(
        &project.exits(2, &["run"]).stderr,
        &["no agent is named", "hint: run `ferry run --agent"],
    );
    assert!(project.states().split(' ').all(|state| state == "reduced"));
    let record = project.json(&["record"]);
    assert_eq!([&record["cases"], &record["flaky"], &record["weak"]], [5, 0, 0]);

    for level in items(&project.json(&["status"])["levels"]) {
        let (id, dir) = (text(&level["id"]), project.outside(&text(&level["id"])));
        project.exits(0, &["export", "c", &id, dir.to_str().unwrap()]);
        assert_eq!(project.json(&["-C", dir.to_str().unwrap(), "record"])["cases"], level["cases"]);
    }
    let reductions = project.events("reduced").len();
    project.exits(0, &["run", "--until", "reduce"]);
    assert_eq!(project.events("reduced").len(), reductions);
}

#[test]
fn anyone_can_do_the_tasks_of_a_detached_run() {
    let project = Project::new();
    project.append("ferry.toml", "[roles]\ntranslator = 'external'\n");
    project.exits(1, &["task", "next"]);
    project.exits(0, &["run", "--detach", "--review", "none"]);
    assert_has(&project.exits(2, &["run"]).stderr, &["already going on", "`ferry stop`"]);

    for level in 0..3 {
        let task = project.json(&["task", "next", "--wait", "600"]);
        assert_eq!(
            (&task["role"], &task["level"]),
            (&json!("translator"), &json!(format!("FL{level}")))
        );
        let dir = text(&task["dir"]);
        std::fs::write(Path::new(&dir).join("src/main.rs"), port(level)).unwrap();
        assert_has(&project.run_in(Path::new(&dir), &["check"]).stdout, &["ok: "]);
        if level == 1 {
            project.exits(0, &["stop"]);
        }
        project.exits(0, &["task", "done", &task["id"].to_string(), "--status", "done"]);
        project.exits(1, &["task", "done", &task["id"].to_string(), "--status", "done"]);
        if level == 1 {
            project.exits(0, &["run", "--detach", "--review", "none"]);
        }
    }
    assert_has(
        &project.exits(1, &["task", "next", "--wait", "600"]).stdout,
        &["the migration is done"],
    );
    assert_eq!(project.read("rust/src/main.rs"), port(2));
}

#[test]
fn a_change_to_the_c_redoes_only_the_level_that_holds_it() {
    let project = Project::scripted(&[]);
    project.migrate(3, "later");
    project.replace("src/words.c", "printf(\"%zu\\n\", words)", "printf(\"%zu words\\n\", words)");
    let ported = port(1).replace("\"{}\"", "\"{} words\"");
    project.script(&[crate::project::writes(1, &ported, "done")]);

    assert_has(&project.migrate(0, "none").stderr, &["FL1 is to be reworked: The C has changed"]);
    let prompts = project.prompts("translator");
    assert_eq!(prompts.len(), 4);
    assert_has(&prompts[3], &["FL1", "+    printf(\"%zu words"]);
    assert_eq!(project.read("rust/src/main.rs"), port(2).replace("\"{}\"", "\"{} words\""));
}

#[test]
fn a_second_review_is_shown_what_changed_since_the_first() {
    let refusal = json!({ "stage": "review", "acts": [{ "report": "more-work", "message": "src/main.rs:1: sign it" }] });
    let signed = format!("{}// Signed.\n", port(0));
    let rules = [once(refusal), once(writes(0, &port(0), "done")), writes(0, &signed, "done")];
    let project = Project::scripted(&rules);
    project.exits(0, &["run", "--agent", "fake", "--review", "none", "--until", "FL0"]);

    let prompts = project.prompts("reviewer");
    assert!(!prompts[0].contains("since the last review"), "{}", prompts[0]);
    let (_, section) = prompts[1].split_once("since the last review").unwrap();
    let (diff, _) = section.split_once("## What the level adds").unwrap();
    let added: Vec<_> = diff.lines().filter(|line| line.starts_with('+')).collect();
    assert_eq!(added, ["+++ b/src/main.rs", "+// Signed."]);
    assert_has(&project.read(".ferry/work/reviewer/rust.diff"), &["+fn main(", "+// Signed."]);
}

#[test]
fn an_agents_folder_still_means_its_crate_when_the_task_has_ended() {
    let project = Project::scripted(&[]);
    project.exits(0, &["run", "--agent", "fake", "--review", "none", "--until", "FL0"]);
    project.write(".ferry/work/translator/rust/src/main.rs", &port(2));
    project.exits(1, &["check"]);
    let folder = project.root.join(".ferry/work/translator/rust");
    assert_has(&project.run_in(&folder, &["check"]).stdout, &["ok: 5 of 5"]);
}
