//! How many issues have each common clue, in a file beside the index.
//!
//! A match weighs hundreds of its candidates' clues, and looking each up in every segment would cost more than all
//! the rest. The file is only a shortcut: one that is missing, damaged or of another commit is done without.

use std::io::{self, Write};
use std::num::NonZeroU32;
use std::path::Path;

use atomic_write_file::AtomicWriteFile;
use kb_matcher::Clue;
use tantivy::termdict::TermMerger;
use xxhash_rust::xxh3::Xxh3;

use super::Segment;
use super::postings::Entry;
use super::schema::CLUE;
use crate::clue_table::ClueTable;
use crate::error::Result;

pub(super) const FILE_NAME: &str = "common-clues";

/// A packed [`ClueTable`].
pub(super) struct CommonClues(Vec<u8>);

impl CommonClues {
    pub(super) fn count(segments: &[Segment], issues_with_crash: u32) -> Result<Self> {
        let dictionaries = segments.iter().map(|segment| segment.dictionary(CLUE)).collect::<Result<Vec<_>>>()?;
        let streams = dictionaries.iter().map(|dictionary| dictionary.terms().stream()).collect::<io::Result<_>>();
        let mut terms = TermMerger::new(streams?);
        let is_common = |holders| kb_matcher::is_common(holders, issues_with_crash);
        let mut common = Vec::new();
        while terms.advance() {
            if !is_common(terms.current_segment_ords_and_term_infos().map(|(_, info)| info.doc_freq).sum()) {
                continue;
            }
            let mut by_segment = vec![None; segments.len()];
            terms.current_segment_ords_and_term_infos().for_each(|(ordinal, info)| by_segment[ordinal] = Some(info));
            let count = NonZeroU32::new(Entry::new(CLUE, by_segment).count(segments)?);
            common.extend(terms.key().last_chunk().copied().map(u64::from_be_bytes).zip(count));
        }
        Ok(Self(ClueTable::pack(&common)))
    }

    pub(super) fn read(folder: &Path, segments: &[Segment]) -> Option<Self> {
        let mut bytes = std::fs::read(folder.join(FILE_NAME)).ok()?;
        let (table, written) = bytes.split_last_chunk()?;
        let length = (checksum(table, segments) == *written).then_some(table.len())?;
        bytes.truncate(length);
        Some(Self(bytes))
    }

    pub(super) fn write(&self, folder: &Path, segments: &[Segment]) -> io::Result<()> {
        let mut file = AtomicWriteFile::open(folder.join(FILE_NAME))?;
        file.write_all(&self.0)?;
        file.write_all(&checksum(&self.0, segments))?;
        file.commit()
    }

    pub(super) fn get(&self, clue: Clue) -> Option<u32> {
        ClueTable::new(&self.0).get(clue)
    }
}

/// Of the table, and of which segments it counts: one never changes, but for losing documents.
fn checksum(table: &[u8], segments: &[Segment]) -> [u8; 8] {
    let mut counted: Vec<_> =
        segments.iter().map(|one| (one.reader.segment_id().uuid_string(), one.reader.num_docs())).collect();
    counted.sort();
    let mut hasher = Xxh3::new();
    hasher.update(table);
    for (id, documents) in counted {
        hasher.update(id.as_bytes());
        hasher.update(&documents.to_le_bytes());
    }
    hasher.digest().to_le_bytes()
}
