//! `kb sync`

use std::io::Write;

use anyhow::{Result, bail};
use kb_importers::Event;
use kb_index::{Source, SourceKind, Writer};

use super::import::{NetworkOptions, with_writer};
use super::{Context, Exit, announce_wait};
use crate::output::progress::Progress;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    network: NetworkOptions,
}

pub fn run(options: &Options, context: &Context, out: &mut dyn Write) -> Result<Exit> {
    let writer = context
        .has_store()?
        .then(|| Ok::<_, anyhow::Error>(Writer::open_for_sync(&context.folder()?, &announce_wait)?))
        .transpose()?;
    let mut sources = writer.as_ref().map_or(Ok(Vec::new()), Writer::sources)?;
    sources.retain(Source::is_syncable);
    // A snapshot may bring later cursors, which save requests.
    sources.sort_by_key(|source| source.kind != SourceKind::Export);
    let has_snapshot = sources.first().is_some_and(|first| first.kind == SourceKind::Export);
    let writer = match writer {
        Some(writer) if !sources.is_empty() => writer,
        idle => {
            // It may have mended the index.
            idle.map(Writer::finish).transpose()?;
            bail!(
                "there is nothing to sync\n  start with `kb import github llvm/llvm-project`, `kb import mail`, or `kb import files` with an export's URL"
            );
        }
    };
    let progress = Progress::new();
    let observer = &|event: Event<'_>| progress.show(event);
    with_writer(writer, &progress, context, out, |writer| {
        for source in &sources {
            // A snapshot may have moved its cursor or withdrawn it, and a whole source retires the filtered imports of it.
            let Some(source) = &writer.sources()?.into_iter().find(|current| current.name == source.name) else {
                continue;
            };
            match kb_importers::sync(writer, source, options.network.network(), observer) {
                Err(error @ kb_importers::Error::Store(_)) => return Err(error),
                // Whoever loads a colleague's export gets its cursors too, and need not have a token.
                Err(kb_importers::Error::NoToken { .. }) if has_snapshot && source.token_variable.is_none() => {
                    observer(Event::Warning(&format!(
                        "{} is only as new as the snapshot: there is no token",
                        source.name
                    )))
                }
                Err(error) => observer(Event::Failed { place: &source.name, reason: &error.to_string() }),
                Ok(()) => {}
            }
        }
        Ok(())
    })
}
