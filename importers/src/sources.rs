//! The sources that a store remembers, and the cursors that importers keep in them.

use std::pin::pin;
use std::time::Duration;

use kb_index::{Source, SourceKind, Writer};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::Instant;

use crate::error::Result;

/// Each commit of the index costs a few flushes to disk, and a segment to merge.
const BETWEEN_COMMITS: Duration = Duration::from_secs(5);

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
pub(crate) enum Purpose {
    /// The user named this source, so issues that were forgotten come back.
    Import,
    Sync,
}

/// The stored source of this name, or a new one.
pub(crate) fn named(writer: &Writer, name: String, kind: SourceKind) -> Result<Source> {
    let stored = writer.sources()?.into_iter().find(|source| source.name.eq_ignore_ascii_case(&name));
    Ok(stored.unwrap_or_else(|| Source::new(name, kind)))
}

/// Once a whole source is in, the filtered imports of it have nothing left to add.
pub(crate) fn drop_filtered(writer: &mut Writer, whole: &Source) -> Result<()> {
    for source in writer.sources()?.iter().filter(|source| source.is_part_of(whole)) {
        writer.retire_source(source)?;
    }
    Ok(())
}

/// Lets readers see what has arrived every few seconds, also while an importer waits an hour for its quota.
pub(crate) struct Publisher {
    due: Instant,
}

impl Publisher {
    pub(crate) fn new() -> Self {
        Self { due: Instant::now() + BETWEEN_COMMITS }
    }

    /// Awaits `request`, and publishes on the way if that falls due.
    pub(crate) async fn publish_while_awaiting<T>(
        &mut self,
        writer: &mut Writer,
        request: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let mut request = pin!(request);
        if let Ok(outcome) = tokio::time::timeout_at(self.due, &mut request).await {
            return outcome;
        }
        writer.publish()?;
        *self = Self::new();
        request.await
    }
}
