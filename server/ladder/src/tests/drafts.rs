//! The plans that are drafted from coverage.

use ferry_model::plan::MAX_NAME;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::plan;

/// A program of `(name, lines)` functions, and cases that each run some of them whole.
fn program(functions: &[(String, usize)], cases: &[(String, Vec<usize>)]) -> Survey {
    let text = functions.iter().map(|(name, lines)| {
        format!(
            "void {name}(void) {{\n{}}}\n",
            format!("  work(\"{name}\" + 1), more();\n").repeat(*lines)
        )
    });
    let source = source("m.c", text.collect::<String>().into_bytes());
    let case = |(name, runs): &(String, Vec<usize>)| {
        let functions = runs.iter().map(|&index| &source.facts.functions[index]);
        let lines = functions.flat_map(|it| it.first_line..=it.last_line).collect();
        trace(name, Coverage([("m.c".to_owned(), lines)].into()))
    };
    Survey { cases: cases.iter().map(case).collect(), sources: vec![source], ..Survey::default() }
}

/// Lists need numbers, loops need both, and nothing runs `catch`.
fn interpreter() -> Survey {
    let names = "main add multiply push pop repeat leave catch";
    let functions: Vec<_> = names.split(' ').map(|name| (name.to_owned(), 40)).collect();
    let cases = [
        ("t/print/hello", vec![0]),
        ("t/numbers/add", vec![0, 1]),
        ("t/numbers/multiply", vec![0, 2]),
        ("t/lists/push", vec![0, 1, 3]),
        ("t/lists/pop", vec![0, 1, 4]),
        ("t/loops/repeat", vec![0, 1, 3, 5]),
        ("t/loops/leave", vec![0, 1, 3, 6]),
        ("t/loops/nothing-new", vec![0, 2]),
    ];
    program(&functions, &cases.map(|(name, runs)| (name.to_owned(), runs)))
}

fn summary(plan: &Plan) -> Vec<String> {
    let leaf = |name: &String| name.rsplit(['/', ':']).next().unwrap().to_owned();
    let levels = plan.levels.iter().map(|level| {
        let entries: Vec<String> = level.cases.iter().chain(&level.code).map(leaf).collect();
        format!("{} {} = {}", level.id, level.name, entries.join(" "))
    });
    levels.collect()
}

#[test]
fn the_plan_of_a_large_suite_is_short_and_gives_the_same_ladder() {
    let functions: Vec<_> = (0..12).map(|number| (format!("f{number}"), 60)).collect();
    let case = |number: usize| {
        let name = ferry_model::Digest::of(number.to_le_bytes());
        (format!("t/{}", name.short()), vec![0, number % 12, number % 7])
    };
    let cases: Vec<_> = (0..=crate::MAX_LISTED_CASES).map(case).collect();
    let mut survey = program(&functions, &cases);
    survey.cases.push(trace("t/untraced", Coverage::default()));
    let mut drafted = plan(&survey);
    // A case above its lowest level stays there only if the file says so.
    let moved = drafted.levels[0].cases.pop().unwrap();
    drafted.levels[2].cases.push(moved);

    let ladder = Ladder::new(&survey, &drafted);
    let text = ladder.plan_text();
    assert!(text.matches("\"t/").count() <= 13, "{text}");
    let parsed = Plan::parse(&text, &survey.case_names(), &survey.code_names()).unwrap();
    let again = Ladder::new(&survey, &parsed.plan);
    for level in &drafted.levels {
        assert_eq!(again.key(level.id), ladder.key(level.id), "{text}");
    }
}

#[test]
fn folders_become_features_in_the_order_in_which_they_need_each_other() {
    let mut survey = interpreter();
    survey.cases.push(Trace { name: "t/other/hello".into(), ..survey.cases[0].clone() });
    let expected = [
        "FL0 core = hello hello",
        "FL1 numbers = nothing-new add multiply",
        "FL2 lists = pop push",
        "FL3 loops = leave repeat",
        "FL4 untested: catch = catch",
    ];
    assert_eq!(summary(&plan(&survey)), expected);
}

#[test]
fn the_lowest_level_is_the_smallest_case_that_succeeds_and_prints() {
    let lowest = |spoil: fn(&mut Trace)| {
        let mut survey = interpreter();
        spoil(&mut survey.cases[0]);
        plan(&survey).levels.swap_remove(0).cases.len()
    };
    assert_eq!(lowest(|_| ()), 1);
    assert!(lowest(|case| case.succeeds = false) > 1);
    assert!(lowest(|case| case.prints = false) > 1);
    assert!(lowest(|case| case.driver = true) > 1);
}

#[test]
fn a_level_is_named_by_the_words_of_its_cases_and_errors_are_told_apart() {
    let names = ["main", "overwrite_outfile", "FATAL"].map(|name| (name.to_owned(), 130));
    let plain = (0..9).map(|n| (format!("t/plain{n}"), vec![0]));
    let others = [("overin", 1), ("overwrite", 1), ("outdir", 1), ("outfile", 1), ("x", 2)];
    let cases = plain.chain(others.map(|(name, runs)| (format!("t/{name}"), vec![0, runs])));
    let mut survey = program(&names, &cases.collect::<Vec<_>>());
    survey.cases[13].succeeds = false;
    let mut names: Vec<String> = plan(&survey).levels.into_iter().map(|it| it.name).collect();
    names.sort();
    assert_eq!(names, ["core", "errors", "outfile, overwrite"]);
}

#[test]
fn a_level_is_named_by_the_keywords_options_and_signs_that_it_adds() {
    let work = |case: char| format!("  work(); //@{case}\n").repeat(130);
    let mut survey = survey(&format!(
        r#"Row rows[] = {{ {{ "say", SAY }}, {{ "while", WHILE }}, {{ "until", UNTIL }} }};
void looping(void) {{ //@b
{}}}
void reckon(int sign) {{ //@c
  switch (sign) {{ //@c
  case '+': case '-': break; //@c
  case '*': case ';': break; //@c
  }}
{}}}
int main(int flag) {{ return rows[flag == 'v']; }} //@abc"#,
        work('b'),
        work('c'),
    ));
    for (case, words) in survey.cases.iter_mut().zip(["say", "say while work -v -q", "say"]) {
        case.words.own = words.split(' ').map(String::from).collect();
    }
    let mut names: Vec<String> = plan(&survey).levels.into_iter().map(|it| it.name).collect();
    names.sort();
    assert_eq!(names, ["+ - *: reckon", "-v, while: looping", "core"]);
}

#[test]
fn a_name_comes_from_captured_calls_and_never_from_a_comment() {
    let work = |case: char| format!("  work(); //@{case}\n").repeat(130);
    let mut survey = survey(&format!(
        "/* Do the right thing. */\nvoid raise_case(void) {{ //@b\n{}}}\n\
         /* Keep it. */\nvoid {}(void) {{ //@c\n{}}}\n\
         int main(int flag) {{ return flag == 'u' || flag == 'k' || upper; }} //@abc",
        work('b'),
        "long".repeat(20),
        work('c'),
    ));
    let names = ["t/basic.sh@plain", "t/upper.sh@-uk_in.txt", "t/x_1.sh@abc.09af~2"];
    survey.cases.iter_mut().zip(names).for_each(|(case, name)| case.name = name.to_owned());
    let mut names: Vec<String> = plan(&survey).levels.into_iter().map(|it| it.name).collect();
    names.sort();
    assert_eq!(names, ["-k, -u: raise case", "core", "x 1.sh"]);
}

#[test]
fn a_scripts_options_show_in_the_arms_that_it_runs_and_a_new_file_names_its_code() {
    let survey = survey(&format!(
        "int main(void) {{ //@ab
  switch (getopt(argc, argv, \"z\")) {{ //@ab
  case 'z': //@b
    pack(); //@b
    break; //@b
  }}
}}
//@@ huffman.c
void pack(void) {{ //@b
{}}}",
        "  work(); //@b\n".repeat(130)
    ));
    assert_eq!(plan(&survey).levels[1].name, "-z: huffman");
}

#[test]
fn a_survey_with_nothing_in_it_has_one_level() {
    assert_eq!(summary(&plan(&Survey::default())), ["FL0 core = "]);
}

proptest! {
    #![proptest_config(Config {
        cases: 24,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn every_level_has_what_its_cases_run_and_the_level_below_does_not(
        sizes in prop::collection::vec(1..60usize, 30),
        runs in prop::collection::vec(prop::collection::vec(0..30usize, 0..4), 1..40),
    ) {
        let functions: Vec<_> = (0..).zip(sizes).map(|(n, lines)| (format!("f{n}"), lines)).collect();
        let cases: Vec<_> = (0..).zip(runs).map(|(n, runs)| (format!("t/{}/{n}", n % 7), runs)).collect();
        let survey = program(&functions, &cases);
        let plan = plan(&survey);
        prop_assert!(plan.levels.len() <= 32);
        prop_assert!(plan.levels.iter().all(|it| (1..=MAX_NAME).contains(&it.name.chars().count())));
        prop_assert_eq!(plan.levels.iter().map(|it| it.cases.len()).sum::<usize>(), cases.len());

        let mut ladder = Ladder::new(&survey, &plan);
        let mut below: Option<String> = None;
        for level in &plan.levels {
            let text = changes(&mut ladder, level.id).remove("m.c");
            let text = text.map_or(Some(survey.sources[0].text.clone()), |text| text);
            let text = String::from_utf8(text.unwrap_or_default()).unwrap();
            for (_, runs) in cases.iter().filter(|(name, _)| level.cases.contains(name)) {
                let has_all = |text: &String| runs.iter().all(|n| text.contains(&format!("\"f{n}\"")));
                if runs.is_empty() {
                    prop_assert_eq!(Some(level), plan.levels.last(), "a case with no coverage");
                    continue;
                }
                prop_assert!(has_all(&text) && !below.as_ref().is_some_and(has_all));
            }
            below = Some(text);
        }
        prop_assert_eq!(below.unwrap().into_bytes(), &survey.sources[0].text[..]);
    }
}
