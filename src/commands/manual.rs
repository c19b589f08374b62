//! `kb completions` and `kb man`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context as _, Result};

use super::Exit;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  kb completions bash > ~/.local/share/bash-completion/completions/kb")]
pub struct CompletionOptions {
    shell: clap_complete::Shell,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  kb man | man -l -\n  kb man --dir ~/.local/share/man/man1")]
pub struct ManOptions {
    /// Write a page for kb and for each command into this folder
    #[arg(long)]
    dir: Option<PathBuf>,
}

pub fn completions(options: &CompletionOptions, mut command: clap::Command, out: &mut dyn Write) -> Result<Exit> {
    // The generator panics on a failed write, so it is given a buffer.
    let mut script = Vec::new();
    clap_complete::generate(options.shell, &mut command, "kb", &mut script);
    out.write_all(&script)?;
    Ok(Exit::Found)
}

pub fn man(options: &ManOptions, command: clap::Command, out: &mut dyn Write) -> Result<Exit> {
    match &options.dir {
        Some(folder) => std::fs::create_dir_all(folder)
            .and_then(|()| clap_mangen::generate_to(command, folder))
            .with_context(|| format!("cannot write to {}", folder.display()))?,
        None => clap_mangen::Man::new(command).render(out)?,
    }
    Ok(Exit::Found)
}
