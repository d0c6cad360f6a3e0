//! The report, as a real browser reads it.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use serde_json::json;

use crate::project::{Project, assert_has, once, text, writes};

/// The page's elements after Chromium has parsed it and run whatever it would run.
fn in_a_browser(project: &Project, file: &str) -> String {
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run"]);
    chromium.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]);
    chromium.arg(format!("--user-data-dir={}", project.outside("browser").display()));
    if project.root.metadata().expect("the project is there").uid() == 0 {
        chromium.arg("--no-sandbox");
    }
    let output = chromium.args(["--dump-dom", file]).output().expect("chromium is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

#[test]
fn the_report_has_charts_and_an_agents_words_stay_text() {
    let markup = "</pre><img src=x><script>document.title = 'ran'</script>";
    let acts = json!([{ "usage": { "input": 1200, "output": 34 } }, { "report": "infeasible", "message": markup }]);
    let project =
        Project::scripted(&[once(json!({ "stage": "translate", "level": "FL1", "acts": acts }))]);
    let file = text(&project.json(&["report"])["file"]);
    assert!(file.ends_with("/.ferry/report.html"), "{file}");
    assert_has(&project.read(".ferry/report.html"), &["The migration has not started."]);

    project.migrate(3, "none");
    let file = project.outside("page.html").display().to_string();
    project.exits(0, &["report", &file]);
    let page = in_a_browser(&project, &file);
    assert_has(
        &page,
        &[
            "<title>words: from C to Rust</title>",
            "&lt;/pre&gt;&lt;img src=x&gt;&lt;script&gt;",
            "<title>FL0, Rust: 9</title>",
            ">1,234</text>",
            "waits for an answer",
        ],
    );
    assert!(!page.contains("<img") && !page.contains("<script"), "{page}");
}

#[test]
fn the_rusts_coverage_is_measured_on_request() {
    // Of its five lines of code, the one in the branch never runs.
    let main = r#"fn main() { let path = std::env::args().nth(1).unwrap();
        let text = std::fs::read_to_string(path).unwrap();
        if text.is_empty() {
            std::process::exit(2);
        } print!("{text}"); }"#;
    let project = Project::scripted(&[writes(0, main, "done")]);
    project.exits(0, &["run", "--agent", "fake", "--review", "none", "--until", "FL0"]);
    project.exits(0, &["report"]);
    assert_has(&project.read(".ferry/report.html"), &["coverage is not measured"]);
    project.exits(0, &["report", "--coverage"]);
    project.exits(0, &["report"]);
    assert_has(&project.read(".ferry/report.html"), &["FL0, Rust: 80%"]);
}
