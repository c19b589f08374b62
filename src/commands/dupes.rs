//! `kb dupes`

use std::io::Write;

use anyhow::{Context as _, Result};
use serde_json::json;

use super::{Context, Status};
use crate::output::json::{self, EvidenceJson, SummaryJson};
use crate::output::terminal::field;
use crate::output::{answer, prose};

const LEAST_CHANCE: f32 = 0.5;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  kb dupes
  kb dupes --fixed     open issues whose twin is already fixed
  kb dupes 75428       the likely duplicates of one issue")]
pub struct Options {
    /// Only this issue's: an id, a URL or a number
    id: Option<String>,
    /// Pairs to show [default: 20, or all with --json]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Only open issues whose twin is already fixed
    #[arg(long)]
    fixed: bool,
    /// Also pairs in which both issues are closed
    #[arg(long)]
    closed: bool,
    /// Also pairs that are more likely two bugs than one
    #[arg(long)]
    all: bool,
}

pub fn run(options: &Options, context: &Context, out: &mut dyn Write) -> Result<Status> {
    let knowledge = context.knowledge()?;
    let issue = options
        .id
        .as_ref()
        .map(|id| knowledge.find(id)?.with_context(|| format!("{id} is not in the store")))
        .transpose()?;
    let mut pairs = knowledge.likely_duplicates(issue.as_ref().map(|issue| &issue.summary.id), options.closed)?;
    pairs.retain(|pair| !options.fixed || pair.is_twin_fixed());
    let found = pairs.len();
    pairs.retain(|pair| options.all || pair.score >= LEAST_CHANCE);
    let limit = options.limit.unwrap_or(if context.json { usize::MAX } else { 20 });
    for pair in pairs.iter().take(limit) {
        let evidence = knowledge.pair_evidence(pair)?;
        if context.json {
            let (issue, twin) = (SummaryJson::new(&pair.issue), SummaryJson::new(&pair.twin));
            let row = json!({ "issue": issue, "twin": twin, "score": json::rounded(pair.score), "twin_fixed": pair.is_twin_fixed(), "evidence": EvidenceJson::new(&evidence) });
            json::line(out, &row)?;
            continue;
        }
        writeln!(
            out,
            "{:.2}  {}\n      {}",
            pair.score,
            answer::issue_line(&pair.issue),
            answer::issue_line(&pair.twin)
        )?;
        answer::evidence(out, 6, &evidence)?;
        if pair.is_twin_fixed() {
            let fix = pair.twin.status.fix.as_ref().map(|fix| format!(" by {fix}")).unwrap_or_default();
            field(
                out,
                6,
                "fixed",
                &format!("the twin is already fixed{fix}; check whether {} still reproduces", pair.issue.id),
            )?;
        }
        writeln!(out)?;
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
    }
    super::close_with_caveats(&knowledge, out)?;
    Ok(Status::Found)
}
