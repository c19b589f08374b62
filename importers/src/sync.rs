//! Runs a remembered source's import again.

use kb_index::{Source, Writer};

use crate::error::{Error, Result};
use crate::http::Network;
use crate::progress::Observer;
use crate::sources::Cursor;
use crate::{files, github, mail};

/// Whether there is a server to ask; imported files have none.
pub fn is_syncable(source: &Source) -> bool {
    github::Cursor::of(source).is_some() || mail::Cursor::of(source).is_some() || source.is_snapshot()
}

/// Whether the store had every crash of `repository` when `source` was last synced.
pub fn has_all_crashes_of(source: &Source, repository: &str) -> bool {
    let name = source.crashes_of().unwrap_or(&source.name);
    let imported = name.strip_prefix("github ").and_then(|rest| rest.split(" at ").next());
    source.synced_at.is_some()
        && !name.contains(" --")
        && imported.is_some_and(|imported| imported.eq_ignore_ascii_case(repository))
}

/// The sources whose age is the data's. A snapshot is as old as the imports that it was made from, however
/// lately it was fetched, and files count only where there is nothing else.
pub fn dating_the_store(mut sources: Vec<Source>) -> Vec<Source> {
    let imported: Vec<String> = sources.iter().map(|source| source.name.clone()).collect();
    sources.retain(|source| source.crashes_of().is_none_or(|whole| imported.iter().all(|name| name != whole)));
    let is_tracker = |source: &Source| (is_syncable(source) && !source.is_snapshot()) || source.crashes_of().is_some();
    if sources.iter().any(is_tracker) {
        sources.retain(is_tracker);
    }
    sources
}

/// Fetches what has changed at `source` since it was last imported.
pub fn sync(writer: &mut Writer, source: &Source, network: Network, observer: Observer<'_>) -> Result<()> {
    if let Some(cursor) = github::Cursor::of(source) {
        github::Github::remembered(cursor, source.token_variable.as_deref(), network, observer)?.import(writer)
    } else if let Some(cursor) = mail::Cursor::of(source) {
        mail::sync(writer, &cursor, network, observer)
    } else if let Some(cursor) = files::snapshot::Cursor::of(source) {
        files::snapshot::sync(writer, cursor, network, observer)
    } else {
        Err(Error::Argument(format!("{} cannot be synced", source.name)))
    }
}
