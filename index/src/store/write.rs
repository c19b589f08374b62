//! Changes to the store. Each call is one transaction.

use std::cell::RefCell;

use rayon::prelude::*;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use zstd::zstd_safe::CParameter;

use super::Store;
use super::read::{self, unreadable};
use crate::error::{Error, Result};
use crate::{IssueId, Note, Report, Source, links};

/// What a report did to its issue, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Outcome {
    Unchanged,
    Updated,
    New,
}

struct Packed {
    digest: i64,
    data: Vec<u8>,
}

impl Store {
    /// Stores a page of reports together with the cursor that follows it.
    pub(crate) fn save(
        &mut self,
        mut reports: Vec<Report>,
        source: Option<&Source>,
    ) -> Result<Vec<(IssueId, Outcome)>> {
        reports.iter_mut().for_each(Report::drop_echoes);
        let packed: Vec<_> = reports.par_iter().map(pack).collect();
        self.transact(|connection| {
            let outcomes = reports
                .into_iter()
                .zip(packed)
                .map(|(report, packed)| save_report(connection, report, packed?))
                .collect();
            if let Some(source) = source {
                let synced_at = source.synced_at.map(|time| time.to_string());
                let values = params![source.name, synced_at, source.cursor.to_string(), source.token_variable];
                connection.execute("INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?)", values)?;
            }
            outcomes
        })
    }

    pub(crate) fn add_note(&mut self, note: &Note) -> Result<()> {
        self.transact(|connection| {
            let values =
                params![read::resolve(connection, &note.issue)?.to_string(), note.text, note.created_at.to_string()];
            connection.execute("INSERT OR IGNORE INTO notes VALUES (?, ?, ?)", values).map(drop)
        })
    }

    pub(crate) fn remove_notes(&mut self, id: &IssueId) -> Result<usize> {
        self.transact(|connection| connection.execute("DELETE FROM notes WHERE issue = ?", [id.as_str()]))
    }

    pub(crate) fn remove_issue(&mut self, id: &IssueId) -> Result<()> {
        self.transact(|connection| {
            for table in ["reports", "notes", "aliases"] {
                connection.execute(&format!("DELETE FROM {table} WHERE issue = ?"), [id.as_str()])?;
            }
            mark_changed(connection, id, false)
        })
    }

    pub(crate) fn remove_source(&mut self, name: &str) -> Result<bool> {
        self.transact(|connection| Ok(connection.execute("DELETE FROM sources WHERE name = ?", [name])? > 0))
    }

    fn transact<T>(&mut self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate);
        transaction
            .and_then(|transaction| {
                let value = work(&transaction)?;
                transaction.commit().map(|()| value)
            })
            .map_err(|error| Error::sqlite(&self.path, &error))
    }
}

fn save_report(connection: &Connection, report: Report, mut packed: Packed) -> rusqlite::Result<(IssueId, Outcome)> {
    let id = read::resolve(connection, &report.id)?;
    let (origin, part) = (report.origin as u8, report.part.clone());
    let earlier: Option<(i64, Vec<u8>)> = connection
        .prepare_cached("SELECT digest, data FROM reports WHERE issue = ? AND origin = ? AND part = ?")?
        .query_row(params![id.as_str(), origin, part], |row| Ok((row.get(0)?, row.get(1)?)))
        .optional()?;
    if earlier.as_ref().is_some_and(|(digest, _)| *digest == packed.digest) {
        return Ok((id, Outcome::Unchanged));
    }
    let before = read::issue(connection, &id)?;
    let alias = report.body.as_deref().and_then(|body| links::migrated_from(&id, body));
    if let Some((_, data)) = earlier {
        let earlier = read::unpack(&data)?;
        if report.updated_at.is_some() && report.updated_at < earlier.updated_at {
            return Ok((id, Outcome::Unchanged));
        }
        packed.data = pack(&report.or(earlier))?.data;
    }
    connection.prepare_cached("INSERT OR REPLACE INTO reports VALUES (?, ?, ?, ?, ?)")?.execute(params![
        id.as_str(),
        origin,
        part,
        packed.digest,
        packed.data
    ])?;
    let has_absorbed = match alias {
        Some(alias) => absorb(connection, &id, &alias)?,
        None => false,
    };
    let outcome = match before {
        None if has_absorbed => Outcome::Updated,
        None => Outcome::New,
        Some(_) if !has_absorbed && before == read::issue(connection, &id)? => return Ok((id, Outcome::Unchanged)),
        Some(_) => Outcome::Updated,
    };
    mark_changed(connection, &id, true)?;
    Ok((id, outcome))
}

/// Joins a Bugzilla bug to its GitHub issue, and says whether the bug had a record of its own.
fn absorb(connection: &Connection, id: &IssueId, alias: &IssueId) -> rusqlite::Result<bool> {
    let both = [alias.as_str(), id.as_str()];
    if connection.prepare_cached("INSERT OR IGNORE INTO aliases VALUES (?1, ?2)")?.execute(both)? == 0 {
        return Ok(false);
    }
    connection.prepare_cached("UPDATE OR REPLACE notes SET issue = ?2 WHERE issue = ?1")?.execute(both)?;
    let moved = connection.prepare_cached("UPDATE OR IGNORE reports SET issue = ?2 WHERE issue = ?1")?.execute(both)?
        + connection.prepare_cached("DELETE FROM reports WHERE issue = ?")?.execute([alias.as_str()])?;
    if moved > 0 {
        mark_changed(connection, alias, false)?;
    }
    Ok(moved > 0)
}

fn mark_changed(connection: &Connection, id: &IssueId, is_present: bool) -> rusqlite::Result<()> {
    connection.prepare_cached("UPDATE store SET change = change + 1")?.execute([])?;
    let sql = "INSERT OR REPLACE INTO issues VALUES (?, ?, (SELECT change FROM store), ?)";
    connection
        .prepare_cached(sql)?
        .execute(params![id.as_str(), id.number().map(u64::cast_signed), is_present])
        .map(drop)
}

fn pack(report: &Report) -> rusqlite::Result<Packed> {
    thread_local! {
        static CONTEXT: RefCell<zstd::bulk::Compressor<'static>> = RefCell::default();
    }
    let json = serde_json::to_vec(report).map_err(unreadable)?;
    let data = CONTEXT.with_borrow_mut(|context| {
        context.set_parameter(CParameter::ChecksumFlag(true))?;
        // No entropy coding: the store is a little larger, and importing is quicker.
        context.set_parameter(CParameter::CompressionLevel(-1))?;
        context.compress(&json)
    });
    Ok(Packed { digest: xxhash_rust::xxh3::xxh3_64(&json).cast_signed(), data: data.map_err(unreadable)? })
}
