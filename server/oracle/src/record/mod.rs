//! Learning what the C does with every case.

mod capture;
mod doubts;
mod effects;
mod pack;
mod recording;
mod split;
mod summary;
mod trials;

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io;
use std::path::Path;

use ferry_model::case::Case;
use ferry_model::config::{Config, Relaxation};
use ferry_model::coverage::Coverage;
use ferry_model::text::list;
use ferry_model::{Context, Digest, Error, Result};
use ferry_sandbox::Sandbox;
use rustix::fs::{CWD, RenameFlags, renameat_with};

pub use capture::{Capture, Sighting, watch_suites};
pub use doubts::{Doubt, DoubtKind};
pub use recording::{Origin, RecordedCase, Recording};
pub use summary::{Remark, Summary, Warning};

use self::pack::Pack;
use self::recording::{BINARY, CASES, DEPENDENCIES, PACK, SOURCE, STAGE, SUMMARY, write_json};
use self::split::Spy;
use self::trials::{Passes, Trial};
use crate::c::{BuildDir, Flavor, Survey};
use crate::dependencies::Snapshot;
use crate::tree::Overlay;
use crate::usage::Usage;
use crate::{Runner, cases, files};

/// How many times longer than its timeout a case may take when it is instrumented.
const SLOWDOWN: u32 = 5;

/// How far a step of recording has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Progress {
    /// What is being done, such as `running the cases`.
    pub step: &'static str,
    /// The cases that this step has run.
    pub done: usize,
    /// The cases that it will run; 0 for a build.
    pub total: usize,
}

/// Builds the C twice, runs every case with both builds, and saves what they did in the folder
/// `out`. Whatever happens, that folder holds either the whole of this recording or the one before.
pub fn record(
    root: &Path,
    config: &Config,
    sandbox: &Sandbox,
    out: &Path,
    progress: &mut dyn FnMut(Progress),
) -> Result<Recording> {
    if config.tests.is_empty() && config.library.is_some() {
        return Err(Error::usage("the library has no cases").hint(
            "`ferry run --agent NAME` has an agent write a driver and its scripts; or add a [[tests]] \
             table whose command runs a program that uses the library",
        ));
    }
    if config.tests.is_empty() {
        return Err(Error::usage("the project has no cases").hint(
            "save some typical inputs in tests/, one to a file, and add to ferry.toml:\n  \
             [[tests]]\n  files = \"tests/*\"\n  run = \"{bin} {file}\"\n\
             They need no expected output: Ferry takes that from the C. Or name an `adversary` \
             under [roles], and `ferry run` has it write some",
        ));
    }
    let draft = out.with_added_extension("new");
    let prepare = || {
        fs::create_dir_all(out.parent().unwrap_or(out))?;
        let turn = File::create(out.with_added_extension("lock"))?;
        turn.lock()?;
        files::remove(&draft).map(|()| turn)
    };
    let _turn = prepare().cannot(format_args!("write to {}", out.display()))?;
    let saved = record_into(root, config, sandbox, &draft, progress)
        .and_then(|()| replace(out, &draft).cannot("save the recording"));
    files::remove(&draft).ok();
    saved?;
    Recording::load(out)?.ok_or_else(|| Error::system("cannot read the recording back"))
}

fn record_into(
    root: &Path,
    config: &Config,
    sandbox: &Sandbox,
    dir: &Path,
    progress: &mut dyn FnMut(Progress),
) -> Result<()> {
    let program = &config.program;
    let source = dir.join(SOURCE);
    let stage = dir.join(STAGE);
    let mut snapshot = Snapshot::take(root, config, &source)?;
    let found = cases::find(&source, program, &config.tests)?;
    let bench = cases::find(&source, program, &config.bench)?;
    snapshot.add_cases(&found);
    snapshot.add_benchmarks(&bench);
    let bench: Vec<_> = bench.into_iter().map(|found| found.case).collect();

    progress(Progress { step: "building the C", done: 0, total: 0 });
    let unchanged = Overlay::new();
    let build_plain = || {
        BuildDir::with(sandbox, program, &source, &unchanged, Flavor::Plain, |build_dir| {
            let (binary, usage) = build_dir.build_keeping_configured(&source)?;
            let clients = build_dir.link_clients()?;
            files::remove(&stage).cannot("save the recording")?;
            build_dir.stage(&binary, &stage)?;
            if config.tests.iter().any(|table| table.capture.is_some()) {
                build_dir.keep_objects(&stage)?;
            }
            Ok((binary, clients, usage))
        })
    };
    let build_for_coverage = || {
        BuildDir::with(sandbox, program, &source, &unchanged, Flavor::Coverage, |build_dir| {
            let (binary, usage) = build_dir.build_observed()?;
            let survey = build_dir.survey(binary)?;
            Ok((survey, build_dir.survey_library()?, usage))
        })
    };
    let (plain, surveyed) = ferry_pool::join(build_plain, build_for_coverage);
    let (binary, clients, mut build_usage) = plain?;
    let (survey, library, usage) = surveyed?;
    build_usage.merge(usage);
    let Survey { binary: instrumented, sources, compiles, mut uncompiled } = survey;
    binary.keep(&dir.join(BINARY))?;
    let spy = Spy::new(program, &binary, &stage, &clients.usable)?;
    let library = library.map(|it| it.conclude(program, &binary, clients)).transpose()?;
    // A port keeps the public headers as they are, with every branch.
    let headers = || library.iter().flat_map(|library| &library.headers);
    uncompiled.retain(|branch| headers().all(|header| header.path != branch.file));
    for file in found.iter().flat_map(|found| &found.expectation.files) {
        files::remove(&stage.join(file)).cannot(format_args!("hide {}", file.display()))?;
    }

    let pack = Pack::create(&dir.join(PACK)).cannot("save the recording")?;
    let runner = Runner::for_recording(sandbox, program, &stage);
    let mut passes = Passes {
        program,
        tables: &config.tests,
        stage: &stage,
        runner,
        pack,
        usage: Usage::default(),
        captures: BTreeMap::new(),
        outside_suites: Coverage::default(),
        progress,
    };
    let mut trials = passes.expect(found, &binary, &spy)?;
    let coverage = passes.measure(&mut trials, &instrumented)?;
    passes.watch(&mut trials, &binary)?;
    passes.find_weak(&mut trials)?;

    let remarks = |about: fn(&Trial) -> &Option<String>| -> Vec<Remark> {
        let remark = |trial: &Trial| {
            Some(Remark { reason: about(trial).clone()?, case: trial.case.name.clone() })
        };
        trials.iter().filter_map(remark).collect()
    };
    let set_aside = remarks(|trial| &trial.set_aside);
    let unsteady = remarks(|trial| &trial.unsteady);
    let suspect = remarks(|trial| &trial.suspect);
    let disagreements = remarks(|trial| &trial.disagreement);
    let idle = trials.iter().filter(|trial| trial.idle).map(|trial| trial.case.name.clone());
    let idle = idle.collect();
    let witnesses = passes.witnesses(&source, &trials)?;
    let doubts = doubts::find(&source, program, &binary.program, &witnesses);
    for (table, capture) in &mut passes.captures {
        let calls = trials.iter().filter(|it| it.table == *table && it.origin == Origin::Captured);
        capture.cases = calls.filter(|trial| trial.set_aside.is_none()).count();
    }
    let is_call = |case: &&RecordedCase| matches!(case.origin, Origin::Call | Origin::Captured);
    let mut hashes = HashMap::new();
    let cases: Vec<_> =
        trials.into_iter().filter_map(|trial| conclude(trial, &stage, &mut hashes)).collect();
    if cases.is_empty() {
        let reasons = set_aside.iter().map(|Remark { case, reason }| format!("{case}: {reason}"));
        return Err(Error::usage(format!("no case is usable. {}", list(reasons, 3)).trim_end()).hint(
            "check `run` in ferry.toml, raise `timeout`, or mask what varies under [[tests.relax]]",
        ));
    }
    let summary = Summary {
        fingerprint: snapshot.fingerprint().clone(),
        cases: cases.len(),
        calls: cases.iter().filter(is_call).count(),
        weak: cases.iter().filter(|case| case.weak).map(|weak| weak.case.name.clone()).collect(),
        set_aside,
        unsteady,
        suspect,
        idle,
        doubts,
        suites: passes.captures.into_values().collect(),
        only_in_suites: coverage.without(&passes.outside_suites),
        disagreements,
        sources,
        coverage,
        uncompiled,
        compiles,
        library,
    };
    let dependencies = snapshot.dependencies(&build_usage, &passes.usage);
    write_json(&dir.join(CASES), &(program, &cases, &bench))
        .and_then(|()| write_json(&dir.join(DEPENDENCIES), &dependencies))
        .and_then(|()| write_json(&dir.join(SUMMARY), &summary))
        .cannot("save the recording")
}

/// `None` for a case that was set aside. `hashes` remembers the files that cases share.
fn conclude(
    trial: Trial,
    stage: &Path,
    hashes: &mut HashMap<String, Digest>,
) -> Option<RecordedCase> {
    let Trial {
        case,
        origin,
        expected: Some(expected),
        coverage: Some(coverage),
        calls,
        weak,
        elapsed,
        watch,
        set_aside: None,
        unsteady_aspects: unsteady,
        ..
    } = trial
    else {
        return None;
    };
    let inputs = cases::inputs(stage, &case);
    let mut parts = vec![Digest::of_value(&case), expected.digest()];
    if origin == Origin::Suite {
        // Its logs and durations differ in every recording, which must not take the top level back.
        let steady = Case { relax: Relaxation::default(), ..case.clone() };
        parts = vec![Digest::of_value(&steady), Digest::of_value(&expected.exit)];
    }
    for file in &inputs {
        let hash = || Digest::of(fs::read(stage.join(file)).unwrap_or_default());
        parts.push(hashes.entry(file.clone()).or_insert_with(hash).clone());
    }
    let digest = Digest::of_all(parts);
    let exit = expected.exit;
    let printed = expected.printed();
    Some(RecordedCase {
        case,
        digest,
        origin,
        exit,
        printed,
        weak,
        elapsed,
        inputs,
        unsteady,
        expected,
        coverage,
        calls,
        watch,
    })
}

/// Puts `new` in the place of `old` in one step, where the file system can.
fn replace(old: &Path, new: &Path) -> io::Result<()> {
    renameat_with(CWD, new, CWD, old, RenameFlags::EXCHANGE).or_else(|_| {
        files::remove(old)?;
        fs::rename(new, old)
    })
}
