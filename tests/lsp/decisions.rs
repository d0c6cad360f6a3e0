//! What lands is what the person saw and chose, and no decision leads to a dead end.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::client::{Client, line};
use crate::project::{CONFIG, FL0, PLAN, Project, fl1};

const MAIN: &str = "rust/src/main.rs";
const PROPOSED: &str = ".ferry/view/FL1/rust/src/main.rs";
const WARNING: u64 = 2;

/// What has become of each hunk of FL1, as the command line lists it.
fn verdicts(project: &Project) -> Vec<String> {
    let mut command = project.command();
    let output = command.args(["diff", "rust", "FL1", "--hunks"]).current_dir(&project.root);
    let listed = String::from_utf8(output.output().unwrap().stdout).unwrap();
    listed.lines().skip(1).map(|row| row.split_whitespace().nth(2).unwrap().to_owned()).collect()
}

fn command(name: &str, argument: Value) -> Value {
    json!({ "command": format!("ferry.{name}"), "arguments": [argument] })
}

fn await_rework(project: &Project) {
    project.await_status(|status| status["levels"][1]["state"] == "in-review");
}

#[test]
fn a_comment_keeps_its_line_and_its_answer_and_other_decisions_stand() {
    let project = Project::proposed();
    let mut editor = Client::start(&project);
    editor.execute("accept", json!({ "level": "FL0" }));
    editor.choose(PROPOSED, 0, "Drop this hunk");
    let draft = editor.choose(PROPOSED, 17, "Comment on line 18…");
    let draft = draft["path"].as_str().unwrap();
    editor.open_as(draft, &(project.read(draft) + "Why println?"));
    editor.choose(draft, 0, "Send");
    editor.execute("accept", json!({ "level": "FL1", "hunks": ["src/main.rs"] }));
    assert_eq!(verdicts(&project), ["dropped", "accepted", "rejected"]);

    let prompt = project.translate(&fl1(), "done", "As the C does.");
    assert!(prompt.contains("at `src/main.rs:18`: Why println?"), "{prompt}");
    await_rework(&project);
    assert_eq!(verdicts(&project), ["dropped", "accepted", "pending"]);
    let thread = editor.marks(PROPOSED, "comment", 2);
    assert_eq!(thread[1]["message"], "ferry: The translator answers: As the C does.");
    assert_eq!([line(&thread[0]), line(&thread[1])], [17, 17]);

    editor.execute("accept", json!({ "level": "FL1" }));
    assert_eq!(project.read(MAIN), fl1().replace("hello and bye.", "hello."));
}

#[test]
fn code_that_changed_under_an_open_file_is_not_accepted_unseen() {
    let project = Project::proposed();
    project.ferry(&["accept", "FL0"]);
    let mut editor = Client::start(&project);
    let mut guided = Client::start(&project);
    for client in [&mut editor, &mut guided] {
        client.open_as(PROPOSED, &fl1());
        client.execute("showStatus", json!({ "quiet": true }));
    }
    for bad in [&["--at", "src/main.rs", "-m", "x"][..], &["--at", "src/main.rs:1", "-m", " "]] {
        assert_eq!(project.attempt(&[&["reject", "FL1"], bad].concat()).status.code(), Some(2));
    }
    project.ferry(&["reject", "FL1", "--at", "rust/src/main.rs:5", "-m", "Is this right?"]);
    assert_eq!(verdicts(&project), ["pending"; 3]);
    project.ferry(&["run", "--detach"]);
    let reworked = fl1().replace("and bye", "and more");
    let prompt = project.translate(&reworked, "done", "");
    assert!(prompt.contains("at `src/main.rs:5`: Is this right?"), "{prompt}");
    await_rework(&project);

    let changed = project.ferry(&["diff", "rust", "FL1", "--hunks"])["hunks"][0]["id"].take();
    guided.execute("accept", json!({ "level": "FL1", "hunks": [changed], "visited": [changed] }));
    guided.execute("undo", json!({}));

    let accept = command("accept", json!({ "level": "FL1", "hunks": ["src/main.rs"] }));
    let refusal = editor.refusal(&accept);
    assert!(refusal.starts_with("FL1 has changed since you opened it, at src/main.rs:1\n"));
    assert_eq!(verdicts(&project), ["pending"; 3]);
    assert_eq!(editor.click(&accept)["result"], "landed");
    assert_eq!(project.read(MAIN), reworked);
}

#[test]
fn a_level_that_was_decided_ahead_lands_in_its_turn() {
    let project = Project::proposed();
    let mut editor = Client::start(&project);
    for _ in 0..3 {
        editor.execute("accept", json!({ "level": "FL1", "hunks": ["2"] }));
    }
    let undone = editor.execute("undo", json!({}));
    assert_eq!(undone["message"], "undid deciding 1 hunk of FL1, at src/main.rs:12");
    assert_eq!(editor.execute("showHunk", undone["hunk"].clone())["line"], 11);
    assert!(editor.refusal(&command("undo", json!({}))).contains("nothing to undo"));

    editor.execute("accept", json!({ "level": "FL1", "hunks": ["src/main.rs"] }));
    let landed = editor.execute("accept", json!({ "level": "FL0" }));
    assert_eq!(landed["message"], "FL0 is in rust/; FL1, which you had decided, landed too");
    assert_eq!(project.read(MAIN), fl1());
}

#[test]
fn a_level_that_was_decided_ahead_lands_after_it_is_restacked() {
    let project = Project::proposed();
    project.ferry(&["accept", "FL1", "--hunk", "src/main.rs"]);
    project.ferry(&["reject", "FL0", "--hunk", ".gitignore"]);
    project.ferry(&["accept", "FL0"]);
    assert_eq!(project.read(MAIN), fl1());
    assert!(!project.path("rust/.gitignore").exists());

    project.ferry(&["undo"]);
    assert_eq!(project.read(MAIN), FL0);
}

#[test]
fn a_hunk_is_decided_where_its_text_shows() {
    let project = Project::new();
    project.ferry(&["run", "--detach"]);
    project.translate(FL0, "done", "");
    let task = project.ferry(&["task", "next", "--wait", "600"]);
    fs::remove_file(Path::new(task["dir"].as_str().unwrap()).join(".gitignore")).unwrap();
    project.translate(&fl1(), "done", "");
    await_rework(&project);
    project.ferry(&["accept", "FL0"]);

    let mut editor = Client::start(&project);
    let lenses = editor.lenses(MAIN);
    assert!(lenses.contains(&"0 FL1 proposes +1 −1 lines".to_owned()), "{lenses:?}");
    assert!(!lenses.iter().any(|lens| lens.contains("Accept")), "{lenses:?}");
    let shown = editor.choose(MAIN, 11, "Review this hunk");
    assert_eq!(shown, json!({ "path": project.path(PROPOSED), "line": 11 }));
    assert_eq!(editor.lenses(PROPOSED)[..3], ["0 Accept", "0 Reject…", "0 Drop"]);

    let shown = editor.choose("rust/.gitignore", 0, "Review this hunk");
    let removed = shown["path"].as_str().unwrap();
    assert_eq!(editor.lenses(removed), ["0 Accept removing this file", "0 Reject…", "0 Drop"]);
    editor.choose(removed, 0, "Accept this hunk");
    assert_eq!(verdicts(&project)[0], "accepted");

    let options = json!({ "hunkLenses": false });
    let mut drawing = Client::start_with(&project, &[&project.root], &["utf-8"], options);
    assert!(!drawing.lenses(MAIN).iter().any(|lens| lens.contains("proposes")));
}

#[test]
fn a_decision_that_cannot_be_followed_up_is_a_warning_and_a_collision_starts_no_run() {
    let project = Project::proposed();
    project.ferry(&["accept", "FL0"]);
    let mut editor = Client::start(&project);
    let warns = |words: &'static str| {
        move |it: &Value| it["type"] == WARNING && it["message"].to_string().contains(words)
    };
    let missing = "\n[agents.gone]\ncommand = [\"no-such-agent\"]\n";
    project.write("ferry.toml", CONFIG.replace("external", "gone") + missing);
    let sent = editor.execute("reject", json!({ "level": "FL1", "message": "Again." }));
    assert_eq!([&sent["resumed"], &sent["warning"]], [false, true]);
    editor.hear("window/showMessage", warns("no run could start"));

    project.write("ferry.toml", CONFIG);
    editor.execute("undo", json!({}));
    project.write(MAIN, FL0.replace("Says hello.", "Mine."));
    let collided = editor.execute("accept", json!({ "level": "FL1" }));
    assert_eq!(collided["result"], "conflicted");
    assert_eq!([&collided["resumed"], &collided["warning"]], [false, true]);
    editor.hear("window/showMessage", warns("collides with your edits"));
}

#[test]
fn the_level_whose_cases_fail_is_the_one_that_is_marked() {
    let project = Project::proposed();
    let mut editor = Client::start_with_notifications(&project);
    editor.execute("accept", json!({ "level": "FL0" }));
    editor.execute("accept", json!({ "level": "FL1" }));
    project.write(MAIN, fl1().replace("\"hello\"", "\"hullo\""));
    editor.open(MAIN);
    editor.notify("textDocument/didSave", json!({ "textDocument": editor.document(MAIN) }));
    editor.hear("ferry/didChangeStatus", |it| it["failing"] == json!({ "FL0": 1 }));
    let page = project.read(".ferry/view/status.md");
    let row = page.lines().find(|row| row.starts_with("- FL0")).unwrap();
    assert!(row.ends_with("fails 1 of its own cases"), "{page}");
}

#[test]
fn a_move_to_another_level_is_undone_and_later_edits_to_the_plan_stay() {
    let project = Project::new().reduced();
    let mut editor = Client::start(&project);
    editor.execute("moveToLevel", json!({ "level": "FL0", "function": "unused" }));
    let moved = project.read("ferry.plan.toml");
    assert!(moved.contains("hi.c:unused"));

    project.write("ferry.plan.toml", moved.replace("hi.c:unused", "hi.c:sayBye"));
    assert!(editor.refusal(&command("undo", json!({}))).contains("would lose your own edits"));
    project.write("ferry.plan.toml", format!("# Mine.\n{moved}"));
    assert_eq!(editor.execute("undo", json!({}))["message"], "undid moving unused to FL0");
    assert_eq!(project.read("ferry.plan.toml"), format!("# Mine.\n{PLAN}"));
}

#[test]
fn with_no_agent_a_start_ends_well_at_the_ladder() {
    let project = Project::new();
    let agents = "\n[agents.here]\ncommand = [\"true\"]\n[agents.gone]\ncommand = [\"no-such\"]\n";
    project.write("ferry.toml", CONFIG.replace("translator = \"external\"", "") + agents);
    let mut editor = Client::start_with_notifications(&project);
    let offered = editor.request("ferry/agents", json!({}));
    let usable = offered["usable"].as_array().unwrap();
    assert_eq!(offered["named"], false);
    assert!(usable.contains(&json!("here")) && !usable.contains(&json!("gone")), "{offered}");

    let started = editor.execute("start", json!({}));
    assert!(started["message"].as_str().unwrap().starts_with("no agent is named"));
    let ended = editor.hear("ferry/didChangeStatus", |it| !it["ending"].is_null());
    assert_eq!(ended["ending"]["why"], "reached");
    assert_eq!(ended["levels"][1]["state"], "reduced");

    let diff = editor.execute("showDiff", json!({ "language": "c", "level": "FL0" }));
    assert_eq!([&diff["files"][0]["file"], &diff["files"][1]["file"]], ["hi.c", "ferry_cut.h"]);
    let patch = project.read(diff["path"].as_str().unwrap());
    assert!(patch.starts_with("--- /dev/null\n+++ b/hi.c"), "{patch}");
}

#[test]
fn the_commands_of_a_ladder_row_work_on_a_level_inside_a_stride() {
    let project = Project::new();
    project.write("ferry.toml", format!("{CONFIG}\n[run]\nstride = 2\n"));
    project.ferry(&["run", "--detach"]);
    project.translate(&fl1(), "done", "");
    await_rework(&project);
    project.ferry(&["stop"]);
    let mut editor = Client::start(&project);
    let inner = &project.ferry(&["status"])["levels"][0];
    assert_eq!([&inner["stride"], &inner["passed"]], [&json!(["FL0", "FL1"]), &json!(2)]);

    let shown = editor.execute("showDiff", json!({ "language": "rust", "level": "FL0" }));
    assert!(shown["files"].to_string().contains(PROPOSED), "{shown}");
    let noted = editor.execute("accept", json!({ "level": "FL0" }));
    assert_eq!([&noted["result"], &noted["pending"]], [&json!("noted"), &json!(1)]);
    let comment = json!({ "level": "FL0", "message": "No.", "resume": false });
    assert_eq!(editor.execute("reject", comment)["result"], "sent-back");
    editor.execute("undo", json!({}));
    assert_eq!(editor.execute("accept", json!({ "level": "FL1" }))["result"], "landed");
    assert_eq!(project.read(MAIN), fl1());

    editor.execute("rollback", json!({ "level": "FL0" }));
    let levels = &project.ferry(&["status"])["levels"];
    assert_eq!([&levels[0]["state"], &levels[1]["state"]], ["translating", "reduced"]);
}
