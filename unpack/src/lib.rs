//! Gives the text of a file however it was packed or encoded, within a limit on how far it may expand. Logs and imported
//! files both come in this way.
//!
//! ```
//! let utf_16: &[u8] = b"\xff\xfeo\0k\0";
//! assert_eq!(std::io::read_to_string(kb_unpack::open_text(utf_16, 1)?)?, "ok");
//! # Ok::<(), std::io::Error>(())
//! ```

#![warn(missing_docs)]

mod archive;
mod text;

pub use archive::{Listed, each_text, files_below};
pub use text::{Bytes, is_binary, open_text, peek};
