//! Weighs the evidence that two compiler crashes are one bug.
//!
//! ```
//! let crash = |function: &str| {
//!     let log = format!(
//!         "PLEASE submit a bug report to https://github.com/llvm/llvm-project/issues/\n\
//!          Stack dump:\n\
//!          #0 0x000055d0c1201230 llvm::{function}() (/usr/bin/opt+0x1230)\n"
//!     );
//!     kb_crash::read(&log).crashes.remove(0)
//! };
//! let (first, again, other) = (crash("SROA::split"), crash("SROA::split"), crash("GVN::propagate"));
//! assert!(kb_matcher::compare(&first, &again).sameness.is_same());
//! assert_eq!(kb_matcher::cluster(&[&first, &other, &again])[0].members, [0, 2]);
//! ```
//!
//! This crate is pure. It has no store and no sentences, and names no compiler: their habits are in `kb-crash`'s table.
//! To match against many issues, make a [`Query`] with their [`Counts`], look up its terms, and
//! [`judge`] the [`Candidate`]s that they lead to.

#![warn(missing_docs)]

mod candidate;
mod clue;
mod cluster;
mod evidence;
mod features;
pub mod fit;
mod fix;
mod judgement;
mod outlook;
mod pattern;
mod profile;
mod query;
mod rank;
mod rarity;
mod runs;
mod same;
mod stacks;
#[cfg(test)]
mod testing;
mod verdict;
mod weights;
mod words;

pub use candidate::{Candidate, Progress, Standing, Subject};
pub use clue::Clue;
pub use cluster::{Group, cluster};
pub use evidence::{Comparison, Evidence, Finding, MessageKind, Spread, compare};
pub use fix::{Backport, Closing, Landing, Release};
pub use judgement::{Judgement, Placed, judge, pattern, twin};
pub use outlook::FixOutlook;
pub use pattern::{Hole, Pattern};
pub use profile::{Profile, Voucher};
pub use query::{Overlap, Query, Term, Wanted};
pub use rarity::Counts;
pub use runs::{Outcome, RunSummary};
pub use same::{Sameness, first_occurrences};
pub use stacks::side_by_side;
pub use verdict::{Doubt, Verdict};
pub use words::{fold_word, word_ranges, words};
