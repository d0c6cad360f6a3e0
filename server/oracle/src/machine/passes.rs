//! Remembering for a day which trials this machine has passed.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ferry_model::{Digest, Result};

use crate::scratch::{PASSES, Scratch};

const VALIDITY: Duration = Duration::from_hours(24);

/// A cache in the temporary folder, which all of a user's projects share. Losing it only costs
/// another trial, so failing to write it is no error.
#[derive(Debug)]
pub struct Passes(PathBuf);

impl Passes {
    /// Fails if the temporary folder cannot be used.
    pub fn open() -> Result<Self> {
        Ok(Self(Scratch::new()?.path().with_file_name(PASSES)))
    }

    /// Whether the trial of this key has passed lately.
    pub fn has(&self, key: &Digest) -> bool {
        is_recent(&self.0.join(key.as_str()))
    }

    /// Notes how a trial went.
    pub fn note(&self, key: &Digest, has_passed: bool) {
        let file = self.0.join(key.as_str());
        for entry in fs::read_dir(&self.0).into_iter().flatten().flatten() {
            if entry.path() == file || !is_recent(&entry.path()) {
                fs::remove_file(entry.path()).ok();
            }
        }
        if has_passed {
            fs::create_dir_all(&self.0).and_then(|()| fs::write(file, "")).ok();
        }
    }
}

fn is_recent(file: &Path) -> bool {
    let written = file.metadata().and_then(|metadata| metadata.modified());
    written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age < VALIDITY))
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn a_pass_ends_with_a_failure_or_after_a_day() {
        let folder = tempfile::tempdir().unwrap();
        let passes = Passes(folder.path().join(PASSES));
        let key = Digest::of("a trial");
        for has_passed in [true, false, true] {
            passes.note(&key, has_passed);
            assert_eq!(passes.has(&key), has_passed);
        }
        let file = fs::File::open(passes.0.join(key.as_str())).unwrap();
        file.set_modified(SystemTime::now() - VALIDITY).unwrap();
        assert!(!passes.has(&key));
    }
}
