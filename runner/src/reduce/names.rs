//! Takes the user's names, strings and comments out of a case. Whatever could be theirs is replaced, and stays only if the
//! crash then goes away.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::case::{Case, TABLE};

pub(super) static IN_SOURCE: LazyLock<Regex> = LazyLock::new(|| {
    let comment = r#"(?<comment>//.*|/\*(?s:.*?)\*/|(?m:^[ \t]*#[ \t]*(?:line )?\d+ ".*))"#;
    let string = r#"(?:u8|[uUL])?(?:R"\w*\((?s:.*?)\)\w*"|(?<string>"(?:[^"\\\n]|\\.)*")|'(?:[^'\\\n]|\\.)+')"#;
    Regex::new(&format!(r"{comment}|{string}|\.?\d(?:[eEpP][+-]|[\w.'])*|(?<name>[\w$]+)")).expect("valid")
});
static IN_IR: LazyLock<Regex> = LazyLock::new(|| {
    let fixed = r"(?m:^(?:target |attributes #).*)|[@!]llvm\.[\w.]+";
    let name = r#"[@%$](?<name>[-a-zA-Z$._][-\w$.]*|"[^"]*")|(?m:^(?<label>[-a-zA-Z$._][-\w$.]*|"[^"]*"):)"#;
    Regex::new(&format!(
        r#"(?<comment>;.*|(?m:^source_filename = .*))|{fixed}|{name}|c(?<data>"[^"]*")|(?<string>"[^"]*")"#
    ))
    .expect("valid")
});
static BYTE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"\\\\|\\[0-9A-Fa-f]{2}|[^"]"#).expect("valid"));

/// The pieces of a case that may be its owner's, each with what would take its place.
pub(super) struct Names<'a> {
    text: &'a str,
    places: Vec<Range<usize>>,
    replacements: BTreeMap<&'a str, String>,
}

impl<'a> Names<'a> {
    pub(super) fn in_case(case: &'a Case) -> Self {
        let (text, pattern) = (case.text.as_str(), if case.is_ir() { &IN_IR } else { &IN_SOURCE });
        let is_keyword = |name: &str| {
            !case.is_ir() && (name.starts_with("__builtin_") || TABLE.keywords.iter().any(|word| word == name))
        };
        let mut pieces = Vec::new();
        for found in pattern.captures_iter(text) {
            let piece = ["comment", "string", "data", "name", "label"]
                .into_iter()
                .find_map(|kind| Some((kind, found.name(kind)?)));
            pieces.extend(piece.filter(|(_, piece)| !is_keyword(piece.as_str()) && piece.as_str() != "\"\""));
        }
        // A name that must stay keeps its own, so no other is given that.
        let taken: BTreeSet<&str> = pieces.iter().map(|(_, piece)| piece.as_str()).collect();
        let mut fresh = (0..).map(short_name).filter(|name| !taken.contains(name.as_str()) && !is_keyword(name));
        let mut replacements = BTreeMap::new();
        for (kind, piece) in pieces.iter().filter(|(_, piece)| piece.len() > 1) {
            replacements.entry(piece.as_str()).or_insert_with(|| match *kind {
                "comment" => String::new(),
                "string" => "\"\"".to_owned(),
                // Its length is part of its type.
                "data" => BYTE.replace_all(piece.as_str(), "\\00").into_owned(),
                _ => fresh.next().unwrap_or_default(),
            });
        }
        replacements.retain(|piece, replacement| piece != replacement);
        Self { text, places: pieces.iter().map(|(_, piece)| piece.range()).collect(), replacements }
    }

    pub(super) fn all(&self) -> Vec<&'a str> {
        self.replacements.keys().copied().collect()
    }

    /// The text with every piece replaced but for those that are `kept`.
    pub(super) fn text_keeping(&self, kept: &[&str]) -> String {
        let kept: BTreeSet<&str> = kept.iter().copied().collect();
        let (mut text, mut from) = (String::new(), 0);
        for place in &self.places {
            let piece = &self.text[place.clone()];
            let replacement = self.replacements.get(piece).filter(|_| !kept.contains(piece));
            text.extend([&self.text[from..place.start], replacement.map_or(piece, String::as_str)]);
            from = place.end;
        }
        text += &self.text[from..];
        text.lines().map(str::trim_end).filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect()
    }
}

/// `a` to `z`, then `a1` and so on.
fn short_name(number: usize) -> String {
    let letter = char::from(b'a' + (number % 26) as u8);
    if number < 26 { letter.to_string() } else { format!("{letter}{}", number / 26) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn without_names(name: &str, text: &str, kept: &[&str]) -> String {
        let case =
            Case { program: "clang".into(), options: Vec::new(), action: None, name: name.into(), text: text.into() };
        Names::in_case(&case).text_keeping(kept)
    }

    #[test]
    fn source_loses_its_names_strings_and_comments() {
        let text = "# 1 \"/home/ann/a.c\"\n// falcon\nint falcon(int a) { return puts(\"key\") + 1e+5f + 'x' + __builtin_abs(falcon(a)); }";
        let expected = "int b(int a) { return puts(\"\") + 1e+5f + 'x' + __builtin_abs(b(a)); }\n";
        assert_eq!(without_names("case.c", text, &["puts"]), expected);
    }

    #[test]
    fn ir_loses_them_too_and_keeps_its_target_and_intrinsics() {
        let text = "; ModuleID = 'falcon.c'\nsource_filename = \"falcon.c\"\ntarget triple = \"x86_64\"\n@key = constant [2 x i8] c\"k\\0A\"\n\
            define void @\"falcon()\"() {\nentry:\n  call void @llvm.trap()\n  br label %entry\n}\n!0 = !DIFile(directory: \"/home/ann\")";
        let expected = "target triple = \"x86_64\"\n@a = constant [2 x i8] c\"\\00\\00\"\n\
            define void @b() {\nc:\n  call void @llvm.trap()\n  br label %c\n}\n!0 = !DIFile(directory: \"\")\n";
        assert_eq!(without_names("case.ll", text, &[]), expected);
    }
}
