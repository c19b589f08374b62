//! The tantivy index: one document per issue, derived from the store and never the only copy.

pub(crate) mod clues;
mod directory;
pub(crate) mod document;
mod folder;
mod indexer;
mod nearest;
mod schema;
mod tokenizer;
pub(crate) mod upkeep;
mod view;

pub(crate) use indexer::Indexer;
pub(crate) use schema::FIELDS;
pub(crate) use view::IndexView;
