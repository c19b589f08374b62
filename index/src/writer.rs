//! Changes a knowledge base: the store first, then the index that follows it.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use kb_crash::Crash;
use rustc_hash::FxHashMap;

use crate::derived::{Indexer, Snapshot};
use crate::error::{Error, Result};
use crate::records::{AddedLog, Dismissal};
use crate::store::{Lock, Outcome, Store};
use crate::{Export, Gap, IssueId, Note, Report, Run, ShortLink, Source, Unfinished};

/// A store up to this size is checked page by page before each write, in a few milliseconds.
const LARGEST_CHECKED_STORE: u64 = 32 << 20;

/// The only writer of a store, for as long as it lives.
pub struct Writer {
    store: Store,
    indexer: Indexer,
    folder: PathBuf,
    outcomes: FxHashMap<u64, Outcome>,
    lock: Lock,
}

/// How many issues an import touched, and how.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// Issues that the store did not have.
    pub new: u64,
    /// Issues that now say something else.
    pub updated: u64,
    /// Issues that say what they said before.
    pub unchanged: u64,
    /// Of all those, the ones that show a crash.
    pub with_crash: u64,
}

impl Writer {
    /// Opens or creates the store. While another writer has it, tells `on_wait` who, and waits.
    /// `purpose` is what this writer is called in turn.
    pub fn open(folder: &Path, purpose: &str, on_wait: &dyn Fn(&str)) -> Result<Self> {
        Self::start(folder, purpose, on_wait, false)
    }

    /// Checks the whole store, and derives its index anew. Returns the number of issues.
    pub fn rebuild(folder: &Path, on_wait: &dyn Fn(&str)) -> Result<u64> {
        Self::start(folder, "kb rebuild", on_wait, true)?.finish()?;
        Ok(Snapshot::open(folder)?.issues())
    }

    fn start(folder: &Path, purpose: &str, on_wait: &dyn Fn(&str), rebuilds: bool) -> Result<Self> {
        if let Some(store) =
            Store::open_as_it_is(folder)?.filter(|store| rebuilds || store.bytes() <= LARGEST_CHECKED_STORE)
        {
            store.check()?;
        }
        std::fs::create_dir_all(folder).map_err(|error| Error::writing(folder, &error))?;
        let lock = Lock::acquire(folder, purpose, on_wait)?;
        let store = Store::open_or_create(folder, &lock)?;
        let indexer =
            if rebuilds { Indexer::rebuild(folder, &store, &lock)? } else { Indexer::open(folder, &store, &lock)? };
        Ok(Self { store, indexer, folder: folder.to_owned(), outcomes: FxHashMap::default(), lock })
    }

    /// Stores a page of reports and its source's cursor in one transaction.
    pub fn save(&mut self, reports: Vec<Report>, source: Option<&Source>) -> Result<()> {
        for (id, outcome) in self.store.save(reports, source)? {
            self.outcomes.entry(id.key()).and_modify(|earlier| *earlier = outcome.max(*earlier)).or_insert(outcome);
        }
        self.indexer.catch_up(&self.store)
    }

    /// Joins an export to the store. Of a damaged one, only the issues that the store lacks are
    /// taken, and no cursor: without all the issues before it, a sync would skip them for good.
    pub fn load(&mut self, export: Export) -> Result<()> {
        let is_whole = export.damage().is_none();
        let unreadable = |error: std::io::Error| Error::Store { path: std::env::temp_dir(), reason: error.to_string() };
        for batch in export.into_batches().map_err(unreadable)? {
            let mut batch = batch.map_err(unreadable)?;
            if !is_whole {
                batch.reports = self.without_earlier_issues(batch.reports, |report| &report.id)?;
                batch.notes = self.without_earlier_issues(batch.notes, |note| &note.issue)?;
                batch.facts = self.without_earlier_issues(batch.facts, |fact| &fact.issue)?;
                batch.sources.clear();
            }
            self.save(batch.reports, None)?;
            self.store.add_notes(&batch.notes)?;
            self.store.add_facts(&batch.facts)?;
            self.indexer.catch_up(&self.store)?;
            batch.sources.into_iter().try_for_each(|source| self.restore_source(source))?;
        }
        Ok(())
    }

    /// Stores a run of an issue's reproducer, in place of an earlier one with the same build.
    pub fn add_run(&mut self, issue: &IssueId, run: &Run) -> Result<()> {
        self.store.add_facts(&[run.to_fact(issue.clone())])?;
        self.indexer.catch_up(&self.store)
    }

    /// Stores what one of an issue's links holds.
    pub fn add_short_link(&mut self, issue: &IssueId, link: &ShortLink) -> Result<()> {
        self.store.add_facts(&[link.to_fact(issue.clone())])
    }

    /// The issues that an importer must ask for again, although its cursor has passed them.
    pub fn gaps(&self) -> Result<Vec<Gap>> {
        self.store.facts_as(Gap::KIND)
    }

    /// Says that `gap`'s issue has been asked for.
    pub fn close_gap(&mut self, gap: &Gap) -> Result<()> {
        self.store.remove_facts(&[gap.to_fact(Timestamp::now())])
    }

    /// The issues whose comments are still to be fetched.
    pub fn unfinished(&self) -> Result<Vec<Unfinished>> {
        self.store.facts_as(Unfinished::KIND)
    }

    /// Says that these issues lack their comments.
    pub fn add_unfinished(&mut self, issues: &[Unfinished]) -> Result<()> {
        self.store.add_facts(&issues.iter().map(Unfinished::to_fact).collect::<Vec<_>>())
    }

    /// Says that they have been asked for.
    pub fn remove_unfinished(&mut self, issues: &[Unfinished]) -> Result<()> {
        self.store.remove_facts(&issues.iter().map(Unfinished::to_fact).collect::<Vec<_>>())
    }

    /// The issues indexed by this writer that show more crashes than matching uses.
    pub fn past_crash_limit(&self) -> Vec<IssueId> {
        self.indexer.past_crash_limit.iter().cloned().collect()
    }

    /// Lets readers see everything saved so far. Otherwise a large import does so now and then.
    pub fn publish(&mut self) -> Result<()> {
        self.indexer.commit()
    }

    /// Whether anything saved through this writer was news.
    pub fn has_changed(&self) -> bool {
        self.outcomes.values().any(|outcome| *outcome != Outcome::Unchanged)
    }

    /// Whether a report with this [`Report::part`] is stored.
    pub fn has_part(&self, part: &str) -> Result<bool> {
        self.store.has_part(part)
    }

    /// Where the issues came from.
    pub fn sources(&self) -> Result<Vec<Source>> {
        self.store.sources()
    }

    /// Stops syncing a source; its issues stay. Says whether there was one of that name.
    pub fn remove_source(&mut self, name: &str) -> Result<bool> {
        self.store.remove_source(name)
    }

    /// Attaches a note, unless the issue has the same one already.
    pub fn add_note(&mut self, issue: IssueId, text: String) -> Result<()> {
        self.restore_note(&Note { issue, text, created_at: Timestamp::now() })
    }

    /// Adds a note from an export.
    pub fn restore_note(&mut self, note: &Note) -> Result<()> {
        self.store.add_notes(std::slice::from_ref(note))?;
        self.indexer.catch_up(&self.store)
    }

    /// Returns how many there were.
    pub fn remove_notes(&mut self, id: &IssueId) -> Result<usize> {
        let removed = self.store.remove_notes(id)?;
        self.indexer.catch_up(&self.store).map(|()| removed)
    }

    /// Remembers that `crash`, one of those in `log`, is this issue's.
    pub fn add_log(&mut self, issue: &IssueId, log: &str, crash: &Crash) -> Result<()> {
        self.store.add_facts(&[AddedLog::around(crash, log).to_fact(issue.clone())])?;
        self.indexer.catch_up(&self.store)
    }

    /// Undoes [`Self::add_log`]. Returns how many logs there were.
    pub fn remove_logs(&mut self, id: &IssueId) -> Result<usize> {
        let removed = self.store.remove_added_logs(id)?;
        self.indexer.catch_up(&self.store).map(|()| removed)
    }

    /// Remembers that two issues are different bugs, or takes that back.
    pub fn set_dismissed(&mut self, issues: [IssueId; 2], is_dismissed: bool) -> Result<()> {
        self.store.add_facts(&[Dismissal::new(issues, is_dismissed).to_fact()])
    }

    /// Removes an issue, with its notes and runs.
    pub fn remove_issue(&mut self, id: &IssueId) -> Result<()> {
        self.store.remove_issue(id)?;
        self.indexer.catch_up(&self.store)
    }

    /// Publishes everything, and counts what was saved.
    pub fn finish(self) -> Result<Tally> {
        let snapshot = self.indexer.finish(&self.folder).or_else(|error| {
            // A merge reads parts of the index that nothing else has.
            if Snapshot::open(&self.folder).and_then(|snapshot| snapshot.check()).is_ok() {
                return Err(error);
            }
            tracing::warn!("the search index is damaged, and is being rebuilt from the store");
            Indexer::rebuild(&self.folder, &self.store, &self.lock)?.finish(&self.folder)
        })?;
        let count = |wanted| self.outcomes.values().filter(|outcome| **outcome == wanted).count() as u64;
        let mut with_crash = 0;
        snapshot.each_crash_count(|key, _| with_crash += u64::from(self.outcomes.contains_key(&key)))?;
        Ok(Tally {
            new: count(Outcome::New),
            updated: count(Outcome::Updated),
            unchanged: count(Outcome::Unchanged),
            with_crash,
        })
    }

    /// Leaves out what is about an issue that was stored before this writer opened.
    fn without_earlier_issues<T>(&self, items: Vec<T>, issue_of: fn(&T) -> &IssueId) -> Result<Vec<T>> {
        let mut kept = Vec::new();
        for item in items {
            let id = issue_of(&item);
            if self.outcomes.get(&id.key()) == Some(&Outcome::New) || !self.store.has_issue(id)? {
                kept.push(item);
            }
        }
        Ok(kept)
    }

    /// Either cursor is true of the joined store; the later one saves requests.
    fn restore_source(&mut self, source: Source) -> Result<()> {
        let own = self.sources()?.into_iter().find(|own| own.name.eq_ignore_ascii_case(&source.name));
        match own {
            _ if source.is_snapshot() => Ok(()),
            Some(own) if own.synced_at >= source.synced_at => Ok(()),
            own => self
                .save(Vec::new(), Some(&Source { token_variable: own.and_then(|own| own.token_variable), ..source })),
        }
    }
}
