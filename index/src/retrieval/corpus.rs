//! What a crash is matched against, and so what counts as common.

use kb_matcher::{Clue, Counts};

use crate::derived::Snapshot;
use crate::error::{Error, Result};
use crate::starter::Starter;

/// A store's index, and perhaps the starter set.
#[derive(Clone, Copy)]
pub(crate) struct Corpus<'a> {
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) starter: Option<Starter>,
    /// Set if `snapshot` is only a sample that was made for one crash.
    pub(crate) sampled_from: Option<&'a Snapshot>,
}

impl<'a> Corpus<'a> {
    pub(super) fn of(snapshot: &'a Snapshot) -> Self {
        Self { snapshot, starter: None, sampled_from: None }
    }

    fn largest_count(&self, clue: Clue, count: impl Fn(&Snapshot, Clue) -> Result<u32>) -> Result<u32> {
        let in_whole = self.sampled_from.map_or(Ok(0), |whole| count(whole, clue))?;
        Ok(count(self.snapshot, clue)?.max(in_whole).max(self.starter.map_or(0, |starter| starter.with_clue(clue))))
    }
}

/// The parts share most of their issues, so the largest count stands for all. A sample by itself makes its
/// crash's clues look commoner than they are, which errs towards a lower chance.
impl Counts for Corpus<'_> {
    type Error = Error;

    fn issues(&self) -> u32 {
        Counts::issues(self.snapshot).max(self.sampled_from.map_or(0, Counts::issues))
    }

    fn with_clue(&self, clue: Clue) -> Result<u32> {
        self.largest_count(clue, Snapshot::with_clue)
    }

    fn with_common_clue(&self, clue: Clue) -> Result<u32> {
        self.largest_count(clue, Snapshot::with_common_clue)
    }

    fn with_word(&self, word: &str) -> Result<u32> {
        Ok(self.snapshot.with_word(word)?.max(self.sampled_from.map_or(Ok(0), |whole| whole.with_word(word))?))
    }
}
