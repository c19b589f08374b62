//! Finds the issues nearest to a crash, and has the matcher judge them.

mod answer;
mod candidates;
mod dupes;
mod pattern;

pub use answer::{Answer, Match};
pub(crate) use candidates::Candidates;
pub use dupes::{DupeFilter, Pair};
pub use pattern::Pattern;
