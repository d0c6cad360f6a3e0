//! The four ways in which a server on tower-lsp goes wrong unless it takes care.

use serde_json::{Value, json};

use crate::client::Client;
use crate::documents::lenses_from;
use crate::project::Project;

fn show_status() -> Value {
    json!({ "command": "ferry.showStatus" })
}

#[test]
fn a_burst_of_edits_is_applied_in_order_and_each_request_sees_those_before_it() {
    let project = Project::new().reduced();
    let mut editor = Client::start(&project);
    editor.open("hi.c");
    let mut asked = Vec::new();
    for typed in 0..100 {
        editor.edit("hi.c", (typed, 0), (typed, 0), "//\n");
        asked.push(
            editor.ask("textDocument/codeLens", json!({ "textDocument": editor.document("hi.c") })),
        );
    }
    for (id, first) in asked.into_iter().zip(4..) {
        assert_eq!(editor.response(id)["result"][0]["range"]["start"]["line"], first);
    }
    assert_eq!(editor.lenses("hi.c"), lenses_from(103));
}

#[test]
fn questions_that_a_person_leaves_unanswered_block_nothing() {
    let project = Project::new();
    let mut editor = Client::start(&project);
    editor.is_away = true;
    (0..8).for_each(|_| drop(editor.click(&show_status())));
    editor.until(|heard| {
        heard.iter().filter(|it| it["method"] == "window/showDocument").nth(7).map(drop)
    });
    assert_eq!(editor.lenses("ferry.toml")[1], "0 Start the migration");
}

#[test]
fn an_answer_that_comes_after_a_cancellation_does_no_harm() {
    let project = Project::new();
    let mut editor = Client::start(&project);
    editor.is_away = true;
    let id = editor.ask("workspace/executeCommand", show_status());
    let question = editor
        .until(|heard| heard.iter().find(|it| it["method"] == "window/showDocument").cloned());
    editor.notify("$/cancelRequest", json!({ "id": id }));
    editor.response(id);
    editor.send(json!({ "id": question["id"], "result": { "success": true } }));
    assert_eq!(editor.lenses("ferry.toml")[1], "0 Start the migration");
}

#[test]
fn exit_ends_the_server_while_its_input_is_open() {
    let project = Project::new();
    let mut editor = Client::start(&project);
    editor.request("shutdown", json!(null));
    assert_eq!(editor.exit().code(), Some(0));
    assert_eq!(Client::start(&project).exit().code(), Some(1));
}
