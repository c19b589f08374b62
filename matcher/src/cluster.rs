//! Groups crashes by bug without comparing all pairs.
//!
//! Equal crashes are collapsed first. The rest are compared only within buckets that share a top
//! frame, a message or addresses, and groups merge while their members agree on average. Every
//! step works on sorted profiles, so the order of the input does not matter.

use std::collections::{BTreeMap, BTreeSet};

use kb_crash::Crash;
use rayon::prelude::*;

use crate::clue::Clue;
use crate::profile::Profile;
use crate::same;
use crate::weights::{Model, WEIGHTS};

const FRAMES_AS_BUCKETS: usize = 3;
/// In a bucket, each crash is compared with this many of its neighbours in sorted order.
const NEIGHBOURS: usize = 24;
/// Two groups are compared through this many members of each.
const REPRESENTATIVES: usize = 6;

/// Crashes that show one bug.
#[derive(Clone, Debug)]
pub struct Group {
    /// Indices into the input, the one that says most first.
    pub members: Vec<usize>,
    /// Says too little to be grouped with anything but an identical run.
    pub is_thin: bool,
}

/// Groups `crashes` by bug, largest group first.
pub fn cluster(crashes: &[&Crash]) -> Vec<Group> {
    let profiles: Vec<Profile> = crashes.par_iter().map(|crash| Profile::of(crash)).collect();
    group(&profiles, &WEIGHTS.same)
}

pub(crate) fn group(profiles: &[Profile], model: &Model) -> Vec<Group> {
    let mut by_profile: BTreeMap<(&Profile, Option<usize>), Vec<usize>> = BTreeMap::new();
    for (index, profile) in profiles.iter().enumerate() {
        let stands_alone = same::settled(profile, profile) == Some(false);
        by_profile.entry((profile, stands_alone.then_some(index))).or_default().push(index);
    }
    let (distinct, copies): (Vec<&Profile>, Vec<Vec<usize>>) =
        by_profile.into_iter().map(|((profile, _), copies)| (profile, copies)).unzip();
    let mut groups = merge(&distinct, model);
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

/// Two crashes that are likely one bug.
struct Link {
    chance: f32,
    ends: (usize, usize),
}

/// Follows the strongest links first. Some of the groups that it returns are empty.
fn merge(profiles: &[&Profile], model: &Model) -> Vec<Vec<usize>> {
    let chance = |a: usize, b: usize| same::chance(profiles[a], profiles[b], model);
    let links = neighbours(profiles).into_par_iter().map(|(a, b)| Link { chance: chance(a, b), ends: (a, b) });
    let mut links: Vec<Link> = links.filter(|link| link.chance >= model.threshold).collect();
    links.sort_by(|a, b| b.chance.total_cmp(&a.chance).then(a.ends.cmp(&b.ends)));
    // A thin log joins a group through its addresses alone, so it is left out when two groups are compared.
    let voters = |members: &[usize]| {
        let telling: Vec<usize> =
            members.iter().copied().filter(|&member| !same::says_too_little(profiles[member])).collect();
        telling.iter().copied().step_by(telling.len().div_ceil(REPRESENTATIVES).max(1)).collect::<Vec<_>>()
    };

    let mut group_of: Vec<usize> = (0..profiles.len()).collect();
    let mut groups: Vec<Vec<usize>> = (0..profiles.len()).map(|index| vec![index]).collect();
    let mut tried = BTreeSet::new();
    for Link { ends: (a, b), .. } in links {
        let (mut large, mut small) = (group_of[a], group_of[b]);
        if (groups[large].len(), small) < (groups[small].len(), large) {
            (large, small) = (small, large);
        }
        // Two groups are asked again only once they have grown.
        let attempt = (large, small, groups[large].len().min(REPRESENTATIVES), groups[small].len());
        if large == small || !tried.insert(attempt) {
            continue;
        }
        let (left, right) = (voters(&groups[large]), voters(&groups[small]));
        let total: f32 = left.iter().flat_map(|&a| right.iter().map(move |&b| (a, b))).map(|(a, b)| chance(a, b)).sum();
        if total >= model.threshold * (left.len() * right.len()) as f32 {
            let moved = std::mem::take(&mut groups[small]);
            moved.iter().for_each(|&member| group_of[member] = large);
            groups[large].extend(moved);
        }
    }
    groups
}

/// Greater for a crash that says more.
fn telling(profile: &Profile) -> impl Ord {
    (
        profile.message.is_some(),
        profile.frames.iter().take_while(|frame| frame.is_named()).take(5).count(),
        profile.named_frames(),
    )
}

impl Profile {
    /// Two crashes are worth comparing only if they have one of these in common: a top frame, the message or the addresses.
    pub fn buckets(&self) -> BTreeSet<Clue> {
        let frames = self.frames.iter().filter_map(|frame| frame.method()).take(FRAMES_AS_BUCKETS);
        // A build without symbols names only these.
        let exported =
            self.frames.iter().filter(|frame| frame.is_exported()).filter_map(|frame| frame.method()).take(1);
        frames.chain(exported).chain(self.message).chain(self.address_clue()).collect()
    }
}

/// The pairs worth comparing: linear in the number of crashes.
pub(crate) fn neighbours(profiles: &[&Profile]) -> Vec<(usize, usize)> {
    let mut buckets: BTreeMap<Clue, Vec<usize>> = BTreeMap::new();
    for (index, profile) in profiles.iter().enumerate() {
        for clue in profile.buckets() {
            buckets.entry(clue).or_default().push(index);
        }
    }
    let mut pairs = Vec::new();
    for (clue, mut bucket) in buckets {
        // Stacks that go on alike below the shared frame become neighbours.
        bucket.sort_by_cached_key(|&index| {
            let below = profiles[index]
                .frames
                .iter()
                .skip_while(|frame| profiles[index].message != Some(clue) && frame.method() != Some(clue));
            below.filter(|frame| frame.is_exported()).filter_map(|frame| frame.method()).take(4).collect::<Vec<_>>()
        });
        for (position, &a) in bucket.iter().enumerate() {
            pairs.extend(bucket[position + 1..].iter().take(NEIGHBOURS).map(|&b| (a.min(b), a.max(b))));
        }
    }
    pairs.sort_unstable();
    pairs.dedup();
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Log, STACK};

    fn groups(logs: &[Log]) -> Vec<(Vec<usize>, bool)> {
        let crashes: Vec<Crash> = logs.iter().map(Log::crash).collect();
        cluster(&crashes.iter().collect::<Vec<_>>()).into_iter().map(|group| (group.members, group.is_thin)).collect()
    }

    #[test]
    fn builds_of_one_bug_form_a_group_that_its_most_telling_log_leads() {
        let logs = [
            Log::of(&STACK).stripped(),
            Log::of(&["llvm::A::x", "llvm::A::y"]),
            Log::of(&STACK),
            Log::of(&STACK).built(2),
        ];
        let mut found = groups(&logs);
        assert_ne!(found[0].0[0], 0);
        found[0].0.sort_unstable();
        assert_eq!(found, [(vec![0, 2, 3], false), (vec![1], false)]);
    }

    #[test]
    fn thin_logs_join_only_through_their_addresses() {
        let stripped = |build| Log::of(&STACK).built(build).stripped();
        let sizes: Vec<_> = groups(&[stripped(1), stripped(1), stripped(2), Log::of(&[]), Log::of(&[])])
            .into_iter()
            .map(|(members, is_thin)| (members.len(), is_thin))
            .collect();
        assert_eq!(sizes, [(2, true), (1, true), (1, true), (1, true)]);
    }

    #[test]
    fn a_log_without_a_message_does_not_chain_two_assertions_together() {
        let logs = [
            Log::of(&STACK).asserting("Width > 0").built(2),
            Log::of(&STACK),
            Log::of(&STACK).asserting("Depth < Limit").built(3),
        ];
        assert!(groups(&logs).iter().all(|(members, _)| !(members.contains(&0) && members.contains(&2))));
    }
}
