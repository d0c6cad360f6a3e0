//! "Done" is true of the files as they are now, and whatever it leaves out stands beside it.

use std::fs::File;
use std::process::Stdio;

use serde_json::Value;

use crate::project::{
    MAIN, Project, Running, SAY, assert_has, items, omissions, port, text, wait_until, writes,
};

const C: &str = "src/words.c";
const FIRST_LEVEL: [&str; 7] = ["run", "--agent", "fake", "--review", "none", "--until", "FL0"];

fn finished() -> Project {
    let project = Project::scripted(&[]);
    project.migrate(0, "none");
    assert!(project.is_done());
    project
}

/// Makes the C print the time before it calls each of `functions`, which sets their cases aside.
fn make_unrepeatable(project: &Project, functions: &[&str]) {
    let stamp = "#include <time.h>

static void stamp(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    fprintf(stderr, \"%ld\\n\", now.tv_nsec);
}

static void say";
    project.replace(C, "\nstatic void say", stamp);
    for function in functions {
        let call = format!("{function}(line");
        project.replace(C, &call, &format!("stamp();\n        {call}"));
    }
}

/// Gives the C a branch that no case takes.
fn add_untested_branch(project: &Project, word: &str) {
    let last = "    } else {\n";
    let branch = format!(
        "    }} else if (strcmp(line, \"{word}\") == 0) {{\n        puts(\"{word}!\");\n        \
         puts(\"{word}!!\");\n        puts(\"{word}!!!\");\n{last}"
    );
    project.replace(C, last, &branch);
}

/// Has `ferry fuzz` find an input on which the crate differs from the C. Returns the case's name.
fn find_divergence(project: &Project, rust: &str) -> String {
    let args = ["fuzz", "--first", "--seconds", "300", "--rust", rust, "--json"];
    let found: Value = serde_json::from_str(&project.exits(1, &args).stdout).expect("it is JSON");
    text(&found["divergences"][0]["case"])
}

fn delete_caches(project: &Project) {
    for name in ["index.json", "recording", "build", "fuzz"] {
        project.remove(&format!(".ferry/{name}"));
    }
}

#[test]
fn done_follows_the_c_the_cases_the_settings_and_the_rust_with_no_run() {
    let project = finished();
    let edits = [
        (C, "%zu", "%zu words"),
        ("tests/say/hello.txt", "hello", "goodbye"),
        ("ferry.toml", "{bin} {file}", "{bin} {file} | sort"),
        ("ferry.toml", "[fuzz]", "[rust]\ncrates = ['itoa']\n[fuzz]"),
        ("ferry.toml", "count = 0", "count = 40"),
        ("ferry.toml", "[fuzz]", "[speed]\nlimit = 2.0\n[fuzz]"),
        (MAIN, "rev()", "rev().skip(1)"),
    ];
    for (path, old, new) in edits {
        let original = project.read(path);
        project.replace(path, old, new);
        let status = project.json(&["status"]);
        assert_eq!(status["done"], false, "{path} with {new}");
        let outdated = status["outdated"].as_str().expect("the status says what changed");
        assert_has(&project.exits(0, &["status"]).stdout, &[outdated]);

        project.write(path, &original);
        let status = project.json(&["status"]);
        assert_eq!(status["done"], true, "{path} without {new}");
        assert_eq!(status["outdated"], Value::Null);
    }

    project.write("tests/say/new.txt", "a new case\n");
    assert!(!project.is_done());
    project.remove("tests/say/new.txt");
    assert!(project.is_done());
    assert_ne!(omissions(&project.json(&["status"]), "not-measured"), "");
}

#[test]
fn a_check_that_records_changed_c_does_not_make_it_done() {
    let project = finished();
    project.replace(C, "%zu", "%zu words");
    project.exits(1, &["check"]);
    assert!(!project.is_done());

    project.replace(C, "%zu words", "%zu");
    assert!(project.is_done());
    project.exits(0, &["check"]);
}

#[test]
fn a_readme_a_log_and_a_junit_file_change_nothing() {
    let project = finished();
    let tasks = project.tasks();
    project.write("README.md", "# words\n");
    project.write("nohup.out", "Some output.\n");
    project.exits(0, &["check", "--junit", "junit.xml"]);
    assert!(project.is_done());

    project.migrate(0, "none");
    assert_eq!(project.events("recorded").len(), 1);
    assert_eq!(project.tasks(), tasks);
}

#[test]
fn a_run_that_writes_its_log_in_the_project_records_once() {
    let project = Project::scripted(&[]);
    let log = File::create(project.root.join("run.log")).unwrap();
    let mut command = project.command(&project.root, &FIRST_LEVEL);
    let mut run = Running(command.stdout(Stdio::null()).stderr(log).spawn().unwrap());
    let recordings = || project.read("run.log").matches("recorded 5 cases").count();
    wait_until("the end of the run", || run.has_ended() || recordings() > 1);
    assert_eq!(project.events("recorded").len(), 1);
    assert_eq!(project.read(MAIN), port(0));
}

#[test]
fn levels_whose_cases_were_all_set_aside_need_a_waiver() {
    let project = Project::scripted(&[0, 1, 2].map(|level| writes(level, SAY, "done")));
    project.replace("ferry.toml", "count = 0", "count = 40");
    make_unrepeatable(&project, &["count", "flip"]);
    for level in ["FL1", "FL2"] {
        project.migrate(3, "none");
        assert!(!project.is_done());
        let escalation = project.escalation("unverified");
        assert_eq!(escalation["level"], level);
        project.exits(0, &["answer", &escalation["id"].to_string(), "--accept"]);
    }

    project.migrate(0, "none");
    let status = project.json(&["status"]);
    assert_eq!(status["done"], true);
    assert_has(&omissions(&status, "waived"), &["FL1", "FL2"]);
    assert_has(&omissions(&status, "set-aside"), &["tests/count/one.txt", "tests/flip/abc.txt"]);
}

#[test]
fn cases_that_were_set_aside_show_wherever_a_result_does() {
    let project = Project::new();
    make_unrepeatable(&project, &["count", "flip"]);
    project.write_crate("rust", &port(0));
    project.exits(0, &["run", "--until", "plan"]);
    let cases = ["tests/count/one.txt", "tests/count/three.txt", "tests/flip/abc.txt"];

    project.exits(0, &["check", "--junit", "../junit.xml"]);
    let junit = project.read("../junit.xml");
    for case in cases {
        let element = junit.split("<testcase").find(|element| element.contains(case));
        assert!(element.is_some_and(|it| it.contains("<skipped")), "{case} in:\n{junit}");
    }
    for command in ["check", "status"] {
        let set_aside = omissions(&project.json(&[command]), "set-aside");
        assert_has(&set_aside, &cases);
        let summary = set_aside.lines().next().unwrap();
        assert_has(&project.exits(0, &[command]).stdout, &[summary]);
    }
    project.exits(0, &["report"]);
    assert_has(&project.read(".ferry/report.html").replace("&#x2f;", "/"), &cases);
}

#[test]
fn code_that_the_c_gains_and_nothing_runs_needs_a_waiver_each_time() {
    let project = finished();
    for word in ["shout", "whisper"] {
        add_untested_branch(&project, word);
        project.migrate(3, "none");
        assert!(!project.is_done());
        let escalation = project.escalation("unverified");
        let first = project.read(C).lines().position(|it| it.contains(&format!("{word}!")));
        let code = project.read(C).lines().nth(first.unwrap()).unwrap().trim().to_owned();
        let listed = format!("\n{C}:{}: {code}\n", first.unwrap() + 1);
        assert_has(&text(&escalation["happened"]), &["Nothing runs these lines of main:", &listed]);
        project.exits(0, &["answer", &escalation["id"].to_string(), "--accept"]);
        project.migrate(0, "none");
        assert!(project.is_done());
    }
}

#[test]
fn swapping_or_editing_lines_that_no_case_runs_gives_a_task() {
    let project = Project::scripted(&[]);
    let says = |first: &str, second: &str| {
        format!("puts(\"{first}\");\n        puts(\"{second}\");\n        return 2;\n    }}")
    };
    let refusal = format!("file)) {{\n        {}", says("usage", "sorry"));
    project.replace(C, "file))\n        return 2;", &refusal);
    project.migrate(0, "none");

    let swap = (says("usage", "sorry"), says("sorry", "usage"));
    let edit = (says("sorry", "usage"), says("sorry", "help"));
    for (old, new) in [swap, edit] {
        let rounds = project.prompts("translator").len();
        project.replace(C, &old, &new);
        project.run_in(&project.root, &["run", "--agent", "fake", "--review", "none"]);
        let prompts = project.prompts("translator");
        assert!(prompts.len() > rounds, "no task for:\n{new}");
        assert_has(&prompts[rounds], &["+        puts("]);
        for escalation in items(&project.json(&["status"])["escalations"]) {
            project.exits(0, &["answer", &escalation["id"].to_string(), "--accept"]);
        }
    }
}

#[test]
fn a_divergence_that_is_found_during_review_voids_the_proposal() {
    let project = Project::scripted(&[]);
    project.append("ferry.toml", "[run]\npatience = 1\n");
    project.migrate(3, "later");
    project.exits(0, &["accept", "FL0"]);
    project.exits(0, &["accept", "FL1"]);
    project.exits(0, &["export", "rust", "FL2", "../top"]);
    let case = find_divergence(&project, "../top");

    project.exits(1, &["accept", "FL2"]);
    assert_eq!(project.read(MAIN), port(1));
    // The gate draws no cases here, and must still hold the Rust to the one that was kept.
    project.migrate(3, "none");
    assert!(!project.is_done());
    assert_has(project.prompts("translator").last().unwrap(), &[&case]);
}

/// A project whose draws cannot fail a level, and whose corpus has an input that its port fails.
fn with_a_telling_corpus() -> Project {
    let project = Project::scripted(&[]);
    project.replace("ferry.toml", "count = 0", "count = 40\nrounds = 0\nthreshold = 0");
    project.append("ferry.toml", "[run]\npatience = 1\n");
    // The one line that no case runs refuses a call with no file, on which the port panics.
    wait_until("a corpus that runs every line", || {
        project.json(&["fuzz", "--c-only", "--seconds", "1"])["unreached"] == 0
    });
    project
}

#[track_caller]
fn assert_generated_cases_stop_the_first_level(project: &Project) {
    project.exits(3, &FIRST_LEVEL);
    let judged = project.events("judged");
    assert_eq!(judged[judged.len() - 1]["verdict"]["stopped_at"], "generated");
    assert!(project.events("proposed").is_empty());
}

#[test]
fn a_divergence_on_the_corpus_fails_the_gate_with_no_rounds_left() {
    assert_generated_cases_stop_the_first_level(&with_a_telling_corpus());
}

#[test]
fn the_corpus_outlives_the_caches() {
    let project = with_a_telling_corpus();
    delete_caches(&project);
    assert_generated_cases_stop_the_first_level(&project);
}

#[test]
fn deleting_the_caches_changes_no_verdict() {
    let project = finished();
    let tasks = project.tasks();
    delete_caches(&project);
    assert!(project.is_done());
    assert_eq!(project.json(&["check", "--level", "FL1"])["passed"], 4);
    project.migrate(0, "none");
    assert_eq!(project.tasks(), tasks);

    let case = find_divergence(&project, "rust");
    delete_caches(&project);
    assert!(!project.is_done());
    assert_eq!(project.json(&["check"])["findings"][0]["case"], case);
}

#[test]
fn a_shrunk_case_moves_with_its_entry_in_the_plan() {
    let project = Project::new();
    project.write_crate("../port", &port(2));
    let original = project.read("ferry.plan.toml");
    for (beside, lowest_level_cases) in [("flip", 2), ("say", 3), ("count", 2)] {
        let entry = format!("\"tests/{beside}/*\"");
        let entries = format!("{entry}, \"shrunk/tests/say/day.txt\"");
        project.write("ferry.plan.toml", &original.replace(&entry, &entries));
        project.exits(0, &["run", "--until", "reduce"]);
        let checked = project.json(&["check", "--rust", "../port", "--level", "FL0"]);
        let ran = checked["passed"].as_u64().unwrap() + checked["failed"].as_u64().unwrap();
        assert_eq!(ran, lowest_level_cases, "with the entry beside {beside}");
    }
}
