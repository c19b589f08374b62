//! Stores issues and matches crashes against them.
//!
//! ```
//! use kb_index::{Filter, IssueId, KnowledgeBase, Origin, Report, StarterSet, Writer};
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
//! let knowledge = KnowledgeBase::open(folder.path(), StarterSet::Used, &|| ())?;
//! let answer = knowledge.answer(&kb_crash::read(log).crashes[0], &Filter::default(), 1)?;
//! assert_eq!(answer.matches[0].issue.id.as_str(), "llvm/llvm-project#7");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! SQLite holds the truth (`store`); tantivy is derived from it (`derived`) and is rebuilt whenever it
//! is stale. [`Writer`] changes a knowledge base and [`KnowledgeBase`] answers from one.

#![warn(missing_docs)]

pub mod accuracy;
mod collection;
mod corpus;
mod coverage;
mod derived;
mod dismissals;
mod error;
mod export;
mod fetched;
mod filter;
mod find;
mod fixes;
mod indexed;
mod knowledge_base;
mod match_record;
mod memory;
mod overview;
mod records;
mod retrieval;
mod search;
mod starter;
mod store;
mod writer;

pub use coverage::Coverage;
pub use error::Error;
pub use export::{Export, LeftOut, Provenance, Scope};
pub use fetched::Fetched;
pub use filter::Filter;
pub use knowledge_base::{KnowledgeBase, StarterSet, Stats};
pub use overview::{Overview, SharedClue};
pub(crate) use records::Fact;
pub use records::{
    Build, FixCommit, Gap, GapCause, History, Issue, IssueId, Note, Origin, Pane, Place, Report, Resolution, Run,
    ShortLink, Sighting, Source, SourceKind, State, Status, Summary, Unfinished,
};
pub use retrieval::{Answer, DupeFilter, Match, Pair, Pattern};
pub use search::{Hit, Page, Remark, Snippet};
pub use starter::{public_words, starter_index};
pub use writer::{Tally, Writer};
