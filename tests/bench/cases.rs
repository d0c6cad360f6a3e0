//! What isolation costs: a project's cases through Ferry, against the same cases run bare.
//!
//!     cargo run --release -p ferry-oracle --example cases -- PROJECT...
//!
//! Each figure is a ratio of medians over interleaved rounds in this one run.

#![allow(clippy::print_stdout, reason = "a benchmark reports by printing")]

use std::error::Error;
use std::fmt::Write;
use std::fs;
use std::ops::ControlFlow;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use ferry_model::config::{self, Config};
use ferry_oracle::c::{self, Flavor};
use ferry_oracle::shell::quote;
use ferry_oracle::tree::{self, Overlay};
use ferry_oracle::{Origin, Recording, Runner, cases};
use ferry_sandbox::{SYSTEM_PATH, Sandbox};

const ROUNDS: usize = 5;
const SPAWNS: usize = 300;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result {
    ferry_sandbox::run_helper_if_asked();
    for project in std::env::args().skip(1) {
        let root = Path::new(&project);
        let config = Config::parse(&config::decode(&fs::read(root.join(config::FILE))?))?;
        let sandbox = Sandbox::detect(&config.sandbox)?;
        let scratch = tempfile::tempdir()?;
        let (out, bare) = (scratch.path().join("recording"), scratch.path().join("bare"));
        let recording = ferry_oracle::record(root, &config, &sandbox, &out, &mut |_| {})?;
        tree::copy_project(&recording.stage(), &bare)?;
        recording.artifacts()?.save(&bare.join(config.program.binary.as_str()))?;

        println!("{} under {}", config.program.name, sandbox.kind());
        suite(&sandbox, &recording, &bare)?;
        spawns(&sandbox, &recording, &bare)?;
    }
    Ok(())
}

/// The project's own cases, with the start of the sandboxes, against a serial shell loop.
fn suite(sandbox: &Sandbox, recording: &Recording, bare: &Path) -> Result {
    let cases: Vec<_> = recording.cases.iter().filter(|case| case.origin != Origin::Call).collect();
    let inputs = tempfile::tempdir()?;
    let program = bare.join(recording.program.binary.as_str());
    std::os::unix::fs::symlink(&program, inputs.path().join(&recording.program.name))?;
    let mut script = String::new();
    for (number, recorded) in cases.iter().enumerate() {
        let (case, stdin) = (&recorded.case, inputs.path().join(number.to_string()));
        let cwd = quote(bare.join(&case.cwd).as_os_str().as_encoded_bytes());
        if case.stdin.0.is_empty() {
            writeln!(script, "cd {cwd}; {{ {}\n}}", case.command)?;
        } else {
            fs::write(&stdin, &case.stdin.0)?;
            writeln!(script, "cd {cwd}; {{ {}\n}} <{}", case.command, stdin.display())?;
        }
    }
    fs::write(inputs.path().join("loop.sh"), script)?;
    let beside = program.parent().unwrap_or(bare).display();
    let mut shell = Command::new("sh");
    shell.arg(inputs.path().join("loop.sh")).env_clear().env("LC_ALL", "C");
    shell.env("PATH", format!("{}:{beside}:{SYSTEM_PATH}", inputs.path().display()));

    let binary = recording.artifacts()?;
    let [ferry, serial] = race([
        &mut || {
            let runner = Runner::new(sandbox, recording);
            let failures =
                runner.check(recording, &binary, &cases, |_, _| ControlFlow::Continue(()))?;
            failures.first().map_or(Ok(()), |(_, mismatch)| Err(mismatch.summary.clone().into()))
        },
        &mut || run_bare(&mut shell),
    ])?;
    let ratio = ferry.div_duration_f64(serial);
    println!(
        "  {} cases: {ferry:.2?} against {serial:.2?} in a shell loop, {ratio:.2}",
        cases.len()
    );
    Ok(())
}

/// The quickest case again and again on one thread, with its file carried as a fuzzer would.
fn spawns(sandbox: &Sandbox, recording: &Recording, bare: &Path) -> Result {
    let program = &recording.program;
    let direct = recording.cases.iter().filter(|case| case.origin == Origin::File);
    let direct = direct.filter_map(|case| Some((case, cases::direct_call(program, &case.case)?)));
    let Some((quickest, argv)) = direct.min_by_key(|(case, _)| case.elapsed) else { return Ok(()) };
    let mut case = quickest.case.clone();
    let contents = fs::read(recording.source().join(&case.file))?;
    case.files.insert(case.file.clone(), ferry_model::case::Bytes(contents));
    let mut command = Command::new(bare.join(program.binary.as_str()));
    command.args(&argv[1..]).current_dir(bare.join(&case.cwd)).env_clear();

    let counting =
        c::build(sandbox, program, &recording.source(), &Overlay::new(), Flavor::Coverage);
    let (plain, counting) =
        (recording.artifacts()?, counting?.map_err(|failure| failure.error)?.binary);
    let runner = Runner::new(sandbox, recording);
    let repeat = |binary| (0..SPAWNS).try_for_each(|_| Ok(runner.run(binary, &case).map(drop)?));
    let [spawned, plain, counting] = race([
        &mut || (0..SPAWNS).try_for_each(|_| run_bare(&mut command)),
        &mut || repeat(&plain),
        &mut || repeat(&counting),
    ])?;
    let [plain, counting] = [plain, counting].map(|time| spawned.div_duration_f64(time));
    let each = spawned.div_f64(SPAWNS as f64);
    println!(
        "  one thread: {plain:.2} of the rate of bare spawns ({each:.2?}), {counting:.2} with coverage"
    );
    Ok(())
}

fn run_bare(command: &mut Command) -> Result {
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).status()?;
    Ok(())
}

fn race<const N: usize>(mut rivals: [&mut dyn FnMut() -> Result; N]) -> Result<[Duration; N]> {
    let mut times = [[Duration::ZERO; ROUNDS]; N];
    for round in 0..ROUNDS {
        for (rival, times) in rivals.iter_mut().zip(&mut times) {
            let started = Instant::now();
            rival()?;
            times[round] = started.elapsed();
        }
    }
    Ok(times.map(|mut times| *times.select_nth_unstable(ROUNDS / 2).1))
}
