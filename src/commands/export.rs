//! `kb export`

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use kb_index::KnowledgeBase;
use serde_json::json;

use super::{Context, Status, announce_wait};
use crate::output::json;
use crate::output::terminal::safe;

#[derive(clap::Args)]
#[command(after_help = "Example:
  kb export team.jsonl.zst       then, elsewhere: kb import files team.jsonl.zst")]
pub struct Options {
    /// Where to write it; - is standard output
    #[arg(default_value = "kb-export.jsonl.zst")]
    file: PathBuf,
}

pub fn run(options: &Options, context: &Context, out: &mut dyn Write) -> Result<Status> {
    let (path, folder) = (&options.file, context.folder()?);
    let export =
        |output: &mut dyn Write| match KnowledgeBase::export(&folder, BufWriter::new(output), path, &announce_wait)? {
            true => Ok(Status::Found),
            false => bail!("the store is empty, so there is nothing to export"),
        };
    let failure = || format!("cannot write {}", path.display());
    if path == Path::new("-") {
        if io::stdout().is_terminal() {
            bail!("an export is compressed, so it is not written to a terminal");
        }
        return export(&mut io::stdout());
    }
    // A pipe or a device is written to, never replaced.
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return export(&mut std::fs::File::create(path).with_context(failure)?);
    }
    // Written beside its place and then renamed, so that a failure leaves the earlier file.
    let beside = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut draft = tempfile::Builder::new()
        .prefix(".kb-export")
        .make_in(beside, |path| std::fs::File::create_new(path))
        .with_context(failure)?;
    export(draft.as_file_mut())?;
    draft.as_file().sync_all().with_context(failure)?;
    let bytes = draft.persist(path).with_context(failure)?.metadata()?.len();
    if context.json {
        json::line(out, &json!({ "file": path.to_string_lossy(), "bytes": bytes }))?;
    } else {
        writeln!(out, "wrote {} ({})", safe(&path.to_string_lossy()), indicatif::HumanBytes(bytes))?;
    }
    Ok(Status::Found)
}
