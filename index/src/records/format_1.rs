//! Turns the reports of a format 1 store or export into today's.
//!
//! Format 1 left the host out of an id, did not tell `kb add` from an imported file, and took
//! duplicate links from GitHub's `MarkedAsDuplicateEvent`, which has no usable direction.

use jiff::Timestamp;

use super::{Gap, GapCause, IssueId, Origin, Report, Resolution, State};

/// What became of the reports that format 1 kept under one id.
pub(crate) struct Upgraded {
    pub(crate) reports: Vec<Report>,
    /// Today's id of the issue that format 1 showed, which its notes follow.
    pub(crate) home: IssueId,
    pub(crate) gaps: Vec<Gap>,
}

/// `learned_at` is the latest that the files among `reports` can have been imported.
pub(crate) fn upgrade(old_id: &IssueId, mut reports: Vec<Report>, learned_at: Timestamp) -> Upgraded {
    let id_from_url = |report: &Report| {
        let url = report.url.as_deref().filter(|url| report.origin >= Origin::Json && former_id(url) == report.id)?;
        IssueId::parse(url)
    };
    let shown =
        reports.iter().filter(|report| report.url.is_some()).max_by_key(|report| (report.updated_at, report.origin));
    let home = shown.and_then(id_from_url).unwrap_or_else(|| old_id.clone());

    let mut gaps = Vec::new();
    for report in &mut reports {
        // Mail only ever came from upstream's list.
        if report.origin != Origin::Mail && report.id == *old_id {
            report.id = id_from_url(report).unwrap_or_else(|| home.clone());
        }
        if let Some(original) =
            report.status.duplicate_of.as_mut().filter(|link| link.repository() == old_id.repository())
        {
            *original = original.number().and_then(|number| report.id.sibling(number)).unwrap_or(original.clone());
        }
        gaps.extend(drop_link_from_event(report));
        if was_added_by_user(report) {
            report.origin = Origin::User;
        }
        // A dated record from a file may have taken in undated news since.
        if report.updated_at.is_none() || report.origin == Origin::Json {
            report.learned_at = Some(learned_at);
        }
    }
    Upgraded { reports, home, gaps }
}

/// The id that format 1 gave the issue at `url`: the last two folders of its path, without the host.
fn former_id(url: &str) -> IssueId {
    let without_host = url.split_once("/issues/").and_then(|(before, _)| {
        let mut folders = before.rsplit('/');
        let (name, owner) = (folders.next()?, folders.next()?);
        IssueId::tracker(&format!("{owner}/{name}"), IssueId::parse(url)?.number()?)
    });
    without_host
        .or_else(|| IssueId::parse(url).filter(IssueId::is_llvm_bugzilla))
        .unwrap_or_else(|| IssueId::local(url))
}

/// `duplicateOf` is set only by closing as a duplicate, so any other link came from the event. One
/// that stays may have come from it too, so the tracker is asked again either way.
fn drop_link_from_event(report: &mut Report) -> Option<Gap> {
    report.status.duplicate_of.as_ref()?;
    let (status, is_from_tracker) = (&mut report.status, report.origin == Origin::Github);
    let may_be_closed_as_duplicate = match status.resolution {
        Some(resolution) => resolution == Resolution::Duplicate,
        None => !is_from_tracker && status.state != State::Open,
    };
    status.duplicate_of.take_if(|_| !may_be_closed_as_duplicate);
    is_from_tracker.then(|| Gap {
        issue: report.id.clone(),
        origin: Origin::Github,
        dates: Vec::from_iter(report.updated_at),
        cause: GapCause::DoubtfulLink,
    })
}

/// An imported file has no URL, and takes its title from its first line or its crash.
fn was_added_by_user(report: &Report) -> bool {
    let (Some(title), Some(body)) = (&report.title, &report.body) else { return false };
    let is_title_made_up = || {
        body.trim_start().lines().next().is_some_and(|line| line.trim_start_matches(['#', ' ']).starts_with(title))
            || kb_crash::read(body).crashes.first().is_some_and(|crash| crash.headline() == *title)
    };
    report.origin == Origin::Text && report.id.is_local() && (report.url.is_some() || !is_title_made_up())
}
