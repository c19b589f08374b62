//! Where the index lives, and which files there are kb's own.
//!
//! `--db` may name a folder that already has an `index/`. kb then keeps out of it, and even in its own
//! folder it removes only files that are named as tantivy names them.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tantivy::{Index, IndexMeta};

use crate::error::{Error, Result};

const USUAL_NAME: &str = "index";
const OTHER_NAME: &str = "kb.index";
/// Marks the folder as kb's. Its date says when the index was last checked.
const MARKER: &str = "kb-index";
const META: &str = "meta.json";
/// Beside an index of format 2. Nothing reads it.
const UNUSED_FILE: &str = "common-clues";
/// An index up to this size is checked whenever it is opened, in about a millisecond.
const MAX_ALWAYS_CHECKED_BYTES: u64 = 4 << 20;

/// The folder that holds, or will hold, one store's index.
#[derive(Clone, Debug)]
pub(super) struct Folder(PathBuf);

/// The files of one commit as they were when it was opened. tantivy writes each only once.
#[derive(Default)]
pub(super) struct SegmentFiles(Vec<SegmentFile>);

#[derive(PartialEq)]
struct SegmentFile {
    path: PathBuf,
    bytes: u64,
    modified: SystemTime,
}

impl Folder {
    pub(super) fn of(store_folder: &Path) -> Result<Self> {
        let [usual, other] = [USUAL_NAME, OTHER_NAME].map(|name| Self(store_folder.join(name)));
        if other.is_ours() {
            Ok(other)
        } else if usual.is_ours() || usual.is_free() {
            Ok(usual)
        } else if other.is_free() {
            Ok(other)
        } else {
            let reason =
                format!("`{USUAL_NAME}` and `{OTHER_NAME}` in it are not kb's\n  give another folder with --db");
            Err(Error::Store { path: store_folder.to_owned(), reason })
        }
    }

    pub(super) fn path(&self) -> &Path {
        &self.0
    }

    /// Leaves the folder marked as kb's, and without an index.
    pub(super) fn clear(&self) -> io::Result<()> {
        fs::create_dir_all(&self.0)?;
        fs::File::options().create(true).append(true).open(self.0.join(MARKER))?;
        let mut names = self.file_names()?;
        names
            .retain(|name| [META, ".managed.json", UNUSED_FILE].contains(&name.as_str()) || segment_of(name).is_some());
        // Readers that come in between must find no index, not half of one.
        names.sort_by_key(|name| name != META);
        for name in names {
            match fs::remove_file(self.0.join(&name)) {
                // Windows keeps a file that some kb has mapped. No new segment has its name, and the next rebuild tries again.
                Err(error) if segment_of(&name).is_some() => tracing::debug!("{name} stays for now: {error}"),
                outcome => outcome?,
            }
        }
        Ok(())
    }

    pub(super) fn segment_files(&self, commit: &IndexMeta) -> Result<SegmentFiles> {
        let segments: Vec<String> = commit.segments.iter().map(|segment| segment.id().uuid_string()).collect();
        let mut names = self.file_names()?;
        names.retain(|name| segment_of(name).is_some_and(|segment| segments.iter().any(|live| live == segment)));
        Ok(SegmentFiles(names.into_iter().filter_map(|name| SegmentFile::at(self.0.join(name))).collect()))
    }

    /// Reads every byte if the index is small or a file was written to after its commit. Damage can
    /// give wrong answers, or end the process, without any read failing.
    pub(super) fn check_if_suspect(&self, index: &Index, files: &SegmentFiles) -> Result<()> {
        let modified = |name| self.0.join(name).metadata().and_then(|metadata| metadata.modified()).ok();
        let trusted_until = modified(META).max(modified(MARKER));
        let is_touched = files.0.iter().any(|file| Some(file.modified) > trusted_until);
        if is_touched || files.0.iter().map(|file| file.bytes).sum::<u64>() <= MAX_ALWAYS_CHECKED_BYTES {
            files.check(index)?;
        }
        // Copying a store touches every file, and need not be paid for twice.
        let marker = || fs::File::options().append(true).open(self.0.join(MARKER));
        if is_touched && let Err(error) = marker().and_then(|marker| marker.set_modified(SystemTime::now())) {
            tracing::debug!("the index will be checked again next time: {error}");
        }
        Ok(())
    }

    /// Format 1 left no marker, but its stamp is in the commit.
    fn is_ours(&self) -> bool {
        let has_stamp = |meta: String| meta.contains(r#"{\"position\":{\"store\":"#);
        self.0.join(MARKER).is_file() || fs::read_to_string(self.0.join(META)).is_ok_and(has_stamp)
    }

    fn is_free(&self) -> bool {
        self.0.symlink_metadata().is_err() || self.file_names().is_ok_and(|names| names.is_empty())
    }

    fn file_names(&self) -> io::Result<Vec<String>> {
        fs::read_dir(&self.0)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }
}

impl SegmentFiles {
    pub(super) fn check(&self, index: &Index) -> Result<()> {
        for name in self.0.iter().filter_map(|file| file.path.file_name()) {
            if !index.directory().validate_checksum(Path::new(name)).map_err(tantivy::TantivyError::from)? {
                return Err(Error::Index(format!("{} is damaged", name.display())));
            }
        }
        Ok(())
    }

    /// Reading a mapped file that has been cut short would end the process.
    pub(super) fn are_untouched(&self) -> bool {
        self.0.iter().all(|file| SegmentFile::at(file.path.clone()).as_ref() == Some(file))
    }
}

impl SegmentFile {
    fn at(path: PathBuf) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        Some(Self { bytes: metadata.len(), modified: metadata.modified().ok()?, path })
    }
}

/// The segment in a name such as `0f3a….idx` or `0f3a….12.del`.
fn segment_of(file_name: &str) -> Option<&str> {
    const ENDINGS: [&str; 8] = ["idx", "pos", "term", "store", "temp", "fast", "fieldnorm", "del"];
    let (segment, _) = file_name.split_once('.')?;
    let is_segment = segment.len() == 32 && segment.bytes().all(|byte| byte.is_ascii_hexdigit());
    (is_segment && ENDINGS.contains(&file_name.rsplit('.').next()?)).then_some(segment)
}
