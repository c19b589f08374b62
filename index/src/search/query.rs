//! Turns a [`Search`] into tantivy's queries.

use std::ops::{Bound, Range};

use kb_matcher::Clue;
use tantivy::Term;
use tantivy::query::{
    AllQuery, BooleanQuery, BoostQuery, ConstScoreQuery, EmptyQuery, Occur, PhrasePrefixQuery, PhraseQuery, Query,
    RangeQuery, TermQuery,
};
use tantivy::schema::{Field, IndexRecordOption};

use super::conditions::{Condition, Phrase, Search};
use crate::derived::{FIELDS, clues};
use crate::match_record::Link;

const TITLE_BOOST: f32 = 0.7;
/// Puts the issue of a number or a title ahead of those that mention it.
const OWN_NUMBER_SCORE: f32 = 100.0;
/// How many words a prefix at the end of a phrase may stand for, as in `Sema::C*`.
const MAX_ENDINGS: u32 = 20_000;

type Clause = (Occur, Box<dyn Query>);

impl Search {
    /// Whether asking for any word, not all, could find more.
    pub(super) fn can_relax(&self) -> bool {
        self.conditions.iter().filter(|condition| is_loose(condition)).count() > 1
    }

    pub(super) fn to_tantivy(&self, needs_every_word: bool) -> Box<dyn Query> {
        let (optional, required): (Vec<_>, Vec<_>) =
            self.conditions.iter().partition(|condition| !needs_every_word && is_loose(condition));
        let mut clauses = self.clauses(required, Occur::Must);
        if !optional.is_empty() {
            clauses.push((Occur::Must, boolean(self.clauses(optional, Occur::Should))));
        }
        let titled = self.as_title.map(|title| (Occur::Should, has_clue(title, OWN_NUMBER_SCORE)));
        boolean(titled.into_iter().chain([(Occur::Should, boolean(clauses))]).collect())
    }

    fn clauses<'a>(&self, conditions: impl IntoIterator<Item = &'a Condition>, occur: Occur) -> Vec<Clause> {
        conditions.into_iter().map(|condition| (occur, self.query(condition))).collect()
    }

    fn query(&self, condition: &Condition) -> Box<dyn Query> {
        match condition {
            Condition::Text(phrase) if self.is_in_title => words(FIELDS.title, &phrase.words, phrase.is_prefix),
            Condition::Text(phrase) => phrase.to_tantivy(),
            Condition::Message(message) => words(FIELDS.message, message, false),
            Condition::Clue(clue) => has_clue(*clue, 0.0),

            Condition::Issue(id) => {
                let names = [Link::Id, Link::Alias]
                    .map(|link| has_term(Term::from_field_u64(FIELDS.of_link(link), id.key()), 0.0));
                let url = has_clue(clues::url(&id.as_str().to_ascii_lowercase()), 0.0);
                boolean(names.into_iter().chain([url]).map(|query| (Occur::Should, query)).collect())
            }
            Condition::Created(period) => within(FIELDS.created, period),
            Condition::Closed(period) => within(FIELDS.closed, period),
            Condition::Everything => unscored(AllQuery, 0.0),
            Condition::All(all) => boolean(self.clauses(all, Occur::Must)),
            Condition::Any(any) => boolean(self.clauses(any, Occur::Should)),
            Condition::Not(excluded) => {
                // tantivy asks what it excludes about documents that this has passed already. A union allows that, and a phrase does not.
                let twice = boolean(self.clauses([&**excluded; 2], Occur::Should));
                boolean(vec![(Occur::Must, unscored(AllQuery, 0.0)), (Occur::MustNot, twice)])
            }
        }
    }
}

impl Phrase {
    pub(super) fn to_tantivy(&self) -> Box<dyn Query> {
        let in_title = Box::new(BoostQuery::new(words(FIELDS.title, &self.words, self.is_prefix), TITLE_BOOST));
        let alias = self.alias.map(|clue| has_clue(clue, if self.words.len() == 1 { OWN_NUMBER_SCORE } else { 1.0 }));
        // A message may have been wrapped in the middle of a word, and the reader has joined it.
        let in_message = unscored(words(FIELDS.message, &self.words, self.is_prefix), 0.0);
        let ways = [words(FIELDS.text, &self.words, self.is_prefix), in_title, in_message].into_iter().chain(alias);
        boolean(ways.map(|way| (Occur::Should, way)).collect())
    }
}

fn is_loose(condition: &Condition) -> bool {
    matches!(condition, Condition::Text(phrase) if !phrase.is_quoted)
}

fn words(field: Field, words: &[String], is_prefix: bool) -> Box<dyn Query> {
    let terms: Vec<Term> = words.iter().map(|word| Term::from_field_text(field, word)).collect();
    match &terms[..] {
        [] => Box::new(EmptyQuery),
        [_, others @ ..] if is_prefix => {
            let most_endings = if others.is_empty() { u32::MAX } else { MAX_ENDINGS };
            let mut query = PhrasePrefixQuery::new(terms);
            query.set_max_expansions(most_endings);
            Box::new(query)
        }
        [term] => Box::new(TermQuery::new(term.clone(), IndexRecordOption::WithFreqs)),
        _ => Box::new(PhraseQuery::new(terms)),
    }
}

fn within(field: Field, period: &Range<i64>) -> Box<dyn Query> {
    let [start, end] = [period.start, period.end].map(|second| Term::from_field_i64(field, second));
    if period.is_empty() {
        Box::new(EmptyQuery)
    } else {
        unscored(RangeQuery::new(Bound::Included(start), Bound::Excluded(end)), 0.0)
    }
}

fn has_clue(clue: Clue, score: f32) -> Box<dyn Query> {
    has_term(clues::term(clue), score)
}

fn has_term(term: Term, score: f32) -> Box<dyn Query> {
    unscored(TermQuery::new(term, IndexRecordOption::Basic), score)
}

fn unscored(query: impl Query, score: f32) -> Box<dyn Query> {
    Box::new(ConstScoreQuery::new(Box::new(query), score))
}

fn boolean(clauses: Vec<Clause>) -> Box<dyn Query> {
    Box::new(BooleanQuery::new(clauses))
}
