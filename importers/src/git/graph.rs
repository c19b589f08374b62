//! A clone's commits and their parents, and so which releases have a commit.

use super::clone::GitClone;
use crate::error::Result;

/// A commit's place in the graph. Its ancestors all have lower ones.
pub(super) type Commit = u32;

/// The first digits of a hash, which are enough to tell commits apart.
const KEY_DIGITS: usize = 16;

pub(super) struct Graph {
    /// Each hash's first digits with its commit, sorted, so that a short hash can be looked up.
    by_hash: Vec<(u64, Commit)>,
    /// Commit `n` has those from `first_parent[n]` up to `first_parent[n + 1]`.
    parents: Vec<Commit>,
    first_parent: Vec<u32>,
}

impl Graph {
    pub(super) fn read(clone: &GitClone) -> Result<Self> {
        let (mut by_hash, mut parent_keys, mut first_parent) = (Vec::new(), Vec::new(), vec![0]);
        clone.list_commits(&["--topo-order", "--reverse", "--parents"], b'\n', |line| {
            let mut keys = line.split(' ').filter_map(|hash| key(hash, '0'));
            by_hash.push((keys.next().unwrap_or_default(), by_hash.len() as Commit));
            parent_keys.extend(keys);
            first_parent.push(parent_keys.len() as u32);
        })?;
        by_hash.sort_unstable();
        let place =
            |key: &u64| by_hash.get(by_hash.partition_point(|(other, _)| other < key)).map_or(0, |found| found.1);
        Ok(Self { parents: parent_keys.iter().map(place).collect(), by_hash, first_parent })
    }

    pub(super) fn len(&self) -> usize {
        self.by_hash.len()
    }

    /// The one commit whose hash starts so.
    pub(super) fn find(&self, hash: &str) -> Option<Commit> {
        let (lowest, highest) = (key(hash, '0')?, key(hash, 'f')?);
        let from = &self.by_hash[self.by_hash.partition_point(|(key, _)| *key < lowest)..];
        let mut found = from.iter().take_while(|(key, _)| *key <= highest);
        found.next().filter(|_| found.next().is_none()).map(|(_, commit)| *commit)
    }

    /// For each commit, the place of the first of `tips` that has it.
    pub(super) fn first_holders<'a>(&self, tips: impl Iterator<Item = &'a str>) -> Vec<Option<u16>> {
        let mut holders = vec![None; self.len()];
        for (place, tip) in (0..).zip(tips) {
            let mut unvisited = Vec::from_iter(self.find(tip));
            while let Some(commit) = unvisited.pop() {
                let commit = commit as usize;
                if holders[commit].is_none() {
                    holders[commit] = Some(place);
                    unvisited.extend(
                        &self.parents[self.first_parent[commit] as usize..self.first_parent[commit + 1] as usize],
                    );
                }
            }
        }
        holders
    }
}

fn key(hash: &str, filler: char) -> Option<u64> {
    let digits: String = hash.chars().chain(std::iter::repeat(filler)).take(KEY_DIGITS).collect();
    u64::from_str_radix(&digits, 16).ok()
}
