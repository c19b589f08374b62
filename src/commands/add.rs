//! `kb add`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};
use kb_index::{IssueId, Origin, Report};
use serde_json::json;

use super::{Context, Status};
use crate::logs;
use crate::output::terminal::safe;
use crate::output::{json, markdown};

const LARGEST_LOG_MIB: u64 = 16;

#[derive(clap::Args)]
#[command(after_help = "Example:
  kb add crash.log --title 'Our DSP backend on i128' --url https://bugs.example.com/77 --note 'Build with -O1'")]
pub struct Options {
    /// The log, or -
    log: PathBuf,
    /// [default: made from the crash]
    #[arg(long)]
    title: Option<String>,
    /// Where your team tracks it
    #[arg(long)]
    url: Option<String>,
    /// A workaround, shown with every match
    #[arg(long)]
    note: Option<String>,
}

pub fn run(options: Options, context: &Context, out: &mut dyn Write) -> Result<Status> {
    let name = options.log.display();
    let text = logs::whole_text(&options.log, LARGEST_LOG_MIB).with_context(|| name.to_string())?;
    let Some(crash) = kb_crash::read(&text).crashes.into_iter().next() else {
        bail!("{name}: no compiler crash found, so there is nothing to add")
    };
    if options.url.as_deref().is_some_and(|url| markdown::web_url(url).is_none()) {
        bail!("--url must start with http:// or https://");
    }

    let knowledge = context.knowledge()?;
    let id = IssueId::local(&text);
    let earlier_title = knowledge.issue(&id)?.map(|issue| issue.summary.title);
    let title = options.title.clone().or(earlier_title).unwrap_or_else(|| crash.headline());
    let mut report = Report::new(id.clone(), Origin::User);
    (report.title, report.url, report.body) = (options.title, options.url, Some(text));
    let mut writer = context.writer("kb add")?;
    writer.save(vec![report], None)?;
    options.note.map_or(Ok(()), |note| writer.add_note(id.clone(), note))?;
    super::finish(writer)?;

    if context.json {
        json::line(out, &json!({ "id": id, "title": title }))?;
    } else {
        writeln!(out, "added {id}  {}", safe(&title))?;
    }
    Ok(Status::Found)
}
