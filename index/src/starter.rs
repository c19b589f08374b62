//! The issues that are built into kb: runs of their reproducers on stock compilers, and no text.
//!
//! `examples/starter.rs` makes `data/starter.jsonl.zst`. Reading its logs takes far longer than a match,
//! so `data/starter.records.zst` holds what matching needs of them, and a test keeps that fresh.

use std::ops::Range;
use std::sync::LazyLock;

use kb_matcher::{Clue, Overlap, Query, Term};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::derived::Record;
use crate::error::Result;
use crate::store::Store;
use crate::{Issue, IssueId, Report, Run};

static CONTENTS: LazyLock<Contents> = LazyLock::new(|| {
    let records =
        zstd::decode_all(&include_bytes!("../data/starter.records.zst")[..]).expect("the starter set is zstd");
    Contents::new(postcard::from_bytes(&records).expect("the starter set's records are fresh"))
});
/// A line for each issue, in the order of the records.
static LINES: LazyLock<String> = LazyLock::new(|| {
    let lines = zstd::decode_all(&include_bytes!("../data/starter.jsonl.zst")[..]).expect("the starter set is zstd");
    String::from_utf8(lines).expect("the starter set is UTF-8")
});

/// Stands for the set, which is unpacked when it is first asked something.
#[derive(Clone, Copy)]
pub(crate) struct Starter;

struct Contents {
    records: Vec<Record>,
    by_key: FxHashMap<u64, usize>,
    /// The records that have each clue, one clue's after another's.
    holders: Vec<u16>,
    by_clue: FxHashMap<Clue, Range<u32>>,
}

#[derive(Deserialize)]
struct Line {
    report: Report,
    runs: Vec<Run>,
}

/// What `data/starter.records.zst` holds.
#[derive(Serialize, Deserialize)]
struct Packed {
    records: Vec<Record>,
    holders: Vec<u16>,
    /// Each clue, and how many of `holders` are its.
    clues: Vec<(Clue, u32)>,
}

impl Contents {
    fn new(Packed { records, holders, clues }: Packed) -> Self {
        let by_key = records.iter().enumerate().map(|(index, record)| (record.summary.id.key(), index)).collect();
        let mut end = 0;
        let range = |(clue, count): (Clue, u32)| {
            end += count;
            (clue, end - count..end)
        };
        Self { records, by_key, holders, by_clue: clues.into_iter().map(range).collect() }
    }
}

impl Starter {
    pub(crate) fn len(self) -> usize {
        CONTENTS.records.len()
    }

    pub(crate) fn record(self, id: &IssueId) -> Option<&'static Record> {
        CONTENTS.by_key.get(&id.key()).map(|&index| &CONTENTS.records[index])
    }

    pub(crate) fn numbered(self, number: u64) -> Option<&'static IssueId> {
        CONTENTS.records.iter().map(|record| &record.summary.id).find(|id| id.number() == Some(number))
    }

    /// The issue with its runs, and no body.
    pub(crate) fn issue(self, id: &IssueId) -> Option<Issue> {
        LINES.lines().nth(*CONTENTS.by_key.get(&id.key())?).and_then(|line| Line::parse(line).into_issue())
    }

    pub(crate) fn with_clue(self, clue: Clue) -> u32 {
        self.holding(clue).len() as u32
    }

    /// The records that have much of what the best one has of a query's clues, highest overlap first.
    pub(crate) fn overlapping(self, query: &Query) -> Vec<(&'static Record, Overlap)> {
        let mut all: Vec<_> = CONTENTS.records.iter().map(|record| (record, Overlap::default())).collect();
        for wanted in query.wanted() {
            if let Term::Clue(clue) = wanted.term {
                self.holding(clue).iter().for_each(|&index| all[usize::from(index)].1.add(wanted));
            }
        }
        let best = all.iter().map(|(_, overlap)| overlap.total()).fold(0.0, f32::max);
        all.retain(|(_, overlap)| overlap.total() > best / 3.0);
        all.sort_by(|(_, a), (_, b)| b.total().total_cmp(&a.total()));
        all
    }

    fn holding(self, clue: Clue) -> &'static [u16] {
        CONTENTS.by_clue.get(&clue).map_or(&[], |range| &CONTENTS.holders[range.start as usize..range.end as usize])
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
        let clues = holders.iter().map(|(clue, holders)| (*clue, holders.len() as u32)).collect();
        let fresh = postcard::to_stdvec(&Packed { records, holders: holders.into_values().flatten().collect(), clues })
            .unwrap();
        if std::env::var_os("KB_UPDATE_STARTER").is_some() {
            return std::fs::write("data/starter.records.zst", zstd::encode_all(&fresh[..], 19).unwrap()).unwrap();
        }
        let is_fresh = zstd::decode_all(&include_bytes!("../data/starter.records.zst")[..]).unwrap() == fresh;
        assert!(is_fresh, "run `KB_UPDATE_STARTER=1 cargo test --workspace --lib starter`");
    }
}
