//! Compiles issues' reproducers with the user's own tools, to learn how each bug looks there.

mod attempt;
mod command;
mod conclusion;
mod language;
mod passage;
mod repair;
mod reproducer;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{OnceLock, mpsc};
use std::time::Duration;

use kb_index::{Issue, IssueId, KnowledgeBase, Run, Writer};
use kb_matcher::Outcome;
use rayon::iter::{ParallelBridge, ParallelIterator};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

pub(crate) use command::allowed_options;
pub use conclusion::Conclusion;
pub use reproducer::Reproducer;

use crate::error::{Error, Result};
use crate::program::Program;
use crate::rules::{RULES, Tool};
use crate::sandbox::Sandbox;
use crate::toolchain::{Toolchain, search_path};

/// What became of one issue.
#[derive(Clone, Debug)]
pub enum Replay {
    /// Its reproducer was run just now.
    Ran(Run),
    /// The store had a run of this reproducer with these builds.
    Stored(Run),
    /// It holds no code that kb could find.
    NoReproducer,
    /// Its reproducer needs this tool.
    NoTool(String),
}

/// A toolchain and a sandbox to run it in.
pub struct Replayer<'a> {
    folders: Vec<PathBuf>,
    sandbox: &'a Sandbox,
    time_limit: Duration,
    /// For each tool of the allow-list, looked for when an issue first needs it.
    programs: Vec<OnceLock<Option<Program>>>,
    warn: &'a (dyn Fn(&str) + Sync),
}

impl Replay {
    /// The run, if there was one.
    pub fn run(&self) -> Option<&Run> {
        match self {
            Self::Ran(run) | Self::Stored(run) => Some(run),
            Self::NoReproducer | Self::NoTool(_) => None,
        }
    }
}

impl<'a> Replayer<'a> {
    /// Uses the tools in `folder` or its `bin`, or else those on `PATH`. Each process gets `time_limit`.
    /// `warn` is told of a tool that is there and does not work.
    pub fn new(
        folder: Option<&Path>,
        sandbox: &'a Sandbox,
        time_limit: Duration,
        warn: &'a (dyn Fn(&str) + Sync),
    ) -> Result<Self> {
        let folders = match folder {
            Some(folder) if folder.is_dir() => vec![folder.to_owned(), folder.join("bin")],
            Some(folder) => return Err(Error::NoFolder(folder.to_owned())),
            None => {
                // The other tools of clang's own release come before any on PATH.
                let default = Toolchain::all_with("clang").into_iter().take(1);
                default.map(|toolchain| toolchain.folder().to_owned()).chain(search_path()).collect()
            }
        };

        Ok(Self { folders, sandbox, time_limit, programs: RULES.tools.iter().map(|_| OnceLock::new()).collect(), warn })
    }

    /// Replays `issues` with each of `replayers`, on every core, and stores an issue's runs as they end. `take` gets the issues
    /// in the order given, with those runs among their own, and `on_progress` how many are done.
    pub fn run<E: From<Error>>(
        replayers: &[Self],
        knowledge: &KnowledgeBase,
        writer: &mut Writer,
        issues: &[IssueId],
        on_progress: impl Fn(u64),
        mut take: impl FnMut(Issue, Vec<Replay>) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        // These workers only wait, and the index needs the shared ones meanwhile.
        let workers = rayon::ThreadPoolBuilder::new()
            .build()
            .map_err(|error| Error::NotStarted("a thread".to_owned(), error.to_string()))?;
        let replay = |id: &IssueId| {
            let Some(mut issue) = knowledge.issue(id)? else { return Ok(None) };
            let mut replays: Vec<Replay> = Vec::new();
            for replayer in replayers {
                replays.push(replayer.replay(&mut issue)?);
            }
            // A crash on a later one decides which reproducer the earlier ones speak of.
            for (replayer, replayed) in replayers.iter().zip(&mut replays).rev().skip(1) {
                if let again @ Replay::Ran(_) = replayer.replay(&mut issue)? {
                    *replayed = again;
                }
            }
            Ok(Some((replays, issue)))
        };
        std::thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel::<(usize, Result<Option<(Vec<Replay>, Issue)>>)>();
            scope.spawn(move || {
                let all = issues.iter().enumerate().par_bridge();
                workers.install(|| all.try_for_each(|(index, id)| sender.send((index, replay(id))).ok()))
            });
            let (mut waiting, mut next) = (BTreeMap::new(), 0);
            for (done, (index, result)) in (1..).zip(receiver) {
                let result = result?;
                if let Some((replays, issue)) = &result {
                    for replayed in replays {
                        if let Replay::Ran(run) = replayed {
                            writer.add_run(&issue.summary.id, run).map_err(Error::from)?;
                        }
                    }
                }
                on_progress(done);
                waiting.insert(index, result);
                while let Some(result) = waiting.remove(&next) {
                    result.map_or(Ok(()), |(replayed, issue)| take(issue, replayed))?;
                    next += 1;
                }
            }
            Ok(())
        })
    }

    /// A new run takes its place among the issue's.
    fn replay(&self, issue: &mut Issue) -> Result<Replay> {
        let reproducers = Reproducer::all_in(issue);
        let Some(likeliest) = reproducers.first() else { return Ok(Replay::NoReproducer) };
        let runnable: Vec<(&Reproducer, &Program)> = reproducers
            .iter()
            .filter_map(|reproducer| Some((reproducer, self.program(reproducer.command.tool)?)))
            .collect();
        // A guess is no stand-in for the issue's own command.
        if runnable.iter().all(|(reproducer, _)| reproducer.is_guessed && !likeliest.is_guessed) {
            return Ok(Replay::NoTool(likeliest.command.tool.name.clone()));
        }
        let (inputs, time_limit_ms) = (digest(&runnable), self.time_limit.as_millis() as u64);
        let crashes = issue.runs.iter().filter(|run| run.outcome == Outcome::Crash);
        let crashed = crashes.max_by_key(|run| run.build.version()).map(|run| run.reproducer.clone());
        let crashed =
            crashed.filter(|crashed| runnable.iter().any(|(reproducer, _)| digest_of(reproducer) == *crashed));
        let is_of_crashed = |run: &Run| {
            matches!(run.outcome, Outcome::Crash | Outcome::Timeout)
                || crashed.as_ref().is_none_or(|crashed| *crashed == run.reproducer)
        };
        let still_holds = |run: &&Run| {
            run.inputs == inputs
                && is_of_crashed(run)
                && (run.outcome != Outcome::Timeout || run.time_limit_ms >= time_limit_ms)
        };
        if let Some(run) = issue.runs.iter().find(still_holds) {
            return Ok(Replay::Stored(run.clone()));
        }
        let mut run = self.most_telling_run(&runnable, crashed.as_deref())?;
        (run.inputs, run.time_limit_ms) = (inputs, time_limit_ms);
        issue
            .runs
            .retain(|earlier| (&earlier.build.tool, &earlier.build.digest) != (&run.build.tool, &run.build.digest));
        issue.runs.push(run.clone());
        Ok(Replay::Ran(run))
    }

    /// The first crash. Without one, the reproducer that `crashed` another release speaks, or else the likeliest: any other
    /// may be a fragment, or a counterexample that was never meant to crash.
    fn most_telling_run(&self, runnable: &[(&Reproducer, &Program)], crashed: Option<&str>) -> Result<Run> {
        let mut first = None;
        for (reproducer, program) in runnable {
            let mut run = attempt::attempt(reproducer, program, self.sandbox, self.time_limit)
                .map_err(|error| Error::NotStarted(program.path.display().to_string(), error.to_string()))?;
            run.reproducer = digest_of(reproducer);
            if run.log.starts_with("bwrap:") {
                self.sandbox.check()?;
            }
            match run.outcome {
                Outcome::Crash => return Ok(run),
                // The other tries would probably take as long.
                Outcome::Timeout => {
                    return Ok(first
                        .filter(|first: &Run| crashed.is_none_or(|own| own == first.reproducer))
                        .unwrap_or(run));
                }
                _ if crashed == Some(&run.reproducer) => first = Some(run),
                _ => _ = first.get_or_insert(run),
            }
        }
        Ok(first.expect("something is runnable"))
    }

    fn program(&self, tool: &Tool) -> Option<&Program> {
        let find = || {
            let found = Program::find(tool, &self.folders, self.sandbox);
            found.inspect_err(|reason| (self.warn)(reason)).ok().flatten()
        };
        self.programs[RULES.tools.iter().position(|other| other == tool)?].get_or_init(find).as_ref()
    }
}

fn digest_of(reproducer: &Reproducer) -> String {
    format!("{:016x}", xxh3_64(format!("{:?} {}", reproducer.command(), reproducer.code).as_bytes()))
}

fn digest(runnable: &[(&Reproducer, &Program)]) -> String {
    let mut hasher = Xxh3::new();
    for (reproducer, program) in runnable {
        let has_names = program.symbolizer.is_some().to_string();
        for part in reproducer.command().iter().chain(&reproducer.command.left_out).chain([
            &reproducer.code,
            &program.build.digest,
            &has_names,
        ]) {
            hasher.update(part.as_bytes());
            hasher.update(&[0]);
        }
    }
    format!("{:016x}", hasher.digest())
}
