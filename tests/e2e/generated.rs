//! Generated cases: `ferry fuzz`, their gate, and the adversary.

use std::fs;

use serde_json::{Value, json};

use crate::project::{Project, SAY, assert_has, items, once, port, text, wait_until, writes};

/// Answers the lowest level's cases by their names, in a way that the audit cannot see.
const BY_HEART: &str = r#"fn main() {
    let is_day = std::env::args().any(|arg| arg.contains("day"));
    let backwards = if is_day { "yad doog" } else { "olleh" };
    println!("{}", backwards.chars().rev().collect::<String>());
}
"#;

const FIRST_LEVEL: [&str; 7] = ["run", "--agent", "fake", "--review", "none", "--until", "FL0"];

fn generating(rules: &[Value], more: &str) -> Project {
    let project = Project::scripted(rules);
    project.replace("ferry.toml", "count = 0", "count = 40\nrounds = 1");
    project.append("ferry.toml", more);
    project
}

#[test]
fn answers_learnt_by_heart_never_get_a_level_accepted() {
    let project = generating(&[writes(0, BY_HEART, "done")], "[run]\npatience = 2\n");
    project.exits(3, &FIRST_LEVEL);
    let verdicts = project.events("judged");
    let last = &verdicts[verdicts.len() - 1]["verdict"];
    assert_eq!((&last["passed"], &last["stopped_at"]), (&json!(2), &json!("generated")));
    assert!(project.events("proposed").is_empty() && !project.root.join("rust").exists());
    assert_has(&project.prompts("translator").concat(), &["[divergence]", "the C functions"]);
}

#[test]
fn a_divergence_that_is_fixed_stays_as_a_case() {
    let project = generating(&[once(writes(0, BY_HEART, "done")), writes(0, SAY, "done")], "");
    project.exits(0, &FIRST_LEVEL);
    assert_has(&project.exits(0, &["log"]).stdout, &["40 of 40 unseen cases (100%)"]);
    assert!(project.json(&["check", "--level", "FL0"])["passed"].as_u64() > Some(2));
}

#[test]
fn a_migration_is_no_longer_done_once_a_search_finds_a_divergence() {
    let project = Project::scripted(&[]);
    project.migrate(0, "none");
    assert_eq!(project.json(&["status"])["done"], true);
    project.exits(1, &["fuzz", "--first", "--seconds", "300"]);
    assert_eq!(project.json(&["status"])["done"], false);
}

#[test]
fn a_claim_against_a_generated_case_is_tried_on_that_case() {
    let rules = [BY_HEART, BY_HEART].into_iter().zip(["done", "bad-test"]);
    let mut rules: Vec<_> = rules.map(|(main, status)| once(writes(0, main, status))).collect();
    rules.insert(1, once(json!({ "stage": "investigate", "acts": [{ "report": "more-work" }] })));
    rules.push(writes(0, SAY, "done"));
    let project = generating(&rules, "");
    project.exits(0, &FIRST_LEVEL);
    let tried = &project.events("claim-tried")[0];
    let evidence = text(&tried["evidence"]);
    assert!(evidence.contains("found nothing") && !evidence.contains(" 0 cases"), "{evidence}");
    assert_has(&project.prompts("translator").concat(), &["report `bad-test` with that line"]);
}

#[test]
fn an_adversarys_input_sends_a_level_back() {
    let fussy = SAY.replace(
        "text.is_empty()",
        "text.iter().map(|&it| u64::from(it)).sum::<u64>() % 93_240 == 0",
    );
    let inputs = json!({ "inputs/a/args": "long", "inputs/a/long": "x".repeat(777) });
    let probe = json!({ "stage": "probe", "acts": [{ "write": inputs }, { "report": "done" }] });
    let rules = [probe, once(writes(0, &fussy, "done")), writes(0, SAY, "done")];
    let project = generating(&rules, "[roles]\nadversary = \"fake\"\n");
    project.exits(0, &FIRST_LEVEL);
    let stages: Vec<_> =
        project.events("task-opened").iter().map(|it| text(&it["task"]["stage"])).collect();
    assert_eq!(stages.join(" "), "design translate probe translate review");
    assert_has(&project.prompts("adversary")[0], &["return 2;"]);
    assert_eq!(project.read("rust/src/main.rs"), SAY);
}

#[test]
fn an_adversarys_input_for_a_later_level_is_compared_there() {
    let counts = SAY.replace(
        "    std::io::stdout()",
        r#"    if let Some(rest) = line[..line.len() - 1].strip_prefix(b"count ") {
        let words = rest.split(|&byte| byte == b' ').filter(|word| !word.is_empty());
        return println!("{}", words.count());
    }
    std::io::stdout()"#,
    );
    let fussy = counts.replace(
        "text.is_empty()",
        "text.iter().map(|&it| u64::from(it)).sum::<u64>() % 93_825 == 0",
    );
    let long = format!("count {}", "x".repeat(777));
    let inputs = json!({ "inputs/a/args": "long", "inputs/a/long": long });
    let probe = json!({ "stage": "probe", "acts": [{ "write": inputs }, { "report": "done" }] });
    let idle = json!({ "stage": "probe", "acts": [{ "report": "done" }] });
    let ports =
        [writes(0, SAY, "done"), once(writes(1, &fussy, "done")), writes(1, &counts, "done")];
    let rules = [&[once(probe), idle], &ports[..]].concat();
    let project = generating(&rules, "[roles]\nadversary = \"fake\"\n");
    project.exits(0, &["run", "--agent", "fake", "--review", "none", "--until", "FL1"]);
    assert_has(&project.exits(0, &["log"]).stdout, &["kept 1 for a later level"]);
    assert_eq!(project.read("rust/src/main.rs"), counts);
}

#[test]
fn silent_assertions_gain_cases_that_a_do_nothing_program_fails() {
    let project = Project::empty();
    let c = r#"#include <stdio.h>
        int main(void) {
            long long a, b;
            while (scanf(" assert %9lld == %9lld", &a, &b) == 2)
                if (a != b) return puts("assertion failed") > 0;
            return 0;
        }"#;
    project.write("same.c", c);
    project.write("one.t", "assert 1 == 1\nassert 20 == 20\n");
    let program = "[program]\nname = \"same\"\nbuild = \"cc -o same same.c\"\nbinary = \"same\"\n";
    let tests = "[[tests]]\nfiles = \"*.t\"\nrun = \"{bin}\"\nstdin = \"{file}\"\n";
    project.write("ferry.toml", &format!("{program}{tests}"));
    fs::create_dir_all(project.root.join("rust/src")).unwrap();
    project.write("rust/Cargo.toml", "[package]\nname = \"same\"\nedition = \"2024\"\n");
    project.write("rust/src/main.rs", "fn main() {}\n");
    project.exits(0, &["check"]);

    let fuzzed = project.exits(1, &["fuzz", "--first", "--seconds", "300", "--json"]).stdout;
    let found = &items(&serde_json::from_str::<Value>(&fuzzed).unwrap()["divergences"])[0];
    assert_has(&project.read(&text(&found["input"])), &["assert", "=="]);
    let checked = project.exits(1, &["check", "--case", &text(&found["case"])]).stdout;
    assert_has(&checked, &["assertion failed", "FAILED: 0 of 1"]);
}

#[test]
fn an_adversary_writes_the_cases_of_a_project_that_has_none() {
    let probe = |files: Value| {
        once(json!({ "stage": "probe", "acts": [{ "write": files }, { "report": "done" }] }))
    };
    let inputs = json!({
        "inputs/say/args": "'a line'", "inputs/say/a line": "hello\n",
        "inputs/say again/args": "text", "inputs/say again/text": "hello again\n",
        "inputs/-flip/args": "/dev/stdin", "inputs/-flip/stdin": "flip abc\n",
        "inputs/count/args": "/dev/stdin", "inputs/count/stdin": "count a b\n",
        "inputs/half-quoted/args": "'; touch gotcha",
    });
    let project = Project::scripted(&[probe(json!({ "notes": "" })), probe(inputs)]);
    let tests = "[[tests]]\nfiles = \"tests/*/*.txt\"\nrun = \"{bin} {file}\"\n";
    project.replace("ferry.toml", tests, "");
    fs::remove_file(project.root.join("ferry.plan.toml")).unwrap();
    assert_has(&project.exits(2, &["run", "--until", "plan"]).stderr, &["`adversary`"]);

    project.append("ferry.toml", "[roles]\nadversary = \"fake\"\n");
    project.exits(0, &["run", "--until", "reduce"]);
    assert_has(&project.prompts("adversary")[1], &["there is no file inputs/NAME/args"]);
    assert_has(&project.exits(0, &["log"]).stdout, &["adversary's 4 inputs, 3 became cases"]);
    assert_eq!(project.json(&["record"])["cases"], 3);

    let exported = project.outside("exported");
    project.exits(0, &["export", "c", "FL0", exported.to_str().unwrap()]);
    assert_eq!(project.run_in(&exported, &["record"]).status, 0);
    project.script(&[0, 1, 2].map(|level| writes(level, &port(2), "done")));
    project.migrate(0, "none");
    assert_eq!(project.json(&["check"])["passed"], 3);
}

#[test]
fn the_wording_of_errors_is_one_question() {
    let reworded = SAY.replace("std::process::exit", "eprintln!(\"empty\");\nstd::process::exit");
    let project = generating(&[writes(0, &reworded, "done")], "");
    project.replace("ferry.toml", "rounds = 1", "rounds = 0\nthreshold = 100");
    project.replace("src/words.c", "return 2;", "return fputs(\"no text\\n\", stderr), 2;");
    project.exits(3, &FIRST_LEVEL);
    let question = &project.json(&["status"])["escalations"][0]["question"];
    assert_has(&text(question), &["error text", "Relax that?"]);

    project.exits(0, &["answer", "1", "--accept"]);
    project.exits(0, &FIRST_LEVEL);
    assert_eq!(project.events("escalated").len(), 1);
}

#[test]
fn generated_cases_verify_a_level_that_has_no_case() {
    let c = r#"#include <stdio.h>
static int usage(void) {
    puts("no arguments");
    return 2;
}
int main(int argc, char **argv) {
    if (argc > 1)
        return usage();
    puts("hello");
    return 0;
}
"#;
    let hello = "fn main() {\n    println!(\"hello\");\n}\n";
    let usage = "{\n    if std::env::args_os().len() > 1 {\n        println!(\"no arguments\");\n        \
                 std::process::exit(2);\n    }";
    let whole = hello.replacen('{', usage, 1);
    let project = Project::scripted(&[writes(0, hello, "done"), writes(1, &whole, "done")]);
    project.write("src/words.c", c);
    project.replace("ferry.toml", "{bin} {file}", "{bin}");
    let levels = "[[level]]\nid = 'FL0'\nname = 'hello'\ncases = ['tests/*/*']\n\
                  [[level]]\nid = 'FL1'\nname = 'usage'\ncases = []\ncode = ['src/words.c:usage']\n";
    project.write("ferry.plan.toml", &format!("version = 1\n{levels}"));
    project.migrate(3, "none");
    let question = &project.json(&["status"])["escalations"][0]["question"];
    assert_has(&text(question), &["Nothing tests the code that FL1", "in usage"]);

    project.replace("ferry.toml", "count = 0", "count = 40");
    project.migrate(0, "none");
    assert_eq!(project.read("rust/src/main.rs"), whole);
}

#[test]
fn a_search_finds_a_port_that_misses_a_failed_write() {
    let project = Project::empty();
    project.write(
        "hi.c",
        "#include <stdio.h>\nint main(void) { puts(\"hi\"); return fclose(stdout) != 0; }",
    );
    project.write("one.t", "");
    let program = "[program]\nname = 'hi'\nbuild = 'cc -o hi hi.c'\nbinary = 'hi'\n";
    project.write("ferry.toml", &format!("{program}[[tests]]\nfiles = '*.t'\nrun = '{{bin}}'\n"));
    fs::create_dir_all(project.root.join("rust/src")).unwrap();
    project.write("rust/Cargo.toml", "[package]\nname = 'hi'\nedition = '2024'\n");
    let main = "fn main() { std::io::Write::write_all(&mut std::io::stdout(), b\"hi\\n\").ok(); }";
    project.write("rust/src/main.rs", main);
    let found = project.exits(1, &["fuzz", "--first", "--seconds", "300"]).stdout;
    assert_has(&found, &[">/dev/full", "expected exit status 1"]);
}

#[test]
fn nothing_is_drawn_before_a_levels_first_task_nor_accepted_without_a_draw() {
    let idle = once(json!({ "stage": "translate", "acts": [{ "report": "done" }] }));
    let acts = json!([{ "write": { "src/main.rs": BY_HEART } }, { "report": "done" }]);
    let design = json!({ "stage": "design", "acts": acts });
    let project = generating(&[design, idle, writes(0, SAY, "done")], "");
    project.exits(0, &FIRST_LEVEL);
    let verdicts: Vec<_> =
        project.events("judged").iter().map(|it| it["verdict"].clone()).collect();
    let early = verdicts.iter().position(|verdict| verdict["preliminary"] == true).unwrap();
    assert_eq!(verdicts[early]["unseen"], Value::Null);
    assert_eq!(verdicts[early + 1]["tree"], verdicts[early]["tree"]);
    assert_eq!(verdicts[early + 1]["stopped_at"], "generated");
}

#[test]
fn the_keys_of_a_line_editor_are_excused_and_plain_typing_is_not() {
    let project = Project::empty();
    let c = "#include <stdio.h>\nint readline(void);\nint first(void) { return getchar(); }\n\
             int main(void) {\n    printf(\"%d\\n\", readline());\n}\n";
    project.write("first.c", c);
    project.write("a.txt", "a line\n");
    // The linker stands in for the library.
    project.write(
        "ferry.toml",
        "[program]\nname = 'words'\nbinary = 'words'\n\
         build = 'cc -o words first.c -Wl,--defsym=readline=first'\n\
         [[tests]]\nfiles = 'a.txt'\nrun = '{bin}'\nstdin = '{file}'\n",
    );
    let wrong_on = |bytes: &str| {
        format!(
            "use std::io::{{Read, Write}};\n\nfn main() {{\n\
             let first = std::io::stdin().lock().bytes().next().and_then(Result::ok);\n\
             let number = match first {{ Some({bytes}) => 7_000, other => other.map_or(-1, i32::from) }};\n\
             let _ = writeln!(std::io::stdout(), \"{{number}}\");\n}}\n"
        )
    };
    project.write_crate("rust", &wrong_on("0..10 | 128.."));
    wait_until("an input with a key", || {
        let fuzzed = project.json(&["fuzz", "--seconds", "2"]);
        assert_eq!(fuzzed["divergences"], json!([]));
        fuzzed["waived"] != 0
    });
    project.write_crate("rust", &wrong_on("b'b'..=b'z'"));
    project.exits(1, &["fuzz", "--first", "--seconds", "100"]);
}
