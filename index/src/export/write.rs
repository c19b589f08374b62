//! Writes a store as an export.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::public::{LeftOut, Selection};
use super::{ExportLine, FORMAT};
use crate::error::{Error, Result};
use crate::store::{Maker, Store};
use crate::{Fact, Note, Report};

/// Stands for the name of a loaded export, which may be a private address.
const ELSEWHERE: &str = "another export";

/// What an export holds.
#[derive(Clone, Debug)]
pub enum Scope {
    /// Everything, for a backup or a team.
    Everything,
    /// What may be published: the crashes of the compilers' own trackers, and of these repositories.
    PublicCrashes {
        /// As their issues' ids name them.
        repositories: Vec<String>,
    },
}

/// `name` is for error messages.
pub(crate) fn write(store: &Store, scope: &Scope, output: impl Write, name: &Path) -> Result<LeftOut> {
    let mut selection = match scope {
        Scope::Everything => None,
        Scope::PublicCrashes { repositories } => Some(Selection::of(store, repositories)?),
    };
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
    put(ExportLine::KbExport(FORMAT))?;
    let id = format!("{}{}", store.identity()?, if selection.is_some() { " crashes" } else { "" });
    put(ExportLine::Maker(Maker { id, change: store.position()?.change }))?;

    let hidden = |loaded_from: Option<String>| loaded_from.map(|_| ELSEWHERE.to_owned());
    let mut reports = 0;
    store.each_report(|report| {
        if !selection.as_mut().is_none_or(|selection| selection.admit(&report)) {
            return Ok(());
        }
        reports += 1;
        let loaded_from = hidden(report.loaded_from.clone()).filter(|_| report.is_personal());
        put(ExportLine::Report(Box::new(Report { loaded_from, ..report })))
    })?;

    let (mut notes, mut facts, mut sources) = (store.all_notes()?, store.facts(None)?, store.sources()?);
    sources.retain(|source| !source.is_users_choice());
    if let Some(selection) = &mut selection {
        selection.left_out.notes = std::mem::take(&mut notes).len() as u64;
        facts = selection.public_facts(facts);
        sources = selection.public_sources(&sources);
    }
    notes
        .into_iter()
        .try_for_each(|note| put(ExportLine::Note(Note { loaded_from: hidden(note.loaded_from), ..note })))?;
    facts
        .into_iter()
        .try_for_each(|fact| put(ExportLine::Fact(Fact { loaded_from: hidden(fact.loaded_from), ..fact })))?;
    sources.into_iter().try_for_each(|source| put(ExportLine::Source(serde_json::json!(source))))?;
    put(ExportLine::End { reports })?;
    let encoder = output.into_inner().map_err(io::IntoInnerError::into_error);
    encoder.and_then(zstd::Encoder::finish).and_then(|mut output| output.flush()).map_err(failed)?;
    Ok(selection.map(|selection| selection.left_out).unwrap_or_default())
}
