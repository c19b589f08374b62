//! Finds the documents with the highest sums of a query's weights.
//!
//! This walks each term's postings into an array of sums. tantivy's own way, a `BooleanQuery` of `ConstScoreQuery`s, makes a
//! batch of matches 44% slower at 100,000 issues, and adds its floats in an order that depends on the segments.

use std::cmp::Reverse;

use kb_matcher::{Clue, Overlap, Query, Term};
use tantivy::postings::BlockSegmentPostings;
use tantivy::schema::IndexRecordOption;
use tantivy::{DocAddress, DocId, Searcher, SegmentReader};

use super::clues;
use super::schema::FIELDS;
use crate::collection::Quota;
use crate::error::Result;
use crate::match_record::PatternKey;

/// Weights are summed as whole numbers, whose sum is the same in any order.
const POINTS_PER_WEIGHT: f32 = 65_536.0;
/// This many sums are compared in a few vector instructions, and most such chunks have none that is high enough.
const CHUNK: usize = 16;

/// The `count` documents with the highest overlap among those that have every `required` clue, best first, within
/// the [`Quota`]. `keys` gives a document's issue and pattern. Ties go by the issue, since the order of documents differs from one build of the index to the next.
pub(super) fn documents(
    searcher: &Searcher,
    query: &Query,
    required: &[Clue],
    count: usize,
    keys: impl Fn(DocAddress) -> (u64, PatternKey),
) -> Result<Vec<(DocAddress, Overlap)>> {
    let terms: Vec<tantivy::Term> = query.wanted().iter().map(|wanted| index_term(&wanted.term)).collect();
    let (mut best, mut sum_to_reach) = (Vec::new(), 1);
    let mut postings_by_segment = Vec::new();
    for (ordinal, segment) in (0..).zip(searcher.segment_readers()) {
        let postings = terms.iter().map(|term| postings_of(segment, term)).collect::<tantivy::Result<Vec<_>>>()?;
        let required = required
            .iter()
            .map(|&clue| live_holders(segment, &clues::term(clue)))
            .collect::<tantivy::Result<Vec<_>>>()?;
        let mut sums = vec![0; segment.max_doc() as usize];
        for (wanted, postings) in query.wanted().iter().zip(&postings) {
            let points = (wanted.weight * POINTS_PER_WEIGHT).ceil() as u32;
            each_block(postings.clone(), |block| block.iter().for_each(|&document| sums[document as usize] += points));
        }
        for (first, chunk) in (0..).step_by(CHUNK).zip(sums.chunks(CHUNK)) {
            if !chunk.iter().fold(false, |has_any, &sum| has_any | (sum >= sum_to_reach)) {
                continue;
            }
            for (document, &sum) in (first..).zip(chunk) {
                if sum < sum_to_reach
                    || segment.is_deleted(document)
                    || required.iter().any(|holders| holders.binary_search(&document).is_err())
                {
                    continue;
                }
                let document = DocAddress::new(ordinal, document);
                let (key, pattern) = keys(document);
                best.push(Hit { sum: Reverse(sum), key, pattern, document });
                if best.len() == 2 * count {
                    keep_best(&mut best, count);
                    sum_to_reach = best.get(count - 1).map_or(sum_to_reach, |last| last.sum.0);
                }
            }
        }
        postings_by_segment.push(postings);
    }
    // Only the best few need to know which terms make up their sum. Postings are asked about documents in order.
    keep_best(&mut best, count);
    best.sort_unstable_by_key(|hit| hit.document);
    let mut found = Vec::new();
    for Hit { sum, key, document, .. } in best {
        let mut overlap = Overlap::default();
        for (wanted, postings) in query.wanted().iter().zip(&mut postings_by_segment[document.segment_ord as usize]) {
            let Some(postings) = postings else { continue };
            let place = postings.seek(document.doc_id);
            if postings.doc(place) == document.doc_id {
                overlap.add(wanted);
            }
        }
        found.push(((sum, key), (document, overlap)));
    }
    found.sort_unstable_by_key(|&(rank, _)| rank);
    Ok(found.into_iter().map(|(_, found)| found).collect())
}

/// The better is the lesser.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Hit {
    sum: Reverse<u32>,
    key: u64,
    pattern: PatternKey,
    document: DocAddress,
}

fn keep_best(hits: &mut Vec<Hit>, count: usize) {
    hits.sort_unstable();
    let mut quota = Quota::default();
    hits.retain(|hit| quota.admits(hit.pattern));
    hits.truncate(count);
}

/// The segment's documents that hold `term` and have not been replaced, in order.
pub(super) fn live_holders(segment: &SegmentReader, term: &tantivy::Term) -> tantivy::Result<Vec<DocId>> {
    let mut holders = Vec::new();
    each_block(postings_of(segment, term)?, |block| {
        holders.extend(block.iter().filter(|&&document| !segment.is_deleted(document)))
    });
    Ok(holders)
}

fn postings_of(segment: &SegmentReader, term: &tantivy::Term) -> tantivy::Result<Option<Box<BlockSegmentPostings>>> {
    Ok(segment.inverted_index(term.field())?.read_block_postings(term, IndexRecordOption::Basic)?.map(Box::new))
}

fn each_block(postings: Option<Box<BlockSegmentPostings>>, mut visit: impl FnMut(&[DocId])) {
    let Some(mut postings) = postings else { return };
    while !postings.docs().is_empty() {
        visit(postings.docs());
        postings.advance();
    }
}

fn index_term(term: &Term) -> tantivy::Term {
    match term {
        Term::Clue(clue) => clues::term(*clue),
        Term::Word(word) => tantivy::Term::from_field_text(FIELDS.text, word),
        Term::TitleWord(word) => tantivy::Term::from_field_text(FIELDS.title, word),
    }
}
