//! The index's folder as tantivy sees it.
//!
//! tantivy's own directory makes `meta.json` private to its owner, and has readers take a lock file.
//! Here the umask decides who may read, and a reader writes nothing, since the folder may be
//! read-only. Without that lock a merge can make an opening fail, and it is simply tried again.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use atomic_write_file::AtomicWriteFile;
use tantivy::Directory;
use tantivy::directory::error::{DeleteError, LockError, OpenReadError, OpenWriteError};
use tantivy::directory::{DirectoryLock, FileHandle, Lock, MmapDirectory, WatchCallback, WatchHandle, WritePtr};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Write,
}

#[derive(Clone, Debug)]
pub(super) struct SharedDirectory {
    files: MmapDirectory,
    path: PathBuf,
    access: Access,
}

impl SharedDirectory {
    pub(super) fn open(path: &Path, access: Access) -> tantivy::Result<Self> {
        Ok(Self { files: MmapDirectory::open(path)?, path: path.to_owned(), access })
    }
}

impl Directory for SharedDirectory {
    fn atomic_write(&self, name: &Path, content: &[u8]) -> io::Result<()> {
        let mut file = AtomicWriteFile::open(self.path.join(name))?;
        file.write_all(content)?;
        file.commit()
    }

    fn acquire_lock(&self, lock: &Lock) -> Result<DirectoryLock, LockError> {
        match self.access {
            Access::Read => Ok(Box::new(()).into()),
            Access::Write => self.files.acquire_lock(lock),
        }
    }

    fn watch(&self, _: WatchCallback) -> tantivy::Result<WatchHandle> {
        Ok(WatchHandle::empty())
    }

    fn get_file_handle(&self, name: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        self.files.get_file_handle(name)
    }

    fn exists(&self, name: &Path) -> Result<bool, OpenReadError> {
        self.files.exists(name)
    }

    fn atomic_read(&self, name: &Path) -> Result<Vec<u8>, OpenReadError> {
        self.files.atomic_read(name)
    }

    fn delete(&self, name: &Path) -> Result<(), DeleteError> {
        self.files.delete(name)
    }

    fn open_write(&self, name: &Path) -> Result<WritePtr, OpenWriteError> {
        self.files.open_write(name)
    }

    fn sync_directory(&self) -> io::Result<()> {
        self.files.sync_directory()
    }
}
