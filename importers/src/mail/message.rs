//! One mail of either era, from an mbox, an .eml file or an archive's page.

use jiff::Timestamp;
use kb_index::{IssueId, Origin, Report};
use mail_parser::{MessageParser, PartType};
use scraper::{Html, Selector};
use serde::{Deserialize, Serialize};

use super::subject::{github_id, is_fuzzers_notice, without_tags};
use super::{bugzilla, html};

pub(crate) enum Mail {
    Issue(Report),
    /// The archive cut the body out, and keeps it as an attachment.
    Stub(Stub),
    /// About no tracked bug.
    Other(Report),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stub {
    /// From `attachments/` on: the stub's own scheme and host are not to be trusted.
    pub(crate) path: String,
    subject: String,
    sent_at: Option<Timestamp>,
}

impl Mail {
    pub(crate) fn parse(raw: &[u8]) -> Option<Self> {
        let message = MessageParser::default().parse(raw)?;
        let sent_at = message.date().and_then(|date| Timestamp::from_second(date.to_timestamp()).ok());
        let html = message
            .parts
            .iter()
            .find_map(|part| if let PartType::Html(html) = &part.body { html::read(html) } else { None });
        Some(Self::new(message.subject().unwrap_or_default(), sent_at, &message.body_text(0).unwrap_or_default(), html))
    }

    /// A pipermail message page: subject in `<H1>`, date in `<I>`, body between two comments.
    pub(crate) fn from_page(page: &str) -> Option<Self> {
        let (head, rest) = page.split_once("<!--beginarticle-->")?;
        let head = Html::parse_document(head);
        let text = |tag: &str| Some(head.select(&Selector::parse(tag).ok()?).next()?.text().collect::<String>());
        let sent_at = text("i").and_then(|date| {
            // `Tue Mar  5 10:11:12 PST 2024`. Zone names are ambiguous, and hours do not matter here.
            let words: Vec<&str> = date.split_whitespace().collect();
            let plain = format!("{} {} +0000", words.get(1..4)?.join(" "), words.last()?);
            Timestamp::strptime("%b %d %T %Y %z", plain).ok()
        });
        let body = html::text_of(rest.split("<!--endarticle-->").next().unwrap_or(rest));
        Some(Self::new(&text("h1").unwrap_or_default(), sent_at, &body, None))
    }

    fn new(subject: &str, sent_at: Option<Timestamp>, body: &str, html: Option<Report>) -> Self {
        let subject = subject.split_whitespace().collect::<Vec<_>>().join(" ");
        let body = body.replace("\r\n", "\n");
        if let Some(report) = html.or_else(|| html::read(&body)).or_else(|| bugzilla::read(&subject, sent_at, &body)) {
            return Self::Issue(dated(report, sent_at));
        }
        if let Some(path) = attachment_path(&body) {
            return Self::Stub(Stub { path: path.to_owned(), subject, sent_at });
        }
        let id = github_id(&subject, sent_at);
        let mut report =
            Report::new(id.clone().unwrap_or_else(|| IssueId::local(&format!("{subject}{body}"))), Origin::Mail);
        (report.title, report.body) = (Some(without_tags(&subject).to_owned()), Some(body.trim().to_owned()));
        if id.is_some() { Self::Issue(dated(report, sent_at)) } else { Self::Other(dated(report, sent_at)) }
    }

    pub(super) fn sent_at(&self) -> Option<Timestamp> {
        match self {
            Self::Issue(report) | Self::Other(report) => report.updated_at,
            Self::Stub(stub) => stub.sent_at,
        }
    }
}

impl Stub {
    /// The report in this mail's attachment.
    pub(super) fn with_attachment(&self, attachment: &str) -> Option<Report> {
        let report = html::read(attachment).or_else(|| {
            // Bugzilla's HTML mails are only ever fetched when they had no text part.
            let text = html::text_of(&html::text_of(attachment).replace('\u{a0}', " "));
            bugzilla::read(&self.subject, self.sent_at, &text)
        })?;
        let day = self
            .path
            .split('/')
            .nth(1)
            .and_then(|day| Timestamp::strptime("%Y%m%d %H%z", format!("{day} 00+0000")).ok());
        let mut report = dated(report, self.sent_at.or(day));
        report.part.clone_from(&self.path);
        Some(report)
    }

    pub(super) fn is_fuzzers_notice(&self) -> bool {
        is_fuzzers_notice(&self.subject)
    }

    /// All that is known without the attachment.
    pub(crate) fn title_only(&self) -> Option<Report> {
        let mut report = Report::new(github_id(&self.subject, self.sent_at)?, Origin::Mail);
        report.title = Some(without_tags(&self.subject).to_owned());
        Some(dated(report, self.sent_at))
    }
}

/// Only a mail that opens an issue tells when it was created.
fn dated(mut report: Report, sent_at: Option<Timestamp>) -> Report {
    let texts = report.body.iter().chain(report.comments.iter().flatten()).map(String::as_str).collect::<String>();
    report.part = format!("mail {}", IssueId::local(&texts));
    (report.created_at, report.updated_at) = (sent_at.filter(|_| report.comments.is_none()), sent_at);
    report
}

/// `An HTML attachment was scrubbed...`, then `URL: <http://…/attachments/20240305/1a2b3c4d/attachment.html>`
fn attachment_path(body: &str) -> Option<&str> {
    let url = body.split_once("An HTML attachment was scrubbed")?.1.split_once("URL:")?.1.split_whitespace().next()?;
    Some(url[url.find("/attachments/")? + 1..].trim_end_matches('>'))
}
