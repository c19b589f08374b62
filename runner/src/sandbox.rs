//! Runs one compiler process within limits, and inside bubblewrap.
//!
//! It gets no network, no environment and no shell. It sees the system's libraries and headers and its
//! own toolchain, all read-only, and can write only to a small folder in memory.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::limits::{Ending, Limits, MAX_WRITTEN_BYTES};
use crate::needs::with_libraries;
use crate::process::{self, Finished};
use crate::scratch::Scratch;
use crate::toolchain::{files_named, search_path};

/// What bubblewrap says on Ubuntu 24.04.
const APPARMOR_REFUSALS: [&str; 2] = ["Failed RTM_NEWADDR", "setting up uid map: Permission denied"];
const WORK_FOLDER: &str = "/replay";
const SYSTEM_FOLDERS: [&str; 6] = ["/usr/include", "/usr/lib", "/usr/lib64", "/lib", "/lib64", "/etc/ld.so.cache"];

/// Where a stranger's code is compiled.
pub struct Sandbox {
    /// `None` if the user chose to do without.
    bubblewrap: Option<PathBuf>,
    /// Before 0.7, and where it is setuid, bubblewrap cannot. Each file still has its limit.
    limits_folder_size: bool,
}

pub(crate) struct Job<'a> {
    pub(crate) program: &'a Path,
    pub(crate) arguments: &'a [String],
    /// Files and folders that it may read, beside the system's.
    pub(crate) visible: &'a [PathBuf],
    pub(crate) symbolizer: Option<&'a Path>,
    /// The name and the text of the one file in its folder.
    pub(crate) input: Option<(&'a str, &'a str)>,
    pub(crate) time_limit: Duration,
}

impl Sandbox {
    /// Fails unless bubblewrap is there and works.
    pub fn bubblewrap() -> Result<Self> {
        let program = files_named(&["bwrap".to_owned()], &search_path()).into_iter().next();
        let bubblewrap = Some(program.ok_or_else(|| Error::NoSandbox("bwrap is not on PATH".to_owned()))?);
        let checked = |limits_folder_size| {
            let sandbox = Self { bubblewrap: bubblewrap.clone(), limits_folder_size };
            sandbox.check().map(|()| sandbox)
        };
        checked(true).or_else(|_| checked(false))
    }

    /// Limits alone: the code can read whatever the user can.
    pub fn none() -> Self {
        Self { bubblewrap: None, limits_folder_size: false }
    }

    /// Runs bubblewrap inside itself, as the one program that is sure to exist.
    pub(crate) fn check(&self) -> Result<()> {
        let Some(program) = &self.bubblewrap else { return Ok(()) };
        let reason = match self.ask_version(program, &with_libraries(program)) {
            Ok(Finished { ending: Ending::Exit(0), output, .. }) if output.starts_with("bubblewrap") => return Ok(()),
            Ok(Finished { output, .. }) => output.lines().next().unwrap_or("it says nothing").to_owned(),
            Err(error) => error.to_string(),
        };
        if APPARMOR_REFUSALS.iter().any(|refusal| reason.contains(refusal)) {
            return Err(Error::SandboxRestricted(reason));
        }
        Err(Error::NoSandbox(format!("bubblewrap does not work here ({reason})")))
    }

    pub(crate) fn ask_version(&self, program: &Path, visible: &[PathBuf]) -> io::Result<Finished> {
        let (arguments, time_limit) = (&["--version".to_owned()], Duration::from_secs(60));
        self.run(&Job { program, arguments, visible, symbolizer: None, input: None, time_limit })
    }

    pub(crate) fn run(&self, job: &Job<'_>) -> io::Result<Finished> {
        let folder = Scratch::new()?;
        let mut command = Command::new(self.bubblewrap.as_deref().unwrap_or(job.program));
        if self.bubblewrap.is_some() {
            command.args(bubblewrap_arguments(job, folder.path(), self.limits_folder_size));
        }
        let temporary = if self.bubblewrap.is_some() { Path::new(WORK_FOLDER) } else { folder.path() };
        command
            .args(job.arguments)
            .current_dir(folder.path())
            .env_clear()
            .env("TMPDIR", temporary)
            .env("CLANG_MODULE_CACHE_PATH", temporary);
        match job.symbolizer {
            Some(symbolizer) => command.env("LLVM_SYMBOLIZER_PATH", symbolizer),
            None => command.env("LLVM_DISABLE_SYMBOLIZATION", "1"),
        };
        process::run(command, &folder, Limits::for_strangers(job.time_limit), || {
            job.input.map_or(Ok(()), |(name, text)| std::fs::write(folder.path().join(name), text))
        })
    }
}

fn bubblewrap_arguments(job: &Job<'_>, folder: &Path, limits_folder_size: bool) -> Vec<OsString> {
    let mut words: Vec<OsString> = Vec::new();
    let mut add = |more: &[&dyn AsRef<std::ffi::OsStr>]| words.extend(more.iter().map(|word| word.as_ref().to_owned()));
    // When bubblewrap dies, so does its process namespace, and with that every descendant.
    add(&[&"--unshare-all", &"--die-with-parent", &"--new-session", &"--cap-drop", &"ALL", &"--hostname", &"kb"]);
    let mut mounted: Vec<&Path> = Vec::new();
    for path in SYSTEM_FOLDERS.iter().map(Path::new).chain(job.visible.iter().map(PathBuf::as_path)) {
        if mounted.iter().all(|earlier| !path.starts_with(earlier)) {
            add(&[&"--ro-bind-try", &path, &path]);
            mounted.push(path);
        }
    }
    add(&[&"--proc", &"/proc", &"--remount-ro", &"/proc", &"--dev", &"/dev", &"--remount-ro", &"/dev"]);
    if limits_folder_size {
        add(&[&"--size", &MAX_WRITTEN_BYTES.to_string()]);
    }
    add(&[&"--tmpfs", &WORK_FOLDER, &"--chdir", &WORK_FOLDER]);
    if let Some((name, _)) = job.input {
        add(&[&"--ro-bind", &folder.join(name), &Path::new(WORK_FOLDER).join(name)]);
    }
    add(&[&"--remount-ro", &"/", &"--", &job.program]);
    words
}
