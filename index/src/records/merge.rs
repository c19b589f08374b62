//! Adds an issue's reports up to the issue. It is a pure function of them, which is why the order
//! of imports does not matter.

use rustc_hash::FxHashSet;

use super::{Issue, IssueId, Origin, Place, Report, Resolution, State, Status, Summary, fix, links, versions};

const LABELS_OF_NO_FIX: [&str; 5] = ["wontfix", "invalid", "obsolete", "worksforme", "incomplete"];

impl Issue {
    /// The user's word wins, then the tracker's. Saved pages, mail and other people's own words fill the gaps.
    pub(crate) fn merge(id: IssueId, mut reports: Vec<Report>) -> Option<Self> {
        versions::sort_newest_first(&mut reports);
        let id = reports.iter().map(|report| &report.id).find(|spelt| **spelt == id).cloned().unwrap_or(id);
        let mut take = |is_wanted: fn(&Report) -> bool| reports.extract_if(.., |report| is_wanted(report)).collect();
        let others: Vec<Report> = take(|report| report.loaded_from.is_some() && report.is_personal());
        let mut mails: Vec<Report> = take(|report| report.origin == Origin::Mail);
        let mut single_comments: Vec<Report> = take(|report| report.origin == Origin::Json && !report.part.is_empty());
        let mut ordered: Vec<Report> = take(|report| report.origin == Origin::User);
        ordered.extend(trackers_latest_first(take(|report| matches!(report.origin, Origin::Json | Origin::Github))));
        ordered.extend(reports);

        // Only the mail that opens a bug has its text, and only the last has its state.
        let status = status_of(ordered.iter().chain(&mails).chain(&others));
        let (mailed, further) = (thread(&mut mails), thread(&mut single_comments));
        mails.sort_by_key(|mail| mail.created_at.is_none());
        ordered.extend(mails);
        let (added, imported): (Vec<_>, Vec<_>) = others.into_iter().partition(|report| report.origin == Origin::User);
        ordered.extend(added.into_iter().chain(imported));
        let with_body = ordered.iter().find(|report| report.body.is_some());
        let is_users = with_body.is_some_and(|report| report.origin == Origin::User);
        let loaded_from = with_body.filter(|report| report.is_personal()).and_then(|report| report.loaded_from.clone());
        let url = ordered.iter().filter(|report| report.id == id).find_map(|report| report.url.clone());
        let merged = Report::combine(ordered).or_else(|| Some(Report::new(single_comments.pop()?.id, Origin::Json)))?;

        let mut comments = merged.comments.unwrap_or(mailed);
        if !further.is_empty() {
            let listed: FxHashSet<String> = comments.iter().cloned().collect();
            comments.extend(further.into_iter().filter(|comment| !listed.contains(comment)));
        }
        let (body, labels) = (merged.body.unwrap_or_default(), merged.labels.unwrap_or_default());
        let made_up_title = || kb_crash::read(&body).crashes.first().map(kb_crash::Crash::headline);
        let summary = Summary {
            status: with_what_people_said(status, &id, &body, &comments, &labels),
            commit: None,
            title: merged.title.or_else(|| is_users.then(made_up_title)?).unwrap_or_default(),
            url: url.or_else(|| id.default_url()),
            id,
        };
        let body_place = if is_users { Place::UsersLog } else { Place::Body };
        let (author, created_at) = (merged.author, merged.created_at);
        Some(Self {
            summary,
            body,
            comments,
            labels,
            author,
            created_at,
            runs: Vec::new(),
            short_links: Vec::new(),
            added_logs: Vec::new(),
            body_place,
            loaded_from,
        })
    }
}

impl Report {
    /// One report that takes each thing from the first of `reports` to say it.
    pub(super) fn combine(reports: Vec<Self>) -> Option<Self> {
        let status = status_of(reports.iter());
        let combined = reports.into_iter().reduce(|first, next| Self {
            url: first.url.or(next.url),
            title: first.title.or(next.title),
            body: first.body.or(next.body),
            comments: first.comments.or(next.comments),
            labels: first.labels.or(next.labels),
            author: first.author.or(next.author),
            created_at: first.created_at.or(next.created_at),
            ..first
        })?;
        Some(Self { status, learned_at: None, loaded_from: None, ..combined })
    }
}

/// A file with no dates counts as news, unless the tracker itself has answered or a dated record
/// shows that it is the later.
fn trackers_latest_first(reports: Vec<Report>) -> Vec<Report> {
    let has_trackers_answer = reports.iter().any(|report| report.origin == Origin::Github);
    let (dated, undated): (Vec<_>, Vec<_>) = reports.into_iter().partition(|report| report.updated_at.is_some());
    let (first, last) =
        if has_trackers_answer || is_evidently_later(&dated, &undated) { (dated, undated) } else { (undated, dated) };
    first.into_iter().chain(last).collect()
}

fn is_evidently_later(dated: &[Report], undated: &[Report]) -> bool {
    let (Some(newest_dated), Some(newest_undated)) = (dated.first(), undated.first()) else { return true };
    let (dated_status, undated_status) = (status_of(dated.iter()), status_of(undated.iter()));
    let comment_count = |reports: &[Report]| reports.iter().find_map(|report| Some(report.comments.as_ref()?.len()));
    let has_more_comments = comment_count(dated).zip(comment_count(undated)).is_some_and(|(more, fewer)| more > fewer);
    let has_moved_on = match (undated_status.state, dated_status.state) {
        (State::Open, State::Closed) => undated_status.resolution != Some(Resolution::Reopened),
        (State::Closed, State::Open) => match undated_status.closed_at {
            Some(closed_at) => Some(closed_at) < newest_dated.updated_at,
            None => dated_status.resolution == Some(Resolution::Reopened),
        },
        _ => false,
    };
    newest_dated.updated_at > newest_undated.learned_at || has_more_comments || has_moved_on
}

/// Takes each part from the first report to say it.
fn status_of<'a>(reports: impl Iterator<Item = &'a Report>) -> Status {
    let (mut status, mut is_whole) = (Status::default(), false);
    for report in reports {
        let said = &report.status;
        if status.state == State::Unknown {
            status.state = said.state;
        }
        if !is_whole {
            status.resolution = status.resolution.or(said.resolution);
            status.closed_at = status.closed_at.or(said.closed_at);
            status.fix = status.fix.or_else(|| said.fix.clone());
            status.duplicate_of = status.duplicate_of.or_else(|| said.duplicate_of.clone());
            status.is_unmarked |= said.is_unmarked;
            is_whole = report.has_whole_status();
        }
    }
    status.resolution.take_if(|resolution| *resolution == Resolution::Reopened && status.state == State::Closed);
    status
}

/// Takes the comments out of reports that each add some, and leaves the reports oldest first.
fn thread(newest_first: &mut [Report]) -> Vec<String> {
    let mut parts = FxHashSet::default();
    let mut posts = Vec::new();
    for report in newest_first.iter_mut() {
        let newest_version = report.comments.take().filter(|_| parts.insert(report.part.clone()));
        posts.extend(newest_version.map(|texts| (report.created_at.or(report.updated_at), report.part.clone(), texts)));
    }
    newest_first.reverse();
    posts.sort();
    let mut comments: Vec<String> = posts.into_iter().flat_map(|(_, _, texts)| texts).collect();
    // One mail may have come both from an mbox and from its page.
    comments.dedup();
    comments
}

/// Adds what the tracker's own fields leave to comments and labels.
fn with_what_people_said(
    mut status: Status,
    id: &IssueId,
    body: &str,
    comments: &[String],
    labels: &[String],
) -> Status {
    let is_mark_undone = status.is_unmarked || status.resolution == Some(Resolution::Reopened);
    if status.duplicate_of.is_none() && !is_mark_undone {
        status.duplicate_of = links::stated_original(id, comments);
    }
    status.duplicate_of.take_if(|original| original == id);
    // LLVM closes everything as completed, and says otherwise with a label.
    if status.is_fixed() && status.fix.is_none() {
        let migrated = links::migrated_resolution(id, body);
        if labels.iter().any(|label| label == "duplicate") || migrated == Some("DUPLICATE") {
            status.resolution = Some(Resolution::Duplicate);
        } else if labels.iter().any(|label| LABELS_OF_NO_FIX.contains(&label.as_str()))
            || migrated.is_some_and(|resolution| resolution != "FIXED")
        {
            status.resolution = Some(Resolution::NotPlanned);
        } else {
            status.fix = fix::stated_fix(id, comments);
        }
    }
    status
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    fn id() -> IssueId {
        IssueId::parse("llvm/llvm-project#7").unwrap()
    }

    fn day(day: i64) -> Option<Timestamp> {
        Timestamp::from_second(day * 86_400).ok()
    }

    fn report(origin: Origin, updated_on: Option<i64>, state: State, title: Option<&str>) -> Report {
        let mut report = Report::new(id(), origin);
        (report.updated_at, report.status.state) = (updated_on.and_then(day), state);
        report.learned_at = day(100).filter(|_| updated_on.is_none());
        report.title = title.map(str::to_owned);
        report
    }

    /// Asserts that the order of `reports` changes nothing.
    fn merged(reports: &[Report]) -> Issue {
        let issue = Issue::merge(id(), reports.to_vec()).unwrap();
        assert_eq!(Issue::merge(id(), reports.iter().rev().cloned().collect()).as_ref(), Some(&issue));
        issue
    }

    #[test]
    fn the_user_outranks_the_tracker_which_outranks_pages_and_mail() {
        let origins = [Origin::User, Origin::Github, Origin::Text, Origin::Mail];
        let reports: Vec<Report> = (1..)
            .zip(origins)
            .map(|(day, origin)| report(origin, Some(day), State::Unknown, Some(&format!("{origin:?}"))))
            .collect();
        let titles = [0, 1, 2, 3].map(|first| merged(&reports[first..]).summary.title);
        assert_eq!(titles, ["User", "Github", "Text", "Mail"]);
    }

    #[test]
    fn a_bare_state_keeps_the_fix_until_the_issue_reopens() {
        let mut fixed = report(Origin::Json, Some(1), State::Closed, Some("whole"));
        fixed.status.fix = Some("the fix".to_owned());
        let mut reopened = report(Origin::Json, Some(2), State::Open, None);
        reopened.status.resolution = Some(Resolution::Reopened);
        let bare = report(Origin::Json, Some(3), State::Closed, None);

        let summary = merged(&[fixed.clone(), bare.clone()]).summary;
        assert_eq!((summary.title.as_str(), summary.status.fix.as_deref()), ("whole", Some("the fix")));
        assert_eq!(
            merged(&[fixed, reopened, bare]).summary.status,
            Status { state: State::Closed, ..Status::default() }
        );
    }

    #[test]
    fn an_undated_record_is_news_unless_a_dated_one_shows_otherwise() {
        let winner = |origin, updated_on, dated_state, undated_state| {
            let dated = report(origin, Some(updated_on), dated_state, Some("dated"));
            merged(&[dated, report(Origin::Json, None, undated_state, Some("undated"))]).summary.title
        };
        assert_eq!(winner(Origin::Json, 5, State::Open, State::Closed), "undated");
        assert_eq!(winner(Origin::Json, 5, State::Open, State::Open), "undated");
        assert_eq!(winner(Origin::Json, 5, State::Closed, State::Open), "dated");
        assert_eq!(winner(Origin::Json, 101, State::Open, State::Closed), "dated");
        assert_eq!(winner(Origin::Github, 5, State::Open, State::Closed), "dated");
    }

    #[test]
    fn the_first_mail_gives_the_text_and_the_last_the_state() {
        let mail = |sent_on, state, text: &str| {
            let mut mail = report(Origin::Mail, Some(sent_on), state, Some(text));
            (mail.part, mail.comments) = (text.to_owned(), Some(vec![text.to_owned()]));
            mail
        };
        let issue = merged(&[mail(1, State::Unknown, "c"), mail(2, State::Open, "b"), mail(3, State::Closed, "a")]);
        assert_eq!((issue.summary.title.as_str(), issue.summary.status.state), ("c", State::Closed));
        assert_eq!(issue.comments, ["c", "b", "a"]);
    }

    #[test]
    fn a_single_comment_is_added_once_and_replaces_nothing() {
        let mut whole = report(Origin::Json, Some(1), State::Open, Some("whole"));
        whole.comments = Some(vec!["listed".to_owned()]);
        let single = |text: &str| {
            let mut single = report(Origin::Json, Some(2), State::Unknown, None);
            (single.part, single.comments) = (format!("comment {text}"), Some(vec![text.to_owned()]));
            single
        };
        assert_eq!(merged(&[whole, single("listed"), single("me too")]).comments, ["listed", "me too"]);
    }
}
