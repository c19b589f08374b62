//! The test that a case still shows the crash, as a script that reducers run. `kb same` is its judge.

use std::fmt::Write as _;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use kb_crash::Crash;
use kb_matcher::Sameness;

use super::Workshop;
use super::case::{Case, TABLE};
use crate::limits::Ending;
use crate::process::Finished;
use crate::scratch::Scratch;
use crate::trial::{Family, Stage};

/// A step of a reduction that takes this much longer than the whole case did has hung.
const SLOWEST_FACTOR: u32 = 10;
const MIN_TIME_LIMIT: Duration = Duration::from_secs(5);
const NAMES_OF_SIGNALS: [&str; 5] =
    ["Segmentation fault", "Aborted", "Illegal instruction", "Bus error", "Trace/breakpoint trap"];

/// What every step of a reduction must keep.
#[derive(Clone)]
pub(super) struct Hold {
    sign: Sign,
    /// The code is valid, and must stay so.
    is_valid: bool,
    strict_options: Vec<String>,
    /// A compiler that accepts the code, where the crashing one dies before it has read it all.
    witness: Option<PathBuf>,
    time_limit: Duration,
}

#[derive(Clone)]
enum Sign {
    /// A log that `kb same` can compare. Naming its frames is slow, so that is done only if it takes names.
    Log { text: String, names_frames: bool },
    /// With no stack to go by: how the compiler ends, and in which stage and pass.
    Death { status: i32, signal: Option<&'static str>, has_frames: bool, stage: Option<Stage>, pass: Option<String> },
}

/// Where a script finds what it runs.
pub(super) struct Paths<'a> {
    pub(super) compiler: &'a str,
    pub(super) kb: &'a str,
    /// The script is for other people, who have neither this machine's witness nor its unnamed frames.
    pub(super) is_public: bool,
}

impl Hold {
    /// `None` unless `case` shows the original crash.
    pub(super) fn of(case: &Case, workshop: &Workshop<'_>) -> io::Result<Option<Self>> {
        let start = std::time::Instant::now();
        let unnamed = workshop.compile(case, &[], false)?;
        let time_limit = (start.elapsed() * SLOWEST_FACTOR).max(MIN_TIME_LIMIT);
        if unnamed.ending == Ending::Exit(0) {
            return Ok(None);
        }
        let named = workshop.compile(case, &[], true)?;
        if !workshop.is_original(&named) {
            return Ok(None);
        }
        let is_comparable = |finished: &Finished| {
            crash_in(finished).is_some_and(|crash| kb_matcher::compare(&crash, &crash).sameness.is_same())
        };
        let sign = match [(&unnamed, false), (&named, true)].into_iter().find(|(finished, _)| is_comparable(finished)) {
            Some((finished, names_frames)) => Sign::Log { text: finished.output.clone(), names_frames },
            None => Sign::Death {
                status: unnamed.ending.status(),
                signal: NAMES_OF_SIGNALS.into_iter().find(|name| unnamed.output.contains(name)),
                has_frames: unnamed.output.contains("#0 0x") || unnamed.output.contains("Stack dump without symbol"),
                stage: workshop.stage,
                pass: workshop.crash.pass.clone().filter(|pass| unnamed.output.contains(pass)),
            },
        };
        let is_valid = workshop.trial.first.error.is_none();
        let hold = Self { sign, is_valid, strict_options: Vec::new(), witness: None, time_limit };
        if !hold.holds(case, workshop)? {
            return Ok(None);
        }
        if is_valid && case.is_source_for_driver() {
            let witnesses = [&case.program]
                .into_iter()
                .chain(&workshop.compiling)
                .filter(|_| workshop.stage == Some(Stage::FrontEnd));
            for witness in witnesses.map(|path| Some(path.clone())).chain([None]) {
                let stricter = [TABLE.strict.clone(), Vec::new()].map(|strict_options| Self {
                    strict_options,
                    witness: witness.clone(),
                    ..hold.clone()
                });
                for stricter in stricter {
                    if stricter.holds(case, workshop)? {
                        return Ok(Some(stricter));
                    }
                }
            }
        }
        Ok(Some(hold))
    }

    pub(super) fn holds(&self, case: &Case, workshop: &Workshop<'_>) -> io::Result<bool> {
        let scratch = Scratch::new()?;
        let mut command = Command::new("/bin/sh");
        command.arg(self.lay_out(case, scratch.path(), workshop)?).current_dir(scratch.path());
        Ok(workshop.run(command, &scratch, self.time_limit * 3)?.ending == Ending::Exit(0))
    }

    /// Writes the case and its test into `folder`, and returns the test's path.
    pub(super) fn lay_out(&self, case: &Case, folder: &Path, workshop: &Workshop<'_>) -> io::Result<PathBuf> {
        let [compiler, kb] = [&case.program, &workshop.kb].map(|path| quoted(&path.to_string_lossy()));
        let path = folder.join("interesting.sh");
        std::fs::write(folder.join(&case.name), &case.text)?;
        if let Sign::Log { text, .. } = &self.sign {
            std::fs::write(folder.join("crash.log"), text)?;
        }
        super::write_script(&path, &self.script(case, &Paths { compiler: &compiler, kb: &kb, is_public: false }))?;
        Ok(path)
    }

    pub(super) fn script(&self, case: &Case, paths: &Paths<'_>) -> String {
        let Paths { compiler, kb, is_public } = *paths;
        let (options, strict) = (quoted_words(&case.arguments()), quoted_words(&self.strict_options));
        let mut quiet = quoted_words(&super::quiet_options(case));
        if !self.strict_options.is_empty() {
            // Most tries break the code, and this ends those early.
            quiet += " -Wfatal-errors";
        }
        quiet += match case.family() {
            _ if case.is_cl() => " \"/Fo$file.obj\"",
            Some(Family::Opt) => "",
            _ => " -o \"$file.out\"",
        };
        let mut script = format!(
            "#!/bin/sh\n# Exits with 0 if {0} still shows the crash. It is the test for cvise, creduce or llvm-reduce.\nfile=${{1:-{0}}}\nulimit -t {1}\nexport LANGUAGE=C RUSTC_ICE=0\n",
            case.name,
            self.time_limit.as_secs()
        );
        script += match self.sign {
            Sign::Log { names_frames, .. } if names_frames || is_public => "unset LLVM_DISABLE_SYMBOLIZATION\n",
            _ => "export LLVM_DISABLE_SYMBOLIZATION=1\n",
        };
        _ = writeln!(
            script,
            "log=$({compiler}{options}{strict}{quiet} \"$file\" 2>&1)\nstatus=$?\nprinted() {{ printf '%s\\n' \"$log\"; }}"
        );
        match &self.sign {
            Sign::Log { .. } => {
                let no_errors = if self.is_valid { " --no-errors" } else { "" };
                _ = writeln!(
                    script,
                    "[ $status != 0 ] && printed | {kb} same --quiet{no_errors} \"$(dirname \"$0\")/crash.log\" - || exit 1"
                );
            }
            Sign::Death { status, signal, has_frames, stage, pass } => {
                _ = writeln!(script, "[ $status = {status} ] || exit 1");
                let words = signal.iter().copied().chain(pass.as_deref());
                script.extend(words.map(|words| format!("printed | grep -qF -e {} || exit 1\n", quoted(words))));
                script.extend(
                    (!has_frames).then_some("printed | grep -q '#0 0x\\|Stack dump without symbol' && exit 1\n"),
                );
                script.extend(self.is_valid.then_some(
                    "printed | grep -v 'internal compiler error' | grep -q \"^$file:.* error: \" && exit 1\n",
                ));
                if let Some(stage) =
                    stage.filter(|_| case.family() == Some(Family::Clang) && case.is_source_for_driver())
                {
                    let unless = if stage == Stage::FrontEnd { "&&" } else { "||" };
                    let front_end = "-emit-llvm -Xclang -disable-llvm-passes";
                    _ = writeln!(
                        script,
                        "{compiler}{options}{quiet} {front_end} \"$file\" >/dev/null 2>&1 {unless} exit 1"
                    );
                }
            }
        }
        if let Some(witness) = self.witness.as_ref().filter(|_| !is_public) {
            let witness = quoted(&witness.to_string_lossy());
            _ = writeln!(script, "{witness}{options}{strict}{quiet} -fsyntax-only \"$file\" >/dev/null 2>&1 || exit 1");
        }
        script + "exit 0\n"
    }
}

impl Workshop<'_> {
    /// Whether a run with named frames shows the crash that the user's own command did.
    pub(super) fn is_original(&self, finished: &Finished) -> bool {
        let says_too_little = |crash: &Crash| kb_matcher::compare(crash, crash).sameness == Sameness::CannotTell;
        match crash_in(finished) {
            Some(crash) if says_too_little(self.crash) => {
                says_too_little(&crash) && (crash.kind, &crash.pass) == (self.crash.kind, &self.crash.pass)
            }
            Some(crash) => kb_matcher::compare(self.crash, &crash).sameness.is_same(),
            None => says_too_little(self.crash) && matches!(finished.ending, Ending::Fault(_)),
        }
    }
}

fn crash_in(finished: &Finished) -> Option<Crash> {
    kb_crash::read(&finished.output).crashes.into_iter().next()
}

/// Each with a space before it.
pub(super) fn quoted_words(words: &[String]) -> String {
    words.iter().map(|word| format!(" {}", quoted(word))).collect()
}

pub(super) fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}
