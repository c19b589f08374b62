//! The issues that answer while the store is empty: logs of stock compilers, each filed under
//! the issue that it reproduces. `index/examples/starter.rs` makes the file.

use crate::Report;
use crate::error::{Error, Result};
use crate::store::Store;

const REPORTS: &[u8] = include_bytes!("../data/starter.jsonl.zst");

pub(crate) fn store() -> Result<Store> {
    let json = zstd::decode_all(REPORTS)?;
    let reports = serde_json::Deserializer::from_slice(&json).into_iter::<Report>().collect::<serde_json::Result<_>>();
    let mut store = Store::in_memory()?;
    store.save(reports.map_err(|error| Error::Index(error.to_string()))?, None)?;
    Ok(store)
}
