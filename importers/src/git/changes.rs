//! Follows each change through its reverts, second tries and backports, to the releases that have it.
//!
//! A change is named after its first commit. Every commit that applies or undoes it is one of its steps, and a branch has
//! the change if the last step there applies it.

use std::collections::BTreeMap;

use jiff::civil::Date;
use kb_index::{FixCommit, History, IssueId};
use kb_matcher::{Landing, Release};
use rustc_hash::FxHashMap;

use super::clone::GitClone;
use super::graph::{Commit, Graph};
use super::message::{Action, Message, Reference};

/// Messages can be written so that two commits name each other.
const MAX_LINKS: usize = 12;

/// A commit whose message names an issue, a pull request or another commit.
pub(super) struct Entry {
    pub(super) hash: String,
    pub(super) day: Date,
    pub(super) message: Message,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Step {
    commit: Commit,
    applies: bool,
}

/// The changes that a commit applies (`true`) or undoes.
type Effects = Vec<(Commit, bool)>;

pub(super) struct Changes<'a> {
    graph: &'a Graph,
    entries: &'a BTreeMap<Commit, Entry>,
    on_main: Vec<Option<u16>>,
    /// The releases of each major, oldest first, and for each commit the first of them that has it.
    branches: Vec<(Vec<Release>, Vec<Option<u16>>)>,
    by_pull_request: FxHashMap<u64, Commit>,
    /// The main branch's commits with each subject, oldest first.
    by_subject: FxHashMap<u64, Vec<Commit>>,
    effects: FxHashMap<Commit, Effects>,
    /// Each change's, oldest first.
    steps: FxHashMap<Commit, Vec<Step>>,
}

impl<'a> Changes<'a> {
    pub(super) fn new(clone: &GitClone, graph: &'a Graph, entries: &'a BTreeMap<Commit, Entry>) -> Self {
        let branch = |tags: &[(Release, String)]| {
            (tags.iter().map(|tag| tag.0).collect(), graph.first_holders(tags.iter().map(|tag| tag.1.as_str())))
        };
        let (by_pull_request, by_subject, effects, steps) = Default::default();
        let mut changes = Self {
            graph,
            entries,
            on_main: graph.first_holders(std::iter::once(clone.main.as_str())),
            branches: clone.tags.chunk_by(|a, b| a.0.major() == b.0.major()).map(branch).collect(),
            by_pull_request,
            by_subject,
            effects,
            steps,
        };
        for (&commit, Entry { message, .. }) in entries {
            if changes.is_on_main(commit) {
                changes.by_subject.entry(message.subject).or_default().push(commit);
                if let Some(number) = message.pull_request {
                    changes.by_pull_request.entry(number).or_insert(commit);
                }
            }
        }
        for &commit in entries.keys() {
            for (change, applies) in changes.effects_of(commit, 0) {
                changes.steps.entry(change).or_default().push(Step { commit, applies });
            }
        }
        changes
    }

    pub(super) fn history(&self, repository: &str) -> History {
        let mut claims: BTreeMap<&IssueId, Vec<Commit>> = BTreeMap::new();
        for (&commit, entry) in self.entries {
            for issue in entry.message.fixes.iter().filter(|issue| !self.undoes_fix_of(commit, issue)) {
                claims.entry(issue).or_default().push(commit);
            }
        }
        let fix = |(issue, commits): (&&IssueId, &Vec<Commit>)| {
            Some(((*issue).clone(), self.fix_commit(&self.steps_of_fix(commits)?, repository)?))
        };
        let pull_request = |(&number, &commit): (&u64, &Commit)| {
            Some((IssueId::tracker(repository, number)?, self.fix_commit(&self.steps_of_fix(&[commit])?, repository)?))
        };
        let mut pull_requests: Vec<_> = self.by_pull_request.iter().filter_map(pull_request).collect();
        pull_requests.sort_unstable_by(|a, b| a.0.as_str().cmp(b.0.as_str()));
        History { fixes: claims.iter().filter_map(fix).collect(), pull_requests }
    }

    fn effects_of(&mut self, commit: Commit, links: usize) -> Effects {
        if let Some(known) = self.effects.get(&commit) {
            return known.clone();
        }
        let Some(Entry { message, .. }) = self.entries.get(&commit).filter(|_| links < MAX_LINKS) else {
            return vec![(commit, true)];
        };
        let mut originals = self.resolve(&message.picked_from, commit);
        if originals.is_empty() && !self.is_on_main(commit) {
            let same_work =
                [message.pull_request.map(Reference::PullRequest), Some(Reference::Subject(message.subject))];
            originals = self.resolve(&Vec::from_iter(same_work.into_iter().flatten()), commit);
        }
        let mut effects: Effects =
            originals.iter().flat_map(|&original| self.effects_of(original, links + 1)).collect();
        let targets = if originals.is_empty() { self.resolve(&message.targets, commit) } else { Vec::new() };
        for target in targets {
            let theirs = self.effects_of(target, links + 1).into_iter();
            if message.action == Action::Revert {
                effects.extend(theirs.map(|(change, applies)| (change, !applies)));
            } else {
                // A second try may name the first or its revert. It mends what the revert was for, so it undoes nothing.
                let is_revert = |change: Commit| {
                    self.entries.get(&change).is_some_and(|entry| entry.message.action == Action::Revert)
                };
                effects.extend(theirs.filter(|(change, _)| !is_revert(*change)).map(|(change, _)| (change, true)));
            }
        }
        // A revert is a change too: it may be the fix of a regression.
        if originals.is_empty() && (message.action != Action::Reland || effects.is_empty()) {
            effects.push((commit, true));
        }
        effects.sort_unstable();
        effects.dedup();
        self.effects.insert(commit, effects.clone());
        effects
    }

    /// The commits that `from` names. A subject counts only if nothing better is given.
    fn resolve(&self, references: &[Reference], from: Commit) -> Vec<Commit> {
        let mut commits = Vec::new();
        for reference in references {
            let is_earlier = |other: &&Commit| **other < from || !self.is_on_main(from);
            let named = match reference {
                Reference::Hash(hash) => self.graph.find(hash),
                Reference::PullRequest(number) => self.by_pull_request.get(number).copied(),
                Reference::Subject(_) if !commits.is_empty() => None,
                Reference::Subject(subject) => {
                    self.by_subject.get(subject).and_then(|all| all.iter().rfind(is_earlier)).copied()
                }
            };
            commits.extend(named.filter(|named| *named != from));
        }
        commits
    }

    /// A revert may repeat the message of what it undoes.
    fn undoes_fix_of(&self, commit: Commit, issue: &IssueId) -> bool {
        let is_fix = |change| self.entries.get(change).is_some_and(|entry| entry.message.fixes.contains(issue));
        self.effects[&commit].iter().any(|(change, applies)| !applies && is_fix(change))
    }

    /// Of the changes that `commits` apply, the steps of the last that stands on the main branch: an earlier one may have
    /// mended only a part. Fixes that were made for a release branch alone join them.
    fn steps_of_fix(&self, commits: &[Commit]) -> Option<Vec<Step>> {
        let applied = commits.iter().flat_map(|commit| &self.effects[commit]).filter(|(_, applies)| *applies);
        let (of_main, of_branches): (Vec<Commit>, Vec<Commit>) =
            applied.map(|(change, _)| *change).partition(|change| self.is_on_main(*change));
        let standing =
            |change: &Commit| self.last_on_main(self.steps.get(change)?).map(|step| (step.applies, step.commit));
        let chosen = of_main.into_iter().max_by_key(standing);
        let mut steps: Vec<Step> =
            chosen.iter().chain(&of_branches).filter_map(|change| self.steps.get(change)).flatten().copied().collect();
        steps.sort_unstable();
        (!steps.is_empty()).then_some(steps)
    }

    fn fix_commit(&self, steps: &[Step], repository: &str) -> Option<FixCommit> {
        let shown =
            steps.iter().filter(|step| step.applies).max_by_key(|step| (self.is_on_main(step.commit), step.commit))?;
        let is_off_main = self.last_on_main(steps).is_none_or(|step| !step.applies);
        let (mut releases, mut previous) = (Vec::new(), None);
        for (tagged, holders) in &self.branches {
            // Newest first, back to the last revert.
            let here = steps.iter().rev().filter(|step| holders[step.commit as usize].is_some());
            let standing: Vec<Commit> = here.take_while(|step| step.applies).map(|step| step.commit).collect();
            let first = standing.last().copied();
            if first != previous {
                releases
                    .extend(first.and_then(|commit| holders[commit as usize]).map(|place| tagged[usize::from(place)]));
            }
            previous = first;
        }
        let is_in_later_releases = !is_off_main && previous.is_some_and(|commit| self.is_on_main(commit));
        let entry = self.entries.get(&shown.commit)?;
        Some(FixCommit {
            repository: repository.to_owned(),
            hash: entry.hash.clone(),
            pull_request: entry.message.pull_request,
            landing: Landing { landed_on: entry.day, releases, is_in_later_releases, is_off_main },
        })
    }

    fn last_on_main(&self, steps: &[Step]) -> Option<Step> {
        steps.iter().rfind(|step| self.is_on_main(step.commit)).copied()
    }

    fn is_on_main(&self, commit: Commit) -> bool {
        self.on_main[commit as usize].is_some()
    }
}
