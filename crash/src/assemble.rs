//! Decides where one crash ends and the next begins.
//!
//! A crash is printed in a fixed order (message, banner, dump, stack, driver) with any part
//! missing. A part that the current crash has already had, or has passed, starts the next one.

use std::collections::BTreeMap;

use crate::event::{DumpEntry, Event, FailedStep, Message, Role};
use crate::layout::{RawFrame, loose};
use crate::limits::{self, Limit};
use crate::line::Line;
use crate::printed::{Printed, Quotation, Stack};
use crate::{Compiler, Crash, Kind, Part, Reading, command, dialect, normalise, toolchain};

/// Parts further apart than this many lines are not of one crash.
const MAX_LINES_BETWEEN_PARTS: u64 = 200;
/// A dump's entries stand together, though some print a few lines of their own.
const MAX_ENTRY_LINES: u64 = 40;
/// A message that any program could print is a compiler's if its notice follows within this many lines.
const MAX_LINES_TO_NOTICE: u64 = 12;
/// Parallel jobs deliver their parts out of order, so this many crashes stay open.
const MAX_OPEN_CRASHES: usize = 8;

#[derive(Default)]
pub(crate) struct Assembler {
    reading: Reading,
    pub(crate) limits: Vec<Limit>,
    /// The crashes that may still get more parts, oldest first.
    open: Vec<Printed>,
    /// The last line that was part of a crash.
    last_line: u64,
    /// Frames now belong to another thread or to a sanitizer's history.
    skips_frames: bool,
    /// Frames now belong to a thread that may be the one that crashed.
    other_thread: Option<Stack>,
    last_is_secondhand: bool,
    /// Commands that were killed or never started, whose `command failed` is still to come.
    pending_non_crashes: usize,
    /// Said before the crash, as by `clang --version`.
    program: Option<String>,
    version: Option<String>,
    version_line: Option<String>,
    target: Option<String>,
    own_versions: BTreeMap<Compiler, String>,
    folder: Option<String>,
    has_plugin: bool,
    /// Each crash keeps its lines.
    pub(crate) is_quoting: bool,
    lines_read: usize,
}

impl Assembler {
    pub(crate) fn is_full(&self) -> bool {
        self.limits.contains(&Limit::Crashes)
    }

    pub(crate) fn read(&mut self, lines: &[Line]) {
        let loose = loose::Reader::new(lines);
        for (index, line) in lines.iter().enumerate() {
            if self.is_full() {
                return;
            }
            if line.number.saturating_sub(self.last_line) > MAX_LINES_BETWEEN_PARTS {
                self.close_all();
            }
            if index == 0 {
                // make may have moved on in the lines that were skipped.
                self.folder = None;
            }
            if let Some(event) = dialect::classify(lines, index, &loose) {
                let quotation = self.is_quoting.then(|| Quotation::of(&event, lines, index, self.lines_read));
                let tells_of_death = event.tells_of_death();
                self.apply(event, lines, index);
                if tells_of_death && ["Bus error", "SIGBUS"].iter().any(|name| line.text.contains(name)) {
                    self.open.last_mut().into_iter().for_each(|crash| crash.is_bus_error = true);
                }
                if let Some((quotation, crash)) = quotation.flatten().zip(self.open.last_mut()) {
                    quotation.give_to(crash, self.other_thread.as_mut(), self.last_line == line.number);
                }
            }
        }
        self.lines_read += lines.len();
    }

    pub(crate) fn finish(mut self) -> Reading {
        self.close_all();
        for crash in &mut self.reading.crashes {
            if crash.compiler != Compiler::Llvm {
                crash.version_line = crash.version_line.take().or(self.own_versions.get(&crash.compiler).cloned());
                continue;
            }
            // A report often gives its version apart from its log. For any other tool, a clang
            // named nearby is as likely to be the one that built it.
            if crash.version.is_none() && matches!(crash.tool.as_deref(), None | Some("clang" | "flang")) {
                crash.version.clone_from(&self.version);
            }
            let is_of_this_compiler = |line: &&String| match &crash.version {
                Some(version) => line.contains(&format!("version {version}")),
                None => crash.tool.as_deref() == Some("clang"),
            };
            crash.version_line =
                crash.version_line.take().or_else(|| self.version_line.iter().find(is_of_this_compiler).cloned());
        }
        Reading { limits: self.limits, ..self.reading }
    }

    fn apply(&mut self, event: Event<'_>, lines: &[Line], index: usize) {
        let line = lines[index].number;
        match event {
            Event::Message(message) if message.compiler != Compiler::Llvm => self.internal_error(line, *message),
            Event::Notice(compiler) => {
                if self.current_of(compiler, line).is_none_or(|crash| crash.has_notice) {
                    self.start(line).compiler = compiler;
                }
                self.open.last_mut().into_iter().for_each(|crash| crash.has_notice = true);
            }
            Event::Message(message) => self.message(lines[index - message.lines_above].number, *message),
            Event::Banner { address } => {
                // Abseil prints its own stack for an assertion before LLVM's handler runs.
                let is_adjacent = line.saturating_sub(self.last_line) <= 1;
                let is_own_stack = |crash: &Printed| {
                    is_adjacent && crash.message.is_some() && !crash.has_dump && !crash.stack.is_numbered()
                };
                let crash = self.current_unless(line, |crash| {
                    crash.has_banner || crash.has_ended() || (crash.has_trace() && !is_own_stack(crash))
                });
                if !crash.stack.is_empty() {
                    crash.begin_dump();
                }
                (crash.has_banner, crash.report_to) = (true, address.map(str::to_owned));
            }
            Event::DumpHeader => {
                let is_awaited =
                    |crash: &Printed| crash.has_banner && crash.frames_before_dump > 0 && crash.last_entry.is_none();
                self.current_unless(line, |crash| crash.is_past_dump() && !is_awaited(crash)).begin_dump();
            }
            Event::DumpEntry(entry) => {
                if !self.entry(line, &entry) {
                    return;
                }
            }
            Event::Frame(frame) => {
                self.open.last_mut().filter(|crash| crash.stack.is_loose).into_iter().for_each(Printed::forget_stack);
                self.frame(&lines[index], &frame);
            }
            Event::LooseFrame(frame) => self.loose_frame(line, &frame),
            Event::Signal { program } => _ = self.signal(line, program, false),
            Event::Died { program, command } => {
                let crash = self.signal(line, Some(program), true);
                crash.inputs.extend(command.map(command::inputs).unwrap_or_default());
            }
            Event::StepDied(step) => self.step_died(line, &step),
            Event::Thread { crashed } => self.thread(crashed),
            Event::CommandDied { driver } => {
                let crash = self.latest_lacking(line, |crash| !crash.has_died && !crash.has_failed);
                (crash.has_died, crash.driver) = (true, Some(driver.to_owned()));
            }
            Event::CommandFailed { .. } if self.pending_non_crashes > 0 && !self.awaits_failure() => {
                self.pending_non_crashes -= 1
            }
            Event::CommandFailed { tool, is_unknown_linker } => {
                let crash = self.latest_lacking(line, |crash| !crash.has_failed);
                (crash.has_failed, crash.failed_tool) = (true, tool.map(str::to_owned));
                crash.is_unknown_linker = is_unknown_linker;
                if is_unknown_linker {
                    crash.blame_linker();
                }
            }
            Event::NotStarted => self.pending_non_crashes += 1,
            Event::Killed { is_from_driver } => {
                self.reading.killed = true;
                self.pending_non_crashes += usize::from(is_from_driver);
            }
            Event::NoReproducer => {
                if let [.., first, second] = self.open.as_slice()
                    && first.has_failed
                    && !second.has_failed
                {
                    self.open.pop();
                }
            }
            other => return self.describe(other),
        }
        self.last_line = line;
    }

    /// Takes what says more about a crash without showing that there is one.
    fn describe(&mut self, event: Event<'_>) {
        let crash = self.open.last_mut();
        match (event, crash) {
            (Event::Program(program), _) => self.program = Some(program),
            (Event::Version { line, llvm }, Some(crash))
                if crash.has_ended() && crash.version.is_none() && crash.version_line.is_none() =>
            {
                (crash.version, crash.version_line) = (llvm, Some(line.to_owned()))
            }
            (Event::Version { line, llvm }, _) => {
                self.version = llvm.or(self.version.take());
                self.version_line = Some(line.to_owned());
            }
            (Event::OwnVersion(compiler, line), crash) => {
                self.own_versions.insert(compiler, line.to_owned());
                if let Some(crash) = crash.filter(|crash| crash.compiler == compiler) {
                    crash.version_line.get_or_insert_with(|| line.to_owned());
                }
            }
            (Event::OwnCommand(compiler, command), Some(crash)) if crash.compiler == compiler => {
                crash.command.get_or_insert_with(|| command.to_owned());
            }
            (Event::LinkerDied, Some(crash)) if !crash.has_ended() => crash.blame_linker(),
            (Event::OuterActivity(compiler, text), Some(crash)) if crash.compiler == compiler => {
                match crash.entries.len() < limits::ENTRIES_PER_CRASH {
                    true => crash.entries.insert(0, text.to_owned()),
                    false => Limit::Entries.record(&mut self.limits),
                }
            }
            (Event::ReportTo(address), Some(crash)) => _ = crash.report_to.get_or_insert_with(|| address.to_owned()),
            (Event::Target { triple, version_line }, Some(crash)) if crash.has_ended() && crash.target.is_none() => {
                crash.target = Some(triple.to_owned());
                crash.version_line = crash.version_line.take().or(version_line.map(str::to_owned));
            }
            (Event::Target { triple, .. }, _) => self.target = Some(triple.to_owned()),
            (Event::Attachment(path), Some(crash)) if crash.attachments.len() < limits::ENTRIES_PER_CRASH => {
                crash.attachments.push(path.to_owned())
            }
            (Event::FailedProgram(program), Some(crash))
                if crash.compiler == Compiler::Llvm && !crash.has_trace() && crash.is_certain() =>
            {
                crash.program.get_or_insert(program);
            }
            (Event::StepFailed, Some(crash)) => crash.has_failed_step = true,
            (Event::FailedCrate(name), Some(crash)) if crash.compiler == Compiler::Rustc && !crash.has_failed_step => {
                crash.inputs.push(name.to_owned());
                crash.has_failed_step = true;
            }
            (Event::EnteredFolder(folder), _) => self.folder = Some(folder.to_owned()),
            (Event::LeftFolder(folder), _) => {
                self.folder = None;
                for crash in self.open.iter_mut().filter(|crash| crash.has_failed_step) {
                    crash.left_folder.get_or_insert_with(|| folder.to_owned());
                }
            }
            (Event::Disclaimer(disclaimer), Some(crash)) => crash.disclaimer = Some(disclaimer),
            (Event::Plugin, _) => self.has_plugin = true,
            (Event::FailedPass(pass), Some(crash)) => crash.failed_pass = Some(pass.to_owned()),
            _ => {}
        }
    }

    /// The driver has said that the latest crash's command died, but not yet that it failed.
    fn awaits_failure(&self) -> bool {
        self.open.last().is_some_and(|crash| crash.has_died && !crash.has_failed)
    }

    fn message(&mut self, line: u64, message: Message) {
        if message.role == Role::Complaint {
            let crash = self.current_unless(line, |crash| !crash.awaits_total);
            crash.message.get_or_insert(message);
            crash.awaits_total = true;
            return;
        }
        if let Some(crash) = self.open.last_mut().filter(|crash| crash.compiler == Compiler::Llvm) {
            if std::mem::take(&mut crash.awaits_total) && message.role == Role::Total {
                crash.message.iter_mut().for_each(|complaint| complaint.verifier_line.clone_from(&message.text));
                return;
            }
            // The C library may find its heap damaged only while LLVM prints the dump.
            if message.kind == Kind::Signal && crash.has_dump && crash.stack.is_empty() && !crash.has_ended() {
                crash.message.get_or_insert(message);
                return;
            }
            if message.role == Role::Echo && crash.message.is_some() && crash.stack.is_empty() {
                return;
            }
        }
        self.start(line).message = Some(message);
    }

    /// A message of a compiler that has no dump, and whose notice may come first.
    fn internal_error(&mut self, line: u64, message: Message) {
        let awaits_cause = |crash: &Printed| {
            crash.stack.is_empty() && crash.message.as_ref().is_none_or(|earlier| earlier.role == Role::Echo)
        };
        match (self.current_of(message.compiler, line), message.role) {
            (Some(_), Role::Sequel) => self.skips_frames = true,
            (Some(Printed { message: Some(cause), stack, .. }), Role::Echo) => {
                if cause.path.is_none() {
                    (cause.path, cause.line) = (message.path, message.line);
                }
                cause.is_compilers_wording |= message.is_compilers_wording;
                self.skips_frames = !stack.is_empty();
            }
            (Some(crash), _) if awaits_cause(crash) => crash.message = Some(message),
            _ => {
                let crash = self.start(line);
                (crash.compiler, crash.message) = (message.compiler, Some(message));
            }
        }
    }

    /// The current crash, if a part that `compiler` printed at `line` can belong to it.
    fn current_of(&mut self, compiler: Compiler, line: u64) -> Option<&mut Printed> {
        let is_near = line.saturating_sub(self.last_line) <= MAX_LINES_TO_NOTICE;
        self.open
            .last_mut()
            .filter(|crash| crash.compiler == compiler && !crash.is_silent && (is_near || crash.is_certain()))
    }

    fn signal(&mut self, line: u64, program: Option<String>, is_epilogue: bool) -> &mut Printed {
        let family = program.as_deref().and_then(toolchain::known_family);
        let can_take = |crash: &Printed| match crash.compiler.tool() {
            Some(tool) => is_epilogue && !crash.has_epilogue && crash.is_certain() && family.as_deref() == Some(tool),
            None if is_epilogue => !crash.has_epilogue,
            None => crash.stack.len() <= 1 && !crash.has_ended() && !crash.is_silent,
        };
        // Parallel jobs' epilogues may all come after their dumps.
        let earliest = if is_epilogue { 0 } else { self.open.len().saturating_sub(1) };
        let index = self.open.iter().rposition(can_take).filter(|&index| index >= earliest).unwrap_or_else(|| {
            self.start(line);
            self.open.len() - 1
        });
        self.end_thread();
        self.skips_frames = false;
        let crash = &mut self.open[index];
        (crash.has_signal, crash.has_epilogue) = (true, crash.has_epilogue || is_epilogue);
        crash.program = crash.program.take().or(program);
        crash
    }

    fn step_died(&mut self, line: u64, step: &FailedStep<'_>) {
        let crash = match self.open.iter().rposition(|crash| crash.is_of(step)) {
            Some(index) => &mut self.open[index],
            None => self.start(line),
        };
        crash.has_failed_step |= step.target.is_some();
        if crash.has_trace() || crash.message.is_some() || crash.has_ended() {
            return;
        }
        (crash.is_silent, crash.has_epilogue) = (true, true);
        crash.command = crash.command.take().or(step.command.map(str::to_owned));
        crash.inputs.extend(step.target.map(str::to_owned));
        if step.command.is_some_and(|command| toolchain::is_gcc(&command::program(command))) {
            crash.compiler = Compiler::Gcc;
        }
    }

    /// Beside a stack in a known layout, such lines are its wrapped ends or somebody's excerpt.
    fn loose_frame(&mut self, line: u64, frame: &RawFrame<'_>) {
        let is_apart = line.saturating_sub(self.last_line) > MAX_ENTRY_LINES;
        let crash = self.current_unless(line, |crash| is_apart && !crash.stack.is_empty() && crash.stack.is_loose);
        if crash.stack.is_empty() || crash.stack.is_loose {
            crash.stack.is_loose = true;
            self.open.last_mut().into_iter().for_each(|crash| _ = crash.stack.push(frame, &mut self.limits));
        }
    }

    /// Says whether it was an entry, and not an item of some other list.
    fn entry(&mut self, line: u64, &DumpEntry { number, text, is_command, is_certain }: &DumpEntry<'_>) -> bool {
        let is_near = line.saturating_sub(self.last_line) <= MAX_ENTRY_LINES;
        let follows = |crash: &Printed| {
            crash.has_dump
                && !crash.has_ended()
                && crash.last_entry.is_none_or(|last| number > last)
                && crash.stack.len() == crash.frames_before_dump
        };
        let is_entry = is_certain || (is_near && self.open.last().is_some_and(follows));
        if !is_entry {
            return false;
        }
        let crash = self.current_unless(line, |crash| !follows(crash) && crash.is_past_dump());
        crash.begin_dump();
        crash.last_entry = Some(number);
        if is_command {
            crash.command = Some(text.to_owned());
        } else if crash.entries.len() < limits::ENTRIES_PER_CRASH {
            crash.entries.push(text.to_owned());
        } else {
            Limit::Entries.record(&mut self.limits);
        }
        true
    }

    fn frame(&mut self, line: &Line, frame: &RawFrame<'_>) {
        if let Some(stack) = &mut self.other_thread {
            stack.push(frame, &mut self.limits);
            return;
        }
        if self.skips_frames && !frame.symbol.contains("PrintStackTrace") {
            return;
        }
        match self.open.as_mut_slice() {
            [.., crash] if crash.stack.is_repeated_by(frame) => {
                if crash.stack.named() > 0 {
                    self.skips_frames = true;
                    return;
                }
                crash.stack = Stack::default();
            }
            [.., crash] if !crash.stack.is_restarted_by(frame) && (!crash.has_ended() || crash.stack.is_empty()) => {}
            [.., crash] if crash.message.as_ref().is_some_and(|message| message.kind == Kind::Sanitizer) => {
                self.skips_frames = true;
                return;
            }
            [.., crash] if crash.has_banner && crash.frames_before_dump == crash.stack.len() && !crash.has_ended() => {
                crash.forget_stack();
            }
            // Two jobs died together: both dumps came first, and this is the second stack.
            [.., first, second]
                if first.has_dump && first.stack.is_empty() && !first.has_ended() && !second.has_ended() =>
            {
                first.stack = std::mem::take(&mut second.stack);
            }
            _ => _ = self.start(line.number),
        }
        let Some(crash) = self.open.last_mut() else { return };
        if let Some(kind) = crash.stack.push(frame, &mut self.limits)
            && crash.message.is_none()
        {
            crash.message = dialect::assertion_in_frame(&line.text, kind);
        }
    }

    fn thread(&mut self, crashed: bool) {
        self.end_thread();
        let Some(crash) = self.open.last_mut().filter(|crash| crash.has_signal) else { return };
        self.skips_frames = crash.knows_crashed_thread;
        if crashed {
            (crash.stack, crash.knows_crashed_thread, self.skips_frames) = (Stack::default(), true, false);
        } else if !crash.knows_crashed_thread {
            self.other_thread = Some(Stack::default());
        }
    }

    /// Of threads that nothing marks, the one that aborted wins, else the one doing compiler work.
    fn end_thread(&mut self) {
        let (Some(stack), Some(crash)) = (self.other_thread.take(), self.open.last_mut()) else { return };
        let merit = |stack: &Stack| {
            (stack.len() > 1, stack.shows_crash_machinery(), !stack.is_waiting(), stack.belongs_to_compiler())
        };
        if merit(&stack) > merit(&crash.stack) {
            crash.stack = stack;
        }
    }

    /// The current crash, or a new one if that is not LLVM's or `is_past` says that it cannot take this part.
    fn current_unless(&mut self, line: u64, is_past: impl Fn(&Printed) -> bool) -> &mut Printed {
        match self.open.len().checked_sub(1) {
            Some(last) if self.open[last].is_unfinished_llvm() && !is_past(&self.open[last]) => &mut self.open[last],
            _ => self.start(line),
        }
    }

    /// The latest open crash that still lacks this part, or a new one.
    fn latest_lacking(&mut self, line: u64, lacks: impl Fn(&Printed) -> bool) -> &mut Printed {
        match self.open.iter().rposition(|crash| crash.is_unfinished_llvm() && lacks(crash)) {
            Some(index) => &mut self.open[index],
            None => self.start(line),
        }
    }

    fn start(&mut self, line: u64) -> &mut Printed {
        self.end_thread();
        self.skips_frames = false;
        if self.open.len() == MAX_OPEN_CRASHES {
            self.close_oldest();
        }
        self.open.push_mut(Printed {
            line,
            announced_program: self.program.take(),
            announced_version: self.version.clone(),
            announced_target: self.target.clone(),
            entered_folder: self.folder.clone(),
            has_plugin: std::mem::take(&mut self.has_plugin),
            ..Printed::default()
        })
    }

    fn close_all(&mut self) {
        self.end_thread();
        self.skips_frames = false;
        while !self.open.is_empty() {
            self.close_oldest();
        }
    }

    fn close_oldest(&mut self) {
        let printed = self.open.remove(0);
        if self.open.first().is_some_and(|next| printed.only_quotes(next)) {
            return;
        }
        let is_secondhand = printed.is_secondhand();
        let Some(crash) = normalise::crash(printed, &mut self.limits) else { return };
        let follows_llvm = !std::mem::replace(&mut self.last_is_secondhand, is_secondhand);
        // A sanitizer or a debugger may print the stack again after LLVM has.
        if let Some(last) =
            self.reading.crashes.last_mut().filter(|last| is_secondhand && follows_llvm && have_same_top(last, &crash))
        {
            if last.message.is_none() && crash.message.is_some() {
                (last.kind, last.message) = (crash.kind, crash.message);
                last.quoted.splice(..0, crash.quoted.into_iter().filter(|line| line.part == Part::Cause));
            }
            return;
        }
        if self.reading.crashes.len() == limits::CRASHES_PER_LOG {
            Limit::Crashes.record(&mut self.limits);
        } else {
            self.reading.crashes.push(crash);
        }
    }
}

fn have_same_top(a: &Crash, b: &Crash) -> bool {
    let top = |crash: &Crash| {
        crash.identity().frames.iter().filter_map(|frame| frame.function.clone()).take(3).collect::<Vec<_>>()
    };
    !top(a).is_empty() && top(a) == top(b)
}
