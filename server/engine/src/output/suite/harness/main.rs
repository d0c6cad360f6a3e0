//! Holds the program to what the C did with each case. See README.md.

mod call;
mod case;
mod entry;
mod pack;
mod program;
mod workspace;

use std::sync::Mutex;
use std::{env, thread};

use case::Case;
use workspace::Workspace;

#[test]
fn the_program_does_what_the_c_did() {
    let (cases, project) = (pack::load("cases.pack"), pack::load("project.pack"));
    let read = |file| std::fs::read(file).expect("cargo has built the program");
    let mut built: Vec<_> =
        program::BUILT.iter().map(|&(place, file)| (place, read(file))).collect();
    if let Some(script) = program::PREPARE {
        let workspace = Workspace::new(usize::MAX, &project, &[]);
        built.extend(workspace.prepare(script).expect("the library builds"));
    }
    let wanted = env::var("CASE").unwrap_or_default();
    let mut cases = Case::read_all(&cases);
    cases.retain(|case| case.name.contains(&wanted));
    assert!(!cases.is_empty(), "no case has `{wanted}` in its name");

    let (queue, failures) = (Mutex::new(cases.iter()), Mutex::new(Vec::new()));
    let next = || queue.lock().unwrap().next();
    thread::scope(|scope| {
        for number in 0..thread::available_parallelism().map_or(1, usize::from) {
            let (project, built, failures) = (&project, &built, &failures);
            scope.spawn(move || {
                let workspace = Workspace::new(number, project, built);
                while let Some(case) = next() {
                    let fault = workspace.judge(case).unwrap_or_else(|it| Some(it.to_string()));
                    failures.lock().unwrap().extend(fault.map(|it| format!("{}: {it}", case.name)));
                }
            });
        }
    });

    let mut failures = failures.into_inner().unwrap();
    failures.sort();
    println!("{} of {} cases pass", cases.len() - failures.len(), cases.len());
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}
