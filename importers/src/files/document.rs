//! A file that holds one report: a mail, the saved text of an issue's page, or plain text.

use std::sync::LazyLock;

use kb_index::{IssueId, Origin, Report, State};
use regex::Regex;

use crate::mail::message::Mail;
use crate::mail::{html, mbox};

/// A page's heading stands below the site's navigation.
const HEADING_LINES: usize = 150;
const MAX_TITLE_LENGTH: usize = 200;

/// `llvm / llvm-project`, which a copied page may break over three lines.
static REPOSITORY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^ *([A-Za-z0-9-]+)[ \n]*/[ \n]*([A-Za-z0-9_.-]+)(?: +Public)? *$"));
/// `Crash in SROA #1234`, then `Open`.
static HEADING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^(.*[^ \n])[ \n]*#([0-9]+) *\n(?:.*\n){0,6}? *(Open|Closed)(?: |$)"));
/// `someone commented 4 weeks ago`
static COMMENT_START: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?m)^([A-Za-z0-9\[\]-]+) commented (?:on .*|.* ago|last .*|yesterday|[A-Z][a-z]{2} [0-9].*)$")
});

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a fixed pattern")
}

pub(super) fn read(bytes: &[u8]) -> Mail {
    if let Some(mail) = is_mail(bytes).then(|| Mail::parse(bytes)).flatten() {
        return mail;
    }
    let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n").replace('\r', "\n");
    if let Some(mail) = html::read(&text).map(Mail::Issue).or_else(|| Mail::from_page(&text)) {
        return mail;
    }
    let text = text.replace('\u{a0}', " ");
    issue_page(&text).map_or_else(|| Mail::Other(plain(&text)), Mail::Issue)
}

fn is_mail(bytes: &[u8]) -> bool {
    let headers = || bytes.split(|&byte| byte == b'\n').take_while(|line| !line.trim_ascii().is_empty());
    let has = |name: &[u8]| {
        headers().any(|line| line.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name)))
    };
    mbox::is_header(bytes) && has(b"From:") && has(b"Subject:")
}

/// A `#12` in a report is somebody else's number, so both a repository and a heading are needed.
fn issue_page(text: &str) -> Option<Report> {
    let top = &text[..text.match_indices('\n').nth(HEADING_LINES).map_or(text.len(), |(at, _)| at)];
    let heading = HEADING.captures(top)?;
    let repository = REPOSITORY.captures(&top[..heading.get(0)?.start()])?;
    let id = IssueId::tracker(&format!("{}/{}", &repository[1], &repository[2]), heading[2].parse().ok()?)?;
    let mut report = Report::new(id, Origin::Text);
    report.title = Some(heading[1].trim().to_owned());
    report.status.state = if &heading[3] == "Open" { State::Open } else { State::Closed };

    let rest = text[heading.get(3)?.end()..].split_once('\n').map_or("", |(_, rest)| rest);
    let mut posts = COMMENT_START.split(rest).map(str::trim).filter(|post| !post.is_empty()).map(str::to_owned);
    report.body = posts.next();
    report.comments = Some(posts.collect());
    report.author = COMMENT_START
        .captures(rest)
        .filter(|found| rest.trim_start().starts_with(&found[0]))
        .map(|found| found[1].to_owned());
    Some(report)
}

fn plain(text: &str) -> Report {
    let text = text.trim();
    let first_line = text.lines().next().unwrap_or_default();
    // A bare log has no title of its own.
    let is_log = |crash: &kb_crash::Crash| crash.line <= 1 || first_line.starts_with(['$', '`', '/']);
    let title =
        match kb_crash::read(text).crashes.first().filter(|crash| is_log(crash) && !first_line.starts_with("# ")) {
            Some(crash) => crash.headline(),
            None => first_line[..first_line.floor_char_boundary(MAX_TITLE_LENGTH)]
                .trim_start_matches(['#', ' '])
                .trim_end()
                .to_owned(),
        };
    let mut report = Report::new(IssueId::local(text), Origin::Text);
    (report.title, report.body) = (Some(title), Some(text.to_owned()));
    report
}
