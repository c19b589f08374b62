//! Brings issues into a knowledge base from GitHub, a pipermail archive or saved files, the code behind their
//! Compiler Explorer links, and their fixes from a clone. It starts no compiler.
//!
//! Each importer turns its source into [`kb_index::Report`]s and hands them to a
//! [`kb_index::Writer`] a page at a time. Wire formats never leave this crate, and it never
//! prints: it tells an [`Observer`].
//!
//! ```
//! let json = br#"[{"url": "https://github.com/llvm/llvm-project/issues/7", "title": "SROA crashes"}]"#;
//! let reports = kb_importers::read_reports(json)?;
//! assert_eq!(reports[0].id.as_str(), "llvm/llvm-project#7");
//! # Ok::<(), std::io::Error>(())
//! ```

#![warn(missing_docs)]

mod error;
mod explorer;
mod files;
mod git;
mod github;
mod http;
mod issue_json;
mod lines;
mod mail;
mod online;
mod progress;
mod sources;
mod sync;

pub use error::Error;
pub use explorer::{DEFAULT_EXPLORER, fetch_short_links, unfetched_links};
pub use files::{FileOptions, import_files, read_reports};
pub use git::{Git, GitTally};
pub use github::{Github, Tracker};
pub use http::Network;
pub use mail::{DEFAULT_ARCHIVE, import_mail};
pub use online::{Hits, IssueSearch, Preference};
pub use progress::{Event, Observer};
pub use sync::sync;
