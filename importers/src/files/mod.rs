//! Imports saved files, folders of them, and files at a URL.
//!
//! One thread reads and parses while the caller's stores and indexes, with a bounded queue
//! between them, so memory does not grow with the input.

mod content;
mod document;
mod json;
mod lists;
pub(crate) mod snapshot;
mod table;

use std::fs::File;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, SyncSender};

use jiff::Timestamp;
use kb_index::{Export, Provenance, Report, SourceKind, Writer};
use url::Url;

use crate::error::{Error, Result};
use crate::http::{self, Network};
use crate::issue_json::NEEDS_REPOSITORY;
use crate::progress::{Event, Observer};
use crate::sources;
use content::Item;
use kb_unpack::{Listed, each_text, files_below};

const MAX_EXPANSION_BYTES: u64 = 32 << 30;
const BYTES_PER_COMMIT: usize = 24 << 20;
/// The one source that all imported files count as.
const SOURCE_NAME: &str = "files";

/// What the user says of the files.
#[derive(Clone, Copy, Debug, Default)]
pub struct FileOptions<'a> {
    /// The repository of records that have a number and no URL. Without it, those are refused.
    pub repository: Option<&'a str>,
    /// An export is the user's own backup, so its notes and logs are theirs.
    pub is_users: bool,
}

#[derive(Default)]
struct Batch {
    reports: Vec<Report>,
    titles_only: u64,
    bytes: usize,
    /// It follows the reports.
    export: Option<(Export, Provenance)>,
    /// Where that export came from, if it is to be loaded again by a sync.
    snapshot: Option<snapshot::Cursor>,
}

/// Imports each of `paths`: a file, a folder, an http(s) URL, or `-` for standard input.
pub fn import_files(
    writer: &mut Writer,
    paths: &[PathBuf],
    options: FileOptions<'_>,
    network: Network,
    observer: Observer<'_>,
) -> Result<()> {
    let (mut has_files, mut titles_only, bytes_read) = (false, 0, &AtomicU64::new(0));
    std::thread::scope(|scope| {
        let (sender, receiver) = mpsc::sync_channel(2);
        let reader = Reader {
            options,
            location: String::new(),
            has_asked_for_repository: false,
            observer,
            sender,
            batch: Batch::default(),
            bytes_read,
            bytes_in_all: 0,
            is_stopped: false,
            download: None,
        };
        scope.spawn(move || reader.read_all(paths, network));
        for batch in receiver {
            has_files |= !batch.reports.is_empty();
            titles_only += batch.titles_only;
            writer.save(batch.reports, None)?;
            batch.export.map_or(Ok(()), |(export, provenance)| writer.load(export, &provenance))?;
            batch.snapshot.map_or(Ok(()), |snapshot| snapshot.remember(writer))?;
        }
        Ok::<_, Error>(())
    })?;
    if titles_only > 0 {
        observer(Event::Warning(&format!(
            "mails that hold only a title: {titles_only}; `kb import mail` fetches their bodies from the archive"
        )));
    }
    let mut source = sources::named(writer, SOURCE_NAME.to_owned(), SourceKind::Files)?;
    if has_files && (writer.has_changed() || source.synced_at.is_none()) {
        (source.synced_at, source.loaded_from) = (Some(Timestamp::now()), None);
        writer.save(Vec::new(), Some(&source))?;
    }
    Ok(())
}

/// The reports in one file's content, without those that cannot be read.
pub fn read_reports(content: &[u8]) -> io::Result<Vec<Report>> {
    let mut reports = Vec::new();
    let mut take = |item| {
        match item {
            Item::Report(report) | Item::TitleOnly(report) => reports.push(*report),
            Item::Export(export) => reports.extend(export.into_reports()?),
            Item::Unreadable { .. } => {}
        }
        Ok(())
    };
    let mut outcome = Ok(());
    each_text(content, MAX_EXPANSION_BYTES, |_, text| {
        outcome = text.and_then(|text| content::read(text, None, &mut take));
        if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    outcome.map(|()| reports)
}

/// The thread that reads and parses.
struct Reader<'a> {
    options: FileOptions<'a>,
    /// The whole path or the URL of the file that is being read.
    location: String,
    /// The file for which the lack of `--repo` was last reported, so that it is reported once and not for each row.
    has_asked_for_repository: bool,
    observer: Observer<'a>,
    sender: SyncSender<Batch>,
    batch: Batch,
    bytes_read: &'a AtomicU64,
    bytes_in_all: u64,
    /// The store has failed, so there is no use in reading on.
    is_stopped: bool,
    /// The file that is being read, if it came from a URL.
    download: Option<snapshot::Cursor>,
}

impl Reader<'_> {
    fn read_all(mut self, paths: &[PathBuf], network: Network) {
        let files = self.list(paths);
        self.bytes_in_all = files.iter().filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum();
        for path in &files {
            let name = as_url(path).map_or_else(|| path.display().to_string(), |url| http::shown(&url));
            let whole_path =
                std::path::absolute(path).ok().filter(|_| as_url(path).is_none() && path != Path::new("-"));
            self.location = whole_path.map_or_else(|| name.clone(), |path| path.display().to_string());
            self.has_asked_for_repository = false;
            if let Err(error) = self.open(path, network).and_then(|input| self.read_file(input, &name)) {
                (self.observer)(Event::Failed { place: &name, reason: &error.to_string() });
            }
            if self.is_stopped {
                return;
            }
        }
        _ = self.sender.send(self.batch);
    }

    fn list(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for path in paths {
            if !path.is_dir() {
                files.push(path.clone());
                continue;
            }
            for found in files_below(path) {
                match found {
                    Listed::File(file) => files.push(file),
                    Listed::LinkLoop(warning) => (self.observer)(Event::Warning(&warning)),
                }
            }
        }
        files
    }

    fn open(&mut self, path: &Path, network: Network) -> io::Result<Box<dyn Read + Send>> {
        self.download = None;
        if let Some(url) = as_url(path) {
            let (file, download) = snapshot::fetch(&url, None, network, self.observer).map_err(io::Error::other)?;
            self.download = Some(download);
            self.bytes_in_all += file.metadata()?.len();
            return Ok(Box::new(file));
        }
        Ok(if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })
    }

    fn read_file(&mut self, input: impl Read + Send, name: &str) -> io::Result<()> {
        each_text(Counted { input, done: self.bytes_read }, MAX_EXPANSION_BYTES, |member, text| {
            let place = member.map_or_else(|| name.to_owned(), |member| format!("{name}/{member}"));
            // A sync loads an export, and unpacks no archive.
            self.download.take_if(|_| member.is_some());
            let outcome = text.and_then(|text| {
                content::read(text, self.options.repository, &mut |item| self.take(item, &place, member))
            });
            if self.is_stopped {
                return ControlFlow::Break(());
            }
            if let Err(error) = outcome {
                (self.observer)(Event::Failed { place: &place, reason: &error.to_string() });
            }
            ControlFlow::Continue(())
        })
    }

    fn take(&mut self, item: Item, place: &str, member: Option<&str>) -> io::Result<()> {
        self.batch.titles_only += u64::from(matches!(item, Item::TitleOnly(_)));
        match item {
            Item::Unreadable { line, reason } => {
                if reason != NEEDS_REPOSITORY || !std::mem::replace(&mut self.has_asked_for_repository, true) {
                    (self.observer)(Event::Failed { place: &format!("{place}:{line}"), reason: &reason });
                }
                return Ok(());
            }
            Item::Report(report) | Item::TitleOnly(report) => {
                let texts = report.body.iter().chain(report.comments.iter().flatten());
                self.batch.bytes += size_of::<Report>() + texts.map(String::len).sum::<usize>();
                self.batch.reports.push(*report);
            }
            Item::Export(export) => self.take_export(export, place, member),
        }
        (self.observer)(Event::Read { done: self.bytes_read.load(Ordering::Relaxed), total: self.bytes_in_all });
        self.is_stopped =
            self.batch.bytes >= BYTES_PER_COMMIT && self.sender.send(std::mem::take(&mut self.batch)).is_err();
        if self.is_stopped { Err(io::ErrorKind::BrokenPipe.into()) } else { Ok(()) }
    }

    fn take_export(&mut self, export: Export, place: &str, member: Option<&str>) {
        if let Some(damage) = export.damage() {
            let reason = format!(
                "the export is incomplete ({damage}); only issues that the store lacks were loaded, and no sync cursors"
            );
            (self.observer)(Event::Failed { place, reason: &reason });
        }
        let download =
            self.download.take().filter(|download| !self.options.is_users && download.may_be_remembered(self.observer));
        let location = [Some(self.location.as_str()), member].into_iter().flatten().collect::<Vec<_>>().join("/");
        let name = match place {
            "-" => "standard input",
            url if url.contains("://") => url,
            path => path.rsplit(['/', '\\']).next().unwrap_or(path),
        };
        let provenance = Provenance {
            name: name.to_owned(),
            location,
            is_subscribed: download.is_some(),
            is_users: self.options.is_users,
        };
        self.batch.snapshot = download.filter(|_| export.damage().is_none());
        // It holds a file open, so it is passed on at once.
        (self.batch.export, self.batch.bytes) = (Some((export, provenance)), BYTES_PER_COMMIT);
    }
}

fn as_url(path: &Path) -> Option<Url> {
    Url::parse(path.to_str()?).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

struct Counted<'a, R> {
    input: R,
    done: &'a AtomicU64,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input.read(buffer).inspect(|&length| _ = self.done.fetch_add(length as u64, Ordering::Relaxed))
    }
}
