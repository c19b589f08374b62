//! Under which id an issue is shown, and telling the index that it has changed.

use rusqlite::{Connection, OptionalExtension, params};

use super::rows::id_at;
use crate::IssueId;

/// The id under which `id` is shown: a Bugzilla bug's is its GitHub issue's, once that is known.
/// Anyone can paste the migration's table into a later issue, so the oldest claim holds.
pub(super) fn home(connection: &Connection, id: &IssueId) -> rusqlite::Result<IssueId> {
    if !id.is_llvm_bugzilla() {
        return Ok(id.clone());
    }
    let sql = "SELECT issue FROM aliases WHERE alias = ? ORDER BY length(issue), issue LIMIT 1";
    let claimant = connection.prepare_cached(sql)?.query_row([id.as_str()], |row| id_at(row, 0)).optional()?;
    Ok(claimant.unwrap_or_else(|| id.clone()))
}

/// The Bugzilla bug that `id` says it was migrated from.
pub(super) fn claimed_alias(connection: &Connection, id: &IssueId) -> rusqlite::Result<Option<IssueId>> {
    let sql = "SELECT alias FROM aliases WHERE issue = ?";
    connection.prepare_cached(sql)?.query_row([id.as_str()], |row| id_at(row, 0)).optional()
}

/// `id`, and the Bugzilla bug that is shown under it.
pub(super) fn with_alias(connection: &Connection, id: &IssueId) -> rusqlite::Result<Vec<IssueId>> {
    match claimed_alias(connection, id)? {
        Some(alias) if home(connection, &alias)? == *id => Ok(vec![id.clone(), alias]),
        _ => Ok(vec![id.clone()]),
    }
}

/// Tells the index to read `id` again, or to drop it.
pub(super) fn mark_changed(connection: &Connection, id: &IssueId) -> rusqlite::Result<()> {
    let has_reports = connection.prepare_cached("SELECT 1 FROM reports WHERE issue = ?")?.exists([id.as_str()])?;
    let is_present = has_reports && home(connection, id)? == *id;
    connection.prepare_cached("UPDATE store SET change = change + 1")?.execute([])?;
    let sql = "INSERT OR REPLACE INTO issues VALUES (?, ?, (SELECT change FROM store), ?)";
    connection.prepare_cached(sql)?.execute(params![id.as_str(), id.number().map(u64::cast_signed), is_present])?;
    Ok(())
}
