//! Stores and removes reports.
//!
//! An issue is read at most twice for a whole page of reports, so a long thread of mails costs
//! linear time.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rayon::prelude::*;
use rusqlite::{Connection, params};
use rustc_hash::FxHashMap;

use super::rows::{Packed, optional_time_at, pack, unpack};
use super::{Store, facts, issues};
use crate::error::{Error, Result};
use crate::records::{links, versions};
use crate::{Gap, GapCause, Issue, IssueId, Origin, Report, Source};

/// What a page of reports did to an issue, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Outcome {
    Unchanged,
    Updated,
    New,
}

/// Reports that were written, by digest.
pub(super) type Saved = FxHashMap<i64, Report>;

pub(super) struct Incoming {
    report: Report,
    packed: Packed,
}

impl Store {
    /// Stores a page of reports together with the cursor that follows it.
    pub(crate) fn save(&mut self, reports: Vec<Report>, source: Option<&Source>) -> Result<Vec<(IssueId, Outcome)>> {
        let incoming = pack_all(reports);
        let mut saved = Saved::default();
        let outcomes = self.transact(|connection| {
            source.map_or(Ok(()), |source| facts::save_source(connection, source))?;
            save(connection, incoming?, &mut saved)
        });
        self.just_saved.replace(saved);
        outcomes
    }

    /// Removes all that is known of an issue, and remembers where it can be fetched again.
    pub(crate) fn remove_issue(&mut self, id: &IssueId) -> Result<()> {
        self.transact(|connection| {
            let ids = issues::with_alias(connection, id)?;
            for id in &ids {
                let reports = issues::own_reports(connection, id)?;
                for table in ["reports", "notes", "facts"] {
                    connection.execute(&format!("DELETE FROM {table} WHERE issue = ?"), [id.as_str()])?;
                }
                for gap in gaps_left_by(id, &reports) {
                    facts::save(connection, &gap.to_fact(Timestamp::now()))?;
                }
            }
            set_alias(connection, id, None)?;
            issues::mark_changed(connection, id)
        })
    }

    pub(crate) fn has_part(&self, part: &str) -> Result<bool> {
        self.run(|connection| {
            connection.prepare_cached("SELECT 1 FROM reports WHERE part = ? AND part <> ''")?.exists([part])
        })
    }

    /// Gives `take` each report, in an order that does not depend on the store's history.
    pub(crate) fn each_report(&self, mut take: impl FnMut(Report) -> Result<()>) -> Result<()> {
        let sql = "SELECT data, learned_at FROM reports ORDER BY issue, origin, part, digest";
        let mut statement = self.connection.prepare(sql).map_err(|error| Error::sqlite(&self.path, &error))?;
        let rows =
            self.run(|_| statement.query_map([], |row| unpack(row.get_ref(0)?.as_blob()?, optional_time_at(row, 1)?)))?;
        for report in rows {
            take(self.run(|_| report)?)?;
        }
        Ok(())
    }
}

pub(super) fn pack_all(reports: Vec<Report>) -> rusqlite::Result<Vec<Incoming>> {
    let pack_one = |mut report: Report| {
        report.drop_echoes();
        Ok(Incoming { packed: pack(&mut report)?, report })
    };
    reports.into_par_iter().map(pack_one).collect()
}

pub(super) fn save(
    connection: &Connection,
    page: Vec<Incoming>,
    saved: &mut Saved,
) -> rusqlite::Result<Vec<(IssueId, Outcome)>> {
    let mut by_issue: BTreeMap<IssueId, Vec<Incoming>> = BTreeMap::new();
    for incoming in page {
        by_issue.entry(incoming.report.id.clone()).or_default().push(incoming);
    }
    let now = Timestamp::now();
    by_issue.into_iter().map(|(id, reports)| save_issue(connection, &id, reports, now, saved)).collect()
}

fn save_issue(
    connection: &Connection,
    id: &IssueId,
    mut reports: Vec<Incoming>,
    now: Timestamp,
    saved: &mut Saved,
) -> rusqlite::Result<(IssueId, Outcome)> {
    let home = issues::home(connection, id)?;
    let was_present = issues::is_present(connection, &home)?;
    if was_present && are_all_stored(connection, &reports)? {
        return Ok((home, Outcome::Unchanged));
    }
    let before = if was_present { issues::read(connection, &home)? } else { None };
    let stated_alias = |body: Option<&str>| links::migrated_from(id, body?);
    let may_have_alias = issues::claimed_alias(connection, id)?.is_some()
        || reports.iter().any(|incoming| stated_alias(incoming.report.body.as_deref()).is_some());
    reports.drain(..).try_for_each(|incoming| save_version(connection, incoming, now, saved))?;

    let mut has_absorbed = false;
    if may_have_alias {
        let alone = Issue::merge(id.clone(), issues::own_reports(connection, id)?);
        let alias = stated_alias(alone.as_ref().map(|issue| issue.body.as_str()));
        has_absorbed = alias.as_ref().map_or(Ok(false), |alias| issues::is_present(connection, alias))?;
        set_alias(connection, id, alias.as_ref())?;
    }
    let outcome = match before {
        None if !has_absorbed => Outcome::New,
        Some(_) if before == issues::read(connection, &home)? => return Ok((home, Outcome::Unchanged)),
        _ => Outcome::Updated,
    };
    issues::mark_changed(connection, &home)?;
    Ok((home, outcome))
}

/// Whether each is the one version of its report, as when a file is imported twice.
fn are_all_stored(connection: &Connection, reports: &[Incoming]) -> rusqlite::Result<bool> {
    let mut statement = connection
        .prepare_cached("SELECT digest, learned_at FROM reports WHERE issue = ? AND origin = ? AND part = ?")?;
    for Incoming { report, packed } in reports {
        let rows = statement.query_map(params![report.id.as_str(), report.origin as u8, report.part], |row| {
            Ok(row.get::<_, i64>(0)? == packed.digest && optional_time_at(row, 1)? >= report.learned_at)
        })?;
        if rows.collect::<rusqlite::Result<Vec<bool>>>()? != [true] {
            return Ok(false);
        }
    }
    Ok(true)
}

fn save_version(
    connection: &Connection,
    incoming: Incoming,
    now: Timestamp,
    saved: &mut Saved,
) -> rusqlite::Result<()> {
    let Incoming { report, packed } = incoming;
    let sql = "DELETE FROM reports WHERE issue = ? AND origin = ? AND part = ? RETURNING data, learned_at";
    let stored: Vec<Report> = connection
        .prepare_cached(sql)?
        .query_map(params![report.id.as_str(), report.origin as u8, report.part], |row| {
            unpack(row.get_ref(0)?.as_blob()?, optional_time_at(row, 1)?)
        })?
        .collect::<rusqlite::Result<_>>()?;
    // Nearly always it is the first version, which is already packed.
    let mut already_packed = stored.is_empty().then_some(packed);
    for mut version in versions::join(stored, report, now) {
        let Packed { digest, data } = already_packed.take().map_or_else(|| pack(&mut version), Ok)?;
        let learned_at = version.learned_at.map(|time| time.to_string());
        let values = params![version.id.as_str(), version.origin as u8, version.part, digest, learned_at, data];
        connection.prepare_cached("INSERT INTO reports VALUES (?, ?, ?, ?, ?, ?)")?.execute(values)?;
        saved.insert(digest, version);
    }
    Ok(())
}

/// Records which Bugzilla bug `id` claims, and marks whatever that shows or hides.
fn set_alias(connection: &Connection, id: &IssueId, alias: Option<&IssueId>) -> rusqlite::Result<()> {
    let earlier = issues::claimed_alias(connection, id)?;
    if earlier.as_ref() == alias {
        return Ok(());
    }
    let homes =
        || earlier.iter().chain(alias).map(|bug| issues::home(connection, bug)).collect::<rusqlite::Result<Vec<_>>>();
    let homes_before = homes()?;
    match alias {
        Some(alias) => connection
            .prepare_cached("INSERT OR REPLACE INTO aliases VALUES (?, ?)")?
            .execute([id.as_str(), alias.as_str()]),
        None => connection.execute("DELETE FROM aliases WHERE issue = ?", [id.as_str()]),
    }?;
    homes_before
        .iter()
        .chain(&homes()?)
        .filter(|home| *home != id)
        .try_for_each(|home| issues::mark_changed(connection, home))
}

/// Only these two importers keep a cursor that would pass a removed issue by.
fn gaps_left_by(id: &IssueId, reports: &[Report]) -> impl Iterator<Item = Gap> {
    [Origin::Github, Origin::Mail].into_iter().filter_map(move |origin| {
        let mut removed = reports.iter().filter(|report| report.origin == origin).peekable();
        removed.peek()?;
        let dates = removed.filter_map(|report| report.updated_at).collect();
        Some(Gap { issue: id.clone(), origin, dates, cause: GapCause::Forgotten })
    })
}
