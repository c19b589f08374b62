//! Finds issues by whatever a user calls them: an id, a URL or a number.

use crate::error::{Error, Result};

use crate::derived::{IndexView, clues};
use crate::records::page_of;
use crate::{Issue, IssueId, KnowledgeBase, StarterSet, Summary, starter};

impl KnowledgeBase {
    /// Finds an issue by id, URL, or a bare number that only one repository has. Where a tracker's
    /// issue and a crash from `kb add` share a URL, this is the tracker's. One that the store
    /// lacks may come from the starter set.
    pub fn find(&self, reference: &str) -> Result<Option<Issue>> {
        let mut ids = self.ids_named(reference)?;
        if ids.len() > 1 && IssueId::typed(reference).as_ref() == ids.first() {
            ids.truncate(1);
        }
        let built_in = || (self.starter == StarterSet::Used).then(|| starter::find(reference)).flatten();
        match self.only(reference, &ids)? {
            None => self.fixes.applied_to(built_in()),
            stored => Ok(stored),
        }
    }

    /// Like [`Self::find`], for a caller that will change the issue: any doubt is an error.
    pub fn find_only(&self, reference: &str) -> Result<Option<Issue>> {
        self.only(reference, &self.ids_named(reference)?)
    }

    fn only(&self, reference: &str, ids: &[IssueId]) -> Result<Option<Issue>> {
        let all = || ids.iter().map(IssueId::as_str).collect::<Vec<_>>().join(", ");
        match ids {
            [] => Ok(None),
            [id] => self.issue(id),
            _ if reference.contains('/') => Err(Error::SharedUrl { url: reference.to_owned(), ids: all() }),
            _ => Err(Error::Ambiguous(reference.to_owned(), all())),
        }
    }

    /// The id that `reference` spells comes first.
    fn ids_named(&self, reference: &str) -> Result<Vec<IssueId>> {
        let reference = reference.trim();
        if let Ok(number) = reference.trim_start_matches('#').parse() {
            return self.browsed()?.store().ids_numbered(number);
        }
        let spelt = IssueId::typed(reference);
        let mut ids: Vec<IssueId> = Vec::new();
        if let Some(id) = &spelt
            && self.browsed()?.store().has_issue(id)?
        {
            ids.push(id.clone());
        }
        if reference.contains('/') {
            let mut others = self.with_page(&page_of(reference))?;
            // Two crashes may have been added under two comments of one page.
            if others.iter().any(|other| other.url.as_deref() == Some(reference)) {
                others.retain(|other| other.url.as_deref() == Some(reference));
            }
            ids.extend(others.into_iter().map(|other| other.id).filter(|id| Some(id) != spelt.as_ref()));
        }
        Ok(ids)
    }

    fn with_page(&self, page: &str) -> Result<Vec<Summary>> {
        let load_all = |view: &IndexView| {
            view.documents_with(clues::url(page))?.into_iter().map(|one| Ok(view.load(one)?.summary)).collect()
        };
        let mut found: Vec<Summary> = self.browsed()?.read(load_all)?;
        // A clue is a short hash, which another page may have too.
        found.retain(|issue| issue.url.as_deref().is_some_and(|url| page_of(url) == page));
        found.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(found)
    }
}
