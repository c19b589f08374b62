//! Whether an issue is fixed, by what, and what that means for the user's compiler. Each sentence says what it rests on.

use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use kb_crash::{Compiler, Crash};
use kb_index::{FixCommit, Match, Resolution, State, Summary};
use kb_matcher::{FixOutlook, Outcome, Release, RunSummary};

use super::prose;

/// A release follows its branch by about this long.
const DAYS_FROM_BRANCH_TO_RELEASE: i32 = 50;
const SHORT_HASH_LENGTH: usize = 9;

/// Labelled lines for a match. A weak one has none, since advice on the wrong bug costs a day. Only with the user's
/// own `crash` is there a "your compiler" to speak of.
pub fn lines(crash: Option<&Crash>, found: &Match) -> Vec<(&'static str, String)> {
    if !found.is_likely && found.outlook.is_none() {
        return Vec::new();
    }
    let fixed = crash.and_then(|crash| outlook(crash, found)).unwrap_or_else(|| standing(found));
    let workaround =
        found.workaround.as_ref().map(|words| format!("the thread says, and kb has not checked: \"{words}\""));
    let lines = [("fixed", Some(fixed)), ("fix", url(&found.issue)), ("try", workaround)];
    lines.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
}

/// The page of the commit on the main branch, or else of whatever the tracker names as the fix.
pub fn url(issue: &Summary) -> Option<String> {
    issue.commit.as_ref().and_then(FixCommit::url).or_else(|| issue.status.fix.clone())
}

/// `in 19.1.2 and 20.1.0, by commit 4f2a9c1e0 (pull request 90)`
pub fn by_commit(issue: &Summary) -> Option<String> {
    let FixCommit { hash, pull_request, landing, .. } = issue.commit.as_ref()?;
    let pull_request = pull_request.map(|number| format!(" (pull request {number})")).unwrap_or_default();
    let commit = format!("commit {}{pull_request}", hash.get(..SHORT_HASH_LENGTH).unwrap_or(hash));
    let releases: Vec<String> = landing.releases.iter().map(Release::to_string).collect();
    let releases = releases.split_last().map(|(last, others)| match others {
        [] => last.clone(),
        _ => format!("{} and {last}", others.join(", ")),
    });
    Some(match (releases, landing.is_off_main) {
        (None, true) => format!("no: {commit} was reverted"),
        (Some(releases), true) => format!("in {releases}, by {commit}, which the main branch does not have"),
        (None, false) => format!("by {commit} on {}, which is in no release that the clone has", landing.landed_on),
        (Some(releases), false) => format!("in {releases}, by {commit}"),
    })
}

/// What the match's fix means for the compiler that printed `crash`.
pub fn outlook(crash: &Crash, found: &Match) -> Option<String> {
    let tool = crash.tool.as_deref().filter(|tool| ["clang", "flang"].contains(tool));
    let yours = format!("your {} {}", tool.unwrap_or(&crash.compiler.info().name), crash.version.as_deref()?);
    let basis = by_commit(&found.issue).unwrap_or_else(|| by_closing(&found.issue));
    let older = format!("{basis}; {yours} is older than the fix");
    Some(match found.outlook? {
        FixOutlook::GoneIn(release) => format!("{}; {yours} is older: try {release} or later", by_runs(found)?),
        FixOutlook::NowAnError(_) => {
            format!("{}; upgrading may only turn your crash into such an error", by_runs(found)?)
        }
        FixOutlook::StillCrashes(release) => {
            let is_later = crash.major().is_some_and(|major| major < release.major());
            format!("{}{}", by_runs(found)?, if is_later { ", so upgrading that far will not help" } else { "" })
        }
        FixOutlook::FixedIn(release) => format!("{older}: try {release}"),
        FixOutlook::FixedLater { major } => format!("{older}: try {}", release_or_main(crash.compiler, major)?),
        FixOutlook::Backported { major, is_merged: true } => {
            format!("{basis}, and backported; {yours} may be older than the fix: try the latest {major}.x")
        }
        FixOutlook::Backported { major, is_merged: false } => format!(
            "{basis}; {yours} may be older than the fix: try {}; a backport was asked for, so the latest {major}.x may do",
            release_or_main(crash.compiler, major + 1)?
        ),
        FixOutlook::FixedEarlier => {
            format!("{basis}; {yours} is newer than the fix, so this is a regression or another bug")
        }
    })
}

/// How the issue stands, where nothing follows for the user's own compiler.
fn standing(found: &Match) -> String {
    let status = &found.issue.status;
    let is_gone = RunSummary::deciding(&found.runs).is_some_and(|run| run.outcome != Outcome::Crash);
    let runs = by_runs(found);
    by_commit(&found.issue).or(runs.clone().filter(|_| is_gone)).unwrap_or_else(|| {
        let state = match status.state {
            State::Open => "the issue is open",
            State::Unknown => "the store does not have the issue's state",
            State::Closed if status.resolution == Some(Resolution::NotPlanned) => "the issue was closed without a fix",
            State::Closed if !status.is_fixed() => "the issue was closed as a duplicate",
            State::Closed => "the issue is closed, but nothing shows whether your compiler has a fix",
        };
        let crashes =
            RunSummary::last_crash(&found.runs).map(|run| format!("; its reproducer crashes {}", compiler(run)));
        format!("not known: {state}{}", crashes.unwrap_or_default())
    })
}

fn by_runs(found: &Match) -> Option<String> {
    let run = RunSummary::deciding(&found.runs)?;
    let (compiler, crashed) = (compiler(run), RunSummary::last_crash(&found.runs)?.release()?);
    Some(match &run.error {
        Some(error) => format!("its reproducer crashed {crashed}, and is an ordinary error in {compiler}: \"{error}\""),
        None if run.outcome == Outcome::Clean => {
            format!("its reproducer crashed {crashed}, and no longer crashes {compiler}")
        }
        None => {
            let although =
                if found.issue.status.state == State::Closed { "although the issue is closed, " } else { "" };
            format!("no: {although}its reproducer still crashes {compiler}, the newest release tried")
        }
    })
}

/// `by pull request 90, on 2024-10-01, going by when the issue was closed`
fn by_closing(issue: &Summary) -> String {
    let named = issue.status.fix.as_deref().and_then(|url| match url.rsplitn(3, '/').collect::<Vec<_>>()[..] {
        [number, "pull", _] => Some(format!("by pull request {number}, ")),
        [hash, "commit", _] => Some(format!("by commit {}, ", hash.get(..SHORT_HASH_LENGTH).unwrap_or(hash))),
        _ => None,
    });
    let day = issue.status.closed_at.map(|time| time.strftime("%F").to_string()).unwrap_or_default();
    format!("{}on {day}, going by when the issue was closed", named.unwrap_or_default())
}

fn compiler(run: &RunSummary) -> String {
    prose::compiler_named(Some(&run.tool), run.version.as_deref())
}

/// The newest major release that should be out by today.
pub fn latest_major(compiler: Compiler) -> Option<u16> {
    let today = Timestamp::now().to_zoned(TimeZone::UTC).date();
    let branched_by = today.saturating_sub(DAYS_FROM_BRANCH_TO_RELEASE.days());
    Some(compiler.info().releases.as_ref()?.first_after(branched_by)? - 1)
}

fn release_or_main(compiler: Compiler, major: u16) -> Option<String> {
    let is_released = major <= latest_major(compiler)?;
    Some(if is_released { format!("{major} or later") } else { format!("a build of main, or {major} once it is out") })
}
