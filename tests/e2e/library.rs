//! The example library: its migration, and the gates on its boundary.

use std::process::Command;

use serde_json::json;

use crate::project::{Project, assert_has, items, omissions, once, text};

const REPO: &str = env!("CARGO_MANIFEST_DIR");

const CAPI: &str = "capi/src/lib.rs";
const TYPES: &str = "capi/src/types.rs";
const CORE: &str = "src/lib.rs";

/// A file of the port, a text in it, and what to put there instead.
type Edit = (&'static str, &'static str, &'static str);

/// Bugs at the boundary, each after what the refusal has to say.
#[rustfmt::skip]
const BUGS: [(&str, &[Edit]); 20] = [
    ("the export `ranks_explain` is missing",
     &[(CAPI, "#[unsafe(no_mangle)]\npub extern \"C\" fn ranks_explain", "pub extern \"C\" fn ranks_explain")]),
    ("`ranks_version` takes 8 bytes, but the C's takes 4",
     &[(CAPI, "ranks_version: c_int", "ranks_version: i64")]),
    ("`ranks_clear` is an export that the C lacks",
     &[(CAPI, "fn status<T>", "#[unsafe(no_mangle)]\npub extern \"C\" fn ranks_clear() {}\nfn status<T>")]),
    ("`ranks_new` has a parameter 1, `capacity`, that is an unsigned integer of 32 bits",
     &[(CAPI, "capacity: usize", "capacity: u32"), (CAPI, "Ranks::new(capacity)", "Ranks::new(capacity as usize)")]),
    ("`visit`, that is a callback that has a parameter 3 that is a signed integer of 64 bits",
     &[(TYPES, "*const c_char, c_int)", "*const c_char, c_long)"), (CAPI, "player.score)", "player.score.into())")]),
    ("the struct `ranks_summary` has the field `lowest` at byte 20, but the header has it at 16",
     &[(TYPES, "pub lowest: c_int,\n    pub highest: c_int", "pub highest: c_int,\n    pub lowest: c_int")]),
    ("the struct `ranks_summary` has a field `players` that is an unsigned integer of 32 bits",
     &[(TYPES, "players: usize", "players: u32"), (CAPI, "ranks_summary { players,", "ranks_summary { players: players as u32,")]),
    ("has Rust's signature and not C's",
     &[(CAPI, "pub extern \"C\" fn ranks_remove", "pub fn ranks_remove")]),
    ("memory leaks",
     &[(CAPI, "drop(table);", "std::mem::forget(table);")]),
    ("memory is freed twice",
     &[(CAPI, "drop(table);", "// SAFETY: it is not.\n    drop(unsafe { ptr::read(&table) });\n    drop(table);")]),
    ("memory is used after it was freed, so a pointer dangles",
     &[(CAPI, "players().first().map_or", "players().to_vec().first().map_or")]),
    ("memory is freed by another allocator than the one that made it",
     &[(CAPI, "calloc(text.len() + 1, 1).cast::<u8>()", "if text.len() < 9999 { vec![0; text.len() + 1].leak().as_mut_ptr() } else { calloc(text.len() + 1, 1).cast::<u8>() }")]),
    ("memory is accessed out of bounds",
     &[(CAPI, "calloc(text.len() + 1, 1)", "calloc(text.len().max(1), 1)")]),
    ("the Rust holds a borrow while a callback calls back in",
     &[(CAPI, "    let player_at =", "    let _held = table.borrow();\n    let player_at =")]),
    ("the Rust panics, which ends its C caller: a known name",
     &[(CORE, "remove(self.index_of(name)?)", "remove(self.index_of(name).expect(\"a known name\"))")]),
    ("a panic could cross into C here",
     &[(CAPI, "extern \"C\" fn ranks_add(", "extern \"C-unwind\" fn ranks_add(")]),
    ("`ranks_summarise` computes in a loop; capi/ only converts and dispatches",
     &[(CAPI, "players, total, lowest, highest, mean } = table.borrow().summary();",
        "players, lowest, highest, mean, .. } = table.borrow().summary();\n    let mut total = 0;\n    for it in table.borrow().players() { total += i64::from(it.score); }")]),
    ("`unsafe` is not allowed outside capi/",
     &[(CORE, "self.players[self.index_of(name)?].score", "unsafe { self.players.get_unchecked(self.index_of(name)?) }.score")]),
    ("has no `// SAFETY:` comment",
     &[(CAPI, "// SAFETY: `copy` is new,", "// `copy` is new,")]),
    ("`ranks_leader` is declared as foreign, and so would call the C library",
     &[(CAPI, "    safe fn calloc", "    #[link_name = \"ranks_leader\"]\n    pub fn in_c();\n    safe fn calloc")]),
];

#[test]
fn a_library_gets_a_driver_and_a_port_that_replaces_it() {
    let project = example();
    let said = project.exits(0, &["init"]).stdout;
    assert_has(&said, &["library   libranks.so.1", "headers   include/ranks.h", "`make check`"]);
    project.append("ferry.toml", "[fuzz]\ncount = 150\n");
    // The first driver prints no output parameter, and the second does.
    let mute = "sed -i 's/status, score);/status, 0);/' driver.c";
    let driver = |then: &str| {
        let copy = format!("cp -r ../c/answers/driver/. . && {then}");
        json!({ "stage": "probe", "acts": [{ "run": copy }, { "report": "done" }] })
    };
    let copy =
        json!({ "run": "cp capi/src/lib.rs \"$HOME/skeleton\"; cp -r ../c/answers/rust/. ." });
    let translate = json!({ "stage": "translate", "acts": [copy, { "report": "done" }] });
    let others = json!({ "acts": [{ "report": "done" }] });
    project.add_agent("fake", &[once(driver(mute)), driver(":"), translate, others]);
    project.migrate(0, "none");

    assert_has(
        &project.prompts("adversary")[1],
        &["the output parameter `score` of `ranks_score`"],
    );
    assert_has(&project.prompts("translator")[0], &["`capi/` is the boundary"]);
    let signature = "fn ranks_each(\n    table: *mut ranks,\n    visit: ranks_visitor,";
    assert_has(&project.read(".ferry/homes/translator/skeleton"), &[signature, "todo!()"]);
    let status = project.json(&["status"]);
    assert!(status["done"] == true && items(&status["levels"]).len() > 2, "{status:#}");
    assert_has(&omissions(&status, "set-aside"), &["tests/internals: it has a copy"]);

    // A program that was linked with the C runs on the export, and `rust/` alone builds the same.
    project.exits(0, &["export", "library", "../out"]);
    let said = shell(
        &project,
        "make -s libranks.so.1 && cc tests/basics.c -I../out/include libranks.so.1 -o ../dynamic && \
         LD_LIBRARY_PATH=../out/lib ../dynamic && \
         cc tests/basics.c -I../out/include ../out/lib/libranks.a -o ../static && ../static && \
         sh rust/capi/ferry/build.sh ../again && (cd ../out; find . | sort) >../files && \
         (cd ../again; find . | sort) | cmp ../files && cat ../files && \
         cd rust && cargo test --offline --test ferry -- --nocapture",
    );
    let files = "./lib/libranks.a\n./lib/libranks.so\n./lib/libranks.so.1\n./lib/pkgconfig\n";
    assert_has(
        &said,
        &["basics: ok\nbasics: ok\n", "./include/ranks.h", files, "10 of 10 cases pass"],
    );
}

#[test]
fn planted_bugs_in_the_interface_and_in_memory_are_refused_with_their_causes() {
    refuses(&BUGS[..10]);
}

#[test]
fn planted_bugs_in_pointers_panics_and_logic_are_refused_with_their_causes() {
    refuses(&BUGS[10..]);
}

#[test]
fn a_search_finds_a_leak_that_no_given_case_shows_and_refuses_a_wrong_interface() {
    let project = with_driver("libranks.a");
    let leak = "    if capacity == 777 {\n        std::mem::forget(std::hint::black_box(vec![1; 9]));\n    }\n    Ranks::new(";
    project.replace(&format!("answers/rust/{CAPI}"), "    Ranks::new(", leak);
    project.exits(0, &["check", "--rust", "answers/rust"]);
    let search = ["fuzz", "--rust", "answers/rust", "--first", "--seconds", "200"];
    assert_has(&project.exits(1, &search).stdout, &["memory leaks", "new 777", "capi/src/lib.rs"]);
    assert_has(&project.exits(1, &["check", "--rust", "answers/rust"]).stdout, &["memory leaks"]);

    project.replace(&format!("answers/rust/{CAPI}"), "fn ranks_leader", "fn ranks_first");
    assert_has(&project.exits(1, &search).stdout, &["the export `ranks_leader` is missing"]);
    let refused = project.exits(1, &["export", "library", "../out", "--rust", "answers/rust"]);
    assert_has(&refused.stderr, &["no drop-in", "`ranks_leader`"]);
}

#[test]
fn the_debugger_shows_the_drivers_c_and_the_rust_that_it_calls() {
    let project = with_driver("libranks.so.1");
    let mut debug = vec!["debug", "answers/driver/scripts/add", "--rust", "answers/rust"];
    debug.extend(["--break", "ranks_add", "--", "-batch", "-ex", "up", "-ex", "continue"]);
    let said = project.exits(0, &debug).stdout;
    assert_has(&said, &["table.borrow_mut().add(", "ranks_add(table, word"]);
}

#[test]
fn several_programs_and_their_library_are_one_project() {
    let project = with_driver("libranks.a");
    let program = |name: &str, call: &str| {
        let main = format!("int main(void) {{ ranks *t = ranks_new(1); {call}; ranks_free(t); }}");
        project.write(
            &format!("{name}.c"),
            &format!("#include <stdio.h>\n#include <ranks.h>\n{main}\n"),
        );
        let build = format!("cc -Iinclude {name}.c libranks.a -o {name}");
        let table = format!("[[program]]\nname = '{name}'\nbinary = '{name}'\nbuild = '{build}'\n");
        project.append("ferry.toml", &table);
    };
    program("add", "printf(\"%d\\n\", ranks_add(t, \"a b\", 1))");
    program("lead", "puts(ranks_leader(t) ? \"some\" : \"none\")");
    project.append("ferry.toml", "[[tests]]\ncapture = './add; lead'\n");
    project.exits(0, &["run", "--until", "reduce"]);
    assert_eq!(project.json(&["record"])["suites"][0]["cases"], 2);

    shell(&project, "mkdir answers/rust/src/bin");
    let table = "let table = &mut ranks::Ranks::new(1).unwrap();";
    let add = "println!(\"{}\", u8::from(table.add(c\"a b\", 1).is_err()));";
    project.write("answers/rust/src/bin/add.rs", &format!("fn main() {{ {table} {add} }}"));
    project.write("answers/rust/src/bin/lead.rs", "fn main() { println!(\"some\"); }");
    let failing = items(&project.json(&["check", "--rust", "answers/rust"])["findings"]);
    let failing: Vec<_> = failing.iter().map(|finding| text(&finding["case"])).collect();
    assert_eq!(failing, ["./add; lead", "./add; lead@lead"]);
    project.replace("answers/rust/src/bin/lead.rs", "some", "none");
    project.exits(0, &["check", "--rust", "answers/rust"]);
}

fn refuses(bugs: &[(&str, &[Edit])]) {
    let project = with_driver("libranks.so.1");
    for (cause, edits) in bugs {
        shell(&project, "rm -rf ../port && cp -r answers/rust ../port");
        edits
            .iter()
            .for_each(|(file, old, new)| project.replace(&format!("../port/{file}"), old, new));
        assert_has(&project.exits(1, &["check", "--rust", "../port"]).stdout, &[cause]);
    }
}

/// The example, with a driver and a port in `answers/`.
fn example() -> Project {
    let project = Project::copy_of("../../examples/ranks");
    let copy = "mkdir answers && cp -r \"$0/ranks\" answers/rust && cp -r \"$0/ranks-driver\" answers/driver";
    let mut command = Command::new("sh");
    command.args(["-c", copy, &format!("{REPO}/tests/ports")]).current_dir(&project.root);
    assert!(command.status().expect("sh runs").success());
    project
}

/// The same, set up by hand with `file` as its library.
fn with_driver(file: &str) -> Project {
    let project = example();
    let config = format!(
        "[library]\nname = 'ranks'\nbuild = 'make {file}'\nfile = '{file}'\n\
         headers = ['include/ranks.h']\ndriver = 'answers/driver/driver.c'\n\
         [[tests]]\nfiles = 'answers/driver/scripts/*'\nrun = '{{bin}} {{file}}'\n"
    );
    project.write("ferry.toml", &config);
    project
}

#[track_caller]
fn shell(project: &Project, script: &str) -> String {
    let mut command = Command::new("sh");
    command.args(["-c", script]).current_dir(&project.root).env_remove("CARGO_TARGET_DIR");
    let output = command.output().expect("sh runs");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

#[test]
fn whoever_writes_the_driver_from_outside_can_check_it() {
    let project = example();
    project.exits(0, &["init"]);
    project.exits(0, &["run", "--agent", "external", "--detach"]);
    let folder = project.root.join(text(&project.json(&["task", "next", "--wait", "100"])["dir"]));
    let checked = project.run_in(&folder, &["check"]);
    assert_has(&checked.stdout, &["there has to be a file driver.c"]);

    shell(&project, "cp -r answers/driver/. .ferry/work/adversary/rust");
    assert_has(&project.run_in(&folder, &["check"]).stdout, &["ok: the driver's"]);
}
