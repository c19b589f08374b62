//! What an import tells its caller while it runs.

use std::time::Duration;

#[derive(Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A stretch of work begins; progress is counted within it.
    Stage(&'a str),
    /// Issues or mails handled, of how many.
    Counted {
        done: u64,
        total: u64,
    },
    /// Bytes of files read, of how many.
    Read {
        done: u64,
        total: u64,
    },
    Waiting {
        reason: &'a str,
        duration: Duration,
    },
    /// Something was left out, and the import still counts as a success.
    Warning(&'a str),
    /// A file or a record could not be read. The rest go on.
    Failed {
        place: &'a str,
        reason: &'a str,
    },
}

/// Receives [`Event`]s, from any thread.
pub type Observer<'a> = &'a (dyn Fn(Event<'_>) + Sync);
