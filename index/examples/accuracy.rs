//! Measures the matcher on labelled logs, or fits its weights to them. docs/matching.md explains both.

use std::error::Error;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use kb_index::accuracy::{self, LabelledLog};
use kb_index::{KnowledgeBase, StarterSet, Writer};

const USAGE: &str = "usage: accuracy score|fit [[--starter] STORE LOGS.jsonl]...";

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1).peekable();
    let job = arguments.next().filter(|job| ["score", "fit"].contains(&job.as_str())).ok_or(USAGE)?;
    let mut cases = Vec::new();
    if arguments.peek().is_none() {
        let folder = tempfile::tempdir()?;
        let logs = accuracy::from_starter_set(Writer::open(folder.path(), "the scorer", &|_| ())?, 0)?;
        cases = accuracy::cases(0, &KnowledgeBase::open(folder.path(), StarterSet::LeftOut, &|| ())?, &logs)?;
    }
    for store in 0.. {
        let starter = arguments.next_if_eq("--starter").map_or(StarterSet::LeftOut, |_| StarterSet::Used);
        let Some(folder) = arguments.next() else { break };
        let lines = BufReader::new(File::open(arguments.next().ok_or(USAGE)?)?);
        let logs: Vec<LabelledLog> =
            serde_json::Deserializer::from_reader(lines).into_iter().collect::<Result<_, _>>()?;
        cases.extend(accuracy::cases(store, &KnowledgeBase::open(Path::new(&folder), starter, &|| ())?, &logs)?);
    }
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
