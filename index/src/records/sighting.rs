//! A bug looks different in an assertions build, in a release build and in each release, so an issue
//! keeps every sighting of it.

use kb_crash::Crash;
use serde::{Deserialize, Serialize};

/// Where one of an issue's crashes was seen, and with which compiler.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sighting {
    /// Where its log is.
    pub place: Place,
    /// Its place among [`Issue::sightings`](super::Issue::sightings).
    pub(crate) number: usize,
    /// The program that crashed, as in [`Crash::tool`].
    pub tool: Option<String>,
    /// As in [`Crash::version`].
    pub version: Option<String>,
    /// The export that brought it, unless it is the tracker's or the user's own.
    pub loaded_from: Option<String>,
}

/// Where a crash's log came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Place {
    /// The title, which quotes a message that its text does not.
    Title,
    /// The opening text.
    Body,
    /// A comment, counted from 1.
    Comment(usize),
    /// The log of a crash that somebody recorded as an issue of its own.
    UsersLog,
    /// A run of the reproducer by `kb replay`.
    Replay,
    /// A run of the reproducer that is built into kb.
    Starter,
    /// A log that somebody said is this issue's.
    AddedLog,
}

impl Sighting {
    pub(super) fn of(crash: Crash, place: Place, loaded_from: Option<&str>) -> (Crash, Self) {
        let (tool, version, loaded_from) = (crash.tool.clone(), crash.version.clone(), loaded_from.map(str::to_owned));
        (crash, Self { place, number: 0, tool, version, loaded_from })
    }
}
