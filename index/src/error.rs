//! What can go wrong with a knowledge base. Each message names the cause and the way out.

use std::io;
use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(
        "the store {path} is damaged ({reason}); it was left untouched\n  move its folder aside, then load an export with `kb import files`, or import again"
    )]
    Damaged { path: PathBuf, reason: String },
    #[error(
        "the store {path} has format {found}, from a newer kb; this one reads up to {supported}\n  upgrade kb, or give another folder with --db"
    )]
    NewerStore { path: PathBuf, found: u32, supported: u32 },
    #[error(
        "cannot write to {path}: {reason}\n  if the disk is full, free some space and run the command again; what was stored before is intact"
    )]
    Write { path: PathBuf, reason: String },
    #[error("the store {0} is read-only\n  copy it, or give a writable folder with --db")]
    ReadOnly(PathBuf),
    #[error("cannot use {path}: {reason}")]
    Store { path: PathBuf, reason: String },
    #[error("the search index cannot be read: {0}\n  run `kb rebuild`; the issues themselves are not affected")]
    Index(String),
    #[error("{0} is in several repositories: {1}\n  give the whole id")]
    Ambiguous(String, String),
    #[error("{url} is ambiguous: it is the URL of {ids}\n  give one of these ids")]
    SharedUrl { url: String, ids: String },
    #[error("{0}")]
    Query(String),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn sqlite(path: &Path, error: &rusqlite::Error) -> Self {
        let (path, reason) = (path.to_owned(), error.to_string());
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => Self::Write { path, reason },
            Some(ErrorCode::ReadOnly) => Self::ReadOnly(path),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown) | None => {
                Self::Damaged { path, reason }
            }
            Some(_) => Self::Store { path, reason },
        }
    }

    pub(crate) fn writing(path: &Path, error: &io::Error) -> Self {
        let (path, reason) = (path.to_owned(), error.to_string());
        match error.kind() {
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => Self::ReadOnly(path),
            io::ErrorKind::NotADirectory | io::ErrorKind::AlreadyExists => {
                Self::Store { path, reason: "it is not a folder".to_owned() }
            }
            _ => Self::Write { path, reason },
        }
    }
}

impl From<tantivy::TantivyError> for Error {
    fn from(error: tantivy::TantivyError) -> Self {
        Self::Index(error.to_string())
    }
}

/// Only reads of the index convert silently; writes go through [`Error::writing`].
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Index(error.to_string())
    }
}
