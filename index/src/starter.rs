//! The issues that are built into kb: runs of their reproducers on stock compilers, and no text.
//!
//! `examples/starter.rs` makes `data/starter.jsonl.zst`. Reading its logs takes far longer than a match,
//! so `data/starter.records` holds what matching needs of them, and a test keeps that fresh. That file is not
//! compressed: a match decodes only the records that it weighs.

use std::sync::{LazyLock, OnceLock};

use kb_crash::{Crash, PublicWords, UpstreamName};
use kb_matcher::{Clue, Overlap, Query, Term};
use serde::{Deserialize, Serialize};

use crate::clue_table::ClueTable;
use crate::derived::Record;
use crate::error::Result;
use crate::store::Store;
use crate::{Issue, IssueId, Report, Run};

const FRESH: &str = "the starter set's records are fresh";

static PACKED: LazyLock<Packed<'static>> =
    LazyLock::new(|| postcard::from_bytes(include_bytes!("../data/starter.records")).expect(FRESH));
static RECORDS: LazyLock<Vec<OnceLock<Box<Record>>>> = LazyLock::new(|| vec![OnceLock::new(); Starter.len()]);
/// A line for each issue, in the order of the records.
static LINES: LazyLock<String> = LazyLock::new(|| {
    let lines = zstd::decode_all(&include_bytes!("../data/starter.jsonl.zst")[..]).expect("the starter set is zstd");
    String::from_utf8(lines).expect("the starter set is UTF-8")
});

/// Stands for the set, which is unpacked when it is first asked something.
#[derive(Clone, Copy)]
pub(crate) struct Starter;

#[derive(Deserialize)]
struct Line {
    report: Report,
    runs: Vec<Run>,
}

/// What `data/starter.records` holds.
#[derive(Serialize, Deserialize)]
struct Packed<'a> {
    /// Each issue's `IssueId::key` and its place among the records, sorted.
    keys: Vec<(u64, usize)>,
    /// Where each record starts in `records`.
    starts: Vec<usize>,
    records: &'a [u8],
    /// A [`ClueTable`] of places in `holders`.
    clues: &'a [u8],
    /// Little-endian `u16`s: for each clue, how many records have it, and then, at its place, which.
    holders: &'a [u8],
}

impl Starter {
    pub(crate) fn len(self) -> usize {
        PACKED.starts.len()
    }

    pub(crate) fn record(self, id: &IssueId) -> Option<&'static Record> {
        self.place_of(id).map(|place| self.record_at(place))
    }

    pub(crate) fn is_of(self, tracker: &str) -> bool {
        self.record_at(0).summary.id.repository().eq_ignore_ascii_case(tracker)
    }

    pub(crate) fn numbered(self, number: u64) -> Option<&'static IssueId> {
        (0..self.len()).map(|place| &self.record_at(place).summary.id).find(|id| id.number() == Some(number))
    }

    /// The issue with its runs, and no body.
    pub(crate) fn issue(self, id: &IssueId) -> Option<Issue> {
        LINES.lines().nth(self.place_of(id)?).and_then(|line| Line::parse(line).into_issue())
    }

    pub(crate) fn with_clue(self, clue: Clue) -> u32 {
        self.holding(clue).len() as u32
    }

    /// The records that have much of what the best one has of a query's clues, highest overlap first.
    pub(crate) fn overlapping(self, query: &Query) -> impl Iterator<Item = (&'static Record, Overlap)> {
        let mut all: Vec<_> = (0..self.len()).map(|place| (place, Overlap::default())).collect();
        for wanted in query.wanted() {
            if let Term::Clue(clue) = wanted.term {
                self.holding(clue).for_each(|place| all[place].1.add(wanted));
            }
        }
        let best = all.iter().map(|(_, overlap)| overlap.total()).fold(0.0, f32::max);
        all.retain(|(_, overlap)| overlap.total() > best / 3.0);
        all.sort_by(|(_, a), (_, b)| b.total().total_cmp(&a.total()));
        all.into_iter().map(move |(place, overlap)| (self.record_at(place), overlap))
    }

    fn place_of(self, id: &IssueId) -> Option<usize> {
        PACKED.keys.binary_search_by_key(&id.key(), |&(key, _)| key).ok().map(|found| PACKED.keys[found].1)
    }

    fn record_at(self, place: usize) -> &'static Record {
        RECORDS[place].get_or_init(|| postcard::from_bytes(&PACKED.records[PACKED.starts[place]..]).expect(FRESH))
    }

    fn holding(self, clue: Clue) -> impl ExactSizeIterator<Item = usize> {
        let (numbers, _) = PACKED.holders.as_chunks();
        let read = |number: &[u8; 2]| usize::from(u16::from_le_bytes(*number));
        let start = ClueTable::new(PACKED.clues).get(clue).map(|start| start as usize);
        start.map_or(&[][..], |start| &numbers[start..][..read(&numbers[start - 1])]).iter().map(read)
    }
}

impl Line {
    fn parse(line: &str) -> Self {
        serde_json::from_str(line).expect("the starter set is valid")
    }

    fn into_issue(self) -> Option<Issue> {
        let facts: Vec<_> = self.runs.iter().map(|run| run.to_fact(self.report.id.clone())).collect();
        Issue::merge(self.report.id.clone(), vec![self.report]).map(|issue| issue.with_facts(&facts))
    }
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
        Starter.with_clue(clue) > 0
    })
}

/// The set as a store in memory, to be searched and shown while the real one is empty.
pub(crate) fn store() -> Result<Store> {
    let (mut reports, mut facts) = (Vec::new(), Vec::new());
    for Line { mut report, runs } in LINES.lines().map(Line::parse) {
        let logged = runs.iter().find(|run| !run.log.is_empty());
        report.body =
            logged.map(|run| format!("Reproduced with {}:\n\n```\n{}```\n", run.compiler.version_line, run.log));
        facts.extend(runs.iter().map(|run| run.to_fact(report.id.clone())));
        reports.push(report);
    }
    let mut store = Store::in_memory()?;
    store.save(reports, None)?;
    store.add_facts(&facts)?;
    Ok(store)
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use super::*;
    use crate::Place;

    #[test]
    fn the_records_are_what_the_logs_read_as() {
        let record = |line: &str| {
            let issue = Line::parse(line).into_issue().unwrap();
            let mut crashes = Record::crashes(&issue).distinct;
            crashes.retain(|distinct| distinct.sighting.place == Place::Replay);
            crashes.iter_mut().for_each(|distinct| distinct.sighting.place = Place::Starter);
            Record::new(issue, crashes)
        };
        let records: Vec<Record> = LINES.lines().map(record).collect();
        let mut holders: BTreeMap<Clue, BTreeSet<u16>> = BTreeMap::new();
        for (index, record) in (0..).zip(&records) {
            for clue in record.profiles.iter().flat_map(|profile| profile.clues()).chain([Clue::crash()]) {
                holders.entry(clue).or_default().insert(index);
            }
        }
        let (mut clues, mut numbers) = (Vec::new(), Vec::new());
        for (clue, places) in holders {
            numbers.push(places.len() as u16);
            clues.push((clue.value(), (numbers.len() as u32).try_into().unwrap()));
            numbers.extend(places);
        }
        let (mut keys, mut starts, mut encoded) = (Vec::new(), Vec::new(), Vec::new());
        for (place, record) in records.iter().enumerate() {
            keys.push((record.summary.id.key(), place));
            starts.push(encoded.len());
            encoded.extend(postcard::to_stdvec(record).unwrap());
        }
        keys.sort_unstable();
        let holders: Vec<u8> = numbers.into_iter().flat_map(u16::to_le_bytes).collect();
        let packed = Packed { keys, starts, records: &encoded, clues: &ClueTable::pack(&clues), holders: &holders };
        let fresh = postcard::to_stdvec(&packed).unwrap();
        if std::env::var_os("KB_UPDATE_STARTER").is_some() {
            return std::fs::write("data/starter.records", fresh).unwrap();
        }
        let is_fresh = fresh == include_bytes!("../data/starter.records");
        assert!(is_fresh, "run `KB_UPDATE_STARTER=1 cargo test --workspace --lib starter`");
    }
}
