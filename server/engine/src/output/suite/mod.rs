//! The suite: the cases of a finished migration, as a `cargo test` that needs no Ferry.
//!
//! It lives in [`folder::SUITE`] and is no part of the crate's tree. `harness/` is its source,
//! which is compiled there and not here.

mod pack;
mod program;
mod readme;

use std::collections::BTreeMap;

use ferry_fuzz::Verdict;
use ferry_model::case::{Case, DEFAULT_TIMEOUT, Outcome};
use ferry_model::{Error, Files, Result};
use ferry_oracle::compare;
use ferry_store::folder;

use self::pack::Pack;
use crate::gates::comparison::Comparison;
use crate::gates::requirements::{Requirements, Target};
use crate::judging;
use crate::project::observe::Observer;
use crate::review::suite_folder;
use crate::session::Session;

const HARNESS: [(&str, &str); 6] = [
    ("main.rs", include_str!("harness/main.rs")),
    ("call.rs", include_str!("harness/call.rs")),
    ("entry.rs", include_str!("harness/entry.rs")),
    ("case.rs", include_str!("harness/case.rs")),
    ("pack.rs", include_str!("harness/pack.rs")),
    ("workspace.rs", include_str!("harness/workspace.rs")),
];

/// The cases that the suite does not run, waived ones apart, each with the reason.
type LeftOut = BTreeMap<String, String>;

/// Writes the suite into `rust/`, in place of any earlier one, and the script that links a library.
pub(crate) fn write(session: &Session<'_>) -> Result<()> {
    let Session { project, recording, .. } = session;
    let state = project.state()?;
    let old = suite_folder::read(&project.paths, folder::SUITE)?;
    session.events.step("writing the cases into rust/");
    let requirements = judging::requirements(session, &state, Target::Program)?;
    let set_aside = recording.summary.set_aside.iter();
    let mut left_out: LeftOut = set_aside.map(|it| (it.case.clone(), it.reason.clone())).collect();
    let generated = generated_results(session, &requirements, &mut left_out)?;
    let given = requirements
        .cases
        .iter()
        .map(|it| Ok((it.watched().into_owned(), recording.expected_when_watched(it)?)));

    let mut cases = Pack::default();
    let mut count = 0;
    for result in given.chain(generated.into_iter().map(Ok::<_, Error>)) {
        let (case, expected) = result?;
        match cases.case(&case, &expected) {
            Ok(()) => count += 1,
            Err(reason) => drop(left_out.insert(case.name, reason.to_owned())),
        }
    }
    let clients = || recording.summary.library.iter().flat_map(|library| &library.clients);
    let sources = clients().flat_map(|client| &client.compiles).map(|compile| &compile.file);
    let inputs = requirements.cases.iter().flat_map(|it| &it.inputs);
    let named = inputs.chain(sources).map(String::as_str).collect();
    let rebuilt = clients().map(|client| client.path.as_str()).collect();
    let (project_pack, omitted) = Pack::project(&recording.stage(), &named, &rebuilt)?;
    left_out.extend(omitted.into_iter().map(|file| (file, "the file is too large".to_owned())));

    let program = program::source(recording);
    let readme = readme::text(session, &state, &old, count, &left_out);
    let texts = HARNESS.into_iter().chain([("program.rs", &*program), ("README.md", &readme)]);
    let mut files: Files = texts.map(|(name, text)| (name.to_owned(), text.into())).collect();
    files.extend([("cases.pack".into(), cases.0), ("project.pack".into(), project_pack.0)]);
    // A person may have taken a decision back meanwhile.
    if !project.state()?.is_done() {
        return Ok(());
    }
    if let Some(package) = requirements.policy.library() {
        suite_folder::write(&project.paths, folder::PACKAGE, package.files())?;
    }
    suite_folder::write(&project.paths, folder::SUITE, files)
}

/// The kept cases that hold the Rust to all that the C does, each with what that is.
fn generated_results(
    session: &Session<'_>,
    requirements: &Requirements<'_>,
    left_out: &mut LeftOut,
) -> Result<Vec<(Case, Outcome)>> {
    if requirements.kept.is_empty() {
        return Ok(Vec::new());
    }
    let oracle = session.oracle();
    let build = session.cargo.build(&session.project.rust_files()?, &requirements.policy)?;
    let unbuilt = || Error::refused("rust/ does not build").hint("`ferry check` shows why");
    let rust = build.binary.ok_or_else(unbuilt)?;
    let comparison = Comparison::new(oracle, requirements, &rust)?;

    let mut results = Vec::new();
    for kept in &requirements.kept {
        let verdict = comparison.judge().judge_patiently(kept)?;
        let case = Case { timeout: kept.timeout.max(DEFAULT_TIMEOUT), ..kept.clone() };
        if !matches!(verdict, Verdict::Agrees | Verdict::Diverges(_)) {
            left_out.insert(case.name, "the C is no sound judge of it".to_owned());
            continue;
        }
        let expected = oracle.outcome_of_c(&case)?;
        let differs = compare(&case, &expected, &oracle.outcome(&rust, &case)?).is_some();
        if differs && matches!(verdict, Verdict::Agrees) {
            left_out.insert(case.name, "it differs in a quirk that is allowed".to_owned());
        } else {
            results.push((case, expected));
        }
    }
    Ok(results)
}
