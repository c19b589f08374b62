//! Tells upstream's code and words from anybody else's, so that only upstream's leave the machine.

mod search_words;
mod signs;
mod words;

pub use search_words::{PublicWords, UpstreamName};
pub use signs::ForeignSign;
pub(crate) use signs::is_public_repository;
pub(crate) use words::UPSTREAM;
pub(crate) use words::Vocabulary;
