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

use std::collections::BTreeSet;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use kb_index::{Report, Source, Writer};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::http::{self, Retrier};
use crate::{Event, Network, Observer, sync};
use archive::{Archive, Month};
use message::{Mail, Stub};

pub const DEFAULT_ARCHIVE: &str = "https://lists.llvm.org/pipermail/llvm-bugs/";

/// The newest mbox is still growing, and the one before may be a nightly copy that lacks a day.
const RECENT_MONTHS: usize = 2;
const FETCHES_PER_COMMIT: usize = 20;
/// After this many attachments in a row have failed every retry, the server is down.
const MOST_FAILURES_IN_A_ROW: u32 = 3;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Cursor {
    pub(crate) url: String,
    pub(crate) since: Option<Timestamp>,
    /// Months that were read after they had stopped growing.
    finished: BTreeSet<String>,
    /// Attachments to try again.
    missing: Vec<Stub>,
}

struct Walk<'a> {
    archive: Archive<'a>,
    writer: &'a mut Writer,
    source: Source,
    cursor: Cursor,
    unsaved: Vec<Report>,
    failures_in_a_row: u32,
}

/// Imports the archive at `url`, back to `since` or to its start.
pub fn import_mail(
    writer: &mut Writer,
    url: &str,
    since: Option<Timestamp>,
    network: Network,
    observer: Observer<'_>,
) -> Result<()> {
    let base = http::base_url(url)?;
    let source = sync::source_named(
        writer,
        format!("mail {base}{}", since.map(|since| format!(" --since {since}")).unwrap_or_default()),
    )?;
    let earlier =
        if let Some(sync::Cursor::Mail(cursor)) = sync::Cursor::of(&source) { cursor } else { Cursor::default() };
    let cursor = Cursor { url: base.to_string(), since, ..earlier };
    let archive = Archive::new(base, Retrier::new(network, observer))?;
    let mut walk = Walk { archive, writer, source, cursor, unsaved: Vec::new(), failures_in_a_row: 0 };
    let outcome = http::runtime()?.block_on(walk.run());
    if outcome.is_err() && !walk.unsaved.is_empty() {
        walk.commit()?;
    }
    outcome
}

impl Walk<'_> {
    async fn run(&mut self) -> Result<()> {
        let observer = self.archive.retrier.observer;
        let first_day = self.cursor.since.map(|since| since.to_zoned(TimeZone::UTC).date().first_of_month());
        let overdue = self.cursor.missing.clone();
        let months = self.archive.months().await?;
        let wanted = months
            .iter()
            .enumerate()
            .filter(|(_, month)| Some(month.first_day) >= first_day && !self.cursor.finished.contains(&month.name));
        let wanted: Vec<_> = wanted.collect();
        for (position, &(age, month)) in wanted.iter().enumerate() {
            observer(Event::Stage(&format!("{} (month {} of {})", month.name, position + 1, wanted.len())));
            let is_whole = match self.read_month(month).await {
                Err(Error::Unexpected { url, reason }) => {
                    observer(Event::Failed { place: &url, reason: &reason });
                    false
                }
                other => other?,
            };
            if is_whole && age >= RECENT_MONTHS {
                self.cursor.finished.insert(month.name.clone());
            }
            self.commit()?;
        }
        for stub in overdue {
            self.fetch_attachment(stub).await?;
        }
        if !self.cursor.missing.is_empty() {
            observer(Event::Warning(&format!(
                "attachments missing from the archive: {}; `kb sync` will try them again",
                self.cursor.missing.len()
            )));
        }
        self.source.synced_at = Some(Timestamp::now());
        self.commit()?;
        if self.cursor.since.is_none() { sync::drop_filtered(self.writer, &self.source) } else { Ok(()) }
    }

    /// Says whether every message of the month was found.
    async fn read_month(&mut self, month: &Month) -> Result<bool> {
        let observer = self.archive.retrier.observer;
        let mbox = match &month.mbox {
            Some(path) => self.archive.bytes(path).await?,
            None => None,
        };
        let Some(mbox) = mbox else { return self.read_pages(month).await };
        let mut mails = Vec::new();
        let split = mbox::split(&mut &mbox[..], |_, raw| {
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
                match self.archive.text(&path).await?.as_deref().and_then(Mail::from_page) {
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
        let fetched = if self.writer.has_part(&stub.path)? {
            Ok(Some(String::new()))
        } else {
            self.archive.text(&stub.path).await
        };
        self.failures_in_a_row =
            if matches!(fetched, Err(Error::Unavailable { .. })) { self.failures_in_a_row + 1 } else { 0 };
        let attachment = match fetched {
            Err(error) if self.failures_in_a_row == MOST_FAILURES_IN_A_ROW => return Err(error),
            other => other.ok().flatten(),
        };
        self.cursor.missing.retain(|missing| *missing != stub);
        match attachment {
            Some(attachment) => self.unsaved.extend(stub.with_attachment(&attachment)),
            None => self.cursor.missing.push(stub),
        }
        self.commit_now_and_then()
    }

    fn commit_now_and_then(&mut self) -> Result<()> {
        if self.unsaved.len() >= FETCHES_PER_COMMIT { self.commit() } else { Ok(()) }
    }

    fn commit(&mut self) -> Result<()> {
        sync::Cursor::Mail(self.cursor.clone()).store_in(&mut self.source);
        self.writer.save(std::mem::take(&mut self.unsaved), Some(&self.source))?;
        Ok(self.writer.publish()?)
    }
}
