//! Colour and safe text for a terminal. anstream drops the colour for pipes and `NO_COLOR`.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::LazyLock;

use anstyle::{AnsiColor, Style};
use kb_matcher::Verdict;
use regex::Regex;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const RED: Style = AnsiColor::Red.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

/// `::error::` counts at the start of a line, after any spaces. GitHub's older `##[error]`, and
/// Azure's and TeamCity's like it, count anywhere.
static RUNNER_COMMAND: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^([^\S\n]*:)(:)|(##(?i:vso|teamcity)?)(\[)").expect("a fixed pattern"));

pub fn stdout() -> impl Write {
    Gate { unwritten: Vec::new(), stream: anstream::stdout() }
}

/// Passes on whole lines, since a runner's command may be put together from harmless pieces.
///
/// It also drops what nobody reads. Stopping at a closed pipe would leave the exit code, which may
/// mean "known", to chance.
struct Gate<W> {
    unwritten: Vec<u8>,
    stream: W,
}

impl<W: Write> Gate<W> {
    fn pass_on(&mut self, length: usize) -> io::Result<()> {
        let text = without_runner_commands(&String::from_utf8_lossy(&self.unwritten[..length]));
        self.unwritten.drain(..length);
        unless_closed(self.stream.write_all(text.as_bytes()))
    }
}

impl<W: Write> Write for Gate<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const BUFFERED_BYTES: usize = 8192;
        self.unwritten.extend_from_slice(bytes);
        if self.unwritten.len() > BUFFERED_BYTES && bytes.ends_with(b"\n") {
            self.pass_on(self.unwritten.len())?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.pass_on(self.unwritten.len())?;
        unless_closed(self.stream.flush())
    }
}

/// Puts a space into whatever a CI runner would obey. An invisible character would not do: .NET's
/// comparisons skip those.
pub fn without_runner_commands(text: &str) -> String {
    let harmless = |line: &str| {
        // Colour may stand within a command, and be dropped later.
        let plain = anstream::adapter::strip_str(line).to_string();
        if (plain.contains("##") || plain.trim_start().starts_with("::")) && RUNNER_COMMAND.is_match(&plain) {
            RUNNER_COMMAND.replace_all(&plain, "$1$3 $2$4").into_owned()
        } else {
            line.to_owned()
        }
    };
    text.split_inclusive('\n').map(harmless).collect()
}

fn unless_closed(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

/// One line of text with no escape sequence, control character or direction override.
pub fn safe(text: &str) -> String {
    let spaced = text.replace(['\n', '\t'], " ");
    anstream::adapter::strip_str(&spaced).flat_map(str::chars).filter(|&character| !is_hazard(character)).collect()
}

pub fn is_hazard(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}')
}

/// Safe text in a style.
pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", safe(&text.to_string()))
}

pub fn verdict_style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Known => GREEN.bold(),
        Verdict::Related => YELLOW.bold(),
        Verdict::New | Verdict::Unsure => CYAN.bold(),
        Verdict::Thin => BOLD,
    }
}

/// A labelled line of safe text. Nothing is printed for an empty value.
pub fn field(out: &mut dyn Write, indent: usize, label: &str, value: &str) -> io::Result<()> {
    if value.is_empty() { Ok(()) } else { writeln!(out, "{:indent$}{DIM}{label:<10}{DIM:#}{}", "", safe(value)) }
}

pub fn error(text: &str) {
    tell(RED.bold(), "error:", text);
}

pub fn warning(text: &str) {
    tell(YELLOW.bold(), "warning:", text);
}

pub fn note(text: &str) {
    tell(BOLD, "note:", text);
}

pub fn debug(text: &str) {
    tell(DIM, "debug:", text);
}

fn tell(style: Style, label: &str, text: &str) {
    let text = without_runner_commands(&text.lines().map(safe).collect::<Vec<_>>().join("\n"));
    _ = writeln!(anstream::stderr(), "{style}{label}{style:#} {text}");
}
