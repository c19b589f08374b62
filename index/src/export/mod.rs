//! The export format: JSON Lines in one zstd stream. A header and the maker; every report, note, other fact and
//! source; then an end mark by which a cut file is recognised.

mod load;
mod public;
mod read;
mod write;

use serde::{Deserialize, Serialize};

pub use load::Provenance;
pub use public::LeftOut;
pub use read::Export;
pub use write::Scope;
pub(crate) use write::write;

use crate::store::Maker;
use crate::{Fact, Note, Report};

/// The newest format that this kb reads, and the one that it writes.
const FORMAT: u32 = 3;

/// One line of an export.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ExportLine {
    /// The first line, with the format's version.
    KbExport(u32),
    Maker(Maker),
    Report(Box<Report>),
    Note(Note),
    /// A `Source`, or an `OldSource` before format 3.
    Source(serde_json::Value),
    /// The last line, with how many reports came before it.
    End {
        reports: u64,
    },
    Fact(Fact),
}
