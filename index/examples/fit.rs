//! Refits a weights table in place, and prints figures cross-validated by bug.
//!
//! Usage: `fit STORE_FOLDER... WEIGHTS_FILE < queries.jsonl`

use std::error::Error;
use std::path::Path;

use kb_index::KnowledgeBase;
use kb_index::fit::{Query, fit_on};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [stores @ .., table] = arguments.as_slice() else {
        return Err("usage: fit STORE_FOLDER... WEIGHTS_FILE < queries.jsonl".into());
    };
    let queries = serde_json::Deserializer::from_reader(std::io::stdin().lock())
        .into_iter()
        .collect::<Result<Vec<Query>, _>>()?;
    let stores =
        stores.iter().map(|store| KnowledgeBase::open(Path::new(store), &|| ())).collect::<Result<Vec<_>, _>>()?;
    let (fitted, report) = fit_on(&stores, &queries, &std::fs::read_to_string(table)?)?;
    std::fs::write(table, fitted)?;
    print!("{report}");
    Ok(())
}
