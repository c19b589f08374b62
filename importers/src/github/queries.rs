//! The GraphQL queries, and how they give way to an Enterprise server with an older schema.

/// A page of issues.
pub(super) const ISSUES: &str = include_str!("issues.graphql");
/// One issue, with the same fields.
pub(super) const ISSUE: &str = include_str!("issue.graphql");
/// A page of issues by number alone, to step past one that cannot be served.
pub(super) const NEXT: &str = include_str!("next.graphql");
pub(super) const COMMENTS: &str = include_str!("comments.graphql");
pub(super) const LABEL: &str = include_str!("label.graphql");

/// An import is worth having without these. Each has a line of its own in the queries.
const OPTIONAL_FIELDS: [&str; 7] =
    ["rateLimit", "author", "labels", "stateReason", "duplicateOf", "closedByPullRequestsReferences", "timelineItems"];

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
    fn one_issue_is_asked_for_the_same_fields_as_a_page() {
        let fields = |query: &'static str| {
            query
                .lines()
                .map(str::trim)
                .skip_while(|line| !line.starts_with("number "))
                .take_while(|line| *line != "}")
                .collect::<Vec<_>>()
        };
        assert_eq!((fields(ISSUE).len(), fields(ISSUE)), (8, fields(ISSUES)));
    }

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
            assert_eq!(field_blamed_by(message, ISSUES), field, "{message}");
        }
    }
}
