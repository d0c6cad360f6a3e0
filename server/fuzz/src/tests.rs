use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use bstr::ByteSlice;
use ferry_model::Result;
use ferry_model::case::{Bytes, Case, Exit, Outcome};
use ferry_model::coverage::{Coverage, Function, SourceFile};
use ferry_model::trace::{Miss, Operands};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::mutate::Change;
use crate::part::Role;
use crate::shell::{Script, quote};
use crate::*;

fn names() -> Names {
    Names::new(["sum", "build/a.out"])
}

fn case(command: &str, files: &[(&str, &str)]) -> Case {
    let read = |path: &str| Some(files.iter().find(|file| file.0 == path)?.1.as_bytes().to_vec());
    names().carry(Case { cwd: "t".into(), ..Case::new("seed", command) }, read)
}

fn with_stdin(text: &str) -> Case {
    Case { stdin: Bytes(text.into()), ..case("sum", &[]) }
}

#[track_caller]
fn check_parts(script: &str, files: &[(&str, &str)], expected: &[&str]) {
    let case = case("sh run.sh", &[&[("t/run.sh", script)], files].concat());
    let parts = names().dissect(&case).parts;
    let texts: Vec<_> = parts.iter().map(|part| part.text.to_str_lossy()).collect();
    assert_eq!(texts, [expected, &[""]].concat(), "stdin comes last");
}

#[test]
fn only_what_the_program_is_given_can_change() {
    check_parts("rm -r out; sum -n 'a b' \"$x\" *.c 2>&1 | tail -1", &[], &["-n", "a b"]);
    check_parts("if X=1 ../build/a.out -v; then $SUM -w; fi # sum -x", &[], &["-v", "-w"]);
    check_parts("echo 1 2 | sum\ncat <<E\n3\nE\nrm x", &[], &["1", "2", "3\n"]);
    let files = [("t/a", "A"), ("b", "B"), ("t/want", "W"), ("t/lib.sh", "sum -l")];
    check_parts("sum a <../b | cmp - want; . ./lib.sh", &files, &["-l", "B", "A"]);
}

#[test]
fn a_program_in_an_argument_is_code() {
    let parts = names().dissect(&case("sum '{ print $1 }' -", &[])).parts;
    assert_eq!((parts[0].role, parts[1].role), (Role::Code, Role::Value));
}

#[test]
fn the_dictionary_holds_literals_and_not_comments() {
    let source = r#"#include "x.h"
        /* "no" 77 */ char b[0x20]; // isn't 78
        int main() { getopt(c, v, "an:"); is("while", '\t', "--all", "cannot open"); }"#;
    let Dictionary { keywords, phrases, constants, options, .. } = Dictionary::new([source]);
    assert_eq!((keywords, constants), (vec![b"while".to_vec()], vec![32]));
    assert_eq!(phrases, [&b"\t"[..], b"--all"]);
    assert_eq!(options, [("--all".into(), false), ("-a".into(), false), ("-n".into(), true)]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_quoted_word_reads_back(value in prop::collection::vec(1_u8.., 0..12)) {
        let script = Script::parse(&[b"x ", &quote(&value)[..]].concat());
        assert_eq!(script.commands[0].words[1].value, Some(value));
    }

    #[test]
    fn mutation_never_changes_which_commands_run(seed: u64) {
        let script = "echo 'a 1' | sum -n 2 '{ f(1, \"x\") }' >out\nsum <<E\n1 2\nE\nrm out\n";
        let parents = [case("sh run.sh", &[("t/run.sh", script)])];
        let mutator = Mutator::new(names(), Dictionary::new([r#"f("; reboot", "$(x)")"#]), &parents);
        let child = (0..4).fold(parents[0].clone(), |case, n| mutator.mutate(&case, &parents, seed ^ n));
        let text = &child.files["t/run.sh"].0;
        let commands = Script::parse(text).commands;
        let run: Vec<_> = commands.iter().map(|c| text[c.words[0].span.clone()].as_bstr()).collect();
        assert_eq!((child.command.as_str(), run), ("sh run.sh", ["echo", "sum", "sum", "rm"].map(|name| name.as_bytes().as_bstr()).into()));
        assert!(commands.iter().flat_map(|c| &c.words).all(|word| word.value.is_some()));
    }

    #[test]
    fn any_text_can_be_mutated_and_the_seed_decides_how(text in r#"[a1 "'\\(){}\[\];,%$`<é\n-]{0,30}"#, seed: u64) {
        let files = [("t/run.sh", &*format!("sum {text}")), ("t/p", &text)];
        let parents = [case("sh run.sh", &files), Case { file: "t/p".into(), ..case("sum p", &files) }];
        let mutator = Mutator::new(names(), Dictionary::new([&text]), &parents);
        for parent in &parents {
            assert_eq!(mutator.aim(&[(0, parent)], &parents, seed), mutator.aim(&[(0, parent)], &parents, seed));
            assert_eq!(mutator.mutate(parent, &parents, seed), mutator.mutate(parent, &parents, seed));
        }
    }
}

#[test]
fn only_the_programs_own_output_is_made_to_fail() {
    let parent = case("echo 1 | sum -n 2", &[]);
    let mutator = Mutator::new(names(), Dictionary::default(), std::slice::from_ref(&parent));
    assert_eq!(mutator.fail_output(&parent, 1).unwrap().command, "echo 1 | sum >/dev/full -n 2");
}

#[test]
fn a_case_that_is_one_call_needs_no_shell() {
    let sole = |script| sole_command(&case("sh run.sh", &[("t/run.sh", script)]));
    let words = ["sum", "-n", "a b"].map(Vec::from).to_vec();
    assert_eq!(sole("#!/bin/sh\n\nsum -n 'a b' # why\n"), Some(words));
    for script in ["X=1 sum", "sum >out", "sum &", "! sum", "sum $x", "sum\nsum", "sum <<E\nE\n"] {
        assert_eq!(sole(script), None, "{script}");
    }
}

#[test]
fn each_plain_call_of_a_script_is_a_parent_by_itself() {
    let parent = case("sh run.sh", &[("t/run.sh", "mkdir d\nsum -o d | wc\nsum $x\n")]);
    let isolated = names().isolate_calls(&parent);
    let scripts: Vec<_> = isolated.iter().map(|case| case.files["t/run.sh"].0.as_bstr()).collect();
    assert_eq!(scripts, ["sum -o d\n"]);
}

#[test]
fn the_dictionary_knows_variables_long_options_and_sizes() {
    let c = r#"struct option longs[] = {{"date", required_argument, 0, 'd'}};
        int main() { getopt_long(c, v, "", longs); getenv("STYLE"); getenv("PATH"); f("%.40s"); }"#;
    let rust = r#"const CHUNK: usize = 64 << 10; fn main() { env::var_os("MODE"); f(1_000u32); }"#;
    let Dictionary { variables, options, constants, .. } = Dictionary::new([c, rust]);
    assert_eq!(variables, ["MODE", "POSIXLY_CORRECT", "STYLE"]);
    assert_eq!(options, [("--date".into(), true)]);
    assert_eq!(constants, [10, 40, 64, 1000, 65536]);
}

#[test]
fn a_failed_comparison_gets_its_value_in_whatever_form_the_input_has() {
    let satisfied = |stdin, operands: Operands, wanted: &str| {
        let parent = with_stdin(stdin);
        let mutator = Mutator::new(names(), Dictionary::default(), &[]);
        let misses = [Miss { place: 0, is_constant: true, operands }];
        let mut children = (0..20).flat_map(|seed| mutator.satisfy(&parent, &misses, seed));
        children.any(|(_, child)| child.stdin.0 == wanted.as_bytes())
    };
    assert!(satisfied("add 12", Operands::Integers(12, 7777), "add 7777"));
    assert!(satisfied("add 12", Operands::Integers(b'a'.into(), b'z'.into()), "zdd 12"));
    assert!(satisfied("abc 12", Operands::Integers(3, 7), "abcabca 12"));
    assert!(satisfied("add -1.5", Operands::Floats(-1.5, 1e100), "add 1e100"));
    assert!(satisfied("add 12", Operands::Texts("add".into(), "mul".into()), "mul 12"));
}

#[test]
fn everything_that_a_caller_controls_is_generated() {
    let parents =
        [Case { stdin: Bytes("a 1\nb 2\n".into()), ..case("sum --all in", &[("t/in", "c")]) }];
    let c = r#"int main() { getenv("STYLE"); isatty(1); mkdir(p, 0777); }"#;
    let mutator = Mutator::new(names(), Dictionary::new([c]), &parents);
    let child = |seed| match seed % 3 {
        0 => Some(mutator.change(&parents[0], Change::Caller, &parents, seed)),
        1 => Some(mutator.mutate(&parents[0], &parents, seed)),
        _ if seed < 90 => mutator.enlarge(&parents[0], &parents, seed),
        _ => None,
    };
    let children: Vec<_> = (0..1800).filter_map(child).collect();
    let has_word = |case: &Case, is_it: fn(&[u8]) -> bool| {
        sole_command(case).is_some_and(|words| words.iter().any(|word| is_it(word)))
    };
    let check =
        |what: &str, is_it: &dyn Fn(&Case) -> bool| assert!(children.iter().any(is_it), "{what}");
    check("an empty variable", &|it| it.env.get("STYLE").is_some_and(String::is_empty));
    check("an unset variable", &|it| it.caller.unset.contains("STYLE"));
    check("a umask", &|it| it.caller.umask.is_some());
    let masks_owner = |case: &Case| case.caller.umask.is_some_and(|umask| umask & 0o700 != 0);
    assert!(!children.iter().any(masks_owner), "instruments could not write under such a umask");
    check("a terminal", &|it| it.caller.terminal);
    check("stdin in pieces", &|it| !it.caller.pauses.is_empty());
    check("one pipe", &|it| it.caller.one_pipe);
    check("a link", &|it| it.caller.links.contains_key("t/dangling"));
    check("a folder", &|it| !it.caller.folders.is_empty());
    check("an unreadable file", &|it| it.caller.modes.values().any(|&mode| mode == 0));
    check("a missing file", &|it| has_word(it, |word| word == b"absent"));
    check("a prefix of an option", &|it| has_word(it, |word| word == b"--al"));
    check("the end of options", &|it| has_word(it, |word| word == b"--"));
    check("an argument that is not UTF-8", &|it| has_word(it, |word| !word.is_utf8()));
    check("a large input", &|it| size(it) > 2 * MAX_BYTES);
}

#[test]
fn every_construct_is_nested_past_a_limit() {
    let script = "z = 1;\nx = f(1) + 2;\nif (x == 1) { g(2 + 1); } else if (x) { y = - 3; }\nwhile (1) { h(x, 1); }\n";
    let parents = [Case { file: "t/p".into(), ..case("sum p", &[("t/p", script)]) }];
    let c = r#"int most = 30; f("if", "else", "while");"#;
    let mutator = Mutator::new(names(), Dictionary::new([c]), &parents);
    let child = |seed| mutator.change(&parents[0], Change::Near(None, None), &parents, seed);
    let squeezed = |case: Case| case.files["t/p"].0.replace(" ", "").replace("\n", "");
    let scripts: Vec<_> = (0..1500).map(child).map(squeezed).collect();
    for link in ["x=", "elseif", "while", ")(", "+"] {
        assert!(scripts.iter().any(|script| script.find_iter(link).count() > 30), "{link}");
    }
}

#[test]
fn a_call_with_settings_is_another_input() {
    let plain = with_stdin("a");
    let mut masked = plain.clone();
    masked.caller.umask = Some(0);
    assert_ne!(input_digest(&plain), input_digest(&masked));
    assert_eq!(input_digest(&plain), ferry_model::Digest::of_all(["sum", "a"]));
}

/// A mock of a C program that prints each line's length, and of ports of it.
struct Mock {
    port: fn(&[u8]) -> Outcome,
    clock: AtomicUsize,
}

fn lengths(stdin: &[u8]) -> Outcome {
    let lines = stdin.split_str("\n").map(|line| format!("{}\n", line.len()));
    let stdout = lines.collect::<String>().into();
    Outcome { stdout, ..Outcome::new(Exit::Code(0)) }
}

/// The mistake of reading bytes as text.
fn lossy(stdin: &[u8]) -> Outcome {
    lengths(stdin.to_str_lossy().as_bytes())
}

impl Programs for Mock {
    fn run(&self, build: Build, case: &Case) -> Result<Run> {
        let has = |word| case.stdin.0.contains_str(word);
        let mut outcome = if build == Build::Rust { self.port } else { lengths }(&case.stdin.0);
        if has("clock") {
            outcome.stdout = self.clock.fetch_add(1, Ordering::Relaxed).to_string().into();
        } else if has("race")
            && build == Build::Rust
            && self.clock.fetch_add(1, Ordering::Relaxed) == 3
        {
            outcome = lengths(&case.stdin.0);
        } else if has("forever") && build != Build::Rust {
            outcome.exit = Exit::TimedOut;
        } else if has("later") && build == Build::Level {
            outcome.exit = Exit::Code(99);
        }
        let report = ((has("overflow") || (case.name == "fragile" && !has("fragile")))
            && build == Build::Sanitized)
            .then(|| "SUMMARY: oops".into());
        let counters =
            self.lines(case)?.0["sum.c"].iter().map(|&line| (line as usize, 1)).collect();
        Ok(Run { outcome, counters, report })
    }

    fn lines(&self, case: &Case) -> Result<Coverage> {
        let wide = (!case.stdin.0.is_ascii()).then_some(2);
        Ok(Coverage([("sum.c".into(), [1].into_iter().chain(wide).collect())].into()))
    }

    fn compare(&self, _: &Case, expected: &Outcome, actual: &Outcome) -> Option<Difference> {
        (expected != actual).then(|| Difference { summary: "differs".into(), diff: String::new() })
    }

    fn reached_cut(&self, outcome: &Outcome) -> bool {
        outcome.exit == Exit::Code(99)
    }

    fn out_of_time(&self) -> bool {
        false
    }
}

fn with_judge<T>(port: fn(&[u8]) -> Outcome, waived: &[u32], then: impl Fn(Judge<'_>) -> T) -> T {
    let function = |name: &str, at| Function { name: name.into(), first_line: at, last_line: at };
    let functions = vec![function("main", 1), function("wide", 2)];
    let executable = BTreeSet::new();
    then(Judge {
        programs: &Mock { port, clock: AtomicUsize::new(0) },
        sources: &[SourceFile { path: "sum.c".into(), generated: false, functions, executable }],
        popularity: &[("sum.c".into(), [(1, 1)].into())].into(),
        random: &Coverage::default(),
        waived: &Coverage([("sum.c".into(), waived.iter().copied().collect())].into()),
        relax_quirks: false,
    })
}

fn drawn(port: fn(&[u8]) -> Outcome, waived: &[u32], seed: u64) -> Findings {
    with_judge(port, waived, |judge| {
        let parents = &[with_stdin("one 1\ntwo 2\nthree 3\n")];
        let mutator = Mutator::new(names(), Dictionary::default(), parents);
        let mut findings = Findings::new(5);
        draw(&judge, &mutator, Sample { parents, focus: &[], count: 100, seed }, &mut findings)
            .unwrap();
        findings
    })
}

#[test]
fn the_rust_is_blamed_only_where_the_c_is_sound() {
    let verdict =
        |port, stdin| with_judge(port, &[], |judge| judge.judge(&with_stdin(stdin)).unwrap());
    let silent = |_: &[u8]| Outcome { stdout: Vec::new(), ..lengths(b"") };
    let hangs = |_: &[u8]| Outcome { exit: Exit::TimedOut, ..lengths(b"") };
    assert!(matches!(verdict(lengths, "plain"), Verdict::Agrees));
    assert!(matches!(verdict(silent, "plain"), Verdict::Diverges(_)));
    assert!(matches!(verdict(silent, "clock"), Verdict::Unusable));
    assert!(matches!(verdict(silent, "race"), Verdict::Unusable));
    assert!(matches!(verdict(silent, "forever"), Verdict::Unusable));
    assert!(matches!(verdict(silent, "later"), Verdict::Waits));
    assert!(matches!(verdict(silent, "overflow"), Verdict::BugInC(report) if report == "oops"));
    assert!(matches!(verdict(hangs, "overflow"), Verdict::BugInC(_)));
}

#[test]
fn lines_in_another_order_are_a_quirk() {
    let reversed = |stdin: &[u8]| lengths(&stdin.iter().rev().copied().collect::<Vec<_>>());
    with_judge(reversed, &[], |judge| {
        let case = with_stdin("a\nbb");
        let verdict = judge.judge(&case).unwrap();
        assert!(matches!(verdict, Verdict::Diverges(found) if found.quirk == Some(Quirk::Order)));
        let relaxed = Judge { relax_quirks: true, ..judge };
        assert!(matches!(relaxed.judge(&case).unwrap(), Verdict::Waived));
    });
}

#[test]
fn one_mistake_is_one_small_divergence_that_names_its_function() {
    let findings = drawn(lossy, &[], 1);
    let [(divergence, count)] = &findings.divergences[..] else { panic!("{findings:?}") };
    assert_eq!((findings.agreed + findings.diverged, *count), (100, findings.diverged));
    assert_eq!(divergence.functions, ["wide", "main"]);
    assert!(*count > 1 && divergence.case.stdin.0.len() < 8, "{findings:?}");
}

#[test]
fn a_draw_stops_once_its_findings_are_full() {
    let silent = |_: &[u8]| Outcome { stdout: Vec::new(), ..lengths(b"") };
    with_judge(silent, &[], |judge| {
        let parents = &[with_stdin("one 1\n")];
        let mutator = Mutator::new(names(), Dictionary::default(), parents);
        let mut findings = Findings::new(1);
        let sample = Sample { parents, focus: &[], count: 100, seed: 1 };
        draw(&judge, &mutator, sample, &mut findings).unwrap();
        assert_eq!((findings.compared(), findings.divergences.len()), (1, 1));
    });
}

#[test]
fn a_divergence_loses_the_settings_that_do_not_matter() {
    with_judge(lossy, &[], |judge| {
        let mut odd = Case { stdin: Bytes(b"\xFF".into()), ..case("sum", &[]) };
        odd.env.insert("STYLE".into(), "1".into());
        odd.caller.umask = Some(0);
        odd.caller.links.insert("t/loop".into(), "loop".into());
        let mutator = Mutator::new(names(), Dictionary::default(), &[]);
        let mut findings = Findings::new(1);
        findings.run(&[odd], &judge, &mutator).unwrap();
        let shrunk = &findings.divergences[0].0.case;
        assert_eq!((shrunk.env.len(), shrunk.caller.describe()), (0, Vec::new()));
    });
}

#[test]
fn shrinking_does_not_slip_onto_an_input_that_is_excused() {
    let silent = |_: &[u8]| Outcome { stdout: Vec::new(), ..lengths(b"") };
    with_judge(silent, &[], |judge| {
        let case = with_stdin("one\nfragile two\nthree\n");
        let case = Case { name: "fragile".into(), ..case };
        let mutator = Mutator::new(names(), Dictionary::default(), &[]);
        let mut findings = Findings::new(5);
        findings.run(&[case], &judge, &mutator).unwrap();
        let shown = findings.divergences[0].0.case.stdin.0.as_bstr();
        assert!(shown.contains_str("fragile") && shown.len() < 12, "{shown}");
    });
}

#[test]
fn a_draw_repeats_with_its_seed() {
    let shown = |seed| format!("{:?}", drawn(lossy, &[], seed));
    assert_eq!(shown(1), shown(1));
    assert_ne!(shown(1), shown(2));
}

#[test]
fn a_waiver_covers_whatever_runs_the_function() {
    let findings = drawn(lossy, &[2], 1);
    assert!(findings.diverged == 0 && findings.waived > 0, "{findings:?}");
}

#[test]
fn a_search_keeps_only_what_is_new() {
    with_judge(lengths, &[], |judge| {
        let given = [with_stdin("one 1\n")];
        let mutator = Mutator::new(names(), Dictionary::default(), &given);
        let mut search = Search::new(judge, &mutator, &given, 1, Findings::new(5)).unwrap();
        search.offer(&[with_stdin("nothing new"), with_stdin("é overflow")]).unwrap();
        assert_eq!((search.kept().len(), search.findings.bugs_in_c.len()), (0, 1));
        assert!(search.step().unwrap() && search.step().unwrap());
        assert!(matches!(search.kept(), [kept] if !kept.stdin.0.is_ascii()));
        assert!(search.findings.divergences.is_empty());
    });
}

/// What is kept of an input, if the code that is wanted runs on any `x`.
fn reaching(port: fn(&[u8]) -> Outcome, case: &Case) -> (Vec<u8>, Verdict) {
    with_judge(port, &[], |judge| {
        let mutator = Mutator::new(names(), Dictionary::default(), &[]);
        let reaches = |case: &Case| Ok(case.stdin.0.contains(&b'x'));
        let (small, verdict) =
            smallest_reaching(&judge, &mutator, case, &reaches).expect("the mock cannot fail");
        (small.stdin.0, verdict)
    })
}

#[test]
fn an_input_shrinks_while_it_reaches_the_code_and_keeps_its_difference() {
    let (small, verdict) = reaching(lengths, &with_stdin("one\ntwo x three\nfour\n"));
    assert!(small.trim() == b"x" && matches!(verdict, Verdict::Agrees), "{small:?} {verdict:?}");

    let odd = Case { stdin: Bytes(b"one\nx\ntwo\n\xFF\n".into()), ..case("sum", &[]) };
    let (small, verdict) = reaching(lossy, &odd);
    assert!(matches!(verdict, Verdict::Diverges(_)), "{verdict:?}");
    assert!(small.contains(&b'x') && small.contains(&0xFF) && small.len() <= 4, "{small:?}");
}

#[test]
fn an_input_that_reaches_the_code_needs_a_sound_c_even_where_the_rust_agrees() {
    assert!(matches!(reaching(lengths, &with_stdin("x overflow")).1, Verdict::BugInC(_)));
    assert!(matches!(reaching(lengths, &with_stdin("x later")).1, Verdict::Waits));

    let fragile = Case { name: "fragile".into(), ..with_stdin("one\nx\nfragile\n") };
    let (small, verdict) = reaching(lengths, &fragile);
    assert!(matches!(verdict, Verdict::Agrees), "{verdict:?}");
    assert!(small.contains_str("fragile") && !small.contains_str("one"), "{small:?}");
}
