//! Keeps the index in step with the store, by replaying the changes that it has not seen.
//!
//! Importing, recovering from a kill and rebuilding are all this one operation.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use tantivy::indexer::{LogMergePolicy, NoMergePolicy};
use tantivy::{Index, IndexWriter, Term};

use super::directory::{Access, SharedDirectory};
use super::folder::Folder;
use super::schema::{self, FIELDS, Stamp};
use super::{IndexView, document};
use crate::IssueId;
use crate::error::{Error, Result};
use crate::match_record::Link;
use crate::store::{Changed, Lock, Position, Store};

/// Each thread fills segments of its own, and a match looks every term up in every segment.
const MAX_THREADS: usize = 3;
/// Reading an issue's crashes and storing it take about twice as long as indexing it.
const CORES_PER_THREAD: usize = 3;
const MEMORY_OF_THREADS: usize = 240 << 20;
/// tantivy queues this many documents without regard to their size; a commit drains the queue.
const QUEUE_LENGTH: usize = 10_000;
const MAX_QUEUED_BYTES: usize = 160 << 20;
/// Each commit ends a segment and leaves cores idle, so after one that took long the next is put off.
const USUAL_TIME_BETWEEN_COMMITS: Duration = Duration::from_secs(15);
const WORK_PER_COMMIT_TIME: u32 = 20;
/// A merge maps its segments into memory, so the largest are left alone.
const MAX_MERGED_DOCUMENTS: usize = 100_000;

pub(crate) struct Indexer {
    writer: IndexWriter,
    path: PathBuf,
    stamp: Stamp,
    committed: Option<Stamp>,
    next_commit_at: Instant,
    /// The size of each document that may still be queued.
    queued_bytes: VecDeque<usize>,
    /// Known if the index started empty. Any other issue needs no delete, which would be looked up in every segment.
    all_keys: Option<FxHashSet<u64>>,
    erases_deleted: bool,
    /// The issues indexed so far that have more crashes than are matched against.
    pub(crate) past_crash_limit: BTreeSet<IssueId>,
}

/// What indexing one issue came to.
#[derive(Default)]
struct Queued {
    bytes: usize,
    is_past_crash_limit: bool,
}

impl Indexer {
    /// Opens the index and brings it up to date, from scratch if it cannot be used.
    pub(crate) fn open(folder: &Path, store: &Store, held: &Lock) -> Result<Self> {
        let Some(view) = IndexView::following(folder, store)? else { return Self::rebuild(folder, store, held) };
        Self::resume(Folder::of(folder)?.path(), store, &view).or_else(|error| match view.check() {
            Ok(()) => Err(error),
            Err(damage) => {
                tracing::debug!("{damage}");
                Self::rebuild(folder, store, held)
            }
        })
    }

    pub(crate) fn rebuild(folder: &Path, store: &Store, _held: &Lock) -> Result<Self> {
        let folder = Folder::of(folder)?;
        let path = folder.path();
        folder.clear().map_err(|error| Error::writing(path, &error))?;
        let index = SharedDirectory::open(path, Access::Write)
            .and_then(|directory| Index::create(directory, FIELDS.schema.clone(), schema::settings()))
            .map_err(|error| failure(path, &error))?;
        Self::start(&index, path.to_owned(), store, None)?.complete(store)
    }

    fn resume(path: &Path, store: &Store, view: &IndexView) -> Result<Self> {
        let index =
            SharedDirectory::open(path, Access::Write).and_then(Index::open).map_err(|error| failure(path, &error))?;
        let indexer = Self::start(&index, path.to_owned(), store, Some(view.stamp().clone()))?;
        // A killed writer leaves files whose names the next commit would want.
        indexer.writer.garbage_collect_files().wait().map_err(|error| failure(path, &error))?;
        indexer.complete(store)
    }

    /// An index that lasts as long as the process, for the starter set or a read-only store.
    pub(crate) fn in_memory(store: &Store) -> Result<IndexView> {
        let index = Index::builder().schema(FIELDS.schema.clone()).settings(schema::settings()).create_in_ram()?;
        Self::start(&index, PathBuf::from("memory"), store, None)?.complete(store)?.close()?;
        IndexView::of(&index, index.load_metas()?)
    }

    fn start(index: &Index, path: PathBuf, store: &Store, committed: Option<Stamp>) -> Result<Self> {
        schema::register_tokenizer(index);
        let threads = rayon::current_num_threads().div_ceil(CORES_PER_THREAD).min(MAX_THREADS);
        let writer =
            index.writer_with_num_threads(threads, MEMORY_OF_THREADS).map_err(|error| failure(&path, &error))?;
        let mut policy = LogMergePolicy::default();
        policy.set_max_docs_before_merge(MAX_MERGED_DOCUMENTS);
        policy.set_min_layer_size(200);
        policy.set_del_docs_ratio_before_merge(0.4);
        writer.set_merge_policy(Box::new(policy));
        let stamp = committed.clone().unwrap_or(Stamp::empty(position_at(store, 0)?));
        let all_keys = (stamp.position.change == 0).then(FxHashSet::default);
        let next_commit_at = Instant::now() + USUAL_TIME_BETWEEN_COMMITS;
        let (queued_bytes, past_crash_limit) = Default::default();
        Ok(Self {
            writer,
            path,
            stamp,
            committed,
            next_commit_at,
            queued_bytes,
            all_keys,
            erases_deleted: false,
            past_crash_limit,
        })
    }

    fn complete(mut self, store: &Store) -> Result<Self> {
        self.catch_up(store)?;
        self.stamp.is_complete = true;
        self.commit()?;
        Ok(self)
    }

    /// Indexes every change since the last call, committing now and then.
    pub(crate) fn catch_up(&mut self, store: &Store) -> Result<()> {
        let store_path = store.path();
        loop {
            let mut changed = store.changed_after(self.stamp.position.change)?;
            let Some(last_change) = changed.last().map(|last| last.change) else { return Ok(()) };
            let queued =
                changed.par_iter_mut().map(|changed| self.replace(changed, store_path)).collect::<Result<Vec<_>>>()?;
            for (changed, queued) in changed.iter().zip(queued) {
                self.queued_bytes.push_back(queued.bytes);
                if let Some(keys) = &mut self.all_keys {
                    keys.insert(changed.id.key());
                }
                self.past_crash_limit.extend(queued.is_past_crash_limit.then(|| changed.id.clone()));
            }
            self.queued_bytes.drain(..self.queued_bytes.len().saturating_sub(QUEUE_LENGTH));
            self.stamp.position = position_at(store, last_change)?;
            // Readers have nothing to answer from until a new store's first issues are committed.
            let is_first = self.committed.as_ref().is_some_and(|stamp| stamp.position.change == 0);
            if is_first
                || self.queued_bytes.iter().sum::<usize>() > MAX_QUEUED_BYTES
                || Instant::now() > self.next_commit_at
            {
                self.commit()?;
            }
        }
    }

    fn replace(&self, changed: &mut Changed, store_path: &Path) -> Result<Queued> {
        let key = changed.id.key();
        if self.all_keys.as_ref().is_none_or(|keys| keys.contains(&key)) {
            self.writer.delete_term(Term::from_field_u64(FIELDS.of_link(Link::Id), key));
        }
        let Some(issue) = changed.take_issue().map_err(|error| Error::sqlite(store_path, &error))? else {
            return Ok(Queued::default());
        };
        let crashes = issue.distinct_crashes();
        let is_past_crash_limit = crashes.is_past_limit;
        let (document, bytes) = document::document(&issue, &changed.notes, crashes);
        self.writer.add_document(document).map_err(|error| failure(&self.path, &error))?;
        Ok(Queued { bytes, is_past_crash_limit })
    }

    pub(crate) fn commit(&mut self) -> Result<()> {
        let started_at = Instant::now();
        if self.committed.as_ref() != Some(&self.stamp) {
            let payload = serde_json::to_string(&self.stamp).map_err(|error| Error::Index(error.to_string()))?;
            let committed = self.writer.prepare_commit().and_then(|mut commit| {
                commit.set_payload(&payload);
                commit.commit()
            });
            committed.map_err(|error| failure(&self.path, &error))?;
        }
        self.committed = Some(self.stamp.clone());
        self.next_commit_at =
            Instant::now() + USUAL_TIME_BETWEEN_COMMITS.max(started_at.elapsed() * WORK_PER_COMMIT_TIME);
        self.queued_bytes.clear();
        Ok(())
    }

    /// Has [`Self::finish`] rewrite each segment with a deleted document, whose words would stay until some later merge.
    pub(crate) fn erase_deleted(&mut self) {
        self.erases_deleted = true;
    }

    /// Publishes everything, and opens it for reading.
    pub(crate) fn finish(self, store_folder: &Path) -> Result<IndexView> {
        self.close()?;
        IndexView::open(store_folder)
    }

    fn close(mut self) -> Result<()> {
        self.commit()?;
        let index = self.writer.index().clone();
        let closed = self.writer.wait_merging_threads();
        closed
            .and_then(|()| if self.erases_deleted { merge_away_deleted(&index) } else { Ok(()) })
            .map_err(|error| failure(&self.path, &error))
    }
}

/// With a writer of its own, since a merge that the policy has begun would keep its segments from this one.
fn merge_away_deleted(index: &Index) -> tantivy::Result<()> {
    let mut writer: IndexWriter = index.writer_with_num_threads(1, MEMORY_OF_THREADS)?;
    writer.set_merge_policy(Box::new(NoMergePolicy));
    let with_deleted: Vec<_> = index
        .searchable_segment_metas()?
        .iter()
        .filter(|segment| segment.has_deletes())
        .map(|segment| segment.id())
        .collect();
    for segment in with_deleted {
        writer.merge(&[segment]).wait()?;
    }
    writer.garbage_collect_files().wait()?;
    writer.wait_merging_threads()
}

fn position_at(store: &Store, change: i64) -> Result<Position> {
    let replaced =
        || Error::Store { path: store.path().to_owned(), reason: "it was replaced while it was being read".to_owned() };
    store.position_at(change)?.ok_or_else(replaced)
}

fn failure(path: &Path, error: &tantivy::TantivyError) -> Error {
    Error::Write { path: path.to_owned(), reason: error.to_string() }
}
