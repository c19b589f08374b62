//! The store's format, as numbered migrations. A released migration never changes; add another,
//! and a fixture under `tests/fixtures/formats/`.

use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior};

use super::rows::{id_at, json_at, optional_time_at, unpack};
use super::{facts, forgotten, reports, sources};
use crate::Source;
use crate::records::format_2::OldSource;
use crate::records::{ItemKey, format_1};

/// "kbdb"
pub(super) const APPLICATION_ID: u32 = 0x6b62_6462;
pub(super) const FORMAT: u32 = MIGRATIONS.len() as u32;

type Migration = fn(&Connection) -> rusqlite::Result<()>;

const MIGRATIONS: [Migration; 3] = [to_format_1, to_format_2, to_format_3];

pub(super) fn create(connection: &mut Connection) -> rusqlite::Result<()> {
    // Compressed reports are a few kilobytes each, and pack badly into smaller pages.
    connection.pragma_update(None, "page_size", 16384)?;
    connection.pragma_update(None, "application_id", APPLICATION_ID)?;
    upgrade(connection)
}

/// Brings an older store up to date, wholly or not at all.
pub(super) fn upgrade(connection: &mut Connection) -> rusqlite::Result<()> {
    migrate(connection, &MIGRATIONS)
}

fn migrate(connection: &mut Connection, migrations: &[Migration]) -> rusqlite::Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let done: u32 = transaction.pragma_query_value(None, "user_version", |row| row.get(0))?;
    migrations.iter().skip(done as usize).try_for_each(|migration| migration(&transaction))?;
    transaction.pragma_update(None, "user_version", migrations.len() as u32)?;
    transaction.commit()
}

fn to_format_1(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch(
        "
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
",
    )
}

fn to_format_2(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch(
        "
    -- Drawn anew by every transaction.
    ALTER TABLE store RENAME COLUMN identity TO edition;
    -- The edition that made the changes up to `change`. Two copies of a store differ here from
    -- where they parted, although they count their changes alike.
    CREATE TABLE history (change INTEGER PRIMARY KEY, edition TEXT NOT NULL);

    DROP INDEX reports_by_part;
    ALTER TABLE reports RENAME TO format_1_reports;
    -- A row for each version that still says something. `data` is a Report as JSON without its
    -- `learned_at`, compressed with zstd; `digest` is of that JSON.
    CREATE TABLE reports (
        issue TEXT NOT NULL COLLATE NOCASE,
        origin INTEGER NOT NULL,
        part TEXT NOT NULL,
        digest INTEGER NOT NULL,
        learned_at TEXT,
        data BLOB NOT NULL,
        UNIQUE (issue, origin, part, digest)
    );
    CREATE INDEX reports_by_part ON reports (part) WHERE part <> '';

    -- Derived from the reports: `issue` says that it was migrated from the Bugzilla bug `alias`.
    DROP TABLE aliases;
    CREATE TABLE aliases (issue TEXT PRIMARY KEY COLLATE NOCASE, alias TEXT NOT NULL COLLATE NOCASE) WITHOUT ROWID;
    CREATE INDEX aliases_by_alias ON aliases (alias);

    CREATE TABLE facts (
        issue TEXT NOT NULL COLLATE NOCASE,
        kind TEXT NOT NULL,
        key TEXT NOT NULL,
        learned_at TEXT NOT NULL,
        data TEXT NOT NULL,
        UNIQUE (issue, kind, key)
    );
    CREATE INDEX facts_by_kind ON facts (kind);

    DELETE FROM issues;
        ",
    )
}

fn to_format_3(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch(
        "
        -- Never changes. It goes into an export, whose readers can then tell its later editions from other people's.
        ALTER TABLE store ADD identity TEXT NOT NULL DEFAULT '';
        UPDATE store SET identity = lower(hex(randomblob(16)));

        -- The exports that were loaded. One at a URL has no maker: whatever is there is that source's word.
        CREATE TABLE exports (name TEXT PRIMARY KEY, location TEXT NOT NULL, maker TEXT, change INTEGER NOT NULL);
        -- The ItemKey of each thing that the user removed.
        CREATE TABLE forgotten (item INTEGER PRIMARY KEY);

        -- From here on `loaded_from` is the name of the export that a row came with, or empty for the user's own.
        DROP INDEX reports_by_part;
        ALTER TABLE reports RENAME TO format_2_reports;
        CREATE TABLE reports (
            issue TEXT NOT NULL COLLATE NOCASE,
            origin INTEGER NOT NULL,
            part TEXT NOT NULL,
            digest INTEGER NOT NULL,
            learned_at TEXT,
            loaded_from TEXT NOT NULL,
            data BLOB NOT NULL,
            UNIQUE (issue, origin, part, digest, loaded_from)
        );
        CREATE INDEX reports_by_part ON reports (part) WHERE part <> '';
        INSERT INTO reports SELECT issue, origin, part, digest, learned_at, '', data FROM format_2_reports;
        DROP TABLE format_2_reports;

        ALTER TABLE notes RENAME TO format_2_notes;
        CREATE TABLE notes (
            issue TEXT NOT NULL COLLATE NOCASE,
            text TEXT NOT NULL,
            created_at TEXT NOT NULL,
            loaded_from TEXT NOT NULL,
            UNIQUE (issue, text, loaded_from)
        );
        INSERT INTO notes SELECT *, '' FROM format_2_notes;
        DROP TABLE format_2_notes;

        DROP INDEX facts_by_kind;
        ALTER TABLE facts RENAME TO format_2_facts;
        CREATE TABLE facts (
            issue TEXT NOT NULL COLLATE NOCASE,
            kind TEXT NOT NULL,
            key TEXT NOT NULL,
            learned_at TEXT NOT NULL,
            data TEXT NOT NULL,
            loaded_from TEXT NOT NULL,
            UNIQUE (issue, kind, key, loaded_from)
        );
        CREATE INDEX facts_by_kind ON facts (kind);
        INSERT INTO facts SELECT *, '' FROM format_2_facts;
        DROP TABLE format_2_facts;

        -- A SourceKind, as JSON.
        ALTER TABLE sources ADD kind TEXT NOT NULL DEFAULT '';
        ALTER TABLE sources ADD loaded_from TEXT NOT NULL DEFAULT '';
        ",
    )?;
    give_sources_their_kind(connection)?;
    mark_forgotten_issues(connection)?;
    // This needs today's code for saving reports, and so today's tables.
    if connection.table_exists(None, "format_1_reports")? {
        move_format_1_reports(connection)?;
        connection.execute_batch("DROP TABLE format_1_reports")?;
    }
    super::start_edition(connection)
}

fn give_sources_their_kind(connection: &Connection) -> rusqlite::Result<()> {
    let mut statement = connection.prepare("SELECT name, synced_at, cursor, token_variable FROM sources")?;
    let upgraded = statement.query_map([], |row| {
        let old = OldSource { name: row.get(0)?, synced_at: optional_time_at(row, 1)?, cursor: json_at(row, 2)? };
        Ok(Source { token_variable: row.get(3)?, ..old.upgrade() })
    })?;
    upgraded.collect::<rusqlite::Result<Vec<_>>>()?.iter().try_for_each(|source| sources::save(connection, source))
}

/// Format 2 kept a removed issue's row, for the index to learn of it. So it did for a Bugzilla bug that is only shown
/// under another id, which still has its reports.
fn mark_forgotten_issues(connection: &Connection) -> rusqlite::Result<()> {
    let sql = "SELECT id FROM issues WHERE NOT is_present AND id NOT IN (SELECT issue FROM reports) AND id NOT IN (SELECT alias FROM aliases)";
    let ids: Vec<_> = connection.prepare(sql)?.query_map([], |row| id_at(row, 0))?.collect::<rusqlite::Result<_>>()?;
    ids.iter().try_for_each(|id| forgotten::mark(connection, ItemKey::issue(id)))
}

/// A few issues at a time, deleting as it goes, so that neither memory nor the file doubles.
fn move_format_1_reports(connection: &Connection) -> rusqlite::Result<()> {
    let last_import: Option<Option<String>> =
        connection.query_row("SELECT synced_at FROM sources WHERE name = 'files'", [], |row| row.get(0)).optional()?;
    let last_import = last_import.flatten().and_then(|time| time.parse().ok()).unwrap_or(Timestamp::UNIX_EPOCH);
    // A store is never older than its own exports, which date their files the same way.
    let learned_at = last_import.checked_add(SignedDuration::from_nanos(1)).unwrap_or(last_import);

    let mut next_ids = connection.prepare("SELECT DISTINCT issue FROM format_1_reports LIMIT 256")?;
    let mut take_reports = connection.prepare("DELETE FROM format_1_reports WHERE issue = ? RETURNING data")?;
    let mut move_notes = connection.prepare("UPDATE OR REPLACE notes SET issue = ?2 WHERE issue = ?1")?;
    loop {
        let ids: Vec<_> = next_ids.query_map([], |row| id_at(row, 0))?.collect::<rusqlite::Result<_>>()?;
        if ids.is_empty() {
            return Ok(());
        }
        let mut upgraded_reports = Vec::new();
        for id in ids {
            let old = take_reports.query_map([id.as_str()], |row| unpack(row.get_ref(0)?.as_blob()?, None, None))?;
            let upgraded = format_1::upgrade(&id, old.collect::<rusqlite::Result<_>>()?, learned_at);
            move_notes.execute([id.as_str(), upgraded.home.as_str()])?;
            upgraded.gaps.iter().try_for_each(|gap| facts::save(connection, &gap.to_fact(learned_at)).map(drop))?;
            upgraded_reports.extend(upgraded.reports);
        }
        reports::save(connection, reports::pack_all(upgraded_reports)?, &mut reports::JustSaved::default())?;
    }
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
        let first: Migration = |connection| connection.execute_batch("CREATE TABLE t (a); INSERT INTO t VALUES (1)");
        let second: Migration = |connection| connection.execute_batch("ALTER TABLE t ADD b DEFAULT 2");
        migrate(&mut connection, &[first]).unwrap();
        assert!(migrate(&mut connection, &[first, second, |connection| connection.execute_batch("NONSENSE")]).is_err());
        assert_eq!(version(&connection), 1);
        migrate(&mut connection, &[first, second]).unwrap();
        assert_eq!(connection.query_row("SELECT sum(a + b) FROM t", [], |row| row.get::<_, u32>(0)).unwrap(), 3);
        assert_eq!(version(&connection), 2);
    }
}
