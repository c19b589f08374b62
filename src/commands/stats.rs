//! `kb stats`

use std::io::Write;

use anyhow::Result;
use indicatif::HumanCount;

use super::{Context, Exit};
use crate::output::json::{self, StatsJson};
use crate::output::prose;
use crate::output::terminal::field;

pub fn run(context: &Context, out: &mut dyn Write) -> Result<Exit> {
    let knowledge = context.knowledge()?;
    if context.json {
        json::line(out, &StatsJson::new(&knowledge)?)?;
        return Ok(Exit::Found);
    }
    field(out, 0, "store", &context.folder()?.display().to_string())?;
    if knowledge.is_starter() {
        field(out, 0, "issues", "0")?;
        super::close_with_caveats(&knowledge, out)?;
        return Ok(Exit::Found);
    }
    let stats = knowledge.stats()?;
    let [all, open, closed, unknown] =
        [stats.issues, stats.open, stats.closed, stats.issues - stats.open - stats.closed].map(HumanCount);
    field(out, 0, "issues", &format!("{all} ({open} open, {closed} closed, {unknown} of unknown state)"))?;
    field(
        out,
        0,
        "crashes",
        &format!("{} in {}", HumanCount(stats.crashes), prose::count(stats.issues_with_crash, "issue")),
    )?;
    let starter = knowledge
        .starter_issues()
        .map(|issues| format!("{} built in, not counted above", prose::count(issues, "issue")));
    field(out, 0, "starter", &starter.unwrap_or_default())?;
    field(out, 0, "notes", &stats.notes.to_string())?;
    knowledge
        .sources()
        .iter()
        .try_for_each(|source| field(out, 0, "source", &format!("{}  ({})", source.name, prose::age(source))))?;
    Ok(Exit::Found)
}
