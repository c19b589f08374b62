//! Splits text into identifiers, so that pasted code and symbols are found as they are.

use std::ops::Range;

/// Longer tokens count by their start only.
const MAX_TOKEN_LENGTH: usize = 255;

/// Where each word of `text` stands. Addresses are left out: they differ on every run.
#[inline]
pub fn word_ranges(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || next_token(text, &mut at))
}

/// The words of `text`, as they are compared.
pub fn words(text: &str) -> impl Iterator<Item = String> {
    word_ranges(text).map(|range| {
        let mut word = String::new();
        fold_word(&mut word, &text[range]);
        word
    })
}

#[inline]
fn next_token(text: &str, at: &mut usize) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    // The length of the character at `at`, and whether it can be part of a word.
    let step = |at: usize| match bytes[at] {
        byte @ 0..0x80 => (1, IS_WORD[usize::from(byte)]),
        _ => text[at..]
            .chars()
            .next()
            .map_or((1, false), |character| (character.len_utf8(), character.is_alphanumeric())),
    };
    while *at < bytes.len() {
        let (length, is_word) = step(*at);
        let start = *at;
        *at += length;
        if !is_word {
            continue;
        }
        loop {
            *at += bytes[*at..].iter().take_while(|&&byte| IS_WORD[usize::from(byte)]).count();
            match bytes.get(*at).filter(|byte| !byte.is_ascii()).map(|_| step(*at)) {
                Some((length, true)) => *at += length,
                _ => break,
            }
        }
        // Windows exception codes look like addresses, and are worth searching for.
        let token = &bytes[start..*at];
        let is_exception_code = token.len() == 10 && token[2..6].eq_ignore_ascii_case(b"c000");
        let is_address = token.len() > 6 && token.starts_with(b"0x") && !is_exception_code;
        if !is_address {
            return Some(start..*at);
        }
    }
    None
}

const IS_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0_u8;
    while byte < 0x80 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

/// Replaces `word` with `token` as it is compared: in lower case, and cut if it is very long.
#[inline]
pub fn fold_word(word: &mut String, token: &str) {
    let token = &token[..token.floor_char_boundary(MAX_TOKEN_LENGTH)];
    word.clear();
    if token.is_ascii() {
        word.push_str(token);
        word.make_ascii_lowercase();
    } else {
        word.extend(token.chars().flat_map(char::to_lowercase));
    }
}
