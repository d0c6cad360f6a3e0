//! Locks that die with their process.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use ferry_model::{Context, Result};

/// Holds a lock until it is dropped, or until the process ends in any way.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Takes the lock, waiting for as long as another process holds it.
    pub fn wait(path: &Path) -> Result<Self> {
        let file = open(path)?;
        file.lock().cannot(format_args!("lock {}", path.display()))?;
        Ok(Self(file))
    }

    /// Takes the lock, unless another process holds it.
    pub fn take(path: &Path) -> Result<Option<Self>> {
        let file = open(path)?;
        // `is_held` takes the lock for an instant, which must not turn a real holder away.
        for _ in 0..10 {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Self(file))),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(20)),
                Err(error) => Err(error).cannot(format_args!("lock {}", path.display()))?,
            }
        }
        Ok(None)
    }

    /// Whether some process holds the lock.
    pub fn is_held(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| match file.try_lock_shared() {
            Ok(()) => {
                drop(Self(file));
                false
            }
            Err(error) => matches!(error, TryLockError::WouldBlock),
        })
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that has forked but not yet started shares the file.
        let _ = self.0.unlock();
    }
}

fn open(path: &Path) -> Result<File> {
    File::options()
        .create(true)
        .append(true)
        .open(path)
        .cannot(format_args!("open {}", path.display()))
}
