//! How telling a clue is, from how many issues share it.

use crate::clue::Clue;
use crate::profile::Profile;

/// Issues imagined beyond the real ones, so that nothing is "common" or "unique" among five.
const PRIOR_ISSUES: f32 = 300.0;
/// A clue in one issue of this many is as telling as a clue gets. The cap keeps the scale
/// the same among any number of issues.
const RAREST: f32 = 1500.0;
/// A message that is known to be generic is never worth more, however few issues there are.
const GENERIC_MESSAGE: f32 = 0.45;

/// What is common among the issues that a crash is matched against.
pub trait Counts {
    /// Why a count could not be had.
    type Error;

    /// How many issues there are.
    fn issues(&self) -> u32;

    /// How many have `clue`.
    fn with_clue(&self, clue: Clue) -> Result<u32, Self::Error>;

    /// How many have `word`, one of [`words`](crate::words), in their text.
    fn with_word(&self, word: &str) -> Result<u32, Self::Error>;
}

/// From 0 (everywhere) to 1, for something that `holders` of `issues` have.
pub(crate) fn rarity(holders: u32, issues: u32) -> f32 {
    let imagined = (PRIOR_ISSUES + issues as f32).max(RAREST * (1.0 - holders as f32 / 4.0));
    let one_in = imagined / holders.max(1) as f32;
    if one_in >= RAREST { 1.0 } else { (one_in.ln() / RAREST.ln()).clamp(0.0, 1.0) }
}

/// The rarity of each of a profile's clues.
#[derive(Clone, Debug)]
pub(crate) struct Rarities {
    pub(crate) frames: Vec<f32>,
    pub(crate) options: Vec<f32>,
    pub(crate) message: f32,
    pub(crate) pass: f32,
}

/// A profile with its rarities.
#[derive(Clone, Copy)]
pub(crate) struct Weighed<'a> {
    pub(crate) profile: &'a Profile,
    pub(crate) rarity: &'a Rarities,
}

impl Rarities {
    pub(crate) fn counted<C: Counts + ?Sized>(profile: &Profile, counts: &C) -> Result<Self, C::Error> {
        let issues = counts.with_clue(Clue::crash())?;
        let of = |clue: Option<Clue>| clue.map_or(Ok(0.0), |clue| Ok(rarity(counts.with_clue(clue)?, issues)));
        Ok(Self {
            frames: profile.frames.iter().map(|frame| of(frame.clue())).collect::<Result<_, _>>()?,
            options: profile.options.iter().map(|&option| of(Some(option))).collect::<Result<_, _>>()?,
            message: of(profile.message)?.min(most_for_message(profile)),
            pass: of(profile.pass)?,
        })
    }

    /// With no issues to count in, every clue counts the same.
    pub(crate) fn even(profile: &Profile) -> Self {
        let (frames, options) = (vec![1.0; profile.frames.len()], vec![1.0; profile.options.len()]);
        Self { frames, options, message: most_for_message(profile), pass: 1.0 }
    }

    pub(crate) fn of<'a>(&'a self, profile: &'a Profile) -> Weighed<'a> {
        Weighed { profile, rarity: self }
    }
}

fn most_for_message(profile: &Profile) -> f32 {
    if profile.is_generic { GENERIC_MESSAGE } else { 1.0 }
}
