//! The sources that a store remembers, and the cursors that importers keep in them.

use kb_index::{Source, Writer};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Result;

/// How far an importer has got. Its serde names are part of the store's and the export's format.
pub(crate) trait Cursor: Serialize + DeserializeOwned {
    /// The key that it is stored under.
    const KIND: &str;

    fn of(source: &Source) -> Option<Self> {
        Self::deserialize(source.cursor.get(Self::KIND)?).ok()
    }

    fn store_in(&self, source: &mut Source) {
        source.cursor = serde_json::json!({ Self::KIND: self });
    }
}

/// Why an importer runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Occasion {
    /// The user named this source, so issues that were forgotten come back.
    Import,
    Sync,
}

/// The stored source of this name, or a new one.
pub(crate) fn named(writer: &Writer, name: String) -> Result<Source> {
    let stored = writer.sources()?.into_iter().find(|source| source.name.eq_ignore_ascii_case(&name));
    Ok(stored.unwrap_or_else(|| Source::new(name)))
}

/// Once a whole source is in, the filtered imports of it have nothing left to add.
pub(crate) fn drop_filtered(writer: &mut Writer, whole: &Source) -> Result<()> {
    let prefix = format!("{} --", whole.name.to_ascii_lowercase());
    for source in writer.sources()?.iter().filter(|source| source.name.to_ascii_lowercase().starts_with(&prefix)) {
        writer.remove_source(&source.name)?;
    }
    Ok(())
}
