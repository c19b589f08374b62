//! The one interface through which issues are offered as candidates. The store's index, the starter set and the hits of an
//! online search all have it.

use std::sync::Arc;

use kb_matcher::{Clue, Counts, Overlap, Query};

use rustc_hash::FxHashMap;

use crate::error::{Error, Result};
use crate::match_record::{Link, PatternKey, Record};
use crate::{Filter, IssueId};

const MAX_PER_PATTERN: usize = 3;

/// Some issues that can be matched against, and how common each clue and word is among them.
pub(crate) trait Collection: Counts<Error = Error> + Sync {
    /// The issues that have most of `query`'s terms, best first. At least `count` of those that `filter` admits come,
    /// if there are so many; more may follow. It may leave out those that are over the [`Quota`].
    fn nearest(&self, query: &Query, filter: &Filter, count: usize) -> Result<Nearest<'_>>;

    /// The issues that name `id` in this way.
    fn linked(&self, link: Link, id: &IssueId) -> Result<Vec<Arc<Record>>>;

    /// The issues that have `clue`, but for those whose [`IssueId::key`] is not wanted.
    fn with_clue(&self, clue: Clue, is_wanted: &dyn Fn(u64) -> bool) -> Result<Vec<Record>>;

    /// How many issues it has.
    fn issues(&self) -> u32;

    /// How many of them have `clue`.
    fn issues_with(&self, clue: Clue) -> Result<u32>;
}

/// Each issue is loaded only when it is asked for.
pub(crate) type Nearest<'a> = Box<dyn Iterator<Item = Result<(Record, Overlap)>> + 'a>;

/// Lets only a few of a pattern's issues be candidates, so that a much-reported crash cannot crowd the others out.
#[derive(Default)]
pub(crate) struct Quota(FxHashMap<PatternKey, usize>);

impl Quota {
    /// Counts one more issue of `pattern`.
    pub(crate) fn admits(&mut self, pattern: PatternKey) -> bool {
        let taken = self.0.entry(pattern).or_default();
        *taken += 1;
        *taken <= MAX_PER_PATTERN
    }
}
