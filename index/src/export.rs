//! The export format: JSON Lines in one zstd stream. A header, every report, note and source,
//! then an end mark by which a cut file is recognised.

use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::store::Store;
use crate::{Note, Report, Source};

/// One line of an export.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ExportLine {
    /// The format's version.
    KbExport(u32),
    Report(Box<Report>),
    Note(Note),
    Source(Source),
    End {
        reports: u64,
    },
}

impl ExportLine {
    /// The newest format that this kb reads, and the one that it writes.
    pub const VERSION: u32 = 1;
}

/// `name` is for error messages.
pub(crate) fn write(store: &Store, output: impl Write, name: &Path) -> Result<()> {
    let failed = |error: io::Error| Error::Write { path: name.to_owned(), reason: error.to_string() };
    let mut output = zstd::Encoder::new(output, 6).map_err(failed)?;
    output.include_checksum(true).map_err(failed)?;
    let put = |output: &mut dyn Write, line: ExportLine| {
        serde_json::to_writer(&mut *output, &line)
            .map_err(io::Error::from)
            .and_then(|()| output.write_all(b"\n"))
            .map_err(failed)
    };

    put(&mut output, ExportLine::KbExport(ExportLine::VERSION))?;
    let mut reports = 0;
    store.each_report(|json| {
        reports += 1;
        [b"{\"report\":", json, b"}\n"].iter().try_for_each(|piece| output.write_all(piece)).map_err(failed)
    })?;
    let notes = store.notes(None)?.into_iter().map(ExportLine::Note);
    let sources = store.sources()?.into_iter().map(ExportLine::Source);
    notes.chain(sources).chain([ExportLine::End { reports }]).try_for_each(|line| put(&mut output, line))?;
    output.finish().and_then(|mut output| output.flush()).map_err(failed)
}
