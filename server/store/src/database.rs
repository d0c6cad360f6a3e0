//! The SQLite file behind the journal and behind its copy.

use std::fmt::Display;
use std::path::Path;
use std::time::{Duration, Instant};

use ferry_model::Error;
use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};

/// The format that this release writes, kept in SQLite's `user_version`.
pub(crate) const FORMAT: u32 = 4;
/// How long to wait for another process's write.
const PATIENCE: Duration = Duration::from_secs(60);
const SCHEMA: &str = "
    CREATE TABLE events (seq INTEGER PRIMARY KEY, time INTEGER NOT NULL, event TEXT NOT NULL);
    CREATE TABLE texts (hash TEXT PRIMARY KEY, text TEXT NOT NULL);
    CREATE TABLE cache (key TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TRIGGER no_update BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'append only'); END;
    CREATE TRIGGER no_delete BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'append only'); END;
";

/// Why a database cannot be used.
#[derive(Debug)]
pub(crate) enum Failure {
    /// What it holds is wrong, so a copy can help.
    Damaged(String),
    Other(Error),
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                Self::Damaged(error.to_string())
            }
            _ => Self::Other(Error::cannot("use the journal", &error).hint(
                "see that its disk has room and can be written, and run the command again; \
                 finished work is kept",
            )),
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Damaged(cause) => damaged(cause),
            Failure::Other(error) => error,
        }
    }
}

/// The error for state in `.ferry` that cannot be read and has no copy.
pub fn damaged(cause: impl Display) -> Error {
    Error::system(format!("the state in .ferry is damaged: {cause}")).hint(
        "every accepted level is safe in rust/, and the others are branches of .ferry/repo. Restore \
         .ferry from a backup, or move it aside: `ferry run` then starts from what rust/ holds",
    )
}

/// Opens the database at `path`, or starts one there.
pub(crate) fn open(path: &Path) -> Result<Connection, Failure> {
    let mut db = Connection::open(path)?;
    db.busy_timeout(PATIENCE)?;
    // Two processes that switch a new file to WAL at once do not wait for each other.
    let start = Instant::now();
    while let Err(error) = db.execute_batch("PRAGMA journal_mode = WAL") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || start.elapsed() > PATIENCE
        {
            return Err(error.into());
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    if format(&db)? == 0 {
        let transaction = begin(&mut db)?;
        if format(&transaction)? == 0 {
            transaction.execute_batch(SCHEMA)?;
            transaction.pragma_update(None, "user_version", FORMAT)?;
        }
        transaction.commit()?;
    }
    match format(&db)? {
        ..=FORMAT => Ok(db),
        later => Err(Failure::Other(
            Error::system(format!("the journal has format {later}, from a later Ferry"))
                .hint("upgrade Ferry; nothing was changed"),
        )),
    }
}

/// Starts a transaction that no other process can write beside.
pub(crate) fn begin(db: &mut Connection) -> Result<Transaction<'_>, Failure> {
    Ok(db.transaction_with_behavior(TransactionBehavior::Immediate)?)
}

pub(crate) fn format(db: &Connection) -> Result<u32, Failure> {
    Ok(db.pragma_query_value(None, "user_version", |row| row.get(0))?)
}

/// The number of the last event; 0 if there is none.
pub(crate) fn last_event(db: &Connection) -> Result<u64, Failure> {
    let select = "SELECT coalesce(max(seq), 0) FROM events";
    Ok(db.query_row(select, [], |row| row.get::<_, i64>(0))? as u64)
}
