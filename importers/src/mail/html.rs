//! The HTML mail that llvm-bugs gets when a GitHub issue opens: a table, then the body in `<pre>`.
//!
//! The body is raw Markdown, not HTML. A parser would swallow `<eof>` and `cast<Ty>`, so it is
//! sliced out as a string.

use kb_index::{IssueId, Origin, Report};
use scraper::Html;

/// `None` unless `document` is such a mail, as sent or as the archive escapes it.
pub(crate) fn read(document: &str) -> Option<Report> {
    let is_escaped = is_escaped(document);
    let text = if is_escaped { text_of(document) } else { document.to_owned() }.replace('\u{a0}', " ");
    let (table, rest) = text.split_once("<pre>").filter(|(table, _)| table.trim_start().starts_with('<'))?;
    let body = rest.rsplit_once("</pre>").map_or(rest, |(body, _)| body);

    let (link, label) = cell(table, "Issue")?.split_once('>')?;
    let number = label.split('<').next()?.trim().parse().ok()?;
    // Early mails link to a click tracker instead of the issue.
    let linked = link.split_once("href=").and_then(|(_, url)| IssueId::parse(url.trim_matches(['"', '\''])));
    let mut report = Report::new(
        IssueId::tracker(linked.as_ref().map_or("llvm/llvm-project", IssueId::repository), number)?,
        Origin::Mail,
    );
    // The archive's one decoding has already undone the mail's own escapes.
    let decode = |text: &str| {
        if is_escaped { text.trim().to_owned() } else { html_escape::decode_html_entities(text.trim()).into_owned() }
    };
    report.title = cell(table, "Summary").map(decode);
    report.author = cell(table, "Reporter").map(decode).filter(|name| !name.is_empty());
    // Only a comma separates labels: one may hold spaces, and be wrapped at them.
    let on_one_line = |label: &str| decode(label).split_whitespace().collect::<Vec<_>>().join(" ");
    report.labels = cell(table, "Labels")
        .map(|labels| labels.split(',').map(on_one_line).filter(|label| !label.is_empty()).collect());
    report.body = Some(body.trim().replace("\r\n", "\n"));
    Some(report)
}

/// Whether `document` is an HTML mail as the archive serves it.
pub(super) fn is_escaped(document: &str) -> bool {
    document.trim_start().starts_with("<tt>")
}

/// The text of real HTML. Line breaks are already there as newlines.
pub(crate) fn text_of(html: &str) -> String {
    Html::parse_fragment(html).root_element().text().collect()
}

fn cell<'a>(table: &'a str, heading: &str) -> Option<&'a str> {
    let (_, row) = table.split_once(&format!("<th>{heading}</th>"))?;
    Some(row.split_once("<td>")?.1.split_once("</td>")?.0.trim())
}
