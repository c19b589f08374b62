//! An issue that may be a crash's bug, measured against that crash.

use std::collections::BTreeMap;

use kb_crash::Compiler;

use serde::{Deserialize, Serialize};

use crate::clue::Clue;
use crate::features::{Feature, Features, flag, saturate};
use crate::fix::{Closing, Landing};
use crate::outlook::{FixEvidence, FixOutlook};
use crate::profile::{Profile, Voucher};
use crate::query::{Channel, Overlap, Query};
use crate::rarity::{Counts, Rarities};
use crate::runs::{Outcome, RunSummary};
use crate::{same, stacks};

/// Where an issue stands on its tracker. `I` is whatever names an issue.
#[derive(Clone, Debug)]
pub struct Standing<I> {
    /// The issue itself.
    pub id: I,
    /// The issue that it was closed as a duplicate of, or else itself. A family is one match.
    pub family: I,
    /// The commit that fixes the family's issue.
    pub landing: Option<Landing>,
    /// How that issue was closed, if it may have been for a fix.
    pub closing: Option<Closing>,
    /// The families that the user has said are other bugs than this one.
    pub differs_from: Vec<I>,
    /// How the family's issue stands.
    pub progress: Progress,
    /// The compiler whose own tracker it is in.
    pub tracker: Option<Compiler>,
}

/// Whether an issue is still being worked on. The liveliest is the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    /// It is.
    Open,
    /// No source says.
    Unknown,
    /// It was fixed or given up.
    Closed,
    /// It was closed in favour of an issue that is not at hand.
    Duplicate,
}

/// What an issue says of its bug, apart from its crashes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subject {
    /// The families of targets that it is in, each as [`Clue::target`].
    pub backends: Vec<Clue>,
    /// What its code is written in, each as [`Clue::language`].
    pub languages: Vec<Clue>,
    /// The first major release that has it.
    pub regressed_in: Option<u16>,
}

/// An issue, measured against one [`Query`].
#[derive(Clone)]
pub struct Candidate<I> {
    pub(crate) standing: Standing<I>,
    /// What may be told to the log's owner.
    pub(crate) outlook: Option<FixOutlook>,
    /// The same if any closing were a fix, as most are. It orders the matches.
    pub(crate) likely_outlook: Option<FixOutlook>,
    /// One for each of its crashes, or a single one with no profile if it shows none.
    pub(crate) sightings: Vec<Measured>,
}

#[derive(Clone)]
pub(crate) struct Measured {
    pub(crate) profile: Option<Profile>,
    pub(crate) features: Features,
    /// Who has said of this very crash that it is the issue's.
    pub(crate) voucher: Option<Voucher>,
    /// It is no match, however alike.
    pub(crate) is_of_other_compiler: bool,
}

impl<I: Ord> Candidate<I> {
    /// Among the issues with the log's very message, marks those that are not the oldest, or that have fewer duplicates than
    /// another. Triagers keep the first report of a crash and close the others as its duplicates, so that one is the home.
    ///
    /// Ids must sort the oldest first. The family with most duplicates, or the oldest of those, gets 0 for both measures,
    /// so these reorder the candidates and never make the favourite less likely.
    pub fn compare_families(query: &Query, candidates: &mut [Self]) {
        let has_message = |measured: &Measured| {
            measured.profile.as_ref().is_some_and(|theirs| query.profile.shares_checked_message(theirs))
        };
        let mut duplicates: BTreeMap<&I, f32> = BTreeMap::new();
        for alike in candidates.iter().filter(|candidate| candidate.sightings.iter().any(has_message)) {
            *duplicates.entry(&alike.standing.family).or_default() += 1.0;
        }
        for members in duplicates.values_mut() {
            *members = saturate(*members - 1.0);
        }
        let (oldest, most) = (duplicates.keys().next(), duplicates.values().copied().fold(0.0, f32::max));
        let favourite = duplicates.iter().find(|(_, own)| **own == most).map(|(family, _)| family);
        let is_later = |family: Option<&&I>| flag(oldest.is_some() && family != oldest);
        let measure = |Self { standing: Standing { family, .. }, .. }: &Self| {
            (is_later(Some(&family)) - is_later(favourite), most - duplicates.get(family).unwrap_or(&0.0))
        };
        let measures: Vec<(f32, f32)> = candidates.iter().map(measure).collect();
        for (candidate, measures) in candidates.iter_mut().zip(measures) {
            for Measured { features, .. } in &mut candidate.sightings {
                (features[Feature::NotEarliest], features[Feature::FewerDuplicates]) = measures;
            }
        }
    }
}

impl<I> Candidate<I> {
    /// The issue's crashes, as they were given.
    pub fn profiles(&self) -> impl Iterator<Item = &Profile> {
        self.sightings.iter().filter_map(|measured| measured.profile.as_ref())
    }

    /// Measures each of an issue's crashes.
    pub fn new<C: Counts + ?Sized>(
        query: &Query,
        standing: Standing<I>,
        profiles: Vec<Profile>,
        subject: &Subject,
        runs: &[RunSummary],
        overlap: Overlap,
        counts: &C,
    ) -> Result<Self, C::Error> {
        let outlook_with = |closing: Option<Closing>| {
            let version =
                query.version.filter(|own| standing.tracker.is_none_or(|compiler| compiler == own.compiler))?;
            // The day on which another project closed an issue says nothing of this compiler's releases.
            let closing = closing.filter(|_| standing.tracker.is_some());
            FixOutlook::of(version, FixEvidence { runs, landing: standing.landing.as_ref(), closing })
        };
        let likely_outlook = outlook_with(standing.closing);
        let is_bare = standing.closing.is_some_and(|closing| !closing.dates_a_fix);
        let outlook = if is_bare { outlook_with(None) } else { likely_outlook };
        let posted = profiles.iter().filter(|profile| !profile.is_run).count();
        let ends_here = |outcome: Outcome| outcome.majors_in(runs).any(|major| Some(major) == query.profile.major);
        let crashes_here = ends_here(Outcome::Crash);
        let compiles_here = !crashes_here && ends_here(Outcome::Clean);
        let faults_alike = |profile: &Profile| profile.is_run && stacks::equal_addresses(&query.profile, profile) > 0;
        let crashes_otherwise_here = crashes_here && !profiles.iter().any(faults_alike);
        // The constant keeps a query with few words from making much of one.
        let share = |channel| overlap.of(channel) / (query.most.of(channel) + 0.3);
        let measure = |profile: Option<Profile>| {
            let nothing = Profile::default();
            let theirs = profile.as_ref().unwrap_or(&nothing);
            let mut features = Features::between(query.weighed(), Rarities::of_issue(theirs, counts)?.of(theirs));
            if query.profile.ends_in_machinery() || theirs.ends_in_machinery() {
                features.leave_out_stacks();
            }
            // Equal addresses prove what the issue's words only suggest.
            if !features.has(Feature::RunAgrees) {
                subject.measure(&query.profile, &mut features);
            }
            // A run's log stands by itself: the starter set has runs and no text.
            if !theirs.is_run {
                features[Feature::Words] = if query.is_of_issue {
                    features[Feature::LogFrames].max(features[Feature::SameMessage])
                } else {
                    share(Channel::Words)
                };
                features[Feature::TitleWords] = saturate(2.0 * overlap.of(Channel::TitleWords));
                features[Feature::OwnTitleWords] =
                    features[Feature::TitleWords] * flag(query.profile.compiler.info().always_checks);
                features[Feature::OptionWords] = share(Channel::OptionWords);

                features[Feature::PartsInTitle] = saturate(4.0 * overlap.of(Channel::TitleParts));
                features[Feature::ManyCrashes] = saturate(posted.saturating_sub(1) as f32 / 2.0);
            }
            features[Feature::NoCrash] = flag(profile.is_none());
            features[Feature::CompilesHere] = flag(compiles_here);
            features[Feature::CrashesOtherwiseHere] = flag(crashes_otherwise_here);
            features[Feature::FixedBefore] = flag(likely_outlook == Some(FixOutlook::FixedEarlier));
            let voucher = theirs.voucher.filter(|_| same::voucher_holds_for(&query.profile, theirs, &features));
            let is_of_other_compiler = match &profile {
                Some(theirs) => theirs.compiler != query.profile.compiler,
                None => standing.tracker.is_some_and(|compiler| !query.profile.may_be_filed_with(compiler)),
            };
            Ok(Measured { profile, features, voucher, is_of_other_compiler })
        };
        let no_crash = profiles.is_empty().then_some(None);
        let sightings = profiles.into_iter().map(Some).chain(no_crash).map(measure).collect::<Result<_, _>>()?;
        Ok(Self { standing, outlook, likely_outlook, sightings })
    }
}

impl Subject {
    fn measure(&self, log: &Profile, features: &mut Features) {
        let lacks =
            |named: &[Clue], own: Option<Clue>| own.is_some_and(|own| !named.is_empty() && !named.contains(&own));
        let is_this_backend = log.is_in_backend && log.architecture.is_some_and(|own| self.backends.contains(&own));
        features[Feature::SameBackend] = flag(is_this_backend);
        features[Feature::OtherBackend] = flag(lacks(&self.backends, log.architecture));
        // A pass sees no source code.
        features[Feature::OtherLanguage] = flag(log.pass.is_none() && lacks(&self.languages, log.language));
        features[Feature::RegressedLater] = flag(log.major.is_some() && log.major < self.regressed_in);
    }
}
