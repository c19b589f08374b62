//! Reduces a message to the part that is the same every time the bug strikes.

use crate::tables::{MESSAGES, Patterns};
use crate::{Compiler, Crash, Kind, rust};

/// Shorter explanations, such as "Invalid!", are told apart only by their condition.
const MIN_EXPLANATION_LENGTH: usize = 16;

/// Whether `text`, such as a title or a label, speaks of a crash in words.
pub fn speaks_of_crash(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    MESSAGES.crash_phrases.matches(&text)
        || text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').any(|word| MESSAGES.crash_words.matches(word))
}

pub(crate) fn heads_a_stack(line: &str) -> bool {
    line.len() < 400 && MESSAGES.stack_headings.matches(&line.to_ascii_lowercase())
}

pub(crate) fn blames_environment(message: &str) -> bool {
    MESSAGES.environment.matches(&message.to_ascii_lowercase())
}

pub(crate) fn is_out_of_memory(message: &str) -> bool {
    MESSAGES.out_of_memory.matches(&message.to_ascii_lowercase())
}

pub(crate) fn is_catch_all(crash: &Crash) -> bool {
    crash.from_verifier
        || crash.message.as_ref().is_some_and(|text| MESSAGES.catch_all.matches(&text.to_ascii_lowercase()))
}

pub(crate) fn is_generic(crash: &Crash) -> bool {
    let is_in = |patterns: &Patterns, text: &Option<String>| {
        text.as_ref().is_some_and(|text| patterns.matches(&text.to_ascii_lowercase()))
    };
    is_catch_all(crash)
        || is_in(&MESSAGES.generic, &crash.message)
        || is_in(&MESSAGES.generic_files, &crash.source_file)
}

/// The message without addresses, numbers and the user's names, and any detail split from it.
pub(crate) fn stable_form(crash: &Crash) -> Option<(String, Option<String>)> {
    let message = crash.message.as_deref()?;
    Some(match (crash.compiler, crash.kind) {
        // Many places raise one message, and a release build's stack may be missing.
        (Compiler::Rustc, _) => (rust::stable_message(message), crash.source_file.clone()),
        // The line moves with every release, and the file has gone from `.c` to `.cc`.
        (Compiler::Gcc, Kind::Assertion) => {
            (message.rsplit_once(", at").map_or(message, |(check, _)| check).to_owned(), None)
        }
        (_, kind) => stable_text(kind, message),
    })
}

fn stable_text(kind: Kind, message: &str) -> (String, Option<String>) {
    if kind == Kind::Assertion {
        // Conditions are reworded between releases far more often than their explanations.
        let explanation = message
            .rsplit_once("&&")
            .map(|(_, last)| last.trim())
            .filter(|last| last.starts_with('"') && last.len() >= MIN_EXPLANATION_LENGTH);
        return (explanation.map_or(message, |text| text.trim_matches(['"', ')', ' '])).to_owned(), None);
    }
    selection_failure(message).unwrap_or_else(|| (masked(message), None))
}

/// The opcode in the stable form of a message such as `Cannot select: X86ISD::VBROADCAST`.
pub(crate) fn opcode(stable: &str) -> Option<&str> {
    let (verb, opcode) = stable.split_once(": ")?;
    (is_selection_failure(verb) && !opcode.contains(' ')).then_some(opcode)
}

fn is_selection_failure(verb: &str) -> bool {
    verb.eq_ignore_ascii_case("cannot select") || verb.starts_with("unable to ")
}

/// `Cannot select: t5: i32 = opcode …` and GlobalISel's `unable to legalize instruction: %1:_(s32) = G_OP …`
pub(crate) fn selection_failure(message: &str) -> Option<(String, Option<String>)> {
    let (verb, node) = message.split_once(": ")?;
    if !is_selection_failure(verb) {
        return None;
    }
    if let Some(intrinsic) = node.strip_prefix("intrinsic ") {
        return Some((format!("{verb}: {}", intrinsic.split(' ').next()?), None));
    }
    let (result, operation) = node.split_once(" = ").unwrap_or(("", node));
    let mut words = operation.split(|c: char| !c.is_ascii_alphanumeric() && !"_:".contains(c));
    let opcode = words.clone().find(|word| word.starts_with("G_")).or_else(|| words.next())?;
    let types = result.rsplit([':', '(']).next().map(|types| types.trim_matches([' ', ')']).to_owned());
    Some((format!("{verb}: {}", opcode.trim_end_matches(':')), types.filter(|types| !types.is_empty())))
}

fn masked(message: &str) -> String {
    let message = message.split(" (in function").next().unwrap_or(message);
    let mut words: Vec<&str> = Vec::new();
    let mut open_quote = None;
    for word in message.split_whitespace() {
        let bare = word.trim_matches(|c: char| ".,:;!?()[]".contains(c));
        let quote = open_quote.or_else(|| bare.chars().next().filter(|first| "'\"`".contains(*first)));
        let is_closed = |quote: char| (open_quote.is_some() || bare.len() > 1) && bare.ends_with([quote, '\'']);
        open_quote = quote.filter(|&quote| !is_closed(quote));
        let follows_label =
            words.last().is_some_and(|last| ["function:", "symbol:", "variable:", "global:"].contains(last));
        let is_variable = quote.is_some() || follows_label || is_users_word(bare);
        if !is_variable {
            words.push(word);
        } else if words.last() != Some(&"_") {
            words.push("_");
        }
    }
    words.join(" ")
}

fn is_users_word(word: &str) -> bool {
    let is_symbol = word.starts_with(['%', '@', '$', '_', '?']);
    let is_path = word.contains(['/', '\\']) && word.contains('.');
    let is_llvms_own = is_type(word) || word.starts_with(char::is_uppercase) || word.starts_with("llvm.");
    let is_numbered = word.contains(|c: char| c.is_ascii_digit()) && !is_llvms_own;
    let is_snake_case = word.contains('_') && !word.contains(|c: char| c.is_ascii_uppercase());
    is_symbol || is_path || is_numbered || is_snake_case
}

/// `i128`, `v4f32` and `nxv2i64`, which tell bugs apart.
pub(crate) fn is_type(word: &str) -> bool {
    let element =
        word.trim_start_matches("nx").trim_start_matches('v').trim_start_matches(|c: char| c.is_ascii_digit());
    let has_width =
        element.trim_start_matches('b').strip_prefix(['i', 'f']).is_some_and(|bits| bits.parse::<u16>().is_ok());
    has_width
        && word.len() <= 9
        && word.starts_with(['i', 'f', 'v', 'n', 'b'])
        && word.ends_with(['2', '4', '6', '8', '1', '0'])
}

/// `To = llvm::PHINode; From = llvm::Value` as `PHINode,Value`, however the compiler printed it.
pub(crate) fn template_arguments(function: &str) -> Option<String> {
    let (_, arguments) = function.strip_suffix(']')?.rsplit_once(" [")?;
    let types = arguments.split(" = ").skip(1).take(2).filter_map(|value| {
        let name = value.split([';', ',', '<']).next()?.trim_end_matches(['*', '&', ' ']);
        name.rsplit([':', ' ']).next()
    });
    Some(types.collect::<Vec<_>>().join(",")).filter(|types| !types.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_varies_is_dropped() {
        for (message, stable) in [
            ("Cannot select: 0x7e11100: v2f64 = X86ISD::VBROADCAST 0x7e22200", "Cannot select: X86ISD::VBROADCAST"),
            ("Cannot select: intrinsic %llvm.x86.foo", "Cannot select: %llvm.x86.foo"),
            (
                "unable to legalize instruction: %1:_(s32) = G_BITREVERSE %0:_ (in function: f)",
                "unable to legalize instruction: G_BITREVERSE",
            ),
            ("Symbol 'my own name' does not fit i128 at 0x12", "Symbol _ does not fit i128 at _"),
            ("Don't call my_function here", "Don't call _ here"),
        ] {
            assert_eq!(stable_text(Kind::FatalError, message).0, stable);
        }
    }
}
