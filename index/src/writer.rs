//! Changes a knowledge base: the store first, then the index that follows it.

use std::path::{Path, PathBuf};

use crate::collection::Collection;
use jiff::Timestamp;
use kb_crash::Crash;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::derived::{IndexView, Indexer};
use crate::error::{Error, Result};
use crate::records::{AddedLog, Dismissal, ItemKey};
use crate::store::{Lock, Saved, Store};
use crate::{Fact, Gap, IssueId, Note, Report, Run, ShortLink, Source, Unfinished};

/// A store up to this size is checked page by page before each write, in a few milliseconds.
const MAX_CHECKED_STORE_BYTES: u64 = 32 << 20;

/// The only writer of a store, for as long as it lives.
pub struct Writer {
    pub(crate) store: Store,
    indexer: Indexer,
    folder: PathBuf,
    outcomes: FxHashMap<u64, Saved>,
    lock: Lock,
    mode: Mode,
    forgotten: FxHashSet<ItemKey>,
    withdrawn: u64,
    /// Something was removed whose text must not stay in any file.
    must_erase: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// The user names what comes in, so an issue that was forgotten comes back.
    Edit,
    Sync,
    Rebuild,
}

/// How many issues an import touched, and how.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Issues that the store did not have.
    pub new: u64,
    /// Issues that now say something else.
    pub updated: u64,
    /// Issues that say what they said before.
    pub unchanged: u64,
    /// Of all those, the ones that show a crash.
    pub with_crash: u64,
    /// Reports, notes, logs and other facts that a loaded export no longer has.
    pub withdrawn: u64,
}

impl Writer {
    /// Opens or creates the store. While another writer has it, tells `on_wait` who, and waits.
    /// `purpose` is what this writer is called in turn.
    pub fn open(folder: &Path, purpose: &str, on_wait: &dyn Fn(&str)) -> Result<Self> {
        Self::start(folder, purpose, on_wait, Mode::Edit)
    }

    /// Like [`Self::open`], but what the user has forgotten is never saved, and a damaged index of any size is found and rebuilt.
    pub fn open_for_sync(folder: &Path, on_wait: &dyn Fn(&str)) -> Result<Self> {
        Self::start(folder, "kb sync", on_wait, Mode::Sync)
    }

    /// Checks the whole store, and derives its index anew. Returns the number of issues.
    pub fn rebuild(folder: &Path, on_wait: &dyn Fn(&str)) -> Result<u64> {
        Self::start(folder, "kb rebuild", on_wait, Mode::Rebuild)?.finish()?;
        Ok(IndexView::open(folder)?.issues().into())
    }

    fn start(folder: &Path, purpose: &str, on_wait: &dyn Fn(&str), mode: Mode) -> Result<Self> {
        let rebuilds = mode == Mode::Rebuild;
        if let Some(store) =
            Store::open_as_it_is(folder)?.filter(|store| rebuilds || store.bytes() <= MAX_CHECKED_STORE_BYTES)
        {
            store.check()?;
        }
        std::fs::create_dir_all(folder).map_err(|error| Error::writing(folder, &error))?;
        let lock = Lock::acquire(folder, purpose, on_wait)?;
        let store = Store::open_or_create(folder, &lock)?;
        let is_damaged = mode == Mode::Sync && IndexView::open(folder).is_ok_and(|view| view.check().is_err());
        if is_damaged {
            tracing::warn!("the search index is damaged, and is being rebuilt from the store");
        }
        let indexer = if rebuilds || is_damaged {
            Indexer::rebuild(folder, &store, &lock)?
        } else {
            Indexer::open(folder, &store, &lock)?
        };
        let (outcomes, forgotten) = (FxHashMap::default(), store.forgotten()?);
        Ok(Self {
            store,
            indexer,
            folder: folder.to_owned(),
            outcomes,
            lock,
            mode,
            forgotten,
            withdrawn: 0,
            must_erase: rebuilds,
        })
    }

    /// Stores a page of reports and its source's cursor in one transaction.
    pub fn save(&mut self, mut reports: Vec<Report>, source: Option<&Source>) -> Result<()> {
        if self.mode == Mode::Sync {
            reports.retain(|report| !self.is_forgotten(ItemKey::issue(&report.id)));
        } else if !self.forgotten.is_empty() {
            let keys = reports.iter().map(|report| ItemKey::issue(&report.id));
            let returning: Vec<ItemKey> = keys.filter(|key| self.forgotten.remove(key)).collect();
            self.store.unforget(&returning)?;
        }
        for (id, outcome) in self.store.save(reports, source)? {
            self.outcomes.entry(id.key()).and_modify(|earlier| *earlier = outcome.max(*earlier)).or_insert(outcome);
        }
        self.indexer.catch_up(&self.store)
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
        self.withdrawn > 0 || self.outcomes.values().any(|outcome| *outcome != Saved::Unchanged)
    }

    /// Whether a report with this [`Report::part`] is stored.
    pub fn has_part(&self, part: &str) -> Result<bool> {
        self.store.has_part(part)
    }

    /// Where the issues came from.
    pub fn sources(&self) -> Result<Vec<Source>> {
        self.store.sources()
    }

    /// Drops a source that another has made needless.
    pub fn retire_source(&mut self, source: &Source) -> Result<()> {
        self.store.remove_source(&source.name).map(drop)
    }

    /// Stops syncing a source; its issues stay. Says whether there was one of that name.
    pub fn forget_source(&mut self, name: &str) -> Result<bool> {
        self.store.forget_source(name)
    }

    /// Attaches a note, unless the issue has the same one already.
    pub fn add_note(&mut self, issue: IssueId, text: String) -> Result<()> {
        self.add_notes_and_facts(&[Note { issue, text, created_at: Timestamp::now(), loaded_from: None }], &[])
    }

    /// Removes an issue's notes, whoever wrote them. Returns how many there were.
    pub fn forget_notes(&mut self, id: &IssueId) -> Result<usize> {
        let removed = self.store.forget_notes(id)?;
        self.after_removal().map(|()| removed)
    }

    /// Remembers that `crash`, one of those in `log`, is this issue's.
    pub fn add_log(&mut self, issue: &IssueId, log: &str, crash: &Crash) -> Result<()> {
        self.store.add_facts(&[AddedLog::of(crash, log).to_fact(issue.clone())])?;
        self.indexer.catch_up(&self.store)
    }

    /// Undoes [`Self::add_log`]. Returns how many logs there were.
    pub fn forget_logs(&mut self, id: &IssueId) -> Result<usize> {
        let removed = self.store.forget_added_logs(id)?;
        self.after_removal().map(|()| removed)
    }

    /// Remembers that two issues are different bugs, or takes that back.
    pub fn set_dismissed(&mut self, issues: [IssueId; 2], is_dismissed: bool) -> Result<()> {
        self.store.add_facts(&[Dismissal::new(issues, is_dismissed).to_fact()])
    }

    /// Removes an issue, with its notes and runs.
    pub fn forget_issue(&mut self, id: &IssueId) -> Result<()> {
        self.store.forget_issue(id)?;
        self.after_removal()
    }

    /// Publishes everything, and counts what was saved.
    pub fn finish(self) -> Result<Tally> {
        let mut indexer = self.indexer;
        if self.must_erase {
            self.store.erase_deleted()?;
            indexer.erase_deleted();
        }
        let view = indexer.finish(&self.folder).or_else(|error| {
            // A merge reads parts of the index that nothing else has.
            if IndexView::open(&self.folder).and_then(|view| view.check()).is_ok() {
                return Err(error);
            }
            tracing::warn!("the search index is damaged, and is being rebuilt from the store");
            Indexer::rebuild(&self.folder, &self.store, &self.lock)?.finish(&self.folder)
        })?;
        let count = |wanted| self.outcomes.values().filter(|outcome| **outcome == wanted).count() as u64;
        let mut with_crash = 0;
        view.each_crash_count(|key, _| with_crash += u64::from(self.outcomes.contains_key(&key)))?;
        Ok(Tally {
            new: count(Saved::New),
            updated: count(Saved::Updated),
            unchanged: count(Saved::Unchanged),
            with_crash,
            withdrawn: self.withdrawn,
        })
    }

    pub(crate) fn add_notes_and_facts(&mut self, notes: &[Note], facts: &[Fact]) -> Result<()> {
        self.store.add_notes(notes)?;
        self.store.add_facts(facts)?;
        self.indexer.catch_up(&self.store)
    }

    /// Removes the rows of the export `name` that are not in `kept`.
    pub(crate) fn withdraw(&mut self, name: &str, kept: &FxHashSet<ItemKey>) -> Result<()> {
        let withdrawn = self.store.withdraw(name, kept)?;
        self.withdrawn += withdrawn;
        if withdrawn > 0 { self.after_removal() } else { Ok(()) }
    }

    pub(crate) fn is_forgotten(&self, key: ItemKey) -> bool {
        self.forgotten.contains(&key)
    }

    /// Whether the store had this issue before this writer opened.
    pub(crate) fn had_issue(&self, id: &IssueId) -> Result<bool> {
        Ok(self.outcomes.get(&id.key()) != Some(&Saved::New) && self.store.has_issue(id)?)
    }

    fn after_removal(&mut self) -> Result<()> {
        self.must_erase = true;
        self.indexer.catch_up(&self.store)
    }
}
