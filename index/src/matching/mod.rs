//! Finds the issues nearest to a crash, and decides whether one of them is its bug.
//!
//! `retrieve` proposes candidates, `features` measures each against the crash, `weights` turns
//! the measures into a rank, and `verdict` decides apart from the ranking. `same` and `cluster`
//! compare logs with each other and need no store.

mod answer;
mod cluster;
mod dupes;
mod evidence;
mod features;
#[cfg(feature = "fit")]
pub mod fit;
mod rank;
mod rarity;
mod release;
mod retrieve;
mod same;
mod stacks;
mod verdict;
mod weights;

pub use answer::{Answer, Filter, Match};
pub use cluster::{Group, cluster};
pub use dupes::Pair;
pub use evidence::Evidence;
pub use release::FixOutlook;
pub use same::{Comparison, compare};
pub use stacks::side_by_side;
pub use verdict::Verdict;
