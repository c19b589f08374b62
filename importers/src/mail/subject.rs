//! What a list mail's subject says: `[llvm-bugs] [Bug 12] New: The summary`.

use jiff::Timestamp;
use kb_index::IssueId;

/// 2021-12-01. Bugzilla was frozen by then, so later numbers are GitHub's.
const START_OF_GITHUB_ERA: i64 = 1_638_316_800;

/// Any Bugzilla writes `[Bug 12]`, so only the list's own tag shows that the number is LLVM's.
pub(super) fn github_id(subject: &str, sent_at: Option<Timestamp>) -> Option<IssueId> {
    let (_, rest) = subject.split_once("[Bug ").or_else(|| subject.split_once("[Issue "))?;
    let is_original =
        sent_at?.as_second() >= START_OF_GITHUB_ERA && subject.starts_with("[llvm-bugs]") && !subject.contains("Re:");
    IssueId::tracker("llvm/llvm-project", rest.split(']').next()?.parse().ok()?).filter(|_| is_original)
}

/// The summary after `[llvm-bugs] [Bug 12]`.
pub(super) fn without_tags(subject: &str) -> &str {
    ["[llvm-bugs", "[LLVMbugs", "[Bug ", "[Issue "].iter().fold(subject, |rest, tag| {
        rest.strip_prefix(tag).and_then(|rest| rest.split_once(']')).map_or(rest, |(_, rest)| rest.trim_start())
    })
}

/// `Issue 4711 in oss-fuzz: llvm:clang-fuzzer: Stack-overflow in …`, which is about no issue of the tracker.
/// A person's report that mentions OSS-Fuzz has a bug's tag.
pub(super) fn is_fuzzers_notice(subject: &str) -> bool {
    let subject = subject.to_ascii_lowercase();
    let has_tag = subject.contains("[bug ") || subject.contains("[issue ");
    let names_fuzz_target = subject.contains("issue ") && subject.contains(": llvm:") && subject.contains("fuzzer");
    !has_tag && (subject.contains("oss-fuzz") || names_fuzz_target)
}
