//! The search language. tantivy's own parser is not used: to it `llvm::Value` is a field and
//! `-O2` an exclusion. Here only quotes and a few filter names are syntax.

use kb_matcher::{Clue, words};
use tantivy::Term;
use tantivy::query::{BooleanQuery, BoostQuery, ConstScoreQuery, Occur, PhraseQuery, Query, TermQuery};
use tantivy::schema::{Field, IndexRecordOption};

use crate::State;
use crate::derived::{MESSAGE, Snapshot, TEXT, TITLE, clues};
use crate::error::{Error, Result};

const MOST_WORDS: usize = 256;
const FILTERS: [&str; 7] = ["pass", "frame", "assert", "target", "label", "is", "repo"];

#[derive(Debug, Default, PartialEq)]
pub(super) struct SearchQuery {
    /// Each run of tokens that was written without a space.
    loose: Vec<Vec<String>>,
    quoted: Vec<Vec<String>>,
    in_message: Vec<Vec<String>>,
    clues: Vec<Clue>,
    repositories: Vec<String>,
    /// The filters' values, to highlight.
    filter_words: Vec<String>,
}

impl SearchQuery {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let mut query = Self::default();
        let mut rest = text.trim_start();
        let mut count = 0;
        while !rest.is_empty() {
            let filter = rest.split_once(':').filter(|(name, value)| {
                FILTERS.contains(name) && value.starts_with(|c: char| c != ':' && !c.is_whitespace())
            });
            let (value, is_quoted, after) = next_value(filter.map_or(rest, |(_, value)| value));
            let tokens: Vec<String> = words(value).take(MOST_WORDS + 1).collect();
            count += tokens.len().max(1);
            if count > MOST_WORDS {
                return Err(Error::Query(format!(
                    "the query is over the limit of {MOST_WORDS} words\n  to look up a whole log, use `kb match`"
                )));
            }
            match filter {
                Some((name, _)) => query.add_filter(name, value, tokens)?,
                None if tokens.is_empty() => {}
                None if is_quoted => query.quoted.push(tokens),
                None => query.loose.push(tokens),
            }
            rest = after.trim_start();
        }
        Ok(query)
    }

    fn add_filter(&mut self, name: &str, value: &str, tokens: Vec<String>) -> Result<()> {
        let clue = match (name, value.to_ascii_lowercase().as_str()) {
            ("assert", _) => {
                self.in_message.extend(Some(tokens).filter(|tokens| !tokens.is_empty()));
                return Ok(());
            }
            ("pass", _) => Clue::pass(value),
            ("frame", _) => Clue::frame(value),
            ("target", _) => Clue::target(value),
            ("label", _) => clues::label(value),
            ("repo", _) => {
                self.repositories.push(value.to_owned());
                return Ok(());
            }
            (_, "open") => clues::state(State::Open),
            (_, "closed") => clues::state(State::Closed),
            (_, "unknown") => clues::state(State::Unknown),
            (_, "crash") => Clue::crash(),
            _ => {
                return Err(Error::Query(format!(
                    "`is:{value}` is not a filter\n  use is:open, is:closed, is:unknown or is:crash"
                )));
            }
        };
        if matches!(name, "pass" | "frame") {
            self.filter_words.extend(tokens);
        }
        self.clues.push(clue);
        Ok(())
    }

    /// Whether asking for any word, not all, could find more.
    pub(super) fn can_relax(&self) -> bool {
        self.loose.len() > 1
    }

    pub(super) fn highlights(&self) -> Vec<&str> {
        let phrases = self.loose.iter().chain(&self.quoted).chain(&self.in_message);
        phrases.flatten().chain(&self.filter_words).map(String::as_str).collect()
    }

    pub(super) fn to_tantivy(&self, snapshot: &Snapshot, needs_every_word: bool) -> Result<BooleanQuery> {
        let occur = if needs_every_word { Occur::Must } else { Occur::Should };
        let mut clauses: Vec<(Occur, Box<dyn Query>)> = Vec::new();
        if !self.loose.is_empty() {
            clauses.push((
                Occur::Must,
                Box::new(BooleanQuery::new(self.loose.iter().map(|tokens| (occur, phrase(TEXT, tokens))).collect())),
            ));
        }
        clauses.extend(self.quoted.iter().map(|tokens| (Occur::Must, phrase(TEXT, tokens))));
        clauses.extend(self.in_message.iter().map(|tokens| (Occur::Must, phrase(MESSAGE, tokens))));
        let repositories =
            self.repositories.iter().map(|name| snapshot.repository_clue(name)).collect::<Result<Vec<_>>>()?;
        for clue in self.clues.iter().chain(&repositories) {
            let holds = TermQuery::new(clues::term(*clue), IndexRecordOption::Basic);
            clauses.push((Occur::Must, Box::new(ConstScoreQuery::new(Box::new(holds), 0.0))));
        }
        for tokens in self.loose.iter().chain(&self.quoted) {
            clauses.push((Occur::Should, Box::new(BoostQuery::new(phrase(TITLE, tokens), 0.7))));
        }
        Ok(BooleanQuery::new(clauses))
    }
}

/// The quoted or bare word at the start of `text`, whether it was quoted, and what follows.
fn next_value(text: &str) -> (&str, bool, &str) {
    if let Some((value, after)) = text.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
        return (value, true, after);
    }
    let (value, after) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    // The index holds a frame's name without its parameters.
    if let Some((name, _)) = value.split_once('(').filter(|(name, _)| name.contains("::")) {
        let mut depth = 0;
        let closes = |character| {
            depth += i32::from(character == '(') - i32::from(character == ')');
            depth == 0
        };
        let rest = text[name.len()..].split_once(closes).map_or(after, |(_, rest)| rest);
        return (name, false, rest.trim_start_matches(" const"));
    }
    (value, false, after)
}

fn phrase(field: Field, tokens: &[String]) -> Box<dyn Query> {
    let terms: Vec<Term> = tokens.iter().map(|token| Term::from_field_text(field, token)).collect();
    match <[Term; 1]>::try_from(terms) {
        Ok([term]) => Box::new(TermQuery::new(term, IndexRecordOption::WithFreqs)),
        Err(terms) => Box::new(PhraseQuery::new(terms)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_quotes_and_filters_are_syntax() {
        let query = SearchQuery::parse(r#"llvm::Value -O2 target::get "two words" label:"new issue" "open"#).unwrap();
        assert_eq!(query.loose, [vec!["llvm", "value"], vec!["o2"], vec!["target", "get"], vec!["open"]]);
        assert_eq!(query.quoted, [["two", "words"]]);
        assert_eq!(query.clues, [clues::label("new issue")]);
    }
}
