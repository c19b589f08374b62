//! The search language. tantivy's own parser is not used: to it `llvm::Value` is a field and `-O2` an
//! exclusion. Here only GitHub's operators and a few filters are syntax, and code can be pasted.

use std::sync::LazyLock;

use kb_matcher::{Clue, words};
use regex::Regex;

use super::conditions::{Condition, Phrase, Remark, Search};
use super::filters::{self, ParsedFilter};
use crate::IssueId;
use crate::derived::clues;
use crate::error::{Error, Result};
use crate::records::page_of;

const MAX_WORDS: usize = 256;
const SIGNATURE_DIGITS: usize = 16;

/// A name that ends in an operator, whose signs are neither parameters nor a prefix's star.
static OPERATOR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:(?:[^\s(]*::)?operator(?:\(\)|\[\]|[-+*/%^&|~!=<>,]+)(?:::[^\s(]+(?:\(\))?)?|[^\s(]*::operator(?: unsigned| const| long)* [\w:]+(?:\[\]|[*&])?)").expect("a fixed pattern")
});

enum Token {
    Open,
    Close,
    Or,
    Not,
    Condition(Condition),
}

/// Turns text into tokens, and notes in `search` whatever holds for the whole query.
struct Reader {
    search: Search,
    tokens: Vec<Token>,
    word_count: usize,
    /// Without an `OR` they could only be pasted code.
    has_groups: bool,
    open_groups: usize,
}

impl Search {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let has_groups = text.split_whitespace().any(|word| word == "OR");
        let mut reader =
            Reader { search: Self::default(), tokens: Vec::new(), word_count: 0, has_groups, open_groups: 0 };
        for line in text.lines() {
            let function = kb_crash::function_in_frame(line.trim());
            let mut rest = function.as_deref().unwrap_or_else(|| without_frame_number(line.trim()));
            while !rest.is_empty() {
                rest = reader.read_next(rest)?.trim_start();
            }
        }
        let conditions = match any(&mut reader.tokens.into_iter()) {
            Condition::All(conditions) => conditions,
            other => vec![other],
        };
        Ok(Self { conditions, as_title: Some(clues::title(text)), ..reader.search })
    }
}

impl Reader {
    /// Returns what follows the first token of `text`.
    fn read_next<'a>(&mut self, text: &'a str) -> Result<&'a str> {
        self.count(1)?;
        let (word, after_word) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let has_more = !after_word.trim().is_empty();
        let (token, rest) = match word {
            "OR" if has_more && !self.tokens.is_empty() => (Token::Or, after_word),
            "AND" if has_more && !self.tokens.is_empty() => return Ok(after_word),
            "NOT" if has_more => (Token::Not, after_word),
            _ if self.has_groups && word.starts_with('(') => {
                self.open_groups += 1;
                (Token::Open, &text[1..])
            }
            _ if self.open_groups > 0 && word.starts_with(')') => {
                self.open_groups -= 1;
                (Token::Close, &text[1..])
            }
            _ if word.starts_with('-') && self.is_exclusion(word) => (Token::Not, &text[1..]),
            _ => return self.read_condition(text),
        };
        self.tokens.push(token);
        Ok(rest)
    }

    fn is_exclusion(&mut self, word: &str) -> bool {
        let excluded = &word[1..];
        if excluded.starts_with('"') || filters::split(excluded).is_some() {
            return true;
        }
        // `-O2:`, `-O2/O3` and `-O[23]` are an option in a sentence.
        let plain = excluded.trim_end_matches(['*', ')']);
        let is_plain = plain.starts_with('#')
            || (self.has_groups && plain.starts_with('('))
            || plain.split("::").all(|part| part.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)));
        if kb_crash::is_option(word.trim_end_matches(')'))
            || !is_plain
            || !excluded.starts_with(|c: char| c.is_alphabetic() || "#_(".contains(c))
        {
            return false;
        }
        let may_be_option = excluded.contains('-');
        if !excluded.starts_with('(') {
            self.search.remarks.push(if may_be_option {
                Remark::TakenAsOption(word.to_owned())
            } else {
                Remark::Excluded(plain.to_owned())
            });
        }
        !may_be_option
    }

    fn read_condition<'a>(&mut self, text: &'a str) -> Result<&'a str> {
        let filter = filters::split(text);
        let (value, is_quoted, rest) = next_value(filter.map_or(text, |(_, value)| value), self.open_groups > 0);
        let phrase = Phrase::of(value, is_quoted);
        self.count(phrase.words.len().saturating_sub(1))?;
        let is_function =
            filter.map_or(!is_quoted && !phrase.is_prefix, |(name, _)| name.eq_ignore_ascii_case("frame"));
        if is_function && value.matches("::").count() > 1 {
            self.search.long_names.push((value.to_owned(), Phrase { alias: None, ..phrase.clone() }));
        }
        let is_shown = filter.is_none_or(|(name, _)| filters::is_in_text(name));
        if is_shown && !matches!(self.tokens.last(), Some(Token::Not)) {
            self.search.marked.extend(phrase.words.iter().cloned());
            self.search.marked.last_mut().filter(|_| phrase.is_prefix).into_iter().for_each(|last| last.push('*'));
        }
        let condition = match filter.map(|(name, _)| filters::read(name, value, is_quoted)).transpose()? {
            Some(ParsedFilter::Condition(condition)) => Some(condition),
            Some(ParsedFilter::Order(order)) => {
                self.search.order = order;
                Some(Condition::Everything).filter(|_| !self.has_groups)
            }
            Some(ParsedFilter::InTitle(is_in_title)) => {
                self.search.is_in_title = is_in_title;
                None
            }
            None if is_quoted => phrase.into_condition(),
            None => {
                self.search
                    .doubtful_filters
                    .extend(filters::doubtful_name(value).map(|name| (name.to_owned(), phrase.clone())));
                let name = value.strip_suffix(':').filter(|name| filters::is_known(name) && !rest.trim().is_empty());
                self.search.remarks.extend(name.map(|name| Remark::FilterWithSpace(name.to_owned())));
                issue_named(value).or_else(|| phrase.into_condition())
            }
        };
        match condition {
            Some(condition) => self.tokens.push(Token::Condition(condition)),
            None => _ = self.tokens.pop_if(|last| matches!(last, Token::Not)),
        }
        Ok(rest)
    }

    fn count(&mut self, words: usize) -> Result<()> {
        self.word_count += words;
        if self.word_count <= MAX_WORDS {
            return Ok(());
        }
        Err(Error::Query(format!(
            "the query is over the limit of {MAX_WORDS} words\n  to look up a whole log, use `kb match`"
        )))
    }
}

impl Phrase {
    fn of(text: &str, is_quoted: bool) -> Self {
        let words: Vec<String> = words(text).take(MAX_WORDS + 1).collect();
        let is_prefix = !is_quoted
            && !OPERATOR.is_match(text)
            && text.strip_suffix('*').is_some_and(|start| start.ends_with(char::is_alphanumeric));
        let is_signature = text.len() == SIGNATURE_DIGITS && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let alias = match text.parse() {
            _ if is_quoted || is_prefix => None,
            _ if is_signature => Some(clues::signature(text)),
            Ok(number) => Some(clues::number(number)),
            Err(_) if text.contains('/') && text.contains('.') => Some(clues::url(&page_of(text))),
            Err(_) => (text.contains("::") && (!text.contains('<') || OPERATOR.is_match(text)) && words.len() > 1)
                .then(|| Clue::frame(text)),
        };
        Self { is_prefix: is_prefix && !words.is_empty(), words, is_quoted, alias }
    }

    fn into_condition(self) -> Option<Condition> {
        (!self.words.is_empty()).then_some(Condition::Text(self))
    }
}

/// `#123`, an id or an issue's URL.
fn issue_named(word: &str) -> Option<Condition> {
    let word = word.trim_end_matches([',', '.', ':', ';']);
    match word.strip_prefix('#').and_then(|number| number.parse().ok()) {
        Some(number) => Some(Condition::Clue(clues::number(number))),
        None => IssueId::typed(word).map(Condition::Issue),
    }
}

/// `#0  foldWidget`, as `kb extract` prints a frame, and `#7 0x00007f11aa203690 (libLLVM.so+0x1234)`.
fn without_frame_number(line: &str) -> &str {
    let after_number = line.strip_prefix('#').map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()));
    let is_frame = |rest: &&str| {
        rest.starts_with("  ") || rest.starts_with(" 0x") || (rest.starts_with(' ') && rest.contains("::"))
    };
    after_number.filter(is_frame).map_or(line, str::trim_start)
}

/// The quoted or bare word at the start of `text`, whether it was quoted, and what follows.
fn next_value(text: &str, is_in_group: bool) -> (&str, bool, &str) {
    if let Some((value, after)) = text.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
        return (value, true, after);
    }
    let mut value = text.split(char::is_whitespace).next().unwrap_or(text);
    // The index holds a frame's name without its parameters.
    let operator = OPERATOR.find(text).map(|found| found.as_str());
    if let Some(name) = operator.filter(|name| !text[name.len()..].starts_with('(')) {
        return (name, false, &text[name.len()..]);
    }
    if let Some(name) = operator.or(value.split_once('(').map(|(name, _)| name).filter(|name| name.contains("::"))) {
        let mut depth = 0;
        let closes = |character| {
            depth += i32::from(character == '(') - i32::from(character == ')');
            depth == 0
        };
        let rest = text[name.len()..].split_once(closes).map_or(&text[value.len().max(name.len())..], |(_, rest)| rest);
        return (name, false, rest.trim_start_matches(" const"));
    }
    if is_in_group {
        let closing = value.matches(')').count().saturating_sub(value.matches('(').count());
        value = &value[..value.trim_end_matches(')').len().max(value.len() - closing)];
    }
    (value, false, &text[value.len()..])
}

/// As on GitHub, `OR` binds less than standing side by side does.
fn any(tokens: &mut impl Iterator<Item = Token>) -> Condition {
    let (mut alternatives, mut all) = (Vec::new(), Vec::new());
    let mut is_excluded = false;
    while let Some(token) = tokens.next() {
        let condition = match token {
            Token::Close => break,
            Token::Or => {
                alternatives.push(Condition::All(std::mem::take(&mut all)));
                continue;
            }
            Token::Not => {
                is_excluded = !is_excluded;
                continue;
            }
            Token::Open => any(tokens),
            Token::Condition(condition) => condition,
        };
        all.push(if std::mem::take(&mut is_excluded) { Condition::Not(Box::new(condition)) } else { condition });
    }
    if alternatives.is_empty() {
        return Condition::All(all);
    }
    alternatives.push(Condition::All(all));
    Condition::Any(alternatives)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(condition: &Condition) -> String {
        let joined = |all: &[Condition], between| all.iter().map(written).collect::<Vec<_>>().join(between);
        match condition {
            Condition::Text(phrase) => phrase.words.join(".") + if phrase.is_prefix { "*" } else { "" },
            Condition::All(all) => joined(all, " "),
            Condition::Any(any) => format!("({})", joined(any, " | ")),
            Condition::Not(excluded) => format!("!{}", written(excluded)),
            _ => "filter".to_owned(),
        }
    }

    #[test]
    fn operators_are_githubs_and_pasted_code_is_words() {
        for (text, expected) in [
            (
                r#"llvm::Value target::get "two words" label:"new issue" "open"#,
                "llvm.value target.get two.words filter open",
            ),
            (
                "-O2 -fopenmp -march=znver4 --target -loop-vectorize -g",
                "o2 fopenmp march.znver4 target loop.vectorize g",
            ),
            (r#"a -hang -flang -X86 -"two words" -label:x NOT b"#, "a !hang !flang !x86 !two.words !(filter) !b"),
            ("a b OR c", "(a b | c)"),
            ("(a OR f(b)) AND c", "(a | f.b) c"),
            ("-(a OR is:open) Check* (x) )", "!(a | filter) check* x"),
            ("OR x - 1 -> y NOT", "or x 1 y not"),
            ("#3 0x00007f11aa203690 void llvm::A<int>::f(int, B*) const (/bin/opt+0x1234)", "llvm.a.f"),
            ("#0        foldHelper", "foldhelper"),
            ("#8 hang", "filter hang"),
            ("at -O2: -O2/O3 -O[23] (-O1) -Wall, -a::b -Check*", "at o2 o2.o3 o.23 o1 wall !a.b !check*"),
            ("A::operator* B::operator()(int) const C::operator<< x", "a.operator b.operator c.operator x"),
            ("is: open Status:open created: 2024 pass: sroa is: it", "filter filter filter pass sroa is it"),
        ] {
            assert_eq!(written(&Condition::All(Search::parse(text).unwrap().conditions)), expected, "{text}");
        }
    }
}
