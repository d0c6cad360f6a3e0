//! Asking about a line, undoing one hunk, and the pages of a proposal. The agent is `external`.

use serde_json::{Value, json};

use crate::client::{Client, line};
use crate::project::{FL0, Project, fl1};

const PROPOSED: &str = ".ferry/view/FL1/rust/src/main.rs";

fn proposal(editor: &mut Client) -> Value {
    editor.request("ferry/proposal", json!({ "level": "FL1" }))
}

fn has_lens(editor: &mut Client, lens: &str) -> bool {
    editor.lenses(PROPOSED).iter().any(|it| it == lens)
}

#[test]
fn a_review_goes_back_and_forth_over_standard_lsp() {
    let project = Project::proposed();
    let mut editor = Client::start(&project);
    let first = proposal(&mut editor);
    editor.open(PROPOSED);
    assert!(has_lens(&mut editor, "0 Ask…") && first["since_review"].is_null());

    let draft = editor.choose(PROPOSED, 4, "Ask about line 5…");
    let draft = draft["path"].as_str().unwrap();
    editor.open_as(draft, &(project.read(draft) + "Why not puts?"));
    assert_eq!(editor.choose(draft, 0, "Send")["resumed"], true);
    let question = &proposal(&mut editor)["comments"][0];
    assert!(question["kind"] == "question" && question["awaiting"] == true, "{question}");

    // Hunks are decided meanwhile, and one of them is taken back.
    editor.choose(PROPOSED, 0, "Accept this hunk");
    editor.choose(PROPOSED, 16, "Drop this hunk");
    assert!(has_lens(&mut editor, "0 accepted · Undo"));
    editor.choose(PROPOSED, 0, "Undo the decision on this hunk");
    assert!(has_lens(&mut editor, "0 Accept") && has_lens(&mut editor, "15 dropped · Undo"));

    // An external agent can write in its folder, and that is not kept.
    assert!(
        project.translate("fn broken", "done", "It adds the newline.").contains("Why not puts?")
    );
    let thread = editor.marks(PROPOSED, "comment", 2);
    assert_eq!(thread[1]["message"], "ferry: The translator answers: It adds the newline.");
    let answered = proposal(&mut editor);
    let answer = &answered["comments"][1];
    assert_eq!([&answer["kind"], &answer["speaker"]], ["answer", "translator"]);
    assert_eq!((&answer["thread"], line(&answer["location"])), (&question["thread"], 4));
    assert_eq!(answered["proposal"], first["proposal"]);
    assert!(has_lens(&mut editor, "4 Reply…"));

    editor.execute("reject", json!({ "level": "FL1", "hunks": ["1"], "message": "Say more." }));
    project.translate(&fl1().replace("bye.", "bye.\n//! More."), "done", "Said more.");
    project.await_status(|status| status["levels"][1]["state"] == "in-review");
    let reworked = proposal(&mut editor);
    let hunks = reworked["files"][0]["hunks"].as_array().unwrap();
    let changed: Vec<_> = hunks.iter().map(|it| &it["changed_since_review"]).collect();
    assert_eq!(changed, [true, false, false]);
    let since = editor.choose(PROPOSED, 0, "Show what changed in FL1 since your review");
    assert_eq!(since["files"], reworked["since_review"]["files"]);
    assert_eq!(project.read(since["files"][0]["base"].as_str().unwrap()), fl1());
    assert!(project.read(since["path"].as_str().unwrap()).contains("\n+//! More.\n"));

    let summary = editor.choose(PROPOSED, 0, "Show the summary of FL1");
    assert_eq!(summary["path"], reworked["summary"]);
    let page = project.read(summary["path"].as_str().unwrap());
    assert!(page.contains("> Said more.") && page.contains("### On src/main.rs:6"), "{page}");
}

#[test]
fn a_question_after_a_stop_does_not_translate_further_levels() {
    let project = Project::new();
    project.ferry(&["run", "--detach", "--until", "FL0"]);
    project.translate(FL0, "done", "");
    project.await_status(|status| status["levels"][0]["state"] == "in-review");
    project.ferry(&["stop"]);

    let mut editor = Client::start(&project);
    assert_eq!(
        editor.execute("ask", json!({ "level": "FL0", "message": "Why?" }))["resumed"],
        true
    );
    project.translate(FL0, "done", "Because.");
    project.await_status(|status| status["waiting"] == true || status["task"]["level"] == "FL1");
    assert_eq!(project.ferry(&["status"])["levels"][1]["state"], "reduced");
}
