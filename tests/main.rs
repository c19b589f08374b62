//! Drives the real binary in scratch folders. Every server here listens on loopback.

mod durability;
mod export;
mod github;
mod import_files;
mod mail;
mod matching;
mod serve;
mod support;
mod workflows;
