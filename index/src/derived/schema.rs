//! The index's fields, and the stamp by which a stale index is recognised.

use serde::{Deserialize, Serialize};
use tantivy::schema::{
    FAST, Field, INDEXED, IndexRecordOption, NumericOptions, STORED, Schema, TextFieldIndexing, TextOptions,
};
use tantivy::store::Compressor;
use tantivy::{Index, IndexSettings};

use super::tokenizer::CodeTokenizer;
use crate::store::Position;

/// Raise this when the schema, the tokenizer, `Record`, `Clue` or the reading of links changes.
const INDEX_VERSION: u32 = 7;
const TOKENIZER: &str = "code";

/// The issue's `IssueId::key`.
pub(crate) const KEY: Field = Field::from_field_id(0);
/// Keys of the other ids that the issue has had.
pub(crate) const ALIAS: Field = Field::from_field_id(1);
/// Key of the issue that this one duplicates.
pub(super) const ORIGINAL: Field = Field::from_field_id(2);
/// Keys of issues that this one's comments call its duplicates.
pub(super) const ABSORBED: Field = Field::from_field_id(3);
pub(super) const CLUE: Field = Field::from_field_id(4);
pub(super) const CRASHES: Field = Field::from_field_id(5);
pub(super) const RECORD: Field = Field::from_field_id(6);
pub(crate) const TITLE: Field = Field::from_field_id(7);
pub(crate) const TEXT: Field = Field::from_field_id(8);
/// The crashes' messages and source files.
pub(crate) const MESSAGE: Field = Field::from_field_id(9);
/// In seconds since 1970.
pub(crate) const CREATED: Field = Field::from_field_id(10);
pub(crate) const CLOSED: Field = Field::from_field_id(11);

/// The commit payload: what the index was derived from, and by what.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stamp {
    pub(super) position: Position,
    /// False while a rebuild has not yet reached the end of the store.
    pub(super) is_complete: bool,
    reader: u32,
    index: u32,
}

impl Stamp {
    pub(super) fn empty(position: Position) -> Self {
        Self { position, is_complete: false, reader: kb_crash::READER_VERSION, index: INDEX_VERSION }
    }

    /// Whether this kb would have indexed the same issues in the same way.
    pub(super) fn is_of_this_version(&self) -> bool {
        (self.reader, self.index) == (kb_crash::READER_VERSION, INDEX_VERSION)
    }
}

pub(super) fn schema() -> Schema {
    let mut builder = Schema::builder();
    builder.add_u64_field("key", INDEXED | FAST);
    for name in ["alias", "original", "absorbed", "clue"] {
        builder.add_u64_field(name, NumericOptions::default().set_indexed());
    }
    builder.add_u64_field("crashes", FAST);
    builder.add_bytes_field("record", STORED);
    let indexing = TextFieldIndexing::default()
        .set_tokenizer(TOKENIZER)
        .set_index_option(IndexRecordOption::WithFreqsAndPositions);
    for name in ["title", "text", "message"] {
        builder.add_text_field(name, TextOptions::default().set_indexing_options(indexing.clone()));
    }
    for name in ["created", "closed"] {
        builder.add_i64_field(name, FAST);
    }
    builder.build()
}

pub(super) fn settings() -> IndexSettings {
    // A match fetches scattered records, each with its whole block, and they hardly compress: most of each is hashes.
    IndexSettings {
        docstore_compression: Compressor::None,
        docstore_blocksize: 1024,
        docstore_compress_dedicated_thread: false,
        ..IndexSettings::default()
    }
}

pub(super) fn register_tokenizer(index: &Index) {
    index.tokenizers().register(TOKENIZER, CodeTokenizer::default());
}
