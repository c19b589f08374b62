//! A crash as it is looked up: its clues and rare words, each with a weight.
//!
//! An issue's overlap is the sum of the weights of the terms that it has. The highest sums make the
//! candidates, and the sums over words double as evidence.

use kb_crash::{Crash, FrameRole, Identity, Version};

use crate::clue::Clue;
use crate::evidence::{Evidence, Finding};
use crate::profile::{self, Profile};
use crate::rarity::{Counts, Rarities, Weighed, rarity};
use crate::words::words;

const FRAMES_SOUGHT: usize = 16;
const FRAMES_AS_WORDS: usize = 6;
const FRAMES_AS_PARTS: usize = 3;
const MAX_WORDS: usize = 48;
/// Terms less telling than this cost the most to look up and change the least.
const MIN_RARITY: f32 = 0.3;
/// About how many crash patterns the usual store of the fit has, and its smallest.
const USUAL_PATTERNS: f32 = 1200.0;
const FEWEST_PATTERNS: f32 = 170.0;

/// A crash, weighed against the issues that it will be matched with.
#[derive(Clone)]
pub struct Query {
    pub(crate) profile: Profile,
    rarities: Rarities,
    pub(crate) version: Option<Version>,
    wanted: Vec<Wanted>,
    /// The overlap of an issue that had every term.
    pub(crate) most: Overlap,
    /// The crash is a stored issue's, and comes without its text. Another issue is taken to have the words of the frames or
    /// the message that it shares.
    pub(crate) is_of_issue: bool,
    /// From 0, for as many patterns as the weights were fitted among or for a whole tracker, to 1.
    pub(crate) smallness: f32,
}

/// Something that an issue may have.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    /// A clue of one of its crashes.
    Clue(Clue),
    /// A word anywhere in its text.
    Word(String),
    /// A word in its title.
    TitleWord(String),
}

/// A term of a query, and what having it adds to an [`Overlap`].
#[derive(Clone)]
pub struct Wanted {
    /// What to look up.
    pub term: Term,
    channel: Channel,
    /// What it adds to [`Overlap::total`].
    pub weight: f32,
}

/// The kinds of terms that are summed apart.
#[derive(Clone, Copy)]
pub(crate) enum Channel {
    Clues,
    Words,
    TitleWords,
    OptionWords,
    /// The words within the top frames' names, such as `bool` in `emitBoolVecConversion`.
    Parts,
    TitleParts,
}

/// How much of a query one issue has.
#[derive(Clone, Copy, Debug, Default)]
pub struct Overlap([f32; 6]);

impl Overlap {
    /// Counts a term that the issue has.
    #[inline]
    pub fn add(&mut self, wanted: &Wanted) {
        self.0[wanted.channel as usize] += wanted.weight;
    }

    /// The issues with the highest totals are the candidates.
    #[inline]
    pub fn total(&self) -> f32 {
        self.0.iter().sum()
    }

    pub(crate) fn of(&self, channel: Channel) -> f32 {
        self.0[channel as usize]
    }
}

impl Query {
    /// Looks for a crash by its clues and by its rare words.
    pub fn new<C: Counts + ?Sized>(crash: &Crash, counts: &C) -> Result<Self, C::Error> {
        let mut query = Self {
            version: crash.compiler_version(),
            is_of_issue: false,
            ..Self::by_clues(Profile::of(crash), counts)?
        };
        let patterns = counts.patterns_with_clue(Clue::crash())?.max(1) as f32;
        query.smallness = (USUAL_PATTERNS / patterns).log(USUAL_PATTERNS / FEWEST_PATTERNS).clamp(0.0, 1.0);
        let (identity, options) = (crash.identity(), crash.options());
        let option_words = distinct_words(options.iter().take(24).map(|option| (option.as_str(), 1.0)));
        for (channel, in_title, wanted) in [
            (Channel::Words, Some(Channel::TitleWords), telling_words(crash, &identity)),
            (Channel::OptionWords, None, option_words),
            (Channel::Parts, Some(Channel::TitleParts), name_parts(&identity)),
        ] {
            for (word, weight) in wanted {
                let holders = counts.patterns_with_word(&word)?;
                let rarity = rarity(holders, counts.patterns()?);
                if holders == 0 || rarity < MIN_RARITY {
                    continue;
                }
                query.want(Term::Word(word.clone()), channel, rarity * rarity * weight);
                if let Some(channel) = in_title {
                    query.want(Term::TitleWord(word), channel, rarity * rarity * weight);
                }
            }
        }
        Ok(query)
    }

    /// Says in `evidence` which of the log's rare words `title` has, as that spells them.
    pub fn name_title_words(&self, evidence: &mut Evidence, title: &str) {
        const MAX_NAMED: usize = 3;
        for finding in &mut evidence.findings {
            let Finding::WordsInTitle(named) = finding else { continue };
            let weight = |word: &String| {
                let is_word = |wanted: &&Wanted| matches!(&wanted.term, Term::TitleWord(own) if own == word);
                self.wanted.iter().filter(is_word).map(|wanted| wanted.weight).reduce(f32::max)
            };
            let mut shared: Vec<(f32, &str)> = crate::words::word_ranges(title)
                .zip(crate::words::words(title))
                .filter_map(|(range, word)| Some((weight(&word)?, &title[range])))
                .collect();
            shared.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
            shared.dedup();
            *named = shared.iter().take(MAX_NAMED).map(|(_, word)| (*word).to_owned()).collect();
        }
    }

    /// Looks for a stored issue's crash by its clues alone, which needs none of its text.
    pub fn by_clues<C: Counts + ?Sized>(profile: Profile, counts: &C) -> Result<Self, C::Error> {
        /// A clue, how rare it is, and what its kind is worth.
        struct Lead(Clue, f32, f32);
        let rarities = Rarities::counted(&profile, counts)?;
        let named =
            profile.frames.iter().zip(&rarities.frames).filter_map(|(frame, &rarity)| Some((frame.clue()?, rarity)));
        let mut leads: Vec<Lead> = named
            .take(FRAMES_SOUGHT)
            .zip(1_u8..)
            .map(|((clue, rarity), depth)| Lead(clue, rarity, 2.0 / f32::from(depth).sqrt()))
            .collect();
        leads.extend(profile.message.map(|message| Lead(message, rarities.message, 3.0)));
        leads.extend(profile.pass.map(|pass| Lead(pass, rarities.pass, 1.0)));
        leads.extend(profile.address_clue().map(|addresses| Lead(addresses, 1.0, 4.0)));
        // A crash that has only common clues must still find something.
        if leads.iter().filter(|Lead(_, rarity, _)| *rarity >= MIN_RARITY).count() > 3 {
            leads.retain(|Lead(_, rarity, _)| *rarity >= MIN_RARITY);
        }
        let rare_options =
            profile.options.iter().zip(&rarities.options).filter(|(_, rarity)| **rarity >= 2.0 * MIN_RARITY);
        leads.extend(rare_options.map(|(&option, &rarity)| Lead(option, rarity, 0.3)));

        let mut query = Self {
            profile,
            rarities,
            version: None,
            wanted: Vec::new(),
            most: Overlap::default(),
            is_of_issue: true,
            smallness: 0.0,
        };
        leads
            .into_iter()
            .for_each(|Lead(clue, rarity, worth)| query.want(Term::Clue(clue), Channel::Clues, rarity * worth));
        Ok(query)
    }

    /// Says that the whole tracker is searched, however few of its issues are at hand.
    pub fn of_whole_tracker(self) -> Self {
        Self { smallness: 0.0, ..self }
    }

    /// The terms to look up.
    pub fn wanted(&self) -> &[Wanted] {
        &self.wanted
    }

    pub(crate) fn weighed(&self) -> Weighed<'_> {
        self.rarities.of(&self.profile)
    }

    fn want(&mut self, term: Term, channel: Channel, weight: f32) {
        let wanted = Wanted { term, channel, weight };
        self.most.add(&wanted);
        self.wanted.push(wanted);
    }
}

/// Words that a report may use in its title or in a partial paste.
fn telling_words(crash: &Crash, identity: &Identity<'_>) -> Vec<(String, f32)> {
    let checked = profile::checking_function(crash);
    let mut names: Vec<&str> =
        checked.into_iter().chain(identity.frames.iter().filter_map(|frame| frame.function.as_deref())).collect();
    names.dedup();
    let frames =
        names.into_iter().take(FRAMES_AS_WORDS).zip(1_u8..).map(|(name, depth)| (name, 1.0 / f32::from(depth)));
    let pass = crash.pass.as_deref().or(crash.inferred_pass.as_deref()).and_then(|pass| pass.split('<').next());
    let message =
        if crash.kind == kb_crash::Kind::Assertion { crash.message.as_deref() } else { identity.message.as_deref() };
    let others =
        [message, identity.detail.as_deref(), crash.source_file.as_deref(), pass, identity.activities.first().copied()];
    // A title often names the container method that faulted.
    let helpers = crash
        .frames
        .iter()
        .filter_map(|frame| frame.function.as_deref())
        .take_while(|name| FrameRole::of(Some(name)) == FrameRole::Helper);
    let frames = frames.chain(helpers.take(3).map(|name| (name, 0.5)));
    distinct_words(frames.chain(others.into_iter().flatten().map(|text| (text, 0.5))))
}

/// The words that the top frames' names are made of, which a report may use where it quotes no name.
fn name_parts(identity: &Identity<'_>) -> Vec<(String, f32)> {
    let names = identity.frames.iter().filter_map(|frame| frame.function.as_deref());
    let mut parts = Vec::new();
    for (name, depth) in names.take(FRAMES_AS_PARTS).zip(1_u8..) {
        let is_start = |&(at, letter): &(usize, char)| {
            letter.is_ascii_uppercase() && name[..at].ends_with(|c: char| c.is_ascii_lowercase())
        };
        let starts: Vec<usize> = name.char_indices().filter(is_start).map(|(at, _)| at).collect();
        let ends = starts.iter().copied().chain([name.len()]);
        let pieces = [0]
            .into_iter()
            .chain(starts.iter().copied())
            .zip(ends)
            .flat_map(|(start, end)| name[start..end].split([':', '_']));
        parts.extend(pieces.filter(|piece| piece.len() > 2).map(|piece| (piece, 0.5 / f32::from(depth))));
    }
    distinct_words(parts.into_iter())
}

fn distinct_words<'a>(texts: impl Iterator<Item = (&'a str, f32)>) -> Vec<(String, f32)> {
    let mut distinct: Vec<(String, f32)> = Vec::new();
    for (word, weight) in texts.flat_map(|(text, weight)| words(text).map(move |word| (word, weight))) {
        if distinct.len() < MAX_WORDS && word.len() > 1 && distinct.iter().all(|(earlier, _)| *earlier != word) {
            distinct.push((word, weight));
        }
    }
    distinct
}
