//! What an import tells its caller while it runs.

use std::time::Duration;

/// Something that happened during an import.
#[derive(Debug)]
pub enum Event<'a> {
    /// A stretch of work begins; progress is counted within it.
    Stage(&'a str),
    /// Issues or mails handled, of how many.
    Counted {
        /// So far.
        done: u64,
        /// In all, as far as is known.
        total: u64,
    },
    /// Bytes of files read, of how many.
    Read {
        /// So far.
        done: u64,
        /// In all, as far as is known.
        total: u64,
    },
    /// The import pauses.
    Waiting {
        /// Why.
        reason: &'a str,
        /// For how long.
        duration: Duration,
    },
    /// Something was left out, and the import still counts as a success.
    Warning(&'a str),
    /// A file or a record could not be read. The rest go on.
    Failed {
        /// The file, with a line where one is known, or the issue.
        place: &'a str,
        /// What is wrong with it.
        reason: &'a str,
    },
}

/// Receives [`Event`]s, from any thread.
pub type Observer<'a> = &'a (dyn Fn(Event<'_>) + Sync);
