//! One commit of the index, open for reading.

use std::path::Path;
use std::sync::{Arc, PoisonError, RwLock};

use rustc_hash::FxHashMap;
use tantivy::columnar::Column;
use tantivy::directory::MmapDirectory;
use tantivy::schema::{IndexRecordOption, Value};
use tantivy::{
    DocAddress, DocId, Index, InvertedIndexReader, ReloadPolicy, Searcher, SegmentReader, TantivyDocument, Term,
};

use super::directory::ReadOnlyDirectory;
use super::schema::{self, Stamp};
use super::{Clue, Record};
use crate::error::{Error, Result};
use crate::store::Position;

/// Replaced issues linger in the postings until a merge. Up to this frequency they are counted
/// out exactly, so that rarity does not depend on the store's history.
const LARGEST_EXACT_COUNT: u32 = 4096;
const MOST_CACHED_FREQUENCIES: usize = 200_000;

/// How many issues hold a term.
pub(crate) type Frequency = u32;

pub(crate) struct Snapshot {
    searcher: Searcher,
    keys: Vec<Column<u64>>,
    stamp: Stamp,
    frequencies: RwLock<FxHashMap<Clue, Frequency>>,
}

impl Snapshot {
    /// Fails if the index is missing, cut short or of another format.
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        let attempt = || {
            let directory = MmapDirectory::open(folder.join(schema::FOLDER)).map_err(tantivy::TantivyError::from)?;
            Self::of(&Index::open(ReadOnlyDirectory(directory))?)
        };
        attempt().or_else(|_| attempt())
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
        Ok(Self { searcher, keys, stamp, frequencies: RwLock::default() })
    }

    pub(super) fn stamp(&self) -> &Stamp {
        &self.stamp
    }

    pub(crate) fn position(&self) -> &Position {
        &self.stamp.position
    }

    pub(crate) fn can_follow(&self, position: &Position) -> bool {
        self.stamp.can_follow(position)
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
        let stored: TantivyDocument = self.searcher.doc(document)?;
        let bytes = stored.get_first(schema::RECORD).and_then(|value| value.as_bytes()).unwrap_or_default();
        postcard::from_bytes(bytes).map_err(|error| Error::Index(error.to_string()))
    }

    pub(crate) fn clue_frequency(&self, clue: Clue) -> Result<Frequency> {
        if let Some(&frequency) = self.frequencies.read().unwrap_or_else(PoisonError::into_inner).get(&clue) {
            return Ok(frequency);
        }
        let frequency = self.frequency(&clue.term())?;
        let mut cache = self.frequencies.write().unwrap_or_else(PoisonError::into_inner);
        if cache.len() == MOST_CACHED_FREQUENCIES {
            cache.clear();
        }
        cache.insert(clue, frequency);
        Ok(frequency)
    }

    pub(crate) fn frequency(&self, term: &Term) -> Result<Frequency> {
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
            postings
                .docs()
                .iter()
                .filter(|&&document| !segment.is_deleted(document))
                .for_each(|&document| visit(document));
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
        self.holders(&clue.term())
    }

    pub(crate) fn record_with(&self, clue: Clue) -> Result<Option<Record>> {
        self.documents_with(clue)?
            .into_iter()
            .min_by_key(|&document| self.key(document))
            .map(|document| self.load(document))
            .transpose()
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
