//! A fact about an issue, hashed: a frame, a message, a pass, a label. Clues are index terms, so
//! the number of issues that share one is its document frequency.

use serde::{Deserialize, Serialize};
use tantivy::Term;

use crate::{IssueId, State};

/// Case and white space do not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Clue(#[serde(with = "postcard::fixint::le")] u32);

impl Clue {
    /// A function by its last two components, or by its only one: `SROA::run`.
    pub(crate) fn function(name: &str) -> Self {
        Self::new(b'f', name)
    }

    /// One component of a function's name.
    pub(crate) fn name(name: &str) -> Self {
        Self::new(b'n', name)
    }

    pub(crate) fn message(text: &str) -> Self {
        Self::new(b'm', text)
    }

    pub(crate) fn pass(key: &str) -> Self {
        Self::new(b'p', key)
    }

    pub(crate) fn target(name: &str) -> Self {
        Self::new(b't', name)
    }

    pub(crate) fn option(text: &str) -> Self {
        Self::new(b'o', text)
    }

    pub(crate) fn addresses(addresses: &[u16]) -> Self {
        Self::new(b'a', &format!("{addresses:?}"))
    }

    pub(crate) fn label(name: &str) -> Self {
        Self::new(b'l', name)
    }

    pub(crate) fn repository(name: &str) -> Self {
        Self::new(b'r', name)
    }

    /// A repository as format 1 named it, without its host.
    pub(crate) fn former_repository(name: &str) -> Self {
        Self::new(b'R', name)
    }

    /// An id that format 1 printed for an issue that now has another.
    pub(crate) fn former_id(id: &IssueId) -> Self {
        Self::new(b'I', id.as_str())
    }

    pub(crate) fn url(url: &str) -> Self {
        Self::new(b'u', url)
    }

    pub(crate) fn state(state: State) -> Self {
        Self::new(b's', state.as_str())
    }

    /// The issue shows at least one crash.
    pub(crate) fn crash() -> Self {
        Self::new(b'c', "")
    }

    /// Anything that is only compared, never looked up.
    pub(crate) fn other(text: &str) -> Self {
        Self::new(b'x', text)
    }

    pub(crate) fn term(self) -> Term {
        Term::from_field_u64(super::schema::CLUE, self.value())
    }

    pub(super) fn value(self) -> u64 {
        u64::from(self.0)
    }

    fn new(tag: u8, text: &str) -> Self {
        let mut bytes = text.as_bytes().to_ascii_lowercase();
        if bytes.iter().fold(false, |has_space, byte| has_space | (*byte <= b' ')) {
            bytes.retain(|byte| !byte.is_ascii_whitespace());
        }
        Self(xxhash_rust::xxh3::xxh3_64_with_seed(&bytes, tag.into()) as u32)
    }
}
