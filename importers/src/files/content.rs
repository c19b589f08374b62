//! Tells what one text holds by its content, never by its name, and reads its records.

use std::io::{self, BufRead, BufReader, Read};

use kb_index::{Export, Report};
use rayon::prelude::*;

use super::table::Table;
use super::{document, json, lists};
use crate::issue_json::IssueJson;
use crate::lines::MAX_RECORD_BYTES;
use crate::mail::mbox;
use crate::mail::message::Mail;
use kb_unpack::Bytes;

const SNIFFED_BYTES: u64 = 64 << 10;
/// JSON is parsed in parallel, this much at a time.
const BATCH_BYTES: usize = 4 << 20;

pub(super) enum Item {
    Report(Box<Report>),
    /// A mail whose body stayed in the archive.
    TitleOnly(Box<Report>),
    Export(Export),
    Unreadable {
        line: u64,
        reason: String,
    },
}

type Take<'a> = &'a mut dyn FnMut(Item) -> io::Result<()>;

/// Gives `take` each item. An error means that the rest of the text could not be read.
pub(super) fn read(text: Bytes<'_>, repository: Option<&str>, take: Take<'_>) -> io::Result<()> {
    let (start, text) = kb_unpack::peek(text, SNIFFED_BYTES);
    let mut input = BufReader::with_capacity(1 << 20, text);
    if kb_unpack::is_binary(&start) {
        Err(io::Error::other("it is a binary file, not a report"))
    } else if Export::is_at_start_of(&start) {
        take(Item::Export(Export::read(input)?))
    } else if json::is_json(&start) {
        read_json(&mut input, &start, repository, take)
    } else if mbox::is_mbox(&start) {
        mbox::split(&mut input, |line, raw| {
            let mail = within_limit(raw).and_then(|raw| Mail::parse(raw).ok_or_else(|| "it is not a mail".to_owned()));
            take(mail.map_or_else(|reason| Item::Unreadable { line, reason }, |mail| mail_item(line, mail)))
        })
    } else if let Some(table) = Table::at_start_of(&start) {
        table.read(&mut input, repository, |line, row| give(line, row.map(|report| vec![report]), take))
    } else {
        read_document(input, repository, take)
    }
}

fn read_json(input: &mut dyn BufRead, start: &[u8], repository: Option<&str>, take: Take<'_>) -> io::Result<()> {
    let mut flush = |batch: Vec<(u64, Vec<u8>)>| {
        let parse = |(line, record): (u64, Vec<u8>)| {
            (line, within_limit(&record).and_then(|record| json::reports(record, repository)))
        };
        let parsed: Vec<_> = batch.into_par_iter().map(parse).collect();
        parsed.into_iter().try_for_each(|(line, reports)| give(line, reports, take))
    };
    let (mut batch, mut bytes) = (Vec::new(), 0);
    let split = json::split(input, start, |line, record| {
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

/// One report, unless it is a list of issues in disguise.
fn read_document(input: impl Read, repository: Option<&str>, take: Take<'_>) -> io::Result<()> {
    let mut bytes = Vec::new();
    input.take(MAX_RECORD_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if within_limit(&bytes).map_err(io::Error::other)?.trim_ascii().is_empty() {
        return Err(io::Error::other("it is empty"));
    }
    let mail = document::read(&bytes);
    let Mail::Other(_) = mail else { return take(mail_item(1, mail)) };
    let text = String::from_utf8_lossy(&bytes);
    if let Some(list) = lists::json_within(&text) {
        for (line, record) in list.records {
            give(line, json::reports(record.as_bytes(), repository), take)?;
        }
        return list
            .broken_line
            .map_or(Ok(()), |line| Err(io::Error::other(format!("the JSON at line {line} is broken or cut short"))));
    }
    match lists::unreadable_form(&text) {
        Some(form) => Err(io::Error::other(format!(
            "it looks like a list of issues in {form}, which kb does not read; save it as JSON, or as CSV with a header"
        ))),
        None => take(mail_item(1, mail)),
    }
}

fn give(line: u64, reports: Result<Vec<Report>, String>, take: Take<'_>) -> io::Result<()> {
    match reports {
        Ok(reports) => reports.into_iter().try_for_each(|report| take(Item::Report(Box::new(report)))),
        Err(reason) => take(Item::Unreadable { line, reason }),
    }
}

fn mail_item(line: u64, mail: Mail) -> Item {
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

fn within_limit(record: &[u8]) -> Result<&[u8], String> {
    if record.len() > MAX_RECORD_BYTES {
        Err(format!("it is over the limit of {} MiB for one record", MAX_RECORD_BYTES >> 20))
    } else {
        Ok(record)
    }
}
