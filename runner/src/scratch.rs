//! A folder for one compiler process, which goes even if kb is interrupted.
//!
//! Ctrl-C runs no destructor, and does not reach a compiler in a process group of its own. So a thread waits for the
//! signal, ends the compilers, removes their folders, and then lets the signal end kb as it would have.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempDir;

/// Each folder, with the process group that works in it.
type InUse = BTreeMap<PathBuf, Option<u32>>;

static IN_USE: Mutex<InUse> = Mutex::new(BTreeMap::new());

/// The next signal only ends the compilers.
static IS_DEFERRED: AtomicBool = AtomicBool::new(false);
static WAS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub(crate) struct Scratch(TempDir);

/// From now on the first Ctrl-C ends only what is running, so that kb can keep its work. The second ends kb.
pub(crate) fn defer_interrupt() {
    IS_DEFERRED.store(true, Ordering::SeqCst);
}

pub(crate) fn was_interrupted() -> bool {
    WAS_INTERRUPTED.load(Ordering::SeqCst)
}

impl Scratch {
    pub(crate) fn new() -> io::Result<Self> {
        #[cfg(unix)]
        watch_for_signals()?;
        let mut in_use = in_use();
        let folder = tempfile::Builder::new().prefix("kb-").tempdir()?;
        in_use.insert(folder.path().to_owned(), None);
        Ok(Self(folder))
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    /// Runs `start`, which fills the folder and returns a process that leads its own group. No clean-up comes in between.
    pub(crate) fn start(
        &self,
        start: impl FnOnce() -> io::Result<std::process::Child>,
    ) -> io::Result<std::process::Child> {
        let mut in_use = in_use();
        start().inspect(|child| _ = in_use.insert(self.path().to_owned(), Some(child.id())))
    }

    /// Says that its process has ended, so that its number may be another's.
    pub(crate) fn forget_process(&self) {
        in_use().insert(self.path().to_owned(), None);
    }
}

impl Drop for Scratch {
    /// After a signal this waits for good, so that the killed compiler's end is never taken for a result.
    fn drop(&mut self) {
        let mut in_use = in_use();
        _ = std::fs::remove_dir_all(self.path());
        in_use.remove(self.path());
    }
}

fn in_use() -> MutexGuard<'static, InUse> {
    IN_USE.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(unix)]
fn watch_for_signals() -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

    static IS_WATCHING: Mutex<bool> = Mutex::new(false);
    let mut is_watching = IS_WATCHING.lock().unwrap_or_else(PoisonError::into_inner);
    if std::mem::replace(&mut *is_watching, true) {
        return Ok(());
    }
    // Under `nohup` a hang-up is ignored, and must stay so.
    let hang_up = io::IsTerminal::is_terminal(&io::stderr()).then_some(SIGHUP);
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM].into_iter().chain(hang_up))?;
    std::thread::spawn(move || {
        let ends_kb = |_: &i32| {
            if IS_DEFERRED.load(Ordering::SeqCst) && !WAS_INTERRUPTED.swap(true, Ordering::SeqCst) {
                in_use().values().flatten().copied().for_each(crate::limits::kill_group);
                return false;
            }
            true
        };
        let Some(signal) = signals.forever().find(ends_kb) else { return };
        let in_use = in_use();
        for (folder, group) in in_use.iter() {
            group.iter().copied().for_each(crate::limits::kill_group);
            _ = std::fs::remove_dir_all(folder);
        }
        _ = signal_hook::low_level::emulate_default_handler(signal);
    });
    Ok(())
}
