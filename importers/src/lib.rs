//! Brings issues into a knowledge base from GitHub, a pipermail archive, or saved files, and
//! [`replay`]s their reproducers.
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
mod files;
mod github;
mod http;
mod issue_json;
mod mail;
mod online;
mod progress;
pub mod replay;
mod sources;
mod sync;
mod text;
mod unpack;

pub use error::Error;
pub use files::{FileOptions, import_files, read_reports};
pub use github::{Github, Tracker};
pub use http::Network;
pub use mail::{DEFAULT_ARCHIVE, import_mail};
pub use online::{Hits, IssueSearch, Preference};
pub use progress::{Event, Observer};
pub use sync::sync;
pub use text::{is_binary, open_text};
pub use unpack::{Found, each_text, files_below};
