//! Stores what is known of an issue beside its reports: notes, and facts of any other kind.
//!
//! The user and each loaded export have rows of their own, so nobody's replaces anybody else's. Where several say the
//! same, the user's is shown.

use rusqlite::{Connection, OptionalExtension, Row};
use rustc_hash::FxHashSet;
use serde::de::DeserializeOwned;

use super::rows::{holder, holder_at, id_at, json_at, time_at};
use super::{Store, homes};
use crate::error::Result;
use crate::{Fact, IssueId, Note};

const NOTES: &str = "SELECT issue, text, created_at, loaded_from FROM notes";
const FACTS: &str = "SELECT issue, kind, key, learned_at, data, loaded_from FROM facts";

impl Store {
    /// A note that is there already keeps the earlier of its two dates.
    pub(crate) fn add_notes(&mut self, notes: &[Note]) -> Result<()> {
        self.transact(|connection| {
            for note in notes {
                let (issue, from) = (note.issue.as_str(), holder(&note.loaded_from));
                let sql = "SELECT created_at FROM notes WHERE issue = ? AND text = ? AND loaded_from = ?";
                let stored = connection.query_row(sql, [issue, &note.text, from], |row| time_at(row, 0)).optional()?;
                if stored.is_none_or(|stored| note.created_at < stored) {
                    let values = [issue, &note.text, &note.created_at.to_string(), from];
                    connection.execute("INSERT OR REPLACE INTO notes VALUES (?, ?, ?, ?)", values)?;
                    homes::mark_changed(connection, &homes::home(connection, &note.issue)?)?;
                }
            }
            Ok(())
        })
    }

    /// Oldest first, with those written before the issue's move from Bugzilla.
    pub(crate) fn notes_on(&self, id: &IssueId) -> Result<Vec<Note>> {
        self.run(|connection| notes_on(connection, id))
    }

    pub(crate) fn has_notes(&self) -> Result<bool> {
        self.run(|connection| connection.prepare_cached("SELECT 1 FROM notes")?.exists([]))
    }

    pub(crate) fn all_notes(&self) -> Result<Vec<Note>> {
        let all = self.run(|connection| connection.prepare(NOTES)?.query_map([], note)?.collect())?;
        let mut notes = distinct_notes(all, |note| note.issue.key());
        notes.sort_by(|a, b| a.issue.cmp(&b.issue));
        Ok(notes)
    }

    pub(crate) fn add_facts(&mut self, facts: &[Fact]) -> Result<()> {
        self.transact(|connection| {
            for fact in facts {
                if save(connection, fact)? && fact.is_matched_against() {
                    homes::mark_changed(connection, &homes::home(connection, &fact.issue)?)?;
                }
            }
            Ok(())
        })
    }

    /// The facts that hold, of one kind or of all.
    pub(crate) fn facts(&self, kind: Option<&str>) -> Result<Vec<Fact>> {
        let sql = format!("{FACTS} WHERE ?1 IS NULL OR kind = ?1");
        let all = self.run(|connection| connection.prepare(&sql)?.query_map([kind], fact)?.collect())?;
        let mut facts = holding(all, |fact| fact.issue.key());
        facts.sort_by(|a, b| (&a.issue, &a.kind, &a.key).cmp(&(&b.issue, &b.kind, &b.key)));
        Ok(facts)
    }

    pub(crate) fn has_facts(&self, kind: &str) -> Result<bool> {
        self.run(|connection| connection.prepare_cached("SELECT 1 FROM facts WHERE kind = ?")?.exists([kind]))
    }

    /// The facts of one kind that hold about just this id.
    pub(crate) fn facts_on(&self, id: &IssueId, kind: &str) -> Result<Vec<Fact>> {
        // The plus sign keeps SQLite from choosing the index of kinds.
        let sql = format!("{FACTS} WHERE issue = ? AND +kind = ?");
        let all =
            self.run(|connection| connection.prepare_cached(&sql)?.query_map([id.as_str(), kind], fact)?.collect())?;
        Ok(holding(all, |_| 0))
    }

    /// Makes `facts` the user's only ones of this kind and key.
    pub(crate) fn replace_own_facts(
        &mut self,
        kind: &str,
        key: &str,
        mut facts: impl Iterator<Item = Fact>,
    ) -> Result<()> {
        self.transact(|connection| {
            connection.execute("DELETE FROM facts WHERE kind = ? AND key = ? AND loaded_from = ''", [kind, key])?;
            facts.try_for_each(|fact| save(connection, &fact).map(drop))
        })
    }

    /// The facts of one kind, as the type that holds it. One that does not fit is from a later kb.
    pub(crate) fn facts_as<T: DeserializeOwned>(&self, kind: &str) -> Result<Vec<T>> {
        Ok(self.facts(Some(kind))?.into_iter().filter_map(|fact| serde_json::from_value(fact.data).ok()).collect())
    }

    pub(crate) fn remove_facts(&mut self, facts: &[Fact]) -> Result<()> {
        self.transact(|connection| {
            let mut remove = connection.prepare_cached("DELETE FROM facts WHERE issue = ? AND kind = ? AND key = ?")?;
            facts.iter().try_for_each(|fact| remove.execute([fact.issue.as_str(), &fact.kind, &fact.key]).map(drop))
        })
    }
}

pub(super) fn notes_on(connection: &Connection, id: &IssueId) -> rusqlite::Result<Vec<Note>> {
    let sql = "SELECT issue, text, created_at, loaded_from FROM notes WHERE issue = ?";
    Ok(distinct_notes(rows_about(connection, id, sql, note)?, |_| 0))
}

/// The facts that hold about one issue, with those learned before its move from Bugzilla. The user's own come first.
pub(super) fn about(connection: &Connection, id: &IssueId) -> rusqlite::Result<Vec<Fact>> {
    let sql = "SELECT issue, kind, key, learned_at, data, loaded_from FROM facts WHERE issue = ?";
    let mut facts = holding(rows_about(connection, id, sql, fact)?, |_| 0);
    facts.sort_by(|a, b| (&a.loaded_from, &a.kind, &a.key).cmp(&(&b.loaded_from, &b.kind, &b.key)));
    Ok(facts)
}

pub(super) fn notes_from(connection: &Connection, export: &str) -> rusqlite::Result<Vec<Note>> {
    connection.prepare(&format!("{NOTES} WHERE loaded_from = ?"))?.query_map([export], note)?.collect()
}

pub(super) fn facts_from(connection: &Connection, export: &str) -> rusqlite::Result<Vec<Fact>> {
    connection.prepare(&format!("{FACTS} WHERE loaded_from = ?"))?.query_map([export], fact)?.collect()
}

/// Says whether it was news.
pub(super) fn save(connection: &Connection, fact: &Fact) -> rusqlite::Result<bool> {
    let (issue, data, from) = (fact.issue.as_str(), fact.data.to_string(), holder(&fact.loaded_from));
    let stored = connection
        .prepare_cached(
            "SELECT learned_at, data FROM facts WHERE issue = ? AND kind = ? AND key = ? AND loaded_from = ?",
        )?
        .query_row([issue, &fact.kind, &fact.key, from], |row| Ok((time_at(row, 0)?, row.get::<_, String>(1)?)))
        .optional()?;
    let is_news = stored.is_none_or(|(learned_at, stored)| (fact.learned_at, &data) > (learned_at, &stored));
    if is_news {
        let values = [issue, &fact.kind, &fact.key, &fact.learned_at.to_string(), &data, from];
        connection.prepare_cached("INSERT OR REPLACE INTO facts VALUES (?, ?, ?, ?, ?, ?)")?.execute(values)?;
    }
    Ok(is_news)
}

fn rows_about<T>(
    connection: &Connection,
    id: &IssueId,
    sql: &str,
    read: fn(&Row<'_>) -> rusqlite::Result<T>,
) -> rusqlite::Result<Vec<T>> {
    let mut rows = Vec::new();
    for id in homes::with_alias(connection, id)? {
        for row in connection.prepare_cached(sql)?.query_map([id.as_str()], read)? {
            rows.push(row?);
        }
    }
    Ok(rows)
}

/// One for each text of each issue, oldest first.
fn distinct_notes(mut notes: Vec<Note>, issue_key: fn(&Note) -> u64) -> Vec<Note> {
    let mut seen = FxHashSet::default();
    notes.sort_by(|a, b| (&a.loaded_from, a.created_at).cmp(&(&b.loaded_from, b.created_at)));
    notes.retain(|note| seen.insert((issue_key(note), note.text.clone())));
    notes.sort_by(|a, b| (a.created_at, &a.text).cmp(&(b.created_at, &b.text)));
    notes
}

/// One for each kind and key of each issue: the user's own, or else the latest.
fn holding(mut facts: Vec<Fact>, issue_key: fn(&Fact) -> u64) -> Vec<Fact> {
    let mut seen = FxHashSet::default();
    facts.sort_by_key(|fact| (fact.loaded_from.is_some(), std::cmp::Reverse(fact.learned_at)));
    facts.retain(|fact| seen.insert((issue_key(fact), fact.kind.clone(), fact.key.clone())));
    facts
}

fn note(row: &Row<'_>) -> rusqlite::Result<Note> {
    Ok(Note { issue: id_at(row, 0)?, text: row.get(1)?, created_at: time_at(row, 2)?, loaded_from: holder_at(row, 3)? })
}

fn fact(row: &Row<'_>) -> rusqlite::Result<Fact> {
    let (learned_at, data, loaded_from) = (time_at(row, 3)?, json_at(row, 4)?, holder_at(row, 5)?);
    Ok(Fact { issue: id_at(row, 0)?, kind: row.get(1)?, key: row.get(2)?, learned_at, data, loaded_from })
}
