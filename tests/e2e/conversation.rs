//! Asking, undoing one hunk, what has changed since a review, the summary and the record.

use serde_json::{Value, json};

use crate::project::{MAIN, Project, assert_has, items, port, text, writes};

/// The decision on each hunk of a level.
fn decisions(project: &Project, level: &str) -> Value {
    let hunks = items(&project.json(&["diff", "rust", level])["hunks"]);
    hunks.iter().map(|hunk| hunk["kept"].clone()).collect()
}

/// The level's row in the report.
fn record(project: &Project, level: &str) -> Value {
    let rows = items(&project.json(&["report"])["review"]);
    rows.into_iter().find(|row| row["level"] == level).unwrap_or_default()
}

#[test]
fn a_question_rejects_nothing_and_its_thread_follows_the_line_through_a_rework() {
    let project = Project::queued();
    let acts = json!([
        { "run": "echo broken > src/main.rs" },
        { "report": "done", "message": "The C splits at <blanks>." },
    ]);
    let answers = json!({ "stage": "answer", "acts": acts });
    project.script(std::slice::from_ref(&answers));
    let proposal = project.json(&["diff", "rust", "FL1"]);
    let verdicts = project.events("judged").len();
    let ask = |at: &str, words: &str| project.json(&["ask", "FL1", "--at", at, "-m", words]);

    let first = ask("src/main.rs:17", "Why `split_whitespace`?");
    assert_has(&project.exits(0, &["threads"]).stdout, &["FL1, src/main.rs:17", "no answer yet"]);
    project.migrate(3, "later");
    assert_has(&project.prompts("translator")[3], &["`src/main.rs:17`", "Why `split_whitespace`?"]);
    assert_eq!(project.json(&["diff", "rust", "FL1"]), proposal);
    assert_eq!(project.events("judged").len(), verdicts);
    assert_has(
        &project.exits(1, &["diff", "rust", "FL1", "--since-review"]).stderr,
        &["no earlier"],
    );

    // The level below gains a line too, which is no change of this level's.
    let retitle = |main: String| main.replace("//! Does", "//! Words.\n//! Does");
    let explain = |main: String| main.replace("fn count(", "/// As the C does.\nfn count(");
    let mut rework = writes(1, &explain(retitle(port(1))), "done");
    rework["acts"][1]["message"] = "Documented `count`.".into();
    project.script(&[answers, writes(0, &retitle(port(0)), "done"), rework]);
    project.exits(0, &["reject", "FL1", "--at", "src/main.rs:16", "-m", "Document it."]);
    project.exits(0, &["reject", "FL0", "-m", "Give it a title."]);
    project.exits(3, &["run", "--until", "FL1"]);
    let since = project.json(&["diff", "rust", "FL1", "--since-review"]);
    let diff = text(&since["diff"]);
    let changes: Vec<_> = diff.lines().skip(2).filter(|it| it.starts_with(['+', '-'])).collect();
    assert_eq!(changes, ["+/// As the C does."]);
    assert_eq!((items(&since["hunks"]).len(), &since["since"]), (1, &proposal["proposal"]));

    assert_eq!(
        ask("src/main.rs:19", "And tabs?"),
        json!({ "thread": first["thread"], "is_reply": true })
    );
    assert_has(
        &project.exits(0, &["summary", "FL1"]).stdout,
        &[
            "> Documented `count`.",
            "last word was to approve",
            "It passes the gates with 4 cases",
            "not measured: new generated cases",
            "### On src/main.rs:19",
            r"> The C splits at \<blanks>.",
            "The translator has yet to answer.",
        ],
    );

    project.exits(0, &["accept", "FL0"]);
    assert_has(&project.exits(0, &["accept", "FL1"]).stdout, &["will still answer 1 question"]);
    project.exits(0, &["run", "--until", "FL1"]);
    let prompt = project.prompts("translator").pop().unwrap();
    assert_has(&prompt, &["- You: The C splits at <blanks>.", "And tabs?"]);
    let thread = &project.json(&["threads", "FL1"])["threads"][0];
    assert_eq!((items(&thread["messages"]).len(), &thread["awaiting"]), (4, &json!(false)));
    assert_eq!(project.read(MAIN), explain(retitle(port(1))));
    let row = record(&project, "FL1");
    assert_eq!([&row["questions"], &row["sent_back"], &row["comments"]], [2, 1, 1]);
}

#[test]
fn one_hunk_is_undone_alone_and_the_report_says_how_each_was_decided() {
    let project = Project::queued();
    project.exits(0, &["accept", "FL1", "--hunk", "src/main.rs"]);
    project.exits(0, &["reject", "FL2", "--hunk", "2", "-m", "No."]);
    project.exits(0, &["undo", "FL1", "--hunk", "1"]);
    assert_eq!(decisions(&project, "FL1"), json!([null, true]));
    assert_eq!(decisions(&project, "FL2"), json!([null, false]));
    assert_has(&project.exits(1, &["undo", "FL1", "--hunk", "1"]).stderr, &["not been decided"]);
    project.exits(0, &["undo", "FL2", "--hunk", "2"]);
    assert_eq!(project.states(), "in-review in-review in-review");

    project.exits(0, &["ask", "FL0", "-m", "Why?"]);
    assert_has(&project.exits(0, &["undo"]).stdout, &["undid asking about FL0"]);
    assert_has(&project.exits(2, &["ask", "FL0", "-m", " "]).stderr, &["is empty"]);
    project.exits(0, &["accept", "FL0"]);
    project.exits(0, &["accept", "FL1", "--hunk", "1"]);
    let refusal = project.exits(1, &["undo", "FL1", "--hunk", "2"]).stderr;
    assert_has(&refusal, &["FL1 has landed", "`ferry undo` takes the landing back"]);
    project.migrate(0, "none");

    let amount = |hunks: usize, lines: usize| json!({ "hunks": hunks, "lines": lines });
    let [first, second, third] = ["FL0", "FL1", "FL2"].map(|level| record(&project, level));
    assert_eq!([&first["one_by_one"], &first["not_recorded"]], [&amount(0, 0); 2]);
    assert!(first["rest_of_level"]["hunks"].as_u64() >= Some(4) && first["questions"] == 0);
    assert_eq!([&second["one_by_one"], &second["by_file"]], [&amount(1, 3), &amount(1, 4)]);
    assert_eq!(third["unreviewed"], amount(2, 7));
    assert_eq!([&third["sent_back"], &third["comments"]], [0, 0]);
    assert_has(&project.read(".ferry/report.html"), &[r#"2&nbsp;<span class="dim">(7)"#]);

    project.exits(0, &["undo"]);
    let third = record(&project, "FL2");
    assert_eq!([&third["unreviewed"], &third["pending"]], [&amount(0, 0), &amount(2, 7)]);
    project.exits(0, &["rollback", "FL0"]);
    assert_eq!(record(&project, "FL1"), Value::Null);
}
