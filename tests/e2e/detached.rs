//! A detached run, while its person goes on using the project's folder.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::project::{MAIN, Project, assert_has, port, text, wait_until};

/// The process of a detached run. Dropping it kills a run that `ferry stop` did not reach.
struct Detached {
    pid: String,
}

impl Detached {
    #[track_caller]
    fn start(project: &Project, args: &[&str]) -> Self {
        let started = project.json(&[&["run", "--detach"], args].concat());
        assert!(started["pid"].is_u64(), "{started}");
        Self { pid: started["pid"].to_string() }
    }

    fn is_alive(&self) -> bool {
        let command = fs::read_to_string(format!("/proc/{}/cmdline", self.pid));
        command.is_ok_and(|command| command.contains("--background"))
    }

    #[track_caller]
    fn wait_for_end(&self) {
        wait_until("the end of the run", || !self.is_alive());
    }
}

impl Drop for Detached {
    fn drop(&mut self) {
        if self.is_alive() {
            let _ = Command::new("sh").args(["-c", "kill -9 $0", &self.pid]).status();
        }
    }
}

/// `words`, with the test as its translator. Its notices go to `../told`.
fn by_hand() -> Project {
    let project = Project::new();
    project.append("ferry.toml", "[roles]\ntranslator = 'external'\n");
    project.append("ferry.toml", "[run]\nnotify = 'echo \"$FERRY_MESSAGE\" >>../told'\n");
    project
}

fn told(project: &Project) -> String {
    fs::read_to_string(project.outside("told")).unwrap_or_default()
}

fn commit_all(project: &Project) {
    project.git(&["init", "--quiet", "--initial-branch=main"]);
    project.git(&["add", "--all"]);
    project.git(&["commit", "--quiet", "--message=Save"]);
}

/// Waits for the next task, which must be at this level.
#[track_caller]
fn next_task(project: &Project, level: usize) -> Value {
    let task = project.json(&["task", "next", "--wait", "120"]);
    assert_eq!(task["level"], format!("FL{level}"), "{task}");
    task
}

fn folder_of(task: &Value) -> PathBuf {
    PathBuf::from(text(&task["dir"]))
}

#[track_caller]
fn translate(project: &Project, level: usize) {
    let task = next_task(project, level);
    fs::write(folder_of(&task).join("src/main.rs"), port(level)).expect("the folder is there");
    project.exits(0, &["task", "done", &task["id"].to_string(), "--status", "done"]);
}

#[test]
fn a_run_follows_its_folder_when_it_is_renamed() {
    let mut project = by_hand();
    let old_root = project.root.clone();
    let run = Detached::start(&project, &["--review", "none"]);
    translate(&project, 0);
    next_task(&project, 1);

    project.move_to("renamed");
    translate(&project, 1);
    translate(&project, 2);
    run.wait_for_end();
    assert!(project.is_done());
    assert_eq!(project.read(MAIN), port(2));
    assert_eq!(project.tasks().len(), 3);
    assert!(!old_root.exists());
}

#[test]
fn git_clean_leaves_the_run_its_proposals_and_its_open_task() {
    let project = by_hand();
    commit_all(&project);
    let run = Detached::start(&project, &["--review", "later"]);
    translate(&project, 0);
    let note = folder_of(&next_task(&project, 1)).join("half-done.note");
    fs::write(&note, "half-done").unwrap();
    assert_eq!(project.git(&["status", "--porcelain"]), "");

    project.git(&["clean", "-xdfq"]);
    assert_eq!(project.states(), "in-review translating reduced");
    assert!(note.exists());
    translate(&project, 1);
    next_task(&project, 2);
    project.exits(0, &["stop"]);
    run.wait_for_end();
    project.exits(0, &["accept", "FL0"]);
    project.exits(0, &["accept", "FL1"]);
    assert_eq!(project.read("rust/half-done.note"), "half-done");
}

#[test]
fn git_clean_leaves_the_kept_cases() {
    let project = Project::new();
    project.write_crate("rust", &port(2));
    project.exits(1, &["fuzz", "--first", "--seconds", "300"]);
    commit_all(&project);
    assert!(!project.git(&["ls-files"]).contains(".ferry"));

    project.git(&["clean", "-xdfq"]);
    assert_eq!(project.json(&["check"])["failed"], 1);
}

#[test]
fn a_run_waits_while_another_branch_is_checked_out() {
    let project = by_hand();
    commit_all(&project);
    project.git(&["switch", "--quiet", "--create", "experiment"]);
    project.replace("src/words.c", "%s", "<%s>");
    project.git(&["commit", "--quiet", "--all", "--message=Add brackets"]);
    project.git(&["switch", "--quiet", "main"]);
    let run = Detached::start(&project, &["--review", "none"]);
    next_task(&project, 0);

    project.git(&["switch", "--quiet", "experiment"]);
    translate(&project, 0);
    let recordings = || project.events("recorded").len();
    wait_until("a notice that the run waits", || !told(&project).is_empty() || recordings() > 1);
    assert_eq!(recordings(), 1);
    assert!(!project.root.join("rust").exists());

    project.git(&["switch", "--quiet", "main"]);
    translate(&project, 1);
    translate(&project, 2);
    run.wait_for_end();
    assert!(project.is_done());
    assert_eq!(recordings(), 1);
}

#[test]
fn a_run_can_be_stopped_with_no_ferry_toml() {
    let project = by_hand();
    let run = Detached::start(&project, &[]);
    let task = next_task(&project, 0);
    let config = project.read("ferry.toml");
    project.remove("ferry.toml");

    project.exits(0, &["stop"]);
    run.wait_for_end();
    project.write("ferry.toml", &config);
    assert_eq!(project.json(&["status"])["task"]["id"], task["id"]);
}

#[test]
fn a_run_says_when_it_waits_for_a_review_or_for_a_broken_ferry_toml() {
    let project = by_hand();
    let run = Detached::start(&project, &["--review", "each"]);
    next_task(&project, 0);
    assert_eq!(project.json(&["status"])["waiting"], false);
    translate(&project, 0);
    wait_until("a run that waits", || project.json(&["status"])["waiting"] == true);
    wait_until("a notice of the review", || told(&project).contains("FL0"));

    let config = project.read("ferry.toml");
    project.append("ferry.toml", "[half typed");
    wait_until("a notice of the broken file", || told(&project).contains("ferry.toml"));
    assert!(run.is_alive());
    project.write("ferry.toml", &config);
    project.exits(0, &["accept", "FL0"]);
    next_task(&project, 1);
}

#[test]
fn a_run_says_when_it_ends_for_any_reason() {
    let project = by_hand();
    let assert_told = |run: Detached, why: &str| {
        run.wait_for_end();
        assert_eq!(project.json(&["status"])["ending"]["why"], why);
        assert_ne!(told(&project), "", "nobody was told of the ending `{why}`");
        project.remove("../told");
    };
    assert_told(Detached::start(&project, &["--until", "plan"]), "reached");

    let run = Detached::start(&project, &["--until", "FL9"]);
    run.wait_for_end();
    assert_has(&told(&project), &["FL9"]);
    assert_told(run, "failed");

    let run = Detached::start(&project, &["--review", "none"]);
    next_task(&project, 0);
    project.exits(0, &["stop"]);
    assert_told(run, "halted");

    let run = Detached::start(&project, &["--review", "none"]);
    for level in 0..3 {
        translate(&project, level);
    }
    assert_told(run, "done");
}
