//! The thread that follows the projects, and tells the editor whatever has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use ferry_engine::observe::Progress;
use ferry_engine::view::{CaseState, News, Snapshot, Source, Tail, Text};
use ferry_model::event::Ending;
use ferry_model::{Error, Result};
use tower_lsp::lsp_types::notification::PublishDiagnostics;
use tower_lsp::lsp_types::{Diagnostic, PublishDiagnosticsParams, Url};

use crate::document::{self, Document};
use crate::editor::Meter;
use crate::jobs::{self, Job};
use crate::migration::Migration;
use crate::notes::Notes;
use crate::session::{Filed, Session, Settings};
use crate::{extension, lock, to_proto};

/// How often the projects are looked at while the editor is quiet.
const TICK: Duration = Duration::from_millis(150);

/// Follows the session's projects, and looks again at once whenever `bell` is rung.
pub(crate) fn spawn(session: &Arc<Session>, bell: Receiver<()>) {
    let (feeds, errors) = Default::default();
    let mut follower = Follower { session: Arc::clone(session), feeds, errors };
    std::thread::spawn(move || {
        while bell.recv_timeout(TICK) != Err(RecvTimeoutError::Disconnected) {
            bell.try_iter().for_each(drop);
            follower.look();
        }
    });
}

struct Follower {
    session: Arc<Session>,
    feeds: Vec<Feed>,
    /// What was wrong at the last look. An error is shown once for as long as it lasts.
    errors: Vec<Error>,
}

/// What the editor has been told of one project.
struct Feed {
    migration: Arc<Migration>,
    snapshot: Option<Arc<Snapshot>>,
    settings: Settings,
    documents: Vec<Arc<Document>>,
    /// The diagnostics of the files as the disk has them.
    closed: BTreeMap<PathBuf, Vec<Diagnostic>>,
    published: BTreeMap<PathBuf, PublishDiagnosticsParams>,
    progress: Option<Progress>,
    meter: Option<Meter>,
    tail: Option<Tail>,
    /// The divergences that have been sent to be run.
    tried: BTreeSet<String>,
}

impl Follower {
    fn look(&mut self) {
        let session = &self.session;
        let (migrations, mut errors) = session.discover();
        let is_found = |feed: &Feed| migrations.iter().any(|it| Arc::ptr_eq(it, &feed.migration));
        for mut gone in self.feeds.extract_if(.., |feed| !is_found(feed)) {
            gone.publish(session, BTreeMap::new());
            errors.extend(session.declare_unsaved(&gone.migration).err());
        }
        for migration in migrations {
            if !self.feeds.iter().any(|feed| Arc::ptr_eq(&feed.migration, &migration)) {
                self.feeds.push(Feed::new(migration));
            }
        }
        for feed in &mut self.feeds {
            let updated = catch_unwind(AssertUnwindSafe(|| feed.update(session)));
            let crashed =
                |_| Err(Error::system("the language server failed to follow the project"));
            // A project that is being removed fails in any number of ways.
            errors.extend(
                updated
                    .unwrap_or_else(crashed)
                    .err()
                    .filter(|_| !feed.migration.viewer.is_orphaned()),
            );
        }
        errors.dedup();
        errors
            .iter()
            .filter(|it| !self.errors.contains(it))
            .for_each(|it| session.editor.complain(it));
        self.errors = errors;
    }
}

impl Feed {
    fn new(migration: Arc<Migration>) -> Self {
        let (snapshot, settings, documents, closed, published, progress, meter, tail, tried) =
            Default::default();
        Self {
            migration,
            snapshot,
            settings,
            documents,
            closed,
            published,
            progress,
            meter,
            tail,
            tried,
        }
    }

    fn update(&mut self, session: &Arc<Session>) -> Result<()> {
        let (migration, editor) = (Arc::clone(&self.migration), &session.editor);
        session.declare_unsaved(&migration)?;
        let snapshot = migration.viewer.snapshot()?;
        let before = self.snapshot.replace(Arc::clone(&snapshot));
        let has_moved = before.as_ref().is_none_or(|before| !Arc::ptr_eq(before, &snapshot));

        let mut open = session.filed();
        open.retain(|it| Arc::ptr_eq(&it.migration, &migration));
        let documents: Vec<_> = open.iter().map(|it| Arc::clone(&it.document)).collect();
        let was_edited =
            !documents.iter().map(Arc::as_ptr).eq(self.documents.iter().map(Arc::as_ptr));
        let settings = session.settings();
        let was_set = settings != self.settings;
        (self.documents, self.settings) = (documents, settings);
        if has_moved || was_edited || was_set {
            self.diagnose(session, &snapshot, &open, has_moved);
        }
        self.try_divergences(session, before.as_deref(), &snapshot, &open);
        // Only now, so that requests find the notes of the new snapshot made.
        migration.show(&snapshot);

        let progress = snapshot.status.running.then(|| migration.project().progress()).flatten();
        if has_moved || progress != self.progress {
            extension::tell_status(session, &migration, &snapshot, progress.as_ref());
            self.measure(session, progress);
        }
        if has_moved {
            editor.refresh();
            if before.as_ref().is_none_or(|before| before.cases != snapshot.cases) {
                extension::tell_cases(editor, &migration);
            }
            for news in before.iter().flat_map(|before| snapshot.news_since(before)) {
                match news {
                    News::Bad(text) => editor.warn(text),
                    // An editor that is sent the status tells of these in its own way.
                    News::Good(_) if editor.can.notifications => {}
                    News::Good(text) => editor.say(text),
                }
            }
        }
        // A search that finds something, or fails, is heard of in other ways.
        let (seq, ending) = (snapshot.state.seq, &snapshot.state.ending);
        let ended = lock(&migration.search).take_if(|began| seq >= *began && ending.is_some());
        if ended.is_some() && *ending == Some(Ending::Done) {
            editor.say("the search has ended, and found nothing safer");
        }
        if editor.can.notifications {
            let tail =
                self.tail.get_or_insert_with(|| Tail::at_end(migration.project(), &snapshot.state));
            for activity in tail.read(migration.project(), &snapshot.state) {
                extension::tell_activity(editor, &migration, &activity);
            }
        }
        Ok(())
    }

    fn diagnose(
        &mut self,
        session: &Session,
        snapshot: &Arc<Snapshot>,
        open: &[Filed],
        has_moved: bool,
    ) {
        let migration = Arc::clone(&self.migration);
        let settings = self.settings.clone();
        let convert = |notes: &Notes, text: &Text| -> Vec<Diagnostic> {
            let marks = notes.marks.iter().filter(|mark| settings.shows(mark));
            marks
                .map(|it| {
                    to_proto::diagnostic(it, text, &migration.root, session.editor.can.encoding)
                })
                .collect()
        };
        if has_moved {
            let closed = snapshot.marked().into_iter().filter_map(|place| {
                let path = migration.path(&place);
                let source = Source::new(document::read(&path)?);
                Some((
                    path,
                    convert(&Notes::of_closed(&migration, snapshot, &place, &source), &source.text),
                ))
            });
            self.closed = closed.filter(|(_, diagnostics)| !diagnostics.is_empty()).collect();
        }
        let mut all = BTreeMap::new();
        let taken: BTreeSet<_> = open.iter().map(|it| migration.path(&it.place)).collect();
        for (path, diagnostics) in self.closed.iter().filter(|(path, _)| !taken.contains(*path)) {
            let params = |uri: Url| PublishDiagnosticsParams::new(uri, diagnostics.clone(), None);
            all.extend(to_proto::uri(path).map(|uri| (path.clone(), params(uri))));
        }
        for Filed { document, place, .. } in open {
            let diagnostics =
                convert(&document.notes(&migration, snapshot, place), document.text());
            let params = PublishDiagnosticsParams::new(
                document.uri.clone(),
                diagnostics,
                Some(document.version),
            );
            all.insert(document.path.clone(), params);
        }
        self.publish(session, all);
    }

    /// Sends what differs from last time, and clears the files that `all` leaves out.
    fn publish(&mut self, session: &Session, all: BTreeMap<PathBuf, PublishDiagnosticsParams>) {
        let gone = self
            .published
            .iter()
            .filter(|(path, old)| !all.contains_key(*path) && !old.diagnostics.is_empty());
        let cleared =
            gone.map(|(_, old)| PublishDiagnosticsParams::new(old.uri.clone(), Vec::new(), None));
        let changed = all.iter().filter(|(path, new)| self.published.get(*path) != Some(new));
        for params in cleared.chain(changed.map(|(_, new)| new.clone())) {
            session.editor.notify::<PublishDiagnostics>(params);
        }
        self.published = all;
    }

    /// A divergence that `ferry fuzz` has kept has no verdict. It is run when it appears or is opened.
    fn try_divergences(
        &mut self,
        session: &Arc<Session>,
        before: Option<&Snapshot>,
        snapshot: &Snapshot,
        open: &[Filed],
    ) {
        let is_new =
            |name: &str| before.is_some_and(|it| it.cases.iter().all(|case| case.name != name));
        let is_open = |file: &str| open.iter().any(|it| it.place.path() == file);
        let untried =
            snapshot.cases.iter().filter(|it| it.generated && it.state == CaseState::Untried);
        let wanted =
            untried.filter(|it| it.level.is_none() && (is_new(&it.name) || is_open(&it.file)));
        let cases: Vec<_> =
            wanted.map(|it| it.name.clone()).filter(|it| self.tried.insert(it.clone())).collect();
        if !cases.is_empty() {
            let id = self.migration.jobs.next_check();
            jobs::submit(
                session,
                &self.migration,
                Job::Check { id, level: None, cases, quiet: true },
            );
        }
    }

    /// Shows a run's progress for as long as it is at work, and not while it waits for a person.
    fn measure(&mut self, session: &Session, progress: Option<Progress>) {
        let is_at_work =
            |it: &&Progress| it.step != Progress::WAITING && !self.migration.jobs.hold_project();
        match progress.as_ref().filter(is_at_work) {
            Some(progress) => {
                self.meter.get_or_insert_with(|| session.editor.meter("Ferry")).show(progress)
            }
            None => self.meter = None,
        }
        self.progress = progress;
    }
}
