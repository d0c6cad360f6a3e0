//! The journal: append-only events in SQLite, shared by every process of a project.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use ferry_model::event::{Entry, Event};
use ferry_model::state::State;
use ferry_model::{Context, Digest, Error, Result};
use rusqlite::{Connection, ErrorCode, OptionalExtension, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The format that this release writes, kept in SQLite's `user_version`.
const VERSION: u32 = 1;
/// How long to wait for another process's write.
const PATIENCE: Duration = Duration::from_secs(60);
const SCHEMA: &str = "
    CREATE TABLE events (seq INTEGER PRIMARY KEY, time INTEGER NOT NULL, event TEXT NOT NULL);
    CREATE TABLE texts (hash TEXT PRIMARY KEY, text TEXT NOT NULL);
    CREATE TABLE cache (key TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TRIGGER no_update BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'append only'); END;
    CREATE TRIGGER no_delete BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'append only'); END;
";

/// A project's journal, and the state that it folds to.
pub struct Journal(Mutex<Open>);

struct Open {
    db: Connection,
    state: Arc<State>,
}

impl Journal {
    /// Opens the journal at `path`, or starts one there.
    pub fn open(path: &Path) -> Result<Self> {
        let mut db = Connection::open(path).map_err(unusable)?;
        db.busy_timeout(PATIENCE).map_err(unusable)?;
        // Two processes that switch a new file to WAL at once do not wait for each other.
        let start = Instant::now();
        while let Err(error) = db.execute_batch("PRAGMA journal_mode = WAL") {
            if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy)
                || start.elapsed() > PATIENCE
            {
                return Err(unusable(error));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        match set_up(&mut db).map_err(unusable)? {
            VERSION => Ok(Self(Mutex::new(Open { db, state: Arc::default() }))),
            newer => {
                Err(Error::system(format!("the journal has format {newer}, from a later Ferry"))
                    .hint("upgrade Ferry; nothing was changed"))
            }
        }
    }

    /// The state after the latest event, whichever process wrote it.
    pub fn state(&self) -> Result<Arc<State>> {
        let Open { db, state } = &mut *self.lock();
        catch_up(db, state)?;
        Ok(Arc::clone(state))
    }

    /// Appends `event`, unless the guard refuses it.
    pub fn append(&self, event: Event) -> Result<Arc<State>> {
        self.transact(|_| Ok(event))
    }

    /// Appends the event that `decide` makes of the latest state. No other process writes between
    /// the two, so `decide` may change files that belong with the event. It must not use the journal.
    pub fn transact(&self, decide: impl FnOnce(&State) -> Result<Event>) -> Result<Arc<State>> {
        let Open { db, state } = &mut *self.lock();
        let transaction =
            db.transaction_with_behavior(TransactionBehavior::Immediate).map_err(unusable)?;
        catch_up(&transaction, state)?;
        let event = decide(state)?;
        state.check(&event)?;
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64;
        let row =
            (state.seq as i64 + 1, now, serde_json::to_string(&event).cannot("encode an event")?);
        transaction.execute("INSERT INTO events VALUES (?, ?, ?)", row).map_err(unusable)?;
        transaction.commit().map_err(unusable)?;
        Arc::make_mut(state).apply(event);
        Ok(Arc::clone(state))
    }

    /// The events after number `seq`.
    pub fn entries(&self, seq: u64) -> Result<Vec<Entry>> {
        read(&self.lock().db, seq)
    }

    /// Stores a long text, such as a prompt, for an event to name by its hash.
    pub fn put_text(&self, text: &str) -> Result<Digest> {
        let hash = Digest::of(text);
        let insert = "INSERT OR IGNORE INTO texts VALUES (?, ?)";
        self.lock().db.execute(insert, (hash.as_str(), text)).map_err(unusable)?;
        Ok(hash)
    }

    /// The text with this hash.
    pub fn text(&self, hash: &Digest) -> Result<String> {
        let select = "SELECT text FROM texts WHERE hash = ?";
        self.lock().db.query_row(select, [hash.as_str()], |row| row.get(0)).map_err(unusable)
    }

    /// What was cached under `key`. The cache may forget anything.
    pub fn cached<T: DeserializeOwned>(&self, key: &Digest) -> Result<Option<T>> {
        let select = "SELECT value FROM cache WHERE key = ?";
        let json = self.lock().db.query_row(select, [key.as_str()], |row| row.get::<_, String>(0));
        Ok(json.optional().map_err(unusable)?.and_then(|json| serde_json::from_str(&json).ok()))
    }

    /// Caches `value` under `key`, which must name all its inputs.
    pub fn cache(&self, key: &Digest, value: &impl Serialize) -> Result<()> {
        let row = (key.as_str(), serde_json::to_string(value).cannot("encode a result")?);
        self.lock()
            .db
            .execute("INSERT OR REPLACE INTO cache VALUES (?, ?)", row)
            .map_err(unusable)?;
        Ok(())
    }

    /// Empties the cache and gives its space back.
    pub fn clear_cache(&self) -> Result<()> {
        self.lock().db.execute_batch("DELETE FROM cache; VACUUM").map_err(unusable)
    }

    fn lock(&self) -> MutexGuard<'_, Open> {
        // A panic rolls its transaction back, so what it leaves behind is sound.
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Creates the tables in a new file. Returns the file's format.
fn set_up(db: &mut Connection) -> rusqlite::Result<u32> {
    let version = |db: &Connection| db.pragma_query_value(None, "user_version", |row| row.get(0));
    if version(db)? == 0 {
        let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if version(&transaction)? == 0 {
            transaction.execute_batch(SCHEMA)?;
            transaction.pragma_update(None, "user_version", VERSION)?;
        }
        transaction.commit()?;
    }
    version(db)
}

fn catch_up(db: &Connection, state: &mut Arc<State>) -> Result<()> {
    for entry in read(db, state.seq)? {
        if entry.seq != state.seq + 1 {
            return Err(damaged(format!("event {} is missing", state.seq + 1)));
        }
        Arc::make_mut(state).apply(entry.event);
    }
    Ok(())
}

fn read(db: &Connection, after: u64) -> Result<Vec<Entry>> {
    let select = "SELECT seq, time, event FROM events WHERE seq > ? ORDER BY seq";
    let mut select = db.prepare_cached(select).map_err(unusable)?;
    let rows = select.query_map([after as i64], |row| <(i64, i64, String)>::try_from(row));
    let entry = |row: rusqlite::Result<_>| {
        let (seq, time, json): (i64, i64, String) = row.map_err(unusable)?;
        let event =
            serde_json::from_str(&json).map_err(|e| damaged(format!("event {seq}: {e}")))?;
        Ok(Entry { seq: seq as u64, time: time as u64, event })
    };
    rows.map_err(unusable)?.map(entry).collect()
}

fn unusable(error: rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => damaged(error),
        _ => Error::cannot("use the journal", &error).hint(
            "see that its disk has room and can be written, and run the command again; finished work is kept",
        ),
    }
}

pub(crate) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::system(format!("the state in .ferry is damaged: {cause}")).hint(
        "every accepted level is safe in rust/. Restore .ferry from a backup, or move it aside: \
         `ferry run` then starts from what rust/ holds",
    )
}

#[cfg(test)]
mod tests {
    use ferry_model::state::Halt;
    use ferry_model::{ErrorKind, LevelId, TreeId};

    use super::*;

    #[test]
    fn every_writer_gets_its_own_place_and_every_reader_sees_it() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("journal.db");
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    let journal = Journal::open(&path).unwrap();
                    for _ in 0..5 {
                        journal.append(Event::HaltRequested { now: true }).unwrap();
                    }
                });
            }
        });
        let state = Journal::open(&path).unwrap().state().unwrap();
        assert_eq!((state.seq, state.halt), (20, Some(Halt::Stop)));
    }

    #[test]
    fn a_refused_event_leaves_no_trace() {
        let dir = tempfile::tempdir().unwrap();
        let journal = Journal::open(&dir.path().join("journal.db")).unwrap();
        let illegal = Event::Reverted { level: LevelId::new(0), tree: TreeId::empty() };
        assert_eq!(journal.append(illegal).unwrap_err().message, "there is no level FL0");
        assert_eq!(journal.entries(0).unwrap(), []);
    }

    #[test]
    fn a_damaged_or_later_file_is_refused_and_left_alone() {
        let dir = tempfile::tempdir().unwrap();
        let (junk, later) = (dir.path().join("junk.db"), dir.path().join("later.db"));
        std::fs::write(&junk, "not a database, ".repeat(99)).unwrap();
        Connection::open(&later).unwrap().pragma_update(None, "user_version", 99).unwrap();
        for (path, message) in [(&junk, "is damaged"), (&later, "from a later Ferry")] {
            let error = Journal::open(path).err().unwrap();
            assert!(error.message.contains(message) && error.kind == ErrorKind::System, "{error}");
        }
        assert_eq!(std::fs::read_to_string(junk).unwrap(), "not a database, ".repeat(99));
    }
}
