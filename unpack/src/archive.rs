//! Finds the texts behind a path: the files of a folder, and the members of a zip or tar archive.
//!
//! Nothing is ever unpacked under its own name, so an archive cannot write anywhere.

use std::io::{self, Read, Seek};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use tempfile::SpooledTempFile;
use walkdir::WalkDir;

use crate::text::{self, Allowance, Bytes};

const MAX_MEMBERS: usize = 100_000;
/// CI services zip whatever they are given, also other archives.
const MAX_NESTING: usize = 3;
/// The server takes no more than this, so nothing that is sent to it touches the disk.
const MAX_BYTES_IN_MEMORY: usize = 64 << 20;
const TAR_MAGIC: std::ops::Range<usize> = 257..262;

/// What [`files_below`] finds.
pub enum Listed {
    /// A file, or something that could not be listed: opening it fails too, and says why.
    File(PathBuf),
    /// A link to a folder that holds it, in words.
    LinkLoop(String),
}

/// The files below `folder`, in order and without hidden ones. Links are followed.
pub fn files_below(folder: &Path) -> impl Iterator<Item = Listed> {
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let shown =
        walk.filter_entry(|entry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b"."));
    shown.filter_map(|entry| match entry {
        Ok(entry) => entry.file_type().is_file().then(|| Listed::File(entry.into_path())),
        Err(error) if error.loop_ancestor().is_some() => Some(Listed::LinkLoop(error.to_string())),
        Err(error) => Some(Listed::File(error.path().unwrap_or(folder).to_owned())),
    })
}

/// Receives a text, decompressed and as UTF-8. The name is its path within an archive, if it is in one.
type Take<'a> = &'a mut dyn FnMut(Option<&str>, io::Result<Bytes<'_>>) -> ControlFlow<()>;

/// Gives `take` the text of `input`, or of each member that is not hidden if it is an archive.
/// Fails if an archive cannot be read on, or expands past `max_bytes` in all.
pub fn each_text(
    input: impl Read + Send,
    max_bytes: u64,
    mut take: impl FnMut(Option<&str>, io::Result<Box<dyn Read + Send + '_>>) -> ControlFlow<()>,
) -> io::Result<()> {
    // A member of a compressed tar passes both, and must not be counted twice.
    let (streams, members) = (Allowance::new(max_bytes), Allowance::new(max_bytes));
    Unpacker { take: &mut take, streams, members, member_count: 0, is_stopped: false }.unpack(Box::new(input), None, 0)
}

struct Unpacker<'a> {
    take: Take<'a>,
    streams: Allowance,
    members: Allowance,
    member_count: usize,
    is_stopped: bool,
}

impl Unpacker<'_> {
    fn unpack(&mut self, input: Bytes<'_>, name: Option<&str>, depth: usize) -> io::Result<()> {
        let (start, bytes) = text::peek(text::decompressed(input, &self.streams)?, TAR_MAGIC.end as u64);
        let is_zip = start.starts_with(b"PK\x03\x04") || start.starts_with(b"PK\x05\x06");
        let is_tar = start.get(TAR_MAGIC) == Some(b"ustar") && start.contains(&0);
        if !is_zip && !is_tar {
            self.give(name, Ok(text::decoded(bytes)));
            Ok(())
        } else if depth == MAX_NESTING {
            Err(io::Error::other(format!("it is past the limit of {MAX_NESTING} archives within each other")))
        } else if is_zip {
            self.zip(bytes, name, depth)
        } else {
            self.tar(bytes, name, depth)
        }
    }

    fn zip(&mut self, bytes: Bytes<'_>, name: Option<&str>, depth: usize) -> io::Result<()> {
        let damaged = |error| io::Error::other(format!("the zip archive is damaged or cut short ({error})"));
        let mut archive = zip::ZipArchive::new(spooled(bytes)?).map_err(damaged)?;
        for index in 0..archive.len() {
            let entry = archive.by_index_raw(index).map_err(damaged)?;
            let (path, is_file) = (String::from_utf8_lossy(entry.name_raw()).into_owned(), entry.is_file());
            drop(entry);
            if is_file && !self.is_stopped {
                self.member(archive.by_index(index).map_err(io::Error::other), &path, name, depth)?;
            }
        }
        Ok(())
    }

    fn tar(&mut self, bytes: Bytes<'_>, name: Option<&str>, depth: usize) -> io::Result<()> {
        let mut archive = tar::Archive::new(bytes);
        // Zeros end one archive, and another may follow.
        archive.set_ignore_zeros(true);
        for entry in archive.entries()? {
            let entry = entry?;
            let (path, kind) = (String::from_utf8_lossy(&entry.path_bytes()).into_owned(), entry.header().entry_type());
            if kind.is_file() || kind.is_gnu_sparse() {
                self.member(Ok(entry), &path, name, depth)?;
            }
            if self.is_stopped {
                break;
            }
        }
        Ok(())
    }

    /// A member that cannot be read costs only itself, unless it has spent the allowance.
    fn member(
        &mut self,
        content: io::Result<impl Read>,
        path: &str,
        archive: Option<&str>,
        depth: usize,
    ) -> io::Result<()> {
        self.member_count += 1;
        if self.member_count > MAX_MEMBERS {
            return Err(io::Error::other(format!("it is over the limit of {MAX_MEMBERS} files in an archive")));
        }
        let path = path.trim_start_matches("./").trim_start_matches('/');
        if path.split('/').any(|part| (part.starts_with('.') && part != "..") || part == "__MACOSX") {
            return Ok(());
        }
        let name = archive.map_or_else(|| path.to_owned(), |archive| format!("{archive}/{path}"));
        let copy = content.and_then(|content| spooled(self.members.limit(content)));
        match copy.and_then(|copy| self.unpack(Box::new(copy), Some(&name), depth + 1)) {
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge || self.member_count > MAX_MEMBERS => {
                return Err(error);
            }
            Err(error) => self.give(Some(&name), Err(error)),
            Ok(()) => {}
        }
        self.streams.spend(0)
    }

    fn give(&mut self, name: Option<&str>, text: io::Result<Bytes<'_>>) {
        self.is_stopped = (self.take)(name, text).is_break();
    }
}

/// A copy that can be read out of order, and on another thread.
fn spooled(mut input: impl Read) -> io::Result<SpooledTempFile> {
    let mut copy = SpooledTempFile::new(MAX_BYTES_IN_MEMORY);
    io::copy(&mut input, &mut copy)?;
    copy.rewind().map(|()| copy)
}
