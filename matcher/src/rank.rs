//! Puts measured candidates in order.

use std::cmp::Ordering;
use std::collections::BTreeSet;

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
    let mut all: Vec<Ranked<'a, I>> = candidates.filter_map(with_best_sighting).collect();
    all.sort_by(|a, b| b.merit(a).then_with(|| a.candidate.standing.id.cmp(&b.candidate.standing.id)));
    let mut families = BTreeSet::new();
    all.retain(|ranked| families.insert(&ranked.candidate.standing.family));
    all
}
