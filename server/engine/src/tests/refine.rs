//! Whole refinements of a small model-written crate in c2rust's style. The models are scripts that
//! answer as the `external` agent, and c2rust is a mock.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Mutex;
use std::time::Duration;

use ferry_model::config::ReviewMode;
use ferry_model::escalation::Choice;
use ferry_model::event::Ending;
use ferry_model::task::{Report, Status};
use ferry_model::{Error, LevelId, Result};
use ferry_search::Action;
use ferry_store::folder;
use tempfile::TempDir;

use crate::refine::*;
use crate::review::Selection;
use crate::task::Offer;
use crate::{Host, Observer, Project};

const C: &str = "#include <stdio.h>
static int length(const char *s) { int n = 0; while (*s != 0) { n++; s++; } return n; }
int unreached(const char *s) { return *s; }
int main(int argc, char **argv) { printf(\"%d\\n\", argc > 1 ? length(argv[1]) : -1); return 0; }
";

const LENGTH: &str = "unsafe extern \"C\" fn length(mut s: *const c_char) -> c_int {
    let mut n: c_int = 0 as c_int;
    while *s as c_int != 0 as c_int {
        n += 1;
        s = s.offset(1 as c_int as isize);
    }
    return n;
}
";

const REST: &str = "extern \"C\" { fn printf(_: *const ::core::ffi::c_char, ...) -> ::core::ffi::c_int; }
pub unsafe extern \"C\" fn unreached(mut s: *const c_char) -> c_int { return *s as c_int; }
unsafe fn main_0(mut argc: c_int, mut argv: *mut *mut c_char) -> c_int {
    let n = if argc > 1 as c_int { length(*argv.offset(1 as c_int as isize)) } else { -(1 as c_int) };
    printf(b\"%d\\n\\0\" as *const u8 as *const c_char, n);
    return 0 as c_int;
}
pub fn main() { unsafe { main_0(0, 0 as _); } }
";

const CONFIG: &str = "[program]\nname = 'len'\nbuild = 'cc -o len len.c'\nbinary = 'len'
[[tests]]\nfiles = '*.sh'\nrun = 'sh {file}'\n[fuzz]\ncount = 0\n";

struct Fixture {
    project: Project,
    warnings: Mutex<Vec<String>>,
    _dir: TempDir,
}

impl Observer for Fixture {
    fn warning(&self, warning: &Error) {
        self.warnings.lock().unwrap().push(warning.message.clone());
    }
}

impl Fixture {
    fn new(files: &[(&str, &str)]) -> Self {
        let dir = TempDir::new().unwrap();
        let root = dir.path().join("a projéct");
        for (path, text) in files {
            folder::write(&root.join(path), text.as_bytes()).unwrap();
        }
        for program in fs::read_dir(root.join("bin")).into_iter().flatten() {
            fs::set_permissions(program.unwrap().path(), fs::Permissions::from_mode(0o755))
                .unwrap();
        }
        start_project(&root, &root).unwrap();
        let vars = [("PATH".to_owned(), root.join("bin").display().to_string())].into();
        let project = Project::open(&root, Host { ferry: "ferry".into(), vars }).unwrap();
        Self { project, warnings: Mutex::default(), _dir: dir }
    }

    /// A C project whose mock of c2rust writes `module` and then runs `then`.
    fn with_c(module: &str, then: &str, settings: &str) -> Self {
        let mock = format!(
            "#!/bin/sh\nmkdir -p \"$3/src\"\ncat >\"$3/src/len.rs\" <<'END'\n{module}END\n{then}\n"
        );
        Self::new(&[
            ("ferry.toml", &format!("{CONFIG}{settings}")),
            ("len.c", C),
            ("word.sh", "len word"),
            ("none.sh", "len"),
            ("bin/c2rust", ""),
            ("bin/c2rust-transpile", &mock),
        ])
    }

    /// Refines while `model` answers each task with a message.
    fn refine(
        &self,
        options: RefineOptions,
        mut model: impl FnMut(&Offer) -> String,
    ) -> Result<Refinement> {
        std::thread::scope(|scope| {
            let run = scope.spawn(|| refine(&self.project, &options, self));
            while !run.is_finished() {
                if let Some(offer) = self.project.next_task(Duration::from_millis(50)).unwrap() {
                    let answer =
                        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| model(&offer)));
                    let message = answer.inspect_err(|_| drop(self.project.stop())).unwrap();
                    self.project
                        .report_task(offer.id, &Report { status: Status::Done, message })
                        .unwrap();
                }
            }
            run.join().unwrap()
        })
    }

    fn by_rules(&self) -> Result<Refinement> {
        self.refine(RefineOptions::default(), |_| panic!("no model is named"))
    }

    fn rust(&self, path: &str) -> String {
        fs::read_to_string(self.project.paths.rust().join(path)).unwrap()
    }
}

fn externally(function: &str) -> RefineOptions {
    let (agents, functions) = (vec!["external".to_owned()], vec![function.to_owned()]);
    RefineOptions { agents, functions, review: Some(ReviewMode::None), rust: None }
}

/// Replaces the function `name` in the task's crate.
fn rewrite(offer: &Offer, file: &str, name: &str, new: &str) -> String {
    let path = offer.dir.join(file);
    let mut text = fs::read_to_string(&path).unwrap();
    let old = ferry_syntax::rust::functions(&text).into_iter().find(|it| it.name == name).unwrap();
    text.replace_range(old.range, new);
    fs::write(path, text).unwrap();
    String::new()
}

#[test]
fn c_becomes_a_proposal_by_rules_alone() {
    let fixture = Fixture::with_c(&format!("{LENGTH}{REST}"), "", "");
    let Refinement { before, after, ending, .. } = fixture.by_rules().unwrap();
    assert_eq!((before.unsafe_casts, after.unsafe_casts, ending), (13, 1, Ending::Waiting));
    assert!(!fixture.project.paths.rust().exists());

    let whole = Selection { level: LevelId::REFINE, proposal: None, hunks: Vec::new() };
    fixture.project.reject(&whole, "").unwrap();
    assert!(fixture.project.accept(&whole).is_err() && !fixture.project.paths.rust().exists());
    assert_eq!(fixture.by_rules().unwrap().after, after);
    fixture.project.accept(&whole).unwrap();
    assert!(fixture.rust("src/len.rs").contains("while *s != 0 {"));
    assert_eq!(metrics(&fixture.project.paths.rust()).unwrap().total, after);
}

#[test]
fn a_translation_that_is_incomplete_or_wrong_is_refused() {
    let error =
        |module: &str, then| Fixture::with_c(module, then, "").by_rules().unwrap_err().message;
    let complaint = "echo 'error: Failed to translate length: no goto' >&2";
    assert!(error(REST, complaint).starts_with("c2rust cannot translate length in len.c"));
    assert_eq!(error(REST, ""), "c2rust left out length");
    let wrong = error(&format!("{}{REST}", LENGTH.replace("n += 1", "n += 2")), "");
    assert!(wrong.starts_with("before any change") && wrong.contains("word.sh"), "{wrong}");
}

#[test]
fn the_search_repairs_what_a_case_or_a_claims_input_refutes() {
    let fixture = Fixture::with_c(&format!("{LENGTH}{REST}"), "", "[refine]\nqueries = 5\n");
    let length = |body: &str| {
        format!(
            "unsafe fn length(s: *const c_char) -> c_int {{ count(core::ffi::CStr::from_ptr(s)) }}
             fn count(s: &core::ffi::CStr) -> c_int {{ {body} }}"
        )
    };
    let bytes = "s.count_bytes()";
    let refinement = fixture.refine(externally("length"), |offer| {
        assert!(offer.prompt.contains("static int length(const char *s)"), "{}", offer.prompt);
        let body = match offer.id {
            1 => format!("{bytes} as c_int + 1"),
            2 => return "They differ on an empty string.\nrun: len ''".to_owned(),
            3 => format!("{bytes}.max(1) as c_int"),
            _ if offer.prompt.contains("word.sh") => return "I give up.".to_owned(),
            _ => {
                assert!(offer.prompt.contains("len ''"), "{}", offer.prompt);
                let repaired =
                    format!("fn count(s: &core::ffi::CStr) -> c_int {{ {bytes} as c_int }}");
                return rewrite(offer, "src/len.rs", "count", &repaired);
            }
        };
        rewrite(offer, "src/len.rs", "length", &length(&body))
    });
    let [Search { tree, cases, .. }] = &refinement.unwrap().searches[..] else { panic!() };
    assert_eq!((*cases, tree.refuted_claims, tree.queries), (Some(1), 1, 5));
    let best = &tree.nodes[tree.best().unwrap()];
    assert_eq!((best.parent, best.step.unwrap().action), (Some(2), Action::Repair), "{tree}");
    assert!(fixture.rust("src/len.rs").contains(&format!("{bytes} as c_int\n")));
    assert_eq!(fixture.project.searches()[0].tree.nodes.len(), 5);
}

#[test]
fn a_function_that_no_case_runs_is_warned_about() {
    let fixture = Fixture::with_c(&format!("{LENGTH}{REST}"), "", "[refine]\nqueries = 1\n");
    fixture.refine(externally("unreached"), |_| String::new()).unwrap();
    assert!(
        fixture
            .warnings
            .lock()
            .unwrap()
            .iter()
            .any(|it| it.starts_with("no case runs `unreached`"))
    );
    let error = fixture.refine(externally("lenght"), |_| String::new()).unwrap_err();
    assert_eq!(error.hint.as_deref(), Some("did you mean `length`?"));
}

const LIBRARY: &str = "unsafe fn first(p: *const u8) -> u8 { *p }
pub fn head(bytes: &[u8; 2]) -> u8 { unsafe { first(bytes.as_ptr()) } }
";

fn library(tests: &str) -> (Fixture, RefineOptions) {
    let manifest = "[package]\nname = 'head'\nedition = '2021'\n";
    let fixture =
        Fixture::new(&[("Cargo.toml", manifest), ("src/lib.rs", &format!("{LIBRARY}{tests}"))]);
    let rust = Some(fixture.project.paths.root.clone());
    (fixture, RefineOptions { rust, ..externally("first") })
}

#[test]
fn without_c_the_tests_judge_and_a_used_up_budget_resumes_where_it_paused() {
    let (fixture, options) = library("#[test] fn works() { assert_eq!(head(&[7, 8]), 7); }");
    let settings = fixture.project.read_text("ferry.toml").unwrap().unwrap();
    let settings = settings + "[refine]\nvirtual_fuzzing = false\n";
    let configure = |more: &str| {
        fs::write(fixture.project.paths.root.join("ferry.toml"), settings.clone() + more)
    };
    let mut prompts = Vec::new();
    let mut model = |offer: &Offer| {
        prompts.push(offer.prompt.clone());
        let (first, call) = match prompts.len() {
            1 => ("fn first(p: *const u8) -> u8 { unsafe { *p } }", "first(bytes.as_ptr())"),
            2 => ("fn first(p: &u8) -> u8 { *p }", "first(&bytes[1])"),
            _ => ("fn first(p: &u8) -> u8 { *p }", "first(&bytes[0])"),
        };
        rewrite(
            offer,
            "src/lib.rs",
            "head",
            &format!("pub fn head(bytes: &[u8; 2]) -> u8 {{ {call} }}"),
        );
        rewrite(offer, "src/lib.rs", "first", first)
    };
    configure("[budget.total]\ntime = '1ms'\n").unwrap();
    assert_eq!(fixture.refine(options.clone(), &mut model).unwrap().ending, Ending::Waiting);
    fixture.project.answer(1, Choice::Accept, "", false).unwrap();
    configure("").unwrap();
    let Refinement { after, ending, .. } = fixture.refine(options, &mut model).unwrap();

    assert_eq!((after, ending), (Counts::default(), Ending::Done));
    let [_, hidden, failed] = &prompts[..] else { panic!("{prompts:#?}") };
    assert!(hidden.contains("must be an `unsafe fn` [hidden-risk]"), "{hidden}");
    assert!(failed.contains("`cargo test` fails"), "{failed}");
    assert!(fixture.rust("src/lib.rs").contains("first(&bytes[0])"));
    assert!(!fixture.project.paths.rust().join("ferry.toml").exists());
}

#[test]
fn a_crate_without_tests_is_refused() {
    let (fixture, options) = library("");
    let error = fixture.refine(options, |_| String::new()).unwrap_err();
    assert_eq!(error.message, "the crate has no tests, so nothing would check a rewrite");
}

#[test]
fn a_library_is_transpiled_into_its_boundary_and_keeps_its_exports() {
    let module = format!("#[no_mangle]\npub {LENGTH}use core::ffi::{{c_char, c_int}};\n");
    let mock =
        format!("#!/bin/sh\nmkdir -p \"$3/src\"\ncat >\"$3/src/len.rs\" <<'END'\n{module}END\n");
    let config = "[library]\nname = 'len'\nbuild = 'cc -shared -fPIC len.c -o liblen.so'\n\
                  file = 'liblen.so'\nheaders = ['len.h']\ndriver = 'driver.c'\n\
                  [[tests]]\nfiles = '*.txt'\nrun = 'driver {file}'\n[fuzz]\ncount = 0\n";
    let driver = "#include <len.h>\nint main(int count, char **words) { return length(words[1]); }";
    let fixture = Fixture::new(&[
        ("ferry.toml", config),
        ("len.h", "int length(const char *s);\n"),
        ("len.c", "int length(const char *s) {\n int n = 0;\n while (*s++) n++;\n return n;\n}\n"),
        ("driver.c", driver),
        ("word.txt", ""),
        ("bin/c2rust", ""),
        ("bin/c2rust-transpile", &mock),
    ]);
    let options = RefineOptions { review: Some(ReviewMode::None), ..RefineOptions::default() };
    let Refinement { before, after, .. } = fixture.refine(options, |_| panic!("no model")).unwrap();
    assert!(after.unsafe_casts < before.unsafe_casts, "{after:?}");
    assert!(fixture.rust("capi/src/len.rs").contains("extern \"C\" fn length("));
}
