//! How values are written into columns and read back.

use std::cell::RefCell;

use jiff::Timestamp;
use rusqlite::Row;
use rusqlite::types::Type;
use zstd::zstd_safe::CParameter;

use crate::{IssueId, Report};

const MAX_REPORT_BYTES: u64 = 1 << 30;

/// A report as its row holds it.
pub(super) struct Packed {
    pub(super) digest: i64,
    pub(super) data: Vec<u8>,
}

/// `learned_at` and `loaded_from` are left out: they have columns, so that equal content has an equal digest.
pub(super) fn pack(report: &mut Report) -> rusqlite::Result<Packed> {
    thread_local! {
        static CONTEXT: RefCell<zstd::bulk::Compressor<'static>> = RefCell::default();
    }
    let columns = (report.learned_at.take(), report.loaded_from.take());
    let json = serde_json::to_vec(report).map_err(unreadable)?;
    (report.learned_at, report.loaded_from) = columns;
    let data = CONTEXT.with_borrow_mut(|context| {
        context.set_parameter(CParameter::ChecksumFlag(true))?;
        // The quickest level that has entropy coding, which saves a fifth.
        context.set_parameter(CParameter::CompressionLevel(1))?;
        context.compress(&json)
    });
    Ok(Packed { digest: xxhash_rust::xxh3::xxh3_64(&json).cast_signed(), data: data.map_err(unreadable)? })
}

/// From the columns `data, learned_at, loaded_from`.
pub(super) fn report_at(row: &Row<'_>) -> rusqlite::Result<Report> {
    unpack(row.get_ref(0)?.as_blob()?, optional_time_at(row, 1)?, holder_at(row, 2)?)
}

pub(super) fn unpack(
    data: &[u8],
    learned_at: Option<Timestamp>,
    loaded_from: Option<String>,
) -> rusqlite::Result<Report> {
    thread_local! {
        static CONTEXT: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
    }
    let declared_size = zstd::zstd_safe::get_frame_content_size(data).ok().flatten();
    let size = declared_size.filter(|&size| size <= MAX_REPORT_BYTES).unwrap_or(0);
    let json = CONTEXT.with_borrow_mut(|context| context.decompress(data, size as usize)).map_err(unreadable)?;
    Ok(Report { learned_at, loaded_from, ..serde_json::from_slice(&json).map_err(unreadable)? })
}

/// The user's own rows have an empty `loaded_from`: to SQLite no two nulls are the same key.
pub(super) fn holder(loaded_from: &Option<String>) -> &str {
    loaded_from.as_deref().unwrap_or_default()
}

pub(super) fn holder_at(row: &Row<'_>, column: usize) -> rusqlite::Result<Option<String>> {
    Ok(Some(row.get::<_, String>(column)?).filter(|name| !name.is_empty()))
}

pub(super) fn id_at(row: &Row<'_>, column: usize) -> rusqlite::Result<IssueId> {
    IssueId::try_from(row.get::<_, String>(column)?).map_err(unreadable)
}

pub(super) fn time_at(row: &Row<'_>, column: usize) -> rusqlite::Result<Timestamp> {
    row.get::<_, String>(column)?.parse().map_err(unreadable)
}

pub(super) fn optional_time_at(row: &Row<'_>, column: usize) -> rusqlite::Result<Option<Timestamp>> {
    row.get::<_, Option<String>>(column)?.map(|time| time.parse().map_err(unreadable)).transpose()
}

pub(super) fn json_at(row: &Row<'_>, column: usize) -> rusqlite::Result<serde_json::Value> {
    serde_json::from_str(&row.get::<_, String>(column)?).map_err(unreadable)
}

pub(super) fn unreadable(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(0, Type::Blob, error.into())
}
