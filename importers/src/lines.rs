//! Reads a record's lines within a limit.

use std::io::{self, BufRead, Read};

/// The most that one issue, mail or text file may hold.
pub(crate) const MAX_RECORD_BYTES: usize = 32 << 20;

/// Replaces `line` with the next line; empty at the end. One longer than `most` is cut just after that.
pub(crate) fn read_line(input: &mut dyn BufRead, line: &mut Vec<u8>, most: usize) -> io::Result<()> {
    line.clear();
    input.take(most as u64 + 1).read_until(b'\n', line)?;
    if line.len() > most && !line.ends_with(b"\n") {
        input.skip_until(b'\n')?;
    }
    Ok(())
}
