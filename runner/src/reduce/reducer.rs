//! Runs the field's reducers: cvise or creduce on source, and llvm-reduce on IR.

use std::io;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use super::case::{Case, count_lines};
use super::hold::Hold;
use super::{Step, Workshop};
use crate::limits::Ending;
use crate::scratch::Scratch;
use crate::toolchain::{files_named, search_path};
use crate::trial::Installed;

/// cvise's own list spends most of its time on passes that take a few more tokens out.
const CVISE_PASSES: &str = include_str!("../../data/cvise.json");
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);
const LOOKS_BETWEEN_REPORTS: u32 = 20;

pub(super) enum Reducer {
    Cvise(PathBuf),
    Creduce(PathBuf),
    LlvmReduce(PathBuf),
}

impl Reducer {
    pub(super) fn for_source() -> Option<Self> {
        let find = |name: &str| files_named(&[name.to_owned()], &search_path()).into_iter().next();
        find("cvise").map(Self::Cvise).or_else(|| find("creduce").map(Self::Creduce))
    }

    /// It must be of `compiler`'s release, or it would write IR that this cannot read.
    pub(super) fn for_ir(compiler: &Installed) -> Option<Self> {
        compiler.companion("llvm-reduce").map(Self::LlvmReduce)
    }

    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Cvise(_) => "cvise",
            Self::Creduce(_) => "creduce",
            Self::LlvmReduce(_) => "llvm-reduce",
        }
    }

    /// The smallest case that it has found when it ends or is stopped, and its last words if it failed.
    pub(super) fn run(&self, case: &Case, hold: &Hold, workshop: &Workshop<'_>) -> io::Result<(Case, Option<String>)> {
        let scratch = Scratch::new()?;
        let test = hold.lay_out(case, scratch.path(), workshop)?;
        let (jobs, file) = (workshop.trial.budget.jobs.to_string(), scratch.path().join(&case.name));
        let (Self::Cvise(program) | Self::Creduce(program) | Self::LlvmReduce(program)) = self;
        let mut command = Command::new(program);
        match self {
            Self::Cvise(_) => {
                std::fs::write(scratch.path().join("passes.json"), CVISE_PASSES)?;
                // Not `--shaddap`, with which it keeps trying a pass whose own clang has this crash too.
                command.args(["--n", &jobs, "--tidy", "--skip-key-off", "--pass-group-file", "passes.json"]);
                command.args(["--clang-delta-std", "c++20"].iter().filter(|_| case.name.ends_with(".cpp"))).arg(test)
            }
            Self::Creduce(_) => command.args(["--n", &jobs, "--tidy", "--skip-key-off"]).arg(test),
            Self::LlvmReduce(_) => command.args(["--in-place", "-j", &jobs, "--test"]).arg(test),
        };
        command.arg(&case.name).current_dir(scratch.path());
        let read = || std::fs::read(&file).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let finished = std::thread::scope(|scope| {
            let running = scope.spawn(|| workshop.run(command, &scratch, workshop.trial.time_left()));
            for look in (0..).take_while(|_| !running.is_finished()) {
                if look % LOOKS_BETWEEN_REPORTS == 0 {
                    read().iter().for_each(|text| {
                        (workshop.on_step)(Step::Reducing { with: self.name(), lines: count_lines(text) })
                    });
                }
                std::thread::sleep(BETWEEN_LOOKS);
            }
            running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })?;
        tracing::debug!("{} said:\n{}", self.name(), finished.output);
        let has_failed = matches!(finished.ending, Ending::Exit(1..) | Ending::Fault(_));
        let last_words = finished.output.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
        Ok((Case { text: read()?, ..case.clone() }, has_failed.then(|| last_words.to_owned())))
    }
}
