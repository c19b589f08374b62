//! Undoes what terminals, mail archives and structured loggers do to a single line.

use serde_json::Value;

use crate::dialect::entry;
use crate::line::Line;

/// Keys under which JSON loggers keep the text of a line.
const TEXT_KEYS: [&str; 9] = ["log", "message", "MESSAGE", "msg", "output", "Output", "text", "stderr", "body"];

/// Appends the logical lines held by one line of the file.
pub(crate) fn push_lines(number: u64, bytes: &[u8], lines: &mut Vec<Line>) {
    // Validating is several times faster than the lossy conversion, and nearly always succeeds.
    let raw = std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), std::borrow::Cow::Borrowed);
    let raw = raw.trim_end_matches('\r');
    let unquoted = json_text(raw).or_else(|| unescape_chunk(raw)).or_else(|| split_padded_rows(raw));
    let text = unquoted.as_deref().map_or(raw, |text| text.trim_end_matches(['\r', '\n']));
    // Web pages and the move from Bugzilla leave entities behind.
    let may_have_entity = memchr::memchr(b';', text.as_bytes()).is_some();
    let is_plain =
        |text: &str| text.bytes().fold(true, |plain, byte| plain & ((b' '..=b'~').contains(&byte) | (byte == b'\t')));
    let text = if may_have_entity { html_escape::decode_html_entities(text) } else { text.into() };
    if is_plain(&text) {
        lines.push(Line { number, text: text.into_owned() });
        return;
    }
    for piece in text.split('\n').flat_map(|line| line.trim_end_matches('\r').split('\r')) {
        lines.push(Line { number, text: without_controls(piece) });
    }
}

fn without_controls(text: &str) -> String {
    // Some log viewers show the escape character as its control picture.
    let text = text.replace('\u{241b}', "\u{1b}");
    let plain = |character: char| match character {
        '\u{a0}' | '\u{2007}' | '\u{202f}' => Some(' '),
        '\u{2018}' | '\u{2019}' => Some('\''),
        '\u{201c}' | '\u{201d}' => Some('"'),
        '\u{200b}'..='\u{200f}' | '\u{feff}' => None,
        other => (other == '\t' || !other.is_control()).then_some(other),
    };
    anstream::adapter::strip_str(&text).flat_map(str::chars).filter_map(plain).collect()
}

/// `{"log":"Stack dump:\n","stream":"stderr"}`
fn json_text(line: &str) -> Option<String> {
    fn text_of(value: &Value) -> Option<&str> {
        value.as_str().or_else(|| TEXT_KEYS.iter().find_map(|key| text_of(value.get(key)?)))
    }
    if !line.starts_with("{\"") || !line.ends_with('}') {
        return None;
    }
    text_of(&serde_json::from_str(line).ok()?).map(str::to_owned)
}

/// `"stderr" " #0 0x551100 f()\n #1 0x552200 g()\n"`: output logged as a string literal.
fn unescape_chunk(line: &str) -> Option<String> {
    memchr::memchr(b'\\', line.as_bytes())?;
    // A Windows path has `\n` too, so look at what follows it.
    let starts_crash_line = |at: usize| {
        let rest = line[at + 2..].trim_start_matches(' ');
        ["#", "Stack dump", "PLEASE ", "0.\\t"].iter().any(|start| rest.starts_with(start))
            || (rest.len() <= 3 && rest.starts_with(['"', '\'']))
    };
    if !line.match_indices("\\n").any(|(at, _)| starts_crash_line(at)) {
        return None;
    }
    let first_break = line.find("\\n")?;
    let opening = line[..first_break]
        .rmatch_indices(['"', '\''])
        .map(|(at, _)| at)
        .find(|&at| at == 0 || line[..at].ends_with(['\t', ':', '=', '(']) || line[..at].ends_with(": "));
    let mut text = String::with_capacity(line.len());
    let mut characters = line[opening.map_or(0, |at| at + 1)..].chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            text.push(character);
            continue;
        }
        match characters.next() {
            Some('n') => text.push('\n'),
            Some('t') => text.push('\t'),
            Some('r') | None => {}
            Some(literal @ ('\\' | '"' | '\'' | '/')) => text.push(literal),
            Some(other) => text.extend(['\\', other]),
        }
    }
    if let Some(last_break) = text.rfind('\n').filter(|&at| text.len() - at <= 4) {
        text.truncate(last_break);
    }
    Some(text)
}

/// A copy from a Windows console may pad each row with spaces instead of ending it.
fn split_padded_rows(line: &str) -> Option<String> {
    const PADDING: &str = "                ";
    const MIN_JOINED_ROWS_LENGTH: usize = 400;
    if line.len() < MIN_JOINED_ROWS_LENGTH || !line.contains(PADDING) {
        return None;
    }
    let mut text = String::with_capacity(line.len());
    for piece in line.split(PADDING).map(str::trim_start).filter(|piece| !piece.is_empty()) {
        let starts_row = entry::parse(piece).is_some()
            || ["#", "PLEASE ", "Stack dump", "Exception Code"].iter().any(|start| piece.starts_with(start));
        text.extend([if starts_row { "\n" } else { " " }, piece]);
    }
    Some(text)
}
