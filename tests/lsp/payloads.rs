//! The released JSON of Ferry's own methods and commands. A payload may gain keys, and lose none.

use serde_json::{Value, json};

use crate::client::Client;
use crate::project::Project;

const PROPOSED: &str = ".ferry/view/FL1/rust/src/main.rs";
const SUMMARY: &str = "level name proposal ready hunks pending";
const HUNK: &str = "id path old new removed added kept";
const CASE: &str = "name path level state weak generated message diff";

/// A key whose value is absent has to be there too, as `null`.
#[track_caller]
fn assert_has(payload: &Value, keys: &str) {
    for key in keys.split(' ') {
        assert!(payload.get(key).is_some(), "no `{key}` in {payload:#}");
    }
}

#[test]
fn every_payload_has_its_released_keys() {
    let project = Project::proposed();
    let mut editor = Client::start_with_notifications(&project);
    check_requests(&mut editor);
    check_views(&mut editor, &project);
    check_checks(&mut editor);
    check_decisions(&mut editor);
}

fn check_requests(editor: &mut Client) {
    for no_params in [json!(null), json!([]), json!({}), json!({ "unknown": 1 })] {
        let status = &editor.request("ferry/status", no_params.clone())[0];
        assert_has(status, "root done running waiting progress ending record levels refinement");
        assert_has(status, "task proposals escalations waivers spend spend_by_role estimate undo");
        assert_has(&status["proposals"][0], SUMMARY);
        assert_has(&editor.request("ferry/cases", no_params.clone())[0], CASE);
        assert_has(&editor.request("ferry/events", no_params.clone())[0], "seq time text");
        assert_has(&editor.request("ferry/activity", no_params), "root task lines");
    }
    assert_has(&editor.hear("ferry/didChangeCases", |_| true), "root");

    let proposal = editor.request("ferry/proposal", json!({ "level": "FL1", "root": null }));
    assert_has(&proposal, SUMMARY);
    assert_has(&proposal, "diff files comments");
    assert_has(&proposal["files"][0], "file base result change hunks");
    assert_has(&proposal["files"][0]["hunks"][0], HUNK);

    let placed = &editor.request("ferry/hunks", editor.document(PROPOSED))[0];
    assert_has(placed, HUNK);
    assert_has(placed, "root level proposal range");
    assert_eq!(placed["side"], "result");
    assert_eq!(editor.request("ferry/hunks", json!({ "uri": "untitled:1" })), json!([]));

    let id = editor.ask("ferry/proposal", json!({ "level": "FL7" }));
    assert_has(&editor.response(id)["error"]["data"], "message hint");
}

fn check_views(editor: &mut Client, project: &Project) {
    let page = project.path(".ferry/view/status.md");
    for no_argument in [json!(null), json!([]), json!({ "quiet": null, "unknown": 1 })] {
        assert_eq!(editor.execute("showStatus", no_argument), json!({ "path": page, "line": 0 }));
    }
    let report = editor.execute("showReport", json!({}));
    assert_eq!(report["line"], 0);
    let shown = editor.hear("window/showDocument", |it| it["external"] == true);
    assert_eq!(shown["selection"], Value::Null);

    let diff = editor.execute("showDiff", json!({ "language": "rust", "level": "FL1" }));
    assert_has(&diff, "path line files");
    assert_has(&diff["files"][0], "file base result change");
    let case = editor.execute("showCase", json!({ "case": "cases/bye" }));
    assert_has(&case, "path line expected actual");
}

fn check_checks(editor: &mut Client) {
    let job = editor.execute("check", json!({ "quiet": true }))["job"].take();
    let ran = editor.hear("ferry/checked", |it| it["job"] == job);
    assert_has(&ran, "root passed failed findings waived cases");
    assert_has(&ran["cases"][0], CASE);
    assert_eq!(ran.get("error"), None);

    let job = editor.execute("check", json!({ "level": "FL7", "quiet": true }))["job"].take();
    let failed = editor.hear("ferry/checked", |it| it["job"] == job);
    assert_has(&failed, "root passed failed findings cases error");
}

fn check_decisions(editor: &mut Client) {
    let hunk = editor.request("ferry/hunks", editor.document(PROPOSED))[0]["id"].take();
    let noted = editor.execute("accept", json!({ "level": "FL1", "hunks": [hunk] }));
    assert_has(&noted, "message resumed pending");
    assert_eq!(noted["result"], "noted");

    let landed = editor.execute("accept", json!({ "level": "FL0", "resume": false }));
    assert_has(&landed, "message resumed altered");
    assert_eq!(landed["result"], "landed");
    assert_has(&editor.execute("undo", json!({})), "message");
}
