//! Puts measured candidates in order.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use crate::candidate::Candidate;
use crate::features::Features;
use crate::profile::{Profile, Voucher};
use crate::weights::Model;

/// A candidate with the sighting of its that fits best.
pub(crate) struct Ranked<'a, I> {
    /// Its place among the candidates as they were given.
    pub(crate) index: usize,
    pub(crate) candidate: &'a Candidate<I>,
    pub(crate) sighting: usize,
    pub(crate) features: &'a Features,
    /// Its log odds against "nobody has reported it".
    pub(crate) score: f32,
}

impl<'a, I> Ranked<'a, I> {
    pub(crate) fn profile(&self) -> Option<&'a Profile> {
        self.candidate.sightings[self.sighting].profile.as_ref()
    }

    pub(crate) fn voucher(&self) -> Option<Voucher> {
        self.candidate.sightings[self.sighting].voucher
    }

    /// The better is the lesser, and of equals the older.
    pub(crate) fn order(&self, other: &Self) -> Ordering
    where
        I: Ord,
    {
        other.merit(self).then_with(|| self.candidate.standing.id.cmp(&other.candidate.standing.id))
    }

    /// The better is the greater.
    fn merit(&self, other: &Self) -> Ordering {
        self.voucher().cmp(&other.voucher()).then(self.score.total_cmp(&other.score))
    }
}

/// Best first, and only the best of each family. Takes each candidate with its index.
pub(crate) fn rank<'a, I: Ord>(
    candidates: impl Iterator<Item = (usize, &'a Candidate<I>)>,
    model: &Model,
) -> Vec<Ranked<'a, I>> {
    let mut all = scored(candidates, model);
    all.sort_unstable_by(Ranked::order);
    // Most issues have no duplicates, and ids are slow to compare.
    let standings = all.iter().map(|ranked| &ranked.candidate.standing);
    let mut is_listed: BTreeMap<&I, bool> =
        standings.filter(|standing| standing.family != standing.id).map(|standing| (&standing.family, false)).collect();
    all.retain(|ranked| {
        is_listed.get_mut(&ranked.candidate.standing.family).is_none_or(|is| !std::mem::replace(is, true))
    });
    all
}

/// Each candidate with its best sighting, in no order.
pub(crate) fn scored<'a, I>(
    candidates: impl Iterator<Item = (usize, &'a Candidate<I>)>,
    model: &Model,
) -> Vec<Ranked<'a, I>> {
    let with_best_sighting = |(index, candidate): (usize, &'a Candidate<I>)| {
        let sightings = candidate.sightings.iter().enumerate().filter(|(_, measured)| !measured.is_of_other_compiler);
        let scored = sightings.map(|(sighting, measured)| Ranked {
            index,
            candidate,
            sighting,
            features: &measured.features,
            score: model.score(&measured.features),
        });
        // Of equals, the first.
        scored.rev().max_by(Ranked::merit)
    };
    candidates.filter_map(with_best_sighting).collect()
}
