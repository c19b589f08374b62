//! Walks a pipermail archive, newest month first.
//!
//! A month's mbox holds Bugzilla's mails whole, but only a stub of each GitHub-era mail, whose
//! body costs a request of its own. A fetched body is stored under its path, so a walk that
//! resumes asks for none twice.

mod archive;
mod bugzilla;
pub(crate) mod html;
pub(crate) mod mbox;
pub(crate) mod message;
mod subject;

use std::collections::BTreeSet;

use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use kb_index::{Gap, IssueId, Origin, Report, Source, SourceKind, Writer};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::http::{self, Network, Retrier};
use crate::progress::{Event, Observer};
use crate::sources::{self, Cursor as _, Publisher, Purpose};
use archive::{Archive, Month};
use message::{Mail, Stub};

/// LLVM's archive of llvm-bugs.
pub const DEFAULT_ARCHIVE: &str = "https://lists.llvm.org/pipermail/llvm-bugs/";

/// The newest mbox is still growing, and the one before may be a nightly copy that lacks a day.
const RECENT_MONTHS: usize = 2;
const FETCHES_PER_COMMIT: usize = 20;
/// After this many attachments in a row have failed every retry, the server is down.
const MAX_FAILURES_IN_A_ROW: u32 = 3;

/// Raise this when a month must be read again: because more is read out of it, or because one
/// could count as finished without being so.
const READING: u32 = 1;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Cursor {
    url: String,
    since: Option<Timestamp>,
    /// Months that were read after they had stopped growing.
    finished: BTreeSet<String>,
    /// The [`READING`] with which they were.
    #[serde(default)]
    reading: u32,
    /// Attachments to try again.
    missing: Vec<Stub>,
}

struct Walk<'a> {
    archive: Archive<'a>,
    writer: &'a mut Writer,
    source: Source,
    cursor: Cursor,
    unsaved: Vec<Report>,
    /// The issues of the mails read so far.
    seen: BTreeSet<IssueId>,
    failures_in_a_row: u32,
    publisher: Publisher,
}

impl sources::Cursor for Cursor {
    const KIND: &str = "mail";
}

/// Imports the archive at `url`, back to `since` or to its start.
pub fn import_mail(
    writer: &mut Writer,
    url: &str,
    since: Option<Timestamp>,
    network: Network,
    observer: Observer<'_>,
) -> Result<()> {
    Walk::new(writer, url, since, Retrier::new(network, observer))?.finish(Purpose::Import)
}

pub(crate) fn sync(writer: &mut Writer, cursor: &Cursor, network: Network, observer: Observer<'_>) -> Result<()> {
    Walk::new(writer, &cursor.url, cursor.since, Retrier::new(network, observer))?.finish(Purpose::Sync)
}

impl<'a> Walk<'a> {
    fn new(writer: &'a mut Writer, url: &str, since: Option<Timestamp>, retrier: Retrier<'a>) -> Result<Self> {
        let base = http::base_url(url)?;
        let filter = since.map(|since| format!(" --since {since}")).unwrap_or_default();
        let source = sources::named(
            writer,
            format!("mail {base}{filter}"),
            SourceKind::Mail { url: base.to_string(), is_filtered: since.is_some() },
        )?;
        let mut cursor = Cursor { url: base.to_string(), since, ..Cursor::of(&source).unwrap_or_default() };
        if std::mem::replace(&mut cursor.reading, READING) < READING {
            cursor.finished.clear();
        }
        let archive = Archive::new(base, retrier)?;
        Ok(Self {
            archive,
            writer,
            source,
            cursor,
            unsaved: Vec::new(),
            seen: BTreeSet::new(),
            failures_in_a_row: 0,
            publisher: Publisher::new(),
        })
    }

    fn finish(mut self, purpose: Purpose) -> Result<()> {
        let mut gaps = if purpose == Purpose::Import { self.writer.gaps()? } else { Vec::new() };
        gaps.retain(|gap| gap.origin == Origin::Mail);
        gaps.iter().for_each(|gap| self.reopen_months_of(gap));
        let outcome = http::runtime()?.block_on(self.run());
        if outcome.is_err() && !self.unsaved.is_empty() {
            self.commit()?;
        }
        outcome?;
        Ok(gaps.iter().filter(|gap| self.seen.contains(&gap.issue)).try_for_each(|gap| self.writer.close_gap(gap))?)
    }

    fn reopen_months_of(&mut self, gap: &Gap) {
        // The archive's months are in its own time zone.
        let days =
            gap.dates.iter().flat_map(|date| [-24, 24].map(|hours| date.checked_add(hours.hours()).unwrap_or(*date)));
        for day in days {
            self.cursor.finished.remove(&day.strftime("%Y-%B").to_string());
        }
    }

    async fn run(&mut self) -> Result<()> {
        let observer = self.archive.retrier.observer;
        let first_day = self.cursor.since.map(|since| since.to_zoned(TimeZone::UTC).date().first_of_month());
        let overdue = self.cursor.missing.clone();
        let months = self.archive.months().await?;
        let wanted = months
            .iter()
            .enumerate()
            .filter(|(_, month)| Some(month.first_day) >= first_day && !self.cursor.finished.contains(&month.name));
        let (wanted, mut has_failed): (Vec<_>, _) = (wanted.collect(), false);
        for (position, &(age, month)) in wanted.iter().enumerate() {
            observer(Event::Stage(&format!("{} (month {} of {})", month.name, position + 1, wanted.len())));
            let outcome = self.read_month(month).await;
            if let Err(Error::Unexpected { .. } | Error::Refused { .. }) = outcome {
                has_failed = true;
                self.report_failed_month(month, outcome)?;
            } else if outcome? && age >= RECENT_MONTHS {
                self.cursor.finished.insert(month.name.clone());
            }
            self.commit()?;
        }
        for stub in overdue {
            match self.fetch_attachment(stub).await {
                // That they fail again must not stop every sync.
                Err(Error::Unavailable { .. } | Error::Refused { .. }) => break,
                other => other?,
            }
        }
        if !self.cursor.missing.is_empty() {
            observer(Event::Warning(&format!(
                "attachments missing from the archive: {}; `kb sync` will try them again",
                self.cursor.missing.len()
            )));
        }
        if !has_failed {
            self.source.synced_at = Some(Timestamp::now());
        }
        self.commit()?;
        if self.cursor.since.is_none() { sources::drop_filtered(self.writer, &self.source) } else { Ok(()) }
    }

    /// The walk goes on, unless the server has turned away several requests in a row.
    fn report_failed_month(&mut self, month: &Month, outcome: Result<bool>) -> Result<()> {
        let Err(error) = outcome else { return Ok(()) };
        self.failures_in_a_row += u32::from(matches!(error, Error::Refused { .. }));
        if self.failures_in_a_row >= MAX_FAILURES_IN_A_ROW {
            return Err(error);
        }
        let cause = error.to_string();
        let reason = format!("{}; `kb sync` will try this month again", cause.lines().next().unwrap_or_default());
        (self.archive.retrier.observer)(Event::Failed { place: &month.name, reason: &reason });
        Ok(())
    }

    /// Says whether every message of the month was found.
    async fn read_month(&mut self, month: &Month) -> Result<bool> {
        let observer = self.archive.retrier.observer;
        let Some(path) = &month.mbox else { return self.read_pages(month).await };
        let Some(mbox) = self.publisher.publish_while_awaiting(self.writer, self.archive.bytes(path)).await? else {
            return self.read_pages(month).await;
        };
        if !mbox::is_mbox(mbox.trim_ascii_start()) {
            let reason = "it sent something other than an mbox, such as a page that checks for robots".to_owned();
            return Err(Error::Unexpected { url: self.archive.address_of(path), reason });
        }
        self.failures_in_a_row = 0;
        let mut mails = Vec::new();
        let split = mbox::split(&mut mbox.trim_ascii_start(), |_, raw| {
            mails.extend(Mail::parse(raw));
            std::io::Result::Ok(())
        });
        let total = mails.len() as u64;
        for (done, mail) in (1..).zip(mails.into_iter().rev()) {
            self.take(mail).await?;
            observer(Event::Counted { done, total });
        }
        Ok(split.is_ok())
    }

    /// An archive without mboxes still has a page for each message.
    async fn read_pages(&mut self, month: &Month) -> Result<bool> {
        let observer = self.archive.retrier.observer;
        let pages = self.archive.pages(month).await?;
        let mut is_whole = pages.is_some();
        let total = pages.as_ref().map_or(0, Vec::len) as u64;
        for (done, path) in (1..).zip(pages.into_iter().flatten().rev()) {
            if !self.writer.has_part(&path)? {
                match self
                    .publisher
                    .publish_while_awaiting(self.writer, self.archive.text(&path))
                    .await?
                    .as_deref()
                    .and_then(Mail::from_page)
                {
                    Some(Mail::Issue(mut report)) => {
                        report.part = path;
                        self.take(Mail::Issue(report)).await?;
                        self.commit_now_and_then()?;
                    }
                    Some(mail) => self.take(mail).await?,
                    None => is_whole = false,
                }
            }
            observer(Event::Counted { done, total });
        }
        if !is_whole {
            observer(Event::Warning(&format!(
                "some of {} is missing from the archive; `kb sync` will try again",
                month.name
            )));
        }
        Ok(is_whole)
    }

    async fn take(&mut self, mail: Mail) -> Result<()> {
        match mail {
            _ if mail.sent_at().is_some() && mail.sent_at() < self.cursor.since => {}
            Mail::Issue(report) => self.unsaved.push(report),
            // Those are tried again at the end of the walk.
            Mail::Stub(stub) if self.cursor.missing.contains(&stub) => {}
            Mail::Stub(stub) => self.fetch_attachment(stub).await?,
            Mail::Other(_) => {}
        }
        Ok(())
    }

    async fn fetch_attachment(&mut self, stub: Stub) -> Result<()> {
        if stub.is_fuzzers_notice() || self.writer.has_part(&stub.path)? {
            self.cursor.missing.retain(|missing| *missing != stub);
            return Ok(());
        }
        let fetched = self.publisher.publish_while_awaiting(self.writer, self.archive.text(&stub.path)).await;
        let is_turned_away = matches!(fetched, Err(Error::Unavailable { .. } | Error::Refused { .. }));
        self.failures_in_a_row = if is_turned_away { self.failures_in_a_row + 1 } else { 0 };
        let attachment = match fetched {
            Err(error @ Error::Store(_)) => return Err(error),
            Err(error) if self.failures_in_a_row >= MAX_FAILURES_IN_A_ROW => return Err(error),
            Err(error) => {
                (self.archive.retrier.observer)(Event::Warning(error.to_string().lines().next().unwrap_or_default()));
                String::new()
            }
            Ok(attachment) => attachment.unwrap_or_default(),
        };
        self.cursor.missing.retain(|missing| *missing != stub);
        match stub.with_attachment(&attachment) {
            Some(report) => self.unsaved.push(report),
            // A mail about no bug, as the archive escapes it. Any other page is not the mail.
            None if html::is_escaped(&attachment) => {}
            None => self.cursor.missing.push(stub),
        }
        self.commit_now_and_then()
    }

    fn commit_now_and_then(&mut self) -> Result<()> {
        if self.unsaved.len() >= FETCHES_PER_COMMIT { self.commit() } else { Ok(()) }
    }

    fn commit(&mut self) -> Result<()> {
        self.cursor.store_in(&mut self.source);
        self.seen.extend(self.unsaved.iter().map(|report| report.id.clone()));
        Ok(self.writer.save(std::mem::take(&mut self.unsaved), Some(&self.source))?)
    }
}
