//! Rebuilds a sentence that the compiler formatted from its own words and the user's code.

use super::paths::{FileNames, SLASHES, has_file_ending};
use crate::upstream::Vocabulary;
use crate::{Crash, wording};

/// In a message, a quotation after one of these is a name. Any other may be a string from the source.
const NAMING_WORDS: [&str; 9] = ["symbol", "function", "variable", "global", "type", "class", "value", "item", "field"];
/// rustc's own quotations of several words.
const FIXED_QUOTATIONS: [&str; 3] = ["left == right", "left != right", "(left == right)"];

/// Which quotations are names.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Quoting {
    /// A stack dump's entry quotes nothing else.
    OnlyNames,
    Anything,
}

struct Sentence<'a> {
    quoting: Quoting,
    files: &'a FileNames,
    /// The crash's names for the compiler's own code, which its other lines show anyway.
    own_names: Vec<String>,
}

pub(super) fn message(text: &str, crash: &Crash, files: &FileNames) -> String {
    Sentence::new(Quoting::Anything, crash, files).rebuild(text)
}

pub(super) fn activity(text: &str, crash: &Crash, files: &FileNames) -> String {
    Sentence::new(Quoting::OnlyNames, crash, files).rebuild(text)
}

impl<'a> Sentence<'a> {
    fn new(quoting: Quoting, crash: &Crash, files: &'a FileNames) -> Self {
        let opcode = crash.message.as_deref().and_then(wording::selection_failure).and_then(|(stable, _)| {
            // A node is `result = opcode`, and an intrinsic is LLVM's own. Anything else after the colon is free text.
            let opcode = stable.split_once(": ")?.1;
            (crash.message.as_ref()?.contains(" = ") || opcode.starts_with("%llvm.")).then(|| opcode.to_owned())
        });
        Self { quoting, files, own_names: opcode.into_iter().chain(crash.source_function.clone()).collect() }
    }

    fn rebuild(&self, text: &str) -> String {
        let (mut built, mut rest) = (String::new(), text);
        while !rest.is_empty() {
            let quotation = first_quotation(rest);
            let plain = &rest[..quotation.as_ref().map_or(rest.len(), |quotation| quotation.start)];
            // A folder's name may hold spaces and quotes, so a path runs to the text's very last slash.
            if let Some((start, end)) = first_path(rest).filter(|&(start, _)| start < plain.len()) {
                built += &format!("{}.../{}", self.words(&rest[..start]), self.files.of(&rest[start..end]));
                rest = &rest[end..];
                continue;
            }
            built += &self.words(plain);
            let Some(Quotation { open, content, close, end, .. }) = quotation else { break };
            let before =
                plain.split_whitespace().next_back().unwrap_or_default().trim_end_matches(':').to_ascii_lowercase();
            built += &format!("{open}{}{close}", self.quoted(content, open, &before));
            rest = &rest[end..];
        }
        built
    }

    fn quoted(&self, content: &str, quote: char, word_before: &str) -> String {
        // `(lambda at /src/a.cpp:3:1)` is part of a name.
        if content.contains(SLASHES) && !content.contains(" at ") {
            let is_literal = quote == '"' && self.quoting == Quoting::Anything || content.contains('"');
            return if is_literal { "_".to_owned() } else { self.files.of(content) };
        }
        let is_one_word = !content.contains([' ', '"', '\'']) && (quote != '"' || word_before == "pass");
        if FIXED_QUOTATIONS.contains(&content) || (is_one_word && Vocabulary::Options.has_all(content)) {
            return content.to_owned();
        }
        let is_name = self.quoting == Quoting::OnlyNames || (quote != '"' && NAMING_WORDS.contains(&word_before));
        leading_name(content).filter(|_| is_name && self.files.are_kept).unwrap_or("_").to_owned()
    }

    /// Keeps the punctuation, and each name whose every word is upstream's.
    fn words(&self, text: &str) -> String {
        let is_in_name = |c: char| c.is_alphanumeric() || "_-".contains(c) || !c.is_ascii();
        let mut built = String::new();
        for piece in text.split_inclusive(|c: char| !is_in_name(c)) {
            let name = piece.trim_end_matches(|c: char| !is_in_name(c));
            let is_own = self.own_names.iter().any(|own| own.split(|c: char| !is_in_name(c)).any(|part| part == name));
            built += if is_own || (name.is_ascii() && Vocabulary::Messages.has_all(name)) { name } else { "_" };
            built += &piece[name.len()..];
        }
        built
    }
}

struct Quotation<'a> {
    start: usize,
    open: char,
    content: &'a str,
    close: char,
    end: usize,
}

/// `'name'`, `"a \" b"`, `` `name` `` or `` `name' ``. An apostrophe opens none.
fn first_quotation(text: &str) -> Option<Quotation<'_>> {
    let is_word_at = |at: usize| text[at..].starts_with(char::is_alphanumeric);
    text.char_indices().filter(|(_, c)| ['\'', '"', '`'].contains(c)).find_map(|(start, open)| {
        if open == '\'' && text[..start].ends_with(char::is_alphanumeric) {
            return None;
        }
        let closes = |&(at, c): &(usize, char)| {
            let is_mark = c == open || (open == '`' && c == '\'' && !text[at..].contains('`'));
            is_mark && !text[..at].ends_with('\\') && !is_word_at(at + 1)
        };
        let mut marks = text.char_indices().filter(|&(at, _)| at > start).filter(closes);
        // A string may hold any mark, so an odd number of them means that the last one closes it.
        let has_inner_mark = marks.clone().count() % 2 == 0;
        match if has_inner_mark { marks.next_back() } else { marks.next() } {
            Some((at, close)) => Some(Quotation { start, open, content: &text[start + 1..at], close, end: at + 1 }),
            None if open == '"' => {
                Some(Quotation { start, open, content: &text[start + 1..], close: open, end: text.len() })
            }
            None => None,
        }
    })
}

/// From the first word that has a path's slash to the end of the name after the last slash.
fn first_path(text: &str) -> Option<(usize, usize)> {
    let is_path = |word: &&str| {
        // `struct/union/class` and `Prologue/Epilogue` are words.
        let is_phrase = word.trim_end_matches([',', ':', '.']).split('/').all(|part| {
            !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphabetic()) && Vocabulary::Messages.has(part)
        });
        let is_alone = text.matches(SLASHES).count() == word.matches('/').count() || text.contains("struct/union");
        word.len() > 1 && word.contains(SLASHES) && !(is_phrase && is_alone && !has_file_ending(word))
    };
    let word = text.split([' ', '(', '\'', '"', '`', '=']).find(is_path)?;
    let start = text.find(word)?;
    let last_slash = text.rfind(SLASHES)?;
    let length = text[last_slash..].find([' ', ':', ',', ')', '\'', '"', '`']).unwrap_or(text.len() - last_slash);
    let end = last_slash + text[last_slash..last_slash + length].trim_end_matches('.').len();
    Some((start, end.max(last_slash + 1)))
}

/// `ns::Table` for `ns::Table<"key">::find()`: a template's argument may be a string.
fn leading_name(text: &str) -> Option<&str> {
    let length = text.find(|c: char| !c.is_alphanumeric() && !"_:.$@%~".contains(c)).unwrap_or(text.len());
    let is_whole = length == text.len() || text[length..].starts_with(['<', '(', '{']);
    Some(text[..length].trim_end_matches(':')).filter(|name| is_whole && !name.is_empty())
}
