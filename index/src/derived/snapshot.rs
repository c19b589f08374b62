//! One commit of the index, open for reading.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use kb_matcher::{Clue, Counts};
use rustc_hash::FxHashMap;
use tantivy::columnar::Column;
use tantivy::schema::IndexRecordOption;
use tantivy::store::StoreReader;
use tantivy::{DocAddress, DocId, Index, InvertedIndexReader, ReloadPolicy, Searcher, SegmentReader, Term};

use super::directory::{Access, SharedDirectory};
use super::folder::{Folder, SegmentFiles};
use super::schema::{self, Stamp};
use super::{Record, clues};
use crate::error::{Error, Result, catching_panics};
use crate::store::{Position, Store};

/// Replaced issues linger in the postings until a merge. Up to this frequency they are counted
/// out exactly, so that rarity does not depend on the store's history.
const LARGEST_EXACT_COUNT: u32 = 4096;
/// Enough for a walk over all records. Those of one match are scattered.
const CACHED_BLOCKS: usize = 4;
const MOST_CACHED_FREQUENCIES: usize = 200_000;

/// How many issues hold a term.
type Frequency = u32;

pub(crate) struct Snapshot {
    searcher: Searcher,
    keys: Vec<Column<u64>>,
    records: Vec<StoreReader>,
    stamp: Stamp,
    files: SegmentFiles,
    frequencies: RwLock<FxHashMap<Clue, Frequency>>,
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
            let files = folder.segment_files(&index)?;
            folder.check_if_suspect(&index, &files)?;
            Ok(Self { files, ..Self::of(&index)? })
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

    pub(super) fn of(index: &Index) -> Result<Self> {
        // Read before the segments: a stamp that is too old only causes a needless check.
        let payload = index.load_metas()?.payload.unwrap_or_default();
        let stamp = serde_json::from_str(&payload).map_err(|error| Error::Index(error.to_string()))?;
        if index.schema() != schema::schema() {
            return Err(Error::Index("its schema is another version's".to_owned()));
        }
        schema::register_tokenizer(index);
        let searcher = index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?.searcher();
        let keys = searcher
            .segment_readers()
            .iter()
            .map(|segment| segment.fast_fields().u64("key"))
            .collect::<tantivy::Result<_>>()?;
        let records = searcher.segment_readers().iter().map(|segment| segment.get_store_reader(CACHED_BLOCKS));
        Ok(Self {
            records: records.collect::<std::io::Result<_>>().map_err(tantivy::TantivyError::from)?,
            searcher,
            keys,
            stamp,
            files: SegmentFiles::default(),
            frequencies: RwLock::default(),
            links: Mutex::default(),
        })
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

    pub(crate) fn issues(&self) -> u64 {
        self.searcher.num_docs()
    }

    /// Breaks ties: the order of documents differs from one build of the index to the next.
    pub(crate) fn key(&self, document: DocAddress) -> u64 {
        self.keys[document.segment_ord as usize].first(document.doc_id).unwrap_or_default()
    }

    pub(crate) fn load(&self, document: DocAddress) -> Result<Record> {
        let stored = self.records[document.segment_ord as usize].get_document_bytes(document.doc_id)?;
        Record::ending(&stored).ok_or_else(|| Error::Index("a record cannot be read".to_owned()))
    }

    fn clue_frequency(&self, clue: Clue) -> Result<Frequency> {
        if let Some(&frequency) = self.frequencies.read().unwrap_or_else(PoisonError::into_inner).get(&clue) {
            return Ok(frequency);
        }
        let frequency = self.frequency(&clues::term(clue))?;
        let mut cache = self.frequencies.write().unwrap_or_else(PoisonError::into_inner);
        if cache.len() == MOST_CACHED_FREQUENCIES {
            cache.clear();
        }
        cache.insert(clue, frequency);
        Ok(frequency)
    }

    fn frequency(&self, term: &Term) -> Result<Frequency> {
        let mut total = 0;
        for segment in self.searcher.segment_readers() {
            let postings: Arc<InvertedIndexReader> = segment.inverted_index(term.field())?;
            let count = postings.doc_freq(term)?;
            if !segment.has_deletes() {
                total += count;
            } else if count <= LARGEST_EXACT_COUNT {
                Self::each_holder(segment, term, |_| total += 1)?;
            } else {
                total += (u64::from(count) * u64::from(segment.num_docs()) / u64::from(segment.max_doc())) as u32;
            }
        }
        Ok(total)
    }

    /// Visits the live documents of one segment that hold `term`.
    pub(crate) fn each_holder(segment: &SegmentReader, term: &Term, mut visit: impl FnMut(DocId)) -> Result<()> {
        let Some(mut postings) =
            segment.inverted_index(term.field())?.read_block_postings(term, IndexRecordOption::Basic)?
        else {
            return Ok(());
        };
        while !postings.docs().is_empty() {
            let documents = postings.docs().iter().copied();
            match segment.alive_bitset() {
                Some(alive) if segment.has_deletes() => {
                    documents.filter(|&document| alive.is_alive(document)).for_each(&mut visit)
                }
                _ => documents.for_each(&mut visit),
            }
            postings.advance();
        }
        Ok(())
    }

    pub(super) fn holders(&self, term: &Term) -> Result<Vec<DocAddress>> {
        let mut holders = Vec::new();
        for (ordinal, segment) in (0..).zip(self.searcher.segment_readers()) {
            Self::each_holder(segment, term, |document| holders.push(DocAddress::new(ordinal, document)))?;
        }
        Ok(holders)
    }

    pub(crate) fn documents_with(&self, clue: Clue) -> Result<Vec<DocAddress>> {
        self.holders(&clues::term(clue))
    }

    /// Finds the issues of a repository. Format 1 left out its host, and scripts may still.
    pub(crate) fn repository_clue(&self, name: &str) -> Result<Clue> {
        let exact = clues::repository(name);
        Ok(if self.clue_frequency(exact)? > 0 { exact } else { clues::former_repository(name) })
    }

    /// Visits each issue that shows a crash, with its key and its number of crashes.
    pub(crate) fn each_crash_count(&self, mut visit: impl FnMut(u64, u64)) -> Result<()> {
        for (segment, keys) in self.searcher.segment_readers().iter().zip(&self.keys) {
            let counts = segment.fast_fields().u64("crashes")?;
            for document in segment.doc_ids_alive() {
                if let Some(count) = counts.first(document).filter(|&count| count > 0) {
                    visit(keys.first(document).unwrap_or_default(), count);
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
        self.clue_frequency(clue)
    }

    fn with_word(&self, word: &str) -> Result<u32> {
        self.frequency(&Term::from_field_text(schema::TEXT, word))
    }
}
