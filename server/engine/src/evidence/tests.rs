//! Matching, ordering and suspects on small programs, with the counts written by hand.

use std::collections::BTreeMap;

use ferry_model::Files;
use ferry_model::coverage::{Coverage, Function, SourceFile};
use ferry_oracle::rust::Region;
use fixedbitset::FixedBitSet;

use super::functions::Side;
use super::runs::{Counted, Runs, Way};
use super::{Assessed, Assessment, Fold, RiskKind, counterparts, differences, risk, suspects};
use crate::hunks::Cut;
use crate::project::embedded;

/// How often each of three cases calls a function.
type Calls = [u64; 3];

fn cases(calls: Calls) -> FixedBitSet {
    (0..3).filter(|case| calls[*case] > 0).collect()
}

/// Two programs with one function to a line. Each line of the Rust is one region.
fn runs(rust: &[(&str, Calls)], c: &[(&str, &str, Calls)]) -> (Files, Runs) {
    let text: String = rust.iter().flat_map(|(line, _)| [*line, "\n"]).collect();
    let files = Files::from([("src/main.rs".to_owned(), text.into_bytes())]);
    let function = |(line, (name, ..)): (u32, &(&str, &str, Calls))| Function {
        name: (*name).to_owned(),
        first_line: line,
        last_line: line,
    };
    let source = SourceFile {
        path: "a.c".to_owned(),
        generated: false,
        functions: (1..).zip(c).map(function).collect(),
        executable: [].into(),
    };
    let text: String = c.iter().map(|(name, body, _)| format!("int {name}() {body}\n")).collect();
    let mut runs = Runs {
        rust: Side::of_rust(&files, |_| true),
        c: Side::of_c(
            &[source],
            &Files::from([("a.c".to_owned(), text.into_bytes())]),
            &Coverage::default(),
            &Coverage::default(),
        ),
        ..Runs::default()
    };
    let calls = rust.iter().map(|it| it.1).chain(c.iter().map(|it| it.2));
    for (function, calls) in runs.rust.functions.iter_mut().chain(&mut runs.c.functions).zip(calls)
    {
        (0..3).for_each(|case| function.note(case, 3, calls[case]));
    }
    for (line, (_, calls)) in (1..).zip(rust) {
        let region = Region { file: "src/main.rs".to_owned(), start: (line, 1), end: (line, 9) };
        runs.regions.push(Counted { region, cases: cases(*calls), way: Way::Code });
    }
    runs.links = counterparts::link(&runs.rust, &runs.c, &FixedBitSet::new());
    (files, runs)
}

fn ports(runs: &Runs) -> Vec<String> {
    let mut ports: Vec<_> =
        runs.ports().iter().map(|it| format!("{} {}", it.rust.name, it.c.name)).collect();
    ports.sort();
    ports
}

fn in_order(assessment: &Assessment) -> Vec<&Assessed> {
    assessment.order.iter().map(|id| &assessment.hunks[id]).collect()
}

#[test]
fn renamed_functions_that_the_same_cases_run_are_told_apart_by_their_calls() {
    let (_, runs) = runs(
        &[("fn p() { x += y }", [4, 9, 0]), ("fn q() { x += y }", [1, 2, 0])],
        &[("one", "{ x += y; }", [1, 2, 0]), ("two", "{ x += y; }", [4, 9, 0])],
    );
    assert_eq!(ports(&runs), ["p two", "q one"]);
}

#[test]
fn a_failing_case_counts_where_both_ran_and_c_of_a_later_level_needs_its_name() {
    let rust = [("fn leave() { say(7) }", [0, 0, 1]), ("fn other() {}", [1, 1, 0])];
    let (_, mut runs) = runs(&rust, &[("bye", "{ say(7); }", [0, 0, 1]), ("x", "{}", [0, 0, 0])]);
    let linked = |runs: &Runs| counterparts::link(&runs.rust, &runs.c, &cases([0, 0, 1])).len();
    assert_eq!(linked(&runs), 1);
    runs.c.functions[0].is_later = true;
    assert_eq!(linked(&runs), 0);
}

#[test]
fn an_alias_wins_and_a_helper_is_part_of_its_caller() {
    let (_, runs) = runs(
        &[("#[doc(alias = \"two\")] fn one() { help() }", [1, 1, 1]), ("fn help() {}", [0, 5, 0])],
        &[("one", "{ a(); }", [0, 0, 7]), ("two", "{ b(); }", [1, 0, 0])],
    );
    assert_eq!(ports(&runs), ["help two", "one two"]);
    assert_eq!(runs.unported().map(|it| &*it.located.name).collect::<Vec<_>>(), ["one"]);
}

#[test]
fn c_that_the_port_forgot_does_not_pass_for_inlined() {
    let c = [("go", "{ check(); }", [1, 1, 1]), ("check", "{ die(\"too deep\"); }", [1, 1, 1])];
    assert_eq!(ports(&runs(&[("fn go() {}", [1, 1, 1])], &c).1), ["go go"]);
    let inlined = [("fn go() { fail(\"too deep\") }", [1, 1, 1])];
    assert_eq!(ports(&runs(&inlined, &c).1), ["go check", "go go"]);
}

#[test]
fn what_no_case_runs_comes_first_and_a_changed_constant_is_named() {
    let (files, runs) = runs(
        &[
            ("fn plain() { go() }", [1, 1, 1]),
            ("fn limit() { n > 64 }", [1, 1, 0]),
            ("fn never() { go() }", [0, 0, 0]),
        ],
        &[
            ("plain", "{ go(); }", [1, 1, 1]),
            ("limit", "{ return n > 200; }", [1, 1, 0]),
            ("never", "{ go(); }", [0, 0, 0]),
        ],
    );
    let hunks = Cut::new(&Files::new(), &files, &BTreeMap::new()).hunks;
    let assessment = risk::assess(&Files::new(), &files, &hunks, &runs.rust, Some(&runs));
    let [never, limit, plain] = in_order(&assessment)[..] else { panic!("expected three hunks") };
    let evidence = |it: &Assessed| {
        let evidence = it.evidence.clone().expect("it is measured");
        (evidence.cases, evidence.lines_not_run, evidence.c_functions.join(" "))
    };
    assert_eq!(evidence(never), (0, vec![3], "never".to_owned()));
    assert_eq!(evidence(limit), (2, vec![], "limit".to_owned()));
    let risks: Vec<_> = limit.risks.iter().map(|risk| risk.text.as_str()).collect();
    assert_eq!(risks, ["only the Rust has 64", "only its C has 200"]);
    assert_eq!((plain.item.as_deref(), plain.risks.len()), (Some("fn plain"), 0));
}

#[test]
fn a_bound_that_is_one_off_is_named_and_one_that_is_only_negated_is_not() {
    let shifted = |rust: &str| {
        let c = [("deep", "{ if (n > MAX) die(); x << 2; }", [1, 1, 1])];
        let (_, runs) = runs(&[(rust, [1, 1, 1])], &c);
        differences::shifted_bounds(&runs.rust.functions[0], &[&runs.c.functions[0]])
    };
    assert_eq!(shifted("fn deep() { n >= MAX }"), [">= MAX where its C has > MAX"]);
    assert!(shifted("fn deep() { n <= MAX && x > 2 }").is_empty());
}

#[test]
fn the_kit_locks_tables_and_layout_are_folded_and_nothing_like_them() {
    let table = format!("const T: [u8; 9] = [\n{}];\n", "1,\n".repeat(9));
    let printf = String::from_utf8(embedded::kit()["printf.rs"].clone()).unwrap();
    let fold = |path: &str, old: &str, new: &str| {
        let file = |text: &str| Files::from([(path.to_owned(), text.into())]);
        let base = if old.is_empty() { Files::new() } else { file(old) };
        let hunks = Cut::new(&base, &file(new), &BTreeMap::new()).hunks;
        in_order(&Assessment::of_text(&base, &file(new), &hunks))[0].folded
    };
    assert_eq!(fold("src/kit/printf.rs", "", &printf), Some(Fold::Kit));
    assert_eq!(fold("src/kit/printf.rs", "", &printf.replacen("usize", "u8", 1)), None);
    assert_eq!(fold("Cargo.lock", "a\n", "b\n"), Some(Fold::Lock));
    assert_eq!(fold("a.rs", "", &table), Some(Fold::Table));
    assert_eq!(fold("a.rs", &table, &table.replacen("1,", "2,", 1)), None);
    let one_line = "fn f() { g(1, 2) }\n";
    assert_eq!(fold("a.rs", one_line, "fn f() {\n    g(1, 2)\n}\n"), Some(Fold::Reformatting));
    assert_eq!(fold("a.rs", one_line, "fn f() {\n    g(2, 1)\n}\n"), None);
}

#[test]
fn a_declared_departure_comes_first_before_anything_is_measured() {
    let text = "fn a() { x[0] as u8 }\nfn b() {\n    // Departure: no limit.\n}\n";
    let files = Files::from([("a.rs".to_owned(), text.into())]);
    let hunks = Cut::new(&Files::new(), &files, &BTreeMap::new()).hunks;
    let assessment = Assessment::of_text(&Files::new(), &files, &hunks);
    assert_eq!(in_order(&assessment)[0].risks[0].kind, RiskKind::Departure);
    assert_eq!((assessment.departures[0].line, &*assessment.departures[0].text), (3, "no limit."));
}

#[test]
fn a_branch_that_only_the_c_has_points_at_its_port() {
    let all = [1, 1, 1];
    let (_, mut runs) = runs(
        &[("fn first() {}", all), ("fn second() {}", all)],
        &[("first", "{}", all), ("second", "{}", all)],
    );
    runs.failing = cases([0, 0, 1]);
    let lines = BTreeMap::from([(1, cases(all)), (2, cases([0, 0, 1]))]);
    let ranked = suspects::rank(&runs, &BTreeMap::from([("a.c".to_owned(), lines)]), 2);
    assert_eq!(
        ranked[0].to_string(),
        "second (src/main.rs:2), for second (a.c:2): run by 1 failing and 0 passing"
    );
}
