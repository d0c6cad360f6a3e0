//! A shrunk copy of a case, from the draft of the plan to the gates.

use std::fs;

use ferry_model::{LevelId, plan};
use ferry_store::folder;

use crate::check::Candidate;
use crate::{Host, Project, Session};

const CONFIG: &str = "[program]\nname = 'sums'\nbuild = 'cc -o sums sums.c'\nbinary = 'sums'\n\
                      [[tests]]\nfiles = 'all.txt'\nrun = '{bin} {file}'\n";
const MAIN: &str = r#"int main(int argc, char **argv) {
    FILE *file = fopen(argv[1], "r");
    for (int c; (c = getc(file)) != EOF;) {
        if (c == 'b') {
            big();
        }
        if (c == 's') {
            puts("said");
        }
    }
    return 0;
}
"#;

#[test]
fn a_large_case_is_shrunk_for_the_lowest_level_and_the_rust_is_held_to_the_copy() {
    let scratch = tempfile::tempdir().unwrap();
    let path = |name: &str| scratch.path().join(name);
    let write = |name: &str, text: &str| folder::write(&path(name), text.as_bytes()).unwrap();
    let big = "    sum += 7;\n".repeat(200);
    write("p/ferry.toml", CONFIG);
    write("p/sums.c", &format!("#include <stdio.h>\nint sum;\nvoid big() {{\n{big}}}\n{MAIN}"));
    write("p/all.txt", "b\nb s b\nb\n");
    let (open, lowest) = (|| Project::open(&path("p"), Host::default()).unwrap(), LevelId::new(0));
    let kept = |project: &Project| -> Vec<_> {
        project.state().unwrap().kept.values().map(|kept| kept.case.clone()).collect()
    };

    let project = open();
    project.prepare(&()).unwrap();
    let plan = project.read_text(plan::FILE).unwrap().unwrap();
    assert!(plan.contains("name = \"core\"\ncases = [\"shrunk/all.txt\"]"), "{plan}");
    let state = project.state().unwrap();
    assert_eq!(state.levels.iter().map(|level| level.cases).collect::<Vec<_>>(), [1, 2]);
    assert_eq!(state.record.as_ref().unwrap().cases, 1);
    let copies = kept(&project);
    assert_eq!(copies[0].files["all.txt"].0.trim_ascii(), b"s");
    assert_eq!(fs::read_to_string(path("p/all.txt")).unwrap(), "b\nb s b\nb\n");
    Session::open(&project, &()).unwrap().export_c(lowest, &path("c")).unwrap();
    let c = fs::read_to_string(path("c/sums.c")).unwrap();
    assert!(c.contains("said") && !c.contains("sum += 7"), "{c}");
    let exported = Project::open(&path("c"), Host::default()).unwrap();
    let recording = Session::open(&exported, &()).unwrap().recording;
    let [case] = &recording.cases[..] else { panic!("{:?}", recording.summary) };
    assert_eq!(recording.expected(case).unwrap().stdout, b"said\n");

    write("r/Cargo.toml", "[package]\nname = 'sums'\nversion = '0.1.0'\nedition = '2024'\n");
    for (word, tally) in [("said", (1, 0)), ("sad", (0, 1))] {
        write("r/src/main.rs", &format!("fn main() {{\n    println!(\"{word}\");\n}}\n"));
        let candidate = Candidate { dir: path("r"), level: Some(lowest) };
        let checked = Session::open(&project, &()).unwrap().check(&candidate, None).unwrap();
        assert_eq!((checked.passed, checked.failed), tally, "{checked}");
    }

    drop(project);
    fs::remove_dir_all(path("p/.ferry")).unwrap();
    let afresh = open();
    afresh.replan(&()).unwrap();
    assert_eq!(kept(&afresh), copies);
}
