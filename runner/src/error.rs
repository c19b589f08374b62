//! What stops a compiler from being run. Each message names the cause and the way out.

/// Why an operation failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The store failed.
    #[error(transparent)]
    Store(#[from] kb_index::Error),
    /// A stranger's code cannot be compiled safely here.
    #[error(
        "kb compiles an issue's code only in a sandbox, and {0}\n  install bubblewrap (`apt install bubblewrap`, `dnf install bubblewrap`); it needs Linux with unprivileged user namespaces\n  in a throwaway container, --no-sandbox does without: the code can then read every file that you can"
    )]
    NoSandbox(String),
    /// bubblewrap is there, and may not make its namespaces.
    #[error(
        "kb compiles an issue's code only in a sandbox, and the system stops bubblewrap ({0})\n  on Ubuntu that is AppArmor: install apparmor-profiles, and run `sudo apparmor_parser -r /usr/share/apparmor/extra-profiles/bwrap-userns-restrict`\n  or, for every program, `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`"
    )]
    SandboxRestricted(String),
    /// The user named something else than a toolchain's folder.
    #[error("{0} is no folder\n  give the one that holds clang, opt and llc")]
    NoFolder(std::path::PathBuf),
    /// The user's command is not one that kb can run, and why.
    #[error("{0}")]
    Command(String),
    /// A scratch folder could not be used.
    #[error("cannot work in the temporary folder: {0}")]
    Scratch(#[from] std::io::Error),
    /// What could not be started, and why.
    #[error("cannot run {0}: {1}")]
    NotStarted(String, String),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;
