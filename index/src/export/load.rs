//! Joins an export to a store. What it brings is kept under its name, beside the user's own and never in its place.

use std::io;

use rustc_hash::FxHashSet;

use super::Export;
use super::read::Batch;
use crate::error::{Error, Result};
use crate::records::ItemKey;
use crate::{IssueId, Source, SourceKind, Writer};

/// Where an export came from, and whose it is.
#[derive(Clone, Debug)]
pub struct Provenance {
    /// What answers call it.
    pub name: String,
    /// Its URL or its whole path.
    pub location: String,
    /// It is at a URL that a sync loads again.
    pub is_subscribed: bool,
    /// It is the user's own backup.
    pub is_users: bool,
}

struct Loader<'a> {
    writer: &'a mut Writer,
    /// The name that its rows get.
    name: String,
    is_users: bool,
    /// From a damaged export, only the issues that the store lacks are taken, and no cursor: without all the issues before
    /// it, a sync would skip them for good.
    is_whole: bool,
    present: FxHashSet<ItemKey>,
}

impl Writer {
    /// Loads an export. If it is a later edition of one that was loaded before, what it no longer has is removed.
    pub fn load(&mut self, export: Export, provenance: &Provenance) -> Result<()> {
        let maker = export.maker().filter(|_| !provenance.is_subscribed);
        // An older format does not say who made it, so a file of the same name may be anybody's.
        let is_same_source = provenance.is_subscribed || maker.is_some();
        let (name, is_latest) = self.store.register_export(&provenance.name, &provenance.location, maker)?;
        let is_whole = export.damage().is_none();
        let mut loader =
            Loader { writer: self, name, is_users: provenance.is_users, is_whole, present: FxHashSet::default() };
        let unreadable = |error: io::Error| Error::Store { path: std::env::temp_dir(), reason: error.to_string() };
        for batch in export.into_batches().map_err(unreadable)? {
            loader.take(batch.map_err(unreadable)?)?;
        }
        let Loader { name, present, .. } = loader;
        if is_whole && is_same_source && is_latest {
            self.withdraw(&name, &present)?;
        }
        Ok(())
    }
}

impl Loader<'_> {
    fn take(&mut self, Batch { mut reports, mut notes, mut facts, sources }: Batch) -> Result<()> {
        reports =
            self.wanted(reports, |report| (&report.id, ItemKey::report(&report.id, report.origin, &report.part)))?;
        reports.iter_mut().for_each(|report| report.loaded_from = self.holder(&report.loaded_from));
        self.writer.save(reports, None)?;

        notes = self.wanted(notes, |note| (&note.issue, ItemKey::note(note)))?;
        notes.retain(|note| !self.writer.is_forgotten(ItemKey::issue(&note.issue)));
        notes.iter_mut().for_each(|note| note.loaded_from = self.holder(&note.loaded_from));
        facts = self.wanted(facts, |fact| (&fact.issue, ItemKey::fact(fact)))?;
        facts.retain(|fact| !self.writer.is_forgotten(ItemKey::issue(&fact.issue)));
        for fact in &mut facts {
            fact.loaded_from = self.holder(&fact.loaded_from).filter(|_| !fact.is_bookkeeping());
        }
        self.writer.add_notes_and_facts(&notes, &facts)?;
        let is_whole = self.is_whole;
        sources.into_iter().filter(|_| is_whole).try_for_each(|source| self.take_source(source))
    }

    /// In a backup, what its maker had loaded from others is still not the user's.
    fn holder(&self, as_exported: &Option<String>) -> Option<String> {
        Some(self.name.clone()).filter(|_| !self.is_users || as_exported.is_some())
    }

    fn wanted<T>(&mut self, items: Vec<T>, identify: fn(&T) -> (&IssueId, ItemKey)) -> Result<Vec<T>> {
        let mut wanted = Vec::new();
        for item in items {
            let (issue, key) = identify(&item);
            self.present.insert(key);
            if (self.is_users || !self.writer.is_forgotten(key)) && (self.is_whole || !self.writer.had_issue(issue)?) {
                wanted.push(item);
            }
        }
        Ok(wanted)
    }

    fn take_source(&mut self, source: Source) -> Result<()> {
        let key = ItemKey::source(&source.name);
        if source.is_users_choice() || (!self.is_users && self.writer.is_forgotten(key)) {
            return Ok(());
        }
        self.present.insert(key);
        let stored = self.writer.sources()?.into_iter().find(|stored| stored.name.eq_ignore_ascii_case(&source.name));
        let is_this_exports = stored.as_ref().is_some_and(|stored| stored.loaded_from.as_ref() == Some(&self.name));
        let has_cursor = matches!(source.kind, SourceKind::Github { .. } | SourceKind::Mail { .. });
        match stored {
            // Somebody else's cursor could make the user's own sync skip anything. It still says what the export has.
            Some(own) if has_cursor && own.loaded_from.is_none() && !self.is_users => {
                source.tracker().map_or(Ok(()), |tracker| self.take_source(source.as_crashes_of(tracker)))
            }
            Some(own) if own.kind == SourceKind::Files && own.loaded_from.is_none() => Ok(()),
            // Either cursor is true of the joined store, and the later one saves requests.
            Some(later) if later.synced_at >= source.synced_at && (has_cursor || !is_this_exports) => Ok(()),
            _ => {
                let token_variable = stored.and_then(|stored| stored.token_variable);
                self.writer
                    .save(Vec::new(), Some(&Source { token_variable, loaded_from: self.holder(&None), ..source }))
            }
        }
    }
}
