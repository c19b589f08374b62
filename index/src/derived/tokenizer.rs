//! Gives tantivy the matcher's words. Its own tokenizer splits at `_` and drops anything of 40 bytes
//! or more.

use tantivy::tokenizer::{Token, TokenStream, Tokenizer};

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
        let Some(range) = kb_matcher::word_ranges(&self.text[self.at..]).next() else { return false };
        let range = self.at + range.start..self.at + range.end;
        self.at = range.end;
        (self.token.offset_from, self.token.offset_to) = (range.start, range.end);
        self.token.position = self.token.position.wrapping_add(1);
        kb_matcher::fold_word(&mut self.token.text, &self.text[range]);
        true
    }

    fn token(&self) -> &Token {
        self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        self.token
    }
}
