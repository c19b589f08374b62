//! What a log printed about one crash, before anything is made of it.

mod quoted;
mod stack;

pub(crate) use quoted::{NODE, Placed, Quotation};
pub(crate) use stack::{PrintedFrame, Stack};

use crate::event::{FailedStep, Message};
use crate::{Compiler, Disclaimer, Kind, QuotedLine, command};

/// The parts of one crash seen so far.
#[derive(Debug, Default)]
pub(crate) struct Printed {
    pub(crate) line: u64,
    /// In whose manner it is printed.
    pub(crate) compiler: Compiler,
    pub(crate) message: Option<Message>,
    /// The machine verifier has complained and has not yet given its total.
    pub(crate) awaits_total: bool,
    pub(crate) has_banner: bool,
    pub(crate) has_notice: bool,
    pub(crate) has_epilogue: bool,
    /// The build tool has said that its step failed.
    pub(crate) has_failed_step: bool,
    /// The build tool's word is all that shows it.
    pub(crate) is_silent: bool,
    pub(crate) has_plugin: bool,
    pub(crate) is_bus_error: bool,
    pub(crate) disclaimer: Option<Disclaimer>,
    /// Its lines other than frames, if they are kept.
    pub(crate) quoted: Vec<Placed>,
    pub(crate) has_dump: bool,
    pub(crate) has_signal: bool,
    /// The driver said `unable to execute command`.
    pub(crate) has_died: bool,
    /// The driver said `command failed`.
    pub(crate) has_failed: bool,
    /// That command was a linker, and nothing says which.
    pub(crate) is_unknown_linker: bool,
    pub(crate) command: Option<String>,
    pub(crate) inputs: Vec<String>,
    pub(crate) entered_folder: Option<String>,
    pub(crate) left_folder: Option<String>,
    pub(crate) entries: Vec<String>,
    pub(crate) last_entry: Option<u32>,
    /// LLVM 3 prints the stack first.
    pub(crate) frames_before_dump: usize,
    pub(crate) stack: Stack,
    pub(crate) knows_crashed_thread: bool,
    pub(crate) program: Option<String>,
    pub(crate) driver: Option<String>,
    pub(crate) failed_tool: Option<String>,
    pub(crate) failed_pass: Option<String>,
    pub(crate) version: Option<String>,
    pub(crate) version_line: Option<String>,
    pub(crate) report_to: Option<String>,
    pub(crate) target: Option<String>,
    pub(crate) attachments: Vec<String>,
    pub(crate) announced_program: Option<String>,
    pub(crate) announced_version: Option<String>,
    pub(crate) announced_target: Option<String>,
}

impl Printed {
    /// All its lines that were kept, in the log's order.
    pub(crate) fn take_quoted(&mut self) -> Vec<QuotedLine> {
        let mut lines = std::mem::take(&mut self.quoted);
        lines.extend(self.stack.frames.iter_mut().filter_map(|frame| frame.quoted.take()));
        lines.sort_by_key(|(place, _)| *place);
        lines.dedup_by_key(|(place, _)| *place);
        lines.into_iter().map(|(_, line)| line).collect()
    }

    pub(crate) fn begin_dump(&mut self) {
        (self.has_dump, self.frames_before_dump) = (true, self.stack.len());
    }

    pub(crate) fn forget_stack(&mut self) {
        (self.stack, self.frames_before_dump) = (Stack::default(), 0);
    }

    /// A driver's linker has died. Of the linkers, only lld asks for a report to LLVM.
    pub(crate) fn blame_linker(&mut self) {
        if self.has_banner && self.command.is_none() {
            (self.has_failed, self.failed_tool) = (true, Some("lld".to_owned()));
        }
    }

    pub(crate) fn has_trace(&self) -> bool {
        self.has_dump || !self.stack.is_empty()
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.has_died || self.has_failed
    }

    /// It is LLVM's, and may get more parts. What follows a silent death is another job's.
    pub(crate) fn is_unfinished_llvm(&self) -> bool {
        self.compiler == Compiler::Llvm && !self.is_silent
    }

    pub(crate) fn is_certain(&self) -> bool {
        self.has_notice || self.message.as_ref().is_some_and(|message| message.is_compilers_wording)
    }

    pub(crate) fn is_past_dump(&self) -> bool {
        self.has_dump || self.has_ended() || (self.has_banner && !self.stack.is_empty())
    }

    /// Whether a build tool that reports `step` as dead speaks of this crash.
    pub(crate) fn is_of(&self, step: &FailedStep<'_>) -> bool {
        match (&self.command, step.target) {
            _ if self.compiler != Compiler::Llvm && !self.is_silent => false,
            (Some(command), Some(target)) => !self.has_failed_step && command::makes(command, target),
            (Some(command), None) => !self.is_silent && Some(command.as_str()) == step.command,
            (None, _) => !self.has_failed_step && step.command.is_none_or(|_| !self.is_silent),
        }
    }

    /// Reports often quote the message before they paste the whole log.
    pub(crate) fn only_quotes(&self, next: &Self) -> bool {
        let text = |printed: &Self| {
            printed.message.as_ref().and_then(|message| message.text.as_deref()).map(|text| text.replace(' ', ""))
        };
        let is_message_alone = !self.has_trace() && !self.has_banner && !self.has_notice && !self.has_ended();
        is_message_alone && next.has_trace() && text(self).is_some() && text(self) == text(next)
    }

    /// Only a debugger or a sanitizer speaks here, not LLVM.
    pub(crate) fn is_secondhand(&self) -> bool {
        let is_sanitizer = self.message.as_ref().is_some_and(|message| message.kind == Kind::Sanitizer);
        !self.has_banner && !self.has_dump && (is_sanitizer || (self.has_signal && self.message.is_none()))
    }
}
