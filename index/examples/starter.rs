//! Makes `data/starter.jsonl.zst` from logs of our own compiler runs.
//!
//! Input, on standard input: JSON Lines with `url`, `log`, `tool`, `version`, and optionally
//! `state` and `closedAt`. Titles are made from the crashes, so no reporter's text is used.

use std::collections::BTreeMap;
use std::error::Error;
use std::io::{self, Write};

use jiff::Timestamp;
use kb_index::{IssueId, Origin, Report, State};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Run {
    url: String,
    log: String,
    tool: String,
    version: String,
    state: Option<String>,
    closed_at: Option<Timestamp>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut runs_by_issue: BTreeMap<IssueId, Vec<Run>> = BTreeMap::new();
    for run in serde_json::Deserializer::from_reader(io::stdin().lock()).into_iter::<Run>() {
        let run = run?;
        runs_by_issue.entry(IssueId::parse(&run.url).ok_or("a run's url is not an issue's")?).or_default().push(run);
    }
    let mut output = zstd::Encoder::new(io::stdout().lock(), 19)?;
    for (id, runs) in runs_by_issue {
        let crashes = runs.iter().flat_map(|run| kb_crash::read(&run.log).crashes);
        let most_telling = crashes.max_by_key(|crash| {
            (
                crash.message.is_some(),
                crash.identity().frames.first().is_some_and(|frame| frame.function.is_some()),
                crash.culprit().is_some(),
            )
        });
        let mut logs = runs
            .iter()
            .map(|run| format!("Reproduced with {} {}:\n\n```\n{}\n```\n", run.tool, run.version, run.log.trim_end()));
        let mut report = Report::new(id, Origin::Text);
        report.title = Some(most_telling.ok_or("an issue's runs show no crash")?.headline());
        report.body = logs.next();
        report.comments = Some(logs.collect());
        report.status.closed_at = runs[0].closed_at;
        report.status.state = match runs[0].state.as_deref() {
            Some("OPEN") => State::Open,
            Some("CLOSED") => State::Closed,
            _ => State::Unknown,
        };
        serde_json::to_writer(&mut output, &report)?;
        output.write_all(b"\n")?;
    }
    Ok(output.finish()?.flush()?)
}
