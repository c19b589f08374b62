//! The export format: JSON Lines in one zstd stream. A header; every report, note, other fact and
//! source; then an end mark by which a cut file is recognised.

mod crashes;
mod read;
mod write;

use serde::{Deserialize, Serialize};

pub(crate) use crashes::about_crashes;
pub use read::Export;
pub(crate) use write::write;

use crate::{Fact, Note, Report, Source};

/// One line of an export.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ExportLine {
    /// The first line, with the format's version.
    KbExport(u32),
    /// What one source says of one issue.
    Report(Box<Report>),
    /// A user's note.
    Note(Note),
    /// A source and its cursor.
    Source(Source),
    /// The last line.
    End {
        /// How many reports came before it.
        reports: u64,
    },
    /// Anything else that is known of an issue.
    Fact(Fact),
}

impl ExportLine {
    /// The newest format that this kb reads, and the one that it writes.
    pub const VERSION: u32 = 2;
}
