//! Decides where one crash ends and the next begins.
//!
//! A crash is printed in a fixed order (message, banner, dump, stack, driver) with any part
//! missing. A part that the current crash has already had, or has passed, starts the next one.

use crate::clean::Line;
use crate::event::{self, Event};
use crate::finish::Draft;
use crate::frame::RawFrame;
use crate::limits::{self, Limit};
use crate::message::{self, Message};
use crate::stack::Stack;
use crate::{Crash, Kind, Reading, assertion};

/// Parts further apart than this many lines are not of one crash.
const LONGEST_SILENCE: u64 = 200;
/// A dump's entries stand together, though some print a few lines of their own.
const LONGEST_ENTRY: u64 = 40;
/// Parallel jobs deliver their parts out of order, so this many crashes stay open.
const OPEN_DRAFTS: usize = 8;

#[derive(Default)]
pub(crate) struct Assembler {
    reading: Reading,
    pub(crate) limits: Vec<Limit>,
    drafts: Vec<Draft>,
    /// The last line that was part of a crash.
    last_line: u64,
    /// Frames now belong to another thread or to a sanitizer's history.
    skips_frames: bool,
    /// Frames now belong to a thread that may be the one that crashed.
    other_thread: Option<Stack>,
    last_is_secondhand: bool,
    /// Kills whose `command failed due to signal` is still to come.
    pending_kills: usize,
    /// Said before the crash, as by `clang --version`.
    program: Option<String>,
    version: Option<String>,
    version_line: Option<String>,
    target: Option<String>,
}

impl Assembler {
    pub(crate) fn is_full(&self) -> bool {
        self.limits.contains(&Limit::Crashes)
    }

    pub(crate) fn read(&mut self, lines: &[Line]) {
        for (index, line) in lines.iter().enumerate() {
            if self.is_full() {
                return;
            }
            if line.number.saturating_sub(self.last_line) > LONGEST_SILENCE {
                self.close_all();
            }
            if let Some(event) = event::classify(lines, index) {
                self.apply(event, lines, index);
            }
        }
    }

    pub(crate) fn finish(mut self) -> Reading {
        self.close_all();
        for crash in &mut self.reading.crashes {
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
            Event::Message(message) => self.message(lines[index - message.lines_above].number, *message),
            Event::BadMachineCode(complaint) => {
                let verifier_line = Some("Found 1 machine code errors.".to_owned());
                let message = Message { from_verifier: true, verifier_line, ..message::fatal(complaint, &[]) };
                let draft = self.draft_unless(line, |draft| !draft.awaits_error_count);
                draft.message.get_or_insert(message);
                draft.awaits_error_count = true;
            }
            Event::Banner { address } => {
                // Abseil prints its own stack for an assertion before LLVM's handler runs.
                let is_adjacent = line.saturating_sub(self.last_line) <= 1;
                let is_own_stack = |draft: &Draft| {
                    is_adjacent && draft.message.is_some() && !draft.has_dump && !draft.stack.is_numbered()
                };
                let draft = self.draft_unless(line, |draft| {
                    draft.has_banner || draft.has_ended() || (draft.has_trace() && !is_own_stack(draft))
                });
                if !draft.stack.is_empty() {
                    draft.begin_dump();
                }
                (draft.has_banner, draft.report_to) = (true, address.map(str::to_owned));
            }
            Event::DumpHeader => {
                let is_awaited =
                    |draft: &Draft| draft.has_banner && draft.frames_before_dump > 0 && draft.last_entry.is_none();
                self.draft_unless(line, |draft| draft.is_past_dump() && !is_awaited(draft)).begin_dump();
            }
            Event::Entry { number, text, is_certain } => {
                if !self.entry(line, number, text, is_certain) {
                    return;
                }
            }
            Event::Frame(frame) => self.frame(&lines[index], &frame),
            Event::Signal { program, is_epilogue } => {
                let draft =
                    self.draft_unless(line, |draft| !is_epilogue && (draft.stack.len() > 1 || draft.has_ended()));
                draft.has_signal = true;
                draft.program = draft.program.take().or(program.map(str::to_owned));
                self.end_thread();
                self.skips_frames = false;
            }
            Event::Thread { crashed } => self.thread(crashed),
            Event::CommandDied { driver } => {
                let draft = self.draft_awaiting(line, |draft| !draft.has_died && !draft.has_failed);
                (draft.has_died, draft.driver) = (true, Some(driver.to_owned()));
            }
            Event::CommandFailed { .. }
                if self.pending_kills > 0
                    && !self.drafts.last().is_some_and(|draft| draft.has_died && !draft.has_failed) =>
            {
                self.pending_kills -= 1
            }
            Event::CommandFailed { tool } => {
                let draft = self.draft_awaiting(line, |draft| !draft.has_failed);
                (draft.has_failed, draft.failed_tool) = (true, tool.map(str::to_owned));
            }
            Event::Killed => {
                self.reading.killed = true;
                self.pending_kills += usize::from(lines[index].text.contains("unable to execute"));
            }
            Event::NoReproducer => {
                if let [.., first, second] = self.drafts.as_slice()
                    && first.has_failed
                    && !second.has_failed
                {
                    self.drafts.pop();
                }
            }
            other => return self.describe(other, &lines[..index]),
        }
        self.last_line = line;
    }

    /// Takes what says more about a crash without showing that there is one.
    fn describe(&mut self, event: Event<'_>, above: &[Line]) {
        let draft = self.drafts.last_mut();
        match (event, draft) {
            (Event::Program(program), _) => self.program = Some(program.to_owned()),
            (Event::Version { line, llvm }, Some(draft))
                if draft.has_ended() && draft.version.is_none() && draft.version_line.is_none() =>
            {
                (draft.version, draft.version_line) = (llvm, Some(line.to_owned()))
            }
            (Event::Version { line, llvm }, _) => {
                self.version = llvm.or(self.version.take());
                self.version_line = Some(line.to_owned());
            }
            (Event::ReportTo(address), Some(draft)) => _ = draft.report_to.get_or_insert_with(|| address.to_owned()),
            (Event::Target(target), Some(draft)) if draft.has_ended() && draft.target.is_none() => {
                draft.target = Some(target.to_owned());
                // Some vendors word their version otherwise, but the driver always prints it just above.
                let line_above = above
                    .last()
                    .map(|line| line.text.trim())
                    .filter(|line| line.contains("Compiler") && !line.contains("error"));
                draft.version_line = draft.version_line.take().or(line_above.map(str::to_owned));
            }
            (Event::Target(target), _) => self.target = Some(target.to_owned()),
            (Event::Attachment(path), Some(draft)) if draft.attachments.len() < limits::ENTRIES_PER_CRASH => {
                draft.attachments.push(path.to_owned())
            }
            (Event::FailedPass(pass), Some(draft)) => draft.failed_pass = Some(pass.to_owned()),
            _ => {}
        }
    }

    fn message(&mut self, line: u64, message: Message) {
        if let Some(draft) = self.drafts.last_mut() {
            let is_count = message.text.as_deref().is_some_and(message::counts_machine_code_errors);
            if std::mem::take(&mut draft.awaits_error_count) && is_count {
                draft.message.iter_mut().for_each(|complaint| complaint.verifier_line.clone_from(&message.text));
                return;
            }
            // A sanitizer also reports the signal or abort that LLVM has just explained,
            // and flang aborts through LLVM after saying why.
            let is_echo = message.kind == Kind::Sanitizer
                && message.text.as_deref().is_some_and(|text| ["ABRT", "SEGV", "ILL"].contains(&text))
                || message.text.as_deref() == Some("aborting");
            // The C library may find its heap damaged only while LLVM prints the dump.
            if message.kind == Kind::Signal && draft.has_dump && draft.stack.is_empty() && !draft.has_ended() {
                draft.message.get_or_insert(message);
                return;
            }
            if is_echo && draft.message.is_some() && draft.stack.is_empty() {
                return;
            }
        }
        self.start(line).message = Some(message);
    }

    fn entry(&mut self, line: u64, number: u32, text: &str, is_certain: bool) -> bool {
        let is_near = line.saturating_sub(self.last_line) <= LONGEST_ENTRY;
        let follows = |draft: &Draft| {
            draft.has_dump
                && !draft.has_ended()
                && draft.last_entry.is_none_or(|last| number > last)
                && draft.stack.len() == draft.frames_before_dump
        };
        let is_entry = is_certain || (is_near && self.drafts.last().is_some_and(follows));
        if !is_entry {
            return false;
        }
        let draft = self.draft_unless(line, |draft| !follows(draft) && draft.is_past_dump());
        draft.begin_dump();
        draft.last_entry = Some(number);
        match text.strip_prefix("Program arguments:") {
            Some(command) => draft.command = Some(command.trim().to_owned()),
            None if draft.entries.len() < limits::ENTRIES_PER_CRASH => draft.entries.push(text.to_owned()),
            None => Limit::Entries.record(&mut self.limits),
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
        match self.drafts.as_mut_slice() {
            [.., draft] if draft.stack.is_repeated_by(frame) => {
                if draft.stack.named() > 0 {
                    self.skips_frames = true;
                    return;
                }
                draft.stack = Stack::default();
            }
            [.., draft] if !draft.stack.is_restarted_by(frame) && (!draft.has_ended() || draft.stack.is_empty()) => {}
            [.., draft] if draft.message.as_ref().is_some_and(|message| message.kind == Kind::Sanitizer) => {
                self.skips_frames = true;
                return;
            }
            [.., draft] if draft.has_banner && draft.frames_before_dump == draft.stack.len() && !draft.has_ended() => {
                (draft.stack, draft.frames_before_dump) = (Stack::default(), 0);
            }
            // Two jobs died together: both dumps came first, and this is the second stack.
            [.., first, second]
                if first.has_dump && first.stack.is_empty() && !first.has_ended() && !second.has_ended() =>
            {
                first.stack = std::mem::take(&mut second.stack);
            }
            _ => _ = self.start(line.number),
        }
        let Some(draft) = self.drafts.last_mut() else { return };
        if let Some(kind) = draft.stack.push(frame, &mut self.limits)
            && draft.message.is_none()
        {
            draft.message = assertion::from_arguments(&line.text, kind);
        }
    }

    fn thread(&mut self, crashed: bool) {
        self.end_thread();
        let Some(draft) = self.drafts.last_mut().filter(|draft| draft.has_signal) else { return };
        self.skips_frames = draft.knows_crashed_thread;
        if crashed {
            (draft.stack, draft.knows_crashed_thread, self.skips_frames) = (Stack::default(), true, false);
        } else if !draft.knows_crashed_thread {
            self.other_thread = Some(Stack::default());
        }
    }

    /// Of threads that nothing marks, the one that aborted wins, else the one doing compiler work.
    fn end_thread(&mut self) {
        let (Some(stack), Some(draft)) = (self.other_thread.take(), self.drafts.last_mut()) else { return };
        let merit = |stack: &Stack| {
            (stack.len() > 1, stack.shows_crash_machinery(), !stack.is_waiting(), stack.belongs_to_compiler())
        };
        if merit(&stack) > merit(&draft.stack) {
            draft.stack = stack;
        }
    }

    /// The current crash, or a new one if `is_past` says that it cannot take this part.
    fn draft_unless(&mut self, line: u64, is_past: impl Fn(&Draft) -> bool) -> &mut Draft {
        match self.drafts.len().checked_sub(1) {
            Some(last) if !is_past(&self.drafts[last]) => &mut self.drafts[last],
            _ => self.start(line),
        }
    }

    /// The latest open crash that still lacks this part, or a new one.
    fn draft_awaiting(&mut self, line: u64, lacks: impl Fn(&Draft) -> bool) -> &mut Draft {
        match self.drafts.iter().rposition(lacks) {
            Some(index) => &mut self.drafts[index],
            None => self.start(line),
        }
    }

    fn start(&mut self, line: u64) -> &mut Draft {
        self.end_thread();
        self.skips_frames = false;
        if self.drafts.len() == OPEN_DRAFTS {
            self.close_oldest();
        }
        self.drafts.push_mut(Draft {
            line,
            announced_program: self.program.take(),
            announced_version: self.version.clone(),
            announced_target: self.target.clone(),
            ..Draft::default()
        })
    }

    fn close_all(&mut self) {
        self.end_thread();
        self.skips_frames = false;
        while !self.drafts.is_empty() {
            self.close_oldest();
        }
    }

    fn close_oldest(&mut self) {
        let draft = self.drafts.remove(0);
        if self.drafts.first().is_some_and(|next| draft.only_quotes(next)) {
            return;
        }
        let is_secondhand = draft.is_secondhand();
        let Some(crash) = draft.finish(&mut self.limits) else { return };
        let follows_llvm = !std::mem::replace(&mut self.last_is_secondhand, is_secondhand);
        // A sanitizer or a debugger may print the stack again after LLVM has.
        if let Some(last) =
            self.reading.crashes.last_mut().filter(|last| is_secondhand && follows_llvm && have_same_top(last, &crash))
        {
            if last.message.is_none() && crash.message.is_some() {
                (last.kind, last.message) = (crash.kind, crash.message);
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
