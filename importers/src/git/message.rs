//! What a commit's message says: which issues it fixes, and which other commits it repeats or undoes.

use std::sync::LazyLock;

use jiff::civil::{Date, date};
use kb_index::IssueId;
use regex::Regex;
use xxhash_rust::xxh3::xxh3_64;

/// `PR123` was a bug in LLVM's Bugzilla, which ended at this number. People went on saying so for about a year.
const LAST_BUGZILLA_NUMBER: u64 = 52_601;
const LAST_DAY_OF_BUGZILLA_NUMBERS: Date = date(2022, 12, 31);

/// `#7`, `llvm/llvm-project#7`, `https://github.com/llvm/llvm-project/issues/7`, `PR7`
const ISSUE: &str = r"(?:https?://[!-~]+?(?:/issues/|\?id=)|(?:[\w.-]+/[\w.-]+)?#|PR|GH-?)\d+\b";
static ISSUES: LazyLock<Regex> = LazyLock::new(|| pattern(ISSUE));
/// `Fixes #7`, `close: #7, #8`, with what stands before it in its sentence.
static CLAIM: LazyLock<Regex> = LazyLock::new(|| {
    let verb = r"\b(?:fix(?:es|ed)?|close[sd]?|resolve[sd]?)";
    pattern(&format!(r"{verb}:?\s+(?:(?:issues?|bugs?) )?<?({ISSUE}(?:(?:,|,? and| &)?[ \t]+{ISSUE}|,{ISSUE})*)"))
});
/// `This partially`, `does not`: the end of the text before a claim that is none.
static HALF_CLAIM: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?:\b(?:partial|partially|partly|part of|not|might|may|maybe|towards?|help|helps|needed|step)|n't)(?:\s+\w+){0,2}\s+$",
    )
});
/// `This reverts commit 4f2a9c1`, `Reverts llvm/llvm-project#90`, `Relands #90`, `Reapply 4f2a9c1`
static TARGET: LazyLock<Regex> = LazyLock::new(|| {
    let verb = r"\b(?:reverts?|re-?lands?|re-?appl(?:y|ies)|re-?commits?)(?: of)?(?: commits?| PR)?:?\s+";
    pattern(&format!(r"{verb}(?:([0-9a-f]{{7,64}})\b|(?:[\w./-]*#|https://[!-~]+/pull/)(\d+))"))
});
/// `(cherry picked from commit 4f2a9c1…)`
static PICKED_FROM: LazyLock<Regex> = LazyLock::new(|| pattern(r"cherry[ -]picked from commit ([0-9a-f]{7,64})"));
/// `Revert "…"`, `[Sema] Reland "…"`
static LEADING_VERB: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:release/[\w.]+: |\[[\w ./+-]*\] ?)*(?:(revert)|re-?land|re-?apply|re-?commit)\b"));
/// `(#90)`
static PULL_REQUEST: LazyLock<Regex> = LazyLock::new(|| pattern(r"\(#(\d+)\)"));

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i-u){source}")).expect("a fixed pattern")
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Message {
    pub(super) fixes: Vec<IssueId>,
    /// The one that it was merged from.
    pub(super) pull_request: Option<u64>,
    /// A digest of its subject, by which a revert that gives no hash names it.
    pub(super) subject: u64,
    pub(super) action: Action,
    /// The commits that `action` is about.
    pub(super) targets: Vec<Reference>,
    /// Those that it is a copy of.
    pub(super) picked_from: Vec<Reference>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Action {
    #[default]
    Change,
    Revert,
    Reland,
}

/// A way to name a commit.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Reference {
    /// It may be cut short.
    Hash(String),
    PullRequest(u64),
    Subject(u64),
}

impl Message {
    /// `repository` is the clone's, and `day` the commit's.
    pub(super) fn read(text: &str, repository: &str, day: Date) -> Self {
        let (subject, body) = text.split_once('\n').unwrap_or((text, ""));
        let action = match LEADING_VERB.captures(subject) {
            Some(verb) if verb.get(1).is_none() || subject.matches("Revert \"").count() == 2 => Action::Reland,
            Some(_) => Action::Revert,
            None if body.lines().any(|line| line.starts_with("This reverts commit")) => Action::Revert,
            None => Action::Change,
        };
        let numbers: Vec<u64> = PULL_REQUEST.captures_iter(subject).filter_map(|found| found[1].parse().ok()).collect();
        let pull_request =
            numbers.last().copied().filter(|number| subject.trim_end().ends_with(&format!("(#{number})")));
        let mut message = Self { pull_request, action, subject: digest(subject), ..Self::default() };
        message.picked_from =
            PICKED_FROM.captures_iter(body).map(|found| Reference::Hash(found[1].to_owned())).collect();

        let quoted = subject.split_once('"').and_then(|(_, rest)| Some(rest.rsplit_once('"')?.0));
        if action != Action::Change {
            message.targets.extend(TARGET.captures_iter(text).filter_map(|found| match found.get(1) {
                Some(hash) => Some(Reference::Hash(hash.as_str().to_owned())),
                None => found[2].parse().ok().map(Reference::PullRequest),
            }));
            let others = numbers.iter().filter(|number| Some(**number) != pull_request);
            message.targets.extend(others.copied().map(Reference::PullRequest));
            message.targets.extend(quoted.map(|quoted| Reference::Subject(digest(quoted))));
        }
        // What a revert's subject quotes is no claim of its own.
        let claiming = if action == Action::Revert && quoted.is_some() { body } else { text };
        for claim in CLAIM.captures_iter(claiming) {
            let before = &claiming[..claim.get_match().start()];
            if !HALF_CLAIM.is_match(&before[before.floor_char_boundary(before.len().saturating_sub(60))..]) {
                message
                    .fixes
                    .extend(ISSUES.find_iter(&claim[1]).filter_map(|word| issue(word.as_str(), repository, day)));
            }
        }
        message
    }
}

/// A backport's subject and a revert's quotation may lack the number.
fn digest(subject: &str) -> u64 {
    xxh3_64(PULL_REQUEST.replace_all(subject, "").trim().as_bytes())
}

fn issue(word: &str, repository: &str, day: Date) -> Option<IssueId> {
    if word.contains('/') {
        return IssueId::parse(word);
    }
    let number = word.trim_start_matches(|c: char| !c.is_ascii_digit()).parse().ok()?;
    let is_bugzillas =
        word.starts_with(['P', 'p']) && number <= LAST_BUGZILLA_NUMBER && day <= LAST_DAY_OF_BUGZILLA_NUMBERS;
    if is_bugzillas { Some(IssueId::bugzilla(number)) } else { IssueId::tracker(repository, number) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fixes(text: &str, year: i16) -> String {
        let fixes = Message::read(text, "llvm/llvm-project", date(year, 1, 1)).fixes;
        Vec::from_iter(fixes.iter().map(|id| id.as_str().trim_start_matches("llvm/llvm-project"))).join(" ")
    }

    #[test]
    fn a_message_claims_only_what_it_says_it_fixes() {
        for (text, expected) in [
            ("[Sema] Check packs (#90)\n\nFixes #7", "#7"),
            ("x\n\ncloses: https://github.com/llvm/llvm-project/issues/7.", "#7"),
            ("x\n\nFixes #7 #8\nclose #9, #10 and llvm/llvm-project#11", "#7 #8 #9 #10 #11"),
            ("x\n\nThis fixes\n#7, and a typo.", "#7"),
            ("x\n\nResolves clangd/clangd#7", "clangd/clangd#7"),
            ("[SCEV] Fix PR63896", "#63896"),
            ("Fix a crash (#90)\n\nreference: https://github.com/llvm/llvm-project/issues/7", ""),
            ("Fix (#90)", ""),
            ("x\n\nFixes https://github.com/llvm/llvm-project/pull/7", ""),
            ("x\n\nThis partially fixes #7. It does not fully fix #8. The prefix #9", ""),
            ("Revert \"Fix #7\"\n\nThis reverts commit 4f2a9c1.\nFixes #8", "#8"),
            ("Reland \"Fix #7\"", "#7"),
        ] {
            assert_eq!(fixes(text, 2024), expected, "{text}");
        }
        assert_eq!(fixes("Fix PR4100", 2019), "llvm-bugzilla#4100");
    }
}
