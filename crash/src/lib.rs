//! Reads compiler crashes out of text.
//!
//! ```
//! let log = "\
//! opt: /src/llvm/lib/Transforms/Scalar/SROA.cpp:88: void split(): Assertion `Size > 0' failed.
//! Stack dump:
//! 0.  Program arguments: opt -passes=sroa a.ll
//!  #0 0x000055d0c1201230 llvm::SROAPass::run(llvm::Function&) (/usr/bin/opt+0x1230)
//! ";
//! let crash = &kb_crash::read(log).crashes[0];
//! assert_eq!(crash.kind, kb_crash::Kind::Assertion);
//! assert_eq!(crash.headline(), "[SROAPass] Assertion `Size > 0' failed in SROAPass::run");
//! ```
//!
//! This crate is pure: it touches no file, network or index. Reading never fails; a mangled log gives
//! a thinner [`Crash`].

#![warn(missing_docs)]

mod assemble;
mod brackets;
mod command;
mod compiler;
mod crash;
mod diagnostic;
mod dialect;
mod event;
mod excerpt;
mod function;
mod headline;
mod identity;
mod inputs;
mod layout;
mod limits;
mod line;
mod normalise;
mod pass;
mod place;
mod printed;

mod rust;
mod scan;
mod shareable;
mod symbol;
mod tables;
mod text;
mod toolchain;
mod upstream;
mod version;
mod wording;
mod write;

pub use command::{is_option, is_ordinary_option, is_source_file, words as command_words};
pub use compiler::{Compiler, CompilerInfo, Hints, Releases, ReportForm, Site};
pub use crash::{Crash, Disclaimer, Frame, Kind, Part, QuotedLine, Reading};
pub use diagnostic::is_about_the_code;
pub use excerpt::excerpt;
pub use function::{FrameRole, FunctionName};
pub use identity::Identity;
pub use layout::function_in_frame;
pub use limits::Limit;
pub use pass::pass_key;
pub use place::UsersCode;
pub use scan::{Scanner, Searched};
pub use shareable::Names;
pub use toolchain::{backend_named, language_named};
pub use upstream::{ForeignSign, PublicWords, UpstreamName};
pub use version::Version;
pub use wording::speaks_of_crash;
pub use write::LogSize;

/// Grows whenever the same text would be read differently, so that derived data is rebuilt.
pub const READER_VERSION: u32 = 7;

/// Reads every crash in `text`. For input that may not fit in memory, use [`Scanner`].
pub fn read(text: &str) -> Reading {
    let mut scanner = Scanner::default();
    scanner.push(text.as_bytes());
    scanner.finish()
}
