//! An issue as its readers see it.

use jiff::Timestamp;
use kb_crash::Crash;
use serde::{Deserialize, Serialize};

use super::{AddedLog, Fact, FixCommit, IssueId, Place, Run, ShortLink, Sighting, Status};

/// Everything known about an issue.
#[derive(Clone, Debug, PartialEq, Eq)]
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
    /// The export that brought it, if it is somebody's own record and no tracker's.
    pub loaded_from: Option<String>,
    pub(crate) added_logs: Vec<AddedLog>,
    /// [`Place::Body`], unless the body is no tracker's.
    pub(crate) body_place: Place,
}

/// What a list of issues shows of each.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    /// Names it.
    pub id: IssueId,
    /// Its page.
    pub url: Option<String>,
    /// Empty if no source gave one.
    pub title: String,
    /// Open or closed, and why.
    pub status: Status,
    /// The commit that a clone shows to fix it. It is looked up for each answer, and never indexed.
    #[serde(skip)]
    pub commit: Option<FixCommit>,
}

impl Issue {
    /// Takes in its runs, added logs and fetched links. One that cannot be read is from a later kb, and is left for it.
    pub(crate) fn with_facts(mut self, facts: &[Fact]) -> Self {
        let of_kind = |kind: &'static str| facts.iter().filter(move |fact| fact.kind == kind);
        let run =
            |fact: &Fact| Some(Run { loaded_from: fact.loaded_from.clone(), ..Run::deserialize(&fact.data).ok()? });
        let log = |fact: &Fact| {
            let mut log = AddedLog::deserialize(&fact.data).ok()?;
            log.loaded_from.clone_from(&fact.loaded_from);
            Some(log)
        };
        self.runs = of_kind(Run::KIND).filter_map(run).collect();
        self.runs.sort_by_cached_key(|run| std::cmp::Reverse((run.build.version(), run.ran_at)));
        self.added_logs = of_kind(AddedLog::KIND).filter_map(log).collect();
        self.short_links =
            of_kind(ShortLink::KIND).filter_map(|fact| ShortLink::deserialize(&fact.data).ok()).collect();
        self
    }

    /// Whether its text is a log from `kb add`.
    pub fn was_added(&self) -> bool {
        self.body_place == Place::UsersLog
    }

    /// The body, then each comment.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.body).chain(&self.comments).map(String::as_str)
    }

    /// Every crash in the body and the comments.
    pub fn crashes(&self) -> Vec<Crash> {
        self.texts().flat_map(|text| kb_crash::read(text).crashes).collect()
    }

    /// The crashes that the user, or the maker of a loaded export, has said are this issue's.
    pub fn added_sightings(&self) -> Vec<(Crash, Sighting)> {
        let seen = |log: &AddedLog| Some(Sighting::of(log.crash()?, Place::AddedLog, log.loaded_from.as_deref()));
        self.added_logs.iter().filter_map(seen).collect()
    }

    /// Every crash that the issue shows or its runs met, with where it was seen. The body's come first.
    pub fn sightings(&self) -> Vec<(Crash, Sighting)> {
        let seen_in = |text: &str, place: Place| {
            kb_crash::read(text)
                .crashes
                .into_iter()
                .map(move |crash| Sighting::of(crash, place, self.loaded_from.as_deref()))
        };
        let places = std::iter::once(self.body_place).chain((1..).map(Place::Comment));
        let mut sightings: Vec<_> = self.texts().zip(places).flat_map(|(text, place)| seen_in(text, place)).collect();
        if sightings.iter().all(|(crash, _)| crash.message.is_none()) {
            sightings.extend(seen_in(&self.summary.title, Place::Title));
        }
        sightings.extend(self.added_sightings());
        let posted: Vec<&Crash> = sightings.iter().map(|(crash, _)| crash).collect();
        let of_run = |run: &Run| {
            let crash = run.crash().filter(|crash| self.may_own(crash, &posted))?;
            Some(Sighting::of(crash, Place::Replay, run.loaded_from.as_deref()))
        };
        let of_runs: Vec<_> = self.runs.iter().filter_map(of_run).collect();
        sightings.extend(of_runs);
        for (number, (_, sighting)) in sightings.iter_mut().enumerate() {
            sighting.number = number;
        }
        sightings
    }
}
