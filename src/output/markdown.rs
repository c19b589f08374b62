//! Markdown in which a log's backticks, `#12` and `@name` stay text.

use std::io::{self, Write};

use kb_crash::Crash;
use kb_index::{Match, Summary};

use super::terminal::safe;
use super::{findings, fix, pattern, prose};
use crate::lookup::Assessment;

/// An inline code span, the one place where GitHub links and mentions nothing.
pub fn code(text: &str) -> String {
    let text = safe(text);
    let fence = "`".repeat(longest_backticks(&text) + 1);
    match text.trim() {
        "" => String::new(),
        text if fence.len() > 1 => format!("{fence} {text} {fence}"),
        text => format!("`{text}`"),
    }
}

pub fn block(text: &str) -> String {
    block_keeping_tabs(&text.replace('\t', " "))
}

/// For code, which must come out as it went in.
pub fn block_keeping_tabs(text: &str) -> String {
    let text =
        Vec::from_iter(text.lines().map(|line| Vec::from_iter(line.split('\t').map(safe)).join("\t"))).join("\n");
    let fence = "`".repeat(longest_backticks(&text).max(2) + 1);
    format!("{fence}\n{text}\n{fence}\n")
}

/// A code span within a table, where a bar would end the cell even so.
pub fn cell(text: &str) -> String {
    code(&text.replace("\\|", "\\ |")).replace('|', "\\|")
}

/// The issue's id, linked if its URL is a web address.
pub fn link(issue: &Summary) -> String {
    match issue.url.as_deref().and_then(web_url) {
        Some(url) => format!(
            "[{}]({})",
            issue.id,
            url.as_str()
                .replace('(', "%28")
                .replace(')', "%29")
                .replace('|', "%7C")
                .replace('`', "%60")
                .replace('\\', "%5C")
        ),
        None => code(issue.id.as_str()),
    }
}

/// Only http(s) addresses are ever made into links.
pub fn web_url(text: &str) -> Option<url::Url> {
    url::Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

pub fn summary(out: &mut dyn Write, log: &str, crashes: &[(&Crash, &Assessment)]) -> io::Result<()> {
    writeln!(out, "{}: {}\n", code(log), prose::tally(crashes.iter().map(|(_, assessment)| *assessment)))
}

pub fn warning(out: &mut dyn Write, text: &str) -> io::Result<()> {
    writeln!(out, "> **Note:** {}\n", code(&text.replace("\n  ", "; ")))
}

/// Labelled lines as a list, in which a web address is a link.
pub fn lines(out: &mut dyn Write, lines: &[(&str, String)]) -> io::Result<()> {
    for (label, value) in lines {
        writeln!(out, "- {label}: {}", web_url(value).map_or_else(|| code(value), |url| format!("<{url}>")))?;
    }
    if lines.is_empty() { Ok(()) } else { writeln!(out) }
}

pub fn answer(
    out: &mut dyn Write,
    place: &str,
    crash: &Crash,
    assessment: &Assessment,
    shown: &[Match],
) -> io::Result<()> {
    writeln!(out, "### {}: {}\n", assessment.answer.verdict.as_str(), code(place))?;
    let facts = prose::facts(crash).into_iter().chain([("stack", prose::stack_summary(crash))]);
    for (label, value) in facts
        .chain(pattern::lines(&assessment.answer))
        .chain(prose::advice(crash, &assessment.answer).into_iter().map(|advice| ("hint", advice)))
        .filter(|(_, value)| !value.is_empty())
    {
        writeln!(out, "- {label}: {}", code(&prose::shorten(&value, 400)))?;
    }
    if !shown.is_empty() {
        writeln!(out, "\n| Score | Issue | State | Title | Evidence |\n|---|---|---|---|---|")?;
    }
    for found in shown {
        let labelled = [
            ("agrees", findings::agreeing(&found.evidence).join("; ")),
            ("differs", findings::differing(&found.evidence).join("; ")),
            ("seen", findings::sighting(found).unwrap_or_default()),
            ("replay", super::replay::on_your_compiler(crash, found).unwrap_or_default()),
        ];
        let others = fix::lines(Some(crash), found)
            .into_iter()
            .chain(found.notes.iter().map(|note| ("note", prose::note(note))));
        let evidence: Vec<String> = labelled
            .into_iter()
            .chain(others)
            .filter(|(_, text)| !text.is_empty())
            .map(|(label, text)| format!("{label}: {}", cell(&text)))
            .collect();
        writeln!(
            out,
            "| {:.2} | {} | {} | {} | {} |",
            found.score,
            link(&found.issue),
            prose::state(&found.issue.status),
            cell(&found.issue.title),
            evidence.join("<br>")
        )?;
    }
    writeln!(out)
}

fn longest_backticks(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_span_or_block() {
        assert_eq!(code("a ``b`` @c\n#12"), "``` a ``b`` @c #12 ```");
        assert_eq!(block("```\n@c"), "````\n```\n@c\n````\n");
        assert_eq!(cell("a || b"), "`a \\|\\| b`");
    }
}
