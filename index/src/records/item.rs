//! Names any one thing in a store without holding its text: to remember that the user forgot it, or to see that an export
//! no longer has it.

use xxhash_rust::xxh3::xxh3_64;

use super::{Fact, IssueId, Note, Origin};

/// A hash of what makes a row the same row. Those of forgotten things are stored, so the hashing is part of the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ItemKey(pub(crate) i64);

impl ItemKey {
    pub(crate) fn issue(id: &IssueId) -> Self {
        Self::of("issue", id.as_str(), "")
    }

    pub(crate) fn report(id: &IssueId, origin: Origin, part: &str) -> Self {
        Self::stored_report(id, origin as u8, part)
    }

    pub(crate) fn stored_report(id: &IssueId, origin: u8, part: &str) -> Self {
        Self::of("report", id.as_str(), &format!("{origin} {part}"))
    }

    pub(crate) fn note(note: &Note) -> Self {
        Self::of("note", note.issue.as_str(), &note.text)
    }

    pub(crate) fn fact(fact: &Fact) -> Self {
        Self::of("fact", fact.issue.as_str(), &format!("{} {}", fact.kind, fact.key))
    }

    pub(crate) fn source(name: &str) -> Self {
        Self::of("source", name, "")
    }

    fn of(table: &str, name: &str, detail: &str) -> Self {
        Self(xxh3_64(format!("{table}\n{}\n{detail}", name.to_ascii_lowercase()).as_bytes()).cast_signed())
    }
}
