//! GCC's Ada front end, which draws a box round its internal errors and never calls them that.

use std::sync::LazyLock;

use regex::Regex;

use super::cue::{Cue, CueMatch, Dialect};
use super::gcc;
use crate::event::{Event, Message};
use crate::{Compiler, Kind};

pub(super) const DIALECT: Dialect =
    Dialect { anchors: &["=GNAT"], cues: &[Cue::new("=GNAT BUG DETECTED", bug_box)], ..Dialect::EMPTY };

/// The version and the message are wrapped to the box's width.
const MAX_LINES_TO_PLACE: usize = 6;
const PLACE: &str = "Error detected ";

/// `14.2.0 (x86_64-linux-gnu) GCC error: …`, `Community 2018 (20180524-73) (x86_64-pc-linux-gnu) Storage_Error …`
static HEAD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:(?<version>.*?) \((?<target>[a-z]\w*(?:-[\w.]+)+)\) )?(?:GCC error: *)?(?<text>.+)")
        .expect("a fixed pattern")
});
/// `Assert_Failure sinfo.adb:2232`, `Assert_Failure failed precondition from sinfo-nodes.ads:5972`
static RAISED_AT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?<path>[\w-]+\.ad[bs]):(?<line>[0-9]+)").expect("a fixed pattern"));

fn unboxed(line: &str) -> &str {
    line.trim_matches(['|', ' '])
}

fn bug_box<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let lines =
        Vec::from_iter(found.lines_below(MAX_LINES_TO_PLACE).take_while(|line| line.ends_with('|')).map(unboxed));
    let is_past_message =
        |line: &&str| [PLACE, "Please ", "Compiling ", "No source file"].iter().any(|start| line.starts_with(start));
    let head = Vec::from_iter(lines.iter().copied().take_while(|line| !is_past_message(line))).join(" ");
    let head = HEAD.captures(&head)?;
    let mut message = Message { compiler: Compiler::Gcc, is_compilers_wording: true, ..Message::default() };
    let text = &head["text"];
    message.text = Some(text.to_owned());
    if let Some(place) = gcc::PLACE.captures(text).or_else(|| RAISED_AT.captures(text)) {
        (message.kind, message.path, message.line) =
            (Kind::Assertion, Some(place["path"].to_owned()), place["line"].parse().ok());
        message.function = place.name("function").map(|name| name.as_str().to_owned());
    }
    message.input = lines.iter().find_map(|line| line.strip_prefix(PLACE)?.split(' ').nth(1)).map(str::to_owned);
    message.diagnosed_at.clone_from(&message.input);
    message.version_line = head.name("version").map(|version| format!("GNAT {}", version.as_str()));
    message.target = head.name("target").map(|target| target.as_str().to_owned());
    message.into()
}
