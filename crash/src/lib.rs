//! Reads LLVM crashes out of text.
//!
//! This crate is pure: it touches no file, network or index. Reading never fails; a mangled
//! log gives a thinner [`Crash`]. The stages are `scan` (find the interesting lines), `clean`,
//! `prefix` and `rejoin` (undo what happened to them), `event` (say what each line is),
//! `assemble` (group lines into crashes) and `finish` (normalise each crash).

mod apple_json;
mod assemble;
mod assertion;
mod clean;
mod command;
mod crash;
mod entry;
mod event;
mod finish;
mod frame;
mod identity;
mod limits;
mod message;
mod pass;
mod prefix;
mod rejoin;
mod scan;
mod stack;
mod symbol;
mod table;
mod toolchain;
mod verifier;
mod wording;

pub use crash::{Crash, Frame, Kind, Reading};
pub use identity::{FrameRole, Identity};
pub use limits::Limit;
pub use pass::pass_key;
pub use scan::Scanner;

/// Grows whenever the same text would be read differently, so that derived data is rebuilt.
pub const READER_VERSION: u32 = 2;

/// Reads every crash in `text`. For input that may not fit in memory, use [`Scanner`].
pub fn read(text: &str) -> Reading {
    let mut scanner = Scanner::default();
    scanner.push(text.as_bytes());
    scanner.finish()
}
