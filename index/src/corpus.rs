//! Several collections as one: what a crash is matched against, and so what counts as common.
//!
//! Duplicate links are followed here, at query time, so it does not matter in which order the two ends were imported, or
//! whether the other end ever is. Each link is followed once for a corpus, so a chain of any length costs linear time.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use kb_matcher::{Clue, Counts, Overlap, Query, Spread};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::collection::{Collection, Quota};
use crate::dismissals::Dismissals;
use crate::error::{Error, Result};
use crate::fixes::Fixes;
use crate::match_record::{Link, Record};
use crate::{Filter, IssueId, Summary};

pub(crate) struct Corpus<'a> {
    /// Whole issues. One that several have is taken from the first.
    issues: Vec<&'a dyn Collection>,
    /// Runs with no text. They count as further sightings of the issues above, whose title and state win.
    pub(crate) runs: Option<&'a dyn Collection>,
    pub(crate) dismissals: &'a Dismissals,
    pub(crate) fixes: &'a Fixes,
    /// By the key of each issue on a chain of duplicates, where that chain ends.
    chain_ends: Mutex<FxHashMap<u64, Arc<Record>>>,
}

impl<'a> Corpus<'a> {
    pub(crate) fn new(issues: Vec<&'a dyn Collection>, runs: Option<&'a dyn Collection>) -> Self {
        Self { issues, runs, dismissals: Dismissals::NONE, fixes: Fixes::NONE, chain_ends: Mutex::default() }
    }

    /// The `count` whole issues with the highest overlap, best first.
    pub(crate) fn nearest(&self, query: &Query, filter: &Filter, count: usize) -> Result<Vec<(Record, Overlap)>> {
        let mut all = Vec::new();
        for (place, collection) in self.issues.iter().enumerate() {
            for found in collection.nearest(query, filter, count)? {
                let (record, overlap) = found?;
                if filter.admits(&record.summary) && !self.is_in_earlier(place, &record)? {
                    all.push((record, overlap));
                }
            }
        }
        if self.issues.len() > 1 {
            all.sort_by(|(_, a), (_, b)| b.total().total_cmp(&a.total()));
        }
        let mut quota = Quota::default();
        all.retain(|(record, _)| quota.admits(record.pattern_key()));
        all.truncate(count);
        Ok(all)
    }

    pub(crate) fn with_decisions(self, dismissals: &'a Dismissals, fixes: &'a Fixes) -> Self {
        Self { dismissals, fixes, ..self }
    }

    /// The whole issues that have `clue`, but for those whose `IssueId::key` is not wanted.
    pub(crate) fn with_clue(&self, clue: Clue, is_wanted: &dyn Fn(u64) -> bool) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        for (place, collection) in self.issues.iter().enumerate() {
            for record in collection.with_clue(clue, is_wanted)? {
                if !self.is_in_earlier(place, &record)? {
                    records.push(record);
                }
            }
        }
        Ok(records)
    }

    /// How many issues have a message, in the first collection where any does.
    pub(crate) fn spread(&self, message: Clue) -> Result<Option<Spread>> {
        for collection in self.issues.iter().chain(&self.runs) {
            if let issues @ 1.. = collection.issues_with(message)? {
                return Ok(Some(Spread { issues, issues_with_crash: collection.issues_with(Clue::crash())? }));
            }
        }
        Ok(None)
    }

    /// The issue with this id, now or before its move from Bugzilla.
    pub(crate) fn record(&self, id: &IssueId) -> Result<Option<Arc<Record>>> {
        let moved = if id.is_llvm_bugzilla() { self.linked(Link::Alias, id)? } else { Vec::new() };
        let found = if moved.is_empty() { self.linked(Link::Id, id)? } else { moved };
        Ok(found.into_iter().next())
    }

    /// The issue that `record` was folded into, or `None` if it stands for itself.
    /// A chain ends at its last stored issue, and a cycle at its oldest.
    pub(crate) fn survivor(&self, record: &Record) -> Result<Option<Arc<Record>>> {
        let Some(mut current) = self.original(record)? else { return Ok(None) };
        let (mut chain, mut places): (Vec<Arc<Record>>, FxHashMap<u64, usize>) = Default::default();
        let end = loop {
            let key = current.summary.id.key();
            if let Some(end) = self.chain_ends().get(&key) {
                break end.clone();
            }
            if let Some(cycle_start) = places.insert(key, chain.len()) {
                break chain[cycle_start..].iter().min_by_key(|member| &member.summary.id).unwrap_or(&current).clone();
            }
            chain.push(current.clone());
            match self.original(&current)? {
                Some(next) => current = next,
                None => break current,
            }
        };
        self.chain_ends().extend(places.into_keys().map(|key| (key, end.clone())));
        Ok(Some(end).filter(|end| end.summary.id != record.summary.id))
    }

    /// The issues folded into `record`, directly or through others, oldest first.
    pub(crate) fn duplicates(&self, record: &Record) -> Result<Vec<Arc<Record>>> {
        let mut seen = FxHashSet::from_iter([record.summary.id.key()]);
        let (mut duplicates, mut unvisited) = (Vec::new(), self.direct_duplicates(record)?);
        while let Some(duplicate) = unvisited.pop() {
            if seen.insert(duplicate.summary.id.key()) {
                unvisited.extend(self.direct_duplicates(&duplicate)?);
                duplicates.push(duplicate);
            }
        }
        duplicates.sort_by(|a, b| a.summary.id.cmp(&b.summary.id));
        Ok(duplicates)
    }

    fn direct_duplicates(&self, record: &Record) -> Result<Vec<Arc<Record>>> {
        let mut duplicates = Vec::new();
        for id in std::iter::once(&record.summary.id).chain(&record.alias) {
            duplicates.extend(self.linked(Link::Original, id)?);
        }
        for id in &record.absorbed {
            let says_otherwise =
                |other: &Record| other.summary.status.duplicate_of.is_some() || other.summary.status.is_unmarked;
            duplicates.extend(self.record(id)?.filter(|other| !says_otherwise(other)));
        }
        Ok(duplicates)
    }

    fn original(&self, record: &Record) -> Result<Option<Arc<Record>>> {
        let Summary { id, status, .. } = &record.summary;
        let mut original = match &status.duplicate_of {
            Some(original) => self.record(original)?,
            None if status.is_unmarked => None,
            None => self.linked(Link::Absorbed, id)?.into_iter().next(),
        };
        if let (None, None, Some(alias)) = (&original, &status.duplicate_of, &record.alias) {
            original = self.linked(Link::Absorbed, alias)?.into_iter().next();
        }
        Ok(original.filter(|original| original.summary.id != *id))
    }

    /// The issues that name `id` in this way, oldest first.
    fn linked(&self, link: Link, id: &IssueId) -> Result<Vec<Arc<Record>>> {
        let mut records = Vec::new();
        for (place, collection) in self.issues.iter().enumerate() {
            for record in collection.linked(link, id)? {
                if !self.is_in_earlier(place, &record)? {
                    records.push(record);
                }
            }
        }
        records.sort_by(|a, b| a.summary.id.cmp(&b.summary.id));
        Ok(records)
    }

    fn is_in_earlier(&self, place: usize, record: &Record) -> Result<bool> {
        for earlier in &self.issues[..place] {
            if !earlier.linked(Link::Id, &record.summary.id)?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn chain_ends(&self) -> MutexGuard<'_, FxHashMap<u64, Arc<Record>>> {
        self.chain_ends.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The collections share most of their issues, so the largest count stands for all.
impl Counts for Corpus<'_> {
    type Error = Error;

    fn patterns(&self) -> Result<u32> {
        largest(self.issues.iter().map(|collection| collection.patterns()))
    }

    fn patterns_with_clue(&self, clue: Clue) -> Result<u32> {
        largest(self.issues.iter().chain(&self.runs).map(|collection| collection.patterns_with_clue(clue)))
    }

    fn patterns_with_word(&self, word: &str) -> Result<u32> {
        largest(self.issues.iter().map(|collection| collection.patterns_with_word(word)))
    }
}

fn largest(mut counts: impl Iterator<Item = Result<u32>>) -> Result<u32> {
    counts.try_fold(0, |most, count| Ok(count?.max(most)))
}
