//! What one cleaned line can contribute to a crash. Dialects make these, and `assemble` groups them.

use crate::layout::RawFrame;
use crate::{Compiler, Disclaimer, Kind};

#[derive(Debug)]
pub(crate) enum Event<'a> {
    Message(Box<Message>),
    /// `PLEASE submit a bug report`
    Banner {
        address: Option<&'a str>,
    },
    /// `the compiler unexpectedly panicked`, which may stand before or after the message.
    Notice(Compiler),
    DumpHeader,
    DumpEntry(DumpEntry<'a>),
    Frame(RawFrame<'a>),
    /// A frame in no known layout.
    LooseFrame(RawFrame<'a>),
    /// A debugger, a runtime or the system reports a fatal signal; the stack follows.
    Signal {
        program: Option<String>,
    },
    /// A shell or a driver says that a compiler has died, after whatever that printed.
    Died {
        program: String,
        command: Option<&'a str>,
    },
    /// A build tool says that a compilation has died, and the compiler may have printed nothing.
    StepDied(FailedStep<'a>),
    /// The start of one thread's stack among several.
    Thread {
        crashed: bool,
    },
    /// `unable to execute command: Segmentation fault`
    CommandDied {
        driver: &'a str,
    },
    /// `clang frontend command failed due to signal`
    CommandFailed {
        tool: Option<&'a str>,
        /// It may be anybody's.
        is_unknown_linker: bool,
    },
    /// A driver could not start a command, and its `CommandFailed` follows.
    NotStarted,
    /// A process was killed from outside. If a driver says so, its `CommandFailed` follows.
    Killed {
        is_from_driver: bool,
    },
    /// The driver's second run, made to save a reproducer, crashed as well.
    NoReproducer,
    // The rest describe a crash, but never show that there is one.
    Program(String),
    /// A compiler's line about its version, and the LLVM version in it.
    Version {
        line: &'a str,
        llvm: Option<String>,
    },
    /// The line in which a compiler other than LLVM gives its version.
    OwnVersion(Compiler, &'a str),
    /// The command line, which GCC gives after its stack.
    OwnCommand(Compiler, &'a str),
    /// GCC's driver says that a linker died, and not which.
    LinkerDied,
    /// What the compiler was doing, further out than any named so far.
    OuterActivity(Compiler, &'a str),
    /// Where to report, in a note of the driver's.
    ReportTo(&'a str),
    /// With the line above it, if that is a vendor's own wording of its version.
    Target {
        triple: &'a str,
        version_line: Option<&'a str>,
    },
    Attachment(&'a str),
    FailedPass(&'a str),
    /// A build tool says that this one ended with an ordinary error code.
    FailedProgram(String),
    /// make says that a step ended with an ordinary error code.
    StepFailed,
    /// cargo names what it could not compile.
    FailedCrate(&'a str),
    EnteredFolder(&'a str),
    LeftFolder(&'a str),
    /// The compiler says that it has loaded a plugin.
    Plugin,
    Disclaimer(Disclaimer),
}

impl Event<'_> {
    /// Whether its line says that a process has died, and so may name the signal.
    pub(crate) fn tells_of_death(&self) -> bool {
        matches!(
            self,
            Self::Signal { .. } | Self::Died { .. } | Self::StepDied(_) | Self::CommandDied { .. } | Self::LinkerDied
        )
    }
}

/// A step of a build, as far as the log shows it.
#[derive(Debug)]
pub(crate) struct FailedStep<'a> {
    /// The file that it was to make.
    pub(crate) target: Option<&'a str>,
    pub(crate) command: Option<&'a str>,
}

/// A numbered line that says what the compiler was doing.
#[derive(Debug)]
pub(crate) struct DumpEntry<'a> {
    pub(crate) number: u32,
    pub(crate) text: &'a str,
    /// The text is the command line.
    pub(crate) is_command: bool,
    /// No ordinary numbered list has such an item.
    pub(crate) is_certain: bool,
}

/// The line that says why the compiler gave up.
#[derive(Clone, Debug, Default)]
pub(crate) struct Message {
    /// In whose manner it is worded.
    pub(crate) compiler: Compiler,
    pub(crate) kind: Kind,
    pub(crate) role: Role,
    pub(crate) text: Option<String>,
    pub(crate) path: Option<String>,
    pub(crate) line: Option<u32>,
    /// The function as printed, with its signature.
    pub(crate) function: Option<String>,
    pub(crate) program: Option<String>,
    /// The place in the user's source.
    pub(crate) input: Option<String>,
    /// The same, where it only describes the crash.
    pub(crate) diagnosed_at: Option<String>,
    /// The user's function.
    pub(crate) diagnosed_in: Option<String>,
    /// Where the message has these beside it.
    pub(crate) version_line: Option<String>,
    pub(crate) target: Option<String>,
    pub(crate) from_verifier: bool,
    pub(crate) verifier_line: Option<String>,
    pub(crate) running_pass: Option<String>,
    pub(crate) blamed_pass: Option<String>,
    /// Only a compiler words it so; any program could print the others.
    pub(crate) is_compilers_wording: bool,
    /// Lines above this one that belong to it.
    pub(crate) lines_above: usize,
}

/// How a message relates to one just before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Role {
    /// It starts a crash.
    #[default]
    Cause,
    /// One of a run of complaints, which a `Total` ends.
    Complaint,
    Total,
    /// It only reports again the abort that another message has explained.
    Echo,
    /// A further failure of a run that has failed already. Neither it nor its stack counts.
    Sequel,
}
