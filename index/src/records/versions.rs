//! Which versions of one source's report are worth keeping.
//!
//! A source may say only part of what it knows, so an older version stays for as long as it is the
//! newest to say something. What is kept depends on the versions alone, not on their order of arrival.

use std::cmp::Reverse;

use jiff::{SignedDuration, Timestamp};

use super::{Origin, Report, State};

/// The versions to keep once `incoming` has joined `stored`, newest first. All have the same issue,
/// origin and part.
pub(crate) fn join(mut stored: Vec<Report>, mut incoming: Report, now: Timestamp) -> Vec<Report> {
    sort_newest_first(&mut stored);
    if incoming.learned_at.is_none() {
        // The stored versions with the same date, whose order that date cannot decide.
        let rivals: Vec<&Report> = stored.iter().filter(|other| other.updated_at == incoming.updated_at).collect();
        // The tracker's answer is the truth of the moment, although not every edit moves its date.
        let is_placed_by_arrival =
            incoming.updated_at.is_none() || (incoming.origin == Origin::Github && !rivals.is_empty());
        if is_placed_by_arrival && !rivals.is_empty() && !changes(&incoming, &rivals) {
            return stored;
        }
        if is_placed_by_arrival {
            // An export from a machine whose clock is ahead must not outvote later news.
            let latest = rivals.iter().filter_map(|rival| rival.learned_at).max();
            let just_after = latest.and_then(|time| time.checked_add(SignedDuration::from_nanos(1)).ok());
            incoming.learned_at = just_after.max(Some(now));
        }
    }
    stored.push(incoming);
    sort_newest_first(&mut stored);

    // Dated and undated versions are put in order only when an issue is read, so both are kept.
    let (mut said_with_date, mut said_without) = (FieldsGiven::default(), FieldsGiven::default());
    stored.retain(|version| {
        let said = if version.updated_at.is_some() { &mut said_with_date } else { &mut said_without };
        let before = *said;
        *said = FieldsGiven(said.0 | FieldsGiven::by(version).0);
        *said != before
    });
    stored
}

/// Dated reports come first. Where nothing else decides, the content does, so that every store agrees.
pub(super) fn sort_newest_first(reports: &mut [Report]) {
    let age = |report: &Report| Reverse((report.updated_at, report.origin, report.learned_at));
    let content = |report: &Report| {
        let json = serde_json::to_vec(report).unwrap_or_default();
        Reverse((json.len(), json))
    };
    reports.sort_by(|a, b| age(a).cmp(&age(b)).then_with(|| content(a).cmp(&content(b))));
}

/// Whether putting `report` ahead of `others` alters what they say together.
fn changes(report: &Report, others: &[&Report]) -> bool {
    let others = || others.iter().map(|&other| other.clone());
    Report::combine(std::iter::once(report.clone()).chain(others()).collect()) != Report::combine(others().collect())
}

/// A bit for each thing that a report can say.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct FieldsGiven(u16);

impl FieldsGiven {
    fn by(report: &Report) -> Self {
        let (status, is_whole) = (&report.status, report.has_whole_status());
        let says = [
            // That the issue exists, as of this date.
            true,
            report.url.is_some(),
            report.title.is_some(),
            report.body.is_some(),
            report.comments.is_some(),
            report.labels.is_some(),
            report.author.is_some(),
            report.created_at.is_some(),
            status.state != State::Unknown,
            is_whole || status.resolution.is_some(),
            is_whole || status.closed_at.is_some(),
            is_whole || status.fix.is_some(),
            is_whole || status.duplicate_of.is_some(),
            is_whole || status.is_unmarked,
        ];
        Self(says.into_iter().fold(0, |bits, is_said| bits << 1 | u16::from(is_said)))
    }
}
