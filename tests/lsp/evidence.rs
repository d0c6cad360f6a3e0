//! What the cases say about a proposal, and the way from a failure to its cause.

use serde_json::{Value, json};

use crate::client::{Client, line, uri};
use crate::project::{FL0, Project, fl1};

const MAIN: &str = ".ferry/view/FL1/rust/src/main.rs";

/// The second level's crate, with no name or alias in common with the C, and a line that nothing runs.
fn renamed() -> String {
    let never =
        "    if std::env::args().count() > 9 {\n        return;\n    }\n    println!(\"bye\");";
    fl1().replace("say_bye", "leave").replace("    println!(\"bye\");", never)
}

fn hunk_of<'a>(hunks: &'a Value, item: &str) -> &'a Value {
    hunks.as_array().unwrap().iter().find(|hunk| hunk["item"] == item).unwrap()
}

#[test]
fn a_proposal_gains_evidence_and_a_failure_leads_to_its_function() {
    let project = Project::new();
    project.ferry(&["run", "--detach"]);
    project.translate(FL0, "done", "");
    project.translate(&renamed(), "done", "");
    project.await_status(|status| status["levels"][1]["state"] == "in-review");
    project.ferry(&["stop"]);

    // The proposal shows before it is measured. A new file is a hunk for each item.
    let mut editor = Client::start_with_notifications(&project);
    let first = editor.hear("ferry/didChangeStatus", |_| true);
    assert_eq!(first["proposals"][0]["evidence"], "pending");
    let hunks = &project.ferry(&["diff", "rust", "FL0", "--hunks"])["hunks"];
    let evidence =
        json!({ "cases": 1, "lines_not_run": [], "c_functions": ["greet"], "has_code": true });
    assert_eq!(hunk_of(hunks, "fn welcome")["evidence"], evidence);
    assert_eq!(hunk_of(hunks, "fn main")["evidence"]["cases"], 2);

    editor.open(MAIN);
    let not_run = editor.marks(MAIN, "not-run", 1).remove(0);
    let text = renamed();
    let line_of = |part: &str| text.lines().position(|it| it.contains(part)).unwrap() as u64;
    assert_eq!(line(&not_run), line_of("return"));
    let reach = editor.action(MAIN, line_of("return"), "Find an input that reaches this");
    assert!(reach.to_string().contains("ferry.reach"), "{reach}");
    let lenses = editor.lenses(MAIN).join("\n");
    assert!(lenses.contains("Risk 1 of 3 · run by 1 case · 1 line that no case runs"), "{lenses}");
    let hover = editor.at("hover", MAIN, (line_of("fn leave") as u32, 4));
    assert!(hover["contents"]["value"].as_str().unwrap().contains("```c\nstatic void sayBye"));
    let pairs = editor.request("ferry/counterparts", json!({ "uri": uri(&project.path(MAIN)) }));
    let pair = pairs.as_array().unwrap().iter().find(|it| it["name"] == "sayBye").unwrap();
    assert_eq!((line(pair), line(&pair["location"])), (line_of("fn leave"), 7));
    let riskiest = editor.execute("showHunk", json!({ "level": "FL1" }));
    assert!(riskiest["line"].as_u64() > Some(line_of("welcome(),")), "{riskiest}");
    let coverage = editor.request("ferry/coverage", json!({}));
    let lines = &coverage.as_array().unwrap().last().unwrap()["files"][0]["lines"];
    assert!(lines.as_array().unwrap().contains(&json!([line_of("return"), 0])), "{coverage}");
    editor.execute("showSummary", json!({ "level": "FL1" }));
    let summary = project.read(".ferry/view/FL1/summary.md");
    assert!(summary.contains("None of the 3 cases runs 1 new line"), "{summary}");

    editor.execute("showDiff", json!({ "language": "c", "level": "FL1" }));
    editor.open(".ferry/view/FL1/c.diff");
    let lenses = editor.lenses(".ferry/view/FL1/c.diff").join("\n");
    assert!(lenses.contains("Rust: leave"), "{lenses}");

    let pending = project.ferry(&["accept", "FL0", "--folded"])["pending"].as_u64().unwrap();
    assert_eq!(pending as usize, hunks.as_array().unwrap().len() - 1, "only Cargo.lock is folded");
    let refusal = project.attempt(&["accept", "FL0", "--folded"]);
    assert!(String::from_utf8_lossy(&refusal.stdout).contains("no folded hunk"));
    project.ferry(&["accept", "FL0"]);
    project.ferry(&["accept", "FL1"]);
    project.write("rust/src/main.rs", text.replace("println!(\"bye\")", "println!(\"ciao\")"));
    editor.execute("check", json!({ "quiet": true }));
    editor.hear("ferry/checked", |it| it["failed"] == 1);
    editor.open("cases/bye");
    editor.marks("cases/bye", "failing", 1);
    editor.choose("cases/bye", 0, "Find the cause");
    let found = editor.hear("ferry/didFindSuspects", |_| true);
    let first = &found["suspects"][0];
    assert_eq!((&first["name"], line(&first["c"])), (&json!("leave"), 7));
    let stop = format!("src/main.rs:{}", line_of("fn leave") + 1);
    assert_eq!(found["debug"], json!(["debug", "cases/bye", "--rust", "rust", "--break", stop]));
    let view = editor.execute("showSuspect", json!({ "rank": 1, "language": "rust" }));
    assert_eq!(view["path"], json!(project.path("rust/src/main.rs")));
    let passing = project.attempt(&["suspects", "cases/hello"]);
    assert!(String::from_utf8_lossy(&passing.stdout).contains("does not fail"));
}
