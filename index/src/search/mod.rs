//! Full-text search, ranked by BM25.

mod query;
mod snippet;

use tantivy::collector::{Count, DocSetCollector, TopDocs};

pub use snippet::Snippet;

use crate::derived::Snapshot;
use crate::error::Result;
use crate::{IssueId, KnowledgeBase, Summary};
use query::SearchQuery;

/// Some of the issues that a search found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Page {
    /// Best first.
    pub hits: Vec<Hit>,
    /// How many were found, on this page or not.
    pub total: usize,
    /// No issue has every word, so these have some of them.
    pub is_partial: bool,
    /// Hits that were asked for lie past [`Page::DEEPEST_HIT`].
    pub is_past_limit: bool,
}

impl Page {
    /// Paging deeper costs memory and helps nobody.
    pub const DEEPEST_HIT: usize = 10_000;
}

/// One issue that a search found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hit {
    /// The issue.
    pub issue: Summary,
    /// Its BM25 score, which means something only beside the other hits'.
    pub score: f32,
    /// Where the words are.
    pub snippet: Snippet,
}

impl KnowledgeBase {
    /// Searches for words, quoted phrases and filters such as `pass:sroa`. Any other text,
    /// however punctuated, is searched for as it stands.
    pub fn search(&self, text: &str, offset: usize, limit: usize) -> Result<Page> {
        let parsed = SearchQuery::parse(text)?;
        self.reading(|snapshot| self.page(snapshot, &parsed, offset, limit))
    }

    /// Every issue that has all that a search asks for, in the order of their ids.
    pub fn search_all(&self, text: &str) -> Result<Vec<IssueId>> {
        let parsed = SearchQuery::parse(text)?;
        self.reading(|snapshot| {
            let documents = snapshot.searcher().search(&parsed.to_tantivy(snapshot, true)?, &DocSetCollector)?;
            let ids = documents.into_iter().map(|document| Ok(snapshot.load(document)?.summary.id));
            let mut ids = ids.collect::<Result<Vec<_>>>()?;
            ids.sort();
            Ok(ids)
        })
    }

    fn page(&self, snapshot: &Snapshot, parsed: &SearchQuery, offset: usize, limit: usize) -> Result<Page> {
        let searcher = snapshot.searcher();
        let mut query = parsed.to_tantivy(snapshot, true)?;
        let mut total = searcher.search(&query, &Count)?;
        let is_partial = total == 0 && parsed.can_relax();
        if is_partial {
            query = parsed.to_tantivy(snapshot, false)?;
            total = searcher.search(&query, &Count)?;
        }
        let is_past_limit = offset.saturating_add(limit).min(total) > Page::DEEPEST_HIT;
        let end = offset.saturating_add(limit).min(Page::DEEPEST_HIT);
        if total == 0 || offset >= end {
            return Ok(Page { hits: Vec::new(), total, is_partial, is_past_limit });
        }
        // Ties go by key, so that pages never overlap and every build of the index agrees.
        let ranked = TopDocs::with_limit(end).tweak_score(|segment: &tantivy::SegmentReader| {
            let keys = segment.fast_fields().u64("key").ok();
            move |document, score: f32| {
                ((score * 1000.0) as u64, keys.as_ref().and_then(|keys| keys.first(document)).unwrap_or_default())
            }
        });
        let mut hits = Vec::new();
        for ((score, _), document) in searcher.search(&query, &ranked)?.into_iter().skip(offset) {
            let summary = snapshot.load(document)?.summary;
            let snippet =
                self.issue(&summary.id)?.map(|issue| Snippet::of(&issue, &parsed.highlights())).unwrap_or_default();
            hits.push(Hit { issue: summary, score: score as f32 / 1000.0, snippet });
        }
        Ok(Page { hits, total, is_partial, is_past_limit })
    }
}
