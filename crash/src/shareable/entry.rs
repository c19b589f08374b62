//! Rebuilds an entry of a stack dump, or one of rustc's queries.

use std::sync::LazyLock;

use regex::Regex;

use super::paths::FileNames;
use super::{pipeline, text};
use crate::Crash;
use crate::upstream::Vocabulary;

/// `/src/a.cpp:3:20 <Spelling=/src/a.h:1:9>: parsing function body 'f'`
static PLACED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?<path>.*?)(?<position>:\d{1,9}:\d{1,9})(?: <Spelling=.*?:\d+:\d+>)?: (?<activity>.*)$")
        .expect("a fixed pattern")
});
/// `Running pass 'Greedy Register Allocator' on function '@f'`
static RUNNING_PASS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^(?<verb>Running|Releasing) pass (?<quote>['"])(?<pass>.*)['"] on (?<unit>[A-Za-z ]{1,24}?)(?: (?<subject>['"].*))?$"#)
        .expect("a fixed pattern")
});
/// ``[typeck] type-checking `main` ``
static QUERY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?<query>\[\w+\] )(?<activity>.*)$").expect("a fixed pattern"));

pub(super) fn rebuild(entry: &str, crash: &Crash, files: &FileNames) -> String {
    let activity = |text: &str| match text.split_once("current parser token ") {
        Some(("", quoted)) => format!("current parser token '{}'", token(quoted)),
        _ => text::activity(text, crash, files),
    };
    if let Some(running) = RUNNING_PASS.captures(entry) {
        let (verb, quote, unit) = (&running["verb"], &running["quote"], running["unit"].trim_end());
        let subject = match running.name("subject").map(|subject| subject.as_str()) {
            Some(path) if unit == "module" => {
                format!(" {quote}{}{quote}", files.of(path.trim_matches(['\'', '"', '.'])))
            }
            Some(name) => format!(" {}", activity(name)),
            None => String::new(),
        };
        format!("{verb} pass {quote}{}{quote} on {}{subject}", pipeline::running_pass(&running["pass"]), activity(unit))
    } else if let Some(query) = QUERY.captures(entry).filter(|_| crash.tool.as_deref() == Some("rustc")) {
        format!("{}{}", &query["query"], activity(&query["activity"]))
    } else if let Some(placed) = PLACED.captures(entry) {
        format!("{}{}: {}", files.of(&placed["path"]), &placed["position"], activity(&placed["activity"]))
    } else {
        activity(entry)
    }
}

/// The token is the user's source text. Punctuation and keywords are the language's.
fn token(quoted: &str) -> &str {
    let token = quoted.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).unwrap_or("_");
    let is_punctuation =
        token.len() <= 3 && token.bytes().all(|byte| byte.is_ascii_punctuation() && !b"'\"".contains(&byte));
    let is_keyword =
        token.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_') && Vocabulary::Options.has_all(token);
    if is_punctuation || is_keyword { token } else { "_" }
}
