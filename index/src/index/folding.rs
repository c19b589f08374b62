//! Follows duplicate links. They are resolved at query time, so it does not matter in which
//! order the two ends were imported, or whether the other end ever is.

use tantivy::Term;
use tantivy::schema::Field;

use super::{Record, Snapshot, schema};
use crate::error::Result;
use crate::{IssueId, Summary};

const LONGEST_CHAIN: usize = 64;
const MOST_DUPLICATES: usize = 1000;

impl Snapshot {
    /// The issue with this id, now or before its move from Bugzilla.
    pub(crate) fn record(&self, id: &IssueId) -> Result<Option<Record>> {
        let field =
            if id.is_bugzilla() && !self.linked(schema::ALIAS, id)?.is_empty() { schema::ALIAS } else { schema::KEY };
        Ok(self.linked(field, id)?.into_iter().next())
    }

    /// The issue that `record` was folded into, or `None` if it stands for itself.
    /// A chain ends at its last stored issue, and a cycle at its oldest.
    pub(crate) fn survivor(&self, record: &Record) -> Result<Option<Record>> {
        let Some(original) = self.original(record)? else { return Ok(None) };
        let mut chain = vec![record.clone(), original];
        while let Some(next) =
            chain.last().filter(|_| chain.len() < LONGEST_CHAIN).map(|last| self.original(last)).transpose()?.flatten()
        {
            if let Some(start) = chain.iter().position(|earlier| earlier.summary.id == next.summary.id) {
                let oldest = chain.drain(start..).min_by(|a, b| a.summary.id.cmp(&b.summary.id));
                return Ok(oldest.filter(|oldest| oldest.summary.id != record.summary.id));
            }
            chain.push(next);
        }
        Ok(chain.pop())
    }

    /// The issues folded into `record`, directly or through others, oldest first.
    pub(crate) fn duplicates(&self, record: &Record) -> Result<Vec<Summary>> {
        let mut family = vec![record.clone()];
        let mut next = 0;
        while let Some(parent) = family.get(next).filter(|_| family.len() < MOST_DUPLICATES).cloned() {
            let mut children = Vec::new();
            for id in std::iter::once(&parent.summary.id).chain(&parent.alias) {
                children.extend(self.linked(schema::ORIGINAL, id)?);
            }
            for id in &parent.absorbed {
                children.extend(
                    self.record(id)?.filter(|child| {
                        child.summary.status.duplicate_of.is_none() && !child.summary.status.is_unmarked
                    }),
                );
            }
            for child in children {
                if family.iter().all(|member| member.summary.id != child.summary.id) {
                    family.push(child);
                }
            }
            next += 1;
        }
        let mut duplicates: Vec<Summary> = family.into_iter().skip(1).map(|member| member.summary).collect();
        duplicates.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(duplicates)
    }

    fn original(&self, record: &Record) -> Result<Option<Record>> {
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
    fn linked(&self, field: Field, id: &IssueId) -> Result<Vec<Record>> {
        let holders = self.holders(&Term::from_field_u64(field, id.key()))?;
        let mut records = holders.into_iter().map(|document| self.load(document)).collect::<Result<Vec<_>>>()?;
        records.sort_by(|a, b| a.summary.id.cmp(&b.summary.id));
        Ok(records)
    }
}
