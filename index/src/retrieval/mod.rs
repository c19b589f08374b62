//! Finds the issues nearest to a crash, and has the matcher judge them.

mod answer;
mod candidates;
mod dupes;
mod filter;
#[cfg(feature = "fit")]
pub mod fit;

pub use answer::{Answer, Match, Replayed};
pub use dupes::Pair;
pub use filter::Filter;
