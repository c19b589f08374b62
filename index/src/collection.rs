//! The one interface through which issues are offered as candidates. The store's index, the starter set and the hits of an
//! online search all have it.

use std::sync::Arc;

use kb_matcher::{Counts, Overlap, Query};

use crate::error::{Error, Result};
use crate::match_record::{Link, Record};
use crate::{Filter, IssueId};

/// Some issues that can be matched against, and how common each clue and word is among them.
pub(crate) trait Collection: Counts<Error = Error> + Sync {
    /// The issues that have most of `query`'s terms, best first. At least `count` of those that `filter` admits come,
    /// if there are so many; more may follow.
    fn nearest(&self, query: &Query, filter: &Filter, count: usize) -> Result<Nearest<'_>>;

    /// The issues that name `id` in this way.
    fn linked(&self, link: Link, id: &IssueId) -> Result<Vec<Arc<Record>>>;
}

/// Each issue is loaded only when it is asked for.
pub(crate) type Nearest<'a> = Box<dyn Iterator<Item = Result<(Record, Overlap)>> + 'a>;
