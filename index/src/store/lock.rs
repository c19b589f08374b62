//! One writer at a time. The lock is the operating system's, so it dies with its process.

use std::fs::{File, TryLockError};
use std::io::{Read, Seek, Write};
use std::path::Path;

use crate::error::{Error, Result};

pub(super) const FILE_NAME: &str = "kb.lock";

pub(crate) struct Lock {
    _file: File,
}

impl Lock {
    /// Takes the lock. If it must wait, it first tells `on_wait` who holds it.
    pub(crate) fn acquire(folder: &Path, purpose: &str, on_wait: &dyn Fn(&str)) -> Result<Self> {
        if let Some(lock) = Self::try_acquire(folder, purpose)? {
            return Ok(lock);
        }
        let file = open(folder)?;
        on_wait(signature(&file).as_deref().unwrap_or("another kb"));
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
        // Only a courtesy to whoever waits. The lock holds without it: on a full disk, or where a
        // file of this name is somebody else's.
        if file.metadata().is_ok_and(|metadata| metadata.len() == 0) || signature(&file).is_some() {
            let cleared = file.set_len(0).and_then(|()| file.rewind());
            if let Err(error) =
                cleared.and_then(|()| file.write_all(format!("{purpose} (process {})", std::process::id()).as_bytes()))
            {
                tracing::debug!("the lock file does not name its holder: {error}");
            }
        }
        Self { _file: file }
    }
}

fn open(folder: &Path) -> Result<File> {
    File::options()
        .create(true)
        .read(true)
        .write(true)
        .truncate(false)
        .open(folder.join(FILE_NAME))
        .map_err(|error| Error::writing(folder, &error))
}

/// What a kb wrote into the file: `kb sync (process 4711)`.
fn signature(mut file: &File) -> Option<String> {
    let mut text = String::new();
    file.rewind().and_then(|()| file.take(1024).read_to_string(&mut text)).ok()?;
    let (_, process) = text.strip_suffix(')')?.rsplit_once(" (process ")?;
    process.parse::<u32>().is_ok().then_some(text)
}
