//! The hard limits on one compiler process, and how such a process ends.

use std::io;
use std::process::{Command, ExitStatus};
use std::time::Duration;

#[cfg(unix)]
use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process_group, setrlimit};

pub(crate) const MAX_WRITTEN_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy)]
#[cfg_attr(not(unix), allow(dead_code))]
pub(crate) struct Limits {
    pub(crate) time: Duration,
    pub(crate) memory_bytes: u64,
    pub(crate) output_bytes: u64,
    /// The code is a stranger's. The user's own keeps the stack that their build has, and may make files of any size.
    is_strict: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(unix), allow(dead_code))]
pub(crate) enum Ending {
    Exit(i32),
    /// Of its own doing, by this signal: a segmentation fault, an abort or their like.
    Fault(i32),
    /// By this signal, from outside.
    Killed(i32),
    OutOfTime,
    TooMuchOutput,
}

impl Limits {
    pub(crate) fn for_strangers(time: Duration) -> Self {
        Self { time, memory_bytes: 2 << 30, output_bytes: 8 << 20, is_strict: true }
    }

    pub(crate) fn for_user(time: Duration, memory_bytes: u64) -> Self {
        Self { time, memory_bytes, output_bytes: 64 << 20, is_strict: false }
    }

    /// Has `command` start in a process group of its own, with hard limits.
    #[cfg(unix)]
    pub(crate) fn apply(self, command: &mut Command) -> io::Result<()> {
        use std::os::unix::process::CommandExt;
        let cores = if self.is_strict { 1 } else { std::thread::available_parallelism()?.get() as u64 };
        let mut limits = vec![
            (Resource::Data, self.memory_bytes),
            // In case kb is killed before it can keep the time.
            (Resource::Cpu, 2 * cores * self.time.as_secs() + 10),
            // Linux takes 1 to mean that not even a crash reporter gets the core.
            (Resource::Core, 1),
        ];
        if self.is_strict {
            // The usual stack. With less, an overflow would be this machine's and not the bug's.
            limits.extend([(Resource::Stack, 8 << 20), (Resource::Fsize, MAX_WRITTEN_BYTES)]);
        }
        let set_all = move || {
            for &(resource, wanted) in &limits {
                let limit = Some(wanted.min(getrlimit(resource).maximum.unwrap_or(u64::MAX)));
                setrlimit(resource, Rlimit { current: limit, maximum: limit })?;
            }
            Ok(())
        };
        // SAFETY: `set_all` makes system calls only, and neither allocates nor locks.
        unsafe { command.process_group(0).pre_exec(set_all) };
        Ok(())
    }

    #[cfg(not(unix))]
    pub(crate) fn apply(self, _: &mut Command) -> io::Result<()> {
        Err(io::Error::other("kb cannot limit a compiler on this system"))
    }
}

/// Kills a process that was started with [`Limits::apply`], and all its descendants, unless they are gone already.
#[cfg_attr(not(unix), allow(unused_variables))]
pub(crate) fn kill_group(leader: u32) {
    #[cfg(unix)]
    if let Some(leader) = Pid::from_raw(leader.cast_signed()) {
        _ = kill_process_group(leader, Signal::KILL);
    }
}

impl Ending {
    /// As a shell gives it.
    pub(crate) fn status(self) -> i32 {
        match self {
            Self::Exit(code) => code,
            Self::Fault(signal) | Self::Killed(signal) => 128 + signal,
            Self::OutOfTime | Self::TooMuchOutput => -1,
        }
    }
}

impl From<ExitStatus> for Ending {
    fn from(status: ExitStatus) -> Self {
        let code = status.code().unwrap_or(1);
        // bubblewrap reports a signal as a shell does.
        #[cfg(unix)]
        if let Some(number) =
            std::os::unix::process::ExitStatusExt::signal(&status).or((129..160).contains(&code).then(|| code - 128))
        {
            return match Signal::from_named_raw(number) {
                Some(Signal::XCPU) => Self::OutOfTime,
                Some(Signal::XFSZ) => Self::TooMuchOutput,
                Some(Signal::ILL | Signal::TRAP | Signal::ABORT | Signal::BUS | Signal::FPE | Signal::SEGV) => {
                    Self::Fault(number)
                }
                _ => Self::Killed(number),
            };
        }
        Self::Exit(code)
    }
}
