//! `kb forget`

use std::io::Write;

use anyhow::{Result, bail};
use serde_json::json;

use super::{Context, Exit};
use crate::output::terminal::safe;
use crate::output::{json, prose};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  kb forget local#3fa9c1d2e4b5               a crash that you added, with its notes
  kb forget 75428                            the notes on an imported issue
  kb forget --logs 75428                     the logs that you added to it
  kb forget --issue 75428                    the imported issue itself
  kb forget --source 'github iree-org/iree'  stop syncing a source")]
pub struct Options {
    /// An id, a URL, or a number
    id: String,
    /// Remove the issue even if it was imported
    #[arg(long, conflicts_with_all = ["notes", "source"])]
    issue: bool,
    /// Remove only the notes, even of a crash that you added
    #[arg(long, conflicts_with = "source")]
    notes: bool,
    /// Remove the logs that `kb add --to` gave it
    #[arg(long, conflicts_with_all = ["issue", "notes", "source"])]
    logs: bool,
    /// ID is a source's name, as `kb stats` shows it; its issues stay
    #[arg(long)]
    source: bool,
}

pub fn run(options: &Options, context: &Context, out: &mut dyn Write) -> Result<Exit> {
    let removed = if options.source { forget_source(&options.id, context)? } else { forget_issue(options, context)? };
    if context.json {
        json::line(out, &json!({ "removed": removed }))?;
    } else {
        writeln!(out, "removed {}", safe(&removed))?;
    }
    Ok(Exit::Found)
}

fn forget_source(name: &str, context: &Context) -> Result<String> {
    if !context.has_store()? || !context.writer("kb forget")?.forget_source(name)? {
        bail!("there is no source named {name:?}\n  `kb stats` lists them");
    }
    Ok(format!("the source {name}"))
}

fn forget_issue(options: &Options, context: &Context) -> Result<String> {
    let id = context.stored_issue(&options.id)?.summary.id;
    let mut writer = context.writer("kb forget")?;
    let removed = if options.logs {
        match writer.forget_logs(&id)? {
            0 => bail!("no log was added to {id}"),
            count => format!("{} from {id}", prose::count(count as u64, "log")),
        }
    } else if options.issue || (id.is_local() && !options.notes) {
        writer.forget_issue(&id)?;
        id.to_string()
    } else {
        match writer.forget_notes(&id)? {
            0 => bail!(
                "{id} has no notes\n  to remove the logs that you added to it, add --logs; for the issue itself, --issue"
            ),
            count => format!("{} from {id}", prose::count(count as u64, "note")),
        }
    };
    writer.finish()?;
    Ok(removed)
}
