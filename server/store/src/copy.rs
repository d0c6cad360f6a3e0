//! The journal's copy, from which a journal that is damaged or deleted is restored.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use ferry_model::{Context, Result};
use rusqlite::Connection;

use crate::database::{self, Failure};

/// A second database with the journal's events and texts. It follows the journal, never leads it.
pub(crate) struct Copy(Connection);

impl Copy {
    /// Opens the copy at `path`. One that is damaged is started anew.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let open = || {
            let db = database::open(path)?;
            // The journal itself reaches the disk at every event, so the copy need not wait for it.
            db.pragma_update(None, "synchronous", "NORMAL")?;
            database::last_event(&db)?;
            Ok(Self(db))
        };
        match open() {
            Err(Failure::Damaged(cause)) => {
                tracing::warn!("the journal's copy is damaged, and is made again: {cause}");
                set_aside(path)?;
                Ok(open()?)
            }
            opened => Ok(opened?),
        }
    }

    pub(crate) fn last_event(&self) -> Result<u64, Failure> {
        database::last_event(&self.0)
    }

    /// Adds what `journal` has and the copy lacks. Neither table ever loses a row.
    pub(crate) fn follow(&mut self, journal: &Connection) -> Result<(), Failure> {
        let format = database::format(journal)?;
        let copy = database::begin(&mut self.0)?;
        let count = "SELECT coalesce(max(rowid), 0) FROM texts";
        let known_texts: i64 = copy.query_row(count, [], |row| row.get(0))?;
        let known_events = database::last_event(&copy)? as i64;

        // The events are read first, so that every text that one of them names is read too.
        let mut events = journal.prepare_cached("SELECT * FROM events WHERE seq > ?")?;
        for row in events.query_map([known_events], |row| <(i64, i64, String)>::try_from(row))? {
            copy.execute("INSERT INTO events VALUES (?, ?, ?)", row?)?;
        }
        let mut texts = journal.prepare_cached("SELECT * FROM texts WHERE rowid > ?")?;
        for row in texts.query_map([known_texts], |row| <(String, String)>::try_from(row))? {
            copy.execute("INSERT OR IGNORE INTO texts VALUES (?, ?)", row?)?;
        }
        if database::format(&copy)? != format {
            copy.pragma_update(None, "user_version", format)?;
        }
        Ok(copy.commit()?)
    }

    /// Makes the copy the journal at `path`. What was there is kept beside it.
    pub(crate) fn restore(&self, path: &Path) -> Result<()> {
        let draft = with_suffix(path, ".restored");
        remove(&draft)?;
        let name = draft.as_os_str().as_encoded_bytes();
        self.0.execute("VACUUM INTO CAST(? AS TEXT)", [name]).map_err(Failure::from)?;
        set_aside(path)?;
        fs::rename(&draft, path).cannot("restore the journal")
    }
}

/// Renames a database to `NAME.damaged`, with its write-ahead log.
fn set_aside(path: &Path) -> Result<()> {
    for part in ["", "-wal"] {
        let aside = with_suffix(path, &format!(".damaged{part}"));
        match fs::rename(with_suffix(path, part), aside) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            renamed => renamed.cannot(format_args!("move {} aside", path.display()))?,
        }
    }
    remove(&with_suffix(path, "-shm"))
}

fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.cannot(format_args!("remove {}", path.display())),
    }
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
