//! Measures the candidates against a crash and puts them in order.

use kb_crash::Crash;

use super::answer::Filter;
use super::features::{Feature, Features, flag, saturate};
use super::rarity::Weighed;
use super::release::FixOutlook;
use super::retrieve::{Channel, Sought};
use super::weights::Model;
use crate::error::Result;
use crate::index::{Profile, Record, Snapshot};

/// An issue, measured against a crash.
#[derive(Clone)]
pub(super) struct Candidate {
    pub(super) record: Record,
    /// The issue that it was folded into.
    pub(super) survivor: Option<std::sync::Arc<Record>>,
    /// One for each of its crashes, or a single one if it has none.
    pub(super) features: Vec<Features>,
}

/// A candidate with the crash of its that fits best.
#[derive(Clone, Copy)]
pub(super) struct Ranked<'a> {
    pub(super) candidate: &'a Candidate,
    pub(super) crash: usize,
    pub(super) features: Features,
}

impl Candidate {
    /// The issue under which this one is shown.
    pub(super) fn head(&self) -> &Record {
        self.survivor.as_deref().unwrap_or(&self.record)
    }
}

impl<'a> Ranked<'a> {
    pub(super) fn profile(&self) -> Option<&'a Profile> {
        self.candidate.record.profiles.get(self.crash)
    }

    pub(super) fn score(&self) -> f32 {
        self.features[Feature::Rank]
    }
}

/// Without `crash`, only what its profile holds is compared.
pub(super) fn candidates(
    snapshot: &Snapshot,
    ours: &Weighed<'_>,
    crash: Option<&Crash>,
    filter: &Filter,
    count: usize,
) -> Result<Vec<Candidate>> {
    let sought = Sought::new(ours, crash, snapshot)?;
    let no_crash = [Profile::default()];
    let measure = |(document, sums): (_, [f32; 4])| {
        let record = snapshot.load(document)?;
        let survivor = snapshot.survivor(&record)?.filter(|survivor| filter.admits(&survivor.summary));
        let status = &survivor.as_deref().unwrap_or(&record).summary.status;
        let outlook = crash.and_then(|crash| FixOutlook::of(crash, status));
        let share = |channel: Channel| sums[channel as usize] / (sought.most[channel as usize] + 0.3);
        let profiles = if record.profiles.is_empty() { &no_crash[..] } else { &record.profiles };
        let features = profiles.iter().map(|profile| {
            let mut features = Features::between(ours, &Weighed::by_store(profile, snapshot)?);
            features[Feature::Words] = share(Channel::Words);
            features[Feature::TitleWords] = saturate(2.0 * sums[Channel::TitleWords as usize]);
            features[Feature::OptionWords] = share(Channel::OptionWords);
            features[Feature::FixedBefore] = flag(matches!(outlook, Some(FixOutlook::FixedEarlier { .. })));
            Ok(features)
        });
        Ok(Candidate { features: features.collect::<Result<_>>()?, record, survivor })
    };
    sought.find(snapshot, filter, count)?.into_iter().map(measure).collect()
}

/// Best first, and only the best of each family of duplicates.
pub(super) fn rank<'a>(candidates: impl IntoIterator<Item = &'a Candidate>, model: &Model) -> Vec<Ranked<'a>> {
    let best_crash = |candidate: &'a Candidate| {
        let scored = candidate.features.iter().enumerate().map(|(crash, features)| {
            let mut features = *features;
            features[Feature::Rank] = model.score(&features);
            Ranked { candidate, crash, features }
        });
        scored.rev().max_by(|a, b| a.score().total_cmp(&b.score()))
    };
    let mut all: Vec<Ranked<'a>> = candidates.into_iter().filter_map(best_crash).collect();
    all.sort_by(|a, b| {
        b.score().total_cmp(&a.score()).then_with(|| a.candidate.record.summary.id.cmp(&b.candidate.record.summary.id))
    });
    let mut heads = rustc_hash::FxHashSet::default();
    all.retain(|ranked| heads.insert(ranked.candidate.head().summary.id.key()));
    all
}
