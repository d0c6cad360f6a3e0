//! What the status says beside "done": what the verdict leaves out, and why it no longer holds.

use serde_json::{Value, json};

use crate::client::{Client, line};
use crate::project::{C, FL0, Project, fl1};

const CHANGED: &str = "ferry/didChangeStatus";
const MAIN: &str = "rust/src/main.rs";

fn details<'a>(status: &'a Value, kind: &str) -> Vec<&'a str> {
    let omissions = status["omissions"].as_array().unwrap().iter();
    let of_kind = omissions.filter(|omission| omission["kind"] == kind);
    let details = of_kind.flat_map(|omission| omission["details"].as_array().unwrap());
    details.map(|detail| detail.as_str().unwrap()).collect()
}

#[test]
fn a_port_waits_is_done_with_its_omissions_and_is_outdated_by_an_edit() {
    let c = format!("{C}#ifdef NEVER\nint never;\n#endif\n");
    let project = Project::with("hi.c", c.as_bytes());
    let mut editor = Client::start_with_notifications(&project);
    editor.execute("start", json!({}));
    project.translate(FL0, "done", "");
    project.translate(&fl1(), "done", "");
    editor.hear(CHANGED, |it| it["waiting"] == true && it["levels"][1]["state"] == "in-review");
    assert_eq!(editor.request("ferry/status", json!({}))[0]["waiting"], true);

    editor.execute("accept", json!({ "level": "FL0" }));
    editor.execute("accept", json!({ "level": "FL1" }));
    let done = editor.hear(CHANGED, |it| it["done"] == true && it["running"] == false);
    assert_eq!(done["waiting"], false);
    assert_eq!(done["outdated"], Value::Null);
    assert!(details(&done, "left-out")[0].contains("#ifdef NEVER"), "{done:#}");
    assert!(details(&done, "not-measured").contains(&"cases/quiet"), "{done:#}");
    let count = done["omissions"].as_array().unwrap().len();
    assert!(editor.lenses("ferry.toml").contains(&format!("0 {count} omissions")));

    // An editor is told everything that the command line is.
    let answered = editor.request("ferry/status", json!({}));
    for (key, value) in project.ferry(&["status"]).as_object().unwrap() {
        assert_eq!(answered[0].get(key), Some(value), "{key}");
    }

    editor.heard.clear();
    project.write(MAIN, fl1() + "// An afterthought.\n");
    let outdated = editor.hear(CHANGED, |it| it["outdated"].is_string());
    assert_eq!(outdated["done"], false);
    assert!(outdated["revision"].as_u64().unwrap() > answered[0]["revision"].as_u64().unwrap());
    assert!(outdated["outdated"].as_str().unwrap().contains("rust/"), "{outdated:#}");
    assert_eq!(editor.request("ferry/status", json!({}))[0]["outdated"], outdated["outdated"]);

    editor.heard.clear();
    project.write(MAIN, fl1());
    editor.hear(CHANGED, |it| it["done"] == true && it["outdated"].is_null());
}

#[test]
fn a_change_of_the_c_is_marked_on_both_sides_until_it_is_followed() {
    let project = Project::with("hi.c", C.as_bytes());
    let mut editor = Client::start_with_notifications(&project);
    editor.execute("start", json!({ "review": "none" }));
    project.translate(FL0, "done", "");
    project.translate(&fl1(), "done", "");
    editor.hear(CHANGED, |it| it["done"] == true && it["running"] == false);

    project.write("hi.c", C.replace("\"hello\"", "\"hi\"").replace("    ", "\t"));
    let in_c = editor.marks("hi.c", "behind", 1);
    let in_rust = editor.marks(MAIN, "behind", 1);
    assert_eq!((line(&in_c[0]), line(&in_rust[0])), (3, 3));
    assert_eq!(in_rust[0]["message"], "This is behind the C: greet was changed at hi.c:4.");

    editor.open(MAIN);
    editor.heard.clear();
    editor.choose(MAIN, 3, "Bring the Rust up to date");
    project.translate(&fl1().replace("(\"hello\")", "(\"hi\")"), "done", "");
    editor.hear(CHANGED, |it| it["levels"][2]["state"] == "in-review");
    editor.execute("accept", json!({ "level": "FL2" }));
    editor.hear(CHANGED, |it| it["done"] == true && it["behind"] == json!([]));
    editor.marks(MAIN, "behind", 0);
}
