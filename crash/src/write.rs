//! Writes a crash in its compiler's layout, for kb to read again from a baseline, an export or the starter set.
//!
//! It is made from what was read, and so is no quotation. What people read is [`Crash::quoted`].

use crate::{Compiler, Crash, Frame, FrameRole, Kind};

const MAX_ENTRIES: usize = 8;

/// How much of a crash to write.
#[derive(Clone, Copy, Debug)]
pub enum LogSize {
    /// Up to so many frames, and none below the first driver, where every stack is the same.
    Short {
        /// The most frames.
        frames: usize,
        /// The most characters in a line.
        width: usize,
    },
    /// Every entry and frame, each with its module.
    Whole,
}

impl Crash {
    /// The crash as its compiler would print it.
    pub fn to_log(&self, size: LogSize) -> String {
        let lines = match self.compiler {
            _ if self.is_silent => silent_lines(self),
            Compiler::Gcc => gcc_lines(self, size),
            Compiler::Rustc => rustc_lines(self, size),
            Compiler::Llvm => llvm_lines(self, size),
        };
        fitted(&lines, size)
    }
}

impl LogSize {
    fn frames(self) -> usize {
        match self {
            Self::Short { frames, .. } => frames,
            Self::Whole => usize::MAX,
        }
    }

    fn entries(self) -> usize {
        match self {
            Self::Short { frames, .. } => frames.min(MAX_ENTRIES),
            Self::Whole => usize::MAX,
        }
    }
}

fn fitted(lines: &[String], size: LogSize) -> String {
    let LogSize::Short { width, .. } = size else { return lines.join("\n") };
    let shortened = |line: &String| {
        line.char_indices().nth(width).map_or_else(|| line.clone(), |(end, _)| format!("{}...", &line[..end]))
    };
    lines.iter().map(shortened).collect::<Vec<_>>().join("\n")
}

/// What make says, since the compiler said nothing.
fn silent_lines(crash: &Crash) -> Vec<String> {
    let target = crash.other_inputs.iter().find(|input| crate::command::is_compiled_file(input));
    match (&crash.command, target) {
        (Some(command), _) if command.contains(" -") => vec![command.clone(), "Segmentation fault".to_owned()],
        (_, target) => vec![format!("make: *** [{}] Segmentation fault", target.map_or("_.o", String::as_str))],
    }
}

/// The frames that are worth showing, and a line on the rest.
fn inner_frames(crash: &Crash, size: LogSize) -> (&[Frame], Option<String>) {
    let first_driver = crash
        .frames
        .iter()
        .position(|frame| FrameRole::of(frame.function.as_deref()) == FrameRole::Driver)
        .filter(|_| !matches!(size, LogSize::Whole));
    let (inner, outer) =
        crash.frames.split_at(first_driver.map_or(crash.frames.len(), |driver| driver + 1).min(size.frames()));
    (
        inner,
        (!outer.is_empty())
            .then(|| format!("... and {} outer frame{}", outer.len(), if outer.len() == 1 { "" } else { "s" })),
    )
}

/// Which kind of pass it was is not kept, so the line says none.
fn gcc_lines(crash: &Crash, size: LogSize) -> Vec<String> {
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

fn rustc_lines(crash: &Crash, size: LogSize) -> Vec<String> {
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
    lines.extend(if size.frames() > 0 && !crash.frames.is_empty() { rust_frames(crash, size) } else { Vec::new() });
    let queries =
        crash.entries.iter().rev().take(MAX_ENTRIES).enumerate().map(|(depth, query)| format!("#{depth} {query}"));
    lines
        .extend((!crash.entries.is_empty()).then(|| "query stack during panic:".to_owned()).into_iter().chain(queries));
    lines
}

fn rust_frames(crash: &Crash, size: LogSize) -> Vec<String> {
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

fn llvm_lines(crash: &Crash, size: LogSize) -> Vec<String> {
    let mut lines = message_lines(crash);
    let is_message_alone = crash.command.is_none() && crash.entries.is_empty() && crash.frames.is_empty();
    if is_message_alone && !lines.is_empty() && matches!(size, LogSize::Whole) {
        return lines;
    }
    lines.push("Stack dump:".to_owned());
    // The number says that this is an entry, even where the log had no command line.
    let command = crash.command.clone().or_else(|| crash.tool.clone());
    lines.extend(command.map(|command| format!("0. Program arguments: {command}")));
    let outer_entries = crash.entries.len().saturating_sub(size.entries());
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
    lines.extend(
        reporter.into_iter().chain(depths.zip(frames).map(|(depth, frame)| frame_line(depth, frame, crash, size))),
    );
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

fn frame_line(depth: usize, frame: &Frame, crash: &Crash, size: LogSize) -> String {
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
    let place =
        frame.module.as_ref().zip(frame.offset).filter(|_| frame.function.is_none() || matches!(size, LogSize::Whole));
    let place = place.map(|(module, offset)| format!(" ({module}+{offset:#x})")).unwrap_or_default();
    match frame.address {
        None if frame.function.is_some() => format!("#{depth}{name}"),
        address => format!("#{depth} {:#018x}{name}{place}", address.unwrap_or(0)),
    }
}
