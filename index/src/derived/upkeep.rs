//! Gets a reader an index that it can answer from, whatever state the one on disk is in.

use std::panic;
use std::path::Path;
use std::time::Duration;

use crate::collection::Collection;

use super::folder::Folder;
use super::{IndexView, Indexer};
use crate::error::{Error, Result};
use crate::store::{Lock, Store};

const PURPOSE: &str = "a rebuild of the index";

/// A usable index. It lags behind the store only while a writer is running.
pub(crate) fn current(folder: &Path, store: &Store, on_rebuild: &dyn Fn()) -> Result<IndexView> {
    if store.is_copy() {
        return Indexer::in_memory(store);
    }
    let mut has_told = false;
    loop {
        let view = IndexView::following(folder, store)?.filter(IndexView::is_complete);
        let position = store.position()?;
        let view = match view {
            Some(view) if *view.position() == position => return Ok(view),
            other => other.filter(|view| view.issues() > 0),
        };
        let lock = Lock::try_acquire(folder, PURPOSE);
        if view.is_none() && !std::mem::replace(&mut has_told, true) {
            on_rebuild();
        }
        match (lock, view) {
            (Ok(Some(lock)), _) => return or_in_memory(Indexer::open(folder, store, &lock), folder, store),
            (Ok(None), Some(view)) => return Ok(view),
            // Half an index would call known crashes new, so wait for whoever is building it.
            (Ok(None), None) => std::thread::sleep(Duration::from_millis(50)),
            (Err(error), _) => return or_in_memory(Err(error), folder, store),
        }
    }
}

/// A new index, in place of one that failed when it was read.
pub(crate) fn rebuilt(folder: &Path, store: &mut Store) -> Result<IndexView> {
    let rebuild = move || match Lock::try_acquire(folder, PURPOSE) {
        Ok(Some(lock)) => or_in_memory(Indexer::rebuild(folder, store, &lock), folder, store),
        // An import may hold the store for hours.
        Ok(None) => Indexer::in_memory(store),
        Err(error) => or_in_memory(Err(error), folder, store),
    };
    // The caller may be one of rayon's workers, with all the others waiting for it.
    let pool = rayon::ThreadPoolBuilder::new().build().map_err(|error| Error::Index(error.to_string()))?;
    std::thread::scope(|scope| scope.spawn(|| pool.install(rebuild)).join())
        .unwrap_or_else(|panic| panic::resume_unwind(panic))
}

/// Whether `file` is in the index's folder.
pub(crate) fn owns(store_folder: &Path, file: &Path) -> bool {
    Folder::of(store_folder).is_ok_and(|folder| folder.path().canonicalize().is_ok_and(|path| file.starts_with(path)))
}

fn or_in_memory(indexer: Result<Indexer>, folder: &Path, store: &Store) -> Result<IndexView> {
    match indexer.and_then(|indexer| indexer.finish(folder)) {
        Err(error @ (Error::ReadOnly(_) | Error::Write { .. })) => {
            tracing::debug!("the index is built in memory, because {error}");
            Indexer::in_memory(store)
        }
        other => other,
    }
}
