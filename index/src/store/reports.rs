//! Stores reports.
//!
//! An issue is read at most twice for a whole page of reports, so a long thread of mails costs
//! linear time.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rayon::prelude::*;
use rusqlite::{Connection, params};
use rustc_hash::FxHashMap;

use super::rows::{Packed, holder, optional_time_at, pack, report_at};
use super::{Store, homes, issues, sources};
use crate::error::{Error, Result};
use crate::records::{links, versions};
use crate::{Issue, IssueId, Report, Source};

/// What a page of reports did to an issue, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Saved {
    Unchanged,
    Updated,
    New,
}

/// Reports that were written, by digest.
pub(super) type JustSaved = FxHashMap<i64, Report>;

pub(super) struct Incoming {
    report: Report,
    packed: Packed,
}

impl Store {
    /// Stores a page of reports together with the cursor that follows it.
    pub(crate) fn save(&mut self, reports: Vec<Report>, source: Option<&Source>) -> Result<Vec<(IssueId, Saved)>> {
        let incoming = pack_all(reports);
        let mut saved = JustSaved::default();
        let outcomes = self.transact(|connection| {
            source.map_or(Ok(()), |source| sources::save(connection, source))?;
            save(connection, incoming?, &mut saved)
        });
        self.just_saved.replace(saved);
        outcomes
    }

    pub(crate) fn has_part(&self, part: &str) -> Result<bool> {
        self.run(|connection| {
            connection.prepare_cached("SELECT 1 FROM reports WHERE part = ? AND part <> ''")?.exists([part])
        })
    }

    /// Gives `take` each report once, as the user's if they have it, in an order that does not depend on the store's history.
    pub(crate) fn each_report(&self, mut take: impl FnMut(Report) -> Result<()>) -> Result<()> {
        let sql = "SELECT data, learned_at, min(loaded_from) FROM reports GROUP BY issue, origin, part, digest ORDER BY issue, origin, part, digest";
        let mut statement = self.connection.prepare(sql).map_err(|error| Error::sqlite(&self.path, &error))?;
        let rows = self.run(|_| statement.query_map([], report_at))?;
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
    saved: &mut JustSaved,
) -> rusqlite::Result<Vec<(IssueId, Saved)>> {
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
    saved: &mut JustSaved,
) -> rusqlite::Result<(IssueId, Saved)> {
    let home = homes::home(connection, id)?;
    let was_present = issues::is_present(connection, &home)?;
    if was_present && are_all_stored(connection, &reports)? {
        return Ok((home, Saved::Unchanged));
    }
    let before = if was_present { issues::read(connection, &home)? } else { None };
    let stated_alias = |body: Option<&str>| links::migrated_from(id, body?);
    let may_have_alias = homes::claimed_alias(connection, id)?.is_some()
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
        None if !has_absorbed => Saved::New,
        Some(_) if before == issues::read(connection, &home)? => return Ok((home, Saved::Unchanged)),
        _ => Saved::Updated,
    };
    homes::mark_changed(connection, &home)?;
    Ok((home, outcome))
}

/// Whether each is the one version of its report, as when a file is imported twice.
fn are_all_stored(connection: &Connection, reports: &[Incoming]) -> rusqlite::Result<bool> {
    let mut statement = connection.prepare_cached(
        "SELECT digest, learned_at FROM reports WHERE issue = ? AND origin = ? AND part = ? AND loaded_from = ?",
    )?;
    for Incoming { report, packed } in reports {
        let rows = statement.query_map(
            params![report.id.as_str(), report.origin as u8, report.part, holder(&report.loaded_from)],
            |row| Ok(row.get::<_, i64>(0)? == packed.digest && optional_time_at(row, 1)? >= report.learned_at),
        )?;
        let is_stored = match rows.collect::<rusqlite::Result<Vec<bool>>>()?[..] {
            [] => is_in_earlier_file(connection, report, packed)?,
            [is_same] => is_same,
            _ => false,
        };
        if !is_stored {
            return Ok(false);
        }
    }
    Ok(true)
}

/// One store's exports may come under a new name each day, and would each be kept whole.
fn is_in_earlier_file(connection: &Connection, report: &Report, packed: &Packed) -> rusqlite::Result<bool> {
    let Some(export) = &report.loaded_from else { return Ok(false) };
    let sql = "SELECT 1 FROM reports JOIN exports ON name = loaded_from
        WHERE issue = ? AND digest = ? AND learned_at IS ? AND maker = (SELECT maker FROM exports WHERE name = ?)";
    let learned_at = report.learned_at.map(|time| time.to_string());
    connection.prepare_cached(sql)?.exists(params![report.id.as_str(), packed.digest, learned_at, export])
}

fn save_version(
    connection: &Connection,
    incoming: Incoming,
    now: Timestamp,
    saved: &mut JustSaved,
) -> rusqlite::Result<()> {
    let Incoming { report, packed } = incoming;
    let sql = "DELETE FROM reports WHERE issue = ? AND origin = ? AND part = ? AND loaded_from = ? RETURNING data, learned_at, loaded_from";
    let stored: Vec<Report> = connection
        .prepare_cached(sql)?
        .query_map(
            params![report.id.as_str(), report.origin as u8, report.part, holder(&report.loaded_from)],
            report_at,
        )?
        .collect::<rusqlite::Result<_>>()?;
    // Nearly always it is the first version, which is already packed.
    let mut already_packed = stored.is_empty().then_some(packed);
    for mut version in versions::join(stored, report, now) {
        let Packed { digest, data } = already_packed.take().map_or_else(|| pack(&mut version), Ok)?;
        let learned_at = version.learned_at.map(|time| time.to_string());
        let values = params![
            version.id.as_str(),
            version.origin as u8,
            version.part,
            digest,
            learned_at,
            holder(&version.loaded_from),
            data
        ];
        connection.prepare_cached("INSERT INTO reports VALUES (?, ?, ?, ?, ?, ?, ?)")?.execute(values)?;
        saved.insert(digest, version);
    }
    Ok(())
}

/// Records which Bugzilla bug `id` claims, and marks whatever that shows or hides.
pub(super) fn set_alias(connection: &Connection, id: &IssueId, alias: Option<&IssueId>) -> rusqlite::Result<()> {
    let earlier = homes::claimed_alias(connection, id)?;
    if earlier.as_ref() == alias {
        return Ok(());
    }
    let homes =
        || earlier.iter().chain(alias).map(|bug| homes::home(connection, bug)).collect::<rusqlite::Result<Vec<_>>>();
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
        .try_for_each(|home| homes::mark_changed(connection, home))
}
