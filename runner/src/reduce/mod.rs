//! Makes a small, public test case of the user's crash.
//!
//! The field's reducers do the cutting. kb adds what they lack: the form to start from, the test that it is still the same
//! crash, and the removal of options and names. After each step the case is run with its frames named, and the step is undone
//! unless that shows the crash of the user's own command.

mod case;
mod declarations;
mod forms;
mod hold;
mod names;
mod prune;
mod reducer;
mod sieve;

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use kb_crash::Crash;
use kb_matcher::Outcome;

pub use case::Case;

use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::process::{self, Finished};
use crate::scratch::{self, Scratch};
use crate::trial::{Family, Findings, Stage, Trial};
use hold::{Hold, Paths, quoted, quoted_words};
use names::Names;
use reducer::Reducer;
use sieve::Sieve;

/// Options and names are still taken out after the time is up, for at most this long each.
const TIME_FOR_TIDYING: Duration = Duration::from_secs(60);

/// What to reduce.
pub struct Reduction<'a> {
    /// It has crashed.
    pub trial: &'a Trial,
    /// Its stage, and what other releases do.
    pub findings: &'a Findings,
    /// kb's own program, which the test runs.
    pub kb: PathBuf,
    /// The case of an earlier run, to go on from if it still shows the crash.
    pub earlier: Option<Case>,
    /// Do not go to IR.
    pub keeps_source: bool,
}

/// What a reduction is doing.
pub enum Step<'a> {
    /// Making a file that stands alone.
    Preparing,
    /// This is the best case so far, and worth saving.
    Reached(&'a Case),
    /// A reducer is at work.
    Reducing {
        /// Its name.
        with: &'static str,
        /// The case's size by now.
        lines: usize,
    },
    /// Taking out options and names.
    Tidying,
}

/// Why a reduction ended before its reducer had done.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The budget was spent.
    OutOfTime,
    /// The user pressed Ctrl-C.
    Interrupted,
    /// There is no reducer. This says which package has one, if any does.
    NoReducer(Option<String>),
    /// The reducer failed, or its result showed another crash.
    Failed(String),
}

/// The end of a reduction.
pub struct Reduced {
    /// The smallest case that shows the crash.
    pub case: Case,
    /// Its size when it first stood alone.
    pub lines_before: usize,
    /// `None` if the reducer ran to its end.
    pub stop: Option<Stop>,
    /// Names, strings and paths that are still in it. `None` if none was taken out.
    pub kept: Option<Vec<String>>,
    /// A reducer's test, which needs `kb` on `PATH` and the log as `crash.log` beside it.
    pub test_script: String,
    /// A script that shows the crash.
    pub crash_script: String,
}

struct Workshop<'a> {
    trial: &'a Trial,
    crash: &'a Crash,
    stage: Option<Stage>,
    /// The other releases that compile the user's file, newest first.
    compiling: Vec<PathBuf>,
    kb: PathBuf,
    on_step: &'a (dyn Fn(Step<'_>) + Sync),
}

impl Reduction<'_> {
    /// Once it has a case, Ctrl-C ends the reducer, and this returns the best so far.
    pub fn run(self, on_step: &(dyn Fn(Step<'_>) + Sync)) -> Result<Reduced> {
        let Self { trial, findings, kb, earlier, keeps_source } = self;
        let crash =
            trial.first.crash.as_ref().ok_or_else(|| Error::Command("the command does not crash".to_owned()))?;
        let compiling = findings.releases.iter().rev().filter(|other| other.attempt.outcome == Outcome::Clean);
        let compiling = compiling.map(|other| other.compiler.path.clone()).collect();
        let workshop = Workshop { trial, crash, stage: findings.stage, compiling, kb, on_step };
        on_step(Step::Preparing);
        let (mut case, mut hold) = workshop.first_case(earlier)?;
        let lines_before = case.lines();
        scratch::defer_interrupt();
        workshop.drop_options(&mut case, &hold)?;
        on_step(Step::Reached(&case));

        let own = &trial.command.compiler;
        let on_ir = |case: &mut Case, hold: &Hold| {
            workshop.reduce(case, hold, Reducer::for_ir(own), &format!("llvm-{}", own.release().major()))
        };
        let mut stop_on_ir = None;
        if !keeps_source && let Some((mut ir, its_hold)) = workshop.as_ir(&case)? {
            // llvm-reduce refuses IR that the front end has got wrong.
            let stop = on_ir(&mut ir, &its_hold)?;
            if !matches!(stop, Some(Stop::Failed(_) | Stop::NoReducer(_))) {
                (case, hold, stop_on_ir) = (ir, its_hold, Some(stop));
            }
        }
        let stop = match stop_on_ir {
            Some(stop) => stop,
            None if own.family == Family::Rustc => Some(Stop::NoReducer(None)),
            None if case.is_ir() => on_ir(&mut case, &hold)?,
            None => workshop.reduce(&mut case, &hold, Reducer::for_source(), "cvise")?,
        };
        let mut kept = None;
        if !matches!(stop, Some(Stop::NoReducer(_))) {
            on_step(Step::Tidying);
            workshop.drop_options(&mut case, &hold)?;
            kept = Some(workshop.drop_names(&mut case, &hold)?);
        }
        let compiler = format!("\"${{COMPILER:-{}}}\"", quoted(&case.public_program()));
        let words = quoted_words(&[case.arguments(), quiet_options(&case), vec![case.name.clone()]].concat());
        Ok(Reduced {
            test_script: hold.script(&case, &Paths { compiler: &compiler, kb: "kb", is_public: true }),
            crash_script: format!(
                "#!/bin/sh\n# Shows the crash. Set COMPILER to try another.\ncd \"$(dirname \"$0\")\" && RUSTC_ICE=0 {compiler}{words}\n"
            ),
            case,
            lines_before,
            stop,
            kept,
        })
    }
}

impl Workshop<'_> {
    fn first_case(&self, earlier: Option<Case>) -> Result<(Case, Hold)> {
        let command = &self.trial.command;
        if let Some(mut earlier) = earlier {
            // Only the kind of program was written down.
            let tool = earlier.program.to_string_lossy();
            earlier.program = match Family::named(&tool).filter(|family| *family != command.compiler.family) {
                Some(_) if ["opt", "llc"].contains(&&*tool) => command.compiler.companion(&tool).unwrap_or_default(),
                _ => command.compiler.path.clone(),
            };
            if earlier.program.is_file()
                && let Some(hold) = Hold::of(&earlier, self)?
            {
                return Ok((earlier, hold));
            }
        }
        if self.trial.is_in_linker(self.crash) {
            return Err(Error::Command("kb does not reduce a crash in the linker\n  link with -Wl,-plugin-opt=save-temps, and reduce opt's or llc's crash on the .bc file that this leaves".to_owned()));
        }
        for source in command.sources() {
            if let Some(found) = self.standing_alone(source)? {
                return Ok(found);
            }
        }
        Err(Error::Command(
            "the crash does not come, or is another, once the file stands alone\n  it may need a module, a precompiled header or another file; `kb report` drafts a report from the log".to_owned(),
        ))
    }

    /// `package` is the one that has `reducer`.
    fn reduce(
        &self,
        case: &mut Case,
        hold: &Hold,
        reducer: Option<Reducer>,
        package: &str,
    ) -> io::Result<Option<Stop>> {
        let Some(reducer) = reducer else { return Ok(Some(Stop::NoReducer(Some(package.to_owned())))) };
        if !case.is_ir() && self.stop().is_none() {
            self.drop_declarations(case, hold)?;
        }
        if let Some(stop) = self.stop() {
            return Ok(Some(stop));
        }
        let (smaller, failure) = reducer.run(case, hold, self)?;
        let stop = self.stop().or(failure.map(|words| Stop::Failed(format!("{} failed: {words}", reducer.name()))));
        if !self.take(case, smaller)? {
            return Ok(stop.or(Some(Stop::Failed(format!("{}'s result does not show the same crash", reducer.name())))));
        }
        (self.on_step)(Step::Reached(case));
        Ok(stop)
    }

    /// Why no more may be cut, if so.
    fn stop(&self) -> Option<Stop> {
        if scratch::was_interrupted() {
            return Some(Stop::Interrupted);
        }
        self.trial.time_left().is_zero().then_some(Stop::OutOfTime)
    }

    fn drop_declarations(&self, case: &mut Case, hold: &Hold) -> io::Result<()> {
        let holds = |text: String| {
            let smaller = Case { text, ..case.clone() };
            let holds = hold.holds(&smaller, self)?;
            tracing::debug!("{} lines: {}", smaller.lines(), if holds { "the crash" } else { "not the crash" });
            if holds {
                (self.on_step)(Step::Reducing { with: "kb", lines: smaller.lines() });
            }
            Ok(holds)
        };
        let sieve = Sieve { jobs: self.trial.budget.jobs, is_over: &|| self.stop().is_some() };
        let text = prune::pruned(&case.text, &sieve, &holds)?;
        self.take(case, Case { text, ..case.clone() })?;
        (self.on_step)(Step::Reached(case));
        Ok(())
    }

    fn drop_options(&self, case: &mut Case, hold: &Hold) -> io::Result<()> {
        // Without these it would be another compiler, or another target on another machine.
        let is_fixed = |option: &Vec<String>| option[0].starts_with('+') || option[0] == "-cc1";
        let with = |kept: &[&Vec<String>]| Case {
            options: case.options.iter().filter(|option| is_fixed(option) || kept.contains(option)).cloned().collect(),
            ..case.clone()
        };
        let optional = Vec::from_iter(case.options.iter().filter(|option| !is_fixed(option)));
        let fewer = with(&self.tidy(optional, &|kept| hold.holds(&with(kept), self))?);
        self.take(case, fewer).map(drop)
    }

    /// Returns what had to stay.
    fn drop_names(&self, case: &mut Case, hold: &Hold) -> io::Result<Vec<String>> {
        let original = case.clone();
        let names = Names::in_case(&original);
        let with = |kept: &[&str]| Case { text: names.text_keeping(kept), ..original.clone() };
        let kept = self.tidy(names.all(), &|kept| hold.holds(&with(kept), self))?;
        let kept = if self.take(case, with(&kept))? { kept } else { names.all() };
        let is_private = |word: &&String| word.starts_with("-D") || word[1.min(word.len())..].contains('/');
        Ok(kept
            .into_iter()
            .chain(case.options.iter().flatten().filter(is_private).map(String::as_str))
            .map(str::to_owned)
            .collect())
    }

    fn tidy<T: Copy + Sync>(
        &self,
        items: Vec<T>,
        works: &(dyn Fn(&[T]) -> io::Result<bool> + Sync),
    ) -> io::Result<Vec<T>> {
        let start = Instant::now();
        Sieve { jobs: self.trial.budget.jobs, is_over: &|| start.elapsed() > TIME_FOR_TIDYING }.needed(items, works)
    }

    /// Puts `changed` in the place of `case`, if it shows the original crash. Says whether it does.
    fn take(&self, case: &mut Case, changed: Case) -> io::Result<bool> {
        let shows_it = changed == *case || self.is_original(&self.compile(&changed, &[], true)?);
        if shows_it {
            *case = changed;
        }
        Ok(shows_it)
    }

    /// Runs `case` in a folder of its own.
    fn compile(&self, case: &Case, more: &[&str], names_frames: bool) -> io::Result<Finished> {
        let scratch = Scratch::new()?;
        std::fs::write(scratch.path().join(&case.name), &case.text)?;
        let mut command = Command::new(&case.program);
        command.args(case.arguments()).args(quiet_options(case)).args(more).arg(&case.name).current_dir(scratch.path());
        if names_frames {
            command.env_remove("LLVM_DISABLE_SYMBOLIZATION");
        } else {
            command.env("LLVM_DISABLE_SYMBOLIZATION", "1");
        }
        self.run(command, &scratch, self.trial.budget.time_limit)
    }

    fn run(&self, mut command: Command, scratch: &Scratch, time_limit: Duration) -> io::Result<Finished> {
        let own = &self.trial.command;

        command
            .envs(own.environment.iter().cloned())
            .env("TMPDIR", scratch.path())
            .envs([("LANGUAGE", "C"), ("RUSTC_ICE", "0")]);
        command.envs(own.compiler.symbolizer.iter().map(|symbolizer| ("LLVM_SYMBOLIZER_PATH", symbolizer)));
        process::run(command, scratch, Limits::for_user(time_limit, self.trial.budget.memory_bytes), || Ok(()))
    }
}

/// They keep clang from saving a reproducer of its own each time.
fn quiet_options(case: &Case) -> Vec<String> {
    let is_driver = case.family() == Some(Family::Clang) && !case.has("-cc1");
    Vec::from_iter(is_driver.then(|| "-fno-crash-diagnostics".to_owned()))
}

/// Writes a file that can be run.
pub fn write_script(path: &Path, text: &str) -> io::Result<()> {
    std::fs::write(path, text)?;
    #[cfg(unix)]
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    Ok(())
}
