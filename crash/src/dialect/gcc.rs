//! GCC's internal compiler errors. One line has the message; the pass and a verifier's complaint stand above it.

use std::sync::LazyLock;

use regex::Regex;

use super::cue::{Above, Cue, CueMatch, Dialect, Wrapped};
use super::system;
use crate::event::{Event, Message};
use crate::line::Line;
use crate::tables::SIGNALS;
use crate::{Compiler, Disclaimer, Kind, layout, toolchain};

pub(super) const DIALECT: Dialect = Dialect {
    anchors: &["ler error", "submit", "confused"],
    cues: &[
        Cue::new(PHRASE, internal_error),
        Cue::new("Internal compiler error: Error reporting", internal_error),
        Cue::new("compiler error: in ", |_| None),
        Cue::new("confused by earlier errors", bailing_out),
        Cue::new(" -quiet ", own_command).only_describing(),
        Cue::new("ld terminated with signal ", |found| {
            if system::is_kill(found.after) { system::killed(found) } else { Some(Event::LinkerDied) }
        })
        .only_describing(),
        Cue::new("during GIMPLE pass: ", |_| None).at_margin(),
        Cue::new("during RTL pass: ", |_| None).at_margin(),
        Cue::new("during IPA pass: ", |_| None).at_margin(),
        Cue::new(BANNER, |_| None).at_margin(),
        Cue::new("Please include the complete backtrace", |_| None).at_margin(),
        Cue::new("> for instructions", |found| Some(Event::ReportTo(found.before.rsplit_once("See <")?.1)))
            .only_describing()
            .with_margin(|around| around.before.rfind("See <")),
        Cue::new("Preprocessed source stored into ", |found| found.after.split(" file").next().map(Event::Attachment))
            .only_describing(),
        Cue::new("there are active plugins", |_| Some(Event::Plugin)).only_describing(),
        Cue::new("The bug is not reproducible", |_| Some(Event::Disclaimer(Disclaimer::Unrepeatable)))
            .only_describing(),
        Cue::new("gcc version ", version).only_describing(),
        Cue::new("gcc (", version).only_describing(),
        Cue::new("g++ (", version).only_describing(),
        Cue::new("GNU Fortran (", version).only_describing(),
    ],
    continues,
    ..Dialect::EMPTY
};

const PHRASE: &str = "internal compiler error:";
const BANNER: &str = "Please submit a full bug report";
/// A dump of the offending statement or function can stand between a complaint and the error.
const FURTHEST_ABOVE: usize = 120;
/// Twenty frames of two lines each, and the source line.
const FURTHEST_BELOW: usize = 50;
const INSN_COMPLAINTS: [&str; 4] =
    ["insn", "unable to find a register", "unable to generate reloads", "impossible constraint"];

/// `in fold_convert_loc, at fold-const.cc:2618`, which may follow `tree check: expected a, have b`
pub(super) static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)(?:^| )in (?<function>[!-~]+(?: [!-~]+)?), +at +(?<path>[!-9;-~]+):(?<line>\d+)")
        .expect("a fixed pattern")
});

/// `a.c:3:6: internal compiler error: …`, with `f951:`, `lto1:`, the driver or nothing for the place
fn internal_error<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    with_message(found.phrase_onwards()[PHRASE.len()..].trim(), found)
}

/// `in f, at a.c:1` or `Segmentation fault` as a whole line. GCC leaves out the rest if it dies while it prints a diagnostic.
pub(super) fn bare_error<'a>(line: &'a str, above: Above<'a>, below: &'a [Line]) -> Option<Event<'a>> {
    let text = line.trim_start_matches(['\'', ' ']).trim_end();
    let is_check = (text.starts_with("in ") || text.starts_with("tree check: ")) && PLACE.is_match(text);
    if !is_check
        && !["Segmentation fault", "Aborted", "Bus error", "Illegal instruction", "Floating point exception"]
            .contains(&text)
    {
        return None;
    }
    let found = CueMatch { line, before: "", after: "", above, below };
    let is_announced = |line: &str| line.contains("ompiler error");
    let mut earlier = above.nearest(FURTHEST_BELOW).take_while(|line| !line.contains(BANNER));
    let mut later = found.lines_below(FURTHEST_BELOW).take_while(|line| !is_announced(line));
    (later.any(|line| line.contains(BANNER)) && !earlier.any(is_announced)).then(|| with_message(text, &found))?
}

/// `a.c:8: confused by earlier errors, bailing out` hides an internal error once there has been any error. If that was GCC's own
/// complaint about an instruction, the source is not at fault.
fn bailing_out<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let complaint =
        first_complaint(found.above).filter(|complaint| is_about_insn(complaint) && !complaint.contains("asm"))?;
    let place = found.before.trim().strip_suffix(':').map(str::to_owned);
    Message {
        compiler: Compiler::Gcc,
        kind: Kind::FatalError,
        text: Some(complaint.to_owned()),
        input: place.clone(),
        diagnosed_at: place,
        diagnosed_in: this_run(found.above).find_map(users_function).map(str::to_owned),
        running_pass: this_run(found.above).find_map(running_pass).map(str::to_owned),
        is_compilers_wording: true,
        ..Message::default()
    }
    .into()
}

fn is_about_insn(complaint: &str) -> bool {
    INSN_COMPLAINTS.iter().any(|words| complaint.contains(words))
}

/// `/usr/libexec/gcc/x86_64-linux-gnu/16/cc1plus -quiet a.cc`, which GCC 16 prints above its request for a report
fn own_command<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let program = toolchain::program_name(found.before.split(" -").next()?.trim());
    let is_compiler_proper = program.starts_with("cc1") || ["f951", "lto1", "gnat1", "d21", "go1"].contains(&program);
    (is_compiler_proper && found.lines_below(3).any(|line| line.contains(BANNER)))
        .then(|| Event::OwnCommand(Compiler::Gcc, found.line.trim()))
}

fn with_message<'a>(text: &'a str, found: &CueMatch<'a>) -> Option<Event<'a>> {
    let text = if found.before.contains('`') { text.split('`').next()? } else { text };
    // People introduce a pasted error with the same words.
    if text.is_empty() || text.contains(PHRASE) {
        return None;
    }
    if system::is_kill(text) || text.starts_with("File size limit") {
        return system::killed(found);
    }
    let mut message = Message { compiler: Compiler::Gcc, is_compilers_wording: true, ..Message::default() };
    let complaint = || first_complaint(found.above);
    let mut is_gccs_wording = true;
    if let Some(place) = PLACE.captures(text) {
        let text = &text[..place.get_match().end()];
        let insn = complaint().filter(|complaint| is_about_insn(complaint));
        message.text = Some(
            insn.filter(|_| place.get_match().start() == 0)
                .map_or_else(|| text.to_owned(), |insn| format!("{insn}: {text}")),
        );
        (message.kind, message.line) = (Kind::Assertion, place["line"].parse().ok());
        (message.function, message.path) = (Some(place["function"].to_owned()), Some(place["path"].to_owned()));
    } else if text.trim_start_matches('\'').starts_with("verify_") || text.ends_with("verification failed") {
        let text = text.replace('\'', "");
        message.text = Some(
            complaint()
                .filter(|_| !text.contains(": "))
                .map_or(text.clone(), |complaint| format!("{text}: {complaint}")),
        );
        (message.kind, message.from_verifier) = (Kind::FatalError, true);
    } else if !is_signal(text) {
        (message.kind, message.text, is_gccs_wording) = (Kind::FatalError, Some(text.to_owned()), false);
    }
    message.running_pass = this_run(found.above).find_map(running_pass).map(str::to_owned);

    // Go and others use the phrase too, and so do people.
    let has_gccs_trace =
        || found.lines_below(FURTHEST_BELOW).any(|line| line.contains(BANNER) || layout::is_gcc_frame(line));
    let lead = found.before.trim_end();
    let is_printed = lead.is_empty() || lead.ends_with([':', '`', ']', '>']);
    let has_gccs_place = lead.ends_with(':') && !lead.contains(".go:") && {
        let source = lead.rsplit(' ').next().unwrap_or(lead).split(':').find(|part| part.len() > 1).unwrap_or_default();
        ["f951", "lto1", "cc1", "cc1plus", ".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".f90", ".F90"]
            .iter()
            .any(|end| source.ends_with(end))
    };
    // `f951:` and the driver's name are no place.
    message.input = lead
        .strip_suffix(':')
        .filter(|place| place.ends_with(|c: char| c.is_ascii_digit()) && place.contains(':'))
        .map(str::to_owned);
    message.diagnosed_at.clone_from(&message.input);
    message.diagnosed_in = this_run(found.above).find_map(users_function).map(str::to_owned);
    let is_gccs = (is_gccs_wording && (is_printed || message.path.is_some()))
        || has_gccs_place
        || (is_printed && (message.running_pass.is_some() || has_gccs_trace()));
    is_gccs.then_some(message)?.into()
}

/// `Segmentation fault`, `Abort trap: 6 signal terminated program cc1`, or a draft's words for any signal
fn is_signal(text: &str) -> bool {
    let start = &text[..text.floor_char_boundary("Floating point".len())];
    system::is_fatal_signal(start) || SIGNALS.faults.matches(system::signals_name(text)) || text == "(a fatal signal)"
}

/// The lines above, back to the end of any earlier crash or paste.
fn this_run(above: Above<'_>) -> impl Iterator<Item = &str> {
    above
        .nearest(FURTHEST_ABOVE)
        .take_while(|line| !line.contains(PHRASE) && !line.contains(BANNER) && !line.starts_with("```"))
}

/// `a.c: In function 'f':`, `a.cc: In instantiation of 'void f(T) [with T = int]':`
fn users_function(line: &str) -> Option<&str> {
    let (_, context) = line.split_once(": In ")?;
    let name = context.split_once('\'')?.1.rsplit_once('\'')?.0;
    name.split(" [with ").next()
}

/// `during GIMPLE pass: vect`
fn running_pass(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once("during ")?;
    ["GIMPLE pass: ", "RTL pass: ", "IPA pass: ", "pass: "]
        .iter()
        .find_map(|kind| rest.strip_prefix(kind))?
        .split_whitespace()
        .next()
}

/// The first `error:` of the function that was being compiled.
fn first_complaint(above: Above<'_>) -> Option<&str> {
    let is_other_job = |line: &&str| line.contains(" -c ") || line.contains("***") || line.contains("Building ");
    let mut complaint = None;
    for line in this_run(above).take_while(|line| !is_other_job(line)) {
        let text = line
            .split_once("error: ")
            .or_else(|| line.split_once("Error: "))
            .map(|(_, text)| text.trim_end_matches(':'));
        complaint = text.filter(|text| *text != "this is the insn").or(complaint);
        if complaint.is_some() && (line.contains(": In ") || line.starts_with("In ")) {
            break;
        }
    }
    complaint
}

/// `gcc (Debian 10.2.1-6) 10.2.1 20210110`, `gcc version 10.2.0 (GCC)`
fn version<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let number =
        if found.phrase_onwards().starts_with("gcc version") { found.after } else { found.after.rsplit_once(") ")?.1 };
    let is_whole_line = !found.before.trim_start().contains(' ') && number.starts_with(|c: char| c.is_ascii_digit());
    is_whole_line.then(|| Event::OwnVersion(Compiler::Gcc, found.line.trim()))
}

/// A frame's source location has a line of its own, and Bugzilla's mail wraps everything.
fn continues(&Wrapped { line, next, is_after_blank, .. }: &Wrapped<'_>) -> Option<bool> {
    let is_unfinished = if line.starts_with("0x") {
        let has_open_parameters = !line.contains(": ") && line.matches('(').count() > line.matches(')').count();
        has_open_parameters || layout::is_gcc_frame(&format!("{line} {next}"))
    } else if line.ends_with(": internal") || line.ends_with(": internal compiler") {
        true
    } else {
        // Few lines have it, and `contains` finds that out much sooner than `split_once`.
        let (before, text) = line.contains(PHRASE).then(|| line.split_once(PHRASE))??;
        let is_cut =
            ["", "Segmentation"].contains(&text.trim()) || [" in", ",", " at"].iter().any(|end| text.ends_with(end));
        let is_printed = before.is_empty() || (before.ends_with(": ") && !before.ends_with("error: "));
        is_printed && (is_cut || (text.contains(" check: ") && !PLACE.is_match(text)))
    };
    (is_unfinished && !is_after_blank).then_some(true)
}
