//! What the issues crash on.

use std::collections::BTreeMap;

use kb_matcher::{Clue, Profile};

use crate::derived::IndexView;
use crate::error::Result;
use crate::match_record::Record;
use crate::{KnowledgeBase, State};

/// What the issues crash on, most frequent first.
#[derive(Clone, Debug, Default)]
pub struct Overview {
    /// The crashes that were reported more than once, whether their issues are open or not.
    pub patterns: Vec<SharedClue>,
    /// The open issues, by the pass at fault.
    pub passes: Vec<SharedClue>,
    /// The open issues, by the failed assertion.
    pub assertions: Vec<SharedClue>,
}

/// Something that several issues have.
#[derive(Clone, Debug)]
pub struct SharedClue {
    /// It, as the index knows it.
    pub clue: Clue,
    /// It, for people.
    pub name: String,
    /// How many have it.
    pub issues: u64,
}

impl KnowledgeBase {
    /// Reads the record of every issue with a crash, so keep the result.
    pub fn overview(&self, rows: usize) -> Result<Overview> {
        self.browsed()?.read(|view| Overview::of(view, rows))
    }
}

impl Overview {
    fn of(view: &IndexView, rows: usize) -> Result<Self> {
        let (mut patterns, mut passes, mut assertions): (IssuesByClue, IssuesByClue, IssuesByClue) = Default::default();
        for document in view.documents_with(Clue::crash())? {
            let Record { profiles, summary, .. } = view.load(document)?;
            patterns.count_issue(
                profiles.iter().filter_map(|profile| Some((profile.pattern_clue()?, profile.pattern_name()))),
            );
            if summary.status.state == State::Open {
                passes.count_issue(profiles.iter().filter_map(Profile::pass));
                assertions.count_issue(profiles.iter().filter_map(Profile::assertion));
            }
        }
        patterns.0.retain(|_, shared| shared.issues > 1);
        let [patterns, passes, assertions] = [patterns, passes, assertions].map(|all| all.most_frequent(rows));
        Ok(Self { patterns, passes, assertions })
    }
}

#[derive(Default)]
struct IssuesByClue(BTreeMap<Clue, SharedClue>);

impl IssuesByClue {
    fn count_issue(&mut self, named_clues: impl Iterator<Item = (Clue, impl Into<String>)>) {
        for (clue, name) in named_clues.collect::<BTreeMap<_, _>>() {
            self.0.entry(clue).or_insert_with(|| SharedClue { clue, name: name.into(), issues: 0 }).issues += 1;
        }
    }

    fn most_frequent(self, rows: usize) -> Vec<SharedClue> {
        let mut shared: Vec<SharedClue> = self.0.into_values().collect();
        shared.sort_by(|a, b| b.issues.cmp(&a.issues).then_with(|| a.name.cmp(&b.name)));
        shared.truncate(rows);
        shared
    }
}
