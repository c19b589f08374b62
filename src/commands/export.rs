//! `kb export`

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use atomic_write_file::AtomicWriteFile;
use kb_index::{Export, KnowledgeBase};
use serde_json::json;

use super::{Context, Status, announce_wait};
use crate::output::json;
use crate::output::terminal::safe;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  kb export team.jsonl.zst                then, elsewhere: kb import files team.jsonl.zst
  kb export --crashes crashes.jsonl.zst   a smaller file to publish")]
pub struct Options {
    /// Where to write it; - is standard output
    #[arg(default_value = "kb-export.jsonl.zst")]
    file: PathBuf,
    /// Only what matching needs: the issues that show a crash or name one, and replay runs
    #[arg(long)]
    crashes: bool,
}

pub fn run(options: &Options, context: &Context, out: &mut dyn Write) -> Result<Status> {
    let (path, folder) = (&options.file, context.folder()?);
    let export = |output: &mut dyn Write| {
        let write = if options.crashes { KnowledgeBase::export_crashes } else { KnowledgeBase::export };
        match write(&folder, output, path, &announce_wait)? {
            true => Ok(Status::Found),
            false => bail!("the store is empty, so there is nothing to export"),
        }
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
        return export(&mut File::create(path).with_context(failure)?);
    }
    let target = behind_links(path).with_context(failure)?;
    if KnowledgeBase::owns(&folder, &target) {
        bail!("{} belongs to the store\n  export to another file", path.display());
    }
    if !may_replace(&target).with_context(failure)? {
        bail!(
            "{} exists and is not an export, so it was left alone\n  remove it first, or export to another file",
            path.display()
        );
    }
    // It has no name until it is whole, so a failure or a kill leaves the earlier file and nothing else.
    let mut file = AtomicWriteFile::open(&target).with_context(failure)?;
    export(&mut file)?;
    let bytes = file.metadata()?.len();
    file.commit().with_context(failure)?;
    if context.json {
        json::line(out, &json!({ "file": path.to_string_lossy(), "bytes": bytes }))?;
    } else {
        writeln!(out, "wrote {} ({})", safe(&path.to_string_lossy()), indicatif::HumanBytes(bytes))?;
    }
    Ok(Status::Found)
}

/// The file that `path` leads to, which need not exist yet.
fn behind_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let folder = path.parent().unwrap_or(&path).canonicalize()?;
        if !path.is_symlink() {
            return Ok(folder.join(path.file_name().unwrap_or_default()));
        }
        path = folder.join(path.read_link()?);
    }
    Err(io::Error::other("its links form a loop"))
}

/// Whether `target` is missing, empty or an earlier export.
fn may_replace(target: &Path) -> io::Result<bool> {
    const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
    let raw_start = match File::open(target) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(true),
        file => first_bytes(file?)?,
    };
    Ok(match kb_importers::open_text(File::open(target)?, 1).and_then(first_bytes) {
        Ok(start) if start.is_empty() || Export::is_at_start_of(&start) => true,
        // Named as an export is, and too damaged to be of use to anything.
        start => {
            target.extension().is_some_and(|ending| ending == "zst")
                && (start.is_err() || !raw_start.starts_with(&ZSTD_MAGIC))
        }
    })
}

fn first_bytes(input: impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    input.take(64).read_to_end(&mut start).map(|_| start)
}
