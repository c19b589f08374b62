//! Finds the issues nearest to a crash, and has the matcher judge them.

mod answer;
mod candidates;
mod corpus;
mod dupes;
mod filter;
#[cfg(feature = "fit")]
pub mod fit;
mod overlaps;
mod sample;

pub use answer::{Answer, Match, Replayed};
pub(crate) use corpus::Corpus;
pub use dupes::Pair;
pub use filter::Filter;
