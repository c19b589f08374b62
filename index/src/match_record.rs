//! All that matching keeps of an issue, so that no body is loaded to rank it.

use jiff::Timestamp;
use kb_crash::Crash;
use kb_matcher::{Closing, Clue, Profile, RunSummary, Subject, Voucher};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::records::{Issue, IssueId, Place, Run, Sighting, Summary, links};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) summary: Summary,
    pub(crate) profiles: Vec<Profile>,
    /// Where each of `profiles` was seen.
    pub(crate) sightings: Vec<Sighting>,
    pub(crate) runs: Vec<RunSummary>,
    pub(crate) closing: Option<Closing>,
    /// As its thread words it.
    pub(crate) workaround: Option<String>,
    pub(crate) subject: Subject,
    /// In seconds since 1970.
    pub(crate) created_at: Option<i64>,
    /// The Bugzilla bug that it was.
    pub(crate) alias: Option<IssueId>,
    /// The issues that its comments call its duplicates.
    pub(crate) absorbed: Vec<IssueId>,
}

/// Under which pattern an issue is counted and retrieved: that of its first crash, or else one of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct PatternKey(pub(crate) u32);

impl PatternKey {
    /// Set for the issues that were closed as duplicates of one other.
    const IS_REPEAT: u32 = 1;

    /// How many patterns some issues make. A duplicate is none of its own, by the tracker's word.
    pub(crate) fn count(keys: impl Iterator<Item = Self>) -> u32 {
        let mut keys = keys.peekable();
        let at_least = u32::from(keys.peek().is_some());
        let distinct: FxHashSet<Self> = keys.filter(|key| key.0 & Self::IS_REPEAT == 0).collect();
        (distinct.len() as u32).max(at_least)
    }

    /// The same for very many issues, from a sample of their patterns. A key is a hash, so its value may choose the sample.
    pub(crate) fn estimate(keys: impl Iterator<Item = Self>) -> u32 {
        const ONE_IN: u32 = 16;
        Self::count(keys.filter(|key| key.0 < u32::MAX / ONE_IN)) * ONE_IN
    }
}

/// A way in which a record names an issue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Link {
    /// As its own id.
    Id,
    Alias,
    /// As what it was closed as a duplicate of.
    Original,
    Absorbed,
}

/// The crashes of one issue.
pub(crate) struct Crashes {
    /// In the order of the record's profiles.
    pub(crate) distinct: Vec<DistinctCrash>,
    /// In its text and its runs, repeats included.
    pub(crate) occurrences: usize,
    /// There are more distinct ones than are matched against.
    pub(crate) is_past_limit: bool,
}

pub(crate) struct DistinctCrash {
    pub(crate) crash: Crash,
    pub(crate) profile: Profile,
    pub(crate) sighting: Sighting,
}

impl Record {
    pub(crate) fn new(issue: &Issue, crashes: Vec<DistinctCrash>) -> Self {
        let closing = issue.closing_among(crashes.iter().map(|seen| (&seen.sighting, seen.crash.compiler_version())));
        let workaround = if crashes.is_empty() { None } else { issue.workaround() };
        let (profiles, sightings) = crashes.into_iter().map(|distinct| (distinct.profile, distinct.sighting)).unzip();
        Self {
            summary: issue.summary.clone(),
            alias: links::migrated_from(&issue.summary.id, &issue.body),
            absorbed: links::stated_duplicates(&issue.summary.id, &issue.comments),
            profiles,
            sightings,
            runs: issue.own_runs().into_iter().map(Run::summary).collect(),
            closing,
            workaround,
            subject: issue.subject(),
            created_at: issue.created_at.map(Timestamp::as_second),
        }
    }

    pub(crate) fn pattern_key(&self) -> PatternKey {
        let Summary { id, status, .. } = &self.summary;
        if let Some(original) = &status.duplicate_of {
            return PatternKey(original.key() as u32 | PatternKey::IS_REPEAT);
        }
        let of_crash = self.profiles.iter().find_map(Profile::pattern_clue);
        PatternKey(of_crash.map_or(id.key(), Clue::value) as u32 & !PatternKey::IS_REPEAT)
    }

    pub(crate) fn links(&self) -> impl Iterator<Item = (Link, &IssueId)> {
        let own = [
            (Link::Id, Some(&self.summary.id)),
            (Link::Alias, self.alias.as_ref()),
            (Link::Original, self.summary.status.duplicate_of.as_ref()),
        ];
        own.into_iter()
            .filter_map(|(link, id)| Some((link, id?)))
            .chain(self.absorbed.iter().map(|id| (Link::Absorbed, id)))
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("a record has nothing that postcard cannot write")
    }
}

impl Issue {
    /// Matching uses this many of an issue's different crashes. A tracking issue may paste hundreds.
    pub const MAX_MATCHED_CRASHES: usize = 32;

    /// Whether it shows more different crashes than matching uses.
    pub fn is_past_crash_limit(&self) -> bool {
        self.distinct_crashes().is_past_limit
    }

    /// The crash of a sighting of its record.
    pub(crate) fn crash_of(&self, sighting: &Sighting) -> Option<Crash> {
        self.sightings().into_iter().nth(sighting.number).map(|(crash, _)| crash)
    }

    pub(crate) fn distinct_crashes(&self) -> Crashes {
        let all = self.sightings();
        let occurrences = all.iter().filter(|(_, sighting)| sighting.place != Place::Title).count();
        let mut crashes = Crashes { distinct: Vec::new(), occurrences, is_past_limit: false };
        for (crash, sighting) in all {
            let profile = match sighting.place {
                Place::Replay => Profile::of_run(&crash),
                Place::AddedLog if sighting.loaded_from.is_some() => Profile::vouched_for(&crash, Voucher::Other),
                Place::AddedLog => Profile::vouched_for(&crash, Voucher::User),
                _ => Profile::of(&crash),
            };
            // Runs and added logs have room of their own, so that a long thread cannot crowd them out.
            let room = |sighting: &Sighting| {
                Some(sighting.place).filter(|place| [Place::Replay, Place::AddedLog].contains(place))
            };
            let alike = || crashes.distinct.iter().filter(|earlier| room(&earlier.sighting) == room(&sighting));
            if alike().any(|earlier| earlier.profile == profile) {
                continue;
            }
            if alike().count() == Self::MAX_MATCHED_CRASHES {
                crashes.is_past_limit = true;
                continue;
            }
            crashes.distinct.push(DistinctCrash { crash, profile, sighting });
        }
        crashes
    }
}
