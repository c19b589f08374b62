//! Rebuilds a list of passes, such as `function(sroa<modify-cfg>,gvn)` or `builtin.module(tile{size=4})`. A pass may
//! take any text as an option.

use super::options::OPTIONS;
use crate::upstream::Vocabulary;

/// The pass that crashed keeps its name whoever wrote it, as its functions do in the stack.
pub(super) fn running_pass(text: &str) -> String {
    let name_ends = text.find(['<', '{', '(', '=', '"', '\\']).unwrap_or(text.len());
    // `DAG->DAG` has no options, and `Prologue/Epilogue` is no path.
    let name = &text[..name_ends];
    if name.contains('/') && !Vocabulary::Options.has_all(name) {
        return rebuild(text, None);
    }
    format!("{name}{}", rebuild(&text[name_ends..], None))
}

/// Keeps upstream's passes, `own_pass`, and the options that are safe.
pub(super) fn rebuild(text: &str, own_pass: Option<&str>) -> String {
    let (mut built, mut rest) = (String::new(), text);
    while !rest.is_empty() {
        let (names, bracketed) = rest.split_at(rest.find(['<', '{']).unwrap_or(rest.len()));
        for piece in names.split_inclusive([',', '(', ')']) {
            let name = piece.trim_end_matches([',', '(', ')']);
            let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:' ".contains(&byte));
            built += if is_plain && (Vocabulary::Options.has_all(name) || Some(name.trim()) == own_pass) {
                name
            } else {
                "_"
            };
            built += &piece[name.len()..];
        }
        let (options, after) = split_brackets(bracketed);
        let (open, separator, close) = if bracketed.starts_with('<') { ("<", ";", ">") } else { ("{", " ", "}") };
        // Quotes may hide a separator, and then nothing shows where a value ends.
        let unquoted = options
            .split_once(['"', '\''])
            .map_or(options, |(before, _)| before.rsplit_once(separator).unwrap_or_default().0);
        let kept: Vec<&str> = unquoted.split(separator).filter(|option| is_safe_setting(option)).collect();
        if !kept.is_empty() {
            built.extend([open, &kept.join(separator), close]);
        }
        rest = after;
    }
    built
}

/// `O2`, `max-iterations=1`, `type=f16`, `style=data-and-control`
pub(super) fn is_safe_setting(setting: &str) -> bool {
    let names_secret = setting.split_once('=').is_some_and(|(name, _)| {
        name.split(|c: char| !c.is_ascii_alphabetic())
            .any(|word| OPTIONS.passes.secret_words.matches(&word.to_ascii_lowercase()))
    });
    let is_plain = setting.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_+.,=:*".contains(&byte));
    !setting.is_empty() && is_plain && !names_secret && Vocabulary::Options.has_all(setting)
}

/// What stands within the brackets that `text` starts with, and what follows them.
fn split_brackets(text: &str) -> (&str, &str) {
    let (mut depth, mut quote) = (0_usize, None);
    for (at, character) in text.char_indices() {
        match (character, quote) {
            ('"' | '\'', None) => quote = Some(character),
            (_, Some(open)) => quote = Some(open).filter(|&open| open != character),
            ('<' | '{', None) => depth += 1,
            ('>' | '}', None) if depth == 1 => return (&text[1..at], &text[at + 1..]),
            ('>' | '}', None) => depth -= 1,
            _ => {}
        }
    }
    ("", "")
}
