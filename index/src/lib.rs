//! Stores issues and matches crashes against them.
//!
//! SQLite holds the truth (`store`); tantivy is derived from it (`index`) and is rebuilt whenever
//! it is stale. [`Writer`] changes a knowledge base and [`KnowledgeBase`] answers from one.

mod error;
mod export;
mod find;
mod index;
mod knowledge_base;
mod matching;
mod records;
mod search;
mod starter;
mod store;
mod writer;

pub use error::Error;
pub use export::{Export, ExportLine};
pub use knowledge_base::{KnowledgeBase, Overview, Stats};
#[cfg(feature = "fit")]
pub use matching::fit;
pub use matching::{
    Answer, Comparison, Evidence, Filter, FixOutlook, Group, Match, Pair, Verdict, cluster, compare, side_by_side,
};
pub use records::{
    Fact, Gap, GapCause, Issue, IssueId, Note, Origin, Report, Resolution, Source, State, Status, Summary,
};
pub use search::{Hit, Page, Snippet};
pub use writer::{Tally, Writer};
