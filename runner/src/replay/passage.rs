//! Finds the sources and the commands in one text: an issue's body, or a comment.

use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use regex::Regex;

use super::command::SafeCommand;
use super::language::Language;

const MAX_SOURCE_BYTES: usize = kb_index::Pane::MAX_SOURCE_BYTES;
const MAX_COMMAND_LENGTH: usize = 32 << 10;
/// How much of the prose before a block is taken to describe it.
const INTRODUCTION: usize = 200;

/// `<details><summary>Code</summary>`, which hides a fence on the next line from Markdown.
static HTML_WRAPPER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)<summary>.*?</summary>|</?(details|pre|p)>").expect("valid"));
/// A fence that shares its line with code or prose: "}```", "Code: ```cpp".
static CROWDED_FENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^([^`\n]*[^`>\s] ?)(```[\w+]*) *$").expect("valid"));
/// `$ `, `% `, `me@box:~/x$ `, `[512] % `, and lit's `// RUN: `.
static PROMPT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*(?:(?:\[[^\]]*\] ?|\S+@\S+ ?)?[$%❯➜](?: +|$)|\S+@\S+[#>] +|\$(?:\./|cat |clang))").expect("valid")
});
static RUN_LINE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^\s*(?://|;+|#|!) *(?:RUN:)? *").expect("valid"));
/// A line that a compiler or a debugger printed.
static OUTPUT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^\S*:\d+(:\d+)?: |^\S+: (fatal )?(error|warning|note):|^\S+: .*Assertion |^\s*#\d+ +0x|^\d+\.\s+\S|^\d+ +\S+ +0x[0-9a-f]{8}|^(PLEASE |Stack dump|LLVM ERROR|UNREACHABLE|Assertion failed|fatal error|error:|Segmentation fault|Target: |diff --git|@@ )|^(\w+ )?clang version ";
    Regex::new(pattern).expect("valid")
});
/// A line of code among prose.
static CODE_LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[;{}]\s*(//.*)?$|^\s*(#\s*(include|define|pragma|if|endif)|template\s*<|target |declare |attributes #|[%@!][\w.]+ = )").expect("valid")
});
static SENTENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[A-Z][a-z]*( [^\s;{}]+){2,}$|^[-=*#]{3,}|^[A-Z][\w ]*:$").expect("valid"));
static REDUCED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)reduc|minimal|minimi[sz]|simplified|simpler|smaller|shorter").expect("valid"));

/// `As a workaround, this version compiles fine:`
static WORKS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i)work-?around|\b(compiles|works|builds)( just)? (fine|ok|okay|well|correctly|successfully)|\b(does not|doesn't|no longer|not|no|avoids? the|without) crash\w*|^\W*(this|the following)( one| version| code)? (works|compiles)\W*$";
    Regex::new(pattern).expect("valid")
});
/// `This works fine in GCC, but crashes clang:`
static FAILS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)crash|assert|segfault|\bICE\b|fail|\bbut\b|\bgcc\b|g\+\+|msvc|reproduc|trigger").expect("valid")
});
/// `Target: aarch64-unknown-linux-gnu`
static TARGET_LINE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^Target: ([a-z][\w.]*-[\w.-]+)").expect("valid"));
/// `https://github.com/user-attachments/files/1/repro.zip`
static ATTACHMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"https://github\.com/\S*/files/\d+/").expect("valid"));

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Code {
    pub(super) code: String,
    pub(super) language: Language,
    /// The prose calls it reduced.
    pub(super) is_reduced: bool,
    /// From its own `RUN:` lines.
    pub(super) commands: Vec<SafeCommand>,
}

#[derive(Default)]
pub(super) struct Passage {
    pub(super) sources: Vec<Code>,
    /// From its crashes' `Program arguments`, and then from shell lines.
    pub(super) commands: Vec<SafeCommand>,
    /// Options that the prose mentions, as in "crashes at -O2".
    pub(super) loose_options: Vec<String>,
    /// What its crash or its `Target:` line says the reporter compiled for.
    pub(super) target: Option<String>,
    /// It links a file that was uploaded to the tracker.
    pub(super) has_attachment: bool,
}

impl Passage {
    pub(super) fn read(text: &str) -> Self {
        let text = text.replace("\r\n", "\n").replace('\u{a0}', " ");
        let mut passage = Self { has_attachment: ATTACHMENT.is_match(&text), ..Self::default() };
        for crash in kb_crash::read(&text).crashes {
            let words = crash.command.as_deref().map(kb_crash::command_words).unwrap_or_default();
            passage.commands.extend(SafeCommand::read(&words));
            passage.target = passage.target.or(crash.target);
        }
        passage.target = passage.target.or_else(|| Some(TARGET_LINE.captures(&text)?[1].to_owned()));
        let text = HTML_WRAPPER.replace_all(&text, "\n");
        let text = CROWDED_FENCE.replace_all(&text, "$1\n$2");
        let (mut prose_start, mut events) = (0, Parser::new(&text).into_offset_iter());
        while let Some((event, range)) = events.next() {
            let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(tag))) = event else { continue };
            let code: String = events
                .by_ref()
                .map_while(|(event, _)| if let Event::Text(code) = event { Some(code.into_string()) } else { None })
                .collect();
            let prose = text.get(prose_start..range.start).unwrap_or_default();
            passage.read_prose(prose);
            let introduction = &prose[prose.ceil_char_boundary(prose.len().saturating_sub(INTRODUCTION))..];
            if !is_said_to_work(introduction) {
                passage.read_block(&code, tag.trim(), REDUCED.is_match(introduction));
            }
            prose_start = range.end;
        }
        passage.read_prose(text.get(prose_start..).unwrap_or_default());
        passage
    }

    /// A block is a source, or a transcript in which `cat` prints one.
    fn read_block(&mut self, block: &str, tag: &str, is_reduced: bool) {
        let (mut code, mut name) = (Some(String::new()), tag.to_owned());
        for line in block.lines() {
            let typed = typed_line(line);
            let ends_code = typed.is_some() || OUTPUT.is_match(line) || line == "EOF";
            match code.as_mut() {
                Some(code) if !ends_code => code.extend([line, "\n"]),
                _ => self.sources.extend(code.take().and_then(|code| Code::new(code, &name, is_reduced))),
            }
            if let Some(typed) = typed {
                let printed_file = typed
                    .strip_prefix("cat ")
                    .map(|file| file.split([' ', '<', '>']).find_map(|word| word.rsplit_once('.')));
                name = printed_file.flatten().map_or(tag, |(_, extension)| extension).to_owned();
                code = Some(String::new());
            }
        }
        self.sources.extend(code.and_then(|code| Code::new(code, &name, is_reduced)));
        self.commands.extend(block.replace("\\\n", " ").lines().filter_map(typed_line).flat_map(commands_in));
        // "Flags:", and then a block of nothing else.
        if block.starts_with('-') && block.lines().count() == 1 {
            self.loose_options.extend(kb_crash::command_words(block));
        }
    }

    /// Mail and old trackers have no fences, so code stands between sentences.
    fn read_prose(&mut self, prose: &str) {
        let lines: Vec<&str> = prose.lines().collect();
        let is_break = |line: &&str| {
            typed_line(line).is_some()
                || OUTPUT.is_match(line)
                || SENTENCE.is_match(line)
                || line.contains('`')
                || line.contains("://")
        };
        for stretch in lines.split(is_break) {
            let is_code = |line: &&str| CODE_LINE.is_match(line);
            if let Some((first, last)) = stretch.iter().position(is_code).zip(stretch.iter().rposition(is_code)) {
                let code = html_escape::decode_html_entities(&(stretch[first..=last].join("\n") + "\n")).into_owned();
                self.sources.extend(Code::new(code, "", false));
            }
        }
        for line in lines.into_iter().filter(|line| !OUTPUT.is_match(line) && line.len() <= MAX_COMMAND_LENGTH) {
            // Between backticks, or from a tool's name to the end of the sentence.
            for span in line.split(['`', '"']).flat_map(|span| span.split(". ")) {
                let words: Vec<String> = span
                    .split_whitespace()
                    .map(|word| word.trim_matches(['*', ',', '(', '\'']).trim_end_matches(['.', ':']).to_owned())
                    .collect();
                let is_typed = |start: &usize| {
                    words[start + 1..].iter().take(2).any(|word| word.len() > 1 && word.starts_with('-'))
                };
                match (0..words.len())
                    .filter(is_typed)
                    .find(|&start| SafeCommand::read(&words[start..=start]).is_some())
                {
                    Some(0) => self.commands.extend(commands_in(span)),
                    Some(start) => self.commands.extend(SafeCommand::read(&words[start..])),
                    None => self.loose_options.extend(
                        words
                            .into_iter()
                            .filter(|word| word.starts_with('-'))
                            .map(|word| word.trim_end_matches(')').to_owned()),
                    ),
                }
            }
        }
    }
}

impl Code {
    /// `None` if `code` does not look like any. `name` is a block's tag or a file's extension.
    pub(super) fn new(code: String, name: &str, is_reduced: bool) -> Option<Self> {
        let named = Language::named(name);
        let is_unnamed = named.is_some() || ["", "console", "text", "txt", "sh", "bash", "shell"].contains(&name);
        let language = match (Language::shown_by(&code), named) {
            _ if code.trim().is_empty() || code.len() > MAX_SOURCE_BYTES => return None,
            (Some(Language::Fortran), Some(named)) if named.is_c_family() => named,
            (Some(shown), _) => shown,
            (None, Some(named)) if named != Language::LlvmIr => named,
            (None, _) if is_unnamed && code.lines().any(|line| CODE_LINE.is_match(line)) => {
                Language::guessed_from(&code)
            }
            (None, _) => return None,
        };
        let comments = code.lines().filter_map(|line| RUN_LINE.find(line).map(|start| &line[start.end()..]));
        let comments = comments.collect::<Vec<_>>().join("\n").replace("\\\n", " ");
        let commands = comments.lines().flat_map(|line| commands_in(typed_line(line).unwrap_or(line))).collect();
        Some(Self { code, language, is_reduced, commands })
    }
}

/// What was typed, if `line` has a prompt or starts with a tool.
fn typed_line(line: &str) -> Option<&str> {
    if let Some(prompt) = PROMPT.find(line) {
        let has_space = prompt.as_str().ends_with(' ') || prompt.end() == line.len();
        return Some(if has_space { &line[prompt.end()..] } else { line.trim_start().trim_start_matches('$') });
    }
    let line = line.trim_start_matches(['>', '#', ' ']);
    let (first, rest) = line.split_once(' ')?;
    let has_arguments = rest.starts_with('-') || rest.contains(" -") || (rest.contains('.') && !rest.contains(' '));
    let is_cat = first == "cat" && !rest.ends_with(';');
    (has_arguments && (is_cat || SafeCommand::read(&[first.to_owned()]).is_some())).then_some(line)
}

/// The allowed tools of a shell line, which may be a pipeline.
fn commands_in(line: &str) -> Vec<SafeCommand> {
    let words = if line.len() <= MAX_COMMAND_LENGTH { kb_crash::command_words(line) } else { Vec::new() };
    let is_wrapper = |word: &String| {
        ["not", "--crash", "time", "env"].contains(&word.as_str()) || (word.contains('=') && !word.starts_with('-'))
    };
    let parts = words.split(|word| ["|", "&&", "||", ";"].contains(&word.as_str()));
    let mut commands: Vec<SafeCommand> = parts
        .filter_map(|part| SafeCommand::read(&part[part.iter().take_while(|word| is_wrapper(word)).count()..]))
        .collect();
    // `clang -v` and `clang --version` compile nothing.
    commands.retain(|command| !command.options.is_empty() || command.language.is_some());
    commands
}

/// Whether the last sentence before a block presents it as the code that does not crash.
fn is_said_to_work(introduction: &str) -> bool {
    let sentence =
        introduction.trim_end().rsplit('\n').next().and_then(|line| line.rsplit(". ").next()).unwrap_or_default();
    WORKS.is_match(sentence) && !FAILS.is_match(&WORKS.replace_all(sentence, ""))
}
