//! The words that stock compilers have in their options and messages, from `data/words/`.
//!
//! A secret or a project's name is almost never made of them. A word that a later release adds counts as private
//! until the lists are made again.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::tables::{self, Patterns};

pub(crate) static UPSTREAM: LazyLock<Upstream> =
    LazyLock::new(|| tables::parse(include_str!("../../data/upstream.toml")));

const OPTION_WORDS: &str = include_str!("../../data/words/options.txt");
/// Without those that options have.
const MESSAGE_WORDS: &str = include_str!("../../data/words/messages.txt");
const NAMESPACES: &str = include_str!("../../data/words/namespaces.txt");

/// A longer number may be a seed, a key or an account.
const MAX_DIGITS: usize = 6;
/// `gfx1100`, `znver5`
const MAX_DIGITS_AFTER_WORD: usize = 4;
/// Almost any two letters are some word, so a random key in mixed case would pass as a row of them.
const MIN_LETTERS_PER_PIECE: usize = 3;

/// `data/upstream.toml`, where each is explained.
#[derive(Deserialize)]
pub(crate) struct Upstream {
    pub(super) plugin_options: Patterns,
    pub(super) programs: Patterns,
    pub(super) library_stems: Vec<String>,
    pub(super) libraries: Patterns,
    pub(super) trackers: Patterns,
    pub(crate) repositories: Patterns,
    pub(super) version_words: Patterns,
    triple_words: Patterns,
    pub(crate) words_of_death: Patterns,
    option_words: Patterns,
    pub(super) extension_endings: Vec<String>,
    namespaces: Patterns,
}

/// Which words count as upstream's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Vocabulary {
    /// Those of options, passes and targets: a few thousand.
    Options,
    /// Those, and the words of messages.
    Messages,
}

impl Vocabulary {
    /// Whether every word of `text` is upstream's or a small number. Punctuation does not count.
    pub(crate) fn has_all(self, text: &str) -> bool {
        text.split(|c: char| !c.is_alphanumeric()).all(|word| self.has(word))
    }

    pub(crate) fn has(self, word: &str) -> bool {
        let has_all_pieces = || {
            let pieces = camel_case_pieces(word);
            word.len() >= MIN_LETTERS_PER_PIECE * pieces.len() && pieces.iter().all(|piece| self.has_whole(piece))
        };
        word.is_ascii() && (self.has_whole(word) || has_all_pieces())
    }

    fn has_whole(self, word: &str) -> bool {
        let stem = word.trim_end_matches(|c: char| c.is_ascii_digit()).to_ascii_lowercase();
        let digits = word.len() - stem.len();
        let is_listed = || {
            has_line(OPTION_WORDS, &stem)
                || (self == Self::Messages && has_line(MESSAGE_WORDS, &stem))
                || UPSTREAM.option_words.matches(&stem)
                || UPSTREAM.triple_words.matches(&stem)
        };
        match stem.len() {
            0 => digits <= MAX_DIGITS,
            length => digits <= MAX_DIGITS_AFTER_WORD && (length == 1 || crate::wording::is_type(word) || is_listed()),
        }
    }
}

/// Whether it is a namespace of LLVM's, or a crate of rustc's.
pub(super) fn is_upstream_namespace(name: &str) -> bool {
    has_line(NAMESPACES, name) || UPSTREAM.namespaces.matches(name)
}

/// `X86`, `DAG`, `To`, `Asm` for `X86DAGToAsm`.
fn camel_case_pieces(word: &str) -> Vec<&str> {
    let bytes = word.as_bytes();
    let starts_piece = |&at: &usize| {
        bytes[at].is_ascii_uppercase()
            && (!bytes[at - 1].is_ascii_uppercase() || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase))
    };
    let ends = (1..bytes.len()).filter(starts_piece).chain([bytes.len()]);
    ends.scan(0, |start, end| Some(&word[std::mem::replace(start, end)..end])).collect()
}

/// A binary search of sorted lines, so that a command which asks about a few words loads nothing.
fn has_line(mut lines: &str, word: &str) -> bool {
    while !lines.is_empty() {
        let start = lines[..lines.len() / 2].rfind('\n').map_or(0, |newline| newline + 1);
        let (line, below) = lines[start..].split_once('\n').unwrap_or((&lines[start..], ""));
        match line.trim_end().cmp(word) {
            std::cmp::Ordering::Equal => return true,
            std::cmp::Ordering::Less => lines = below,
            std::cmp::Ordering::Greater => lines = &lines[..start],
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_word_is_found() {
        for list in [OPTION_WORDS, MESSAGE_WORDS, NAMESPACES] {
            assert!(list.lines().all(|word| has_line(list, word) && !has_line(list, &format!("{word}~"))));
        }
    }

    #[test]
    fn upstreams_names_are_told_from_others() {
        for name in [
            "InstCombinePass",
            "X86 DAG->DAG Instruction Selection",
            "-march=znver4",
            "aarch64-unknown-linux-gnu",
            "nxv4f32",
        ] {
            assert!(Vocabulary::Options.has_all(name), "{name}");
        }
        for name in ["FalconPass", "hunter2", "falcon-acme-elf", "aB3xK9mQ2z", "12345678", "grüße"] {
            assert!(!Vocabulary::Messages.has_all(name), "{name}");
        }
    }
}
