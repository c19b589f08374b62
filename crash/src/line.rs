//! The unit that every stage of reading works on.

/// A line as the compiler printed it, and the number of the file's line that held it.
#[derive(Debug)]
pub(crate) struct Line {
    pub(crate) number: u64,
    pub(crate) text: String,
}
