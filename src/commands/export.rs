//! `kb export`

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use atomic_write_file::AtomicWriteFile;
use kb_index::{Export, KnowledgeBase, LeftOut, Scope};
use serde_json::json;

use super::{Context, Exit, announce_wait};
use crate::output::terminal::{self, safe};
use crate::output::{json, prose};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  kb export team.jsonl.zst                then, elsewhere: kb import files team.jsonl.zst
  kb export --crashes crashes.jsonl.zst   a smaller file to publish
  kb export --crashes --repo iree-org/iree crashes.jsonl.zst")]
pub struct Options {
    /// Where to write it; - is standard output
    #[arg(default_value = "kb-export.jsonl.zst")]
    file: PathBuf,
    /// Only what is public and what matching needs: the crashes of LLVM's, GCC's and rustc's own trackers, and their runs
    #[arg(long)]
    crashes: bool,
    /// Also publish this repository's crashes; repeat it for several
    #[arg(long, value_name = "NAME", requires = "crashes")]
    repo: Vec<String>,
}

pub fn run(options: &Options, context: &Context, out: &mut dyn Write) -> Result<Exit> {
    let (path, folder) = (&options.file, context.folder()?);
    let repositories = options.repo.iter().map(|name| repository_named(name)).collect();
    let scope = if options.crashes { Scope::PublicCrashes { repositories } } else { Scope::Everything };
    let export = |output: &mut dyn Write| -> Result<LeftOut> {
        let left_out = KnowledgeBase::export(&folder, &scope, output, path, &announce_wait)?;
        left_out.context("the store is empty, so there is nothing to export").inspect(tell_left_out)
    };
    let failure = || format!("cannot write {}", path.display());
    if path == Path::new("-") {
        if io::stdout().is_terminal() {
            bail!("an export is compressed, so it is not written to a terminal");
        }
        return export(&mut io::stdout()).map(|_| Exit::Found);
    }
    // A pipe or a device is written to, never replaced.
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return export(&mut File::create(path).with_context(failure)?).map(|_| Exit::Found);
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
    let left_out = export(&mut file)?;
    let bytes = file.metadata()?.len();
    file.commit().with_context(failure)?;
    if context.json {
        let LeftOut { repositories, local_issues, unproven_records, notes, added_logs, runs } = left_out;
        let left_out = options.crashes.then(|| {
            json!({
                "repositories": repositories, "local_issues": local_issues, "unproven_records": unproven_records,
                "notes": notes, "logs": added_logs, "runs": runs,
            })
        });
        json::line(out, &json!({ "file": path.to_string_lossy(), "bytes": bytes, "left_out": left_out }))?;
    } else {
        writeln!(out, "wrote {} ({})", safe(&path.to_string_lossy()), indicatif::HumanBytes(bytes))?;
    }
    Ok(Exit::Found)
}

/// `git.example.com/cc/dsp`, also for its URL.
fn repository_named(name: &str) -> String {
    let path = name.split_once("://").map_or(name, |(_, path)| path).trim_end_matches('/');
    path.strip_prefix("github.com/").unwrap_or(path).to_owned()
}

fn tell_left_out(left_out: &LeftOut) {
    let others = left_out
        .repositories
        .iter()
        .map(|(repository, &issues)| format!("{} of {repository}; --repo adds them", prose::count(issues, "issue")));
    let own = [
        (left_out.local_issues, "issue", " that no tracker has: added crashes and imported files"),
        (
            left_out.unproven_records,
            "record",
            " with a public issue's number but no URL to show that it is that issue; --repo adds them",
        ),
        (left_out.notes, "note", ""),
        (left_out.added_logs, "added log", ""),
        (left_out.runs, "run", " whose compiler or code is not known to be public"),
    ];
    let own =
        own.into_iter().filter(|&(count, ..)| count > 0).map(|(count, noun, rest)| prose::count(count, noun) + rest);
    let lines: String = others.chain(own).map(|line| format!("\n  {line}")).collect();
    if !lines.is_empty() {
        terminal::note(&format!("left out, as not known to be public:{lines}"));
    }
}

/// The file that `path` leads to, which need not exist yet.
fn behind_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let folder = path.parent().unwrap_or(&path).canonicalize()?;
        if !path.is_symlink() {
            return Ok(folder.join(path.file_name().unwrap_or_default()));
        }
        path = folder.join(path.read_link()?);
    }
    Err(io::Error::other("its links form a loop"))
}

/// Whether `target` is missing, empty or an earlier export. Its name shows nothing.
fn may_replace(target: &Path) -> io::Result<bool> {
    let file = match File::open(target) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(true),
        file => file?,
    };
    let (is_empty, mut start) = (file.metadata()?.len() == 0, Vec::new());
    // What was read before any damage is enough to tell.
    _ = kb_unpack::open_text(file, 1).and_then(|text| text.take(64).read_to_end(&mut start));
    Ok(is_empty || Export::is_at_start_of(&start))
}
