//! Imports saved files, folders of them, and files at a URL.
//!
//! One thread reads and parses while the caller's stores and indexes, with a bounded queue
//! between them, so memory does not grow with the input.

mod content;
mod document;
mod json;

use std::fs::File;
use std::io::{self, BufRead, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, SyncSender};

use jiff::Timestamp;
use kb_index::{Report, Source, Writer};
use reqwest::redirect::Policy;
use url::Url;
use walkdir::WalkDir;

use crate::error::{Error, Result};
use crate::http::{self, Failure, Retrier};
use crate::{Event, Network, Observer, sync};
use content::Item;

pub(crate) const LARGEST_RECORD: usize = 32 << 20;
const LARGEST_DOWNLOAD_MIB: u64 = 8 << 10;
const BYTES_PER_COMMIT: usize = 24 << 20;
/// The one source that all imported files count as.
const SOURCE_NAME: &str = "files";

#[derive(Default)]
struct Batch {
    items: Vec<Item>,
    bytes: usize,
}

/// Imports each of `paths`: a file, a folder, an http(s) URL, or `-` for standard input.
/// `repository` is assumed for JSON records that have a number and no URL.
pub fn import_files(
    writer: &mut Writer,
    paths: &[PathBuf],
    repository: &str,
    network: Network,
    observer: Observer<'_>,
) -> Result<()> {
    let (mut has_files, mut titles_only) = (false, 0);
    std::thread::scope(|scope| {
        let (sender, receiver) = mpsc::sync_channel(2);
        scope.spawn(move || read_all(paths, repository, network, observer, &sender));
        for Batch { items, .. } in receiver {
            let (mut reports, mut sources) = (Vec::new(), Vec::new());
            for item in items {
                has_files |= matches!(item, Item::Report(_) | Item::TitleOnly(_));
                titles_only += u64::from(matches!(item, Item::TitleOnly(_)));
                match item {
                    Item::Report(report) | Item::TitleOnly(report) | Item::Restored(report) => reports.push(*report),
                    Item::Note(note) => writer.restore_note(&note)?,
                    Item::Source(source) => sources.push(source),
                    Item::Unreadable { .. } => {}
                }
            }
            writer.save(reports, None)?;
            sources.into_iter().try_for_each(|source| restore_source(writer, source))?;
        }
        Ok::<_, Error>(())
    })?;
    if titles_only > 0 {
        observer(Event::Warning(&format!(
            "mails that hold only a title: {titles_only}; `kb import mail` fetches their bodies from the archive"
        )));
    }
    let mut source = sync::source_named(writer, SOURCE_NAME.to_owned())?;
    if has_files && (writer.has_changed() || source.synced_at.is_none()) {
        source.synced_at = Some(Timestamp::now());
        writer.save(Vec::new(), Some(&source))?;
    }
    Ok(())
}

/// The reports in one file's content, without those that cannot be read.
pub fn read_reports(content: &[u8]) -> io::Result<Vec<Report>> {
    let mut reports = Vec::new();
    content::read(content, "llvm/llvm-project", &mut |item| {
        if let Item::Report(report) | Item::TitleOnly(report) | Item::Restored(report) = item {
            reports.push(*report);
        }
        Ok(())
    })?;
    Ok(reports)
}

/// Either cursor is true of the joined store; the later one saves requests.
fn restore_source(writer: &mut Writer, mut source: Source) -> Result<()> {
    let own = sync::source_named(writer, source.name.clone())?;
    if source.synced_at > own.synced_at || (own.synced_at.is_none() && own.cursor.is_null()) {
        source.token_variable = own.token_variable;
        writer.save(Vec::new(), Some(&source))?;
    }
    Ok(())
}

fn read_all(paths: &[PathBuf], repository: &str, network: Network, observer: Observer<'_>, sender: &SyncSender<Batch>) {
    let files = list(paths, observer);
    let (done, mut total) =
        (AtomicU64::new(0), files.iter().filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum());
    let mut batch = Batch::default();
    let mut has_writer = true;
    for path in &files {
        let url = as_url(path);
        let name = url.as_ref().map_or_else(|| path.display().to_string(), http::shown);
        let input: io::Result<Box<dyn Read + Send>> = match &url {
            Some(url) => download(url, network, observer).map_err(io::Error::other).and_then(|file| {
                total += file.metadata()?.len();
                Ok(Box::new(file) as _)
            }),
            None if path == Path::new("-") => Ok(Box::new(io::stdin())),
            None => File::open(path).map(|file| Box::new(file) as _),
        };
        let mut take = |item: Item| {
            match &item {
                Item::Unreadable { line, reason } => {
                    observer(Event::Failed { place: &format!("{name}:{line}"), reason });
                    return Ok(());
                }
                Item::Report(report) | Item::TitleOnly(report) | Item::Restored(report) => {
                    batch.bytes += size_of::<Report>()
                        + report.body.iter().chain(report.comments.iter().flatten()).map(String::len).sum::<usize>();
                }
                Item::Note(_) | Item::Source(_) => {}
            }
            batch.items.push(item);
            observer(Event::Read { done: done.load(Ordering::Relaxed), total });
            has_writer = batch.bytes < BYTES_PER_COMMIT || sender.send(std::mem::take(&mut batch)).is_ok();
            if has_writer { Ok(()) } else { Err(io::ErrorKind::BrokenPipe.into()) }
        };
        let outcome = input.and_then(|input| content::read(Counted { input, done: &done }, repository, &mut take));
        match outcome {
            _ if !has_writer => return,
            Err(error) => observer(Event::Failed { place: &name, reason: &error.to_string() }),
            Ok(()) => {}
        }
    }
    _ = sender.send(batch);
}

/// Folders give their files in order, without hidden ones.
fn list(paths: &[PathBuf], observer: Observer<'_>) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        for entry in
            walk.filter_entry(|entry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b"."))
        {
            match entry {
                Ok(entry) if entry.file_type().is_file() => files.push(entry.into_path()),
                Ok(_) => {}
                Err(error) if error.loop_ancestor().is_some() => observer(Event::Warning(&error.to_string())),
                Err(error) => observer(Event::Failed {
                    place: &error.path().unwrap_or(path).display().to_string(),
                    reason: &http::causes(&error),
                }),
            }
        }
    }
    files
}

fn as_url(path: &Path) -> Option<Url> {
    Url::parse(path.to_str()?).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

fn download(url: &Url, network: Network, observer: Observer<'_>) -> Result<File> {
    let client = network.client(Policy::default())?;
    let unsaved = |error: io::Error| Failure::Final(Error::Argument(format!("cannot save the download: {error}")));
    let fetch = || async {
        let response = http::get(&client, url)
            .await?
            .ok_or_else(|| Failure::Final(Error::Argument("the server has no such file, or refused it".to_owned())))?;
        let mut file = tempfile::tempfile().map_err(unsaved)?;
        http::read_body(response, LARGEST_DOWNLOAD_MIB, |piece| file.write_all(piece)).await?;
        file.rewind().map_err(unsaved)?;
        Ok(file)
    };
    http::runtime()?.block_on(Retrier::new(network, observer).run(url, fetch))
}

/// Replaces `line` with the next line; empty at the end. One longer than `most` is cut just after that.
pub(crate) fn read_line(input: &mut dyn BufRead, line: &mut Vec<u8>, most: usize) -> io::Result<()> {
    line.clear();
    input.take(most as u64 + 1).read_until(b'\n', line)?;
    if line.len() > most && !line.ends_with(b"\n") {
        input.skip_until(b'\n')?;
    }
    Ok(())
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
