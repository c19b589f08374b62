//! Groups of logs, for a terminal, as Markdown and as JSON.

use std::io::{self, Write};

use kb_matcher::Verdict;
use serde_json::json;

use super::json::{LocationJson, MatchJson, PatternJson};
use super::terminal::{self, BOLD, DIM, field, paint, safe};
use super::{answer, fix, markdown, pattern, prose};
use crate::groups::Bug;

pub const TABLE_HEAD: &str = "| Logs | Crash | Versions | Verdict | Smallest example |\n|---|---|---|---|---|";

pub fn to_json(bug: &Bug<'_>) -> serde_json::Value {
    let issue =
        |verdict| bug.issue().filter(|_| bug.verdict() == Some(verdict)).map(|found| MatchJson::new(&bug.crash, found));
    json!({
        "signature": bug.signature, "count": bug.logs.len(), "title": bug.crash.headline(), "logs": bug.logs,
        "locations": Vec::from_iter(bug.places().into_iter().map(LocationJson::new)), "example": bug.smallest, "versions": bug.versions, "verdict": bug.verdict().map(Verdict::as_str),
        "known": issue(Verdict::Known), "related": issue(Verdict::Related),
        "pattern": bug.assessment.as_ref().and_then(|assessment| assessment.answer.pattern.as_ref()).map(PatternJson::new),
    })
}

/// `remarks` are further labelled lines.
pub fn print(out: &mut dyn Write, bug: &Bug<'_>, remarks: &[(&str, &str)]) -> io::Result<()> {
    let verdict = bug.assessment.as_ref().map(|assessment| {
        paint(terminal::verdict_style(assessment.answer.verdict), assessment.answer.verdict.as_str()) + "  "
    });
    let logs = paint(BOLD, prose::count(bug.logs.len() as u64, "log"));
    writeln!(out, "{logs}  {}{}", verdict.unwrap_or_default(), safe(&bug.crash.headline()))?;
    remarks.iter().try_for_each(|(label, text)| field(out, 2, label, text))?;
    if let Some(found) = bug.issue() {
        writeln!(out, "  {}{}", paint(DIM, "issue     "), answer::issue_line(&found.issue))?;
        field(out, 2, "", found.issue.url.as_deref().unwrap_or_default())?;
        fix::lines(Some(&bug.crash), found).iter().try_for_each(|(label, text)| field(out, 2, label, text))?;
        let mut history = bug.assessment.iter().flat_map(|assessment| pattern::lines(&assessment.answer));
        history.try_for_each(|(label, text)| field(out, 2, label, &text))?;
        found.notes.iter().try_for_each(|note| field(out, 2, "note", &prose::note(note)))?;
    }
    field(out, 2, "your code", &places(bug))?;
    field(out, 2, "signature", &bug.signature)?;
    field(out, 2, "versions", &bug.versions.join(", "))?;
    field(out, 2, "smallest", bug.smallest)?;
    field(
        out,
        2,
        "others",
        &prose::list(&bug.logs.iter().filter(|name| **name != bug.smallest).collect::<Vec<_>>(), 3),
    )?;
    writeln!(out)
}

pub fn print_row(out: &mut dyn Write, bug: &Bug<'_>, remarks: &[(&str, &str)]) -> io::Result<()> {
    let issue =
        bug.issue().map(|found| format!(": {}, {}", markdown::link(&found.issue), prose::state(&found.issue.status)));
    let places = places(bug);
    let place = Some(("your code", places.as_str())).filter(|_| !places.is_empty());
    let remarks: String =
        place.iter().chain(remarks).map(|(label, text)| format!("<br>{label}: {}", markdown::cell(text))).collect();
    writeln!(
        out,
        "| {} | {}<br>`{}`{remarks} | {} | {}{} | {} |",
        bug.logs.len(),
        markdown::cell(&bug.crash.headline()),
        bug.signature,
        bug.versions.join(", "),
        bug.verdict().map_or("", Verdict::as_str),
        issue.unwrap_or_default(),
        markdown::cell(bug.smallest)
    )
}

/// `a.c:3, in f; b.c:9, in g; and 2 more`
pub fn places(bug: &Bug<'_>) -> String {
    const MAX_LISTED: usize = 3;
    let places = bug.places();
    let listed = places.iter().take(MAX_LISTED).map(|place| prose::shorten(&place.to_string(), 160));
    let rest = places.len().checked_sub(MAX_LISTED).filter(|&rest| rest > 0).map(|rest| format!("and {rest} more"));
    Vec::from_iter(listed.chain(rest)).join("; ")
}
