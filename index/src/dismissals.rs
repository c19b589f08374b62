//! The pairs of issues that a user has said are different bugs.

use std::collections::BTreeMap;

use crate::corpus::Corpus;
use crate::error::Result;
use crate::records::Dismissal;
use crate::{IssueId, KnowledgeBase};

/// For each issue, those that it is not.
pub(crate) struct Dismissals(BTreeMap<IssueId, Vec<IssueId>>);

impl Dismissals {
    pub(crate) const NONE: &Self = &Self(BTreeMap::new());

    pub(crate) fn others_than(&self, id: &IssueId) -> &[IssueId] {
        self.0.get(id).map_or(&[], Vec::as_slice)
    }
}

impl KnowledgeBase {
    /// The pairs that a user has said are different bugs.
    pub fn dismissed(&self) -> Result<Vec<[IssueId; 2]>> {
        let Some(stored) = &self.stored else { return Ok(Vec::new()) };
        let all: Vec<Dismissal> = stored.store().facts_as(Dismissal::KIND)?;
        Ok(all.into_iter().filter(|one| one.is_dismissed).map(|one| one.issues).collect())
    }

    /// Between the issues under which each pair's are shown, since either may have been folded into another since.
    pub(crate) fn dismissals(&self) -> Result<&Dismissals> {
        let (None, Some(stored)) = (self.dismissals.get(), &self.stored) else {
            return Ok(self.dismissals.get().unwrap_or(Dismissals::NONE));
        };
        let pairs = self.dismissed()?;
        let dismissals = stored.read(|view| {
            let corpus = Corpus::new(vec![view], None);
            let head_of = |id: &IssueId| -> Result<IssueId> {
                let Some(record) = corpus.record(id)? else { return Ok(id.clone()) };
                Ok(corpus.survivor(&record)?.unwrap_or(record).summary.id.clone())
            };
            let mut others: BTreeMap<IssueId, Vec<IssueId>> = BTreeMap::new();
            for [a, b] in &pairs {
                let (a, b) = (head_of(a)?, head_of(b)?);
                if a != b {
                    others.entry(a.clone()).or_default().push(b.clone());
                    others.entry(b).or_default().push(a);
                }
            }
            Ok(Dismissals(others))
        })?;
        Ok(self.dismissals.get_or_init(|| dismissals))
    }
}
