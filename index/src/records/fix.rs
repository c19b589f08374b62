//! What an issue's state, labels and thread say of its fix, and of a way round the bug.

use std::sync::LazyLock;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use kb_crash::Version;
use kb_matcher::{Backport, Closing};
use regex::Regex;

use super::{Issue, IssueId, Place, Sighting, links};

const LAST_WORDS: usize = 2;
const MAX_QUOTE_LENGTH: usize = 240;

/// `Looks like a duplicate of #12`: too unsure to fold the issue, yet probably why it was closed.
static DUPLICATE_TALK: LazyLock<Regex> =
    LazyLock::new(|| words(r"\b(duplicate|dupe?|same (bug|issue|problem)) +(of|as|with|to)\b"));
/// `Closing as no reproducer was provided`, `I can't reproduce this`
static GIVING_UP: LazyLock<Regex> = LazyLock::new(|| {
    words(
        r"(cannot|can(?u:['’])?t|can not|couldn(?u:['’])t|could not|unable to|not able to) repro|(not |un|ir)reproducible|(no|without an?|lack of an?) (repro|test ?case)|no response|works for me|won'?t ?fix|not a bug|\b(stale|inactivity)\b",
    )
});
/// `Fixed in trunk.`, `The patch has landed`, `It no longer crashes`
static SIGN_OF_FIX: LazyLock<Regex> = LazyLock::new(|| {
    words(
        r"\b(fixed|resolved|landed|fix (is|was|has been) (merged|committed|pushed))\b|^/cherry-pick|no longer (crash|assert)",
    )
});
/// `will be fixed by`, `once this is fixed`, `a fixed vector`
static NO_FIX_YET: LazyLock<Regex> = LazyLock::new(|| {
    words(
        r"\b(be|get|gets|getting|once|when|until|after|a|an|never|reverted)\b( \w+){0,2} (fixed|resolved|landed)|fixed[- ](point|size|length|width|vector)",
    )
});
/// `This still crashes on 19.1.7`, `I am seeing this again`
static SEEN_AGAIN: LazyLock<Regex> = LazyLock::new(|| {
    words(
        r"\bstill (\w+ )?(crash|assert|segfault|happen|occur|repro|fail|broken|present|see|get|hit|there)|(crash|happen|see|hit)\w* (this |it )?again|(not|n't) (been )?(fully |really |actually )?fixed",
    )
});
/// `Fixed by #12`, `This was fixed in 4f2a9c1.`
static FIXED_BY: LazyLock<Regex> =
    LazyLock::new(|| words(r"\b(?:fixed|resolved) (?:by|in|with|via):? +(?:commit |PR |pull request )?(?u:([^ ]+))"));
/// `As a workaround, pass`, `It goes away with`, `does not crash with`
static WAY_ROUND: LazyLock<Regex> = LazyLock::new(|| {
    words(
        r"work(s|ed)?[- ]?around|(goes|go|went) away|disappears|\bavoid(s|ed)?\b|(n't|not|no|no longer) (crash|happen|occur)(es|s)? (with|if|when|at|using)\b|(works|compiles|builds)( fine| ok| successfully)? (with|if|when|at|using)\b",
    )
});
/// `-fno-vectorize`, `-O1`, `--relocation-model=pic`
static OPTION: LazyLock<Regex> = LazyLock::new(|| words(r#"(^|[ `'"(])(-O[0-3szg]\b|--?[a-z][a-z0-9+-]{2,})"#));
/// `The workaround does not work`, `it still crashes`
static NO_HELP: LazyLock<Regex> = LazyLock::new(|| words(r"\?|\bstill\b|(n't|not) (work|help|avoid|go)|no work"));

fn words(pattern: &str) -> Regex {
    Regex::new(&format!("(?i-u){pattern}")).expect("a fixed pattern")
}

impl Issue {
    /// `None` unless it may have been closed for a fix. The day on which a duplicate was closed dates nothing.
    pub fn closing(&self) -> Option<Closing> {
        let sightings = self.sightings();
        self.closing_among(sightings.iter().map(|(crash, sighting)| (sighting, crash.compiler_version())))
    }

    /// Like [`Self::closing`], for a caller that has read the issue's crashes already.
    pub(crate) fn closing_among<'a>(
        &self,
        sightings: impl Iterator<Item = (&'a Sighting, Option<Version>)>,
    ) -> Option<Closing> {
        let status = &self.summary.status;
        let closed_on = TimeZone::UTC.to_datetime(status.closed_at.filter(|_| status.is_fixed())?).date();
        let mut last_words = self.comments.iter().rev().take(LAST_WORDS);
        let is_other_reason = |comment: &String| {
            DUPLICATE_TALK.is_match(comment) || (GIVING_UP.is_match(comment) && !says_fixed(comment))
        };
        if status.fix.is_none() && last_words.any(is_other_reason) {
            return None;
        }
        let backport = self.backport();
        let dates_a_fix = self.has_sign_of_fix(backport) && !is_seen_after(closed_on, sightings);
        Some(Closing { closed_on, dates_a_fix, backport })
    }

    /// The thread's last sentence that names an option as a way round the bug. Nobody has checked it.
    pub(crate) fn workaround(&self) -> Option<String> {
        let is_way_round = |sentence: &&str| {
            sentence.len() <= MAX_QUOTE_LENGTH
                && WAY_ROUND.is_match(sentence)
                && OPTION.is_match(sentence)
                && !NO_HELP.is_match(sentence)
        };
        let lines = self.texts().flat_map(links::own_words).filter(|line| line.contains('-'));
        lines.flat_map(sentences).filter(is_way_round).last().map(str::to_owned)
    }

    /// Whether the thread's last word on the matter is that it was fixed. With none, the tracker's fields decide.
    fn has_sign_of_fix(&self, backport: Option<Backport>) -> bool {
        let is_marked_fixed = self.summary.status.fix.is_some()
            || backport.is_some()
            || self.summary.id.is_llvm_bugzilla()
            || links::migrated_resolution(&self.summary.id, &self.body) == Some("FIXED");
        let is_seen_again = |comment: &String| links::own_words(comment).any(|line| SEEN_AGAIN.is_match(line));
        // A commit closes an issue without a comment, so a complaint may be older than the fix, unless one is announced.
        match self.comments.iter().rposition(|comment| says_fixed(comment)) {
            Some(last) => !self.comments[last + 1..].iter().any(is_seen_again),
            None => is_marked_fixed && !self.comments.last().is_some_and(is_seen_again),
        }
    }

    fn backport(&self) -> Option<Backport> {
        let has_label = |name: &str| self.labels.iter().any(|label| label == name);
        let is_asked_for = |comment: &String| {
            comment.lines().any(|line| line.starts_with("/cherry-pick") || line.starts_with("/pull-request"))
        };
        if has_label("release:merged") {
            Some(Backport::Merged)
        } else if has_label("release:cherry-pick-failed") {
            None
        } else {
            (has_label("release:backport") || self.comments.iter().any(is_asked_for)).then_some(Backport::Requested)
        }
    }
}

/// The address of the pull request or commit of which the comments last say plainly that it fixed `id`.
pub(super) fn stated_fix(id: &IssueId, comments: &[String]) -> Option<String> {
    let repository = id.default_url()?.split_once("/issues/")?.0.to_owned();
    let address = |sentence: &str| {
        let word = links::bare_reference(&FIXED_BY.captures(sentence)?[1]);
        let is_hash = (7..=40).contains(&word.len())
            && word.bytes().all(|byte| byte.is_ascii_hexdigit())
            && !word.bytes().all(|byte| byte.is_ascii_digit());
        match word.strip_prefix('#').and_then(|number| number.parse::<u64>().ok()) {
            Some(number) => Some(format!("{repository}/pull/{number}")),
            None if is_hash => Some(format!("{repository}/commit/{word}")),
            None => {
                let (kind, rest) = word.strip_prefix(&repository)?.strip_prefix('/')?.split_once('/')?;
                let name = rest.split(|c: char| !c.is_ascii_hexdigit()).next().filter(|name| !name.is_empty())?;
                ["pull", "commit"].contains(&kind).then(|| format!("{repository}/{kind}/{name}"))
            }
        }
    };
    let candidates = comments.iter().rev().filter(|comment| FIXED_BY.is_match(comment));
    candidates.filter_map(|comment| statements_of_fix(comment).filter_map(address).last()).next()
}

fn says_fixed(comment: &str) -> bool {
    SIGN_OF_FIX.is_match(comment) && statements_of_fix(comment).next().is_some()
}

fn statements_of_fix(comment: &str) -> impl Iterator<Item = &str> {
    links::own_words(comment).flat_map(sentences).filter(|sentence| {
        SIGN_OF_FIX.is_match(sentence)
            && !NO_FIX_YET.is_match(sentence)
            && !links::is_hedged(&sentence.replace("o longer", "o_longer"))
    })
}

/// Whether a comment shows the crash on a compiler that would have had a fix of that day.
fn is_seen_after<'a>(day: Date, mut sightings: impl Iterator<Item = (&'a Sighting, Option<Version>)>) -> bool {
    sightings.any(|(sighting, version)| {
        matches!(sighting.place, Place::Comment(_))
            && version.and_then(|version| version.has_main_of(day)) == Some(true)
    })
}

fn sentences(line: &str) -> impl Iterator<Item = &str> {
    line.split_inclusive(". ").map(str::trim)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Origin, Report, State};

    fn closed(body: &str, comments: &[&str]) -> Issue {
        let id = IssueId::tracker("llvm/llvm-project", 7).unwrap();
        let mut report = Report::new(id.clone(), Origin::Json);
        report.body = Some(body.to_owned());
        report.comments = Some(comments.iter().map(ToString::to_string).collect());
        (report.status.state, report.status.closed_at) = (State::Closed, "2024-05-01T00:00:00Z".parse().ok());
        Issue::merge(id, vec![report]).unwrap()
    }

    #[test]
    fn a_closing_dates_a_fix_only_with_a_sign_of_one_and_no_later_sighting() {
        let crash = |version| format!("```\nStack dump:\n0. Program arguments: clang\nclang version {version}\n```");
        let (before, after) = (crash("18.1.8"), crash("19.1.7"));
        for (comments, expected) in [
            (&["Fixed in trunk."][..], Some(true)),
            (&["Still crashes on 18.", "The patch has landed, thanks!"], Some(true)),
            (&["It no longer crashes on main."], Some(true)),
            (&["Fixed by #90", &before], Some(true)),
            (&["Fixed by #90", &after], Some(false)),
            (&["Fixed by #90", "This still crashes for me."], Some(false)),
            (&[], Some(false)),
            (&["Is this fixed?", "Probably fixed by now"], Some(false)),
            (&["This will be fixed by #90", "It needs a fixed-length vector."], Some(false)),
            (&["> Fixed by #90"], Some(false)),
            (&["Closing as no reproducer was provided."], None),
            (&["I can't reproduce this any more."], None),
            (&["I couldn’t reproduce it."], None),
        ] {
            assert_eq!(closed("", comments).closing().map(|closing| closing.dates_a_fix), expected, "{comments:?}");
        }
    }

    #[test]
    fn bugzillas_resolution_counts() {
        let closing = |resolution| {
            let table = format!("| Bugzilla Link | [4](https://llvm.org/bz4) |\n| Resolution | {resolution} |\n");
            closed(&table, &[]).closing().map(|closing| closing.dates_a_fix)
        };
        assert_eq!(["FIXED", "WONTFIX", "WORKSFORME", "DUPLICATE"].map(closing), [Some(true), None, None, None]);
    }

    #[test]
    fn a_plain_statement_names_the_fix() {
        for (comment, expected) in [
            ("Fixed by #90.", Some("pull/90")),
            ("Thanks. This was fixed in 4f2a9c1, closing", Some("commit/4f2a9c1")),
            ("Resolved by https://github.com/llvm/llvm-project/pull/90/files", Some("pull/90")),
            ("Fixed by https://example.com/llvm/llvm-project/pull/90", None),
            ("Fixed in 19.1.0", None),
            ("Probably fixed by #90", None),
            ("Will be fixed by #90", None),
            ("Not fixed by #90", None),
        ] {
            let expected = expected.map(|path| format!("https://github.com/llvm/llvm-project/{path}"));
            assert_eq!(closed("", &[comment]).summary.status.fix, expected, "{comment}");
        }
    }

    #[test]
    fn a_workaround_is_a_sentence_with_an_option() {
        for (comment, expected) in [
            (
                "Same here. As a workaround, pass `-fno-vectorize`. Thanks",
                Some("As a workaround, pass `-fno-vectorize`."),
            ),
            ("It doesn't crash with -O1", Some("It doesn't crash with -O1")),
            ("Is -O1 a workaround?", None),
            ("The workaround of -O1 does not help", None),
            ("A workaround is to rename the well-known function", None),
            ("```\nworks with -O1\n```", None),
        ] {
            assert_eq!(closed("", &[comment]).workaround().as_deref(), expected, "{comment}");
        }
    }
}
