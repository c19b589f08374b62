//! `kb rebuild`

use std::io::Write;

use anyhow::{Result, bail};
use kb_index::Writer;
use serde_json::json;

use super::{Context, Exit, announce_wait};
use crate::output::{json, prose};

pub fn run(context: &Context, out: &mut dyn Write) -> Result<Exit> {
    let folder = context.folder()?;
    if !context.has_store()? {
        bail!("there is no store in {}", folder.display());
    }
    let issues = Writer::rebuild(&folder, &announce_wait)?;
    if context.json {
        json::line(out, &json!({ "issues": issues }))?;
    } else {
        writeln!(out, "the store is sound; indexed {}", prose::count(issues, "issue"))?;
    }
    Ok(Exit::Found)
}
