//! C files and settings, as people really save and type them.

use serde_json::json;

use crate::client::{Client, line, uri};
use crate::project::{C, Project};

pub(crate) fn lenses_from(first: usize) -> Vec<String> {
    let titles = [
        (0, "FL0 greeting · reduced · 1 case"),
        (4, "FL1 farewell · reduced · 1 case"),
        (8, "FL1 farewell · reduced · no case"),
        (12, "FL0 greeting · reduced · 3 cases"),
    ];
    titles.map(|(line, title)| format!("{} {title}", first + line)).into()
}

#[test]
fn each_function_has_its_level_and_keeps_it_while_the_file_is_edited_and_broken() {
    let project = Project::new().reduced();
    let mut editor = Client::start(&project);
    editor.open("hi.c");
    assert_eq!(editor.lenses("hi.c"), lenses_from(3));
    assert_eq!(line(&editor.marks("hi.c", "uncovered", 1)[0]), 11);
    let hover = editor.at("hover", "hi.c", (7, 14));
    assert!(hover["contents"]["value"].as_str().unwrap().contains("Run by cases/bye."), "{hover}");
    let all =
        json!({ "start": { "line": 0, "character": 0 }, "end": { "line": 99, "character": 0 } });
    let hints = editor.request(
        "textDocument/inlayHint",
        json!({ "textDocument": editor.document("hi.c"), "range": all }),
    );
    assert_eq!(hints[0]["label"], "FL1", "{hints}");

    editor.edit("hi.c", (0, 0), (0, 0), "// one\n// two\n");
    assert_eq!(editor.lenses("hi.c"), lenses_from(5));
    editor.hear("textDocument/publishDiagnostics", |it| {
        it["diagnostics"][0]["range"]["start"]["line"] == 13
    });

    editor.edit("hi.c", (6, 0), (6, 0), "if (( { \"");
    assert_eq!(editor.lenses("hi.c"), lenses_from(5));
    editor.edit("hi.c", (0, 0), (99, 0), "}{\0");
    assert!(editor.at("hover", "hi.c", (50, 50)).is_null());
}

#[test]
fn crlf_and_wide_characters_are_counted_in_the_encoding_that_was_agreed() {
    let text = C.replace('\n', "\r\n").replace("café", "é🦀");
    let project = Project::with("ü.c", text.as_bytes()).reduced();
    for (encoding, column) in [("utf-16", 22), ("utf-8", 25)] {
        let mut editor = Client::start_with(&project, &[&project.root], &[encoding], json!(null));
        editor.open("ü.c");
        assert_eq!(editor.lenses("ü.c"), lenses_from(3));
        let range = editor.at("hover", "ü.c", (3, column + 1))["range"].take();
        assert_eq!(
            [&range["start"]["character"], &range["end"]["character"]],
            [column, column + 5]
        );

        editor.edit("ü.c", (3, column), (3, column), "\r\n");
        assert_eq!(
            editor.at("hover", "ü.c", (4, 0))["range"]["end"],
            json!({ "line": 4, "character": 5 })
        );
    }
}

#[test]
fn latin_1_is_followed_however_the_editor_decodes_it_and_its_bytes_reach_the_views() {
    let bytes: Vec<u8> = C.chars().map(|character| character as u8).collect();
    let project = Project::with("hi.c", &bytes).reduced();
    let mut editor = Client::start(&project);
    for text in [C.to_owned(), String::from_utf8_lossy(&bytes).into_owned()] {
        editor.open_as("hi.c", &text);
        assert_eq!(editor.lenses("hi.c"), lenses_from(3));
        assert_eq!(editor.at("hover", "hi.c", (3, 24))["range"]["start"]["character"], 23);
    }
    let view = editor.choose("hi.c", 7, "View this file at FL1");
    assert_eq!(std::fs::read(view["path"].as_str().unwrap()).unwrap(), bytes);
}

#[test]
fn a_reduction_is_shown_read_only_and_a_function_moves_to_another_level() {
    let project = Project::new().reduced();
    let mut editor = Client::start(&project);
    editor.open("hi.c");
    let view = editor.choose("hi.c", 7, "Show the reduction diff of FL1");
    let diff = project.path(".ferry/view/FL1/c.diff");
    editor.hear("window/showDocument", |it| it["uri"] == uri(&diff));
    assert!(project.read(".ferry/view/FL1/c.diff").contains("+static void sayBye(void) {"));
    assert!(diff.metadata().unwrap().permissions().readonly());
    assert!(!project.read(view["files"][0]["base"].as_str().unwrap()).contains("puts(\"bye\")"));

    editor.choose("hi.c", 11, "Move unused to FL0 greeting");
    assert!(project.read("ferry.plan.toml").contains("code = [\"hi.c:unused\"]"));
    editor.hear("$/progress", |it| it["value"]["kind"] == "end");
    editor.execute("showStatus", json!({}));
    assert_eq!(editor.lenses("hi.c")[2], "11 FL0 greeting · reduced · no case");
    assert!(project.read(".ferry/view/FL0/c/hi.c").contains("never"));
}

#[test]
fn settings_are_checked_completed_and_explained_as_they_are_typed() {
    let project = Project::new().reduced();
    let mut editor = Client::start(&project);
    editor.open("ferry.toml");
    editor.edit("ferry.toml", (4, 0), (4, 0), "binray = 1");
    let mark = editor.marks("ferry.toml", "config", 1).remove(0);
    assert_eq!(
        (line(&mark), &mark["message"]),
        (4, &json!("unknown key `binray`\nhint: did you mean `binary`?"))
    );
    assert!(
        editor
            .at("completion", "ferry.toml", (4, 3))
            .to_string()
            .contains("\"newText\":\"binary = \"")
    );
    assert!(editor.at("hover", "ferry.toml", (2, 1)).to_string().contains("`program.build`"));
    editor.edit("ferry.toml", (4, 0), (4, 10), "");
    editor.marks("ferry.toml", "config", 0);

    editor.open("ferry.plan.toml");
    assert!(
        editor.lenses("ferry.plan.toml").contains(&"7 FL1 farewell · reduced · 3 cases".to_owned())
    );
    editor.edit("ferry.plan.toml", (10, 17), (10, 19), "");
    let mark = editor.marks("ferry.plan.toml", "config", 1).remove(0);
    assert!(
        mark["severity"] == 2 && mark["message"].to_string().contains("`cases/b` matches no case"),
        "{mark}"
    );
    assert!(
        editor
            .at("completion", "ferry.plan.toml", (10, 17))
            .to_string()
            .contains("\"newText\":\"cases/bye\"")
    );
}

#[test]
fn weak_and_flaky_cases_say_so_in_their_files() {
    let project = Project::new();
    project.write("clock", "");
    project.write(
        "ferry.toml",
        project.read("ferry.toml") + "[[tests]]\nfiles = \"clock\"\nrun = \"{bin}; date +%N\"\n",
    );
    let project = project.reduced();
    let mut editor = Client::start(&project);
    for (file, code) in [("cases/quiet", "weak"), ("clock", "flaky")] {
        editor.open(file);
        assert_eq!(editor.marks(file, code, 1)[0]["data"]["case"], file);
    }
    assert_eq!(editor.lenses("cases/quiet"), ["0 FL0 greeting · untried", "0 Rerun"]);
}
