//! Publishing the diagnostics of one project, and only those that have changed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use ferry_engine::view::{Snapshot, Source, Text};
use tower_lsp::lsp_types::notification::PublishDiagnostics;
use tower_lsp::lsp_types::{Diagnostic, PublishDiagnosticsParams};

use crate::annotations::Annotations;
use crate::document;
use crate::editor::Editor;
use crate::migration::Migration;
use crate::session::ProjectDocument;
use crate::settings::Settings;
use crate::to_proto;

#[derive(Default)]
pub(super) struct Diagnostics {
    /// The diagnostics of the files as the disk has them.
    on_disk: BTreeMap<PathBuf, Vec<Diagnostic>>,
    published: BTreeMap<PathBuf, PublishDiagnosticsParams>,
}

/// What a project's diagnostics are made from.
pub(super) struct Inputs<'a> {
    pub editor: &'a Editor,
    pub settings: &'a Settings,
    pub migration: &'a Migration,
    pub snapshot: &'a Arc<Snapshot>,
}

impl Diagnostics {
    /// Whether the editor is shown nothing yet.
    pub(super) fn is_blank(&self) -> bool {
        self.published.is_empty()
    }

    /// Reads every file that the snapshot has something to say about. This is the slow part, so it
    /// is done for a new snapshot and not for each keystroke.
    pub(super) fn read_disk(&mut self, inputs: &Inputs<'_>) {
        self.on_disk.clear();
        for place in inputs.snapshot.marked() {
            let path = inputs.migration.path(&place);
            let Some(text) = document::read(&path) else { continue };
            let source = Source::new(text);
            let annotations =
                Annotations::of_closed(inputs.migration, inputs.snapshot, &place, &source);
            let diagnostics = convert(inputs, &annotations, &source.text);
            if !diagnostics.is_empty() {
                self.on_disk.insert(path, diagnostics);
            }
        }
    }

    /// Publishes the diagnostics of the `open` documents, and those from the disk for other files.
    pub(super) fn publish(&mut self, inputs: &Inputs<'_>, open: &[ProjectDocument]) {
        let migration = inputs.migration;
        let open_paths: BTreeSet<_> = open.iter().map(|it| migration.path(&it.place)).collect();
        let mut all = BTreeMap::new();
        for (path, diagnostics) in &self.on_disk {
            if !open_paths.contains(path)
                && let Ok(uri) = to_proto::uri(path)
            {
                let params = PublishDiagnosticsParams::new(uri, diagnostics.clone(), None);
                all.insert(path.clone(), params);
            }
        }
        for ProjectDocument { document, place, .. } in open {
            let annotations = document.annotations(migration, inputs.snapshot, place);
            let params = PublishDiagnosticsParams {
                uri: document.uri.clone(),
                diagnostics: convert(inputs, &annotations, document.text()),
                version: Some(document.version),
            };
            all.insert(document.path.clone(), params);
        }
        // Requests switch to the snapshot now that its annotations are cached, and before an editor
        // can ask what to do about one of its diagnostics.
        migration.set_shown(inputs.snapshot);
        self.replace(inputs.editor, all);
    }

    pub(super) fn clear(&mut self, editor: &Editor) {
        self.replace(editor, BTreeMap::new());
    }

    /// Clears the files that `all` leaves out, and sends what differs from last time.
    fn replace(&mut self, editor: &Editor, all: BTreeMap<PathBuf, PublishDiagnosticsParams>) {
        for (path, old) in &self.published {
            if !all.contains_key(path) && !old.diagnostics.is_empty() {
                let cleared = PublishDiagnosticsParams::new(old.uri.clone(), Vec::new(), None);
                editor.notify::<PublishDiagnostics>(cleared);
            }
        }
        for (path, new) in &all {
            if self.published.get(path) != Some(new) {
                editor.notify::<PublishDiagnostics>(new.clone());
            }
        }
        self.published = all;
    }
}

fn convert(inputs: &Inputs<'_>, annotations: &Annotations, text: &Text) -> Vec<Diagnostic> {
    let root = &inputs.migration.root;
    let encoding = inputs.editor.capabilities.encoding;
    let shown = annotations.marks.iter().filter(|mark| inputs.settings.shows(&mark.code));
    shown.map(|mark| to_proto::diagnostic(mark, text, root, encoding)).collect()
}
