//! What the reader returns.

use crate::{Compiler, Limit};

/// Everything understood from one text.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// One entry per occurrence, in order.
    pub crashes: Vec<Crash>,
    /// A compiler was killed from outside, which is no crash.
    pub killed: bool,
    /// Limits that the text ran into.
    pub limits: Vec<Limit>,
    /// The first ordinary compile error, if [it was looked for](crate::Scanner::noting_errors).
    pub first_error: Option<String>,
}

/// One occurrence of a crash.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Crash {
    /// Where it starts, counted from 1.
    pub line: u64,
    /// Whose code failed.
    pub compiler: Compiler,
    /// How the compiler died.
    pub kind: Kind,
    /// As printed. For a verifier failure, the verifier's complaint.
    pub message: Option<String>,
    /// The message is a verifier's complaint, so the stack shows who noticed and not who erred.
    pub from_verifier: bool,
    /// The fatal error that followed the complaint, such as `Broken module found, compilation aborted!`.
    pub verifier_line: Option<String>,
    /// File name of the failed check.
    pub source_file: Option<String>,
    /// Its line in that file.
    pub source_line: Option<u32>,
    /// The function that the failed check names.
    pub source_function: Option<String>,
    /// That function as printed, with its types.
    pub source_signature: Option<String>,
    /// That function's template arguments, such as the two types of a failed cast.
    pub source_types: Option<String>,
    /// The innermost running pass, as printed.
    pub pass: Option<String>,
    /// The pass that the frames or the command line point to.
    pub inferred_pass: Option<String>,
    /// Stack dump entries other than the command line, or rustc's queries; outermost first.
    pub entries: Vec<String>,
    /// Innermost first, from below the signal and abort machinery.
    pub frames: Vec<Frame>,
    /// The command line, as printed.
    pub command: Option<String>,
    /// What other lines than the command say was being compiled: make's target, cargo's crate, GCC's place in the source.
    pub other_inputs: Vec<String>,
    /// The folder that make was in.
    pub folder: Option<String>,
    /// The compiler printed nothing, and only the build tool says that it died.
    pub is_silent: bool,
    /// The compiler says that it had loaded a plugin.
    pub has_plugin: bool,
    /// The signal was SIGBUS.
    pub is_bus_error: bool,
    /// The family: `clang` for clang++ and clang-cl.
    pub tool: Option<String>,
    /// An LLVM version, never a vendor's own.
    pub version: Option<String>,
    /// The compiler's own line about its version, with any vendor and build.
    pub version_line: Option<String>,
    /// The triple being compiled for.
    pub target: Option<String>,
    /// Where the log asks for a bug report: an address, or a vendor's words.
    pub report_to: Option<String>,
    /// Files that the log asks to have attached to a report.
    pub reproducers: Vec<String>,
    /// Where macOS wrote the backtrace that the log lacks.
    pub crash_file: Option<String>,
    /// The compiler says that this crash is not to be reported.
    pub disclaimer: Option<Disclaimer>,
    /// Where in the user's source GCC or rustc says that it was, as `file:line:column`.
    pub diagnosed_at: Option<String>,
    /// The user's function in which GCC says that it was.
    pub diagnosed_in: Option<String>,
    /// Its own lines, without what a build tool put before them, if [they were kept](crate::Scanner::quoting).
    pub quoted: Vec<QuotedLine>,
}

/// Why a compiler asks for no report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disclaimer {
    /// GCC ran again and did not crash.
    Unrepeatable,
    /// The code uses rustc's internal features.
    InternalFeatures,
}

/// A line of a crash, as it was printed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QuotedLine {
    /// What it is.
    pub part: Part,
    /// A frame may have its heading above it, and its place below.
    pub text: String,
}

/// The kinds of [`QuotedLine`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// A message, or any other line that says that the compiler died.
    Cause,
    /// What it was doing.
    Entry,
    /// One frame of its stack.
    Frame,
}

/// How the compiler died.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A failed `assert`, a Rust panic, or GCC's `in FUNCTION, at FILE:LINE`.
    Assertion,
    /// `llvm_unreachable` was reached.
    Unreachable,
    /// It gave up with an error of its own, such as `LLVM ERROR:`.
    FatalError,
    /// A fault or an abort, with no check that failed.
    #[default]
    Signal,
    /// A sanitizer stopped it.
    Sanitizer,
}

/// One stack frame.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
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

impl Crash {
    /// A linker writes through a mapped file, and gets SIGBUS when the disk has no room for a page of it.
    pub fn suggests_full_disk(&self) -> bool {
        self.is_bus_error && self.tool.as_deref() == Some("lld")
    }

    /// The words of the command line, the program first. Windows paths have forward slashes.
    pub fn arguments(&self) -> Vec<String> {
        self.command.as_deref().map(crate::command::words).unwrap_or_default()
    }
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
