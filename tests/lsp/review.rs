//! Reviewing and answering. The cases, the builds and the gates are real; the agent is a script.

use serde_json::{Value, json};

use crate::client::{Client, line, uri};
use crate::project::{FL0, Project, fl1};

const PLAN: &str = "ferry.plan.toml";
const MAIN: &str = "rust/src/main.rs";
const PROPOSED: &str = ".ferry/view/FL1/rust/src/main.rs";
const WORD: &str = "\nfn word() -> &'static str {\n    unsafe { \"bye\" }\n}\n";

fn says(words: &str) -> impl Fn(&Value) -> bool {
    move |params| params["message"].as_str().is_some_and(|message| message.contains(words))
}

#[test]
fn a_whole_migration_takes_only_standard_lsp() {
    let project = Project::new();
    let mut editor = Client::start(&project);
    editor.open("hi.c");
    editor.choose("ferry.toml", 0, "Start the migration");
    editor.hear("$/progress", |it| it["value"]["kind"] == "report");
    assert_eq!(
        editor.until(|heard| heard.iter().find_map(|it| {
            let marks = it["params"]["diagnostics"].as_array()?;
            marks.iter().find(|it| it["code"] == "later-level").map(|it| it["tags"].clone())
        })),
        json!([1])
    );
    project.translate(FL0, "done", "");
    project.translate(&fl1(), "done", "");

    let proposals = editor.marks(PLAN, "proposal", 2);
    assert!(!project.path("rust").exists());
    let first = project.path(".ferry/view/FL0/rust/src/main.rs");
    assert_eq!(editor.at("implementation", "hi.c", (4, 0))["uri"], uri(&first));
    editor.choose(PLAN, line(&proposals[0]), "Accept FL0");
    assert_eq!(project.read(MAIN), FL0);
    let start = json!({ "line": 3, "character": 0 });
    assert_eq!(
        editor.at("implementation", "hi.c", (4, 0)),
        json!({ "uri": uri(&project.path(MAIN)), "range": { "start": start, "end": start } })
    );
    assert_eq!(editor.at("implementation", "hi.c", (8, 0))["uri"], uri(&project.path(PROPOSED)));
    assert_eq!(line(&editor.at("implementation", MAIN, (4, 0))), 3);

    // A comment is typed into a draft. Sending it takes up the run, which has ended meanwhile.
    editor.choose("ferry.toml", 0, "Stop");
    let hunks = editor.marks(PROPOSED, "hunk", 3);
    let stale = editor.action(PROPOSED, line(&hunks[0]), "Accept this hunk");
    let draft = editor.choose(PROPOSED, line(&hunks[0]), "Reject this hunk with a comment…");
    let draft = draft["path"].as_str().unwrap();
    editor.open(draft);
    let send = editor.action(draft, 0, "Send");
    assert!(editor.refusal(&send).contains("empty"));
    editor.edit(draft, (1, 0), (1, 0), "Call it “parting”.");
    assert_eq!(editor.click(&send)["resumed"], true);
    assert_eq!(editor.marks(PROPOSED, "comment", 1)[0]["message"], "person: Call it “parting”.");

    // All of it outlives the editor.
    drop(editor);
    let reworked = fl1().replace("and bye", "and parting");
    let prompt = project.translate(&reworked, "done", "Renamed.");
    assert!(prompt.contains("src/main.rs:1") && prompt.contains("Call it “parting”."), "{prompt}");
    project.await_status(|status| status["levels"][1]["state"] == "in-review");
    let mut editor = Client::start(&project);
    assert!(editor.refusal(&stale).contains("has changed since you saw it"));
    let thread = editor.marks(PROPOSED, "comment", 2);
    assert_eq!(thread[0]["message"], "person: Call it “parting”.");
    assert_eq!(thread[1]["message"], "ferry: The translator answers: Renamed.");
    assert_eq!([line(&thread[0]), line(&thread[1])], [0, 0]);
    editor.choose(MAIN, 0, "Accept FL1");
    editor.hear("window/showMessage", says("the migration is done"));
    assert_eq!(project.read(MAIN), reworked);
}

#[test]
fn edits_are_never_lost_and_what_they_break_is_told() {
    let project = Project::proposed();
    let mut editor = Client::start(&project);
    let mut other = Client::start(&project);
    editor.execute("accept", json!({ "level": "FL0" }));
    other.marks(PLAN, "proposal", 1);

    editor.open(MAIN);
    editor.edit(MAIN, (6, 0), (6, 0), "\n// Mine.\n");
    let hunks = editor.request("ferry/hunks", editor.document(MAIN));
    assert_eq!([line(&hunks[0]), line(&hunks[1]), line(&hunks[2])], [0, 13, 16]);
    for (command, argument) in [
        ("ferry.accept", json!({ "level": "FL1" })),
        ("ferry.undo", json!({})),
        ("ferry.rollback", json!({ "level": "FL0", "redo": true })),
    ] {
        for client in [&mut editor, &mut other] {
            let refusal = client.refusal(&json!({ "command": command, "arguments": [argument] }));
            assert!(refusal.starts_with("rust/src/main.rs has unsaved edits"), "{refusal}");
        }
    }
    assert_eq!(project.attempt(&["accept", "FL1"]).status.code(), Some(1));
    assert_eq!(project.read(MAIN), FL0);

    // Once saved, they are merged. Dropping the hunks that the level needs makes it fail.
    let mine = |text: &str| text.replace("\nfn main", "\n// Mine.\n\nfn main");
    project.write(MAIN, mine(FL0));
    editor.choose(PROPOSED, 0, "Accept this hunk");
    editor.choose(PROPOSED, 16, "Drop this hunk");
    assert_eq!(editor.choose(PROPOSED, 11, "Drop this hunk")["altered"], true);
    assert_eq!(project.read(MAIN), mine(&FL0.replace("hello.", "hello and bye.")));
    other.hear("window/showMessage", says("with your changes, FL1 passes 2 of 3 cases"));
    let failing = editor.marks("cases/bye", "failing", 1)[0]["message"].to_string();
    assert!(failing.contains("-bye") && failing.contains("+hello"), "{failing}");
    let view = editor.choose("cases/bye", 0, "Show expected against actual");
    // The files may be shown unfinished, but jobs are done in order.
    editor.choose("cases/bye", 0, "Rerun");
    editor.hear("window/showMessage", says("0 of 1 case pass"));
    assert_eq!(
        project.read(view["actual"].as_str().unwrap()),
        "exit status 0\n== stdout\nhello\n== stderr\n"
    );

    // A saved edit goes through the gates too.
    let text = fl1() + "fn idle() {\n    unsafe {}\n}\n";
    project.write(MAIN, &text);
    editor.open(MAIN);
    editor.notify("textDocument/didSave", json!({ "textDocument": editor.document(MAIN) }));
    editor.hear("window/showMessage", says("with your changes, FL1 fails the audit gate"));
    editor.marks("cases/bye", "failing", 0);
    editor.hear("textDocument/publishDiagnostics", |it| {
        let mut marks = it["diagnostics"].as_array().unwrap().iter();
        marks.any(|it| it["code"] == "finding" && line(it) == 20)
    });
    assert!(editor.lenses(MAIN).contains(&"19 unsafe lines 1".to_owned()));
}

#[test]
fn an_escalation_shows_in_two_editors_and_one_answer_clears_it_in_both() {
    let project = Project::new();
    let mut plain = Client::start(&project);
    let mut rich = Client::start_with_notifications(&project);
    rich.execute("start", json!({ "review": "none", "quiet": true }));
    project.translate(FL0, "done", "");
    for _ in 0..2 {
        let task = project.attempt(&["task", "next", "--wait", "600"]);
        if task.status.success() {
            project.translate(FL0, "infeasible", "sayBye needs <a terminal>.");
        }
    }

    let status = rich.hear("ferry/didChangeStatus", |it| !it["escalations"][0].is_null());
    assert_eq!(line(&status["escalations"][0]["location"]), 7);
    assert_eq!(line(&plain.marks("hi.c", "escalation", 1)[0]), 7);
    assert!(
        plain
            .heard
            .iter()
            .all(|it| it["method"] != "window/showDocument"
                && it["method"] != "ferry/didChangeStatus")
    );
    let page = project.read(plain.choose("hi.c", 7, "Show escalation 1")["path"].as_str().unwrap());
    for part in ["sayBye needs <a terminal>.", "(recommended)", "## What was tried", "cases/bye"] {
        assert!(page.contains(part), "{page}");
    }
    let report = plain.execute("showReport", json!({}));
    let report = project.read(report["path"].as_str().unwrap());
    assert!(report.contains("farewell") && !report.contains("<a terminal>"));
    let cases = rich.request("ferry/cases", json!({}));
    let states: Vec<_> = cases.as_array().unwrap().iter().map(|it| &it["state"]).collect();
    assert_eq!(states, ["passing", "passing", "failing"]);
    let job =
        rich.execute("check", json!({ "cases": ["cases/hello"], "quiet": true }))["job"].take();
    assert_eq!(rich.hear("ferry/checked", |it| it["job"] == job)["cases"][0]["state"], "passing");

    let draft = plain.execute("reply", json!({ "id": 1 }));
    let draft = draft["path"].as_str().unwrap();
    plain.open_as(draft, &(project.read(draft) + "Use println."));
    plain.choose(draft, 2, "Send as a standing rule");
    rich.marks("hi.c", "escalation", 0);
    let again =
        json!({ "command": "ferry.answer", "arguments": [{ "id": 1, "choice": "accept" }] });
    assert!(rich.refusal(&again).contains("already answered"));
    assert!(project.translate(&fl1(), "done", "").contains("Use println."));
    rich.hear("ferry/didChangeStatus", |it| it["done"] == true);
}

#[test]
fn a_function_is_made_safer_and_the_result_is_a_proposal() {
    let project = Project::new().reduced();
    project.write(
        "rust/Cargo.toml",
        "[package]\nname = \"hi\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
    );
    project.write(MAIN, fl1().replace("println!(\"bye\")", "println!(\"{}\", word())") + WORD);
    let mut editor = Client::start(&project);
    editor.open(MAIN);
    assert!(editor.lenses(MAIN).contains(&"20 unsafe lines 1".to_owned()));
    editor.choose(MAIN, 21, "Make this safer");
    assert_eq!(editor.marks("ferry.toml", "proposal", 1)[0]["data"]["level"], "refine");
    let view = editor.choose(MAIN, 21, "Show the search tree");
    assert!(project.read(view["path"].as_str().unwrap()).starts_with("# The search"));
    project.await_status(|status| status["running"] == false);
    assert_eq!(editor.choose(MAIN, 21, "Accept refine")["resumed"], false);
    assert!(!project.read(MAIN).contains("unsafe"));

    project.await_status(|status| status["running"] == false);
    editor.execute("refine", json!({}));
    editor.hear("window/showMessage", says("found nothing safer"));
}
