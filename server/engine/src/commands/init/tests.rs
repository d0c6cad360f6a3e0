use std::fs;

use ferry_model::config::Config;
use tempfile::TempDir;

use super::*;

/// Prints the length of each line of the file that it is given, or of stdin with `-DSTDIN`.
const MAIN: &str = r#"#include <stdio.h>
#include <string.h>
int main(int argc, char **argv) {
#ifdef STDIN
    FILE *in = argc == 1 ? stdin : NULL;
#else
    FILE *in = argc == 2 ? fopen(argv[1], "r") : NULL;
#endif
    char line[99];
    if (!in) return 2;
    while (fgets(line, sizeof line, in))
        printf("%d\n", (int)strlen(line));
    return 0;
}
"#;
const INPUTS: [(&str, &str); 2] = [("tests/a.txt", "a\n"), ("tests/b c é.txt", "bb\n")];

fn project(files: &[(&str, &str)]) -> (TempDir, PathBuf) {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().join("len-1.2");
    for (name, text) in files {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), text).unwrap();
    }
    (scratch, root)
}

/// The settings that `init` writes, having added no other file.
fn check(files: &[(&str, &str)], more: &[(&str, &str)]) -> Config {
    let (_scratch, root) = project(&[files, more].concat());
    let entries = || WalkDir::new(&root).into_iter().count();
    let before = entries();
    let setup = init(&root, &Known::default(), &()).unwrap();
    assert_eq!(entries(), before + 1);
    Config::parse(&fs::read_to_string(setup.path).unwrap()).unwrap()
}

fn tables(config: &Config) -> Vec<[&str; 3]> {
    config
        .tests
        .iter()
        .map(|suite| [&suite.files.as_slice()[0], suite.cwd.as_str(), &suite.run])
        .collect()
}

#[test]
fn make_with_a_build_time_tool_and_sidecars() {
    let makefile = "a.out: main.c made.h\n\tgcc main.c\nmade.h: gen\n\t./gen >made.h\n";
    let config = check(
        &[
            ("Makefile", makefile),
            ("gen.c", "int puts(const char *); int main(void) { puts(\"#define STDIN\"); }"),
            ("main.c", &format!("#include \"made.h\"\n{MAIN}")),
        ],
        &[("t/a.in", "a\n"), ("t/a.out", "2\n"), ("t/b.in", "bb\n"), ("t/b.out", "3\n")],
    );
    assert_eq!((&*config.program.name, config.program.binary.as_str()), ("len", "a.out"));
    assert_eq!(tables(&config), [["t/*.in", "", "{bin} < {file}"]]);
    assert_eq!(config.tests[0].expect.stdout.as_deref(), Some("{stem}.out"));
}

#[test]
fn plain_files_with_drivers_and_benchmarks() {
    let config = check(
        &[("src/main.c", MAIN), ("src/tool.c", "int main(void) {}"), ("bench/big.sh", "len x")],
        &[("tests/a.sh", "len a.txt"), ("tests/a.txt", "a\n"), ("tests/b.sh", "len b.sh")],
    );
    assert_eq!(config.program.build, "cc -O2 src/main.c -o len");
    assert_eq!(tables(&config), [["tests/*.sh", "tests", "sh {file}"]]);
    assert_eq!(config.bench[0].files.as_slice(), ["bench/*.sh"]);
}

#[test]
fn a_shell_is_given_the_scripts() {
    let config = check(
        &[("Makefile", "lensh: main.c\n\tcc main.c -o lensh\n"), ("main.c", MAIN)],
        &[("tests/a.sh", "echo a\n"), ("tests/b.sh", "echo bb\n")],
    );
    assert_eq!(tables(&config), [["tests/*.sh", "", "{bin} {file}"]]);
}

#[test]
fn cmake_in_the_layout_of_test_vectors() {
    let lists = "cmake_minimum_required(VERSION 3.10)\nproject(len C)\n\
                 add_compile_definitions(STDIN)\nadd_executable(driver main.c)\n";
    let config = check(
        &[("test_case/CMakeLists.txt", lists), ("test_case/main.c", MAIN)],
        &[("test_vectors/1.json", r#"{"stdin": "a\n", "stdout": {"pattern": "2\n"}}"#)],
    );
    assert_eq!(config.program.binary.as_str(), "test_case/build/driver");
    assert_eq!(tables(&config), [["test_vectors/*.json", "", "{bin} {argv}"]]);
}

#[test]
fn meson() {
    let build = "project('len', 'c')\nexecutable('len', 'main.c')\n";
    let config = check(&[("meson.build", build), ("main.c", MAIN)], &INPUTS);
    assert_eq!(config.program.binary.as_str(), "build/len");
    assert_eq!(tables(&config), [["tests/*.txt", "", "{bin} {file}"]]);
}

#[test]
fn autotools() {
    let configure = "AC_INIT([len], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\n\
                     AC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n";
    let makefile = "bin_PROGRAMS = len\nlen_SOURCES = main.c\n";
    let config =
        check(&[("configure.ac", configure), ("Makefile.am", makefile), ("main.c", MAIN)], &INPUTS);
    assert_eq!(config.program.build, "autoreconf -fi && ./configure && make");
    assert_eq!(tables(&config), [["tests/*.txt", "", "{bin} {file}"]]);
}

#[test]
fn files_that_the_program_ignores_are_no_cases() {
    let config = check(&[("main.c", "int main(void) { return 0; }")], &INPUTS);
    assert_eq!(config.tests, []);
}

#[test]
fn refusals_write_nothing() {
    let refusal = |files: &[(&str, &str)]| {
        let (_scratch, root) = project(files);
        let before = fs::read(root.join(config::FILE)).ok();
        let error = init(&root, &Known::default(), &()).unwrap_err();
        assert_eq!(fs::read(root.join(config::FILE)).ok(), before);
        format!("{error}; {}", error.hint.as_deref().unwrap())
    };
    let library = [("Makefile", "libx.a: x.o\n\tar rc $@ $^\n"), ("x.c", "int x;")];
    assert!(refusal(&library).contains("no public header"));
    assert!(refusal(&[("main.c", MAIN), ("ferry.toml", "mine")]).contains("exists already"));
    assert!(refusal(&[("notes.txt", "")]).contains("no C file"));
    assert!(refusal(&[("main.c", "int main(void) { return oops; }")]).contains("oops"));
}

#[test]
fn families_keep_benchmarks_and_sidecars_out() {
    let mut files: Vec<_> = "abcdef".chars().map(|letter| format!("test/t.{letter}")).collect();
    files.extend(
        ["test/t.exit", "test/t.a.ok", "test/bench/x.wren", "test/x/1.wren", "test/y/2.wren"]
            .map(String::from),
    );
    let found = family::find(&files);
    assert_eq!((found[0].files.len(), &found[0].expect.status), (7, &None));
    let found: Vec<_> =
        found.iter().map(|family| (&*family.glob, family.exclude.join(" "), family.slow)).collect();
    assert_eq!(
        found,
        [
            ("test/t.*", "**/*.ok".into(), false),
            ("test/**/*.wren", "test/bench".into(), false),
            ("test/bench/*.wren", String::new(), true)
        ]
    );
}

#[test]
fn runners_tell_the_data_and_the_benchmarks_and_a_helper_is_built() {
    let main = MAIN.replace("argc == 2 ? fopen(argv[1]", "argc > 1 ? fopen(argv[1]").replace(
        "    return 0;",
        "    if (argc > 2) {\n        puts(argv[2]);\n        puts(\"is the data\");\n    }\n    return 0;",
    );
    let config = check(
        &[
            ("Makefile", "len: main.c\n\tcc main.c -o len\n"),
            ("main.c", &main),
            ("t/all", "#!/bin/sh\n./compare *.txt\nfor f in *.big\ndo\n  time ../len $f\ndone\n"),
            ("t/compare", "for f; do\n  # or test.one\n  ../len $f test.two test.two >out\ndone\n"),
            ("t/test.one", ""),
            ("t/test.two", ""),
            ("t/say.c", "#include <stdio.h>\nint main(int n, char **v) { puts(v[1]); }\n"),
            ("t/unused.c", "int main(void) { }\n"),
        ],
        &[
            ("t/a.txt", "a\n"),
            ("t/b.txt", "bb\n"),
            ("t/c.big", "a\n"),
            ("t/d.big", "bb\n"),
            ("t/e.sh", "./say x >in && len in"),
            ("t/f.sh", "./say xyz >in && len in"),
        ],
    );
    assert_eq!(config.program.build, "make && cc t/say.c -o t/say");
    let tables = tables(&config);
    assert!(tables.contains(&["t/*.txt", "t", "{bin} {file} test.two test.two"]), "{tables:?}");
    assert!(tables.contains(&["t/*.sh", "t", "sh {file}"]), "{tables:?}");
    assert!(tables.iter().all(|[files, ..]| *files != "t/*.big"), "{tables:?}");
}

/// What `init` finds, where the makefile has these further rules.
fn setup(rules: &str, files: &[(&str, &str)]) -> Setup {
    let makefile = format!("len: main.c\n\tcc main.c -o len\n{rules}");
    let (_scratch, root) =
        project(&[&[("Makefile", &*makefile), ("main.c", MAIN)], files].concat());
    init(&root, &Known::default(), &()).unwrap()
}

#[test]
fn the_projects_own_suite_comes_first_and_only_loose_inputs_are_guessed() {
    let rules = "check: len\n\tfor f in t/*.md; do ./len $$f | cmp - $${f%.md}.n; done\n";
    let used = [("t/a.md", "a\n"), ("t/a.n", "2\n"), ("t/b.md", "bb\n"), ("t/b.n", "3\n")];
    let setup = setup(rules, &[&used[..], &INPUTS, &[("tests/c.txt", "ccc\n")]].concat());
    let written = render::toml(&setup);
    let suite = setup.suite.unwrap();
    assert_eq!(
        (&*suite.capture, suite.calls, suite.cases, suite.passed),
        ("make check", 2, 2, true)
    );
    let config = Config::parse(&written).unwrap();
    assert_eq!(config.tests[0].capture.as_deref(), Some("make check"));
    assert_eq!(setup.tests.iter().map(|table| &table.files).collect::<Vec<_>>(), ["tests/*.txt"]);
}

#[test]
fn a_makefile_that_always_links_is_told_not_to_and_a_runner_is_tried_from_its_folder() {
    let always = setup(".PHONY: len\ntest: len\n\t./len main.c\n", &[]);
    assert_eq!(always.suite.unwrap().capture, "make -o all -o len test");
    let runner = setup("", &[("tests/run", "#!/bin/sh\n../len run\n")]);
    assert_eq!(runner.suite.unwrap().capture, "cd tests && sh run");
}

#[test]
fn c_tests_are_no_inputs_and_scripts_get_their_interpreter() {
    let setup = setup(
        "",
        &[
            ("tests/a.c", "int main(void) { return 0; }\n"),
            ("tests/b.c", "int main(void)\n{ return 0; }\n"),
            ("tests/a.pl", "#!/usr/bin/perl\nprint `./len Makefile`;\n"),
            ("tests/b.pl", "#!/usr/bin/perl\nprint `./len main.c`;\n"),
        ],
    );
    let unusable: Vec<_> = setup.unusable.iter().map(|it| (&*it.files, it.are)).collect();
    assert_eq!(unusable, [("tests/*.c", "C test programs")]);
    assert_eq!(setup.tests.iter().map(|table| &table.run).collect::<Vec<_>>(), ["perl {file}"]);
}

#[test]
fn a_build_goes_without_its_manual_if_makeinfo_is_missing() {
    let makefile = "MAKEINFO = no-makeinfo\nall:\n\tcc main.c -o len\n\t$(MAKEINFO) len.texi\n";
    let config = check(&[("Makefile", makefile), ("main.c", MAIN)], &[]);
    assert_eq!(config.program.build, "make MAKEINFO=true");
}
