//! One commit of the index, open for reading.

use std::hash::Hash;
use std::panic::catch_unwind;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use kb_matcher::{Clue, Counts, Query, Term as Sought};
use rustc_hash::FxHashMap;
use tantivy::columnar::Column;
use tantivy::query::Bm25StatisticsProvider;
use tantivy::schema::{Field, Value};
use tantivy::{DocAddress, Index, IndexMeta, ReloadPolicy, Searcher, TantivyDocument, Term};

use super::clues;
use super::directory::{Access, SharedDirectory};
use super::folder::{Folder, SegmentFiles};
use super::nearest::{self, live_holders};
use super::schema::{self, FIELDS, Stamp};
use crate::collection::{Collection, Nearest};
use crate::error::{Error, Result};
use crate::match_record::{Link, PatternKey, Record};
use crate::store::{Position, Store};
use crate::{Filter, IssueId};

/// Replaced issues linger in the postings until a merge. They are counted out, so that rarity does not depend on
/// the store's history. For a term with more holders than this in a segment, their share is only estimated.
const MAX_EXACT_COUNT: u32 = 4096;
/// A term that more issues have is common however they group, and is taken to be in the same share of the patterns.
const MAX_GROUPED_HOLDERS: u64 = 1024;
/// Among more issues, the number of all patterns is estimated.
const MAX_GROUPED_ISSUES: u64 = 16_384;
const MAX_CACHED_COUNTS: usize = 500_000;

pub(crate) struct IndexView {
    searcher: Searcher,
    /// For each segment, its documents' `IssueId::key`.
    keys: Vec<Column<u64>>,
    /// And their [`PatternKey`].
    patterns: Vec<Column<u64>>,
    stamp: Stamp,
    files: SegmentFiles,
    issue_counts: CountCache<Clue>,
    /// Under `None`, the number of all patterns.
    pattern_counts: CountCache<Option<Sought>>,
    /// An original with thousands of duplicates is large, and each of them leads to it.
    originals: Mutex<FxHashMap<DocAddress, Arc<Record>>>,
}

/// A match weighs thousands of clues and words, and most come up again and again.
struct CountCache<K>(RwLock<FxHashMap<K, u32>>);

impl<K: Hash + Eq> CountCache<K> {
    fn get_or(&self, key: K, count: impl FnOnce() -> Result<u32>) -> Result<u32> {
        if let Some(&count) = self.0.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return Ok(count);
        }
        let count = count()?;
        let mut counts = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if counts.len() == MAX_CACHED_COUNTS {
            counts.clear();
        }
        counts.insert(key, count);
        Ok(count)
    }
}

impl IndexView {
    /// Fails if the index is missing, damaged or of another format.
    pub(crate) fn open(store_folder: &Path) -> Result<Self> {
        let folder = Folder::of(store_folder)?;
        let attempt = || {
            let index = Index::open(SharedDirectory::open(folder.path(), Access::Read)?)?;
            let commit = index.load_metas()?;
            let files = folder.segment_files(&commit)?;
            folder.check_if_suspect(&index, &files)?;
            Ok(Self { files, ..Self::of(&index, commit)? })
        };
        // tantivy trusts its files, and panics on some damage. A writer's merge can make one attempt fail.
        let attempt = || catch_unwind(attempt).unwrap_or_else(|_| Err(Error::Index("opening it panicked".to_owned())));
        attempt().or_else(|_| attempt())
    }

    /// The index on disk, if catching up, rather than a rebuild, would bring it level with `store`.
    pub(super) fn following(store_folder: &Path, store: &Store) -> Result<Option<Self>> {
        let view = match Self::open(store_folder) {
            Ok(view) => view,
            Err(Error::Index(reason)) => {
                tracing::debug!("there is no usable index: {reason}");
                return Ok(None);
            }
            Err(other) => return Err(other),
        };
        let position = view.position();
        if !view.stamp.is_of_this_version() {
            tracing::debug!("the index was made by another version of kb");
        } else if store.position_at(position.change)?.as_ref() != Some(position) {
            tracing::debug!("the index was made from another store, or from another copy of this one");
        } else {
            return Ok(Some(view));
        }
        Ok(None)
    }

    /// `commit` is read before the segments are: a stamp that is too old only causes a needless check.
    pub(super) fn of(index: &Index, commit: IndexMeta) -> Result<Self> {
        let stamp = serde_json::from_str(&commit.payload.unwrap_or_default())
            .map_err(|error| Error::Index(error.to_string()))?;
        if index.schema() != FIELDS.schema {
            return Err(Error::Index("its schema is another version's".to_owned()));
        }
        schema::register_tokenizer(index);
        let reader = index.reader_builder().reload_policy(ReloadPolicy::Manual).doc_store_cache_num_blocks(0);
        let searcher = reader.try_into()?.searcher();
        let columns = |name: &str| {
            searcher
                .segment_readers()
                .iter()
                .map(|segment| segment.fast_fields().u64(name))
                .collect::<tantivy::Result<_>>()
        };
        Ok(Self {
            keys: columns("key")?,
            patterns: columns("pattern")?,
            searcher,
            stamp,
            files: SegmentFiles::default(),
            issue_counts: CountCache(RwLock::default()),
            pattern_counts: CountCache(RwLock::default()),
            originals: Mutex::default(),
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
        self.files.check(self.searcher.index())
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.stamp.is_complete
    }

    pub(crate) fn searcher(&self) -> &Searcher {
        &self.searcher
    }

    pub(crate) fn key(&self, document: DocAddress) -> u64 {
        self.keys[document.segment_ord as usize].first(document.doc_id).unwrap_or_default()
    }

    pub(crate) fn load(&self, document: DocAddress) -> Result<Record> {
        let stored: TantivyDocument = self.searcher.doc(document)?;
        let text = stored.get_first(FIELDS.record).and_then(|value| value.as_str()).unwrap_or_default();
        let record = BASE64_STANDARD.decode(text).ok().and_then(|bytes| postcard::from_bytes(&bytes).ok());
        record.ok_or_else(|| Error::Index("a record cannot be read".to_owned()))
    }

    pub(crate) fn documents_with(&self, clue: Clue) -> Result<Vec<DocAddress>> {
        self.holders(&clues::term(clue))
    }

    /// Visits each issue that shows a crash, with its key and its number of crashes.
    pub(crate) fn each_crash_count(&self, mut visit: impl FnMut(u64, u64)) -> Result<()> {
        for (ordinal, segment) in (0..).zip(self.searcher.segment_readers()) {
            let counts = segment.fast_fields().u64("crashes")?;
            for document in segment.doc_ids_alive() {
                if let Some(count) = counts.first(document).filter(|&count| count > 0) {
                    visit(self.key(DocAddress::new(ordinal, document)), count);
                }
            }
        }
        Ok(())
    }

    fn pattern_key(&self, document: DocAddress) -> PatternKey {
        PatternKey(self.patterns[document.segment_ord as usize].first(document.doc_id).unwrap_or_default() as u32)
    }

    fn patterns_with(&self, term: &Term) -> Result<u32> {
        let issues = self.doc_freq(term)?;
        if issues > MAX_GROUPED_HOLDERS {
            return Ok((issues * u64::from(self.patterns()?) / self.searcher.num_docs()) as u32);
        }
        Ok(PatternKey::count(self.holders(term)?.into_iter().map(|document| self.pattern_key(document))))
    }

    fn live_count(&self, term: &Term, max_exact: u32) -> tantivy::Result<u64> {
        let mut total = 0;
        for segment in self.searcher.segment_readers() {
            let with_replaced = segment.inverted_index(term.field())?.doc_freq(term)?;
            total += if segment.has_deletes() && (1..=max_exact).contains(&with_replaced) {
                live_holders(segment, term)?.len() as u64
            } else {
                u64::from(with_replaced) * u64::from(segment.num_docs()) / u64::from(segment.max_doc().max(1))
            };
        }
        Ok(total)
    }

    fn holders(&self, term: &Term) -> Result<Vec<DocAddress>> {
        let mut holders = Vec::new();
        for (ordinal, segment) in (0..).zip(self.searcher.segment_readers()) {
            holders.extend(live_holders(segment, term)?.into_iter().map(|document| DocAddress::new(ordinal, document)));
        }
        Ok(holders)
    }
}

impl Collection for IndexView {
    fn nearest(&self, query: &Query, filter: &Filter, count: usize) -> Result<Nearest<'_>> {
        let required =
            filter.state.map(clues::state).into_iter().chain(filter.repository.as_deref().map(clues::repository));
        let found = nearest::documents(&self.searcher, query, &Vec::from_iter(required), count, |document| {
            (self.key(document), self.pattern_key(document))
        })?;
        Ok(Box::new(found.into_iter().map(|(document, overlap)| Ok((self.load(document)?, overlap)))))
    }

    fn linked(&self, link: Link, id: &IssueId) -> Result<Vec<Arc<Record>>> {
        let originals = || self.originals.lock().unwrap_or_else(PoisonError::into_inner);
        let load = |document| {
            let kept = originals().get(&document).cloned();
            let record = kept.map_or_else(|| self.load(document).map(Arc::new), Ok)?;
            if !record.absorbed.is_empty() {
                originals().insert(document, record.clone());
            }
            Ok(record)
        };
        self.holders(&Term::from_field_u64(FIELDS.of_link(link), id.key()))?.into_iter().map(load).collect()
    }

    fn with_clue(&self, clue: Clue, is_wanted: &dyn Fn(u64) -> bool) -> Result<Vec<Record>> {
        let wanted = self.documents_with(clue)?.into_iter().filter(|&document| is_wanted(self.key(document)));
        wanted.map(|document| self.load(document)).collect()
    }

    fn issues(&self) -> u32 {
        self.searcher.num_docs() as u32
    }

    fn issues_with(&self, clue: Clue) -> Result<u32> {
        // Answers print this, so it is never an estimate.
        self.issue_counts.get_or(clue, || Ok(self.live_count(&clues::term(clue), u32::MAX)? as u32))
    }
}

impl Counts for IndexView {
    type Error = Error;

    fn patterns(&self) -> Result<u32> {
        self.pattern_counts.get_or(None, || {
            let keys = (0..).zip(self.searcher.segment_readers()).flat_map(|(ordinal, segment)| {
                let alive = (0..segment.max_doc()).filter(|&document| !segment.is_deleted(document));
                alive.map(move |document| self.pattern_key(DocAddress::new(ordinal, document)))
            });
            let is_large = self.searcher.num_docs() > MAX_GROUPED_ISSUES;
            Ok(if is_large { PatternKey::estimate(keys) } else { PatternKey::count(keys) })
        })
    }

    fn patterns_with_clue(&self, clue: Clue) -> Result<u32> {
        self.pattern_counts.get_or(Some(Sought::Clue(clue)), || self.patterns_with(&clues::term(clue)))
    }

    fn patterns_with_word(&self, word: &str) -> Result<u32> {
        let term = || Term::from_field_text(FIELDS.text, word);
        self.pattern_counts.get_or(Some(Sought::Word(word.to_owned())), || self.patterns_with(&term()))
    }
}

/// tantivy's own statistics count replaced issues too, and so would depend on when segments happened to be merged.
impl Bm25StatisticsProvider for IndexView {
    fn total_num_tokens(&self, field: Field) -> tantivy::Result<u64> {
        let mut total = 0;
        for segment in self.searcher.segment_readers() {
            if let Some(lengths) = segment.fieldnorms_readers().get_field(field)? {
                total += segment.doc_ids_alive().map(|document| u64::from(lengths.fieldnorm(document))).sum::<u64>();
            }
        }
        Ok(total)
    }

    fn total_num_docs(&self) -> tantivy::Result<u64> {
        Ok(self.searcher.num_docs())
    }

    fn doc_freq(&self, term: &Term) -> tantivy::Result<u64> {
        self.live_count(term, MAX_EXACT_COUNT)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Origin, Report, Writer};

    #[test]
    fn replaced_issues_are_not_counted() {
        let (folder, crashes) = (tempfile::tempdir().unwrap(), 2 * u64::from(MAX_EXACT_COUNT));
        let report = |number, body: &str| Report {
            body: Some(body.to_owned()),
            ..Report::new(IssueId::tracker("llvm/llvm-project", number).unwrap(), Origin::Json)
        };
        let mut writer = Writer::open(folder.path(), "a test", &|_| ()).unwrap();
        let crash = |number| report(number, "LLVM ERROR: Broken module found, compilation aborted!\n");
        let others = |body| (crashes + 1..crashes + 100).map(move |number| report(number, body));
        writer.save((1..=crashes).map(crash).chain(others("A question")).collect(), None).unwrap();
        writer.publish().unwrap();
        writer.save(others("Another question").collect(), None).unwrap();
        writer.finish().unwrap();

        let view = IndexView::open(folder.path()).unwrap();
        assert!(view.searcher.segment_readers().iter().any(|segment| segment.has_deletes()));
        assert_eq!(
            (u64::from(view.issues_with(Clue::crash()).unwrap()), view.patterns_with_word("question").unwrap()),
            (crashes, 99)
        );
    }
}
