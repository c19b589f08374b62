//! Tells what one file holds by its content, never by its name, and reads its records.

use std::io::{self, BufReader, Cursor, Read};

use kb_index::{ExportLine, Note, Origin, Report, Source};
use rayon::prelude::*;

use super::{LARGEST_RECORD, document, json};
use crate::issue_json::IssueJson;
use crate::mail::mbox;
use crate::mail::message::Mail;
use crate::{is_binary, open_text};

const LARGEST_EXPANSION_GIB: u64 = 32;
/// Whatever a store took in must load again from its export, after JSON's escapes have grown it.
const LARGEST_EXPORTED_RECORD: usize = 256 << 20;
const SNIFFED_BYTES: u64 = 64 << 10;
/// JSON is parsed in parallel, this much at a time.
const BATCH_BYTES: usize = 4 << 20;

pub(super) enum Item {
    Report(Box<Report>),
    /// A mail whose body stayed in the archive.
    TitleOnly(Box<Report>),
    Restored(Box<Report>),
    Note(Note),
    /// Comes only after the whole of an export has been read.
    Source(Source),
    Unreadable {
        line: u64,
        reason: String,
    },
}

/// Gives `take` each item. An error means that the rest of the file could not be read.
pub(super) fn read(
    input: impl Read + Send,
    repository: &str,
    take: &mut dyn FnMut(Item) -> io::Result<()>,
) -> io::Result<()> {
    let mut text = open_text(input, LARGEST_EXPANSION_GIB)?;
    let mut start = Vec::new();
    // What was read before an error is still worth having, so the error is replayed after it.
    let early_error = text.by_ref().take(SNIFFED_BYTES).read_to_end(&mut start).err();
    if start.trim_ascii().is_empty() && (start.len() as u64) < SNIFFED_BYTES {
        return Err(early_error.unwrap_or_else(|| io::Error::other("it is empty")));
    }
    if is_binary(&start) {
        return Err(io::Error::other("it is a binary file, not a report"));
    }
    let mut input = BufReader::with_capacity(1 << 20, Cursor::new(&start).chain(Replay(early_error)).chain(text));
    if start.starts_with(b"{\"kb_export\":") {
        read_export(&mut input, &start, take)
    } else if json::is_json(&start) {
        let parse = |record: &[u8]| {
            serde_json::from_slice::<IssueJson>(record)
                .or_else(|_| serde_json::from_str(&String::from_utf8_lossy(record)))
                .map_err(describe)
        };
        let report = |issue: IssueJson| {
            (!issue.is_pull_request()).then(|| issue.into_report(Origin::Json, repository)).transpose()
        };
        each_parsed(
            &mut input,
            &start,
            LARGEST_RECORD,
            |record| parse(record).and_then(report),
            &mut |line, parsed: Result<Option<Report>, String>| match parsed {
                Ok(report) => report.map_or(Ok(()), |report| take(Item::Report(Box::new(report)))),
                Err(reason) => take(Item::Unreadable { line, reason }),
            },
        )
    } else if mbox::is_mbox(&start) {
        mbox::split(&mut input, |line, raw| {
            take(
                within_limit(raw, LARGEST_RECORD)
                    .and_then(|raw| Mail::parse(raw).ok_or_else(|| "it is not a mail".to_owned()))
                    .map_or_else(|reason| Item::Unreadable { line, reason }, |mail| item(line, mail)),
            )
        })
    } else {
        let mut bytes = Vec::new();
        input.take(LARGEST_RECORD as u64 + 1).read_to_end(&mut bytes)?;
        take(item(1, document::read(within_limit(&bytes, LARGEST_RECORD).map_err(io::Error::other)?)))
    }
}

fn read_export(
    input: &mut dyn io::BufRead,
    start: &[u8],
    take: &mut dyn FnMut(Item) -> io::Result<()>,
) -> io::Result<()> {
    let (mut sources, mut reports, mut is_whole) = (Vec::new(), 0, false);
    each_parsed(
        input,
        start,
        LARGEST_EXPORTED_RECORD,
        |record| serde_json::from_slice::<ExportLine>(record).map_err(describe),
        &mut |line, parsed| match parsed {
            Ok(ExportLine::KbExport(version)) if version > ExportLine::VERSION => Err(io::Error::other(format!(
                "it is an export of format {version}, from a newer kb; upgrade kb to load it"
            ))),
            Ok(ExportLine::Report(report)) => {
                reports += 1;
                take(Item::Restored(report))
            }
            Ok(ExportLine::Note(note)) => take(Item::Note(note)),
            Ok(other) => {
                match other {
                    ExportLine::Source(source) => sources.push(source),
                    ExportLine::End { reports: written } => is_whole = written == reports,
                    _ => {}
                }
                Ok(())
            }
            Err(reason) => take(Item::Unreadable { line, reason }),
        },
    )?;
    // A cursor without all the issues before it would make a sync skip them for good.
    if !is_whole {
        return Err(io::Error::other(
            "the export is incomplete; its issues so far were loaded, but not its sync cursors",
        ));
    }
    sources.into_iter().try_for_each(|source| take(Item::Source(source)))
}

fn each_parsed<T: Send>(
    input: &mut dyn io::BufRead,
    start: &[u8],
    largest: usize,
    parse: impl Fn(&[u8]) -> Result<T, String> + Sync,
    take: &mut dyn FnMut(u64, Result<T, String>) -> io::Result<()>,
) -> io::Result<()> {
    let mut flush = |batch: Vec<(u64, Vec<u8>)>| {
        let parsed: Vec<_> = batch
            .into_par_iter()
            .map(|(line, record)| (line, within_limit(&record, largest).and_then(&parse)))
            .collect();
        parsed.into_iter().try_for_each(|(line, parsed)| take(line, parsed))
    };
    let (mut batch, mut bytes) = (Vec::new(), 0);
    let split = json::split(input, start, largest, |line, record| {
        bytes += record.len() + size_of::<IssueJson>();
        batch.push((line, record));
        if bytes < BATCH_BYTES {
            return Ok(());
        }
        bytes = 0;
        flush(std::mem::take(&mut batch))
    });
    flush(batch).and(split)
}

fn item(line: u64, mail: Mail) -> Item {
    match mail {
        Mail::Issue(report) | Mail::Other(report) => Item::Report(Box::new(report)),
        Mail::Stub(stub) => match stub.title_only() {
            Some(report) => Item::TitleOnly(Box::new(report)),
            None => Item::Unreadable {
                line,
                reason: "the mail's body stayed in the archive; `kb import mail` fetches it".to_owned(),
            },
        },
    }
}

fn within_limit(record: &[u8], largest: usize) -> Result<&[u8], String> {
    if record.len() > largest {
        Err(format!("it is over the limit of {} MiB for one record", largest >> 20))
    } else {
        Ok(record)
    }
}

/// serde's position is within the record, which would mislead.
fn describe(error: serde_json::Error) -> String {
    let text = error.to_string();
    format!("not an issue in JSON: {}", text.rsplit_once(" at line ").map_or(text.as_str(), |(reason, _)| reason))
}

struct Replay(Option<io::Error>);

impl Read for Replay {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}
