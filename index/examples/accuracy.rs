//! Measures the matcher on labelled logs, or fits its weights to them. docs/matching.md explains both.

use std::error::Error;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use kb_index::accuracy::{self, LabelledLog};
use kb_index::{Export, KnowledgeBase, Provenance, StarterSet, Writer};

const USAGE: &str = "usage: accuracy score|fit [LOGS.jsonl EXPORT...]";

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (job, files) =
        arguments.split_first().filter(|(job, _)| ["score", "fit"].contains(&job.as_str())).ok_or(USAGE)?;
    let scratch = tempfile::tempdir()?;
    let folders: Vec<_> = (0..files.len().max(2) - 1).map(|store| scratch.path().join(store.to_string())).collect();
    let writer = |folder: &Path| Writer::open(folder, "the scorer", &|_| ());
    let logs: Vec<LabelledLog> = match files {
        [] => accuracy::from_starter_set(writer(&folders[0])?)?,
        [_] => return Err(USAGE.into()),
        [logs, exports @ ..] => {
            for (name, folder) in exports.iter().zip(&folders) {
                let (mut writer, export) =
                    (writer(folder)?, Export::read(BufReader::new(zstd::Decoder::new(File::open(name)?)?))?);
                writer.load(
                    export,
                    &Provenance { name: name.clone(), location: name.clone(), is_subscribed: false, is_users: true },
                )?;
                writer.finish()?;
            }
            serde_json::Deserializer::from_reader(BufReader::new(File::open(logs)?))
                .into_iter()
                .collect::<Result<_, _>>()?
        }
    };
    let stores = folders.iter().map(|folder| KnowledgeBase::open(folder, StarterSet::LeftOut, &|| ()));
    let cases = accuracy::cases(&stores.collect::<Result<Vec<_>, _>>()?, &logs)?;
    let figures = if job == "fit" {
        let (table, held_out) = kb_matcher::fit::fit(&cases);
        print!("{table}");
        held_out
    } else {
        kb_matcher::fit::score(&cases)
    };
    for (name, value) in figures {
        eprintln!("{name:40} {value:.3}");
    }
    Ok(())
}
