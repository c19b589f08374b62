//! The command line's shape. Each command's own options live with the command.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::commands::{self, Context, Exit};
use crate::output::terminal;

/// Tells you, offline, whether a crash of LLVM, GCC or rustc is a known bug
#[derive(Parser)]
#[command(
    name = "kb",
    version,
    max_term_width = 100,
    after_help = "Examples:
  kb match crash.log                    is this crash known, and is it fixed?
  kb match --online crash.log           the same, from all of GitHub's issues
  kb try -- clang -O2 -c a.c            find an option or a release that builds it
  kb import github llvm/llvm-project    fill the store (needs a token)
  kb report crash.log                   draft the bug report
  kb cluster logs/                      group many failed builds by bug

Exit codes: 0 found, 1 not found, 2 error."
)]
pub struct Arguments {
    /// The store's folder [default: kb in the platform's data folder]
    #[arg(long, global = true, env = "KB_DB", value_name = "DIR", help_heading = "Global options")]
    pub db: Option<PathBuf>,
    /// Print JSON Lines
    #[arg(long, global = true, help_heading = "Global options")]
    pub json: bool,
    /// Say what was asked, dropped or rebuilt, and why
    #[arg(long, short, global = true, help_heading = "Global options")]
    pub verbose: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Find the known issues for each crash in a log
    Match(commands::match_logs::Options),
    /// Run your own compile command, and find an option or a release that builds it
    Try(commands::try_command::Options),
    /// Make a small, public test case of your crash, and the report for it
    Reduce(commands::reduce::Options),
    /// Show what kb reads from a log
    Extract(commands::extract::Options),
    /// Check for duplicates, then draft the issue or the comment
    Report(commands::report::Options),
    /// Group many logs by bug
    Cluster(commands::cluster::Options),
    /// Tell whether two logs show the same crash
    Same(commands::same::Options),
    /// Search the issues' text
    Search(commands::search::Options),
    /// Show one issue
    Show(commands::show::Options),
    /// List likely duplicates that the tracker has not linked
    Dupes(commands::dupes::Options),
    /// Compile issues' reproducers with your own compiler, in a sandbox
    Replay(commands::replay::Options),
    /// Show what the store holds, and how old it is
    Stats,
    /// Add issues from GitHub, a mailing list or files
    #[command(subcommand)]
    Import(commands::import::Options),
    /// Bring every remembered source up to date
    Sync(commands::sync::Options),
    /// Write the whole knowledge base as one file
    Export(commands::export::Options),
    /// Record a crash that no tracker has, or tell kb whose a log is
    Add(commands::add::Options),
    /// Attach a note, such as a workaround, to an issue
    Note(commands::note::Options),
    /// Remove a crash that you added, or the notes on an issue
    Forget(commands::forget::Options),
    /// Serve the web page and the JSON API
    Serve(commands::serve::Options),
    /// Check the store and derive its search index anew
    Rebuild,
    /// Print a shell's completion script
    Completions(commands::manual::CompletionOptions),
    /// Print the manual page
    Man(commands::manual::ManOptions),
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        let context = &Context { db: self.db, json: self.json };
        let out = &mut terminal::stdout();
        let status = match self.command {
            Command::Match(options) => commands::match_logs::run(&options, context, out),
            Command::Try(options) => commands::try_command::run(&options, context, out),
            Command::Reduce(options) => commands::reduce::run(&options, context, out),
            Command::Extract(options) => commands::extract::run(&options, context, out),
            Command::Report(options) => commands::report::run(&options, context, out),
            Command::Cluster(options) => commands::cluster::run(&options, context, out),
            Command::Same(options) => commands::same::run(&options, context, out),
            Command::Search(options) => commands::search::run(&options, context, out),
            Command::Show(options) => commands::show::run(&options, context, out),
            Command::Dupes(options) => commands::dupes::run(&options, context, out),
            Command::Replay(options) => commands::replay::run(&options, context, out),
            Command::Stats => commands::stats::run(context, out),
            Command::Import(options) => commands::import::run(options, context, out),
            Command::Sync(options) => commands::sync::run(&options, context, out),
            Command::Export(options) => commands::export::run(&options, context, out),
            Command::Add(options) => commands::add::run(options, context, out),
            Command::Note(options) => commands::note::run(&options, context, out),
            Command::Forget(options) => commands::forget::run(&options, context, out),
            Command::Serve(options) => commands::serve::run(options, context, out),
            Command::Rebuild => commands::rebuild::run(context, out),
            Command::Completions(options) => commands::manual::completions(&options, Self::command(), out),
            Command::Man(options) => commands::manual::man(&options, Self::command(), out),
        };
        out.flush()?;
        status
    }
}
