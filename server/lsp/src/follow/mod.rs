//! The thread that follows the projects, and tells the editor whatever has changed.

mod diagnostics;
mod feed;

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use ferry_model::Error;

use self::feed::Feed;
use crate::errors::catch_panic;
use crate::session::Session;

/// How often the projects are looked at while the editor is quiet.
const TICK: Duration = Duration::from_millis(150);

/// Follows the session's projects, and looks again at once whenever `wake` has a message.
pub(crate) fn spawn(session: &Arc<Session>, wake: Receiver<()>) {
    let mut follower =
        Follower { session: Arc::clone(session), feeds: Vec::new(), errors: Vec::new() };
    std::thread::spawn(move || {
        while wake.recv_timeout(TICK) != Err(RecvTimeoutError::Disconnected) {
            // One look answers all the messages that have piled up.
            wake.try_iter().for_each(drop);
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

impl Follower {
    fn look(&mut self) {
        let session = &self.session;
        let found = session.discover();
        let gone: Vec<Feed> = self.feeds.extract_if(.., |it| !found.has(&it.migration)).collect();
        let mut errors = found.errors;
        for feed in gone {
            if let Err(error) = feed.close(session) {
                errors.push(error);
            }
        }
        for migration in found.migrations {
            if !self.feeds.iter().any(|feed| Arc::ptr_eq(&feed.migration, &migration)) {
                self.feeds.push(Feed::new(migration));
            }
        }
        for feed in &mut self.feeds {
            let on_panic = "the language server failed to follow the project";
            // A project that is being removed fails in any number of ways, none worth showing.
            if let Err(error) = catch_panic(on_panic, || feed.update(session))
                && !feed.migration.viewer.is_orphaned()
            {
                errors.push(error);
            }
        }
        errors.dedup();
        for error in errors.iter().filter(|error| !self.errors.contains(error)) {
            session.editor.show_error(error);
        }
        self.errors = errors;
    }
}
