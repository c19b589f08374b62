//! One labelled log.

use crate::rank::{Ranked, rank};
use crate::weights::Weights;
use crate::{Candidate, Query};

/// A labelled log and its candidates in one store.
pub struct Case<I> {
    /// The first store counts most. It is like the one that users start with: whole, and without runs.
    pub store: usize,
    /// `project` logs are like users' own, and set the thresholds. `unseen` ones are posted logs that have no issue, and
    /// `strangers` are other such logs. `clusters` logs teach what the same crash is. `reproduced` ones repeat their issue's
    /// options. Any other name is for logs that people posted.
    pub set: String,
    /// One bug's logs are in one fold.
    pub bug: String,
    /// The store has a right issue.
    pub is_reported: bool,
    /// For its first crash.
    pub query: Query,
    /// Each with whether its family has a right issue.
    pub candidates: Vec<(Candidate<I>, bool)>,
}

/// Whether a case's right issues are in the store.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Right {
    Shown,
    Hidden,
}

impl<I: Ord> Case<I> {
    pub(super) fn fold(&self, folds: usize) -> usize {
        (xxhash_rust::xxh3::xxh3_64(self.bug.as_bytes()) % folds as u64) as usize
    }

    /// Logs from real builds, and logs that people posted, are what real use looks like.
    pub(super) fn weight(&self) -> f32 {
        let of_set = match self.set.as_str() {
            "strangers" => 0.15,
            "reproduced" => 0.5,
            "project" | "unseen" => 1.0,
            _ if self.always_checks() => 1.0,
            _ => 2.0,
        };
        if self.store == 0 || self.always_checks() { of_set } else { 0.3 * of_set }
    }

    pub(super) fn always_checks(&self) -> bool {
        self.query.profile.compiler.info().always_checks
    }

    pub(super) fn ranked(&self, weights: &Weights, right: Right) -> Vec<Ranked<'_, I>> {
        let shown = self.candidates.iter().enumerate().filter(|(_, (_, is_right))| right == Right::Shown || !is_right);
        rank(shown.map(|(index, (candidate, _))| (index, candidate)), &weights.rank)
    }

    pub(super) fn is_right(&self, ranked: &Ranked<'_, I>) -> bool {
        self.candidates[ranked.index].1
    }

    /// The ways to ask it, each with its weight.
    pub(super) fn askings(&self, weight_of_hidden: f32) -> impl Iterator<Item = (Right, f32)> {
        let hidden = self.is_reported.then(|| (Right::Hidden, self.weight() * weight_of_hidden));
        std::iter::once((Right::Shown, self.weight())).chain(hidden)
    }
}
