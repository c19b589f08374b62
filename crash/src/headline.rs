//! A crash in one line.

use crate::{Compiler, Crash, FunctionName, Kind, function};

const MAX_MESSAGE_LENGTH: usize = 120;
const DANGLING_WORDS: [&str; 26] = [
    "a", "an", "and", "as", "at", "between", "but", "by", "for", "from", "got", "in", "into", "is", "of", "on", "or",
    "than", "that", "the", "to", "was", "when", "where", "while", "with",
];

impl Crash {
    /// A title in the style of its compiler's tracker: ``[sroa] Assertion `…' failed in SROA::run``.
    pub fn headline(&self) -> String {
        match self.compiler {
            Compiler::Llvm => self.llvm_headline(),
            Compiler::Gcc | Compiler::Rustc => self.internal_error_headline(),
        }
    }

    /// `ICE in f, at a.cc:12 (during pass vect)`, `ICE: no type for node in FnCtxt::node_ty`
    fn internal_error_headline(&self) -> String {
        let message = match self.compiler {
            Compiler::Rustc => {
                self.identity().message.map(|stable| whole_phrase(&stable)).filter(|phrase| !phrase.is_empty())
            }
            _ => self.message.clone(),
        };
        let what = message
            .as_deref()
            .map_or_else(|| if self.kind == Kind::Signal { "fatal signal" } else { "panic" }.to_owned(), shortened);
        let place = self.culprit().map(|name| match FunctionName::of(name) {
            FunctionName { scope: Some(scope), method, .. } => format!("{scope}::{method}"),
            FunctionName { method, .. } => method.to_owned(),
        });
        let place = place
            .or(self.source_file.clone())
            .filter(|_| self.source_function.is_none())
            .map(|place| format!(" in {place}"));
        let pass = self.pass.as_ref().map(|pass| format!(" (during pass {pass})"));
        let colon = if what.starts_with("in ") { "" } else { ":" };
        format!("ICE{colon} {what}{}{}", place.unwrap_or_default(), pass.unwrap_or_default())
    }

    fn llvm_headline(&self) -> String {
        let pass = self.pass.as_deref().filter(|_| !self.from_verifier).or(self.inferred_pass.as_deref());
        let tag = pass.or(self.tool.as_deref()).map(|tag| format!("[{}] ", tag.split('<').next().unwrap_or(tag)));
        // The stable form has `_` for each number and name, which nobody would put in a title.
        let has_blanks = |text: &String| text.split(' ').any(|word| word == "_");
        let stable = self.identity().message.filter(|stable| !has_blanks(stable)).or_else(|| self.message.clone());
        let is_whole = |message: &&str| self.kind == Kind::Assertion && message.len() <= MAX_MESSAGE_LENGTH;
        let message = self.message.as_deref().filter(is_whole).or(stable.as_deref()).map(shortened);
        let what = match (self.kind, message) {
            (Kind::Assertion, Some(message)) => format!("Assertion `{message}' failed"),
            (Kind::Assertion, None) => "Assertion failed".to_owned(),
            (Kind::Unreachable, Some(message)) => format!("UNREACHABLE \"{message}\""),
            (Kind::Unreachable, None) => "UNREACHABLE executed".to_owned(),
            (_, Some(message)) => message.trim_end_matches(['.', '!']).to_owned(),
            (_, None) => "Crash".to_owned(),
        };
        let place = self.culprit().map(|function| {
            let holder =
                ["::lambda", "::$_"].iter().fold(function, |name, lambda| name.split(lambda).next().unwrap_or(name));
            format!(" in {}", function::without_namespace(holder))
        });
        format!("{}{what}{}", tag.unwrap_or_default(), place.unwrap_or_default())
    }
}

/// The stable part of a message stops where a type or a name starts: `broken MIR in`.
fn whole_phrase(start: &str) -> String {
    let is_dangling =
        |word: &&str| !word.contains(char::is_alphanumeric) || DANGLING_WORDS.contains(&word.trim_end_matches(':'));
    let mut words: Vec<&str> = start.split(' ').collect();
    while words.last().is_some_and(is_dangling) {
        words.pop();
    }
    words.join(" ").trim_end_matches([':', ',', ';']).to_owned()
}

fn shortened(text: &str) -> String {
    match text.floor_char_boundary(MAX_MESSAGE_LENGTH) {
        end if end < text.len() => {
            let last_space = text[..end].rfind(' ').filter(|&space| space > end / 2);
            format!("{}...", &text[..last_space.unwrap_or(end)])
        }
        _ => text.to_owned(),
    }
}
