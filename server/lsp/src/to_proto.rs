//! From Ferry's types to the protocol's.

use std::ops::Range;
use std::path::Path;

use ferry_engine::view::Text;
use ferry_model::{Error, Result};
use serde::Serialize;
use serde_json::Value;
use tower_lsp::jsonrpc::{self, ErrorCode};
use tower_lsp::lsp_types::{self as lsp, DiagnosticSeverity, DiagnosticTag};

use crate::annotations::{Code, Mark};
use crate::capabilities::Encoding;
use crate::command::{Action, Command};
use crate::errors::with_hint;
use crate::ext::{FilePath, Refusal};
use crate::schema::Suggestion;

/// LSP's `RequestFailed`.
const REFUSED: ErrorCode = ErrorCode::ServerError(-32803);

pub(crate) fn uri(path: &Path) -> Result<lsp::Url> {
    let relative = |()| Error::usage(format!("{} is not an absolute path", path.display()));
    lsp::Url::from_file_path(path).map_err(relative)
}

pub(crate) fn position(text: &Text, offset: usize, encoding: Encoding) -> lsp::Position {
    let line = text.line_at(offset);
    let before = text.as_str()[text.start_of(line)..offset].chars();
    lsp::Position::new(line as u32, before.map(|it| encoding.width(it)).sum::<usize>() as u32)
}

pub(crate) fn range(text: &Text, bytes: &Range<usize>, encoding: Encoding) -> lsp::Range {
    lsp::Range::new(position(text, bytes.start, encoding), position(text, bytes.end, encoding))
}

/// Whole lines, with their line breaks.
pub(crate) fn lines(lines: Range<usize>) -> lsp::Range {
    lsp::Range::new(
        lsp::Position::new(lines.start as u32, 0),
        lsp::Position::new(lines.end as u32, 0),
    )
}

pub(crate) fn location(path: &Path, line: usize) -> Result<lsp::Location> {
    Ok(lsp::Location::new(uri(path)?, lines(line..line)))
}

pub(crate) fn diagnostic(
    mark: &Mark,
    text: &Text,
    root: &Path,
    encoding: Encoding,
) -> lsp::Diagnostic {
    let severity = match mark.code {
        Code::Finding { .. } | Code::Failing { .. } | Code::Divergence { .. } => {
            DiagnosticSeverity::ERROR
        }
        Code::Config { is_fatal: true } | Code::Run => DiagnosticSeverity::ERROR,
        Code::Behind { .. }
        | Code::Config { .. }
        | Code::Escalation { .. }
        | Code::Flaky { .. } => DiagnosticSeverity::WARNING,
        Code::Proposal { .. } | Code::Hunk { .. } => DiagnosticSeverity::INFORMATION,
        Code::Comment { .. } | Code::Weak { .. } => DiagnosticSeverity::INFORMATION,
        Code::Uncovered | Code::NotRun | Code::LevelInHand { .. } | Code::LaterLevel { .. } => {
            DiagnosticSeverity::HINT
        }
    };
    // The range runs from the first word of the first line to the end of the last line.
    let first = mark.lines.start.min(text.height() - 1);
    let last = mark.lines.end.saturating_sub(1).clamp(first, text.height() - 1);
    let indent = text.line(first).len() - text.line(first).trim_start().len();
    let bytes = text.start_of(first) + indent..text.start_of(last) + text.line(last).len();
    let (code, data) = split_variant(&mark.code, "code", root);
    lsp::Diagnostic {
        range: range(text, &bytes, encoding),
        severity: Some(severity),
        code: Some(lsp::NumberOrString::String(code)),
        source: Some("ferry".to_owned()),
        message: mark.message.clone(),
        tags: matches!(mark.code, Code::LaterLevel { .. })
            .then(|| vec![DiagnosticTag::UNNECESSARY]),
        data: Some(data),
        ..Default::default()
    }
}

pub(crate) fn command(action: &Action, root: &Path) -> lsp::Command {
    let (name, argument) = split_variant(&action.command, "command", root);
    lsp::Command::new(
        action.title.clone(),
        format!("{}{name}", Command::PREFIX),
        Some(vec![argument]),
    )
}

pub(crate) fn markdown(value: String) -> lsp::MarkupContent {
    lsp::MarkupContent { kind: lsp::MarkupKind::Markdown, value }
}

pub(crate) fn completion(suggestion: Suggestion, replaces: lsp::Range) -> lsp::CompletionItem {
    let Suggestion { label, insert, about, is_key } = suggestion;
    lsp::CompletionItem {
        kind: Some(if is_key {
            lsp::CompletionItemKind::PROPERTY
        } else {
            lsp::CompletionItemKind::VALUE
        }),
        documentation: about.map(|about| lsp::Documentation::MarkupContent(markdown(about))),
        filter_text: Some(insert.clone()),
        text_edit: Some(lsp::TextEdit::new(replaces, insert).into()),
        label,
        ..Default::default()
    }
}

pub(crate) fn error(error: Error) -> jsonrpc::Error {
    let message = with_hint(&error).into();
    let refusal = Refusal { message: error.to_string(), hint: error.hint };
    jsonrpc::Error { code: REFUSED, message, data: Some(value(&refusal)) }
}

/// A payload as JSON, for the places where the protocol's types take any value.
pub(crate) fn value(payload: &impl Serialize) -> Value {
    serde_json::to_value(payload).expect("a payload's paths are text and its keys are strings")
}

/// Splits an enum that is tagged by the key `tag` into its variant's name and its fields, since the
/// protocol carries those apart. The fields gain `root`, and lose those that are `null`.
fn split_variant(variant: &impl Serialize, tag: &str, root: &Path) -> (String, Value) {
    // A command with a path that is not UTF-8 has no JSON. Its lens then does nothing.
    let mut fields = match serde_json::to_value(variant) {
        Ok(Value::Object(fields)) => fields,
        _ => serde_json::Map::new(),
    };
    fields.retain(|_, field| !field.is_null());
    fields.insert("root".to_owned(), value(&FilePath(root.to_owned())));
    let name = fields.remove(tag).unwrap_or_default();
    (name.as_str().unwrap_or_default().to_owned(), Value::Object(fields))
}
