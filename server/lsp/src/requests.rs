//! The requests about one document: each picks what it needs from the document's annotations.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use ferry_engine::review::Selection;
use ferry_engine::view::{Place, Snapshot, Text};
use ferry_model::LevelId;
use tower_lsp::lsp_types::{self as lsp, CodeActionKind, CodeActionOrCommand};

use crate::annotations::{Annotations, Mark};
use crate::capabilities::Capabilities;
use crate::command::{Action, Command};
use crate::document::{self, Document, Documents};
use crate::schema::Schema;
use crate::session::{ProjectDocument, Session};
use crate::to_proto;
use crate::{ext, from_proto, to_ext};

/// One version of a document, with its annotations from one snapshot.
pub(crate) struct AnnotatedDocument<'a> {
    file: ProjectDocument,
    snapshot: Arc<Snapshot>,
    annotations: Arc<Annotations>,
    capabilities: Capabilities,
    has_hunk_lenses: bool,
    documents: &'a Documents,
}

impl<'a> AnnotatedDocument<'a> {
    /// Annotates the file at `path`: the editor's `document`, or else what the disk has.
    pub(crate) fn new(
        session: &'a Session,
        path: PathBuf,
        document: Option<Arc<Document>>,
    ) -> Option<Self> {
        let document = match document {
            Some(document) => document,
            None => {
                let uri = to_proto::uri(&path).ok()?;
                let text = document::read(&path)?;
                Arc::new(Document::new(uri, path, 0, text))
            }
        };
        let file = session.in_project(document)?;
        let snapshot = file.migration.shown().ok()?;
        let annotations = file.document.annotations(&file.migration, &snapshot, &file.place);
        let capabilities = session.editor.capabilities;
        let has_hunk_lenses = session.settings().has_hunk_lenses();
        let documents = &session.documents;
        Some(Self { file, snapshot, annotations, capabilities, has_hunk_lenses, documents })
    }

    pub(crate) fn lenses(&self) -> Vec<lsp::CodeLens> {
        let lens = |(line, action): &(usize, Action)| lsp::CodeLens {
            range: to_proto::lines(*line..*line),
            command: Some(to_proto::command(action, &self.file.migration.root)),
            data: None,
        };
        let is_wanted = |(_, action): &&(usize, Action)| {
            self.has_hunk_lenses || !matches!(action.command, Command::ShowHunk(_))
        };
        self.annotations.lenses.iter().filter(is_wanted).map(lens).collect()
    }

    /// The fixes of the diagnostics in `range`, and then whatever else can be done there.
    pub(crate) fn actions(
        &self,
        range: lsp::Range,
        only: Option<Vec<CodeActionKind>>,
    ) -> Vec<CodeActionOrCommand> {
        let asked = from_proto::lines(range);
        let touches = |lines: &Range<usize>| {
            lines.start < asked.end && asked.start < lines.end.max(lines.start + 1)
        };
        let wants_all = only.as_ref().is_none_or(|kinds| kinds.contains(&CodeActionKind::EMPTY));
        let wants_fixes = only.is_some_and(|kinds| kinds.contains(&CodeActionKind::QUICKFIX));

        let on_line = self.comment_or_ask(asked.start).unwrap_or_default();
        let mut candidates: Vec<(&Action, Option<&Mark>)> = Vec::new();
        if wants_all || wants_fixes {
            for mark in self.annotations.marks.iter().filter(|mark| touches(&mark.lines)) {
                candidates.extend(mark.fixes.iter().map(|fix| (fix, Some(mark))));
            }
        }
        if wants_all {
            let offers = self.annotations.offers.iter().filter(|(lines, _)| touches(lines));
            candidates.extend(offers.map(|(_, action)| (action, None)));
            candidates.extend(on_line.iter().map(|action| (action, None)));
        }
        let mut seen = Vec::new();
        let mut actions = Vec::new();
        for (action, mark) in candidates {
            if !seen.contains(&&action.command) {
                seen.push(&action.command);
                actions.push(self.code_action(action, mark));
            }
        }
        actions
    }

    pub(crate) fn hints(&self, range: lsp::Range) -> Vec<lsp::InlayHint> {
        let text = self.text();
        let asked = from_proto::lines(range);
        let hint = |(line, label): &(usize, String)| {
            let end_of_line = text.start_of(*line) + text.line(*line).len();
            lsp::InlayHint {
                position: to_proto::position(text, end_of_line, self.capabilities.encoding),
                label: label.clone().into(),
                padding_left: Some(true),
                padding_right: None,
                kind: None,
                text_edits: None,
                tooltip: None,
                data: None,
            }
        };
        self.annotations.hints.iter().filter(|(line, _)| asked.contains(line)).map(hint).collect()
    }

    pub(crate) fn hover(&self, position: lsp::Position) -> Option<lsp::Hover> {
        let text = self.text();
        let encoding = self.capabilities.encoding;
        let offset = from_proto::offset(text, position, encoding);
        let hovers = self.annotations.hovers.iter();
        let annotated = hovers.filter(|(bytes, _)| (bytes.start..=bytes.end).contains(&offset));
        let key = Schema::of(&self.file.place).and_then(|schema| schema.explain(text, offset));
        let (ranges, mut parts): (Vec<_>, Vec<_>) = annotated.cloned().chain(key).unzip();
        let excerpts = self.annotations.excerpts.iter();
        let excerpts = excerpts.filter(|(bytes, _)| (bytes.start..=bytes.end).contains(&offset));
        let excerpts: BTreeSet<usize> = excerpts.map(|(_, index)| *index).collect();
        parts.extend(excerpts.into_iter().map(|it| self.annotations.counterparts[it].excerpt()));
        Some(lsp::Hover {
            range: Some(to_proto::range(text, ranges.first()?, encoding)),
            contents: lsp::HoverContents::Markup(to_proto::markdown(parts.join("\n\n---\n\n"))),
        })
    }

    pub(crate) fn completions(&self, position: lsp::Position) -> Option<lsp::CompletionResponse> {
        let text = self.text();
        let encoding = self.capabilities.encoding;
        let offset = from_proto::offset(text, position, encoding);
        let schema = Schema::of(&self.file.place)?;
        let (typed, suggestions) = schema.complete(text, offset, &self.snapshot.program);
        let typed = to_proto::range(text, &typed, encoding);
        let items = suggestions.into_iter().map(|it| to_proto::completion(it, typed));
        Some(lsp::CompletionResponse::Array(items.collect()))
    }

    /// The file and line of the counterpart of the innermost function at `line`.
    pub(crate) fn counterpart(&self, line: usize) -> Option<(PathBuf, usize)> {
        let around = self.annotations.counterparts.iter().filter(|it| it.lines.contains(&line));
        let innermost = around.min_by_key(|it| it.lines.len())?;
        Some(self.documents.current_position(&self.file.migration, &innermost.spot))
    }

    /// Every function's counterparts, where they are now.
    pub(crate) fn counterparts(&self) -> Vec<ext::Counterpart> {
        to_ext::counterparts(self.documents, &self.file.migration, &self.annotations.counterparts)
    }

    /// The actions that comment on `line` and ask about it, in a file that a proposal has. They are
    /// made on request, since every line has its own.
    fn comment_or_ask(&self, line: usize) -> Option<Vec<Action>> {
        let Place::Result(level, file) = &self.file.place else { return None };
        let proposal = self.snapshot.proposal_at(&self.file.place)?;
        let number = line + 1;
        let hunks = vec![format!("{file}:{number}")];
        let selection = Selection { level: *level, proposal: proposal.proposal.clone(), hunks };
        // The empty line after the last line break is no line of the file.
        let is_in_file = self.text().start_of(line) < self.text().as_str().len();
        (is_in_file && *level != LevelId::REFINE).then(|| {
            vec![
                Command::Comment(selection.clone()).titled(format!("Comment on line {number}…")),
                Command::Ask { selection, message: None }
                    .titled(format!("Ask about line {number}…")),
            ]
        })
    }

    fn text(&self) -> &Text {
        self.file.document.text()
    }

    /// `mark` is the diagnostic that the action fixes, if it fixes one.
    fn code_action(&self, action: &Action, mark: Option<&Mark>) -> CodeActionOrCommand {
        let root = &self.file.migration.root;
        let command = to_proto::command(action, root);
        if !self.capabilities.action_literals {
            return command.into();
        }
        let mut literal = lsp::CodeAction {
            title: action.title.clone(),
            command: Some(command),
            ..Default::default()
        };
        if let Some(mark) = mark {
            let fixed = to_proto::diagnostic(mark, self.text(), root, self.capabilities.encoding);
            literal.kind = Some(CodeActionKind::QUICKFIX);
            literal.diagnostics = Some(vec![fixed]);
        }
        literal.into()
    }
}
