//! The levels' C, and the planner and the simplifier, scripted.

use serde_json::{Value, json};

use crate::project::{Project, assert_has, once};

fn rule(stage: &str, level: &str, command: &str) -> Value {
    once(
        json!({ "stage": stage, "level": level, "acts": [{ "run": command }, { "report": "done" }] }),
    )
}

#[test]
fn a_planners_documents_are_checked_before_they_become_the_plan() {
    let plan = include_str!("words/ferry.plan.toml");
    let sections = |needs: &str| {
        format!(
            "## say\nFiles: src/words.c\n{needs}\n## count\nFiles: src/words.c\n## flip\nFiles: src/words.c"
        )
    };
    let writes = |plan: &str, features: String| {
        let files = json!({ "ferry.plan.toml": plan, "FEATURES.md": features });
        once(json!({ "stage": "plan", "acts": [{ "write": files }, { "report": "done" }] }))
    };
    let careless =
        writes(&plan.replace("tests/count/*", "tests/count/one.txt"), sections("Needs: flip"));
    let project = Project::scripted(&[careless, writes(plan, sections(""))]);
    project.append("ferry.toml", "[roles]\nplanner = 'fake'\n");
    std::fs::remove_file(project.root.join("ferry.plan.toml")).unwrap();

    project.exits(0, &["run", "--until", "plan"]);
    assert_has(
        &project.prompts("planner")[1],
        &["no level has tests/count/three.txt", "`say` needs `flip`"],
    );
    assert_eq!(project.read("ferry.plan.toml"), plan);
}

#[test]
fn a_simplifier_must_remove_the_feature_and_nothing_else() {
    let original = include_str!("words/src/words.c");
    let without = |text: &str, from: &str, to: &str| {
        let start = text.find(from).unwrap();
        format!("{}{}", &text[..start], &text[start + text[start..].find(to).unwrap()..])
    };
    let removed = without(&without(original, "static void flip", "int main"), "else if", "else {");
    let dead =
        removed.replace("int main", "void spare(int *x) {\n    x[0]++;\n    x[1]++;\n}\nint main");
    let hands_in = |text: &str, then: &str| {
        let acts =
            json!([{ "write": { "src/words.c": text } }, { "run": then }, { "report": "done" }]);
        once(json!({ "stage": "simplify", "level": "FL1", "acts": acts }))
    };
    let project = Project::scripted(&[
        rule("simplify", "FL1", "true"),
        hands_in(&removed.replace("int main", "#if 0\n#endif\nint main"), "true"),
        hands_in(&dead, "true"),
        hands_in(&removed.replace("%s\\n", "%.6s\\n"), "rm tests/say/day.txt"),
        hands_in(
            &removed,
            "echo good day >tests/say/day.txt; echo count x y >tests/flip/abc.txt; ferry check",
        ),
        rule("simplify", "FL1", "echo broken >>src/words.c"),
    ]);
    project.append("ferry.toml", "[roles]\nsimplifier = 'fake'\n");
    let said = project.exits(0, &["run", "--until", "reduce"]).stderr;

    let prompts = project.prompts("simplifier");
    let expected = [
        "[stub]",
        "[disabled]",
        "line coverage fell",
        "day.txt needs nothing that was removed",
        "Now tidy up",
    ];
    for (prompt, expected) in prompts[1..].iter().zip(expected) {
        assert_has(prompt, &[expected]);
    }
    assert_has(&project.exits(0, &["log", "--task", "5"]).stdout, &["ok: 4 of 4"]);
    assert_has(&said, &["FL0 settled: the simplifier's C stays unsound, so the cut stands"]);
    project.exits(0, &["export", "c", "FL1", "../one"]);
    assert_eq!(project.read("../one/src/words.c"), removed);

    project.migrate(0, "none");
    assert_eq!(
        (project.prompts("simplifier").len(), &project.json(&["check"])["passed"]),
        (prompts.len(), &json!(6))
    );
}

#[test]
fn finer_cuts_in_mid_migration_cost_no_level_and_no_task() {
    let project = Project::scripted(&[]);
    let branch =
        "    if (strncmp(line, \"flip \", 5) == 0)\n        line[255] = 0;\n    line[strcspn";
    project.replace("src/words.c", "    line[strcspn", branch);
    project.run_in(&project.root, &["run", "--agent", "fake", "--review", "later"]);
    project.exits(0, &["accept", "FL0"]);
    let diff = |language, level| project.exits(0, &["diff", language, level]).stdout;
    let kept = || (project.states(), diff("rust", "FL1"), project.prompts("translator").len());
    let before = kept();
    assert_eq!(before.0, "accepted in-review in-review");
    assert_has(&diff("c", "FL0"), &["line[255]"]);

    project.replace("ferry.plan.toml", "version = 1", "version = 1\ncuts = 'fine'");
    project.run_in(&project.root, &["run", "--agent", "fake", "--review", "later"]);
    assert!(!diff("c", "FL0").contains("line[255]"));
    assert_eq!(kept(), before);
}

#[test]
fn a_grammar_is_cut_by_the_lines_that_its_parser_names() {
    let project = Project::empty();
    let generate = r##"grep '^#include' g.y
        echo "#line $(sed -n '/LOUD/=' g.y) \"g.y\""
        sed -n 's/.*LOUD/void act(void)/p' g.y"##;
    project.write("generate.sh", generate);
    project.write("g.y", "%{\n#include <stdio.h>\n%}\n%%\nloud: LOUD { puts(\"loud\"); }\n%%\n");
    project
        .write("m.c", "void act(void);\nint main(int n) {\n  if (n > 1) act();\n  return 3;\n}\n");
    project.write("quiet.sh", "m");
    project.write("loud.sh", "m x");
    project.write(
        "ferry.toml",
        "[program]\nname = 'm'\nbuild = 'sh generate.sh >g.c && cc m.c g.c -o m'\nbinary = 'm'\n\
         [[tests]]\nfiles = ['quiet.sh', 'loud.sh']\nrun = 'sh {file}'\nsplit = false\n",
    );
    let level = |id, name| format!("[[level]]\nid = '{id}'\nname = 'n'\ncases = ['{name}.sh']\n");
    let levels = level("FL0", "quiet") + &level("FL1", "loud");
    project.write("ferry.plan.toml", &format!("version = 1\ncuts = 'fine'\n{levels}"));

    project.exits(0, &["run", "--until", "reduce"]);
    let diff = project.exits(0, &["diff", "c", "FL1"]).stdout;
    assert_has(&diff, &["-loud: LOUD { FERRY_CUT(FL1); }", "+loud: LOUD { puts(\"loud\"); }"]);
}
