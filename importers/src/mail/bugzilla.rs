//! The plain-text mail of a Bugzilla: on gcc-bugs, and on llvm-bugs until the end of 2021.

use jiff::Timestamp;
use kb_crash::Compiler;
use kb_index::{IssueId, Origin, Report, Resolution, State, Status};

use super::subject;
use crate::issue_json;

/// `None` unless `body` opens with a bug's URL. GitHub-era subjects also say "Bug N".
pub(super) fn read(subject: &str, sent_at: Option<Timestamp>, body: &str) -> Option<Report> {
    let (first_line, rest) = body.trim_start().split_once('\n')?;
    let url = first_line.split_whitespace().find(|word| word.contains("show_bug.cgi?id="))?.trim_matches(['<', '>']);
    let mut report = Report::new(IssueId::parse(url)?, Origin::Mail);
    report.url = Some(url.to_owned()).filter(|_| report.id.repository().contains('/'));
    let summary = subject::without_tags(subject);
    let new_title = summary.strip_prefix("New:");
    report.title = Some(new_title.unwrap_or(summary).trim().to_owned());

    let footers = ["\nYou are receiving this mail because:", "\n-------------- next part"];
    let rest = footers.iter().fold(rest, |text, footer| text.split(footer).next().unwrap_or(text));
    let rest = rest.trim_end().trim_end_matches("\n--").trim_matches('\n');
    if new_title.is_some() || rest.trim_start().starts_with("Bug ID:") {
        let (fields, description) =
            rest.split_once("\n\n").filter(|(fields, _)| fields.contains("Summary:")).unwrap_or(("", rest));
        let component = fields.lines().find_map(|line| line.trim().strip_prefix("Component:"));
        report.labels = component.map(|component| vec![component.trim().to_owned()]);
        // LLVM's Bugzilla was frozen, and its bugs went on elsewhere.
        if report.id.compiler() != Some(Compiler::Llvm) {
            report.status.state = State::Open;
        }
        report.body = Some(description.trim().to_owned());
    } else {
        let mut parts = rest.split("--- Comment #");
        report.status = status_change(parts.next().unwrap_or_default(), sent_at);
        report.comments =
            Some(parts.filter_map(|comment| Some(comment.split_once("---\n")?.1.trim().to_owned())).collect());
    }
    Some(report)
}

/// Reads the rows of an update: `Resolution|---   |FIXED`. `RESOLVED` alone says nothing of a fix.
fn status_change(changes: &str, sent_at: Option<Timestamp>) -> Status {
    // After `Bug 1 depends on bug 2, which changed state.` the table is about the other bug.
    let own_changes = changes.split(" depends on bug ").next().unwrap_or(changes);
    let added = |field: &str| {
        own_changes.lines().find_map(|row| match row.split('|').map(str::trim).collect::<Vec<_>>()[..] {
            [name, _removed, added] if name == field => Some(added),
            _ => None,
        })
    };
    let mut status = Status::default();
    match (added("Resolution"), added("Status")) {
        (Some("---" | ""), _) | (None, Some("REOPENED")) => {
            (status.state, status.resolution) = (State::Open, Some(Resolution::Reopened));
        }
        (Some(resolution), _) => {
            (status.state, status.closed_at) = (State::Closed, sent_at);
            status.resolution = issue_json::resolution(resolution, State::Closed);
        }
        (None, _) => {}
    }
    status
}
