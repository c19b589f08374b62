//! The hard limits on one compiler process, and how such a process ends.

use std::io;
use std::process::{Command, ExitStatus};
use std::time::Duration;

#[cfg(unix)]
use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process_group, setrlimit};

pub(crate) const MAX_MEMORY_BYTES: u64 = 2 << 30;
pub(crate) const MAX_OUTPUT_BYTES: u64 = 8 << 20;
pub(crate) const MAX_WRITTEN_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(unix), allow(dead_code))]
pub(crate) enum Ending {
    Exit(i32),
    /// It died of its own doing, as of a segmentation fault or an abort.
    Fault,
    /// By this signal, from outside.
    Killed(i32),
    OutOfTime,
    TooMuchOutput,
}

/// Has `command` start in a process group of its own, with hard limits.
#[cfg(unix)]
pub(crate) fn apply(command: &mut Command, time_limit: Duration) -> io::Result<()> {
    use std::os::unix::process::CommandExt;
    let limits = [
        (Resource::Data, MAX_MEMORY_BYTES),
        // The usual default. With less, a stack overflow would be this machine's and not the bug's.
        (Resource::Stack, 8 << 20),
        (Resource::Fsize, MAX_WRITTEN_BYTES),
        // In case kb is killed before it can keep the time.
        (Resource::Cpu, 2 * time_limit.as_secs() + 10),
        // Linux takes 1 to mean that not even a crash reporter gets the core.
        (Resource::Core, 1),
    ];
    let set_all = move || {
        for (resource, wanted) in limits {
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
pub(crate) fn apply(_: &mut Command, _: Duration) -> io::Result<()> {
    Err(io::Error::other("kb cannot limit a compiler on this system"))
}

/// Kills a process that was started with [`apply`], and all its descendants, unless they are gone already.
#[cfg_attr(not(unix), allow(unused_variables))]
pub(crate) fn kill_group(leader: u32) {
    #[cfg(unix)]
    if let Some(leader) = Pid::from_raw(leader.cast_signed()) {
        _ = kill_process_group(leader, Signal::KILL);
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
                    Self::Fault
                }
                _ => Self::Killed(number),
            };
        }
        Self::Exit(code)
    }
}
