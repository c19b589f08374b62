//! Links between issues that are stated in their text.
//!
//! A wrong link hides an issue, so only a plain statement counts: the sentence must start with
//! one of a few openings and may not be a question, a quotation or a choice.

use std::sync::LazyLock;

use regex::Regex;

use super::IssueId;

/// `Duplicate of #12`, `This is a dup of https://…/issues/12`, `Closing as a duplicate of a/b#12`
static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
    let opening = r"(?:(?:yes|yep|yeah|indeed|sorry|ah|oh|ok|okay|thanks|right|confirmed|so|then)[,:!]? +)*(?:(?:(?:this|that|it)(?: bug| issue| one)?(?: is|'s| has been| was)(?: indeed| actually| just| also)?|(?:I'm |I am |I'll )?(?:closing|closed|close|marking|resolving)(?: this| it)?(?: bug| issue| one)?(?: as)?) +)?(?:(?:marked|closed) as +)?(?:an? +)?(?:exact +)?";
    let source = format!(
        r"(?i-u:(?:^|[.!] +)[* ]*{opening}(?:duplicate|dupe?) +(?:of|with|to):? +(?:bug +|issue +)?)([^ ]+)(.*)"
    );
    Regex::new(&source).expect("a fixed pattern")
});

/// Anywhere in the sentence, these make it a guess.
static HEDGE: LazyLock<Regex> = LazyLock::new(|| {
    let words = "or|but|if|unless|though|although|however|except|not|no|maybe|perhaps|probably|likely|possibly|presumably|apparently|arguably|potentially|partly|partially|seems?|seemingly|appears?|looks|think|thought|believe|guess|suspect|suppose|assume|hope|might|may|could|unsure|afaik|afaict|afaics|iiuc|iirc|imo|imho";
    Regex::new(&format!(r"(?i-u)\?|n't\b|\b(?:{words})\b")).expect("a fixed pattern")
});
/// These take an earlier statement back.
static DENIAL: LazyLock<Regex> = LazyLock::new(|| {
    let denial = r"(?:\bnot|n't|\bno longer|\bnever)(?: +[a-z']+){0,4} +dup|\bun-?dup";
    let second_thought = r"(?:^|[.!:] +)(?:or (?:maybe |perhaps )?not|(?:actually|wait|oops|edit)[,:]? +(?:no\b|not\b|it's not|it isn't)|never ?mind|scratch that)";
    Regex::new(&format!("(?i-u){denial}|{second_thought}")).expect("a fixed pattern")
});

/// The issue of which the comments last say that `id` is a duplicate.
pub(crate) fn stated_original(id: &IssueId, comments: &[String]) -> Option<IssueId> {
    let mut original = None;
    for comment in comments.iter().filter(|comment| ["dup", "Dup", "DUP"].iter().any(|word| comment.contains(word))) {
        for line in unwrapped(own_words(comment)) {
            if DENIAL.is_match(&line) {
                original = None;
            } else if let Some(found) = STATEMENT.captures(&line) {
                let rest = format!("{}{}", &found[1][found[1].trim_end_matches(['?', ')', '.']).len()..], &found[2]);
                // What follows "which" or "and" is about the other issue, or about what to do next.
                let claim = [". ", ", which ", " and "]
                    .iter()
                    .fold(rest.as_str(), |text, end| text.split(end).next().unwrap_or(text));
                let is_question = rest
                    .split(". ")
                    .next()
                    .is_some_and(|sentence| sentence.trim_end_matches([')', ' ']).ends_with('?'));
                original = reference(id, &found[1]).filter(|_| !HEDGE.is_match(claim) && !is_question).or(original);
            }
        }
    }
    original
}

/// Joins the lines of a sentence that mail has wrapped, so that "I doubt that this is a" stays with its "duplicate of".
fn unwrapped<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut joined: Vec<String> = Vec::new();
    for line in lines {
        let goes_on = line.starts_with(|c: char| c.is_lowercase() || "#(".contains(c)) || line.starts_with("I ");
        match joined.last_mut().filter(|last| goes_on && last.ends_with(|c: char| c.is_alphanumeric() || c == ',')) {
            Some(last) => last.extend([" ", line]),
            None => joined.push(line.to_owned()),
        }
    }
    joined
}

/// `*** Bug 12 has been marked as a duplicate of this bug. ***`
pub(crate) fn stated_duplicates(id: &IssueId, comments: &[String]) -> Vec<IssueId> {
    let lines = comments
        .iter()
        .filter(|comment| comment.contains("duplicate of this bug"))
        .flat_map(|comment| own_words(comment));
    lines
        .filter_map(|line| {
            reference(id, line.split_once(" has been marked as a duplicate of this bug")?.0.rsplit(' ').next()?)
        })
        .collect()
}

/// The Bugzilla bug that an issue was migrated from: `| Bugzilla Link | [12](https://llvm.org/bz12) |`.
pub(crate) fn migrated_from(id: &IssueId, body: &str) -> Option<IssueId> {
    let table = &body[..body.floor_char_boundary(200)];
    let (_, cell) = table.split_once("| Bugzilla Link |").filter(|_| id.is_in_bugzillas_successor())?;
    Some(IssueId::bugzilla(cell.trim_start().strip_prefix('[')?.split(']').next()?.parse().ok()?))
}

/// How that bug was resolved, which came over only as a row of the body: `| Resolution | WONTFIX |`.
pub(super) fn migrated_resolution<'a>(id: &IssueId, body: &'a str) -> Option<&'a str> {
    migrated_from(id, body)?;
    let (_, cell) = body[..body.floor_char_boundary(400)].split_once("| Resolution |")?;
    Some(cell.split('|').next()?.trim())
}

/// Whether a sentence is a guess, a question or a denial.
pub(super) fn is_hedged(sentence: &str) -> bool {
    HEDGE.is_match(sentence)
}

/// Lines that are neither quoted nor code.
pub(super) fn own_words(comment: &str) -> impl Iterator<Item = &str> {
    comment.split("```").step_by(2).flat_map(str::lines).map(str::trim).filter(|line| !line.starts_with('>'))
}

/// A word without the punctuation around it. Of a Markdown link, the address.
pub(super) fn bare_reference(word: &str) -> String {
    let word = word.replace("&#8203;", "").replace('\u{200b}', "");
    let word = word.split_once("](").map_or(word.as_str(), |(_, url)| url);
    word.trim_matches(|c: char| ".,;:!()<>*`".contains(c)).to_owned()
}

fn reference(from: &IssueId, word: &str) -> Option<IssueId> {
    let word = &bare_reference(word);
    match word.trim_start_matches('#').parse() {
        Ok(number) if word.starts_with('#') || from.repository().ends_with("bugzilla") => from.sibling(number),
        // On GitHub, Bugzilla's sentence with a bare number was never renumbered.
        Ok(number) => (from.is_in_bugzillas_successor() && number <= 52_601).then(|| IssueId::bugzilla(number)),
        Err(_) if word.contains("://") => IssueId::parse(word),
        // `owner/name#12` is on the writer's own host.
        Err(_) if from.has_host() => IssueId::parse(&format!("{}/{word}", from.repository().split('/').next()?)),
        Err(_) => IssueId::parse(word),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_reference_stays_on_its_host() {
        let id = IssueId::parse("git.example.com/cc/llvm#9").unwrap();
        let original = |comment: &str| stated_original(&id, &[comment.to_owned()]).unwrap().to_string();
        assert_eq!(original("Duplicate of #12"), "git.example.com/cc/llvm#12");
        assert_eq!(original("Duplicate of llvm/llvm-project#12"), "git.example.com/llvm/llvm-project#12");
        assert_eq!(original("Duplicate of https://github.com/llvm/llvm-project/issues/12"), "llvm/llvm-project#12");
    }

    #[test]
    fn only_plain_statements_link() {
        let id = IssueId::parse("llvm/llvm-project#9").unwrap();
        let original = |comment: &str| stated_original(&id, &[comment.to_owned()]).map(|id| id.to_string());
        for plain in [
            "Duplicate of #12",
            "Thanks. This is a duplicate of #12.",
            "Closing as a dup of https://github.com/llvm/llvm-project/issues/12, which has a reduced case",
            "Duplicate of: [#12](https://github.com/llvm/llvm-project/issues/12)",
            "*** This bug has been marked as a duplicate of bug llvm/llvm-project#12 ***",
        ] {
            assert_eq!(original(plain).as_deref(), Some("llvm/llvm-project#12"), "{plain}");
        }
        for doubtful in [
            "Likely duplicate of #12",
            "Looks like a duplicate of #12.",
            "Duplicate of #12?",
            "Duplicate of #12, I think",
            "Duplicate of #12 or #13",
            "I don't think this is a\nduplicate of #12.",
            "It may well be a\nduplicate of #12.",
            "Duplicate of #12 (presumably)",
            "Duplicate of #12, though the stack differs",
            "Duplicate of #12 and #13?",
            "Duplicate of #12. Or maybe not.",
            "Duplicate of #12\n\nEdit: no, it is another bug",
            "Duplicate of #12. On reflection it isn't really a duplicate.",
            "This is not a duplicate of #12",
            "> Duplicate of #12\n\nWhy?",
            "#11 was closed as a duplicate of #12",
            "Duplicate of #12\nSorry, not a duplicate after all.",
        ] {
            assert_eq!(original(doubtful), None, "{doubtful}");
        }
    }
}
