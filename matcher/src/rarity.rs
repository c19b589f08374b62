//! How telling a clue is, from how many patterns share it. Counting issues would make a crash's clues weaker with each
//! further report of it.

use crate::clue::Clue;
use crate::profile::Profile;

/// Patterns imagined beyond the real ones, so that nothing is "common" or "unique" among five.
const PRIOR_PATTERNS: f32 = 300.0;
/// A clue in one pattern of this many is as telling as a clue gets. The cap keeps the scale
/// the same among any number of them.
const RAREST: f32 = 1500.0;
/// A message that is known to be generic is never worth more, however few patterns there are.
const GENERIC_MESSAGE: f32 = 0.45;
const TYPICAL_FRAME: f32 = 0.75;

/// What is common among the issues that a crash is matched against. Issues with one [`Profile::pattern_clue`] count as one.
pub trait Counts {
    /// Why a count could not be had.
    type Error;

    /// How many patterns there are. An issue that shows no crash is one.
    fn patterns(&self) -> Result<u32, Self::Error>;

    /// How many have `clue`.
    fn patterns_with_clue(&self, clue: Clue) -> Result<u32, Self::Error>;

    /// How many have `word`, one of [`words`](crate::words), in their text.
    fn patterns_with_word(&self, word: &str) -> Result<u32, Self::Error>;
}

/// From 0 (everywhere) to 1, for something that `holders` of `patterns` have.
pub(crate) fn rarity(holders: u32, patterns: u32) -> f32 {
    let imagined = (PRIOR_PATTERNS + patterns as f32).max(RAREST * (1.0 - holders as f32 / 4.0));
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
        let patterns = counts.patterns_with_clue(Clue::crash())?;
        let of =
            |clue: Option<Clue>| clue.map_or(Ok(0.0), |clue| Ok(rarity(counts.patterns_with_clue(clue)?, patterns)));
        Ok(Self {
            frames: profile.frames.iter().map(|frame| of(frame.clue())).collect::<Result<_, _>>()?,
            options: profile.options.iter().map(|&option| of(Some(option))).collect::<Result<_, _>>()?,
            message: of(profile.message)?.min(most_for_message(profile)),
            pass: of(profile.pass)?,
        })
    }

    /// For an issue's crash. Counting its frames would take most of a match's time and ranks no better, so each is taken to
    /// be typical.
    pub(crate) fn of_issue<C: Counts + ?Sized>(profile: &Profile, counts: &C) -> Result<Self, C::Error> {
        let patterns = counts.patterns_with_clue(Clue::crash())?;
        let of = |&option: &Clue| Ok(rarity(counts.patterns_with_clue(option)?, patterns));
        let options = profile.options.iter().map(of).collect::<Result<_, _>>()?;
        Ok(Self { frames: vec![TYPICAL_FRAME; profile.frames.len()], options, message: 1.0, pass: 1.0 })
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
