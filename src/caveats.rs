//! Finds what is lacking in a store, which the user should be told beside its answers.

use kb_crash::Compiler;
use kb_index::{Coverage, Filter, KnowledgeBase, Source, SourceKind};

use crate::output::prose::days_since;

const STALE_AFTER_DAYS: i64 = 14;

/// Something that is lacking in a store.
pub enum Caveat {
    StarterAlone { issues: u64 },
    Empty,
    Importing { issues: u64 },
    Unfinished { source: Source },
    Stale { source: String, weeks: i64, can_sync: bool },
}

pub fn of(knowledge: &KnowledgeBase) -> Result<Vec<Caveat>, kb_index::Error> {
    let mut caveats = Vec::new();
    let mut coverages = Compiler::ALL.map(|compiler| knowledge.coverage(compiler, &Filter::default())).into_iter();
    if coverages
        .try_fold(true, |so_far, one| one.map(|one| so_far && matches!(one, Coverage::Nothing | Coverage::Starter)))?
    {
        caveats.extend(knowledge.starter_issues().map(|issues| Caveat::StarterAlone { issues }));
    }
    caveats.extend((knowledge.issue_count() == 0).then_some(Caveat::Empty));
    caveats.extend(knowledge.is_behind().then(|| Caveat::Importing { issues: knowledge.issue_count() }));
    let sources = knowledge.sources();
    let can_sync = sources.iter().any(|source| source.is_syncable() && !matches!(source.kind, SourceKind::Git { .. }));
    for source in dating_the_store(sources) {
        match source.synced_at.map(days_since) {
            None => caveats.push(Caveat::Unfinished { source }),
            Some(days @ STALE_AFTER_DAYS..) => {
                caveats.push(Caveat::Stale { source: source.name, weeks: days / 7, can_sync })
            }
            Some(_) => {}
        }
    }
    Ok(caveats)
}

/// The sources whose age is the data's. A snapshot is as old as the imports that it was made from, however lately it was
/// fetched. Files count only where there is nothing else, and so does a source that a later one covers.
fn dating_the_store(sources: &[Source]) -> Vec<Source> {
    let is_outdone = |source: &Source| {
        source.tracker().is_some_and(|tracker| {
            sources.iter().any(|other| other.covers(tracker) && other.synced_at > source.synced_at)
        })
    };
    let is_clone = |source: &Source| matches!(source.kind, SourceKind::Git { .. });
    let is_tracker = |source: &Source| {
        !is_clone(source) && !matches!(source.kind, SourceKind::Files | SourceKind::Export | SourceKind::Unknown(_))
    };
    let has_tracker = sources.iter().any(is_tracker);
    sources
        .iter()
        .filter(|source| (is_tracker(source) || !(has_tracker || is_clone(source))) && !is_outdone(source))
        .cloned()
        .collect()
}
