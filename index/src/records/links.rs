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

/// The issue of which the comments last say that `id` is a duplicate.
pub(crate) fn stated_original(id: &IssueId, comments: &[String]) -> Option<IssueId> {
    let mut original = None;
    for line in comments
        .iter()
        .flat_map(|comment| own_words(comment))
        .filter(|line| line.contains("dup") || line.contains("Dup") || line.contains("DUP"))
    {
        let lower = line.to_ascii_lowercase();
        if ["not a dup", "n't a dup", "not an exact dup", "no longer a dup"].iter().any(|denial| lower.contains(denial))
        {
            original = None;
        } else if let Some(found) = STATEMENT.captures(line) {
            let rest = format!("{}{} ", &found[1], &found[2]).to_ascii_lowercase();
            let sentence = rest.split(". ").next().unwrap_or_default();
            let doubts = [
                "? ",
                "?)",
                " or ",
                "i think",
                "i believe",
                "i guess",
                "i suspect",
                "maybe",
                "perhaps",
                "probably",
                "likely",
                "possibly",
                "not sure",
                " but ",
                " if ",
                "unless",
                "afai",
                "iiuc",
                "seems",
            ];
            let is_doubted = doubts
                .iter()
                .enumerate()
                .any(|(index, doubt)| sentence.contains(doubt) && !(index > 9 && sentence.contains(" and ")));
            original = reference(id, &found[1]).filter(|_| !is_doubted).or(original);
        }
    }
    original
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
    let (_, cell) = table.split_once("| Bugzilla Link |").filter(|_| id.is_llvm_issue())?;
    Some(IssueId::bugzilla(cell.trim_start().strip_prefix('[')?.split(']').next()?.parse().ok()?))
}

/// Lines that are neither quoted nor code.
fn own_words(comment: &str) -> impl Iterator<Item = &str> {
    comment.split("```").step_by(2).flat_map(str::lines).map(str::trim).filter(|line| !line.starts_with('>'))
}

fn reference(from: &IssueId, word: &str) -> Option<IssueId> {
    let word = word.replace("&#8203;", "").replace('\u{200b}', "");
    let word = word.split_once("](").map_or(word.as_str(), |(_, url)| url);
    let word = word.trim_matches(|c: char| ".,;:!()<>*".contains(c));
    match word.trim_start_matches('#').parse() {
        Ok(number) if word.starts_with('#') || from.repository().ends_with("bugzilla") => from.sibling(number),
        // On GitHub, Bugzilla's sentence with a bare number was never renumbered.
        Ok(number) => (from.is_llvm_issue() && number <= 52_601).then(|| IssueId::bugzilla(number)),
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
            "This is not a duplicate of #12",
            "> Duplicate of #12\n\nWhy?",
            "#11 was closed as a duplicate of #12",
            "Duplicate of #12\nSorry, not a duplicate after all.",
        ] {
            assert_eq!(original(doubtful), None, "{doubtful}");
        }
    }
}
