//! How far the import of a tracker has got. The serde names are part of the store's and the export's format.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::queries::Order;
use super::tracker::Tracker;
use crate::sources;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Cursor {
    pub(super) tracker: Tracker,
    /// Everything updated before this is stored, is unfinished, or is in `skipped`.
    pub(super) complete_until: Option<Timestamp>,
    pub(super) run: Option<Pass>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) skipped: Vec<Skipped>,
}

/// An unfinished listing.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Pass {
    pub(super) started_at: Timestamp,
    /// Format 1 does not say, and always listed oldest first. `after` holds only in the order that it came from.
    #[serde(default)]
    pub(super) order: Order,
    pub(super) after: Option<String>,
    pub(super) done: u64,
    pub(super) latest_update: Option<Timestamp>,
}

/// An issue to try again.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Skipped {
    Number(u64),
    /// GitHub would not even name it. These are the variables of the page that it comes first in.
    FirstIn(Value),
    /// The same, of a page that is newest first.
    NewestIn(Value),
}

impl sources::Cursor for Cursor {
    const KIND: &str = "github";
}

impl Cursor {
    /// A first import lists the newest first, and leaves the comments for later.
    pub(super) fn order(&self) -> Order {
        match (&self.run, self.complete_until) {
            (Some(run), _) => run.order,
            (None, None) => Order::NewestFirst,
            (None, Some(_)) => Order::OldestFirst,
        }
    }
}

impl Skipped {
    pub(super) fn first_in(order: Order, variables: &Value) -> Self {
        match order {
            Order::OldestFirst => Self::FirstIn(variables.clone()),
            Order::NewestFirst => Self::NewestIn(variables.clone()),
        }
    }

    /// The page that it comes first in, unless its number is known.
    pub(super) fn page(&self) -> Option<(Order, &Value)> {
        match self {
            Self::Number(_) => None,
            Self::FirstIn(variables) => Some((Order::OldestFirst, variables)),
            Self::NewestIn(variables) => Some((Order::NewestFirst, variables)),
        }
    }
}
