//! Remembers which exports were loaded, and removes what a later edition of one no longer has.

use rusqlite::{Connection, OptionalExtension, params};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::rows::id_at;
use super::{Store, facts, homes, issues, reports};
use crate::error::Result;
use crate::records::ItemKey;
use crate::{Issue, IssueId};

/// Who wrote an export, and when in that store's life. Two people's files often have the same name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Maker {
    /// The store's random identity, and whether the export is of its crashes alone.
    pub(crate) id: String,
    pub(crate) change: i64,
}

impl Store {
    pub(crate) fn identity(&self) -> Result<String> {
        self.run(|connection| connection.query_row("SELECT identity FROM store", [], |row| row.get(0)))
    }

    /// The name under which an export's rows are kept: `name`, unless another export has that. Also says whether this
    /// edition is no older than any that was loaded under it.
    pub(crate) fn register_export(
        &mut self,
        name: &str,
        location: &str,
        maker: Option<&Maker>,
    ) -> Result<(String, bool)> {
        let (maker, change) = maker.map_or((None, 0), |maker| (Some(&maker.id), maker.change));
        self.transact(|connection| {
            let sql = "SELECT name, change FROM exports WHERE location = ? AND maker IS ?";
            let earlier: Option<(String, i64)> =
                connection.query_row(sql, params![location, maker], |row| Ok((row.get(0)?, row.get(1)?))).optional()?;
            let (name, latest_change) =
                earlier.map_or_else(|| free_name(connection, name).map(|name| (name, change)), Ok)?;
            connection.execute(
                "INSERT OR REPLACE INTO exports VALUES (?, ?, ?, ?)",
                params![name, location, maker, change.max(latest_change)],
            )?;
            Ok((name, change >= latest_change))
        })
    }

    /// Removes the rows of `export` that are not in `kept`. Returns how many, not counting sources.
    pub(crate) fn withdraw(&mut self, export: &str, kept: &FxHashSet<ItemKey>) -> Result<u64> {
        let sources = self.sources()?.into_iter().filter(|source| source.loaded_from.as_deref() == Some(export));
        for source in sources.filter(|source| !kept.contains(&ItemKey::source(&source.name))) {
            self.remove_source(&source.name)?;
        }
        self.transact(|connection| {
            let mut withdrawn = withdraw_reports(connection, export, kept)?;
            for note in
                facts::notes_from(connection, export)?.iter().filter(|note| !kept.contains(&ItemKey::note(note)))
            {
                let sql = "DELETE FROM notes WHERE issue = ? AND text = ? AND loaded_from = ?";
                connection.execute(sql, [note.issue.as_str(), &note.text, export])?;
                withdrawn.push(note.issue.clone());
            }
            for fact in
                facts::facts_from(connection, export)?.iter().filter(|fact| !kept.contains(&ItemKey::fact(fact)))
            {
                let sql = "DELETE FROM facts WHERE issue = ? AND kind = ? AND key = ? AND loaded_from = ?";
                connection.execute(sql, [fact.issue.as_str(), &fact.kind, &fact.key, export])?;
                withdrawn.push(fact.issue.clone());
            }
            withdrawn.iter().try_for_each(|id| homes::mark_changed(connection, &homes::home(connection, id)?))?;
            Ok(withdrawn.len() as u64)
        })
    }
}

fn withdraw_reports(
    connection: &Connection,
    export: &str,
    kept: &FxHashSet<ItemKey>,
) -> rusqlite::Result<Vec<IssueId>> {
    let mut statement = connection.prepare("SELECT DISTINCT issue, origin, part FROM reports WHERE loaded_from = ?")?;
    let mut rows: Vec<(IssueId, u8, String)> = statement
        .query_map([export], |row| Ok((id_at(row, 0)?, row.get(1)?, row.get(2)?)))?
        .collect::<rusqlite::Result<_>>()?;
    rows.retain(|(id, origin, part)| !kept.contains(&ItemKey::stored_report(id, *origin, part)));
    for (id, origin, part) in &rows {
        let sql = "DELETE FROM reports WHERE issue = ? AND origin = ? AND part = ? AND loaded_from = ?";
        connection.execute(sql, params![id.as_str(), origin, part, export])?;
        let rest = Issue::merge(id.clone(), issues::own_reports(connection, id)?);
        reports::set_alias(
            connection,
            id,
            rest.and_then(|issue| crate::records::links::migrated_from(id, &issue.body)).as_ref(),
        )?;
    }
    Ok(rows.into_iter().map(|(id, ..)| id).collect())
}

fn free_name(connection: &Connection, name: &str) -> rusqlite::Result<String> {
    let mut is_taken = connection.prepare("SELECT 1 FROM exports WHERE name = ?")?;
    let (mut free, mut number) = (name.to_owned(), 1);
    while free.is_empty() || is_taken.exists([&free])? {
        number += 1;
        free = format!("{name} ({number})");
    }
    Ok(free)
}
