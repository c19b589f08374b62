//! Reads issues out of their reports, and logs which issues changed so that the index can follow.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};

use super::homes::{home, with_alias};
use super::rows::{holder_at, id_at, optional_time_at, unpack};
use super::{Store, facts};
use crate::error::Result;
use crate::records::versions;
use crate::{Fact, Issue, IssueId, Note, Report};

/// A moment in one store's history.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Position {
    /// The edition that made this change, by which a diverged copy of the store is told.
    pub(crate) store: String,
    pub(crate) change: i64,
}

/// An issue as stored, to be unpacked on another thread. It has no reports if it was removed.
pub(crate) struct Changed {
    pub(crate) id: IssueId,
    pub(crate) change: i64,
    reports: Vec<Report>,
    packed_reports: Vec<PackedVersion>,
    facts: Vec<Fact>,
    pub(crate) notes: Vec<Note>,
}

struct PackedVersion {
    data: Vec<u8>,
    learned_at: Option<Timestamp>,
    loaded_from: Option<String>,
}

impl Changed {
    pub(crate) fn take_issue(&mut self) -> rusqlite::Result<Option<Issue>> {
        let mut reports = std::mem::take(&mut self.reports);
        reports.extend(unpack_all(&self.packed_reports)?);
        Ok(Issue::merge(self.id.clone(), reports).map(|issue| issue.with_facts(&self.facts)))
    }
}

impl Store {
    /// The latest change.
    pub(crate) fn position(&self) -> Result<Position> {
        self.run(|connection| {
            connection.query_row("SELECT edition, change FROM history ORDER BY change DESC LIMIT 1", [], |row| {
                Ok(Position { store: row.get(0)?, change: row.get(1)? })
            })
        })
    }

    /// `None` if the store has not got so far.
    pub(crate) fn position_at(&self, change: i64) -> Result<Option<Position>> {
        let sql = "SELECT edition FROM history WHERE change >= ? ORDER BY change LIMIT 1";
        self.run(|connection| {
            connection.query_row(sql, [change], |row| Ok(Position { store: row.get(0)?, change })).optional()
        })
    }

    pub(crate) fn is_empty(&self) -> Result<bool> {
        self.run(|connection| {
            connection.query_row("SELECT NOT EXISTS (SELECT 1 FROM issues WHERE is_present)", [], |row| row.get(0))
        })
    }

    /// The next issues changed after `change`, oldest change first, a bounded amount at a time.
    pub(crate) fn changed_after(&self, change: i64) -> Result<Vec<Changed>> {
        const MAX_BYTES: usize = 2 << 20;
        let sql = "SELECT id, change, is_present FROM issues WHERE change > ? ORDER BY change LIMIT 1024";
        self.run(|connection| {
            let mut statement = connection.prepare_cached(sql)?;
            let mut rows = statement.query([change])?;
            let (mut changed, mut bytes) = (Vec::new(), 0);
            while let Some(row) = rows.next()?.filter(|_| bytes < MAX_BYTES) {
                let id = id_at(row, 0)?;
                let (reports, packed_reports) = match row.get(2)? {
                    false => Default::default(),
                    true => match self.take_just_saved(&id)? {
                        Some(reports) => (reports, Vec::new()),
                        None => (Vec::new(), packed_reports(connection, &id)?),
                    },
                };
                bytes += packed_reports.iter().map(|version| version.data.len()).sum::<usize>();
                let (facts, notes) = (facts::about(connection, &id)?, facts::notes_on(connection, &id)?);
                changed.push(Changed { id, change: row.get(1)?, reports, packed_reports, facts, notes });
            }
            Ok(changed)
        })
    }

    /// All of an issue's reports, if the last page held them all.
    fn take_just_saved(&self, id: &IssueId) -> rusqlite::Result<Option<Vec<Report>>> {
        let mut statement =
            self.connection.prepare_cached("SELECT digest, learned_at, loaded_from FROM reports WHERE issue = ?")?;
        let mut reports = Vec::new();
        for id in with_alias(&self.connection, id)? {
            let mut rows = statement.query([id.as_str()])?;
            while let Some(row) = rows.next()? {
                let Some(report) = self.just_saved.borrow_mut().remove(&row.get(0)?) else { return Ok(None) };
                reports.push(Report {
                    learned_at: optional_time_at(row, 1)?,
                    loaded_from: holder_at(row, 2)?,
                    ..report
                });
            }
        }
        Ok(Some(reports))
    }

    /// The issue, as it would be if `further` were saved too.
    pub(crate) fn issue(&self, id: &IssueId, further: Option<Report>) -> Result<Option<Issue>> {
        let (id, mut reports, facts) = self.run(|connection| {
            let id = home(connection, id)?;
            let (reports, facts) = (unpack_all(&packed_reports(connection, &id)?)?, facts::about(connection, &id)?);
            Ok((id, reports, facts))
        })?;
        if let Some(further) = further {
            let is_version = |report: &mut Report| {
                (&report.id, report.origin, &report.part) == (&further.id, further.origin, &further.part)
            };
            let versions = reports.extract_if(.., is_version).collect();
            reports.extend(versions::join(versions, further, Timestamp::now()));
        }
        Ok(Issue::merge(id, reports).map(|issue| issue.with_facts(&facts)))
    }

    pub(crate) fn has_issue(&self, id: &IssueId) -> Result<bool> {
        self.run(|connection| is_present(connection, &home(connection, id)?))
    }

    pub(crate) fn ids_numbered(&self, number: u64) -> Result<Vec<IssueId>> {
        self.run(|connection| {
            let mut statement =
                connection.prepare("SELECT id FROM issues WHERE number = ? AND is_present ORDER BY id")?;
            statement.query_map([number.cast_signed()], |row| id_at(row, 0))?.collect()
        })
    }
}

/// The issue as its reports give it, without its facts.
pub(super) fn read(connection: &Connection, id: &IssueId) -> rusqlite::Result<Option<Issue>> {
    Ok(Issue::merge(id.clone(), unpack_all(&packed_reports(connection, id)?)?))
}

/// The reports that name `id` itself.
pub(super) fn own_reports(connection: &Connection, id: &IssueId) -> rusqlite::Result<Vec<Report>> {
    unpack_all(&own_packed_reports(connection, id)?)
}

pub(super) fn is_present(connection: &Connection, id: &IssueId) -> rusqlite::Result<bool> {
    connection.prepare_cached("SELECT 1 FROM issues WHERE id = ? AND is_present")?.exists([id.as_str()])
}

fn packed_reports(connection: &Connection, id: &IssueId) -> rusqlite::Result<Vec<PackedVersion>> {
    let mut all = Vec::new();
    for id in with_alias(connection, id)? {
        all.extend(own_packed_reports(connection, &id)?);
    }
    Ok(all)
}

fn own_packed_reports(connection: &Connection, id: &IssueId) -> rusqlite::Result<Vec<PackedVersion>> {
    connection
        .prepare_cached("SELECT data, learned_at, loaded_from FROM reports WHERE issue = ?")?
        .query_map([id.as_str()], |row| {
            Ok(PackedVersion {
                data: row.get(0)?,
                learned_at: optional_time_at(row, 1)?,
                loaded_from: holder_at(row, 2)?,
            })
        })?
        .collect()
}

fn unpack_all(versions: &[PackedVersion]) -> rusqlite::Result<Vec<Report>> {
    versions.iter().map(|version| unpack(&version.data, version.learned_at, version.loaded_from.clone())).collect()
}
