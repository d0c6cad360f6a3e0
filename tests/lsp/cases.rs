//! What is shown of the cases that fail.

use serde_json::json;

use crate::client::{Client, uri};
use crate::project::{CONFIG, FL0, Project, fl1};

#[test]
fn failures_that_the_translator_has_in_hand_stay_out_of_closed_files() {
    let project = Project::new();
    let mut editor = Client::start_with_notifications(&project);
    editor.execute("start", json!({}));
    project.translate(FL0, "done", "");
    // Diagnostics are published before the status.
    editor.hear("ferry/didChangeStatus", |it| it["levels"][1]["passed"] == 2);
    let file = uri(&project.path("cases/bye"));
    assert!(editor.heard.iter().all(|it| it["params"]["uri"] != file));

    editor.open("cases/bye");
    editor.marks("cases/bye", "failing", 1);
    editor.notify("textDocument/didClose", json!({ "textDocument": editor.document("cases/bye") }));
    editor.marks("cases/bye", "failing", 0);
    editor.execute("check", json!({}));
    editor.marks("cases/bye", "failing", 1);

    let mut other = Client::start(&project);
    other.execute("stop", json!({}));
    other.marks("cases/bye", "failing", 1);
}

#[test]
fn a_kept_divergence_is_marked_on_its_input_until_the_rust_is_mended() {
    let project = Project::new();
    project.write("ferry.toml", CONFIG.replace("count = 0", "count = 40"));
    let project = project.reduced();
    project.write("rust/Cargo.toml", "[package]\nname = \"hi\"\nedition = \"2024\"\n");
    // It passes every recorded case.
    let arms = "Some(\"hello\") => welcome(),\n        Some(_) => println!(\"what?\"),";
    project.write("rust/src/main.rs", fl1().replace("Some(_) => welcome(),", arms));
    let mut editor = Client::start(&project);
    editor.request("ferry/status", json!({}));

    let fuzzed = project.attempt(&["fuzz", "--first", "--seconds", "300"]).stdout;
    let found = &serde_json::from_slice::<serde_json::Value>(&fuzzed).unwrap()["divergences"][0];
    let input = found["input"].as_str().unwrap();
    let mark = editor.marks(input, "divergence", 1).remove(0);
    assert_eq!((&mark["severity"], &mark["data"]["case"]), (&json!(1), &found["case"]));
    let message = mark["message"].as_str().unwrap();
    for part in ["C and Rust differ", "\n-hello", "\n+what?"] {
        assert!(message.contains(part), "{message}");
    }

    // An editor that comes later runs it when it is opened.
    let mut later = Client::start(&project);
    later.open(input);
    later.marks(input, "divergence", 1);
    let view = later.choose(input, 0, "Show expected against actual");
    // The files may be shown unfinished, but jobs are done in order.
    later.choose(input, 0, "Rerun");
    later.hear("window/showMessage", |it| it["message"].to_string().contains("0 of 1 case"));
    let side = |name: &str| project.read(view[name].as_str().unwrap());
    assert!(side("expected").contains("\nhello\n") && side("actual").contains("\nwhat?\n"));

    project.write("rust/src/main.rs", fl1());
    later.choose(input, 0, "Rerun");
    later.hear("window/showMessage", |it| it["message"] == "1 of 1 case pass");
    later.marks(input, "divergence", 0);
}

#[test]
fn an_input_is_found_for_a_line_and_is_no_divergence_where_it_agrees() {
    let project = Project::new().reduced();
    project.write("rust/Cargo.toml", "[package]\nname = \"hi\"\nedition = \"2024\"\n");
    let arm = "Some(_) if std::env::args_os().count() > 2 => {\n            welcome();\n        }\n        Some(_) =>";
    let main = fl1().replace("Some(_) =>", arm);
    project.write("rust/src/main.rs", &main);
    let line = main.lines().position(|line| line.trim() == "welcome();").unwrap();
    let path = project.path("rust/src/main.rs");
    let mut editor = Client::start(&project);

    let past_the_end =
        json!({ "command": "ferry.reach", "arguments": [{ "path": path, "line": 99 }] });
    assert!(editor.refusal(&past_the_end).contains("has no line 100"));
    editor.execute("reach", json!({ "path": path, "line": line, "seconds": 300 }));
    let told = editor.hear("window/showMessage", |it| it["message"].to_string().contains("found"));
    let found = format!("runs src/main.rs:{}. The Rust does what the C does on it.", line + 1);
    assert!(told["message"].as_str().unwrap().contains(&found), "{told}");
    assert_eq!(told["type"], 3);
}
