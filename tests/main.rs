//! Drives the real binary in scratch folders. Every server here listens on loopback.

mod answers;
mod baseline;
mod compilers;
mod coverage;
mod drafts;
mod durability;
mod export;
mod files;
mod formats;
mod github;
mod import_files;
mod limits;
mod loaded;
mod mail;
mod matching;
mod online;
mod privacy;
mod published;
mod records;
mod replay;
mod search;
mod serve;
mod snapshots;
mod support;
mod triage;
mod workflows;
