//! Kills, damage and a full disk.

use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::process::Stdio;
use std::time::Instant;

use crate::project::{Project, assert_has, port};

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
fn damaged_state_is_reported_and_loses_no_accepted_level() {
    let project = Project::scripted(&[]);
    project.migrate(0, "none");
    assert!(project.json(&["gc"])["freed_bytes"].as_u64().unwrap() > 0);
    project.exits(0, &["check"]);

    project.write(".ferry/journal.db", &"damaged ".repeat(1000));
    assert_has(&project.exits(2, &["run"]).stderr, &["is damaged", "safe in rust/"]);
    fs::remove_dir_all(project.root.join(".ferry")).unwrap();
    project.script(&[serde_json::json!({ "acts": [{ "report": "done" }] })]);
    project.migrate(0, "none");
    assert_eq!(project.read("rust/src/main.rs"), port(2));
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
