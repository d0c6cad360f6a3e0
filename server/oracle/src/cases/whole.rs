//! The case that runs the whole of a project's own suite.
//!
//! Its calls are compared exactly, as cases of their own. The suite adds the project's own verdict,
//! so only its exit status and its report count, and not its logs or how long it took.

use ferry_model::caller::Caller;
use ferry_model::case::Case;
use ferry_model::config::{Aspect, Filter, Relaxation, Suite};

/// How many times longer than one of its calls a whole suite may take.
const SUITE_TIMEOUTS: u32 = 30;

/// Durations as harnesses print them, and the order in which Meson's parallel tests end. The last
/// takes the spaces that align what the others have masked.
const TIMINGS: [&str; 5] = ["times", r"\d+\.\d+", r"\d+ wallclock", r"^ *\d+/\d+ ", " +<masked>"];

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

#[cfg(test)]
mod tests {
    use ferry_model::case::{Exit, Outcome};
    use ferry_model::config::Config;

    use super::*;

    #[test]
    fn a_report_may_take_longer_but_may_not_fail_a_test() {
        let toml = "program = { name = 'a', build = '', binary = 'a' }\n[[tests]]\ncapture = 'x'";
        let table = &Config::parse(toml).unwrap().tests[0];
        let case = case("x".into(), "x", table, Relaxation::default());
        let report = |text: &str| Outcome { stdout: text.into(), ..Outcome::new(Exit::Code(0)) };
        let expected =
            report("1/2 a Passed    9.50 sec\n2/2 b OK\n  0 wallclock secs ( 0.02 usr)\n");
        let slower = "1/2 b OK\n2/2 a Passed   10.25 sec\n 12 wallclock secs (11.70 usr)\n";
        assert_eq!(crate::compare(&case, &expected, &report(slower)), None);
        assert!(crate::compare(&case, &expected, &report(&slower.replace("OK", "FAIL"))).is_some());
    }
}
