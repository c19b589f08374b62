//! Groups crashes by bug without comparing all pairs.
//!
//! Equal crashes are collapsed first. The rest are compared only within buckets that share a top
//! frame, a message or addresses, and groups merge while their members agree on average. Every
//! step works on sorted profiles, so the order of the input does not matter.

use std::collections::{BTreeMap, BTreeSet};

use kb_crash::Crash;
use rayon::prelude::*;

use super::same;
use super::weights::{Model, WEIGHTS};
use crate::index::{Clue, Profile};

const FRAMES_AS_BUCKETS: usize = 3;
/// In a bucket, each crash is compared with this many of its neighbours in sorted order.
const NEIGHBOURS: usize = 24;
/// Two groups are compared through this many members of each.
const REPRESENTATIVES: usize = 6;

/// Crashes that show one bug.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Group {
    /// Indices into the input, the one that says most first.
    pub members: Vec<usize>,
    /// Says too little to be grouped with anything but an identical run.
    pub is_thin: bool,
}

/// Groups `crashes` by bug, largest group first.
pub fn cluster(crashes: &[&Crash]) -> Vec<Group> {
    let profiles: Vec<Profile> = crashes.par_iter().map(|crash| Profile::of(crash).0).collect();
    group(&profiles, &WEIGHTS.same)
}

pub(super) fn group(profiles: &[Profile], model: &Model) -> Vec<Group> {
    let mut by_profile: BTreeMap<(&Profile, Option<usize>), Vec<usize>> = BTreeMap::new();
    for (index, profile) in profiles.iter().enumerate() {
        let stands_alone = same::settled(profile, profile) == Some(false);
        by_profile.entry((profile, stands_alone.then_some(index))).or_default().push(index);
    }
    let (distinct, copies): (Vec<&Profile>, Vec<Vec<usize>>) =
        by_profile.into_iter().map(|((profile, _), copies)| (profile, copies)).unzip();
    let chance = |a: usize, b: usize| same::chance(distinct[a], distinct[b], model);
    let mut links: Vec<(f32, usize, usize)> = neighbours(&distinct)
        .into_par_iter()
        .map(|(a, b)| (chance(a, b), a, b))
        .filter(|link| link.0 >= model.threshold)
        .collect();
    links.sort_by(|a, b| b.0.total_cmp(&a.0).then((a.1, a.2).cmp(&(b.1, b.2))));

    let mut group_of: Vec<usize> = (0..distinct.len()).collect();
    let mut groups: Vec<Vec<usize>> = (0..distinct.len()).map(|index| vec![index]).collect();
    let mut refused = BTreeSet::new();
    for (_, a, b) in links {
        let (mut large, mut small) = (group_of[a], group_of[b]);
        if (groups[large].len(), small) < (groups[small].len(), large) {
            (large, small) = (small, large);
        }
        if large == small
            || !refused.insert((large, small, groups[large].len().min(REPRESENTATIVES), groups[small].len()))
        {
            continue;
        }
        // A thin log joins through its addresses, and has no say on its group's other members.
        let voters = |group: usize| {
            let telling: Vec<usize> =
                groups[group].iter().copied().filter(|&member| !same::says_too_little(distinct[member])).collect();
            telling.iter().copied().step_by(telling.len().div_ceil(REPRESENTATIVES).max(1)).collect::<Vec<_>>()
        };
        let (left, right) = (voters(large), voters(small));
        let total: f32 = left.iter().flat_map(|&a| right.iter().map(move |&b| (a, b))).map(|(a, b)| chance(a, b)).sum();
        if total >= model.threshold * (left.len() * right.len()) as f32 {
            let moved = std::mem::take(&mut groups[small]);
            moved.iter().for_each(|&member| group_of[member] = large);
            groups[large].extend(moved);
        }
    }

    groups.retain(|members| !members.is_empty());
    for members in &mut groups {
        members.sort_by_key(|&member| std::cmp::Reverse((telling(distinct[member]), member)));
    }
    let mut groups: Vec<(usize, Group)> = groups
        .into_iter()
        .map(|members| {
            let is_thin = same::says_too_little(distinct[members[0]]);
            (
                members[0],
                Group { members: members.iter().flat_map(|&member| &copies[member]).copied().collect(), is_thin },
            )
        })
        .collect();
    groups.sort_by_key(|(first, group)| (std::cmp::Reverse(group.members.len()), group.is_thin, *first));
    groups.into_iter().map(|(_, group)| group).collect()
}

fn telling(profile: &Profile) -> (bool, usize, usize) {
    (
        profile.message.is_some(),
        profile.slots.iter().take_while(|slot| slot.is_named()).take(5).count(),
        profile.named_slots(),
    )
}

/// The pairs worth comparing: linear in the number of crashes.
pub(super) fn neighbours(profiles: &[&Profile]) -> Vec<(usize, usize)> {
    let mut buckets: BTreeMap<Clue, Vec<usize>> = BTreeMap::new();
    for (index, profile) in profiles.iter().enumerate() {
        let frames = profile.slots.iter().filter_map(|slot| slot.method()).take(FRAMES_AS_BUCKETS);
        // A build without symbols names only these.
        let exported = profile.slots.iter().filter(|slot| slot.is_exported()).filter_map(|slot| slot.method()).take(1);
        for clue in frames.chain(exported).chain(profile.message).chain(profile.address_clue()).collect::<BTreeSet<_>>()
        {
            buckets.entry(clue).or_default().push(index);
        }
    }
    let mut pairs = Vec::new();
    for (clue, mut bucket) in buckets {
        // Stacks that go on alike below the shared frame become neighbours.
        bucket.sort_by_cached_key(|&index| {
            let below = profiles[index]
                .slots
                .iter()
                .skip_while(|slot| profiles[index].message != Some(clue) && slot.method() != Some(clue));
            below.filter(|slot| slot.is_exported()).filter_map(|slot| slot.method()).take(4).collect::<Vec<_>>()
        });
        for (position, &a) in bucket.iter().enumerate() {
            pairs.extend(bucket[position + 1..].iter().take(NEIGHBOURS).map(|&b| (a.min(b), a.max(b))));
        }
    }
    pairs.sort_unstable();
    pairs.dedup();
    pairs
}
