//! Stores issues and matches crashes against them.
//!
//! ```
//! use kb_index::{Filter, IssueId, KnowledgeBase, Origin, Report, Writer};
//!
//! let log = "LLVM ERROR: Cannot select: intrinsic %llvm.example.widen\n";
//! let mut report = Report::new(IssueId::tracker("llvm/llvm-project", 7).unwrap(), Origin::Json);
//! report.body = Some(log.to_owned());
//!
//! let folder = tempfile::tempdir()?;
//! let mut writer = Writer::open(folder.path(), "an example", &|_| ())?;
//! writer.save(vec![report], None)?;
//! writer.finish()?;
//!
//! let knowledge = KnowledgeBase::open(folder.path(), &|| ())?;
//! let answer = knowledge.answer(&kb_crash::read(log).crashes[0], &Filter::default(), 1)?;
//! assert_eq!(answer.matches[0].issue.id.as_str(), "llvm/llvm-project#7");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! SQLite holds the truth (`store`); tantivy is derived from it (`derived`) and is rebuilt whenever it
//! is stale. [`Writer`] changes a knowledge base and [`KnowledgeBase`] answers from one.

#![warn(missing_docs)]

mod clue_table;
mod coverage;
mod derived;
mod error;
mod evidence;
mod export;
mod find;
mod knowledge_base;
mod overview;
mod records;
mod retrieval;
mod search;
mod starter;
mod store;
mod writer;

pub use coverage::Coverage;
pub use error::Error;
pub use evidence::{Comparison, Evidence, compare};
pub use export::{Export, LeftOut, Provenance, Scope};
pub use kb_matcher::{FixOutlook, Group, Verdict, cluster, side_by_side};
pub use knowledge_base::{KnowledgeBase, Stats};
pub use overview::Overview;
pub use records::{
    Compiler, Conclusion, Fact, Gap, GapCause, Issue, IssueId, Note, Origin, Outcome, Pane, Place, Report, Resolution,
    Run, ShortLink, Sighting, Source, SourceKind, State, Status, Summary, Unfinished,
};
#[cfg(feature = "fit")]
pub use retrieval::fit;
pub use retrieval::{Answer, Filter, Match, Pair, Replayed};
pub use search::{Hit, Page, Snippet};
pub use starter::public_words;
pub use writer::{Tally, Writer};
