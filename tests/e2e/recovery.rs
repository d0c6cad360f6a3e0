//! Kills, damage and a full disk.

use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::process::Stdio;
use std::time::Instant;

use crate::project::{MAIN, Project, assert_has, port};
use crate::stored::stored_project;

/// What can happen to the journal's file.
#[derive(Debug, Clone, Copy)]
enum Harm {
    Emptied,
    Overwritten,
    CutShort,
    Deleted,
}

impl Harm {
    const ALL: [Self; 4] = [Self::Emptied, Self::Overwritten, Self::CutShort, Self::Deleted];

    fn befall(self, project: &Project) {
        const JOURNAL: &str = ".ferry/journal.db";
        project.remove(".ferry/journal.db-wal");
        project.remove(".ferry/journal.db-shm");
        match self {
            Self::Emptied => project.write(JOURNAL, ""),
            Self::Overwritten => project.write(JOURNAL, &"damaged ".repeat(1000)),
            Self::CutShort => {
                let file = File::options().write(true).open(project.root.join(JOURNAL));
                file.and_then(|file| file.set_len(6000)).expect("the journal is there");
            }
            Self::Deleted => project.remove(JOURNAL),
        }
    }
}

/// `FERRY_KILLS=200` makes this the benchmark.
#[test]
fn a_run_that_is_killed_at_any_moment_resumes_to_the_same_tree() {
    let kills: u64 = std::env::var("FERRY_KILLS").map_or(8, |kills| kills.parse().unwrap());
    let (reference, started) = (Project::scripted(&[]), Instant::now());
    reference.migrate(0, "none");
    let (whole_run, tree) = (started.elapsed(), reference.events("accepted")[2]["tree"].clone());

    let (mut killed, mut attempts) = (0, 0_u64);
    while killed < kills {
        // Each project is killed again and again, so the moments fall all over a run.
        let project = Project::scripted(&[]);
        while killed < kills {
            attempts += 1;
            let share = BuildHasherDefault::<DefaultHasher>::default().hash_one(attempts) % 1000;
            let mut run =
                project.command(&project.root, &["run", "--agent", "fake", "--review", "none"]);
            let mut run = run.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            std::thread::sleep(whole_run.mul_f64(share as f64 / 3000.0));
            run.kill().unwrap();
            match run.wait().unwrap().code() {
                None => killed += 1,
                Some(status) => {
                    assert_eq!(status, 0, "{}", project.exits(0, &["log"]).stdout);
                    break;
                }
            }
        }
        project.migrate(0, "none");
        assert_eq!(project.events("accepted").last().unwrap()["tree"], tree);
        assert_eq!(
            (project.read("rust/src/main.rs"), &project.json(&["status"])["done"]),
            (port(2), &true.into())
        );
    }
}

#[test]
fn a_damaged_journal_is_restored_from_its_copy() {
    let project = Project::queued();
    project.exits(0, &["accept", "FL0"]);
    let tasks = project.tasks();
    for harm in Harm::ALL {
        harm.befall(&project);
        assert_has(&project.exits(0, &["status"]).stderr, &["warning", "journal"]);
        assert_eq!(project.states(), "accepted in-review in-review", "{harm:?}");
        assert_eq!(project.exits(0, &["status"]).stderr, "", "{harm:?}");
    }
    project.migrate(0, "none");
    assert_eq!(project.read(MAIN), port(2));
    assert_eq!(project.tasks(), tasks);
}

#[test]
fn a_damaged_journal_with_no_copy_is_an_error_and_no_new_project() {
    for harm in Harm::ALL {
        let project = stored_project("format-1");
        harm.befall(&project);
        for command in ["status", "run"] {
            assert_has(&project.exits(2, &[command]).stderr, &["is damaged"]);
        }
    }
}

#[test]
fn losing_all_state_loses_no_accepted_level() {
    let project = Project::scripted(&[]);
    project.migrate(0, "none");
    assert!(project.json(&["gc"])["freed_bytes"].as_u64().unwrap() > 0);
    project.exits(0, &["check"]);

    project.remove(".ferry");
    project.script(&[serde_json::json!({ "acts": [{ "report": "done" }] })]);
    project.migrate(0, "none");
    assert_eq!(project.read(MAIN), port(2));
}

#[test]
fn a_write_that_fails_is_an_error_and_the_next_run_goes_on() {
    let project = Project::scripted(&[]);
    project.exits(0, &["run", "--agent", "fake", "--review", "none", "--until", "FL0"]);
    // A limit on file size fails writes as a full disk does, and needs no mount.
    let limited = "trap '' XFSZ; ulimit -f 8; exec \"$0\" run";
    let mut shell = std::process::Command::new("sh");
    let ferry = project.command(&project.root, &[]);
    shell.args(["-c", limited]).arg(ferry.get_program()).current_dir(&project.root).env_clear();
    let output = shell
        .envs(ferry.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_has(&String::from_utf8_lossy(&output.stderr), &["error: cannot ", "hint: "]);

    assert_eq!(
        (project.states().as_str(), project.read("rust/src/main.rs")),
        ("accepted reduced reduced", port(0))
    );
    project.migrate(0, "none");
}
