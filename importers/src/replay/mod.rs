//! Compiles issues' reproducers with the user's own tools, to learn how each bug looks there.
//!
//! An issue is a stranger's input. Its command is only read: kb builds its own from an allow-list,
//! and runs that in a sandbox. Nothing is linked, and nothing that was compiled is run.
//!
//! ```
//! let report = "```c\nint f() { return 1; }\n```\nIt crashes with `clang -O2 -fplugin=x.so a.c`.";
//! let command = kb_importers::replay::Reproducer::all_in_text(report)[0].command();
//! assert_eq!((command[1].as_str(), command.last().unwrap().as_str()), ("repro.c", "-O2"));
//! ```

mod attempt;
mod command;
mod explorer;
mod language;
mod passage;
mod repair;
mod reproducer;
mod rules;
mod sandbox;
mod scratch;
mod toolchain;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{OnceLock, mpsc};
use std::time::Duration;

use kb_index::{Issue, IssueId, KnowledgeBase, Outcome, Run, Writer};
use rayon::iter::{ParallelBridge, ParallelIterator};
use xxhash_rust::xxh3::Xxh3;

pub use explorer::{DEFAULT_EXPLORER, fetch, unfetched_links};
pub use reproducer::Reproducer;
pub use toolchain::folder_of_compiler;

use crate::error::{Error, Result};
use crate::progress::{Event, Observer};
use rules::{RULES, Tool};
use sandbox::Sandbox;
use toolchain::Program;

/// Whether to compile inside bubblewrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isolation {
    /// Yes, or not at all.
    Sandbox,
    /// No: the code can read whatever the user can.
    None,
}

/// What became of one issue.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Replayed {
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
    sandbox: Sandbox,
    time_limit: Duration,
    /// For each tool of the allow-list, looked for when an issue first needs it.
    programs: Vec<OnceLock<Option<Program>>>,
    observer: Observer<'a>,
}

impl<'a> Replayer<'a> {
    /// Uses the tools in `folder` or its `bin`, or else those on `PATH`. Each process gets `time_limit`.
    pub fn new(
        folder: Option<&Path>,
        isolation: Isolation,
        time_limit: Duration,
        observer: Observer<'a>,
    ) -> Result<Self> {
        let folders = match folder {
            Some(folder) if folder.is_dir() => vec![folder.to_owned(), folder.join("bin")],
            Some(folder) => {
                let reason = format!("{} is no folder\n  give the one that holds clang, opt and llc", folder.display());
                return Err(Error::Argument(reason));
            }
            None => {
                // The other tools of clang's own release come before any on PATH.
                let clang = toolchain::files_named(&RULES.tool("clang").programs, &toolchain::search_path());
                let beside_clang = clang.first().and_then(|clang| clang.parent()).map(Path::to_owned);
                beside_clang.into_iter().chain(toolchain::search_path()).collect()
            }
        };
        let sandbox = if isolation == Isolation::Sandbox { Sandbox::bubblewrap()? } else { Sandbox::none() };
        Ok(Self {
            folders,
            sandbox,
            time_limit,
            programs: RULES.tools.iter().map(|_| OnceLock::new()).collect(),
            observer,
        })
    }

    /// Replays `issues` on every core, and stores each run as it ends. `take` gets them in the order given.
    pub fn run<E: From<Error>>(
        &self,
        knowledge: &KnowledgeBase,
        writer: &mut Writer,
        issues: &[IssueId],
        mut take: impl FnMut(Issue, Replayed) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        // These workers only wait, and the index needs the shared ones meanwhile.
        let workers = rayon::ThreadPoolBuilder::new().build().map_err(|error| Error::Argument(error.to_string()))?;
        let replay = |id: &IssueId| knowledge.issue(id)?.map(|issue| Ok((self.replay(&issue)?, issue))).transpose();
        std::thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel::<(usize, Result<Option<(Replayed, Issue)>>)>();
            scope.spawn(move || {
                let all = issues.iter().enumerate().par_bridge();
                workers.install(|| all.try_for_each(|(index, id)| sender.send((index, replay(id))).ok()))
            });
            let (mut waiting, mut next) = (BTreeMap::new(), 0);
            for (done, (index, result)) in (1..).zip(receiver) {
                let result = result?;
                if let Some((Replayed::Ran(run), issue)) = &result {
                    writer.add_run(&issue.summary.id, run).map_err(Error::from)?;
                }
                (self.observer)(Event::Counted { done, total: issues.len() as u64 });
                waiting.insert(index, result);
                while let Some(result) = waiting.remove(&next) {
                    result.map_or(Ok(()), |(replayed, issue)| take(issue, replayed))?;
                    next += 1;
                }
            }
            Ok(())
        })
    }

    fn replay(&self, issue: &Issue) -> Result<Replayed> {
        let reproducers = Reproducer::all_in(issue);
        let Some(likeliest) = reproducers.first() else { return Ok(Replayed::NoReproducer) };
        let runnable: Vec<(&Reproducer, &Program)> = reproducers
            .iter()
            .filter_map(|reproducer| Some((reproducer, self.program(reproducer.command.tool)?)))
            .collect();
        // A guess is no stand-in for the issue's own command.
        if runnable.iter().all(|(reproducer, _)| reproducer.is_guessed && !likeliest.is_guessed) {
            return Ok(Replayed::NoTool(likeliest.command.tool.name.clone()));
        }
        let (inputs, time_limit_ms) = (digest(&runnable), self.time_limit.as_millis() as u64);
        let still_holds = |run: &&Run| {
            run.inputs == inputs && (run.outcome != Outcome::Timeout || run.time_limit_ms >= time_limit_ms)
        };
        if let Some(run) = issue.runs.iter().find(still_holds) {
            return Ok(Replayed::Stored(run.clone()));
        }
        let mut run = self.most_telling_run(&runnable)?;
        (run.inputs, run.time_limit_ms) = (inputs, time_limit_ms);
        Ok(Replayed::Ran(run))
    }

    /// The first crash. Without one, the likeliest reproducer speaks: another may be a fragment, or a
    /// counterexample that was never meant to crash.
    fn most_telling_run(&self, runnable: &[(&Reproducer, &Program)]) -> Result<Run> {
        let mut first = None;
        for (reproducer, program) in runnable {
            let run = attempt::attempt(reproducer, program, &self.sandbox, self.time_limit)
                .map_err(|error| Error::Argument(format!("cannot run {}: {error}", program.path.display())))?;
            if run.log.starts_with("bwrap:") {
                self.sandbox.check()?;
            }
            match run.outcome {
                Outcome::Crash => return Ok(run),
                // The other tries would probably take as long.
                Outcome::Timeout => return Ok(first.unwrap_or(run)),
                _ => _ = first.get_or_insert(run),
            }
        }
        Ok(first.expect("something is runnable"))
    }

    fn program(&self, tool: &Tool) -> Option<&Program> {
        let find = || {
            let found = Program::find(tool, &self.folders, &self.sandbox);
            found.inspect_err(|reason| (self.observer)(Event::Warning(reason))).ok().flatten()
        };
        self.programs[RULES.tools.iter().position(|other| other == tool)?].get_or_init(find).as_ref()
    }
}

fn digest(runnable: &[(&Reproducer, &Program)]) -> String {
    let mut hasher = Xxh3::new();
    for (reproducer, program) in runnable {
        let has_names = program.symbolizer.is_some().to_string();
        for part in reproducer.command().iter().chain([&reproducer.code, &program.compiler.build, &has_names]) {
            hasher.update(part.as_bytes());
            hasher.update(&[0]);
        }
    }
    format!("{:016x}", hasher.digest())
}
