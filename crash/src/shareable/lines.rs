//! Masks a log's own lines. A word is kept or becomes `_`, and a folder becomes `...`; nothing is reworded.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::paths::{FileNames, SLASHES};
use super::{entry, text};
use crate::printed::NODE;
use crate::upstream::{UPSTREAM, Vocabulary};
use crate::{Compiler, Crash, Part, QuotedLine, dialect, layout, toolchain};

/// A debugger prints a function's arguments, which hold the user's code: `(this=0x1234, Name="secret")`
static ARGUMENTS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\((?:\w+=|\w+@entry=)(?:.*\)|.*)"));
/// The end of `(lambda at /src/Sema.cpp:12:3)`, after which a frame may have another path.
static END_OF_LAMBDA: LazyLock<Regex> = LazyLock::new(|| pattern(r":\d+:\d+\)"));
/// From the word that has the first slash to the last slash.
static FOLDERS: LazyLock<Regex> = LazyLock::new(|| pattern(r#"[^\s(\['"`]*[/\\](?:.*[/\\])?(?<file>[\w.+-]*)"#));
/// `SemaExpr.cpp:0:0`, where a build gives no folder.
static SOURCE_FILE: LazyLock<Regex> = LazyLock::new(|| pattern(r"([\w+-]+\.(?:cpp|cc|c|h|rs)):\d"));
static JOINED_PLACE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?<end>\S) (?<at>at )?(?<place>\S+:\d+)$"));
/// A build without assertions names a node by its address.
static NODE_ADDRESS: LazyLock<Regex> = LazyLock::new(|| pattern(r" 0x[0-9a-f]{6,16}\b"));
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\w+"));

const CANNOT_SELECT: &str = "Cannot select: ";

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a fixed pattern")
}

/// `masked` is `crash` with all its other parts rebuilt.
pub(super) fn rebuild(crash: &Crash, masked: &Crash, files: &FileNames) -> Vec<QuotedLine> {
    let parts = known_parts(crash, masked, files);
    let line = |QuotedLine { part, text }: &QuotedLine| {
        let text = match part {
            // Where a log has no message, a debugger shows it in this frame's arguments.
            Part::Frame
                if text.contains("assert")
                    && crash.message.as_ref().is_some_and(|message| text.contains(&message.replace('"', "\\\""))) =>
            {
                let escaped = |text: &String| text.replace('"', "\\\"");
                let parts = Vec::from_iter(parts.iter().map(|(raw, masked)| (escaped(raw), escaped(masked))));
                let mask = |rest: &str| {
                    rest.split_inclusive("\", ").map(|argument| boilerplate(argument, crash, files)).collect()
                };
                with_parts(text, &parts, &mask)
            }
            Part::Frame => Vec::from_iter(text.lines().map(|line| frame(line, masked))).join("\n"),
            Part::Entry => entry_line(text, crash, masked, files),
            Part::Cause => match NODE.captures(text) {
                Some(node) => node_line(text, node.name("opcode"), crash, files),
                // A message that takes several lines.
                None if crash.message == masked.message
                    && crash.message.as_ref().is_some_and(|whole| whole.contains(text.trim())) =>
                {
                    text.clone()
                }
                None => with_parts(text, &parts, &|rest| boilerplate(rest, crash, files)),
            },
        };
        QuotedLine { part: *part, text }
    };
    crash.quoted.iter().map(line).collect()
}

/// Each text that the reader took from the lines, with its masked form. Those that may hold others come first.
fn known_parts(crash: &Crash, masked: &Crash, files: &FileNames) -> Vec<(String, String)> {
    let gccs_place = |crash: &Crash| {
        let message = crash.message.as_ref().filter(|_| crash.source_function.is_some())?;
        Some(message[message.rfind(", at ")?..].to_owned())
    };
    let place = crash.source_file.as_ref().zip(crash.source_line).map(|(_, line)| format!(":{line}"));

    let with_node = crash.message.as_deref().and_then(|message| {
        let node = message.strip_prefix(CANNOT_SELECT)?;
        Some(format!("{CANNOT_SELECT}{}", node_line(node, NODE.captures(node)?.name("opcode"), crash, files)))
    });
    let pairs = [
        (crash.command.clone(), masked.command.clone()),
        (crash.source_signature.clone().filter(|name| name.contains('(')), masked.source_signature.clone()),
        (crash.message.clone(), with_node.or(masked.message.clone())),
        (gccs_place(crash), gccs_place(masked)),
        (crash.pass.clone(), masked.pass.clone()),
        (place.clone(), place),
    ];
    let inputs = crash.other_inputs.iter().map(|input| {
        let path = input.trim_end_matches(|c: char| c.is_ascii_digit() || c == ':');
        (path.to_owned(), files.of(path))
    });
    let pairs = pairs.into_iter().filter_map(|(raw, masked)| Some((raw?, masked.unwrap_or_else(|| "_".to_owned()))));
    pairs.chain(inputs).filter(|(raw, _)| !raw.is_empty()).collect()
}

fn with_parts(line: &str, parts: &[(String, String)], mask: &dyn Fn(&str) -> String) -> String {
    let Some(((raw, masked), others)) = parts.split_first() else { return mask(line) };
    let splits_word =
        |before: &str, after: &str| before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
    let mut around = line.rmatch_indices(raw).map(|(at, _)| (&line[..at], &line[at + raw.len()..]));
    match around.find(|(before, after)| !splits_word(before, raw) && !splits_word(raw, after)) {
        Some((before, after)) => with_parts(before, others, mask) + masked + &with_parts(after, others, mask),
        None => with_parts(line, others, mask),
    }
}

/// What stands around a message: a program's name, a path, and the same words in every log.
fn boilerplate(text: &str, crash: &Crash, files: &FileNames) -> String {
    let words = |text: &str| {
        let is_kept = |word: &str| {
            Vocabulary::Messages.has_all(word)
                || UPSTREAM.words_of_death.matches(&word.to_ascii_lowercase())
                || (word.starts_with("0x") && word[2..].bytes().all(|byte| byte.is_ascii_hexdigit()))
                || [&crash.source_file, &crash.source_function].into_iter().flatten().any(|own| has_word(own, word))
        };
        WORD.replace_all(
            text,
            |word: &Captures<'_>| if is_kept(&word[0]) { word[0].to_owned() } else { "_".to_owned() },
        )
        .into_owned()
    };
    let Some((path, file)) =
        FOLDERS.captures(text).and_then(|found| Some((found.get_match(), found.name("file")?.as_str())))
    else {
        return words(text);
    };
    // rustc's triagers go by the crate.
    if let Some(at) = path.as_str().find("compiler/rustc_").filter(|_| crash.source_file.as_deref() == Some(file)) {
        let folders = if at == 0 { "" } else { ".../" };
        return format!(
            "{}{folders}{}{}",
            words(&text[..path.start()]),
            &path.as_str()[at..],
            words(&text[path.end()..])
        );
    }
    let is_compilers = crash.source_file.as_deref() == Some(file) || toolchain::known_family(file).is_some();
    let file = if is_compilers { words(file) } else { files.of(file) };
    format!("{}.../{file}{}", words(&text[..path.start()]), words(&text[path.end()..]))
}

fn has_word(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(at, _)| {
        !text[..at].ends_with(char::is_alphanumeric) && !text[at + word.len()..].starts_with(char::is_alphanumeric)
    })
}

fn entry_line(line: &str, crash: &Crash, masked: &Crash, files: &FileNames) -> String {
    let own = &line[dialect::margin(line).unwrap_or(0)..];
    let (text, rebuilt) = match dialect::entry::parse(own) {
        Some(command) if command.is_command => (command.text, masked.command.clone().unwrap_or_else(|| "_".to_owned())),
        Some(other) => (other.text, entry::rebuild(other.text, crash, files)),
        None => match crash.entries.iter().find(|query| own.ends_with(*query)) {
            Some(query) => (query.as_str(), entry::rebuild(query, crash, files)),
            None => return text::message(own, crash, files),
        },
    };
    text::message(own.split_once(text).map_or(own, |(lead, _)| lead), crash, files) + &rebuilt
}

/// A node's address and opcode are the compiler's. Its operands may name anything.
fn node_line(line: &str, opcode: Option<regex::Match<'_>>, crash: &Crash, files: &FileNames) -> String {
    match (opcode, line.split_once(": ")) {
        (Some(opcode), _) => {
            let (mut masked, mut from) = (line[..opcode.end()].to_owned(), opcode.end());
            for address in NODE_ADDRESS.find_iter(line).filter(|address| address.start() >= opcode.end()) {
                masked += &(text::message(&line[from..address.start()], crash, files) + address.as_str());
                from = address.end();
            }
            masked + &text::message(&line[from..], crash, files)
        }
        (None, Some((lead, name))) => {
            format!("{lead}: {}", text::activity(&format!("'{name}'"), crash, files).trim_matches('\''))
        }
        (None, None) => String::new(),
    }
}

/// Keeps numbers, upstream's words, and those of the frame's own function and file.
fn frame(line: &str, masked: &Crash) -> String {
    const DIVISION: [&str; 2] = ["operator/", "operator\u{2215}"];
    let line = ARGUMENTS.replace(line, "(...)").replace(DIVISION[0], DIVISION[1]);
    let (mut pieces, mut start) = (Vec::new(), 0);
    for end in END_OF_LAMBDA.find_iter(&line).map(|found| found.end()).chain([line.len()]) {
        pieces.push(&line[std::mem::replace(&mut start, end)..end]);
    }
    let files = pieces.iter().filter_map(|piece| Some(FOLDERS.captures(piece)?.name("file")?.as_str()));
    let without_folders: String = pieces.iter().map(|piece| FOLDERS.replace(piece, ".../$file")).collect();
    let files = files.chain(SOURCE_FILE.captures(&without_folders).and_then(|found| Some(found.get(1)?.as_str())));
    let parsed = layout::parse(&without_folders);
    let own = parsed.iter().flat_map(|frame| [frame.symbol, toolchain::file_name(frame.module)]).chain(files);
    let named = masked.frames.iter().flat_map(|frame| [&frame.function, &frame.module]).flatten().map(String::as_str);
    let names: Vec<&str> =
        own.filter(|name| !name.contains('"')).chain(named.filter(|name| !name.contains(SLASHES))).collect();
    let is_kept = |word: &str| {
        let is_number = word.trim_start_matches("0x").bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_mangled = word.starts_with("_Z") || word.starts_with("_R");
        let is_own = || names.iter().any(|name| has_word(name, word));
        is_number
            || is_mangled
            || is_own()
            || UPSTREAM.words_of_death.matches(word)
            || Vocabulary::Messages.has_all(word)
    };
    let mask = |word: &Captures<'_>| if is_kept(&word[0]) { word[0].to_owned() } else { "_".to_owned() };
    let line = WORD.replace_all(&without_folders, mask).replace(DIVISION[1], DIVISION[0]);
    // These print a frame's place on a line of its own, which the reader has joined to it.
    match masked.compiler {
        Compiler::Gcc if layout::is_gcc_frame(&line) => JOINED_PLACE.replace(&line, "$end\n\t$place").into_owned(),
        Compiler::Rustc if !line.trim_start().starts_with("at ") => {
            JOINED_PLACE.replace(&line, "$end\n             $at$place").into_owned()
        }
        _ => line,
    }
}
