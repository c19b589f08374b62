//! What the reader returns.

use crate::Limit;

/// Everything understood from one text.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Reading {
    /// One entry per occurrence, in order.
    pub crashes: Vec<Crash>,
    /// A compiler was killed from outside, which is no crash.
    pub killed: bool,
    /// Limits that the text ran into.
    pub limits: Vec<Limit>,
}

/// One occurrence of a crash.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Crash {
    /// Where it starts, counted from 1.
    pub line: u64,
    pub kind: Kind,
    /// As printed. For a verifier failure, the verifier's complaint.
    pub message: Option<String>,
    /// The message is a verifier's complaint, so the stack shows who noticed and not who erred.
    pub from_verifier: bool,
    /// File name of the failed check.
    pub source_file: Option<String>,
    pub source_line: Option<u32>,
    /// The function that the failed check names.
    pub source_function: Option<String>,
    /// That function's template arguments, such as the two types of a failed cast.
    pub source_types: Option<String>,
    /// The innermost running pass, as printed.
    pub pass: Option<String>,
    /// The pass that the frames or the command line point to.
    pub inferred_pass: Option<String>,
    /// Stack dump entries other than the command line, outermost first.
    pub entries: Vec<String>,
    /// Innermost first, from below the signal and abort machinery.
    pub frames: Vec<Frame>,
    pub command: Option<String>,
    /// The family: `clang` for clang++ and clang-cl.
    pub tool: Option<String>,
    /// An LLVM version, never a vendor's own.
    pub version: Option<String>,
    pub target: Option<String>,
    /// Files that the log asks to have attached to a report.
    pub reproducers: Vec<String>,
    /// Where macOS wrote the backtrace that the log lacks.
    pub crash_file: Option<String>,
}

/// How the compiler died.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Kind {
    Assertion,
    Unreachable,
    FatalError,
    #[default]
    Signal,
    Sanitizer,
}

/// One stack frame.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// Demangled and qualified, with no return type, parameters or template arguments.
    pub function: Option<String>,
    /// File name of the program or library.
    pub module: Option<String>,
    /// Offset within the module.
    pub offset: Option<u64>,
    /// Address in the process.
    pub address: Option<u64>,
}

impl Kind {
    /// The name used in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Assertion => "assertion",
            Self::Unreachable => "unreachable",
            Self::FatalError => "fatal-error",
            Self::Signal => "signal",
            Self::Sanitizer => "sanitizer",
        }
    }
}
