//! What the open issues crash on.

use std::collections::BTreeMap;

use kb_matcher::{Clue, Profile};

use crate::derived::{IndexView, clues};
use crate::error::Result;
use crate::{KnowledgeBase, State};

/// What the open issues crash on, most frequent first, with the number of issues.
#[derive(Clone, Debug, Default)]
pub struct Overview {
    /// By the pass at fault.
    pub passes: Vec<(String, u64)>,
    /// By the failed assertion.
    pub assertions: Vec<(String, u64)>,
}

impl KnowledgeBase {
    /// Reads every open issue's record, so keep the result.
    pub fn overview(&self, rows: usize) -> Result<Overview> {
        self.browsed()?.read(|view| Overview::of(view, rows))
    }
}

impl Overview {
    fn of(view: &IndexView, rows: usize) -> Result<Self> {
        let (mut passes, mut assertions) = (IssuesByClue::default(), IssuesByClue::default());
        for document in view.documents_with(clues::state(State::Open))? {
            let profiles = view.load(document)?.profiles;
            passes.count_issue(profiles.iter().filter_map(Profile::pass));
            assertions.count_issue(profiles.iter().filter_map(Profile::assertion));
        }
        Ok(Self { passes: passes.most_frequent(rows), assertions: assertions.most_frequent(rows) })
    }
}

/// For each clue, a name and a number of issues.
#[derive(Default)]
struct IssuesByClue(BTreeMap<Clue, (String, u64)>);

impl IssuesByClue {
    fn count_issue<'a>(&mut self, named_clues: impl Iterator<Item = (Clue, &'a str)>) {
        for (clue, name) in named_clues.collect::<BTreeMap<_, _>>() {
            let (_, issues) = self.0.entry(clue).or_insert_with(|| (name.to_owned(), 0));
            *issues += 1;
        }
    }

    fn most_frequent(self, rows: usize) -> Vec<(String, u64)> {
        let mut counts: Vec<_> = self.0.into_values().collect();
        counts.sort_by(|(a, of_a), (b, of_b)| of_b.cmp(of_a).then_with(|| a.cmp(b)));
        counts.truncate(rows);
        counts
    }
}
