//! The compiler's messages as findings.

use cargo_metadata::Message;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use ferry_model::gate::Finding;
use ferry_model::text::clip;

/// Reads the output of `cargo --message-format json`.
pub(super) fn findings(output: &[u8]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for message in Message::parse_stream(output).flatten() {
        if let Message::CompilerMessage(message) = message
            && let Some(finding) = finding(message.message)
            && !findings.contains(&finding)
        {
            findings.push(finding);
        }
    }
    findings.sort_by_key(|finding| finding.rule == "warning");
    findings
}

fn finding(diagnostic: Diagnostic) -> Option<Finding> {
    let Diagnostic { message, code, level, spans, rendered, .. } = diagnostic;
    let code = code.map(|code| code.code).unwrap_or_default();
    let is_tally = message.starts_with("aborting due to") || message.ends_with("emitted");
    let rule = match level {
        _ if spans.is_empty() && is_tally => return None,
        _ if code == "unsafe_code" || message.starts_with("allow(unsafe_code)") => "unsafe",
        _ if code.starts_with("clippy::") => "clippy",
        DiagnosticLevel::Warning => "warning",
        DiagnosticLevel::Error | DiagnosticLevel::Ice => "error",
        _ => return None,
    };
    let mut finding = Finding::new(rule, message);
    finding.dead_code = matches!(code.as_str(), "dead_code" | "unused_macros");
    // Inside a macro of another crate, point at its use.
    let mut span = spans.iter().find(|span| span.is_primary);
    while let Some(foreign) = span.filter(|span| span.file_name.starts_with(['/', '<'])) {
        span = foreign.expansion.as_ref().map(|expansion| &expansion.span);
    }
    if let Some(span) = span {
        finding = finding.at(&span.file_name, span.line_start.try_into().unwrap_or(u32::MAX));
    }
    Some(Finding { detail: rendered.map(|text| clip(text.trim_end(), 4000)), ..finding })
}
