//! Stores what is known beside reports: notes, sources and facts of any other kind.

use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::de::DeserializeOwned;

use super::rows::{id_at, json_at, optional_time_at, time_at};
use super::{Store, issues};
use crate::error::Result;
use crate::records::AddedLog;
use crate::{Fact, IssueId, Note, Source};

impl Store {
    /// A note that is there already keeps the earlier of its two dates.
    pub(crate) fn add_notes(&mut self, notes: &[Note]) -> Result<()> {
        self.transact(|connection| {
            for note in notes {
                let sql = "SELECT created_at FROM notes WHERE issue = ? AND text = ?";
                let stored =
                    connection.query_row(sql, [note.issue.as_str(), &note.text], |row| time_at(row, 0)).optional()?;
                if stored.is_none_or(|stored| note.created_at < stored) {
                    let values = [note.issue.as_str(), &note.text, &note.created_at.to_string()];
                    connection.execute("INSERT OR REPLACE INTO notes VALUES (?, ?, ?)", values)?;
                    issues::mark_changed(connection, &issues::home(connection, &note.issue)?)?;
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
        let sql = "SELECT issue, text, created_at FROM notes ORDER BY issue, created_at, text";
        self.run(|connection| connection.prepare(sql)?.query_map([], note)?.collect())
    }

    /// Returns how many there were.
    pub(crate) fn remove_notes(&mut self, id: &IssueId) -> Result<usize> {
        self.remove_from_issue(id, "DELETE FROM notes WHERE issue = ?")
    }

    /// Returns how many there were.
    pub(crate) fn remove_added_logs(&mut self, id: &IssueId) -> Result<usize> {
        self.remove_from_issue(id, &format!("DELETE FROM facts WHERE issue = ? AND kind = '{}'", AddedLog::KIND))
    }

    fn remove_from_issue(&mut self, id: &IssueId, sql: &str) -> Result<usize> {
        self.transact(|connection| {
            let remove = |id: &IssueId| connection.execute(sql, [id.as_str()]);
            let removed = issues::with_alias(connection, id)?.iter().map(remove).sum::<rusqlite::Result<usize>>()?;
            if removed > 0 {
                issues::mark_changed(connection, id)?;
            }
            Ok(removed)
        })
    }

    pub(crate) fn sources(&self) -> Result<Vec<Source>> {
        let source = |row: &Row<'_>| {
            let (synced_at, cursor) = (optional_time_at(row, 1)?, json_at(row, 2)?);
            Ok(Source { name: row.get(0)?, synced_at, cursor, token_variable: row.get(3)? })
        };
        let sql = "SELECT name, synced_at, cursor, token_variable FROM sources ORDER BY name";
        self.run(|connection| connection.prepare(sql)?.query_map([], source)?.collect())
    }

    pub(crate) fn remove_source(&mut self, name: &str) -> Result<bool> {
        self.transact(|connection| Ok(connection.execute("DELETE FROM sources WHERE name = ?", [name])? > 0))
    }

    pub(crate) fn add_facts(&mut self, facts: &[Fact]) -> Result<()> {
        self.transact(|connection| {
            for fact in facts {
                if save(connection, fact)? && fact.is_matched_against() {
                    issues::mark_changed(connection, &issues::home(connection, &fact.issue)?)?;
                }
            }
            Ok(())
        })
    }

    /// The facts of one kind, or of all.
    pub(crate) fn facts(&self, kind: Option<&str>) -> Result<Vec<Fact>> {
        let sql = "SELECT issue, kind, key, learned_at, data FROM facts WHERE ?1 IS NULL OR kind = ?1 ORDER BY issue, kind, key";
        self.run(|connection| connection.prepare(sql)?.query_map([kind], fact)?.collect())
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
    let mut statement = connection.prepare_cached("SELECT issue, text, created_at FROM notes WHERE issue = ?")?;
    let mut notes: Vec<Note> = Vec::new();
    for id in issues::with_alias(connection, id)? {
        let mut more = statement.query_map([id.as_str()], note)?.collect::<rusqlite::Result<Vec<_>>>()?;
        more.retain(|note| notes.iter().all(|other| other.text != note.text));
        notes.extend(more);
    }
    notes.sort_by(|a, b| (a.created_at, &a.text).cmp(&(b.created_at, &b.text)));
    Ok(notes)
}

/// The facts about one issue, with those learned before its move from Bugzilla.
pub(super) fn about(connection: &Connection, id: &IssueId) -> rusqlite::Result<Vec<Fact>> {
    let sql = "SELECT issue, kind, key, learned_at, data FROM facts WHERE issue = ? ORDER BY kind, key";
    let mut all: Vec<Fact> = Vec::new();
    for id in issues::with_alias(connection, id)? {
        let mut more =
            connection.prepare_cached(sql)?.query_map([id.as_str()], fact)?.collect::<rusqlite::Result<Vec<_>>>()?;
        more.retain(|fact| all.iter().all(|other| (&other.kind, &other.key) != (&fact.kind, &fact.key)));
        all.extend(more);
    }
    Ok(all)
}

/// Says whether it was news.
pub(super) fn save(connection: &Connection, fact: &Fact) -> rusqlite::Result<bool> {
    let (issue, data) = (fact.issue.as_str(), fact.data.to_string());
    let stored = connection
        .prepare_cached("SELECT learned_at, data FROM facts WHERE issue = ? AND kind = ? AND key = ?")?
        .query_row([issue, &fact.kind, &fact.key], |row| Ok((time_at(row, 0)?, row.get::<_, String>(1)?)))
        .optional()?;
    let is_news = stored.is_none_or(|(learned_at, stored)| (fact.learned_at, &data) > (learned_at, &stored));
    if is_news {
        let values = [issue, &fact.kind, &fact.key, &fact.learned_at.to_string(), &data];
        connection.prepare_cached("INSERT OR REPLACE INTO facts VALUES (?, ?, ?, ?, ?)")?.execute(values)?;
    }
    Ok(is_news)
}

pub(super) fn save_source(connection: &Connection, source: &Source) -> rusqlite::Result<()> {
    let synced_at = source.synced_at.map(|time| time.to_string());
    let values = params![source.name, synced_at, source.cursor.to_string(), source.token_variable];
    connection.execute("INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?)", values).map(drop)
}

fn note(row: &Row<'_>) -> rusqlite::Result<Note> {
    Ok(Note { issue: id_at(row, 0)?, text: row.get(1)?, created_at: time_at(row, 2)? })
}

fn fact(row: &Row<'_>) -> rusqlite::Result<Fact> {
    let (learned_at, data) = (time_at(row, 3)?, json_at(row, 4)?);
    Ok(Fact { issue: id_at(row, 0)?, kind: row.get(1)?, key: row.get(2)?, learned_at, data })
}
