//! Stores the sources, each with its importer's cursor.

use rusqlite::{Connection, Row, params};

use super::Store;
use super::rows::{holder, holder_at, json_at, optional_time_at, unreadable};
use crate::Source;
use crate::error::Result;

impl Store {
    pub(crate) fn sources(&self) -> Result<Vec<Source>> {
        let source = |row: &Row<'_>| {
            Ok(Source {
                name: row.get(0)?,
                synced_at: optional_time_at(row, 1)?,
                cursor: json_at(row, 2)?,
                token_variable: row.get(3)?,
                kind: serde_json::from_value(json_at(row, 4)?).map_err(unreadable)?,
                loaded_from: holder_at(row, 5)?,
            })
        };
        let sql = "SELECT name, synced_at, cursor, token_variable, kind, loaded_from FROM sources ORDER BY name";
        self.run(|connection| connection.prepare(sql)?.query_map([], source)?.collect())
    }

    /// Says whether there was one of that name.
    pub(crate) fn remove_source(&mut self, name: &str) -> Result<bool> {
        self.transact(|connection| Ok(connection.execute("DELETE FROM sources WHERE name = ?", [name])? > 0))
    }
}

pub(super) fn save(connection: &Connection, source: &Source) -> rusqlite::Result<()> {
    let (synced_at, kind) = (source.synced_at.map(|time| time.to_string()), serde_json::json!(source.kind).to_string());
    let values = params![
        source.name,
        synced_at,
        source.cursor.to_string(),
        source.token_variable,
        kind,
        holder(&source.loaded_from)
    ];
    connection.execute("INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?, ?, ?)", values).map(drop)
}
