use ferry_model::Digest;
use ferry_model::case::Case;

use super::*;
use crate::Runner;
use crate::c::{self, Build, Failure, Flavor, Rebuilder, Variant};
use crate::tree::Overlay;

/// It notes its own folder, as CMake does, and reads one of the headers.
const CONFIGURE: &str = "echo configuring; rm stale.h; cp version.h config.h; \
    sed \"s|ROOT|$PWD|\" Makefile.in >Makefile";

/// It knows nothing of headers, and each file warns when it is compiled.
const MAKEFILE: &str = "prog: main.o one.o\n\tcc $^ -o ROOT/prog\none.o: CFLAGS = -MD -MF one.d\n";

const MAIN: &str = "#warning compiling-main\n#include <stdio.h>\n#include \"config.h\"\n\
    int one(void);\nint main(void) { printf(\"%d %d\", VERSION, one()); }\n";

const ONE: &str = "#warning compiling-one\n#include \"one.h\"\nint one(void) { return ONE; }\n";

fn recorded(sandbox: &Sandbox, configure: &str, make: &str) -> (Project, Recording) {
    let project = Project::new(&[
        ("configure", configure),
        ("Makefile.in", MAKEFILE),
        ("main.c", MAIN),
        ("one.c", ONE),
        ("one.h", "#define ONE 1\n"),
        ("version.h", "#define VERSION 1\n"),
        ("stale.h", ""),
        ("spare.c", ""),
    ]);
    let toml = format!(
        "[program]\nname = 'p'\nbuild = 'sh configure && test ! -e stale.h && {make}'\n\
         binary = 'prog'\n[[tests]]\nfiles = 'main.c'\nrun = '{{bin}}'\n"
    );
    let recording = project.record(sandbox, &toml).unwrap();
    (project, recording)
}

fn overlay(files: &[(&str, Option<&str>)]) -> Overlay {
    files.iter().map(|(path, text)| ((*path).to_owned(), text.map(Into::into))).collect()
}

fn rebuild(
    rebuilder: &Rebuilder,
    sandbox: &Sandbox,
    recording: &Recording,
    overlay: &Overlay,
) -> Result<Build, Box<Failure>> {
    let program = &recording.program;
    let variant = Variant { program, overlay, flavor: Flavor::Quick, script: str::to_owned };
    rebuilder.build(sandbox, recording, variant).unwrap().map_err(Box::new)
}

#[test]
fn a_rebuild_does_only_what_has_changed_and_equals_a_clean_build() {
    let two = ("one.h", Some("#define ONE 2\n"));
    for sandbox in sandboxes() {
        let (_project, recording) = recorded(&sandbox, CONFIGURE, "make");
        let rebuilder = Rebuilder::default();
        let runner = Runner::new(&sandbox, &recording);
        for (changes, work, printed) in [
            (&[][..], "compiling-main compiling-one", "1 1"),
            (&[two], "compiling-one", "1 2"),
            (&[two, ("version.h", Some("#define VERSION 1\n"))], "", "1 2"),
            (&[two, ("spare.c", None)], "configuring", "1 2"),
            (
                &[two, ("version.h", Some("#define VERSION 3\n"))],
                "configuring compiling-main",
                "3 2",
            ),
            (&[two, ("new.h", Some(""))], "compiling-main compiling-one", "1 2"),
        ] {
            let overlay = overlay(changes);
            let build = rebuild(&rebuilder, &sandbox, &recording, &overlay).unwrap();
            let steps = ["configuring", "compiling-main", "compiling-one"];
            let done: Vec<_> = steps.into_iter().filter(|it| build.log.contains(it)).collect();
            assert_eq!(done.join(" "), work, "{changes:?}");
            let outcome = runner.run(&build.binary, &Case::new("a", "p")).unwrap().outcome;
            assert_eq!(text(&outcome.stdout), printed);
            if work.is_empty() {
                let (program, source) = (&recording.program, recording.source());
                let clean = c::build(&sandbox, program, &source, &overlay, Flavor::Quick);
                let clean: Digest = clean.unwrap().unwrap().binary.digest().clone();
                assert_eq!(build.binary.digest(), &clean);
            }
        }
    }
}

#[test]
fn a_failure_is_the_variants_own_and_not_that_of_the_recorded_step() {
    let sandbox = sandbox();
    let (_project, recording) = recorded(&sandbox, CONFIGURE, "make");
    let broken = overlay(&[("one.h", Some(""))]);
    let failure = rebuild(&Rebuilder::default(), &sandbox, &recording, &broken).unwrap_err();
    assert!(failure.log.contains("ONE") && !failure.log.contains("configuring"), "{}", failure.log);

    let configure = format!("{CONFIGURE}; touch ~/note");
    let (_project, recording) = recorded(&sandbox, &configure, "cat ~/note && make");
    let build = rebuild(&Rebuilder::default(), &sandbox, &recording, &Overlay::new()).unwrap();
    assert!(build.log.contains("configuring"));
}

#[test]
fn a_configure_step_that_compiles_the_program_is_not_kept() {
    let (_project, recording) = recorded(&sandbox(), &format!("{CONFIGURE}; make one.o"), "make");
    assert!(!Rebuilder::skips_configure(&recording, &recording.program));
}
