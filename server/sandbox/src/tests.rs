use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use ferry_model::case::Exit;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::*;

const PATIENCE: Duration = Duration::from_secs(60);

/// Both sandboxes. One that does not work here is left out, except under CI.
fn sandboxes() -> Vec<Sandbox> {
    let start = |kind| Sandbox::detect(&SandboxConfig { kind: Some(kind), ..Default::default() });
    let started = [SandboxKind::Bubblewrap, SandboxKind::Landlock].map(start);
    let needed = std::env::var_os("CI").is_some() || started.iter().all(Result::is_err);
    started.into_iter().filter(|sandbox| needed || sandbox.is_ok()).map(Result::unwrap).collect()
}

fn run(sandbox: &Sandbox, confinement: &Confinement, script: &str) -> Output {
    sandbox.run(confinement, &Job::shell(script, PATIENCE)).unwrap()
}

fn says(sandbox: &Sandbox, confinement: &Confinement, script: &str) -> String {
    String::from_utf8(run(sandbox, confinement, script).stdout).unwrap()
}

#[test]
fn a_hidden_link_on_the_path_is_replaced_by_the_folder_that_is_shown() {
    let home = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink("/usr", home.path().join("profile")).unwrap();
    let path = format!("{0}:bin:{0}/profile/bin:/bin", home.path().display());
    for sandbox in sandboxes() {
        assert_eq!(sandbox.shown_folders(&path), ["/usr/bin", "/bin"]);
    }
}

#[test]
fn only_what_is_listed_can_be_read_or_written() {
    for sandbox in sandboxes() {
        let root = tempfile::tempdir().unwrap();
        let path = |name: &str| root.path().join(name);
        for folder in ["read", "read/hidden", "read/hidden/mine", "write", "other"] {
            fs::create_dir(path(folder)).unwrap();
            fs::write(path(folder).join("file"), format!("{folder}\n")).unwrap();
        }
        fs::write(path("read/key"), "key\n").unwrap();
        std::os::unix::fs::symlink("write", path("link")).unwrap();
        let confinement = Confinement {
            read: vec![path("read"), path("missing")],
            write: vec![path("link"), path("read/hidden/mine")],
            hidden: vec![path("read/hidden"), path("read/key")],
            cwd: root.path().into(),
            ..Default::default()
        };
        let script = "for d in read read/hidden read/hidden/mine link other; do
            cat $d/file; (echo >$d/new) && echo wrote $d; done; cat read/key";
        assert_eq!(
            says(&sandbox, &confinement, script),
            "read\nread/hidden/mine\nwrote read/hidden/mine\nwrite\nwrote link\n",
            "{}",
            sandbox.kind()
        );
    }
}

#[test]
fn the_environment_is_cleared_and_there_is_a_temporary_folder() {
    for sandbox in sandboxes() {
        let env = [("KEY".to_owned(), "given".to_owned())].into();
        let confinement = Confinement { env, ..Default::default() };
        let script =
            "echo $KEY >$TMPDIR/f; cat $TMPDIR/f; env | cut -d= -f1 | grep -vx '_\\|SHLVL' | sort";
        assert_eq!(says(&sandbox, &confinement, script), "given\nKEY\nPATH\nPWD\nTMPDIR\n");
        let command = sandbox.command(&confinement, "true");
        assert!(command.get_args().all(|arg| !arg.to_string_lossy().contains("given")));
    }
}

#[test]
fn a_sandbox_in_which_files_cannot_move_as_rustcs_do_is_not_used() {
    assert!(rules::require(1).unwrap_err().message.contains("no Rust library compiles"));
    assert_eq!(rules::require(2), Ok(()));
    for sandbox in sandboxes() {
        // Unlike `mv`, `ln` has no other way to try.
        let script = "cd $TMPDIR && mkdir a b && : >a/f && ln a/f b/f";
        assert!(run(&sandbox, &Confinement::default(), script).exit.success());
    }
}

#[test]
fn no_capability_is_kept() {
    for sandbox in sandboxes() {
        let said = says(&sandbox, &Confinement::default(), "grep CapEff /proc/self/status");
        assert_eq!(said, "CapEff:\t0000000000000000\n");
    }
}

#[test]
fn the_network_is_there_only_when_asked_for() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let script =
        format!("bash -c ': </dev/tcp/127.0.0.1/{}'", listener.local_addr().unwrap().port());
    for sandbox in sandboxes() {
        let blocks = !sandbox.weaknesses().iter().any(|text| text.contains("not block TCP"));
        for network in [true, false] {
            let output = run(&sandbox, &Confinement { network, ..Default::default() }, &script);
            assert_eq!(output.exit.success(), network || !blocks, "{}", sandbox.kind());
        }
    }
}

#[test]
fn each_limit_stops_a_job_and_the_session_goes_on() {
    let limits = Limits { memory: 32 << 20, processes: 8, output: 1 << 16, file_size: 1 << 16 };
    for sandbox in sandboxes() {
        let mut session = sandbox.session(&Confinement { limits, ..Default::default() }).unwrap();
        let mut exit = |script, timeout| session.run(&Job::shell(script, timeout)).unwrap().exit;
        assert_eq!(exit("sleep 600", Duration::from_millis(50)), Exit::TimedOut);
        assert_eq!(exit("yes", PATIENCE), Exit::OutputLimit);
        assert_eq!(
            exit("for i in $(seq 20); do sleep 600 & done; wait", PATIENCE),
            Exit::ProcessLimit
        );
        assert_eq!(
            exit("(head -c 99000000 /dev/zero; sleep 600) | tail", PATIENCE),
            Exit::MemoryLimit
        );
        assert_eq!(exit("exec yes >$TMPDIR/f", PATIENCE), Exit::Signal(libc::SIGXFSZ));
        assert_eq!(exit("setsid sleep 600 & exit 3", PATIENCE), Exit::Code(3));
        assert_eq!(exit("kill -SEGV $$", PATIENCE), Exit::Signal(libc::SIGSEGV));
    }
}

#[test]
fn stdin_of_any_size_is_fed_whether_or_not_it_is_read() {
    let stdin: Vec<u8> = (0..=255).cycle().take(1 << 20).collect();
    for sandbox in sandboxes() {
        let mut session = sandbox.session(&Confinement::default()).unwrap();
        let mut run = |program| {
            session.run(&Job { stdin: stdin.clone(), ..Job::new([program], PATIENCE) }).unwrap()
        };
        assert_eq!(run("true").exit, Exit::Code(0));
        assert!(run("cat").stdout == stdin);
        assert_eq!(run("no-such-program").exit, Exit::Code(127));
    }
}

/// The pipe closes only when every process that holds it has ended.
fn assert_all_end(mut child: std::process::Child) {
    let mut pipe = BufReader::new(child.stdout.take().unwrap());
    let mut line = String::new();
    while line != "escaped\n" {
        line.clear();
        assert_ne!(pipe.read_line(&mut line).unwrap(), 0);
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let mut rest = String::new();
    pipe.read_to_string(&mut rest).unwrap();
    assert_eq!(rest, "");
}

fn escaping(sandbox: &Sandbox) -> Command {
    let mut command = sandbox.command(&Confinement::default(), "sh");
    command
        .args(["-c", "(setsid sh -c 'echo; echo escaped; sleep 60; echo survived' &); sleep 60"]);
    command.stderr(Stdio::null());
    command
}

#[test]
fn killing_a_command_ends_even_those_that_left_its_session() {
    for sandbox in sandboxes() {
        assert_all_end(escaping(&sandbox).stdout(Stdio::piped()).spawn().unwrap());
    }
}

/// This test runs itself again, as the Ferry that gets killed.
#[test]
fn nothing_outlives_a_killed_ferry() {
    for (index, sandbox) in sandboxes().iter().enumerate() {
        match std::env::var("AS_FERRY") {
            Ok(which) if which == index.to_string() => drop(escaping(sandbox).status()),
            Ok(_) => {}
            Err(_) => {
                let mut ferry = Command::new(std::env::current_exe().unwrap());
                ferry.arg("nothing_outlives_a_killed_ferry").env("AS_FERRY", index.to_string());
                assert_all_end(ferry.stdout(Stdio::piped()).spawn().unwrap());
            }
        }
    }
}

/// A signal to the group stands in for Ctrl-C, and comes at each step of the start in turn.
#[test]
fn nothing_is_left_of_a_sandbox_that_is_killed_while_it_starts() {
    for sandbox in sandboxes() {
        for step in 0..60 {
            let mut command = sandbox.command(&Confinement::default(), "sleep");
            command.arg("100").stdout(Stdio::piped()).stderr(Stdio::null()).process_group(0);
            let mut watcher = command.spawn().unwrap();
            let children = format!("/proc/{0}/task/{0}/children", watcher.id());
            while fs::read(&children).is_ok_and(|list| list.is_empty()) {
                std::thread::yield_now();
            }
            std::thread::sleep(Duration::from_micros(100) * step);
            kill_process_group(Pid::from_child(&watcher), Signal::KILL).unwrap();
            watcher.wait().unwrap();
            // Every process of the sandbox holds the pipe, so it closes when the last has ended.
            let pipe = watcher.stdout.take().unwrap();
            let ended =
                poll(&mut [PollFd::new(&pipe, PollFlags::IN)], Some(&PATIENCE.try_into().unwrap()));
            assert_eq!(ended, Ok(1), "{} at step {step}", sandbox.kind());
        }
    }
}

#[test]
fn a_command_outlives_the_thread_that_spawned_it() {
    for sandbox in sandboxes() {
        let spawn = move || {
            let mut command = sandbox.command(&Confinement::default(), "sh");
            command.args(["-c", "echo; read line; exit 7"]);
            let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
            child
        };
        let mut child = std::thread::spawn(spawn).join().unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(7));
    }
}

/// Stopping the supervisor stands in for the machine's sleep.
#[test]
fn time_asleep_is_no_timeout() {
    let config = SandboxConfig { kind: Some(SandboxKind::None), ..Default::default() };
    let mut session = Sandbox::detect(&config).unwrap().session(&Confinement::default()).unwrap();
    let supervisor = session.run(&Job::shell("printf $PPID", PATIENCE)).unwrap().stdout;
    let supervisor =
        Pid::from_raw(String::from_utf8(supervisor).unwrap().parse().unwrap()).unwrap();
    let job = Job::shell(
        "kill -STOP $PPID; sleep 4; kill -CONT $PPID; sleep 0.2",
        Duration::from_secs(3),
    );
    assert_eq!(session.run(&job).unwrap().exit, Exit::Code(0));
    kill_process(supervisor, Signal::KILL).unwrap();
    assert!(session.run(&job).unwrap_err().message.starts_with("the sandbox failed"));
}
