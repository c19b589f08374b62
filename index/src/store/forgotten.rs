//! Removes what the user takes back, and leaves a mark so that no sync brings it again.

use jiff::Timestamp;
use rusqlite::Connection;
use rustc_hash::FxHashSet;

use super::{Store, facts, homes, issues, reports};
use crate::error::Result;
use crate::records::{AddedLog, ItemKey};
use crate::{Gap, GapCause, IssueId, Origin, Report};

impl Store {
    /// Removes all that is known of an issue, and remembers where an import can fetch it again.
    pub(crate) fn forget_issue(&mut self, id: &IssueId) -> Result<()> {
        self.transact(|connection| {
            for id in &homes::with_alias(connection, id)? {
                let reports = issues::own_reports(connection, id)?;
                for table in ["reports", "notes", "facts"] {
                    connection.execute(&format!("DELETE FROM {table} WHERE issue = ?"), [id.as_str()])?;
                }
                for gap in gaps_left_by(id, &reports) {
                    facts::save(connection, &gap.to_fact(Timestamp::now()))?;
                }
                mark(connection, ItemKey::issue(id))?;
            }
            reports::set_alias(connection, id, None)?;
            homes::mark_changed(connection, id)
        })
    }

    /// Returns how many there were.
    pub(crate) fn forget_notes(&mut self, id: &IssueId) -> Result<usize> {
        self.transact(|connection| {
            let keys = facts::notes_on(connection, id)?.iter().map(ItemKey::note).collect();
            forget_rows(connection, id, keys, "DELETE FROM notes WHERE issue = ?")
        })
    }

    /// Returns how many there were.
    pub(crate) fn forget_added_logs(&mut self, id: &IssueId) -> Result<usize> {
        self.transact(|connection| {
            let keys = facts::about(connection, id)?
                .iter()
                .filter(|fact| fact.kind == AddedLog::KIND)
                .map(ItemKey::fact)
                .collect();
            forget_rows(
                connection,
                id,
                keys,
                &format!("DELETE FROM facts WHERE issue = ? AND kind = '{}'", AddedLog::KIND),
            )
        })
    }

    /// Says whether there was one of that name.
    pub(crate) fn forget_source(&mut self, name: &str) -> Result<bool> {
        let was_there = self.remove_source(name)?;
        if was_there {
            self.transact(|connection| mark(connection, ItemKey::source(name)))?;
        }
        Ok(was_there)
    }

    pub(crate) fn forgotten(&self) -> Result<FxHashSet<ItemKey>> {
        self.run(|connection| {
            connection.prepare("SELECT item FROM forgotten")?.query_map([], |row| row.get(0).map(ItemKey))?.collect()
        })
    }

    pub(crate) fn unforget(&mut self, keys: &[ItemKey]) -> Result<()> {
        self.transact(|connection| {
            keys.iter()
                .try_for_each(|key| connection.execute("DELETE FROM forgotten WHERE item = ?", [key.0]).map(drop))
        })
    }

    /// Writes the file anew. SQLite otherwise leaves deleted rows, and old copies of moved ones, in its pages.
    pub(crate) fn erase_deleted(&self) -> Result<()> {
        self.set_spilling(true)?;
        self.run(|connection| connection.execute_batch("VACUUM"))?;
        self.set_spilling(false)
    }
}

pub(super) fn mark(connection: &Connection, key: ItemKey) -> rusqlite::Result<()> {
    connection.execute("INSERT OR IGNORE INTO forgotten VALUES (?)", [key.0]).map(drop)
}

fn forget_rows(connection: &Connection, id: &IssueId, keys: Vec<ItemKey>, deletion: &str) -> rusqlite::Result<usize> {
    if keys.is_empty() {
        return Ok(0);
    }
    keys.iter().try_for_each(|&key| mark(connection, key))?;
    for id in homes::with_alias(connection, id)? {
        connection.execute(deletion, [id.as_str()])?;
    }
    homes::mark_changed(connection, id).map(|()| keys.len())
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
