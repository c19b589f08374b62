//! How often and since when a crash has been reported.

use jiff::Timestamp;
use kb_matcher::Hole;

use super::candidates::Proposed;
use crate::corpus::Corpus;
use crate::error::Result;
use crate::{IssueId, State};

/// One crash, and all the issues that report it.
#[derive(Clone, Debug)]
pub struct Pattern {
    /// Those that the tracker has not folded into one another, the oldest first.
    pub separate: Vec<IssueId>,
    /// How many there are with their duplicates.
    pub issues: usize,
    /// How many of these are known to be open.
    pub open: usize,
    /// Of how many no source gives the state.
    pub stateless: usize,
    /// How many have no date.
    pub undated: usize,
    /// When the first of the others was filed.
    pub first_seen: Option<Timestamp>,
    /// When the last was.
    pub last_seen: Option<Timestamp>,
    /// What shows that it is not one bug.
    pub hole: Option<Hole>,
}

impl Pattern {
    pub(super) fn of(pattern: &kb_matcher::Pattern, candidates: &[Proposed], corpus: &Corpus<'_>) -> Result<Self> {
        let (mut separate, mut reports) = (Vec::new(), Vec::new());
        for head in pattern.members.iter().map(|&member| candidates[member].head()) {
            separate.push(head.summary.id.clone());
            let duplicates = corpus.duplicates(head)?;
            let family = duplicates.iter().map(|duplicate| &**duplicate).chain([head]);
            reports.extend(family.map(|report| (report.summary.status.state, report.created_at)));
        }
        separate.sort();
        let in_state = |wanted| reports.iter().filter(|(state, _)| *state == wanted).count();
        let dates = || reports.iter().filter_map(|&(_, created_at)| Timestamp::from_second(created_at?).ok());
        Ok(Self {
            separate,
            issues: reports.len(),
            open: in_state(State::Open),
            stateless: in_state(State::Unknown),
            undated: reports.len() - dates().count(),
            first_seen: dates().min(),
            last_seen: dates().max(),
            hole: pattern.hole,
        })
    }
}
