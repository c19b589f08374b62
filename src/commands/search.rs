//! `kb search`

use std::io::Write;

use anyhow::Result;
use clap::Parser;

use super::{Context, Exit};
use crate::output::json::{self, HitJson};
use crate::output::terminal::{self, DIM, YELLOW, paint, safe};
use crate::output::{answer, prose};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  kb search llvm::Value::getType
  kb search '\"uses remain\"' pass:instcombine is:open
  kb search -O2 'cast<Ty>()' target:riscv
  kb search vector -hang 'Check*' 'created:>2025-06-01' sort:created-desc

GitHub's operators work: -word, a OR b, prefix*, #123.
Filters: pass: frame: assert: target: label: repo: author: created: closed: in:title sort:
         is:open is:closed is:unknown is:crash
Exits with 1 if nothing is found.")]
pub struct Options {
    /// Words, pasted code, "quoted phrases" and filters
    #[arg(required = true)]
    query: Vec<String>,
    /// Hits to show
    #[arg(long, value_name = "N", default_value_t = 10)]
    limit: usize,
    /// Hits to skip
    #[arg(long, value_name = "N", default_value_t = 0)]
    offset: usize,
}

/// Parses the command line so that a query may hold `-O2` or `--target=x`, with kb's own options
/// before or after it: an unknown option of `search` is put behind a `--`.
pub fn parse_with_hyphens<T: Parser>(words: Vec<std::ffi::OsString>) -> T {
    const WITH_VALUE: [&str; 3] = ["--db", "--limit", "--offset"];
    let follows_option = |index: usize| words[index - 1].to_str().is_some_and(|word| WITH_VALUE.contains(&word));
    let command =
        (1..words.len()).find(|&index| !words[index].as_encoded_bytes().starts_with(b"-") && !follows_option(index));
    let Some(command) = command.filter(|&index| words[index] == "search" && words.iter().all(|word| word != "--"))
    else {
        return T::parse_from(words);
    };
    let is_own = |index: usize| {
        let name = words[index].to_str().and_then(|word| word.split('=').next()).unwrap_or_default();
        index <= command
            || follows_option(index)
            || WITH_VALUE.contains(&name)
            || ["--json", "--verbose", "--help", "-h"].contains(&name)
    };
    let (own, query): (Vec<usize>, Vec<usize>) = (0..words.len()).partition(|&index| is_own(index));
    let pick = |indices: Vec<usize>| indices.into_iter().map(|index| words[index].clone());
    T::parse_from(pick(own).chain(["--".into()]).chain(pick(query)))
}

pub fn run(options: &Options, context: &Context, out: &mut dyn Write) -> Result<Exit> {
    let knowledge = context.knowledge()?;
    let query = options.query.iter().map(|word| keep_filter_whole(word)).collect::<Vec<_>>().join(" ");
    let page = knowledge.search(&query, options.offset, options.limit)?;
    if page.is_partial && page.total > 0 {
        terminal::note("no issue has every word; these have some of them");
    }
    page.remarks.iter().for_each(|remark| terminal::note(&prose::search_remark(remark)));
    if page.is_past_limit {
        terminal::warning(&prose::hit_limit());
    }
    for hit in &page.hits {
        if context.json {
            json::line(out, &HitJson::new(hit))?;
            continue;
        }
        let snippet: String = hit
            .snippet
            .pieces()
            .into_iter()
            .map(|(text, is_marked)| if is_marked { paint(YELLOW.bold(), text) } else { safe(text) })
            .collect();
        writeln!(
            out,
            "{}\n  {}\n  {snippet}\n",
            answer::issue_line(&hit.issue),
            paint(DIM, hit.issue.url.as_deref().unwrap_or_default())
        )?;
    }
    match (context.json, page.total) {
        (true, _) => {}
        (_, 0) => writeln!(out, "nothing found")?,
        (_, total) => writeln!(out, "{} of {}", page.hits.len(), prose::count(total as u64, "issue"))?,
    }
    super::close_with_caveats(&knowledge, out)?;
    Ok(Exit::of(page.total > 0, false))
}

/// The shell has eaten the quotes of `label:"new issue"`. A whole query in one argument that
/// merely starts with a filter cannot be told from that, except by a second filter.
fn keep_filter_whole(word: &str) -> String {
    match word.split_once(':') {
        Some((name @ ("label" | "-label" | "assert" | "pass"), value))
            if value.contains(' ')
                && !value.contains(['"', ':', '*'])
                && !value.contains(" OR ")
                && !value.contains(" -")
                && (name != "pass" || value.starts_with(char::is_uppercase)) =>
        {
            format!("{name}:\"{value}\"")
        }
        _ => word.to_owned(),
    }
}
