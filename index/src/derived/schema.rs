//! The index's fields, and the stamp by which a stale index is recognised.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use tantivy::schema::{
    FAST, Field, INDEXED, IndexRecordOption, NumericOptions, STORED, Schema, TextFieldIndexing, TextOptions,
};
use tantivy::store::Compressor;
use tantivy::{Index, IndexSettings};

use super::tokenizer::CodeTokenizer;
use crate::match_record::Link;
use crate::store::Position;

/// Raise this when the schema, the tokenizer, `Record`, `Clue` or the reading of links changes.
const INDEX_VERSION: u32 = 12;
const TOKENIZER: &str = "code";

pub(crate) static FIELDS: LazyLock<Fields> = LazyLock::new(Fields::new);

pub(crate) struct Fields {
    pub(super) schema: Schema,
    /// The `IssueId::key` of what a record names in each way, in the order of [`Link`].
    links: [Field; 4],
    pub(crate) clue: Field,
    /// How many it shows.
    pub(super) crashes: Field,
    /// Its `PatternKey`.
    pub(super) pattern: Field,
    /// In Base64. tantivy reads stored bytes one at a time and stored text at once, which is a sixth of a match's time.
    pub(super) record: Field,
    pub(crate) title: Field,
    pub(crate) text: Field,
    /// The crashes' messages and source files.
    pub(crate) message: Field,
    /// In seconds since 1970.
    pub(crate) created: Field,
    pub(crate) closed: Field,
}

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

impl Fields {
    fn new() -> Self {
        let mut builder = Schema::builder();
        let indexing = TextFieldIndexing::default()
            .set_tokenizer(TOKENIZER)
            .set_index_option(IndexRecordOption::WithFreqsAndPositions);
        let [title, text, message] = ["title", "text", "message"]
            .map(|name| builder.add_text_field(name, TextOptions::default().set_indexing_options(indexing.clone())));
        let [alias, original, absorbed, clue] = ["alias", "original", "absorbed", "clue"]
            .map(|name| builder.add_u64_field(name, NumericOptions::default().set_indexed()));
        let [created, closed] = ["created", "closed"].map(|name| builder.add_i64_field(name, FAST));
        Self {
            links: [builder.add_u64_field("key", INDEXED | FAST), alias, original, absorbed],
            crashes: builder.add_u64_field("crashes", FAST),
            pattern: builder.add_u64_field("pattern", FAST),
            record: builder.add_text_field("record", STORED),
            schema: builder.build(),
            clue,
            title,
            text,
            message,
            created,
            closed,
        }
    }

    pub(crate) fn of_link(&self, link: Link) -> Field {
        self.links[link as usize]
    }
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
