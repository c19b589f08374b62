//! `kb import`

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use kb_importers::{Event, FileOptions, Git, GitTally, Github, Network, Tracker};
use kb_index::Writer;
use serde_json::json;

use super::{Context, Exit};
use crate::dates;
use crate::output::progress::Progress;
use crate::output::{json, prose, terminal};

#[derive(clap::Subcommand)]
pub enum Options {
    /// Saved reports, mbox, issues as JSON or CSV, or a kb export
    #[command(after_help = "Examples:
  kb import files reports/ issues.jsonl.gz
  kb import files --repo acme/dsp tracker.csv
  kb import files https://files.example.com/kb-export.jsonl.zst")]
    Files {
        /// Files (compressed or not), zip and tar archives, folders, URLs, or -
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// The repository of records that have a number and no URL; without it they are refused
        #[arg(long, value_name = "OWNER/REPO")]
        repo: Option<String>,
        /// The export is your own backup, so its notes and logs are yours
        #[arg(long)]
        mine: bool,
        #[command(flatten)]
        network: NetworkOptions,
    },
    /// A GitHub repository's issues, with their comments
    #[command(after_help = "Examples:
  kb import github llvm/llvm-project     run it again to resume

Matching works from the first pass on: reports come newest first, then comments on crashes, then the rest.
The token comes from GH_TOKEN, GITHUB_TOKEN or `gh auth token`. Any host but github.com gets GH_ENTERPRISE_TOKEN.")]
    Github {
        #[arg(value_name = "OWNER/REPO")]
        repository: String,
        /// The API's address; GraphQL is at URL/graphql
        #[arg(long, value_name = "URL")]
        api_url: Option<String>,
        /// Only issues with this label; repeat it for any of several
        #[arg(long)]
        label: Vec<String>,
        /// Only issues updated since this date
        #[arg(long, value_name = "DATE", value_parser = dates::date)]
        since: Option<Timestamp>,
        #[command(flatten)]
        network: NetworkOptions,
    },
    /// Which commit fixes which issue, and which releases have it, from a local clone
    #[command(after_help = "Examples:
  git clone --bare --filter=tree:0 https://github.com/llvm/llvm-project
  kb import git llvm-project.git --repo llvm/llvm-project

kb changes nothing there and fetches nothing. After `git fetch`, `kb sync` reads the clone again.")]
    Git {
        /// The clone, which may be bare or treeless
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// The repository whose issues its commits name
        #[arg(long, value_name = "OWNER/REPO", default_value = "llvm/llvm-project")]
        repo: String,
    },
    /// A pipermail archive; needs no token
    #[command(after_help = "Example:\n  kb import mail --since 2026-01")]
    Mail {
        #[arg(default_value = kb_importers::DEFAULT_ARCHIVE)]
        url: String,
        /// Only mail sent since this date
        #[arg(long, value_name = "DATE", value_parser = dates::date)]
        since: Option<Timestamp>,
        #[command(flatten)]
        network: NetworkOptions,
    },
}

#[derive(clap::Args)]
pub struct NetworkOptions {
    /// How long a server may stay silent
    #[arg(long, env = "KB_TIMEOUT", value_name = "SECONDS", default_value = "30", value_parser = parse_seconds)]
    timeout: Duration,
    /// The wait before the first retry; it doubles each time
    #[arg(long, env = "KB_RETRY_DELAY", value_name = "SECONDS", default_value = "1", value_parser = parse_seconds)]
    retry_delay: Duration,
}

impl NetworkOptions {
    pub(super) fn network(&self) -> Network {
        Network::new(self.timeout, self.retry_delay)
    }
}

pub fn run(options: Options, context: &Context, out: &mut dyn Write) -> Result<Exit> {
    let progress = Progress::new();
    let observer = &|event: Event<'_>| progress.show(event);
    match options {
        Options::Files { paths, repo, mine, network } => {
            let options = FileOptions { repository: repo.as_deref(), is_users: mine };
            with_writer(context.writer("kb import files")?, &progress, context, out, |writer| {
                kb_importers::import_files(writer, &paths, options, network.network(), observer)
            })
        }
        Options::Github { repository, api_url, label, since, network } => {
            let mut tracker = Tracker::default();
            (tracker.repository, tracker.api_url, tracker.labels, tracker.since) = (repository, api_url, label, since);
            let github = Github::new(tracker, network.network(), observer)?;
            with_writer(context.writer("kb import github")?, &progress, context, out, |writer| github.import(writer))
        }
        Options::Git { folder, repo } => {
            let git = Git::open(&folder, &repo)?;
            let mut writer = context.writer("kb import git")?;
            let tally = git.import(&mut writer, observer);
            progress.finish();
            let tally @ GitTally { commits, releases, fixes } = tally?;
            super::finish(writer)?;
            if context.json {
                json::line(out, &tally)?;
            } else {
                let [commits, releases, fixes] = [(commits, "commit"), (releases, "release"), (fixes, "issue")]
                    .map(|(number, noun)| prose::count(number, noun));
                writeln!(out, "read {commits} and {releases}; found the fix of {fixes}")?;
            }
            Ok(Exit::Found)
        }
        Options::Mail { url, since, network } => {
            with_writer(context.writer("kb import mail")?, &progress, context, out, |writer| {
                kb_importers::import_mail(writer, &url, since, network.network(), observer)
            })
        }
    }
}

/// Runs an import and prints its counts, also for what arrived before an error.
pub(super) fn with_writer(
    mut writer: Writer,
    progress: &Progress,
    context: &Context,
    out: &mut dyn Write,
    import: impl FnOnce(&mut Writer) -> Result<(), kb_importers::Error>,
) -> Result<Exit> {
    let outcome = import(&mut writer);
    let failed = progress.finish();
    if matches!(outcome, Err(kb_importers::Error::Store(_))) || (outcome.is_err() && !writer.has_changed()) {
        outcome?;
        return Ok(Exit::Error);
    }
    let tally = super::finish(writer)?;
    if context.json {
        json::line(
            out,
            &json!({ "new": tally.new, "updated": tally.updated, "unchanged": tally.unchanged, "with_crash": tally.with_crash, "withdrawn": tally.withdrawn, "failed": failed }),
        )?;
    } else {
        let withdrawn = if tally.withdrawn > 0 {
            format!("; the source withdrew {}", prose::count(tally.withdrawn, "record"))
        } else {
            String::new()
        };
        writeln!(
            out,
            "{} new, {} updated, {} unchanged, {} with a crash, {failed} failed{withdrawn}",
            tally.new, tally.updated, tally.unchanged, tally.with_crash
        )?;
    }
    out.flush()?;
    Ok(Exit::of(true, outcome.inspect_err(|error| terminal::error(&error.to_string())).is_err() || failed > 0))
}

pub(super) fn parse_seconds(text: &str) -> Result<Duration, String> {
    text.parse()
        .ok()
        .filter(|seconds| (0.001..=86_400.0).contains(seconds))
        .map(Duration::from_secs_f64)
        .ok_or_else(|| "give a number of seconds, up to a day".to_owned())
}
