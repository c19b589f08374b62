//! Runs the user's own command, to find out by experiment what a log can only suggest.
//!
//! A [`Trial`] confirms the crash. Its `search` then tries other releases and options, the likeliest first.

mod attempt;
mod candidates;
mod command;
mod installed;
mod outputs;
mod recorded;
mod search;
pub(crate) mod tables;

use std::time::{Duration, Instant};

use kb_crash::{Compiler, Crash};
use kb_matcher::Outcome;
use serde::Deserialize;

pub use attempt::Attempt;
pub(crate) use attempt::Run;
pub use command::{Change, UserCommand};
pub use installed::{Family, Installed};
pub use search::{Findings, OtherRelease, Reach, Workaround};

use crate::error::{Error, Result};
use crate::limits::Limits;

/// A command that compiles is run up to this often before kb believes it, as far as that takes no longer than `TIME_FOR_REPEATS`.
const MAX_REPEATS: u32 = 6;
const TIME_FOR_REPEATS: Duration = Duration::from_secs(3);
/// A run that gets past the crash takes longer than the crash did, but one that takes this much longer has hung.
const SLOWEST_FACTOR: u32 = 20;
const MIN_TIME_LIMIT: Duration = Duration::from_secs(20);

/// What a trial may use.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// For one run.
    pub time_limit: Duration,
    /// For one process.
    pub memory_bytes: u64,
    /// For all runs together.
    pub total: Duration,
    /// Runs at a time.
    pub jobs: usize,
}

/// A part of a compiler. They come in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// Parsing, checking, and making IR.
    FrontEnd,
    /// The passes over that IR.
    Optimiser,
    /// Making machine code.
    BackEnd,
    /// The linker, with any link-time optimisation.
    Link,
}

/// The user's command, and what it does unchanged.
pub struct Trial {
    /// Of several, the first that crashes, or else the last.
    pub command: UserCommand,
    /// If it crashes, the run that says most about that.
    pub first: Attempt,
    /// How often it compiled before it crashed, or how often it was run without a crash.
    pub clean_runs: u32,
    pub(crate) budget: Budget,
    started: Instant,
}

impl Stage {
    /// The name used in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::FrontEnd => "front-end",
            Self::Optimiser => "optimiser",
            Self::BackEnd => "back-end",
            Self::Link => "link",
        }
    }
}

impl Trial {
    /// Runs `commands` until one crashes.
    pub fn start(commands: Vec<UserCommand>, budget: Budget) -> Result<Self> {
        let (started, mut last) = (Instant::now(), None);
        for command in commands.into_iter().flat_map(UserCommand::one_for_each_source) {
            let limits = Limits::for_user(budget.time_limit.min(budget.total), budget.memory_bytes);
            let unchanged = Run {
                command: &command,
                compiler: &command.compiler,
                change: &Change::default(),
                names_frames: true,
                limits,
            };
            let (mut first, mut clean_runs) = (unchanged.attempt()?, 0);
            while first.outcome == Outcome::Clean {
                clean_runs += 1;
                if clean_runs >= repeats(first.elapsed) {
                    break;
                }
                first = unchanged.attempt()?;
            }
            if first.crash.as_ref().is_some_and(|crash| crash.frames.is_empty()) && command.is_clangs_driver() {
                // In its own process, clang can report an overflow of its stack.
                let apart = Run { change: &command.for_driver("-fno-integrated-cc1"), ..unchanged }.attempt()?;
                first.crash = apart.crash.filter(|crash| !crash.frames.is_empty()).or(first.crash);
            }
            let trial = last.insert(Self { command, first, clean_runs, budget, started });
            if trial.first.outcome == Outcome::Crash || trial.time_left().is_zero() {
                break;
            }
        }
        last.ok_or_else(|| Error::Command("there is no command to run".to_owned()))
    }

    /// Gives it `total` for further runs, from now on.
    pub fn restart(&mut self, total: Duration) {
        (self.budget.total, self.started) = (total, Instant::now());
    }

    /// Runs the command with `change`, on its own compiler.
    pub(crate) fn run<'a>(&'a self, change: &'a Change) -> Run<'a> {
        let time =
            (self.first.elapsed * SLOWEST_FACTOR).max(MIN_TIME_LIMIT).min(self.budget.time_limit).min(self.time_left());
        let limits = Limits::for_user(time, self.budget.memory_bytes);
        Run { command: &self.command, compiler: &self.command.compiler, change, names_frames: false, limits }
    }

    /// Where `crash`, which is this trial's, strikes. `None` if a run that would tell ran out of time.
    pub(crate) fn stage(&self, crash: &Crash) -> Result<Option<Stage>> {
        let command = &self.command;
        let crashes_with = |change: Change| {
            let outcome = self.run(&change).attempt()?.outcome;
            Ok::<_, Error>((outcome != Outcome::Timeout).then_some(outcome == Outcome::Crash))
        };
        let if_it_crashes = |change, stage, otherwise: &dyn Fn() -> Result<Option<Stage>>| match crashes_with(change)? {
            Some(true) => Ok(Some(stage)),
            Some(false) => otherwise(),
            None => Ok(None),
        };
        let back_end = &|| Ok(Some(Stage::BackEnd));
        match command.compiler.family {
            _ if self.is_in_linker(crash) => Ok(Some(Stage::Link)),
            Family::Opt => Ok(Some(Stage::Optimiser)),
            Family::Llc | Family::Lld => back_end(),
            Family::Gcc => match crash.quoted.iter().find(|line| line.text.starts_with("during ")) {
                Some(line) => Ok(Some(if line.text.contains("RTL") { Stage::BackEnd } else { Stage::Optimiser })),
                None => if_it_crashes(Change::adding("-fsyntax-only"), Stage::FrontEnd, &|| Ok(None)),
            },
            Family::Rustc if crash.compiler == Compiler::Llvm => back_end(),
            Family::Rustc => {
                let own = command.arguments.iter().find(|word| word.starts_with("--emit=")).cloned();
                let check = Change { removed: Vec::from_iter(own), ..Change::adding("--emit=metadata") };
                if_it_crashes(check, Stage::FrontEnd, back_end)
            }
            // Nothing runs after an error, so that is where it is.
            Family::Clang if self.first.error.is_some() && crash.pass.is_none() => Ok(Some(Stage::FrontEnd)),
            Family::Clang if command.has("-fsyntax-only") || command.has("--analyze") => Ok(Some(Stage::FrontEnd)),
            Family::Clang => if_it_crashes(command.making_ir(false), Stage::FrontEnd, &|| {
                if_it_crashes(command.making_ir(true), Stage::Optimiser, back_end)
            }),
        }
    }

    pub(crate) fn is_in_linker(&self, crash: &Crash) -> bool {
        let is_elsewhere = match self.command.compiler.family {
            Family::Clang => {
                crash.tool.as_deref() != Some("clang")
                    || crash.quoted.iter().any(|line| line.text.contains("linker command"))
            }
            _ => crash.quoted.iter().any(|line| line.text.starts_with("lto1")),
        };
        self.command.links() && (self.command.sources().is_empty() || is_elsewhere)
    }

    pub(crate) fn time_left(&self) -> Duration {
        self.budget.total.saturating_sub(self.started.elapsed())
    }
}

/// How often to run something that takes `elapsed`, to see whether it always ends alike.
fn repeats(elapsed: Duration) -> u32 {
    (TIME_FOR_REPEATS.div_duration_f32(elapsed) as u32).clamp(2, MAX_REPEATS)
}
