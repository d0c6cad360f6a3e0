//! Undefined behaviour in the C: what is excused, what is compared, and what is asked.
//!
//! A scripted adversary supplies the inputs, so that no test depends on what a search finds.

use serde_json::{Value, json};

use crate::project::{Project, assert_has, items, omissions, once, text, writes};

const PORT: &str = include_str!("../ports/poke/src/main.rs");

const RUN: [&str; 5] = ["run", "--agent", "fake", "--review", "none"];

/// `poke` as one level, with an adversary who writes these `scripts`.
fn poke(scripts: &[&str], rules: &[Value]) -> Project {
    let mut inputs = json!({});
    for (index, script) in scripts.iter().enumerate() {
        inputs[format!("inputs/{index}/args")] = "first second".into();
        inputs[format!("inputs/{index}/stdin")] = format!("{script}\n").into();
    }
    let probe = json!({ "stage": "probe", "acts": [{ "write": inputs }, { "report": "done" }] });
    let project = Project::copy_of("poke");
    project.add_agent(
        "fake",
        &[&[probe], rules, &[json!({ "acts": [{ "report": "done" }] })]].concat(),
    );
    project.append("ferry.toml", "[fuzz]\ncount = 0\n[roles]\nadversary = \"fake\"\n");
    let level = "[[level]]\nid = 'FL0'\nname = 'all'\ncases = ['tests/*']\n";
    project.write("ferry.plan.toml", &format!("version = 1\n{level}"));
    project
}

fn claims(status: &str, message: &str) -> Value {
    once(json!({ "stage": "translate", "acts": [{ "report": status, "message": message }] }))
}

/// The number of the line of `poke.c` that has `code`.
fn line_with(code: &str) -> usize {
    1 + include_str!("poke/poke.c")
        .lines()
        .position(|line| line.contains(code))
        .expect("a line has it")
}

/// The stdin of each case that was kept.
fn kept(project: &Project) -> Vec<String> {
    let cases = project.events("cases-kept").into_iter().flat_map(|event| items(&event["cases"]));
    cases.map(|kept| text(&kept["case"]["stdin"]).trim().to_owned()).collect()
}

#[test]
fn inputs_that_touch_foreign_memory_raise_no_alarm() {
    let scripts =
        ["argument 5", "printable -6000", "printable 300", "skip 42", "show -1", "bump 24"];
    let project = poke(&scripts, &[writes(0, PORT, "done")]);
    project.exits(0, &RUN);
    assert_eq!(kept(&project), [""; 0]);
    let set_aside = omissions(&project.json(&["status"]), "set-aside");
    assert_has(
        &set_aside,
        &["inputs that break the C", "in argument", "in printable", "in show", "in bump"],
    );
}

#[test]
fn try_says_when_a_difference_is_the_fault_of_the_c() {
    let project = Project::copy_of("poke");
    project.write_crate("rust", &PORT.replace("wrapping_mul(31)", "wrapping_mul(32)"));
    project.replace("rust/Cargo.toml", "words", "poke");
    let tried = |script: &str| {
        project.write("script", script);
        let stdin = std::fs::File::open(project.root.join("script")).unwrap();
        let output = project.command(&project.root, &["try"]).stdin(stdin).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        String::from_utf8(output.stdout).unwrap()
    };
    assert_has(&tried("show 20\n"), &["They differ", "the C is undefined on it", "in show"]);
    let harmless = tried("hash overflowing\n");
    assert_has(&harmless, &["They differ"]);
    assert!(!harmless.contains("let that pass"), "{harmless}");
}

#[test]
fn a_harmless_report_excuses_nothing_and_is_listed_once() {
    let panics = PORT.replace("value.wrapping_mul(31)", "value.strict_mul(31)");
    let rules = [once(writes(0, &panics, "done")), writes(0, PORT, "done")];
    let project = poke(&["hash overflowing", "hash overflows too"], &rules);
    project.exits(0, &RUN);
    assert_eq!(kept(&project).len(), 2);
    let bugs: Vec<Value> = project.events("bug-found").iter().map(|it| it["bug"].clone()).collect();
    assert!(bugs.iter().all(|bug| bug["harmless"] == true), "{bugs:#?}");
    let products = bugs.iter().filter(|bug| text(&bug["report"]).contains("overflow: N * N"));
    assert_eq!(products.count(), 1, "{bugs:#?}");
    assert_eq!(omissions(&project.json(&["status"]), "set-aside"), "");
}

#[test]
fn one_answer_covers_every_input_with_a_cause_and_no_other() {
    let line = line_with("*(int *)handles[handle]");
    let message = format!("../c/poke.c:{line} when `handle == 1` reads a FILE as an int.");
    let rules = [once(writes(0, PORT, "done")), claims("bad-test", &message)];
    let project = poke(&["peek 1"], &rules);
    project.exits(3, &RUN);
    let asked = project.escalation("bad-test");
    assert_has(&text(&asked["question"]), &[&format!("poke.c:{line} when `handle == 1`")]);
    assert_eq!(asked["recommended"], "accept");
    project.exits(0, &["answer", "1", "--accept"]);
    project.exits(0, &RUN);
    assert_has(
        &omissions(&project.json(&["status"]), "waived"),
        &["undefined behaviour at poke.c"],
    );

    // In a search too, and after the line has moved. The port is made right in all else.
    project.replace("poke.c", "#include <ctype.h>", "\n\n#include <ctype.h>");
    project.replace("poke.c", "\"dxa\"", "\"dx\"");
    project.replace("rust/src/main.rs", "(b\"print\", [b'a', ..]) => return None,", "");
    let fuzzed = project.json(&["fuzz", "--seconds", "1"]);
    assert_eq!(fuzzed["divergences"], json!([]));
    assert!(fuzzed["waived"].as_u64() > Some(0), "{fuzzed:#}");

    // The same line with another handle is still held to the C.
    project.replace("rust/src/main.rs", "cells[0] & 0x7fff_0000", "cells[0] & 0x7fff_0001");
    assert_has(&project.exits(1, &["fuzz", "--first", "--seconds", "300"]).stdout, &["peek"]);
}

#[test]
fn a_waiver_follows_its_line_and_ends_with_it() {
    let line = line_with("*(int *)handles[handle]");
    let message = format!("tests/file.poke: poke.c:{line} when `handle == 1` reads a FILE.");
    let acts =
        json!([{ "write": { "src/main.rs": PORT } }, { "report": "bad-test", "message": message }]);
    let project = poke(&["hash a"], &[once(json!({ "stage": "translate", "acts": acts }))]);
    project.write("tests/file.poke", "peek 1\n");
    project.exits(3, &RUN);
    project.exits(0, &["answer", "1", "--accept"]);
    project.replace("poke.c", "#include <ctype.h>", "\n#include <ctype.h>");
    project.exits(0, &RUN);
    let waived = omissions(&project.json(&["status"]), "waived");
    assert_has(&waived, &["tests/file.poke", &format!("poke.c:{}", line + 1)]);

    project.replace("poke.c", "*(int *)handles[handle] & 0x7fff0000", "handle");
    project.exits(3, &RUN);
    assert_eq!(omissions(&project.json(&["status"]), "waived"), "");
    assert_has(&project.exits(1, &["check"]).stdout, &["tests/file.poke"]);
}

#[test]
fn a_claim_about_a_line_that_has_proved_harmless_is_not_recommended() {
    let panics = PORT.replace("value.wrapping_mul(31)", "value.strict_mul(31)");
    let message = format!("poke.c:{} when `value > 1 << 26` overflows", line_with("value * 31"));
    let rules = [once(writes(0, &panics, "done")), claims("bad-test", &message)];
    let project = poke(&["hash overflowing"], &rules);
    project.exits(3, &RUN);
    let asked = project.escalation("bad-test");
    assert_has(&text(&asked["happened"]), &["every build gives the same answer"]);
    assert_eq!(asked["recommended"], "reject");
}

#[test]
fn a_line_that_passing_cases_run_is_called_broad_and_a_wrong_line_is_refuted() {
    let right = line_with("*(int *)handles[handle]");
    let wrong = line_with("++cells[index]");
    let rules = [
        once(writes(0, PORT, "done")),
        claims("bad-test", &format!("poke.c:{wrong} is undefined")),
        json!({ "stage": "investigate", "acts": [{ "report": "more-work" }] }),
        claims("bad-test", &format!("poke.c:{right} is undefined")),
    ];
    let project = poke(&["peek 1"], &rules);
    project.exits(3, &RUN);
    assert_has(&text(&project.events("claim-tried")[0]["evidence"]), &["None of them comes to"]);
    let asked = project.escalation("bad-test");
    assert_has(&text(&asked["happened"]), &["This is broad: 1 given case"]);
    assert_eq!(asked["recommended"], "reply");
    assert!(items(&asked["subject"]["cases"]).iter().all(|it| text(it).starts_with("generated/")));
}

#[test]
fn a_feature_that_is_left_out_waives_its_own_cases_by_name() {
    let without = PORT.replace("line_of(hash(text) % 97)", "line_of(hash(b\"\"))");
    let also_wrong = without.replace("{:x}", "{:X}");
    let message = "hashing: `hash` cannot be ported. It is called by `main`.";
    let acts = json!([
        { "write": { "src/main.rs": also_wrong } },
        { "report": "infeasible", "message": message },
    ]);
    let rules = [once(json!({ "stage": "translate", "acts": acts })), writes(0, &without, "done")];
    let project = poke(&["hash anything"], &rules);
    project.write("tests/hash-again.poke", "hash z\n");
    project.exits(3, &RUN);
    let asked = project.escalation("infeasible");
    assert_has(&text(&asked["question"]), &["\"hashing\"", "waive 2 cases"]);
    assert_has(&text(&asked["on_accept"]), &["any generated input that runs hash."]);

    project.exits(0, &["answer", "1", "--accept"]);
    project.exits(0, &RUN);
    assert_eq!(project.read("rust/src/main.rs"), without);
    assert_eq!(kept(&project), [""; 0]);
    assert_has(&omissions(&project.json(&["status"]), "waived"), &["feature \"hashing\", in hash"]);

    project.write("tests/hash-later.poke", "hash later\n");
    project.exits(0, &RUN);
    assert_has(&omissions(&project.json(&["status"]), "waived"), &["tests/hash-later.poke"]);
    assert_eq!(project.events("escalated").len(), 1);
}
