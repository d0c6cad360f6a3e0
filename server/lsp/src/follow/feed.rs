//! Telling the editor what has changed in one project since the last look.

use std::collections::BTreeSet;
use std::sync::Arc;

use ferry_engine::view::{CaseState, News, Snapshot, Tail};
use ferry_model::Result;
use ferry_model::event::Ending;

use super::diagnostics::{Diagnostics, Inputs};
use crate::document::Document;
use crate::editor::{Editor, ProgressBar};
use crate::ext::{DidAct, DidChangeCases, DidChangeCasesParams, DidChangeStatus};
use crate::job_queue::Job;
use crate::jobs;
use crate::migration::{Migration, RunState};
use crate::session::{ProjectDocument, Session};
use crate::settings::Settings;
use crate::sync::lock;
use crate::to_ext;

/// One project, and what the editor was last told of it.
pub(super) struct Feed {
    pub migration: Arc<Migration>,
    snapshot: Option<Arc<Snapshot>>,
    settings: Settings,
    documents: Vec<Arc<Document>>,
    diagnostics: Diagnostics,
    run: RunState,
    progress_bar: Option<ProgressBar>,
    activity: Option<Tail>,
    /// The names of the divergences that have been queued to run.
    queued_divergences: BTreeSet<String>,
}

impl Feed {
    pub(super) fn new(migration: Arc<Migration>) -> Self {
        Self {
            migration,
            snapshot: None,
            settings: Settings::default(),
            documents: Vec::new(),
            diagnostics: Diagnostics::default(),
            run: RunState::default(),
            progress_bar: None,
            activity: None,
            queued_divergences: BTreeSet::new(),
        }
    }

    pub(super) fn update(&mut self, session: &Arc<Session>) -> Result<()> {
        let editor = &session.editor;
        session.declare_unsaved(&self.migration)?;
        let snapshot = self.migration.viewer.snapshot()?;
        let before = self.snapshot.replace(Arc::clone(&snapshot));
        let is_new = before.as_ref().is_none_or(|before| !Arc::ptr_eq(before, &snapshot));
        let open = session.documents_of(&self.migration);

        self.update_diagnostics(editor, session.settings(), &snapshot, is_new, &open);
        self.run_divergences(session, before.as_deref(), &snapshot, &open);
        session.note_reading(&self.migration);

        self.update_status(session, &snapshot, is_new)?;
        if is_new {
            announce_changes(editor, &self.migration, before.as_deref(), &snapshot);
        }
        announce_fruitless_search(editor, &self.migration, &snapshot);
        self.send_activity(editor, &snapshot);
        if is_new {
            self.migration.viewer.write_summaries(&snapshot)?;
        }
        if self.settings.measures_evidence()
            && let Some(level) = snapshot.unmeasured(open.iter().map(|it| &it.place))
        {
            jobs::measure(session, &self.migration, &snapshot, level);
        }
        Ok(())
    }

    /// Takes back the diagnostics and the list of unsaved files, once the project has left the
    /// workspace.
    pub(super) fn close(mut self, session: &Session) -> Result<()> {
        self.diagnostics.clear(&session.editor);
        session.declare_unsaved(&self.migration)
    }

    fn update_diagnostics(
        &mut self,
        editor: &Editor,
        settings: Settings,
        snapshot: &Arc<Snapshot>,
        is_new: bool,
        open: &[ProjectDocument],
    ) {
        let documents: Vec<_> = open.iter().map(|it| Arc::clone(&it.document)).collect();
        let same_documents =
            documents.iter().map(Arc::as_ptr).eq(self.documents.iter().map(Arc::as_ptr));
        if !is_new && same_documents && settings == self.settings {
            return;
        }
        self.documents = documents;
        self.settings = settings;
        let inputs =
            Inputs { editor, settings: &self.settings, migration: &self.migration, snapshot };
        if is_new {
            if self.diagnostics.is_blank() {
                // The files that a person is looking at need not wait for all the others.
                self.diagnostics.publish(&inputs, open);
            }
            self.diagnostics.read_disk(&inputs);
        }
        self.diagnostics.publish(&inputs, open);
    }

    /// A divergence that `ferry fuzz` has kept belongs to no level, so no verdict says whether it
    /// still fails. It is run when it appears or is opened.
    fn run_divergences(
        &mut self,
        session: &Arc<Session>,
        before: Option<&Snapshot>,
        snapshot: &Snapshot,
        open: &[ProjectDocument],
    ) {
        let has_appeared =
            |name: &str| before.is_some_and(|it| it.cases.iter().all(|case| case.name != name));
        let is_open = |file: &str| open.iter().any(|it| it.place.path() == file);
        let mut cases = Vec::new();
        for case in &snapshot.cases {
            let is_untried_divergence =
                case.generated && case.level.is_none() && case.state == CaseState::Untried;
            if is_untried_divergence
                && (has_appeared(&case.name) || is_open(&case.file))
                && self.queued_divergences.insert(case.name.clone())
            {
                cases.push(case.name.clone());
            }
        }
        if !cases.is_empty() {
            let id = self.migration.jobs.next_check_id();
            let job = Job::Check { id, level: None, cases, quiet: true };
            jobs::submit(session, &self.migration, job);
        }
    }

    fn update_status(
        &mut self,
        session: &Session,
        snapshot: &Snapshot,
        is_new: bool,
    ) -> Result<()> {
        let editor = &session.editor;
        let run = if snapshot.status.running {
            self.migration.run_state(&self.run)?
        } else {
            RunState::default()
        };
        if !is_new && run == self.run {
            return Ok(());
        }
        editor.notify_ext::<DidChangeStatus>(|| {
            to_ext::status(&session.documents, &self.migration, snapshot, run.clone())
        });
        // A run that waits for a person has no bar, and the server's own jobs bring theirs.
        if let Some(progress) = &run.progress
            && !run.waiting
            && !self.migration.jobs.holds_project()
        {
            self.progress_bar.get_or_insert_with(|| editor.progress_bar()).show(progress);
        } else {
            self.progress_bar = None;
        }
        self.run = run;
        Ok(())
    }

    fn send_activity(&mut self, editor: &Editor, snapshot: &Snapshot) {
        if !editor.capabilities.notifications {
            return;
        }
        let project = self.migration.project();
        let tail = self.activity.get_or_insert_with(|| Tail::at_end(project, &snapshot.state));
        for activity in tail.read(project, &snapshot.state) {
            editor.notify_ext::<DidAct>(|| to_ext::activity(&self.migration, activity));
        }
    }
}

fn announce_changes(
    editor: &Editor,
    migration: &Migration,
    before: Option<&Snapshot>,
    snapshot: &Snapshot,
) {
    editor.refresh();
    if before.is_none_or(|before| before.cases != snapshot.cases) {
        let root = to_ext::root(migration);
        editor.notify_ext::<DidChangeCases>(|| DidChangeCasesParams { root });
    }
    let Some(before) = before else { return };
    for news in snapshot.news_since(before) {
        match news {
            News::Bad(text) => editor.show_warning(text),
            // An editor that is sent the status announces good news in its own way.
            News::Good(_) if editor.capabilities.notifications => {}
            News::Good(text) => editor.show_info(text),
        }
    }
}

/// A search that finds something makes a proposal, and one that fails makes a warning. One that
/// finds nothing would otherwise end in silence.
fn announce_fruitless_search(editor: &Editor, migration: &Migration, snapshot: &Snapshot) {
    let state = &snapshot.state;
    let Some(ending) = &state.ending else { return };
    let ended_search = lock(&migration.search_began).take_if(|began| state.seq >= *began);
    if ended_search.is_some() && *ending == Ending::Done {
        editor.show_info("the search has ended, and found nothing safer");
    }
}
