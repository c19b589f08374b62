//! Recognises a list of issues in a text that would otherwise become one report, with every crash
//! in it under one made-up id.

use std::sync::LazyLock;

use regex::Regex;

/// `"number": 7`, `'iid': 7`, `- number: 7`, `<bug_id>7`, `"html_url": "https://…"`
static ID_KEY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?mi)(?:["']|^[ -]*|<)(?:(?:number|iid|id|bug_id)["']? *[:=>] *["']?[0-9]|(?:html_|web_)?url["']? *[:=>] *["']?http|key id=)"#,
    )
});
/// `"title":`, `'title':`, `  title:`, `<short_desc>`
static TITLE_KEY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?mi)(?:["']|^[ -]*|<)(?:title|summary|short_desc)["']? *[:=>]"#));
/// `"body":`, `'description':`, `- body:`, `<thetext>`
static BODY_KEY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?mi)(?:["']|^[ -]*|<)(?:body|description|thetext)["']? *[:=>]"#));
/// `gh issue list` without `--json`, or a Markdown table: `7<tab>OPEN<tab>…`, `#7  Crash in…`, `| 7 | …`,
/// and a row that starts with an issue's URL.
static ISSUE_ROW: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:#?[0-9]+\t(?i:open|closed)\t|#[0-9]+ {2,}[^ 0]|\| *\[?#?[0-9]+\]?(?:\([^)]*\))? *\||(?:[-*] |[0-9]+[,;\t])?https?://[^ ,;\t]+/issues/[0-9]+)",
    )
});

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a fixed pattern")
}

/// Issues as JSON, under a banner or in a fence.
pub(super) struct JsonList<'a> {
    /// Each value, with its line.
    pub(super) records: Vec<(u64, &'a str)>,
    /// Where an issue starts that does not parse.
    pub(super) broken_line: Option<u64>,
}

/// `None` if there are no issues as JSON in `text`, or it is a crash report that only quotes some.
pub(super) fn json_within(text: &str) -> Option<JsonList<'_>> {
    let is_issue = |json: &str| ID_KEY.is_match(json) && (TITLE_KEY.is_match(json) || BODY_KEY.is_match(json));
    if !is_issue(text) {
        return None;
    }
    let mut list = JsonList { records: Vec::new(), broken_line: None };
    let (mut around, mut rest, mut line) = (String::new(), text, 1);
    while let Some(first_line) = rest.split_inclusive('\n').next() {
        let opening = first_line.find("[{").into_iter().chain(first_line.find("{\"")).min();
        let opening = opening.or_else(|| matches!(first_line.trim(), "[" | "{").then_some(0));
        let mut length = first_line.len();
        match opening.map(|start| (start, length_of_value(&rest[start..]))) {
            Some((start, Some(value))) => {
                length = start + value;
                list.records.extend(Some((line, &rest[start..length])).filter(|(_, json)| is_issue(json)));
            }
            Some((start, None)) if is_issue(first_line) || first_line[start..].trim().len() == 1 => {
                list.broken_line.get_or_insert(line);
            }
            _ => around.push_str(first_line),
        }
        line += rest[..length].matches('\n').count() as u64;
        rest = &rest[length..];
    }
    (!list.records.is_empty() && kb_crash::read(&around).crashes.is_empty()).then_some(list)
}

/// The name of the form, if `text` is plainly a list of issues in one that kb has no reader for.
pub(super) fn unreadable_form(text: &str) -> Option<&'static str> {
    let lines = || text.lines().map(str::trim).filter(|line| !line.is_empty());
    let rows = lines().filter(|line| ISSUE_ROW.is_match(line)).count();
    let has_crash = || !kb_crash::read(text).crashes.is_empty();
    if rows >= 2 && rows * 2 >= lines().count() && !has_crash() {
        return Some("a table");
    }
    let [second_id, second_title] = [&ID_KEY, &TITLE_KEY].map(|key| key.find_iter(text).nth(1));
    // A report that quotes such a list has shown its own crash by then.
    let before_list = &text[..[&ID_KEY, &BODY_KEY].iter().filter_map(|key| Some(key.find(text)?.start())).min()?];
    second_title.filter(|_| kb_crash::read(before_list).crashes.is_empty())?;
    Some(match second_id?.as_str().chars().next()? {
        '"' => "broken JSON",
        '\'' => "Python's notation",
        '<' => "XML",
        _ => "YAML",
    })
}

fn length_of_value(text: &str) -> Option<usize> {
    // A `Value` nests only so deep, which bounds how often the same text is read.
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<serde_json::Value>();
    values.next()?.ok().map(|_| values.byte_offset())
}
