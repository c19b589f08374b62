//! A crash's verdict and matches, for a terminal.

use std::io::{self, Write};

use kb_crash::Crash;
use kb_index::{Match, Summary};
use kb_matcher::{Evidence, Verdict};

use super::prose::StackRow;
use super::terminal::{self, BOLD, DIM, GREEN, YELLOW, field, paint, safe};
use super::{findings, fix, pattern, prose, replay};
use crate::lookup::Assessment;

const COLUMN: usize = 56;

/// A line for each of a log's different crashes.
pub fn summary(out: &mut dyn Write, log: &str, crashes: &[(&Crash, &Assessment)]) -> io::Result<()> {
    writeln!(out, "{}: {}", safe(log), prose::tally(crashes.iter().map(|(_, assessment)| *assessment)))?;
    for (crash, assessment) in crashes {
        let answer = &assessment.answer;
        let verdict =
            paint(terminal::verdict_style(answer.verdict), format!("{:7}", assessment.answer.verdict.as_str()));
        let is_close = matches!(answer.verdict, Verdict::Known | Verdict::Related);
        let issue = answer
            .matches
            .first()
            .filter(|_| is_close)
            .map(|first| format!("{}  ", first.issue.id))
            .unwrap_or_default();
        writeln!(out, "  {verdict}  line {:<6} {issue}{}", crash.line, safe(&prose::shorten(&crash.headline(), 100)))?;
        if let Some(place) = crash.users_code() {
            writeln!(out, "{:23}{}", "", paint(DIM, safe(&prose::shorten(&place.to_string(), 160))))?;
        }
    }
    writeln!(out)
}

/// What must be read ahead of an answer, and so goes to standard output with it.
pub fn warning(out: &mut dyn Write, text: &str) -> io::Result<()> {
    writeln!(out, "{} {}\n", paint(YELLOW.bold(), "note:"), text.lines().map(safe).collect::<Vec<_>>().join("\n"))
}

pub fn verdict(out: &mut dyn Write, place: &str, crash: &Crash, assessment: &Assessment) -> io::Result<()> {
    let verdict = paint(terminal::verdict_style(assessment.answer.verdict), assessment.answer.verdict.as_str());
    writeln!(out, "{verdict}  {}  {}\n", safe(&prose::meaning(assessment)), paint(DIM, format!("({place})")))?;
    facts(out, crash)?;
    field(out, 2, "stack", &prose::stack_summary(crash))?;
    pattern::lines(&assessment.answer).iter().try_for_each(|(label, text)| field(out, 2, label, text))?;
    prose::advice(crash, &assessment.answer).iter().try_for_each(|advice| field(out, 2, "hint", advice))
}

pub fn facts(out: &mut dyn Write, crash: &Crash) -> io::Result<()> {
    prose::facts(crash).iter().try_for_each(|(label, value)| field(out, 2, label, &prose::shorten(value, 400)))
}

/// `llvm/llvm-project#1234  closed 2024-03  The title`
pub fn issue_line(issue: &Summary) -> String {
    format!(
        "{}  {}  {}",
        paint(BOLD, &issue.id),
        paint(DIM, prose::state(&issue.status)),
        safe(&prose::shorten(&issue.title, 200))
    )
}

pub fn found(out: &mut dyn Write, crash: &Crash, found: &Match) -> io::Result<()> {
    writeln!(out, "\n  {:.2}  {}", found.score, issue_line(&found.issue))?;
    if let Some(url) = &found.issue.url {
        writeln!(out, "        {}", safe(url))?;
    }
    evidence(out, 8, &found.evidence)?;
    field(out, 8, "seen", &findings::sighting(found).unwrap_or_default())?;
    field(out, 8, "replay", &replay::on_your_compiler(crash, found).unwrap_or_default())?;
    fix::lines(Some(crash), found).iter().try_for_each(|(label, text)| field(out, 8, label, text))?;
    field(out, 8, "dupes", &prose::list(&found.duplicates, 6))?;
    field(out, 8, "dupe of", &found.issue.status.duplicate_of.as_ref().map(ToString::to_string).unwrap_or_default())?;
    found.notes.iter().try_for_each(|note| field(out, 8, "note", &prose::note(note)))
}

pub fn evidence(out: &mut dyn Write, indent: usize, evidence: &Evidence) -> io::Result<()> {
    field(out, indent, "agrees", &findings::agreeing(evidence).join("; "))?;
    field(out, indent, "differs", &findings::differing(evidence).join("; "))
}

/// The two stacks side by side, then each piece of evidence's share of the score.
pub fn explanation(out: &mut dyn Write, ours: &Crash, theirs: Option<&Crash>, found: &Match) -> io::Result<()> {
    let rows = theirs.map(|theirs| prose::stack_rows(ours, theirs)).unwrap_or_default();
    let hidden = theirs.and_then(|theirs| prose::hidden_frames(ours, theirs, &rows));
    if !rows.is_empty() {
        writeln!(out, "\n        {}", paint(DIM, format!("{:COLUMN$}   {}", "your log", found.seen_in)))?;
    }
    for StackRow { ours: left, theirs: right, is_shared } in rows {
        // The end of a name tells more than its namespace.
        let [left, right] = [left, right].map(|frame| {
            let name = safe(&frame.map(prose::frame).unwrap_or_default());
            name.char_indices()
                .nth_back(COLUMN - 4)
                .filter(|_| name.chars().count() > COLUMN)
                .map_or_else(|| name.clone(), |(start, _)| format!("...{}", &name[start..]))
        });
        let row = format!("{left:COLUMN$} {} {right}", if is_shared { '=' } else { ' ' });
        writeln!(out, "        {}", paint(if is_shared { GREEN } else { anstyle::Style::new() }, row.trim_end()))?;
    }
    hidden.into_iter().try_for_each(|text| writeln!(out, "        {}", paint(DIM, text)))?;
    writeln!(out, "\n        {}", paint(DIM, "share of the score"))?;
    found.evidence.shares.iter().try_for_each(|(name, share)| writeln!(out, "        {:>+4.0}%  {name}", share * 100.0))
}
