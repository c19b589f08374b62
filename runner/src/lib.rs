//! Everything that starts a compiler: finding the user's toolchains, limits, the sandbox, replaying issues' reproducers, and
//! trying and reducing the user's own command.
//!
//! An issue is a stranger's input. Its command is only read: kb builds its own from an allow-list,
//! and runs that in a sandbox. Nothing is linked, and nothing that was compiled is run. The user's command is theirs, and
//! runs as their build would, with every output sent elsewhere.
//!
//! ```
//! let report = "```c\nint f() { return 1; }\n```\nIt crashes with `clang -O2 -fplugin=x.so a.c`.";
//! let command = kb_runner::Reproducer::all_in_text(report)[0].command();
//! assert_eq!((command[1].as_str(), command.last().unwrap().as_str()), ("repro.c", "-O2"));
//! ```

#![warn(missing_docs)]

mod error;
mod limits;
mod needs;
mod process;
mod program;
mod reduce;
mod replay;
mod rules;
mod sandbox;
mod scratch;
mod toolchain;
mod trial;

pub use error::Error;
pub use reduce::{Case, Reduced, Reduction, Step, Stop, write_script};
pub use replay::{Conclusion, Replay, Replayer, Reproducer};
pub use sandbox::Sandbox;
pub use toolchain::Toolchain;
pub use trial::{
    Attempt, Budget, Change, Family, Findings, Installed, OtherRelease, Reach, Stage, Trial, UserCommand, Workaround,
};
