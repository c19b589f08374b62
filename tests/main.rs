//! Drives the real binary in scratch folders. Every server here listens on loopback.

mod answers;
mod baseline;
mod compilers;
mod drafts;
mod durability;
mod export;
mod files;
mod formats;
mod github;
mod import_files;
mod limits;
mod mail;
mod matching;
mod online;
mod published;
mod records;
mod replay;
mod search;
mod serve;
mod snapshots;
mod support;
mod triage;
mod workflows;
