//! The store's format, as numbered migrations. A released migration never changes; add another,
//! and a fixture under `tests/fixtures/formats/`.

use rusqlite::{Connection, TransactionBehavior};

use super::Store;
use crate::error::{Error, Result};

/// "kbdb"
const APPLICATION_ID: u32 = 0x6b62_6462;

const MIGRATIONS: [&str; 1] = ["
    CREATE TABLE store (identity TEXT NOT NULL, change INTEGER NOT NULL);
    INSERT INTO store VALUES (lower(hex(randomblob(16))), 0);

    -- A removed issue stays, not present, so that the index learns of its removal.
    CREATE TABLE issues (
        id TEXT PRIMARY KEY COLLATE NOCASE,
        number INTEGER,
        change INTEGER NOT NULL UNIQUE,
        is_present INTEGER NOT NULL
    ) WITHOUT ROWID;
    CREATE INDEX issues_by_number ON issues (number);

    -- `data` is a Report as JSON, compressed with zstd; `digest` is of the JSON last imported.
    CREATE TABLE reports (
        issue TEXT NOT NULL COLLATE NOCASE,
        origin INTEGER NOT NULL,
        part TEXT NOT NULL,
        digest INTEGER NOT NULL,
        data BLOB NOT NULL,
        UNIQUE (issue, origin, part)
    );
    CREATE INDEX reports_by_part ON reports (part) WHERE part <> '';

    CREATE TABLE aliases (alias TEXT PRIMARY KEY COLLATE NOCASE, issue TEXT NOT NULL COLLATE NOCASE) WITHOUT ROWID;
    CREATE TABLE notes (issue TEXT NOT NULL COLLATE NOCASE, text TEXT NOT NULL, created_at TEXT NOT NULL, UNIQUE (issue, text));
    CREATE TABLE sources (name TEXT PRIMARY KEY COLLATE NOCASE, synced_at TEXT, cursor TEXT NOT NULL, token_variable TEXT);
"];

pub(super) fn create(connection: &mut Connection) -> rusqlite::Result<()> {
    // Compressed reports are a few kilobytes each, and pack badly into smaller pages.
    connection.pragma_update(None, "page_size", 16384)?;
    connection.pragma_update(None, "application_id", APPLICATION_ID)?;
    migrate(connection, &MIGRATIONS)
}

/// Refuses what is not a store of a known format, and brings an older one up to date.
pub(super) fn upgrade(store: &mut Store) -> Result<()> {
    let pragma = |name| store.run(|connection| connection.pragma_query_value(None, name, |row| row.get::<_, u32>(0)));
    if pragma("application_id")? != APPLICATION_ID {
        return Err(store.damaged("it is not a kb store"));
    }
    let (found, supported) = (pragma("user_version")?, MIGRATIONS.len() as u32);
    if found > supported {
        return Err(Error::NewerStore { path: store.path.clone(), found, supported });
    }
    if found < supported {
        migrate(&mut store.connection, &MIGRATIONS).map_err(|error| Error::sqlite(&store.path, &error))?;
    }
    Ok(())
}

fn migrate(connection: &mut Connection, migrations: &[&str]) -> rusqlite::Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let done: u32 = transaction.pragma_query_value(None, "user_version", |row| row.get(0))?;
    for migration in migrations.iter().skip(done as usize) {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "user_version", migrations.len() as u32)?;
    transaction.commit()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn migrations_apply_once_and_a_failed_one_changes_nothing() {
        let mut connection = Connection::open_in_memory().unwrap();
        let version = |connection: &Connection| {
            connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0)).unwrap()
        };
        let (first, second) = ("CREATE TABLE t (a); INSERT INTO t VALUES (1)", "ALTER TABLE t ADD b DEFAULT 2");
        migrate(&mut connection, &[first]).unwrap();
        assert!(migrate(&mut connection, &[first, second, "NONSENSE"]).is_err());
        assert_eq!(version(&connection), 1);
        migrate(&mut connection, &[first, second]).unwrap();
        assert_eq!(connection.query_row("SELECT sum(a + b) FROM t", [], |row| row.get::<_, u32>(0)).unwrap(), 3);
        assert_eq!(version(&connection), 2);
    }
}
