//! What makes a library's driver a sound judge of a port.

use std::collections::BTreeSet;
use std::time::Duration;

use ferry_boundary::{Definition, TAMPER_VARIABLE, Tampering, tampered};
use ferry_model::Result;
use ferry_model::case::Case;
use ferry_model::config::{DRIVER, DRIVER_FILE};
use ferry_model::coverage::Coverage;
use ferry_model::gate::Finding;
use ferry_model::text::{list, tail};
use ferry_oracle::c::Flavor;
use ferry_oracle::tree::Overlay;
use ferry_oracle::{RecordedCase, RecordedLibrary, compare};

use crate::programs::Oracle;

/// How many names a finding lists.
const NAMED: usize = 40;

/// How many of the sanitizers' reports are shown. One fault is often in every script.
const REPORTS: usize = 3;

/// What is wrong with the driver `source`, whose scripts are all the cases that `oracle` has.
pub(super) fn findings(oracle: Oracle<'_>, source: &[u8]) -> Result<Vec<Finding>> {
    let summary = &oracle.recording.summary;
    let Some(library) = &summary.library else { return Ok(Vec::new()) };
    let unsteady = summary.set_aside.iter().map(|remark| {
        Finding::new("repeat", format!("{} is no sound judge: {}", remark.case, remark.reason))
    });
    let mut findings: Vec<Finding> = unsteady.collect();
    findings.extend(unreached(oracle, library));
    findings.extend(unmentioned_fields(library, source));
    for recorded in &oracle.recording.cases {
        if findings.iter().filter(|finding| finding.case.is_some()).count() < REPORTS
            && let Some(fault) = oracle.fault_of_c(&recorded.case)?
        {
            let name = &recorded.case.name;
            let message = format!("{name} is not clean under the sanitizers: {}", fault.message);
            findings.push(Finding { message, case: Some(name.clone()), ..fault });
        }
    }
    // A driver that crashes or varies by itself would seem to notice anything.
    if findings.is_empty() {
        findings.extend(unprinted(oracle, library, source)?);
    }
    Ok(findings)
}

/// The exports of the headers that the driver does not use, or that no script makes it call.
fn unreached(oracle: Oracle<'_>, library: &RecordedLibrary) -> Option<Finding> {
    let driver = library.clients.iter().find(|client| client.path == DRIVER_FILE);
    let all_lines = &oracle.recording.summary.coverage;
    let is_reached = |name: &String| {
        driver.is_some_and(|driver| driver.uses.contains(name)) && runs(oracle, all_lines, name)
    };
    let names = library.interface.declared().map(|export| &export.name);
    let missed: Vec<_> = names.filter(|name| !is_reached(name)).collect();
    let message = format!("no script reaches {}", list(&missed, NAMED));
    (!missed.is_empty()).then(|| Finding::new("export", message))
}

/// Whether `lines` enter the export `name`. A variable has no lines, and counts as run.
fn runs(oracle: Oracle<'_>, lines: &Coverage, name: &str) -> bool {
    let sources = oracle.recording.summary.sources.iter();
    let all = sources.flat_map(|source| source.functions.iter().map(move |it| (&source.path, it)));
    let mut namesakes = all.filter(|(_, function)| function.name == name).peekable();
    namesakes.peek().is_none() || namesakes.any(|(file, function)| lines.enters(file, function))
}

/// The fields of the headers' structs that the driver's text never names.
fn unmentioned_fields(library: &RecordedLibrary, source: &[u8]) -> Option<Finding> {
    let words: BTreeSet<&str> = ferry_ladder::words(source).collect();
    let mut missed = Vec::new();
    for (name, definition) in &library.interface.types {
        let Definition::Record(record) = definition else { continue };
        let fields = record.fields.iter().map(|field| field.name.as_str());
        let unmentioned = fields.filter(|field| !field.is_empty() && !words.contains(field));
        missed.extend(unmentioned.map(|field| format!("{name}.{field}")));
    }
    let message = format!(
        "the driver never names the public fields {}; print each, or name it in a comment that says \
         why no caller may look at it",
        list(&missed, NAMED)
    );
    (!missed.is_empty()).then(|| Finding::new("prints", message))
}

/// The results, output parameters, callbacks and `errno` that can be wrong with no script showing it.
fn unprinted(
    oracle: Oracle<'_>,
    library: &RecordedLibrary,
    source: &[u8],
) -> Result<Option<Finding>> {
    let path = oracle.program.library.as_ref().and_then(|library| library.driver_source());
    let (text, tamperings) = tampered(&library.interface, source, library.uses_errno);
    let changes = Overlay::from([(path.unwrap_or_default().to_owned(), Some(text))]);
    let driver = match oracle.build_c(&changes, Flavor::Debug)? {
        Ok(driver) => driver,
        Err(failure) => {
            let message = "the driver does not build once Ferry renames its calls of the library; \
                           take the declarations from the headers alone";
            return Ok(Some(
                Finding::new(DRIVER, message).detail(tail(&failure.error.message, 20)),
            ));
        }
    };
    let recording = oracle.recording;
    let shows = |index: usize, tampering: &Tampering, recorded: &RecordedCase| -> Result<bool> {
        let lines = recording.coverage(recorded)?;
        if tampering.function.as_ref().is_some_and(|name| !runs(oracle, &lines, name)) {
            return Ok(false);
        }
        let mut case = Case::clone(&recorded.case);
        case.env.insert(TAMPER_VARIABLE.to_owned(), index.to_string());
        case.timeout = case.timeout.min(20 * recorded.elapsed + Duration::from_secs(1));
        let outcome = oracle.outcome(&driver, &case)?;
        Ok(compare(&case, &recording.expected(recorded)?, &outcome).is_some())
    };
    let numbered: Vec<_> = tamperings.iter().enumerate().collect();
    let unseen = ferry_pool::try_map(&numbered, |&(index, tampering)| -> Result<_> {
        for recorded in &recording.cases {
            if shows(index, tampering, recorded)? {
                return Ok(None);
            }
        }
        Ok(Some(tampering.what.clone()))
    })?;
    let unseen: Vec<String> = unseen.into_iter().flatten().collect();
    let message = "no script's output changes when these are made wrong; print them, and have a \
                   script in which they matter";
    Ok((!unseen.is_empty()).then(|| Finding::new("prints", message).detail(unseen.join("\n"))))
}
