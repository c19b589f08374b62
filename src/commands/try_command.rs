//! `kb try`

use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use kb_crash::Crash;
use kb_importers::Event;
use kb_index::{Filter, KnowledgeBase};
use kb_runner::{Budget, Installed, Reach, Toolchain, Trial, UserCommand};

use super::import::parse_seconds;
use super::online::{self, OnlineOptions, Warnings};
use super::own_command::OwnCommand;
use super::{Context, Exit};
use crate::lookup::Assessment;
use crate::online::Online;
use crate::output::progress::Progress;
use crate::output::trial::{self, Tried};
use crate::output::{json, trial_json};

const MATCHES: usize = 5;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  kb try -- clang++ -O2 -c table.cpp -o table.o
  kb try -p build src/table.cpp          take the command from compile_commands.json
  kb try /tmp/table-1a2b3c.sh            the script that clang left; it is only read
  kb try --with ~/llvm-main/bin -- clang -O2 -c a.c

Your folders stay as they are: all that the compiler writes goes to a temporary one.
Exits with 0 if there is a way out, 1 if there is none or no crash, and 2 if kb could not run the command.")]
pub struct Options {
    #[command(flatten)]
    own: OwnCommand,
    /// How long all runs may take together; the likeliest come first
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = parse_seconds)]
    budget: Duration,
    #[command(flatten)]
    online: OnlineOptions,
}

pub fn run(options: &Options, context: &Context, out: &mut dyn Write) -> Result<Exit> {
    let knowledge = context.knowledge()?;
    let mut bench = Bench { with: &options.own.with, knowledge: &knowledge, online: options.online.start()? };
    let tried = bench.try_out(options.own.commands()?, options.own.budget(options.budget)?, true)?;
    if context.json {
        json::line(out, &trial_json::TrialJson::new(&tried))?;
    } else {
        trial::print(out, &tried)?;
    }
    out.flush()?;
    Warnings::default().say(tried.assessment.as_slice(), online::to_stderr)?;
    Ok(Exit::of(tried.has_way_out(), false))
}

/// What a command is tried with.
pub(super) struct Bench<'a> {
    pub(super) with: &'a [String],
    pub(super) knowledge: &'a KnowledgeBase,
    pub(super) online: Option<Online<'static>>,
}

impl Bench<'_> {
    /// Confirms the crash, matches it, and tries other releases.
    pub(super) fn try_out(&mut self, commands: Vec<UserCommand>, budget: Budget, tries_options: bool) -> Result<Tried> {
        let progress = Progress::named("trying");
        progress.begin("running the command");
        let tried = self.run(commands, budget, tries_options, &progress);
        progress.finish();
        tried
    }

    fn run(
        &mut self,
        commands: Vec<UserCommand>,
        budget: Budget,
        tries_options: bool,
        progress: &Progress,
    ) -> Result<Tried> {
        let trial = Trial::start(commands, budget)?;
        let assess = |crash: &Crash| match &mut self.online {
            Some(online) => online.assess(self.knowledge, crash, &Filter::default(), MATCHES),
            None => Ok(Assessment::offline(self.knowledge, crash, &Filter::default(), MATCHES)?),
        };
        let mut assessment = trial.first.crash.as_ref().map(assess).transpose()?;
        let suggested =
            assessment.as_ref().and_then(|assessment| assessment.answer.matches.first()?.workaround.as_deref());
        let reach = if tries_options { Reach::Options { suggested } } else { Reach::Releases };
        let findings = trial.search(self.with, reach, &|done, total| progress.show(Event::Counted { done, total }))?;
        if let Some(assessment) = &mut assessment {
            assessment.answer.weigh_own_runs(&findings.runs_after(trial.command.compiler.release()));
        }
        Ok(Tried { trial, findings, assessment })
    }
}

/// The command that tries `crash`'s own, if its compiler is on this machine. It is only ever printed.
pub(super) fn suggestion(crash: &Crash) -> Option<String> {
    let command = trial::command_for(crash)?;
    Installed::locate(crash.arguments().first()?, "/".as_ref())?;
    // The same name may be another release here.
    if crash.major().is_some() && crash.tool.as_deref() != Some("lld") {
        Toolchain::of(crash)?;
    }
    Some(command)
}
