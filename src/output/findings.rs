//! A sentence for each piece of evidence, and for where a crash was seen.

use kb_index::{IssueId, Match, Place, Sighting};
use kb_matcher::{Doubt, Evidence, Finding, Hole, MessageKind};

use super::prose;

/// Puts a finding into words, as the `kb` command does. They may quote an issue, which is untrusted text.
pub fn sentence(finding: &Finding) -> String {
    sentence_about("the issue", finding)
}

/// `issue` is what to call the side that is not the log.
pub fn sentence_about(issue: &str, finding: &Finding) -> String {
    match finding {
        Finding::SameMessage { kind, is_generic, spread } => {
            let spread = spread
                .map(|spread| format!(" (in {} of {} issues with a crash)", spread.issues, spread.issues_with_crash));
            format!("same {}{}{}", if *is_generic { "generic " } else { "" }, noun(*kind), spread.unwrap_or_default())
        }
        Finding::SimilarMessage(kind) => format!("similar {}", noun(*kind)),
        Finding::OtherMessage(kind, text) => format!("another {}: {text}", noun(*kind)),
        Finding::MessageOnlyInIssue(MessageKind::Assertion, text) => format!("{issue}'s build asserts: {text}"),
        Finding::MessageOnlyInIssue(kind, text) => format!("{issue} has a {}: {text}", noun(*kind)),
        Finding::MessageOnlyInLog(kind) => format!("{issue} shows no {}", noun(*kind)),
        Finding::SamePass => "same pass".to_owned(),
        Finding::OtherPass(name) => format!("another pass: {name}"),
        Finding::SharedFrames { first, shared: 1, from_top: 1, .. } => format!("same top frame {first}"),
        Finding::SharedFrames { first, shared: 1, .. } => format!("one shared frame, {first}"),
        Finding::SharedFrames { first, from_top: from_top @ 2.., .. } => {
            format!("top {from_top} named frames agree, from {first}")
        }
        Finding::SharedFrames { first, shared, named, .. } => {
            format!("{shared} of {named} named frames agree, from {first}")
        }
        Finding::OtherTopFrame(name) => format!("{issue} crashes in {name}"),
        Finding::NoFramesInIssue => format!("{issue} names no frames"),
        Finding::SameAddresses => "same addresses in the same binary".to_owned(),
        Finding::OtherTypes => "the message's types or source file".to_owned(),
        Finding::OtherTarget => "another target".to_owned(),
        Finding::OtherTool => "another tool".to_owned(),
        Finding::NoCrashInIssue => format!("{issue} shows no crash log"),
        Finding::WordsInTitle(words) if words.is_empty() => "its title names part of the crash".to_owned(),
        Finding::WordsInTitle(words) => format!("its title names `{}`", words.join("`, `")),
        Finding::WordsInText => "some words in common".to_owned(),
        Finding::Doubt(Doubt::Hole(Hole::CatchAll)) => "unsure, because many bugs end in this check".to_owned(),
        Finding::Doubt(Doubt::NothingSpecific) => "unsure, because what agrees is not one bug's alone".to_owned(),
        Finding::Doubt(Doubt::Differs) => "unsure, because the pass, target, opcode or callers differ".to_owned(),
        Finding::Doubt(Doubt::Hole(_)) => "unsure, because separate bugs end in this crash".to_owned(),
        Finding::Doubt(Doubt::CheckedCompiler) => {
            "unsure, because in this compiler separate bugs often leave the same log".to_owned()
        }
        Finding::Doubt(Doubt::CompilesOn(release)) => {
            format!(
                "it may be another bug: your file compiles with {release}, which the issue's reproducer still crashes"
            )
        }
        Finding::Doubt(Doubt::CrashesOn(release)) => {
            format!("it may be another bug: your file still crashes {release}, in which the issue is fixed")
        }
        Finding::Doubt(Doubt::AlreadyFixed) => {
            "unsure, because the issue was closed before your compiler was made".to_owned()
        }
    }
}

pub fn agreeing(evidence: &Evidence) -> Vec<String> {
    evidence.findings.iter().filter(|finding| finding.agrees()).map(sentence).collect()
}

pub fn differing(evidence: &Evidence) -> Vec<String> {
    evidence.findings.iter().filter(|finding| !finding.agrees()).map(sentence).collect()
}

/// `in comment 3 of llvm/llvm-project#12, with clang 19.0.0git`
pub fn sighting(found: &Match) -> Option<String> {
    Some(sighting_in(found.sighting.as_ref()?, Some(&found.seen_in).filter(|id| **id != found.issue.id)))
}

/// `in comment 2 of llvm/llvm-project#7, with clang 17.0.6`
pub fn sighting_in(Sighting { place, tool, version, loaded_from, .. }: &Sighting, issue: Option<&IssueId>) -> String {
    let place = match place {
        Place::Title => "the title".to_owned(),
        Place::Comment(number) => format!("comment {number}"),
        Place::UsersLog | Place::AddedLog if loaded_from.is_some() => "a log".to_owned(),
        Place::UsersLog | Place::AddedLog => "the log that you added".to_owned(),
        Place::Replay => "a run of the reproducer".to_owned(),
        Place::Starter => "a built-in run of the reproducer".to_owned(),
        Place::Body => "the report".to_owned(),
    };
    let issue = issue.map(|id| format!(" of {id}")).unwrap_or_default();
    let source = loaded_from.as_ref().map(|source| format!(" from {source}")).unwrap_or_default();
    let compiler = prose::compiler_named(tool.as_deref(), version.as_deref());
    format!("in {place}{issue}{source}{}{compiler}", if compiler.is_empty() { "" } else { ", with " })
}

fn noun(kind: MessageKind) -> &'static str {
    match kind {
        MessageKind::Assertion => "assertion",
        MessageKind::Complaint => "verifier complaint",
        MessageKind::Other => "message",
    }
}
