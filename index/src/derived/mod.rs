//! The tantivy index: one document per issue, derived from the store and never the only copy.

pub(crate) mod clues;
mod directory;
mod document;
mod folder;
mod folding;
mod indexer;
mod schema;
mod snapshot;
mod tokenizer;
pub(crate) mod upkeep;

pub(crate) use document::{MOST_PROFILES, Record};
pub(crate) use indexer::Indexer;
pub(crate) use schema::{ALIAS, CLOSED, CREATED, KEY, MESSAGE, TEXT, TITLE};
pub(crate) use snapshot::Snapshot;
