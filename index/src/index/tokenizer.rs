//! Splits text into identifiers, so that pasted code and symbols can be searched as they are.
//!
//! tantivy's own tokenizer splits at `_` and drops anything of 40 bytes or more.

use std::ops::Range;

use tantivy::tokenizer::{Token, TokenStream, Tokenizer};

/// Longer tokens count by their start only.
const LONGEST_TOKEN: usize = 255;

/// Where each token of `text` stands. Addresses are left out: they differ on every run.
pub(crate) fn tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || next_token(text, &mut at))
}

/// The tokens of `text`, as the index holds them.
pub(crate) fn words(text: &str) -> impl Iterator<Item = String> {
    tokens(text).map(|range| {
        let mut word = String::new();
        fold_into(&mut word, &text[range]);
        word
    })
}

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
        let is_address = *at - start > 6
            && bytes[start..].starts_with(b"0x")
            && !(*at - start == 10
                && bytes[start + 2..].get(..4).is_some_and(|code| code.eq_ignore_ascii_case(b"c000")));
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

fn fold_into(word: &mut String, token: &str) {
    let token = &token[..token.floor_char_boundary(LONGEST_TOKEN)];
    word.clear();
    if token.is_ascii() {
        word.push_str(token);
        word.make_ascii_lowercase();
    } else {
        word.extend(token.chars().flat_map(char::to_lowercase));
    }
}

#[derive(Clone, Default)]
pub(super) struct CodeTokenizer {
    token: Token,
}

pub(super) struct CodeTokens<'a> {
    text: &'a str,
    at: usize,
    token: &'a mut Token,
}

impl Tokenizer for CodeTokenizer {
    type TokenStream<'a> = CodeTokens<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> CodeTokens<'a> {
        self.token.reset();
        CodeTokens { text, at: 0, token: &mut self.token }
    }
}

impl TokenStream for CodeTokens<'_> {
    fn advance(&mut self) -> bool {
        let Some(range) = next_token(self.text, &mut self.at) else { return false };
        (self.token.offset_from, self.token.offset_to) = (range.start, range.end);
        self.token.position = self.token.position.wrapping_add(1);
        fold_into(&mut self.token.text, &self.text[range]);
        true
    }

    fn token(&self) -> &Token {
        self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        self.token
    }
}
