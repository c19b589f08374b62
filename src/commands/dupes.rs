//! `kb dupes`

use std::io::Write;

use anyhow::{Context as _, Result, bail};
use jiff::Timestamp;
use kb_index::{DupeFilter, Issue};
use serde_json::json;

use super::{Context, Exit};
use crate::dates;
use crate::inbox::{self, ExplainedPair, MIN_CHANCE};
use crate::output::json::{self, EvidenceJson, SummaryJson};
use crate::output::replay::RunJson;
use crate::output::terminal::field;
use crate::output::{answer, fix, prose};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  kb dupes --since 7d                      the week's new issues that have a likely original
  kb dupes --fixed                         open issues whose twin is already fixed
  kb dupes 75428                           the likely duplicates of one issue
  kb dupes 75428 --dismiss 70001           these two are different bugs
  kb dupes 75428 --dismiss 70001 --undo")]
pub struct Options {
    /// Only this issue's: an id, a URL or a number
    id: Option<String>,
    /// Pairs to show [default: 20, or all with --json or --since]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Only pairs whose newer issue was filed since this date, or within a time such as 7d
    #[arg(long, value_name = "DATE", value_parser = dates::date_or_age)]
    since: Option<Timestamp>,
    /// Only open issues whose twin is already fixed
    #[arg(long)]
    fixed: bool,
    /// Also pairs in which both issues are closed
    #[arg(long)]
    closed: bool,
    /// Also pairs that are more likely two bugs than one
    #[arg(long)]
    all: bool,
    /// Remember that ID and this issue are different bugs
    #[arg(long, value_name = "OTHER", requires = "id", conflicts_with_all = ["since", "fixed", "closed", "all", "limit"])]
    dismiss: Option<String>,
    /// Take that back
    #[arg(long, requires = "dismiss")]
    undo: bool,
    /// List the pairs that were dismissed
    #[arg(long, conflicts_with_all = ["id", "since", "fixed", "closed", "all", "limit"])]
    dismissed: bool,
}

pub fn run(options: &Options, context: &Context, out: &mut dyn Write) -> Result<Exit> {
    match (&options.id, &options.dismiss) {
        (Some(id), Some(other)) => dismiss([id, other], !options.undo, context, out),
        _ if options.dismissed => list_dismissed(context, out),
        _ => list(options, context, out),
    }?;
    Ok(Exit::Found)
}

fn dismiss(references: [&str; 2], is_dismissed: bool, context: &Context, out: &mut dyn Write) -> Result<()> {
    let [issue, other] = references.map(|reference| context.stored_issue(reference).map(|issue| issue.summary.id));
    let (issue, other) = (issue?, other?);
    if issue == other {
        bail!("both name {issue}\n  give the two issues of a pair");
    }
    let is_this_pair = |pair: &[_; 2]| pair.contains(&issue) && pair.contains(&other);
    if !is_dismissed && !context.knowledge()?.dismissed()?.iter().any(is_this_pair) {
        bail!("{issue} and {other} were not dismissed\n  `kb dupes --dismissed` lists the pairs that were");
    }
    let mut writer = context.writer("kb dupes")?;
    writer.set_dismissed([issue.clone(), other.clone()], is_dismissed)?;
    writer.finish()?;
    if context.json {
        json::line(out, &json!({ "issues": [issue, other], "dismissed": is_dismissed }))?;
    } else if is_dismissed {
        writeln!(out, "{issue} and {other} will not be paired again; --undo takes that back")?;
    } else {
        writeln!(out, "{issue} and {other} may be paired again")?;
    }
    Ok(())
}

fn list_dismissed(context: &Context, out: &mut dyn Write) -> Result<()> {
    let pairs = context.knowledge()?.dismissed()?;
    if context.json {
        return Ok(pairs.iter().try_for_each(|pair| json::line(out, &json!({ "issues": pair, "dismissed": true })))?);
    }
    pairs.iter().try_for_each(|[issue, other]| writeln!(out, "{issue}  {other}"))?;
    Ok(writeln!(out, "{}", prose::count(pairs.len() as u64, "dismissed pair"))?)
}

fn list(options: &Options, context: &Context, out: &mut dyn Write) -> Result<()> {
    let knowledge = context.knowledge()?;
    let issue = options.id.as_ref().map(|id| knowledge.find(id)?.with_context(|| format!("{id} is not in the store")));
    let id = issue.transpose()?.map(|issue| issue.summary.id);
    let mut pairs = knowledge.likely_duplicates(&DupeFilter {
        of: id.clone(),
        includes_closed: options.closed,
        only_fixed: options.fixed,
        since: options.since,
    })?;
    let found = pairs.len();
    pairs.retain(|pair| options.all || pair.score >= MIN_CHANCE);
    let limit = options.limit.unwrap_or(if context.json || options.since.is_some() { usize::MAX } else { 20 });
    for pair in pairs.iter().take(limit) {
        let case = ExplainedPair::new(pair, &knowledge)?;
        if context.json {
            json::line(out, &to_json(&case))?;
        } else {
            print(&case, options.since.is_some() || id.is_some(), out)?;
        }
    }
    if !context.json {
        let more = if pairs.len() > limit {
            format!("; showing the first {limit}, and --limit shows more")
        } else {
            String::new()
        };
        let fixed = pairs.iter().filter(|pair| pair.is_twin_fixed()).count();
        writeln!(out, "{}, {fixed} with a twin already fixed{more}", prose::count(pairs.len() as u64, "likely pair"))?;
        if found > pairs.len() {
            writeln!(out, "--all adds {}", prose::count((found - pairs.len()) as u64, "less likely pair"))?;
        }
        if let Some(note) = options.since.map(|_| inbox::undated(&knowledge)).transpose()?.flatten() {
            writeln!(out, "{note}")?;
        }
        if options.since.is_some() && !pairs.is_empty() {
            writeln!(out, "`kb dupes ID --dismiss OTHER` removes a pair that is two bugs")?;
        }
    }
    super::close_with_caveats(&knowledge, out)
}

fn to_json(case: &ExplainedPair<'_>) -> serde_json::Value {
    let runs = |issue: &Issue| {
        issue
            .runs
            .iter()
            .map(|run| json::joined(json!({ "id": issue.summary.id }), &RunJson::new(issue, run)))
            .collect::<Vec<_>>()
    };
    let pair = case.pair;
    json!({
        "issue": SummaryJson::new(&pair.issue), "twin": SummaryJson::new(&pair.twin), "score": json::rounded(pair.score),
        "twin_fixed": pair.is_twin_fixed(), "evidence": EvidenceJson::new(&case.evidence),
        "runs": case.issues.iter().flat_map(runs).collect::<Vec<_>>(), "comment": case.comment(),
    })
}

fn print(case: &ExplainedPair<'_>, is_in_full: bool, out: &mut dyn Write) -> std::io::Result<()> {
    let pair = case.pair;
    writeln!(out, "{:.2}  {}\n      {}", pair.score, answer::issue_line(&pair.issue), answer::issue_line(&pair.twin))?;
    field(out, 6, "agrees", &case.agreeing().join("; "))?;
    field(out, 6, "differs", &case.differing().join("; "))?;
    if pair.is_twin_fixed() {
        let fix = fix::url(&pair.twin).map(|fix| format!(" by {fix}")).unwrap_or_default();
        field(
            out,
            6,
            "fixed",
            &format!("the twin is already fixed{fix}; check whether {} still reproduces", pair.issue.id),
        )?;
    }
    if is_in_full {
        case.runs().iter().try_for_each(|run| field(out, 6, "replay", run))?;
        field(out, 6, "comment", &case.comment())?;
        field(out, 6, "post at", pair.issue.url.as_deref().unwrap_or_default())?;
    }
    writeln!(out)
}
