//! The GraphQL queries. One that lists issues spreads the fragment `Wanted`, which is made of those in `fragments/`.
//!
//! A fragment that is not wanted is left out, and not skipped with `@include`: GitHub does not say whether a skipped
//! connection counts towards a query's cost.

use serde::{Deserialize, Serialize};

/// Each with the oldest schema that has its fields.
const FRAGMENTS: [(&str, &str, Detail, Schema); 5] = [
    ("Report", include_str!("fragments/report.graphql"), Detail::Body, Schema::Oldest),
    ("Reason", include_str!("fragments/reason.graphql"), Detail::Body, Schema::Older),
    ("Original", include_str!("fragments/original.graphql"), Detail::Body, Schema::Current),
    ("Comments", include_str!("fragments/comments.graphql"), Detail::Whole, Schema::Oldest),
    ("Fix", include_str!("fragments/fix.graphql"), Detail::Whole, Schema::Older),
];

#[derive(Clone, Copy)]
pub(super) enum Query {
    /// A page of issues.
    Issues(Order, Detail),
    /// One whole issue, by its number.
    Issue,
    /// Several whole issues, by GitHub's own ids.
    Nodes,
    /// A further page of one issue's comments.
    Comments,
    Label,
}

/// The order in which a tracker's issues are listed.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Order {
    #[default]
    OldestFirst,
    NewestFirst,
}

/// How much of each issue is asked for. The first two are for stepping past one that cannot be served.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Detail {
    Nothing,
    Number,
    /// Without its comments and its fix, which make a query slow.
    Body,
    Whole,
}

/// An Enterprise server's schema lags behind github.com's, and an import is worth having without the newer fields.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Schema {
    Oldest,
    Older,
    Current,
}

impl Schema {
    /// The one before, and what an import then goes without.
    pub(super) fn previous(self) -> Option<(Self, &'static str)> {
        match self {
            Self::Current => Some((Self::Older, "the links from \"Close as duplicate\"")),
            Self::Older => Some((Self::Oldest, "why and by what an issue was closed")),
            Self::Oldest => None,
        }
    }
}

impl Query {
    pub(super) fn text(self, schema: Schema) -> String {
        let (operation, detail) = match self {
            Self::Issues(_, Detail::Nothing) => return include_str!("page.graphql").to_owned(),
            Self::Comments => return include_str!("comments.graphql").to_owned(),
            Self::Label => return include_str!("label.graphql").to_owned(),
            Self::Issues(_, detail) => (include_str!("issues.graphql"), detail),
            Self::Issue => (include_str!("issue.graphql"), Detail::Whole),
            Self::Nodes => (include_str!("nodes.graphql"), Detail::Whole),
        };
        let wanted = FRAGMENTS.into_iter().filter(|&(_, _, needed, since)| needed <= detail && since <= schema);
        let (spreads, fragments): (String, String) =
            wanted.map(|(name, text, ..)| (format!(" ...{name}"), text)).unzip();
        format!("{operation}fragment Wanted on Issue {{ number{spreads} }}\n{fragments}")
    }

    /// The value of `$direction`.
    pub(super) fn direction(self) -> Option<&'static str> {
        let Self::Issues(order, _) = self else { return None };
        Some(if order == Order::NewestFirst { "DESC" } else { "ASC" })
    }
}
