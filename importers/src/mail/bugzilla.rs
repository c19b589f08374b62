//! The plain-text mail that llvm-bugs got from Bugzilla until the end of 2021.

use kb_index::{IssueId, Origin, Report};

/// `None` unless `body` opens with a bug's URL. GitHub-era subjects also say "Bug N".
pub(super) fn read(subject: &str, body: &str) -> Option<Report> {
    let (url, rest) = body.trim_start().split_once('\n')?;
    let number = url.trim().split_once("show_bug.cgi?id=")?.1.parse().ok()?;
    let mut report = Report::new(IssueId::bugzilla(number), Origin::Mail);
    let summary = super::message::without_tags(subject);
    let title = summary.strip_prefix("New:");
    report.title = Some(title.unwrap_or(summary).trim().to_owned());

    let rest = rest.split("\nYou are receiving this mail because:").next().unwrap_or(rest);
    let rest = rest
        .split("\n-------------- next part")
        .next()
        .unwrap_or(rest)
        .trim_end()
        .trim_end_matches("\n--")
        .trim_matches('\n');
    if title.is_some() || rest.trim_start().starts_with("Bug ID:") {
        let (fields, description) =
            rest.split_once("\n\n").filter(|(fields, _)| fields.contains("Summary:")).unwrap_or(("", rest));
        let field = |name: &str| {
            fields.lines().find_map(|line| line.trim().strip_prefix(name)).map(|value| value.trim().to_owned())
        };
        report.labels = field("Component:").map(|component| vec![component]);
        report.body = Some(description.trim().to_owned());
    } else {
        let comments = rest
            .split("--- Comment #")
            .skip(1)
            .filter_map(|comment| Some(comment.split_once("---\n")?.1.trim().to_owned()));
        report.comments = Some(comments.collect());
    }
    Some(report)
}
