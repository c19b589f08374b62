//! A fact about a crash, hashed: a frame, a message, a pass. An index keeps clues as its terms, so
//! that it can say how many issues share one.

use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;

use kb_crash::{Crash, FunctionName};
use serde::{Deserialize, Serialize};

/// Deeper frames are the same in most crashes, and would only fill the index.
const MAX_SEARCHABLE_FRAMES: usize = 128;

/// A hashed fact. Case and white space do not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Clue(#[serde(with = "postcard::fixint::le")] u32);

impl Clue {
    /// A clue of the caller's own. Lower-case letters are this crate's kinds.
    pub fn of_kind(kind: u8, text: &str) -> Self {
        let mut bytes = text.as_bytes().to_ascii_lowercase();
        if bytes.iter().fold(false, |has_space, byte| has_space | (*byte <= b' ')) {
            bytes.retain(|byte| !byte.is_ascii_whitespace());
        }
        Self(xxhash_rust::xxh3::xxh3_64_with_seed(&bytes, kind.into()) as u32)
    }

    /// Every issue that shows a crash has this one.
    pub fn crash() -> Self {
        Self::of_kind(b'c', "")
    }

    /// A function, a method or a class on a stack.
    pub fn frame(name: &str) -> Self {
        let without_types = name.split(['(', '<']).next().filter(|start| !start.ends_with("operator"));
        Self::function(&FunctionName::of(without_types.unwrap_or(name)))
    }

    /// A pass, by any of its names.
    pub fn pass(name: &str) -> Self {
        Self::pass_key(&kb_crash::pass_key(name))
    }

    /// A triple, one of its parts, or an architecture family.
    pub fn target(name: &str) -> Self {
        Self::of_kind(b't', name)
    }

    /// A language, as [`Crash::language`] names it.
    pub fn language(name: &str) -> Self {
        Self::other(name)
    }

    /// The hash.
    pub fn value(self) -> u64 {
        u64::from(self.0)
    }

    /// By its last two components, or by its only one.
    pub(crate) fn function(name: &FunctionName<'_>) -> Self {
        name.scope
            .map_or_else(|| Self::name(name.method), |scope| Self::of_kind(b'f', &format!("{scope}::{}", name.method)))
    }

    /// One component of a function's name.
    pub(crate) fn name(name: &str) -> Self {
        Self::of_kind(b'n', name)
    }

    /// A message, without what varies from run to run.
    pub fn message(text: &str) -> Self {
        Self::of_kind(b'm', text)
    }

    pub(crate) fn pass_key(key: &str) -> Self {
        Self::of_kind(b'p', key)
    }

    pub(crate) fn option(text: &str) -> Self {
        Self::of_kind(b'o', text)
    }

    pub(crate) fn addresses(addresses: &[u16]) -> Self {
        Self::of_kind(b'a', &format!("{addresses:?}"))
    }

    /// Of several clues together, in this order.
    pub(crate) fn of_all(clues: impl Iterator<Item = Self>) -> Self {
        Self(clues.fold(0, |hash, clue| xxhash_rust::xxh3::xxh3_64_with_seed(&clue.0.to_le_bytes(), hash)) as u32)
    }

    /// Anything that is only compared, never looked up.
    pub(crate) fn other(text: &str) -> Self {
        Self::of_kind(b'x', text)
    }

    /// What a search for a pass, a target or a frame should find `crash` by.
    pub(crate) fn add_searchable(crash: &Crash, clues: &mut Vec<Self>) {
        clues.extend(crash.pass.iter().chain(&crash.inferred_pass).map(|name| Self::pass(name)));
        if let Some(target) = &crash.target {
            clues.extend(target.split('-').chain([target.as_str()]).map(Self::target));
        }
        let names = crash.frames.iter().filter_map(|frame| frame.function.as_deref()).take(MAX_SEARCHABLE_FRAMES);
        for name in names.chain(crash.source_function.as_deref()).map(FunctionName::of) {
            clues.push(Self::name(name.method));
            clues.extend(name.scope.into_iter().flat_map(|class| [Self::function(&name), Self::name(class)]));
        }
    }
}

/// Eight hex digits.
impl fmt::Display for Clue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}", self.0)
    }
}

impl FromStr for Clue {
    type Err = ParseIntError;

    fn from_str(digits: &str) -> Result<Self, ParseIntError> {
        u32::from_str_radix(digits, 16).map(Self)
    }
}
