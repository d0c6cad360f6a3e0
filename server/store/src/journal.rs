//! The journal: append-only events in SQLite, shared by every process of a project.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use ferry_model::event::{Entry, Event, Imported};
use ferry_model::state::State;
use ferry_model::{Context, Digest, Error, Result};
use rusqlite::{Connection, OptionalExtension};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Lock;
use crate::copy::Copy;
use crate::database::{self, FORMAT, Failure};

/// A project's journal, and the state that it folds to.
pub struct Journal {
    open: Mutex<Open>,
    restored_because: Option<String>,
}

struct Open {
    db: Connection,
    copy: Option<Copy>,
    state: Arc<State>,
}

impl Journal {
    /// Opens the journal at `path`, or starts one there.
    pub fn open(path: &Path) -> Result<Self> {
        let open = Open { db: database::open(path)?, copy: None, state: Arc::default() };
        Ok(Self { open: Mutex::new(open), restored_because: None })
    }

    /// Opens the journal at `path`, and keeps a copy of it at `copy`. If the journal is damaged or
    /// has lost events, it is first restored from that copy.
    pub fn open_with_copy(path: &Path, copy: &Path) -> Result<Self> {
        let one_restorer = Lock::wait(&copy.with_extension("lock"))?;
        let copy = Copy::open(copy)?;
        let copied = copy.last_event()?;
        let mut restored_because = None;
        let mut open = match Open::holding(path, copied) {
            Err(Failure::Damaged(cause)) if copied > 0 => {
                copy.restore(path)?;
                restored_because = Some(cause);
                Open::holding(path, copied)?
            }
            opened => opened?,
        };
        drop(one_restorer);
        open.copy = Some(copy);
        if open.state.seq > copied {
            open.update_copy();
        }
        Ok(Self { open: Mutex::new(open), restored_because })
    }

    /// What was wrong with the journal, if opening it restored it from its copy.
    pub fn restored_because(&self) -> Option<&str> {
        self.restored_because.as_deref()
    }

    /// The state after the latest event, whichever process wrote it.
    pub fn state(&self) -> Result<Arc<State>> {
        let Open { db, state, .. } = &mut *self.lock();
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
        let open = &mut *self.lock();
        let transaction = database::begin(&mut open.db)?;
        catch_up(&transaction, &mut open.state)?;
        let event = decide(&open.state)?;
        open.state.check(&event)?;
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64;
        let json = serde_json::to_string(&event).cannot("encode an event")?;
        let row = (open.state.seq as i64 + 1, now, json);
        transaction.execute("INSERT INTO events VALUES (?, ?, ?)", row).map_err(unusable)?;
        if let Event::Upgraded { .. } = event {
            transaction.pragma_update(None, "user_version", FORMAT).map_err(unusable)?;
        }
        transaction.commit().map_err(unusable)?;
        Arc::make_mut(&mut open.state).apply(event);
        open.update_copy();
        Ok(Arc::clone(&open.state))
    }

    /// The format that the journal is in.
    pub fn format(&self) -> Result<u32> {
        Ok(database::format(&self.lock().db)?)
    }

    /// Whether the journal is in an earlier format, and waits for [`Self::upgrade`] or
    /// [`Self::raise_format`].
    pub fn needs_upgrade(&self) -> Result<bool> {
        Ok(self.format()? < FORMAT)
    }

    /// Brings the journal to the present format from one that only lacks some kinds of event.
    pub fn raise_format(&self) -> Result<()> {
        let open = &mut *self.lock();
        open.db.pragma_update(None, "user_version", FORMAT).map_err(unusable)?;
        open.update_copy();
        Ok(())
    }

    /// Brings a journal of format 1 to the present format, with what that format kept elsewhere.
    pub fn upgrade(&self, imported: Imported) -> Result<()> {
        self.append(Event::Upgraded { imported: Box::new(imported) }).map(drop)
    }

    /// The events after number `seq`.
    pub fn entries(&self, seq: u64) -> Result<Vec<Entry>> {
        Ok(read(&self.lock().db, seq)?)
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

    /// Stores a value as a text.
    pub fn put_value(&self, value: &impl Serialize) -> Result<Digest> {
        self.put_text(&serde_json::to_string(value).cannot("encode a value")?)
    }

    /// The value that [`Self::put_value`] stored under this hash.
    pub fn value<T: DeserializeOwned>(&self, hash: &Digest) -> Result<T> {
        serde_json::from_str(&self.text(hash)?).map_err(database::damaged)
    }

    /// What was cached under `key`. The cache may forget anything.
    pub fn cached<T: DeserializeOwned>(&self, key: &Digest) -> Result<Option<T>> {
        let select = "SELECT value FROM cache WHERE key = ?";
        let json = self.lock().db.query_row(select, [key.as_str()], |row| row.get::<_, String>(0));
        let Some(json) = json.optional().map_err(unusable)? else { return Ok(None) };
        let unreadable = |error: &_| tracing::warn!("the cached result {key} is ignored: {error}");
        Ok(serde_json::from_str(&json).inspect_err(unreadable).ok())
    }

    /// Every cached value that is a `T`, with its key.
    pub fn all_cached<T: DeserializeOwned>(&self) -> Result<Vec<(T, Digest)>> {
        let db = &self.lock().db;
        let mut select = db.prepare("SELECT key, value FROM cache").map_err(unusable)?;
        let rows = select.query_map([], |row| <(String, String)>::try_from(row));
        let mut found = Vec::new();
        for row in rows.map_err(unusable)? {
            let (key, json) = row.map_err(unusable)?;
            let key = serde_json::from_value(key.into()).ok();
            found.extend(serde_json::from_str(&json).ok().zip(key));
        }
        Ok(found)
    }

    /// Caches `value` under `key`, which must name all its inputs.
    pub fn cache(&self, key: &Digest, value: &impl Serialize) -> Result<()> {
        let row = (key.as_str(), serde_json::to_string(value).cannot("encode a result")?);
        let insert = "INSERT OR REPLACE INTO cache VALUES (?, ?)";
        self.lock().db.execute(insert, row).map(drop).map_err(unusable)
    }

    /// Empties the cache and gives its space back.
    pub fn clear_cache(&self) -> Result<()> {
        self.lock().db.execute_batch("DELETE FROM cache; VACUUM").map_err(unusable)
    }

    fn lock(&self) -> MutexGuard<'_, Open> {
        // A panic rolls its transaction back, so what it leaves behind is sound.
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Open {
    /// Opens and folds a journal that is known to have had `events` events.
    fn holding(path: &Path, events: u64) -> Result<Self, Failure> {
        let db = database::open(path)?;
        let mut state = Arc::default();
        catch_up(&db, &mut state)?;
        if state.seq < events {
            return Err(Failure::Damaged(format!("it held {} of its {events} events", state.seq)));
        }
        Ok(Self { db, copy: None, state })
    }

    /// The event stands even if this fails, and the next event brings the copy up to date.
    fn update_copy(&mut self) {
        if let Some(copy) = &mut self.copy
            && let Err(failure) = copy.follow(&self.db)
        {
            tracing::warn!("the journal's copy is behind: {}", Error::from(failure));
        }
    }
}

fn catch_up(db: &Connection, state: &mut Arc<State>) -> Result<(), Failure> {
    for entry in read(db, state.seq)? {
        if entry.seq != state.seq + 1 {
            return Err(Failure::Damaged(format!("event {} is missing", state.seq + 1)));
        }
        Arc::make_mut(state).apply(entry.event);
    }
    Ok(())
}

fn read(db: &Connection, after: u64) -> Result<Vec<Entry>, Failure> {
    let select = "SELECT seq, time, event FROM events WHERE seq > ? ORDER BY seq";
    let mut select = db.prepare_cached(select)?;
    let mut entries = Vec::new();
    for row in select.query_map([after as i64], |row| <(i64, i64, String)>::try_from(row))? {
        let (seq, time, json) = row?;
        let event = serde_json::from_str(&json)
            .map_err(|error| Failure::Damaged(format!("event {seq}: {error}")))?;
        entries.push(Entry { seq: seq as u64, time: time as u64, event });
    }
    Ok(entries)
}

fn unusable(error: rusqlite::Error) -> Error {
    Failure::from(error).into()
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
    fn a_journal_that_is_deleted_emptied_or_overwritten_comes_back_from_its_copy() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("journal.db");
        let open = || Journal::open_with_copy(&path, &dir.path().join("copy.db")).unwrap();
        let prompt = open().put_text("a prompt").unwrap();
        let junk = "not a database, ".repeat(99);
        for (events, damage) in (1..).zip([None, Some(""), Some(&*junk)]) {
            assert_eq!(open().restored_because(), None);
            open().append(Event::HaltRequested { now: true }).unwrap();
            match damage {
                None => std::fs::remove_file(&path).unwrap(),
                Some(text) => std::fs::write(&path, text).unwrap(),
            }
            let journal = open();
            assert!(journal.restored_because().is_some());
            assert_eq!(journal.state().unwrap().seq, events);
            assert_eq!(journal.text(&prompt).unwrap(), "a prompt");
        }
        assert_eq!(std::fs::read_to_string(dir.path().join("journal.db.damaged")).unwrap(), junk);

        std::fs::write(dir.path().join("copy.db"), &junk).unwrap();
        assert_eq!(open().restored_because(), None);
        std::fs::remove_file(&path).unwrap();
        assert_eq!(open().state().unwrap().seq, 3);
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
