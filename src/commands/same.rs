//! `kb same`

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use kb_crash::Scanner;
use kb_matcher::{Comparison, Sameness};
use serde_json::json;

use super::{Context, Exit};
use crate::logs::Log;
use crate::lookup;
use crate::output::json::{self, EvidenceJson};
use crate::output::terminal::{self, BOLD, GREEN, field, paint, safe};
use crate::output::{answer, prose};

/// Of a log with several different crashes, this many are compared.
const MAX_CRASHES: usize = 100;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  kb same original.log reduced.log
  llc \"$1\" 2>&1 | kb same --quiet original.log -

Exits with 0 if both show the same crash, and 1 if not or if either shows none.")]
pub struct Options {
    /// A log, or - for standard input
    a: PathBuf,
    /// The other log, or -
    b: PathBuf,
    /// Print nothing
    #[arg(long, short)]
    quiet: bool,
    /// Also fail if a log has an ordinary compile error, so that valid code stays valid
    #[arg(long)]
    no_errors: bool,
}

pub fn run(options: &Options, context: &Context, out: &mut dyn Write) -> Result<Exit> {
    if options.a == Path::new("-") && options.b == Path::new("-") {
        bail!("only one of the two logs can be standard input");
    }
    let scanner = if options.no_errors { Scanner::noting_errors } else { Scanner::default };
    let logs = [Log::open_one(&options.a, scanner())?, Log::open_one(&options.b, scanner())?];
    let error = logs.iter().find_map(|log| Some(format!("{}: {}", log.name, log.reading.first_error.as_ref()?)));
    let over_limit = logs.iter().filter(|log| lookup::distinct(log).len() > MAX_CRASHES);
    let limits: Vec<String> = over_limit
        .map(|log| {
            format!(
                "{} is over the limit of {MAX_CRASHES} different crashes; only its first {MAX_CRASHES} were compared",
                log.name
            )
        })
        .collect();
    limits.iter().for_each(|limit| terminal::warning(limit));
    let [ours, theirs] = logs.each_ref().map(|log| {
        lookup::distinct(log).into_iter().take(MAX_CRASHES).map(|first| &log.crashes()[first.index]).collect::<Vec<_>>()
    });
    let compared = || ours.iter().flat_map(|a| theirs.iter().map(move |b| (*a, *b, kb_matcher::compare(a, b))));
    let best = compared().find(|(.., comparison)| comparison.sameness.is_same()).or_else(|| compared().next());
    let comparison: Option<&Comparison> = best.as_ref().map(|(.., comparison)| comparison);
    let is_same = comparison.is_some_and(|comparison| comparison.sameness.is_same());

    if context.json {
        let (thin, evidence) = (
            comparison.is_some_and(|comparison| comparison.sameness == Sameness::CannotTell),
            comparison.map(|comparison| EvidenceJson::new(&comparison.evidence)),
        );
        json::line(
            out,
            &json!({ "same": is_same, "thin": thin, "evidence": evidence, "limits": limits, "compile_error": error }),
        )?;
    } else if let (false, Some((a, b, comparison))) = (options.quiet, &best) {
        let verdict = if is_same && error.is_some() {
            "same crash, but with a compile error"
        } else if is_same {
            "same crash"
        } else if comparison.sameness == Sameness::CannotTell {
            "cannot tell: a log says too little"
        } else {
            "different crashes"
        };
        writeln!(out, "{}", paint(if is_same && error.is_none() { GREEN.bold() } else { BOLD }, verdict))?;
        field(out, 2, "a", &a.headline())?;
        field(out, 2, "b", &b.headline())?;
        field(out, 2, "error", &prose::shorten(error.as_deref().unwrap_or_default(), 400))?;
        if is_same {
            let mut agreement = comparison.evidence.clone();
            agreement.findings.retain(kb_matcher::Finding::agrees);
            answer::evidence(out, 2, &agreement)?;
        }
    } else if let Some(log) = logs.iter().find(|log| !options.quiet && log.crashes().is_empty()) {
        writeln!(out, "{}: {}", safe(&log.name), log.absence())?;
    }
    Ok(Exit::of(is_same && error.is_none(), false))
}
