//! Turns the gathered parts of a crash into a [`Crash`], or rejects them as some other program's.

use crate::limits::{self, Limit};
use crate::message::Message;
use crate::stack::{self, Stack};
use crate::{Crash, Kind, pass, symbol, toolchain, wording};

/// The parts of one crash seen so far.
#[derive(Debug, Default)]
pub(crate) struct Draft {
    pub(crate) line: u64,
    pub(crate) message: Option<Message>,
    /// The machine verifier has complained and has not yet given its total.
    pub(crate) awaits_error_count: bool,
    pub(crate) has_banner: bool,
    pub(crate) has_dump: bool,
    pub(crate) has_signal: bool,
    /// The driver said `unable to execute command`.
    pub(crate) has_died: bool,
    /// The driver said `command failed`.
    pub(crate) has_failed: bool,
    pub(crate) command: Option<String>,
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

impl Draft {
    pub(crate) fn begin_dump(&mut self) {
        (self.has_dump, self.frames_before_dump) = (true, self.stack.len());
    }

    pub(crate) fn has_trace(&self) -> bool {
        self.has_dump || !self.stack.is_empty()
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.has_died || self.has_failed
    }

    pub(crate) fn is_past_dump(&self) -> bool {
        self.has_dump || self.has_ended() || (self.has_banner && !self.stack.is_empty())
    }

    /// Reports often quote the message before they paste the whole log.
    pub(crate) fn only_quotes(&self, next: &Self) -> bool {
        let text = |draft: &Self| {
            draft.message.as_ref().and_then(|message| message.text.as_deref()).map(|text| text.replace(' ', ""))
        };
        !self.has_trace()
            && !self.has_banner
            && !self.has_ended()
            && next.has_trace()
            && text(self).is_some()
            && text(self) == text(next)
    }

    /// Only a debugger or a sanitizer speaks here, not LLVM.
    pub(crate) fn is_secondhand(&self) -> bool {
        let is_sanitizer = self.message.as_ref().is_some_and(|message| message.kind == Kind::Sanitizer);
        !self.has_banner && !self.has_dump && (is_sanitizer || (self.has_signal && self.message.is_none()))
    }

    pub(crate) fn finish(mut self, limits: &mut Vec<Limit>) -> Option<Crash> {
        if !self.is_compiler_crash() {
            return None;
        }
        let tool = self.tool();
        let program = self.command.as_deref().map(toolchain::program_of);
        let versions_in_paths =
            [self.stack.version.take(), program.or(self.driver.as_deref()).and_then(toolchain::version_in_path)];
        let version_in_paths = versions_in_paths.into_iter().flatten().max_by_key(String::len);
        // An earlier banner may be of another compiler, such as the one that built this one.
        let major = |version: &str| version.split('.').next().map(str::to_owned);
        let announced = self
            .announced_version
            .filter(|announced| version_in_paths.as_deref().is_some_and(|found| major(found) == major(announced)));
        let modelled_pass = self.stack.modelled_pass.take();
        let (frames, kind_in_stack) = self.stack.into_frames();

        let message = self.message.unwrap_or_default();
        let mut text = message.text.filter(|text| !text.is_empty());
        if let Some(text) = text.as_mut().filter(|text| text.len() > limits::MESSAGE_BYTES) {
            text.truncate(text.floor_char_boundary(limits::MESSAGE_BYTES));
            Limit::MessageLength.record(limits);
        }
        let in_command = self.command.as_deref().and_then(pass::from_command).map(str::to_owned);
        let in_stack = pass::from_frames(&frames)
            .map(str::to_owned)
            .or(modelled_pass)
            .filter(|class| pass::pass_key(class) != "verify");
        let (crash_files, reproducers): (Vec<_>, Vec<_>) =
            self.attachments.into_iter().partition(|path| path.contains("DiagnosticReports"));
        Some(Crash {
            line: self.line,
            kind: if message.kind == Kind::Signal { kind_in_stack.unwrap_or_default() } else { message.kind },
            message: text,
            from_verifier: message.from_verifier,
            source_file: message.path.as_deref().map(|path| toolchain::file_name(path).to_owned()),
            source_line: message.line,
            source_function: message.function.as_deref().and_then(symbol::plain_name),
            source_types: message.function.as_deref().and_then(wording::template_arguments),
            source_signature: message.function,
            verifier_line: message.verifier_line,
            version_line: self.version_line,
            report_to: self.report_to,
            pass: pass::innermost(&self.entries).or(self.failed_pass),
            inferred_pass: message.blamed_pass.or(in_stack).or(in_command),
            target: self
                .command
                .as_deref()
                .and_then(toolchain::target_of)
                .map(str::to_owned)
                .or(self.target)
                .or(self.announced_target),
            version: self.version.or(announced).or(version_in_paths),
            entries: self.entries,
            frames,
            command: self.command,
            tool,
            reproducers,
            crash_file: crash_files.into_iter().next(),
        })
    }

    fn is_compiler_crash(&self) -> bool {
        if self.last_entry.is_some() || self.has_ended() || self.has_banner {
            return true;
        }
        let is_known = |program: &Option<String>| program.as_deref().and_then(toolchain::known_family).is_some();
        let is_compiler = self.has_dump && !self.stack.is_empty()
            || self.stack.belongs_to_compiler()
            || is_known(&self.program)
            || is_known(&self.announced_program);
        match &self.message {
            Some(message) if message.is_llvm_wording => {
                self.has_trace() || !message.text.as_deref().is_some_and(wording::blames_environment)
            }
            Some(message) => {
                is_compiler
                    || (message.kind == Kind::Assertion || message.path.is_some()) && is_compiler_assertion(message)
            }
            None => is_compiler && (self.has_signal || self.stack.len() > 1),
        }
    }

    fn tool(&self) -> Option<String> {
        let asserting = self.message.as_ref().and_then(|message| message.program.as_deref());
        let programs = [
            self.command.as_deref().map(toolchain::program_of),
            asserting,
            self.program.as_deref(),
            self.announced_program.as_deref(),
        ];
        let mut programs = programs.into_iter().flatten();
        programs
            .clone()
            .find_map(toolchain::known_family)
            .or_else(|| self.failed_tool.clone())
            .or_else(|| self.stack.program())
            .or_else(|| programs.next().map(|program| toolchain::program_name(program).to_owned()))
            .or_else(|| self.driver.as_deref().filter(|_| !self.has_failed).and_then(toolchain::known_family))
            .filter(|tool| {
                !tool.is_empty() && tool.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.+".contains(&byte))
            })
    }
}

/// With no stack to go by, tells LLVM's assertions from those of a program that it compiled.
fn is_compiler_assertion(message: &Message) -> bool {
    let Some(path) = message.path.as_deref() else { return true };
    let file = toolchain::file_name(path);
    let is_named_like_llvm = file.starts_with(|c: char| c.is_ascii_uppercase())
        && [".cpp", ".h", ".inc", ".def"].iter().any(|ending| file.ends_with(ending));
    let path = path.replace('\\', "/");
    let is_in_llvm_tree = ["llvm", "clang", "mlir", "flang", "lld", "polly"].iter().any(|project| {
        [format!("{project}/lib/"), format!("include/{project}/"), format!("{project}/tools/")]
            .iter()
            .any(|folder| path.contains(folder))
    });
    is_in_llvm_tree
        || message.program.as_deref().and_then(toolchain::known_family).is_some()
        || message
            .function
            .as_deref()
            .is_some_and(|function| function.split([' ', '(', '<', '*', '&']).any(stack::is_in_compiler_namespace))
        || (is_named_like_llvm && (message.program.is_none() || path.contains("llvm")))
}
