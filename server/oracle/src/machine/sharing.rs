//! Deciding who is to blame when the disk that cases share runs short.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{PoisonError, RwLock};
use std::thread;
use std::time::Duration;

use ferry_model::Result;

use super::Room;

/// Counts the times that a case has seen the disk run short.
static SHORTAGES: AtomicU64 = AtomicU64::new(0);

/// Cases hold this together, except for one that has to run alone.
static DISK: RwLock<()> = RwLock::new(());

/// Runs a case that writes under `folder` and cleans up after itself.
///
/// If the disk runs short meanwhile, another case may be the cause, so the case runs again alone. A
/// disk that is short while no case runs is the machine's fault.
pub(crate) fn share_disk<T>(folder: &Path, case: impl Fn() -> Result<T>) -> Result<T> {
    {
        let _together = DISK.read().unwrap_or_else(PoisonError::into_inner);
        let shortages = SHORTAGES.load(Ordering::SeqCst);
        let result = case();
        if !Room::of(folder).is_short() && SHORTAGES.load(Ordering::SeqCst) == shortages {
            return result;
        }
    }
    let _alone = DISK.write().unwrap_or_else(PoisonError::into_inner);
    tracing::info!("{} ran short of space, so a case runs again alone", folder.display());
    Room::of(folder).require()?;
    let result = case();
    Room::of(folder).require()?;
    result
}

/// Runs a program that writes under `folder`. If the disk runs short, this also returns the room
/// that there was at the start.
pub(crate) fn watch_disk<T>(folder: &Path, program: impl FnOnce() -> T) -> (T, Option<Room>) {
    let before = Room::of(folder);
    let is_short = || Room::of(folder).is_short();
    let (result, was_short) = if before.is_ample() {
        (program(), false)
    } else {
        // A program often removes the file that it could not finish, which leaves no trace.
        thread::scope(|scope| {
            let (running, ended) = mpsc::channel::<()>();
            let sampler = scope.spawn(move || {
                let mut was_short = false;
                while ended.recv_timeout(Duration::from_millis(1)) == Err(RecvTimeoutError::Timeout)
                {
                    was_short |= is_short();
                }
                was_short
            });
            let result = program();
            drop(running);
            (result, sampler.join().unwrap_or(true))
        })
    };
    if before.is_short() || was_short || is_short() {
        SHORTAGES.fetch_add(1, Ordering::SeqCst);
        return (result, Some(before));
    }
    (result, None)
}
