//! Runs one compiler process within limits, and inside bubblewrap.
//!
//! It gets no network, no environment and no shell. It sees the system's libraries and headers and its
//! own toolchain, all read-only, and can write only to a small folder in memory.

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use super::scratch::Scratch;
use crate::error::{Error, Result};

pub(super) const MOST_MEMORY: u64 = 2 << 30;
pub(super) const MOST_OUTPUT: u64 = 8 << 20;
const MOST_WRITTEN: u64 = 64 << 20;
/// The usual default. With less, a stack overflow would be this machine's and not the bug's.
#[cfg(unix)]
const STACK: u64 = 8 << 20;
const WORK_FOLDER: &str = "/replay";
pub(super) const SYSTEM_FOLDERS: [&str; 6] =
    ["/usr/include", "/usr/lib", "/usr/lib64", "/lib", "/lib64", "/etc/ld.so.cache"];

pub(super) struct Sandbox {
    /// `None` if the user chose to do without.
    bubblewrap: Option<PathBuf>,
}

pub(super) struct Job<'a> {
    pub(super) program: &'a Path,
    pub(super) arguments: &'a [String],
    /// Files and folders that it may read, beside the system's.
    pub(super) visible: &'a [PathBuf],
    pub(super) symbolizer: Option<&'a Path>,
    /// The name and the text of the one file in its folder.
    pub(super) input: Option<(&'a str, &'a str)>,
    pub(super) time_limit: Duration,
}

pub(super) struct Finished {
    pub(super) ending: Ending,
    /// Both streams.
    pub(super) output: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    Exit(i32),
    #[cfg_attr(not(unix), allow(dead_code))]
    Signal(i32),
    OutOfTime,
    TooMuchOutput,
}

impl Sandbox {
    /// Fails unless bubblewrap is there and works.
    pub(super) fn bubblewrap() -> Result<Self> {
        let mut found = super::toolchain::search_path().into_iter().map(|folder| folder.join("bwrap"));
        let program = found.find_map(|program| program.canonicalize().ok());
        let sandbox =
            Self { bubblewrap: Some(program.ok_or_else(|| Error::NoSandbox("bwrap is not on PATH".to_owned()))?) };
        sandbox.check().map(|()| sandbox)
    }

    pub(super) fn none() -> Self {
        Self { bubblewrap: None }
    }

    /// Runs bubblewrap inside itself, as the one program that is sure to exist.
    pub(super) fn check(&self) -> Result<()> {
        let Some(program) = &self.bubblewrap else { return Ok(()) };
        let visible = super::toolchain::with_libraries(program);
        let arguments = &["--version".to_owned()];
        let job = Job {
            program,
            arguments,
            visible: &visible,
            symbolizer: None,
            input: None,
            time_limit: Duration::from_secs(60),
        };
        let reason = match self.run(&job) {
            Ok(Finished { ending: Ending::Exit(0), output }) if output.starts_with("bubblewrap") => return Ok(()),
            Ok(Finished { output, .. }) => output.lines().next().unwrap_or("it says nothing").to_owned(),
            Err(error) => error.to_string(),
        };
        Err(Error::NoSandbox(format!("bubblewrap does not work here ({reason})")))
    }

    pub(super) fn run(&self, job: &Job<'_>) -> io::Result<Finished> {
        let folder = Scratch::new()?;
        let mut command = Command::new(self.bubblewrap.as_deref().unwrap_or(job.program));
        if self.bubblewrap.is_some() {
            command.args(bubblewrap_arguments(job, folder.path()));
        }
        let temporary = if self.bubblewrap.is_some() { Path::new(WORK_FOLDER) } else { folder.path() };
        command.args(job.arguments).current_dir(folder.path()).env_clear().env("TMPDIR", temporary);
        match job.symbolizer {
            Some(symbolizer) => command.env("LLVM_SYMBOLIZER_PATH", symbolizer),
            None => command.env("LLVM_DISABLE_SYMBOLIZATION", "1"),
        };
        let (reader, writer) = io::pipe()?;
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        system::limit(&mut command, job.time_limit)?;
        let mut child = folder.start(|| {
            job.input.map_or(Ok(()), |(name, text)| std::fs::write(folder.path().join(name), text))?;
            command.spawn()
        })?;
        // It holds this side's copies of the pipe, which would never end.
        drop(command);
        std::thread::scope(|scope| {
            let output = scope.spawn(|| {
                let mut output = Vec::new();
                reader.take(MOST_OUTPUT + 1).read_to_end(&mut output).map(|_| output)
            });
            let status = wait(&mut child, job.time_limit)?;
            let output = output.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            let ending = match status {
                _ if output.len() as u64 > MOST_OUTPUT => Ending::TooMuchOutput,
                None => Ending::OutOfTime,
                Some(status) => system::ending(status),
            };
            Ok(Finished { ending, output: String::from_utf8_lossy(&output).into_owned() })
        })
    }
}

fn bubblewrap_arguments(job: &Job<'_>, folder: &Path) -> Vec<OsString> {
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
    add(&[&"--size", &MOST_WRITTEN.to_string(), &"--tmpfs", &WORK_FOLDER, &"--chdir", &WORK_FOLDER]);
    if let Some((name, _)) = job.input {
        add(&[&"--ro-bind", &folder.join(name), &Path::new(WORK_FOLDER).join(name)]);
    }
    add(&[&"--remount-ro", &"/", &"--", &job.program]);
    words
}

/// `None` if it had to be killed. Either way none of its descendants is left.
fn wait(child: &mut Child, time_limit: Duration) -> io::Result<Option<ExitStatus>> {
    let start = Instant::now();
    let mut status = child.try_wait();
    while matches!(status, Ok(None)) && start.elapsed() < time_limit {
        std::thread::sleep(Duration::from_millis(2));
        status = child.try_wait();
    }
    kill_group(child.id());
    child.wait().and(status)
}

#[cfg(unix)]
mod system {
    use std::os::unix::process::{CommandExt, ExitStatusExt};

    use super::*;

    /// Starts it in a process group of its own, with hard limits.
    pub(super) fn limit(command: &mut Command, time_limit: Duration) -> io::Result<()> {
        let limits = [
            (libc::RLIMIT_DATA, MOST_MEMORY),
            (libc::RLIMIT_STACK, STACK),
            (libc::RLIMIT_FSIZE, MOST_WRITTEN),
            // In case kb is killed before it can keep the time.
            (libc::RLIMIT_CPU, 2 * time_limit.as_secs() + 10),
            // Linux takes 1 to mean that not even a crash reporter gets the core.
            (libc::RLIMIT_CORE, 1),
        ];
        let apply = move || {
            for (resource, most) in limits {
                let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
                // SAFETY: both calls take a pointer to a live `rlimit`.
                let has_failed = unsafe {
                    libc::getrlimit(resource, &raw mut limit) != 0 || {
                        let most = limit.rlim_max.min(most as libc::rlim_t);
                        libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most }) != 0
                    }
                };
                if has_failed {
                    return Err(io::Error::last_os_error());
                }
            }
            Ok(())
        };
        // SAFETY: `apply` makes system calls only, and neither allocates nor locks.
        unsafe { command.process_group(0).pre_exec(apply) };
        Ok(())
    }

    pub(in crate::replay) fn kill_group(leader: u32) {
        // SAFETY: this takes no pointer. It fails if the group is gone, which is the aim.
        unsafe { libc::killpg(leader.cast_signed(), libc::SIGKILL) };
    }

    pub(super) fn ending(status: ExitStatus) -> Ending {
        // bubblewrap reports a signal as a shell does.
        match status.signal().or(status.code().filter(|code| (129..160).contains(code)).map(|code| code - 128)) {
            Some(libc::SIGXCPU) => Ending::OutOfTime,
            Some(libc::SIGXFSZ) => Ending::TooMuchOutput,
            Some(signal) => Ending::Signal(signal),
            None => Ending::Exit(status.code().unwrap_or(1)),
        }
    }

    pub(in crate::replay) fn is_fault(signal: i32) -> bool {
        [libc::SIGILL, libc::SIGTRAP, libc::SIGABRT, libc::SIGBUS, libc::SIGFPE, libc::SIGSEGV].contains(&signal)
    }
}

#[cfg(not(unix))]
mod system {
    use super::*;

    pub(super) fn limit(_: &mut Command, _: Duration) -> io::Result<()> {
        Err(io::Error::other("kb cannot limit a compiler on this system"))
    }

    pub(in crate::replay) fn kill_group(_: u32) {}

    pub(super) fn ending(status: ExitStatus) -> Ending {
        Ending::Exit(status.code().unwrap_or(1))
    }

    pub(in crate::replay) fn is_fault(_: i32) -> bool {
        false
    }
}

pub(super) use system::{is_fault, kill_group};
