//! `ferry debug`, with gdb in batch mode.

use crate::project::{Project, assert_has};

const C: &str = r#"#include <stdio.h>
static int twice(int number) {
    return 2 * number;
}
int main(int argc, char **argv) {
    int number = 0;
    scanf("%d", &number);
    printf("%s %d\n", argv[0], number ? twice(number) : 0);
    return argc - 1;
}
"#;

const PORT: &str = r#"fn twice(number: i32) -> i32 {
    2 * number
}

fn main() {
    let args: Vec<String> = std::env::args().collect();
    let text = std::io::read_to_string(std::io::stdin()).unwrap();
    let number: i32 = text.trim().parse().unwrap_or(0);
    println!("{} {}", args[0], if number == 0 { 0 } else { twice(number) });
    std::process::exit(args.len() as i32 - 1);
}
"#;

/// One case is a call with stdin, and the other a script with three calls.
fn project() -> Project {
    let project = Project::empty();
    project.write("words.c", C);
    project.write("one.t", "21\n");
    project.write("many.sh", "echo 0 | words a b; echo $?\necho 4 | words\necho 5 | words | cat\n");
    let program =
        "[program]\nname = 'words'\nbuild = 'cc -O2 -s -o words words.c'\nbinary = 'words'\n";
    let call = "[[tests]]\nfiles = '*.t'\nrun = 'words'\nstdin = '{file}'\n";
    let script = "[[tests]]\nfiles = '*.sh'\nrun = 'sh {file}'\n";
    project.write("ferry.toml", &format!("{program}{call}{script}"));
    project.write_crate("rust", PORT);
    project
}

/// All that `ferry debug` prints when gdb is given `commands`.
fn debug(project: &Project, options: &[&str], commands: &[&str]) -> String {
    let mut args = [&["debug"], options, &["--", "-batch"]].concat();
    args.extend(commands.iter().flat_map(|command| ["-ex", command]));
    let output = project.exits(0, &args);
    output.stdout + &output.stderr
}

#[test]
fn the_rust_stops_in_the_sandbox_with_the_cases_input() {
    let project = project();
    let commands = ["info source", "shell cat ../words.c", "continue"];
    let said = debug(&project, &["one.t", "--break", "rust/src/main.rs:2"], &commands);
    let source = format!("Located in {}/rust/src/main.rs", project.root.display());
    assert_has(&said, &["twice (number=21)", "2 * number", &source, "words 42\n"]);
    assert_has(&said, &["cat: ../words.c:", "This run did what the C does."]);

    // The first call never comes to the breakpoint, and the script sees its status all the same.
    let said = debug(&project, &["many.sh", "--break", "words::twice"], &["continue"]);
    assert_has(&said, &["words 0\n", "== call 2", "(number=4)", "== call 3", "(number=5)"]);
    assert_has(&said, &["after 3 calls", "This run did what the C does."]);
}

#[test]
fn the_c_stops_in_one_call_and_quitting_ends_the_case() {
    let project = project();
    project.append("ferry.toml", "[sandbox]\nkind = 'landlock'\n");
    let commands = ["break words.c:3", "continue", "info source", "quit"];
    let said = debug(&project, &["many.sh", "--c", "--call", "2"], &commands);
    let source = format!("Located in {}/words.c", project.root.display());
    assert_has(&said, &["main (argc=1", "twice (number=4)", "return 2 * number;", &source]);
    assert!(!said.contains("words 8") && !said.contains("words 10"), "{said}");

    let missing = project.exits(2, &["debug", "one.t", "--debugger", "no-such-gdb"]).stderr;
    assert_has(&missing, &["there is no debugger `no-such-gdb`", "hint: install it"]);
    assert_has(&project.exits(2, &["debug", "one"]).stderr, &["did you mean `one.t`?"]);
}
