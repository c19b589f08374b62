//! What can go wrong with a knowledge base. Each message names the cause and the way out.

use std::io;

use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;

/// Why an operation failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The store is no sound SQLite file of kb's.
    #[error(
        "the store {path} is damaged ({reason}); it was left untouched\n  move its folder aside, then load an export with `kb import files`, or import again"
    )]
    Damaged {
        /// The file or folder.
        path: PathBuf,
        /// What went wrong.
        reason: String,
    },
    /// A later kb wrote the store.
    #[error(
        "the store {path} has format {found}, from a newer kb; this one reads up to {supported}\n  upgrade kb, or give another folder with --db"
    )]
    NewerStore {
        /// The file or folder.
        path: PathBuf,
        /// Its format.
        found: u32,
        /// The newest format that this kb reads.
        supported: u32,
    },
    /// A write failed, as on a full disk.
    #[error(
        "cannot write to {path}: {reason}\n  if the disk is full, free some space and run the command again; what was stored before is intact"
    )]
    Write {
        /// The file or folder.
        path: PathBuf,
        /// What went wrong.
        reason: String,
    },
    /// This user may not change the store.
    #[error("the store {0} is read-only\n  copy it, or give a writable folder with --db")]
    ReadOnly(PathBuf),
    /// The store or its folder cannot be used, for some other reason.
    #[error("cannot use {path}: {reason}")]
    Store {
        /// The file or folder.
        path: PathBuf,
        /// What went wrong.
        reason: String,
    },
    /// The search index cannot be read, even after a rebuild.
    #[error("the search index cannot be read: {0}\n  run `kb rebuild`; the issues themselves are not affected")]
    Index(String),
    /// A reference, and the ids of the issues that it could mean.
    #[error("{0} is in several repositories: {1}\n  give the whole id")]
    Ambiguous(String, String),
    /// Several records have one URL.
    #[error("{url} is ambiguous: it is the URL of {ids}\n  give one of these ids")]
    SharedUrl {
        /// As it was given.
        url: String,
        /// The ids of those records.
        ids: String,
    },
    /// A repository was named, and the store has none of its issues.
    #[error("the store has no issue of {0}\n  give the repository as its issues' ids have it, before the #")]
    UnknownRepository(String),
    /// A search query cannot be understood.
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

/// Only reads of the index convert silently; writes go through `Error::writing`.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Index(error.to_string())
    }
}
