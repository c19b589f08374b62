//! The GraphQL queries, and how they give way to an Enterprise server with an older schema.

use serde::{Deserialize, Serialize};

pub(super) const COMMENTS: &str = include_str!("comments.graphql");
pub(super) const LABEL: &str = include_str!("label.graphql");

/// What an issue says as it was filed, and its state.
const REPORT: &str = include_str!("report.fields");
/// What followed. These make a query slow.
const THREAD: &str = include_str!("thread.fields");

/// An import is worth having without these. Each has a line of its own in the queries.
const OPTIONAL_FIELDS: [&str; 7] =
    ["rateLimit", "author", "labels", "stateReason", "duplicateOf", "closedByPullRequestsReferences", "timelineItems"];

/// The order in which a tracker's issues are listed.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Order {
    #[default]
    OldestFirst,
    NewestFirst,
}

/// How much of each issue is asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    Whole,
    /// Without its comments and its fix.
    Body,
    /// These two are for stepping past an issue that cannot be served.
    Number,
    Nothing,
}

/// A page of issues.
pub(super) fn issues(order: Order, detail: Detail) -> String {
    let query = include_str!("issues.graphql");
    let query = if order == Order::NewestFirst { query.replace("ASC", "DESC") } else { query.to_owned() };
    match detail {
        Detail::Whole => whole(&query),
        Detail::Body => query.replace("FIELDS", REPORT),
        Detail::Number => query.replace("FIELDS", "number"),
        Detail::Nothing => query.replace("nodes {\n        FIELDS\n      }", ""),
    }
}

/// One whole issue, by its number.
pub(super) fn issue() -> String {
    whole(include_str!("issue.graphql"))
}

/// Several whole issues, by GitHub's own ids.
pub(super) fn nodes() -> String {
    whole(include_str!("nodes.graphql"))
}

fn whole(query: &str) -> String {
    query.replace("FIELDS", &[REPORT, THREAD].concat())
}

/// The optional field of `query` that a validation error is about, such as
/// `Field 'duplicateOf' doesn't exist on type 'Issue'` or `No such type ClosedEvent, so it can't…`.
pub(super) fn field_blamed_by(message: &str, query: &str) -> Option<&'static str> {
    let name = match message.strip_prefix("No such type ") {
        Some(rest) => rest.split(',').next(),
        None => message.split(['\'', '"']).nth(1),
    }?;
    let has_name = |line: &&str| words(line).any(|word| word == name);
    query.lines().filter(has_name).find_map(optional_field)
}

pub(super) fn without(fields: &[&str], query: &str) -> String {
    query
        .split_inclusive('\n')
        .filter(|line| optional_field(line).is_none_or(|field| !fields.contains(&field)))
        .collect()
}

fn optional_field(line: &str) -> Option<&'static str> {
    let first = words(line).next()?;
    OPTIONAL_FIELDS.into_iter().find(|field| *field == first)
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_optional_field_is_blamed() {
        for (message, field) in [
            ("Field 'stateReason' doesn't exist on type 'Issue'", Some("stateReason")),
            ("Cannot query field \"duplicateOf\" on type \"Issue\".", Some("duplicateOf")),
            ("Field 'closer' doesn't exist on type 'ClosedEvent'", Some("timelineItems")),
            ("Argument 'itemTypes' on Field 'timelineItems' has an invalid value", Some("timelineItems")),
            ("No such type ClosedEvent, so it can't be a fragment condition", Some("timelineItems")),
            ("Field 'body' doesn't exist on type 'Issue'", None),
        ] {
            assert_eq!(field_blamed_by(message, &nodes()), field, "{message}");
        }
    }
}
