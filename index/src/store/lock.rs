//! One writer at a time. The lock is the operating system's, so it dies with its process.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::Path;

use crate::error::{Error, Result};

const FILE_NAME: &str = "kb.lock";

pub(crate) struct Lock {
    _file: File,
}

impl Lock {
    /// Takes the lock. If it must wait, it first tells `on_wait` who holds it.
    pub(crate) fn acquire(folder: &Path, purpose: &str, on_wait: &dyn Fn(&str)) -> Result<Self> {
        if let Some(lock) = Self::try_acquire(folder, purpose)? {
            return Ok(lock);
        }
        let holder = std::fs::read_to_string(folder.join(FILE_NAME)).unwrap_or_default();
        on_wait(if holder.is_empty() { "another kb" } else { &holder });
        let file = open(folder)?;
        file.lock().map_err(|error| Error::writing(folder, &error))?;
        Ok(Self::sign(file, purpose))
    }

    /// `None` if another process holds it.
    pub(crate) fn try_acquire(folder: &Path, purpose: &str) -> Result<Option<Self>> {
        let file = open(folder)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self::sign(file, purpose))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(Error::writing(folder, &error)),
        }
    }

    fn sign(mut file: File, purpose: &str) -> Self {
        // Only a courtesy to whoever waits; on a full disk the lock holds without it.
        _ = file.set_len(0).and_then(|()| write!(file, "{purpose} (process {})", std::process::id()));
        Self { _file: file }
    }
}

fn open(folder: &Path) -> Result<File> {
    File::options()
        .create(true)
        .write(true)
        .truncate(false)
        .open(folder.join(FILE_NAME))
        .map_err(|error| Error::writing(folder, &error))
}
