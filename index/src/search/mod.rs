//! Full-text search, ranked by BM25.

mod conditions;
mod filters;
mod query;
mod remarks;
mod snippet;
mod syntax;

use tantivy::collector::{Count, DocSetCollector, TopDocs};

pub use conditions::Remark;
pub use snippet::Snippet;

use crate::derived::IndexView;
use crate::error::Result;
use crate::match_record::Record;
use crate::{IssueId, KnowledgeBase, Summary};
use conditions::{Order, Search};

/// Some of the issues that a search found.
#[derive(Clone, Debug)]
pub struct Page {
    /// Best first.
    pub hits: Vec<Hit>,
    /// How many were found, on this page or not.
    pub total: usize,
    /// No issue has every word, so these have some of them.
    pub is_partial: bool,
    /// Hits that were asked for lie past [`Page::MAX_HITS`].
    pub is_past_limit: bool,
    /// Where it may not have done what was meant.
    pub remarks: Vec<Remark>,
}

impl Page {
    /// Paging deeper costs memory and helps nobody.
    pub const MAX_HITS: usize = 10_000;
}

/// One issue that a search found.
#[derive(Clone, Debug)]
pub struct Hit {
    /// The issue.
    pub issue: Summary,
    /// Its BM25 score, which means something only beside the other hits'.
    pub score: f32,
    /// Where the words are.
    pub snippet: Snippet,
    /// The issue's title, with the words marked.
    pub title: Snippet,
}

impl KnowledgeBase {
    /// Searches for words, quoted phrases, GitHub's operators and filters such as `pass:sroa`. Any other
    /// text, however punctuated, is searched for as it stands.
    pub fn search(&self, text: &str, offset: usize, limit: usize) -> Result<Page> {
        self.browsed()?.read(|view| self.page(view, &Search::checked(text, view)?, offset, limit))
    }

    /// Every issue that has all that a search asks for, in the order of their ids.
    pub fn search_all(&self, text: &str) -> Result<Vec<IssueId>> {
        self.browsed()?.read(|view| {
            let parsed = Search::checked(text, view)?;
            let documents = view.searcher().search(&parsed.to_tantivy(true), &DocSetCollector)?;
            let ids = documents.into_iter().map(|document| Ok(view.load(document)?.summary.id));
            let mut ids = ids.collect::<Result<Vec<_>>>()?;
            ids.sort();
            Ok(ids)
        })
    }

    fn page(&self, view: &IndexView, parsed: &Search, offset: usize, limit: usize) -> Result<Page> {
        let (searcher, remarks) = (view.searcher(), parsed.all_remarks(view)?);
        let mut query = parsed.to_tantivy(true);
        let mut total = searcher.search(&query, &Count)?;
        let is_partial = total == 0 && parsed.can_relax();
        if is_partial {
            query = parsed.to_tantivy(false);
            total = searcher.search(&query, &Count)?;
        }
        let is_past_limit = offset.saturating_add(limit).min(total) > Page::MAX_HITS;
        let end = offset.saturating_add(limit).min(Page::MAX_HITS);
        if total == 0 || offset >= end {
            return Ok(Page { hits: Vec::new(), total, is_partial, is_past_limit, remarks });
        }
        // Ties go by key, so that pages never overlap and every build of the index agrees.
        let order = parsed.order;
        let ranked = TopDocs::with_limit(end).tweak_score(move |segment: &tantivy::SegmentReader| {
            let (keys, dates) = (segment.fast_fields().u64("key").ok(), segment.fast_fields().i64("created").ok());
            move |document, score: f32| {
                let created = || dates.as_ref()?.first(document);
                let place = match order {
                    Order::Relevance => None,
                    Order::NewestFirst => created(),
                    Order::OldestFirst => created().map(|second| -second),
                };
                let key = keys.as_ref().and_then(|keys| keys.first(document)).unwrap_or_default();
                (place.unwrap_or(i64::MIN), (score * 1000.0) as u64, key)
            }
        });
        let mut hits = Vec::new();
        for ((_, score, _), document) in
            searcher.search_with_statistics_provider(&query, &ranked, view)?.into_iter().skip(offset)
        {
            let Record { mut summary, alias, .. } = view.load(document)?;
            self.fixes.apply(&mut summary, alias.as_ref())?;
            let notes = self.notes(&summary.id)?;
            let snippet =
                self.issue(&summary.id)?.map(|issue| Snippet::of(&issue, &notes, &parsed.marked)).unwrap_or_default();
            let title = Snippet::marking(summary.title.clone(), &parsed.marked);
            hits.push(Hit { issue: summary, score: score as f32 / 1000.0, snippet, title });
        }
        Ok(Page { hits, total, is_partial, is_past_limit, remarks })
    }
}
