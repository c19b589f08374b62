//! One commit of the index, open for reading.

use std::path::Path;
use std::sync::{Arc, Mutex};

use kb_matcher::{Clue, Counts};
use rustc_hash::FxHashMap;
use tantivy::{DocAddress, Index, IndexMeta, ReloadPolicy, Searcher, Term};

use super::common_clues::CommonClues;
use super::directory::{Access, SharedDirectory};
use super::folder::{Folder, SegmentFiles};
use super::postings::{Entry, Remembered};
use super::schema::{self, Stamp};
use super::{Record, Segment, clues};
use crate::error::{Error, Result, catching_panics};
use crate::store::{Position, Store};

pub(crate) struct Snapshot {
    searcher: Searcher,
    segments: Vec<Segment>,
    stamp: Stamp,
    files: SegmentFiles,
    common_clues: Option<CommonClues>,
    terms: Remembered,
    pub(super) links: Mutex<Links>,
}

/// What is already known of a snapshot's links.
#[derive(Default)]
pub(super) struct Links {
    /// By the key of each issue on a chain, where that chain ends.
    pub(super) ends: FxHashMap<u64, Arc<Record>>,
    /// An original with thousands of duplicates is large, and each of them leads to it.
    pub(super) originals: FxHashMap<DocAddress, Arc<Record>>,
}

impl Snapshot {
    /// Fails if the index is missing, damaged or of another format.
    pub(crate) fn open(store_folder: &Path) -> Result<Self> {
        let folder = Folder::of(store_folder)?;
        let attempt = || {
            let index = Index::open(SharedDirectory::open(folder.path(), Access::Read)?)?;
            let commit = index.load_metas()?;
            let files = folder.segment_files(&commit)?;
            folder.check_if_suspect(&index, &files)?;
            let snapshot = Self::of(&index, commit)?;
            Ok(Self { files, common_clues: CommonClues::read(folder.path(), snapshot.segments()), ..snapshot })
        };
        catching_panics(attempt).or_else(|_| catching_panics(attempt))
    }

    /// The index on disk, if catching up, rather than a rebuild, would bring it level with `store`.
    pub(super) fn following(store_folder: &Path, store: &Store) -> Result<Option<Self>> {
        let snapshot = match Self::open(store_folder) {
            Ok(snapshot) => snapshot,
            Err(Error::Index(reason)) => {
                tracing::debug!("there is no usable index: {reason}");
                return Ok(None);
            }
            Err(other) => return Err(other),
        };
        let position = snapshot.position();
        if !snapshot.stamp.is_of_this_version() {
            tracing::debug!("the index was made by another version of kb");
        } else if store.position_at(position.change)?.as_ref() != Some(position) {
            tracing::debug!("the index was made from another store, or from another copy of this one");
        } else {
            return Ok(Some(snapshot));
        }
        Ok(None)
    }

    /// `commit` is read before the segments are: a stamp that is too old only causes a needless check.
    pub(super) fn of(index: &Index, commit: IndexMeta) -> Result<Self> {
        let stamp = serde_json::from_str(&commit.payload.unwrap_or_default());
        Self::stamped(index, stamp.map_err(|error| Error::Index(error.to_string()))?)
    }

    fn stamped(index: &Index, stamp: Stamp) -> Result<Self> {
        if index.schema() != schema::schema() {
            return Err(Error::Index("its schema is another version's".to_owned()));
        }
        schema::register_tokenizer(index);
        let searcher = index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?.searcher();
        let segments = (0..).zip(searcher.segment_readers()).map(|(ordinal, reader)| Segment::open(ordinal, reader));
        Ok(Self {
            segments: segments.collect::<Result<_>>()?,
            searcher,
            stamp,
            files: SegmentFiles::default(),
            common_clues: None,
            terms: Remembered::default(),
            links: Mutex::default(),
        })
    }

    /// Spares later readers of this commit from counting its common clues. `folder` is the index's.
    pub(super) fn with_common_clues_written(self, folder: &Path) -> Result<Self> {
        if self.common_clues.is_some() {
            return Ok(self);
        }
        let counted = catching_panics(|| CommonClues::count(self.segments(), self.with_clue(Clue::crash())?))?;
        counted.write(folder, self.segments()).map_err(|error| Error::writing(folder, &error))?;
        Ok(Self { common_clues: Some(counted), ..self })
    }

    /// That of an empty store. It is made without a writer, whose threads would cost more than a match.
    pub(crate) fn empty() -> Result<Self> {
        let index = Index::builder().schema(schema::schema()).create_in_ram()?;
        Self::stamped(&index, Stamp::empty(Position::default()))
    }

    pub(super) fn stamp(&self) -> &Stamp {
        &self.stamp
    }

    pub(crate) fn position(&self) -> &Position {
        &self.stamp.position
    }

    /// Whether its files are still as they were when it was opened.
    pub(crate) fn is_untouched(&self) -> bool {
        self.files.are_untouched()
    }

    /// Reads every byte of the index.
    pub(crate) fn check(&self) -> Result<()> {
        catching_panics(|| self.files.check(self.searcher.index()))
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.stamp.is_complete
    }

    pub(crate) fn searcher(&self) -> &Searcher {
        &self.searcher
    }

    pub(crate) fn segments(&self) -> &[Segment] {
        &self.segments
    }

    pub(crate) fn issues(&self) -> u64 {
        self.searcher.num_docs()
    }

    pub(crate) fn load(&self, document: DocAddress) -> Result<Record> {
        self.segments[document.segment_ord as usize].record(document.doc_id)
    }

    pub(crate) fn entry(&self, term: Term) -> Result<Arc<Entry>> {
        Ok(self.terms.look_up(term, self.segments())?.0)
    }

    fn count(&self, term: Term) -> Result<u32> {
        Ok(self.terms.look_up(term, self.segments())?.1)
    }

    pub(crate) fn holders(&self, term: &Term) -> Result<Vec<DocAddress>> {
        Entry::of(term, self.segments())?.holders(self.segments())
    }

    pub(crate) fn documents_with(&self, clue: Clue) -> Result<Vec<DocAddress>> {
        self.holders(&clues::term(clue))
    }

    /// Finds the issues of a repository. Format 1 left out its host, and scripts may still.
    pub(crate) fn repository_clue(&self, name: &str) -> Result<Clue> {
        let exact = clues::repository(name);
        Ok(if self.with_clue(exact)? > 0 { exact } else { clues::former_repository(name) })
    }

    /// Visits each issue that shows a crash, with its key and its number of crashes.
    pub(crate) fn each_crash_count(&self, mut visit: impl FnMut(u64, u64)) -> Result<()> {
        for segment in &self.segments {
            let counts = segment.reader.fast_fields().u64("crashes")?;
            for document in segment.reader.doc_ids_alive() {
                if let Some(count) = counts.first(document).filter(|&count| count > 0) {
                    visit(segment.key(document), count);
                }
            }
        }
        Ok(())
    }
}

impl Counts for Snapshot {
    type Error = Error;

    fn issues(&self) -> u32 {
        self.searcher.num_docs() as u32
    }

    fn with_clue(&self, clue: Clue) -> Result<u32> {
        let if_common = self.common_clues.as_ref().and_then(|common| common.get(clue));
        if_common.map_or_else(|| self.count(clues::term(clue)), Ok)
    }

    fn with_common_clue(&self, clue: Clue) -> Result<u32> {
        self.common_clues.as_ref().map_or_else(|| self.with_clue(clue), |common| Ok(common.get(clue).unwrap_or(0)))
    }

    fn with_word(&self, word: &str) -> Result<u32> {
        self.count(Term::from_field_text(schema::TEXT, word))
    }
}
