//! The SQLite file that holds the truth: reports, notes and sync cursors.
//!
//! It uses a rollback journal, not WAL: readers then need no write access, so a store on a
//! read-only mount works, and a bulk import writes each page once.

mod lock;
mod read;
mod schema;
mod write;

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};

pub(crate) use lock::Lock;
pub(crate) use read::{Changed, Position};
pub(crate) use write::Outcome;

use crate::error::{Error, Result};

const FILE_NAME: &str = "kb.sqlite";
/// Readers wait out a commit, which takes well under a second.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

pub(crate) struct Store {
    connection: Connection,
    path: PathBuf,
}

impl Store {
    /// `None` if the folder holds no store. Creates nothing.
    pub(crate) fn open(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(FILE_NAME);
        if !path.try_exists().map_err(|error| Error::Store { path: folder.to_owned(), reason: error.to_string() })? {
            return Ok(None);
        }
        // Write access, where there is any, lets a reader roll back what a killed writer left.
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&path, flags).map_err(|error| Error::sqlite(&path, &error))?;
        let mut store = Self { connection, path };
        store.run(|connection| {
            connection.busy_timeout(LONGEST_WAIT)?;
            // Spilling would lock readers out for the whole of a transaction.
            connection.pragma_update(None, "cache_spill", false)
        })?;
        schema::upgrade(&mut store)?;
        Ok(Some(store))
    }

    /// Creates the store if need be. It appears whole or not at all, so an empty file is damage.
    pub(crate) fn open_or_create(folder: &Path, _held: &Lock) -> Result<Self> {
        if let Some(store) = Self::open(folder)? {
            return Ok(store);
        }
        let (draft, path) = (folder.join("kb.sqlite.new"), folder.join(FILE_NAME));
        std::fs::write(&draft, []).map_err(|error| Error::writing(&draft, &error))?;
        Connection::open(&draft)
            .and_then(|mut connection| schema::create(&mut connection))
            .map_err(|error| Error::sqlite(&path, &error))?;
        std::fs::rename(&draft, &path).map_err(|error| Error::writing(&path, &error))?;
        Self::open(folder)?.ok_or(Error::Store { path, reason: "it vanished".to_owned() })
    }

    pub(crate) fn in_memory() -> Result<Self> {
        let path = PathBuf::from(":memory:");
        let connection = Connection::open_in_memory()
            .and_then(|mut connection| schema::create(&mut connection).map(|()| connection));
        Ok(Self { connection: connection.map_err(|error| Error::sqlite(&path, &error))?, path })
    }

    /// Reads every page, so it costs as much as the store is large.
    pub(crate) fn check(&self) -> Result<()> {
        let finding: String =
            self.run(|connection| connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0)))?;
        if finding == "ok" { Ok(()) } else { Err(self.damaged(finding.lines().last().unwrap_or_default())) }
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.path.metadata().map_or(0, |metadata| metadata.len())
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    fn run<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(&self.connection).map_err(|error| Error::sqlite(&self.path, &error))
    }

    fn damaged(&self, reason: &str) -> Error {
        Error::Damaged { path: self.path.clone(), reason: reason.to_owned() }
    }
}
