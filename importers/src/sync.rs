//! Runs a remembered source's import again.

use kb_index::{Source, SourceKind, Writer};

use crate::error::{Error, Result};
use crate::http::Network;
use crate::progress::Observer;
use crate::sources::Cursor;
use crate::{Git, files, github, mail};

/// Fetches what has changed at `source` since it was last imported.
pub fn sync(writer: &mut Writer, source: &Source, network: Network, observer: Observer<'_>) -> Result<()> {
    if let Some(cursor) = github::Cursor::of(source) {
        github::Github::remembered(cursor, source.token_variable.as_deref(), network, observer)?.import(writer)
    } else if let Some(cursor) = mail::Cursor::of(source) {
        mail::sync(writer, &cursor, network, observer)
    } else if let Some(cursor) = files::snapshot::Cursor::of(source) {
        files::snapshot::sync(writer, cursor, network, observer)
    } else if let SourceKind::Git { repository, folder } = &source.kind {
        Git::open(folder.as_ref(), repository)?.import(writer, observer).map(drop)
    } else {
        Err(Error::Argument(format!("{} cannot be synced", source.name)))
    }
}
