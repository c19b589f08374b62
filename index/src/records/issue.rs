//! An issue as its readers see it.

use jiff::Timestamp;
use kb_crash::Crash;
use serde::{Deserialize, Serialize};

use super::{AddedLog, Fact, IssueId, Place, Run, ShortLink, Sighting, Status};

/// Everything known about an issue.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Issue {
    /// Its id, title and state.
    pub summary: Summary,
    /// The opening text.
    pub body: String,
    /// Each comment's text, oldest first.
    pub comments: Vec<String>,
    /// The names of its labels.
    pub labels: Vec<String>,
    /// The reporter's account.
    pub author: Option<String>,
    /// When it was filed.
    pub created_at: Option<Timestamp>,
    /// The runs of its reproducer, newest compiler first.
    pub runs: Vec<Run>,
    /// What has been fetched from its Compiler Explorer links.
    pub short_links: Vec<ShortLink>,
    pub(crate) added_logs: Vec<AddedLog>,
    /// [`Place::Body`], unless the body is no tracker's.
    pub(crate) body_place: Place,
}

/// What a list of issues shows of each.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// Names it.
    pub id: IssueId,
    /// Its page.
    pub url: Option<String>,
    /// Empty if no source gave one.
    pub title: String,
    /// Open or closed, and why.
    pub status: Status,
}

impl Issue {
    /// Takes in its runs, added logs and fetched links. One that cannot be read is from a later kb, and is left for it.
    pub(crate) fn with_facts(mut self, facts: &[Fact]) -> Self {
        let of_kind = |kind: &'static str| facts.iter().filter(move |fact| fact.kind == kind).map(|fact| &fact.data);
        self.runs = of_kind(Run::KIND).filter_map(|data| Run::deserialize(data).ok()).collect();
        self.runs.sort_by_cached_key(|run| std::cmp::Reverse((run.compiler.version_numbers(), run.ran_at)));
        self.added_logs = of_kind(AddedLog::KIND).filter_map(|data| AddedLog::deserialize(data).ok()).collect();
        self.short_links = of_kind(ShortLink::KIND).filter_map(|data| ShortLink::deserialize(data).ok()).collect();
        self
    }

    /// The body, then each comment.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.body).chain(&self.comments).map(String::as_str)
    }

    /// Every crash in the body and the comments.
    pub fn crashes(&self) -> Vec<Crash> {
        self.texts().flat_map(|text| kb_crash::read(text).crashes).collect()
    }

    /// The crashes that the user has said are this issue's.
    pub fn added_crashes(&self) -> Vec<Crash> {
        self.added_logs.iter().filter_map(AddedLog::crash).collect()
    }

    /// Every crash that the issue shows or its runs met, with where it was seen. The body's come first.
    pub fn sightings(&self) -> Vec<(Crash, Sighting)> {
        let seen_in = |text: &str, place: Place| {
            kb_crash::read(text).crashes.into_iter().map(move |crash| {
                let sighting = Sighting::new(&crash, place);
                (crash, sighting)
            })
        };
        let places = std::iter::once(self.body_place).chain((1..).map(Place::Comment));
        let mut sightings: Vec<_> = self.texts().zip(places).flat_map(|(text, place)| seen_in(text, place)).collect();
        if sightings.iter().all(|(crash, _)| crash.message.is_none()) {
            sightings.extend(seen_in(&self.summary.title, Place::Title));
        }
        let added = self.added_crashes().into_iter().map(|crash| (crash, Place::AddedLog));
        for (crash, place) in added.chain(self.runs.iter().filter_map(Run::crash).map(|crash| (crash, Place::Replay))) {
            let sighting = Sighting::new(&crash, place);
            sightings.push((crash, sighting));
        }
        sightings
    }
}
