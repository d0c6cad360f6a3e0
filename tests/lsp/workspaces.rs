//! Which folders are projects, and how editors spell them.

use serde_json::json;

use crate::client::{Client, uri};
use crate::documents::lenses_from;
use crate::project::{C, CONFIG, Project};

#[test]
fn a_folder_with_no_settings_is_left_alone_until_it_gets_some() {
    let project = Project::empty();
    project.write("hi.c", C);
    let mut editor = Client::start_with(
        &project,
        &[&project.root],
        &["utf-16"],
        json!({ "notifications": true }),
    );
    editor.open("hi.c");
    editor.notify("textDocument/didSave", json!({ "textDocument": editor.document("hi.c") }));
    assert_eq!(editor.lenses("hi.c"), [""; 0]);
    assert_eq!(editor.request("ferry/status", json!(null)), json!([]));
    let refusal = editor.refusal(&json!({ "command": "ferry.start" }));
    assert!(
        refusal.contains("no ferry.toml") && refusal.contains("hint: `ferry init`"),
        "{refusal}"
    );
    assert_eq!(project.root.read_dir().unwrap().count(), 1);

    project.write("ferry.toml", CONFIG);
    editor.hear("ferry/didChangeStatus", |it| it["root"] == json!(project.root));
}

#[test]
fn several_folders_are_kept_apart_as_they_come_and_go() {
    let reduced = Project::new().reduced();
    let broken = Project::new();
    broken.write("ferry.toml", "[progam]");
    let mut editor =
        Client::start_with(&reduced, &[&broken.root, &reduced.root], &["utf-16"], json!(null));
    editor.marks("ferry.toml", "config", 1);
    assert_eq!(editor.lenses("hi.c"), [""; 0]);
    assert_eq!(editor.lenses(reduced.path("hi.c").to_str().unwrap()), lenses_from(3));
    assert!(editor.refusal(&json!({ "command": "ferry.showStatus" })).contains("several projects"));
    let view = editor.execute("showStatus", json!({ "root": reduced.root }));
    assert_eq!(view["path"], json!(reduced.path(".ferry/view/status.md")));

    let event = json!({ "added": [], "removed": [{ "uri": uri(&broken.root), "name": "" }] });
    editor.notify("workspace/didChangeWorkspaceFolders", json!({ "event": event }));
    editor.marks("ferry.toml", "config", 0);
    assert_eq!(editor.execute("showStatus", json!([])), view);
}

#[test]
fn a_file_is_the_same_through_a_link_and_in_any_escaping() {
    let project = Project::new().reduced();
    let link = project.root.with_file_name("a+link");
    std::os::unix::fs::symlink(&project.root, &link).unwrap();
    let mut editor = Client::start_with(&project, &[&link], &["utf-16"], json!(null));
    let escaped = uri(&link.join("hi.c")).replace('+', "%2B");
    let item = json!({ "uri": escaped, "languageId": "c", "version": 1, "text": format!("\n{C}") });
    editor.notify("textDocument/didOpen", json!({ "textDocument": item }));
    editor.hear("textDocument/publishDiagnostics", |it| it["uri"] == escaped);
    assert_eq!(editor.lenses("hi.c"), lenses_from(4));
    assert_eq!(
        editor.execute("showStatus", json!({}))["path"],
        json!(link.join(".ferry/view/status.md"))
    );
}

#[test]
fn a_run_that_fails_says_why_in_the_settings_and_bad_commands_are_refused() {
    let project = Project::with("hi.c", b"int main( {");
    let mut editor = Client::start(&project);
    for (command, argument, reason) in [
        ("ferry.fly", json!({}), "no command"),
        ("ferry.accept", json!({ "level": 3 }), "bad argument"),
        ("ferry.accept", json!({ "level": "FL7" }), "no level FL7"),
        ("ferry.showCase", json!({ "case": "../../x" }), "no case"),
        ("ferry.undo", json!({}), "nothing to undo"),
    ] {
        let refusal = editor.refusal(&json!({ "command": command, "arguments": [argument] }));
        assert!(refusal.contains(reason), "{refusal}");
    }
    editor.choose("ferry.toml", 0, "Start the migration");
    assert!(editor.marks("ferry.toml", "run", 1)[0]["message"].to_string().contains("hi.c"));
}
