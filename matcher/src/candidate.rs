//! An issue that may be a crash's bug, measured against that crash.

use jiff::civil::Date;

use crate::features::{Feature, Features, flag, saturate};
use crate::outlook::FixOutlook;
use crate::profile::Profile;
use crate::query::{Channel, Overlap, Query};
use crate::rarity::{Counts, Rarities};

/// Where an issue stands on its tracker. `I` is whatever names an issue.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Standing<I> {
    /// The issue itself.
    pub id: I,
    /// The issue that it was closed as a duplicate of, or else itself. A family is one match.
    pub family: I,
    /// The day on which the family's issue was closed with a fix.
    pub fixed_on: Option<Date>,
}

/// An issue, measured against one [`Query`].
#[derive(Clone)]
pub struct Candidate<I> {
    pub(crate) standing: Standing<I>,
    pub(crate) outlook: Option<FixOutlook>,
    /// One for each of its crashes, or a single one with no profile if it shows none.
    pub(crate) sightings: Vec<Measured>,
}

#[derive(Clone)]
pub(crate) struct Measured {
    pub(crate) profile: Option<Profile>,
    pub(crate) features: Features,
}

impl<I> Standing<I> {
    /// An issue that is not known to be fixed.
    pub fn new(id: I, family: I) -> Self {
        Self { id, family, fixed_on: None }
    }
}

impl<I> Candidate<I> {
    /// Measures each of an issue's crashes.
    pub fn new<C: Counts>(
        query: &Query,
        standing: Standing<I>,
        profiles: Vec<Profile>,
        overlap: Overlap,
        counts: &C,
    ) -> Result<Self, C::Error> {
        let outlook = query
            .source_dates
            .as_ref()
            .zip(standing.fixed_on)
            .and_then(|(source, fixed_on)| FixOutlook::of(source, fixed_on));
        // The constant keeps a query with few words from making much of one.
        let share = |channel| overlap.of(channel) / (query.most.of(channel) + 0.3);
        let measure = |profile: Option<Profile>| {
            let nothing = Profile::default();
            let theirs = profile.as_ref().unwrap_or(&nothing);
            let mut features = Features::between(query.weighed(), Rarities::counted(theirs, counts)?.of(theirs));
            features[Feature::Words] = share(Channel::Words);
            features[Feature::TitleWords] = saturate(2.0 * overlap.of(Channel::TitleWords));
            features[Feature::OptionWords] = share(Channel::OptionWords);
            features[Feature::FixedBefore] = flag(matches!(outlook, Some(FixOutlook::FixedEarlier { .. })));
            Ok(Measured { profile, features })
        };
        let no_crash = profiles.is_empty().then_some(None);
        let sightings = profiles.into_iter().map(Some).chain(no_crash).map(measure).collect::<Result<_, _>>()?;
        Ok(Self { standing, outlook, sightings })
    }
}
