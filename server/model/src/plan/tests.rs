use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn strings(names: &str) -> Vec<String> {
    names.split_whitespace().map(str::to_owned).collect()
}

fn parse(levels: &str) -> crate::Result<Parsed> {
    let cases = strings("t/a.sk t/b.sk t/loop-for.sk t/loop-while.sk t/deep/c.sk");
    Plan::parse(&format!("version = 1\n{levels}"), &cases, &strings("m.c:main m.c:spare"))
}

fn level(id: &str, rest: &str) -> String {
    format!("[[level]]\nid = '{id}'\nname = 'n'\n{rest}\n")
}

#[track_caller]
fn check_error(levels: &str, expected: &str, hint: &str) {
    let error = parse(levels).unwrap_err();
    assert!(error.to_string().starts_with(expected), "{error}");
    assert!(error.hint.as_deref().unwrap_or("").contains(hint), "{:?}", error.hint);
}

#[test]
fn the_narrowest_entry_wins_and_the_file_gives_the_order() {
    let text = level("FL2", "cases = ['t/*']")
        + &level("FL0.5", "cases = ['t/loop-*']\ncode = ['m.c:sp*']")
        + &level("FL1", "cases = ['t/loop-for.sk']");
    let Parsed { plan, warnings, lines } = parse(&text).unwrap();
    let cases: Vec<_> = plan.levels.iter().map(|level| level.cases.join(" ")).collect();
    assert_eq!(cases, ["t/a.sk t/b.sk", "t/loop-while.sk", "t/loop-for.sk"]);
    assert_eq!(plan.levels[1].code, ["m.c:spare"]);
    assert_eq!(plan.position(LevelId::new(2)), Ok(0));
    assert_eq!((warnings, lines), (vec![], vec![2, 6, 11]));
}

#[test]
fn a_vanished_case_is_a_warning_with_the_nearest_name() {
    let warnings =
        parse(&level("FL0", "cases = [\n't/a.sk',\n't/loop-whle.sk']")).unwrap().warnings;
    assert_eq!(warnings.len(), 1);
    assert_eq!(warnings[0].to_string(), "ferry.plan.toml:7: `t/loop-whle.sk` matches no case");
    assert_eq!(warnings[0].hint.as_deref(), Some("remove it, or did you mean `t/loop-while.sk`?"));
}

#[test]
fn errors_point_at_the_line() {
    check_error("", "ferry.plan.toml:1: the plan has no level", "add a [[level]]");
    check_error(&level("FL0", "caess = []"), "ferry.plan.toml:5: ", "cases");
    check_error(&level("L0", ""), "ferry.plan.toml:3: `L0` is not a level id", "");
    check_error(&level("FL0", "cases = ['t/[a']"), "ferry.plan.toml:5: `t/[a` is not a", "backs");
    check_error(&level("FL0", "").replace("'n'", "' '"), "ferry.plan.toml:4: FL0 needs", "name");
    let twice = level("FL0", "").repeat(2);
    check_error(&twice, "ferry.plan.toml:7: FL0 is already the level on line 3", "unused id");
    let twice = level("FL0", "cases = ['t/a.sk']") + &level("FL1", "cases = ['t/a.sk']");
    check_error(&twice, "ferry.plan.toml:9: `t/a.sk` is already in FL0", "remove one");
    let many: String = (0..=MAX_LEVELS).map(|id| level(&format!("FL{id}"), "")).collect();
    check_error(&many, "ferry.plan.toml:2002: the plan has more than 500 levels", "merge");
    assert_eq!(Plan::parse("version = 2", &[], &[]).unwrap_err().message, "unknown version 2");
}

fn plan_of(cases: Vec<Vec<String>>, name: &str) -> Plan {
    let levels = (0..).zip(cases).map(|(id, mut cases)| {
        cases.sort();
        PlannedLevel { id: LevelId::new(id), name: name.to_owned(), cases, code: Vec::new() }
    });
    Plan { cuts: Cuts::Fine, levels: levels.collect() }
}

#[test]
fn a_family_is_rendered_as_a_glob_and_its_strays_by_name() {
    let text = plan_of(vec![strings("t/a u/if1 u/if2"), strings("t/b t/c t/d u/x")], "n").render();
    let cases: Vec<_> = text.lines().filter(|line| line.starts_with("cases")).collect();
    assert_eq!(cases, [r#"cases = ["u/if*", "t/a"]"#, r#"cases = ["t/*", "u/x"]"#]);
}

#[test]
fn moving_code_keeps_comments_and_line_ends() {
    let plan = |low: &str, high: &str| {
        let text = format!("# mine\nversion = 1\n{}{}", level("FL0", low), level("FL1", high));
        text.replace('\n', "\r\n")
    };
    let before = plan("code = [\n  'a:x', # why x\n  'a:y',\n  'a:z',\n] # end", "cases = [] # no");
    let after =
        plan("code = [\n  'a:x', # why x\n  'a:z',\n] # end", "cases = [] # no\ncode = [\"a:y\"]");
    assert_eq!(move_code(&before, "a:y", LevelId::new(1)).unwrap(), after);
    assert_eq!(move_code(&after, "a:y", LevelId::new(1)).unwrap(), after);
    let error = move_code(&before, "a:y", LevelId::new(7)).unwrap_err();
    assert_eq!(error.hint.as_deref(), Some("it has FL0, FL1"));
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_rendered_plan_reads_back(
        cases in prop::collection::btree_map("([ab]/){0,2}[ab.#1]{1,3}[é *{'\"\\\\]?", 0..3usize, 0..40),
        name in "[a-z'\"\\\\é]{1,8}",
    ) {
        let at = |level| cases.iter().filter(move |(_, at)| **at == level).map(|it| it.0.clone());
        let plan = plan_of((0..3).map(|level| at(level).collect()).collect(), &name);
        let known: Vec<String> = cases.keys().cloned().collect();
        let parsed = Plan::parse(&plan.render(), &known, &[]).unwrap();
        let needed = known.iter().step_by(2).map(String::as_str).collect();
        let abridged = Plan::parse(&plan.render_only(&needed), &known, &[]).unwrap().plan;
        for (short, whole) in abridged.levels.iter().zip(&plan.levels) {
            prop_assert!(short.cases.iter().all(|case| whole.cases.contains(case)));
            let mut needed_here = whole.cases.iter().filter(|case| needed.contains(case.as_str()));
            prop_assert!(needed_here.all(|case| short.cases.contains(case)));
        }
        prop_assert_eq!(parsed.plan, plan);
        prop_assert_eq!(parsed.warnings, vec![]);
    }

    #[test]
    fn a_damaged_plan_is_read_or_refused_at_a_line(at in 0..70usize, gap in 0..9usize, junk in ".{0,3}") {
        let mut text = level("FL0", "cases = ['t/*']\ncode = ['m.c:main']") + &level("FL1", "");
        text.replace_range(at..at + gap, &junk);
        match parse(&text) {
            Ok(parsed) => prop_assert_eq!(parsed.lines.len(), parsed.plan.levels.len()),
            Err(error) => prop_assert!(error.location.is_some(), "{error}"),
        }
    }
}

#[test]
fn renaming_keeps_the_layout_and_a_persons_own_name() {
    let text = "# Mine.\r\nversion = 1\r\n[[level]]\r\nid = 'FL0'\r\nname   =  'core'  # Small.\r\n\r\n\
                [[level]]\r\nname = 'my own'\r\nid = 'FL1'\r\n";
    let renaming = |level, old: &str| super::Renaming {
        level: crate::LevelId::new(level),
        old: old.to_owned(),
        new: "a # b".to_owned(),
    };
    let renamed = super::rename(text, &[renaming(0, "core"), renaming(1, "drafted")]).unwrap();
    assert_eq!(renamed, text.replace("'core'", "\"a # b\""));
}
