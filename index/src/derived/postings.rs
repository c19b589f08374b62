//! Finds the documents that hold a term.

use std::sync::{Arc, PoisonError, RwLock};

use rustc_hash::FxHashMap;
use tantivy::postings::{BlockSegmentPostings, TermInfo};
use tantivy::schema::{Field, IndexRecordOption};
use tantivy::{DocAddress, DocId, Term};

use super::Segment;
use super::schema::CLUE;
use crate::error::Result;

/// Replaced issues linger in the postings until a merge. They are counted out, so that rarity does not depend on
/// the store's history. For a word with more holders than this in a segment, their share is only estimated. Such a
/// clue is counted once for all matches, in `common_clues`.
const LARGEST_EXACT_COUNT: u32 = 4096;
const MOST_REMEMBERED_TERMS: usize = 50_000;

/// What the segments' dictionaries say of one term.
pub(crate) struct Entry {
    field: Field,
    by_segment: Vec<Option<TermInfo>>,
}

/// The entries that have been looked up, each with how many issues hold its term.
#[derive(Default)]
pub(super) struct Remembered(RwLock<FxHashMap<Term, (Arc<Entry>, u32)>>);

/// The documents of one segment that hold a term, replaced ones included.
pub(crate) struct Postings(BlockSegmentPostings);

impl Entry {
    pub(super) fn of(term: &Term, segments: &[Segment]) -> Result<Self> {
        let in_segment = |segment: &Segment| Ok(segment.dictionary(term.field())?.get_term_info(term)?);
        Ok(Self { field: term.field(), by_segment: segments.iter().map(in_segment).collect::<Result<_>>()? })
    }

    pub(super) fn new(field: Field, by_segment: Vec<Option<TermInfo>>) -> Self {
        Self { field, by_segment }
    }

    /// The length of its postings in a segment.
    pub(crate) fn length(&self, segment: &Segment) -> u32 {
        self.by_segment[segment.ordinal as usize].as_ref().map_or(0, |info| info.doc_freq)
    }

    pub(crate) fn postings(&self, segment: &Segment) -> Result<Option<Postings>> {
        let Some(info) = &self.by_segment[segment.ordinal as usize] else { return Ok(None) };
        let blocks = segment.dictionary(self.field)?.read_block_postings_from_terminfo(info, IndexRecordOption::Basic);
        Ok(Some(Postings(blocks?)))
    }

    /// The live documents that hold the term.
    pub(super) fn holders(&self, segments: &[Segment]) -> Result<Vec<DocAddress>> {
        let mut holders = Vec::new();
        for segment in segments {
            self.each_live(segment, |document| holders.push(DocAddress::new(segment.ordinal, document)))?;
        }
        Ok(holders)
    }

    /// How many issues hold the term.
    pub(super) fn count(&self, segments: &[Segment]) -> Result<u32> {
        let mut total = 0;
        for segment in segments {
            let length = self.length(segment);
            if !segment.reader.has_deletes() {
                total += length;
            } else if self.field == CLUE || length <= LARGEST_EXACT_COUNT {
                self.each_live(segment, |_| total += 1)?;
            } else {
                total += (u64::from(length) * u64::from(segment.reader.num_docs())
                    / u64::from(segment.reader.max_doc())) as u32;
            }
        }
        Ok(total)
    }

    pub(crate) fn each_live(&self, segment: &Segment, mut visit: impl FnMut(DocId)) -> Result<()> {
        if let Some(postings) = self.postings(segment)? {
            postings.each_block(|block| {
                block.iter().copied().filter(|&one| !segment.reader.is_deleted(one)).for_each(&mut visit)
            });
        }
        Ok(())
    }
}

impl Remembered {
    pub(super) fn look_up(&self, term: Term, segments: &[Segment]) -> Result<(Arc<Entry>, u32)> {
        if let Some(found) = self.0.read().unwrap_or_else(PoisonError::into_inner).get(&term) {
            return Ok(found.clone());
        }
        let entry = Entry::of(&term, segments)?;
        let count = entry.count(segments)?;
        let mut remembered = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if remembered.len() == MOST_REMEMBERED_TERMS {
            remembered.clear();
        }
        Ok(remembered.entry(term).or_insert((Arc::new(entry), count)).clone())
    }
}

impl Postings {
    pub(crate) fn each_block(mut self, mut visit: impl FnMut(&[DocId])) {
        while !self.0.docs().is_empty() {
            visit(self.0.docs());
            self.0.advance();
        }
    }

    /// Documents must be asked for in order. The blocks between them are not decoded.
    pub(crate) fn has(&mut self, document: DocId) -> bool {
        let place = self.0.seek(document);
        self.0.doc(place) == document
    }
}

#[cfg(test)]
mod tests {
    use kb_matcher::{Clue, Counts};

    use super::*;
    use crate::derived::Snapshot;
    use crate::{IssueId, Origin, Report, Writer};

    #[test]
    fn a_clue_of_thousands_of_issues_is_counted_exactly_beside_replaced_ones() {
        let (folder, crashes) = (tempfile::tempdir().unwrap(), 4 * u64::from(LARGEST_EXACT_COUNT));
        let report = |number, body: &str| {
            let mut report = Report::new(IssueId::tracker("llvm/llvm-project", number).unwrap(), Origin::Json);
            report.body = Some(body.to_owned());
            report
        };
        let mut writer = Writer::open(folder.path(), "a test", &|_| ()).unwrap();
        let crash = |number| report(number, "LLVM ERROR: Broken module found, compilation aborted!\n");
        let others = |body| (crashes + 1..crashes + 100).map(move |number| report(number, body));
        writer.save((1..=crashes).map(crash).chain(others("A question")).collect(), None).unwrap();
        writer.publish().unwrap();
        writer.save(others("Another question").collect(), None).unwrap();
        writer.finish().unwrap();

        let snapshot = Snapshot::open(folder.path()).unwrap();
        assert!(snapshot.segments().iter().any(|segment| segment.reader.has_deletes()));
        assert_eq!(u64::from(snapshot.with_clue(Clue::crash()).unwrap()), crashes);
    }
}
