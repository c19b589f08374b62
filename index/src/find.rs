//! Finds issues by whatever a user calls them: an id, a URL, a number, or an id of format 1.

use crate::error::{Error, Result};
use kb_matcher::Clue;

use crate::derived::{Snapshot, clues};
use crate::records::format_1::former_id;
use crate::records::page_of;
use crate::{Issue, IssueId, KnowledgeBase, Summary};

impl KnowledgeBase {
    /// Finds an issue by id, URL, or a bare number that only one repository has. Where a tracker's
    /// issue and a crash from `kb add` share a URL, this is the tracker's. One that the store
    /// lacks may come from the starter set.
    pub fn find(&self, reference: &str) -> Result<Option<Issue>> {
        let mut ids = self.ids_named(reference)?;
        if ids.len() > 1 && IssueId::parse(reference).as_ref() == ids.first() {
            ids.truncate(1);
        }
        let built_in = || {
            let starter = self.starter()?;
            let number = reference.trim().trim_start_matches('#').parse().ok();
            starter
                .issue(&number.map_or_else(|| IssueId::parse(reference), |number| starter.numbered(number).cloned())?)
        };
        Ok(self.only(reference, &ids)?.or_else(built_in))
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
            _ if reference.contains("://") => Err(Error::SharedUrl { url: reference.to_owned(), ids: all() }),
            _ => Err(Error::Ambiguous(reference.to_owned(), all())),
        }
    }

    /// The id that `reference` spells comes first.
    fn ids_named(&self, reference: &str) -> Result<Vec<IssueId>> {
        let reference = reference.trim();
        if let Ok(number) = reference.trim_start_matches('#').parse() {
            return self.store().ids_numbered(number);
        }
        let spelt = IssueId::parse(reference);
        let mut ids: Vec<IssueId> = Vec::new();
        if let Some(id) = &spelt
            && self.store().has_issue(id)?
        {
            ids.push(id.clone());
        }
        if reference.contains("://") {
            let page = page_of(reference);
            let mut others =
                self.reading(|snapshot| with_url(snapshot, clues::url(&page), |url| page_of(url) == page))?;
            // Two crashes may have been added under two comments of one page.
            if others.iter().any(|other| other.url.as_deref() == Some(reference)) {
                others.retain(|other| other.url.as_deref() == Some(reference));
            }
            ids.extend(others.into_iter().map(|other| other.id).filter(|id| Some(id) != spelt.as_ref()));
        } else if let Some(id) = spelt.filter(|_| ids.is_empty()) {
            let renamed =
                self.reading(|snapshot| with_url(snapshot, clues::former_id(&id), |url| former_id(url) == id))?;
            ids.extend(renamed.into_iter().map(|issue| issue.id));
        }
        Ok(ids)
    }
}

/// Clues are short hashes, so each holder's URL is checked.
fn with_url(snapshot: &Snapshot, clue: Clue, is_right: impl Fn(&str) -> bool) -> Result<Vec<Summary>> {
    let mut found = Vec::new();
    for document in snapshot.documents_with(clue)? {
        found
            .extend(Some(snapshot.load(document)?.summary).filter(|issue| issue.url.as_deref().is_some_and(&is_right)));
    }
    found.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(found)
}
