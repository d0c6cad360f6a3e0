//! The requests about one document: each picks what it needs from the document's notes.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use ferry_engine::view::{Snapshot, Text};
use tower_lsp::lsp_types::{self as lsp, CodeActionKind, CodeActionOrCommand};

use crate::capabilities::Encoding;
use crate::command::Action;
use crate::document::{self, Document};
use crate::notes::{Mark, Notes};
use crate::schema::Schema;
use crate::session::{Filed, Session};
use crate::{from_proto, to_proto};

/// One version of a document, read against one snapshot.
pub(crate) struct Reader<'a> {
    session: &'a Session,
    pub filed: Filed,
    pub snapshot: Arc<Snapshot>,
    notes: Arc<Notes>,
    encoding: Encoding,
}

impl<'a> Reader<'a> {
    /// Reads the file at `path`: the editor's `document`, or else what the disk has.
    pub(crate) fn new(
        session: &'a Session,
        path: PathBuf,
        document: Option<Arc<Document>>,
    ) -> Option<Self> {
        let closed = || {
            let (uri, text) = (to_proto::uri(&path).ok()?, document::read(&path)?);
            Some(Arc::new(Document::new(uri, path, 0, text)))
        };
        let filed = session.file(document.or_else(closed)?)?;
        let snapshot = filed.migration.shown().ok()?;
        let notes = filed.document.notes(&filed.migration, &snapshot, &filed.place);
        Some(Self { session, filed, snapshot, notes, encoding: session.editor.can.encoding })
    }

    pub(crate) fn text(&self) -> &Text {
        self.filed.document.text()
    }

    pub(crate) fn lenses(&self) -> Vec<lsp::CodeLens> {
        let lens = |(line, action): &(usize, Action)| lsp::CodeLens {
            range: to_proto::lines(*line..*line),
            command: Some(to_proto::command(action, &self.filed.migration.root)),
            data: None,
        };
        self.notes.lenses.iter().map(lens).collect()
    }

    /// The fixes of the diagnostics in `range`, and then whatever else can be done there.
    pub(crate) fn actions(
        &self,
        range: lsp::Range,
        only: Option<Vec<CodeActionKind>>,
    ) -> Vec<CodeActionOrCommand> {
        let (asked, root) = (from_proto::lines(range), &self.filed.migration.root);
        let touches = |lines: &Range<usize>| {
            lines.start < asked.end && asked.start < lines.end.max(lines.start + 1)
        };
        let marks = self.notes.marks.iter().filter(|mark| touches(&mark.lines));
        let fixes = marks.flat_map(|mark| mark.fixes.iter().map(move |fix| (fix, Some(mark))));
        let offers = self.notes.offers.iter().filter(|(lines, _)| touches(lines));
        let is_wanted = |mark: Option<&Mark>| {
            let matches = |kind: &CodeActionKind| {
                *kind == CodeActionKind::EMPTY
                    || (*kind == CodeActionKind::QUICKFIX && mark.is_some())
            };
            only.as_ref().is_none_or(|kinds| kinds.iter().any(matches))
        };
        let mut chosen: Vec<(&Action, Option<&Mark>)> = Vec::new();
        for (action, mark) in fixes.chain(offers.map(|(_, action)| (action, None))) {
            if is_wanted(mark) && chosen.iter().all(|(known, _)| known.command != action.command) {
                chosen.push((action, mark));
            }
        }
        let convert = |(action, mark): (&Action, Option<&Mark>)| {
            let command = to_proto::command(action, root);
            if !self.session.editor.can.action_literals {
                return command.into();
            }
            CodeActionOrCommand::CodeAction(lsp::CodeAction {
                title: action.title.clone(),
                kind: mark.map(|_| CodeActionKind::QUICKFIX),
                diagnostics: mark
                    .map(|it| vec![to_proto::diagnostic(it, self.text(), root, self.encoding)]),
                command: Some(command),
                ..Default::default()
            })
        };
        chosen.into_iter().map(convert).collect()
    }

    pub(crate) fn hints(&self, range: lsp::Range) -> Vec<lsp::InlayHint> {
        let (text, asked) = (self.text(), from_proto::lines(range));
        let hint = |(line, label): &(usize, String)| lsp::InlayHint {
            position: to_proto::position(
                text,
                text.start_of(*line) + text.line(*line).len(),
                self.encoding,
            ),
            label: label.clone().into(),
            padding_left: Some(true),
            padding_right: None,
            kind: None,
            text_edits: None,
            tooltip: None,
            data: None,
        };
        self.notes.hints.iter().filter(|(line, _)| asked.contains(line)).map(hint).collect()
    }

    pub(crate) fn hover(&self, position: lsp::Position) -> Option<lsp::Hover> {
        let offset = from_proto::offset(self.text(), position, self.encoding);
        let noted = self
            .notes
            .hovers
            .iter()
            .filter(|(bytes, _)| (bytes.start..=bytes.end).contains(&offset));
        let keyed =
            Schema::of(&self.filed.place).and_then(|schema| schema.explain(self.text(), offset));
        let (ranges, parts): (Vec<_>, Vec<_>) = noted.cloned().chain(keyed).unzip();
        Some(lsp::Hover {
            range: Some(to_proto::range(self.text(), ranges.first()?, self.encoding)),
            contents: lsp::HoverContents::Markup(to_proto::markdown(parts.join("\n\n---\n\n"))),
        })
    }

    pub(crate) fn completions(&self, position: lsp::Position) -> Option<lsp::CompletionResponse> {
        let offset = from_proto::offset(self.text(), position, self.encoding);
        let schema = Schema::of(&self.filed.place)?;
        let (typed, suggestions) = schema.complete(self.text(), offset, &self.snapshot.program);
        let typed = to_proto::range(self.text(), &typed, self.encoding);
        Some(
            suggestions
                .into_iter()
                .map(|it| to_proto::completion(it, typed))
                .collect::<Vec<_>>()
                .into(),
        )
    }

    /// The file and line of the counterpart of the innermost function at `line`.
    pub(crate) fn counterpart(&self, line: usize) -> Option<(PathBuf, usize)> {
        let (_, spot) = self.notes.counterparts.iter().rfind(|(lines, _)| lines.contains(&line))?;
        Some(self.session.follow(&self.filed.migration, spot))
    }
}
