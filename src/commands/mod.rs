//! A file per command, and what they share.

pub mod add;
pub mod cluster;
pub mod dupes;
pub mod export;
pub mod extract;
pub mod forget;
pub mod import;
pub mod manual;
pub mod match_logs;
pub mod note;
mod online;
mod own_command;
pub mod rebuild;
pub mod reduce;
pub mod replay;
pub mod report;
pub mod same;
pub mod search;
pub mod serve;
pub mod show;
pub mod stats;
pub mod sync;
pub mod try_command;

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};
use kb_index::{Issue, KnowledgeBase, StarterSet, Tally, Writer};

use crate::output::{prose, terminal};

/// The exit code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Found = 0,
    NotFound = 1,
    Error = 2,
}

/// The global options.
pub struct Context {
    pub db: Option<PathBuf>,
    pub json: bool,
}

impl Exit {
    fn of(is_found: bool, has_failed: bool) -> Self {
        match (has_failed, is_found) {
            (true, _) => Self::Error,
            (_, true) => Self::Found,
            _ => Self::NotFound,
        }
    }
}

impl Context {
    fn folder(&self) -> Result<PathBuf> {
        self.db
            .clone()
            .or_else(crate::default_folder)
            .context("there is no home folder to keep the store in; give one with --db")
    }

    fn knowledge(&self) -> Result<KnowledgeBase> {
        self.open(if self.uses_starter() { StarterSet::Used } else { StarterSet::LeftOut })
    }

    fn open(&self, starter: StarterSet) -> Result<KnowledgeBase> {
        Ok(KnowledgeBase::open(&self.folder()?, starter, &|| {
            terminal::note("the search index is being rebuilt from the store")
        })?)
    }

    fn uses_starter(&self) -> bool {
        std::env::var_os("KB_STARTER").is_none_or(|value| value != "off")
    }

    fn has_store(&self) -> Result<bool> {
        Ok(KnowledgeBase::exists(&self.folder()?)?)
    }

    fn writer(&self, purpose: &str) -> Result<Writer> {
        Ok(Writer::open(&self.folder()?, purpose, &announce_wait)?)
    }

    /// An issue of the user's own store, which the starter set's are not.
    fn stored_issue(&self, reference: &str) -> Result<Issue> {
        match self.open(StarterSet::LeftOut)?.find_only(reference)? {
            Some(issue) => Ok(issue),
            _ => bail!("{reference} is not in the store\n  import it first; `kb search` finds an issue's id"),
        }
    }
}

/// Publishes what `writer` has saved, and says which issues ran into a limit.
fn finish(writer: Writer) -> Result<Tally> {
    writer.past_crash_limit().iter().for_each(|id| terminal::warning(&prose::crash_limit(id)));
    Ok(writer.finish()?)
}

fn announce_wait(holder: &str) {
    terminal::note(&format!("waiting for {holder}, which holds the store"));
}

/// Follows the results with what should be known about the data behind them.
fn close_with_caveats(knowledge: &KnowledgeBase, out: &mut dyn Write) -> Result<()> {
    out.flush()?;
    crate::caveats::of(knowledge)?.iter().for_each(|caveat| terminal::note(&caveat.to_string()));
    Ok(())
}
