use std::os::unix::fs::PermissionsExt;
use std::thread;
use std::time::Duration;

use ferry_model::ErrorKind;
use ferry_model::case::Case;
use walkdir::WalkDir;

use super::*;
use crate::c::{self, Flavor};
use crate::rust::{self, Crate, Policy, Toolchain};
use crate::{Runner, check_machine, files, scratch};

fn build(project: &Project, command: &str) -> Result<Result<c::Build, c::Failure>> {
    let toml = format!("[program]\nname = 'p'\nbuild = '''{command}'''\nbinary = 'prog'");
    c::build(&sandbox(), &config(&toml).program, project.root(), &Default::default(), Flavor::Quick)
}

/// A name that no other test's files have.
fn unique_name(project: &Project) -> String {
    ferry_model::Digest::of(project.root().as_os_str().as_encoded_bytes()).short().to_string()
}

/// Waits for a scratch folder whose project has the file `name`.
fn scratch_with(name: &str) -> PathBuf {
    loop {
        let folders = WalkDir::new(std::env::temp_dir().join(scratch::parent_name())).max_depth(1);
        let mut folders = folders.into_iter().flatten().map(walkdir::DirEntry::into_path);
        if let Some(found) = folders.find(|folder| folder.join("project").join(name).exists()) {
            return found;
        }
        thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn words_in_the_source_do_not_make_a_failed_build_the_machines_fault() {
    let source =
        "int main(void) { return f(\"out of memory\", SIGKILL); } // x: No space left on device";
    let failure =
        build(&Project::new(&[("main.c", source)]), "cc main.c -o prog").unwrap().unwrap_err();
    assert!(failure.log.contains("out of memory") && !failure.transient);
}

#[test]
fn a_killed_compiler_and_a_full_disk_are_errors() {
    let project = Project::new(&[("main.c", ECHO), ("killed", "#!/bin/sh\nkill -9 $$")]);
    fs::set_permissions(project.path("killed"), fs::Permissions::from_mode(0o755)).unwrap();
    for (command, cause) in [
        ("gcc -wrapper ./killed main.c -o prog", "a compiler was killed"),
        ("gcc -S main.c -o /dev/full", "the disk is full"),
    ] {
        let error = build(&project, command).unwrap_err();
        assert!(error.kind == ErrorKind::System && error.message.contains(cause), "{error}");
    }
}

#[test]
fn a_path_that_cargo_cannot_use_is_an_error() {
    let project = Project::new(&[("at 10:30/Cargo.toml", "[package]\nname = 'p'")]);
    assert_eq!(check_machine(project.root()), Ok(()));
    let dir = project.path("at 10:30");
    let krate =
        Crate { dir: &dir, target: &dir.join("build"), name: "p", policy: &Policy::default() };
    let built = rust::build(&sandbox(), &Toolchain::find().unwrap(), krate);
    for error in [check_machine(&dir).unwrap_err(), built.unwrap_err()] {
        assert!(error.kind == ErrorKind::System && error.message.contains("a colon"), "{error}");
    }
}

#[test]
fn a_runner_goes_on_when_its_folder_is_cleaned() {
    let project = Project::new(&[("main.c", ECHO), ("data", "here"), ("t/a", "echo2 @data")]);
    let mark = unique_name(&project);
    project.write(&[(&mark, "")]);
    for sandbox in sandboxes() {
        let recording = project.record(&sandbox, SCRIPTS).unwrap();
        let artifacts = recording.artifacts().unwrap();
        let runner = Runner::new(&sandbox, &recording);
        let print = |case: &Case| runner.run(&artifacts, case).unwrap().outcome.stdout;
        assert_eq!(print(&recording.cases[0].case), b"here");
        for part in ["", "project/data", "tmp"] {
            files::remove(&scratch_with(&mark).join(part)).unwrap();
            assert_eq!(print(&recording.cases[0].case), b"here", "{part}");
        }

        // Only the first run waits, since only its view has the file `wait`.
        let view = scratch_with(&mark).join("project");
        fs::write(view.join("wait"), "").unwrap();
        let script = format!("touch {mark}.began; while [ -e wait ]; do sleep 0.01; done; sh t/a");
        thread::scope(|scope| {
            scope.spawn(|| {
                scratch_with(&format!("{mark}.began"));
                for name in ["data", "wait"] {
                    fs::remove_file(view.join(name)).unwrap();
                }
            });
            assert_eq!(print(&Case::new("waits", &script)), b"here");
        });
    }
}

#[test]
fn a_build_goes_on_when_its_folder_is_cleaned() {
    let project = Project::new(&[("main.c", ECHO)]);
    let mark = unique_name(&project);
    project.write(&[("wait", "")]);
    let command =
        format!("touch {mark}; while [ -e wait ]; do sleep 0.01; done; cc main.c -o prog");
    thread::scope(|scope| {
        scope.spawn(|| {
            let folder = scratch_with(&mark);
            fs::remove_file(project.path("wait")).unwrap();
            fs::remove_file(folder.join("project/main.c")).unwrap();
            files::remove(&folder).ok();
        });
        assert!(build(&project, &command).unwrap().is_ok());
    });
}
