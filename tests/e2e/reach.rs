//! `ferry reach`: the search, the adversary after it, and the case that is kept.

use serde_json::json;

use crate::project::{Project, SAY, assert_has, items, once, text, writes};

/// [`SAY`] with two lines that no case runs. Only an input of a certain hash runs the second, which
/// then differs from the C.
fn port() -> String {
    let rare = r#"    if text.iter().fold(7_u64, |hash, &byte| hash.wrapping_mul(131) ^ u64::from(byte)) % 1_000_003 == HASH {
        println!("rare");
    }
    let line = text"#;
    let hash = b"sesame".iter().fold(7_u64, |hash, &byte| hash.wrapping_mul(131) ^ u64::from(byte));
    SAY.replace("    let line = text", &rare.replace("HASH", &(hash % 1_000_003).to_string()))
}

fn line_with(part: &str) -> String {
    let index = port().lines().position(|line| line.contains(part)).expect("the port has it");
    format!("src/main.rs:{}", index + 1)
}

#[test]
fn a_line_of_a_proposal_gets_a_case_from_the_search_or_else_from_the_adversary() {
    let probe = |text: &str| {
        let files = json!({ "inputs/a/args": "text", "inputs/a/text": text });
        once(json!({ "stage": "probe", "acts": [{ "write": files }, { "report": "done" }] }))
    };
    let project = Project::scripted(&[writes(0, &port(), "done"), probe("open"), probe("sesame")]);
    project.exits(3, &["run", "--agent", "fake", "--review", "later", "--until", "FL0"]);

    let blank = project.exits(2, &["reach", "src/main.rs:2"]).stderr;
    assert_has(&blank, &["src/main.rs:2 has no code that could run", "has some is 3"]);

    let hunk = project.hunk_with("FL0", "rare");
    project.exits(0, &["accept", "FL0", "--hunk", &hunk]);
    let decisions = || {
        let hunks = items(&project.json(&["diff", "rust", "FL0"])["hunks"]);
        hunks.iter().map(|hunk| hunk["kept"].clone()).collect::<Vec<_>>()
    };
    let decided = decisions();
    assert!(decided.contains(&json!(true)), "{decided:?}");

    let exit = line_with("exit(2)");
    let found = &project.json(&["reach", &exit, "--seconds", "300"])["found"];
    assert_eq!([&found["by"], &found["level"]], ["search", "FL0"], "{found:#}");
    assert!(found["difference"].is_null(), "{found:#}");
    assert!(project.states().starts_with("in-review"), "{}", project.states());
    assert_eq!(decisions(), decided);
    let again = project.exits(0, &["reach", &format!(".ferry/view/FL0/rust/{exit}")]).stdout;
    assert_has(&again, &[&format!("is already run by {}", text(&found["case"]))]);

    let rare = ["reach", &line_with("rare"), "--seconds", "0"];
    let missed = project.exits(1, &rare).stdout;
    assert_has(&missed, &["No input was found", "there may be one", "names no `adversary`"]);

    project.append("ferry.toml", "[roles]\nadversary = 'fake'\n");
    let said = project.exits(1, &rare).stdout;
    assert_has(&said, &["The adversary found", "The Rust differs from the C", "sesame", "+rare"]);
    let prompts = project.prompts("adversary");
    assert_has(&prompts[0], &["=>", "println!(\"rare\");", "in `main`", "int main("]);
    assert_has(&prompts[1], &["of 1 input, none runs the line"]);
    assert!(project.states().starts_with("translating"), "{}", project.states());
    assert!(project.broken_rules().contains(&"divergence".to_owned()));
}
