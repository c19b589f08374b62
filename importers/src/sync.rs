//! Runs a remembered source's import again.

use kb_index::{Source, Writer};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::{Network, Observer, github, mail};

/// What a [`Source`]'s cursor holds. This is part of the store's and the export's format.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Cursor {
    Github(github::Cursor),
    Mail(mail::Cursor),
}

impl Cursor {
    pub(crate) fn of(source: &Source) -> Option<Self> {
        Self::deserialize(&source.cursor).ok()
    }

    pub(crate) fn store_in(self, source: &mut Source) {
        source.cursor = serde_json::to_value(self).unwrap_or_default();
    }
}

/// Whether there is a server to ask; imported files have none.
pub fn is_syncable(source: &Source) -> bool {
    Cursor::of(source).is_some()
}

/// Fetches what has changed at `source` since it was last imported.
pub fn sync(writer: &mut Writer, source: &Source, network: Network, observer: Observer<'_>) -> Result<()> {
    match Cursor::of(source) {
        Some(Cursor::Github(cursor)) => {
            github::Github::remembered(cursor, source.token_variable.as_deref(), network, observer)?.import(writer)
        }
        Some(Cursor::Mail(cursor)) => mail::import_mail(writer, &cursor.url, cursor.since, network, observer),
        None => Err(Error::Argument(format!("{} cannot be synced", source.name))),
    }
}

/// The stored source of this name, or a new one.
pub(crate) fn source_named(writer: &Writer, name: String) -> Result<Source> {
    Ok(writer
        .sources()?
        .into_iter()
        .find(|source| source.name.eq_ignore_ascii_case(&name))
        .unwrap_or_else(|| Source::new(name)))
}

/// Once a whole source is in, the filtered imports of it have nothing left to add.
pub(crate) fn drop_filtered(writer: &mut Writer, whole: &Source) -> Result<()> {
    let prefix = format!("{} --", whole.name.to_ascii_lowercase());
    for source in writer.sources()?.iter().filter(|source| source.name.to_ascii_lowercase().starts_with(&prefix)) {
        writer.remove_source(&source.name)?;
    }
    Ok(())
}
