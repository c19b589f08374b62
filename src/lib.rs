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
//! The crates below have the rest: `kb-crash` reads, `kb-matcher` compares, `kb-index` stores and
//! searches, and `kb-importers` fills a store.

#![warn(missing_docs)]

mod arguments;
mod baseline;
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
use std::path::PathBuf;
use std::process::ExitCode;

use etcetera::BaseStrategy;
pub use kb_crash::{Crash, Reading};
pub use kb_index::{Answer, Error, Filter, IssueId, KnowledgeBase, Match, Verdict};
pub use kb_matcher::Finding;
pub use output::findings::sentence;

use output::{diagnostics, terminal};

/// Reads every crash in a log of any size, which may be compressed, an archive, or UTF-16.
pub fn read_log(input: impl Read + Send) -> io::Result<Reading> {
    let log = logs::Log::read(String::new(), input, logs::LARGEST_EXPANSION);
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
    let error = match std::panic::catch_unwind(|| commands::run(arguments)) {
        Ok(Ok(status)) => return ExitCode::from(status as u8),
        Ok(Err(error)) => format!("{error:#}"),
        Err(_) => format!("kb has a bug: it {}", diagnostics::last_panic()),
    };
    terminal::error(&error);
    ExitCode::from(commands::Status::Error as u8)
}
