//! Runs the user's command once, in their folder and with their environment, and keeps nothing that it writes.

use std::process::Command;
use std::time::{Duration, Instant};

use kb_crash::{Compiler, Crash, Scanner};
use kb_matcher::Outcome;

use super::command::{Change, UserCommand};
use super::installed::{Family, Installed};
use super::outputs::Redirected;
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::process::{self, Fate};
use crate::scratch::Scratch;

/// With one of these a compiler that succeeds has nothing to show for it.
const WITHOUT_OUTPUT: [&str; 8] =
    ["-fsyntax-only", "/Zs", "-E", "--analyze", "-analyze", "-disable-output", "--disable-output", "-filetype=null"];
/// They would make clang write a log, or not name the frames.
const UNWANTED_VARIABLES: [&str; 7] = [
    "CC_LOG_DIAGNOSTICS",
    "CC_PRINT_HEADERS",
    "CC_PRINT_OPTIONS",
    "DEPENDENCIES_OUTPUT",
    "SUNPRO_DEPENDENCIES",
    "LLD_REPRODUCE",
    "LLVM_DISABLE_SYMBOLIZATION",
];

/// How one run of the user's command ended.
#[derive(Clone, Debug)]
pub struct Attempt {
    /// It is [`Outcome::Clean`] only if the output was made.
    pub outcome: Outcome,
    /// There is one whenever it crashed, however little it printed.
    pub crash: Option<Crash>,
    /// The first ordinary error, which may have come before a crash.
    pub error: Option<String>,
    /// Why kb or the system stopped it.
    pub stopped: Option<String>,
    /// How long it took.
    pub elapsed: Duration,
}

/// One way to run a command.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    pub(crate) command: &'a UserCommand,
    /// The command's own, or another release.
    pub(crate) compiler: &'a Installed,
    pub(crate) change: &'a Change,
    /// Naming the frames takes longer than most crashes do.
    pub(crate) names_frames: bool,
    pub(crate) limits: Limits,
}

impl Run<'_> {
    pub(crate) fn attempt(self) -> Result<Attempt> {
        self.attempt_keeping(None)
    }

    /// If it compiles, its output is copied to `kept`.
    pub(crate) fn attempt_keeping(self, kept: Option<&std::path::Path>) -> Result<Attempt> {
        let Self { command: users, compiler, .. } = self;
        let failed = |error: std::io::Error| Error::NotStarted(compiler.path.display().to_string(), error.to_string());
        let scratch = Scratch::new().map_err(failed)?;
        let arguments = self.change.applied_to(&users.arguments);
        let redirected = Redirected::of(users, &arguments, scratch.path());
        let mut command = Command::new(&compiler.path);
        command.args(users.toolchain_word().filter(|_| compiler.path == users.compiler.path));
        command.args(&redirected.arguments).current_dir(&users.folder).envs(users.environment.iter().cloned());
        self.set_environment(&mut command, &scratch);
        let start = Instant::now();
        let finished = process::run(command, &scratch, self.limits, || redirected.copy_cache()).map_err(failed)?;

        let mut scanner = Scanner::noting_errors();
        scanner.push(finished.output.as_bytes());
        let error = scanner.finish().first_error;
        let mut attempt =
            Attempt { outcome: Outcome::Error, crash: None, error, stopped: None, elapsed: start.elapsed() };
        let needs_output = !arguments.iter().any(|word| WITHOUT_OUTPUT.contains(&word.as_str()));
        match finished.fate((compiler.family.compiler() == Compiler::Llvm).then(|| compiler.release().major())) {
            Fate::Compiled if needs_output && redirected.output.as_ref().is_some_and(|output| !output.exists()) => {
                attempt.error = Some("it made no output".to_owned());
            }
            Fate::Compiled => {
                kept.zip(redirected.output)
                    .map_or(Ok(0), |(kept, output)| std::fs::copy(output, kept))
                    .map_err(failed)?;
                (attempt.outcome, attempt.error) = (Outcome::Clean, None);
            }
            Fate::Refused => _ = attempt.error.get_or_insert_with(|| finished.complaint().to_owned()),
            Fate::OutOfTime => attempt.outcome = Outcome::Timeout,
            Fate::Stopped(reason) => attempt.stopped = Some(reason),
            Fate::Crashed(crash) => {
                (attempt.outcome, attempt.crash) = (Outcome::Crash, Some(self.completed(crash, &arguments)))
            }
        }
        tracing::debug!("{} {}: {}", compiler.path.display(), arguments.join(" "), attempt.outcome.as_str());
        Ok(attempt)
    }

    fn set_environment(self, command: &mut Command, scratch: &Scratch) {
        for name in ["TMPDIR", "CLANG_MODULE_CACHE_PATH", "CLANG_CRASH_DIAGNOSTICS_DIR"] {
            command.env(name, scratch.path());
        }
        for name in UNWANTED_VARIABLES {
            command.env_remove(name);
        }
        // GCC translates what kb reads, rustc writes a file about its crash, and rustup fetches what it lacks.
        command.envs([("LANGUAGE", "C"), ("RUSTC_ICE", "0"), ("RUST_BACKTRACE", "full"), ("RUSTUP_AUTO_INSTALL", "0")]);
        match &self.compiler.symbolizer {
            _ if !self.names_frames => command.env("LLVM_DISABLE_SYMBOLIZATION", "1").env("RUST_BACKTRACE", "0"),
            Some(symbolizer) => command.env("LLVM_SYMBOLIZER_PATH", symbolizer),
            None => command,
        };
    }

    /// Adds what kb knows and the log may not say, and puts the user's arguments back in place of its own.
    fn completed(self, crash: Option<Box<Crash>>, arguments: &[String]) -> Crash {
        let Installed { family, version, version_line, path, .. } = self.compiler;
        let mut crash =
            crash.map_or_else(|| Crash { compiler: family.compiler(), line: 1, ..Crash::default() }, |crash| *crash);
        crash.tool.get_or_insert_with(|| family.name().to_owned());
        crash.version_line = Some(version_line.clone());
        if family.compiler() == Compiler::Llvm
            && !version_line.starts_with("Apple")
            && crash.tool.as_deref() == Some(family.name())
        {
            crash.version = Some(version.clone());
        }
        if *family == Family::Clang
            && crash.tool.as_deref() == Some("clang")
            && !crash.arguments().contains(&"-cc1".to_owned())
        {
            let program = path.to_string_lossy();
            crash.command = shlex::try_join([&*program].into_iter().chain(arguments.iter().map(String::as_str))).ok();
        }
        crash
    }
}
