//! What the design step settles: the levels' names, the crates, and the licence.

use serde_json::json;

use crate::project::{Project, assert_has, items, omissions, once, port, text, writes};

/// `words` with a licence, no plan yet, and a call of `localtime`.
fn project_with_needs(rules: &[serde_json::Value]) -> Project {
    let project = Project::scripted(rules);
    project.remove("ferry.plan.toml");
    project.write("COPYING", "Do as you like.\n");
    project.replace("src/words.c", "/* words:", "/* Copyright the authors. words:");
    project.replace("src/words.c", "#include <string.h>", "#include <string.h>\n#include <time.h>");
    project.replace(
        "src/words.c",
        "    FILE *file",
        "    localtime(&(time_t){0});\n    FILE *file",
    );
    project
}

#[test]
fn the_designer_names_the_levels_and_asks_once_for_its_crates() {
    let manifest = |dependencies: &str| {
        format!("[package]\nname = 'words'\nedition = '2024'\n[dependencies]\n{dependencies}")
    };
    let design = json!({ "stage": "design", "acts": [
        { "run": "grep -c localtime ../levels/FL0.diff >seen.note" },
        { "write": { "Cargo.toml": manifest("jiff = '1'\nitoa = '1'") } },
        { "report": "done", "message": "One file.\nFL0 = saying\nFL1 = theirs\nFL7 = none" },
    ] });
    let refusing = port(2).replace(
        "    say(line);",
        "    let _ = std::io::Error::from_raw_os_error(38);\n    say(line);",
    );
    let stubs = json!({ "stage": "translate", "acts": [
        { "write": { "Cargo.toml": manifest(""), "src/main.rs": refusing } },
        { "report": "done" },
    ] });
    let project = project_with_needs(&[
        design,
        once(stubs),
        writes(0, &port(2), "done"),
        writes(1, &port(2), "done"),
    ]);
    project.exits(0, &["run", "--until", "plan"]);
    project.replace("ferry.plan.toml", "\"count, flip\"", "'my own'  # Mine.");
    let plan = project.read("ferry.plan.toml");

    project.migrate(3, "none");
    assert_eq!(project.read("ferry.plan.toml"), plan.replace("\"core\"", "\"saying\""));
    assert_eq!(items(&project.json(&["status"])["levels"])[0]["name"], "saying");
    assert_has(
        &project.prompts("designer")[0],
        &["**time zones** (localtime): `jiff = \"1\"`", "made up the names of FL0."],
    );
    let question = project.escalation("crates");
    assert_has(&text(&question["question"]), &["The design would have the port use itoa, jiff"]);
    assert_has(
        &text(&question["happened"]),
        &["- time zones (localtime): jiff", "own choice: itoa"],
    );

    project.exits(0, &["answer", "1", "--reject"]);
    project.migrate(0, "none");
    assert_eq!((project.events("reduced").len(), project.events("escalated").len()), (2, 1));
    assert_eq!(project.broken_rules().iter().filter(|rule| *rule == "stub").count(), 1);
    assert_eq!(project.read("rust/seen.note"), "1\n");
    assert_eq!(project.read("rust/COPYING"), "Do as you like.\n");
    assert_has(&project.read("rust/C-NOTICES.txt"), &["src/words.c", "Copyright the authors."]);
    assert_has(&project.prompts("reviewer")[1], &["find how it does each: time zones (localtime)"]);
    assert_has(&omissions(&project.json(&["status"]), "not-measured"), &["time zones (localtime)"]);

    project.append("rust/COPYING", "So may the port's users.\n");
    assert_eq!(omissions(&project.json(&["status"]), "left-out"), "");
    project.write("COPYING", "Do as you are told.\n");
    assert_has(&omissions(&project.json(&["status"]), "left-out"), &["licence", "COPYING"]);

    project.write("rust/src/main.rs", &refusing);
    assert_has(&omissions(&project.json(&["check"]), "left-out"), &["ENOSYS", "src/main.rs:"]);
}
