//! `kb replay`

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use kb_crash::Crash;
use kb_importers::Event;
use kb_index::{Answer, Issue, IssueId, KnowledgeBase, StarterSet, Writer};
use kb_matcher::Verdict;
use kb_runner::{Replayer, Reproducer, Sandbox, Toolchain};
use serde_json::json;

use super::import::{NetworkOptions, parse_seconds};
use super::{Context, Exit};
use crate::output::progress::Progress;
use crate::output::replay::{ReplayJson, is_your_version};
use crate::output::replay_summary::{ReplaySummary, print_by_release};
use crate::output::{json, terminal};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  kb replay --search is:crash                     teach kb how every bug looks on your compiler
  kb replay --search 'is:open is:crash'           which open issues still crash?
  kb replay 75428 --llvm /usr/lib/llvm-19/bin
    kb replay 75428 --llvm /usr/lib/llvm-19/bin --llvm /usr/lib/llvm-22/bin
  kb replay 75428 --write repro/                  save the reproducer, and run nothing

Exits with 0 whatever the compiler did, and 2 if kb could not run it safely.")]
#[command(group = clap::ArgGroup::new("issues").required(true).multiple(true))]
pub struct Options {
    /// Ids, URLs or numbers
    #[arg(value_name = "ID", group = "issues")]
    ids: Vec<String>,
    /// Also every issue that this search finds
    #[arg(long, value_name = "QUERY", group = "issues", allow_hyphen_values = true)]
    search: Option<String>,
    /// The folder of clang, opt, llc and the rest; repeat it for a table by release [default: those on PATH]
    #[arg(long, value_name = "DIR")]
    llvm: Vec<PathBuf>,
    /// Save the sources and a script here, and run nothing
    #[arg(long, value_name = "DIR", conflicts_with_all = ["llvm", "no_sandbox"])]
    write: Option<PathBuf>,
    /// How long one compiler process may take
    #[arg(long, value_name = "SECONDS", default_value = "20", value_parser = parse_seconds)]
    time_limit: Duration,
    /// Do without bubblewrap, in a throwaway container: an issue's code can then read your files
    #[arg(long)]
    no_sandbox: bool,
    /// Download the code behind the issues' Compiler Explorer links
    #[arg(long)]
    fetch: bool,
    /// The Compiler Explorer that --fetch asks
    #[arg(long, env = "KB_EXPLORER_URL", value_name = "URL", default_value = kb_importers::DEFAULT_EXPLORER)]
    explorer_url: String,
    #[command(flatten)]
    network: NetworkOptions,
}

pub fn run(options: &Options, context: &Context, out: &mut dyn Write) -> Result<Exit> {
    let knowledge = context.open(StarterSet::LeftOut)?;
    let issues = chosen_issues(options, &knowledge)?;
    if let Some(folder) = &options.write {
        if options.fetch {
            let mut writer = context.writer("kb replay")?;
            fetch(options, &knowledge, &mut writer, &issues)?;
            writer.finish()?;
        }
        return write(&knowledge, &issues, folder, context, out);
    }
    let progress = Progress::named("replaying");
    let warn = &|text: &str| progress.show(Event::Warning(text));
    let sandbox = if options.no_sandbox { Sandbox::none() } else { Sandbox::bubblewrap()? };
    let folders =
        options.llvm.iter().map(|folder| Some(folder.as_path())).chain(options.llvm.is_empty().then_some(None));
    let replayers: Vec<Replayer<'_>> =
        folders.map(|folder| Replayer::new(folder, &sandbox, options.time_limit, warn)).collect::<Result<_, _>>()?;
    if options.no_sandbox {
        terminal::warning(
            "there is no sandbox: an issue's code can read every file that you can, what it reads may be stored, and a flaw in the compiler would let it do anything that you can",
        );
    }
    let mut writer = context.writer("kb replay")?;
    if options.fetch {
        fetch(options, &knowledge, &mut writer, &issues)?;
    }
    let mut summaries: Vec<ReplaySummary> = replayers.iter().map(|_| ReplaySummary::default()).collect();
    let on_progress = |done| progress.show(Event::Counted { done, total: issues.len() as u64 });
    let outcome = Replayer::run(&replayers, &knowledge, &mut writer, &issues, on_progress, |issue, replays| {
        for (replayed, summary) in replays.into_iter().zip(&mut summaries) {
            if context.json {
                json::line(out, &ReplayJson::new(&issue, &replayed))?;
            } else {
                summary.add(&issue, replayed);
            }
        }
        anyhow::Ok(())
    });
    progress.finish();
    outcome.and(super::finish(writer))?;
    match &summaries[..] {
        _ if context.json => {}
        [only] => only.print(out)?,
        several => print_by_release(several, out)?,
    }
    Ok(Exit::Found)
}

/// The command that would check an uncertain answer, if the log's compiler is on this machine.
pub(super) fn suggestion(crash: &Crash, answer: &Answer, knowledge: &KnowledgeBase) -> Result<Option<String>> {
    let is_uncertain = answer.verdict != Verdict::Known && !knowledge.is_starter();
    let Some(toolchain) = is_uncertain.then(|| Toolchain::of(crash)).flatten() else { return Ok(None) };
    let mut words = vec!["kb", "replay", "--llvm", toolchain.folder().to_str().unwrap_or_default()];
    let without_ids = words.len();
    for found in &answer.matches {
        let is_untried = |issue: Issue| {
            let has_code = !Reproducer::all_in(&issue).is_empty();
            has_code && issue.runs.iter().all(|run| !is_your_version(crash, run.build.version.as_deref()))
        };
        if knowledge.issue(&found.seen_in)?.is_some_and(is_untried) {
            words.push(found.seen_in.as_str());
        }
    }
    Ok((words.len() > without_ids).then(|| shlex::try_join(words).ok()).flatten())
}

fn chosen_issues(options: &Options, knowledge: &KnowledgeBase) -> Result<Vec<IssueId>> {
    if knowledge.issue_count() == 0 {
        bail!(
            "the store is empty, and the starter set holds no reproducers\n  import issues first: `kb import github llvm/llvm-project`, or `kb import mail` if you have no token"
        );
    }
    let mut issues = Vec::new();
    for reference in &options.ids {
        let issue = knowledge.find_only(reference)?;
        let issue = issue.with_context(|| {
            format!("{reference} is not in the store\n  import it first; `kb search` finds an issue's id")
        })?;
        issues.push(issue.summary.id);
    }
    if let Some(query) = &options.search {
        issues.extend(knowledge.search_all(query)?);
    }
    let mut seen = BTreeSet::new();
    issues.retain(|id| seen.insert(id.clone()));
    if issues.is_empty() {
        terminal::note("the search finds no issue");
    }
    Ok(issues)
}

fn fetch(options: &Options, knowledge: &KnowledgeBase, writer: &mut Writer, issues: &[IssueId]) -> Result<()> {
    let progress = Progress::named("fetching");
    let observer = &|event: Event<'_>| progress.show(event);
    let outcome = kb_importers::fetch_short_links(
        knowledge,
        writer,
        issues,
        &options.explorer_url,
        options.network.network(),
        observer,
    );
    progress.finish();
    Ok(outcome?)
}

/// One issue's files go into `folder` itself, and several issues' into a folder each.
fn write(
    knowledge: &KnowledgeBase,
    issues: &[IssueId],
    folder: &Path,
    context: &Context,
    out: &mut dyn Write,
) -> Result<Exit> {
    let mut has_written = false;
    for id in issues {
        let Some(issue) = knowledge.issue(id)? else { continue };
        let reproducers = Reproducer::all_in(&issue);
        let own_name = id.as_str().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let folder = if issues.len() == 1 { folder.to_owned() } else { folder.join(own_name) };
        let files = match reproducers.first() {
            Some(_) => Reproducer::write_all(&reproducers, &folder)
                .with_context(|| format!("cannot write to {}", folder.display()))?,
            None => Vec::new(),
        };
        has_written |= !files.is_empty();
        let files: Vec<String> = files.iter().map(|file| file.display().to_string()).collect();
        if context.json {
            json::line(out, &json!({ "id": id, "files": files }))?;
        } else if files.is_empty() {
            let has_link = !kb_importers::unfetched_links(&issue).is_empty();
            let remedy = if has_link { "; --fetch follows its Compiler Explorer link" } else { "" };
            writeln!(out, "{id}: no reproducer found{remedy}")?;
        } else {
            writeln!(out, "{id}: wrote {}", terminal::safe(&files.join(", ")))?;
        }
    }
    Ok(Exit::of(has_written, false))
}
