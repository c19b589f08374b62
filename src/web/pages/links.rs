//! Where ids, addresses and searches lead.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use kb_index::{IssueId, KnowledgeBase};
use maud::{Markup, html};
use regex::{Captures, Regex};

use super::breakable;
use crate::output::markdown;

/// Further ids lead to kb's own page, which names the tracker's if it lacks the issue.
const MAX_LOOKUPS: usize = 200;

/// `https://godbolt.org/z/x`, `llvm/llvm-project#7`, `llvm-bugzilla#7`, `local#3fa9`; or `#7`, and what makes that a frame.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x-u)
        (?<url> https?://[!\#-&(-;=?-Z^_a-z~]*[\w/=] )
        | (?<id> \b (?: \w[\w.:-]* (?:/[\w.~+-]+)+ \#\d+ | llvm-bugzilla\#\d+ | local\#[0-9a-f]+ ) \b )
        | \B \# (?<number> \d+ ) \b (?<frame> \x20+0x | : | \x20\x20 | \x20\w+(?:::|\x20?\() | \x20[{=] )?"#;
    Regex::new(pattern).expect("a fixed pattern")
});

/// The start of a line of IR that ends in an attribute group, as `call void @f() #59` does.
static IR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"[@%](?:[-\w.$]+|"[^"]*")\(|@\S+ = |\basm .*"\(|^\W*attributes $"#).expect("a fixed pattern")
});
/// A longer line is judged by this much before the number.
const MAX_LINE_LENGTH: usize = 2000;

/// Links for one page.
pub(super) struct Links<'a> {
    knowledge: &'a KnowledgeBase,
    is_stored: RefCell<BTreeMap<IssueId, bool>>,
}

impl<'a> Links<'a> {
    pub(super) fn new(knowledge: &'a KnowledgeBase) -> Self {
        Self { knowledge, is_stored: RefCell::default() }
    }

    /// To its page here, or else to its tracker's.
    pub(super) fn id(&self, id: &IssueId) -> Markup {
        self.issue(id, id.as_str())
    }

    /// `text` with its ids and addresses as links. `#123` is an issue of the same tracker as `home`.
    pub(super) fn text(&self, text: &str, home: Option<&IssueId>) -> Markup {
        let (mut pieces, mut end) = (Vec::new(), 0);
        for found in REFERENCE.captures_iter(text) {
            let whole = found.get_match();
            let before = &text[text.floor_char_boundary(whole.start().saturating_sub(MAX_LINE_LENGTH))..whole.start()];
            let is_frame = whole.len() <= 4 && before.trim_end_matches(' ').ends_with('\n');
            let is_code = || is_frame || IR.is_match(before.rsplit('\n').next().unwrap_or(before));
            if let Some((link, length)) = self.link_for(&found, home.filter(|_| !is_code())) {
                pieces.extend([breakable(&text[end..whole.start()]), link]);
                end = whole.start() + length;
            }
        }
        html! { @for piece in pieces { (piece) } (breakable(&text[end..])) }
    }

    /// The link, and how much of the text it covers.
    fn link_for(&self, found: &Captures<'_>, home: Option<&IssueId>) -> Option<(Markup, usize)> {
        if let Some(url) = found.name("url") {
            // The bracket that closes a Markdown link or an aside.
            let url = url
                .as_str()
                .split_once(')')
                .filter(|(start, _)| !start.contains('('))
                .map_or(url.as_str(), |(start, _)| start);
            return Some((outside_link(url), url.len()));
        }
        if let Some(id) = found.name("id") {
            return Some((self.issue(&IssueId::parse(id.as_str())?, id.as_str()), id.len()));
        }
        let number = found.name("number")?.as_str();
        // No stack is a thousand frames deep in a report, and small numbers are mostly frames and attribute groups.
        let is_issue = number.len() > 3 || (found.name("frame").is_none() && number.len() > 1);
        let id =
            IssueId::parse(&format!("{}#{number}", home.filter(|home| is_issue && !home.is_local())?.repository()))?;
        Some((self.issue(&id, &format!("#{number}")), number.len() + 1))
    }

    fn issue(&self, id: &IssueId, label: &str) -> Markup {
        let mut known = self.is_stored.borrow_mut();
        let is_stored = known.len() >= MAX_LOOKUPS
            || *known.entry(id.clone()).or_insert_with(|| !matches!(self.knowledge.find(id.as_str()), Ok(None)));
        match id.default_url().filter(|_| !is_stored).as_deref().and_then(markdown::web_url) {
            Some(url) => html! { a href=(url) rel="noreferrer nofollow" { (label) } },
            None => html! { a href=(issue_path(id)) { (label) } },
        }
    }
}

pub(super) fn issue_path(id: &IssueId) -> String {
    format!("/issues/{}", id.as_str().replace('#', "/"))
}

/// `path` with one parameter, and the page unless it is the first.
pub(super) fn path_with(path: &str, parameter: (&str, &str), page: usize) -> String {
    let mut parameters = url::form_urlencoded::Serializer::new(String::new());
    parameters.extend_pairs([parameter]).extend_pairs((page > 1).then(|| ("page", page.to_string())));
    format!("{path}?{}", parameters.finish())
}

pub(super) fn search_path(query: &str) -> String {
    path_with("/search", ("q", query), 1)
}

/// A link if `url` is a web address, and plain text otherwise.
pub(super) fn outside_link(url: &str) -> Markup {
    html! { @if let Some(target) = markdown::web_url(url) { a href=(target) rel="noreferrer nofollow" { (url) } } @else { (url) } }
}
