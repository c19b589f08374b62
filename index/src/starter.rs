//! The issues that are built into kb: runs of their reproducers on stock compilers, and no text.
//!
//! `examples/starter.rs` makes both of its files. `data/starter.jsonl.zst` has the logs. Reading those takes far longer than
//! a match, and even indexing ready records would add a quarter to one, so `data/starter.index` holds the finished index.

use std::sync::LazyLock;

use kb_crash::{Crash, PublicWords, UpstreamName};
use kb_matcher::{Clue, Term};
use serde::Deserialize;

use crate::derived::clues;
use crate::error::Result;
use crate::match_record::Record;
use crate::memory::MemoryIndex;
use crate::records::{Issue, IssueId, Place, Report, Run};
use crate::store::Store;

pub(crate) static INDEX: LazyLock<MemoryIndex<'static>> =
    LazyLock::new(|| postcard::from_bytes(include_bytes!("../data/starter.index")).expect("a test keeps it fresh"));
static LINES: LazyLock<String> = LazyLock::new(|| {
    let lines = zstd::decode_all(&include_bytes!("../data/starter.jsonl.zst")[..]).expect("the starter set is zstd");
    String::from_utf8(lines).expect("the starter set is UTF-8")
});

/// One line of the set.
#[derive(Deserialize)]
pub(crate) struct StarterIssue {
    pub(crate) report: Report,
    pub(crate) runs: Vec<Run>,
}

impl StarterIssue {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        LINES.lines().map(Self::parse)
    }

    fn parse(line: &str) -> Self {
        serde_json::from_str(line).expect("the starter set is valid")
    }

    fn into_issue(self) -> Option<Issue> {
        let facts: Vec<_> = self.runs.iter().map(|run| run.to_fact(self.report.id.clone())).collect();
        Issue::merge(self.report.id.clone(), vec![self.report]).map(|issue| issue.with_facts(&facts))
    }

    /// A report whose text is the log of the first run that crashed.
    pub(crate) fn report_with_log(&self) -> Report {
        let logged = self.runs.iter().find(|run| !run.log.is_empty());
        let body = logged.map(|run| format!("Reproduced with {}:\n\n```\n{}```\n", run.build.version_line, run.log));
        Report { body, ..self.report.clone() }
    }
}

/// The issue that `reference` names by its number, id or URL, with its runs and no body.
pub(crate) fn find(reference: &str) -> Option<Issue> {
    let id = IssueId::typed(reference);
    let number = reference.trim().trim_start_matches('#').parse().ok().or_else(|| id.as_ref()?.number())?;
    let lines = INDEX.holders(clues::number(number)).iter().filter_map(|&place| LINES.lines().nth(place as usize));
    let is_named = |issue: &Issue| {
        issue.summary.id.number() == Some(number) && id.as_ref().is_none_or(|id| *id == issue.summary.id)
    };
    lines.filter_map(|line| StarterIssue::parse(line).into_issue()).find(is_named)
}

/// The words of `crash` that may be sent to a tracker's search. The starter set comes from stock compilers alone, so any
/// name in it is upstream's.
pub fn public_words(crash: &Crash) -> PublicWords {
    crash.public_words(|name| {
        let clue = match name {
            UpstreamName::Function(function) => Clue::frame(function),
            UpstreamName::Message(message) => Clue::message(message),
            UpstreamName::Pass(pass) => Clue::pass(pass),
        };
        !INDEX.holders(clue).is_empty()
    })
}

/// The set as a store in memory, to be searched and shown while the real one is empty.
pub(crate) fn store() -> Result<Store> {
    let (mut reports, mut facts) = (Vec::new(), Vec::new());
    for issue in StarterIssue::all() {
        facts.extend(issue.runs.iter().map(|run| run.to_fact(issue.report.id.clone())));
        reports.push(issue.report_with_log());
    }
    let mut store = Store::in_memory()?;
    store.save(reports, None)?;
    store.add_facts(&facts)?;
    Ok(store)
}

/// What `data/starter.index` must hold for these lines of `data/starter.jsonl.zst`.
pub fn starter_index(lines: &str) -> Vec<u8> {
    let mut issues: Vec<(Record, Vec<Term>)> = Vec::new();
    for issue in lines.lines().filter_map(|line| StarterIssue::parse(line).into_issue()) {
        let mut crashes = issue.distinct_crashes().distinct;
        crashes.retain(|distinct| distinct.sighting.place == Place::Replay);
        for distinct in &mut crashes {
            distinct.sighting.place = Place::Starter;
        }
        let (record, id) = (Record::new(&issue, crashes), &issue.summary.id);
        let own = [Clue::crash(), clues::repository(id.repository())].into_iter().chain(id.number().map(clues::number));
        let terms = record.profiles.iter().flat_map(|profile| profile.clues()).chain(own).map(Term::Clue).collect();
        issues.push((record, terms));
    }
    let index = MemoryIndex::new(issues.iter().map(|(record, terms)| (record, &terms[..])));
    postcard::to_stdvec(&index).expect("an index has nothing that postcard cannot write")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_index_is_what_the_logs_read_as() {
        let is_fresh = postcard::from_bytes::<MemoryIndex<'_>>(&starter_index(&LINES)).unwrap() == *INDEX;
        assert!(is_fresh, "run `cargo run --example starter -p kb-index`");
    }
}
