//! When an issue was fixed, as far as its state, labels and comments tell.

use std::sync::LazyLock;

use jiff::tz::TimeZone;
use kb_matcher::{Backport, Fix};
use regex::Regex;

use super::Issue;

/// `Looks like a duplicate of #12`: too unsure to fold the issue, yet probably why it was closed.
static DUPLICATE_TALK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)\b(duplicate|dupe?|same (bug|issue|problem)) +(of|as|with|to)\b").expect("a fixed pattern")
});
const LAST_WORDS: usize = 2;

impl Issue {
    /// `None` unless it was closed for a fix. The day on which a duplicate was closed dates nothing.
    pub fn fix(&self) -> Option<Fix> {
        let status = &self.summary.status;
        let closed_at = status.closed_at.filter(|_| status.is_fixed())?;
        let mut last_words = self.comments.iter().rev().take(LAST_WORDS);
        if status.fix.is_none() && last_words.any(|comment| DUPLICATE_TALK.is_match(comment)) {
            return None;
        }
        let has_label = |name: &str| self.labels.iter().any(|label| label == name);
        let is_asked_for = |comment: &String| {
            comment.lines().any(|line| line.starts_with("/cherry-pick") || line.starts_with("/pull-request"))
        };
        let backport = if has_label("release:merged") {
            Some(Backport::Merged)
        } else if has_label("release:cherry-pick-failed") {
            None
        } else {
            (has_label("release:backport") || self.comments.iter().any(is_asked_for)).then_some(Backport::Requested)
        };
        Some(Fix { closed_on: TimeZone::UTC.to_datetime(closed_at).date(), backport })
    }
}
