//! How telling a clue is, from how many issues in the user's own store share it.

use crate::error::Result;
use crate::index::{Clue, Frequency, Profile, Snapshot};

/// Issues imagined beyond the store, so that nothing is "common" or "unique" among five.
const PRIOR_ISSUES: f32 = 300.0;
/// A clue in one issue of this many is as telling as a clue gets. The cap keeps the scale
/// the same in a store of any size.
const RAREST: f32 = 1500.0;
/// A message from the table of generic ones is never worth more, however small the store.
const GENERIC_MESSAGE: f32 = 0.45;

/// From 0 (everywhere) to 1.
pub(super) fn rarity(frequency: Frequency, issues: Frequency) -> f32 {
    let imagined = (PRIOR_ISSUES + issues as f32).max(RAREST * (1.0 - frequency as f32 / 4.0));
    ((imagined / frequency.max(1) as f32).ln() / RAREST.ln()).clamp(0.0, 1.0)
}

/// A profile with the rarity of each of its clues.
pub(super) struct Weighed<'a> {
    pub(super) profile: &'a Profile,
    pub(super) slots: Vec<f32>,
    pub(super) options: Vec<f32>,
    pub(super) message: f32,
    pub(super) pass: f32,
}

impl<'a> Weighed<'a> {
    pub(super) fn by_store(profile: &'a Profile, snapshot: &Snapshot) -> Result<Self> {
        let issues = snapshot.clue_frequency(Clue::crash())?;
        Self::new(profile, |clue| Ok(rarity(snapshot.clue_frequency(clue)?, issues)))
    }

    /// With no store to ask, every clue counts the same.
    pub(super) fn evenly(profile: &'a Profile) -> Self {
        let message = if profile.is_generic { GENERIC_MESSAGE } else { 1.0 };
        Self {
            profile,
            slots: vec![1.0; profile.slots.len()],
            options: vec![1.0; profile.options.len()],
            message,
            pass: 1.0,
        }
    }

    fn new(profile: &'a Profile, of: impl Fn(Clue) -> Result<f32>) -> Result<Self> {
        let or_zero = |clue: Option<Clue>| clue.map_or(Ok(0.0), &of);
        Ok(Self {
            profile,
            slots: profile.slots.iter().map(|slot| or_zero(slot.clue())).collect::<Result<_>>()?,
            options: profile.options.iter().map(|&option| of(option)).collect::<Result<_>>()?,
            message: or_zero(profile.message)?.min(if profile.is_generic { GENERIC_MESSAGE } else { 1.0 }),
            pass: or_zero(profile.pass)?,
        })
    }
}
