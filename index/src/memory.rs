//! A few hundred issues, indexed in memory: the starter set, or the hits of an online search.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use kb_matcher::{Clue, Counts, Overlap, Query, Term};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::collection::{Collection, Nearest};
use crate::error::{Error, Result};
use crate::match_record::{Link, PatternKey, Record};
use crate::{Filter, IssueId};

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct MemoryIndex<'a> {
    /// A match decodes only those that it weighs.
    #[serde(borrow)]
    records: Vec<Encoded<'a>>,
    patterns: u32,
    /// For each clue, the records that have it. Words and links are hashed to clues too.
    holders: FxHashMap<Clue, Holders>,
    places: Vec<u16>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Holders {
    /// Where in `places` they are listed.
    listed: Range<u32>,
    /// How many patterns they make.
    patterns: u32,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Encoded<'a>(#[serde(borrow)] Cow<'a, [u8]>);

impl MemoryIndex<'_> {
    /// Of these records, each with the terms that find it.
    pub(crate) fn new<'a>(issues: impl Iterator<Item = (&'a Record, &'a [Term])>) -> Self {
        let (mut index, mut postings, mut keys) = (Self::default(), Vec::new(), Vec::new());
        for (place, (record, terms)) in (0..=u16::MAX).zip(issues) {
            index.records.push(Encoded(record.encode().into()));
            keys.push(record.pattern_key());
            let links = record.links().map(|(link, id)| link_clue(link, id));
            postings.extend(terms.iter().map(term_clue).chain(links).map(|clue| (clue, place)));
        }
        postings.sort_unstable();
        postings.dedup();
        for of_clue in postings.chunk_by(|(a, _), (b, _)| a == b) {
            let (start, places) = (index.places.len() as u32, of_clue.iter().map(|&(_, place)| place));
            let patterns = PatternKey::count(places.clone().map(|place| keys[place as usize]));
            index.places.extend(places);
            index.holders.insert(of_clue[0].0, Holders { listed: start..index.places.len() as u32, patterns });
        }
        index.patterns = PatternKey::count(keys.into_iter());
        index
    }

    fn record(&self, place: u16) -> Record {
        postcard::from_bytes(&self.records[place as usize].0).expect("this kb encoded it")
    }

    pub(crate) fn holders(&self, clue: Clue) -> &[u16] {
        self.holders
            .get(&clue)
            .map_or(&[], |Holders { listed, .. }| &self.places[listed.start as usize..listed.end as usize])
    }
}

impl Collection for MemoryIndex<'_> {
    fn nearest(&self, query: &Query, _: &Filter, _: usize) -> Result<Nearest<'_>> {
        let mut all: Vec<(u16, Overlap)> =
            (0..).zip(&self.records).map(|(place, _)| (place, Overlap::default())).collect();
        for wanted in query.wanted() {
            for &place in self.holders(term_clue(&wanted.term)) {
                all[place as usize].1.add(wanted);
            }
        }
        all.retain(|(_, overlap)| overlap.total() > 0.0);
        all.sort_by(|(_, a), (_, b)| b.total().total_cmp(&a.total()));
        Ok(Box::new(all.into_iter().map(|(place, overlap)| Ok((self.record(place), overlap)))))
    }

    fn linked(&self, link: Link, id: &IssueId) -> Result<Vec<Arc<Record>>> {
        let records = self.holders(link_clue(link, id)).iter().map(|&place| self.record(place));
        // A clue is a short hash, which another link may have too.
        Ok(records.filter(|record| record.links().any(|own| own == (link, id))).map(Arc::new).collect())
    }

    fn with_clue(&self, clue: Clue, is_wanted: &dyn Fn(u64) -> bool) -> Result<Vec<Record>> {
        let records = self.holders(clue).iter().map(|&place| self.record(place));
        Ok(records.filter(|record| is_wanted(record.summary.id.key())).collect())
    }

    fn issues(&self) -> u32 {
        self.records.len() as u32
    }

    fn issues_with(&self, clue: Clue) -> Result<u32> {
        Ok(self.holders(clue).len() as u32)
    }
}

impl Counts for MemoryIndex<'_> {
    type Error = Error;

    fn patterns(&self) -> Result<u32> {
        Ok(self.patterns)
    }

    fn patterns_with_clue(&self, clue: Clue) -> Result<u32> {
        Ok(self.holders.get(&clue).map_or(0, |holders| holders.patterns))
    }

    fn patterns_with_word(&self, word: &str) -> Result<u32> {
        self.patterns_with_clue(term_clue(&Term::Word(word.to_owned())))
    }
}

fn term_clue(term: &Term) -> Clue {
    match term {
        Term::Clue(clue) => *clue,
        // A clue's kind is only the hash's seed, which does not keep texts of a few bytes apart.
        Term::Word(word) => Clue::of_kind(b'W', &format!("in the text: {word}")),
        Term::TitleWord(word) => Clue::of_kind(b'W', &format!("in the title: {word}")),
    }
}

fn link_clue(link: Link, id: &IssueId) -> Clue {
    Clue::of_kind(b'0' + link as u8, id.as_str())
}
