//! How often a crash has been reported, and whether it is one bug.

use kb_index::{Answer, Pattern};
use kb_matcher::Hole;

use super::prose;

const MAX_LISTED: usize = 8;

/// Labelled lines. There are none if the answer has no pattern.
pub fn lines(answer: &Answer) -> Vec<(&'static str, String)> {
    let Some(pattern) = &answer.pattern else { return Vec::new() };
    let mut lines = vec![(
        "reported",
        [Some(history(pattern)), nature(pattern)].into_iter().flatten().collect::<Vec<_>>().join("; "),
    )];
    if pattern.separate.len() > 1 {
        lines.push(("issues", prose::list(&pattern.separate, MAX_LISTED) + ", which nobody has linked"));
    }
    lines
}

/// A clause for why separate bugs are thought to end in one crash.
pub fn cause(hole: Hole) -> &'static str {
    match hole {
        Hole::CatchAll => "it is a general check, far from the cause",
        Hole::Dismissed => "two of its issues were marked as different bugs",
        Hole::AddedTwice => "it was added to several issues",
        Hole::FixDays => "its issues were fixed on different days",
        Hole::Messages => "its issues end in different messages",
        Hole::Opcodes => "its issues are about different opcodes or types",
        Hole::Passes => "its issues crash in different passes",
        Hole::Targets => "its issues are for different targets",
        Hole::Callers => "its issues reach it from different callers",
    }
}

/// `6 times since 2023-04, 2 still open`
fn history(&Pattern { issues, open, stateless, undated, first_seen, .. }: &Pattern) -> String {
    let month = first_seen.map(|time| time.strftime("%Y-%m"));
    if issues == 1 {
        return month.map_or("once".to_owned(), |month| format!("once, in {month}"));
    }
    let since = month.map(|month| format!(" since {month}{}", if undated > 0 { " or earlier" } else { "" }));
    let still_open = match (open, stateless) {
        (0, 0) => "none still open".to_owned(),
        (0, _) => "none known to be open".to_owned(),
        (_, 0) => format!("{open} still open"),
        _ => format!("at least {open} still open"),
    };
    format!("{}{}, {still_open}", prose::count(issues as u64, "time"), since.unwrap_or_default())
}

fn nature(pattern: &Pattern) -> Option<String> {
    match pattern.hole {
        Some(hole) => Some(format!("separate bugs end in this crash: {}", cause(hole))),
        None if pattern.separate.len() > 1 => Some("the reports agree, so they look like one bug".to_owned()),
        None => (pattern.issues > 1).then(|| "the tracker links them as one bug".to_owned()),
    }
}
