//! A store with its index, which is rebuilt if it turns out to be damaged while it is read.

use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::derived::{IndexView, Indexer, upkeep};
use crate::error::{Error, Result};
use crate::store::Store;

pub(crate) struct IndexedStore {
    store: Mutex<Store>,
    view: Mutex<Arc<IndexView>>,
    /// Empty for one in memory, which has no files to be damaged.
    folder: PathBuf,
}

impl IndexedStore {
    pub(crate) fn new(store: Store, view: IndexView, folder: PathBuf) -> Self {
        Self { store: Mutex::new(store), view: Mutex::new(Arc::new(view)), folder }
    }

    pub(crate) fn in_memory(store: Store) -> Result<Self> {
        Indexer::in_memory(&store).map(|view| Self::new(store, view, PathBuf::new()))
    }

    pub(crate) fn store(&self) -> MutexGuard<'_, Store> {
        self.store.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn view(&self) -> Arc<IndexView> {
        self.view.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Runs `read` on the index. tantivy fails or panics on damage, but a bug in `read` looks the same, so the checksums
    /// decide: only if they are wrong is the index rebuilt, and `read` run once more.
    pub(crate) fn read<T>(&self, read: impl Fn(&IndexView) -> Result<T>) -> Result<T> {
        let view = self.view();
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| read(&view)));
        if !matches!(outcome, Err(_) | Ok(Err(Error::Index(_)))) || view.check().is_ok() {
            return outcome.unwrap_or_else(|panic| panic::resume_unwind(panic));
        }
        let mut current = self.view.lock().unwrap_or_else(PoisonError::into_inner);
        // Another thread may have met the same damage first.
        if Arc::ptr_eq(&current, &view) {
            tracing::warn!("the search index is damaged, and is being rebuilt from the store");
            *current = Arc::new(upkeep::rebuilt(&self.folder, &mut self.store())?);
        }
        drop(current);
        read(&self.view())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic(expected = "a bug in the matcher")]
    fn a_panic_with_a_sound_index_is_no_damage() {
        _ = IndexedStore::in_memory(Store::in_memory().unwrap())
            .unwrap()
            .read::<()>(|_| panic!("a bug in the matcher"));
    }
}
