//! Writes a store as an export.

use std::collections::BTreeSet;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::ExportLine;
use crate::error::{Error, Result};
use crate::store::Store;
use crate::{IssueId, Origin, Run, Source};

/// With `only`, writes what matching needs of those issues, and nothing that is the user's own. `name` is for error messages.
pub(crate) fn write(store: &Store, only: Option<&BTreeSet<IssueId>>, output: impl Write, name: &Path) -> Result<()> {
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
    let is_chosen = |id: &IssueId| only.is_none_or(|only| only.contains(id));
    store.each_report(|report| {
        if !is_chosen(&report.id) || (only.is_some() && report.origin == Origin::User) {
            return Ok(());
        }
        reports += 1;
        put(ExportLine::Report(Box::new(report)))
    })?;
    let (mut notes, mut facts, mut sources) = (store.all_notes()?, store.facts(None)?, store.sources()?);
    sources.retain(|source| !source.is_snapshot());
    if only.is_some() {
        notes.clear();
        facts.retain(|fact| fact.kind == Run::KIND && is_chosen(&fact.issue));
        sources = sources_of_crashes(&sources);
    }
    notes.into_iter().map(ExportLine::Note).try_for_each(&mut put)?;
    facts.into_iter().map(ExportLine::Fact).try_for_each(&mut put)?;
    sources.into_iter().map(ExportLine::Source).try_for_each(&mut put)?;
    put(ExportLine::End { reports })?;
    let encoder = output.into_inner().map_err(io::IntoInnerError::into_error);
    encoder.and_then(zstd::Encoder::finish).and_then(|mut output| output.flush()).map_err(failed)
}

/// A source and an earlier snapshot of its crashes become one.
fn sources_of_crashes(sources: &[Source]) -> Vec<Source> {
    let mut sources: Vec<Source> = sources.iter().map(Source::for_crashes).collect();
    sources.sort_by(|a, b| a.name.cmp(&b.name).then(b.synced_at.cmp(&a.synced_at)));
    sources.dedup_by(|later, first| later.name == first.name);
    sources
}
