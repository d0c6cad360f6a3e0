//! `ferry record`.

use ferry_engine::{Observer, Session};
use ferry_model::Result;
use ferry_model::text::count;
use serde_json::json;

use crate::{Context, Exit};

pub(super) fn run(context: &Context) -> Result<Exit> {
    let project = context.project()?;
    let session = Session::open(&project, &context.console)?;
    if !session.just_recorded {
        session.warnings().iter().for_each(|warning| context.console.warning(warning));
    }
    let summary = &session.recording.summary;
    let (flaky, weak, coverage) = (summary.set_aside.len(), summary.weak.len(), summary.percent());
    let mut value = json!({
        "cases": summary.cases,
        "flaky": flaky,
        "weak": weak,
        "coverage": coverage,
        "calls": summary.calls,
        "flaky_cases": summary.set_aside,
        "weak_cases": summary.weak,
        "suspect_cases": summary.suspect,
        "disagreements": summary.disagreements,
        "uncompiled": summary.uncompiled,
        "idle_cases": summary.idle,
        "doubts": summary.doubts,
        "suites": summary.suites,
        "coverage_without_suites": summary.percent_without_suites(),
    });
    let cases = count(summary.cases, "case");
    let mut suites = String::new();
    if let Some(library) = &summary.library {
        let exports: Vec<_> = library.interface.exports.iter().map(|it| &it.name).collect();
        let headers: Vec<_> = library.headers.iter().map(|header| &header.path).collect();
        let clients: Vec<_> = library.clients.iter().map(|client| &client.path).collect();
        suites += &format!(
            "{}: {}, used by {}\n",
            library.soname,
            count(exports.len(), "export"),
            count(clients.len(), "test program")
        );
        value["library"] = json!({
            "soname": library.soname,
            "exports": exports,
            "headers": headers,
            "test_programs": clients,
            "not_usable": library.unusable,
        });
    }
    for suite in &summary.suites {
        let calls = count(suite.calls, "call");
        suites += &format!("`{}`: {} of {calls} became cases\n", suite.command, suite.cases);
    }
    context.console.report(
        &value,
        format_args!(
            "{suites}{cases}, {flaky} set aside, {weak} weak; {coverage:.1}% of lines covered"
        ),
    );
    Ok(Exit::Success)
}
