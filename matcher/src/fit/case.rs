//! One labelled log.

use crate::verdict::{self, Estimate};
use crate::weights::Weights;
use crate::{Candidate, Profile, rank};

/// A labelled log and its candidates in one store.
pub struct Case<I> {
    /// The first store is the one that users start with: whole, and without runs.
    pub store: usize,
    /// `project` logs are like users' own, and set the thresholds. `unseen` ones have no issue. `clusters` logs teach what the
    /// same crash is. `reproduced` ones repeat their issue's options. Any other name is for logs that people posted.
    pub set: String,
    /// One bug's logs are in one fold.
    pub bug: String,
    /// The store has a right issue.
    pub is_reported: bool,
    /// Of its first crash.
    pub profile: Profile,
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
            "reproduced" => 0.5,
            "project" | "unseen" => 1.0,
            _ => 2.0,
        };
        if self.store == 0 { of_set } else { 0.3 * of_set }
    }

    pub(super) fn candidates(&self, right: Right) -> impl Iterator<Item = (usize, &Candidate<I>)> {
        let shown =
            self.candidates.iter().enumerate().filter(move |(_, (_, is_right))| right == Right::Shown || !is_right);
        shown.map(|(index, (candidate, _))| (index, candidate))
    }

    pub(super) fn chances(&self, weights: &Weights, right: Right) -> Vec<Estimate<'_, I>> {
        verdict::chances(&self.profile, rank::rank(self.candidates(right), &weights.rank), weights)
    }

    pub(super) fn is_right(&self, estimate: &Estimate<'_, I>) -> bool {
        self.candidates[estimate.ranked.index].1
    }

    /// The ways to ask it, each with its weight.
    pub(super) fn askings(&self, weight_of_hidden: f32) -> impl Iterator<Item = (Right, f32)> {
        let hidden = self.is_reported.then(|| (Right::Hidden, self.weight() * weight_of_hidden));
        // A small store hides most issues by itself.
        let is_as_if_hidden = !self.is_reported && self.set != "unseen";
        std::iter::once((Right::Shown, self.weight() * if is_as_if_hidden { weight_of_hidden } else { 1.0 }))
            .chain(hidden)
    }
}
