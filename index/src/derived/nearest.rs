//! Finds the documents with the highest sums of a query's weights.
//!
//! This walks each term's postings into an array of sums. tantivy's own way, a `BooleanQuery` of `ConstScoreQuery`s, makes a
//! batch of matches 44% slower at 100,000 issues, and adds its floats in an order that depends on the segments.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use kb_matcher::{Clue, Overlap, Query, Term};
use tantivy::schema::IndexRecordOption;
use tantivy::{DocAddress, DocId, Searcher, SegmentReader};

use super::clues;
use super::schema::FIELDS;
use crate::error::Result;

/// Weights are summed as whole numbers, whose sum is the same in any order.
const POINTS_PER_WEIGHT: f32 = 65_536.0;
/// This many sums are compared in a few vector instructions, and most such chunks have none that is high enough.
const CHUNK: usize = 16;

/// The `count` documents with the highest overlap among those that have every `required` clue, best first. Ties go by
/// `key`, since the order of documents differs from one build of the index to the next.
pub(super) fn documents(
    searcher: &Searcher,
    query: &Query,
    required: &[Clue],
    count: usize,
    key: impl Fn(DocAddress) -> u64,
) -> Result<Vec<(DocAddress, Overlap)>> {
    let terms: Vec<tantivy::Term> = query.wanted().iter().map(|wanted| index_term(&wanted.term)).collect();
    // The worst of the best is on top.
    let (mut best, mut sum_to_reach) = (BinaryHeap::new(), 1);
    let mut holders_by_segment = Vec::new();
    for (ordinal, segment) in (0..).zip(searcher.segment_readers()) {
        let holders = terms.iter().map(|term| live_holders(segment, term)).collect::<tantivy::Result<Vec<_>>>()?;
        let required = required
            .iter()
            .map(|&clue| live_holders(segment, &clues::term(clue)))
            .collect::<tantivy::Result<Vec<_>>>()?;
        let mut sums = vec![0; segment.max_doc() as usize];
        for (wanted, holders) in query.wanted().iter().zip(&holders) {
            let points = (wanted.weight * POINTS_PER_WEIGHT).ceil() as u32;
            for &document in holders {
                sums[document as usize] += points;
            }
        }
        for (first, chunk) in (0..).step_by(CHUNK).zip(sums.chunks(CHUNK)) {
            if !chunk.iter().fold(false, |has_any, &sum| has_any | (sum >= sum_to_reach)) {
                continue;
            }
            for (document, &sum) in (first..).zip(chunk) {
                if sum < sum_to_reach || required.iter().any(|holders| holders.binary_search(&document).is_err()) {
                    continue;
                }
                let document = DocAddress::new(ordinal, document);
                best.push((Reverse(sum), key(document), document));
                if best.len() > count
                    && let Some((Reverse(dropped), ..)) = best.pop()
                {
                    sum_to_reach = dropped;
                }
            }
        }
        holders_by_segment.push(holders);
    }
    let with_overlap = |(_, _, document): (_, _, DocAddress)| {
        let mut overlap = Overlap::default();
        for (wanted, holders) in query.wanted().iter().zip(&holders_by_segment[document.segment_ord as usize]) {
            if holders.binary_search(&document.doc_id).is_ok() {
                overlap.add(wanted);
            }
        }
        (document, overlap)
    };
    Ok(best.into_sorted_vec().into_iter().map(with_overlap).collect())
}

/// The segment's documents that hold `term` and have not been replaced, in order.
pub(super) fn live_holders(segment: &SegmentReader, term: &tantivy::Term) -> tantivy::Result<Vec<DocId>> {
    let postings = segment.inverted_index(term.field())?.read_block_postings(term, IndexRecordOption::Basic)?;
    let Some(mut postings) = postings else { return Ok(Vec::new()) };
    let mut holders = Vec::with_capacity(postings.doc_freq().min(segment.max_doc()) as usize);
    while !postings.docs().is_empty() {
        holders.extend_from_slice(postings.docs());
        postings.advance();
    }
    if let Some(alive) = segment.alive_bitset() {
        holders.retain(|&document| alive.is_alive(document));
    }
    Ok(holders)
}

fn index_term(term: &Term) -> tantivy::Term {
    match term {
        Term::Clue(clue) => clues::term(*clue),
        Term::Word(word) => tantivy::Term::from_field_text(FIELDS.text, word),
        Term::TitleWord(word) => tantivy::Term::from_field_text(FIELDS.title, word),
    }
}
