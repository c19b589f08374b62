//! A search's `name:value` filters: kb's own, and those of GitHub's that a store can answer.

use std::ops::Range;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use kb_matcher::{Clue, words};

use super::conditions::{Condition, Order};
use crate::State;
use crate::derived::clues;
use crate::error::{Error, Result};

const KNOWN: [&str; 14] = [
    "pass", "frame", "assert", "target", "pattern", "label", "repo", "is", "state", "author", "created", "closed",
    "in", "sort",
];
/// Taken for words, these would quietly find the wrong issues.
const ONLY_ON_GITHUB: [&str; 16] = [
    "assignee",
    "mentions",
    "commenter",
    "involves",
    "milestone",
    "project",
    "updated",
    "comments",
    "reactions",
    "interactions",
    "linked",
    "no",
    "has",
    "reason",
    "org",
    "user",
];

pub(super) enum ParsedFilter {
    Condition(Condition),
    Order(Order),
    InTitle(bool),
}

/// The name of the filter that `text` starts with, and all that follows its colon.
pub(super) fn split(text: &str) -> Option<(&str, &str)> {
    let (name, value) = text.split_once(':')?;
    let is_filter = is_known(name) || ONLY_ON_GITHUB.iter().any(|known| known.eq_ignore_ascii_case(name));
    if is_filter && value.starts_with(|c: char| c != ':' && !c.is_whitespace()) {
        return Some((name, value));
    }
    // A slip is mended where nothing else could be meant. `pass: x` and `target: x` are as often a log's words.
    let (name, value) = (if name.eq_ignore_ascii_case("status") { "state" } else { name }, value.trim_start());
    let has_few_values =
        ["is", "state", "created", "closed", "sort"].iter().any(|known| known.eq_ignore_ascii_case(name));
    (has_few_values && read(name, value.split_whitespace().next()?, false).is_ok()).then_some((name, value))
}

pub(super) fn is_known(name: &str) -> bool {
    KNOWN.iter().any(|known| known.eq_ignore_ascii_case(name))
}

/// `stat` in `stat:open`, which may be a slip or may be text, as `backend:X86` is.
pub(super) fn doubtful_name(word: &str) -> Option<&str> {
    let (name, value) = word.split_once(':')?;
    let is_name = name.len() > 1 && name.bytes().all(|byte| byte.is_ascii_alphabetic());
    (is_name && value.starts_with(|c: char| c.is_alphanumeric() || "\"<>@".contains(c))).then_some(name)
}

/// Whether the filter's value stands in an issue's text, where it can be marked.
pub(super) fn is_in_text(name: &str) -> bool {
    ["pass", "frame", "assert"].contains(&name)
}

pub(super) fn unknown(name: &str) -> Error {
    let known = KNOWN.map(|name| format!("{name}:")).join(" ");
    Error::Query(format!(
        "`{name}:` is not a filter that kb knows\n  it knows {known}\n  in quotes, it is searched for as text"
    ))
}

pub(super) fn read(name: &str, value: &str, is_quoted: bool) -> Result<ParsedFilter> {
    let refused = |choices: &str| Err(Error::Query(format!("`{name}:{value}` is not a filter\n  use {choices}")));
    let clue = |clue| Condition::Clue(clue);
    let condition = match (name.to_ascii_lowercase().as_str(), value.to_ascii_lowercase().as_str()) {
        ("assert", _) => Condition::Message(words(value).collect()),
        ("pass", _) => clue(Clue::pass(value)),
        ("frame", _) => clue(Clue::frame(value)),
        ("target", _) => clue(Clue::target(value)),
        ("pattern", digits) => match digits.parse() {
            Ok(pattern) => clue(pattern),
            Err(_) => return refused("a link on the overview page of `kb serve`, or put the words in quotes"),
        },
        ("label", _) if is_quoted => clue(clues::label(value)),
        ("label", _) => Condition::Any(value.split(',').map(clues::label).map(clue).collect()),
        ("author", _) => clue(clues::author(value.trim_start_matches('@'))),
        ("repo", _) => Condition::Clue(clues::repository(value)),
        ("is" | "state", "open") => clue(clues::state(State::Open)),
        ("is" | "state", "closed") => clue(clues::state(State::Closed)),
        ("is" | "state", "unknown") => clue(clues::state(State::Unknown)),
        ("is", "crash") => clue(Clue::crash()),
        ("is", "issue") => Condition::Everything,
        ("is", _) => return refused("is:open, is:closed, is:unknown, is:crash or is:issue"),
        ("state", _) => return refused("state:open, state:closed or state:unknown"),
        (name @ ("created" | "closed"), _) => match period(value) {
            Some(period) if name == "created" => Condition::Created(period),
            Some(period) => Condition::Closed(period),
            None => return refused(&format!("{name}:>2025-06-01, {name}:<=2024 or {name}:2024-01..2024-06")),
        },
        ("sort", "created" | "created-desc") => return Ok(ParsedFilter::Order(Order::NewestFirst)),
        ("sort", "created-asc") => return Ok(ParsedFilter::Order(Order::OldestFirst)),
        ("sort", "relevance" | "relevance-desc") => return Ok(ParsedFilter::Order(Order::Relevance)),
        ("sort", _) => return refused("sort:created-desc, sort:created-asc or sort:relevance"),
        ("in", "title") => return Ok(ParsedFilter::InTitle(true)),
        ("in", "title,body,comments") => return Ok(ParsedFilter::InTitle(false)),
        ("in", _) => return refused("in:title; kb does not tell a body from its comments"),
        _ => return Err(unknown(name)),
    };
    Ok(ParsedFilter::Condition(condition))
}

/// `>2025-06-01`, `<=2024`, `2024-03` or `2024-01..2024-06`, in seconds. `>` means after the whole day.
fn period(text: &str) -> Option<Range<i64>> {
    if let Some((first, last)) = text.split_once("..") {
        return Some(span_of(first)?.start..span_of(last)?.end);
    }
    let date = text.trim_start_matches(['<', '>', '=']);
    let Range { start, end } = span_of(date)?;
    match &text[..text.len() - date.len()] {
        "" => Some(start..end),
        ">" => Some(end..i64::MAX),
        ">=" => Some(start..i64::MAX),
        "<" => Some(i64::MIN..start),
        "<=" => Some(i64::MIN..end),
        _ => None,
    }
}

/// The year, month, day or second that `text` names, in UTC.
fn span_of(text: &str) -> Option<Range<i64>> {
    if text == "*" {
        return Some(i64::MIN..i64::MAX);
    }
    let (first_day, length) = match text.len() {
        4 => (format!("{text}-01-01"), Span::new().years(1)),
        7 => (format!("{text}-01"), Span::new().months(1)),
        10 => (text.to_owned(), Span::new().days(1)),
        _ => {
            let second = text.parse().or_else(|_| format!("{text}Z").parse::<Timestamp>()).ok()?.as_second();
            return Some(second..second + 1);
        }
    };
    let start = first_day.parse::<Date>().ok()?.to_zoned(TimeZone::UTC).ok()?;
    Some(start.timestamp().as_second()..start.checked_add(length).ok()?.timestamp().as_second())
}
