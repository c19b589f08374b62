//! Tells you, offline, whether an LLVM compiler crash is a known bug.
//!
//! A fuzzer or a bot reads a log and asks a store like this:
//!
//! ```
//! # let (log, folder) = (concat!(env!("CARGO_MANIFEST_DIR"), "/data/examples/crash.log"), tempfile::tempdir()?);
//! # let folder = folder.path();
//! let knowledge = kb::KnowledgeBase::open(folder, &|| ())?; // or `kb::default_folder()`
//! for crash in kb::read_log(std::fs::File::open(log)?)?.crashes {
//!     let answer = knowledge.answer(&crash, &kb::Filter::default(), 1)?;
//!     if let (kb::Verdict::Known, [found]) = (answer.verdict, &answer.matches[..]) {
//!         let reasons: Vec<String> = found.evidence.findings.iter().map(kb::sentence).collect();
//!         println!("{} is {}: {}", crash.headline(), found.issue.id, reasons.join("; "));
//!     }
//! #   assert_eq!(answer.verdict, kb::Verdict::Known);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! This example keeps working from release to release. Anything that it does not show may change.

#![warn(missing_docs)]

mod arguments;
mod baseline;
mod case_folder;
mod caveats;
mod commands;
mod dates;
mod draft;
mod groups;
mod inbox;
mod logs;
mod lookup;
mod online;
mod output;
mod web;

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use etcetera::BaseStrategy;
pub use kb_crash::{Crash, Reading};
pub use kb_index::{Answer, Error, Filter, IssueId, Match, Summary};
pub use kb_matcher::{Evidence, Finding, Verdict};
pub use output::findings::sentence;

use output::{diagnostics, terminal};

/// The issues that crashes are matched against: a store as it was when opened, and the built-in starter set. It is safe to
/// share between threads.
pub struct KnowledgeBase(kb_index::KnowledgeBase);

impl KnowledgeBase {
    /// Opens the store in `folder`, which may be missing. A stale index is brought up to date first; `on_rebuild` is told if
    /// that will take long.
    pub fn open(folder: &Path, on_rebuild: &dyn Fn()) -> Result<Self, Error> {
        kb_index::KnowledgeBase::open(folder, kb_index::StarterSet::Used, on_rebuild).map(Self)
    }

    /// The verdict on `crash`, and up to `limit` matches. The verdict does not depend on `limit`.
    pub fn answer(&self, crash: &Crash, filter: &Filter, limit: usize) -> Result<Answer, Error> {
        self.0.answer(crash, filter, limit)
    }
}

/// Reads every crash in a log of any size, which may be compressed, an archive, or UTF-16.
pub fn read_log(input: impl Read + Send) -> io::Result<Reading> {
    let log = logs::Log::read(kb_crash::Scanner::default(), String::new(), input, logs::MAX_EXPANSION_BYTES);
    log.error.map_or(Ok(log.reading), Err)
}

/// The store that the `kb` command uses without `--db` and `KB_DB`. `None` if there is no home folder.
pub fn default_folder() -> Option<PathBuf> {
    etcetera::base_strategy::choose_native_strategy().ok().map(|folders| folders.data_dir().join("kb"))
}

/// The whole `kb` command, for its `main`. It takes over the process's panic hook and its `tracing`.
#[doc(hidden)]
pub fn command_line() -> ExitCode {
    let arguments: arguments::Arguments = commands::search::parse_with_hyphens(std::env::args_os().collect());
    diagnostics::start(arguments.verbose);
    let error = match std::panic::catch_unwind(|| arguments.run()) {
        Ok(Ok(status)) => return ExitCode::from(status as u8),
        Ok(Err(error)) => format!("{error:#}"),
        Err(_) => format!("kb has a bug: it {}", diagnostics::last_panic()),
    };
    terminal::error(&error);
    ExitCode::from(commands::Exit::Error as u8)
}
