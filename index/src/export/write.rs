//! Writes a store as an export.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::ExportLine;
use crate::error::{Error, Result};
use crate::store::Store;

/// `name` is for error messages.
pub(crate) fn write(store: &Store, output: impl Write, name: &Path) -> Result<()> {
    let failed = |error: io::Error| Error::Write { path: name.to_owned(), reason: error.to_string() };
    let mut encoder = zstd::Encoder::new(output, 6).map_err(failed)?;
    encoder.include_checksum(true).map_err(failed)?;
    let mut output = BufWriter::with_capacity(128 << 10, encoder);
    let mut put = |line: ExportLine| {
        serde_json::to_writer(&mut output, &line)
            .map_err(io::Error::from)
            .and_then(|()| output.write_all(b"\n"))
            .map_err(failed)
    };

    put(ExportLine::KbExport(ExportLine::VERSION))?;
    let mut reports = 0;
    store.each_report(|report| {
        reports += 1;
        put(ExportLine::Report(Box::new(report)))
    })?;
    store.all_notes()?.into_iter().map(ExportLine::Note).try_for_each(&mut put)?;
    store.facts(None)?.into_iter().map(ExportLine::Fact).try_for_each(&mut put)?;
    store.sources()?.into_iter().map(ExportLine::Source).try_for_each(&mut put)?;
    put(ExportLine::End { reports })?;
    let encoder = output.into_inner().map_err(io::IntoInnerError::into_error);
    encoder.and_then(zstd::Encoder::finish).and_then(|mut output| output.flush()).map_err(failed)
}
