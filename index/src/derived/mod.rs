//! The tantivy index: one document per issue, derived from the store and never the only copy.

pub(crate) mod clues;
mod common_clues;
mod directory;
mod document;
mod folder;
mod folding;
mod indexer;
mod large_file;
mod postings;
mod schema;
mod segment;
mod snapshot;
mod tokenizer;
pub(crate) mod upkeep;

pub(crate) use document::{MOST_PROFILES, Record};
pub(crate) use indexer::Indexer;
pub(crate) use postings::Entry;
pub(crate) use schema::{ALIAS, CLOSED, CREATED, KEY, MESSAGE, TEXT, TITLE};
pub(crate) use segment::Segment;
pub(crate) use snapshot::Snapshot;
