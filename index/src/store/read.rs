//! Queries on the store.

use rusqlite::types::Type;
use rusqlite::{Connection, OptionalExtension, Row};
use serde::{Deserialize, Serialize};

use super::Store;
use crate::error::Result;
use crate::{Issue, IssueId, Note, Report, Source};

/// A moment in one store's history.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Position {
    pub(crate) store: String,
    pub(crate) change: i64,
}

/// An issue as stored, to be unpacked on another thread. It has no reports if it was removed.
pub(crate) struct Changed {
    pub(crate) id: IssueId,
    pub(crate) change: i64,
    reports: Vec<Vec<u8>>,
}

impl Changed {
    pub(crate) fn unpack(&self) -> rusqlite::Result<Option<Issue>> {
        let reports = self.reports.iter().map(|data| unpack(data)).collect::<rusqlite::Result<_>>()?;
        Ok(Issue::merge(self.id.clone(), reports))
    }
}

impl Store {
    pub(crate) fn position(&self) -> Result<Position> {
        self.run(|connection| {
            connection.query_row("SELECT identity, change FROM store", [], |row| {
                Ok(Position { store: row.get(0)?, change: row.get(1)? })
            })
        })
    }

    pub(crate) fn is_empty(&self) -> Result<bool> {
        self.run(|connection| {
            connection.query_row("SELECT NOT EXISTS (SELECT 1 FROM issues WHERE is_present)", [], |row| row.get(0))
        })
    }

    /// The next issues changed after `change`, oldest change first, a bounded amount at a time.
    pub(crate) fn changed_after(&self, change: i64) -> Result<Vec<Changed>> {
        const MOST_BYTES: usize = 2 << 20;
        self.run(|connection| {
            let mut statement = connection
                .prepare_cached("SELECT id, change FROM issues WHERE change > ? ORDER BY change LIMIT 1024")?;
            let mut rows = statement.query([change])?;
            let (mut changed, mut bytes) = (Vec::new(), 0);
            while let Some(row) = rows.next()?.filter(|_| bytes < MOST_BYTES) {
                let id = id_at(row, 0)?;
                let reports = packed_reports(connection, &id)?;
                bytes += reports.iter().map(Vec::len).sum::<usize>();
                changed.push(Changed { id, change: row.get(1)?, reports });
            }
            Ok(changed)
        })
    }

    pub(crate) fn issue(&self, id: &IssueId) -> Result<Option<Issue>> {
        self.run(|connection| issue(connection, &resolve(connection, id)?))
    }

    pub(crate) fn ids_numbered(&self, number: u64) -> Result<Vec<IssueId>> {
        self.run(|connection| {
            let mut statement =
                connection.prepare("SELECT id FROM issues WHERE number = ? AND is_present ORDER BY id")?;
            statement.query_map([number.cast_signed()], |row| id_at(row, 0))?.collect()
        })
    }

    pub(crate) fn has_part(&self, part: &str) -> Result<bool> {
        self.run(|connection| {
            connection.prepare_cached("SELECT 1 FROM reports WHERE part = ? AND part <> ''")?.exists([part])
        })
    }

    /// The notes on one issue, or on all.
    pub(crate) fn notes(&self, id: Option<&IssueId>) -> Result<Vec<Note>> {
        let sql = match id {
            Some(_) => "SELECT issue, text, created_at FROM notes WHERE issue = ?1 ORDER BY created_at, text",
            None => "SELECT issue, text, created_at FROM notes WHERE ?1 IS NULL ORDER BY issue, created_at, text",
        };
        self.run(|connection| {
            let note = |row: &Row<'_>| {
                Ok(Note {
                    issue: id_at(row, 0)?,
                    text: row.get(1)?,
                    created_at: row.get::<_, String>(2)?.parse().map_err(unreadable)?,
                })
            };
            connection.prepare_cached(sql)?.query_map([id.map(IssueId::as_str)], note)?.collect()
        })
    }

    pub(crate) fn sources(&self) -> Result<Vec<Source>> {
        self.run(|connection| {
            let source = |row: &Row<'_>| {
                Ok(Source {
                    name: row.get(0)?,
                    synced_at: row
                        .get::<_, Option<String>>(1)?
                        .map(|time| time.parse())
                        .transpose()
                        .map_err(unreadable)?,
                    cursor: serde_json::from_str(&row.get::<_, String>(2)?).map_err(unreadable)?,
                    token_variable: row.get(3)?,
                })
            };
            connection
                .prepare("SELECT name, synced_at, cursor, token_variable FROM sources ORDER BY name")?
                .query_map([], source)?
                .collect()
        })
    }

    /// Gives `take` each report's JSON, in an order that does not depend on the store's history.
    pub(crate) fn each_report(&self, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut statement = self
            .connection
            .prepare("SELECT data FROM reports ORDER BY issue, origin, part")
            .map_err(|error| crate::Error::sqlite(&self.path, &error))?;
        let rows = self.run(|_| statement.query_map([], |row| decompress(row.get_ref(0)?.as_blob()?)))?;
        for json in rows {
            take(&self.run(|_| json)?)?;
        }
        Ok(())
    }
}

/// The id under which `id` is kept: a Bugzilla bug's is its GitHub issue's, once that is known.
pub(super) fn resolve(connection: &Connection, id: &IssueId) -> rusqlite::Result<IssueId> {
    let sql = "SELECT issue FROM aliases WHERE alias = ?1 UNION ALL SELECT id FROM issues WHERE id = ?1";
    Ok(connection
        .prepare_cached(sql)?
        .query_row([id.as_str()], |row| id_at(row, 0))
        .optional()?
        .unwrap_or_else(|| id.clone()))
}

pub(super) fn issue(connection: &Connection, id: &IssueId) -> rusqlite::Result<Option<Issue>> {
    Changed { id: id.clone(), change: 0, reports: packed_reports(connection, id)? }.unpack()
}

fn packed_reports(connection: &Connection, id: &IssueId) -> rusqlite::Result<Vec<Vec<u8>>> {
    connection
        .prepare_cached("SELECT data FROM reports WHERE issue = ?")?
        .query_map([id.as_str()], |row| row.get(0))?
        .collect()
}

pub(super) fn unpack(data: &[u8]) -> rusqlite::Result<Report> {
    serde_json::from_slice(&decompress(data)?).map_err(unreadable)
}

fn decompress(data: &[u8]) -> rusqlite::Result<Vec<u8>> {
    thread_local! {
        static CONTEXT: std::cell::RefCell<zstd::bulk::Decompressor<'static>> = std::cell::RefCell::default();
    }
    const LARGEST_REPORT: u64 = 1 << 30;
    let size = zstd::zstd_safe::get_frame_content_size(data)
        .ok()
        .flatten()
        .filter(|&size| size <= LARGEST_REPORT)
        .unwrap_or(0);
    CONTEXT.with_borrow_mut(|context| context.decompress(data, size as usize)).map_err(unreadable)
}

fn id_at(row: &Row<'_>, column: usize) -> rusqlite::Result<IssueId> {
    IssueId::try_from(row.get::<_, String>(column)?).map_err(unreadable)
}

pub(super) fn unreadable(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(0, Type::Blob, error.into())
}
