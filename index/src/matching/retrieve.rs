//! Proposes candidates by the clues and the rare words that they share with a crash.
//!
//! Scores are summed term by term over tantivy's postings. Unlike BM25 they do not depend on
//! segment statistics, so the same store always gives the same candidates, and the word sums
//! double as evidence for reranking.

use kb_crash::{Crash, FrameRole};
use tantivy::{DocAddress, Term};

use super::answer::Filter;
use super::rarity::{Weighed, rarity};
use crate::error::Result;
use crate::index::{Clue, Snapshot, TEXT, TITLE, words};

const FRAMES_SOUGHT: usize = 16;
const FRAMES_AS_WORDS: usize = 6;
/// Terms less telling than this cost the most to walk and change the least.
const LEAST_RARITY: f32 = 0.3;

/// The kinds of terms that are summed apart.
#[derive(Clone, Copy)]
pub(super) enum Channel {
    Clues,
    Words,
    TitleWords,
    OptionWords,
}

/// One sum for each [`Channel`].
pub(super) type Sums = [f32; 4];

pub(super) struct Sought {
    terms: Vec<(Term, Channel, f32)>,
    /// What an issue with every term would sum to.
    pub(super) most: Sums,
}

impl Sought {
    /// Without `crash`, only its clues are sought.
    pub(super) fn new(weighed: &Weighed<'_>, crash: Option<&Crash>, snapshot: &Snapshot) -> Result<Self> {
        let mut sought = Self { terms: Vec::new(), most: Sums::default() };
        let profile = weighed.profile;
        let frames =
            profile.slots.iter().zip(&weighed.slots).filter_map(|(slot, &rarity)| Some((slot.clue()?, rarity)));
        let frames = frames
            .take(FRAMES_SOUGHT)
            .zip(1_u8..)
            .map(|((clue, rarity), depth)| (Some(clue), rarity, 2.0 / f32::from(depth).sqrt()));
        let options =
            profile.options.iter().zip(&weighed.options).map(|(&option, &rarity)| (Some(option), rarity, 0.3));
        let mut clues: Vec<_> = frames
            .chain([
                (profile.message, weighed.message, 3.0),
                (profile.pass, weighed.pass, 1.0),
                (profile.address_clue(), 1.0, 4.0),
            ])
            .collect();
        // A crash that has only common clues must still find something.
        let floor = if clues.iter().filter(|(clue, rarity, _)| clue.is_some() && *rarity >= LEAST_RARITY).count() > 3 {
            LEAST_RARITY
        } else {
            0.0
        };
        clues.extend(options.filter(|(_, rarity, _)| *rarity >= 2.0 * LEAST_RARITY));
        for (clue, rarity, weight) in clues {
            if let Some(clue) = clue.filter(|_| rarity >= floor) {
                sought.add(clue.term(), Channel::Clues, rarity * weight);
            }
        }
        let Some(crash) = crash else { return Ok(sought) };
        let issues = snapshot.issues() as u32;
        for (channel, wanted) in [(Channel::Words, telling_words(crash)), (Channel::OptionWords, option_words(crash))] {
            for (word, weight) in wanted {
                let term = Term::from_field_text(TEXT, &word);
                let frequency = snapshot.frequency(&term)?;
                let rarity = rarity(frequency, issues);
                if frequency == 0 || rarity < LEAST_RARITY {
                    continue;
                }
                sought.add(term, channel, rarity * rarity * weight);
                if matches!(channel, Channel::Words) {
                    sought.add(Term::from_field_text(TITLE, &word), Channel::TitleWords, rarity * rarity * weight);
                }
            }
        }
        Ok(sought)
    }

    fn add(&mut self, term: Term, channel: Channel, weight: f32) {
        self.most[channel as usize] += weight;
        self.terms.push((term, channel, weight));
    }

    /// The `count` issues with the highest sums, best first.
    pub(super) fn find(&self, snapshot: &Snapshot, filter: &Filter, count: usize) -> Result<Vec<(DocAddress, Sums)>> {
        let required: Vec<Clue> = filter
            .state
            .map(Clue::state)
            .into_iter()
            .chain(filter.repository.as_deref().map(|name| snapshot.repository_clue(name)).transpose()?)
            .collect();
        let mut best: Vec<(f32, u64, DocAddress, Sums)> = Vec::new();
        let mut sums: Vec<Sums> = Vec::new();
        let mut floor = f32::MIN_POSITIVE;
        for (ordinal, segment) in (0..).zip(snapshot.searcher().segment_readers()) {
            sums.clear();
            sums.resize(segment.max_doc() as usize, Sums::default());
            for (term, channel, weight) in &self.terms {
                Snapshot::each_holder(segment, term, |document| sums[document as usize][*channel as usize] += weight)?;
            }
            let mut met = vec![0; if required.is_empty() { 0 } else { sums.len() }];
            for clue in &required {
                Snapshot::each_holder(segment, &clue.term(), |document| met[document as usize] += 1)?;
            }
            for (document, sums) in (0..).zip(&sums) {
                let total = sums.iter().sum::<f32>();
                if total >= floor && met.get(document as usize).is_none_or(|&met| met == required.len()) {
                    let address = DocAddress::new(ordinal, document);
                    best.push((total, snapshot.key(address), address, *sums));
                    if best.len() >= 4 * count {
                        floor = keep_best(&mut best, count);
                    }
                }
            }
        }
        keep_best(&mut best, count);
        Ok(best.into_iter().map(|(_, _, address, sums)| (address, sums)).collect())
    }
}

/// Returns the lowest total that was kept.
fn keep_best(best: &mut Vec<(f32, u64, DocAddress, Sums)>, count: usize) -> f32 {
    best.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    best.truncate(count);
    best.last().map_or(0.0, |last| last.0)
}

/// Words that a report may use in its title or in a partial paste.
fn telling_words(crash: &Crash) -> Vec<(String, f32)> {
    let identity = crash.identity();
    let checked = crash.source_function.as_deref().filter(|name| FrameRole::of(Some(name)) == FrameRole::Specific);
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
    distinct(frames.chain(others.into_iter().flatten().map(|text| (text, 0.5))))
}

fn option_words(crash: &Crash) -> Vec<(String, f32)> {
    let arguments = crash.command.as_deref().unwrap_or_default().split_whitespace();
    let options = arguments
        .filter(|word| word.starts_with('-') && !word.contains(['/', '\\']) && !word[1..].starts_with(['D', 'I', 'W']));
    distinct(options.take(24).map(|option| (option, 1.0)))
}

fn distinct<'a>(texts: impl Iterator<Item = (&'a str, f32)>) -> Vec<(String, f32)> {
    const MOST_WORDS: usize = 48;
    let mut distinct: Vec<(String, f32)> = Vec::new();
    for (word, weight) in texts.flat_map(|(text, weight)| words(text).map(move |word| (word, weight))) {
        if distinct.len() < MOST_WORDS && word.len() > 1 && distinct.iter().all(|(earlier, _)| *earlier != word) {
            distinct.push((word, weight));
        }
    }
    distinct
}
