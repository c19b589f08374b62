//! Undoes what happened to a log on its way here: colour, escapes, line prefixes and wrapping.

pub(crate) mod apple_json;
pub(crate) mod clean;
pub(crate) mod prefix;
pub(crate) mod rejoin;
