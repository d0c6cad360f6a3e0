//! The case that runs the whole of a project's own suite.
//!
//! Its calls are compared exactly, as cases of their own. The suite adds the project's own verdict,
//! so only its exit status and its report count, and not its logs or how long it took.

use ferry_model::caller::Caller;
use ferry_model::case::Case;
use ferry_model::config::{Aspect, Filter, Relaxation, Suite};

/// How many times longer than one of its calls a whole suite may take.
const SUITE_TIMEOUTS: u32 = 30;

/// Durations as harnesses print them, and the order in which Meson's parallel tests end.
const TIMINGS: [&str; 4] = ["times", r" *\d+\.\d+", r" *\d+ wallclock", r"^ *\d+/\d+ "];

pub(super) fn case(name: String, command: &str, table: &Suite, mut relax: Relaxation) -> Case {
    relax.filters.extend(TIMINGS.map(filter));
    relax.unordered = true;
    relax.ignore_files.push("**".to_owned());
    relax.ignore.extend([
        Aspect::TemporaryFiles,
        Aspect::StdinRead,
        Aspect::Flushing,
        Aspect::StreamOrder,
    ]);
    Case {
        cwd: table.cwd.as_str().to_owned(),
        env: table.env.clone(),
        timeout: table.timeout.0 * SUITE_TIMEOUTS,
        relax,
        caller: Caller {
            umask: table.umask.map(|umask| umask.0),
            unset: table.unset.clone(),
            built: true,
            ..Caller::default()
        },
        ..Case::new(name, command)
    }
}

/// Leaves only the exit status to compare, for a suite whose report varies.
pub(crate) fn ignore_report(case: &mut Case) {
    case.relax.filters = vec![filter(r"(?s)\A.*\z")];
}

fn filter(pattern: &str) -> Filter {
    Filter::try_from(pattern.to_owned()).expect("the pattern is valid")
}
