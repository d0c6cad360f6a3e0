use std::collections::BTreeSet;
use std::process::Command;

use ferry_model::case::Case;

use super::*;
use crate::Runner;
use crate::c::{self, Flavor};
use crate::tree::Overlay;

fn built_by(command: &str, binary: &str) -> String {
    format!(
        "[program]\nname = 'p'\nbuild = '{command}'\nbinary = '{binary}'\n[[tests]]\nfiles = 'main.c'\nrun = '{{bin}} a'\n"
    )
}

#[test]
fn a_build_that_gives_no_program_says_what_to_do() {
    let project = Project::new(&[("main.c", ECHO)]);
    for (command, binary, message, hint) in [
        ("cc missing.c", "p", "missing.c: No such file", "check `build`"),
        ("zigcc main.c", "p", "exit status 127", "install zigcc"),
        ("cc main.c -o other", "p", "the build made no p", "it built other; set program.binary"),
        ("cc -c main.c && ar rc libx.a main.o", "p", "made no p", "[library] table"),
        ("cc -shared -fPIC main.c -o libx.so", "libx.so", "is a library", "[library] table"),
        (
            "cc -shared -fPIC main.c -o libx.so && cc -L. -lx -o p",
            "p",
            "libx.so",
            "--disable-shared",
        ),
        ("echo >p", "p", "not a compiled program", "set program.binary"),
        ("/usr/bin/gcc main.c -o p", "p", "without Ferry's instrumentation", "by name"),
    ] {
        let error = project.record(&sandbox(), &built_by(command, binary)).unwrap_err();
        assert!(error.message.contains(message), "{command}: {error:?}");
        assert!(error.hint.as_ref().unwrap().contains(hint), "{command}: {error:?}");
    }
}

#[test]
fn tools_and_stale_products_are_told_from_the_programs_sources() {
    let makefile = "p: src/main.o table.o data.o\n\t$(CC) $^ -o $@\ntable.c: tool\n\t./tool >$@\n";
    let project = Project::new(&[
        ("Makefile", makefile),
        ("tool.c", "#include <stdio.h>\nint main(void) { puts(\"int two(void) { return 2; }\"); }"),
        ("data.c", "int one = 1;"),
        ("unused.h", ""),
        ("src/oné two.h", "\u{feff}#define THREE 3\r\n"),
        (
            "src/main.c",
            "#include \"oné two.h\"\nextern int one, two(void);\nint main(void) {\n  int sum = one + two();\n  sum -= THREE;\n  return sum;\n}\n",
        ),
        ("main.c", ""),
    ]);
    assert!(Command::new("make").current_dir(project.root()).output().unwrap().status.success());
    for compiler in compilers() {
        let recording =
            project.record(&sandbox(), &built_by(&format!("make CC={compiler}"), "p")).unwrap();
        let sources = &recording.summary.sources;
        let listed: Vec<_> =
            sources.iter().map(|source| (&*source.path, source.generated)).collect();
        let wanted =
            [("data.c", false), ("src/main.c", false), ("src/oné two.h", false), ("table.c", true)];
        assert_eq!(listed, wanted, "{compiler}");
        let main = &sources[1].functions[0];
        assert_eq!((&*main.name, main.first_line, main.last_line), ("main", 3, 7));
        assert_eq!(recording.summary.compiles[1].arguments[1..], ["-c", "src/main.c"]);
        for (file, is_staged) in
            [("p", false), ("src/main.o", false), ("tool", true), ("table.c", true)]
        {
            assert_eq!(recording.stage().join(file).exists(), is_staged, "{file}");
        }
    }
}

#[test]
fn coverage_is_what_gcov_reports() {
    let source = r#"#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
static jmp_buf back;
static void never(void) { puts("never"); }
static void fail(int n) {
    if (n == 3)
        longjmp(back, 1);
    if (n > 9)
        never();
}
int main(int argc, char **argv) {
    if (setjmp(back)) {
        puts("caught");
        exit(0);
        puts("dead");
    }
    for (int i = 0; i < 5; i++) {
        switch (i) {
        case 0: continue;
        case 4:
            puts("four");
        default:
            fail(i);
        }
    }
    return 1;
}
"#;
    let project = Project::new(&[("main.c", source)]);
    let recording = project.record(&sandbox(), &built_by("gcc main.c -o p", "p")).unwrap();
    let script =
        "gcc --coverage -c main.c && gcc --coverage main.o && ./a.out >&2 && gcov -t main.c";
    let report =
        Command::new("sh").args(["-c", script]).current_dir(project.root()).output().unwrap();
    let lines = |wanted: fn(&str) -> bool| -> BTreeSet<u32> {
        let rows = text(&report.stdout)
            .lines()
            .map(|row| row.split(':').map(str::trim).collect::<Vec<_>>());
        rows.filter(|row| wanted(row[0])).map(|row| row[1].parse().unwrap()).collect()
    };
    let ran = lines(|count| count != "-" && count != "#####");
    assert!(ran.contains(&15) && !ran.contains(&27));
    assert_eq!(recording.coverage(&recording.cases[0]).unwrap().0["main.c"], ran);
    assert_eq!(recording.summary.sources[0].executable, lines(|count| count != "-"));
}

#[test]
fn branches_that_are_never_compiled_are_listed() {
    let source = "#ifdef _WIN32\n#if X\nint a;\n#endif\n#else\n#define B\n#endif\n\
        #if 1\n#include <stdio.h>\n#else /* why */\nint c;\n#endif\n\
        #if 0\n/* only\n#endif\n words */\n#endif\nint main(void) { return 0; }\n";
    for compiler in compilers() {
        let toml = built_by(&format!("{compiler} main.c -o p"), "p");
        let summary =
            Project::new(&[("main.c", source)]).record(&sandbox(), &toml).unwrap().summary;
        let details = summary.warnings().pop().unwrap().details;
        assert_eq!(
            details,
            ["main.c:1: #ifdef _WIN32 (3 lines)", "main.c:10: #else of #if 1 (1 line)"]
        );
    }
}

/// The files in which the one case of a project ran a line, and what it printed.
fn covered(project: &Project, command: &str) -> (Vec<String>, String) {
    let toml = built_by("BUILD", "p").replace("'BUILD'", &format!("'''{command}'''"));
    let recording = project.record(&sandbox(), &toml).unwrap();
    let sources = recording.summary.sources.iter().filter(|it| !it.executable.is_empty());
    assert!(sources.map(|it| &it.path).eq(recording.summary.coverage.0.keys()), "{command}");
    let printed = recording.expected(&recording.cases[0]).unwrap().stdout;
    (recording.summary.coverage.0.into_keys().collect(), text(&printed).to_owned())
}

/// Prints its own name and the macro `WORD`.
const NAMES_ITSELF: &str = "#include <stdio.h>\nint main(void) { printf(__FILE__ WORD); }\n";

#[test]
fn a_mapped_prefix_hides_no_source() {
    let project = Project::new(&[("main.c", NAMES_ITSELF)]);
    for compiler in compilers() {
        let maps = "-ffile-prefix-map=$top=. -fdebug-prefix-map=$top=/src";
        let command = format!(
            r#"top=$PWD; mkdir out; cd out; {compiler} {maps} -DWORD='""' $top/main.c -o ../p"#
        );
        assert_eq!(covered(&project, &command), (vec!["main.c".into()], "./main.c".into()));
    }
}

#[test]
fn response_files_are_read_as_the_compiler_reads_them() {
    let inner = r#""-DWORD=\" it's\\n\""   'a b.c'"#;
    let files =
        [("main.c", ""), ("a b.c", NAMES_ITSELF), ("inner", inner), ("outer", "@inner\n-o p")];
    let found = covered(&Project::new(&files), "cc @outer");
    assert_eq!(found, (vec!["a b.c".into()], "a b.c it's\n".into()));
}

#[test]
fn a_probe_gets_the_compilers_own_answer_and_ferrys_flags_fail_no_build() {
    let strict = format!("#ifndef __OPTIMIZE__\n#warning slow\n#endif\n{NAMES_ITSELF}");
    let project =
        Project::new(&[("main.c", &strict), ("try.c", "int f(void) { int x; return 0; }")]);
    let command = r#"if cc -Werror=unused-variable -c try.c || cc -Werror -Wall -c -x c - <try.c
        then word=lax; else word=strict; fi; cc -O1 -Werror -DWORD="\" $word\"" main.c -o p"#;
    assert_eq!(covered(&project, command), (vec!["main.c".into()], "main.c strict".into()));
}

#[test]
fn ferrys_flags_fail_no_probe_that_is_piped_in() {
    let probe = "#ifndef __OPTIMIZE__\n#warning slow\n#endif\nint main(void) { return 0; }\n";
    let project = Project::new(&[("main.c", NAMES_ITSELF), ("try.c", probe)]);
    let command = r#"if cat try.c | cc -O1 -Werror -x c - -o try; then word=yes; else word=no; fi
        cc -DWORD="\" $word\"" main.c -o p"#;
    assert_eq!(covered(&project, command), (vec!["main.c".into()], "main.c yes".into()));
}

#[test]
fn a_response_file_too_long_to_read_may_link_and_may_not_compile() {
    let padded = |words: &str| words.to_owned() + &" ".repeat(200_000);
    let (link, compile) = (padded("main.o -o p"), padded(r#"-DWORD='""' "main.c" -o p"#));
    let project = Project::new(&[("main.c", NAMES_ITSELF), ("link", &link), ("compile", &compile)]);
    assert_eq!(covered(&project, r#"cc -DWORD='""' -c main.c; cc @link"#).0, ["main.c"]);
    let refusal = project.record(&sandbox(), &built_by("cc @compile", "p")).err().unwrap();
    assert!(refusal.message.contains("the C files in @compile"), "{refusal:?}");
}

#[test]
fn a_variant_is_built_from_its_overlay_alone() {
    let project = Project::new(&[("main.c", ECHO), ("broken.c", "?")]);
    let program = config(&built_by("cc *.c -o p", "p")).program;
    let build = |overlay| {
        c::build(&sandbox(), &program, project.root(), &overlay, Flavor::Quick)
            .unwrap()
            .map_err(Box::new)
    };
    let failure = build(Overlay::new()).unwrap_err();
    assert!(failure.log.contains("broken.c:1:1: error") && !failure.transient);
    assert!(build(Overlay::from([("broken.c".into(), None)])).is_ok());
    assert!(project.path("broken.c").exists() && !project.path("p").exists());
}

#[test]
fn sanitizer_reports_are_collected_even_when_a_driver_hides_them() {
    let source = "#include <stdlib.h>\nint main(int argc, char **argv) {\n  char *volatile p = malloc(1);\n\
        if (argc == 3) { free(p); return *p; }\n  volatile int big = 0x7ffffffc;\n  return big + argc < 0; }";
    let project = Project::new(&[("main.c", source)]);
    let recording = project.record(&sandbox(), &built_by("gcc main.c -o p", "p")).unwrap();
    for sandbox in sandboxes() {
        let (program, overlay) = (&recording.program, Overlay::new());
        let build = c::build(&sandbox, program, project.root(), &overlay, Flavor::Sanitized);
        let (binary, runner) = (build.unwrap().unwrap().binary, Runner::new(&sandbox, &recording));
        let report = |args| {
            let case = Case::new("driver", format!("p {args} 2>/dev/null; true"));
            runner.run(&binary, &case).unwrap().sanitizer
        };
        assert_eq!(report(""), None);
        assert!(report("1 2").unwrap().contains("heap-use-after-free"));
        assert!(report("1 2 3").unwrap().contains("signed integer overflow"));
    }
}
