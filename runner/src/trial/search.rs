//! Tries a crashing command on other releases and with other options, on all cores and within a budget.
//!
//! The first round has what is likeliest to help, and what the second needs to know. So a file that takes a minute to compile
//! gets an answer too.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use kb_crash::Crash;
use kb_matcher::{Outcome, Release, RunSummary, Sameness};

use super::candidates::{self, Candidate, Kind};
use super::{Attempt, Change, Family, Installed, Run, Stage, Trial, repeats};
use crate::error::{Error, Result};

/// Where a crash comes only sometimes, so many runs in a row must compile. For a crash in every other run, one in a thousand
/// would by chance.
const RUNS_IF_INTERMITTENT: u32 = 10;

/// What to try.
#[derive(Clone, Copy)]
pub enum Reach<'a> {
    /// Only other releases.
    Releases,
    /// Other options too.
    Options {
        /// A sentence of the matched issue's thread, which may name some.
        suggested: Option<&'a str>,
    },
}

/// What the search found.
#[derive(Debug, Default)]
pub struct Findings {
    /// `None` if kb could not tell.
    pub stage: Option<Stage>,
    /// Of the unchanged command.
    pub runs: u32,
    /// How many of those crashed.
    pub crashes: u32,
    /// Oldest first.
    pub releases: Vec<OtherRelease>,
    /// Mildest first.
    pub workarounds: Vec<Workaround>,
    /// Options that were tried.
    pub tried: usize,
    /// Tries that the budget had no time for.
    pub left_out: usize,
}

/// What another release does with the user's command.
#[derive(Debug)]
pub struct OtherRelease {
    /// That release.
    pub compiler: Installed,
    /// How it ended.
    pub attempt: Attempt,
    /// `None` if it did not crash, or the logs cannot tell.
    pub is_same_crash: Option<bool>,
}

/// A change with which the user's own compiler makes the output.
#[derive(Debug)]
pub struct Workaround {
    /// What to change.
    pub change: Change,
    /// What it costs, where that is more than a little speed.
    pub effect: Option<String>,
}

enum Task {
    Stage,
    Repeat,
    /// The user named it, so it must work.
    Release {
        path: PathBuf,
        is_named: bool,
    },
    /// By its place among the candidates.
    Option(usize),
}

struct Search<'a> {
    trial: &'a Trial,
    crash: &'a Crash,
    candidates: Vec<Candidate>,
    state: Mutex<State>,
    on_progress: &'a (dyn Fn(u64, u64) + Sync),
}

#[derive(Default)]
struct State {
    findings: Findings,
    /// The places of the candidates that build.
    working: Vec<usize>,
    done: u64,
    total: u64,
}

impl Findings {
    /// What the releases after `own` show of the crash: each that compiles, and each that crashes in the same way.
    pub fn runs_after(&self, own: Release) -> Vec<RunSummary> {
        let shows_something =
            |other: &&OtherRelease| other.attempt.outcome == Outcome::Clean || other.is_same_crash == Some(true);
        let summary = |OtherRelease { compiler, attempt, .. }: &OtherRelease| RunSummary {
            tool: compiler.family.name().to_owned(),
            version: Some(compiler.version.clone()),
            has_assertions: compiler.has_assertions,
            reproducer: None,
            outcome: attempt.outcome,
            error: None,
        };
        self.releases
            .iter()
            .filter(|other| other.compiler.release() > own)
            .filter(shows_something)
            .map(summary)
            .collect()
    }
}

impl OtherRelease {
    /// Its error, if that is about the code, and not about an option or a file that only the user's release can read.
    pub fn rejection(&self) -> Option<&str> {
        let error = self.attempt.error.as_deref().filter(|_| self.attempt.outcome == Outcome::Error);
        error.filter(|error| kb_crash::is_about_the_code(error))
    }
}

impl Trial {
    /// `with` are further compilers. `on_progress` is told how many tries are done, of how many.
    pub fn search(
        &self,
        with: &[String],
        reach: Reach<'_>,
        on_progress: &(dyn Fn(u64, u64) + Sync),
    ) -> Result<Findings> {
        let named = with.iter().map(|name| self.command.compiler.named_by_user(name)).collect::<Result<Vec<_>>>()?;
        let Some(crash) = &self.first.crash else { return Ok(Findings::default()) };
        let mut candidates = match reach {
            Reach::Releases => Vec::new(),
            Reach::Options { suggested } => candidates::all(&self.command, crash, self.is_in_linker(crash), suggested),
        };
        // No option mends the code. One can still keep a warning from being an error.
        if let Some(error) = &self.first.error {
            candidates.retain(|candidate| error.contains("-Werror") && candidate.change.added == ["-w"]);
        }
        let findings = Findings { runs: self.clean_runs + 1, crashes: 1, ..Findings::default() };
        let search = Search {
            trial: self,
            crash,
            candidates,
            state: Mutex::new(State { findings, ..State::default() }),
            on_progress,
        };
        search.run(named)?;

        let Search { state, candidates, .. } = search;
        let State { mut findings, mut working, .. } = state.into_inner().unwrap_or_else(PoisonError::into_inner);
        working.sort_unstable();
        // Which others were tried depends on timing.
        let mildest = working.first().copied();
        working.retain(|&place| Some(place) == mildest || candidates[place].kind == Kind::NextLevel);
        let workaround = |&place: &usize| Workaround {
            change: candidates[place].change.clone(),
            effect: candidates[place].effect.clone(),
        };
        findings.workarounds = working.iter().map(workaround).collect();
        findings.releases.sort_by_key(|other| other.compiler.release());
        Ok(findings)
    }
}

impl Search<'_> {
    fn run(&self, named: Vec<PathBuf>) -> Result<()> {
        let of_kinds = |kinds: &[Kind]| {
            let places = self.candidates.iter().enumerate().filter(|(_, candidate)| kinds.contains(&candidate.kind));
            Vec::from_iter(places.map(|(place, _)| Task::Option(place)))
        };
        let mut siblings = self.trial.command.compiler.siblings();
        siblings.retain(|path| named.iter().all(|own| own.canonicalize().ok() != path.canonicalize().ok()));
        let named = named.into_iter().map(|path| Task::Release { path, is_named: true });
        let mut releases =
            Vec::from_iter(named.chain(siblings.into_iter().map(|path| Task::Release { path, is_named: false })));
        let older_releases = releases.split_off(releases.len().min(1));

        // Whether it always crashes decides how often every other try is run, so a quick command is repeated first.
        let is_quick = repeats(self.trial.first.elapsed) > 2;
        let again = Vec::from_iter((1..repeats(self.trial.first.elapsed)).map(|_| Task::Repeat));
        let (repeats_first, repeats_later) = if is_quick { (again, Vec::new()) } else { (Vec::new(), again) };
        let likeliest = [
            of_kinds(&[Kind::OwnPass, Kind::FromIssue, Kind::NextLevel]),
            releases,
            vec![Task::Stage],
            repeats_later,
            of_kinds(&[Kind::NoOptimisation]),
            older_releases,
        ];
        let rounds = [
            repeats_first,
            likeliest.into_iter().flatten().collect(),
            of_kinds(&[Kind::OtherPass, Kind::OtherLevel, Kind::WithEffect]),
            of_kinds(&[Kind::ChangesMeaning]),
        ];
        self.state().total = rounds.iter().map(|round| round.len() as u64).sum();
        rounds.iter().try_for_each(|round| self.run_round(round))
    }

    fn run_round(&self, tasks: &[Task]) -> Result<()> {
        let next = AtomicUsize::new(0);
        let work = || {
            while let Some(task) = tasks.get(next.fetch_add(1, Ordering::Relaxed)) {
                self.run_task(task).inspect_err(|_| next.store(tasks.len(), Ordering::Relaxed))?;
                let mut state = self.state();
                state.done += 1;
                (self.on_progress)(state.done, state.total);
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let workers = Vec::from_iter((0..self.trial.budget.jobs.min(tasks.len())).map(|_| scope.spawn(work)));
            workers
                .into_iter()
                .try_for_each(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }

    fn run_task(&self, task: &Task) -> Result<()> {
        if matches!(task, Task::Option(place) if !self.is_worth_trying(*place)) {
            return Ok(());
        }
        // A run that has less time than the crash took would show nothing.
        if self.trial.time_left() < self.trial.first.elapsed {
            self.state().findings.left_out += 1;
            return Ok(());
        }
        match task {
            Task::Stage => {
                let stage = self.trial.stage(self.crash)?;
                let findings = &mut self.state().findings;
                findings.stage = stage.filter(|_| findings.crashes == findings.runs);
            }
            Task::Repeat => {
                let outcome = self.trial.run(&Change::default()).attempt()?.outcome;
                let findings = &mut self.state().findings;
                findings.runs += u32::from(outcome != Outcome::Timeout);
                findings.crashes += u32::from(outcome == Outcome::Crash);
            }
            Task::Release { path, is_named } => match self.try_release(path) {
                Err(error) if !is_named => tracing::debug!("left out {}: {error}", path.display()),
                outcome => outcome?,
            },
            Task::Option(place) => {
                let outcome = self.confirmed(self.trial.run(&self.candidates[*place].change))?.outcome;
                let was_cut_short = outcome == Outcome::Timeout && self.trial.time_left().is_zero();
                let mut state = self.state();
                state.findings.tried += usize::from(!was_cut_short);
                state.findings.left_out += usize::from(was_cut_short);
                state.working.extend((outcome == Outcome::Clean).then_some(*place));
            }
        }
        Ok(())
    }

    fn is_worth_trying(&self, place: usize) -> bool {
        let (state, candidate) = (self.state(), &self.candidates[place]);
        let is_too_late = state.findings.stage.is_some_and(|stage| stage < candidate.stage);
        let is_outdone = match candidate.kind {
            // A level is worth having beside a switch, which a later release may lack.
            Kind::NextLevel => false,
            _ => state.working.iter().any(|&working| working < place),
        };
        !is_too_late && !is_outdone
    }

    fn try_release(&self, path: &std::path::Path) -> Result<()> {
        let (command, own) = (&self.trial.command, &self.trial.command.compiler);
        let compiler = Installed::ask(path.to_owned(), &[], &command.folder)?;
        if compiler.family != own.family {
            return Err(Error::Command(format!(
                "{} is not {}, so it would not take the same options",
                path.display(),
                own.family.name()
            )));
        }
        let is_seen = |other: &Installed| other.version_line == compiler.version_line && own.family == Family::Rustc;
        if is_seen(own) || self.state().findings.releases.iter().any(|other| is_seen(&other.compiler)) {
            return Ok(());
        }
        let change = &command.for_other_release(&compiler);
        let attempt = self.confirmed(Run { compiler: &compiler, names_frames: true, ..self.trial.run(change) })?;
        let is_same_crash =
            attempt.crash.as_ref().and_then(|theirs| match kb_matcher::compare(self.crash, theirs).sameness {
                Sameness::CannotTell => None,
                sameness => Some(sameness.is_same()),
            });
        self.state().findings.releases.push(OtherRelease { compiler, attempt, is_same_crash });
        Ok(())
    }

    /// The first run that fails, or the last of those that it takes to believe that it compiles.
    fn confirmed(&self, run: Run<'_>) -> Result<Attempt> {
        let mut attempt = run.attempt()?;
        let is_intermittent = {
            let findings = &self.state().findings;
            findings.crashes < findings.runs
        };
        for _ in 1..if is_intermittent { RUNS_IF_INTERMITTENT } else { repeats(attempt.elapsed) / 2 } {
            if attempt.outcome != Outcome::Clean {
                break;
            }
            attempt = Run { limits: self.trial.run(run.change).limits, ..run }.attempt()?;
        }
        Ok(attempt)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
