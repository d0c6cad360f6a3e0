//! Every role has the translator's fault policy, and its tasks last as the translator's do.

use serde_json::{Value, json};

use crate::project::{
    Output, Project, assert_has, items, leaves_half_done, once, plan, port, text,
};

#[derive(Debug, Clone, Copy)]
enum Role {
    Planner,
    Simplifier,
    /// The adversary of a project that has no cases.
    FirstAdversary,
    Adversary,
    Refiner,
}

impl Role {
    fn key(self) -> &'static str {
        match self {
            Self::Planner => "planner",
            Self::Simplifier => "simplifier",
            Self::FirstAdversary | Self::Adversary => "adversary",
            Self::Refiner => "refiner",
        }
    }

    fn stage(self) -> &'static str {
        match self {
            Self::Planner => "plan",
            Self::Simplifier => "simplify",
            Self::FirstAdversary | Self::Adversary => "probe",
            Self::Refiner => "refine",
        }
    }

    /// A command that needs the role for at least two tasks, unless the first is done well.
    fn command(self) -> &'static [&'static str] {
        match self {
            Self::Planner | Self::FirstAdversary => &["run", "--until", "plan"],
            Self::Simplifier => &["run", "--until", "reduce"],
            Self::Adversary => &["run", "--review", "none", "--until", "FL1"],
            Self::Refiner => &["refine", "--rust", "rust", "--review", "none"],
        }
    }

    /// A rule with which the role's command comes to a good end.
    fn succeeds(self) -> Value {
        let files = match self {
            Self::Planner => {
                let sections = ["say", "count", "flip"];
                let sections = sections.map(|name| format!("## {name}\nFiles: src/words.c\n"));
                json!({ "ferry.plan.toml": plan([0, 1, 2]), "FEATURES.md": sections.concat() })
            }
            Self::FirstAdversary => json!({ "inputs/a/args": "text", "inputs/a/text": "hello\n" }),
            Self::Simplifier | Self::Adversary | Self::Refiner => json!({}),
        };
        self.plays(&json!([{ "write": files }, { "report": "done" }]))
    }

    fn plays(self, acts: &Value) -> Value {
        json!({ "stage": self.stage(), "acts": acts })
    }

    /// A project in which `fake` has the role and follows `rules`. Its notices go to `../told`.
    fn project(self, rules: &[Value]) -> Project {
        let project = Project::scripted(rules);
        project.append(
            "ferry.toml",
            "[run]\npatience = 2\nnotify = 'echo \"$FERRY_MESSAGE\" >>../told'",
        );
        project.append(
            "ferry.toml",
            &format!("[roles]\ntranslator = 'fake'\n{} = ['fake']", self.key()),
        );
        match self {
            Self::Planner => project.remove("ferry.plan.toml"),
            Self::Simplifier => {
                // With two levels there is one to simplify, which keeps the test short.
                let whole = plan([0, 1, 2]);
                let lower = whole.split("\n[[level]]\nid = \"FL2\"").next().unwrap_or_default();
                let merged = lower.replace("count/*\"", "count/*\", \"tests/flip/*\"");
                project.write("ferry.plan.toml", &merged);
            }
            Self::FirstAdversary => {
                let tests = "[[tests]]\nfiles = \"tests/*/*.txt\"\nrun = \"{bin} {file}\"\n";
                project.replace("ferry.toml", tests, "");
                project.remove("ferry.plan.toml");
            }
            Self::Adversary => {}
            Self::Refiner => {
                let unchecked =
                    "    let text = unsafe { std::str::from_utf8_unchecked(text.as_bytes()) };";
                let say = "fn say(text: &str) {";
                project.write_crate("rust", &port(2).replace(say, &format!("{say}\n{unchecked}")));
                project.append("ferry.toml", "[refine]\nqueries = 3\n");
            }
        }
        project
    }

    #[track_caller]
    fn run(self, project: &Project, status: i32) -> Output {
        project.exits(status, self.command())
    }

    fn tasks(self, project: &Project) -> Vec<Value> {
        project.tasks().into_iter().filter(|task| task["stage"] == self.stage()).collect()
    }
}

/// Asserts that one escalation waits and that `run.notify` has told of it. Returns its id.
#[track_caller]
fn assert_asked(project: &Project, kind: &str) -> String {
    let escalation = project.escalation(kind);
    assert_has(&project.read("../told"), &[&text(&escalation["question"])]);
    escalation["id"].to_string()
}

fn crashes(role: Role) {
    let crash = [role.plays(&json!([{ "crash": 1 }]))];
    let project = role.project(&crash);
    project.add_agent("second", &crash);
    project.add_agent("third", &[role.succeeds()]);
    project.replace("ferry.toml", "['fake']", "['fake', 'second']");

    role.run(&project, 3);
    assert_asked(&project, "stuck");
    let tasks = role.tasks(&project);
    let agents: Vec<_> = tasks.iter().map(|task| text(&task["agent"])).collect();
    assert_eq!(agents, [["fake"; 5], ["second"; 5]].concat());
    let fresh: Vec<_> = tasks.iter().map(|task| task["fresh"] == true).collect();
    assert_eq!(fresh, [true, false, false, true, true].repeat(2));

    project.replace("ferry.toml", "['fake', 'second']", "['third']");
    role.run(&project, 0);
    assert_eq!(role.tasks(&project)[tasks.len()]["agent"], "third");
    assert_eq!(project.json(&["status"])["escalations"], json!([]));
}

fn outage_and_key(role: Role) {
    let fails = |code: u32| once(role.plays(&json!([{ "error": code }])));
    let project = role.project(&[fails(429), fails(401), role.succeeds()]);

    role.run(&project, 3);
    let id = assert_asked(&project, "key");
    assert_eq!(role.tasks(&project).len(), 2);
    let settled: Vec<_> = project.events("settled").iter().map(|it| text(&it["what"])).collect();
    assert_has(&settled.join("\n"), &["trying again"]);

    project.exits(0, &["answer", &id, "--accept"]);
    role.run(&project, 0);
    assert!(role.tasks(&project).len() > 2);
}

fn budget(role: Role) {
    // The adversary comes after a translation, and an agent that counts nothing is refused.
    let acts =
        json!([{ "cost": 0.5 }, { "write": { "src/main.rs": port(0) } }, { "report": "done" }]);
    let translates = json!({ "stage": "translate", "level": "FL0", "acts": acts });
    let overspends = role.plays(&json!([{ "cost": 3.0 }, { "hang": true }]));
    let project = role.project(&[translates, overspends]);
    project.append("ferry.toml", "[budget.task]\nusd = 2\n");
    role.run(&project, 3);
    assert_asked(&project, "budget");
}

/// Kills a run in the role's second task, does `meanwhile`, and expects that task to go on.
/// `settings` go into the last table of `ferry.toml`.
fn interrupt(role: Role, settings: &str, meanwhile: impl FnOnce(&Project)) {
    let does_nothing = once(role.plays(&json!([{ "report": "done" }])));
    let project = role.project(&[does_nothing, leaves_half_done(role.stage(), "half-done")]);
    project.append("ferry.toml", settings);
    project.kill_once_written(role.command(), "half-done");
    let tasks = role.tasks(&project);
    assert_eq!(tasks.len(), 2);

    meanwhile(&project);
    project.script(&[leaves_half_done(role.stage(), "resumed")]);
    project.kill_once_written(role.command(), "resumed");
    assert_eq!(role.tasks(&project), tasks);
    assert_has(&project.in_workdirs(), &["half-done"]);
}

fn collect_garbage(project: &Project) {
    project.exits(0, &["gc"]);
}

macro_rules! tests_of {
    ($module:ident, $role:expr) => {
        mod $module {
            use super::*;

            #[test]
            fn a_crash_is_retried_then_handed_over_then_a_question_that_another_agent_settles() {
                crashes($role);
            }

            #[test]
            fn an_outage_is_waited_out_and_a_rejected_key_is_a_question() {
                outage_and_key($role);
            }

            #[test]
            fn a_spent_budget_is_a_question_that_the_person_is_told_of() {
                budget($role);
            }

            #[test]
            fn open_and_finished_tasks_survive_gc() {
                interrupt($role, "", collect_garbage);
            }
        }
    };
}

tests_of!(planner, Role::Planner);
tests_of!(simplifier, Role::Simplifier);
tests_of!(first_adversary, Role::FirstAdversary);
tests_of!(adversary, Role::Adversary);
tests_of!(refiner, Role::Refiner);

#[test]
fn a_new_readme_does_not_restart_a_refinement() {
    interrupt(Role::Refiner, "", |project| project.write("README.md", "# words\n"));
}

#[test]
fn a_refinement_with_no_rules_resumes_in_its_first_function() {
    interrupt(Role::Refiner, "rules = false\n", |_| {});
}

#[test]
fn another_planner_gets_its_turn_after_one_whose_plan_stayed_unsound() {
    let role = Role::Planner;
    let project = role.project(&[]);
    project.add_agent("second", &[role.succeeds()]);
    role.run(&project, 0);
    assert_ne!(project.read("ferry.plan.toml"), plan([0, 1, 2]));

    project.remove("ferry.plan.toml");
    project.replace("ferry.toml", "['fake']", "['second']");
    role.run(&project, 0);
    assert_eq!(project.read("ferry.plan.toml"), plan([0, 1, 2]));
}

#[test]
fn the_planners_spend_is_no_levels() {
    let role = Role::Planner;
    let spends =
        role.plays(&json!([{ "usage": { "input": 900, "output": 100 } }, { "report": "done" }]));
    let project = role.project(&[once(spends), role.succeeds()]);
    role.run(&project, 0);

    let status = project.json(&["status"]);
    assert_eq!(status["spend"]["tokens"], 1000);
    assert_eq!(status["spend_by_role"]["planner"]["tokens"], 1000);
    let by_level: Vec<_> =
        items(&status["levels"]).iter().map(|level| level["spend"]["tokens"].clone()).collect();
    assert_eq!(by_level, [0, 0, 0]);
}
