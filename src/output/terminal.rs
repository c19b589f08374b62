//! Colour and safe text for a terminal. anstream drops the colour for pipes and `NO_COLOR`.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use anstyle::{AnsiColor, Style};
use kb_index::Verdict;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const RED: Style = AnsiColor::Red.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

pub fn stdout() -> impl Write {
    BufWriter::new(QuietPipe(anstream::stdout()))
}

/// Drops what nobody reads. Stopping at a closed pipe would leave the exit code, which may
/// mean "known", to chance.
struct QuietPipe<W>(W);

impl<W: Write> Write for QuietPipe<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_closed(self.0.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_closed(self.0.flush())
    }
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
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}')
}

/// Safe text in a style.
pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", safe(&text.to_string()))
}

pub fn verdict_style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Known => GREEN.bold(),
        Verdict::Related => YELLOW.bold(),
        Verdict::New => CYAN.bold(),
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

fn tell(style: Style, label: &str, text: &str) {
    let text = text.lines().map(safe).collect::<Vec<_>>().join("\n");
    _ = writeln!(anstream::stderr(), "{style}{label}{style:#} {text}");
}
