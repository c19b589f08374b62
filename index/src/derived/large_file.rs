//! A large file of the index, which is mapped only once that pays.
//!
//! One match needs a few hundred scattered pieces. Copying each is quicker than the page fault, which would also
//! map, and count as kb's memory, a hundred times as much around it.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use tantivy::directory::{FileHandle, FileSlice, MmapDirectory, OwnedBytes};
use tantivy::{Directory, HasLen};

/// Smaller files are mapped at once, so that few stay open.
const SMALLEST_FILE: u64 = 1 << 20;
const LARGEST_COPIED_PIECE: usize = 64 << 10;
/// More than one match takes from one file.
const MOST_COPIED_PIECES: usize = 1000;

#[derive(Debug)]
pub(super) struct LargeFile {
    file: FileSlice,
    copied_pieces: AtomicUsize,
    directory: MmapDirectory,
    name: PathBuf,
    /// `None` within, if a merge has removed its name since it was opened.
    mapped: OnceLock<Option<Arc<dyn FileHandle>>>,
}

impl LargeFile {
    pub(super) fn open(directory: &MmapDirectory, folder: &Path, name: &Path) -> Option<Self> {
        let path = folder.join(name);
        // Elsewhere, threads that read one file share its position.
        if !cfg!(unix) || path.metadata().ok()?.len() < SMALLEST_FILE {
            return None;
        }
        let (file, directory, name) = (FileSlice::open(&path).ok()?, directory.clone(), name.to_owned());
        Some(Self { file, copied_pieces: AtomicUsize::new(0), directory, name, mapped: OnceLock::new() })
    }

    fn is_worth_mapping(&self, piece: &Range<usize>) -> bool {
        let count_one = |copied| (copied < MOST_COPIED_PIECES).then_some(copied + 1);
        piece.len() > LARGEST_COPIED_PIECE
            || self.copied_pieces.fetch_update(Ordering::Relaxed, Ordering::Relaxed, count_one).is_err()
    }
}

impl HasLen for LargeFile {
    fn len(&self) -> usize {
        self.file.len()
    }
}

impl FileHandle for LargeFile {
    fn read_bytes(&self, piece: Range<usize>) -> io::Result<OwnedBytes> {
        let mapped = || self.mapped.get_or_init(|| self.directory.get_file_handle(&self.name).ok()).as_ref();
        match self.is_worth_mapping(&piece).then(mapped).flatten() {
            Some(mapped) => mapped.read_bytes(piece),
            None if piece.is_empty() => Ok(OwnedBytes::empty()),
            None => self.file.read_bytes_slice(piece),
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn pieces_are_right_before_and_after_mapping_even_if_a_merge_has_removed_the_file() {
        let (folder, name) = (tempfile::tempdir().unwrap(), Path::new("segment.idx"));
        let bytes: Vec<u8> = (0..SMALLEST_FILE).map(|at| (at % 251) as u8).collect();
        for is_removed in [false, true] {
            std::fs::write(folder.path().join(name), &bytes).unwrap();
            let file = LargeFile::open(&MmapDirectory::open(&folder).unwrap(), folder.path(), name).unwrap();
            if is_removed {
                std::fs::remove_file(folder.path().join(name)).unwrap();
            }
            let small = (0..2 * MOST_COPIED_PIECES).map(|number| number * 100..number * 100 + number % 7);
            for piece in small.chain(std::iter::once(1..bytes.len())) {
                assert_eq!(file.read_bytes(piece.clone()).unwrap().as_slice(), &bytes[piece]);
            }
            assert_eq!(file.mapped.get().map(Option::is_none), Some(is_removed));
        }
    }
}
