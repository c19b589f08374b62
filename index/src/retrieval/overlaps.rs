//! Finds the documents with the highest sums of a query's weights.
//!
//! Unlike BM25 the sums do not depend on segment statistics, so the same store always gives the same result.
//! The rare terms' postings are walked. The common ones weigh too little to lift a document from nothing to the top,
//! so they are only asked about the documents that are near it, as in MaxScore.

use std::ops::Range;
use std::sync::Arc;

use kb_matcher::{Clue, Overlap, Query, Term, Wanted};
use tantivy::{DocAddress, DocId};

use crate::derived::{Entry, Segment, Snapshot, TEXT, TITLE, clues};
use crate::error::Result;

/// Weights as whole numbers, whose sum is the same in any order.
type Points = u32;

const POINTS_PER_WEIGHT: f32 = 65_536.0;
/// Postings of up to one block, or of up to one document in this many, are always walked.
const BLOCK: u32 = 128;
const RARE: u32 = 128;

pub(super) struct Found {
    pub(super) document: DocAddress,
    pub(super) overlap: Overlap,
    /// Breaks ties: the order of documents differs from one build of the index to the next.
    key: u64,
    total: Points,
}

struct Sought<'a> {
    wanted: &'a Wanted,
    points: Points,
    entry: Arc<Entry>,
    /// In [`Sums::holders`]: all the current segment's documents that hold it, or those that were asked about.
    known_holders: Range<usize>,
}

/// One segment's sums. The lists are used again for the next.
#[derive(Default)]
struct Sums {
    totals: Vec<Points>,
    holders: Vec<DocId>,
}

/// The `count` documents with the highest overlap among those that have every `required` clue, best first.
pub(super) fn highest(snapshot: &Snapshot, query: &Query, required: &[Clue], count: usize) -> Result<Vec<Found>> {
    let sought = query.wanted().iter().map(|wanted| {
        Ok(Sought {
            wanted,
            points: points(wanted),
            entry: snapshot.entry(index_term(&wanted.term))?,
            known_holders: 0..0,
        })
    });
    let mut terms = sought.collect::<Result<Vec<_>>>()?;
    let (mut best, mut sums) = (Vec::<Found>::new(), Sums::default());
    for segment in snapshot.segments() {
        let mut required_held = vec![0; if required.is_empty() { 0 } else { segment.reader.max_doc() as usize }];
        for &clue in required {
            snapshot.entry(clues::term(clue))?.each_live(segment, |one| required_held[one as usize] += 1_u8)?;
        }
        let is_admitted = |document: DocId| {
            !segment.reader.is_deleted(document)
                && required_held.get(document as usize).is_none_or(|&held| usize::from(held) == required.len())
        };
        let bar = Bar { count, least: best.get(count - 1).map_or(1, |last| last.total) };
        for (document, total) in sums.contenders(segment, &mut terms, bar, is_admitted)? {
            let (key, document) = (segment.key(document), DocAddress::new(segment.ordinal, document));
            best.push(Found { document, key, total, overlap: Overlap::default() });
        }
        best.sort_unstable_by_key(|found| (std::cmp::Reverse(found.total), found.key));
        best.truncate(count);
        sums.fill_in_overlaps(
            &terms,
            best.iter_mut().filter(|found| found.document.segment_ord == segment.ordinal).collect(),
        );
    }
    Ok(best)
}

/// What a document must reach to be among the best.
#[derive(Clone, Copy)]
struct Bar {
    count: usize,
    /// `count` documents are known to have this much, or it is 1.
    least: Points,
}

impl Bar {
    /// Takes note of these totals, and drops the documents that `to_come` more points would not lift to the bar.
    fn raise(&mut self, contenders: &mut Vec<(DocId, Points)>, to_come: Points) {
        let mut totals: Vec<Points> =
            contenders.iter().map(|&(_, total)| total).filter(|&total| total > self.least).collect();
        if let Some(place) = totals.len().checked_sub(self.count) {
            self.least = *totals.select_nth_unstable(place).1;
        }
        contenders.retain(|&(_, total)| total + to_come >= self.least);
    }
}

impl Sums {
    /// The segment's documents that reach the bar, with their totals.
    fn contenders(
        &mut self,
        segment: &Segment,
        terms: &mut [Sought<'_>],
        mut bar: Bar,
        is_admitted: impl Fn(DocId) -> bool,
    ) -> Result<Vec<(DocId, Points)>> {
        self.totals.clear();
        self.totals.resize(segment.reader.max_doc() as usize, 0);
        self.holders.clear();
        let is_rare = |term: &&mut Sought<'_>| term.entry.length(segment) <= BLOCK.max(segment.reader.max_doc() / RARE);
        let (rare, mut common): (Vec<_>, Vec<_>) = terms.iter_mut().partition(is_rare);
        for term in rare {
            self.walk(segment, term)?;
        }
        if !common.is_empty() {
            self.near(&mut bar, 0, &is_admitted);
        }
        // Those that give the most for their length are walked too, until the rest could not make up half the bar.
        common.sort_by_key(|term| (u64::from(term.points) << 32) / u64::from(term.entry.length(segment)));
        let mut to_come: Points = common.iter().map(|term| term.points).sum();
        while let Some(term) = common.pop_if(|_| 2 * to_come >= bar.least) {
            to_come -= term.points;
            self.walk(segment, term)?;
        }
        let mut contenders = self.near(&mut bar, to_come, &is_admitted);
        common.sort_by_key(|term| std::cmp::Reverse(term.points));
        for term in common {
            let start = self.holders.len();
            if let Some(mut postings) = term.entry.postings(segment)? {
                for (document, total) in contenders.iter_mut().filter(|(document, _)| postings.has(*document)) {
                    *total += term.points;
                    self.holders.push(*document);
                }
            }
            term.known_holders = start..self.holders.len();
            to_come -= term.points;
            contenders.retain(|&(_, total)| total + to_come >= bar.least);
        }
        bar.raise(&mut contenders, 0);
        Ok(contenders)
    }

    fn walk(&mut self, segment: &Segment, term: &mut Sought<'_>) -> Result<()> {
        let start = self.holders.len();
        if let Some(postings) = term.entry.postings(segment)? {
            postings.each_block(|block| self.holders.extend_from_slice(block));
        }
        self.holders[start..].iter().for_each(|&document| self.totals[document as usize] += term.points);
        term.known_holders = start..self.holders.len();
        Ok(())
    }

    /// The documents, in order, that `to_come` more points could lift to the bar. It is raised on the way.
    fn near(&self, bar: &mut Bar, to_come: Points, is_admitted: impl Fn(DocId) -> bool) -> Vec<(DocId, Points)> {
        /// So many totals are compared in a few instructions, and most such runs have no contender.
        const RUN: usize = 16;
        let (mut contenders, mut room) = (Vec::new(), 4 * bar.count);
        for (first, run) in (0..).step_by(RUN).zip(self.totals.chunks(RUN)) {
            let needed = bar.least - to_come;
            if !run.iter().fold(false, |has_any, &total| has_any | (total >= needed)) {
                continue;
            }
            let documents = (first..).zip(run.iter().copied());
            contenders.extend(documents.filter(|&(document, total)| total >= needed && is_admitted(document)));
            if contenders.len() > room {
                bar.raise(&mut contenders, to_come);
                room = room.max(2 * contenders.len());
            }
        }
        bar.raise(&mut contenders, to_come);
        contenders
    }

    /// Only the best few need to know which terms make up their total.
    fn fill_in_overlaps(&self, terms: &[Sought<'_>], mut best: Vec<&mut Found>) {
        best.sort_unstable_by_key(|found| found.document.doc_id);
        for term in terms.iter().filter(|term| !term.known_holders.is_empty()) {
            let holders = &self.holders[term.known_holders.clone()];
            for found in best.iter_mut().filter(|found| holders.binary_search(&found.document.doc_id).is_ok()) {
                found.overlap.add(term.wanted);
            }
        }
    }
}

fn points(wanted: &Wanted) -> Points {
    (wanted.weight * POINTS_PER_WEIGHT).ceil() as Points
}

fn index_term(term: &Term) -> tantivy::Term {
    match term {
        Term::Clue(clue) => clues::term(*clue),
        Term::Word(word) => tantivy::Term::from_field_text(TEXT, word),
        Term::TitleWord(word) => tantivy::Term::from_field_text(TITLE, word),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::Rng;
    use proptest::test_runner::{RngAlgorithm, TestRng};
    use rustc_hash::FxHashMap;

    use super::*;
    use crate::{IssueId, Origin, Report, State, Writer};

    /// A few functions are on most stacks, and most on few.
    fn random_log(random: &mut TestRng) -> String {
        let frame = |depth| {
            let function = random.next_u32() % (4 << (random.next_u32() % 8));
            format!("#{depth} 0x00005500001234ab llvm::Class{function}::step{function}() (/bin/opt+0x1234)\n")
        };
        format!("Stack dump:\n{}", (0..8).map(frame).collect::<String>())
    }

    #[test]
    fn skipping_postings_finds_what_walking_them_all_would() {
        let (folder, random) = (tempfile::tempdir().unwrap(), &mut TestRng::deterministic_rng(RngAlgorithm::ChaCha));
        let mut writer = Writer::open(folder.path(), "a test", &|_| ()).unwrap();
        // The later pages replace some of the earlier ones' issues.
        for numbers in [0..700, 600..1500, 1450..1700] {
            let report = |number| {
                let mut report = Report::new(IssueId::tracker("llvm/llvm-project", number).unwrap(), Origin::Json);
                report.body = Some(random_log(random));
                report.status.state = if number % 3 == 0 { State::Closed } else { State::Open };
                report
            };
            writer.save(numbers.map(report).collect(), None).and_then(|()| writer.publish()).unwrap();
        }
        writer.finish().unwrap();
        let snapshot = Snapshot::open(folder.path()).unwrap();
        assert!(snapshot.segments().iter().any(|segment| segment.reader.has_deletes()));

        for round in 0..240 {
            let query = Query::new(&kb_crash::read(&random_log(random)).crashes[0], &snapshot).unwrap();
            let (count, required) = (1 + round % 15, &[clues::state(State::Closed)][..round % 2]);
            let mut sums: FxHashMap<DocAddress, (Points, Overlap)> = FxHashMap::default();
            for wanted in query.wanted() {
                for document in snapshot.holders(&index_term(&wanted.term)).unwrap() {
                    let (total, overlap) = sums.entry(document).or_default();
                    *total += points(wanted);
                    overlap.add(wanted);
                }
            }
            for holders in required.iter().map(|&clue| snapshot.documents_with(clue).unwrap()) {
                sums.retain(|document, _| holders.contains(document));
            }
            let mut all: Vec<_> = sums.into_iter().collect();
            all.sort_by_key(|&(document, (total, _))| {
                (std::cmp::Reverse(total), snapshot.segments()[document.segment_ord as usize].key(document.doc_id))
            });
            let expected: Vec<_> =
                all.iter().take(count).map(|(document, (_, overlap))| (*document, overlap.total())).collect();
            let found = highest(&snapshot, &query, required, count).unwrap();
            assert_eq!(Vec::from_iter(found.iter().map(|found| (found.document, found.overlap.total()))), expected);
        }
    }
}
