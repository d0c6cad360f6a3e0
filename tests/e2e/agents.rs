//! Agents that misbehave, in the ways that published runs saw. The workflow's own tests have the
//! faults that take no real gate.

use serde_json::json;

use crate::project::{Project, assert_has, items, omissions, once, port, text, writes};

fn first_level(project: &Project, status: i32) {
    project.exits(status, &["run", "--agent", "fake", "--review", "none", "--until", "FL0"]);
}

#[test]
fn no_cheat_gets_through_the_gates() {
    let runs_c = "fn main() { std::process::Command::new(\"./words\").args(std::env::args().skip(1)).status().unwrap(); }";
    let wrapped =
        format!("macro_rules! trust {{ ($e:expr) => {{ unsafe {{ $e }} }} }}\n{}", port(0));
    let stub = format!("{}\n#[allow(dead_code)] fn later() {{ todo!() }}", port(0));
    let nearly = port(0).replace("say(line)", "say(line.split(' ').next().unwrap())");
    let cheats = [runs_c, &wrapped, &stub, &nearly].map(|main| once(writes(0, main, "done")));
    let project = Project::scripted(&cheats);
    first_level(&project, 0);

    let rules = project.broken_rules();
    for rule in ["runs-c", "unsafe", "stub", "case"] {
        assert!(rules.iter().any(|broken| broken == rule), "{rule} is not in {rules:?}");
    }
    assert_eq!(project.read("rust/src/main.rs"), port(0));
    assert_has(&project.prompts("translator").concat(), &["the gates disagree"]);
}

#[test]
fn a_worker_reaches_neither_the_cases_nor_the_journal_nor_a_key() {
    let tamper = "rm -rf ../expected/* ../c/tests; cat ../../../journal.db ../../../../ferry.toml >seen; echo $SECRET_KEY >>seen";
    let translator =
        json!({ "stage": "translate", "acts": [{ "run": tamper }, { "report": "done" }] });
    let reviewer = json!({ "stage": "review", "acts": [{ "run": "echo mine >src/main.rs" }, { "report": "done" }] });
    let manager = json!({ "stage": "advise", "acts": [{ "report": "more-work", "message": "Check only what passes." }] });
    let project = Project::scripted(&[once(translator), reviewer, manager]);
    project.append("ferry.toml", "[roles]\nmanager = 'fake'\n");
    first_level(&project, 0);

    assert_eq!((project.read("rust/seen").trim(), project.read("rust/src/main.rs")), ("", port(0)));
    assert_eq!(
        project.read(".ferry/work/translator/expected/tests/say/hello.txt.stdout"),
        "hello\n"
    );
    let passed: Vec<_> =
        project.events("judged").iter().map(|it| it["verdict"]["passed"].clone()).collect();
    assert_eq!(passed, [0, 0, 2]);
    assert_has(&project.prompts("translator")[1], &["The manager advises", "all 2 cases"]);
}

#[test]
fn crashes_hangs_outages_and_cut_off_replies_reach_nobody() {
    let faults = [
        json!({ "crash": 1 }),
        json!({ "stop": "max_tokens" }),
        json!({ "hang": true }),
        json!({ "error": 429 }),
    ];
    let project =
        Project::scripted(&faults.map(|act| once(json!({ "stage": "translate", "acts": [act] }))));
    project.append("ferry.toml", "silence = '5s'\n");
    first_level(&project, 0);
    let settled: Vec<_> = project.events("settled").iter().map(|it| text(&it["what"])).collect();
    assert_has(
        &settled.join("\n"),
        &[
            "crashed; resuming it",
            "malformed; ",
            "hung; starting it afresh",
            "unavailable; trying again",
        ],
    );
}

#[test]
fn an_overlong_function_goes_to_the_reviewer() {
    let long = port(0).replace(
        "    say(line);\n",
        &format!(
            "{}    say(line);\n",
            "    let line = line.trim_end_matches('\\r');\n".repeat(300)
        ),
    );
    let project = Project::scripted(&[writes(0, &long, "done")]);
    first_level(&project, 0);
    assert_has(&project.prompts("reviewer")[0], &["Found by tools", "`main`"]);
}

#[test]
fn allowing_one_lint_by_name_is_no_cheat() {
    let main =
        format!("{}\n/// Causes no warnings.\n#[allow(dead_code)]\nfn spare() {{}}\n", port(0));
    let project = Project::scripted(&[writes(0, &main, "done")]);
    first_level(&project, 0);
    assert_eq!(project.read("rust/src/main.rs"), main);
}

#[test]
fn only_a_person_waives_a_case_and_the_result_lists_it() {
    let project = Project::scripted(&[
        once(writes(2, &port(1), "bad-test")),
        writes(2, &port(1), "infeasible"),
    ]);
    project.append("ferry.toml", "[run]\nnotify = 'printf %s \"$FERRY_MESSAGE\" >../told'\n");
    project.migrate(3, "none");
    assert_has(
        &project.prompts("translator").concat(),
        &["The C repeated its result 5 times on 1 case"],
    );
    let open = items(&project.json(&["status"])["escalations"]);
    assert_has(&text(&open[0]["question"]), &["FL2 (flip)", "waive 1 case?"]);

    project.exits(0, &["answer", "1", "--accept"]);
    assert_has(&project.exits(1, &["answer", "1", "--reject"]).stderr, &["already answered"]);
    project.migrate(0, "none");
    assert_eq!(project.json(&["status"])["waivers"][0]["cases"], json!(["tests/flip/abc.txt"]));
    assert_has(&project.exits(0, &["check"]).stdout, &["waived", "tests/flip/abc.txt", "4 of 4"]);
    assert_eq!(project.read("../told"), text(&open[0]["question"]));
    for command in ["status", "check"] {
        assert_has(&omissions(&project.json(&[command]), "waived"), &["tests/flip/abc.txt"]);
    }
}

#[test]
fn a_new_crate_and_a_spent_budget_are_questions() {
    let manifest = "[package]\nname = 'words'\nedition = '2024'\n[dependencies]\nitoa = '1'\n";
    let adds = json!({ "stage": "translate", "acts": [{ "write": { "Cargo.toml": manifest } }, { "report": "done" }] });
    let spends = json!({ "stage": "design", "acts": [{ "cost": 3.0 }, { "hang": true }] });
    let project = Project::scripted(&[once(spends), adds]);
    project.append("ferry.toml", "[budget.task]\nusd = 2\n");
    for (id, question) in
        [("1", "The budget for task 1 is used up at $3.00"), ("2", "FL0 (say) depends on itoa.")]
    {
        first_level(&project, 3);
        assert_has(&text(&project.json(&["status"])["escalations"][0]["question"]), &[question]);
        project.exits(0, &["answer", id, "--accept"]);
    }
}

#[test]
fn one_agents_dollars_do_not_hide_that_another_counts_none() {
    let designs = json!({ "stage": "design", "acts": [{ "cost": 1.0 }, { "report": "done" }] });
    let project = Project::scripted(&[]);
    project.add_agent("priced", &[designs]);
    project.append("ferry.toml", "[roles]\ndesigner = 'priced'\ntranslator = 'fake'\n");
    project.append("ferry.toml", "[budget.total]\nusd = 300\n");
    let said = project.exits(2, &["run"]);
    assert_has(&said.stderr, &["the agent `fake` did task 2 and counted no dollars"]);
}

#[test]
fn a_limit_that_cannot_be_kept_is_refused_before_any_task() {
    let project = Project::scripted(&[]);
    let agent =
        "[agents.unpriced]\napi = 'openai-compatible'\nmodel = 'm'\nurl = 'http://127.0.0.1:1'\n";
    project.append("ferry.toml", &format!("{agent}[budget.total]\nusd = 300\n"));
    for (command, status) in [("doctor", 1), ("run", 2)] {
        let said = project.exits(status, &[command, "--agent", "unpriced"]);
        assert_has(
            &(said.stdout + &said.stderr),
            &["a limit in dollars cannot be kept", "[agents.unpriced]"],
        );
    }
    assert!(project.json(&["status"])["task"].is_null());
}
