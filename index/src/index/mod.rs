//! The tantivy index: one document per issue, derived from the store and never the only copy.

mod clue;
mod directory;
mod document;
mod folder;
mod folding;
mod indexer;
mod profile;
mod schema;
mod snapshot;
mod tokenizer;
pub(crate) mod upkeep;

pub(crate) use clue::Clue;
pub(crate) use document::{MOST_PROFILES, Record};
pub(crate) use indexer::Indexer;
pub(crate) use profile::{Profile, Slot};
pub(crate) use schema::{MESSAGE, TEXT, TITLE};
pub(crate) use snapshot::{Frequency, Snapshot};
pub(crate) use tokenizer::{tokens, words};
