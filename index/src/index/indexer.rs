//! Keeps the index in step with the store, by replaying the changes that it has not seen.
//!
//! Importing, recovering from a kill and rebuilding are all this one operation.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use tantivy::indexer::LogMergePolicy;
use tantivy::{Index, IndexWriter, Term};

use super::schema::{self, Stamp};
use super::{Snapshot, document};
use crate::error::{Error, Result};
use crate::store::{Changed, Lock, Store};

const MEMORY_PER_THREAD: usize = 96 << 20;
const MOST_THREADS: usize = 4;
/// tantivy queues whole documents without regard to their size; a commit drains the queue.
const MOST_UNCOMMITTED_BYTES: usize = 384 << 20;
const LONGEST_UNCOMMITTED: Duration = Duration::from_secs(15);
/// A merge maps its segments into memory, so large ones are left alone.
const LARGEST_MERGED_SEGMENT: usize = 12_000;

pub(crate) struct Indexer {
    writer: IndexWriter,
    path: PathBuf,
    stamp: Stamp,
    committed: Option<Stamp>,
    committed_at: Instant,
    uncommitted_bytes: usize,
}

impl Indexer {
    /// Opens the index and brings it up to date, from scratch if it cannot be used.
    pub(crate) fn open(folder: &Path, store: &Store, held: &Lock) -> Result<Self> {
        let (path, position) = (folder.join(schema::FOLDER), store.position()?);
        let usable = Snapshot::open(folder).ok().filter(|snapshot| snapshot.can_follow(&position));
        let Some((snapshot, index)) = usable.and_then(|snapshot| Some((snapshot, Index::open_in_dir(&path).ok()?)))
        else {
            return Self::rebuild(folder, store, held);
        };
        let indexer = Self::start(&index, path, store, Some(snapshot.stamp().clone()))?;
        // A killed writer leaves files whose names the next commit would want.
        indexer.writer.garbage_collect_files().wait().map_err(|error| failure(&indexer.path, &error))?;
        indexer.complete(store)
    }

    pub(crate) fn rebuild(folder: &Path, store: &Store, _held: &Lock) -> Result<Self> {
        let path = folder.join(schema::FOLDER);
        let cleared = if path.is_dir() { std::fs::remove_dir_all(&path) } else { std::fs::remove_file(&path) };
        std::fs::create_dir(&path)
            .map_err(|error| Error::writing(&path, &cleared.err().filter(|_| path.exists()).unwrap_or(error)))?;
        let index = Index::builder()
            .schema(schema::schema())
            .settings(schema::settings())
            .create_in_dir(&path)
            .map_err(|error| failure(&path, &error))?;
        Self::start(&index, path, store, None)?.complete(store)
    }

    /// An index that lasts as long as the process, for the starter set or a read-only store.
    pub(crate) fn in_memory(store: &Store) -> Result<Snapshot> {
        let index = Index::builder().schema(schema::schema()).settings(schema::settings()).create_in_ram()?;
        Self::start(&index, PathBuf::from("memory"), store, None)?.complete(store)?.finish()?;
        Snapshot::of(&index)
    }

    fn start(index: &Index, path: PathBuf, store: &Store, committed: Option<Stamp>) -> Result<Self> {
        schema::register_tokenizer(index);
        let threads = rayon::current_num_threads().min(MOST_THREADS);
        let writer = index
            .writer_with_num_threads(threads, threads * MEMORY_PER_THREAD)
            .map_err(|error| failure(&path, &error))?;
        let mut policy = LogMergePolicy::default();
        policy.set_max_docs_before_merge(LARGEST_MERGED_SEGMENT);
        policy.set_min_layer_size(200);
        policy.set_del_docs_ratio_before_merge(0.4);
        writer.set_merge_policy(Box::new(policy));
        let stamp = committed.clone().unwrap_or(Stamp::empty(store.position()?.store));
        Ok(Self { writer, path, stamp, committed, committed_at: Instant::now(), uncommitted_bytes: 0 })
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
            let changed = store.changed_after(self.stamp.position.change)?;
            let Some(last) = changed.last() else { return Ok(()) };
            self.uncommitted_bytes +=
                changed.par_iter().map(|changed| self.replace(changed, store_path)).sum::<Result<usize>>()?;
            self.stamp.position.change = last.change;
            // Readers have nothing to answer from until a new store's first issues are committed.
            let is_first = self.committed.as_ref().is_some_and(|stamp| stamp.position.change == 0);
            if is_first
                || self.uncommitted_bytes > MOST_UNCOMMITTED_BYTES
                || self.committed_at.elapsed() > LONGEST_UNCOMMITTED
            {
                self.commit()?;
            }
        }
    }

    /// Returns the size of the text that was queued.
    fn replace(&self, changed: &Changed, store_path: &Path) -> Result<usize> {
        self.writer.delete_term(Term::from_field_u64(schema::KEY, changed.id.key()));
        let Some(issue) = changed.unpack().map_err(|error| Error::sqlite(store_path, &error))? else { return Ok(0) };
        let bytes = issue.texts().map(str::len).sum();
        let document = document::document(issue).map_err(|error| Error::Index(error.to_string()))?;
        self.writer.add_document(document).map_err(|error| failure(&self.path, &error))?;
        Ok(bytes)
    }

    pub(crate) fn commit(&mut self) -> Result<()> {
        if self.committed.as_ref() != Some(&self.stamp) {
            let payload = serde_json::to_string(&self.stamp).map_err(|error| Error::Index(error.to_string()))?;
            let committed = self.writer.prepare_commit().and_then(|mut commit| {
                commit.set_payload(&payload);
                commit.commit()
            });
            committed.map_err(|error| failure(&self.path, &error))?;
        }
        (self.committed, self.committed_at, self.uncommitted_bytes) = (Some(self.stamp.clone()), Instant::now(), 0);
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        self.commit()?;
        self.writer.wait_merging_threads().map_err(|error| failure(&self.path, &error))
    }
}

fn failure(path: &Path, error: &tantivy::TantivyError) -> Error {
    Error::Write { path: path.to_owned(), reason: error.to_string() }
}
