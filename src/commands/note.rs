//! `kb note`

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use serde_json::json;

use super::{Context, Exit};
use crate::output::json::{self, NotesJson};
use crate::output::prose;
use crate::output::terminal::{field, safe};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  kb note 75428 'Build this file with -O1'
  kb note 75428 < workaround.txt
  kb note 75428                    list its notes")]
pub struct Options {
    /// An id, a URL, or a number
    id: String,
    /// The note [default: standard input]
    #[arg(allow_hyphen_values = true)]
    text: Option<String>,
}

pub fn run(options: &Options, context: &Context, out: &mut dyn Write) -> Result<Exit> {
    let id = context.stored_issue(&options.id)?.summary.id;
    let text = match options.text.clone().filter(|text| text != "-") {
        None if !io::stdin().is_terminal() => io::read_to_string(kb_unpack::open_text(io::stdin(), 1)?)?,
        given => given.unwrap_or_default(),
    };
    if !text.trim().is_empty() {
        let mut writer = context.writer("kb note")?;
        writer.add_note(id.clone(), text.trim().to_owned())?;
        writer.finish()?;
    }
    let notes = context.knowledge()?.notes(&id)?;
    if context.json {
        json::line(out, &json::joined(json!({ "id": id }), &NotesJson::new(&notes)))?;
    } else {
        writeln!(out, "{}{}", safe(id.as_str()), if notes.is_empty() { " has no notes" } else { "" })?;
        notes.iter().try_for_each(|note| field(out, 2, "note", &prose::note(note)))?;
    }
    Ok(Exit::Found)
}
