//! Follows duplicate links. They are resolved at query time, so it does not matter in which
//! order the two ends were imported, or whether the other end ever is.
//!
//! Each link is followed once for a snapshot, so a chain of any length costs linear time.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};
use tantivy::Term;
use tantivy::schema::Field;

use super::snapshot::Links;
use super::{Record, Snapshot, schema};
use crate::error::Result;
use crate::{IssueId, Summary};

impl Snapshot {
    /// The issue with this id, now or before its move from Bugzilla.
    pub(crate) fn record(&self, id: &IssueId) -> Result<Option<Arc<Record>>> {
        let moved = if id.is_llvm_bugzilla() { self.linked(schema::ALIAS, id)? } else { Vec::new() };
        let found = if moved.is_empty() { self.linked(schema::KEY, id)? } else { moved };
        Ok(found.into_iter().next())
    }

    /// The issue that `record` was folded into, or `None` if it stands for itself.
    /// A chain ends at its last stored issue, and a cycle at its oldest.
    pub(crate) fn survivor(&self, record: &Record) -> Result<Option<Arc<Record>>> {
        let Some(mut current) = self.original(record)? else { return Ok(None) };
        let (mut chain, mut places): (Vec<Arc<Record>>, FxHashMap<u64, usize>) = Default::default();
        let end = loop {
            let key = current.summary.id.key();
            if let Some(end) = self.links().ends.get(&key) {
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
        self.links().ends.extend(places.into_keys().map(|key| (key, end.clone())));
        Ok(Some(end).filter(|end| end.summary.id != record.summary.id))
    }

    /// The issues folded into `record`, directly or through others, oldest first.
    pub(crate) fn duplicates(&self, record: &Record) -> Result<Vec<Summary>> {
        let mut seen = FxHashSet::from_iter([record.summary.id.key()]);
        let (mut duplicates, mut unvisited) = (Vec::new(), self.direct_duplicates(record)?);
        while let Some(duplicate) = unvisited.pop() {
            if seen.insert(duplicate.summary.id.key()) {
                unvisited.extend(self.direct_duplicates(&duplicate)?);
                duplicates.push(duplicate.summary.clone());
            }
        }
        duplicates.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(duplicates)
    }

    fn direct_duplicates(&self, record: &Record) -> Result<Vec<Arc<Record>>> {
        let mut duplicates = Vec::new();
        for id in std::iter::once(&record.summary.id).chain(&record.alias) {
            duplicates.extend(self.linked(schema::ORIGINAL, id)?);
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
            None => self.linked(schema::ABSORBED, id)?.into_iter().next(),
        };
        if let (None, None, Some(alias)) = (&original, &status.duplicate_of, &record.alias) {
            original = self.linked(schema::ABSORBED, alias)?.into_iter().next();
        }
        Ok(original.filter(|original| original.summary.id != *id))
    }

    /// The issues whose `field` names `id`, oldest first.
    fn linked(&self, field: Field, id: &IssueId) -> Result<Vec<Arc<Record>>> {
        let mut records = Vec::new();
        for document in self.holders(&Term::from_field_u64(field, id.key()))? {
            let kept = self.links().originals.get(&document).cloned();
            let record = kept.map_or_else(|| self.load(document).map(Arc::new), Ok)?;
            if !record.absorbed.is_empty() {
                self.links().originals.insert(document, record.clone());
            }
            records.push(record);
        }
        records.sort_by(|a, b| a.summary.id.cmp(&b.summary.id));
        Ok(records)
    }

    fn links(&self) -> MutexGuard<'_, Links> {
        Mutex::lock(&self.links).unwrap_or_else(PoisonError::into_inner)
    }
}
