//! Refits a weights table in place, and prints figures cross-validated by bug.
//!
//! Usage: `fit STORE_FOLDER WEIGHTS_FILE < queries.jsonl`

use std::error::Error;
use std::path::Path;

use kb_index::KnowledgeBase;
use kb_index::fit::{Query, fit};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [store, table] = arguments.as_slice() else {
        return Err("usage: fit STORE_FOLDER WEIGHTS_FILE < queries.jsonl".into());
    };
    let queries = serde_json::Deserializer::from_reader(std::io::stdin().lock())
        .into_iter()
        .collect::<Result<Vec<Query>, _>>()?;
    let knowledge = KnowledgeBase::open(Path::new(store), &|| ())?;
    let (fitted, report) = fit(&knowledge, &queries, &std::fs::read_to_string(table)?)?;
    std::fs::write(table, fitted)?;
    print!("{report}");
    Ok(())
}
