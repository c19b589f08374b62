//! A search, once it is parsed.

use std::ops::Range;

use kb_matcher::Clue;

use crate::IssueId;

/// What a search asks for.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Search {
    /// Each must hold. With none, nothing is found.
    pub(super) conditions: Vec<Condition>,
    pub(super) order: Order,
    pub(super) is_in_title: bool,
    pub(super) remarks: Vec<Remark>,
    /// Qualified names. A stack is searched by their last two parts only.
    pub(super) long_names: Vec<(String, Phrase)>,
    /// An issue with the whole query as its title is found, whatever that would mean as syntax.
    pub(super) as_title: Option<Clue>,
    /// What looks like a filter that kb does not have, and its words.
    pub(super) doubtful_filters: Vec<(String, Phrase)>,
    /// The words to mark in what is found. One that ends in `*` stands for any that starts so.
    pub(super) marked: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Order {
    #[default]
    Relevance,
    NewestFirst,
    OldestFirst,
}

/// Where a search may not have done what its author meant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remark {
    /// A word such as `-loop-vectorize` was searched for.
    TakenAsOption(String),
    /// Issues with this word were left out, since it came after a dash.
    Excluded(String),
    /// `name:value` was searched for as text, since there is no such filter.
    NoSuchFilter(String),
    /// A filter's name was searched for as a word, since a space follows its colon.
    FilterWithSpace(String),
    /// This many issues fit all else, and lack the date that was asked for.
    Undated(usize),
    /// This many hits lack the qualified name, and have its last two parts on a stack.
    LooseName(String, usize),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Condition {
    Text(Phrase),
    /// In a crash's message or source file.
    Message(Vec<String>),
    Clue(Clue),
    Issue(IssueId),
    /// In seconds since 1970.
    Created(Range<i64>),
    Closed(Range<i64>),
    Everything,
    All(Vec<Self>),
    Any(Vec<Self>),
    Not(Box<Self>),
}

/// Words that follow each other: in quotes, or written without a space.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Phrase {
    pub(super) words: Vec<String>,
    pub(super) is_quoted: bool,
    /// The last word is only a start.
    pub(super) is_prefix: bool,
    /// What else it may name: a function whose frame has types between its words, a number or a signature.
    pub(super) alias: Option<Clue>,
}
