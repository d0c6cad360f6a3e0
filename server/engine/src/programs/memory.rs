//! Memory errors, leaks and panics of a library's port, which no outcome need show.

use std::sync::{Arc, OnceLock};

use bstr::ByteSlice;
use ferry_fuzz::{Build, patient};
use ferry_model::case::{Case, Outcome};
use ferry_model::config::LIBRARY_FILE;
use ferry_model::gate::Finding;
use ferry_model::text::{clip, printable};
use ferry_model::{Error, Result};
use ferry_oracle::{Artifacts, Run, Runner};

use super::Oracle;

/// How many lines of a sanitizer's report a finding quotes.
const QUOTED_LINES: usize = 30;

/// What AddressSanitizer says, and what that means to whoever wrote the boundary.
const ERRORS: [(&str, &str); 7] = [
    ("attempting double-free", DOUBLE_FREE),
    ("which was not malloc()-ed", "memory is freed by another allocator than the one that made it"),
    ("heap-use-after-free", "memory is used after it was freed, so a pointer dangles"),
    ("stack-use-after", "a local is used after it is gone, so a pointer dangles"),
    ("-buffer-", "memory is accessed out of bounds"),
    ("param-overlap", "a copy's source and destination overlap"),
    ("SEGV", "a null or wild pointer is used"),
];

const DOUBLE_FREE: &str = "memory is freed twice";
const LEAK: &str = "memory leaks";

/// The runner of watched ports.
#[derive(Default)]
pub(super) struct Watching(OnceLock<[Runner; 1]>);

/// Whether a report is to have the names and lines of functions, which takes ten times as long.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Places {
    Wanted,
    Unwanted,
}

impl Oracle<'_> {
    /// The port `rust` with its `checked` library, and with test programs that can load that.
    pub(crate) fn watched(&self, rust: &Artifacts, checked: Arc<[u8]>) -> Result<Artifacts> {
        let rust = rust.clone().replacing(self.program, [(LIBRARY_FILE.to_owned(), checked)]);
        Ok(rust.beside(self.sanitized()?))
    }

    /// The memory error, leak or panic that a [watched](Self::watched) port has on a case, unless the
    /// C has the like.
    pub(crate) fn memory_fault(
        &self,
        watched: &Artifacts,
        case: &Case,
        places: Places,
    ) -> Result<Option<Finding>> {
        let make = || Runner::in_memory(self.sandbox, self.recording);
        let [runner] = self.extra_builds.watching.0.get_or_init(make);
        let rust = run_for_leaks(runner, watched, case, places)?;
        let Some(fault) = fault_in(&rust) else { return Ok(None) };
        let sanitized = self.runner_of(Build::Sanitized);
        let c = run_for_leaks(sanitized, self.sanitized()?, case, Places::Unwanted)?;
        let is_excused =
            fault_in(&c).is_some_and(|its_own| its_own.rule != "leak" || fault.rule == "leak");
        Ok((!is_excused).then_some(fault))
    }

    /// The memory error, leak or undefined behaviour that the C has on a case.
    pub(crate) fn fault_of_c(&self, case: &Case) -> Result<Option<Finding>> {
        let run = run_for_leaks(self.runner, self.sanitized()?, case, Places::Wanted)?;
        let driver = self.program.library.as_ref().and_then(|library| library.driver_source());
        let is_of_driver = |line: &&str| {
            line.contains("runtime error") && driver.is_some_and(|it| line.contains(it))
        };
        let complaint = run.sanitizer.iter().flat_map(|report| report.lines()).find(is_of_driver);
        Ok(fault_in(&run).or(complaint.map(|line| Finding::new("memory", printable(line)))))
    }
}

/// Whether a program of the system's could not load the library, for want of a sanitizer's runtime.
pub(super) fn lacks_runtime(outcome: &Outcome) -> bool {
    ["__asan_", "__ubsan_"]
        .iter()
        .any(|it| outcome.stderr.contains_str(format!("undefined symbol: {it}")))
}

fn run_for_leaks(runner: &Runner, program: &Artifacts, case: &Case, places: Places) -> Result<Run> {
    let mut case = patient(case);
    let symbolize = u8::from(places == Places::Wanted);
    case.env.insert("LSAN_OPTIONS".into(), format!("detect_leaks=1:symbolize={symbolize}"));
    case.caller.one_pipe = false;
    let run = runner.run(program, &case)?;
    if run.sanitizer.as_ref().is_some_and(|it| it.contains("LeakSanitizer has encountered a fatal"))
    {
        return Err(Error::system("LeakSanitizer cannot run here").hint(
            "it needs `ptrace`: allow that in the container, and do not run Ferry under a tracer",
        ));
    }
    Ok(run)
}

fn fault_in(run: &Run) -> Option<Finding> {
    let report = run.sanitizer.as_deref().unwrap_or_default();
    error_in(report).or_else(|| panic_in(&run.outcome.stderr.to_str_lossy()))
}

fn error_in(report: &str) -> Option<Finding> {
    let error = report.lines().position(|line| line.contains("ERROR: AddressSanitizer"));
    let start =
        error.or_else(|| report.lines().position(|it| it.contains("ERROR: LeakSanitizer")))?;
    let lines: Vec<&str> = report.lines().skip(start).collect();
    let mut first_stack = lines.iter().take_while(|line| !line.is_empty());
    let known = ERRORS.iter().find(|(sign, _)| lines[0].contains(sign));
    let (rule, what) = match known {
        None if error.is_none() => ("leak", LEAK),
        // Dropping a value again reads it before it frees it.
        Some(("heap-use-after-free", _)) if first_stack.any(|it| it.contains("drop_in_place")) => {
            ("memory", DOUBLE_FREE)
        }
        Some((_, what)) => ("memory", *what),
        None => ("memory", "there is a memory error"),
    };
    let is_telling = |line: &&&str| {
        !["/rustc/", "ferry_allocator", "libc_start", " _start "].iter().any(|it| line.contains(it))
    };
    let telling = lines.iter().take_while(|it| !it.starts_with("Shadow bytes")).filter(is_telling);
    let telling: Vec<&str> = telling.take(QUOTED_LINES).copied().collect();
    let mut finding = Finding::new(rule, what);
    let place = |line: &&str| {
        let (file, rest) = line.rsplit_once("/crate/")?.1.split_once(':')?;
        Some((file.to_owned(), rest.split(':').next()?.trim().parse().ok()?))
    };
    let places: Vec<(String, u32)> = telling.iter().filter_map(place).collect();
    if let Some((file, line)) = places.iter().find(|(file, _)| file.starts_with("capi/")) {
        finding = finding.at(file, *line);
    }
    let is_named =
        telling.iter().any(|line| line.trim_start().starts_with('#') && line.contains(" in "));
    Some(if is_named { finding.detail(printable(&telling.join("\n"))) } else { finding })
}

/// The first panic in a program's stderr, whose message is on the line after its place.
fn panic_in(stderr: &str) -> Option<Finding> {
    let (_, rest) = stderr.split_once(" panicked at ")?;
    let (place, rest) = rest.split_once(":\n")?;
    let said = clip(&printable(rest.lines().next().unwrap_or_default()), 200);
    let what = if said.contains("already") && said.contains("borrowed") {
        "the Rust holds a borrow while a callback calls back in, and panics"
    } else {
        "the Rust panics, which ends its C caller"
    };
    let finding = Finding::new("panic", format!("{what}: {said}"));
    let mut parts = place.split(':');
    Some(match (parts.next(), parts.next().and_then(|line| line.parse().ok())) {
        (Some(file), Some(line)) if !file.starts_with('/') => finding.at(file, line),
        _ => finding,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_comes_before_a_leak_and_is_placed_in_the_boundary() {
        let report = "==1==ERROR: LeakSanitizer: detected memory leaks\n\n\
            ==2==ERROR: AddressSanitizer: heap-use-after-free on address 0x60\n\
            #0 0x1 in drop_in_place /rustc/library/core/src/ptr/mod.rs:8\n\
            #1 0x2 in close /b/crate/capi/src/lib.rs:40:5\n";
        let finding = error_in(report).unwrap();
        assert_eq!(finding.to_string(), "capi/src/lib.rs:40: memory is freed twice [memory]");
        let leak = error_in(report.lines().next().unwrap()).unwrap();
        assert_eq!(leak.to_string(), "memory leaks [leak]");
        assert_eq!(error_in("a.c:3:9: runtime error: left shift"), None);
    }

    #[test]
    fn a_panic_has_its_place_and_its_message() {
        let stderr =
            "\nthread '<unnamed>' (7) panicked at src/lib.rs:12:5:\nno such key\nnote: run";
        let expected =
            "src/lib.rs:12: the Rust panics, which ends its C caller: no such key [panic]";
        assert_eq!(panic_in(stderr).unwrap().to_string(), expected);
    }
}
