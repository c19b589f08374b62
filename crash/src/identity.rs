//! The parts of a crash that identify its bug, free of addresses, paths, line numbers and the
//! user's own names.

use crate::dialect::entry;
use crate::tables::{PASSES, TOOLS};
use crate::{Compiler, Crash, Frame, FrameRole, pass_key, toolchain, wording};

const FRAMES_IN_SIGNATURE: usize = 3;
/// Every pass over machine code runs below this.
const BACKEND_DRIVER: &str = "MachineFunctionPass::runOnFunction";

/// A crash as it is compared with others.
#[derive(Clone, Debug)]
pub struct Identity<'a> {
    /// The message without what varies from run to run.
    pub message: Option<String>,
    /// What narrows the message down: the types of a cast or of an unselectable node.
    pub detail: Option<String>,
    /// The opcode that a backend could not select or legalize. All such crashes have one stack, so this tells them apart.
    pub opcode: Option<String>,
    /// The message is raised on behalf of many unrelated callers.
    pub is_generic: bool,
    /// The message comes from a check, far from the cause, that many bugs end in with one stack.
    pub is_catch_all: bool,
    /// The [`pass_key`] of the pass most likely at fault.
    pub pass: Option<String>,
    /// The specific and the unnamed frames above the first driver.
    pub frames: Vec<&'a Frame>,
    /// What the compiler was doing, innermost first.
    pub activities: Vec<&'a str>,
    /// The family of targets that share a backend: `riscv` for `riscv64-linux-gnu`.
    pub architecture: Option<&'a str>,
    /// It struck while machine code was being made, so that the target matters.
    pub is_in_backend: bool,
}

impl Crash {
    /// What identifies this crash's bug.
    pub fn identity(&self) -> Identity<'_> {
        let (message, detail) = wording::stable_form(self).unzip();
        let frames = self.frames.iter().map(|frame| (frame, FrameRole::of(frame.function.as_deref())));
        let passes = [&self.pass, &self.inferred_pass].into_iter().flatten().map(|name| pass_key(name));
        let opcode = message.as_deref().and_then(wording::opcode).map(str::to_owned);
        // As in `X86 DAG->DAG Instruction Selection`.
        let backend = self.pass.as_deref().and_then(|pass| toolchain::backend_named(pass.split(' ').next()?));
        let mut names = self.frames.iter().filter_map(|frame| frame.function.as_deref());
        Identity {
            is_in_backend: opcode.is_some() || backend.is_some() || names.any(|name| name.ends_with(BACKEND_DRIVER)),
            opcode,
            message,
            detail: detail.flatten().or_else(|| self.source_types.clone()),
            is_generic: wording::is_generic(self),
            is_catch_all: wording::is_catch_all(self),
            pass: passes.into_iter().find(|key| !PASSES.verifiers.matches(key)),
            frames: frames
                .take_while(|(_, role)| *role != FrameRole::Driver)
                .filter(|(_, role)| matches!(role, FrameRole::Specific | FrameRole::Unnamed))
                .map(|(frame, _)| frame)
                .collect(),
            activities: entry::activities(&self.entries),
            architecture: backend.or(self.target.as_deref().map(toolchain::architecture)),
        }
    }

    /// The options that choose what the compiler does, without the user's files and macros and what any build has.
    pub fn options(&self) -> Vec<String> {
        let mut words = self.arguments();
        words.retain(|word| word.starts_with('-') && !word.contains('/'));
        words.retain(|word| !TOOLS.private_options.matches(word) && !TOOLS.ordinary_options.matches(word));
        words
    }

    /// The language of the code, where the command shows it: `c`, `c++` and so on.
    pub fn language(&self) -> Option<&'static str> {
        let arguments = self.arguments();
        let named = toolchain::language_named;
        let chosen = arguments.windows(2).rev().find(|pair| pair[0] == "-x").and_then(|pair| named(&pair[1]));
        let by_driver = || named(toolchain::program_name(arguments.first()?));
        let files = arguments.iter().skip(1).filter(|word| !word.starts_with('-'));
        chosen.or_else(by_driver).or_else(|| files.filter_map(|file| named(file.rsplit_once('.')?.1)).next())
    }

    /// Sixteen hex digits that stay the same when this crash happens again in the same build.
    pub fn signature(&self) -> String {
        let identity = self.identity();
        let message = identity.message.unwrap_or_default().replace(' ', "");
        let mut parts = vec![self.kind.as_str(), &message, identity.pass.as_deref().unwrap_or_default()];
        let mut names: Vec<&str> = identity.frames.iter().filter_map(|frame| frame.function.as_deref()).collect();
        names.dedup();
        parts.extend(names.iter().take(FRAMES_IN_SIGNATURE));
        if names.is_empty() {
            parts.extend(self.source_file.as_deref());
        }
        format!("{:016x}", xxhash_rust::xxh3::xxh3_64(parts.join("\n").as_bytes()))
    }

    /// The innermost function that is the compiler's own logic.
    pub fn culprit(&self) -> Option<&str> {
        let checked = self.source_function.as_deref().filter(|name| {
            (name.contains("::") || self.compiler == Compiler::Gcc) && FrameRole::of(Some(name)) == FrameRole::Specific
        });
        checked.or_else(|| self.identity().frames.iter().find_map(|frame| frame.function.as_deref()))
    }

    /// The stack was printed without llvm-symbolizer, which may know more names. It gives each frame's
    /// offset in its module, whether or not it finds a name.
    pub fn lacks_symbolizer(&self) -> bool {
        !self.frames.is_empty() && self.frames.iter().all(|frame| frame.offset.is_none())
    }

    /// It stopped at a check that a release build leaves out, and would have run past.
    pub fn is_failed_check(&self) -> bool {
        use crate::Kind::{Assertion, Sanitizer, Unreachable};
        self.compiler == Compiler::Llvm
            && (matches!(self.kind, Assertion | Unreachable | Sanitizer) || self.from_verifier)
    }

    /// The compiler could not allocate memory, which may be the machine's fault.
    pub fn ran_out_of_memory(&self) -> bool {
        self.message.as_deref().is_some_and(wording::is_out_of_memory)
    }
}
