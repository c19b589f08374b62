//! Writes a crash in its compiler's own layout, so that searches, and kb itself, find the filed issue.

use kb_crash::{Compiler, Crash, Frame, FrameRole, Kind};

use super::command;
use super::mask::Mask;
use crate::output::prose;

const MOST_ENTRIES: usize = 8;

/// How much of a crash to write.
#[derive(Clone, Copy)]
pub(super) struct Size {
    pub(super) frames: usize,
    /// Characters in a line.
    pub(super) width: usize,
}

/// The crash without its user's folders and names.
pub(super) fn masked(crash: &Crash, mask: &Mask) -> Crash {
    let mut masked = crash.clone();
    // A panic's message is formatted, and may name the user's files.
    let is_source_text = matches!(crash.kind, Kind::Assertion | Kind::Unreachable) && crash.compiler != Compiler::Rustc;
    masked.message =
        crash.message.as_deref().map(|text| if is_source_text { mask.code(text) } else { mask.text(text) });
    masked.source_signature = crash.source_signature.as_deref().map(|signature| mask.code(signature));
    masked.version_line = crash.version_line.as_deref().map(|line| mask.text(line));
    masked.entries = crash.entries.iter().map(|entry| mask.text(entry)).collect();
    masked.reproducers = crash.reproducers.iter().map(|path| mask.file_name(path)).collect();
    masked.command = command::trim(crash, mask);
    masked
}

pub(super) fn write(crash: &Crash, size: Size) -> String {
    let lines = match crash.compiler {
        Compiler::Gcc => gcc_lines(crash, size),
        Compiler::Rustc => rustc_lines(crash, size),
        _ => llvm_lines(crash, size),
    };
    fitted(&lines, size)
}

pub(super) fn rust_backtrace(crash: &Crash, size: Size) -> String {
    fitted(&rust_frames(crash, size), size)
}

fn fitted(lines: &[String], size: Size) -> String {
    lines.iter().map(|line| prose::shorten(line, size.width)).collect::<Vec<_>>().join("\n")
}

/// The frames that are worth showing, and a line on the rest. Below the first driver, every stack is the same.
fn inner_frames(crash: &Crash, size: Size) -> (&[Frame], Option<String>) {
    let first_driver =
        crash.frames.iter().position(|frame| FrameRole::of(frame.function.as_deref()) == FrameRole::Driver);
    let (inner, outer) =
        crash.frames.split_at(first_driver.map_or(crash.frames.len(), |driver| driver + 1).min(size.frames));
    (inner, (!outer.is_empty()).then(|| format!("... and {}", prose::count(outer.len() as u64, "outer frame"))))
}

/// Which kind of pass it was is not kept, so the line says none.
fn gcc_lines(crash: &Crash, size: Size) -> Vec<String> {
    let mut lines = Vec::from_iter(crash.pass.as_ref().map(|pass| format!("during pass: {pass}")));
    lines.push(format!("internal compiler error: {}", crash.message.as_deref().unwrap_or("(a fatal signal)")));
    let (frames, rest) = inner_frames(crash, size);
    for Frame { address, function, .. } in frames {
        lines.push(format!("{:#06x} {}", address.unwrap_or(0), function.as_deref().unwrap_or("???")));
        lines.push("\t???:0".to_owned());
    }
    lines.extend(rest.into_iter().chain(["Please submit a full bug report.".to_owned()]));
    lines
}

fn rustc_lines(crash: &Crash, size: Size) -> Vec<String> {
    let place = crash.source_file.as_ref().map(|file| format!("{file}:{}:", crash.source_line.unwrap_or(0)));
    let mut lines = match (crash.kind, place, crash.message.clone()) {
        (Kind::Signal, _, Some(_)) => vec!["thread 'rustc' has overflowed its stack".to_owned()],
        (Kind::Signal, ..) => vec!["error: rustc interrupted by SIGSEGV or a like signal".to_owned()],
        (_, Some(place), message) => {
            vec![format!("thread 'rustc' panicked at {place}"), message.unwrap_or("Box<dyn Any>".to_owned())]
        }
        (_, None, message) => {
            vec![format!("error: internal compiler error: {}", message.as_deref().unwrap_or("unexpected panic"))]
        }
    };
    lines.extend(if size.frames > 0 && !crash.frames.is_empty() { rust_frames(crash, size) } else { Vec::new() });
    let queries =
        crash.entries.iter().rev().take(MOST_ENTRIES).enumerate().map(|(depth, query)| format!("#{depth} {query}"));
    lines
        .extend((!crash.entries.is_empty()).then(|| "query stack during panic:".to_owned()).into_iter().chain(queries));
    lines
}

fn rust_frames(crash: &Crash, size: Size) -> Vec<String> {
    let (frames, rest) = inner_frames(crash, size);
    let line = |(depth, frame): (usize, &Frame)| {
        format!(
            "{depth:>4}: {:#06x} - {}",
            frame.address.unwrap_or(0),
            frame.function.as_deref().unwrap_or("<unknown>")
        )
    };
    ["stack backtrace:".to_owned()].into_iter().chain(frames.iter().enumerate().map(line)).chain(rest).collect()
}

fn llvm_lines(crash: &Crash, size: Size) -> Vec<String> {
    let mut lines = message_lines(crash);
    lines.push("Stack dump:".to_owned());
    // The number says that this is an entry, even where the log had no command line.
    let command = crash.command.clone().or_else(|| crash.tool.clone());
    lines.extend(command.map(|command| format!("0. Program arguments: {command}")));
    let outer_entries = crash.entries.len().saturating_sub(size.frames.min(MOST_ENTRIES));
    lines.extend(crash.entries.iter().zip(1..).skip(outer_entries).map(|(entry, number)| format!("{number}. {entry}")));
    // MLIR names its pass in a line of its own.
    let unlisted_pass = crash.pass.iter().filter(|pass| !crash.entries.iter().any(|entry| entry.contains(*pass)));
    lines.extend(unlisted_pass.map(|pass| format!("Pipeline failed while executing `{pass}`")));

    let (frames, rest) = inner_frames(crash, size);
    // With no message, only the frame that reported the error says what kind it was.
    let reporter = match (crash.kind, &crash.message) {
        (Kind::Assertion, None) => Some("#0 __assert_fail()".to_owned()),
        (Kind::FatalError, None) => Some("#0 llvm::report_fatal_error()".to_owned()),
        _ => None,
    };
    let depths = usize::from(reporter.is_some())..;
    lines.extend(reporter.into_iter().chain(depths.zip(frames).map(|(depth, frame)| frame_line(depth, frame, crash))));
    lines.extend(rest);
    lines
}

fn message_lines(crash: &Crash) -> Vec<String> {
    let place = crash.source_file.as_ref().map(|file| format!("{file}:{}", crash.source_line.unwrap_or(0)));
    let message = crash.message.clone();
    match (crash.kind, message) {
        (Kind::Unreachable, message) => {
            let place = place.map(|place| format!(" at {place}")).unwrap_or_default();
            message.into_iter().chain([format!("UNREACHABLE executed{place}!")]).collect()
        }
        (_, None) => Vec::new(),
        (Kind::Assertion, Some(condition)) => {
            // glibc's layout always has a function; the others may not.
            let function = crash.source_signature.clone().or_else(|| place.as_ref().map(|_| "?".to_owned()));
            let header: String = place.into_iter().chain(function).map(|part| format!("{part}: ")).collect();
            vec![format!("{header}Assertion `{condition}' failed.")]
        }
        (Kind::FatalError, Some(reason)) => match &crash.verifier_line {
            Some(last) if last.contains("machine code") => {
                vec![format!("*** Bad machine code: {reason} ***"), format!("LLVM ERROR: {last}")]
            }
            Some(last) if last.starts_with("Broken ") => vec![reason, format!("LLVM ERROR: {last}")],
            Some(last) => vec![format!("error: loc(unknown): {reason}"), format!("LLVM ERROR: {last}")],
            None => match place {
                Some(place) if reason.starts_with("not yet implemented") => vec![format!("error: {place}: {reason}")],
                Some(_) => vec![format!(
                    "fatal internal error: {reason} at {}(0)",
                    crash.source_file.as_deref().unwrap_or_default()
                )],
                None => vec![format!("LLVM ERROR: {reason}")],
            },
        },
        (Kind::Sanitizer, Some(fault)) => vec![match place {
            Some(place) => format!("{place}: runtime error: {fault}"),
            None => format!("ERROR: Sanitizer: {fault}"),
        }],
        (Kind::Signal, Some(last_words)) => vec![last_words],
    }
}

fn frame_line(depth: usize, frame: &Frame, crash: &Crash) -> String {
    let name = match (frame.function.as_deref(), &crash.inferred_pass) {
        // Where the pass was inlined, only this frame's types name it.
        (Some("llvm::detail::PassModel::run"), Some(pass))
            if crash.pass.is_none() && pass.starts_with(char::is_uppercase) =>
        {
            format!(" llvm::detail::PassModel<..., {pass}>::run()")
        }
        (Some(function), _) => format!(" {function}()"),
        (None, _) => String::new(),
    };
    let place = frame.module.as_ref().zip(frame.offset).filter(|_| frame.function.is_none());
    let place = place.map(|(module, offset)| format!(" ({module}+{offset:#x})")).unwrap_or_default();
    match frame.address {
        None if frame.function.is_some() => format!("#{depth}{name}"),
        address => format!("#{depth} {:#018x}{name}{place}", address.unwrap_or(0)),
    }
}
