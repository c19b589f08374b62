//! One segment of the index, with the parts that every match reads kept open.

use std::sync::{Arc, OnceLock};

use tantivy::columnar::Column;
use tantivy::schema::Field;
use tantivy::store::StoreReader;
use tantivy::{DocId, InvertedIndexReader, SegmentReader};

use super::Record;
use crate::error::{Error, Result};

pub(crate) struct Segment {
    /// Its place among the snapshot's segments.
    pub(crate) ordinal: u32,
    pub(crate) reader: SegmentReader,
    keys: Column<u64>,
    records: StoreReader,
    /// By field. tantivy keeps them too, but behind a lock that the threads of a batch would fight over.
    dictionaries: Vec<OnceLock<Arc<InvertedIndexReader>>>,
}

impl Segment {
    pub(super) fn open(ordinal: u32, reader: &SegmentReader) -> Result<Self> {
        Ok(Self {
            ordinal,
            keys: reader.fast_fields().u64("key")?,
            records: reader.get_store_reader(0)?,
            dictionaries: vec![OnceLock::new(); reader.schema().num_fields()],
            reader: reader.clone(),
        })
    }

    pub(crate) fn key(&self, document: DocId) -> u64 {
        self.keys.first(document).unwrap_or_default()
    }

    pub(super) fn record(&self, document: DocId) -> Result<Record> {
        let stored = self.records.get_document_bytes(document)?;
        Record::ending(&stored).ok_or_else(|| Error::Index("a record cannot be read".to_owned()))
    }

    pub(super) fn dictionary(&self, field: Field) -> Result<&InvertedIndexReader> {
        let kept = &self.dictionaries[field.field_id() as usize];
        match kept.get() {
            Some(dictionary) => Ok(dictionary),
            None => Ok(self.reader.inverted_index(field).map(|dictionary| kept.get_or_init(|| dictionary))?),
        }
    }
}
