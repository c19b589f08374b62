//! Runs one compiler process within limits, and says whether it crashed.

use std::io::{self, Read};
use std::process::{Command, Stdio};

use kb_crash::{Crash, Kind, Scanner};
use wait_timeout::ChildExt;

use crate::limits::{self, Ending, Limits};
use crate::scratch::Scratch;

/// From this LLVM on, a fatal error with no stack dump blames the input, and is no bug.
const FIRST_WITH_USAGE_ERRORS: u16 = 21;

pub(crate) struct Finished {
    pub(crate) ending: Ending,
    /// Both streams.
    pub(crate) output: String,
    limits: Limits,
}

/// What became of a compilation.
pub(crate) enum Fate {
    Compiled,
    /// With what it printed of that, if anything.
    Crashed(Option<Box<Crash>>),
    /// It gave an ordinary error.
    Refused,
    OutOfTime,
    /// It was killed, or ran into another of kb's limits.
    Stopped(String),
}

/// `prepare` fills `folder` first.
pub(crate) fn run(
    mut command: Command,
    folder: &Scratch,
    limits: Limits,
    prepare: impl FnOnce() -> io::Result<()>,
) -> io::Result<Finished> {
    let (reader, writer) = io::pipe()?;
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    limits.apply(&mut command)?;
    let mut child = folder.start(|| prepare().and_then(|()| command.spawn()))?;
    // `command` still holds the pipe's writing end, and reading would never finish while that is open.
    drop(command);
    std::thread::scope(|scope| {
        let output = scope.spawn(|| {
            let mut output = Vec::new();
            reader.take(limits.output_bytes + 1).read_to_end(&mut output).map(|_| output)
        });
        let status = child.wait_timeout(limits.time);
        limits::kill_group(child.id());
        folder.forget_process();
        let status = child.wait().and(status)?;
        let output = output.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        let ending = match status {
            _ if output.len() as u64 > limits.output_bytes => Ending::TooMuchOutput,
            None => Ending::OutOfTime,
            Some(status) => status.into(),
        };
        Ok(Finished { ending, output: String::from_utf8_lossy(&output).into_owned(), limits })
    })
}

impl Finished {
    /// `llvm_major` is the compiler's, if it is LLVM's.
    pub(crate) fn fate(&self, llvm_major: Option<u16>) -> Fate {
        let Self { ending, output, limits } = self;
        let is_fault = match *ending {
            Ending::Exit(0) => return Fate::Compiled,
            Ending::OutOfTime => return Fate::OutOfTime,
            Ending::TooMuchOutput => {
                return Fate::Stopped(format!("over kb's limit of {} MiB of output", limits.output_bytes >> 20));
            }
            Ending::Killed(signal) => return Fate::Stopped(format!("killed by signal {signal}")),
            Ending::Fault(_) => true,
            Ending::Exit(_) => false,
        };
        let mut scanner = Scanner::quoting();
        scanner.push(output.as_bytes());
        let crashes = scanner.finish().crashes;
        let lacks_memory =
            ["std::bad_alloc", "out of memory allocating", "virtual memory exhausted", "memory allocation of "];
        if crashes.iter().any(Crash::ran_out_of_memory) || lacks_memory.iter().any(|words| output.contains(words)) {
            return Fate::Stopped(format!("over kb's limit of {} GiB of memory", limits.memory_bytes >> 30));
        }
        // A driver outlives its compiler, and says so in a line that no diagnostic starts with.
        let is_last_word = |line: &str| {
            line.starts_with("PLEASE submit")
                || line.starts_with("Stack dump:")
                || line.contains(": error: unable to execute command: ")
        };
        let has_died = is_fault || output.lines().any(is_last_word);
        let is_bug = |crash: &Crash| match llvm_major {
            None => true,
            // flang gives up in the same way on valid code that it cannot compile yet.
            Some(major) => {
                crash.kind == Kind::FatalError && (major < FIRST_WITH_USAGE_ERRORS || crash.source_file.is_some())
            }
        };
        match crashes.into_iter().next().filter(|crash| has_died || is_bug(crash)) {
            None if !is_fault => Fate::Refused,
            crash => Fate::Crashed(crash.map(Box::new)),
        }
    }

    /// The line that says why it failed.
    pub(crate) fn complaint(&self) -> &str {
        let mut lines = self.output.lines();
        lines.clone().find(|line| line.contains("error") || line.contains("ERROR")).or(lines.next()).unwrap_or_default()
    }
}
