//! The SQLite file that holds the truth: reports, notes, other facts and sync cursors.
//!
//! It uses a rollback journal, not WAL: readers then need no write access, so a store on a
//! read-only mount works, and a bulk import writes each page once.

mod facts;
mod forgotten;
mod homes;
mod issues;
mod loaded;
mod lock;
mod reports;
mod rows;
mod schema;
mod sources;

use std::cell::RefCell;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use atomic_write_file::AtomicWriteFile;
use rusqlite::backup::{Backup, StepResult};
use rusqlite::{Connection, MAIN_DB, OpenFlags, TransactionBehavior};

pub(crate) use issues::{Changed, Position};
pub(crate) use loaded::Maker;
pub(crate) use lock::Lock;
pub(crate) use reports::Saved;

use crate::error::{Error, Result};

const FILE_NAME: &str = "kb.sqlite";
/// Readers wait out a commit, which takes well under a second.
const MAX_WAIT: Duration = Duration::from_secs(120);

pub(crate) struct Store {
    connection: Connection,
    path: PathBuf,
    /// An upgraded, private copy of a store that could not be written to.
    is_copy: bool,
    /// The last page of reports, by digest, until the index takes them. It is then spared unpacking them.
    just_saved: RefCell<reports::JustSaved>,
}

impl Store {
    pub(crate) fn exists(folder: &Path) -> Result<bool> {
        folder
            .join(FILE_NAME)
            .try_exists()
            .map_err(|error| Error::Store { path: folder.to_owned(), reason: error.to_string() })
    }

    /// The database, its journal and the lock.
    pub(crate) fn owns(folder: &Path, file: &Path) -> bool {
        let journals = ["", "-journal", "-wal", "-shm"].map(|ending| format!("{FILE_NAME}{ending}"));
        journals.iter().map(String::as_str).chain([lock::FILE_NAME]).any(|name| file == folder.join(name))
    }

    /// `None` if the folder holds no store. Creates nothing, but brings an older format up to
    /// date, after telling `on_upgrade`.
    pub(crate) fn open(folder: &Path, on_upgrade: &dyn Fn()) -> Result<Option<Self>> {
        let Some(mut store) = Self::open_as_it_is(folder)? else { return Ok(None) };
        if store.format()? == schema::FORMAT {
            return Ok(Some(store));
        }
        on_upgrade();
        // An older kb may be in the middle of an import.
        match Lock::acquire(folder, "an upgrade of the store", &|_| ()).and_then(|_held| store.upgrade()) {
            Ok(()) => Ok(Some(store)),
            Err(error @ (Error::ReadOnly(_) | Error::Write { .. })) => {
                tracing::debug!("upgrading a private copy of the store, because {error}");
                store.upgraded_copy().map(Some)
            }
            Err(other) => Err(other),
        }
    }

    /// Refuses what is not a store of a known format. Only [`Self::check`] and
    /// [`Self::edition`] work in every format.
    pub(crate) fn open_as_it_is(folder: &Path) -> Result<Option<Self>> {
        if !Self::exists(folder)? {
            return Ok(None);
        }
        let path = folder.join(FILE_NAME);
        // Write access, where there is any, lets a reader roll back what a killed writer left.
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&path, flags).map_err(|error| Error::sqlite(&path, &error))?;
        let store = Self::new(connection, path);
        store.run(|connection| connection.busy_timeout(MAX_WAIT))?;
        // Spilling would lock readers out for the whole of a transaction.
        store.set_spilling(false)?;
        if store.pragma("application_id")? != schema::APPLICATION_ID {
            return Err(store.damaged("it is not a kb store"));
        }
        match store.format()? {
            found if found > schema::FORMAT => {
                Err(Error::NewerStore { path: store.path, found, supported: schema::FORMAT })
            }
            _ => Ok(Some(store)),
        }
    }

    /// Creates the store if need be. It appears whole or not at all, so an empty file is damage.
    pub(crate) fn open_or_create(folder: &Path, _held: &Lock) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        if !Self::exists(folder)? {
            let mut empty = Self::in_memory()?.connection;
            let bytes = empty.serialize(MAIN_DB).map_err(|error| Error::sqlite(&path, &error))?;
            AtomicWriteFile::open(&path)
                .and_then(|mut file| file.write_all(&bytes).and_then(|()| file.commit()))
                .map_err(|error| Error::writing(&path, &error))?;
        }
        let mut store = Self::open_as_it_is(folder)?.ok_or(Error::Store { path, reason: "it vanished".to_owned() })?;
        store.upgrade()?;
        Ok(store)
    }

    pub(crate) fn in_memory() -> Result<Self> {
        let path = PathBuf::from(":memory:");
        let connection = Connection::open_in_memory()
            .and_then(|mut connection| schema::create(&mut connection).map(|()| connection));
        Ok(Self::new(connection.map_err(|error| Error::sqlite(&path, &error))?, path))
    }

    /// Reads every page, so it costs as much as the store is large.
    pub(crate) fn check(&self) -> Result<()> {
        let finding: String =
            self.run(|connection| connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0)))?;
        if finding == "ok" { Ok(()) } else { Err(self.damaged(finding.lines().last().unwrap_or_default())) }
    }

    /// Differs after any write, and between copies that have been written to.
    pub(crate) fn edition(&self) -> Result<(String, i64)> {
        self.run(|connection| connection.query_row("SELECT * FROM store", [], |row| Ok((row.get(0)?, row.get(1)?))))
    }

    pub(crate) fn is_copy(&self) -> bool {
        self.is_copy
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.path.metadata().map_or(0, |metadata| metadata.len())
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    fn new(connection: Connection, path: PathBuf) -> Self {
        Self { connection, path, is_copy: false, just_saved: RefCell::default() }
    }

    fn upgrade(&mut self) -> Result<()> {
        if self.format()? == schema::FORMAT {
            return Ok(());
        }
        tracing::debug!("upgrading {} to format {}", self.path.display(), schema::FORMAT);
        self.check()?;
        // An upgrade rewrites every report, which need not fit in memory.
        self.set_spilling(true)?;
        schema::upgrade(&mut self.connection).map_err(|error| Error::sqlite(&self.path, &error))?;
        // Earlier formats left forgotten text in the file.
        self.erase_deleted()
    }

    fn upgraded_copy(self) -> Result<Self> {
        let connection = self.run(|original| {
            // With no name, SQLite keeps a database in a temporary file that dies with the process.
            let mut copy = Connection::open("")?;
            copy.pragma_update(
                None,
                "page_size",
                original.pragma_query_value(None, "page_size", |row| row.get::<_, u32>(0))?,
            )?;
            match Backup::new(original, &mut copy)?.step(-1)? {
                StepResult::Done => {}
                _ => {
                    return Err(rusqlite::Error::SqliteFailure(
                        rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_BUSY),
                        None,
                    ));
                }
            }
            Ok(copy)
        })?;
        let mut copy = Self { is_copy: true, ..Self::new(connection, self.path) };
        copy.upgrade().map(|()| copy)
    }

    fn format(&self) -> Result<u32> {
        self.pragma("user_version")
    }

    fn pragma(&self, name: &str) -> Result<u32> {
        self.run(|connection| connection.pragma_query_value(None, name, |row| row.get(0)))
    }

    fn set_spilling(&self, spills: bool) -> Result<()> {
        self.run(|connection| connection.pragma_update(None, "cache_spill", spills))
    }

    fn run<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(&self.connection).map_err(|error| Error::sqlite(&self.path, &error))
    }

    fn transact<T>(&mut self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate);
        let outcome = transaction.and_then(|transaction| {
            let writes_before = transaction.total_changes();
            let value = work(&transaction)?;
            if transaction.total_changes() != writes_before {
                start_edition(&transaction)?;
            }
            transaction.commit().map(|()| value)
        });
        outcome.map_err(|error| Error::sqlite(&self.path, &error))
    }

    fn damaged(&self, reason: &str) -> Error {
        Error::Damaged { path: self.path.clone(), reason: reason.to_owned() }
    }
}

fn start_edition(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch(
        "UPDATE store SET edition = lower(hex(randomblob(16)));
         INSERT OR IGNORE INTO history SELECT change, edition FROM store",
    )
}
