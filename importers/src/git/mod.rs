//! Reads from a local clone which commit fixes which issue, and which releases have it.
//!
//! A new tag or a revert changes what is true of old commits, so the history is read whole, or not at all if no branch or
//! tag has moved.

mod changes;
mod clone;
mod graph;
mod message;

use std::collections::BTreeMap;
use std::path::Path;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use kb_index::{IssueId, Source, SourceKind, Writer};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Error, Result};
use crate::progress::{Event, Observer};
use crate::sources::{self, Cursor as _};
use changes::{Changes, Entry};
use clone::GitClone;
use graph::{Commit, Graph};
use message::Message;

const COMMITS_BETWEEN_EVENTS: u64 = 4096;

/// A clone that has been found fit to read.
pub struct Git {
    clone: GitClone,
    repository: String,
}

/// What a clone was found to hold.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct GitTally {
    /// On the main branch and in the releases.
    pub commits: u64,
    /// Tags of releases.
    pub releases: u64,
    /// Issues that a commit says it fixes.
    pub fixes: u64,
}

#[derive(Serialize, Deserialize)]
struct Cursor {
    /// A digest of the main branch and the tags.
    refs: String,
    tally: GitTally,
}

impl sources::Cursor for Cursor {
    const KIND: &str = "git";
}

impl Git {
    /// `repository` is the one whose issues `#7` means in a message.
    pub fn open(folder: &Path, repository: &str) -> Result<Self> {
        let id = IssueId::tracker(repository, 1)
            .ok_or_else(|| Error::Argument(format!("{repository:?} is not a repository\n  write it as OWNER/REPO")))?;
        Ok(Self { clone: GitClone::open(folder)?, repository: id.repository().to_owned() })
    }

    /// Stores its fixes, and remembers it for a sync.
    pub fn import(&self, writer: &mut Writer, observer: Observer<'_>) -> Result<GitTally> {
        let Self { clone, repository } = self;
        if clone.is_shallow {
            observer(Event::Warning(
                "the clone is shallow, so older fixes are missing, and a fix may have been released earlier than it shows\n  run `git fetch --unshallow --tags` there",
            ));
        }
        let kind = SourceKind::Git { repository: repository.clone(), folder: clone.folder.display().to_string() };
        let stored = sources::named(writer, format!("git {repository}"), kind.clone())?;
        let mut source = Source { kind, synced_at: Some(Timestamp::now()), ..stored };
        let refs =
            format!("{:016x}", xxh3_64(format!("{} {:?} {}", clone.main, clone.tags, clone.is_shallow).as_bytes()));
        if let Some(unchanged) = Cursor::of(&source).filter(|cursor| cursor.refs == refs) {
            writer.save(Vec::new(), Some(&source))?;
            return Ok(unchanged.tally);
        }
        observer(Event::Stage("commits"));
        let graph = Graph::read(clone)?;
        let history = Changes::new(clone, &graph, &self.entries(&graph, observer)?).history(repository);
        let tally = GitTally {
            commits: graph.len() as u64,
            releases: clone.tags.len() as u64,
            fixes: history.fixes.len() as u64,
        };
        Cursor { refs, tally }.store_in(&mut source);
        writer.save_history(repository, &history, &source)?;
        Ok(tally)
    }

    fn entries(&self, graph: &Graph, observer: Observer<'_>) -> Result<BTreeMap<Commit, Entry>> {
        let (mut entries, mut done) = (BTreeMap::new(), 0);
        self.clone.list_commits(&["--encoding=UTF-8", "--format=%ct%n%B%x00"], 0, |record| {
            entries.extend(self.entry(record, graph));
            done += 1;
            if done % COMMITS_BETWEEN_EVENTS == 0 {
                observer(Event::Counted { done, total: graph.len() as u64 });
            }
        })?;
        Ok(entries)
    }

    /// `None` for a commit that names nothing, as most do.
    fn entry(&self, record: &str, graph: &Graph) -> Option<(Commit, Entry)> {
        let mut lines = record.trim_start().strip_prefix("commit ")?.splitn(3, '\n');
        let (hash, time) = (lines.next()?, Timestamp::from_second(lines.next()?.parse().ok()?).ok()?);
        let day = TimeZone::UTC.to_datetime(time).date();
        let message = Message::read(lines.next()?, &self.repository, day);
        let names_nothing = message.fixes.is_empty()
            && message.pull_request.is_none()
            && message.targets.is_empty()
            && message.picked_from.is_empty();
        if names_nothing { None } else { Some((graph.find(hash)?, Entry { hash: hash.to_owned(), day, message })) }
    }
}
